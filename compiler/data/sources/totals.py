"""Finds the rows whose numbers are the totals of the rows above them.

Small numbers add up by chance, as 1, 2 and 3 do. So a row needs either many terms behind its sums, or a label that
sets it apart, and a label that mostly stands on other rows is a value like any other.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..columns.marks import Mark
from ..columns.numbers import NumberReading
from ..columns.raw import RawColumn
from ..table import Table

Numbers = NDArray[np.float64]
Mask = NDArray[np.bool_]

LAST_ROWS = 6
"""How many rows at a table's end may be its totals and other summaries."""
_SAYS_TOTAL = r"(?i)total|totaal|\bsum|summe|somm|gesamt|итог|всего|[합총소] ?계|[合小总總] ?[計计]"
_LONGEST_LABEL = 60
_COLUMNS = 40
"""The first so many decide for a wider table."""
_NEARBY_ROWS = 200
_CONVINCING_TERMS = 4
_CERTAIN_TERMS = 10
_MOST_MISSES = 10
_MOST_OPEN_GROUPS = 100
_MOST_ROUNDING = 0.02


@dataclass(frozen=True)
class _Sums:
    """For each column of some rows: the sum, that of the magnitudes, and the counts of numbers and of nonzero ones."""

    values: Numbers

    @classmethod
    def of(cls, numbers: Numbers) -> "_Sums":
        filled = np.nan_to_num(numbers)
        return cls(
            np.array([it.sum(axis=0) for it in (filled, np.abs(filled), ~np.isnan(numbers), filled != 0)], float)
        )

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(self.values + other.values)

    def __sub__(self, other: "_Sums") -> "_Sums":
        return _Sums(self.values - other.values)

    def terms_behind(self, row: Numbers, step: Numbers, labelled: bool) -> int:
        """How many numbers the row adds up, beyond the first of each column. It is -1 if the row is no total.

        `step` is the last digit that each column shows.
        """
        total, magnitude, count, nonzero = self.values
        rounding = step * np.sqrt(count) + _steps(row[None]) / 2
        is_sum = _near(row, total, rounding) & (row != 0)
        others = ~is_sum & (np.nan_to_num(row) != 0) | ((row == 0) & (np.abs(total) > rounding))
        others &= ~self.averages(row) & (row != count)
        if not is_sum.any() or others.sum() > (is_sum.sum() - 1 if labelled else 0):
            return -1
        if not labelled and nonzero[is_sum].max() < 3:
            return -1
        # Where signs cancel, the sum is as small as any other value, and so says little.
        return int(np.where(2 * np.abs(total) > magnitude, nonzero - 1, nonzero > 1)[is_sum].sum())

    def averages(self, row: Numbers) -> Mask:
        total, _, count, _ = self.values
        return _near(row, total / np.maximum(1, count), _steps(row[None]), share=0.2)


