"""Data files and frames as sheets of text."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pyarrow as pa

from decidsl.base import ceilings, files
from decidsl.base.diagnostics import Place, Span, error
from decidsl.data.delimited import delimited_sheet
from decidsl.data.frames import frame_sheet
from decidsl.data.json_lines import is_json, json_sheet
from decidsl.data.outline import Request
from decidsl.data.packages import package_of, package_sheet
from decidsl.data.parquet import is_parquet, parquet_sheet
from decidsl.data.sheet import Sheet
from decidsl.data.workbooks import is_workbook, workbook_sheet

__all__ = ["frame_sheet", "is_packed", "read_sheet"]

_CHUNK = 1 << 22


def read_sheet(
    path: Path,
    names: Collection[str],
    at: Span | Place,
    *,
    only: bool = False,
    columns: Sequence[str] = (),
    sheet: str | None = None,
    sheet_needed: bool = True,
) -> Sheet:
    """The table in a data file, whose format is known by its content.

    `names` are columns that it may have: they tell the header from titles, and pick the separator
    or the sheet. With `only`, no other column is kept. `columns` stand in for a header that is lacking.
    """
    request = Request(str(path), names, at, only, columns, sheet, sheet_needed)
    content = files.read_bytes(path, ceilings.FILE_BYTES, at)
    if is_packed(content):
        content = _unpacked(content, request)
    if is_workbook(content):
        return workbook_sheet(content, request)
    if sheet is not None and sheet_needed:
        raise error(at, f"`{path}` is no workbook, so it has no sheet `{sheet}`", "remove `sheet`")
    if is_parquet(content):
        return parquet_sheet(content, request)
    if package := package_of(content):
        return package_sheet(content, package, request)
    text = files.decode(content, path, at)
    del content  # it is as large as the text
    return json_sheet(text, request) if is_json(text) else delimited_sheet(text, request)


def is_packed(content: bytes) -> bool:
    return content.startswith(b"\x1f\x8b")  # gzip


def _unpacked(content: bytes, request: Request) -> bytes:
    chunks = []
    size = 0
    with request.reading("gzip"), pa.CompressedInputStream(pa.BufferReader(content), "gzip") as stream:
        while chunk := stream.read(_CHUNK):
            ceilings.FILE_BYTES.check(size := size + len(chunk), request.at)
            chunks.append(chunk)
    return b"".join(chunks)
