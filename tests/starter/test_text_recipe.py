"""What `init` writes for text, and whether that learns."""

import numpy as np
import polars as pl
import pytest
from support import compiled, mlp, parquet

import mlpspec

ROWS = 600
FILLERS = [f"{first}{second}" for first in ("ba", "ke", "mo", "ru", "si") for second in ("l", "n", "p", "t", "x")]


def proposed(**columns):
    """The spec that predicts `y`, and what `init` notes."""
    result = mlp("init", parquet(**columns), "--target", "y")
    assert result.exit_code == 0, result.stderr
    assert compiled(result.stdout).diagnostics == []
    return result.stdout, result.stderr


def scores(spec):
    return mlpspec.compile(spec).run(quiet=True).metrics["validation"]


def text_encoder(spec):
    features = (it for declared in compiled(spec).plan.model.inputs for it in declared.features)
    return next(it.encoders[0] for it in features if it.type == "text")


def texts(endings, words=4):
    random = np.random.default_rng(1)
    return [" ".join([*random.choice(FILLERS, words), ending]) for ending in endings]


def test_text_alone_learns_the_order_of_words_from_a_short_spec():
    liked = np.random.default_rng(0).random(ROWS) < 0.5
    spec, _ = proposed(note=texts(np.where(liked, "good not bad", "bad not good")), y=liked)
    assert len(spec.splitlines()) < 40
    assert scores(spec)["accuracy"] > 0.95


def test_text_beside_a_table_learns_from_both():
    size, sign = np.random.default_rng(0).normal(size=(2, ROWS))
    spec, _ = proposed(size=size, note=texts(np.where(sign > 0, "dear", "cheap")), y=size + np.sign(sign))
    # Each column alone explains half.
    assert scores(spec)["r2_score"] > 0.9


def test_text_that_tells_nothing_does_not_spoil_a_table():
    size, noise = np.random.default_rng(0).normal(size=(2, ROWS))
    spec, _ = proposed(size=size, note=texts(["end"] * ROWS), y=size + noise / 3)
    assert not text_encoder(spec).arguments["letters"]
    assert scores(spec)["r2_score"] > 0.8


@pytest.mark.parametrize(("words", "has_letters"), [(4, True), (1_500, False)])
def test_only_short_texts_get_letter_groups(words, has_letters):
    spec, _ = proposed(note=texts(["yes", "no"] * (ROWS // 2), words), y=[True, False] * (ROWS // 2))
    assert bool(text_encoder(spec).arguments["letters"]) == has_letters


def test_many_classes_get_fewer_terms():
    def max_tokens(classes):
        labels = [f"kind{row % classes}" for row in range(ROWS)]
        return text_encoder(proposed(note=texts(labels), y=labels)[0]).integer("max_tokens")

    assert max_tokens(60) < max_tokens(3)


def test_many_classes_in_many_rows_get_fewer_epochs():
    def epochs(classes):
        labels = [f"kind{row % classes}" for row in range(20_000)]
        return compiled(proposed(note=texts(labels), y=labels)[0]).plan.train.epochs

    assert epochs(60) < epochs(3)


@pytest.mark.parametrize("telling", [True, False])
def test_names_are_read_as_text_only_if_their_letters_tell_of_the_target(telling):
    random = np.random.default_rng(0)
    endings = random.choice(["sson", "escu"], ROWS)
    names = ["".join([*random.choice(FILLERS, 3), ending]) for ending in endings]
    north = (endings if telling else random.permutation(endings)) == "sson"
    spec, notes = proposed(surname=names, age=random.normal(size=ROWS), y=north)
    assert ("read as text, since the letters tell of the target: `surname`" in notes) == telling
    assert ("tf_idf" in spec) == telling


def test_a_few_rows_with_gaps_and_several_labels_train():
    notes = pl.Series(texts(["red soft", "red", "soft"] * 4)).scatter(0, None)
    spec, _ = proposed(note=notes, y=[["red", "soft"], ["red"], ["soft"]] * 4)
    assert mlpspec.compile(spec).run(quiet=True).predict({"note": ["bal red"]}).height == 1
