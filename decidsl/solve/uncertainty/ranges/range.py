"""Continuous states or interventions as an uncertainty set. A scenario is a value in the range."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, cast
from weakref import WeakKeyDictionary

import numpy as np

from decidsl.base import ceilings, numerals
from decidsl.base.clock import Clock, checkpoint
from decidsl.data.enclosures.peaks import enclosure_of
from decidsl.model import regions
from decidsl.model.axes import case_text
from decidsl.model.expression import Expression, Maximum, Rates, WorstCase
from decidsl.model.ranges import Curve, Piece, Range, Worst
from decidsl.model.rationals import Floats
from decidsl.model.regions import Point
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.uncertainty.base import MeasureList, Scenario, UncertaintySet, Violation
from decidsl.solve.uncertainty.ends import ends_of
from decidsl.solve.uncertainty.ranges import tangents
from decidsl.solve.uncertainty.ranges.curves import Curves
from decidsl.solve.uncertainty.ranges.pieces import TermsAt
from decidsl.solve.uncertainty.ranges.worst import Enclosed, peaks, unbounded, worst_case

_STEPS = 10, 20, 25, 50  # of the first values on a line, by how sharp its curves can be
_NUDGES = 3, 6, 9, 12  # digits of the way from a cell's border to its middle

# A strategy's rates as functions serve every range of its task.
_CURVES: WeakKeyDictionary[Strategy, Curves] = WeakKeyDictionary()


class Value(NamedTuple):
    """A point of the range. Where a term jumps, `curve` tells the side from which it was approached."""

    point: Point
    curve: Curve | None = None


class RealRange(UncertaintySet):
    def __init__(self, maximum: Maximum, covered: Range, task: Task) -> None:
        super().__init__(maximum)
        self._range = covered
        self._task = task
        self._listed = set(covered.values)
        self._enclosed: WeakKeyDictionary[Strategy, Enclosed] = WeakKeyDictionary()
        self._worst: WeakKeyDictionary[Strategy, Worst] = WeakKeyDictionary()

    def first_scenarios(self) -> list[Scenario]:
        """Round numbers along the edges of each cell, where worst cases mostly lie."""
        cells = dict.fromkeys(piece.corners for piece in self._range.pieces)
        edges = [face for corners in cells for face in regions.faces(corners) if len(face) == 2]
        tables = {table for piece in self._range.pieces for table, _ in piece.term.weights}
        degree = max((sum(table.degrees[0]) for table in tables), default=0)
        sharpness = 2 * math.sqrt(degree / (len(edges) or 1))
        steps = next((n for n in _STEPS if n >= sharpness), _STEPS[-1]) if len(edges) < _STEPS[0] else 1
        return [Value(regions.between(a, b, Fraction(i, steps))) for a, b in edges for i in range(steps + 1)]

    def add(self, scenarios: Sequence[Scenario], measures: MeasureList) -> None:
        points = sorted(set(filter(None, map(self._unlisted, cast(Sequence[Value], scenarios)))))
        if not points:
            return
        pieces, names, values = [*self.maximum.pieces], [*self.maximum.names], [*self._range.values]
        for point in points:
            checkpoint()
            terms = TermsAt(point, self._range.axes, self._task, measures)
            for piece in self._pieces_at(point):
                try:
                    pieces.append(terms.expression(piece.term))
                except ZeroDivisionError:
                    raise unbounded(self.maximum) from None
                names.append(case_text(terms.case(piece.case)))
                values.append(point)
        ceilings.TERMS.check(len(pieces), self.maximum.span)
        self._listed.update(points)
        self._range = replace(self._range, values=tuple(values))
        self.maximum = replace(self.maximum, pieces=tuple(pieces), names=tuple(names), range=self._range)

    def violations(self, strategy: Strategy, rates: Rates, listed: Fraction, clock: Clock) -> list[Violation]:
        found = peaks(self._curves(strategy), numerals.to_float(listed), clock)
        return [Violation(height, Value(point, curve)) for height, point, curve in found]

    def worst(self, strategy: Strategy, rates: Rates, levels: Sequence[Fraction], clock: Clock) -> Worst:
        known = self._worst.get(strategy)
        if known is None or any(known.low <= level < known.high for level in levels):
            known = self._worst[strategy] = worst_case(self.maximum, self._curves(strategy), levels, clock)
        return known

    def scenario_of(self, worst: WorstCase) -> Scenario:
        return Value(cast(Worst, worst).point)

    def implied(self, violation: Violation, measures: MeasureList) -> tuple[list[Expression], list[Scenario]]:
        """The term's slope at the value that the spec names there, which must be 0, and values beside it."""
        peak, curve = cast(Value, violation.scenario)
        if not curve or not (point := tangents.tangent(self._task, self.maximum, curve, peak)):
            return [], []
        slope = tangents.slope(self._task, curve, point, measures, self.maximum.span)
        return [slope] * bool(slope.weights), list(map(Value, tangents.beside(curve, point)))

    def _curves(self, strategy: Strategy) -> Enclosed:
        if strategy not in self._enclosed:
            if strategy not in _CURVES:
                _CURVES[strategy] = Curves(ends_of(strategy))
            self._enclosed[strategy] = [(c, enclosure_of(c)) for c in _CURVES[strategy].of(self._range)]
        return self._enclosed[strategy]

    def _pieces_at(self, point: Point) -> list[Piece]:
        """The distinct pieces at a point. On a border, each cell beside it gives its limit from inside."""
        found: list[Piece] = []
        first, last = self._extents
        place = numerals.to_float(point[0])
        for number in np.flatnonzero((first <= place) & (place <= last)).tolist():
            piece = self._range.pieces[number]
            inside = regions.contains(piece.corners, point)
            if inside and not any(piece.case == other.case and piece.term == other.term for other in found):
                found.append(piece)
        return found

    @cached_property
    def _extents(self) -> Floats:
        """The least and the greatest first coordinate of each piece. Rounding keeps their order."""
        ends = [(min(piece.corners)[0], max(piece.corners)[0]) for piece in self._range.pieces]
        return np.array([list(map(numerals.to_float, pair)) for pair in ends]).reshape(-1, 2).T

    def _unlisted(self, value: Value) -> Point | None:
        """The value's point. If that is listed, the term jumps there, so a new one a little inside."""
        near = []
        if value.curve:
            middle = regions.centre(value.curve.piece.corners)
            near = [regions.between(value.point, middle, Fraction(1, 10**digits)) for digits in _NUDGES]
        return next((point for point in (value.point, *near) if point not in self._listed), None)
