"""`mlp init`, `mlp run` and `mlp evaluate` on each table that peers/quality_tables.py wrote, beside gradient boosting.

python tests/benchmarks/quality.py TABLES_FOLDER
"""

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


def main(folder):
    print(
        "| Table | Rows | Error | mlpspec | Gradient boosting | Ratio | `mlp run`, s |\n|---|---|---|---|---|---|---|"
    )
    ratios = []
    for name, table in json.loads((folder / "tables.json").read_text()).items():
        with tempfile.TemporaryDirectory() as scratch:
            spec, run = Path(scratch) / "spec.mlp", Path(scratch) / "run"
            mlp("init", folder / f"{name}.train.csv", "--target", table["target"], "--out", spec)
            began = time.perf_counter()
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
    main(Path(sys.argv[1]).absolute())
