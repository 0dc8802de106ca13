"""The corner of a wide table's header, where it is empty or has the form `height \\ weight`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from decidsl.base.diagnostics import error, listed
from decidsl.data.grid import HEADER, Grid
from decidsl.data.labels import UNKNOWN, match, spellings
from decidsl.data.spelling import loosely
from decidsl.model.axes import Axis
from decidsl.model.rationals import Mask

_MOST_AXES = 5  # whose orders are tried


def with_corner(grid: Grid, axes: Sequence[Axis]) -> Grid:
    """The same table, with the axes that label its rows named in its header."""
    leading = len(axes) - 1
    if not 0 < leading < min(len(grid.header), _MOST_AXES):
        return grid
    names = {loosely(word): axis for axis in axes for word in (axis.column, axis.name)}
    rows, _, across = (part.strip() for part in grid.titles[leading - 1].partition("\\"))
    if loosely(rows) in names and across:
        corner = [*grid.titles[: leading - 1], rows]
        if names.get(loosely(across)) in (None, *(names.get(loosely(name)) for name in corner)):
            others = [f"`{axis.column}`" for axis in axes if axis not in map(names.get, map(loosely, corner))]
            message = f"`{across}` is not the axis that runs across this table"
            raise error(grid.place(HEADER, leading - 1), message, f"write {listed(others, joint='or')} there")
        return _named(grid, corner)
    if leading == 1 and (axis := names.get(loosely(grid.titles[0]))) and _runs_across(axis, grid):
        return _named(grid, [other.column for other in axes if other is not axis])
    if any(grid.header[:leading]) or any(loosely(title) in names for title in grid.titles[leading:][:1000]):
        return grid
    return _named(grid, [axis.column for axis in _row_axes(grid, axes)])


def _runs_across(axis: Axis, grid: Grid) -> bool:
    """Whether the corner names the labels beside it, as on a slide: all of those fit, and none below it."""

    def fit(cells: Sequence[str]) -> Mask:
        found = match(spellings(list(dict.fromkeys(cells)), (), grid.marks), axis, grid.marks)
        return np.asarray(found != UNKNOWN)

    below = grid.cells(np.arange(len(grid)), [0]).ravel().tolist()
    if not axis.labels or fit(below[:1]).any():  # the usual table; cells that do not fit are slow to match
        return False
    return bool(fit(grid.header[1:]).all() and not fit(below).any())


def _row_axes(grid: Grid, axes: Sequence[Axis]) -> Sequence[Axis]:
    """The one way to give the axes to the first columns and the header that fits their labels.

    If none fits, it is the one that comes nearest, so that the error points at the label that does not.
    """
    leading = len(axes) - 1
    lines = [grid.cells(np.arange(len(grid)), [column]).ravel().tolist() for column in range(leading)]
    texts = [spellings(list(dict.fromkeys(line)), (), grid.marks) for line in (*lines, grid.header[leading:])]

    def fit(order: Sequence[Axis]) -> float:
        known = (
            match(cells, axis, grid.marks) != UNKNOWN
            for cells, axis in zip(texts, order, strict=True)
            if axis.labels
        )
        return sum(float(each.mean()) for each in known)

    fits = {order: fit(order) for order in permutations(axes)}
    best = [order for order, share in fits.items() if share == max(fits.values())]
    if len(best) > 1:
        ways = listed([f"`{' '.join(axis.column for axis in order[:-1])}`" for order in best], joint="or")
        message = "this table has no corner cell, and its labels do not show which axis labels the rows"
        raise error(grid.place(HEADER, 0), message, f"start the header with {ways}")
    return best[0][:-1]


def _named(grid: Grid, corner: Sequence[str]) -> Grid:
    count = len(corner)
    return replace(grid, header=(*corner, *grid.header[count:]), titles=(*corner, *grid.titles[count:]))
