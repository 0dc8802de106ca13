"""Limits that leave no room at a value inside the range, as an unbiased test's do at its null hypothesis.

A quantity that must meet its limit there, and keep it on both sides, has no slope there. No list of values
says that, so the slope becomes a limit of its own.
"""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from flint import fmpq, fmpq_series

from decidsl.base import numerals
from decidsl.base.diagnostics import Span
from decidsl.model import regions
from decidsl.model.expression import ZERO, Expression, Maximum, linear
from decidsl.model.functions import Atom, Function
from decidsl.model.measures import Measure
from decidsl.model.ranges import BESIDE, Curve
from decidsl.model.rationals import Rationals, fit
from decidsl.model.regions import Point
from decidsl.model.task import Task
from decidsl.solve.uncertainty.base import MeasureList


def tangent(task: Task, maximum: Maximum, curve: Curve, peak: Point) -> Point | None:
    """The value that the spec names nearest to the peak, inside the curve's segment."""
    assert maximum.range
    corners = curve.piece.corners
    axes = {axis.name: axis for axis in task.provenance.axes}
    tables = (table for table, _ in curve.piece.term.weights)
    plain = (
        all(entry.is_polynomial for table in tables for entry in table.entries)
        and curve.function.is_polynomial
    )
    if task.plans or task.sets or not plain or len(corners) != 2 or len(maximum.range.axes) > 1:
        return None
    named = (
        (numerals.label_value(label) or ZERO, ZERO) for label in sorted(axes[maximum.range.axes[0]].named)
    )
    inside = [point for point in named if corners[0] < point < corners[1]]
    return min(inside, key=lambda point: abs(point[0] - peak[0]), default=None)


def beside(curve: Curve, point: Point) -> list[Point]:
    return [regions.between(point, end, BESIDE) for end in curve.piece.corners]


def slope(task: Task, curve: Curve, point: Point, measures: MeasureList, at: Span) -> Expression:
    """The derivative of the curve's term at the point. It is linear in the rates of new measures."""
    constant, costs = _slopes(task, curve, point[0])
    weights = {}
    for d, row in enumerate(costs - costs.min(axis=0)):
        if row.any():
            table = Rationals.of(row.tolist(), at)
            total = int(table.numerators.sum())
            measure = Measure((fit(table.numerators).reshape(measures.shape),), total, (), is_scenario=True)
            number = measures.number((curve.piece, point, d), measure)
            weights[number] = [Fraction(total, table.denominator) * (e == d) for e in range(len(costs))]
    return linear(constant + costs.min(axis=0).sum(), weights)


def _slopes(task: Task, curve: Curve, value: Fraction) -> tuple[Fraction, Any]:
    """The derivatives of the piece's constant, and of its cost for each decision and point."""

    def number(fraction: Fraction) -> Any:
        return fmpq_series([fmpq(fraction.numerator, fraction.denominator)], prec=2)

    @cache
    def power(atom: Atom, exponent: int) -> Any:
        base = (
            atom.operands[0].evaluated(number, power)
            if atom.operands
            else number(value) + fmpq_series([0, 1], prec=2)
        )
        return base**exponent

    def slopes(factor: Function, functions: Sequence[Function]) -> Iterator[Fraction]:
        series = factor.evaluated(number, power)
        for function in functions:
            derivative = (series * function.evaluated(number, power))[1]
            yield Fraction(int(derivative.p), int(derivative.q))

    term = curve.piece.term
    costs = np.full((len(task.decisions), task.measures.points), ZERO)
    for (table, d), weight in term.weights.items():
        costs[d] += list(slopes(weight, table.entries))
    return next(slopes(term.constant, [Function.of(1)])), costs
