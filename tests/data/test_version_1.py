"""The files in version_1/ were written by release 0.1.0, from rows.csv and text_run/notes.csv."""

import json
import shutil

import numpy as np
import onnxruntime
import polars as pl
import pytest
from msgspec import structs
from support import ROOT, compiled, write

import mlpspec
from mlpspec.data.dataset import prepare_for_plan
from mlpspec.data.opening import Sources

STORED = ROOT / "tests/data/version_1"
PARTS = json.loads((STORED / "parts.json").read_text())


def test_an_export_gets_a_reading_for_each_column_and_predicts_as_before():
    interface = mlpspec.load_interface(STORED / "model.onnx")
    session = onnxruntime.InferenceSession(STORED / "model.onnx")

    def predicted(path):
        return interface.decode({"y": session.run(["y"], interface.encode(path))[0]})["y_probability_Yes"].to_list()

    before = json.loads((STORED / "predicted.json").read_text())
    np.testing.assert_allclose(predicted(STORED / "rows.csv"), before, atol=1e-6)
    assert list(interface.encoders.readings) == ["km", "liter", "born", "gene", "size", "kids", "y"]
    header, *rows = (STORED / "rows.csv").read_text().replace(";", "\t").splitlines()
    alone = [predicted(write("one.tsv", f"{header}\n{row}\n"))[0] for row in rows[:8]]
    np.testing.assert_allclose(alone, before[:8], atol=1e-6)


def test_a_run_on_text_predicts_as_before_and_trains_on_with_single_words():
    shutil.copytree(STORED / "text_run", "old")
    predicted, before = mlpspec.load("old").predict("old/notes.csv"), pl.read_csv("old/predicted.csv")
    np.testing.assert_allclose(predicted["y_probability_yes"], before["y_probability_yes"], atol=1e-6)
    resumed = mlpspec.resume("old", "old/notes.csv", {"train.epochs": 3})
    assert len(resumed.history) == 3
    assert [it.width for it in resumed.plan.model.inputs] == [16, 8]


@pytest.mark.parametrize("case", PARTS)
def test_a_stored_plan_has_the_parts_that_its_checkpoint_trained_on(case):
    kind, _, settings = case.partition(": ")
    shutil.copy(STORED / "rows.csv", ".")
    document = json.loads((STORED / "plan.json").read_text())
    model = "model { input x = km -> auto output y = x -> dense(1, sigmoid) }"
    now = compiled(f"data {{ {settings} }} {model}", "rows.csv").checked_plan().data
    document["data"] |= {part: structs.asdict(getattr(now, part)) for part in ("validation", "test")}
    document["data"] |= {"group": now.group, "order": now.order, "streamed": kind == "streamed"}
    plan = mlpspec.compile(write("plan.json", json.dumps(document))).plan
    _, dataset = prepare_for_plan(plan, Sources().open(plan.data))
    assert {part: sorted(rows.indices) for part, rows in dataset.parts.items() if part != "train"} == PARTS[case]
