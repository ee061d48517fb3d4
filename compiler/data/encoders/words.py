"""The encoders of text."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import numpy as np
import polars as pl
from msgspec import field, structs

from ...plan import Construct
from ...plan.costs import letter_sizes
from ..matrices import Array, Sparse, sparse_stack
from .ngrams import LetterFinder, PhraseFinder, letter_counts, phrase_counts
from .numbers import Step
from .vocabularies import commonest, value_counts

_CHUNK_BYTES = 1_500_000


class Words(Step, frozen=True, tag="words"):
    """Feature 0 stands for every word outside the vocabulary. The words follow, then phrases, then letter groups."""

    vocabulary: list[str]
    value: Literal["multi_hot", "count", "tf_idf"]
    idf: list[float]
    phrases: list[str] = field(default_factory=list)
    letters: list[str] = field(default_factory=list)

    @classmethod
    def fit(cls, tokens: pl.Series, texts: pl.Series, encoder: Construct) -> "Words":
        terms, letters = _commonest_terms(tokens, texts, encoder)
        words, phrases = [it for it in terms if " " not in it], [it for it in terms if " " in it]
        counter = cls(words, "multi_hot" if encoder.name == "multi_hot" else "count", [], phrases, letters)
        if encoder.name != "tf_idf":
            return counter
        rows_with = sum(np.bincount(it.columns, minlength=it.width) for it in counter._chunks(tokens, texts))
        idf = np.log((1 + len(tokens)) / (1 + np.asarray(rows_with))) + 1
        return structs.replace(counter, value="tf_idf", idf=idf.tolist())

    @property
    def width(self) -> int:
        return 1 + len(self.vocabulary) + len(self.phrases) + len(self.letters)

    def apply(self, tokens: pl.Series, texts: pl.Series) -> Sparse:
        return sparse_stack(list(self._chunks(tokens, texts)))

    def _chunks(self, tokens: pl.Series, texts: pl.Series) -> Iterator[Sparse]:
        known = pl.Series(self.vocabulary, dtype=pl.Categorical)
        # Tokens are already coded, so a table from their codes to features spares looking at any text.
        codes = known.to_physical().to_numpy()
        features = np.zeros(int(codes.max(initial=0)) + 2, np.int64)
        features[codes] = np.arange(1, len(codes) + 1)
        phrases, letters, width = PhraseFinder(self.phrases), LetterFinder(self.letters), self.width
        for chunk in _stretches(texts):
            coded = tokens[chunk]
            words = features.take(coded.explode(empty_as_null=False).to_physical().to_numpy(), mode="clip")
            cells = [np.repeat(np.arange(len(coded)) * width, coded.list.len().to_numpy()) + words]
            finds = (1 + len(codes), phrases.find(coded)), (width - len(self.letters), letters.find(texts[chunk]))
            cells += [rows * np.int64(width) + places + first for first, found in finds for rows, places in found]
            yield self._weighed(np.concatenate(cells), len(coded))

    def _weighed(self, cells: Array, height: int) -> Sparse:
        entries, counts = np.unique(cells, return_counts=True)
        rows, columns = np.divmod(entries, self.width)
        values = np.ones(len(entries)) if self.value == "multi_hot" else counts
        if self.value == "tf_idf":
            values = (1 + np.log(counts)) * np.asarray(self.idf)[columns]
            # The letter groups are scaled apart from the rest, which they would outweigh.
            kinds = 2 * rows + (columns >= self.width - len(self.letters))
            values /= np.sqrt(np.bincount(kinds, values**2))[kinds]
        return Sparse.from_entries(rows, columns, values, height, self.width)


def _commonest_terms(tokens: pl.Series, texts: pl.Series, encoder: Construct) -> tuple[list[str], list[str]]:
    """The words with the phrases, and the letter groups.

    Letter groups are far commoner than words, and would crowd them out. So each kind has half of the room, and
    whatever the other leaves.
    """
    room, min_count = encoder.integer("max_tokens") - 1, encoder.integer("min_count")
    phrases = (phrase_counts(tokens, size, room, min_count) for size in range(2, encoder.integer("ngrams") + 1))
    terms = commonest(pl.concat([value_counts(tokens.explode()), *phrases]), room, min_count)
    sizes = letter_sizes(encoder)
    letters = commonest(letter_counts(texts, sizes), max(room // 2, room - len(terms)), min_count) if sizes else []
    return terms[: room - len(letters)], letters


def _stretches(texts: pl.Series) -> Iterator[slice]:
    """At least one. Their texts are about equally long, which bounds the memory that counting takes."""
    chunks = (texts.str.len_bytes().fill_null(0).to_numpy().cumsum(dtype=np.int64)) // _CHUNK_BYTES
    starts = np.flatnonzero(np.diff(chunks)) + 1
    return (slice(*ends) for ends in pairwise([0, *starts.tolist(), len(texts)]))
