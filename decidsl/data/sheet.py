"""Rows of text under a header: what a file and a frame both become."""

from dataclasses import dataclass, replace

import pyarrow as pa

from decidsl.data.columns import as_text
from decidsl.data.numbers import Marks
from decidsl.data.spelling import loosely
from decidsl.diagnostics import Diagnostic, Place, did_you_mean, error, listed
from decidsl.model.rationals import Indices, Mask


@dataclass(frozen=True, eq=False)
class Sheet:
    """The cells as they were written, but for empty rows."""

    name: str
    header: tuple[str, ...]
    header_row: int
    rows: Indices  # the number of each, as an editor shows it
    cells: dict[int, pa.ChunkedArray]  # the columns that were read, by their place in the header
    separator: str = ","
    marks: Marks = Marks.UNKNOWN
    warnings: tuple[Diagnostic, ...] = ()

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, kept: Mask) -> "Sheet":
        if kept.all():
            return self
        mask = pa.array(kept)
        return replace(self, rows=self.rows[kept], cells={i: c.filter(mask) for i, c in self.cells.items()})

    def text(self, index: int, column: int) -> str:
        """One cell, given its row's position among the rows."""
        return str(as_text(self.cells[column][index : index + 1])[0].as_py())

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
            index = int(self.rows.searchsorted(row))
            texts = [self.text(index, i) if i in self.cells else "..." for i in range(len(texts))]
        offset = sum(len(text) + 1 for text in texts[:column])
        width = len(texts[column]) if column < len(texts) else 1
        return Place(self.name, row, column + 1, self.separator.join(texts), offset, width)
