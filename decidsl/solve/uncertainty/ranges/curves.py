"""For one strategy, each piece of a range is a function of the continuous axes alone."""

import math
import operator
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

import numpy as np

from decidsl.model import regions
from decidsl.model.functions import Function
from decidsl.model.plan import Plan
from decidsl.model.ranges import Curve, Linear, Range, Table
from decidsl.model.strategy import Strategy


class End(NamedTuple):
    """One way in which a strategy comes to an outcome, which but for a plan is a decision."""

    outcome: int
    share: Fraction
    points: Sequence[int]  # of X, that agree with what it has seen
    counts: Sequence[int]  # of each of those, where an axis is repeated


class Curves:
    def __init__(self, ends: Sequence[End]) -> None:
        self._ends = ends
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
            for end in self._ends:
                parts.setdefault(end.outcome, []).append(_chance(end, table) * end.share)
            self._rates[table] = {outcome: Function.sum(summands) for outcome, summands in parts.items()}
        return self._rates[table]


def ends_of(strategy: Strategy) -> list[End]:
    if isinstance(strategy, Plan):
        return list(_stops(strategy))
    choices = strategy.choice.tolist()
    lots = {choice: [pair for pair in enumerate(strategy.lot(choice)) if pair[1]] for choice in set(choices)}
    return [End(d, chance, [x], ()) for x, choice in enumerate(choices) for d, chance in lots[choice]]


def _stops(plan: Plan) -> Iterator[End]:
    plans, flow = plan.plans, plan.flow
    shape = [len(axis) for axis in plans.observations]
    places = np.arange(math.prod(shape)).reshape(shape)
    for i in np.flatnonzero(flow.actions < plans.decisions).tolist():
        seen = plans.seen(point := int(flow.points[i]))
        points = places[tuple(seen.labels.get(axis, slice(None)) for axis in range(len(shape)))]
        outcome = int(plans.points.tally[point] * plans.decisions + flow.actions[i])
        yield End(outcome, Fraction(flow.paths[i], flow.scale), points.ravel().tolist(), seen.counts)


def _chance(end: End, table: Table) -> Function:
    if not end.counts:
        return Function.sum(table.entries[x] for x in end.points)
    draws = (table.draws[x].bracketed_power(n) for x, n in zip(end.points, end.counts, strict=True))
    return reduce(operator.mul, draws, table.entries[end.points[0]])
