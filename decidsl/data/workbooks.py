"""Excel and OpenDocument workbooks as sheets."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import polars as pl

from decidsl.data.archives import NO_VALUE, loadable
from decidsl.data.frames import MIDNIGHT, series_text
from decidsl.data.outline import TOP_ROWS, Request, find_header, numbered, rows_in_use, trimmed_sheet
from decidsl.data.sheet import ROW, Sheet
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
    texts: pl.DataFrame
    without_value: list[tuple[int, int]]  # the row and column of each formula that has no stored value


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
    wanted = set(request.wanted(header.cells))
    for row, column in page.without_value:
        if row == header.row or not header.found or (row > header.row and column in wanted):
            raise _no_value(request, page.name, row, column)
    dates = pl.exclude(ROW).str.replace(rf"^(\d{{4}}-\d\d-\d\d){MIDNIGHT}$", "${1}")
    sheet = trimmed_sheet(request, header, [cells.filter(pl.col(ROW) > header.row).with_columns(dates)])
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
        return _Page(sheet.name, False, numbered({}, 1, 0), [])
    batch, failures = sheet.to_arrow_with_errors()
    columns = dict(enumerate(pl.DataFrame(batch).fill_null("")))
    shown: dict[int, dict[int, str]] = {}
    for failure in failures.errors if failures else ():
        row, column = failure.offset_position
        kind = found[1] if (found := re.search(r"Error\((\w+)\)", failure.detail)) else "Value"
        shown.setdefault(column, {})[row] = _FAILURES.get(kind, f"#{kind.upper()}!")
    for column, own in shown.items():
        columns[column] = columns[column].scatter(list(own), list(own.values()))
    without_value = [(row + 1, i) for i, cells in columns.items() for row in (cells == NO_VALUE).arg_true()]
    columns = {i: cells.replace(NO_VALUE, "") for i, cells in columns.items()}
    texts = numbered(columns, 1, batch.num_rows)
    return _Page(sheet.name, sheet.visible != "visible", texts, sorted(without_value))


def _top_rows(texts: pl.DataFrame) -> dict[int, Sequence[str]]:
    top = texts.filter(rows_in_use(texts.drop(ROW), texts.height)).head(TOP_ROWS)
    return {row: cells for row, *cells in top.iter_rows()}


def _exact(book: "ExcelReader", name: str, texts: pl.DataFrame) -> pl.DataFrame:
    """`texts` with every digit of its numbers, which the library rounds to nine places as text."""
    numbers = _load(book, name, "float").to_polars()
    # Text such as 007 converts to a float too, but only a true number or boolean to a boolean.
    truths = _load(book, name, "boolean").to_polars()
    columns = {}
    for i, (text, number, truth) in enumerate(zip(texts.drop(ROW), numbers, truths, strict=True)):
        numeric = truth.is_not_null() & ~text.is_in(["true", "false"])
        columns[i] = series_text(number).zip_with(numeric, text)
    return numbered(columns, 1, texts.height)
