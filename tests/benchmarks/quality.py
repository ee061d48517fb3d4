"""The spec of `mlp init`, run or tuned, on each table that peers/quality_tables.py wrote, beside gradient boosting."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def mlp(*arguments):
    command = [sys.executable, "-m", "mlpspec", *map(str, arguments), "--quiet"]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def main(folder, only, minutes):
    print("| Table | Rows | Error | mlpspec | Gradient boosting | Ratio | Seconds |\n|---|---|---|---|---|---|---|")
    ratios, tables = [], json.loads((folder / "tables.json").read_text())
    for name in only or tables:
        table = tables[name]
        with tempfile.TemporaryDirectory() as scratch:
            spec, run = Path(scratch) / "spec.mlp", Path(scratch) / "run"
            mlp("init", folder / f"{name}.train.csv", "--target", table["target"], "--out", spec)
            began = time.perf_counter()
            if minutes:
                mlp("tune", spec, "--minutes", minutes, "--out", run.parent / "search")
                run = run.parent / "search/run"
            else:
                mlp("run", spec, "--out", run)
            seconds = time.perf_counter() - began
            rows = sum(json.loads((run / "plan.json").read_text())["data"]["rows"].values())
            metrics = json.loads(mlp("evaluate", run, folder / f"{name}.test.csv", "--json"))["metrics"]
        kind, error = ("RMSE", metrics["rmse"]) if "rmse" in metrics else ("1 - accuracy", 1 - metrics["accuracy"])
        ratios.append(error / table["boosting"])
        errors = " | ".join(f"{value:,.0f}" if value > 100 else f"{value:.3g}" for value in (error, table["boosting"]))
        print(f"| {name} | {rows:,} | {kind} | {errors} | {ratios[-1]:.2f} | {seconds:.0f} |", flush=True)
    print(f"\nThe geometric mean of the ratios is {statistics.geometric_mean(ratios):.3f}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--only", nargs="+", metavar="TABLE")
    parser.add_argument("--minutes", type=float, help="search for this long, in place of one run")
    given = parser.parse_args()
    main(given.tables.absolute(), given.only, given.minutes)
