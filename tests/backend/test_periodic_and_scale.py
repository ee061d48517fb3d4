"""The two layers that are made of several Keras parts, from their arithmetic to their saved forms."""

import runpy

import keras
import numpy as np
import onnxruntime
import pytest
from forked import python_with_keras
from native_support import assert_matches_fit, needs_guard_pages, prepared, trained

import mlpspec
from mlpspec.backends import find_backend
from mlpspec.backends.keras.network import make_optimizer
from mlpspec.backends.native.sharing import Sharing
from mlpspec.backends.onnx.model import build_onnx
from mlpspec.plan.costs import forward_flops, widest_layer

X = np.random.default_rng(0).normal(size=(7, 3)).astype("float32")


def compiled(chain, train="", width=3):
    return mlpspec.compile(f"model {{ input x[{width}] output y = x -> {chain} }} train {{ {train} }}")


def test_keras_and_onnx_give_what_numpy_does():
    spec = compiled("scale(4) -> periodic(2, frequencies = 5)")
    model, random = spec.keras_model(), np.random.default_rng(1)
    model.set_weights([random.normal(size=it.shape) for it in model.weights])
    factors, frequencies, phases, kernels, biases = model.get_weights()
    scaled = X * factors * 4
    expected = np.hstack(
        [np.cos(scaled[:, [f]] * frequencies[f] + phases[f]) @ kernels[f] + biases[f] for f in range(3)]
    )
    np.testing.assert_allclose(model(X).numpy(), expected, atol=1e-5)
    onnx = build_onnx(spec.plan, {}, {it.path: it.numpy() for it in model.weights})
    (result,) = onnxruntime.InferenceSession(onnx.SerializeToString()).run(None, {"x": X})
    np.testing.assert_allclose(result, expected, atol=1e-5)


def test_the_starting_weights_and_the_costs():
    spec = compiled("scale(4) -> periodic(stddev = 2)", width=200)
    factors, frequencies, phases, kernels, biases = spec.keras_model().get_weights()
    assert (factors == 1 / 4).all()
    assert frequencies.std() == pytest.approx(2, rel=0.05)
    assert (phases.min(), phases.max()) == pytest.approx((-np.pi, np.pi), rel=0.01)
    assert (kernels.min(), kernels.max()) == pytest.approx((-1 / 4, 1 / 4), rel=0.01)
    assert not biases.any()
    assert spec.parameters == 200 * (1 + 16 + 16 + 16 * 4 + 4)
    assert (forward_flops(spec.plan), widest_layer(spec.plan)) == (2 * 200 * 16 * (1 + 4), 200 * 16)


@needs_guard_pages
@pytest.mark.parametrize(
    ("chain", "batch", "optimizer", "lanes", "sharing"),
    [
        ("scale(3) -> periodic", 50, "sgd(0.02, global_clipnorm = 0.5)", 16, Sharing(2, "batch")),
        ("dense(17) -> periodic(5, 5) -> scale", 17, "adagrad(0.02, clipnorm = 0.01)", 8, Sharing(3, "units")),
        ("dense(1) -> scale -> periodic(1, 1)", 1, "sgd(0.002)", 4, Sharing()),
        ("dense(1) -> periodic(3, 5)", 33, "lamb(epsilon = 0.01)", 4, Sharing(2, "batch")),
        ("periodic(1, 17) -> periodic(2, 1)", 3, "muon", 8, Sharing()),
    ],
)
def test_awkward_sizes_match_fit_between_guard_pages(chain, batch, optimizer, lanes, sharing):
    model = f"input x  output flag = x -> {chain} -> tanh -> dense(1, sigmoid)"
    train = f"batch_size = {batch} epochs = 1 shuffle = false optimizer = {optimizer}"
    assert_matches_fit((model, train), lanes, sharing, at_end=True)


def test_adafactor_takes_the_tensorflow_loop_only_for_periodic():
    obstacle = find_backend("native").obstacle
    assert obstacle(compiled("periodic", "optimizer = adafactor").plan)
    assert not obstacle(compiled("scale", "optimizer = adafactor").plan)


