import json
import re

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from strategies import valid_specs
from support import ROOT, SPECS, write

import mlpspec


@settings(max_examples=40)
@given(valid_specs())
def test_shapes_and_counts_are_those_of_the_keras_model(text):
    compiled = mlpspec.compile(text)
    model, plan = compiled.keras_model(), compiled.plan
    assert model.count_params() == compiled.parameters
    assert f"{model.count_params():,} parameter" in compiled.summary()
    assert sum(np.prod(it.shape) for it in model.trainable_weights) == plan.model.trainable_parameters
    assert [tensor.shape for tensor in model.outputs] == [(None, output.width) for output in plan.model.outputs]
    prefix = "member1__" if plan.train.members > 1 else ""
    for layer in plan.model.layers:
        own = [it for it in model.layers if re.fullmatch(rf"{prefix}{layer.keras_name}(__\d)?", it.name)]
        assert sum(it.count_params() for it in own) == layer.parameters
        assert all(it.output.shape == (None, layer.width) for it in own if it.name == prefix + layer.keras_name)


@settings(max_examples=10)
@given(valid_specs())
def test_a_saved_model_loads_and_predicts_the_same(text):
    model = mlpspec.compile(text).keras_model()
    model.save("model.keras")
    x = [np.ones((2, tensor.shape[1]), "float32") for tensor in model.inputs]
    x = x if len(x) > 1 else x[0]
    for ours, loaded in zip(
        *map(keras.tree.flatten, (model(x), keras.saving.load_model("model.keras")(x))), strict=True
    ):
        np.testing.assert_array_equal(ours, loaded)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("tiny", 11), ("mnist_tanh", 42_310), ("mnist_deep", 335_114), ("mnist_adam", 535_818), ("imdb", 160_305)],
)
def test_the_tutorials_have_their_known_sizes(name, parameters):
    compiled = mlpspec.compile(SPECS / f"{name}.mlp")
    assert compiled.parameters == compiled.keras_model().count_params() == parameters


def test_a_model_deeper_than_the_recursion_limit_builds():
    model = mlpspec.compile("model { input x[1] output y = x -> repeat(1100, tanh) -> dense(1) }").keras_model()
    assert len(model.layers) == 1103


def test_muon_leaves_the_last_dense_layer_of_each_output_and_member_to_adamw():
    model = mlpspec.compile("""model {
      input x[2]
      y_hidden = x -> dense(4)
      output y = y_hidden -> dense(3, leaky_relu(0.1)) -> softmax
      output z = y_hidden -> dense(5) -> dense(1)
    } train { optimizer = muon members = 2 }""").keras_model()
    velocities = zip(model.trainable_weights, model.optimizer.adam_velocities, strict=True)
    assert sorted(tuple(it.shape) for it, adamw in velocities if adamw is None) == [(2, 4), (2, 4), (4, 5), (4, 5)]


def test_a_plan_of_version_1_keeps_muon_on_every_kernel_as_its_checkpoint_needs():
    plan = json.loads((ROOT / "tests/store/run_version_1/plan.json").read_text())
    muon = mlpspec.compile(SPECS / "tiny.mlp", set={"train.optimizer": "muon"}).plan.train.optimizer
    arguments = {name: value for name, value in muon.arguments.items() if name != "exclude_outputs"}
    plan["train"]["optimizer"] = {"name": "muon", "arguments": arguments}
    model = mlpspec.compile(write("plan.json", json.dumps(plan))).keras_model()
    velocities = zip(model.trainable_weights, model.optimizer.adam_velocities, strict=True)
    assert {len(weight.shape) for weight, adamw in velocities if adamw is not None} == {1}


def test_an_activation_with_and_without_arguments_builds_and_loads_whatever_keras_has_named_before():
    compiled = mlpspec.compile("model { input x[3] output y = x -> celu -> dense(3, celu(2)) -> celu -> dense(1) }")
    for _ in range(2):
        keras.backend.clear_session()
        compiled.keras_model().save("model.keras")
        keras.backend.clear_session()
        assert keras.saving.load_model("model.keras").output_shape == (None, 1)


def test_an_activity_regularizer_after_an_activation_with_arguments_is_saved():
    spec = "model { input x[3] output y = x -> dense(4, elu(2), activity_regularizer = l2(0.5)) -> dense(1) }"
    mlpspec.compile(spec).keras_model().save("model.keras")
    penalties = [it.activity_regularizer for it in keras.saving.load_model("model.keras").layers]
    assert [it.l2 for it in penalties if it] == [0.5]
