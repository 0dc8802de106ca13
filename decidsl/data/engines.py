"""Lazy frames of polars, DuckDB and Dask: the little that narwhals leaves to each engine."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from decidsl.base.diagnostics import Place, SpecError, error

# Whoever made such a frame has imported its module.
_FRAMES = {"polars": "LazyFrame", "duckdb": "DuckDBPyRelation", "dask.dataframe": "DataFrame"}


def is_lazy(data: object) -> bool:
    return _engine(data) is not None


def collected(name: str, data: Any) -> Any:
    """All the rows, as a table in memory."""
    with running(name, data):
        return computed(data)


def computed(data: Any) -> Any:
    match _engine(data):
        case "polars":
            return data.collect(engine="streaming")
        case "dask":
            return data.compute()
    return data.to_arrow_table()


def first_rows(data: Any, count: int) -> Any:
    """The first rows, as a table in memory."""
    if _engine(data) != "dask":
        return computed(data.limit(count))
    # Dask's own `head` reads a fixed number of partitions and holds them all, and a filter may empty some.
    partitions = 1
    while True:
        top = data.partitions[:partitions].compute()
        if len(top) >= count or partitions >= data.npartitions:
            return top.head(count)
        partitions *= 2


def with_columns_only(data: Any) -> Any:
    """The frame with a named index as a column, and text for each column's name, as for pandas."""
    if _engine(data) != "dask":
        return data
    data = data if data.index.name in (None, *data.columns) else data.reset_index()
    return data.rename(columns={key: str(key) for key in data.columns})


def with_row_numbers(data: Any, column: str) -> Any:
    """Numbers the rows from 1, in the engine's order, which narwhals does not promise to keep."""
    match _engine(data):
        case "polars":
            return data.with_row_index(column, offset=1)
        case "dask":
            ones = data.assign(**{column: 1})
            return ones.assign(**{column: ones[column].cumsum()})
    return data.project(f'*, row_number() over () as "{column}"')


@contextmanager
def running(name: str, data: object) -> Iterator[None]:
    """Turns an engine's failure into one plain error."""
    engine = _engine(data)
    try:
        yield
    except (SpecError, MemoryError):
        raise
    except Exception as fault:
        cause = str(fault).strip().partition("\n")[0] or type(fault).__name__
        lacking = isinstance(fault, ImportError) or (engine == "dask" and not find_spec("narwhals_dask"))
        hint = (
            f"install what it needs with `pip install 'decidsl[{engine}]'`"
            if lacking and engine != "polars"
            else None
        )
        raise error(Place(name), f"{engine} could not compute this frame: {cause}", hint) from fault


def _engine(data: object) -> str | None:
    for module, kind in _FRAMES.items():
        if isinstance(data, getattr(sys.modules.get(module), kind, ())):
            return module.partition(".")[0]
    return None
