"""The wide and long layouts of a table: from a grid of text to an exact array over its axes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import field
from functools import cached_property
from itertools import filterfalse

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Place, SpecError, did_you_mean, error
from decidsl.base.frozen import frozen
from decidsl.data.corners import with_corner
from decidsl.data.grid import HEADER, Grid
from decidsl.data.labels import UNKNOWN, match, second_reading, spellings, unknown_label
from decidsl.data.margins import label_or_margin, says_total
from decidsl.data.numbers import read_amounts, why_no_number
from decidsl.data.spelling import loosely
from decidsl.model.axes import Axis, labels_at
from decidsl.model.rationals import Indices, Rationals, check_size, total


@frozen(eq=False)
class Layout:
    """The column of each axis that labels the rows. An axis that has none runs across the others."""

    grid: Grid
    columns: dict[str, int]
    # For each axis whose labels come from several places, the file that first has each.
    files: dict[str, Mapping[str, str]] = field(default_factory=dict)

    @cached_property
    def value_columns(self) -> list[int]:
        return list(np.delete(np.arange(len(self.grid.header)), list(self.columns.values())).tolist())

    def written(self, axis: str) -> list[str]:
        """The cells that hold an axis's labels."""
        if axis in self.columns:
            return list(self.grid.cells(np.arange(len(self.grid)), [self.columns[axis]]).ravel().tolist())
        cells = list(self.grid.header)
        for column in sorted(self.columns.values(), reverse=True):
            del cells[column]
        return cells

    def labels(self, axis: str) -> tuple[list[str], Indices]:
        """The different labels written for an axis, and which of them each row or column has."""
        cells = self.written(axis)
        codes = {text: code for code, text in enumerate(dict.fromkeys(cells))}
        which = np.fromiter(map(codes.__getitem__, cells), dtype=np.int64, count=len(cells))
        return spellings(list(codes), (), self.grid.marks), which

    def place(self, axis: str, index: int) -> Place:
        if axis in self.columns:
            return self.grid.place(index, self.columns[axis])
        return self.grid.place(HEADER, self.value_columns[index])


@frozen(eq=False)
class Table:
    """`origins` tells which value cell of the layout each number came from; -1 for none."""

    numbers: Rationals
    origins: Indices
    layout: Layout

    def place(self, origin: int) -> Place:
        columns = self.layout.value_columns
        row, column = divmod(origin, len(columns))
        return (
            self.layout.grid.place(row, columns[column]) if origin >= 0 else self.layout.grid.place(HEADER, 0)
        )


def find_layout(grid: Grid, axes: Sequence[Axis]) -> Layout:
    """Which layout the header has. An axis may still be without labels."""
    if not len(grid):
        raise error(grid.place(HEADER, 0), "this table has a header, but no rows")
    grid = with_corner(grid, axes)
    if len(axes) == 1 and _lacks_header(grid, axes[0]):
        hint = f"add a first row such as `{axes[0].column} p`"
        raise error(grid.place(HEADER, 0), "this table has no header", hint)
    words = {loosely(word) for axis in axes for word in (axis.column, axis.name)}
    # A long header is nearly all numbers, which have but one spelling.
    titles = [*filterfalse(str.isdigit, grid.titles), *filter(str.isdigit, words)]
    naming = {title: _axis_named(title, axes) for title in titles if title and loosely(title) in words}
    named = list(map(naming.get, grid.titles))
    leading = {axis.name: column for column, axis in enumerate(named[: len(axes) - 1]) if axis}
    across = [axis for axis in axes if axis.name not in leading]
    rest = grid.header[len(axes) - 1 :]
    wide = len(across) == 1 and bool(rest)
    found = set(named)
    anywhere = {axis.name: named.index(axis) for axis in axes if axis in found}
    if len(anywhere) < len(axes):
        if wide:
            return Layout(grid, leading)
        if len(anywhere) == len(axes) - 1 < len(named):
            return Layout(grid, anywhere)
        raise _unclear_header(grid, axes, named)
    long = len(named) == len(axes) + 1
    if wide and match(rest, across[0], grid.marks).min() != UNKNOWN:
        if not long:
            return Layout(grid, leading)
        column = anywhere[across[0].name]
        message = (
            f"`{grid.header[column]}` could name the axis, in long layout, or be its label, in wide layout"
        )
        raise error(grid.place(HEADER, column), message, "rename the axis or the label")
    others = [column for column in range(len(named)) if column not in anywhere.values()]
    if not others:
        hint = "add a column of numbers; a file with one case a row is read by `samples`"
        raise error(grid.place(HEADER, len(named) - 1), "this table names its axes, but has no values", hint)
    if twice := [column for column in others if named[column]]:
        message = f"there are two columns for `{grid.header[twice[0]]}`"
        raise error(grid.place(HEADER, twice[0]), message, "rename or remove one of them")
    if not long:
        message = f"a table that names every axis has one column of values, and this has {len(others):,}"
        raise error(grid.place(HEADER, others[1]), message, "remove the others, or declare them as axes")
    return Layout(grid, anywhere)


