"""Merged cells of a workbook: each cell of an area has the value of its first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from decidsl.base import ceilings
from decidsl.base.frozen import frozen
from decidsl.data.outline import Header, Request
from decidsl.model.rationals import Indices, Mask

Texts = NDArray[np.object_]  # by row and column, from cell A1


@frozen
class Area:
    """Counted from 0, with `bottom` and `right` just outside."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def cells(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


@frozen(eq=False)
class Filled:
    """A sheet's cells, with the value of each area in all of them."""

    texts: Texts
    written: Mask  # the cells that have a value of their own
    below: Mask  # those that continue the one above
    beside: Mask  # and the one on their left
    wide: Mask  # those in an area of several columns

    def body(self, header: Header, request: Request) -> Indices:
        """The rows under the header, but for those that only lengthen the row above or a note beside them."""
        asked = [bool(request.found_in([title])) for title in header.cells]
        continued = self.below[header.row :, np.array(asked) | (not any(asked))]
        partly = continued.any(axis=1) & ~continued.all(axis=1)
        is_row = self.written[header.row :].any(axis=1) | partly | ~self.below[header.row :].any(axis=1)
        return header.row + np.flatnonzero(is_row)


def filled(texts: Texts, areas: Sequence[Area], header: Header, request: Request) -> Filled:
    """Copies each area's value to all its cells, but for a banner across all the named columns."""
    written = texts != ""
    texts = texts.copy()
    height, width = texts.shape
    below, beside, wide = np.zeros((3, height, width), dtype=bool)
    areas = [area for area in areas if area.top < height and area.left < width]
    ceilings.CELLS.check(sum(texts[area.cells].size for area in areas), request.at)
    named = [column for column, title in enumerate(header.cells) if title.strip()]
    for area in areas:
        if len(named) > 1 and area.top >= header.row and area.left <= named[0] and named[-1] < area.right:
            continue
        texts[area.cells] = texts[area.top, area.left]
        below[area.cells][1:] = beside[area.cells][:, 1:] = True
        wide[area.cells] = area.right - area.left > 1
    return Filled(texts, written, below, beside, wide)


def tall_header(sheet: Filled, header: Header, request: Request) -> Header:
    """The header with the rows that its merged cells reach. `row` is then the last of them.

    Only a column that is asked for takes it further down: a note beside the table may reach over data.
    """
    if not header.written:
        return header
    top = bottom = header.row - 1
    asked = [bool(request.found_in([title])) for title in sheet.texts[top]]
    while sheet.below[top].any():
        top -= 1
    while bottom + 1 < len(sheet.texts) and sheet.below[bottom + 1, asked].any():
        bottom += 1
    rows = slice(top, bottom + 1)
    titles = [_title(sheet, rows, column, request) for column in range(sheet.texts.shape[1])]
    repeated = {title for title, count in Counter(titles).items() if count > 1}
    for column, title in enumerate(titles):  # as `x` is under both `Visit 1` and `Visit 2`
        if title in repeated and sheet.wide[top, column] and not sheet.wide[bottom, column]:
            titles[column] = f"{sheet.texts[top, column]} {title}"
    return replace(header, row=bottom + 1, cells=titles, found=request.found_in(titles))


def _title(sheet: Filled, rows: slice, column: int, request: Request) -> str:
    """A cell over several columns is only their heading, if they have names of their own."""
    cells = sheet.texts[rows, column]
    names = [text for text in cells[~sheet.wide[rows, column]] if text.strip()]
    asked = [text for text in names if request.found_in([text])]
    is_idle = sheet.beside[rows.stop - 1, column] and not any(sheet.texts[rows.stop :, column])
    return str(next(iter([*asked, *names]), "" if is_idle else cells[-1] or cells[0]))
