"""Trains in full on real data, and fails if a score misses its threshold. The tests run short forms of these."""

import argparse
import ast
import re
import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from math import inf
from pathlib import Path

from workloads import SPECS

import mlpspec

PROGRAM_TOLERANCE = 0.045


def on_mnist(data, name):
    return mlpspec.compile(SPECS / f"{name}.mlp", data / "mnist").run(quiet=True).metrics["test"]["accuracy"]


def on_imdb(data):
    run = mlpspec.compile(SPECS / "imdb.mlp", data / "imdb_reviews.parquet").run(quiet=True)
    return max(record["val_accuracy"] for record in run.history)


def default_run(table, target):
    return mlpspec.compile(mlpspec.init(table, target)).run(quiet=True)


def validation_score(table, target, metric):
    return default_run(table, target).metrics["validation"][metric]


def accuracy_on_test_part(source, target):
    return default_run(source, target).metrics["test"]["accuracy"]


def error_on_test_rows(data, name, target):
    metrics = default_run(data / f"{name}.train.csv", target).evaluate(data / f"{name}.test.csv").metrics
    return metrics["rmse"] if "rmse" in metrics else 1 - metrics["accuracy"]


def program_gap(name, source):
    """The accuracy of a run's exported Keras program, less that of the run."""
    changes = {"train.epochs": 5, "data.validation": "last(10%)"} if source else {}
    run = mlpspec.compile(SPECS / f"{name}.mlp", source, changes).run(quiet=True)
    mlpspec.export(run, "python", "train.py")
    printed = subprocess.run([sys.executable, "train.py"], check=True, stdout=subprocess.PIPE, text=True).stdout
    part, scores = re.findall(r"^(\w+) (\{.*\})$", printed, re.MULTILINE)[-1]
    theirs, ours = (
        next(value for key, value in it.items() if "accuracy" in key)
        for it in (ast.literal_eval(scores), run.metrics[part])
    )
    return theirs - ours


def thresholds(data):
    """Each one's name, its measure, and the lowest and highest score that pass."""
    # What plain Keras reaches.
    for name, lowest in (("mnist_tanh", 0.958), ("mnist_deep", 0.968), ("mnist_adam", 0.972)):
        yield f"{name}: accuracy", partial(on_mnist, data, name), lowest, inf
    yield "imdb: best validation accuracy", partial(on_imdb, data), 0.88, inf
    for table, target, metric, lowest in (
        ("imdb_reviews.parquet", "label", "accuracy", 0.9),
        ("flights.parquet", "arr_delay", "r2_score", 0.85),
    ):
        yield f"init on {table}: {metric}", partial(validation_score, data / table, target, metric), lowest, inf
    yield "init on mnist: test accuracy", partial(accuracy_on_test_part, data / "mnist", "label"), 0.983, inf
    # What RealMLP reaches.
    for name, target, highest in (("credit_data", "Status", 0.213), ("diamonds", "price", 541)):
        yield f"init on {name}: error", partial(error_on_test_rows, data, name, target), 0, highest
    sources = {
        **dict.fromkeys(("digits", "penguins", "wide_deep")),
        **dict.fromkeys(("mnist_tanh", "mnist_deep", "mnist_adam"), SPECS / "data/digits"),
        "imdb": data / "imdb_reviews.parquet",
    }
    for name, source in sources.items():
        gap = partial(program_gap, name, source)
        yield f"{name} as a program: gap in accuracy", gap, -PROGRAM_TOLERANCE, PROGRAM_TOLERANCE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets that docs/performance.md lists")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the thresholds with this text in their name")
    options = parser.parse_args()
    chosen = [it for it in thresholds(options.data.absolute()) if options.only in it[0]]
    if not chosen:
        parser.error(f"no threshold has {options.only!r} in its name")
    print("| Threshold | Score | Lowest | Highest | Result |\n|---|---|---|---|---|")
    missed = []
    for name, measure, lowest, highest in chosen:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            score = measure()
        met = lowest <= score <= highest
        print(f"| {name} | {score:.4f} | {lowest} | {highest} | {'met' if met else 'missed'} |", flush=True)
        if not met:
            missed.append(name)
    if missed:
        sys.exit(f"missed: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
