"""A range's term at one value, as a linear expression in new measures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, reduce
from itertools import compress
from typing import Any

import numpy as np
from flint import arb

from decidsl.base import numerals
from decidsl.base.precision import working_precision
from decidsl.data.families import special
from decidsl.model.axes import Case
from decidsl.model.expression import ZERO, Expression, linear
from decidsl.model.functions import highest
from decidsl.model.measures import Measure, mass
from decidsl.model.ranges import ROUNDED_DOWN, Linear, Table
from decidsl.model.rationals import Integers, times
from decidsl.model.regions import Point
from decidsl.model.task import Task
from decidsl.solve.uncertainty.base import MeasureList
from decidsl.solve.uncertainty.ranges.values import SURE_BITS, ValuesAt

_PRECISION = 160  # bits
_MASS_ERROR = Fraction(1, 2 ** (SURE_BITS - 6))  # relative, of a product of a few rounded factors
_SHORT, _LONG = 12, 25  # digits of a weight that may be a short decimal, and of any other


class TermsAt:
    """Makes the expressions for one point, and adds the measures that they need."""

    def __init__(self, point: Point, axes: Sequence[str], task: Task, measures: MeasureList) -> None:
        self._point, self._axes, self._task, self._measures = point, axes, task, measures
        self._values = ValuesAt(point)
        self._factors: dict[int, list[tuple[Integers, int]]] = {}
        self._measure = cache(self._new_measure)

    def expression(self, term: Linear) -> Expression:
        """The term at the point: exact if rational, and else rounded down, so that it relaxes its maximum."""
        are_rational = (
            table.is_rational and weight.is_rational for (table, _), weight in term.weights.items()
        )
        if term.constant.is_rational and all(are_rational):
            return linear(self._values.exact(term.constant), self._rows(term, exact=True))
        with working_precision(_PRECISION):
            rows = self._rows(term, exact=False)
            least = {m: min(row, key=lambda weight: weight.mid()) for m, row in rows.items()}
            constant = _lower_end(self._values.ball(term.constant) + sum(least.values()))
            above = {m: [_lower_end(weight - least[m]) for weight in row] for m, row in rows.items()}
        return linear(ZERO, above) * ROUNDED_DOWN + constant

    def case(self, labels: Case, used: Sequence[int] = (1, 1)) -> Case:
        """These labels with the point's values, in the order of the spec's axes."""
        values = zip(self._axes, map(numerals.exact, self._point), strict=False)
        places = {axis.name: place for place, axis in enumerate(self._task.provenance.axes)}
        return tuple(sorted([*labels, *compress(values, used)], key=lambda pair: places[pair[0]]))

    def _rows(self, term: Linear, *, exact: bool) -> dict[int, list[Any]]:
        """The weights on each measure's rates, as fractions or as balls."""
        rows: dict[int, list[Any]] = {}
        for (table, outcome), function in term.weights.items():
            number, size = self._measure(table)
            if not size:
                continue
            row = rows.setdefault(number, [ZERO if exact else arb(0)] * self._task.outcomes)
            if exact:
                row[outcome] += self._values.exact(function) * size
            else:
                around = special.ball(size * (1 - _MASS_ERROR)).union(special.ball(size * (1 + _MASS_ERROR)))
                row[outcome] += self._values.ball(function) * around
        return rows

    def _new_measure(self, table: Table) -> tuple[int, Fraction]:
        """The measure's number, and the table's mass. With no mass, there is no measure."""
        if id(table.factors) not in self._factors:  # the parts of a set share them
            self._factors[id(table.factors)] = list(map(self._values.integers, table.factors))
        parts = self._factors[id(table.factors)]
        factors = tuple(tops for tops, _ in parts)
        total = mass(factors)
        if not total:
            return 0, ZERO
        given = self.case(table.given, highest(table.degrees))
        measure = Measure(
            factors, total, given, None if table.is_distribution else "an event", is_scenario=True
        )
        if table.start is not None:
            part = self._task.observations[0].labels[table.start // len(table.entries)]
            support = np.arange(len(table.entries)) + table.start
            numerators = np.broadcast_to(reduce(times, factors), self._task.measures.shape[1:]).ravel()
            measure = replace(measure, factors=(numerators,), support=support, weighting=f"the part {part}")
        return self._measures.number((table, given), measure), Fraction(total, math.prod(b for _, b in parts))


def _lower_end(ball: Any) -> Fraction:
    """A short decimal in the ball, which is most likely the true value; or else a number below the ball."""
    short = ZERO if ball.contains(0) else numerals.rounded(special.fraction(ball), _SHORT)
    if ball.overlaps(special.ball(short)):
        return short
    return numerals.rounded(special.fraction(ball.lower()), _LONG, numerals.DOWN)
