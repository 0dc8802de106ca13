"""A lazy frame as a sheet with one row for each group of rows that count alike.

The engine groups, and all judging of cells stays with the code that reads files. A measurement that only
meets fixed cuts is grouped by a grid, and its least value stands for a group once the least and the
greatest prove that no cut parts it. So rounding in the engine can cost a second pass, but never a wrong bin.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Place
from decidsl.base.frozen import frozen
from decidsl.data import engines
from decidsl.data.columns import floats
from decidsl.data.frames import frame_sheet
from decidsl.data.outline import title
from decidsl.data.sheet import Sheet
from decidsl.data.spelling import loosely
from decidsl.model.float32 import doubles_of
from decidsl.model.rationals import Floats, Indices

Cuts = Mapping[str, Collection[Fraction] | None]  # by loosely spelt column; None if every value matters

_SAMPLE, _FEW_READINGS = 100_000, 2_000  # a gauge repeats its readings, and grouping those is quickest
_MOST_STEPS = 10_000  # of a grid between a column's first and last cut
_NEAR = 1e-9  # in steps: a value this near to a line of the grid is on it, whatever floats made of it
_ROW = "_decidsl_row"


@frozen(eq=False)
class _Grid:
    cuts: Floats  # rising
    scale: float  # steps to the unit
    parted: Sequence[float] = ()  # the keys whose values must each be a group

    @staticmethod
    def through(cuts: Collection[Fraction]) -> "_Grid":
        """With a line at each cut, if a power of ten gives that in few steps."""
        points = np.unique([numerals.to_float(cut) for cut in cuts] or [0.0])
        most = _MOST_STEPS / max(float(points[-1]) - float(points[0]), 1 / _MOST_STEPS)
        bottoms = {cut.denominator for cut in cuts}
        exact = (10**n for n in range(9) if all(10**n % bottom == 0 for bottom in bottoms))
        return _Grid(points, min(float(next(exact, most)), most) or 1.0)

    @property
    def rounded(self) -> list[float]:
        """The cuts, as a float32 gives them back."""
        return sorted(set().union(*doubles_of(self.cuts.tolist())))

    def key(self, value: nw.Expr) -> nw.Expr:
        """Even on a line, and odd between two. Nulls, NaN and infinities are their own keys."""
        value = value.cast(nw.Float64)
        step = 1 / self.scale
        steps = value.clip(float(self.cuts[0]) - step, float(self.cuts[-1]) + step) * self.scale
        return (
            nw.when(value.is_finite()).then((steps + _NEAR).floor() + (steps - _NEAR).ceil()).otherwise(value)
        )

    def parts(self, least: Floats, greatest: Floats) -> Any:
        """Where a cut may lie among the values. Rounding twice, to float32, may be one step off."""
        lows, highs = np.nextafter(least, -np.inf), np.nextafter(greatest, np.inf)
        return np.searchsorted(self.cuts, lows) < np.searchsorted(self.cuts, highs, side="right")


def grouped_sheet(name: str, data: Any, cuts: Cuts, given: Sequence[str], *, numbered: bool) -> Sheet:
    """`given` names columns that have no names. If `numbered`, a group has the number of its first row."""
    with engines.running(name, data):
        data = engines.with_columns_only(data)
        schema = nw.from_native(data).collect_schema()
        empty = Sheet(name, tuple(map(title, schema)), 1, np.zeros(0, dtype=np.int64), {}).named(given)
        wanted = {i: key for i, key in enumerate(schema) if loosely(empty.header[i]) in cuts}
        if not wanted:
            return empty
        if any(schema[key].is_nested() or schema[key] == nw.Object for key in wanted.values()):
            return frame_sheet(name, data, ()).named(given)
        titles = [loosely(empty.header[i]) for i in wanted]
        cut = {
            i: cut_values
            for i, text in zip(wanted, titles, strict=True)
            if (cut_values := cuts[text]) is not None
            and titles.count(text) == 1
            and _is_measured(data, wanted[i], schema)
        }
        grids = {i: _Grid.through(cut_at) for i, cut_at in cut.items()}
        frame = nw.from_native(engines.with_row_numbers(data, _ROW) if numbered else data)
        groups = _groups(name, frame, wanted, grids, numbered)
        if parted := _parted(groups, grids):
            groups = _groups(name, frame, wanted, grids | parted, numbered)
    ceilings.CELLS.check(len(groups) * len(wanted), Place(name))
    return replace(
        empty,
        rows=_numbers(groups, "row") + 1 if numbered else groups.rows,
        cells={i: groups.cells[groups.column(f"value{i}")] for i in wanted},
        repeats=_numbers(groups, "count"),
        coarse=frozenset(grids),
    )


def _is_measured(data: Any, key: str, schema: Any) -> bool:
    """Whether a column has numbers, and seemingly many different ones."""
    if not (schema[key].is_float() or schema[key].is_integer()):
        return False
    top = engines.first_rows(nw.from_native(data).select(key).to_native(), _SAMPLE)
    return bool(nw.from_native(top)[key].n_unique() > _FEW_READINGS)


def _groups(
    name: str, frame: Any, wanted: Mapping[int, str], grids: Mapping[int, _Grid], numbered: bool
) -> Sheet:
    keys = {f"value{i}": nw.col(key) for i, key in wanted.items() if i not in grids}
    schema = frame.collect_schema()
    inputs = {}
    aggregates = [nw.len().alias("count")]
    for i, grid in grids.items():
        value = inputs[f"input{i}"] = nw.col(wanted[i])
        key = keys[f"key{i}"] = grid.key(value)
        if schema[wanted[i]] == nw.Float64:  # these count as another value, so no group may hide them
            keys[f"rounded{i}"] = nw.when(value.is_in(grid.rounded)).then(value).otherwise(0)
        if grid.parted:
            keys[f"exact{i}"] = nw.when(key.is_in(grid.parted)).then(value).otherwise(0)
        aggregates += [
            nw.col(f"input{i}").min().alias(f"value{i}"),
            nw.col(f"input{i}").max().alias(f"most{i}"),
        ]
    if numbered:
        inputs["number"] = nw.col(_ROW)
        aggregates.append(nw.col("number").min().alias("row"))
    groups = frame.select(**keys, **inputs).group_by(list(keys)).agg(*aggregates)
    # Engines give the groups in any order, and a split must find them again in the same.
    table = nw.from_native(engines.computed(groups.to_native()))
    return frame_sheet(name, table.sort("row" if numbered else list(keys)).to_native(), ())


def _parted(groups: Sheet, grids: Mapping[int, _Grid]) -> dict[int, _Grid]:
    """The grids that put values from both sides of a cut into one group."""
    found = {}
    for i, grid in grids.items():
        least, greatest, keys = (
            groups.cells[groups.column(f"{part}{i}")] for part in ("value", "most", "key")
        )
        several = np.asarray(least) < np.asarray(greatest)
        if (parted := several & grid.parts(floats(least), floats(greatest))).any():
            found[i] = replace(grid, parted=np.unique(floats(keys)[parted]).tolist())
    return found


def _numbers(groups: Sheet, column: str) -> Indices:
    return np.asarray(groups.cells[groups.column(column)]).astype(np.int64)
