"""Rows of text under a header: what a file and a frame both become."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, did_you_mean, error, listed
from decidsl.base.frozen import frozen
from decidsl.data.buffers import truths
from decidsl.data.columns import as_text, order_of
from decidsl.data.grid import HEADER, Grid
from decidsl.data.numbers import Marks
from decidsl.data.spelling import loosely
from decidsl.model.axes import Axis
from decidsl.model.rationals import Indices, Mask


@frozen(eq=False)
class Sheet:
    """The cells as they were written, but for empty rows."""

    name: str
    header: tuple[str, ...]
    header_row: int  # the row before the first, if the spec names the columns
    rows: Indices  # the number of each, as an editor shows it
    cells: dict[int, pa.ChunkedArray]  # the columns that were read, by their place in the header
    separator: str = ","
    marks: Marks = Marks.UNKNOWN
    row_names: bool = False  # whether the first column only names the rows, as R writes it
    # If an engine has grouped the rows: how many each stands for, and the columns in which they may differ.
    repeats: Indices | None = None
    coarse: frozenset[int] = frozenset()
    page: str | None = None  # which sheet of a workbook it is
    value_labels: Mapping[int, Mapping[str, str]] = field(default_factory=dict)  # by column and code
    last_title: tuple[int, str] = (0, "")  # a file's last row, and its first text in any column

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, kept: Mask) -> "Sheet":
        if kept.all():
            return self
        mask = truths(kept)
        cells = {i: column_cells.filter(mask) for i, column_cells in self.cells.items()}
        repeats = None if self.repeats is None else self.repeats[kept]
        return replace(self, rows=self.rows[kept], cells=cells, repeats=repeats)

    def named(self, columns: Sequence[str]) -> "Sheet":
        """With these names for its columns, if it has as many and none of them."""
        if len(columns) != len(self.header) or set(map(loosely, columns)) & set(map(loosely, self.header)):
            return self
        return replace(self, header=tuple(columns))

    def order(self, name: str) -> list[str] | None:
        return order_of(self.cells[self.column(name)])

    def agree(self, one: int, other: int) -> bool:
        """Whether two columns have the same text in every row."""
        if not {one, other} <= self.cells.keys() - self.coarse:
            return False
        first, second = (pc.utf8_trim_whitespace(as_text(self.cells[i])) for i in (one, other))
        return bool(pc.all(pc.equal(first, second), min_count=0).as_py())

    def text(self, index: int, column: int) -> str:
        """One cell, given its row's position among the rows."""
        return str(as_text(self.cells[column][index : index + 1])[0].as_py())

    def find(self, name: str) -> int | None:
        """The column with that name, or else the only one that has it in another letter case or spacing."""
        found = [i for i, title in enumerate(self.header) if title == name] or [
            i for i, title in enumerate(self.header) if loosely(title) == loosely(name)
        ]
        for other in found[1:]:
            if not self.agree(found[0], other):
                message = f"columns {found[0] + 1} and {other + 1} are both named `{name}`"
                raise error(self.place(self.header_row, other), message, "rename or remove one of them")
        return found[0] if found else None

    def column(self, name: str) -> int:
        found = self.find(name)
        if found is None:
            hint = did_you_mean(name, self.header) or f"the columns are {listed(self.header, 12)}"
            if 2 * sum(numerals.parse(title) is not None for title in self.header) >= len(self.header) > 1:
                hint += "; if there is no header, name them after the file: `columns age, sex, ...`"
            raise error(self.place(self.header_row, 0), f"there is no column `{name}`", hint)
        return found

    def place(self, row: int, column: int) -> Place:
        """Where a cell is. In a file, the column is the cell's number in its row."""
        texts = list(self.header)
        if row != self.header_row:
            index = int(self.rows.searchsorted(row))
            known = self.cells.keys() - self.coarse
            texts = [self.text(index, i) if i in known else "..." for i in range(len(texts))]
        offset = sum(len(text) + 1 for text in texts[:column])
        width = len(texts[column]) if column < len(texts) else 1
        return Place(self.name, max(row, 1), column + 1, self.separator.join(texts), offset, width)


def sheet_grid(sheet: Sheet, axes: Sequence[Axis] = ()) -> Grid:
    """A sheet that holds a table, rather than cases. If no column names one of the table's axes, the rows'
    own names are labels."""

    def place(row: int, column: int) -> Place:
        return sheet.place(sheet.header_row if row == HEADER else int(sheet.rows[row]), column)

    columns = [
        pc.utf8_trim_whitespace(as_text(column_cells)).to_pylist() for column_cells in sheet.cells.values()
    ]
    cells = np.array(columns, dtype=object).T
    grid = Grid(sheet.header, sheet.header, cells, sheet.marks, place)
    named = {loosely(word) for axis in axes for word in (axis.name, axis.column)} & set(
        map(loosely, sheet.header)
    )
    skipped = sheet.row_names and (len(axes) < 2 or bool(named))
    firsts = dict[str, int]()
    kept = [
        i
        for i, title in enumerate(sheet.header)
        if i >= skipped and (firsts.setdefault(title, i) == i or not sheet.agree(firsts[title], i))
    ]
    return grid if len(kept) == len(sheet.header) else grid.part(np.arange(len(sheet)), kept)
