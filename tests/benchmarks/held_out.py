"""Workloads that nothing is tuned on. Whoever optimizes an engine should neither read nor profile them."""

_TABLE = "model {{ input x = columns -> standardize output y = x -> {} }} train {{ optimizer = {} batch_size = {} }}"
_WORDS = """model {
  input words = text -> count(max_tokens = 2500) -> log1p
  output label = words -> dense(56, elu) -> dense(24, elu) -> dense(1, sigmoid)
}
train { optimizer = sgd(0.02) batch_size = 80 }"""

_JOBS = [
    (_TABLE.format("dense(150, elu) -> dense(150, elu) -> dense(5, softmax)", "adam", 40), (30_000, 64, 5)),
    (_TABLE.format("repeat(4, dense(44, tanh)) -> dense(1, sigmoid)", "sgd(0.01, momentum = 0.9)", 24), (25_000, 19)),
    (
        _TABLE.format("dense(600, relu) -> dropout(0.25) -> dense(300, relu) -> dense(12, softmax)", "rmsprop", 320),
        (25_000, 310, 12),
    ),
    (_TABLE.format("repeat(3, dense(320, gelu)) -> dense(1, sigmoid)", "adamw", 2048), (100_000, 25)),
    (_WORDS, "imdb_reviews.parquet"),
]
HELD_OUT = {f"held out {number}": job for number, job in enumerate(_JOBS, 1)}
