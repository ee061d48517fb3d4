"""Variables have names that hold in every process, and a checkpoint finds them by those."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import mlpspec
from mlpspec.backends.keras.network import make_optimizer
from mlpspec.backends.keras.variables import named_variables, named_weights
from mlpspec.language import catalogue
from mlpspec.training.checkpoint import TrainingState, read_checkpoint, write_checkpoint

MODEL = "model { input x[2] output y = x -> dense(3) -> dropout(0.5) -> batch_norm -> dense(1) }"
WEIGHTS = {"a/kernel": np.array([1.0, 2.0]), "b/kernel": np.array([3.0, 4.0])}
VARIABLES = WEIGHTS | {"optimizer.iteration": np.array(7)}
ENGINE = SimpleNamespace(weights=WEIGHTS.copy, variables=VARIABLES.copy)
CHECKPOINT = Path("checkpoint.npz")


def as_lists(arrays):
    return {name: array.tolist() for name, array in arrays.items()}


def test_a_weight_is_named_for_its_keras_layer_and_itself():
    model = mlpspec.compile(MODEL + " train { members = 2 }").keras_model()
    named = named_weights(model)
    assert list(named) == [weight.path for weight in model.weights]
    assert named["member2__dense/kernel"] is model.get_layer("member2__dense").kernel
    assert "member1__dropout/seed_generator_state" in named_variables(model, model.optimizer)


@pytest.mark.parametrize("optimizer", [entry.name for entry in catalogue.entries("optimizer").values()])
def test_each_variable_has_its_own_name_however_many_optimizers_came_before(optimizer):
    compiled = mlpspec.compile(f"{MODEL} train {{ optimizer = {optimizer} }}")
    model, later = compiled.keras_model(), make_optimizer(compiled.plan)
    later.build(model.trainable_weights)
    named = named_variables(model, later)
    assert list(map(id, named.values())) == list(map(id, model.variables + later.variables))
    assert list(named) == list(named_variables(model, model.optimizer))


def test_a_checkpoint_is_read_by_name_in_any_order():
    best = {"b/kernel": np.array([5.0, 6.0]), "a/kernel": np.array([7.0, 8.0])}
    write_checkpoint(CHECKPOINT, [(TrainingState(best_weights=best), dict(reversed(VARIABLES.items())))])
    state, variables = read_checkpoint(CHECKPOINT, [ENGINE], "")[0]
    assert (as_lists(state.best_weights), as_lists(variables)) == (as_lists(best), as_lists(VARIABLES))


@pytest.mark.parametrize(
    ("best", "variables"),
    [
        ({}, WEIGHTS),
        ({}, WEIGHTS | {"optimizer.other": np.array(7)}),
        ({}, VARIABLES | {"a/kernel": np.zeros(3)}),
        ({"a/kernel": np.zeros(2)}, VARIABLES),
    ],
)
def test_a_checkpoint_with_other_names_or_shapes_is_refused(best, variables):
    write_checkpoint(CHECKPOINT, [(TrainingState(best_weights=best), variables)])
    with pytest.raises(mlpspec.MlpError, match="does not fit the run's plan"):
        read_checkpoint(CHECKPOINT, [ENGINE], "")


def test_a_checkpoint_of_version_1_takes_the_names_in_order():
    def read(*arrays):
        state = json.dumps({"tallies": ["rows"], "best_weights": 2}).encode()
        np.savez(CHECKPOINT, 20, [5, 6], [7, 8], *arrays, state=np.frombuffer(state, np.uint8))
        return read_checkpoint(CHECKPOINT, [ENGINE], "")[0]

    state, variables = read([1, 2], [3, 4], 7)
    assert as_lists(state.tallies) == {"rows": 20}
    assert as_lists(state.best_weights) == {"a/kernel": [5, 6], "b/kernel": [7, 8]}
    assert as_lists(variables) == as_lists(VARIABLES)
    for wrong in ([[1, 2], [3, 4]], [[1, 2], [3, 4], 7, 8]):
        with pytest.raises(mlpspec.MlpError, match="does not fit the run's plan"):
            read(*wrong)
