"""Training, beside the peers: the steady epoch, and the whole process."""

import json
import statistics
import sys
import timeit
from pathlib import Path

import numpy as np
from processes import MLP, measure
from workloads import SPECS, TUTORIALS, spec_and_source

PEERS = Path(__file__).parent / "peers"
COLUMNS = ["model.fit", "Keras tuned", "PyTorch", "scikit-learn", "JAX by hand"]
EPOCHS = 6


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


def steady_epochs(names, data, peers_python, scratches):
    rate = best_flops()
    limit = f"Of {rate / 1e9:.0f} GFLOP/s"
    yield ["Workload", "mlpspec, s", *COLUMNS, limit, "Score: ours, peers'", "Peak MB: ours, least peer's"]
    for name, scratch in zip(names, scratches, strict=False):
        spec, source = spec_and_source(name, data, scratch)
        done = measure(
            [*MLP, "run", spec, "--data", source, "--set", f"train.epochs={EPOCHS}", "--out", scratch / "run", "--json"]
        )
        history = json.loads(done.printed)["history"]
        ours = [record["seconds"] for record in history[1:]]
        scores = {key: value for key, value in history[-1].items() if key.endswith(("accuracy", "r2_score"))}
        score = next((value for key, value in scores.items() if key.startswith("val_")), next(iter(scores.values())))

        measure([*MLP, "export", scratch / "run", "--to", "python", "--out", scratch / "program.py"])
        # Keras imports what it finds, so it runs here, away from the other peers.
        programs = [(sys.executable, "keras"), *((peers_python, it) for it in ("torch", "sklearn", "jax"))]
        runs = [measure([python, PEERS / f"with_{library}.py", scratch]) for python, library in programs]
        results = [json.loads(line) for run in runs for line in run.printed.splitlines()]
        best = {it["peer"]: it for it in sorted(results, key=lambda it: -statistics.median(it["seconds"]))}
        theirs = [it["quality"] for it in best.values()]
        flops = epoch_flops(json.loads((scratch / "run/plan.json").read_text()))
        yield [
            name,
            f"{statistics.median(ours):.3f}",
            *(ratio(best[peer]["seconds"], ours) if peer in best else "" for peer in COLUMNS),
            f"{flops / rate / statistics.median(ours):.0%}" if flops else "",
            f"{score:.3f}, {min(theirs):.3f}–{max(theirs):.3f}",
            f"{done.megabytes:,.0f}, {min(run.megabytes for run in runs if run.printed):,.0f}",
        ]


def ratio(theirs, ours):
    """Of the medians; in brackets, from their best against our worst to their worst against our best."""
    middle = statistics.median(theirs) / statistics.median(ours)
    return f"{middle:.2f}× ({min(theirs) / max(ours):.1f}–{max(theirs) / min(ours):.1f})"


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
