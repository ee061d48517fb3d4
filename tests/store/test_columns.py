"""The columns that predictions are written in."""

from pathlib import Path

import msgspec
import numpy as np
import polars as pl
import pytest
from support import compiled

from mlpspec.runs.predictions import frame_of, label_series, prediction_columns, scored_frame
from mlpspec.runs.review import _most_mixed_up
from mlpspec.runs.scoring.assessment import Assessor
from mlpspec.runs.writers import write_table
from mlpspec.views.terminal.evaluation import commonest_mix_ups


def classifier(classes, rows):
    plan = compiled(f"model {{ input x[1] output y = x -> dense({classes}, softmax) }}").checked_plan()
    random = np.random.default_rng(0)
    truth = np.float32(random.integers(0, classes, (rows, 1)) == np.arange(classes))
    return plan.model.outputs, truth, np.float32(random.dirichlet(np.ones(classes), rows))


@pytest.mark.parametrize(("classes", "stored", "given"), [(100, 103, 101), (1000, 12, 1001), (5000, 12, 10)])
def test_many_classes_leave_only_the_leading_ones(classes, stored, given):
    outputs, truth, predicted = classifier(classes, 20)
    frame = scored_frame(outputs, np.arange(20), [truth], [predicted])
    assert (frame.width, frame_of(prediction_columns(outputs[0], predicted)).width) == (stored, given)
    if classes > 100:
        names = ["y", "y_2", "y_3", "y_4", "y_5"]
        assert (frame.select(names).to_numpy() == np.argsort(-predicted)[:, :5]).all()
        assert (frame.select(f"{it}_probability" for it in names).to_numpy() == -np.sort(-predicted)[:, :5]).all()


def test_the_review_of_many_classes_is_small_and_has_the_same_mix_ups():
    outputs, truth, predicted = classifier(600, 3000)
    assessor = Assessor(outputs, {"y": truth.mean(axis=0).tolist()})
    assessor.add([truth], [predicted])
    (whole,) = assessor.result().confusion
    assert commonest_mix_ups(_most_mixed_up(whole)) == commonest_mix_ups(whole)
    assert len(msgspec.json.encode(_most_mixed_up(whole))) < 100_000


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (["0", "-12"], pl.Int64),
        (["0.0", "1.0", "-999999999999.0"], pl.Float64),
        (["0", "1.0"], pl.String),
        (["1.0", "1.50"], pl.String),
        (["1.0", "9007199254740993.0"], pl.String),
    ],
)
def test_labels_are_numbers_only_if_they_are_written_back_the_same(labels, kind):
    write_table([pl.DataFrame({"y": label_series(labels)})], Path("a.csv"))
    assert (label_series(labels).dtype, Path("a.csv").read_text().split()[1:]) == (kind, labels)


def test_a_guarded_cell_is_noted_with_the_formats_that_keep_it():
    frame = pl.DataFrame({"id": ["-aB3x", "-5", None], "plain": ["a", "b", "c"]})
    (note,) = write_table([frame, frame], Path("a.csv")).values()
    assert "column `id`: an apostrophe was put before 2 cells" in note
    assert pl.read_csv("a.csv")["id"].to_list() == ["'-aB3x", "-5", None] * 2
    for ending, read in ((".parquet", pl.read_parquet), (".jsonl", pl.read_ndjson), (".json", pl.read_json)):
        assert ending in note
        assert not write_table([frame], Path(f"a{ending}"))
        assert read(f"a{ending}").equals(frame)
