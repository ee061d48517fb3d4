"""An open source of rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from ..diagnostics import failure
from ..plan import Reading
from .cells import Cells
from .clues import Clues
from .large import Sampling, read_or_sample
from .profile import Profile
from .sources import comes_in_batches, read_source
from .table import SourceTables


class DataSource:
    """Each column is read at most once. With `sampling`, the rows are a sample of a large source."""

    def __init__(
        self,
        tables: SourceTables,
        sampling: Sampling | None = None,
        read_whole: Callable[[], SourceTables] | None = None,
    ) -> None:
        """`read_whole` is given for files that can also be read a batch at a time."""
        self.cells = Cells(tables.rows)
        self.columns = Profile(self.cells)
        self.clues = Clues(self.cells, self.columns)
        self.test = tables.test
        self.sampling = sampling
        self.read_whole = read_whole
        self.prepared: list[tuple[object, Any]] = []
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
