"""The reader for Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from ...common.diagnostics import failure
from ...plan import Reading
from ...plan.names import ColumnFinder
from ..table import Table
from .text_files import is_packed, read_bytes

_BATCH_CELLS = 4_000_000
_FIRST_ROWS = 30_000


def read_parquet(path: Path, reading: Reading, wanted: Sequence[str] | None) -> Iterator[Table]:
    try:
        scan = pl.scan_parquet(read_bytes(path) if is_packed(path) else path, glob=False, hive_partitioning=False)
        names = scan.collect_schema().names()
        if wanted and None not in (found := set(map(ColumnFinder(names).find, wanted))):
            scan = scan.select(pl.nth([index for index, name in enumerate(names) if name in found]))
        total, start, size = scan.select(pl.len()).collect().item(), 0, _FIRST_ROWS
        while start < max(1, total):
            frame = scan.slice(start, size).collect()
            table = Table.of(frame.to_dict(), path, reading, first_row=start + 1)
            start += size
            table.share_read = min(1, start / max(1, total))
            # Rows of long text or vectors are large, so the first batch sets the size of the rest.
            size = max(1_000, int(frame.height * 8 * _BATCH_CELLS / max(1, frame.estimated_size())))
            yield table
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise failure("bad-file", path, f"this is not a whole Parquet file: {str(error).splitlines()[0]}") from error
