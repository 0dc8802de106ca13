"""Excel and OpenDocument workbooks as sheets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from decidsl.data.archives import NO_VALUE, loadable
from decidsl.data.columns import MIDNIGHT, as_text
from decidsl.data.outline import TOP_ROWS, Request, find_header, rows_in_use, trimmed_sheet
from decidsl.data.sheet import Sheet
from decidsl.diagnostics import Place, SpecError, diagnostic, error, listed

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_FAILURES = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?"}  # the others are spelt like #REF!


@dataclass(frozen=True, eq=False)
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
        # The old format cannot hold a grid that is too large, or a formula without its value.
        book = fastexcel.read_excel(loadable(content, request.at) if content.startswith(_ZIP) else content)
        page = _choose(book, request)
        cells = _exact(book, page.name, page.texts)
    header = find_header(_top_rows(cells), request)
    request.check_width(header, len(cells))
    wanted = set(request.wanted(header.cells))
    for row, column in page.without_value:
        if row == header.row or not header.found or (row > header.row and column in wanted):
            raise _no_value(request, page.name, row, column)
    date = rf"^(\d{{4}}-\d\d-\d\d){MIDNIGHT}$"
    body = [pc.replace_substring_regex(own[header.row :], date, r"\1") for own in cells]
    sheet = trimmed_sheet(request, header, [(np.arange(header.row, len(cells[0])) + 1, body)])
    if not page.hidden:
        return sheet
    message = f"the data come from the hidden sheet `{page.name}` of `{request.file}`"
    hint = "unhide the sheet if it is the one that you mean, or else remove it"
    return replace(sheet, warnings=(diagnostic(request.at, "warning", message, hint),))


def _choose(book: "ExcelReader", request: Request) -> _Page:
    """The sheet with the most of the expected columns, or else the first that is not empty."""
    best, names, most, refusal = None, [], -1, request.empty()
    for name in book.sheet_names:
        page = _page(_load(book, name, "string"))
        if rows := _top_rows(page.texts):
            found = len(find_header(rows, request).found)
            if found > most:
                best, names, most = page, [f"`{name}`"], found
            elif found == most > 0:
                names.append(f"`{name}`")
        elif page.without_value:
            refusal = _no_value(request, name, *page.without_value[0])
    if best is None:
        raise refusal
    if len(names) > 1:
        message = f"the columns could come from more than one sheet of `{request.file}`: {listed(names)}"
        raise error(request.at, message, "save the one that you mean as a file of its own")
    return best


def _no_value(request: Request, sheet: str, row: int, column: int) -> SpecError:
    letters, rest = "", column + 1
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
    """`texts` with every digit of its numbers, which the library rounds to nine places as text."""
    numbers = pa.table(_load(book, name, "float").to_arrow()).columns
    # Text such as 007 converts to a float too, but only a true number or boolean to a boolean.
    truths = _load(book, name, "boolean").to_arrow().columns
    words = pa.array(["true", "false"])
    return [
        pc.if_else(pc.and_not(truth.is_valid(), pc.is_in(text, words)), as_text(number), text)
        for text, number, truth in zip(texts, numbers, truths, strict=True)
    ]
