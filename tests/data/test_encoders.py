"""Each encoder against a hand calculation. The last row is held out, so it must not affect the fit."""

import math

import numpy as np
import polars as pl
import pytest
from support import compiled, parquet, write

from mlpspec.data.columns.tokens import tokenize


def encode(chain, **columns):
    rows = len(next(iter(columns.values())))
    text = f"data {{ validation = last(1) }} model {{ input x = {chain} output y = x -> dense(1) }}"
    result = compiled(text, parquet(**columns, y=np.arange(rows) % 2 + 0.5))
    everything = result.dataset.parts["train"].cells.all_rows()
    return result.dataset.fitted.encode_inputs(result.checked_plan().model, everything)[0].dense()


A = [0.0, 1, 2, 3, 14, 100]


@pytest.mark.parametrize(
    ("chain", "expected"),
    [
        ("rescale(2, offset = -1)", [2 * a - 1 for a in A]),
        ("standardize", [(a - 4) / math.sqrt(26) for a in A]),
        ("min_max", [a / 14 for a in A]),
        ("robust_scale", [(a - 2) / 2 for a in A]),
        ("robust_scale(smooth_clip = 3)", [(a - 2) / 2 / math.sqrt(1 + ((a - 2) / 6) ** 2) for a in A]),
        ("log1p", [math.log(1 + a) for a in A]),
        ("clip(1, 3) -> min_max", [0, 0, 0.5, 1, 1, 1]),
        ("piecewise_linear(2)", [[0, 0], [0.5, 0], [1, 0], [1, 1 / 12], [1, 1], [1, 1]]),
    ],
)
def test_numbers(chain, expected):
    np.testing.assert_allclose(encode(f"a -> {chain}", a=A), np.reshape(expected, (6, -1)), rtol=1e-6, atol=1e-7)


@pytest.mark.parametrize("encoder", ["standardize", "min_max", "robust_scale"])
def test_a_constant_column_has_scale_1(encoder):
    np.testing.assert_allclose(encode(f"a -> {encoder}", a=[0.1, 0.1, 0.1, 2.1])[:, 0], [0, 0, 0, 2], atol=1e-6)


def test_a_large_offset_costs_no_precision():
    np.testing.assert_allclose(encode("a -> standardize", a=[1.7e9, 1.7e9 + 2, 1.7e9 + 4])[:, 0], [-1, 1, 3])


def test_missing_numbers():
    a = [1.0, None, 3, 8, None]
    assert encode("a", a=a)[:, 0].tolist() == [1, 3, 3, 8, 3]
    assert encode("a -> fill(mean, indicator = true) -> rescale(2)", a=a).tolist() == [
        [2, 0],
        [8, 1],
        [6, 0],
        [16, 0],
        [8, 1],
    ]
    assert encode("a -> min_max -> fill(-1)", a=a)[:, 0].tolist() == pytest.approx([0, -1, 2 / 7, 1, -1])


def test_categories():
    assert encode("a -> one_hot", a=["b", "A", " a", "new"]).tolist() == [[0, 1], [1, 0], [1, 0], [0, 0]]
    assert encode("a -> one_hot(min_count = 2)", a=["b", "a", "a", None, "new"]).tolist() == [
        [0, 1],
        [1, 0],
        [1, 0],
        [0, 1],
        [0, 1],
    ]
    assert encode("[a, b] -> ordinal", a=["y", "x", "new"], b=[5, 5, 6]).tolist() == [[2, 4], [1, 4], [0, 3]]


def test_postal_codes_keep_their_zeros_and_na_is_a_country():
    path = write("a.csv", "zip,country,y\n01234,NA,1\n1234,None,2\n01234,,3\n00501,SE,4\n")
    result = compiled(
        "data { validation = none } model { input x = [zip, country] -> auto output y = x -> dense(1) }", path
    )
    assert [it.lookup.categories for it in result.dataset.fitted.inputs["x"]] == [
        ["00501", "01234", "1234"],
        ["na", "none", "se"],
    ]


