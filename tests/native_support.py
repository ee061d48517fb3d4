"""What the native engine's tests share: processors, guarded memory, a table and random specs for it."""

import ctypes
import mmap
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from hypothesis import strategies as st
from support import compiled, parquet

from mlpspec.backends.keras.network import Network, make_optimizer
from mlpspec.backends.native import memory
from mlpspec.backends.native.engine import NativeEngine
from mlpspec.backends.native.job import Job
from mlpspec.backends.native.target import host
from mlpspec.common.progress import Progress
from mlpspec.training.epochs import Training

ROWS, HELD_OUT = 150, 30
_NARROWER = {8: ("haswell", "+avx2,+fma"), 4: ("x86-64-v2", "")}
needs_guard_pages = pytest.mark.skipif(sys.platform == "win32", reason="it uses mprotect")


def target_with(lanes):
    """This processor, or an older one whose code it can run."""
    if lanes > host().lanes:
        pytest.skip(f"this processor has no vectors of {lanes} lanes")
    if lanes == host().lanes:
        return host()
    processor, features = _NARROWER[lanes]
    return host()._replace(processor=processor, features=features)


def _between_guards(size, at_end):
    """Bytes that touch a page which kills the process when it is read or written, with another on their far side."""
    page = mmap.PAGESIZE
    room = -(-size // page) * page
    block = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for start in (0, page + room):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(block.ctypes.data + start), ctypes.c_size_t(page), 0) == 0
    return block[page + (room - size if at_end else 0) :][:size]


@contextmanager
def guard_pages(at_end=True):
    """Around every buffer, variable, source and result of the native engine."""

    def guarded(array):
        if array is None:
            return None
        copy = _between_guards(array.nbytes, at_end).view(array.dtype).reshape(array.shape)
        copy[...] = array
        return copy

    def start(job, sources):
        real_start(
            job, {key: it if key.role == "result" else it._make(map(guarded, it)) for key, it in sources.items()}
        )

    real_start, real_room = Job.start, NativeEngine._room
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(memory, "allocate", lambda sizes: [_between_guards(size, at_end) for size in sizes])
        patch.setattr(Job, "start", start)
        patch.setattr(NativeEngine, "_room", lambda *arguments: list(map(guarded, real_room(*arguments))))
        yield


def prepared(model, train):
    """The plan, and its encoded training and validation rows."""
    random, count = np.random.default_rng(0), ROWS + HELD_OUT
    x = random.normal(size=(count, 19)).astype("float32")
    words = [f"w{number:03}" for number in range(700)]
    table = parquet(
        x=x,
        pixels=random.integers(0, 256, (count, 70), dtype=np.uint8),
        city=np.arange(count) % 23,
        town=np.arange(count) % 3,
        text=[" ".join(random.choice(words, random.integers(0, 40))) for _ in x],
        kind=x[:, :3].argmax(axis=1),
        flag=(x[:, 3] > 0).astype(int),
        pair=x[:, 4:6] + x[:, 6:8],
    )
    result = compiled(f"data {{ validation = last({HELD_OUT}) }} model {{ {model} }} train {{ {train} }}", table)
    plan, dataset = result.checked_plan(), result.dataset
    return plan, *(dataset.fitted.encode(plan, dataset.parts[part]) for part in ("train", "validation"))


def trained(plan, *parts, cores=2, **options):
    engine = NativeEngine(plan, {}, cores, **options)
    training = Training(engine, *parts, Progress())
    training.run()
    return engine, training.state.history[-1]


def assert_matches_fit(spec, lanes, sharing, at_end):
    plan, train, validation = prepared(*spec)
    with guard_pages(at_end):
        engine, record = trained(
            plan, train, validation, cores=sharing.threads, sharing=sharing, target=target_with(lanes)
        )
    model = Network(plan, {}).compile(make_optimizer(plan))
    model.jit_compile = False
    (x, y), held_out = (
        tuple([it.dense() for it in each] if len(each) > 1 else each[0].dense() for each in (part.inputs, part.targets))
        for part in (train, validation)
    )
    history = model.fit(x, y, plan.effective_batch_size, shuffle=False, verbose=0).history
    assert record["loss"] == pytest.approx(history["loss"][0], rel=1e-4)
    for (name, ours), theirs in zip(engine.weights().items(), model.get_weights(), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, err_msg=name)
    if not plan.train.optimizer["use_ema"]:
        loss = model.evaluate(*held_out, len(validation), verbose=0, return_dict=True)["loss"]
        assert record["val_loss"] == pytest.approx(loss, rel=1e-4)


_WIDTHS = st.sampled_from([1, 2, 17, 33, 64, 100, 293])
_INPUTS = {
    "input numbers = x": "numbers",
    "input picture = pixels -> rescale(1 / 255)": "picture",
    "input words = text -> multi_hot": "words",
    "input codes = [city, town] -> ordinal": "codes -> embedding({})",
}
_OUTPUTS = [
    "output kind = h -> dense(3, softmax)",
    "output flag(weight = 0.5) = h -> dense(1, sigmoid)",
    "output pair(scale_target = false) = h -> dense(2)",
]
_LAYERS = [
    "dense({}, tanh)",
    "dense({}, gelu, kernel_regularizer = l2(0.001))",
    "dense({}, softplus, use_bias = false, activity_regularizer = l2(0.001))",
    "dense({}, silu, kernel_constraint = max_norm(0.9))",
    "dense({0}) -> residual(dense({0}, tanh) -> dropout(0.25))",
    "dense(34, glu)",
    "dense(17) -> layer_norm",
    "batch_norm(epsilon = 0.1)",
    "dropout(0.2)",
    "gaussian_noise(0.1)",
    "prelu",
    "scale(3, l2(0.001))",
    "periodic(2, frequencies = 5)",
]
_OPTIMIZERS = [
    "sgd(0.02)",
    "sgd(cosine_decay(0.01), momentum = 0.8, weight_decay = 0.01)",
    "sgd(0.02, global_clipnorm = 0.5)",
    "adam(0.002, epsilon = 0.01, use_ema = true)",
    "adagrad(0.02, clipnorm = 0.3)",
]


@st.composite
def trainable_specs(draw):
    """A model and its training, with sizes that do not fit a vector. No choice in it magnifies rounding errors."""

    def chain(start, least):
        layers = draw(st.lists(st.sampled_from(_LAYERS), min_size=least, max_size=least + 2))
        return " -> ".join(it.format(draw(_WIDTHS)) for it in [start, *layers])

    inputs = draw(st.lists(st.sampled_from(list(_INPUTS)), min_size=1, max_size=3, unique=True))
    branches = [chain(_INPUTS[it], 0) for it in inputs]
    merge = draw(st.sampled_from(["concat", "add", "multiply", "average"]))
    if merge != "concat":
        width = draw(_WIDTHS)
        branches = [f"{it} -> dense({width}, tanh)" for it in branches]
    joined = f"{merge}({', '.join(branches)})" if len(branches) > 1 else branches[0]
    outputs = draw(st.lists(st.sampled_from(_OUTPUTS), min_size=1, max_size=2, unique=True))
    batch, optimizer = draw(st.sampled_from([17, 1, 3, 33, 64, 96, 200])), draw(st.sampled_from(_OPTIMIZERS))
    model = "\n".join([*inputs, f"joined = {joined}", f"h = {chain('joined', 1)}", *outputs])
    return model, f"batch_size = {batch} epochs = 1 shuffle = false optimizer = {optimizer}"
