"""The rules of reading, held against random tables."""

import csv
import datetime as dt
import json
import re

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import compiled, write

from mlpspec.common.progress import Progress
from mlpspec.data import sampling
from mlpspec.data.sources import delimited
from mlpspec.runs.interface import Interface
from mlpspec.runs.new_rows import NewRows
from mlpspec.runs.predictions import label_series

START = dt.date(1990, 1, 1)


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


# For each kind of column: from a whole number to a value as a program holds it, and from that to a person's spelling.
KINDS = {
    "plain": (lambda it: it / 8, str),
    "grouped": (lambda it: it * 125, "{:,}".format),
    "german": (lambda it: it * 125 + (0.5 if it % 3 == 0 else 0), german),
    "weight": (lambda it: it / 8, "{} kg".format),
    "worded": (lambda it: "unknown" if it % 5 == 0 else it, str),
    "kids": (lambda it: ["None", 1, 2, "3+"][it % 4], str),
    "genotype": (lambda it: ["AA", "Aa", "aa"][it % 3], str),
    "code": (lambda it: ["007", "07", "NA"][it % 3], str),
    "day": (lambda it: START + dt.timedelta(it * 37), lambda it: f"{it:%d/%m/%y}"),
    "clock": (lambda it: dt.time(it % 24, it % 60), lambda it: f"{it:%H:%M}"),
    "note": (lambda it: f"a word w{it} and w{it % 7}", str),
}
UNUSED = ["1,2", "3.5", "1.250", "Total", "NA", "", "01/02/2024", "x"]


def write_delimited(name, columns, separator):
    with write(name, "").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=separator).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return name


def in_every_format(spelled, stored):
    """Text formats hold the spellings. The others hold those, and also the values themselves."""
    yield write_delimited("new.csv", spelled, ",")
    yield write_delimited("semicolons.csv", spelled, ";")
    yield write_delimited("new.tsv", spelled, "\t")
    for columns in (spelled, stored):
        records = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        yield records
        yield write("new.jsonl", "".join(json.dumps(it, default=str) + "\n" for it in records))
        yield pd.DataFrame(columns)
        frame = pl.DataFrame(
            {name: it if len(set(map(type, it))) == 1 else spelled[name] for name, it in columns.items()}
        )
        yield frame
        frame.write_parquet("new.parquet")
        yield "new.parquet"
        book = openpyxl.Workbook()
        for row in [list(columns), *zip(*columns.values(), strict=True)]:
            book.active.append(row)
        book.save("new.xlsx")
        yield "new.xlsx"


@settings(max_examples=12)
@given(
    st.lists(st.sampled_from(list(KINDS)), min_size=2, max_size=4, unique=True),
    st.lists(st.tuples(st.integers(0, 59), st.sampled_from(UNUSED)), min_size=1, max_size=4),
)
def test_a_row_is_encoded_alike_alone_in_company_and_in_any_format(kinds, picks):
    stored = {kind: [KINDS[kind][0](it) for it in range(60)] for kind in kinds}
    spelled = {kind: list(map(KINDS[kind][1], values)) for kind, values in stored.items()}
    text = "data { validation = none } model { input x = columns -> auto output y = x -> dense(1) }"
    result = compiled(text, write_delimited("train.csv", spelled | {"y": np.arange(60) % 7}, ","))
    plan, fitted = result.checked_plan(), result.dataset.fitted
    trained = fitted.encode_inputs(plan.model, result.dataset.parts["train"])[0].dense()
    rows, unused = map(list, zip(*picks, strict=True))
    chosen = [{"other": unused} | {kind: [it[kind][row] for row in rows] for kind in kinds} for it in (spelled, stored)]
    for data in in_every_format(*chosen):
        np.testing.assert_allclose(
            Interface.of(plan, fitted).encode(data)["x"], trained[rows], atol=1e-6, err_msg=str(data)
        )