def fill(layout: Layout, axes: Sequence[Axis], *, counts: bool) -> Table:
    """The numbers, with a dimension for each axis. Only long counts may leave cells out."""
    grid = layout.grid
    shape = [len(axis) for axis in axes]
    columns = layout.value_columns
    top = grid.place(HEADER, 0)
    ceilings.CELLS.check(math.prod(shape), top)
    sparse = counts and len(layout.columns) == len(axes)
    rows, across = np.zeros(len(grid), dtype=np.int64), np.zeros(len(columns), dtype=np.int64)
    for i, axis in enumerate(axes):
        offsets = rows if axis.name in layout.columns else across
        offsets += _positions(layout, axis) * math.prod(shape[i + 1 :])
    if (again := _repeated(across)) is not None:
        message = f"there are two columns for `{grid.header[columns[again]]}`"
        raise error(grid.place(HEADER, columns[again]), message, "remove one of them")
    if (again := _repeated(rows)) is not None:
        first = grid.place(int(np.argmax(rows == rows[again])), 0).line
        message = f"this row has the same labels as that on line {first}"
        raise error(grid.place(again, 0), message, "merge them, or remove one")
    origins = np.full(math.prod(shape), -1, dtype=np.int64)
    origins[np.add.outer(rows, across).ravel()] = np.arange(len(rows) * len(across))
    if not sparse and origins.min() < 0:
        raise _lacking(layout, axes, int(origins.argmin()))
    if (read := grid.counts_in(columns)) is not None:
        texts = []
        numbers = Rationals(read.ravel())
        faulty = np.zeros(0, dtype=bool)
    else:
        texts = grid.cells(np.arange(len(grid)), columns).ravel().tolist()
        numbers, faulty = read_amounts([text or "0" for text in texts] if sparse else texts, grid.marks, top)
    check_size(numbers.denominator.bit_length(), len(origins), top)
    placed = np.append(numbers.numerators, 0)[origins].reshape(shape)
    table = Table(Rationals(placed, numbers.denominator), origins.reshape(shape), layout)
    if faulty.any():
        text = texts[origin := int(faulty.argmax())]
        message = f"`{text}` is not a number" if text else "this cell is empty"
        raise error(
            table.place(origin), message, why_no_number(text) or "write it like 0.2, 1e-6, 1/3 or 20%"
        )
    return table


def check_totals(table: Table, dimension: int, axis: Axis) -> None:
    """Refuses a label from the data, such as `Total` or an empty one, whose numbers sum the others'."""
    words = () if axis.values is not None else (label for label in axis.labels if label[:1].isalpha())
    named = [axis.positions[word] for word in words if says_total(word)]
    for position in [*named, *([] if axis.missing is None else [axis.missing])] if len(axis) > 2 else ():
        tops = table.numbers.numerators
        claimed = tops.take([position], dimension).astype(object)
        if claimed.any() and (2 * claimed == total(tops, (dimension,))).all():
            at = table.place(int(table.origins.take(position, dimension).max()))
            raise label_or_margin(at, axis.labels[position], axis.name, "totals")


