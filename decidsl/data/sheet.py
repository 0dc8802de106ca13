"""Rows of text under a header: what a file and a frame both become."""

from dataclasses import dataclass

import polars as pl

from decidsl.data.numbers import Marks
from decidsl.data.spelling import loosely
from decidsl.diagnostics import Diagnostic, Place, did_you_mean, error, listed

ROW = "row"


@dataclass(frozen=True, eq=False)
class Sheet:
    """`cells` has the column `ROW`, and a column of text named `str(i)` for each `header[i]` that was read.

    Cells are as written, never null; empty rows are gone. Rows are numbered as an editor shows them.
    """

    name: str
    header: tuple[str, ...]
    header_row: int
    cells: pl.DataFrame
    separator: str = ","
    marks: Marks = Marks.UNKNOWN
    warnings: tuple[Diagnostic, ...] = ()

    def find(self, name: str) -> int | None:
        """The column with that name, or else the only one that has it in another letter case or spacing."""
        found = [i for i, title in enumerate(self.header) if title == name] or [
            i for i, title in enumerate(self.header) if loosely(title) == loosely(name)
        ]
        if len(found) > 1:
            raise error(
                self.place(self.header_row, found[1]),
                f"columns {found[0] + 1} and {found[1] + 1} are both named `{name}`",
                "rename or remove one of them",
            )
        return found[0] if found else None

    def column(self, name: str) -> int:
        found = self.find(name)
        if found is None:
            hint = did_you_mean(name, self.header) or f"the columns are {listed(self.header, 12)}"
            raise error(self.place(self.header_row, 0), f"there is no column `{name}`", hint)
        return found

    def place(self, row: int, column: int) -> Place:
        """Where a cell is. In a file, the column is the cell's number in its row."""
        texts = list(self.header)
        if row != self.header_row:
            read = self.cells.filter(pl.col(ROW) == row).to_dicts()[0]
            texts = [read.get(str(i), "...") for i in range(len(texts))]
        offset = sum(len(text) + 1 for text in texts[:column])
        width = len(texts[column]) if column < len(texts) else 1
        return Place(self.name, row, column + 1, self.separator.join(texts), offset, width)
