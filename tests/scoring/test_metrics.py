"""On ordinary rows, and with `num_thresholds` written, every metric gives what Keras's own gives."""

import keras
import numpy as np
import pytest
from support import compiled

from mlpspec.language import catalogue
from mlpspec.runs.scoring.scores import Scores

random = np.random.default_rng(1)
ROWS = 300


def sample(task):
    if task == "classes":
        truth = np.eye(7)[random.integers(0, 7, ROWS)]
        powers = np.exp(random.normal(size=truth.shape) + 2 * truth)
        return "dense(7, softmax)", truth, powers / powers.sum(axis=1, keepdims=True)
    if task == "yes_no":
        truth = (random.random((ROWS, 3)) < 0.3).astype(float)
        return "dense(3, sigmoid)", truth, 1 / (1 + np.exp(random.normal(size=truth.shape) + 1 - 2 * truth))
    truth = random.uniform(1, 9, (ROWS, 2))
    return "dense(2)", truth, truth * random.uniform(0.7, 1.3, truth.shape)


CASES = [
    (name, task, written)
    for name, entry in catalogue.entries("metric").items()
    if name == entry.name != "accuracy"
    for task in entry.traits.tasks
    for written in (["macro", "micro", "weighted"] if "average" in entry.parameters else [""])
]


@pytest.mark.parametrize(("name", "task", "average"), CASES)
def test_against_keras_over_several_batches(name, task, average):
    layer, truth, predicted = sample(task)
    arguments = {"average": average} if average else {}
    arguments |= {name.partition("_at_")[2]: 0.7} if "_at_" in name else {"beta": 2.0} if name == "fbeta_score" else {}
    arguments |= {"num_thresholds": 200} if "auc" in name or "_at_" in name else {}
    written = ", ".join(f"{key} = {value}" for key, value in arguments.items())
    plan = compiled(f"model {{ input x[1] output y(metrics = [{name}({written})]) = x -> {layer} }}").checked_plan()
    scores = Scores(plan.model.outputs)
    for rows in (slice(0, 100), slice(100, None)):
        scores.add([truth[rows].astype("float32")], [predicted[rows].astype("float32")])

    arguments |= {"curve": "PR"} if name == "pr_auc" else {"threshold": 0.5} if average and task == "yes_no" else {}
    theirs = getattr(keras.metrics, catalogue.entry("metric", name).traits.keras)(**arguments)
    theirs.update_state(truth.astype("float32"), predicted.astype("float32"))
    assert scores.results()[name] == pytest.approx(float(theirs.result()), rel=2e-5)