def test_words():
    a = ["The cat, the hat", "the dog", "", "The bird's cat"]
    assert encode("a -> multi_hot(max_tokens = 3)", a=a).tolist() == [[1, 1, 1], [1, 1, 0], [0, 0, 0], [1, 1, 1]]
    assert encode("a -> count(max_tokens = 3)", a=a)[0].tolist() == [1, 2, 1]
    the, rare = math.log(4 / 3) + 1, math.log(4 / 2) + 1
    first = np.array([0, (1 + math.log(2)) * the, rare, 0, rare])
    np.testing.assert_allclose(encode("a -> tf_idf", a=a)[0], first / np.linalg.norm(first), rtol=1e-6)


def test_text_beside_other_columns_stays_sparse_and_keeps_its_place():
    words = [f"w{number} common word" for number in range(600)]
    both = encode("[n, t] -> auto", n=np.arange(600.0), t=words)
    np.testing.assert_array_equal(
        both, np.column_stack([encode("n -> auto", n=np.arange(600.0)), encode("t -> auto", t=words)])
    )


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Isn’t it GREAT?! 👍", ["isn't", "it", "great", "👍"]),
        ("영화가 좋다", ["영", "화", "가", "좋", "다", "영화", "화가", "좋다"]),
        ("好电影ＯＫ", ["好", "电", "影", "ok", "好电", "电影"]),
        ("Очень хорошо, Cafe\u0301", ["очень", "хорошо", "café"]),
        ("अच्छी फिल्म", ["अच्छी", "फिल्म"]),
    ],
)
def test_tokens_in_any_script(text, tokens):
    assert sorted(tokenize(pl.Series([text]))[0]) == sorted(tokens)


def test_dates_give_a_trend_and_waves():
    found = encode("a -> date_parts", a=["2024-01-01", "2024-01-03", None, "2024-07-02"])
    turn = [2 * math.pi * share for share in (183 / 366, 1 / 31, 1 / 7)]
    np.testing.assert_allclose(found[3], [182, *(wave(it) for it in turn for wave in (math.sin, math.cos))], atol=1e-6)
    assert not found[2].any()


def test_like_named_columns_are_one_block():
    pixels = {f"pixel{number}": np.random.default_rng(number).integers(0, 256, 30) for number in range(20)}
    text = "model { input x = columns -> auto output y = x -> dense(1) }"
    (block,) = compiled(text, parquet(**pixels, y=np.arange(30.0))).checked_plan().model.inputs[0].features
    assert block.columns == list(pixels)
    assert block.encoders[-1]["std"] == "global"


@pytest.mark.parametrize(
    ("cells", "layer", "labels"),
    [
        ("1 2 3 10 2.0", "dense(4, softmax)", ["1", "2", "3", "10"]),
        ("-1 +1 +1 -1 1", "dense(1, sigmoid)", ["-1", "+1"]),
        ("1.0 0.0 1.0 NA 1", "dense(1, sigmoid)", ["0.0", "1.0"]),
        ("human bot human Human bot", "dense(1, sigmoid)", ["human", "bot"]),
        ("Yes Yes Yes No yes", "dense(1, sigmoid)", ["No", "Yes"]),
    ],
)
def test_one_label_map_comes_from_the_data(cells, layer, labels):
    path = write("a.csv", "x,y\n" + "".join(f"0.5,{cell}\n" for cell in cells.split()))
    result = compiled(f"data {{ validation = none }} model {{ input x output y = x -> {layer} }}", path)
    assert result.checked_plan().model.outputs[0].labels == [labels]


def test_rows_with_no_target_are_left_out_and_counted():
    facts = compiled("model { input x output y = x -> dense(1) }", write("a.csv", "x,y\n1,2\n2,\n3,NA\n4,5\n")).facts
    assert (facts.rows, facts.left_out) == ({"train": 2}, {"the target is missing": 2})
