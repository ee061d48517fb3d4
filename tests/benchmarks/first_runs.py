"""The seconds that `mlp init` and `mlp run` take together, on 5,000 and on 50,000 rows."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from quality import first_run

MOST_SECONDS = {5_000: 15, 50_000: 45}


def tables(data):
    """Each one's target is its last column. The made-up one has no noise, so training does not stop early."""
    flights = pl.read_parquet(data / "flights.parquet").drop_nulls("arr_delay")
    delay = pl.col("arr_delay")
    numbers = np.random.default_rng(0).normal(size=(max(MOST_SECONDS), 60))
    diamonds = pl.concat(pl.read_csv(data / f"diamonds.{part}.csv") for part in ("train", "test"))
    return {
        "diamonds": diamonds.select(pl.exclude("price"), "price"),
        "flights, the delay": flights.select(pl.exclude("arr_delay"), delay),
        "flights, late or not": flights.select(pl.exclude("arr_delay"), late=delay > 15),
        "60 made-up numbers": pl.DataFrame(numbers).with_columns(y=np.sin(numbers[:, :10]).sum(axis=1)),
    }


def main(data):
    sizes = " | ".join(f"{rows:,} rows (target: {most} s)" for rows, most in MOST_SECONDS.items())
    print(f"| Table | {sizes} |\n|---|---|---|")
    for name, table in tables(data).items():
        cells = []
        for rows in MOST_SECONDS:
            with tempfile.TemporaryDirectory() as scratch:
                table.sample(rows, seed=0, shuffle=True).write_csv(file := Path(scratch) / "table.csv")
                with first_run(file, table.columns[-1]) as (_, seconds):
                    cells.append(f"{seconds:.1f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets that docs/performance.md lists")
    main(parser.parse_args().data.absolute())
