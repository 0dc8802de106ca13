"""Data files and frames as sheets of text."""

from collections.abc import Collection, Sequence
from pathlib import Path

from decidsl import ceilings, files
from decidsl.data.delimited import delimited_sheet
from decidsl.data.frames import frame_sheet
from decidsl.data.outline import Request
from decidsl.data.parquet import is_parquet, parquet_sheet
from decidsl.data.sheet import Sheet
from decidsl.data.workbooks import is_workbook, workbook_sheet
from decidsl.diagnostics import Place, Span

__all__ = ["frame_sheet", "read_sheet"]


def read_sheet(
    path: Path, names: Collection[str], at: Span | Place, *, only: bool = False, columns: Sequence[str] = ()
) -> Sheet:
    """The table in a CSV, TSV, Excel or Parquet file, which is known by its content.

    `names` are columns that it may have: they tell the header from titles, and pick the separator
    or the sheet. With `only`, no other column is kept. `columns` stand in for a header that is lacking.
    """
    request = Request(str(path), names, at, only, columns)
    content = files.read_bytes(path, ceilings.FILE_BYTES, at)
    if is_parquet(content):
        return parquet_sheet(content, request)
    if is_workbook(content):
        return workbook_sheet(content, request)
    text = files.decode(content, path, at)
    del content  # it is as large as the text
    return delimited_sheet(text, request)
