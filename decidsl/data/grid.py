"""A table's cells as text, and how those between a spec's braces are cut."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from decidsl.data.numbers import Marks
from decidsl.diagnostics import Place, Span, counted, error
from decidsl.model.rationals import Indices

HEADER = -1

_CELL = re.compile(r'#.*|"(?:[^"]|"")*"(?![^\s#])|[^\s#]+')
_QUOTED = re.compile(r'"(?:[^"]|"")*"')


@dataclass(frozen=True, eq=False)
class Grid:
    """Stripped cells under a header. `place` finds a cell by its row, or `HEADER`, and its column."""

    header: tuple[str, ...]
    titles: tuple[str, ...]  # the header's cells as names of axes; a quoted label is empty
    cells: NDArray[np.object_]
    marks: Marks
    place: Callable[[int, int], Place]

    def part(self, rows: Indices, columns: Sequence[int]) -> "Grid":
        def place(row: int, column: int) -> Place:
            return self.place(row if row == HEADER else int(rows[row]), columns[column])

        header, titles = (tuple(texts[i] for i in columns) for texts in (self.header, self.titles))
        return Grid(
            header, titles, self.cells[np.ix_(rows, np.array(columns, dtype=np.int64))], self.marks, place
        )


def inline_grid(body: Span, columns: frozenset[str]) -> Grid:
    """The table in braces. Of quoted header cells, only `columns` can name an axis."""
    lines = body.source.text[body.start + 1 : body.end - 1].replace("\u200b", " ").split("\n")
    split = [_cells(line) if '"' in line or "#" in line else line.split() for line in lines]
    numbers = [number for number, cells in enumerate(split) if cells]
    if not numbers:
        raise error(body, "this table is empty", "it needs a header row, then the rows of numbers")
    header, *rows = (split[number] for number in numbers)

    def place(row: int, column: int) -> Place:
        line = lines[numbers[row + 1]]
        start = body.start + 1 + sum(map(len, lines[: numbers[row + 1]])) + numbers[row + 1]
        *_, cell = islice((cell for cell in _CELL.finditer(line) if cell[0][0] != "#"), column + 1)
        return Span(body.source, start + cell.start(), start + cell.end()).place()

    for row, own in enumerate(rows):
        if len(own) != len(header):
            message = f"this row has {counted(len(own), 'cell')}, but the header has {len(header):,}"
            hint = 'cells are parted by spaces, so write 50ppm and "two words"'
            if len(own) < len(header):
                hint = "give every cell, with 0 where there is nothing"
            raise error(place(row, len(header)), message, hint)
    cells = np.fromiter(chain.from_iterable(rows), dtype=object, count=len(rows) * len(header))
    texts = titles = tuple(header)
    if any('"' in line for line in lines):
        cells, texts = np.array(list(map(_unquoted, cells)), dtype=object), tuple(map(_unquoted, header))
        titles = tuple(
            text if text == cell or text in columns else "" for text, cell in zip(texts, header, strict=True)
        )
    return Grid(texts, titles, cells.reshape(len(rows), len(header)), Marks.UNKNOWN, place)


def _cells(line: str) -> list[str]:
    return [cell for cell in _CELL.findall(line) if cell[0] != "#"]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if cell[0] == '"' and _QUOTED.fullmatch(cell) else cell
