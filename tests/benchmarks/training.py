"""Training, beside the peers: the steady epoch, and the whole process."""

import json
import statistics
import sys
import timeit
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from processes import MLP, measure
from workloads import SPECS, TUTORIALS, spec_and_source

PEERS = Path(__file__).parent / "peers"
COLUMNS = ["model.fit", "Keras tuned", "PyTorch", "scikit-learn", "JAX by hand"]
EPOCHS = 6
ROUNDS = 3
"""The sides take turns, since a virtual machine's speed changes from one minute to the next."""


def best_flops():
    """The best float32 rate of NumPy's matrix product."""
    square = np.ones((2048, 2048), "float32")
    return 2 * 2048**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=20))


def epoch_flops(plan):
    """Of training's dense products: three for each layer, but no gradient for an input. None for a sparse one."""
    inputs, layers = ({it["keras_name"]: it for it in plan["model"][key]} for key in ("inputs", "layers"))
    if any(it["sparse"] for it in inputs.values()):
        return None
    dense = [(it["inputs"][0], it["width"]) for it in layers.values() if it["layer"]["name"] == "dense"]
    row = sum(2 * (3 - (source in inputs)) * (inputs | layers)[source]["width"] * units for source, units in dense)
    return row * plan["data"]["rows"]["train"]


class Timing(NamedTuple):
    seconds: list
    score: float
    megabytes: float


def our_turn(spec, source, scratch):
    """It leaves the encoded rows and the plain program in `scratch`, for the peers."""
    run = scratch / "run"
    done = measure([*MLP, "run", spec, "--data", source, "--set", f"train.epochs={EPOCHS}", "--out", run, "--json"])
    history = json.loads(done.printed)["history"]
    scores = {key: value for key, value in history[-1].items() if key.endswith(("accuracy", "r2_score"))}
    score = next((value for key, value in scores.items() if key.startswith("val_")), next(iter(scores.values())))
    measure([*MLP, "export", run, "--to", "python", "--out", scratch / "program.py"])
    return Timing([record["seconds"] for record in history[1:]], score, done.megabytes)


def peers_turn(peers_python, scratch):
    """A peer that has several variants counts with its fastest."""
    # Keras imports what it finds, so it runs here, away from the other peers.
    programs = [(sys.executable, "keras"), *((peers_python, it) for it in ("torch", "sklearn", "jax"))]
    runs = [measure([python, PEERS / f"with_{library}.py", scratch]) for python, library in programs]
    results = [(json.loads(line), run.megabytes) for run in runs for line in run.printed.splitlines()]
    results.sort(key=lambda result: -statistics.median(result[0]["seconds"]))
    return {it["peer"]: Timing(it["seconds"], it["quality"], megabytes) for it, megabytes in results}


def steady_epochs(names, data, peers_python, scratches):
    rate = best_flops()
    limit = f"Of {rate / 1e9:.0f} GFLOP/s"
    yield ["Workload", "mlpspec, s", *COLUMNS, limit, "Score: ours, peers'", "Peak MB: ours, least peer's"]
    for name in names:
        ours, peers = [], []
        for scratch in islice(scratches, ROUNDS):
            ours.append(our_turn(*spec_and_source(name, data, scratch), scratch))
            peers.append(peers_turn(peers_python, scratch))
            flops = epoch_flops(json.loads((scratch / "run/plan.json").read_text()))
        theirs = [timing for turn in peers for timing in turn.values()]
        yield [
            name,
            f"{median_epoch(ours):.3f}",
            *(ratio([turn[peer] for turn in peers], ours) if peer in peers[0] else "" for peer in COLUMNS),
            f"{flops / rate / median_epoch(ours):.0%}" if flops else "",
            f"{ours[0].score:.3f}, {min(it.score for it in theirs):.3f}–{max(it.score for it in theirs):.3f}",
            f"{max(it.megabytes for it in ours):,.0f}, {min(it.megabytes for it in theirs):,.0f}",
        ]


def median_epoch(timings):
    return statistics.median(seconds for timing in timings for seconds in timing.seconds)


def ratio(theirs, ours):
    """Of the medians over all rounds; in brackets, the lowest and the highest of a single round."""
    rounds = [median_epoch([their]) / median_epoch([our]) for their, our in zip(theirs, ours, strict=True)]
    return f"{median_epoch(theirs) / median_epoch(ours):.2f}× ({min(rounds):.1f}–{max(rounds):.1f})"


def whole_processes(names, data, scratches):
    """The plain Keras program is the exported one, which starts from rows that are already encoded."""
    yield ["Spec", "`mlp run`, s", "Plain Keras, s", "Ratio", "Peak MB: ours, theirs", "Accuracy: ours, theirs"]
    for name, scratch in zip([it for it in names if it in TUTORIALS], scratches, strict=False):
        spec, source = spec_and_source(name, data, scratch)
        ours = measure([*MLP, "run", spec, "--data", source, "--out", scratch / "run", "--json"])
        measure([*MLP, "export", scratch / "run", "--to", "python", "--out", scratch / "program.py"])
        theirs = measure([sys.executable, scratch / "program.py"])
        part, _, scores = theirs.printed.decode().splitlines()[-1].partition(" ")
        accuracies = (
            json.loads(ours.printed)["metrics"][part]["accuracy"],
            json.loads(scores.replace("'", '"'))["accuracy"],
        )
        figures = f"{ours.seconds:.1f}", f"{theirs.seconds:.1f}", f"{theirs.seconds / ours.seconds:.1f}×"
        yield [name, *figures, f"{ours.megabytes:,.0f}, {theirs.megabytes:,.0f}", "{:.3f}, {:.3f}".format(*accuracies)]


def start_up(scratch):
    yield ["Process", "Median of 3, s"]
    commands = {
        "`import keras`": [sys.executable, "-c", "import keras"],
        "`mlp run specs/penguins.mlp`": [*MLP, "run", SPECS / "penguins.mlp"],
    }
    for name, command in commands.items():
        yield [name, f"{statistics.median(measure(command, cwd=scratch).seconds for _ in range(3)):.1f}"]
