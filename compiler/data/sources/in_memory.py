"""Tables that a Python program hands over."""

from collections.abc import Mapping, Sequence, Sized
from typing import Any

import numpy as np
import polars as pl

from ...common.diagnostics import failure
from ...plan import Reading
from ...plan.origins import IN_MEMORY
from ..table import Table
from .arrays import series_of_array
from .records import table_of_records
from .values import refuse_twins, table_of_values, zone_name


def table_in_memory(data: Any, reading: Reading) -> Table:
    """A pandas, Polars or Arrow table, a mapping of columns, one record or a list of them, or arrays x and y."""
    if isinstance(data, tuple) and len(data) == 2:
        data = {"x": data[0], "y": data[1]}
    if isinstance(data, np.ndarray | np.void) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if _is_pandas(data) and data.ndim == 1:
        is_column = isinstance(data.name, str) and data.index.dtype.kind in "iuM"
        data = data.to_frame() if is_column else [data]
    if isinstance(data, Mapping) and not all(map(_holds_rows, data.values())):
        data = [data]
    if isinstance(data, list):
        return table_of_records(list(map(_record, data)), IN_MEMORY, reading)
    if isinstance(data, Mapping):
        return _table_of_columns(list(data.items()), reading)
    if _is_pandas(data):
        return _table_of_frame(data, reading)
    if hasattr(data, "__arrow_c_stream__"):
        refuse_twins(getattr(data, "column_names", ()), IN_MEMORY)
        return Table.of(pl.DataFrame(data).to_dict(), IN_MEMORY, reading)
    raise TypeError(f"expected a path, a table or a mapping of columns, not {type(data).__name__}")


def _is_pandas(data: object) -> bool:
    return any(kind.__module__.startswith("pandas") for kind in type(data).__mro__) and hasattr(data, "items")


def _holds_rows(values: object) -> bool:
    return (
        isinstance(values, Sized) and not isinstance(values, str | bytes | Mapping) and getattr(values, "ndim", 1) > 0
    )


def _record(record: Any) -> Any:
    if (type(record) is dict and set(map(type, record)) <= {str}) or not hasattr(record, "items"):
        return record
    pairs = [(str(name), value) for name, value in record.items()]
    refuse_twins((name for name, _ in pairs), IN_MEMORY)
    return dict(pairs)


def _table_of_frame(frame: Any, reading: Reading) -> Table:
    """A named index is no data, but can be asked for by its name."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = _table_of_columns([*frame.items(), *((it, frame.index.get_level_values(it)) for it in levels)], reading)
    table.bookkeeping.update(map(str, levels))
    return table


def _table_of_columns(pairs: Sequence[tuple[object, Any]], reading: Reading) -> Table:
    refuse_twins((str(name) for name, _ in pairs), IN_MEMORY)
    columns = {str(name): _column(str(name), values) for name, values in pairs}
    if len(set(map(len, columns.values()))) > 1:
        raise failure("bad-file", IN_MEMORY, "the columns differ in their number of rows")
    return table_of_values(columns, IN_MEMORY, reading)


def _column(name: str, values: Any) -> pl.Series | Sequence[Any]:
    if isinstance(values, pl.Series | list | tuple):
        return values
    if type(values).__module__.startswith("pyarrow"):
        return pl.Series(values)
    if hasattr(values, "isna") and not isinstance(getattr(values, "dtype", np.dtype(object)), np.dtype):
        return _extension_column(name, values)
    array = np.asarray(values)
    return list(array) if array.dtype == object and array.ndim == 1 else series_of_array(name, array, IN_MEMORY)


def _extension_column(name: str, values: Any) -> pl.Series | Sequence[Any]:
    """One of pandas's own types. NumPy would turn whole numbers with a gap into floats, which lose digits."""
    kind = getattr(values.dtype, "numpy_dtype", np.dtype(object))
    if kind.kind in "iuf":
        numbers = series_of_array(name, values.to_numpy(dtype=kind, na_value=0), IN_MEMORY)
        return numbers.set(pl.Series(np.asarray(values.isna())), None)
    if zone := zone_name(getattr(values.dtype, "tz", None)):
        instants = series_of_array(name, values.to_numpy(dtype="datetime64[us]"), IN_MEMORY)
        return instants.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return [None if gap else cell for cell, gap in zip(values.astype(object).tolist(), values.isna(), strict=True)]
