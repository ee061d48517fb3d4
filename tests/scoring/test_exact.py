"""Each metric equals scikit-learn's, at any class share and any size of number, however the rows are batched."""

import json
import math
import shutil
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk
from support import ROOT, SPECS, compiled

import mlpspec
from mlpspec.plan.document import json_text, read_plan
from mlpspec.runs.scoring import ranking
from mlpspec.runs.scoring.assessment import Assessor
from mlpspec.runs.scoring.readout import decisions, sigmoid
from mlpspec.runs.scoring.scores import Scores

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
AT = "precision_at_recall(0.6), recall_at_precision(0.3)"
AT += ", sensitivity_at_specificity(0.9), specificity_at_sensitivity(0.8)"


@cache
def plan_of(layer, metrics, options=""):
    return compiled(f"model {{ input x[1] output y({options} metrics = [{metrics}]) = x -> {layer} }}").checked_plan()


def scored(layer, metrics, truth, predicted, options="", batches=3):
    """Each batch starts from a copy of the tallies, as it would from a checkpoint."""
    tallies = {}
    for rows in np.array_split(np.arange(len(truth)), min(batches, len(truth))):
        scores = Scores(plan_of(layer, metrics, options).model.outputs)
        scores.tallies = tallies = {name: it.copy() for name, it in tallies.items()}
        for some in np.array_split(rows, min(3, len(rows))):
            scores.add([truth[some].reshape(len(some), -1)], [predicted[some].reshape(len(some), -1)])
    return scores.results()


def curve_figures(truth, predicted):
    precision, recall, _ = sk.precision_recall_curve(truth, predicted)
    false_alarms, hits, _ = sk.roc_curve(truth, predicted, drop_intermediate=False)
    return {
        "auc": sk.roc_auc_score(truth, predicted),
        "pr_auc": sk.average_precision_score(truth, predicted),
        "precision_at_recall": precision[recall >= 0.6].max(),
        "recall_at_precision": recall[precision >= 0.3].max(),
        "sensitivity_at_specificity": hits[false_alarms <= 0.1].max(),
        "specificity_at_sensitivity": 1 - false_alarms[hits >= 0.8].min(),
    }


@settings(max_examples=25)
@given(seeds, st.sampled_from([1, 3, 1000, 2995]), st.sampled_from([-7, 0, 15]), st.sampled_from([0, 0.01, 1, 40]))
def test_yes_or_no_at_any_share_with_ties_and_saturation(random, yeses, centre, sureness):
    truth = np.float32(random.permutation(3000) < yeses)
    predicted = np.float32(sigmoid(centre + sureness * (truth + random.normal(size=3000))))
    said = predicted > 0.5
    expected = curve_figures(truth, predicted) | {
        "accuracy": sk.accuracy_score(truth, said),
        "precision": sk.precision_score(truth, said),
        "recall": sk.recall_score(truth, said),
        "f1": sk.f1_score(truth, said),
        "binary_crossentropy": sk.log_loss(truth, predicted),
        "mse": sk.brier_score_loss(truth, predicted),
    }
    names = f"auc, pr_auc, {AT}, accuracy, precision, recall, f1, binary_crossentropy, mse"
    assert scored("dense(1, sigmoid)", names, truth, predicted) == pytest.approx(expected, abs=1e-5)
    # On their own, the two areas are found without the curve.
    areas = {name: expected[name] for name in ("auc", "pr_auc")}
    assert scored("dense(1, sigmoid)", "auc, pr_auc", truth, predicted) == pytest.approx(areas, abs=1e-12)


@pytest.mark.parametrize("width", [2, 3, 16, 17])
def test_the_likeliest_of_many_rows_is_argmax_with_ties_and_nan(width):
    (output,) = plan_of(f"dense({width}, softmax)", "accuracy").model.outputs
    values = np.random.default_rng(0).choice(np.float32([-np.inf, 0, 0.5, 1, np.inf]), (20_001, width))
    values[:500:3, 1] = values[:500:5, -1] = np.nan
    assert np.array_equal(decisions(output, values)[:, 0], values.argmax(axis=1))