def check_running_totals(table: Table, first: Axis, counts: bool) -> None:
    """Refuses numbers that rise along the first axis to 1 or 100. A few counts may do so by chance."""
    shape = (len(first), -1)
    one = table.numbers.denominator
    tops, origins = table.numbers.numerators.reshape(shape), table.origins.reshape(shape)
    if len(first) < 2 or int(whole := tops[:, 0].max()) not in (one, 100 * one):
        return
    tops = np.take_along_axis(tops, np.argsort(origins, axis=0), 0)  # as they are written
    # Dust in the rows above a 1 is within the slack of a table that adds up.
    partial = (tops[:-1] > int(whole) // 10**6).any()
    if not partial or (tops[-1] != whole).any() or (np.diff(tops, axis=0) < 0).any():
        return
    message = f"running totals: each column rises along `{first.name}` to {int(whole) // one}"
    hint = "give each label its own share, which is its total less the one before"
    if not counts:
        raise error(table.place(0), f"this table holds {message}", hint)
    if len(first) > 2 and tops.shape[1] > 1 and ((tops > 0) & (tops < whole)).any(axis=0).all():
        hint += "; if they are plain counts, list them in another order"
        raise error(table.place(0), f"these counts look like {message}", hint)


def _lacks_header(grid: Grid, axis: Axis) -> bool:
    """Whether its first row is a label and a number, as the others are."""
    if len(grid.header) != 2 or not axis.labels or len(grid) < 2:
        return False
    first, second = match(spellings(list(grid.header), (), grid.marks), axis, grid.marks)
    return bool(first != UNKNOWN and second == UNKNOWN and grid.header[1][:1].isdigit())


def _lacking(layout: Layout, axes: Sequence[Axis], cell: int) -> SpecError:
    pairs = list(zip(axes, labels_at(axes, cell), strict=True))
    message = f"this table has no cell for {', '.join(f'{axis.name} = {label}' for axis, label in pairs)}"
    for axis, label in pairs:
        file = layout.files.get(axis.name, {}).get(label)
        if file and axis.positions[label] not in _positions(layout, axis):
            message += f"; the label `{label}` comes from `{file}`"
    return error(layout.grid.place(HEADER, 0), message, "add it, with 0 if that is its value")


def _axis_named(title: str, axes: Sequence[Axis]) -> Axis | None:
    exact = [axis for axis in axes if title in (axis.column, axis.name)]
    near = [
        axis
        for axis in axes
        if loosely(title) in (loosely(axis.column), loosely(axis.name)) and title not in axis.positions
    ]
    return exact[0] if exact else near[0] if len(near) == 1 else None


def _unclear_header(grid: Grid, axes: Sequence[Axis], named: Sequence[Axis | None]) -> SpecError:
    names = [axis.column for axis in axes]
    last, *others = axes
    labels = [*last.labels[:2], "..."] if len(last) else ["LABEL", "..."]
    wide = " ".join([*(axis.column for axis in others), *labels])
    hint = f"write the header as `{wide}`, or as `{' '.join(names)} value` for one number in each row"
    for column, axis in enumerate(named[: len(axes) - 1]):
        text = grid.header[column]
        at = grid.place(HEADER, column)
        if axis is None:
            message = f"`{text}` is not an axis of this table" if text else "this column has no name"
            return error(at, message, did_you_mean(text, names) or hint)
        if axis in named[:column]:
            return error(at, f"there are two columns for `{text}`", "rename or remove one of them")
    return error(grid.place(HEADER, len(named) - 1), "this header is too short", hint)


def _positions(layout: Layout, axis: Axis) -> Indices:
    if layout.written(axis.name) == list(axis.labels):
        return np.arange(len(axis))
    texts, which = layout.labels(axis.name)
    found = match(texts, axis, marks := layout.grid.marks)
    if (again := second_reading(texts, found == UNKNOWN, (), marks)) is not texts:
        found = np.where((better := match(again, axis, marks)) == UNKNOWN, found, better)
    found = found.astype(np.int64)[which]
    if found.min() == UNKNOWN:
        index = int(found.argmin())
        raise unknown_label(texts[which[index]], axis, layout.place(axis.name, index))
    return found


def _repeated(numbers: Indices) -> int | None:
    """The first place whose number has come before."""
    if (numbers[1:] > numbers[:-1]).all():
        return None
    again = np.ones(len(numbers), dtype=bool)
    again[np.unique(numbers, return_index=True)[1]] = False
    return int(again.argmax()) if again.any() else None
