"""Counts the cases of a sheet, one to a row."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import field, replace

import numpy as np

from decidsl.base.diagnostics import Place, error
from decidsl.base.frozen import frozen
from decidsl.data.buffers import truths
from decidsl.data.cells import place_of, positions
from decidsl.data.censored import Censored, censored
from decidsl.data.columns import distinct, floats, may_be_censored
from decidsl.data.derived import worked_out
from decidsl.data.labels import missing_codes, spellings
from decidsl.data.missing import Missing
from decidsl.data.numbers import read_amounts, why_no_number
from decidsl.data.readings import Readings, readings
from decidsl.data.sheet import Sheet
from decidsl.data.spelling import loosely
from decidsl.model.axes import MISSING, Axis
from decidsl.model.rationals import Indices, Integers, Mask, Rationals, fit, times


@frozen(eq=False)
class Cases:
    sheet: Sheet
    missing: Missing
    held_out: Mask | None = None  # by row
    located: Mapping[Axis, Indices] = field(default_factory=dict)  # for axes that are no column
    _read: dict[str, Readings] = field(default_factory=dict, init=False)

    @staticmethod
    def split(sheet: Sheet, missing: Missing, held_out: Integers | None) -> "Cases":
        """For groups of rows, `held_out` has a count, and a group that it parts becomes two."""
        if held_out is None or sheet.repeats is None:
            return Cases(sheet, missing, held_out)
        sizes = np.column_stack([sheet.repeats - held_out, held_out]).ravel()
        groups, sides = np.divmod(used := np.flatnonzero(sizes), 2)
        cells = {i: column_cells.take(groups) for i, column_cells in sheet.cells.items()}
        return Cases(
            replace(sheet, rows=sheet.rows[groups], cells=cells, repeats=sizes[used]), missing, sides == 1
        )

    def __len__(self) -> int:
        return len(self.sheet)

    @property
    def size(self) -> int:
        """How many cases the rows stand for."""
        return len(self) if self.sheet.repeats is None else int(self.sheet.repeats.sum())

    def only(self, kept: Mask) -> "Cases":
        held_out = None if self.held_out is None else self.held_out[kept]
        located = {axis: positions[kept] for axis, positions in self.located.items()}
        return Cases(self.sheet.only(kept), self.missing, held_out, located)

    def with_derived(self, axes: Iterable[Axis]) -> "Cases":
        """With a column for each derived axis, in which a row that has no value has no number."""
        sheet = self.sheet
        for axis in {axis.column: axis for axis in axes if axis.derived}.values():
            sheet = worked_out(sheet, axis, self.missing.of_inputs(axis)).added(in_bins=False)
        return self if sheet is self.sheet else replace(self, sheet=sheet)

    def written(self, column: str) -> tuple[list[str], Indices]:
        """The different cells of a column, and which of them each row has."""
        return distinct(self.sheet.cells[self.sheet.column(column)])

    def texts(self, column: str) -> tuple[list[str], Indices]:
        """The same, tidied."""
        texts, codes = self.written(column)
        return spellings(texts, self.missing.of(column), self.sheet.marks), codes

    def first_with(self, column: str, code: str) -> int | None:
        """The first row whose cell is that number, in any spelling."""
        cells = self.sheet.cells[self.sheet.column(column)]
        values = floats(cells)
        rows = np.isnan(values) | np.isin(values, np.array([*missing_codes([code])]).astype(values.dtype))
        texts, codes = distinct(cells.filter(truths(rows)))
        plain, coded = (spellings(texts, each, self.sheet.marks, measured=True) for each in ((), [code]))
        found = np.flatnonzero(
            np.array([a != b for a, b in zip(plain, coded, strict=True)], dtype=bool)[codes]
        )
        return int(np.flatnonzero(rows)[found[0]]) if len(found) else None

    def place(self, row: int, column: str) -> Place:
        return place_of(self.sheet, row, self.sheet.column(column))

    def positions(self, axis: Axis) -> Indices:
        if axis in self.located:
            return self.located[axis]
        if axis.least is not None:  # the column has been read for its edges
            read = self._readings(axis.column)
            if None not in (words := list(map(axis.find, read.words))):
                return np.concatenate([axis.bins_of(read.values), np.array(words, dtype=int)])[read.codes]
        return positions(self.sheet, self.sheet.column(axis.column), axis, self.missing.of(axis.column))

    def training_values(self, column: str) -> Rationals:
        """The numbers in a column, but for the rows held out. Other text is left for `count` to refuse."""
        read = self._readings(column)
        if self.held_out is None:
            return read.values
        seen = np.bincount(read.codes[~self.held_out], minlength=len(read.values))[: len(read.values)] > 0
        return Rationals(read.values.numerators[seen], read.values.denominator)

    def censored(self, column: str) -> Counter[Censored]:
        """How many cases have each of a column's censored cells."""
        found: Counter[Censored] = Counter()
        if may_be_censored(self.sheet.cells[self.sheet.column(column)]):
            texts, codes = self.texts(column)
            sizes = np.bincount(codes, self.sheet.repeats)
            absent = set(map(loosely, self.missing.of(column)))
            for code, cell in censored(texts, self.sheet.marks).items():
                found[cell] += 0 if loosely(texts[code]) in absent else int(sizes[code])
        return +found

    def amounts(self, column: str) -> Rationals:
        """Each row's number in a column of `values`."""
        numbers, words, texts, codes = self._numbers(column)
        if words.any():
            text = texts[codes[row := int(words[codes].argmax())]]
            fault = "this value is missing" if text == MISSING else f"`{text}` is not a number"
            hint = why_no_number(text) or "give each row a number, or leave such rows out with `where`"
            raise error(self.place(row, column), f"{fault}, and `values {column}` needs one", hint)
        return Rationals(numbers.numerators[codes], numbers.denominator)

    def weights(self, column: str | None) -> Integers | None:
        """What each row counts as, in some unit, unless that is 1 for all."""
        repeats = self.sheet.repeats
        if column is None:
            return repeats
        weights = self._weights(column)
        return weights if repeats is None else fit(times(weights, repeats), len(self).bit_length())

    def count(self, axes: Sequence[Axis], weight: str | None) -> tuple[Integers, Integers]:
        """How many cases, or how much weight, each cell has: of those not held out, and of the others."""
        shape = [2, *map(len, axes)]
        cells = self._cells(axes)
        if (weights := self.weights(weight)) is None:
            sums = np.bincount(cells, minlength=math.prod(shape))
        else:
            sums = np.zeros(math.prod(shape), dtype=weights.dtype)
            np.add.at(sums, cells, weights)
        kept, held_out = sums.reshape(shape)
        return kept, held_out

    def kinds(self, axes: Sequence[Axis], weight: str | None, values: Sequence[str] = ()) -> Indices:
        """A number for each row, which rests on its labels, its weight and its values alone."""
        kinds = self._cells(axes)
        if weight is not None:
            kinds = _refined(kinds, self._weights(weight))
        for column in values:
            kinds = _refined(np.unique(kinds, return_inverse=True)[1], self.amounts(column).numerators)
        return kinds

    def _readings(self, column: str) -> Readings:
        if column not in self._read:
            number = self.sheet.column(column)
            top = self.sheet.place(self.sheet.header_row, number)
            self._read[column] = readings(
                self.sheet.cells[number], self.missing.of(column), self.sheet.marks, top
            )
        return self._read[column]

    def _cells(self, axes: Sequence[Axis]) -> Indices:
        cells = (
            np.zeros(len(self), dtype=np.int64) if self.held_out is None else self.held_out.astype(np.int64)
        )
        for axis in axes:
            cells *= len(axis)
            cells += self.positions(axis)
        return cells

    def _numbers(self, column: str) -> tuple[Rationals, Mask, list[str], Indices]:
        texts, codes = self.texts(column)
        top = self.sheet.place(self.sheet.header_row, self.sheet.column(column))
        return *read_amounts(texts, self.sheet.marks, top), texts, codes

    def _weights(self, column: str) -> Integers:
        numbers, words, texts, codes = self._numbers(column)
        faulty = (words | (numbers.numerators < 0))[codes]
        if faulty.any():
            text = texts[code := codes[row := int(faulty.argmax())]]
            message = "this weight is missing" if text == MISSING else f"`{text}` cannot be a weight"
            hint = why_no_number(text) if words[code] else None
            raise error(self.place(row, column), message, hint or "a weight is a number from 0 up")
        return fit(numbers.numerators, len(codes).bit_length())[codes]


def _refined(kinds: Indices, numbers: Integers) -> Indices:
    different, ranks = np.unique(numbers, return_inverse=True)
    refined: Indices = kinds * len(different) + ranks
    return refined
