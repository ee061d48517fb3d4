"""Counts a target's labels, and keeps each as it was written."""

from collections import Counter
from dataclasses import dataclass, field

import polars as pl

from ..common.diagnostics import failure
from ..common.wording import listing, shorten
from ..plan.facts import LabelFacts, Target
from ..plan.names import label_key
from .columns.categories import CategoryReading
from .columns.cells import Cells, Rows
from .columns.numbers import NumberReading


@dataclass
class _Label:
    first_seen: str
    rows: Counter[str] = field(default_factory=Counter)
    """By part."""
    spellings: Counter[str] = field(default_factory=Counter)


class LabelCounter:
    """Each label goes by its commonest spelling in the training rows."""

    def __init__(self, targets: list[Target]) -> None:
        self.columns = [name for target in targets if target.type == "category" for name in target.columns]
        self._labels: dict[str, dict[str, _Label]] = {name: {} for name in self.columns}
        self._by_value: set[str] = set()

    def add(self, parts: dict[str, Rows]) -> None:
        for column, labels in self._labels.items():
            for part, rows in parts.items():
                reading = rows.cells.reading(column, "category")
                if isinstance(reading, CategoryReading) and isinstance(reading.values, NumberReading):
                    self._by_value.add(column)
                for key, spelling, count, first in _spellings(rows, column).iter_rows():
                    if key not in labels:
                        labels[key] = _Label(rows.cells.table.describe_place(int(rows.indices[first])))
                    labels[key].rows[part] += count
                    labels[key].spellings[spelling] += count if part == "train" else 0

    def facts(self) -> dict[str, list[LabelFacts]]:
        return {
            column: [
                LabelFacts(it.spellings.most_common(1)[0][0], dict(it.rows), it.first_seen, self._value(column, key))
                for key, it in labels.items()
            ]
            for column, labels in self._labels.items()
        }

    def _value(self, column: str, key: str) -> float | None:
        try:
            return float(key) if column in self._by_value else None
        except ValueError:
            return None


def _spellings(rows: Rows, column: str) -> pl.DataFrame:
    """Each key and spelling, with its count and its first row, the commonest first."""
    keys, cells = rows.typed(column, "category"), rows.of(rows.cells.column(column).cells)
    frame = pl.DataFrame({"key": keys, "cell": cells}).with_row_index().drop_nulls("key")
    counts = frame.group_by("key", "cell").agg(pl.len(), pl.col("index").min())
    spelling = pl.col("cell").cast(pl.String).str.strip_chars()
    if counts["cell"].dtype.is_float():
        # A stored number has no spelling, and 1.0 is how a table with gaps stores 1.
        spelling = spelling.str.strip_suffix(".0")
    elif counts["cell"].dtype == pl.Duration:
        spelling = pl.col("key")
    return counts.with_columns(cell=spelling).sort("len", "index", descending=[True, False])


def refuse_spellings_in_doubt(cells: Cells, targets: list[Target]) -> None:
    """Whether `a` and `A` are one class or two changes what the model is for, so the user must say."""
    for column in LabelCounter(targets).columns if cells.table.reading.spellings is None else ():
        reading = cells.reading(column, "category")
        if isinstance(reading, CategoryReading) and (apart := reading.apart):
            alike = [it for it in apart if label_key(it) == label_key(apart[0])]
            names = listing(f"`{shorten(it)}`" for it in (alike if len(alike) > 1 else apart))
            raise failure(
                "ambiguous-label",
                cells.table.files[0],
                f"the target `{shorten(column)}` often has each of {names}, which may be one label or several",
                "if they are different labels, write spellings = keep in data { }, or pass --set data.spellings=keep",
                "if they are one label, write spellings = merge",
            )
