"""Excel and OpenDocument workbooks as sheets."""

import re
from collections.abc import Sequence
from io import BytesIO
from typing import TYPE_CHECKING, Literal

import polars as pl

from decidsl.data.extents import check_archive
from decidsl.data.frames import MIDNIGHT, series_text
from decidsl.data.outline import TOP_ROWS, Header, Request, find_header, numbered, rows_in_use, trimmed_sheet
from decidsl.data.sheet import ROW, Sheet
from decidsl.diagnostics import error, listed

if TYPE_CHECKING:
    from fastexcel import ExcelReader, ExcelSheet

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_FAILURES = {"Div0": "#DIV/0!", "NA": "#N/A", "Name": "#NAME?", "Num": "#NUM!", "Ref": "#REF!"}


def is_workbook(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLD_EXCEL))


def workbook_sheet(content: bytes, request: Request) -> Sheet:
    import fastexcel

    with request.reading("a workbook"):
        if content.startswith(_ZIP):  # the old format cannot hold a grid that is too large
            check_archive(BytesIO(content), request.at)
        book = fastexcel.read_excel(content)
        name, header, texts = _choose(book, request)
        cells = _exact(book, name, texts).filter(pl.col(ROW) > header.row)
    return trimmed_sheet(request, header, [cells])


def _choose(book: "ExcelReader", request: Request) -> tuple[str, Header, pl.DataFrame]:
    """The sheet with the most of the expected columns, or else the first that is not empty."""
    best: list[tuple[str, Header, pl.DataFrame]] = []
    for name in book.sheet_names:
        texts = _texts(_load(book, name, "string"))
        if not (rows := _top_rows(texts)):
            continue
        header = find_header(rows, request)
        if not best or len(header.found) > len(best[0][1].found):
            best = [(name, header, texts)]
        elif header.found and len(header.found) == len(best[0][1].found):
            best.append((name, header, texts.clear()))
    if not best:
        raise request.empty()
    if len(best) > 1:
        names = listed([f"`{name}`" for name, _, _ in best])
        message = f"the columns could come from more than one sheet of `{request.file}`: {names}"
        raise error(request.at, message, "save the one that you mean as a file of its own")
    return best[0]


def _load(book: "ExcelReader", name: str, kind: Literal["string", "float", "boolean"]) -> "ExcelSheet":
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind)


def _texts(sheet: "ExcelSheet") -> pl.DataFrame:
    """Every cell as text. A formula that failed shows as it does in Excel, not as a missing value."""
    if not sheet.width:
        return numbered({}, 1, 0)
    batch, failures = sheet.to_arrow_with_errors()
    columns = dict(enumerate(pl.DataFrame(batch).fill_null("")))
    shown: dict[int, dict[int, str]] = {}
    for failure in failures.errors if failures else ():
        row, column = failure.offset_position
        kind = re.search(r"Error\((\w+)\)", failure.detail)
        shown.setdefault(column, {})[row] = _FAILURES.get(kind[1] if kind else "", "#VALUE!")
    for column, texts in shown.items():
        columns[column] = columns[column].scatter(list(texts), list(texts.values()))
    return numbered(columns, 1, batch.num_rows)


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
        dated = text.str.replace(rf"^(\d{{4}}-\d\d-\d\d){MIDNIGHT}$", "${1}")
        columns[i] = series_text(number).zip_with(numeric, dated)
    return numbered(columns, 1, texts.height)
