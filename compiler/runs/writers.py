"""Writes tables of predictions, a batch at a time."""

import gzip
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import polars as pl

from ..common.diagnostics import failure
from ..common.files import PARTIAL, replacing
from ..common.wording import plural, shorten

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_NUMBER = r"^\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*$"
_KINDS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".jsonl", ".ndjson", ".json")


def _as_csv_cells(cells: pl.Series) -> pl.Series:
    if cells.dtype.is_nested():
        return pl.Series([None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String)
    if cells.dtype == pl.Duration:
        return cells.dt.total_seconds(fractional=True)
    return cells if cells.dtype.is_numeric() or cells.dtype.is_temporal() else cells.cast(pl.String, strict=False)


def _guarded(cells: pl.Series) -> tuple[pl.Series, int]:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. Also how many got one."""
    if cells.dtype != pl.String:
        return cells, 0
    risky = (cells.str.contains(_FORMULA) & ~cells.str.contains(_NUMBER)).fill_null(False)
    return (("'" + cells).zip_with(risky, cells), count) if (count := int(risky.sum())) else (cells, 0)


def write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes] | gzip.GzipFile, separator: str = ",") -> dict[str, str]:
    """It gives notes, by subject, on the columns in which it changed a cell."""
    changed: Counter[str] = Counter()
    for number, frame in enumerate(frames):
        safe = {}
        for column, header in zip(frame.get_columns(), _guarded(pl.Series(frame.columns))[0], strict=True):
            safe[header], count = _guarded(_as_csv_cells(column.alias("cell")))
            changed[column.name] += count + (number == 0 and header != column.name)
        file.write(pl.DataFrame(safe).write_csv(include_header=number == 0, separator=separator).encode())
    return {
        f"formulas in {name}": f"column `{shorten(name)}`: an apostrophe was put before {plural(count, 'cell')} that a "
        "spreadsheet would run as a formula. A .parquet, .jsonl or .json file keeps every cell exact"
        for name, count in (+changed).items()
    }


def write_json(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    file.write(b"[")
    for number, frame in enumerate(frame for frame in frames if frame.height):
        file.write((",\n" if number else "").encode() + frame.write_ndjson().rstrip("\n").replace("\n", ",\n").encode())
    file.write(b"]\n")


def write_table(frames: Iterable[pl.DataFrame], path: Path) -> dict[str, str]:
    """The path's ending picks the format. The file appears only once it is whole. It gives `write_csv`'s notes."""
    kind = next((kind for kind in _KINDS if path.name.lower().endswith(kind)), None)
    if kind is None:
        raise failure(
            "cannot-write", path, "this name does not say which format to write", f"end it in {', '.join(_KINDS)}"
        )
    with replacing(path) as partial, partial.open("wb") as file:
        if kind == ".parquet":
            _write_parquet(frames, partial)
        elif kind == ".json":
            write_json(frames, file)
        elif kind in (".jsonl", ".ndjson"):
            file.writelines(frame.write_ndjson().encode() for frame in frames)
        elif kind.endswith(".gz"):
            with gzip.GzipFile(path.name, "wb", 3, file) as packed:
                return write_csv(frames, packed, "\t" if "tsv" in kind else ",")
        else:
            return write_csv(frames, file, "\t" if "tsv" in kind else ",")
    return {}


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Polars cannot add to a Parquet file, so the batches wait on disk and then stream into it."""
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=path.parent) as folder:
        parts = []
        for number, frame in enumerate(frames):
            frame.write_parquet(part := Path(folder) / f"{number}.parquet", compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False))
        pl.concat(parts, how="vertical_relaxed", parallel=False).sink_parquet(path)
