"""Tables whose columns have types: Parquet, Feather, NumPy files, and arrays and data frames in memory."""

from collections.abc import Mapping
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ilb.io import limits
from ilb.io.tables.table import Expected, Table


def read_parquet(table: Table, stream: IO[bytes], expected: Expected) -> Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(stream)
    names = file.schema_arrow.names
    expected.check_size(table.name, file.metadata.num_rows, len(names))
    kept = [names[c] for c in expected.keep(names)] if expected.keep else None
    return _from_arrow(table, file.read(kept, use_threads=False), expected)


def read_feather(table: Table, stream: IO[bytes], expected: Expected) -> Table:
    return _from_arrow(table, pa.ipc.open_file(stream).read_all(), expected)


def read_npy(table: Table, stream: IO[bytes], expected: Expected) -> Table:
    try:
        array = np.lib.format.read_array(stream, allow_pickle=False)
    except (ValueError, MemoryError) as error:
        table.fail(
            f"the array is damaged or cut short, or holds pickled objects, which ilb never loads ({error})"
        )
    return from_memory(table, array, expected)


def from_memory(table: Table, data: Any, expected: Expected) -> Table:
    if (
        hasattr(data, "__arrow_c_stream__")
        and hasattr(data, "columns")
        and not isinstance(data, pd.DataFrame)
    ):
        return _from_arrow(table, pa.table(data), expected)
    try:
        frame, table.headed = _frame(data)
    except (ValueError, TypeError) as error:
        table.fail(f"not a table ({error})")
    expected.check_size(table.name, *frame.shape)
    index = frame.index
    if any(name is not None for name in index.names) or not index.equals(pd.RangeIndex(len(frame))):
        table.headed = True
        for level, name in enumerate(index.names):
            _add(table, "" if name is None else str(name), _array(index.get_level_values(level)))
    for position, name in enumerate(frame.columns):
        _add(table, str(name) if table.headed else "", _array(frame.iloc[:, position]))
    return table


def _frame(data: Any) -> tuple[pd.DataFrame, bool]:
    """A data frame, and whether its columns have names."""
    if isinstance(data, pd.Series):
        data = data.to_frame()
    elif isinstance(data, Mapping) or (
        isinstance(data, list | tuple) and data and isinstance(data[0], Mapping)
    ):
        data = pd.DataFrame(data)
    if isinstance(data, pd.DataFrame):
        return data, not data.columns.equals(pd.RangeIndex(data.shape[1]))
    if np.ma.is_masked(data):
        raise ValueError("some values are masked")
    array = np.asarray(data)
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        # Or a missing value among words would become the word "nan".
        array = np.asarray(data, dtype=object)
    if array.dtype.names:
        return pd.DataFrame(
            {
                name: list(array[name]) if array[name].ndim > 1 else _native(array[name])
                for name in array.dtype.names
            }
        ), True
    if array.ndim not in (1, 2):
        raise ValueError(f"it has {array.ndim} dimensions, not 1 or 2")
    if array.ndim == 2 and array.shape[1] > limits.COLUMNS:
        raise ValueError(f"it has {array.shape[1]:,} columns, but the limit is {limits.COLUMNS:,}")
    return pd.DataFrame(_native(array), copy=False), False


def _native(array: Any) -> Any:
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _array(values: Any) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError):
        return pa.array(
            [None if v is None or v is pd.NA or v != v else str(v) for v in map(_scalar, values)], pa.string()
        )


def _scalar(value: Any) -> Any:
    return str(value) if isinstance(value, np.ndarray) else value


def _from_arrow(table: Table, data: pa.Table, expected: Expected) -> Table:
    expected.check_size(table.name, data.num_rows, data.num_columns)
    data.validate(full=True)
    # pandas stores an evenly spaced index as a description, not as a column.
    for index in (data.schema.pandas_metadata or {}).get("index_columns", []):
        if isinstance(index, dict) and (index["name"] or (index["start"], index["step"]) != (0, 1)):
            labels = range(index["start"], index["stop"], index["step"])
            if len(labels) == data.num_rows:
                _add(
                    table,
                    str(index["name"] or ""),
                    pa.array(np.arange(labels.start, labels.stop, labels.step)),
                )
    for name, cells in zip(data.column_names, data.columns, strict=True):
        _add(table, name, cells)
    return table


def _add(table: Table, name: str, cells: Any) -> None:
    """Adds a column of numbers, truth values, times or text. A vector or struct becomes several."""
    kind, types = cells.type, pa.types
    if types.is_dictionary(kind):
        return _add(table, name, cells.cast(kind.value_type))
    if types.is_struct(kind):
        for n in range(kind.num_fields):
            _add(table, f"{name}.{kind.field(n).name}", pc.struct_field(cells, [n]))
        return None
    if types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind):
        sizes = pc.list_value_length(cells).fill_null(0).to_numpy()
        if sizes.max(initial=0) > limits.COLUMNS:
            table.fail(f"the lists in {name!r} are longer than {limits.COLUMNS:,}, the limit")
        flat, starts = pc.list_flatten(cells), np.cumsum(sizes) - sizes
        for n in range(sizes.max(initial=0)):
            _add(table, f"{name}[{n}]", flat.take(pa.array(starts + n, mask=sizes <= n)))
        return None
    if types.is_float16(kind):
        cells = cells.cast(pa.float32())
    elif not (
        types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind) or types.is_temporal(kind)
    ):
        try:
            cells = cells.cast(pa.string())
        except pa.ArrowException:
            cells = pa.array([None if cell is None else str(cell) for cell in cells.to_pylist()], pa.string())
        cells = pc.utf8_trim_whitespace(cells.fill_null(""))
    return table.add(name, len(table.columns), cells)
