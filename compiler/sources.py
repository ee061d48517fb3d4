"""Opens the data that a plan names."""

from typing import TYPE_CHECKING, Any

from .diagnostics import MlpError, failure
from .plan import DataPlan
from .plan.named_sets import IN_MEMORY, is_named_set

if TYPE_CHECKING:
    from .data.source import DataSource


class Sources:
    """A named set is loaded only with `download`, since that needs TensorFlow."""

    def __init__(self, download: bool = False) -> None:
        self.download = download

    def open(self, data: DataPlan, table: Any = None) -> "DataSource":
        from .data.source import DataSource
        from .data.table import SourceTables

        assert data.source is not None
        if data.source == IN_MEMORY:
            from .data.sources.in_memory import table_in_memory

            if table is None:
                raise failure(
                    "needs-data", IN_MEMORY, "this plan's rows came from Python", "pass them again, as `data`"
                )
            return DataSource(SourceTables(table_in_memory(table, data.reading)))
        if not is_named_set(data.source):
            return DataSource.of_files(data.source, data.reading)
        from .backend.named_sets import load_named_set

        return DataSource(load_named_set(data.source, data.reading))


class SourceCache(Sources):
    """For a spec that is compiled again and again. It keeps the last source until one of its files changes."""

    def __init__(self, download: bool = False) -> None:
        super().__init__(download)
        self._key: object = None
        self._kept: DataSource | MlpError | None = None

    def open(self, data: DataPlan, table: Any = None) -> "DataSource":
        from .data.sources import file_stamps

        stored = data.source and data.source != IN_MEMORY and not is_named_set(data.source)
        key = (data.source, data.reading, id(table), file_stamps(data.source) if stored and data.source else None)
        if key != self._key or self._kept is None:
            try:
                self._kept = super().open(data, table)
            except MlpError as error:
                self._kept = error
            self._key = key
        if isinstance(self._kept, MlpError):
            raise MlpError(self._kept.diagnostics)
        return self._kept
