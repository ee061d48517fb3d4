"""Runs mlpspec and its peers side by side, and prints the tables of docs/performance.md.

Run nothing else meanwhile. Use an environment that holds only mlpspec, since Keras imports what it finds.
"""

import argparse
import tempfile
from pathlib import Path

import commands
import front_end
import growth
import releases
import searching
import training
from processes import MLP
from workloads import NAMES

SECTIONS = ("epochs", "init", "processes", "crowding", "commands", "growth", "editing", "search", "streaming")


def show(rows):
    for number, row in enumerate(rows):
        print(f"| {' | '.join(row)} |" + f"\n|{'---|' * len(row)}" * (number == 0), flush=True)
    print()


def scratches():
    while True:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("peers", type=Path, help="the Python of an environment with peers/requirements.txt")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--workloads", nargs="+", choices=NAMES, default=NAMES, metavar="NAME")
    parser.add_argument("--rounds", type=int, default=2, help="the turns that each side takes, in epochs and init")
    parser.add_argument("--earlier", type=Path, metavar="PYTHON", help="the Python of an environment with 0.1.0")
    given = parser.parse_args()
    if {"init", "crowding"} & set(given.only) and not given.earlier:
        parser.error("init and crowding need --earlier: give it, or choose other sections with --only")
    earlier = given.earlier and [given.earlier.absolute(), *MLP[1:]]
    data, peers, folders = given.data.absolute(), given.peers.absolute(), scratches()
    if "epochs" in given.only:
        show(training.steady_epochs(given.workloads, data, peers, given.rounds, folders))
    if "init" in given.only:
        show(releases.init_specs(data, earlier, given.rounds, folders))
    if "processes" in given.only:
        show(training.whole_processes(given.workloads, data, folders))
        show(training.start_up(next(folders)))
    if "crowding" in given.only:
        show(releases.runs_at_once(data, earlier, next(folders)))
    if "commands" in given.only:
        show(commands.commands(data, scratch := next(folders)))
        show(commands.large_predictions(data, peers, scratch))
    if "growth" in given.only:
        show(growth.growth(folders))
    if "editing" in given.only:
        show(front_end.while_writing(next(folders)))
    if "search" in given.only:
        show(searching.searches(data, peers, earlier, folders))
    if "streaming" in given.only:
        show(searching.streaming(next(folders)))


if __name__ == "__main__":
    main()
