"""`predict` runs on ONNX Runtime, and must agree with `model.keras` for every construct and every task."""

import inspect

import keras
import numpy as np
import onnx
import onnxruntime
import polars as pl
import pytest
from hypothesis import given, settings
from strategies import valid_specs
from support import compiled, parquet

import mlpspec
from mlpspec.backends.keras.network import Network
from mlpspec.backends.keras.variables import named_weights, values_of
from mlpspec.backends.onnx.activations import ACTIVATIONS
from mlpspec.backends.onnx.layers import LAYERS
from mlpspec.backends.onnx.model import build_onnx
from mlpspec.data.targets import TargetScale
from mlpspec.language import catalogue

EXPANDED_BEFORE_THE_PLAN = {"repeat", "residual"}
REQUIRED_ARGUMENTS = {
    "dropout": "0.5",
    "alpha_dropout": "0.5",
    "gaussian_dropout": "0.5",
    "gaussian_noise": "0.5",
    "threshold": "0.1, -1",
    "dense": "3",
    "repeat": "2, tanh",
    "residual": "tanh",
}
CHANGED_ACTIVATIONS = [
    *("relu(0.1)", "relu(max_value = 6)", "relu(threshold = 1)", "relu(0.1, 2)", "relu(0.1, 2, 0.5)", "relu(2, 1, 3)"),
    *("leaky_relu(0.4)", "leaky_relu(2)", "leaky_relu(0)", "elu(0.5)", "elu(2)", "celu(2)", "gelu(true)"),
    *("hard_shrink(1)", "soft_shrink(1)", "squareplus(2)", "threshold(-1, 3)"),
]
CHANGED_LAYERS = [
    *("dense(3, use_bias = false)", "dense(4, glu)", "dense(3, elu(2), activity_regularizer = l2)"),
    *(
        f"{norm}({change})"
        for norm in ("batch_norm", "layer_norm")
        for change in ("epsilon = 1", "center = false", "scale = false", "center = false, scale = false")
    ),
]


def assert_agree(ours, theirs, what=""):
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max(), err_msg=what)


def rows(width):
    """From close to zero to far past every activation's bends."""
    return np.float32(np.random.default_rng(width).normal(size=(200, width)) * np.geomspace(0.01, 5, 200)[:, None])


def both_results(plan, inputs, scales=None):
    """For each output, what ONNX Runtime and Keras give, with random weights and statistics."""
    model, random = Network(plan, scales or {}).model, np.random.default_rng(0)
    for weight in model.weights:
        weight.assign(random.uniform(0.2 if weight.name == "moving_variance" else -1, 1, weight.shape))
    built = build_onnx(plan, scales or {}, values_of(named_weights(model)))
    onnx.checker.check_model(built, full_check=True)
    assert [(it.domain, it.version) for it in built.opset_import] == [("", 17)]
    session = onnxruntime.InferenceSession(built.SerializeToString())
    feed = {it.keras_name: values for it, values in zip(plan.model.inputs, inputs, strict=True)}
    ours = session.run([it.keras_name for it in plan.model.outputs], feed)
    theirs = keras.tree.flatten(model(inputs if len(inputs) > 1 else inputs[0]))
    return [(found, expected.numpy()) for found, expected in zip(ours, theirs, strict=True)]


def plan_of(chains, start, members=1):
    outputs = " ".join(f"output y{index}(loss = mse, scale_target = false) = {it}" for index, it in enumerate(chains))
    return compiled(f"model {{ {start} {outputs} }} train {{ members = {members} }}").checked_plan()


def test_every_catalogue_entry_has_its_form():
    layers = {it.name for kind in ("layer", "merge") for it in catalogue.entries(kind).values() if it.kind == kind}
    assert set(LAYERS) == layers - EXPANDED_BEFORE_THE_PLAN
    taken = {name: list(inspect.signature(form).parameters)[1:] for name, form in ACTIVATIONS.items()}
    assert taken == {it.name: list(it.parameters) for it in catalogue.entries("activation").values()}


def test_every_layer_activation_and_merge():
    plain = [
        f"{name}({REQUIRED_ARGUMENTS.get(name, '')})" for name in catalogue.entries("layer") if name != "embedding"
    ]
    chains = [f"h -> {it}" for it in plain + CHANGED_ACTIVATIONS + CHANGED_LAYERS]
    # ONNX Runtime fuses some activations with the product before them.
    chains += [f"x -> dense(4, {name})" for name in ACTIVATIONS if name not in REQUIRED_ARGUMENTS]
    chains += [f"{name}(h, x, h -> tanh)" for name in catalogue.entries("merge")]
    results = both_results(plan_of(chains, "input x[6] h = x -> dense(6)"), [rows(6)])
    for chain, (ours, theirs) in zip(chains, results, strict=True):
        assert_agree(ours, theirs, chain)


def test_layer_norm_of_rows_far_from_zero():
    ((ours, theirs),) = both_results(plan_of(["x -> layer_norm"], "input x[4]"), [np.round(8 * rows(4)) / 8 + 4096])
    assert_agree(ours, theirs)


def test_embeddings_of_several_columns():
    table = parquet(a=[f"a{it % 5}" for it in range(60)], b=[f"b{it % 3}" for it in range(60)], y=np.sin(np.arange(60)))
    text = "model { input x = [a, b] -> ordinal -> embedding(3) output y = x -> dense(1) } train { members = 2 }"
    plan = mlpspec.compile(text, table).plan
    indices = np.random.default_rng(0).integers(plan.model.inputs[0].index_count, size=(50, 2))
    assert_agree(*both_results(plan, [np.float32(indices)])[0])


def test_members_are_averaged_and_then_unscaled():
    scales = {
        "y0": TargetScale(False, [5.0, -300.0], [2.0, 40.0]),
        "y1": TargetScale(True, [1.0, 2.0], [0.5, 0.25]),
        "y2": TargetScale(False, [1.7e9 + 0.5, 3.0], [30.0, 1.0]),
        "y3": TargetScale(True, [21.25, 21.5], [1e-8, 2e-8]),
    }
    results = both_results(plan_of(["x -> dense(2, elu(2))"] * 4, "input x[3]", members=3), [rows(3)], scales)
    assert [ours.dtype for ours, _ in results] == [np.float32, np.float32, np.float64, np.float64]
    for ours, theirs in results:
        assert_agree(ours - theirs.mean(axis=0), theirs - theirs.mean(axis=0))


@settings(max_examples=12)
@given(valid_specs())
def test_random_specs(text):
    plan = compiled(text).checked_plan()
    for ours, theirs in both_results(plan, [rows(it.width) / 5 for it in plan.model.inputs]):
        assert np.isfinite(theirs).all()
        assert_agree(ours, theirs)


def test_each_weight_is_stored_once():
    plan = plan_of(["h", "h -> tanh"], "input x[200] h = x -> dense(100)")
    weights = values_of(named_weights(Network(plan, {}).model))
    assert 0 < build_onnx(plan, {}, weights).ByteSize() - sum(it.nbytes for it in weights.values()) < 1000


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
