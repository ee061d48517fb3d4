"""`predict` runs on ONNX Runtime, and must agree with `model.keras` for every construct and every task."""

import keras
import numpy as np
import onnx
import polars as pl
import pytest
from support import compiled, parquet

import mlpspec
from mlpspec.backends.keras.network import Network
from mlpspec.backends.keras.onnx_export import export_onnx
from mlpspec.data.matrices import Dense
from mlpspec.language import catalogue
from mlpspec.runs.onnx_model import OnnxModel

ARGUMENTS = {
    "dropout": "0.5",
    "alpha_dropout": "0.5",
    "gaussian_dropout": "0.5",
    "gaussian_noise": "0.5",
    "threshold": "0.1, -1",
    "dense": "3",
    "repeat": "2, tanh",
    "residual": "tanh",
}
CHANGED = [
    "relu(0.1, 2, 0.5)",
    "leaky_relu(0.4)",
    "elu(0.5)",
    "celu(2)",
    "gelu(true)",
    "hard_shrink(1)",
    "soft_shrink(1)",
    "squareplus(2)",
    "layer_norm(epsilon = 1e-6)",
]


def assert_agree(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max())


def test_every_layer_activation_and_merge(tmp_path):
    names = [name for name, entry in catalogue.entries("layer").items() if name == entry.name != "embedding"]
    chains = [f"h -> {name}({ARGUMENTS.get(name, '')})" for name in names] + [f"h -> {written}" for written in CHANGED]
    chains += [f"{name}(h, x, h -> tanh)" for name in catalogue.entries("merge")]
    outputs = " ".join(f"output y{index}(loss = mse, scale_target = false) = {it}" for index, it in enumerate(chains))
    plan = compiled(f"model {{ input x[6] h = x -> dense(6) {outputs} }}").checked_plan()
    model, random = Network(plan, {}).model, np.random.default_rng(0)
    model.set_weights([random.uniform(0.1, 1, it.shape) for it in model.get_weights()])
    x = random.normal(size=(200, 6)).astype("float32") * np.float32(np.geomspace(0.01, 3, 200))[:, None]
    export_onnx(model, plan, tmp_path / "model.onnx")
    for chain, ours, theirs in zip(chains, OnnxModel(tmp_path / "model.onnx", plan)([Dense(x)]), model(x), strict=True):
        assert np.abs(ours - theirs).max() <= 1e-5 * np.abs(theirs).max(), chain


def test_large_weights_are_part_of_the_file(tmp_path):
    codes = np.arange(300) % 150
    text = """model { input code = code -> ordinal -> embedding(80) input x = a
      output y = concat(code, x) -> dense(200) -> batch_norm -> dense(60, tanh) -> dense(1) }"""
    compilation = mlpspec.compile(text, parquet(code=[f"c{it}" for it in codes], a=codes / 7, y=np.sin(np.arange(300))))
    model, inputs = compilation.keras_model(), [np.float32(codes[:, None] / it) for it in (1, 150)]
    export_onnx(model, compilation.plan, tmp_path / "model.onnx")
    stored = onnx.load(tmp_path / "model.onnx")
    onnx.checker.check_model(stored, full_check=True)
    assert [it.name for it in stored.graph.input] == ["code", "x"]
    assert sum(np.prod(it.dims) >= 10_000 for it in stored.graph.initializer) == 3
    assert_agree(OnnxModel(tmp_path / "model.onnx", compilation.plan)(list(map(Dense, inputs)))[0], model(inputs))


@pytest.mark.parametrize("members", [1, 2])
def test_every_task_as_an_output_of_one_model(members):
    random = np.random.default_rng(0)
    a, b = random.normal(size=(2, 400))
    columns = {
        "a": a,
        "b": b,
        "Home Town": np.array(["Oslo", "Lima", "서울"])[np.arange(400) % 3],
        "note": [f"w{random.integers(5000)} w{random.integers(5000)} {'up' if it > 0 else 'down'}" for it in a],
        "two": np.where(a + b > 0, "human", "bot"),
        "many": np.digitize(a + b, [-0.7, 0.7]) + 1,
        "red": a > b,
        "big": np.where(a + 2 * b > 0, "yes", "no"),
        "soft": 1 / (1 + np.exp(a - b)),
        "가격": 1000 * np.exp((a - b) / 2),
        "p": 50 * (a + b) + 7,
        "q": (a - b) / 100,
    }
    text = f"""model {{
      input x = [a, b] -> standardize
      input town = "Home Town" -> ordinal -> embedding(2)
      input note = note -> tf_idf
      h = concat(x, town, note -> dense(2)) -> dense(32, tanh)
      output two(positive = bot, loss = binary_crossentropy(from_logits = true)) = h -> dense
      output many = h -> dense(softmax)
      output tags(target = [red, big]) = h -> dense(sigmoid)
      output soft = h -> dense(sigmoid)
      output 가격(scale_target = log1p) = h -> dense
      output both(target = [p, q]) = h -> dense
      output x(target = x) = h -> dense
    }} train {{ optimizer = adam(0.01) epochs = 15 members = {members} }}"""
    compilation = mlpspec.compile(text, parquet(**columns))
    run = compilation.run()
    found = run.predict(pl.DataFrame(columns))
    for name in ("two", "many", "red", "big"):
        assert (found[name].to_numpy() == columns[name]).mean() > 0.85
    for name, column in (("가격", "가격"), ("p", "p"), ("q", "q"), ("soft_probability_1", "soft")):
        assert np.abs(found[name].to_numpy() - columns[column]).mean() < 0.25 * columns[column].std()

    inputs = [
        it.dense()
        for it in run.fitted.encode_inputs(run.plan.model, compilation.dataset.parts["train"].cells.all_rows())
    ]
    two, many, tags, _, price, both, copy = keras.saving.load_model(run.path / "model.keras").predict(inputs, verbose=0)
    assert_agree(found.select("two_probability_bot"), 1 / (1 + np.exp(-two)))
    assert_agree(found.select(f"many_probability_{label}" for label in (1, 2, 3)), many)
    assert_agree(found.select("red_probability_true", "big_probability_yes"), tags)
    assert_agree(found.select("가격"), price)
    assert_agree(found.select("p", "q"), both)
    assert_agree(found["x_error"], ((copy - inputs[0]) ** 2).mean(axis=1))
    assert run.evaluate(pl.DataFrame(columns)).metrics["가격/mae"] == pytest.approx(
        np.abs(price[:, 0] - columns["가격"]).mean(), rel=1e-4
    )
