"""Frames, records, JSON and arrays give the same columns as a typed file."""

import datetime
import json
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_series_equal
from support import write

from mlpspec import MlpError
from mlpspec.data.sources import read_batches, read_source, records
from mlpspec.data.sources.in_memory import table_in_memory
from mlpspec.plan import Reading

LONG_ID = 2**53 + 1
NOON = datetime.datetime(2024, 7, 1, 12, tzinfo=ZoneInfo("Asia/Seoul"))


def cells(data):
    return {name: it.to_list() for name, it in table_in_memory(data, Reading()).columns.items()}


@pytest.mark.parametrize(
    ("value", "pandas_type", "kind"),
    [
        (LONG_ID, "Int64", pl.Int64),
        (LONG_ID, "int64[pyarrow]", pl.Int64),
        (LONG_ID, "category", pl.Int64),
        ("Oslo", "category", pl.String),
        (datetime.timedelta(milliseconds=120), "timedelta64[us]", pl.Duration("us")),
        (NOON, "datetime64[us, Asia/Seoul]", pl.Datetime("us", "Asia/Seoul")),
        (Decimal("50.125"), object, pl.Decimal(38, 3)),
        (datetime.time(13, 45), object, pl.Time),
        ([1.5, 2], object, pl.List(pl.Float64)),
        (["a", "b"], object, pl.List(pl.String)),
    ],
)
def test_a_value_keeps_its_type_beside_a_gap(value, pandas_type, kind):
    frame = pd.DataFrame({"a": pd.Series([value, None], dtype=object).astype(pandas_type)})
    for data in (frame, [{"a": value}, {"a": float("nan")}], {"a": [value, pd.NA]}):
        found = table_in_memory(data, Reading()).columns["a"]
        assert_series_equal(found, pl.Series([value, None], dtype=kind, strict=False), check_names=False)


def test_a_bare_offset_stays_on_its_clock():
    assert cells(pd.DataFrame({"a": pd.to_datetime(["2024-07-01 12:00+09:00"])})) == {
        "a": ["2024-07-01 12:00:00+09:00"]
    }


def test_one_record():
    record = {"width": np.int64(1), "town": "Oslo", "shape": np.array([1.0, 2.0])}
    for data in (record, pd.Series(record), [pd.Series(record)]):
        assert cells(data) == {"width": [1], "town": ["Oslo"], "shape": [[1, 2]]}
    assert cells(pd.DataFrame({"width": [1, 2]})["width"]) == {"width": [1, 2]}


def test_twin_names_are_refused():
    tables = [pd.DataFrame([[1, 2]], columns=["1", "1"]), pa.table([[1], [2]], ["1", "1"]), {1: [1], "1": [2]}]
    for data in (*tables, pd.Series([1, 2], ["1", "1"])):
        with pytest.raises(MlpError, match="2 columns are called `1`"):
            cells(data)
    for content in ('[{"a.b": 1, "a.b": 2}]', '[{"a.b": 1, "a": {"b": 2}}]', '{"columns": ["a.b", "a.b"], "data": []}'):
        with pytest.raises(MlpError, match=r"2 columns are called `a\.b`"):
            read_source(str(write("table.json", content)), Reading())


def test_an_index_is_bookkeeping_that_can_be_found_by_name():
    frame = pd.DataFrame({"id": [7, 3, 9], "x": [1, 2, 3]}, index=[5, 0, 2])
    frame.to_parquet("table.parquet")
    stored = read_source("table.parquet", Reading()).rows
    assert stored.bookkeeping == {"__index_level_0__"} < set(stored.columns)
    held = table_in_memory(frame.set_index("id"), Reading())
    assert (held.bookkeeping, held.columns["id"].to_list()) == ({"id"}, [7, 3, 9])


def test_json_lines_whose_batches_differ(monkeypatch):
    monkeypatch.setattr(records, "_BLOCK_CHARACTERS", 1)
    rows = [{"id": LONG_ID}, {"id": 0.5, "v": [1, 2], "n": 3}, {"id": 2}]
    path = str(write("table.jsonl", "\n".join(map(json.dumps, rows))))
    whole = {name: it.to_list() for name, it in read_source(path, Reading()).rows.columns.items()}
    assert whole == {"id": [str(LONG_ID), "0.5", "2"], "v": [None, [1, 2], None], "n": [None, 3, None]} == cells(rows)
    assert [it.columns["n"][0] for it in read_batches(path, Reading(), ["n"])] == [None, 3, None]


@pytest.mark.parametrize(
    "names", ["x_train x_val x_test", "x_train x_valid x_test", "x x_validation x_test", "train_x val_x test_x"]
)
def test_the_parts_of_an_npz_file(names):
    np.savez("a.npz", **{name: np.arange(rows) for name, rows in zip(names.split(), (5, 3, 2), strict=True)})
    tables = read_source("a.npz", Reading())
    assert [len(it.columns["x"]) for it in (tables.rows, tables.validation, tables.test)] == [5, 3, 2]


def test_a_column_that_only_sounds_like_a_part():
    np.savez("a.npz", x=np.arange(3), p_val=np.arange(3))
    assert list(read_source("a.npz", Reading()).rows.columns) == ["x", "p_val"]