def test_the_large_scores_of_a_hinge_loss_are_ranked_as_they_are():
    truth, predicted = np.float32([0, 1, 0, 1, 1]), np.float32([50, 60, 70, 80, -900])
    expected = {"auc": sk.roc_auc_score(truth, predicted), "hinge": sk.hinge_loss(truth, predicted)}
    assert scored("dense(1)", "auc, hinge", truth, predicted, "loss = hinge,") == pytest.approx(expected)


@pytest.mark.parametrize("share", [0.0005, 0.5])
def test_thinned_scores_keep_the_figures_even_of_a_sorted_file(share, monkeypatch):
    monkeypatch.setattr(ranking, "_MOST_FRESH", 100_000)
    random = np.random.default_rng(0)
    truth = np.float32(random.random(400_000) < share)
    predicted = np.float32(sigmoid(2 * truth + random.normal(size=len(truth)) - 7))
    order = np.argsort(predicted)
    scores = Scores(plan_of("dense(1, sigmoid)", f"auc, pr_auc, {AT}").model.outputs)
    for rows in np.array_split(order, 50):
        scores.add([truth[rows, None]], [predicted[rows, None]])
    assert any("thinned" in name for name in scores.tallies)
    assert scores.results() == pytest.approx(curve_figures(truth, predicted), abs=1e-4)


@pytest.mark.parametrize("label", [0, 1])
def test_one_class_has_no_curve(label):
    names = f"auc, pr_auc, auc(200), {AT}"
    assert all(map(math.isnan, scored("dense(1, sigmoid)", names, np.full(9, label), np.linspace(0, 1, 9)).values()))


@settings(max_examples=15)
@given(seeds, st.integers(2, 6), st.sampled_from([0, 1, 30]))
def test_classes_with_ties_and_absent_classes(random, present, sureness):
    labels, every = random.integers(0, present, 40), np.arange(6)
    logits = sureness * np.round(random.normal(size=(40, 6)) + np.eye(6)[labels] - 9 * (every > present)) - 3.0
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    truth, predicted = np.eye(6, dtype="f")[labels], np.float32(powers / powers.sum(axis=1, keepdims=True))
    said = predicted.argmax(axis=1)
    expected = {
        "accuracy": sk.accuracy_score(labels, said),
        "top_k_categorical_accuracy": sk.top_k_accuracy_score(labels, predicted, k=2, labels=every),
        "f1": sk.f1_score(labels, said, average="macro"),
        "f1_1": sk.f1_score(labels, said, average="micro"),
        "fbeta_score": sk.fbeta_score(labels, said, beta=2, average="weighted"),
        "auc": sk.roc_auc_score(truth, predicted, average="micro"),
        "categorical_crossentropy": sk.log_loss(labels, predicted, labels=every),
    }
    names = "accuracy, top_k_categorical_accuracy(2), f1, f1(micro), fbeta_score(weighted, 2), auc"
    found = scored("dense(6, softmax)", f"{names}, categorical_crossentropy", truth, predicted)
    assert found == pytest.approx(expected, abs=1e-5)
    found = scored("dense(6)", "categorical_hinge", truth, logits, "loss = categorical_hinge,")
    assert found["categorical_hinge"] == pytest.approx(sk.hinge_loss(labels, logits, labels=every))


def test_several_labels_of_which_one_is_absent():
    random = np.random.default_rng(0)
    truth = np.float32(random.random((200, 3)) < [0.5, 0.02, 0])
    predicted = np.float32(sigmoid(3 * truth + random.normal(size=truth.shape) - [1, 2, 9]))
    expected = {
        "f1": sk.f1_score(truth, predicted > 0.5, average="macro"),
        "pr_auc": sk.average_precision_score(truth, predicted, average="micro"),
    }
    assert scored("dense(3, sigmoid)", "f1, pr_auc", truth, predicted) == pytest.approx(expected)