@pytest.mark.parametrize("exclude_outputs", ["true", "false"])
def test_muon_leaves_their_weights_to_adamw(exclude_outputs):
    train = f"members = 2 optimizer = muon(exclude_outputs = {exclude_outputs})"
    spec = compiled("scale -> periodic -> dense(3, relu) -> dense(1)", train)
    optimizer = make_optimizer(spec.plan)
    own = [it.path for it in spec.keras_model().weights if not optimizer._should_use_adamw(it)]
    assert len(own) == (2 if exclude_outputs == "true" else 4)
    assert not any("periodic" in path or "scale" in path for path in own)


def test_plain_keras_loads_a_trained_model_in_safe_mode():
    model = "input cos = x  output flag = cos -> scale(6) -> periodic -> dense(1, sigmoid)"
    plan, *parts = prepared(model, "epochs = 1 members = 2")
    engine, _ = trained(plan, *parts)
    engine.save("model.keras")
    np.save("rows.npy", parts[1].inputs[0].dense())
    code = """
import sys; sys.modules["mlpspec"] = None
import keras, numpy as np
np.save("result.npy", keras.saving.load_model("model.keras", safe_mode=True)(np.load("rows.npy")).numpy())
"""
    python_with_keras(code)
    (ours,) = engine.evaluate(engine.pack_for_scoring(parts[1], np.arange(len(parts[1])))).predictions
    np.testing.assert_allclose(np.load("result.npy"), ours, atol=1e-5)


def test_the_usual_place_for_them_draws_no_warning_and_exports_as_a_program():
    spec = """
      model {
        input x[3]
        input z[2]
        output y = concat(x -> periodic, z) -> scale(6) -> dense(4) -> periodic -> dense(1)
      }
    """
    assert not mlpspec.compile(spec).warnings
    mlpspec.export(mlpspec.compile(spec), "python", "program.py")
    assert runpy.run_path("program.py")["build"]().count_params() == mlpspec.compile(spec).parameters


@pytest.mark.parametrize("name", ["cos", "cos_1", "scale", "periodic"])
def test_a_tensor_may_be_named_like_the_layers_or_their_parts(name):
    keras.backend.clear_session(free_memory=False)
    chain = f"{name} -> scale(2) -> periodic -> periodic -> dense(1)"
    assert mlpspec.compile(f"model {{ input {name}[3] output y = {chain} }}").keras_model()(X).shape == (7, 1)


def test_a_let_hides_the_layer_of_its_name():
    lets = "let scale = 2  let periodic = dense(4 * scale, relu)"
    spec = mlpspec.compile(f"{lets}  model {{ input x[3] output y = x -> periodic -> dense(scale) }}")
    assert [(it.layer.name, it.width) for it in spec.plan.model.layers] == [("dense", 8), ("dense", 2)]
    assert not spec.warnings


@pytest.mark.parametrize(
    ("chain", "train"),
    [
        ("scale -> periodic -> dense(1)", "optimizer = muon(exclude_outputs = false)"),
        (
            "scale(6, l1(0.001)) -> periodic(3, 5, 0.1) -> relu -> dense(2) -> scale(0.3)",
            "members = 2 optimizer = muon",
        ),
        ("scale(2) -> scale -> periodic(1, 1)", ""),
    ],
)
def test_a_saved_model_is_imported_as_it_was_written(chain, train):
    spec = compiled(chain, train)
    spec.keras_model().save("model.keras")
    before, after = spec.plan, mlpspec.compile(mlpspec.import_keras("model.keras")).plan
    assert [it.layer for it in after.model.layers] == [it.layer for it in before.model.layers]
    assert (after.train.members, after.train.optimizer) == (before.train.members, before.train.optimizer)


@pytest.mark.parametrize("changed", [{"activation": "relu"}, {"bias_axes": "f"}, {"equation": "bg,gf->bf"}])
def test_an_einsum_that_only_resembles_scale_is_not_imported(changed):
    settings = {"equation": "bf,f->bf", "output_shape": 3, "kernel_initializer": keras.initializers.Constant(1.0)}
    keras.Sequential([keras.Input((3,)), keras.layers.EinsumDense(**settings | changed)]).save("model.keras")
    with pytest.raises(mlpspec.MlpError, match="EinsumDense"):
        mlpspec.import_keras("model.keras")