class Totals:
    """Takes a table's batches in order. Sums cost time, so they start with the first row that could be a total."""

    def __init__(self, first: Table, read_again: Callable[[], Iterator[Table]] | None) -> None:
        self._names = [name for name in islice(first.columns, _COLUMNS) if name not in first.bookkeeping]
        self._read_again, self._batches = read_again, 0
        self._sums: _Sums | None = None
        self._low = self._high = np.full(len(self._names), np.nan)
        self._starts: deque[_Sums] = deque(maxlen=_MOST_OPEN_GROUPS)
        self._since_label: list[_Sums] = []
        self._hits, self._misses = Counter[str](), Counter[str]()
        head = first.take(np.arange(min(len(first), _NEARBY_ROWS)))
        numbers = self._numbers(head, self._names)
        self._holds_numbers = 2 * (~np.isnan(numbers)).sum(axis=0) > [head.columns[it].count() for it in self._names]
        self._own_label = self._label_of_first_subtotal(head, numbers)

    def find(self, table: Table, is_last: bool) -> Mask:
        found = np.zeros(len(table), bool)
        if not len(table) or not self._holds_numbers.any():
            return found
        labels = self._labels(table)
        if self._sums is None and self._read_again and not labels and not (is_last and self._ends_high(table)):
            self._batches += 1
            return found
        if self._sums is None:
            self._sums = _Sums.of(np.empty((0, len(self._names))))
            for earlier in islice(self._read_again() if self._read_again else (), self._batches):
                self._add(self._quantities(earlier))
        numbers = self._quantities(table)
        if is_last and not self._sums.values.any() and 0 in labels and _totals_the_rest(numbers):
            found[0] = True
            return found
        found[self._labelled_totals(numbers, labels)] = True
        end = max(0, len(table) - LAST_ROWS) if is_last else len(table)
        self._add(numbers[:end][~found[:end]])
        if is_last:
            found[self._start_of_summaries(table, numbers, found, end) :] = True
        return found

    def _add(self, numbers: Numbers) -> None:
        assert self._sums is not None
        self._sums += _Sums.of(numbers)
        self._low, self._high = _extremes(self._low, self._high, numbers)

    def _labelled_totals(self, numbers: Numbers, labels: dict[int, str]) -> list[int]:
        """A group starts at the top, below an earlier total, or below the last row with a label."""
        assert self._sums is not None
        sums, start, step, terms = self._sums, 0, _steps(numbers[:_NEARBY_ROWS]), dict[int, int]()
        for row, label in labels.items():
            if self._is_ordinary(label) and row < len(numbers) - LAST_ROWS:
                continue
            sums, start = sums + _Sums.of(numbers[start:row]), row
            groups = chain(
                (sums - it for it in self._since_label), [sums], (sums - it for it in reversed(self._starts))
            )
            behind = (group.terms_behind(numbers[row], step, labelled=True) for group in groups)
            best = next((count for count in behind if count >= 0), -1)
            if best >= 0:
                terms[row], start = best, row + 1
                self._starts.append(sums)
            self._since_label = [sums if best >= 0 else sums + _Sums.of(numbers[row : row + 1])]
            self._hits[label] += best > 0
            self._misses[label] += best < 0
        proven = any(self._hits[label] > self._misses[label] for label in self._hits)

        def is_total(label: str, behind: int) -> bool:
            hits, misses = self._hits[label], self._misses[label]
            return behind >= _CERTAIN_TERMS or hits > misses or (proven and not misses)

        return [row for row, behind in terms.items() if is_total(labels[row], behind)]

    def _is_ordinary(self, label: str) -> bool:
        misses, hits = self._misses, self._hits
        return misses[label] > hits[label] + _MOST_MISSES or len(misses) > hits.total() + _NEARBY_ROWS

    def _start_of_summaries(self, table: Table, numbers: Numbers, found: Mask, end: int) -> int:
        """The last rows are summaries if one holds the totals of the rows above them all, and the rest their
        averages, counts or extremes. `self._sums` reach to `end`."""
        assert self._sums is not None
        step = _steps(numbers[:_NEARBY_ROWS])
        for start in reversed(range(end, len(table))):
            between = numbers[end:start][~found[end:start]]
            sums, rows = self._sums + _Sums.of(between), range(start, len(table))
            totals = [
                row
                for row in rows
                if (sums.terms_behind(numbers[row], step, True) > 0 and found[row])
                or self._is_total_with_no_label(table, numbers, sums, start, row)
            ]
            if not totals:
                continue
            figures = [sums.values[2], *_extremes(self._low, self._high, between)]
            if (above := numbers[:start][~found[:start]]).size:
                frame = pl.DataFrame(above, orient="row", nan_to_null=True)
                figures += [it.to_numpy()[0].astype(float) for it in (frame.median(), frame.std(), frame.std(ddof=0))]
            if all(row in totals or found[row] or _is_summary(numbers[row], sums, figures) for row in rows):
                return start
        return len(table)

    def _is_total_with_no_label(self, table: Table, numbers: Numbers, sums: _Sums, start: int, row: int) -> bool:
        """Its words, if it has any, are new. Nor is it the next of a series that doubles, or that counts up."""
        if sums.terms_behind(numbers[row], _steps(numbers[:_NEARBY_ROWS]), labelled=False) < _CONVINCING_TERMS:
            return False
        before, last, this = np.nan_to_num(numbers[[max(0, start - 2), max(0, start - 1), row]])
        continues = start > 0 and (np.allclose(this, 2 * last) or np.allclose(this - last, last - before))
        has_words = not self._holds_numbers.all()
        return not continues and (not has_words or self._new_word(table, start, row) is not None)

    def _new_word(self, table: Table, above: int, row: int) -> tuple[str, str | None] | None:
        """The first column of words in which the row has a word, or a gap, that the rows above do not."""
        for name, holds_numbers in zip(self._names, self._holds_numbers, strict=True):
            cells = table.columns[name]
            if not holds_numbers and not cells.head(above).eq_missing(cells[row]).any():
                return name, cells[row]
        return None

    def _label_of_first_subtotal(self, head: Table, numbers: Numbers) -> tuple[str, str | None] | None:
        """So that subtotals are found in any language, or with only a gap for a label. One alone may be chance."""
        numbers = np.where(self._holds_numbers, numbers, np.nan)
        above = np.nancumsum(numbers, axis=0) - np.nan_to_num(numbers)
        adds_up = (np.abs(numbers - above) <= _MOST_ROUNDING * np.abs(above)) & (above != 0)
        for row in np.flatnonzero(adds_up.any(axis=1)).tolist():
            if self._is_total_with_no_label(head, numbers, _Sums.of(numbers[:row]), row, row):
                label = self._new_word(head, row, row)
                return label if label and head.columns[label[0]].eq_missing(label[1]).sum() > 1 else None
        return None

    def _labels(self, table: Table) -> dict[int, str]:
        """By row. A label stands in a column of words, or in the first column."""
        labels: dict[int, str] = {}
        for name, holds_numbers in zip(self._names, self._holds_numbers, strict=True):
            if not holds_numbers or name == self._names[0]:
                labels |= _saying_total(table.columns[name])
        for name in table.bookkeeping:
            labels |= _saying_total(table.columns[name])
        if self._own_label:
            name, word = self._own_label
            labels = dict.fromkeys(table.columns[name].eq_missing(word).arg_true(), word or "") | labels
        return dict(sorted(labels.items()))

    def _ends_high(self, table: Table) -> bool:
        """Whether one of the last rows has a number near to all those just above it, taken together."""
        last = table.take(np.arange(max(0, len(table) - _NEARBY_ROWS), len(table)))
        sizes = np.abs(np.nan_to_num(self._quantities(last)))
        return bool((sizes > 0.4 * (np.cumsum(sizes, axis=0) - sizes))[-LAST_ROWS:].any())

    def _quantities(self, table: Table) -> Numbers:
        numbers = np.full((len(table), len(self._names)), np.nan)
        names = [name for name, holds in zip(self._names, self._holds_numbers, strict=True) if holds]
        numbers[:, self._holds_numbers] = self._numbers(table, names)
        return numbers

    @staticmethod
    def _numbers(table: Table, names: list[str]) -> Numbers:
        """Each column by the decimal mark that reads more of it. Semicolons between fields suggest a comma."""
        if not names:
            return np.empty((len(table), 0))
        cells = pl.concat([table.columns[name] for name in names]).str.head(_LONGEST_LABEL)
        # Words, and codes such as B2, need no closer look.
        cells = cells.set(cells.str.contains("^[^0-9]*$|^[A-Za-z]+[0-9]$").fill_null(False), None)

        def read(decimal: Mark) -> Numbers:
            return (
                NumberReading(decimal).read(RawColumn(cells)).values.to_numpy().reshape(len(names), len(table)).T.copy()
            )

        usual: Mark = table.reading.decimal or ("," if table.separator == ";" else ".")
        other: Mark = "." if usual == "," else ","
        numbers = read(usual)
        if not table.reading.decimal and cells.str.contains(other, literal=True).any():
            otherwise = read(other)
            numbers = np.where(np.isnan(otherwise).sum(axis=0) < np.isnan(numbers).sum(axis=0), otherwise, numbers)
        for position, name in enumerate(names):
            if name in table.stored_numbers:
                stored = table.stored_numbers[name].to_numpy()
                numbers[:, position] = np.where(np.isnan(stored), numbers[:, position], stored)
        return np.where(np.abs(numbers) < 1e150, numbers, np.nan)


