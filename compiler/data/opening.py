"""Opens the data that a plan names."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..common.diagnostics import MlpError, failure
from ..plan import DataPlan, Reading
from ..plan.origins import IN_MEMORY, Files, NamedSet

if TYPE_CHECKING:
    from .source import DataSource
    from .table import SourceTables

NamedSetLoader = Callable[[str, Reading], "SourceTables"]


class Sources:
    """Named sets need TensorFlow, so only a caller that is about to train passes their loader."""

    def __init__(self, load_named_set: NamedSetLoader | None = None) -> None:
        self.load_named_set = load_named_set

    def open(self, data: DataPlan, table: Any = None) -> "DataSource":
        from .source import DataSource
        from .table import SourceTables

        match data.origin:
            case Files(path):
                return DataSource.of_files(path, data.reading)
            case NamedSet(name):
                assert self.load_named_set is not None
                return DataSource(self.load_named_set(name, data.reading))
            case _ if table is None:
                message = "this plan's rows came from Python"
                raise failure("needs-data", IN_MEMORY, message, "pass them again, as `data`")
            case _:
                from .sources.in_memory import table_in_memory

                return DataSource(SourceTables(table_in_memory(table, data.reading)))


class SourceCache(Sources):
    """For a spec that is compiled again and again. It keeps the last source until one of its files changes."""

    def __init__(self, load_named_set: NamedSetLoader | None = None) -> None:
        super().__init__(load_named_set)
        self._key: object = None
        self._kept: DataSource | MlpError | None = None

    def open(self, data: DataPlan, table: Any = None) -> "DataSource":
        from .sources import file_stamps

        stamps = file_stamps(origin.path) if isinstance(origin := data.origin, Files) else None
        key = (origin, data.reading, id(table), stamps)
        if key != self._key or self._kept is None:
            try:
                self._kept = super().open(data, table)
            except MlpError as error:
                self._kept = error
            self._key = key
        if isinstance(self._kept, MlpError):
            raise MlpError(self._kept.diagnostics)
        return self._kept