@settings(max_examples=30)
@given(seeds, st.sampled_from([0, 5, 1.7e9, 1e12]), st.sampled_from([1e-12, 0.1, 1, 1e20]), st.sampled_from([1, 500]))
def test_numbers_of_any_size(random, centre, unit, rows):
    truth = unit * (centre + random.uniform(0, 10, (rows, 2)))
    predicted = np.maximum(truth + unit * random.normal(size=truth.shape), -0.9)
    expected = {
        "mae": sk.mean_absolute_error(truth, predicted),
        "mse": sk.mean_squared_error(truth, predicted),
        "rmse": sk.root_mean_squared_error(truth.ravel(), predicted.ravel()),
        "mape": 100 * sk.mean_absolute_percentage_error(truth, predicted),
        "msle": sk.mean_squared_log_error(truth, predicted),
        "r2": sk.r2_score(truth, predicted),
    }
    found = scored("dense(2)", ", ".join(expected), truth, predicted)
    assert found == pytest.approx(expected, rel=1e-6, abs=0, nan_ok=True)


@pytest.mark.parametrize(("threshold", "share"), [(0.08, 0.14), (0.95, 0.86)])
def test_the_baseline_answers_the_commonest_class_at_any_threshold(threshold, share):
    plan = plan_of("dense(1, sigmoid)", "accuracy, binary_crossentropy, auc", f"threshold = {threshold},")
    truth = np.float32(np.arange(100) < round(100 * share))[:, None]
    assessor = Assessor(plan.model.outputs, {"y": [share]})
    assessor.add([truth], [truth])
    entropy = sk.log_loss(truth, np.full(100, share))
    assert assessor.result().baseline == pytest.approx({"accuracy": 0.86, "binary_crossentropy": entropy, "auc": 0.5})


def test_the_baseline_answers_a_commonest_class_that_is_no_majority():
    truth = np.eye(3)[[0, 0, 0, 1, 1, 1, 1, 2, 2, 2]]
    assessor = Assessor(plan_of("dense(3, softmax)", "recall").model.outputs, {"y": [0.3, 0.4, 0.3]})
    assessor.add([truth], [truth])
    assert assessor.result().baseline == {"recall": 0.4, "accuracy": 0.4}


@pytest.mark.parametrize(
    ("train", "expected"),
    [
        ("metrics = [auc, pr_auc(), precision_at_recall(0.5)]", [None, None, None]),
        ("metrics = [auc(200), pr_auc, precision_at_recall(0.5, num_thresholds = 200)]", [200, None, 200]),
        ("metrics = [pr_auc(num_thresholds = 50), auc]", [50, None]),
        ("metrics = [auc, pr_auc] monitor = val_auc patience = 3", [200, None]),
    ],
)
def test_a_version_1_plan_becomes_exact_unless_its_thresholds_were_written_or_watched(train, expected):
    text = f"data {{ validation = 10% }} model {{ input x[1] output y = x -> dense(1, sigmoid) }} train {{ {train} }}"
    document = json_text(compiled(text).checked_plan()).replace('"num_thresholds": null', '"num_thresholds": 200')
    plan = read_plan(json.dumps(json.loads(document) | {"format_version": 1}).encode(), "plan.json")
    assert [it.metric["num_thresholds"] for it in plan.model.outputs[0].metrics] == expected


def test_an_epoch_that_version_1_began_ends_with_the_figures_that_it_would_have_given():
    shutil.copytree(ROOT / "tests/scoring/mid_epoch_version_1", "old")
    expected = json.loads((ROOT / "tests/scoring/mid_epoch_version_1.json").read_text())
    first, second = mlpspec.resume("old", SPECS / "data/penguins.csv", quiet=True).history
    for name in ("loss", "sex/auc", "sex/pr_auc", "body_mass_g/r2_score"):
        assert first[name] == pytest.approx(expected[0][name], abs=1e-4)
    assert second["body_mass_g/r2_score"] == pytest.approx(expected[1]["body_mass_g/r2_score"], abs=1e-4)


def test_early_stopping_watches_the_loss_when_its_score_is_undefined():
    x = np.concatenate([np.linspace(-1, 1, 60), np.ones(10)])
    text = """data { validation = last(10) } model { input f = x -> auto output y = f -> dense(1, sigmoid) }
    train { epochs = 6 patience = 2 monitor = val_auc optimizer = sgd(1) }"""
    run = mlpspec.compile(text, {"x": x, "y": x > 0}).run(quiet=True)
    assert (run.manifest.best_epoch, run.metrics["validation"]["auc"]) == (6, None)
    assert "val_auc is undefined" in repr(run)
