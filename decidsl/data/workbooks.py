"""Excel and OpenDocument workbooks as sheets."""

import re
from collections.abc import Sequence
from dataclasses import replace
from io import BytesIO
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decidsl.base.diagnostics import Place, Span, SpecError, error, listed
from decidsl.base.frozen import frozen
from decidsl.data.archives import NO_VALUE, Loadable, loadable
from decidsl.data.columns import MIDNIGHT, as_text
from decidsl.data.merged import Area, filled, tall_header
from decidsl.data.outline import TOP_ROWS, Request, find_header, rows_in_use, trimmed_sheet
from decidsl.data.sheet import Sheet
from decidsl.data.spelling import loosely

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_SECTOR = 64  # bytes: the old format is made of whole multiples
_DIGITS = 15
# The library gives a date with its midnight, and a time of day with the day before the first.
_DATE_OR_TIME = rf"^(?:1899-12-31 (\d\d:.*)|(\d{{4}}-\d\d-\d\d){MIDNIGHT})$"
_FAILURES = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}  # the others are spelt like #REF!


@frozen(eq=False)
class _Page:
    """One sheet of a workbook, before its table is found."""

    name: str
    hidden: bool
    texts: list[pa.ChunkedArray]  # by column, from cell A1
    without_value: list[list[int]]  # the row and column of each formula that has no stored value


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


def workbook_sheet(content: bytes, request: Request) -> Sheet:
    import fastexcel

    with request.reading("a workbook"):
        if content.startswith(_OLD_EXCEL) and len(content) % _SECTOR:  # the library would print a panic
            raise ValueError("the file is cut short")
        # The old format cannot hold a grid that is too large, or a formula without its value.
        archive = loadable(content, request.at) if content.startswith(_ZIP) else Loadable(content)
        book = fastexcel.read_excel(archive.content)
        page = _choose(book, request)
        cells = _exact(book, page.name, page.texts)
        areas = _merged_areas(archive, page.name)
    header = find_header(_top_rows(cells), request)
    rows = np.arange(header.row, len(cells[0]))
    if areas:
        merged = filled(np.column_stack([column.to_numpy() for column in cells]), areas, header, request)
        header = tall_header(merged, header, request)
        rows = merged.body(header, request)
        cells = [pa.chunked_array([column], pa.string()) for column in merged.texts.T]
    request.check_width(header, len(cells))
    wanted = set(request.wanted(header.cells))
    for row, column in page.without_value:
        if row == header.row or not header.found or (row > header.row and column in wanted):
            raise _no_value(request, page.name, row, column)
    body = [pc.replace_substring_regex(column.take(rows), _DATE_OR_TIME, r"\1\2") for column in cells]
    return replace(trimmed_sheet(request, header, [(rows + 1, body)]), page=page.name)


def _choose(book: "ExcelReader", request: Request) -> _Page:
    """The sheet that is named; else that with the most of the expected columns, or the first with text."""
    named = [name for name in book.sheet_names if loosely(name) == loosely(request.sheet or "")]
    if request.sheet is not None and request.sheet_needed and not named:
        every = f"its sheets are {listed([f'`{name}`' for name in book.sheet_names], 12)}"
        raise error(request.at, f"`{request.file}` has no sheet `{request.sheet}`", every)
    best = None
    names = []
    most = -1
    refusal = request.empty()
    for name in named or book.sheet_names:
        page = _page(_load(book, name, "string"))
        if rows := _top_rows(page.texts):
            found = len(find_header(rows, request).found)
            if found > most:
                best = page
                names = [name]
                most = found
            elif found == most > 0:
                names.append(name)
        elif page.without_value:
            refusal = _no_value(request, name, *page.without_value[0])
    if best is None:
        raise refusal
    # Only a statement of a spec can name a sheet.
    in_spec = isinstance(request.at, Span) and request.sheet_needed
    naming = f'add `sheet "{names[0]}"` after the name of the file'
    if len(names) > 1:
        shown = listed([f"`{name}`" for name in names])
        message = f"the columns could come from more than one sheet of `{request.file}`: {shown}"
        hint = (
            f"to pick the first, {naming}" if in_spec else "save the one that you mean as a file of its own"
        )
        raise error(request.at, message, hint)
    if best.hidden and not named and most:
        message = f"the columns are on the hidden sheet `{best.name}` of `{request.file}`"
        raise error(
            request.at, message, f"if it is the one that you mean, {naming if in_spec else 'unhide it'}"
        )
    return best


