"""Frames, arrays and lists as sheets."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from decidsl.base.diagnostics import Place, SpecError, counted, error, listed
from decidsl.data.columns import column, written
from decidsl.data.engines import collected, is_lazy
from decidsl.data.outline import title
from decidsl.data.sheet import Sheet

_Columns = list[tuple[object, Any]]


def frame_sheet(name: str, data: object, names: Sequence[str]) -> Sheet:
    """Every row of `data`. If it does not name its columns, they are `names`, in order."""
    columns = _columns(name, data, names)
    if not columns:
        raise error(Place(name), "the data have no columns")
    header = tuple(title(str(key)) for key, _ in columns)
    for i, (_, values) in enumerate(columns):
        if not _is_list(values) or getattr(values, "ndim", 1) != 1:
            raise error(Place(name, 1, i + 1), f"column `{header[i]}` is not a list of values")
        if len(values) != (height := len(columns[0][1])):
            sizes = f"{counted(len(values), 'value')}, but `{header[0]}` has {height:,}"
            raise error(Place(name, 1, i + 1), f"column `{header[i]}` has {sizes}")
    cells = {i: column(_arrow(values)) for i, (_, values) in enumerate(columns)}
    return Sheet(name, header, 1, np.arange(2, height + 2), cells)


def is_polars(value: object, *kinds: str) -> bool:
    """Whether it is of one of these classes of polars, which whoever made it has then imported."""
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(value, tuple(getattr(polars, kind) for kind in kinds))


def _columns(name: str, data: Any, names: Sequence[str]) -> _Columns:
    if is_lazy(data):
        data = collected(name, data)
    if isinstance(data, pa.Table):
        return list(zip(data.column_names, data.columns, strict=True))
    if is_polars(data, "DataFrame"):
        return [(series.name, series) for series in data]
    if isinstance(data, Mapping):
        return list(data.items())
    if hasattr(data, "iloc"):
        return _pandas_columns(name, data, names)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return [(key, data[key]) for key in data.dtype.names]
    if not _is_list(data):
        hint = "give a pandas or polars frame, a dict of columns, an array or a list of rows"
        raise error(Place(name), f"a value of type `{type(data).__name__}` is not a table", hint)
    if isinstance(data, Sequence) and data and all(isinstance(row, Mapping) for row in data):
        keys = dict.fromkeys(key for row in data for key in row)
        return [(key, [row.get(key) for row in data]) for key in keys]
    return list(zip(names, _unnamed_columns(name, data, names), strict=True))


def _pandas_columns(name: str, data: Any, names: Sequence[str]) -> _Columns:
    levels = [(i, key) for i, key in enumerate(data.index.names) if key is not None]
    if data.ndim == 1:
        if not levels and data.name is None:
            return list(zip(names, _unnamed_columns(name, data, names), strict=True))
        data = data.to_frame()
    index = [(key, data.index.get_level_values(i)) for i, key in levels if key not in data.columns]
    return [*index, *data.items()]


def _unnamed_columns(name: str, data: Any, names: Sequence[str]) -> list[Any]:
    if getattr(data, "ndim", 1) > 2:
        raise error(Place(name), f"the array has {data.ndim} dimensions, and a table has two")
    if isinstance(data, np.ndarray) and data.ndim == 2:
        columns = list(np.asarray(data).T if isinstance(data, np.matrix) else data.T)
    elif not len(data):
        columns = [[] for _ in names]
    elif not _is_list(next(iter(data))):
        columns = [data]
    else:
        for row, cells in enumerate(data, 2):
            if (width := len(cells) if _is_list(cells) else 1) != len(names) or not _is_list(cells):
                raise _wrong_width(Place(name, row, min(width, len(names)) + 1), "this row has", width, names)
        columns = list(zip(*data, strict=True))
    if len(columns) != len(names):
        raise _wrong_width(Place(name), "the data have", len(columns), names)
    return columns


def _wrong_width(at: Place, subject: str, width: int, names: Sequence[str]) -> SpecError:
    hint = f"give {listed([f'`{name}`' for name in names])} in that order, or a frame with named columns"
    return error(at, f"{subject} {counted(width, 'column')}, not {len(names)}", hint)


def _is_list(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return False
    sized = isinstance(value, Iterable) and hasattr(value, "__len__")
    return isinstance(value, Sequence) or (
        sized
        and (
            getattr(value, "ndim", 0) > 0 or is_polars(value, "Series") or isinstance(value, pa.ChunkedArray)
        )
    )


def _arrow(values: Any) -> pa.Array | pa.ChunkedArray:
    """The values as they are where Arrow has their type, and else their text."""
    if isinstance(values, pa.ChunkedArray):
        return values
    kind: Any = getattr(values, "dtype", None)
    if is_polars(values, "Series"):
        foreign = kind.is_nested() or str(kind) in ("Object", "Int128", "UInt128")
        return written(values.to_list()) if foreign else values.to_arrow()
    if isinstance(kind, np.dtype):
        if kind.kind in "biufU" and kind.isnative and kind.char != "g" and not np.ma.is_masked(values):
            # Arrow would end NumPy's text at a NUL.
            return written(values.tolist()) if kind.kind == "U" else pa.array(np.asarray(values))
    elif hasattr(kind, "categories"):
        codes = getattr(values, "array", values).codes
        return pa.DictionaryArray.from_arrays(
            codes,
            column(_arrow(kind.categories)).combine_chunks(),
            mask=codes < 0,
            ordered=bool(kind.ordered),
        )
    elif hasattr(values, "array") and (kind.kind in "biuf" or kind.type is str):  # pandas' own types
        with suppress(TypeError, ValueError):
            return pa.array(values.array)
    return written(values)
