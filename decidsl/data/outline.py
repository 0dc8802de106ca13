"""Where the table lies in a grid of text: its header row, and the rows and columns in use."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from decidsl.ceilings import Ceiling
from decidsl.data.numbers import Marks
from decidsl.data.sheet import ROW, Sheet
from decidsl.data.spelling import loosely
from decidsl.diagnostics import Place, Span, SpecError, error

COLUMNS = Ceiling("columns in a file", 100_000, "DECIDSL_MAX_COLUMNS")
TOP_ROWS = 200  # how many rows with text are searched for the header

_USED = "used"


def title(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip())


@dataclass(frozen=True)
class Request:
    """Which file to read, which columns to expect in it, and the place that asks for it."""

    file: str
    names: Collection[str]
    at: Span | Place
    only: bool

    @cached_property
    def _folded(self) -> frozenset[str]:
        return frozenset(loosely(title(name)) for name in self.names) - {""}

    def found_in(self, cells: Iterable[str]) -> frozenset[str]:
        return self._folded.intersection(loosely(title(cell)) for cell in cells)

    def wanted(self, header: Sequence[str]) -> list[int]:
        return [i for i, cell in enumerate(header) if not self.only or self.found_in([cell])]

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


@dataclass(frozen=True)
class Header:
    """The row that names the columns, and the evidence for it."""

    row: int
    cells: Sequence[str]
    found: frozenset[str]
    regularity: float  # the share of rows that are as long as this one


def find_header(rows: dict[int, Sequence[str]], request: Request) -> Header:
    """The header among the top rows of a grid, none of which is empty."""
    lengths = Counter(map(len, rows.values()))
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


def has_text(column: pl.Series) -> pl.Series:
    return column.str.strip_chars_start() != ""


def rows_in_use(columns: Iterable[pl.Series], height: int) -> pl.Series:
    """Which rows have any text. It draws only as many columns as it takes to tell."""
    used = pl.repeat(False, height, eager=True)
    for column in columns:
        used |= has_text(column)
        if used.all():
            break
    return used


def trimmed_sheet(
    request: Request,
    header: Header,
    batches: Iterable[pl.DataFrame],
    separator: str = ",",
    marks: Marks = Marks.UNKNOWN,
) -> Sheet:
    """The sheet without empty rows and columns. Each batch has `ROW` and every column of the header."""
    titles = [title(cell) for cell in header.cells]
    read = [str(i) for i in request.wanted(titles)]
    unused = {str(i) for i, text in enumerate(titles) if not text}
    parts = [pl.DataFrame(schema={ROW: pl.Int64, **dict.fromkeys(read, pl.String), _USED: pl.Boolean})]
    for batch in batches:
        unused = {key for key in unused if not has_text(batch[key]).any()}
        used = rows_in_use(batch.drop(ROW), batch.height)
        parts.append(batch[[ROW, *read]].with_columns(used.alias(_USED)))
    cells = pl.concat(parts, rechunk=False)
    kept = [str(i) for i in range(len(titles)) if str(i) not in unused]
    # In a single column, an empty row is how a missing value is written.
    if len(kept) > 1 and not cells[_USED].all():
        cells = cells.filter(_USED)
    cells = cells.drop(_USED, *unused.intersection(read))
    if unused:
        cells = cells.rename({key: str(i) for i, key in enumerate(kept)}, strict=False)
    return Sheet(request.file, tuple(titles[int(key)] for key in kept), header.row, cells, separator, marks)


def numbered(columns: dict[int, pl.Series], first: int, height: int) -> pl.DataFrame:
    """Columns of text under the names that a sheet gives them, with rows counted from `first`."""
    rows = pl.int_range(first, first + height, dtype=pl.Int64, eager=True)
    return pl.DataFrame({ROW: rows, **{str(i): column for i, column in columns.items()}})
