"""Where the table lies in a grid of text: its header row, and the rows and columns in use."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import numpy as np
import pyarrow as pa

from decidsl.base.ceilings import Ceiling
from decidsl.base.diagnostics import Place, Span, SpecError, counted, error
from decidsl.base.frozen import frozen
from decidsl.data.columns import has_text
from decidsl.data.numbers import Marks
from decidsl.data.sheet import Sheet
from decidsl.data.spelling import loosely
from decidsl.model.rationals import Indices, Mask

COLUMNS = Ceiling(
    "columns in a file", 100_000, "leave out the columns that the spec does not read", "DECIDSL_MAX_COLUMNS"
)
TOP_ROWS = 200  # how many rows with text are searched for the header

Batch = tuple[Indices, Sequence[pa.ChunkedArray]]  # the numbers of some rows, and every column of them


def title(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


@frozen
class Request:
    """Which file to read, which columns to expect in it, and the place that asks for it."""

    file: str
    names: Collection[str]
    at: Span | Place
    only: bool
    columns: Sequence[str] = ()  # the header, if the file has none
    sheet: str | None = None  # of a workbook
    sheet_needed: bool = True  # else a file that lacks it is read as if none were named

    @cached_property
    def _folded(self) -> frozenset[str]:
        return frozenset(loosely(title(name)) for name in self.names) - {""}

    def found_in(self, cells: Iterable[str]) -> frozenset[str]:
        return self._folded.intersection(loosely(title(cell)) for cell in cells)

    def wanted(self, header: Sequence[str]) -> list[int]:
        return [i for i, cell in enumerate(header) if not self.only or self.found_in([cell])]

    def check_width(self, header: "Header", width: int) -> None:
        if not header.written and width != len(header.cells):
            names, cells = counted(len(header.cells), "name"), counted(width, "cell")
            message = f"`columns` has {names}, but this row has {cells}"
            raise error(Place(self.file, header.row + 1), message, "name every column of the file, in order")

    def empty(self) -> SpecError:
        return error(Place(self.file), "the file is empty", "it needs a row of column names, then the data")

    @contextmanager
    def reading(self, kind: str) -> Iterator[None]:
        """Turns whatever a library raises for a damaged file into one plain error."""
        try:
            yield
        except (SpecError, MemoryError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException:  # a panic in Rust is not an Exception
            hint = "it may be damaged or locked by a password; save it again, or as CSV"
            raise error(self.at, f"`{self.file}` cannot be read as {kind}", hint) from None


@frozen
class Header:
    """The row that names the columns, and the evidence for it."""

    row: int
    cells: Sequence[str]
    found: frozenset[str]
    regularity: float  # the share of rows that are as long as this one
    written: bool = True  # else the spec gives it, and `row` is the one before the data


def find_header(rows: dict[int, Sequence[str]], request: Request) -> Header:
    """The header among the top rows of a grid, none of which is empty."""
    lengths = Counter(map(len, rows.values()))
    given = request.found_in(request.columns)
    if request.columns and not any(request.found_in(cells) >= given for cells in rows.values()):
        fitting = lengths[len(request.columns)]
        return Header(
            min(rows) - 1, request.columns, given if fitting else frozenset(), fitting / len(rows), False
        )
    usual = max(lengths, key=lambda length: (lengths[length], length))
    filled = {row: sum(bool(cell.strip()) for cell in cells) for row, cells in rows.items()}
    most = max(filled[row] for row in rows if len(rows[row]) == usual)
    full = [row for row in rows if len(rows[row]) == usual and 2 * filled[row] > most]
    found = {row: request.found_in(cells) for row, cells in rows.items()}
    naming = [row for row in rows if found[row]]
    best = next(iter([row for row in full if found[row]] or naming or full))
    # Names can be labels too, so a count of them proves nothing: only a row that has the same
    # names and more, or as many further up, is a better header.
    for row in naming:
        if found[row] > found[best] or (row < best and len(found[row]) > max(1, len(found[best]) - 1)):
            best = row
    return Header(best, rows[best], found[best], lengths[len(rows[best])] / len(rows))


def rows_in_use(columns: Iterable[pa.ChunkedArray], height: int) -> Mask:
    """Which rows have any text. It draws only as many columns as it takes to tell."""
    used = np.zeros(height, dtype=bool)
    for column in columns:
        used |= has_text(column)
        if used.all():
            break
    return used


def trimmed_sheet(
    request: Request,
    header: Header,
    batches: Iterable[Batch],
    separator: str = ",",
    marks: Marks = Marks.UNKNOWN,
) -> Sheet:
    """The sheet without empty rows and columns. There is at least one batch."""
    titles = [title(cell) for cell in header.cells]
    chunks: dict[int, list[pa.Array]] = {i: [] for i in request.wanted(titles)}
    unused = {i for i, text in enumerate(titles) if not text}
    rows = []
    used = []
    last_title = (0, "")
    for numbers, columns in batches:
        unused = {i for i in unused if not has_text(columns[i]).any()}
        rows.append(numbers)
        used.append(rows_in_use(columns, len(numbers)))
        for last in np.flatnonzero(used[-1])[-1:].tolist():
            texts = (column[last].as_py().strip() for column in columns)
            last_title = int(numbers[last]), next(filter(None, texts), "")
        for i, column_chunks in chunks.items():
            column_chunks += columns[i].chunks
    kept = [i for i in range(len(titles)) if i not in unused]
    cells = {new: pa.chunked_array(chunks[i], pa.string()) for new, i in enumerate(kept) if i in chunks}
    names = tuple(titles[i] for i in kept)
    sheet = Sheet(
        request.file, names, header.row, np.concatenate(rows), cells, separator, marks, last_title=last_title
    )
    # In a single column, an empty row is how a missing value is written.
    return sheet.only(np.concatenate(used)) if len(kept) > 1 else sheet
