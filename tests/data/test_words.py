"""Phrases and letter groups, against scikit-learn's vectorizers."""

import ast
import json
import re
from pathlib import Path

import msgspec
import numpy as np
import onnxruntime
import polars as pl
import pytest
from forked import python_with_keras
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from support import compiled, parquet, write

import mlpspec
from mlpspec.common.diagnostics import Source
from mlpspec.data.columns.tokens import tokenize
from mlpspec.data.encoders.words import Words
from mlpspec.pipeline import Job
from mlpspec.plan import Construct
from mlpspec.training.search.preparing import Preparer

TEXTS = ["The cat, the hat!", "the  dog\nand the cat", "", "Очень хорошо", "a", "ha ha ha hahaha", "£5 off: café"]


def fitted(texts, name="count", **arguments):
    arguments = {"max_tokens": 100_000, "min_count": 1, "ngrams": 1, "letters": None} | arguments
    texts = pl.Series(texts, dtype=pl.String)
    return Words.fit(tokenize(texts), texts, Construct(name, arguments))


def applied(words, texts):
    texts = pl.Series(texts, dtype=pl.String)
    return words.apply(tokenize(texts), texts).dense()


def expected(words, vectorizer, trained, texts, ngrams, letters, **options):
    """The vectorizers find their own terms, and only the order of their columns is ours."""
    kinds = [
        (vectorizer(token_pattern=r"\w+", ngram_range=(1, ngrams), **options), words.vocabulary + words.phrases),
        (vectorizer(analyzer="char_wb", ngram_range=tuple(letters), **options), words.letters),
    ]
    assert all(set(kind.fit(trained).vocabulary_) == set(terms) for kind, terms in kinds)
    return np.hstack([it.transform(texts).toarray()[:, [*map(it.vocabulary_.get, terms)]] for it, terms in kinds])


@pytest.mark.parametrize(
    ("name", "vectorizer", "options"),
    [
        ("multi_hot", CountVectorizer, {"binary": True}),
        ("count", CountVectorizer, {}),
        ("tf_idf", TfidfVectorizer, {"sublinear_tf": True}),
    ],
)
def test_each_encoder_agrees_with_scikit_learn(name, vectorizer, options):
    words, texts = fitted(TEXTS, name, ngrams=2, letters=[2, 5]), [*TEXTS, "dog the cat? Ha"]
    wanted = expected(words, vectorizer, TEXTS, texts, 2, [2, 5], **options)
    np.testing.assert_allclose(applied(words, texts)[:, 1:], wanted, rtol=1e-6)


SOME_TEXTS = st.lists(st.text("abAя1é  !\n", max_size=25), min_size=1, max_size=8)


@settings(max_examples=40)
@given(SOME_TEXTS, SOME_TEXTS, st.integers(1, 4), st.integers(1, 3), st.integers(0, 4), st.sampled_from([7, 10**6]))
def test_any_texts_are_counted_as_scikit_learn_counts_them(trained, texts, ngrams, shortest, more, chunk_bytes):
    trained, letters = [*trained, "ab"], [shortest, shortest + more]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mlpspec.data.encoders.words._CHUNK_BYTES", chunk_bytes)
        words = fitted(trained, ngrams=ngrams, letters=letters)
        found = applied(words, texts)[:, 1:]
    np.testing.assert_array_equal(found, expected(words, CountVectorizer, trained, texts, ngrams, letters))


def test_the_kinds_share_the_width():
    texts = ["ab cd ab cd ef", "ab cd"]
    words = fitted(texts, max_tokens=7, ngrams=2, letters=[3])
    assert (words.vocabulary, words.phrases, words.letters) == (["ab", "cd"], ["ab cd"], [" ab", " cd", "ab "])
    assert len(fitted(texts, max_tokens=8, letters=[2]).letters) == 4
    words = fitted(texts, max_tokens=8, ngrams=3, letters=[9])
    assert (words.width, words.letters) == (8, [])
    words = fitted(texts, min_count=2, ngrams=2, letters=[4])
    assert (words.phrases, words.letters) == (["ab cd"], [" ab ", " cd "])


def test_scripts_without_spaces():
    words = fitted(["好电影 ＯＫ"], ngrams=2, letters=[3])
    assert set(words.phrases) == {"好 电", "电 影", "影 ok"}
    assert set(words.letters) == {" 好电", "好电影", "电影 ", " ok", "ok "}
    assert applied(words, ["好电影 ok"]).tolist() == [[0] + [1] * (words.width - 1)]


