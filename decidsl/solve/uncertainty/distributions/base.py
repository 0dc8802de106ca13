"""A set of distributions as an uncertainty set. A scenario is one of its members.

A term is linear in the distribution: the strategy gives each cell a cost. So its worst case is the member
that puts the most probability on the dearest cells, and that is found exactly.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from functools import reduce
from typing import cast

import numpy as np
from scipy import sparse

from decidsl.base import ceilings
from decidsl.base.clock import Clock, checkpoint
from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.distribution_sets import Around, WorstDistribution
from decidsl.model.expression import (
    ONE,
    ZERO,
    Expression,
    Maximum,
    Rates,
    WorstCase,
    combine,
    linear,
    value_of,
)
from decidsl.model.measures import Measure, quotients
from decidsl.model.plan import Plan
from decidsl.model.rationals import Floats, Indices, Integers, divisor, fit
from decidsl.model.rough import with_member
from decidsl.model.strategy import Strategy
from decidsl.solve.formulation import Polytope
from decidsl.solve.uncertainty.base import MeasureList, Scenario, UncertaintySet, Violation
from decidsl.solve.uncertainty.ends import ends_of

_FINER = 2**60  # a member near some floats has a total so many times larger than the set's own
_FEW_CELLS, _SHORT = 64, 10**7  # with so few cells, fractions of no larger denominator are tried first
_SAME = 1e-14


@frozen(eq=False)
class LinearBound:
    """constant + Σ over `terms` of Σ weights[x] / total · costs[outcome at x]."""

    constant: Fraction
    terms: Sequence[tuple[str, Integers, Sequence[Fraction]]]  # each has a name for its weights
    total: int


class Distributions(UncertaintySet):
    def __init__(self, maximum: Maximum) -> None:
        super().__init__(maximum)
        self._listed: set[Scenario] = {_scenario(member) for member in self.around.listed}

    @property
    def around(self) -> Around[Expression]:
        assert self.maximum.around
        return self.maximum.around

    # Each kind has its own of these.

    @property
    @abstractmethod
    def total(self) -> int:
        """The denominator of the numbers that describe the set."""

    @abstractmethod
    def dearest(self, ranks: Indices) -> Integers:
        """The member with the greatest mean cost, given each cell's rank among the costs."""

    @abstractmethod
    def inside(self, weights: Integers, scale: int) -> Integers:
        """A member near these weights, which are about `scale * total` in all. A member stays as it is."""

    @abstractmethod
    def polytope(self, classes: Indices | None = None) -> Polytope:
        """The set, in floats. With `classes`, its members' probabilities of each class of cells."""

    def box(self, classes: Indices, sums: Floats) -> tuple[Floats, Floats] | None:
        """Bounds on each cell, such that all within them that has these class sums is a member.

        None if the cells are bound up with each other, so that they cannot be put into classes.
        """
        return None

    def bounds_for_partitions(self, costs: Sequence[Fraction]) -> list[LinearBound]:
        """Where each cell has one of these costs, the worst case is the least of some linear terms."""
        return []

    # The rest is the same for all.

    def first_scenarios(self) -> list[Scenario]:
        return []

    def add(self, scenarios: Sequence[Scenario], measures: MeasureList) -> None:
        new = [each for each in dict.fromkeys(scenarios) if each not in self._listed]
        for scenario in new:
            checkpoint()
            self.maximum = with_member(self.maximum, np.array(scenario, dtype=object), measures.number)
            self._listed.add(scenario)
        ceilings.TERMS.check(len(self.maximum.pieces), self.maximum.span)

    def violations(self, strategy: Strategy, rates: Rates, listed: Fraction, clock: Clock) -> list[Violation]:
        worst = self.worst(strategy, rates, (), clock)
        return [Violation(worst.high, self.scenario_of(worst))] if worst.high > listed else []

    def worst(
        self, strategy: Strategy, rates: Rates, levels: Sequence[Fraction], clock: Clock
    ) -> WorstDistribution:
        costs, denominator = self._costs(strategy, rates)
        ranks = {cost: rank for rank, cost in enumerate(sorted(set(costs.tolist())))}
        member = self.dearest(np.array(list(map(ranks.__getitem__, costs.tolist()))))
        return WorstDistribution(Fraction(int(member @ costs), denominator * int(member.sum())), member)

    def scenario_of(self, worst: WorstCase) -> Scenario:
        return _scenario(cast(WorstDistribution, worst).distribution)

    def linear_bounds(self, measures: MeasureList) -> list[Expression]:
        around = self.around
        found = []
        for bound in self.bounds_for_partitions(around.by_outcome) if around.by_outcome else ():
            terms = [(ONE, Expression(bound.constant))]
            for name, weights, costs in bound.terms:
                if mass := int(weights.sum()):
                    factor = fit(weights // (step := divisor(weights))).reshape(around.shape)
                    measure = Measure((factor,), mass // step, around.cases.row.given, is_scenario=True)
                    number = measures.number((around.cases, name), measure)
                    terms.append((Fraction(mass, bound.total), linear(ZERO, {number: costs})))
            found.append(combine(terms))
        return found

    def near(self, probabilities: Floats) -> Scenario:
        """A member near these. Short tables mostly have a least favourable one in short fractions."""
        values = probabilities.clip(0, 1)
        if len(values) <= _FEW_CELLS:
            fractions = [Fraction(value).limit_denominator(_SHORT) for value in values.tolist()]
            if sum(fractions) == 1 and np.abs(np.array(fractions, dtype=float) - values).max() < _SAME:
                scale = math.lcm(*(fraction.denominator for fraction in fractions))
                weights = [int(fraction * scale * self.total) for fraction in fractions]
                return _scenario(self.inside(np.array(weights, dtype=object), scale))
        mantissas, exponents = np.frexp(values)
        tops = np.ldexp(mantissas, 53).astype(np.int64).astype(object) * (self.total * _FINER)
        return _scenario(self.inside(tops >> (53 - exponents).astype(object), _FINER))

    def cost_rows(self, outcomes: int) -> sparse.csr_array:
        """In floats: what each outcome at each point adds to the cost of each cell."""
        around = self.around
        points = math.prod(around.shape)
        rows = sparse.csr_array((len(around.cases.row.nominal), outcomes * points))
        for part in around.parts:
            shape = around.cell_shape(part)
            cells = np.broadcast_to(np.arange(math.prod(shape)).reshape(shape), around.shape).ravel()
            peaks = [int(factor.max()) or 1 for factor in part.factors]
            shares = (
                quotients(factor, np.array([peak], dtype=object))
                for factor, peak in zip(part.factors, peaks, strict=True)
            )
            kernel = np.broadcast_to(reduce(np.multiply, shares, np.ones(1)), around.shape).ravel()
            at_points = sparse.csr_array(
                (kernel, (part.start + cells, np.arange(points))), (rows.shape[0], points)
            )
            weights = [[to_float(weight * math.prod(peaks)) for weight in part.weights]]
            rows = rows + sparse.kron(sparse.csr_array(weights), at_points, format="csr")
        return rows

    def _costs(self, strategy: Strategy, rates: Rates) -> tuple[Integers, int]:
        """The numerator of each cell's cost, and their denominator."""
        around = self.around
        if around.terms:
            return _in_whole_numbers([value_of(term, rates) for term in around.terms])
        chances, choice, parts = _chances(strategy, math.prod(around.shape))
        weights, common = _in_whole_numbers([weight for part in around.parts for weight in part.weights])
        costs = np.zeros(len(around.cases.row.nominal), dtype=object)
        for part, row in zip(around.parts, weights.reshape(len(around.parts), -1), strict=True):
            at_points = reduce(np.multiply, part.factors, (chances @ row)[choice].reshape(around.shape))
            others = tuple(axis for axis in range(len(around.shape)) if axis not in part.axes)
            sums = np.ravel(at_points.sum(axis=others, keepdims=True) if others else at_points)
            costs[part.start : part.start + len(sums)] += sums
        return costs, parts * common


def filled(room: Integers, order: Indices, amount: int) -> Integers:
    """How much of the amount each cell takes, if they are filled in this order."""
    taken = np.zeros(len(room), dtype=object)
    if amount > 0:
        ends = np.cumsum(room[order])
        full = int(np.searchsorted(ends, amount))
        taken[order[:full]] = room[order[:full]]
        taken[order[full : full + 1]] = amount - (ends[full - 1] if full else 0)
    return taken


def probabilities(weights: Integers, total: int) -> Floats:
    return quotients(weights, np.array([total], dtype=object))


def largest_first(weights: Integers, total: int) -> Indices:
    """An order in which a small correction changes the cells least, for their size."""
    return np.argsort(-probabilities(weights, total), kind="stable")


def class_sums(values: Floats, classes: Indices | None) -> Floats:
    return values if classes is None else np.asarray(np.bincount(classes, values), dtype=float)


def _scenario(member: Integers) -> tuple[int, ...]:
    return tuple((member // divisor(member)).tolist())


def _in_whole_numbers(numbers: Sequence[Fraction]) -> tuple[Integers, int]:
    common = math.lcm(*(number.denominator for number in numbers))
    return np.array([int(number * common) for number in numbers], dtype=object), common


def _chances(strategy: Strategy, points: int) -> tuple[Integers, Indices, int]:
    """Rows of numerators by outcome, the row of each point of X, and the denominator."""
    if not isinstance(strategy, Plan):
        rows, chances, common = strategy.whole_chances()
        return chances, rows, common
    ends = ends_of(strategy)
    shares, common = _in_whole_numbers([end.share for end in ends])
    chances = np.zeros((points, strategy.plans.outcomes), dtype=object)
    for end, share in zip(ends, shares, strict=True):
        chances[end.points, end.outcome] += share
    return chances, np.arange(points), common
