"""The specs that `mlp init` writes, trained beside an earlier release, and several runs at once beside one alone."""

import json
import statistics
from concurrent.futures import ThreadPoolExecutor

from processes import MLP, measure, verdict
from workloads import SPECS

TABLES = {
    "credit_data": ("credit_data.train.csv", "Status"),
    "diamonds": ("diamonds.train.csv", "price"),
    "flights": ("flights.parquet", "arr_delay"),
}
OVER_EARLIER, AT_ONCE, MOST_SLOWDOWN = 3, 3, 4


def init_spec(mlp, name, data, scratch):
    table, target = TABLES[name]
    (spec := scratch / f"{name}.mlp").write_bytes(measure([*mlp, "init", data / table, "--target", target]).printed)
    return spec


def timed_run(mlp, arguments, out):
    """The seconds of a steady epoch, of all the epochs with the first one's compiling, and of the whole process."""
    done = measure([*mlp, "run", *arguments, "--out", out, "--json"])
    seconds = [record["seconds"] for record in json.loads(done.printed)["history"]]
    return statistics.median(seconds[1:]), sum(seconds), done.seconds


def medians(runs):
    return [statistics.median(it) for it in zip(*runs, strict=True)]


def init_specs(data, earlier, rounds, scratches):
    """The earlier release writes the spec, so both accept it."""
    spans = ("An epoch", "All epochs", "Whole process")
    yield ["Table", *(f"{it}, s: ours, 0.1.0" for it in spans), f"Target: {OVER_EARLIER}× on all epochs"]
    for name, scratch in zip(TABLES, scratches, strict=False):
        spec = init_spec(earlier, name, data, scratch)
        turns = [
            [timed_run(mlp, [spec], scratch / f"run_{turn}_{side}") for side, mlp in enumerate((MLP, earlier))]
            for turn in range(rounds)
        ]
        ours, theirs = map(medians, zip(*turns, strict=True))
        cells = (f"{our:.3g}, {their:.3g} ({their / our:.1f}×)" for our, their in zip(ours, theirs, strict=True))
        yield [name, *cells, verdict(theirs[1] / ours[1] >= OVER_EARLIER)]


def runs_at_once(data, earlier, scratch):
    """The slowest of the runs counts. The epochs are judged too, since a process's start would hide a stall in them."""
    yield [
        "Spec",
        *(f"{it}, s: alone, {AT_ONCE} at once" for it in ("All epochs", "Whole process")),
        f"Target: at most {MOST_SLOWDOWN}× on both",
    ]
    jobs = {
        "mnist_deep": [SPECS / "mnist_deep.mlp", "--data", data / "mnist", "--set", "train.epochs=8"],
        "diamonds": [init_spec(earlier, "diamonds", data, scratch)],
    }
    for name, arguments in jobs.items():
        first, *others = (scratch / f"{name}_{number}" for number in range(AT_ONCE + 1))
        alone = timed_run(MLP, arguments, first)
        with ThreadPoolExecutor(AT_ONCE) as threads:
            started = [threads.submit(timed_run, MLP, arguments, out) for out in others]
        slowest = map(max, zip(*(it.result() for it in started), strict=True))
        pairs = list(zip(alone, slowest, strict=True))[1:]
        cells = (f"{one:.1f}, {many:.1f} ({many / one:.1f}×)" for one, many in pairs)
        yield [name, *cells, verdict(all(many <= MOST_SLOWDOWN * one for one, many in pairs))]
