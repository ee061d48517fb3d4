"""The spec of `mlp init` on each set that peers/quality_texts.py wrote, beside a linear model of TF-IDF."""

import argparse
import json
import tempfile
import time
from pathlib import Path

from quality import mlp


def measure(folder, name, target):
    """The metrics on the test file, and the seconds of `init` and `run` together."""
    with tempfile.TemporaryDirectory() as scratch:
        spec, run = Path(scratch) / "spec.mlp", Path(scratch) / "run"
        began = time.perf_counter()
        mlp("init", folder / f"{name}.train.csv", "--target", target, "--out", spec)
        mlp("run", spec, "--out", run)
        seconds = time.perf_counter() - began
        metrics = json.loads(mlp("evaluate", run, folder / f"{name}.test.csv", "--json"))["metrics"]
    return metrics, seconds


def main(folder, only):
    print("| Texts | Unseen | Rows | Score | mlpspec | Linear model | Seconds |\n|---|---|---|---|---|---|---|")
    texts = json.loads((folder / "texts.json").read_text())
    for name in only or texts:
        task = texts[name]
        metrics, seconds = measure(folder, name, task["target"])
        kind, score = ("RMSE", metrics["rmse"]) if "rmse" in metrics else ("Accuracy", metrics["accuracy"])
        cells = [name, "yes" if task["unseen"] else "no", f"{task['rows']:,}", kind]
        print(f"| {' | '.join(cells)} | {score:.3f} | {task['linear']:.3f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--only", nargs="+", metavar="SET")
    given = parser.parse_args()
    main(given.texts.absolute(), given.only)
