"""Merged cells of a workbook: each cell of an area has the value of its first."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from decidsl import ceilings
from decidsl.data.outline import Header, Request
from decidsl.model.rationals import Mask

Texts = NDArray[np.object_]  # by row and column, from cell A1


@dataclass(frozen=True)
class Area:
    """Counted from 0, with `bottom` and `right` just outside."""

    top: int
    left: int
    bottom: int
    right: int

    @property
    def cells(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)


@dataclass(frozen=True, eq=False)
class Filled:
    """A sheet's cells, with the value of each area in all of them."""

    texts: Texts
    below: Mask  # the cells that continue the one above
    beside: Mask  # and the one on their left
    wide: Mask  # those in an area of several columns

    def body(self, first: int) -> Mask:
        """Which rows from that one on are rows of their own. One that only continues the row above is not."""
        used = (self.texts[first:] != "").any(axis=0)
        return np.asarray(~(self.below[first:] | ~used).all(axis=1) | ~self.below[first:].any(axis=1))


def filled(texts: Texts, areas: Sequence[Area], request: Request) -> Filled:
    texts, (height, width) = texts.copy(), texts.shape
    below, beside, wide = np.zeros((3, height, width), dtype=bool)
    areas = [area for area in areas if area.top < height and area.left < width]
    ceilings.CELLS.check(sum(texts[area.cells].size for area in areas), request.at)
    for area in areas:
        texts[area.cells] = texts[area.top, area.left]
        below[area.cells][1:] = beside[area.cells][:, 1:] = True
        wide[area.cells] = area.right - area.left > 1
    return Filled(texts, below, beside, wide)


def tall_header(sheet: Filled, header: Header, request: Request) -> Header:
    """The header with all the rows that merged cells join to it. `row` is then the last of them.

    A cell over several columns is their heading, if they have names of their own.
    """
    if not header.written:
        return header
    top = bottom = header.row - 1
    while sheet.below[top].any():
        top -= 1
    while bottom + 1 < len(sheet.texts) and sheet.below[bottom + 1].any():
        bottom += 1
    titles = []
    for column in range(sheet.texts.shape[1]):
        cells = sheet.texts[top : bottom + 1, column]
        names = [text for text in cells[~sheet.wide[top : bottom + 1, column]] if text.strip()]
        asked = [text for text in names if request.found_in([text])]
        idle = sheet.beside[bottom, column] and not any(sheet.texts[bottom + 1 :, column])
        titles.append(next(iter([*asked, *names]), "" if idle else cells[-1] or cells[0]))
    return replace(header, row=bottom + 1, cells=titles, found=request.found_in(titles))
