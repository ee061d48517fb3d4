import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SPECS, mlp, parquet

from mlpspec.common.diagnostics import Source
from mlpspec.data.splits.division import Strata, fold_of
from mlpspec.pipeline import Job
from mlpspec.training.search.preparing import Preparer


@given(st.lists(st.integers(0, 3), min_size=12, max_size=60), st.integers(2, 5))
def test_each_row_is_in_one_fold_and_each_fold_has_its_share_of_each_class(classes, count):
    classes, rows = np.array(classes), np.arange(len(classes))
    folds = [fold_of(rows, (index, count), Strata(classes, None), 0, False) for index in range(count)]
    assert sorted(np.concatenate([held for _, held in folds])) == list(rows)
    assert all(sorted([*train, *held]) == list(rows) for train, held in folds)
    assert np.ptp([np.bincount(classes[held], minlength=4) for _, held in folds], axis=0).max() <= 1


def test_groups_stay_whole_and_ordered_folds_look_only_back():
    rows, groups = np.arange(60), np.random.default_rng(0).integers(0, 15, 60)
    for index in range(3):
        train, held = fold_of(rows, (index, 3), Strata(None, groups), 0, False)
        assert not set(groups[train]) & set(groups[held])
        train, held = fold_of(rows, (index, 3), Strata(None, None), 0, True)
        assert (list(train), list(held)) == (
            list(range(15 * index + 15)),
            list(range(15 * index + 15, 15 * index + 30)),
        )


def test_encoders_are_fitted_inside_each_fold_and_test_rows_take_no_part(tmp_path):
    x = np.random.default_rng(0).lognormal(size=50)
    text = (
        "data { test = last(10) } model { input x = x -> standardize output y = x -> dense(1) } train { patience = 1 }"
    )
    for fold in Preparer(4).prepare(Job(Source("a.mlp", text), tmp_path).on(parquet(x=x, y=x % 0.1))):
        train, validation, scored = (fold.parts[part].row_numbers - 1 for part in ("train", "validation", "scored"))
        assert sorted([*train, *validation, *scored]) == list(range(40))
        expected = (x[scored] - x[train].mean()) / x[train].std()
        np.testing.assert_allclose(fold.parts["scored"].inputs[0].dense()[:, 0], expected, rtol=1e-5)


def test_the_command_gives_the_mean_the_spread_and_out_of_fold_predictions(one_worker):
    found = json.loads(
        mlp("run", SPECS / "penguins.mlp", "--folds", 3, "--set", "train.epochs=5", "--out", "run", "--json").stdout
    )
    rows = pl.read_csv("run/out_of_fold_predictions.csv")
    by_hand = rows.group_by("fold").agg((pl.col("species") == pl.col("species_actual")).mean()).sort("fold")["species"]
    assert [it["accuracy"] for it in found["folds"]["scores"]] == pytest.approx(by_hand.to_list())
    assert (found["folds"]["mean"]["accuracy"], found["folds"]["std"]["accuracy"]) == pytest.approx(
        (by_hand.mean(), by_hand.std())
    )
    assert sorted([*rows["row"], *pl.read_csv("run/test_predictions.csv")["row"]]) == list(range(2, 346))
