"""Times a steady epoch of each tutorial beside `model.fit` at its defaults.

python tests/benchmarks/tutorials.py DATA_FOLDER
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

SPECS = Path(__file__).parents[2] / "specs"
SOURCES = {"mnist_tanh": "mnist", "mnist_deep": "mnist", "mnist_adam": "mnist", "imdb": "imdb_reviews.parquet"}
EPOCHS = 5


def fit_epochs(name, source):
    import keras

    import mlpspec

    compiled = mlpspec.compile(SPECS / f"{name}.mlp", source)
    plan, dataset = compiled.plan, compiled.dataset
    parts = {part: dataset.fitted.encode(plan, rows) for part, rows in dataset.parts.items()}
    arrays = {part: (it.inputs[0].dense(), it.targets[0].dense()) for part, it in parts.items()}
    model = compiled.keras_model()
    model.compile(model.optimizer, model.loss, metrics=["accuracy"])
    ends = []
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    model.fit(
        *arrays["train"],
        plan.train.batch_size,
        EPOCHS,
        verbose=0,
        callbacks=[clock],
        validation_data=arrays.get("validation"),
    )
    print(json.dumps([later - earlier for earlier, later in pairwise(ends)]))


def measured(*arguments):
    """What a process prints, and its peak memory in MB."""
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        printed = process.stdout.read()
        return json.loads(printed), os.wait4(process.pid, 0)[2].ru_maxrss / 1000


def main(data):
    print("| Workload | mlpspec, s | `model.fit`, s | Ratio | Peak memory, MB |\n|---|---|---|---|---|")
    for name, source in SOURCES.items():
        with tempfile.TemporaryDirectory() as out:
            options = ["--data", data / source, "--set", f"train.epochs={EPOCHS}", "--out", out, "--json", "--quiet"]
            run, memory = measured("-m", "mlpspec", "run", SPECS / f"{name}.mlp", *options)
        ours = statistics.median(record["seconds"] for record in run["history"][1:])
        theirs = statistics.median(measured(__file__, name, data / source)[0])
        print(f"| `{name}` | {ours:.3f} | {theirs:.3f} | {theirs / ours:.1f}× | {memory:.0f} |", flush=True)


if __name__ == "__main__":
    fit_epochs(*sys.argv[1:]) if len(sys.argv) > 2 else main(Path(sys.argv[1]))
