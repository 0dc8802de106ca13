"""The size of a zipped workbook, measured before it is loaded.

The loader allocates the whole rectangle up to the farthest value, however few cells are filled,
and a file's own statement of its dimensions is often wrong.
"""

import re
from typing import IO
from xml.parsers import expat

from decidsl import ceilings
from decidsl.diagnostics import Place, Span, error

_REFERENCE = re.compile(r"([A-Za-z]{1,9})([0-9]+)")


def check_archive(file: IO[bytes], at: Span | Place) -> None:
    from zipfile import ZipFile

    with ZipFile(file) as archive:
        ceilings.FILE_BYTES.check(sum(member.file_size for member in archive.infolist()), at)
        for member in archive.infolist():
            name = member.filename.lower()
            if name.endswith("workbook.bin"):
                raise error(at, "binary workbooks (.xlsb) cannot be read", "save it as .xlsx or CSV")
            if name == "content.xml" or ("worksheets/" in name and name.endswith(".xml")):
                parser = expat.ParserCreate()
                extent = _OpenExtent(at) if name == "content.xml" else _ExcelExtent(at)
                parser.StartElementHandler = extent.enter
                with archive.open(member) as stream:
                    parser.ParseFile(stream)


class _Extent:
    """Follows the cells of a sheet, and refuses a value that makes its rectangle too large."""

    def __init__(self, at: Span | Place) -> None:
        self.at, self.most = at, ceilings.CELLS.most
        self.row = self.column = self.height = self.width = 0

    def fill(self) -> None:
        self.height, self.width = max(self.height, self.row), max(self.width, self.column)
        if self.height * self.width > self.most:
            ceilings.CELLS.check(self.height * self.width, self.at)


class _ExcelExtent(_Extent):
    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif tag == "c":
            self.column += 1
            if reference := _REFERENCE.match(attributes.get("r", "")):
                self.row, self.column = int(reference[2]), 0
                for letter in reference[1].upper():
                    self.column = 26 * self.column + ord(letter) - ord("A") + 1
        elif tag in ("v", "is"):
            self.fill()


class _OpenExtent(_Extent):
    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.row = self.height = self.width = 0
        elif tag == "table:table-row":
            self.row, self.column = self.row + int(attributes.get("table:number-rows-repeated", 1)), 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            self.column += int(attributes.get("table:number-columns-repeated", 1))
            if any(key.startswith("office:") for key in attributes):
                self.fill()