@pytest.mark.parametrize("texts", [[], [None], ["", " "]])
def test_rows_without_text(texts):
    for trained in (TEXTS, [None, ""]):
        words = fitted(trained, "tf_idf", ngrams=3, letters=[2, 5])
        assert applied(words, texts).tolist() == [[0] * words.width] * len(texts)


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ("ngrams = 0", "`ngrams` must be at least 1"),
        ("ngrams = 1000000000", "`ngrams` must be at most 5"),
        ("ngrams = [1, 2]", "`ngrams` must be a whole number"),
        ("letters = 3", "`letters` must be a list"),
        ("letters = []", "`letters` must not be empty"),
        ("letters = [0, 3]", "`letters` must hold values that are at least 1"),
        ("letters = [2, 1000000000]", "`letters` must hold values that are at most 10"),
        ("letters = [2, 3, 4]", "`letters` must hold at most 2 values"),
    ],
)
def test_wrong_sizes(wrong, said):
    table = parquet(note=TEXTS, y=np.arange(7.0))
    (found,) = compiled(f"model {{ input x = note -> count({wrong}) output y = x -> dense(1) }}", table).diagnostics
    assert said in found.message


def test_the_ends_of_letters_may_come_in_either_order():
    assert fitted(TEXTS, letters=[4, 2]) == fitted(TEXTS, letters=[2, 4])


def test_the_named_set_is_as_wide_as_max_tokens():
    model = "input x = text -> tf_idf(5000, ngrams = 2, letters = [2, 5]) output label = x -> dense(1, sigmoid)"
    assert mlpspec.compile(f"data {{ source = imdb }} model {{ {model} }}").parameters == 5001


def notes_and_spec(encoder, stream="false"):
    random = np.random.default_rng(0)
    notes = [" ".join(random.choice(["not", "good", "bad", "very"], 5)) + f" n{row}" for row in range(200)]
    table = parquet(note=notes, y=["not good" in it for it in notes])
    return (
        table,
        f"""data {{ stream = {stream} }}
      model {{ input x = note -> {encoder} output y = x -> dense(1, sigmoid) }}
      train {{ optimizer = adam(0.2) epochs = 10 }}""",
    )


def test_a_streamed_run_learns_from_pairs_and_its_export_encodes_them():
    table, spec = notes_and_spec("tf_idf(ngrams = 2, letters = [2, 4])", stream="true")
    run = mlpspec.compile(spec, table).run("run", quiet=True)
    assert run.predict({"note": ["bad not good very", "bad good not very"]})["y"].to_list() == [True, False]
    mlpspec.export(run, "onnx", "model.onnx")
    interface = mlpspec.load_interface("model.onnx")
    words = interface.encoders.inputs["x"][0].lookup
    assert "not good" in words.phrases
    np.testing.assert_array_equal(interface.encode({"note": ["not good"]})["x"], applied(words, ["not good"]))


def test_both_engines_onnx_and_the_keras_program_agree():
    table, spec = notes_and_spec("tf_idf(ngrams = 3, letters = [2, 5])")
    spec = spec.replace("sigmoid", "sigmoid, kernel_initializer = zeros")
    changes = {"train.shuffle": False, "train.epochs": 3}
    native, graph = (mlpspec.compile(spec, table, changes, it).run(it, quiet=True) for it in ("native", "tensorflow"))
    assert native.plan.model.inputs[0].sparse
    chances = native.predict(table)["y_probability_true"]
    np.testing.assert_allclose(graph.predict(table)["y_probability_true"], chances, atol=1e-4)

    mlpspec.export(native, "onnx", "model.onnx")
    rows = mlpspec.load_interface("model.onnx").encode(table)
    (exported,) = onnxruntime.InferenceSession("model.onnx").run(None, rows)
    np.testing.assert_allclose(exported[:, 0], chances, atol=1e-5)

    mlpspec.export(native, "python", "train.py")
    printed = python_with_keras("import runpy, sys; sys.modules['mlpspec'] = None; runpy.run_path('train.py')")
    scores = ast.literal_eval(re.findall(r"^validation (\{.*\})$", printed, re.MULTILINE)[0])
    assert scores["loss"] == pytest.approx(native.metrics["validation"]["loss"], abs=1e-3)


def test_trials_share_encoded_rows_only_if_their_terms_are_the_same():
    table, spec = notes_and_spec("count(50, TERMS)")
    preparer = Preparer(None)

    def encoded(terms):
        job = Job(Source("test.mlp", spec.replace("TERMS", terms)), Path.cwd(), {}, str(table))
        return preparer.prepare(job)[0].parts

    seen = []
    for terms in ("ngrams = 1", "ngrams = 2", "letters = [2]", "letters = [2, 3]"):
        parts = encoded(terms)
        assert encoded(terms) is parts
        seen.append(parts["train"].inputs[0].dense().tobytes())
    assert len(set(seen)) == len(seen)


def test_what_version_1_stored_of_text_keeps_to_single_words():
    table, spec = notes_and_spec("count -> log1p")
    now = mlpspec.compile(spec, table)
    document = json.loads(now.to_json()) | {"format_version": 1}
    arguments = document["model"]["inputs"][0]["features"][0]["encoders"][0]["arguments"]
    del arguments["ngrams"], arguments["letters"]
    assert mlpspec.compile(write("plan.json", json.dumps(document))).plan.model == now.plan.model
    stored = msgspec.convert({"step": "words", "vocabulary": ["a"], "value": "count", "idf": []}, Words)
    assert applied(stored, ["a b a"]).tolist() == [[1, 2]]
