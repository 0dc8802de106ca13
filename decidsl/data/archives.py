"""What must be done to a zipped workbook before it is loaded.

The loader allocates the full rectangle up to the farthest value, however few cells are filled, and a
file's own statement of its dimensions is often wrong. It also takes a formula with no stored value for an
empty cell, and it loses a failed formula, or all of the sheet for an error as new as `#SPILL!`. Nor does it
tell the merged cells of an OpenDocument file.
"""

import re
from collections.abc import Mapping
from io import BytesIO
from xml.parsers import expat
from zipfile import ZipFile

from decidsl.base import ceilings
from decidsl.base.diagnostics import Place, Span, error
from decidsl.base.frozen import frozen
from decidsl.data.merged import Area

NO_VALUE = "\ufdd0"  # a formula with no stored value; Unicode keeps this code for a program's own use

_REFERENCE = re.compile(r"([A-Za-z]{1,9})([0-9]+)")
_ATTRIBUTES = r"""(?:[^<>"'/]++|"[^"<]*+"|'[^'<]*+')*+"""
# Patterns in a sheet's XML, and what makes text of them. A formula that gave "" did store a value.
_EXCEL_CELLS = {
    r"""t=["']e["'](?<=\s.{5})(?=[^<>]*+>)""": 't="str"',
    r"<(\w++:|)c\b(?=[^<]*+<\1f)"
    r"""(?=(?:[^<>]*?(\sr=["']\w+["']))?)(?=([^<>]*?\st=["']str)?)[^<>/]*+>\s*+"""
    rf"<\1f\b{_ATTRIBUTES}(?:/>|>[^<]*+</\1f>)\s*+(?(3)|(?:<\1v\s*/>|<\1v></\1v>)?)\s*+</\1c>": (
        rf'<\1c\2 t="str"><\1v>{NO_VALUE}</\1v></\1c>'
    ),
}
_OPEN_CELLS = {
    r'office:string-value=""(?=[^<>]*calcext:value-type="error")': "",
    rf"(<table:table-cell(?=[^<]*\stable:formula=)(?![^<]*\soffice:){_ATTRIBUTES})(?=/>|>\s*</)": (
        rf'\1 office:value-type="string" office:string-value="{NO_VALUE}"'
    ),
}


@frozen
class Loadable:
    content: bytes
    merged: Mapping[str, list[Area]] | None = None  # by sheet, for OpenDocument


def loadable(content: bytes, at: Span | Place) -> Loadable:
    """The workbook, if it is not too large, with text in each cell that the loader would misread."""
    changed = {}
    merged = None
    with ZipFile(BytesIO(content)) as archive:
        ceilings.FILE_BYTES.check(sum(member.file_size for member in archive.infolist()), at)
        for name in archive.namelist():
            lower = name.lower()
            if lower.endswith("workbook.bin"):
                raise error(at, "binary workbooks (.xlsb) cannot be read", "save it as .xlsx or CSV")
            is_open = lower == "content.xml"
            if is_open or ("worksheets/" in lower and lower.endswith(".xml")):
                xml = archive.read(name)
                for pattern, text in (_OPEN_CELLS if is_open else _EXCEL_CELLS).items():
                    xml, count = re.subn(pattern.encode(), text.encode(), xml)
                    if count:
                        changed[name] = xml
                parser = expat.ParserCreate()
                extent = _OpenExtent(at) if is_open else _ExcelExtent(at)
                parser.StartElementHandler = extent.enter
                parser.Parse(xml, True)
                merged = extent.merged if isinstance(extent, _OpenExtent) else merged
        if not changed:
            return Loadable(content, merged)
        with ZipFile(file := BytesIO(), "w") as copy:
            for name in dict.fromkeys(archive.namelist()):
                copy.writestr(name, changed.get(name) or archive.read(name))
    return Loadable(file.getvalue(), merged)


class _Extent:
    """Follows the cells of a sheet, and refuses a value that makes its rectangle too large."""

    def __init__(self, at: Span | Place) -> None:
        self.at = at
        self.most = ceilings.CELLS.most
        self.row = self.column = self.height = self.width = 0

    def fill(self) -> None:
        self.height, self.width = max(self.height, self.row), max(self.width, self.column)
        if self.height * self.width > self.most:
            ceilings.CELLS.check(self.height * self.width, self.at)


class _ExcelExtent(_Extent):
    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "row":
            self.row = int(attributes.get("r", self.row + 1))
            self.column = 0
        elif tag == "c":
            self.column += 1
            if reference := _REFERENCE.match(attributes.get("r", "")):
                self.row = int(reference[2])
                self.column = 0
                for letter in reference[1].upper():
                    self.column = 26 * self.column + ord(letter) - ord("A") + 1
        elif tag in ("v", "is"):
            self.fill()


class _OpenExtent(_Extent):
    def __init__(self, at: Span | Place) -> None:
        super().__init__(at)
        self.merged: dict[str, list[Area]] = {}
        self._areas: list[Area] = []
        self._repeats = 1  # of the present row

    def enter(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.row = self.height = self.width = 0
            self._areas = self.merged.setdefault(attributes.get("table:name", ""), [])
        elif tag == "table:table-row":
            self._repeats = int(attributes.get("table:number-rows-repeated", 1))
            self.row = self.row + self._repeats
            self.column = 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            left = self.column
            self.column += int(attributes.get("table:number-columns-repeated", 1))
            if any(key.startswith("office:") for key in attributes):
                self.fill()
                down, across = (
                    int(attributes.get(f"table:number-{way}-spanned", 1)) for way in ("rows", "columns")
                )
                tops = range(self.row - self._repeats, self.row) if down * across > 1 else ()
                self._areas += [Area(top, left, top + down, left + across) for top in tops]
