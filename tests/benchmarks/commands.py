"""The commands that need no TensorFlow, by command and by API, at a usual size and at ten times it."""

import statistics
import time
import warnings
from pathlib import Path

import polars as pl
from processes import MLP, measure
from workloads import SPECS

import mlpspec

PEER = Path(__file__).parent / "peers/predict_with_keras.py"
DIAMONDS = """model {
  input x = columns -> auto
  output price = x -> dense(64, relu) -> dense(64, relu) -> dense(1)
}
train { epochs = 1 }
"""


def by_command(*arguments):
    return f"{statistics.median(measure([*MLP, *arguments]).seconds for _ in range(3)):.2f}"


def by_api(call, *arguments):
    seconds = []
    for _ in range(3):
        began = time.perf_counter()
        with warnings.catch_warnings(action="ignore"):
            call(*arguments)
        seconds.append(time.perf_counter() - began)
    return f"{statistics.median(seconds):.2f}"


def copies(table, times, path):
    with path.open("wb") as file:
        for number in range(times):
            table.write_csv(file, include_header=number == 0)
    return path


def commands(data, scratch):
    table, spec = pl.read_csv(data / "diamonds.train.csv"), scratch / "spec.mlp"
    spec.write_text(DIAMONDS)
    files = [copies(table, times, scratch / f"{times}.csv") for times in (1, 10)]
    measure([*MLP, "run", spec, "--data", files[0], "--out", scratch / "run"])
    run, out = mlpspec.load(scratch / "run"), scratch / "out.csv"
    yield ["Seconds, median of 3", "Command", "Command, 10×", "API", "API, 10×"]
    for arguments in (
        ["--help"],
        *([it, SPECS / "mnist_deep.mlp"] for it in ("check", "compile")),
        ["fmt", "--check", SPECS / "mnist_deep.mlp"],
    ):
        yield [f"`{arguments[0]}`, no data", by_command(*arguments), "", "", ""]
    cases = {
        "check": (lambda file: ["check", spec, "--data", file], lambda file: mlpspec.compile(spec, file)),
        "compile": (lambda file: ["compile", spec, "--data", file], lambda file: mlpspec.compile(spec, file).summary()),
        "init": (lambda file: ["init", file, "--target", "price"], lambda file: mlpspec.init(file, "price")),
        "predict": (lambda file: ["predict", run.path, file, "--out", out], lambda file: run.predict_to(file, out)),
        "evaluate": (lambda file: ["evaluate", run.path, file], run.evaluate),
    }
    for name, (arguments, call) in cases.items():
        yield [
            f"`{name}` on diamonds",
            *(by_command(*arguments(it)) for it in files),
            *(by_api(call, it) for it in files),
        ]
    small = copies(table.head(100), 1, scratch / "small.csv")
    yield [
        "`predict` on 100 rows",
        by_command("predict", run.path, small, "--out", out),
        "",
        by_api(run.predict, small),
        "",
    ]


def large_predictions(data, peers_python, scratch):
    """It uses the run that `commands` made."""
    table, run, out = pl.read_csv(data / "diamonds.train.csv"), scratch / "run", scratch / "out.csv"
    yield ["Predicting a CSV file", "Seconds", "Peak MB"]
    for times in (27, 265):
        file = copies(table, times, scratch / "large.csv")
        done = measure([*MLP, "predict", run, file, "--out", out])
        yield [f"`mlp predict`, {times * len(table):,} rows", f"{done.seconds:.1f}", f"{done.megabytes:,.0f}"]
        if times == 27:
            done = measure([peers_python, PEER, run, file, out])
            yield [
                "pandas and `model.predict` in batches of 8,192, the same rows",
                f"{done.seconds:.1f}",
                f"{done.megabytes:,.0f}",
            ]
