"""An imported model computes what the original does, and whatever it leaves behind is named."""

import random
import re

import h5py
import keras
import numpy as np
import pytest
from keras import layers, losses, metrics, ops
from support import mlp

import mlpspec

STEPS = [
    lambda: layers.Dense(3, "tanh"),
    lambda: layers.Dense(3, "leaky_relu", use_bias=False),
    lambda: layers.Dense(3, bias_initializer=keras.initializers.Constant(np.arange(3.0))),
    lambda: layers.ReLU(1.5, 0.1, 0.25),
    lambda: layers.LeakyReLU(0.4),
    lambda: layers.ELU(0.5),
    lambda: layers.Activation("gelu"),
    lambda: layers.BatchNormalization(epsilon=0.1, center=False),
    lambda: layers.LayerNormalization(epsilon=0.2),
    lambda: layers.Dropout(0.3, seed=1),
    lambda: keras.Sequential([layers.Dense(3), layers.Softmax()]),
    lambda: ops.gelu,
    layers.PReLU,
]


def random_model(draw):
    """Each layer with weights feeds the next, so the weights of any equal model come in the same order."""
    tensor = source = keras.Input((3,), name="x")
    for _ in range(draw.randrange(3)):
        tensor = layers.Rescaling(2.0, draw.choice([0.0, 0.5]))(tensor)
    earlier = [tensor]
    for _ in range(5):
        tensor = draw.choice(STEPS)()(tensor)
        if draw.random() < 0.4:
            tensor = draw.choice([layers.Add, layers.Multiply, layers.Average])()([tensor, draw.choice(earlier)])
        earlier.append(tensor)
    tensor = layers.Concatenate()([draw.choice(earlier), tensor])
    tensor = layers.Dense(4, "tanh", name=draw.choice(["a__last1", "member2__a", "x-", "relu", "output"]))(tensor)
    return keras.Model(source, layers.Dense(2, name="y")(layers.Add()([tensor, layers.ELU()(tensor)])))


def imported(model):
    model.save("model.keras")
    return mlpspec.import_keras("model.keras")


def ending_in(*stack, **compiled):
    model = keras.Sequential([keras.Input((3,)), *stack])
    if compiled:
        model.compile(**compiled)
    return model


@pytest.mark.parametrize("seed", range(10))
def test_with_the_same_weights_it_gives_the_same_answers(seed):
    original, numbers = random_model(random.Random(seed)), np.random.default_rng(seed)
    original.set_weights([numbers.uniform(0.1, 1, it.shape) for it in original.weights])
    text = imported(original)
    again = mlpspec.compile(text).keras_model()
    again.set_weights(original.get_weights())
    encoded = rows = numbers.normal(scale=0.3, size=(8, 3)).astype("float32")
    for scale, offset in re.findall(r"rescale\((\S+), offset = (\S+)\)", text):
        encoded = encoded * float(scale) + float(offset)
    np.testing.assert_allclose(again(encoded), original(rows), rtol=1e-5)


def test_a_list_of_losses_goes_to_a_dict_of_outputs_in_the_order_of_its_keys():
    x = keras.Input((2,))
    model = keras.Model(x, {"zeta": layers.Dense(1)(x), "alpha": layers.Dense(1)(x)})
    model.compile("sgd", ["mae", "mse"], loss_weights=[2.0, 3.0])
    outputs = mlpspec.compile(imported(model)).plan.model.outputs
    assert {it.name: (it.loss.name, it.weight) for it in outputs} == {
        "alpha": ("mean_absolute_error", 2),
        "zeta": ("mean_squared_error", 3),
    }


def test_each_setting_that_a_spec_lacks_is_named():
    first = layers.Dense(
        2,
        kernel_constraint=keras.constraints.MaxNorm(axis=1),
        bias_initializer=keras.initializers.Constant(np.ones(2)),
        trainable=False,
    )
    text = imported(
        ending_in(
            first,
            layers.Dense(3, "softmax"),
            layers.Rescaling(100.0),
            optimizer=keras.optimizers.Muon(muon_a=3.0),
            loss=losses.SparseCategoricalCrossentropy(ignore_class=0, reduction="sum"),
            metrics=[metrics.Precision(0.3, class_id=0), metrics.F1Score()],
            weighted_metrics=["accuracy"],
        )
    )
    notes = [line for line in text.splitlines() if line.startswith("# Not carried over")]
    named = "Rescaling axis=1 value=[1.0 trainable=False muon_a=3.0 ignore_class=0 reduction=sum"
    named += " thresholds=0.3 class_id=0 average=None weighted_metrics"
    assert [word for word in named.split() if word not in "".join(notes)] == []
    assert len(notes) == 11
    assert "exclude_outputs = false" in text
    assert mlpspec.compile(text).parameters == 17


def branching():
    x = keras.Input((2,))
    return keras.Model(x, layers.Dense(1)(layers.Add()([x, layers.Rescaling(2.0)(x)])))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: ending_in(layers.Normalization(mean=1.0, variance=2.0, invert=True), layers.Dense(1)), "invert=True"),
        (lambda: ending_in(layers.Dense(2), layers.Softmax(axis=0)), "axis=0"),
        (branching, "nothing else reads"),
    ],
)
def test_a_layer_that_would_compute_something_else_is_refused(make, words):
    with pytest.raises(mlpspec.MlpError, match=words):
        imported(make())


def test_the_positive_label_and_threshold_come_from_the_plan_beside_the_model():
    spec = "model { input x = a  output y(positive = u, threshold = 0.3) = x -> dense(1, sigmoid) }"
    table = {"a": np.arange(40) / 40, "y": ["u", "u", "u", "v"] * 10}
    mlpspec.compile(spec, table).write("compiled")
    assert 'positive = "u", threshold = 0.3' in mlpspec.import_keras("compiled/model.keras")
    alone = imported(keras.saving.load_model("compiled/model.keras"))
    assert "Not carried over: for output `y`, `positive` and `threshold`" in alone


def test_an_h5_file_is_called_what_it_is():
    h5py.File("old.h5", "w").close()
    printed = mlp("import", "old.h5").stderr
    assert "HDF5" in printed
    assert "keras.saving.load_model('old.h5').save('old.keras')" in printed
