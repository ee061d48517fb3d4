from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import codes, compiled, idx_folder, parquet, random_images

from mlpspec.common.diagnostics import Source
from mlpspec.data.matrices import Bytes
from mlpspec.data.splits.division import Strata, set_aside
from mlpspec.pipeline import Job, compile_job
from mlpspec.plan import Split

MODEL = "model { input x output y = x -> dense(1) }"


def parts(settings, **columns):
    dataset = compiled(f"data {{ {settings} }} {MODEL}", parquet(**columns)).dataset
    return {part: rows.indices.tolist() for part, rows in dataset.parts.items()}


def test_test_rows_are_set_aside_before_validation_rows():
    found = parts("test = last(20%) validation = first(25%)", x=np.arange(10.0), y=np.arange(10.0) ** 2)
    assert found == {"train": [2, 3, 4, 5, 6, 7], "validation": [0, 1], "test": [8, 9]}


def test_order_sorts_before_first_and_last():
    found = parts("validation = last(2) order = day", x=np.arange(5.0), y=np.arange(5.0), day=[9, 1, 10, 3, 2])
    assert found == {"train": [1, 4, 3], "validation": [0, 2]}


@given(st.lists(st.integers(1, 60), min_size=2, max_size=6), st.floats(0.05, 0.5), st.integers(0, 9))
def test_a_random_split_keeps_each_share_and_leaves_each_class_in_training(sizes, share, seed):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    kept, aside = set_aside(np.arange(len(classes)), Split("random", share), Strata(classes, None), [seed])
    assert sorted([*kept, *aside]) == list(range(len(classes)))
    assert len(aside) == round(share * len(classes))
    assert set(classes[kept]) == set(classes) or len(kept) < len(sizes)
    assert (
        np.abs(np.bincount(classes[aside], minlength=len(sizes)) - share * np.array(sizes)).max() <= 1 + len(sizes) / 2
    )


@given(st.lists(st.integers(0, 15), min_size=30, max_size=80), st.sampled_from(["random", "first", "last"]))
def test_a_group_stays_in_one_part(groups, kind):
    groups = np.array(groups)
    kept, aside = set_aside(np.arange(len(groups)), Split(kind, 0.3), Strata(groups % 2, groups), [0])
    assert len(aside)
    assert not set(groups[kept]) & set(groups[aside])


def test_images_stay_bytes_and_are_scaled_by_training_rows_only():
    text = """data { validation = last(50) }
      model { input p = image -> rescale(2 / 255, offset = -1) -> standardize(std = global)
        output label = p -> dense(10, softmax) }"""
    result = compiled(text, idx_folder())
    (encoded,) = result.dataset.fitted.encode_inputs(result.plan.model, result.dataset.parts["validation"])
    pixels = random_images(200)[0].reshape(200, 784) * (2 / 255) - 1
    centred = pixels - pixels[:150].mean(axis=0)
    assert isinstance(encoded, Bytes)
    np.testing.assert_allclose(encoded.dense(), centred[150:] / centred[:150].std(), atol=1e-5)


def test_npz_pairs_become_columns_with_a_test_part():
    np.savez(
        "a.npz",
        x_train=np.ones((10, 2, 3)),
        y_train=np.arange(10.0)[:, None],
        x_test=np.ones((4, 2, 3)),
        y_test=np.ones(4),
    )
    plan = compiled(MODEL, "a.npz").checked_plan()
    assert (plan.model.inputs[0].width, plan.data.rows) == (6, {"train": 9, "validation": 1, "test": 4})


def test_copies_of_a_row_stay_in_one_part_also_in_folds():
    random = np.random.default_rng(0)
    source = np.concatenate([np.arange(200), np.repeat(np.arange(200, 210), 15)])
    path = parquet(id=np.arange(350), x=random.normal(size=210)[source], y=(source >= 200).astype(int))

    def shared(settings, fold=None):
        job = Job(Source("a.mlp", f"data {{ test = 20% {settings} }} {MODEL}"), Path.cwd(), data=str(path), fold=fold)
        train, *held = (set(source[rows.indices]) for rows in compile_job(job).dataset.parts.values())
        assert held
        return train & set.union(*held)

    assert not shared("")
    assert not shared("", (1, 3))
    assert shared("copies = apart")


def test_inputs_that_meet_several_targets_are_observations_and_not_copies():
    random = np.random.default_rng(0)
    x, y = np.repeat(random.normal(size=100), 40), random.integers(0, 2, 4_000)
    parts = compiled(f'data {{ source = "{parquet(x=x, y=y)}" validation = 20% }} {MODEL}').dataset.parts
    train, held = (parts[name].indices for name in ("train", "validation"))
    # Keeping only the rows that agree in the target together made these shares foretell the opposite.
    shares = {it: y[train][x[train] == it].mean() for it in x}
    assert np.mean(np.square(y[held] - [shares[it] for it in x[held]])) < 0.27


def test_a_copy_with_another_target_stays_with_the_rest():
    x, y = np.repeat(np.random.default_rng(0).normal(size=200), 3), np.repeat(np.arange(200) % 2, 3)
    y[:90:3] ^= 1
    parts = compiled(f'data {{ source = "{parquet(x=x, y=y)}" validation = 20% }} {MODEL}').dataset.parts
    assert not np.isin(x[parts["validation"].indices], x[parts["train"].indices]).any()


def test_copies_that_a_chosen_split_parts_are_counted():
    x = np.random.default_rng(0).normal(size=100)
    path = parquet(x=[*x, *x[:7]], y=[*x[::-1], *x[::-1][:7]])
    parquet("test.parquet", x=[x[50], x[50]], y=[x[49], 0.0])
    notes = compiled(f'data {{ source = "{path}" validation = last(10) test = "test.parquet" }} {MODEL}').notes
    assert [it.partition(",")[0] for it in notes] == [
        "7 validation rows are copies of training rows",
        "1 test row is a copy of a training row",
    ]


def test_a_table_of_few_different_rows_still_splits_by_row():
    x = np.arange(400) % 16
    assert {part: len(rows) for part, rows in parts("", x=x, y=x % 2).items()} == {"train": 360, "validation": 40}


@pytest.mark.parametrize("stream", ["true", "false"])
def test_a_row_with_no_order_value_is_an_error(stream):
    path = parquet(x=[0.1, 0.2, 0.3], y=[1, 2, 3], day=[1, None, 2])
    assert codes(f"data {{ order = day validation = last(1) stream = {stream} }} {MODEL}", path) == ["missing-order"]


def test_npz_validation_arrays_are_the_validation_part():
    np.savez("a.npz", x_train=np.ones((10, 2)), y_train=np.arange(10.0), x_val=np.ones((4, 2)), y_val=np.ones(4))
    assert compiled(MODEL, "a.npz").checked_plan().data.rows == {"train": 10, "validation": 4}
    assert compiled(f"data {{ validation = 2 }} {MODEL}", "a.npz").plan.data.rows == {"train": 8, "validation": 2}
