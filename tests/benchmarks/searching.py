"""`mlp tune` beside KerasTuner, and streamed data beside data in memory."""

import json
from pathlib import Path

import numpy as np
import polars as pl
from processes import MLP, measure, verdict

PEER = Path(__file__).parent / "peers/with_keras_tuner.py"
SEARCH = """let width = 32
let drop = 0.1
let rate = 0.001
model {{
  input x = {}
  output {} = x -> repeat(2, dense(width, relu) -> dropout(drop)) -> dense(softmax)
}}
train {{ optimizer = adam(rate) {} }}
tune {{ width = choice(32, 64, 128) drop = uniform(0.05, 0.5) rate = log_uniform(1e-4, 1e-2) }}
"""
# The spec, the source, our trials and KerasTuner's. Each side gets about as long.
SEARCHES = {
    "credit_data": (SEARCH.format("columns -> auto", "Status", "epochs = 20"), "credit_data.train.csv", 200, 8),
    "MNIST": (SEARCH.format("image -> rescale(1 / 255)", "label", "epochs = 3 batch_size = 64"), "mnist", 40, 6),
}
STREAMED = """data { validation = 2% }
model { input x = x -> standardize output y = x -> dense(128, relu) -> dense(softmax) }
train { batch_size = 256 epochs = 2 }
"""
WIDTH, FILE_ROWS, FILES = 500, 125_000, 32
OVER_EARLIER, MOST_MEGABYTES = 2.5, 1_300


def searches(data, peers_python, earlier, scratches):
    """Without an earlier release, its columns are left out."""
    yield [
        "Search",
        "mlpspec, trials a minute",
        "KerasTuner",
        "Ratio",
        "Peak MB of all our processes: first half, second",
        f"Under {MOST_MEGABYTES:,} MB",
        *(["0.1.0: trials a minute, peak MB", "Ratio", f"Target: {OVER_EARLIER}×"] if earlier else []),
    ]
    for (name, (text, source, trials, their_trials)), scratch in zip(SEARCHES.items(), scratches, strict=False):
        (spec := scratch / "spec.mlp").write_text(text)
        options = ["--data", data / source, "--trials", str(trials), "--no-prune", "--quiet"]
        ours = measure([*MLP, "tune", spec, *options, "--out", scratch / "search"], with_children=True)
        (scratch / "search/run").rename(scratch / "run")
        measure([*MLP, "export", scratch / "run", "--to", "python", "--out", scratch / "program.py"])
        theirs = measure([peers_python, PEER, scratch, str(their_trials)], cwd=scratch)
        rates = 60 * trials / ours.seconds, 60 * their_trials / theirs.seconds
        halves = ", ".join(f"{max(half):,.0f}" for half in np.array_split(ours.samples, 2))
        row = [
            name,
            f"{rates[0]:.0f} ({trials} trials)",
            f"{rates[1]:.1f} ({their_trials} trials)",
            f"{rates[0] / rates[1]:.1f}×",
            halves,
            verdict(max(ours.samples) < MOST_MEGABYTES),
        ]
        if earlier:
            old = measure([*earlier, "tune", spec, *options, "--out", scratch / "earlier"], with_children=True)
            lead = old.seconds / ours.seconds
            figures = f"{60 * trials / old.seconds:.0f}, {max(old.samples):,.0f}"
            row += [figures, f"{lead:.1f}×", verdict(lead >= OVER_EARLIER)]
        yield row


def streaming(scratch):
    """The files hold small whole numbers that encode to 8 GB. The same rows fit in memory an eighth at a time."""
    random = np.random.default_rng(0)
    centres = random.normal(scale=4, size=(4, WIDTH))
    noise = random.normal(scale=35, size=(FILE_ROWS, WIDTH)).astype("float32")
    for folder in ("sorted", "mixed"):
        (scratch / folder).mkdir()
    for number in range(FILES):
        mixed = {"mixed": random.integers(0, 4, FILE_ROWS)} if number < FILES // 8 else {}
        for folder, y in ({"sorted": np.full(FILE_ROWS, 4 * number // FILES)} | mixed).items():
            x = (np.roll(noise, 7 * number + len(folder), axis=1) + centres[y].astype("float32")).astype("int16")
            pl.DataFrame({"x": x, "y": y}).write_parquet(
                scratch / folder / f"{number:02}.parquet", compression="uncompressed"
            )
    (spec := scratch / "spec.mlp").write_text(STREAMED)
    yield ["Rows", "Encoded", "Rows a second", "Validation accuracy", "Peak MB", "Whole run, s"]
    for folder, what in (("mixed", "In memory, shuffled"), ("sorted", "Streamed, sorted by label")):
        done = measure(
            [
                *MLP,
                "run",
                spec,
                "--data",
                scratch / folder / "*.parquet",
                "--out",
                scratch / f"run_{folder}",
                "--json",
                "--quiet",
            ]
        )
        found, plan = json.loads(done.printed), json.loads((scratch / f"run_{folder}/plan.json").read_text())
        assert plan["data"]["streamed"] == (folder == "sorted")
        rows = plan["data"]["rows"]
        speed, size = rows["train"] / found["history"][-1]["seconds"], sum(rows.values()) * WIDTH * 4 / 1e9
        yield [
            what,
            f"{size:.0f} GB",
            f"{speed:,.0f}",
            f"{found['metrics']['validation']['accuracy']:.3f}",
            f"{done.megabytes:,.0f}",
            f"{done.seconds:.0f}",
        ]
