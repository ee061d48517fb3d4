"""Phrases, which are runs of words, and letter groups, which are runs of letters."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from ..columns.tokens import normalized, without_letter_pairs
from ..matrices import Array, Sparse

Entries = tuple[Array, Array]
"""For each occurrence of a known term: its row, and its place among the known terms."""


def phrase_counts(tokens: pl.Series, size: int, most: int, min_count: int) -> pl.DataFrame:
    """The columns `value` and `count`. Only phrases that could be among the `most` commonest are spelled out."""
    counts = _runs(_flat(without_letter_pairs(tokens)), size).drop("row").group_by(pl.all()).len("count")
    least = pl.max_horizontal(pl.col("count").top_k(most).min(), min_count)
    spelled = pl.concat_str(pl.exclude("count").cast(pl.String), separator=" ")
    return counts.filter(pl.col("count") >= least).select(value=spelled, count=pl.col("count").cast(pl.Int64))


def letter_counts(texts: pl.Series, sizes: Iterable[int]) -> pl.DataFrame:
    """The columns `value` and `count`, where each different word is taken apart once."""
    words = _spaced_words(texts)["item"].value_counts()
    groups = _letter_groups(words["item"], sizes)
    counts = words["count"].cast(pl.Int64)
    return pl.concat(it.select("value", count=counts.gather(it["row"])).group_by("value").sum() for it in groups)


class PhraseFinder:
    """It compares the codes of words, and never joins their text."""

    def __init__(self, known: Sequence[str]) -> None:
        words = _flat(pl.Series(known, dtype=pl.String).str.split(" ").cast(pl.List(pl.Categorical)))
        by_size = words.with_columns(size=pl.len().over("row")).partition_by("size", as_dict=True, include_key=False)
        self._known = {size: _runs(it, size).rename({"row": "place"}) for (size,), it in by_size.items()}

    def find(self, tokens: pl.Series) -> Iterator[Entries]:
        for size, known in self._known.items():
            found = _runs(_flat(without_letter_pairs(tokens)), size).join(known, on=known.columns[1:])
            yield found["row"].to_numpy(), found["place"].to_numpy()


class LetterFinder:
    def __init__(self, known: Sequence[str]) -> None:
        self._known = pl.DataFrame({"value": known}, {"value": pl.String}).with_row_index("place")
        self._sizes = set(self._known["value"].str.len_chars().unique())

    def find(self, texts: pl.Series) -> Iterator[Entries]:
        if not self._sizes:
            return
        words = _spaced_words(texts)
        different = words.select(pl.col("item").unique()).with_row_index("word")
        words = words.join(different, on="item")
        groups = _letter_groups(different["item"], self._sizes)
        found = pl.concat(it.join(self._known, on="value").drop("value") for it in groups).sort("row")
        rows, places = found["row"].to_numpy(), found["place"].to_numpy()
        of_words = Sparse.from_entries(rows, places, np.ones(len(found)), len(different), len(self._known))
        in_texts = of_words[words["word"].to_numpy().astype(np.int64)]
        yield np.repeat(words["row"].to_numpy(), np.diff(in_texts.starts)), in_texts.columns


def _spaced_words(texts: pl.Series) -> pl.DataFrame:
    """Whatever stands between spaces, so that punctuation counts, and a script without spaces stays in one piece."""
    return _flat(normalized(texts).str.extract_all(r"\S+"))


def _letter_groups(words: pl.Series, sizes: Iterable[int]) -> Iterator[pl.DataFrame]:
    """For each size, the columns `row` and `value`. A space marks each edge of a word."""
    letters = _flat((" " + words + " ").str.split(""))
    return (_runs(letters, size).select("row", value=pl.concat_str(pl.exclude("row"))) for size in sizes)


def _flat(lists: pl.Series) -> pl.DataFrame:
    """The columns `row` and `item`."""
    return lists.to_frame("item").with_row_index("row").explode("item", empty_as_null=False)


def _runs(items: pl.DataFrame, size: int) -> pl.DataFrame:
    """Every `size` neighbours within a row: the column `row`, and a column for each of them."""
    count = max(0, len(items) - size + 1)
    runs = pl.DataFrame({f"item{at}": items["item"].slice(at, count) for at in range(size)})
    rows = items["row"].head(count)
    return runs.insert_column(0, rows).filter(rows == items["row"].slice(size - 1, count))