def _totals_the_rest(numbers: Numbers) -> bool:
    """Some reports put their totals first."""
    step = _steps(numbers[:_NEARBY_ROWS])
    return _Sums.of(numbers[1:]).terms_behind(numbers[0], step, labelled=True) >= _CONVINCING_TERMS


def _saying_total(cells: pl.Series) -> dict[int, str]:
    rows = (cells.str.len_bytes() <= _LONGEST_LABEL).arg_true()
    short = cells if len(rows) == len(cells) else cells.gather(rows)
    # One search of all the cells is several times as fast as one of each, and mostly finds nothing.
    if not short.str.join(" ").str.contains(_SAYS_TOTAL).any():
        return {}
    saying = short.str.contains(_SAYS_TOTAL).arg_true()
    return dict(zip(rows.gather(saying), short.gather(saying), strict=True))


def _is_summary(row: Numbers, sums: _Sums, figures: list[Numbers]) -> bool:
    step, filled = _steps(row[None]), ~np.isnan(row)
    matches = [sums.averages(row), *(_near(row, figure, step, share=0.2) for figure in figures)]
    return bool(filled.any()) and any(it[filled].all() for it in matches)


def _near(row: Numbers, figure: Numbers, rounding: Numbers, share: float = _MOST_ROUNDING) -> Mask:
    """Within rounding, which excuses no more than a share of the figure."""
    return np.abs(row - figure) <= np.minimum(rounding, share * np.abs(figure)) + 1e-9 * np.abs(figure)


def _steps(numbers: Numbers) -> Numbers:
    """For each column, the largest of 1, 0.1, 0.01 and so on that divides all of its numbers."""
    steps = 10.0 ** -np.arange(10)
    scaled = np.nan_to_num(numbers)[None] / steps[:, None, None]
    divides = (np.abs(scaled - np.round(scaled)) < 1e-4).all(axis=1)
    return np.where(divides.any(axis=0), steps[divides.argmax(axis=0)], 0.0)


def _extremes(low: Numbers, high: Numbers, numbers: Numbers) -> tuple[Numbers, Numbers]:
    return np.fmin.reduce(np.vstack([low, numbers])), np.fmax.reduce(np.vstack([high, numbers]))
