"""Tables that a Python program hands over."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from ...diagnostics import failure
from ...plan import Reading
from ...plan.named_sets import IN_MEMORY
from ..table import Table
from .arrays import table_of_arrays
from .records import table_of_records, table_of_values


def table_in_memory(data: Any, reading: Reading) -> Table:
    """A pandas, Polars or Arrow table, a mapping of columns, a list of records, or a pair of arrays, x and y."""
    if isinstance(data, tuple) and len(data) == 2:
        data = {"x": data[0], "y": data[1]}
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, list):
        return table_of_records(data, IN_MEMORY, reading)
    if isinstance(data, Mapping) or type(data).__module__.startswith("pandas"):
        columns = {str(name): _column(str(name), values, reading) for name, values in data.items()}
        if len(set(map(len, columns.values()))) > 1:
            raise failure("bad-file", IN_MEMORY, "the columns differ in their number of rows")
        return table_of_values(columns, IN_MEMORY, reading)
    if hasattr(data, "__arrow_c_stream__"):
        return Table.of(pl.DataFrame(data).to_dict(), IN_MEMORY, reading)
    raise TypeError(f"expected a path, a table or a mapping of columns, not {type(data).__name__}")


def _column(name: str, values: Any, reading: Reading) -> pl.Series | Sequence[Any]:
    if isinstance(values, pl.Series | list | tuple):
        return values
    array = np.asarray(values)
    if array.dtype != object or array.ndim > 1:
        return table_of_arrays({name: array}, IN_MEMORY, reading).columns[name]
    gaps = (
        np.asarray(values.isna())
        if hasattr(values, "isna")
        else [it is None or (isinstance(it, float) and it != it) for it in array]
    )
    return [None if gap else value for value, gap in zip(array.tolist(), gaps, strict=True)]
