"""Frames, arrays and lists as sheets, and typed values as the shortest text that gives them back."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np
import polars as pl

from decidsl import numerals
from decidsl.data.outline import numbered, title
from decidsl.data.sheet import Sheet
from decidsl.diagnostics import Place, SpecError, counted, error, listed

MIDNIGHT = " 00:00:00"

_NULLS = {"NoneType", "NAType", "NaTType", "MaskedConstant"}  # by name, as pandas may not be installed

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
    texts = {i: _column_text(values) for i, (_, values) in enumerate(columns)}
    return Sheet(name, header, 1, numbered(texts, 2, len(texts[0])))


def series_text(values: pl.Series) -> pl.Series:
    kind = values.dtype
    if kind in (pl.Float32, pl.Float64):
        text = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif kind.is_float():
        return _cells_text(values.to_numpy())
    elif isinstance(kind, pl.Datetime):
        pattern = "%Y-%m-%d %H:%M:%S%.f" + ("%:z" if kind.time_zone else "")
        text = values.dt.to_string(pattern).str.strip_suffix(MIDNIGHT)
    elif kind.is_nested() or kind in (pl.Object, pl.Binary, pl.Duration, pl.Time):
        return _cells_text(values.to_list())
    else:
        text = values.cast(pl.String)
    return text.fill_null("")


def _columns(name: str, data: Any, names: Sequence[str]) -> _Columns:
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    if isinstance(data, pl.DataFrame):
        return [(column.name, column) for column in data]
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
    return isinstance(value, Sequence | pl.Series) or (sized and getattr(value, "ndim", 0) > 0)


def _column_text(values: Any) -> pl.Series:
    if isinstance(values, pl.Series):
        return series_text(values)
    kind = getattr(values, "dtype", None)
    if isinstance(kind, np.dtype):
        if kind.kind in "biufU" and kind.isnative and kind.char not in "eg" and not np.ma.is_masked(values):
            return series_text(pl.Series(np.asarray(values)))
    elif hasattr(getattr(values, "array", None), "__arrow_array__"):  # pandas' nullable and text types
        with suppress(TypeError, ValueError):
            if kind.kind in "biufU" or kind.type is str:  # type: ignore[union-attr]
                return series_text(pl.Series(values.array.__arrow_array__()))
    elif hasattr(kind, "categories"):
        labels = pl.concat([pl.Series([""]), _column_text(values.dtype.categories).alias("")])
        return labels.gather(getattr(values, "array", values).codes.astype(np.int64) + 1)
    return _cells_text(values)


def _cells_text(values: Iterable[object]) -> pl.Series:
    return pl.Series(
        [value if type(value) is str else _cell_text(value) for value in values], dtype=pl.String
    )


def _cell_text(value: object) -> str:
    if type(value).__name__ in _NULLS:
        return ""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int):
        return numerals.whole(value)
    if isinstance(value, float | np.floating | Decimal):
        return "" if str(value).lower() == "nan" else str(value).removesuffix(".0")
    if isinstance(value, np.datetime64):
        return _cell_text(value.astype("datetime64[us]").item())
    if isinstance(value, datetime):
        return str(value).removesuffix(MIDNIGHT)
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
