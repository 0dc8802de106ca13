"""A table's cells as text, and how those between a spec's braces are cut."""

import re
from collections.abc import Callable, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from decidsl.base.diagnostics import Place, Span, counted, error
from decidsl.base.frozen import frozen
from decidsl.data.numbers import Marks
from decidsl.model.axes import Axis
from decidsl.model.rationals import Indices, Integers

HEADER = -1

_CELL = re.compile(r'#.*|"(?:[^"]|"")*"(?![^\s#])|[^\s#]+')
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_CODE = re.compile(rb" 0[0-9]")
_MANY_CELLS = 2000  # from here it pays not to make a string of each number
_MOST_LABELS = 32  # that start a row: one for each axis
_LARGEST = 10**18  # NumPy reads a number that is too long as its largest


@frozen(eq=False)
class Grid:
    """Stripped cells under a header. `place` finds a cell by its row, or `HEADER`, and its column."""

    header: tuple[str, ...]
    titles: tuple[str, ...]  # the header's cells as names of axes; a quoted label is empty
    texts: NDArray[np.object_]
    marks: Marks
    place: Callable[[int, int], Place]
    counts: Integers | None = None  # the last columns, in place of their texts, if all are whole numbers

    def __len__(self) -> int:
        return len(self.texts)

    def cells(self, rows: Sequence[int] | Indices, columns: Sequence[int]) -> NDArray[np.object_]:
        down = np.array(rows, dtype=int)
        across = np.array(columns, dtype=int)
        lead = self.texts.shape[1]
        if self.counts is None:
            return self.texts.take(down, axis=0).take(across, axis=1)
        cells = np.empty((len(down), len(across)), dtype=object)
        cells[:, across < lead] = self.texts[np.ix_(down, across[across < lead])]
        cells[:, across >= lead] = self.counts[np.ix_(down, across[across >= lead] - lead)].astype(str)
        return cells

    def cell(self, row: int, column: int) -> str:
        return str(self.cells([row], [column])[0, 0])

    def counts_in(self, columns: Sequence[int]) -> Integers | None:
        """The numbers in these columns, if they are the last ones, and have been read already."""
        if self.counts is None or not self.texts.shape[1] <= columns[0] == len(self.header) - len(columns):
            return None
        return self.counts[:, -len(columns) :]

    def part(self, rows: Indices, columns: Sequence[int]) -> "Grid":
        def place(row: int, column: int) -> Place:
            return self.place(row if row == HEADER else int(rows[row]), columns[column])

        header, titles = (tuple(texts[i] for i in columns) for texts in (self.header, self.titles))
        return Grid(header, titles, self.cells(rows, columns), self.marks, place)


def inline_grid(body: Span, axes: Sequence[Axis]) -> Grid:
    """The table in braces. Of quoted header cells, only the column of an axis can name it."""
    lines = body.source.text[body.start + 1 : body.end - 1].replace("\u200b", " ").split("\n")
    numbers = [number for number, line in enumerate(lines) if line.lstrip()[:1] not in ("", "#")]
    if not numbers:
        raise error(body, "this table is empty", "it needs a header row, then the rows of numbers")
    columns = {axis.column for axis in axes if axis.column != axis.name}
    below = [lines[number] for number in numbers[1:]]
    header, written = _header(_cells(lines[numbers[0]]), below, axes)

    def place(row: int, column: int) -> Place:
        line = lines[numbers[row + 1]]
        column = written[column] if row == HEADER else column
        start = body.start + 1 + sum(map(len, lines[: numbers[row + 1]])) + numbers[row + 1]
        *_, cell = islice((cell for cell in _CELL.finditer(line) if cell[0][0] != "#"), column + 1)
        return Span(body.source, start + cell.start(), start + cell.end()).place()

    rows, counts = _with_counts(below, len(header)) or (list(map(_cells, below)), None)
    width = len(header) if counts is None else len(rows[0])
    for row, row_cells in enumerate(rows):
        if len(row_cells) != width:
            message = f"this row has {counted(len(row_cells), 'cell')}, but the header has {len(header):,}"
            hint = 'cells are parted by spaces, so write 50ppm and "two words"'
            if len(row_cells) < len(header):
                hint = "give every cell, with 0 where there is nothing"
            if "|" in header:
                hint = "part the cells by spaces alone, with no `|` and no line of dashes"
            raise error(place(row, len(header)), message, hint)
    cells = np.fromiter(chain.from_iterable(rows), dtype=object, count=len(rows) * width)
    texts = titles = tuple(header)
    if any('"' in line for line in lines):
        cells = np.array(list(map(_unquoted, cells)), dtype=object)
        texts = tuple(map(_unquoted, header))
        titles = tuple(
            text if text == cell or text in columns else "" for text, cell in zip(texts, header, strict=True)
        )
    return Grid(texts, titles, cells.reshape(len(rows), width), Marks.UNKNOWN, place, counts)


def _header(cells: list[str], below: Sequence[str], axes: Sequence[Axis]) -> tuple[list[str], Sequence[int]]:
    """The cell above each column, and its position among those written.

    A corner such as `height \\ weight` is one cell. Where the corner is left out, its cells are empty.
    """
    leading = len(axes) - 1
    if leading and cells[leading : leading + 1] == ["\\"] and len(cells) > leading + 1:
        corner = " ".join(map(_unquoted, cells[leading - 1 : leading + 2]))
        return [*cells[: leading - 1], corner, *cells[leading + 2 :]], [
            *range(leading),
            *range(leading + 2, len(cells)),
        ]
    names = {word for axis in axes for word in (axis.name, axis.column)}
    is_short = leading and below and _unquoted(cells[0]) not in names and "\\" not in cells[0]
    if is_short and len(_cells(below[0])) == len(cells) + leading:
        return [""] * leading + cells, [0] * leading + list(range(len(cells)))
    return cells, range(len(cells))


def _with_counts(lines: Sequence[str], width: int) -> tuple[list[list[str]], Integers] | None:
    """Each row's first cells, and the whole numbers that follow them. None unless all rows are such."""
    if len(lines) * width < _MANY_CELLS or any('"' in line or "#" in line for line in lines):
        return None
    first = lines[0].split(None, _MOST_LABELS)[:_MOST_LABELS]
    lead = max((column + 1 for column, cell in enumerate(first) if not cell.isdigit()), default=0)
    rows = [line.split(None, lead) for line in lines]
    if any(len(row) <= lead for row in rows):
        return None
    # A -1 ends each row, and so shows its length. A code such as 007 would not come back from its number.
    joined = " -1 ".join(["", *(row.pop() for row in rows), ""]).encode(errors="replace").replace(b"\t", b" ")
    if len(joined.translate(None, b"0123456789 ")) != len(rows) + 1 or _CODE.search(joined):
        return None
    numbers = np.fromstring(joined, dtype=np.int64, sep=" ")[1:]
    length = width - lead + 1
    if len(numbers) != len(rows) * length or (numbers[length - 1 :: length] >= 0).any():
        return None
    return (rows, numbers.reshape(len(rows), -1)[:, :-1]) if numbers.max() < _LARGEST else None


def _cells(line: str) -> list[str]:
    if '"' not in line and "#" not in line:
        return line.split()
    return [cell for cell in _CELL.findall(line) if cell[0] != "#"]


def _unquoted(cell: str) -> str:
    return cell[1:-1].replace('""', '"').strip() if cell[0] == '"' and _QUOTED.fullmatch(cell) else cell
