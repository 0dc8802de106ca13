"""For one strategy, each piece of a range is a function of the continuous axes alone."""

import operator
from bisect import bisect_left
from collections.abc import Sequence
from functools import reduce

from decidsl.model import regions
from decidsl.model.functions import Function
from decidsl.model.ranges import Curve, Linear, Range, Table
from decidsl.solve.uncertainty.ends import End


class Curves:
    def __init__(self, ends: Sequence[End]) -> None:
        self._ends = ends
        self._starts = [end.points[0] for end in ends]  # rising, where a table may leave points out
        self._rates: dict[Table, dict[int, Function]] = {}

    def of(self, covered: Range) -> list[Curve]:
        curves = []
        for piece in covered.pieces:
            function = self.function(piece.term)
            given = self.function(piece.given) if piece.given else None
            curves += [Curve(piece, patch, function, given) for patch in regions.patches(piece.corners)]
        return curves

    def function(self, term: Linear) -> Function:
        parts = [term.constant]
        for (table, outcome), weight in term.weights.items():
            if rate := self.rates(table).get(outcome):
                parts.append(weight * rate)
        return Function.sum(parts)

    def rates(self, table: Table) -> dict[int, Function]:
        if table not in self._rates:
            parts: dict[int, list[Function]] = {}
            ends = self._ends
            if table.start is not None:
                first, last = (bisect_left(self._starts, table.start + n) for n in (0, len(table.entries)))
                ends = ends[first:last]
            for end in ends:
                parts.setdefault(end.outcome, []).append(_chance(end, table) * end.share)
            self._rates[table] = {outcome: Function.sum(summands) for outcome, summands in parts.items()}
        return self._rates[table]


def _chance(end: End, table: Table) -> Function:
    if not end.counts:
        return Function.sum(table.entries[x - (table.start or 0)] for x in end.points)
    draws = (table.draws[x].bracketed_power(n) for x, n in zip(end.points, end.counts, strict=True))
    return reduce(operator.mul, draws, table.entries[end.points[0]])
