"""Writes tables of predictions, a batch at a time."""

import gzip
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import polars as pl

from ..diagnostics import failure
from ..files import PARTIAL, replacing

_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_NUMBER = r"^\s*[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?\s*$"
_KINDS = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet", ".jsonl", ".ndjson", ".json")


def as_plain_text(cells: pl.Series) -> pl.Series:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if cells.dtype.is_nested():
        return pl.Series([None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String)
    if cells.dtype == pl.Duration:
        return cells.alias("cell").dt.total_seconds()
    if cells.dtype.is_numeric() or cells.dtype.is_temporal():
        return cells
    cell = pl.first().cast(pl.String, strict=False)
    risky = cell.str.contains(_FORMULA) & ~cell.str.contains(_NUMBER)
    return cells.alias("cell").to_frame().select(pl.when(risky).then("'" + cell).otherwise(cell)).to_series()


def write_csv(frames: Iterable[pl.DataFrame], file: IO[bytes] | gzip.GzipFile, separator: str = ",") -> None:
    for number, frame in enumerate(frames):
        names = as_plain_text(pl.Series(frame.columns))
        safe = pl.DataFrame({name: as_plain_text(it) for name, it in zip(names, frame.get_columns(), strict=True)})
        file.write(safe.write_csv(include_header=number == 0, separator=separator).encode())


def write_json(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    file.write(b"[")
    for number, frame in enumerate(frame for frame in frames if frame.height):
        file.write((",\n" if number else "").encode() + frame.write_ndjson().rstrip("\n").replace("\n", ",\n").encode())
    file.write(b"]\n")


def write_table(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """The path's ending picks the format. The file appears only once it is whole."""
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
                write_csv(frames, packed, "\t" if "tsv" in kind else ",")
        else:
            write_csv(frames, file, "\t" if "tsv" in kind else ",")


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Polars cannot add to a Parquet file, so the batches wait on disk and then stream into it."""
    with tempfile.TemporaryDirectory(prefix=PARTIAL, dir=path.parent) as folder:
        parts = []
        for number, frame in enumerate(frames):
            frame.write_parquet(part := Path(folder) / f"{number}.parquet", compression="lz4")
            parts.append(pl.scan_parquet(part, glob=False))
        pl.concat(parts, how="vertical_relaxed", parallel=False).sink_parquet(path)
