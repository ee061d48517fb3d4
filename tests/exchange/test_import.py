from pathlib import Path

import keras
import numpy as np
import pytest
from hypothesis import given, settings
from keras import layers
from strategies import valid_specs
from support import SPECS, compiled, mlp, write

import mlpspec


def structure(model):
    """Each output as a hash of the layers that lead to it, whatever their names."""
    hashes = {}

    def of(tensor):
        operation = tensor._keras_history.operation
        if id(operation) not in hashes:
            config = {key: value for key, value in operation.get_config().items() if key != "name"}
            sources = [] if isinstance(operation, layers.InputLayer) else keras.tree.flatten(operation.input)
            plain = config.get("activation") == "linear" and isinstance(operation, layers.Activation)
            hashes[id(operation)] = (
                of(sources[0])
                if plain or isinstance(operation, layers.Identity)
                else hash((type(operation), str(config), *map(of, sources)))
            )
        return hashes[id(operation)]

    return [of(tensor) for tensor in model.outputs]


@settings(max_examples=25)
@given(valid_specs())
def test_importing_a_compiled_model_gives_the_same_architecture(text):
    original = mlpspec.compile(text)
    original.keras_model().save("model.keras")
    again = mlpspec.compile(mlpspec.import_keras("model.keras"))
    assert again.parameters == original.parameters
    assert structure(again.keras_model()) == structure(original.keras_model())
    assert [it.loss for it in again.plan.model.outputs] == [it.loss for it in original.plan.model.outputs]


def test_a_tutorial_model_becomes_a_spec_that_trains(snapshot):
    hidden = [layers.Dense(32, kernel_regularizer="l2"), layers.LeakyReLU(), layers.Dropout(0.2)]
    model = keras.Sequential(
        [
            keras.Input((28, 28), name="image"),
            layers.Rescaling(1 / 255),
            layers.Flatten(),
            keras.Sequential(hidden),
            layers.Dense(10, name="label"),
        ]
    )
    schedule = keras.optimizers.schedules.ExponentialDecay(0.001, 500, 0.9)
    model.compile(
        keras.optimizers.RMSprop(schedule),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
        metrics=["accuracy"],
    )
    model.save("mine.keras")
    assert mlp("import", "mine.keras").stdout == snapshot
    assert mlp("import", "mine.keras", "--out", "mine.mlp").exit_code == 0
    imported = mlpspec.compile("mine.mlp", SPECS / "data/digits", {"train.epochs": 3})
    assert imported.parameters == model.count_params()
    assert imported.run().metrics["test"]["accuracy"] > 0.8


def test_a_run_comes_back_with_its_losses_and_optimizer(penguins):
    plan = compiled(mlpspec.import_keras(penguins.path / "model.keras")).checked_plan()
    assert plan.train.optimizer == penguins.plan.train.optimizer
    assert [it.layer for it in plan.model.layers] == [it.layer for it in penguins.plan.model.layers]
    assert [(it.name, it.loss, it.weight) for it in plan.model.outputs] == [
        (it.name, it.loss, it.weight) for it in penguins.plan.model.outputs
    ]


def shared():
    x, twice = keras.Input((2,)), layers.Dense(2, name="twice")
    return keras.Model(x, twice(twice(x)))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (
            lambda: keras.Sequential(
                [keras.Input((2,)), layers.Lambda(lambda x: Path("ran").touch() or x, (2,), name="odd")]
            ),
            "layer `odd` is a Lambda",
        ),
        (lambda: keras.Sequential([keras.Input((3, 2)), layers.LSTM(2, name="memory")]), "layer `memory` is a LSTM"),
        (
            lambda: keras.Sequential([keras.Input((3, 2)), layers.Dense(2, name="steps")]),
            "`steps`, which works on a tensor that is not flat",
        ),
        (shared, "`twice`, which is used more than once"),
    ],
)
def test_an_unsupported_layer_is_named(make, words, tmp_path):
    make().save("model.keras")
    (tmp_path / "ran").unlink(missing_ok=True)
    result = mlp("import", "model.keras")
    assert (result.exit_code, result.stdout, (tmp_path / "ran").exists()) == (1, "", False)
    assert words in result.stderr


def test_a_file_that_is_no_model():
    assert "not a whole .keras file" in mlp("import", write("model.keras", np.zeros(9).tobytes())).stderr
