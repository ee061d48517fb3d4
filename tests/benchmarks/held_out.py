"""Workloads that nothing is tuned on. Whoever optimizes an engine should neither read nor profile them."""

_TABLE = "model {{ input x = columns -> standardize output y = x -> {} }} train {{ optimizer = {} batch_size = {} }}"
_FLIGHTS = """model {
  input numbers = [month, hour, minute, distance, dep_delay] -> standardize
  input places = [carrier, origin, dest] -> one_hot
  hidden = concat(numbers, places) -> dense(112) -> layer_norm -> silu -> dense(40, tanh)
  output air_time(loss = huber) = hidden -> dense(1)
}
train { optimizer = adam(0.002) batch_size = 1000 }"""
_WORDS = """model {
  input words = text -> count(max_tokens = 2500) -> log1p
  output label = words -> dense(56, elu) -> dense(24, elu) -> dense(1, sigmoid)
}
train { optimizer = sgd(0.02) batch_size = 80 }"""

_JOBS = [
    (
        _TABLE.format("dense(200, silu) -> dense(72, silu) -> dense(7, softmax)", "adamw(weight_decay = 0.02)", 96),
        (30_000, 53, 7),
    ),
    (_TABLE.format("repeat(4, dense(44, tanh)) -> dense(1, sigmoid)", "sgd(0.01, momentum = 0.9)", 24), (25_000, 19)),
    (
        _TABLE.format("dense(600, relu) -> dropout(0.25) -> dense(300, relu) -> dense(12, softmax)", "rmsprop", 320),
        (25_000, 310, 12),
    ),
    (_FLIGHTS, "flights.parquet"),
    (_WORDS, "imdb_reviews.parquet"),
]
HELD_OUT = {f"held out {number}": job for number, job in enumerate(_JOBS, 1)}
