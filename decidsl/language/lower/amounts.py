"""The columns named by `values`, which differ from row to row within one cell of a distribution.

As hidden axes they would multiply X by their distinct numbers. Instead a quantity is worked out for each
row, and replaced by its mean in each cell, which has the same expectation under any strategy.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base.diagnostics import Span, error
from decidsl.base.frozen import frozen
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.parts import cases_of
from decidsl.language.lower.sources import Sources
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Cells, Names, atoms_in
from decidsl.language.resolve.statements import Heading, heading_of
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis, CellLabels
from decidsl.model.rationals import Indices, Integers, common_denominator, fit, joined

if TYPE_CHECKING:
    from decidsl.data.tally import Cases


@frozen(eq=False)
class _Part:
    """The rows of one statement that are not held out."""

    line: s.SamplesLine
    heading: Heading
    cases: "Cases"

    def positions(self, number: int, axis: Axis) -> Indices:
        pinned = self.heading.pinned.get(number)
        return self.cases.positions(axis) if pinned is None else np.full(len(self.cases), pinned)

    def weights(self) -> Integers:
        weights = self.cases.weights(self.line.weight.text if self.line.weight else None)
        return np.ones(len(self.cases), dtype=np.int64) if weights is None else weights


class _Rows(Evaluator):
    """Evaluates at each row of a distribution's samples. The rows lie along the first of its axes."""

    def __init__(self, outer: Evaluator, parts: Sequence[_Part], *, merged: bool, span: Span) -> None:
        names = outer.names
        first = parts[0].heading
        numbers = sorted((*first.axes, *first.pinned))
        self._parts = parts
        self._outer = names
        self._merged = merged
        positions = {number: self._positions(number, names.axes[number]) for number in numbers}
        labels = CellLabels([names.axes[number] for number in numbers], list(positions.values()))
        super().__init__(
            replace(names, cells=Cells(Axis("", "observations", "", labels), positions)), outer.values
        )
        self._along = numbers[0]
        self._numbers = frozenset(numbers)
        self._held = names.held(numbers) if merged else {number: names.axes[number] for number in numbers}
        self._lengths = list(map(len, self._held.values()))
        row_positions = [self._positions(n, a) if merged else positions[n] for n, a in self._held.items()]
        self._cells = np.ravel_multi_index(row_positions, self._lengths)
        self._weights = np.concatenate([part.weights() for part in parts])
        totals = np.maximum(self._sums(self._weights), 1)
        self._common = common_denominator(np.unique(totals).tolist(), len(totals), span)
        self._scales = fit(self._common // totals.astype(object))

    def mean(self, value: Value, span: Span) -> Value:
        """The weighted mean over the rows of each cell, and 0 in a cell that has none."""
        column = [-1] + [1] * self.names.dimensions

        def sums(numbers: Integers) -> Integers:
            rows = np.swapaxes(numbers[None], 0, self._along + 1)
            arrays.cells_of([self._scales.reshape(column), rows[:1]], span)
            return self._sums(arrays.product(fit(rows), self._weights.reshape(column), span))

        tops = self._spread(arrays.product(sums(value.numerators), self._scales.reshape(column), span), span)
        gaps = {gap: self._spread(sums(where) > 0, span) for gap, where in value.gaps.items()}
        return Value(tops, value.denominator * self._common, value.axes | self._numbers, gaps)

    def _positions(self, number: int, axis: Axis) -> Indices:
        return np.concatenate([part.positions(number, axis) for part in self._parts])

    def _sums(self, by_row: Integers) -> Integers:
        by_row = fit(by_row, len(by_row).bit_length())
        sums = np.zeros((math.prod(self._lengths), *by_row.shape[1:]), dtype=by_row.dtype)
        np.add.at(sums, self._cells, by_row)
        return sums

    def _spread(self, by_cell: Integers, span: Span) -> Integers:
        """From a leading dimension of cells to one for each of the distribution's axes."""
        array = by_cell.reshape(*self._lengths, *by_cell.shape[1:])
        count = len(self._held)
        for place, number in enumerate(self._held):
            array = np.swapaxes(array, place, count + number)
        array = array.reshape(array.shape[count:])
        return array if self._merged else self._outer.in_cells(array, span)

    def _amount(self, word: s.Word) -> Value:
        columns = []
        for part in self._parts:
            amount = next((each for each in part.line.values if each.name.text == word.text), None)
            if amount is None:
                message = f"the samples on line {part.line.span.line} have no `values {word.text}`"
                raise error(
                    word.span, message, "amounts in one quantity come from all parts of one distribution"
                )
            columns.append(part.cases.amounts(amount.column))
        numbers = joined(columns, word.span)
        return Value(
            numbers.numerators.reshape(self.names.shape([self._along])), numbers.denominator, self._numbers
        )


class Amounts:
    def __init__(self, evaluator: Evaluator, sources: Sources, lines: Sequence[s.Node]) -> None:
        self._evaluator = evaluator
        self._sources = sources
        self._lines = lines
        self._any = any(line.values for line in s.of_type(lines, s.SamplesLine))
        self._rows: dict[frozenset[int], _Rows] = {}

    def named_in(self, *nodes: s.Node | Value) -> list[s.Word]:
        names = self._evaluator.names
        atoms = (a for node in nodes if self._any and isinstance(node, s.Node) for a in atoms_in(node, names))
        return [a for a in atoms if isinstance(a, s.Word) and isinstance(names.defined.get(a.text), s.Amount)]

    def means(self, quantity: s.Node | Value, events: Sequence[s.Node], span: Span) -> list[Value]:
        """In each cell, the mean of the quantity where the events hold; then that of the events, if any."""
        rows = self._rows_of(self.named_in(quantity, *events)[0])
        if isinstance(quantity, Value):
            value = replace(quantity, numerators=rows.names.in_cells(quantity.numerators, span))
        else:
            value = rows.value(quantity)
        if not events:
            return [rows.mean(value, span)]
        holds = reduce(partial(arrays.both, span=span), map(rows.value, events))
        nothing = Value(np.zeros((1,) * rows.names.dimensions, dtype=np.int64))
        return [rows.mean(arrays.choose(holds, value, nothing, span), span), rows.mean(holds, span)]

    def _rows_of(self, word: s.Word) -> _Rows:
        names = self._evaluator.names
        sources = self._sources
        samples = s.of_type(self._lines, s.SamplesLine)
        lefts = {_left(line, names) for line in samples if any(v.name.text == word.text for v in line.values)}
        if len(lefts) > 1:
            raise error(word.span, f"two distributions have `values {word.text}`", "rename one, with `as`")
        [left] = lefts
        if left not in self._rows:
            parts = [self._part(line) for line in samples if _left(line, names) == left]
            tables = (line for line in s.of_type(self._lines, s.TableLine) if line.head.is_distribution)
            shapes = {frozenset((*part.heading.axes, *part.heading.pinned)) for part in parts}
            if len(shapes) > 1 or any(_left(line, names) == left for line in tables):
                message = f"`{word.text}` needs samples over the same axes for each part of its distribution"
                raise error(word.span, message)
            merged = parts[0].line in sources.in_cells
            self._rows[left] = _Rows(self._evaluator, parts, merged=merged, span=word.span)
        return self._rows[left]

    def _part(self, line: s.SamplesLine) -> _Part:
        names = self._evaluator.names
        sources = self._sources
        heading = heading_of(line.head, names)
        cases = cases_of(line, heading, names, sources)
        return _Part(line, heading, cases if cases.held_out is None else cases.only(~cases.held_out))


def _left(line: s.DataLine, names: Names) -> frozenset[int]:
    return frozenset(names.distinct_axes(line.head.axes))
