"""The spec of `mlp init`, run or tuned, on each table that peers/quality_tables.py wrote, beside CatBoost."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl


def mlp(*arguments):
    command = [sys.executable, "-m", "mlpspec", *map(str, arguments), "--quiet"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


@contextmanager
def first_run(table, target, minutes=None):
    """The folder of a run of `init`'s spec, and the seconds that both commands took."""
    with tempfile.TemporaryDirectory() as scratch:
        spec, run = Path(scratch) / "spec.mlp", Path(scratch) / "run"
        began = time.perf_counter()
        mlp("init", table, "--target", target, "--out", spec)
        if minutes:
            mlp("tune", spec, "--minutes", minutes, "--out", run.parent / "search")
            run = run.parent / "search/run"
        else:
            mlp("run", spec, "--out", run)
        yield run, time.perf_counter() - began


def error_of(run, test, target):
    """The RMSE of the number, or of the probabilities of all the classes."""
    mlp("predict", run, test, "--keep", target, "--out", run.parent / "answers.parquet")
    answers = pl.read_parquet(run.parent / "answers.parquet")
    actual, prefix = answers[f"{target}_actual"], f"{target}_probability_"
    labels = [name.removeprefix(prefix) for name in answers.columns if name.startswith(prefix)]
    misses = [answers[prefix + label] - (actual.cast(str) == label).cast(float) for label in labels]
    return float(np.sqrt(np.mean(np.square(misses or [answers[target] - actual.cast(float)]))))


def main(folder, only, minutes):
    print("| Table | Unseen | Rows | mlpspec | CatBoost | Ratio | Seconds |\n|---|---|---|---|---|---|---|")
    ratios, tables = {}, json.loads((folder / "tables.json").read_text())
    for name in only or tables:
        table, train = tables[name], folder / f"{name}.train.csv"
        with first_run(train, table["target"], minutes) as (run, seconds):
            error = error_of(run, folder / f"{name}.test.csv", table["target"])
        ratios[name] = error / table["catboost"]
        errors = [f"{value:,.0f}" if value > 100 else f"{value:#.3g}" for value in (error, table["catboost"])]
        cells = [name, "yes" if table["unseen"] else "no", f"{len(pl.read_csv(train, infer_schema=False)):,}", *errors]
        print(f"| {' | '.join(cells)} | {ratios[name]:.3f} | {seconds:.0f} |", flush=True)
    print(f"\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios.values()):.3f}.")
    if unseen := [ratio for name, ratio in ratios.items() if tables[name]["unseen"]]:
        print(f"On the unseen tables it is {statistics.geometric_mean(unseen):.3f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--only", nargs="+", metavar="TABLE")
    parser.add_argument("--minutes", type=float, help="search for this long, in place of one run")
    given = parser.parse_args()
    main(given.tables.absolute(), given.only, given.minutes)
