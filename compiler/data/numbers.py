"""Cells to numbers, as people write them."""

import numpy as np
import polars as pl

MISSING_MARKERS = (
    *("", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "<na>", "\\n", "?", "-", "--", "–", "—", "."),
    *("#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"),
)
_CURRENCY = r"^([+-]?)\p{Sc}\s?|\s?[\p{Sc}원円元]$"
_MARKED = (
    r"^[^\d.,]{{0,3}}(\d*{mark}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}){mark}\d{{3}}"
    r"|\d{{1,3}}({other}\d{{3}})+{mark}\d+)([eE][+-]?\d+)?[^\d.,]{{0,3}}$"
)
_SAMPLE_CELLS = 2_000


def is_marker(cells: pl.Series) -> pl.Series:
    return cells.str.strip_chars().str.to_lowercase().is_in(MISSING_MARKERS).fill_null(True)


def decimal_evidence(cells: pl.Series) -> tuple[int, int]:
    """How many cells can be read only with a decimal point, as 1.5 can, and how many only with a decimal comma."""
    marked = cells.head(50 * _SAMPLE_CELLS).str.head(40)
    marked = marked.filter(marked.str.contains_any([".", ","])).head(_SAMPLE_CELLS)
    points, commas = (_MARKED.format(mark=mark, other=other) for mark, other in (("[.]", ","), (",", "[.]")))
    return int(marked.str.contains(points).sum()), int(marked.str.contains(commas).sum())


def first_with_lone_mark(cells: pl.Series, marks: str) -> int | None:
    """The first cell like 1,250, whose mark could be decimal or could group thousands."""
    rows = cells.str.contains(rf"^[^\d.,]{{0,3}}[1-9]\d{{0,2}}[{marks}]\d{{3}}[^\d.,]{{0,3}}$").arg_true()
    return int(rows[0]) if len(rows) else None


def parse_numbers(cells: pl.Series, decimal: str | None) -> tuple[pl.Series, pl.Series]:
    """The values, with null for a missing one, and a mask of the cells that are neither."""
    written = cells.dtype == pl.String
    if written and decimal == ",":
        cells = cells.str.replace_many([".", ","], [",", "."])
    values = cells.cast(pl.Float64, strict=not written)
    if np.count_nonzero(np.isfinite(values.to_numpy())) == len(cells) - cells.null_count():
        return values, pl.Series(np.zeros(len(cells), bool))
    stray = values.is_infinite().fill_null(False)
    if written and len(odd := (values.is_null() & cells.is_not_null()).arg_true()):
        dressed = cells.gather(odd)
        undressed = _undress(dressed)
        values = values.scatter(odd, undressed)
        markers = is_marker(dressed.str.replace_all(",", ".", literal=True) if decimal == "," else dressed)
        stray = stray.scatter(odd, (undressed.is_null() & ~markers) | undressed.is_infinite().fill_null(False))
    return values.fill_nan(None), stray


def _undress(cells: pl.Series) -> pl.Series:
    """Numbers with spaces, full-width digits, a currency, a percent sign or grouped thousands."""
    text = pl.first().str.normalize("NFKC").str.strip_chars().str.replace("−", "-", literal=True)
    text = text.str.replace(r"^\((.*\d.*)\)$", "-${1}").str.replace(_CURRENCY, "${1}")
    frame = cells.to_frame().select(text)
    bare = pl.first().str.replace(r"\s?%$", "")
    grouped = bare.str.contains(r"^[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?$")
    value = pl.when(grouped).then(bare.str.replace_all(r"[, '’]", "")).otherwise(bare).cast(pl.Float64, strict=False)
    return frame.select(pl.when(pl.first().str.ends_with("%")).then(value / 100).otherwise(value)).to_series()
