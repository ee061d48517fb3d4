"""Tells a row of names from a row of data, by how its cells compare with those below them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from ..columns.raw import MISSING_MARKERS

Fields = Sequence[str]
Verdict = Literal["names", "probably names", "unclear", "data"]
_Sign = Literal["name", "new word", "recurs", "phrase", "quantity", "odd quantity", "none"]

NUMBER = re.compile(r"[+-]?\.?\d[\d.,]*(e[+-]?\d+)?", re.IGNORECASE)
_QUANTITY = re.compile(r"[-+($€£¥₩₹\s.]*\d(?:[\d\s.,:/'+-]|(?<=\d)[eT](?=[\d+-]))*[)%Z$€£]?")
"""Also amounts, dates and times."""
_MARKERS = frozenset(MISSING_MARKERS)
_ENOUGH_ROWS = 10
_COLUMNS_COMPARED = 60


def is_missing(cell: str) -> bool:
    return cell.lower() in _MARKERS


def is_quantity(cell: str) -> bool:
    return len(cell) < 60 and bool(_QUANTITY.fullmatch(cell))


def filled_cells(records: Sequence[Fields], position: int) -> list[str]:
    return [record[position] for record in records if position < len(record) and not is_missing(record[position])]


def holds_quantities(cells: Sequence[str]) -> bool:
    return sum(map(is_quantity, cells)) > 0.7 * len(cells)


def has_few_values(cells: Sequence[str]) -> bool:
    return len(cells) >= _ENOUGH_ROWS and 3 * len(set(cells)) <= len(cells)


def stands_above_quantities(row: Fields, below: Sequence[Fields]) -> bool:
    """Whether a word of the row heads a column of quantities, as only a name does."""
    return any(_sign(row[at], filled_cells(below, at)) == "name" for at in _compared(row))


def judge_first_row(row: Fields, below: Sequence[Fields]) -> Verdict:
    below = [record for record in below if list(record) != list(row)] or below
    columns = {at: filled_cells(below, at) for at in _compared(row)}
    signs = Counter(_sign(row[at], cells) for at, cells in columns.items())
    quantities = [at for at in columns if is_quantity(row[at])]
    numbering = _numbering([row[at] for at in quantities], [columns[at] for at in quantities])
    like_data = signs["recurs"] + (0 if numbering else signs["quantity"])
    if signs["name"]:
        return "unclear" if like_data > 2 * signs["name"] and not _in_order([row[at] for at in quantities]) else "names"
    if not like_data:
        mostly_quantities = 2 * len(quantities) > len(columns)
        return numbering or ("unclear" if mostly_quantities else "probably names" if quantities else "names")
    if numbering:
        return "unclear"
    if not signs["quantity"] and signs["new word"] >= signs["recurs"]:
        return "probably names"
    if signs["new word"] > like_data:
        return "unclear"
    return "data" if signs["quantity"] or like_data + signs["phrase"] > 1 else "unclear"


def _compared(row: Fields) -> list[int]:
    """Of a wide row, both ends, where a label or an id would stand."""
    filled, half = [at for at, cell in enumerate(row) if cell], _COLUMNS_COMPARED // 2
    return filled if len(filled) <= _COLUMNS_COMPARED else filled[:half] + filled[-half:]


def _sign(cell: str, below: list[str]) -> _Sign:
    if is_missing(cell):
        return "none"
    if is_quantity(cell):
        if below and not any(map(is_quantity, below)):
            return "name" if len(below) >= _ENOUGH_ROWS and cell.isdigit() and has_few_values(below) else "none"
        return "odd quantity" if _lies_far_from(cell, below) else "quantity"
    if cell in below:
        return "recurs"
    if holds_quantities(below):
        return "name"
    if has_few_values(below):
        return "new word"
    return "phrase" if cell.count(" ") > 1 and 2 * sum(it.count(" ") > 1 for it in below) > len(below) else "none"


def _values(cells: Sequence[str]) -> list[float]:
    return [float(cell) for cell in cells if re.fullmatch(r"[+-]?[0-9]+(\.[0-9]+)?", cell)]


def _lies_far_from(cell: str, below: Sequence[str]) -> bool:
    value, values = _values([cell]), _values(below)
    if not value:
        # A date at the head of plain numbers names them.
        return not NUMBER.fullmatch(cell) and bool(re.search(r"\d[-/:]\d", cell)) and len(values) == len(below) > 0
    if len(values) < _ENOUGH_ROWS:
        return False
    low, high = min(values), max(values)
    return not low - 2 * (high - low) <= value[0] <= high + 2 * (high - low)


def _in_order(cells: Sequence[str]) -> bool:
    values = _values(cells)
    keys: Sequence[float] | Sequence[str] = values if len(values) == len(cells) else cells
    return len(set(keys)) == len(keys) > 2 and list(keys) in (sorted(keys), sorted(keys, reverse=True))


def _numbering(cells: list[str], columns: list[list[str]]) -> Verdict | None:
    """What to make of quantities that could name their columns: years, 0, 1, 2, or a scale such as wavelengths."""
    if not cells or len(set(cells)) < len(cells):
        return None
    far = sum(map(_lies_far_from, cells, columns))
    if _in_order(cells) and 2 * far > len(cells):
        return "names"
    if not all(map(_is_whole, cells)):
        return None
    numbers, below = [int(cell) for cell in cells], [cell for column in columns for cell in column]
    if all(map(_is_year, cells)) and not all(map(_is_year, below)) and (len(cells) > 1 or far):
        return "names"
    steps = {second - first for first, second in pairwise(numbers[: _COLUMNS_COMPARED // 2])}
    if steps == {1} and numbers[0] <= 1:
        if far or not all(map(_is_whole, below)):
            return "names"
        return "probably names" if len(numbers) - numbers[0] > 2 else "unclear"
    return "probably names" if len(steps) == 1 and len(numbers) > 4 else None


def _is_whole(cell: str) -> bool:
    return cell.isascii() and cell.isdigit() and len(cell) < 19


def _is_year(cell: str) -> bool:
    return _is_whole(cell) and 1800 <= int(cell) <= 2200
