"""Counts the cases of a sheet, one to a row."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow.compute as pc

from decidsl.data.cells import place_of, positions
from decidsl.data.columns import as_text, distinct
from decidsl.data.grid import HEADER, Grid
from decidsl.data.labels import spellings
from decidsl.data.numbers import read_numbers, why_no_number
from decidsl.data.readings import Readings, readings
from decidsl.data.sheet import Sheet
from decidsl.diagnostics import Place, error
from decidsl.model.axes import MISSING, Axis
from decidsl.model.rationals import Indices, Integers, Mask, Rationals, fit


@dataclass(frozen=True, eq=False)
class Cases:
    sheet: Sheet
    missing: Collection[str]
    held_out: Mask | None = None  # by row
    located: Mapping[Axis, Indices] = field(default_factory=dict)  # for axes that are no column
    _read: dict[str, Readings] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.sheet)

    def only(self, kept: Mask) -> "Cases":
        held_out = None if self.held_out is None else self.held_out[kept]
        located = {axis: own[kept] for axis, own in self.located.items()}
        return Cases(self.sheet.only(kept), self.missing, held_out, located)

    def texts(self, column: str) -> tuple[list[str], Indices]:
        """The different cells of a column, tidied, and which of them each row has."""
        texts, codes = distinct(self.sheet.cells[self.sheet.column(column)])
        return spellings(texts, self.missing, self.sheet.marks), codes

    def place(self, row: int, column: str) -> Place:
        return place_of(self.sheet, row, self.sheet.column(column))

    def positions(self, axis: Axis) -> Indices:
        if axis in self.located:
            return self.located[axis]
        if axis.least is not None:  # the column has been read for its edges
            read = self._readings(axis.column)
            if None not in (words := list(map(axis.find, read.words))):
                return np.concatenate([axis.bins_of(read.values), np.array(words, dtype=int)])[read.codes]
        return positions(self.sheet, self.sheet.column(axis.column), axis, self.missing)

    def training_values(self, column: str) -> Rationals:
        """The numbers in a column, but for the rows held out. Other text is left for `count` to refuse."""
        read = self._readings(column)
        if self.held_out is None:
            return read.values
        seen = np.bincount(read.codes[~self.held_out], minlength=len(read.values))[: len(read.values)] > 0
        return Rationals(read.values.numerators[seen], read.values.denominator)

    def count(self, axes: Sequence[Axis], weight: str | None) -> tuple[Integers, Integers]:
        """How many cases, or how much weight, each cell has: of those not held out, and of the others."""
        shape = [2, *map(len, axes)]
        cells = self._cells(axes)
        if weight is None:
            sums = np.bincount(cells, minlength=math.prod(shape))
        else:
            weights = self._weights(weight)
            sums = np.zeros(math.prod(shape), dtype=weights.dtype)
            np.add.at(sums, cells, weights)
        kept, held_out = sums.reshape(shape)
        return kept, held_out

    def kinds(self, axes: Sequence[Axis], weight: str | None) -> Indices:
        """A number for each row, which rests on its labels and its weight alone."""
        if weight is None:
            return self._cells(axes)
        weights, ranks = np.unique(self._weights(weight), return_inverse=True)
        kinds: Indices = self._cells(axes) * len(weights) + ranks
        return kinds

    def _readings(self, column: str) -> Readings:
        if column not in self._read:
            number = self.sheet.column(column)
            top = self.sheet.place(self.sheet.header_row, number)
            self._read[column] = readings(self.sheet.cells[number], self.missing, self.sheet.marks, top)
        return self._read[column]

    def _cells(self, axes: Sequence[Axis]) -> Indices:
        cells = (
            np.zeros(len(self), dtype=np.int64) if self.held_out is None else self.held_out.astype(np.int64)
        )
        for axis in axes:
            cells *= len(axis)
            cells += self.positions(axis)
        return cells

    def _weights(self, column: str) -> Integers:
        texts, codes = self.texts(column)
        top = self.sheet.place(self.sheet.header_row, self.sheet.column(column))
        numbers, words = read_numbers(texts, self.sheet.marks, top)
        faulty = (words | (numbers.numerators < 0))[codes]
        if faulty.any():
            text = texts[code := codes[row := int(faulty.argmax())]]
            message = "this weight is missing" if text == MISSING else f"`{text}` cannot be a weight"
            hint = why_no_number(text) if words[code] else None
            raise error(self.place(row, column), message, hint or "a weight is a number from 0 up")
        return fit(numbers.numerators, len(codes).bit_length())[codes]


def sheet_grid(sheet: Sheet) -> Grid:
    """A sheet that holds a table, rather than cases."""

    def place(row: int, column: int) -> Place:
        return sheet.place(sheet.header_row, column) if row == HEADER else place_of(sheet, row, column)

    cells = np.column_stack([pc.utf8_trim_whitespace(as_text(own)) for own in sheet.cells.values()])
    return Grid(sheet.header, sheet.header, cells, sheet.marks, place)
