"""The spec of `mlp init` on each set that peers/quality_texts.py wrote, beside a linear model of TF-IDF."""

import argparse
import json
from pathlib import Path

from quality import first_run, mlp


def main(folder, only):
    print("| Texts | Unseen | Rows | Score | mlpspec | Linear model | Seconds |\n|---|---|---|---|---|---|---|")
    texts = json.loads((folder / "texts.json").read_text())
    for name in only or texts:
        task = texts[name]
        with first_run(folder / f"{name}.train.csv", task["target"]) as (run, seconds):
            metrics = json.loads(mlp("evaluate", run, folder / f"{name}.test.csv", "--json"))["metrics"]
        kind, score = ("RMSE", metrics["rmse"]) if "rmse" in metrics else ("Accuracy", metrics["accuracy"])
        cells = [name, "yes" if task["unseen"] else "no", f"{task['rows']:,}", kind]
        print(f"| {' | '.join(cells)} | {score:.3f} | {task['linear']:.3f} | {seconds:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--only", nargs="+", metavar="SET")
    given = parser.parse_args()
    main(given.texts.absolute(), given.only)
