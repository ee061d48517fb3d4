"""Files to tables."""

from pathlib import Path

import polars as pl

from ...diagnostics import failure
from ...plan import Reading
from ..table import SourceTables, Table
from .arrays import read_idx_folder, read_npz


def read_source(source: str, reading: Reading) -> SourceTables:
    path = Path(source)
    if not path.exists():
        raise failure("missing-file", path, "there is no such file")
    if path.is_dir():
        return read_idx_folder(path, reading)
    if path.suffix.lower() == ".npz":
        return read_npz(path, reading)
    try:
        return SourceTables(Table.of(pl.read_parquet(path, glob=False).to_dict(), path, reading))
    except pl.exceptions.PolarsError as error:
        raise failure("bad-file", path, f"this is not a whole Parquet file: {error}") from error
