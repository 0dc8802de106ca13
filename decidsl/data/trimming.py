"""Takes the units and totals off a table or a file of cases, where they could not be read as data."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from decidsl.base.diagnostics import Diagnostic, Place
from decidsl.base.frozen import frozen
from decidsl.data import margins
from decidsl.data.grid import HEADER, Grid
from decidsl.data.labels import UNKNOWN, match, spellings
from decidsl.data.layouts import Layout
from decidsl.model.axes import Axis

_FEW_COLUMNS = 50  # enough to tell a row of units by


@frozen(eq=False)
class Trimmed:
    layout: Layout
    warnings: tuple[Diagnostic, ...] = ()


def trimmed(layout: Layout, axes: Sequence[Axis], sums_to_one: Collection[str]) -> Trimmed:
    """The layout without its units and totals. Along the axes that sum to 1, a total is never a label."""
    grid = layout.grid
    warnings = []
    values = layout.value_columns
    rows = np.arange(len(grid))
    columns: Sequence[int] = range(len(grid.header))

    def tidy(cells: Sequence[str]) -> list[str]:
        return spellings(list(cells), (), grid.marks)

    def is_margin(labels: dict[Axis, str], at: Place, what: str) -> bool:
        for axis, text in labels.items():
            unknown = axis.labels and match([text], axis, grid.marks)[0] == UNKNOWN
            if unknown or (not axis.labels and axis.name in sums_to_one and margins.says_total(text)):
                warnings.append(margins.left_out(at, what))
                return True
        for axis, text in labels.items():
            if not axis.labels and margins.name_totals([text]):
                raise margins.label_or_margin(at, text, axis.name, "totals")
        return False

    if len(rows) > 1 and _starts_with_units(layout, axes):
        warnings.append(margins.left_out(grid.place(0, values[0]), margins.UNITS))
        rows = rows[1:]
    labels = {a: tidy([grid.cell(-1, layout.columns[a.name])])[0] for a in axes if a.name in layout.columns}
    if margins.name_totals(labels.values()) and _end_in_sums(grid.cells(rows, values).T, grid):
        rows = rows[: len(rows) - is_margin(labels, grid.place(int(rows[-1]), 0), margins.TOTALS)]
    labels = {axis: tidy([grid.header[values[-1]]])[0] for axis in axes if axis.name not in layout.columns}
    sums = margins.name_totals(labels.values()) and _end_in_sums(grid.cells(rows, values), grid)
    if sums and is_margin(labels, grid.place(HEADER, values[-1]), "this column holds totals"):
        columns = [column for column in columns if column != values[-1]]
    if (len(rows), len(columns)) == (len(grid), len(grid.header)):
        return Trimmed(layout, tuple(warnings))
    moved = {name: columns.index(column) for name, column in layout.columns.items()}
    return Trimmed(Layout(grid.part(rows, columns), moved), tuple(warnings))


def _starts_with_units(layout: Layout, axes: Sequence[Axis]) -> bool:
    """Whether the first row holds units. One that has a label is faulty data instead."""
    grid = layout.grid
    labels = list(layout.columns.values())
    few = [*labels, *layout.value_columns[:_FEW_COLUMNS]]
    first, second = (spellings(list(grid.cells([row], few)[0]), (), grid.marks) for row in (0, 1))
    return margins.are_units(first, second, grid.marks) and all(
        not (text := grid.cell(0, column))
        or (
            match([text], axis, grid.marks)[0] == UNKNOWN
            if axis.labels
            else margins.is_dash(text) or margins.is_number(below, grid.marks)
        )
        for axis in axes
        if (column := layout.columns.get(axis.name)) is not None
        for below in [grid.cell(1, column)]
    )


def _end_in_sums(lines: NDArray[np.object_], grid: Grid) -> bool:
    codes = np.arange(lines.shape[1])
    at = grid.place(HEADER, 0)
    return all(margins.ends_in_sum(line.tolist(), codes, grid.marks, at) for line in lines)
