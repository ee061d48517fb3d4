"""An open source of rows."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from ..common.diagnostics import failure
from ..plan import Reading
from .columns.cells import Cells, Readings
from .columns.profile import Profile
from .sampling import Sampling, read_or_sample
from .sources import comes_in_batches, read_source
from .table import SourceTables

_MOST_PREPARED = 12


class DataSource:
    """Each column is read at most once. With `sampling`, the rows are a sample of a large source."""

    def __init__(
        self,
        tables: SourceTables,
        sampling: Sampling | None = None,
        read_whole: Callable[[], SourceTables] | None = None,
        readings: Readings | None = None,
    ) -> None:
        """`read_whole` is given for files that can also be read a batch at a time."""
        self.tables = tables
        self.cells = Cells(tables.rows, readings)
        self.columns = Profile(self.cells)
        self.sampling = sampling
        self.read_whole = read_whole
        self.prepared: deque[tuple[object, Any]] = deque(maxlen=_MOST_PREPARED)
        if not len(tables.rows):
            raise failure("no-rows", tables.rows.files[0], "the data has no rows")

    @classmethod
    def of_files(cls, source: str, reading: Reading) -> "DataSource":
        if not comes_in_batches(source):
            return cls(read_source(source, reading))
        table, sampling = read_or_sample(source, reading)
        return cls(SourceTables(table), sampling, lambda: read_source(source, reading))

    @property
    def rows(self) -> int:
        return self.sampling.rows if self.sampling else len(self.cells.table)

    @cached_property
    def whole(self) -> "DataSource":
        return DataSource(self.read_whole()) if self.sampling and self.read_whole else self

    def read_by(self, columns: Sequence[str], readings: Readings | None) -> "DataSource":
        """With those columns under a stored plan's names for them."""
        tables = replace(self.tables, rows=self.tables.rows.needing(columns))
        return DataSource(tables, self.sampling, self.read_whole, readings)
