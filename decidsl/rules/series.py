"""Decisions in the kind of container that their rows came in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from decidsl.base import numerals
from decidsl.data.frames import is_polars
from decidsl.model.sets import SetKind, members_of
from decidsl.model.unseen import NO_DECISION
from decidsl.model.words import zero_twins
from decidsl.rules.rows import DECISION, Decided


def series_like(
    rows: Any, decided: Decided, labels: Sequence[str], *, typed: bool, sets: SetKind | None = None
) -> Any:
    """The decisions as a Series or a list, like `rows`. Every batch of one rule gets the same type."""
    if typed and sets:
        found = np.fromiter((None, *(_typed_set(sets, label) for label in labels)), object)
        return _objects_like(rows, found[decided.decisions - NO_DECISION].tolist())
    typed = typed and not zero_twins(labels)
    values = [_typed(label) if typed else label for label in labels]
    kinds = set(map(type, values))
    places = decided.decisions - NO_DECISION
    long = any(isinstance(value, int) and value.bit_length() > 53 for value in values)
    if long or (len(kinds) > 1 and kinds != {int, float}):  # Arrow has no type for these
        return _objects_like(rows, np.array([None, *values], dtype=object)[places].tolist())
    decisions = pa.array([None, *values], pa.large_string() if str in kinds else None).take(places)
    if _is_polars(rows):
        import polars

        return polars.Series(DECISION, decisions)
    if hasattr(rows, "iloc"):
        import pandas

        nullable = {pa.int64(): pandas.Int64Dtype(), pa.bool_(): pandas.BooleanDtype()}
        series = decisions.to_pandas(types_mapper=nullable.get)
        return series.set_axis(rows.index).rename(DECISION)
    return decisions.to_pylist()


def _objects_like(rows: Any, decisions: list[object]) -> Any:
    if _is_polars(rows):
        import polars

        return polars.Series(DECISION, decisions, dtype=polars.Object)
    if hasattr(rows, "iloc"):
        import pandas

        return pandas.Series(decisions, rows.index, dtype=object, name=DECISION)
    return decisions


def _is_polars(rows: Any) -> bool:
    return is_polars(rows, "DataFrame", "LazyFrame", "Series")


def _typed_set(kind: SetKind, label: str) -> object:
    """A subset as a frozenset, or an interval as a pair. A plan's `observe x` stays as it is."""
    if (members := members_of(kind, label)) is None:
        return label
    if kind == "subsets":
        return frozenset(map(_typed, members))
    return tuple(map(_typed, members))


def _typed(label: str) -> bool | int | float | str:
    if truth := numerals.truth(label):
        return truth == "1"
    value = numerals.label_value(label)
    return label if value is None else int(value) if value.denominator == 1 else numerals.to_float(value)