def _merged_areas(archive: Loadable, name: str) -> list[Area]:
    """A sheet's merged cells. fastexcel does not tell them, but python-calamine does."""
    if archive.merged is not None:
        return archive.merged.get(name, [])
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(BytesIO(archive.content))
    corners = book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges
    return [Area(top, left, bottom + 1, right + 1) for (top, left), (bottom, right) in corners]


def _no_value(request: Request, sheet: str, row: int, column: int) -> SpecError:
    letters = ""
    rest = column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    message = f"the formula in cell {letters}{row} of sheet `{sheet}` has no stored value"
    hint = "open the workbook in a spreadsheet program and save it, which stores the values"
    return error(Place(request.file, row, column + 1), message, hint)


def _load(book: "ExcelReader", name: str, kind: Literal["string", "float", "boolean"]) -> "ExcelSheet":
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _page(sheet: "ExcelSheet") -> _Page:
    """Every cell as text. A formula that failed shows as it does in Excel, not as a missing value."""
    if not sheet.width:
        return _Page(sheet.name, False, [], [])
    batch, failures = sheet.to_arrow_with_errors()
    columns = [cells.fill_null("").to_numpy() for cells in pa.table(batch).columns]
    for failure in failures.errors if failures else ():
        row, column = failure.offset_position
        kind = found[1] if (found := re.search(r"Error\((\w+)\)", failure.detail)) else "Value"
        columns[column][row] = _FAILURES.get(kind, f"#{kind.upper()}!")
    grid = np.column_stack(columns)
    without_value = np.argwhere(blank := grid == NO_VALUE) + np.array([1, 0])
    grid[blank] = ""
    texts = [pa.chunked_array([cells], pa.string()) for cells in grid.T]
    return _Page(sheet.name, sheet.visible != "visible", texts, without_value.tolist())


def _top_rows(texts: list[pa.ChunkedArray]) -> dict[int, Sequence[str]]:
    top = np.flatnonzero(rows_in_use(texts, len(texts[0]) if texts else 0))[:TOP_ROWS]
    rows = zip(*(cells.take(top).to_pylist() for cells in texts), strict=True)
    return dict(zip((top + 1).tolist(), rows, strict=True))


def _exact(book: "ExcelReader", name: str, texts: list[pa.ChunkedArray]) -> list[pa.ChunkedArray]:
    """`texts` with 15 digits of each number, which the library rounds to nine places as text.

    A spreadsheet shows and compares so many: there, 0.7 + 0.1 is 0.8 and not a hair below it.
    """
    numbers = pa.table(_load(book, name, "float").to_arrow()).columns
    # Text such as 007 converts to a float too, but only a true number or boolean to a boolean.
    truths = _load(book, name, "boolean").to_arrow().columns
    words = pa.array(["true", "false"])
    return [
        pc.if_else(pc.and_not(truth.is_valid(), pc.is_in(text, words)), as_text(_shown(number)), text)
        for text, number, truth in zip(texts, numbers, truths, strict=True)
    ]


def _shown(numbers: pa.ChunkedArray) -> pa.ChunkedArray:
    different, which = np.unique(numbers.to_numpy(), return_inverse=True)
    return pa.chunked_array(
        [np.array([float(f"{value:.{_DIGITS}g}") for value in different.tolist()])[which]]
    )
