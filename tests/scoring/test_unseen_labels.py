"""`evaluate` counts a row whose label the model lacks as wrong."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics as sk
from support import mlp

import mlpspec
from mlpspec.runs import new_rows

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")


def test_classes_yes_or_no_and_several_labels(monkeypatch):
    x = np.linspace(-1, 1, 90)
    labels = {"kind": np.digitize(x, [-0.3, 0.3]), "flag": np.where(x > 0, "yes", "no"), "a": x > 0.5, "b": x < 0}
    table = pl.DataFrame({"x": x, **labels}).cast(dict.fromkeys(labels, pl.String))
    text = """model { input f = x -> auto
      output kind(metrics = [accuracy, f1, f1(weighted), top_k_categorical_accuracy(3)]) = f -> dense(softmax)
      output flag(metrics = [accuracy, precision, recall, auc]) = f -> dense(sigmoid)
      output tags(target = [a, b]) = f -> dense(sigmoid)
    } train { epochs = 20 optimizer = adam(0.1) }"""
    run = mlpspec.compile(text, table).run(quiet=True)
    new = table.with_columns(
        table["kind"].clone().scatter([0, 1, 50], ["Emu", "Emu", "7"]),
        table["flag"].clone().scatter([2, 88], "Maybe"),
        table["b"].clone().scatter(60, "unsure"),
    )
    new.write_csv("new.csv")
    predicted = run.predict(new).cast(dict.fromkeys(labels, pl.String))
    monkeypatch.setattr(new_rows, "_BATCH_VALUES", 140)
    monkeypatch.setattr(new_rows, "_COLUMN_VALUES", 1)
    result = mlp("evaluate", run.path, "new.csv", "--json", "--mistakes", "wrong.parquet")
    assert "column `kind`: 3 rows counted as wrong, for a label that the model does not have (Emu, 7)" in result.stderr
    assert "(Maybe)" in result.stderr
    assert "(unsure)" in result.stderr

    found, yes = json.loads(result.stdout), new["flag"] == "yes"
    right = pl.DataFrame([new[name] == predicted[name] for name in labels]).to_numpy()
    expected = {
        "kind/accuracy": right[:, 0].mean(),
        "kind/f1": sk.f1_score(new["kind"], predicted["kind"], average="macro"),
        "kind/f1_1": sk.f1_score(new["kind"], predicted["kind"], average="weighted"),
        "kind/top_k_categorical_accuracy": 87 / 90,
        "flag/accuracy": right[:, 1].mean(),
        "flag/precision": sk.precision_score(yes, predicted["flag"] == "yes"),
        "flag/recall": sk.recall_score(yes, predicted["flag"] == "yes"),
        "flag/auc": sk.roc_auc_score(yes, predicted["flag_probability_yes"]),
        "tags/accuracy": right[:, 2:].mean(),
    }
    assert {name: found["metrics"][name] for name in expected} == pytest.approx(expected)
    for confusion, name in zip(found["confusion"], labels, strict=True):
        shown = [it["label"] for it in confusion["classes"]]
        assert set(shown) == set(new[name])
        assert confusion["counts"] == sk.confusion_matrix(new[name], predicted[name], labels=shown).tolist()
    wrong, rows = pl.read_parquet("wrong.parquet"), np.flatnonzero(~right.all(axis=1))
    assert wrong["row"].to_list() == list(rows + 2)
    for name in labels:
        assert wrong[f"{name}_actual"].cast(pl.String).to_list() == new[name][rows].to_list()
    assert "Maybe" in mlp("evaluate", run.path, "new.csv").stdout