LABELS = st.one_of(
    st.lists(st.integers(-5, 20_000).map(lambda it: f"{it * 500:,}"), min_size=2, max_size=5, unique=True),
    st.lists(st.integers(0, 99).map(lambda it: f"{it / 4:.2f}"), min_size=2, max_size=5, unique=True),
    st.lists(st.integers(0, 9).map("{}.0".format), min_size=2, max_size=5, unique=True),
    st.lists(
        st.sampled_from(["a", "A", "b.", "NA", "EU", "007", "7", "é", "É", "1 kg", "+1"]), min_size=2, unique=True
    ),
)


@settings(max_examples=30)
@given(LABELS)
def test_labels_come_back_as_written(labels):
    written = [*labels, "other"] * 6 if "NA" in labels else labels * 6
    path = write_delimited("a.csv", {"x": np.arange(len(written)) / 99, "y": written}, ",")
    text = "data { validation = none spellings = keep } model { input x output y = x -> dense(softmax) }"
    result = compiled(text, path)
    plan, dataset = result.checked_plan(), result.dataset
    truths = dataset.fitted.encode(plan, dataset.parts["train"]).targets[0].indices
    assert label_series(plan.model.outputs[0].classes).gather(truths).cast(pl.String).to_list() == written


ROWS = st.lists(st.sampled_from(["row"] * 4 + ["empty", "no target", "header", "Total", "Subtotal"]), max_size=40)


def left_out(notes):
    return sum(int(found[1]) for note in notes if (found := re.match(r"(\d+) rows? left out", note)))


@settings(max_examples=30)
@given(ROWS)
def test_every_row_is_used_or_reported(kinds):
    spelled = {"empty": ",,", "no target": "b,0.5,", "header": "brand,x,y"}
    lines = [
        spelled.get(kind, f"{kind},{np.sin(row):.4f},{row % 9}") for row, kind in enumerate(["a", "b"] * 5 + kinds)
    ]
    path = write("a.csv", "brand,x,y\n" + "\n".join(lines) + "\n")
    result = compiled("data { test = 20% } model { input v = [brand, x] -> auto output y = v -> dense(1) }", path)
    plan = result.checked_plan()
    assert sum(plan.data.rows.values()) == len(lines) - sum(kind in spelled for kind in kinds)
    assert sum(plan.data.rows.values()) + left_out(result.notes) == len(lines)
    new = NewRows(plan.model, result.dataset.fitted, path, plan.data.reading, Progress())
    assert sum(map(len, new.batches())) + left_out(new.notes()) == len(lines)


SPLITS = st.sampled_from(["10%", "25", "last(10%)", "first(15%)", "last(30)", "none"])


@settings(max_examples=15)
@given(
    SPLITS, SPLITS, st.sampled_from(["", "order = year", "order = day", "group = shop", "group = shop order = year"])
)
def test_streamed_and_in_memory_parts_agree(validation, test, placing):
    random = np.random.default_rng(0)
    columns = {
        "year": random.integers(2019, 2023, 300),
        "day": [START + dt.timedelta(int(it)) for it in random.integers(0, 900, 300)],
        "shop": random.integers(0, 40, 300),
        "x": random.normal(size=200)[random.integers(0, 200, 300)].round(3),
        "y": random.choice(["a", "b", ""], 300, p=[0.5, 0.45, 0.05]),
    }
    path = write_delimited("a.csv", columns, ",")
    text = "data {{ validation = {} test = {} {} stream = {} }} model {{ input x output y = x -> dense(softmax) }}"
    held = compiled(text.format(validation, test, placing, "false"), path).dataset
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK_CHARACTERS", 2_000)
        patch.setattr(sampling, "WHOLE_BYTES", 15_000)
        patch.setattr(sampling, "SAMPLE_BYTES", 15_000)
        streamed = compiled(text.format(validation, test, placing, "true"), path).dataset
        batches = [parts for parts, _ in streamed.stream.batches()]
    assert len(batches) > 1
    assert sum(map(len, streamed.parts.values())) < 250
    assert (streamed.facts.rows, streamed.facts.notes) == (held.facts.rows, held.facts.notes)
    for part, rows in held.parts.items():
        assert [number for it in batches if part in it for number in it[part].row_numbers] == sorted(rows.row_numbers)
