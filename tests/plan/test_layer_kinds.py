import keras
import numpy as np
import pytest
from hypothesis import given, settings
from strategies import DRAWN_LAYERS, NESTING, index_specs

import mlpspec
from mlpspec.language import catalogue
from mlpspec.plan.layer_kinds import KINDS, kind_of

CATALOGUE = {entry.name: entry for kind in ("layer", "merge") for entry in catalogue.entries(kind).values()}


def test_every_layer_of_the_catalogue_has_a_kind_and_is_drawn_by_the_strategies():
    assert not CATALOGUE.keys() - DRAWN_LAYERS
    plain_activations = catalogue.entries("activation").keys() - KINDS.keys()
    assert CATALOGUE.keys() - plain_activations - set(NESTING) == KINDS.keys()


def test_a_layer_with_no_kind_gets_no_default():
    with pytest.raises(KeyError):
        kind_of("conv1d")


@pytest.mark.parametrize("name", sorted(KINDS.keys() - {"embedding"} | {"relu", "softmax"}))
def test_a_kind_says_what_the_keras_layer_does(name):
    kind, merges = kind_of(name), CATALOGUE[name].kind == "merge"
    arguments = "(0.5)" if kind.random else "(3)" if kind.is_dense else ""
    chain = f"{name}(x, x)" if merges else f"x -> {name}{arguments}"
    compiled = mlpspec.compile(f"model {{ input x[64] hidden = {chain} output y = hidden -> dense(1) }}")
    whole, (planned, last) = compiled.keras_model(), compiled.plan.model.layers
    model = keras.Model(whole.inputs[0], whole.get_layer(last.keras_name).input)
    rows = np.random.default_rng(0).normal(size=(4, 64)).astype("float32")

    def result(x, training=False):
        return np.asarray(model(x, training=training))

    def differ(first, second):
        return not np.allclose(first, second, atol=1e-5)

    assert (result(rows).shape[1], model.count_params()) == (planned.width, planned.parameters)
    assert kind.keeps_width == (result(rows).shape[1] == 64)
    if kind.straight:
        assert not differ(result(rows).mean(axis=0), result(rows.mean(axis=0, keepdims=True))[0])
    if kind.keeps_activation:
        assert not differ(result(rows), rows)
    assert kind.random == differ(result(rows, training=True), result(rows, training=True))
    if not kind.random:
        padded = np.concatenate([rows, np.zeros_like(rows)])
        assert kind.mixes_rows == differ(result(rows, training=True), result(padded, training=True)[:4])


@settings(max_examples=5)
@given(index_specs())
def test_looked_up_vectors_have_the_widths_and_counts_of_the_keras_model(text):
    compiled = mlpspec.compile(text)
    model, lookup = compiled.keras_model(), compiled.plan.model.layers[0]
    assert model.count_params() == compiled.parameters
    assert model.get_layer(lookup.keras_name).output.shape == (None, lookup.width)
