"""The jobs that are timed: a spec and a source each."""

from pathlib import Path

import numpy as np
import polars as pl
from held_out import HELD_OUT

SPECS = Path(__file__).parents[2] / "specs"
TUTORIALS = {"mnist_tanh": "mnist", "mnist_deep": "mnist", "mnist_adam": "mnist", "imdb": "imdb_reviews.parquet"}

TABLE = (
    "model {{ input x = columns -> standardize output y = x -> {} -> dense(2, softmax) }} train {{ batch_size = {} }}"
)
PLAIN = "dense(64, relu) -> dense(64, relu)"
FLIGHTS = """model {
  input numbers = [month, day, hour, distance, dep_delay] -> robust_scale
  input codes = [carrier, tailnum, origin, dest] -> ordinal
  output arr_delay = concat(numbers, codes -> embedding(8)) -> dense(128, relu) -> dense(64, relu) -> dense(1)
}
train { batch_size = 256 }"""
WIDE_DEEP = """model {
  input size = [carat, depth, table, x, y, z] -> robust_scale
  input grade = [color, clarity] -> one_hot
  stem = concat(size, grade) -> dense(128, gelu)
  deep = stem -> repeat(2, residual(layer_norm -> dense(128, gelu) -> dropout(0.1) -> dense(128)))
  output price(loss = huber) = concat(grade, deep) -> dense(1)
  output cut(weight = 0.2) = deep -> dense(5, softmax)
}
train { optimizer = adamw(cosine_decay(0.003), weight_decay = 0.01) batch_size = 256 }"""
LAYER_NORM = """model {
  input numbers = [month, hour, minute, distance, dep_delay] -> standardize
  input places = [carrier, origin, dest] -> one_hot
  hidden = concat(numbers, places) -> dense(112) -> layer_norm -> silu -> dense(40, tanh)
  output air_time(loss = huber) = hidden -> dense(1)
}
train { optimizer = adam(0.002) batch_size = 1000 }"""
SILU = """model {
  input x = columns -> standardize
  output y = x -> dense(200, silu) -> dense(72, silu) -> dense(7, softmax)
}
train { optimizer = adamw(weight_decay = 0.02) batch_size = 96 }"""
TF_IDF = """model {
  input words = text -> tf_idf(max_tokens = 50000)
  output label = words -> dense(32, relu) -> dense(1, sigmoid)
}
train { batch_size = 128 }"""

# Numbers stand for a made-up table of that many rows and columns, and then classes if there are more than two.
OTHERS = {
    "table": (TABLE.format(PLAIN, 32), (20_000, 30)),
    "table, batch 8": (TABLE.format(PLAIN, 8), (10_000, 30)),
    "million rows, batch 4096": (TABLE.format(PLAIN, 4096), (1_000_000, 30)),
    "batch norm and dropout": (
        TABLE.format("repeat(2, dense(128) -> batch_norm -> relu -> dropout(0.2))", 128),
        (50_000, 30),
    ),
    "flights, embeddings": (FLIGHTS, "flights.parquet"),
    "flights, layer norm": (LAYER_NORM, "flights.parquet"),
    "silu, batch 96": (SILU, (30_000, 53, 7)),
    "wide_deep": (WIDE_DEEP, "diamonds.train.csv"),
    "tf_idf, 50,000 words": (TF_IDF, "imdb_reviews.parquet"),
    **HELD_OUT,
}
NAMES = [*TUTORIALS, *OTHERS]


def made_up_table(rows, columns, classes=2):
    x = np.random.default_rng(0).normal(size=(rows, columns)).astype("float32")
    score = x[:, 0] * x[:, 1] + x[:, 2:6].sum(axis=1) + np.random.default_rng(1).normal(size=rows)
    y = np.digitize(score, np.arange(1, classes) - classes / 2)
    return pl.DataFrame({f"f{index}": x[:, index] for index in range(columns)} | {"y": y})


def spec_and_source(name, data, scratch):
    if name in TUTORIALS:
        return SPECS / f"{name}.mlp", data / TUTORIALS[name]
    text, source = OTHERS[name]
    (scratch / "spec.mlp").write_text(text)
    if isinstance(source, tuple):
        made_up_table(*source).write_parquet(scratch / "table.parquet")
    return scratch / "spec.mlp", scratch / "table.parquet" if isinstance(source, tuple) else data / source
