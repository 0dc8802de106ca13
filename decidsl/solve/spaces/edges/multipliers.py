"""Multipliers found at some edges, as a bound on all edges."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.model.answer import Branch, Multipliers, Proof
from decidsl.model.bayes import Losses
from decidsl.model.expression import ONE, ZERO, Expression, combine, maxima_within
from decidsl.model.task import Task
from decidsl.solve.problem import Problem
from decidsl.solve.spaces.edges.lines import by_line, continuous_of, direction_of, lines_of
from decidsl.solve.spaces.edges.pricing import LeastCost, Pricing

_BINS = 50  # about so many of a line are charged, and share what the bound may lose
_DIGITS = 6  # of a claimed bound, beyond those that its slack leaves
_NO_SLACK = Fraction(1, 10**30)  # where the cost is 0, so that no slack is relative to it


def pricing_of(task: Task) -> Pricing:
    continuous = continuous_of(task)
    return Pricing(list(continuous.densities.values()), continuous.named, direction_of(task))


def lagrangian(cost: Expression, excesses: Sequence[Expression], multipliers: Multipliers) -> Expression:
    """A linear term that no strategy within the limits makes larger than its cost."""
    terms = [(Fraction(multipliers.objective), cost)]
    terms += [(weight, excesses[position]) for position, weight in multipliers.limits.items()]
    total = combine(terms)
    for maximum in maxima_within([total]):
        owed, shares = total.parts.get(maximum, ZERO), multipliers.maxima.get(maximum, {})
        pieces = [(owed * share, maximum.pieces[piece]) for piece, share in shares.items()]
        total = combine([(ONE, total), (-owed, Expression(parts={maximum: ONE})), *pieces])
    return total


def priced(task: Task, pricing: Pricing, cost: Expression, slack: Fraction) -> LeastCost:
    """The least that any rule makes of a linear cost, to within about `slack`."""
    lines = lines_of(task)
    return pricing.least(cost, lines, (slack or _NO_SLACK) / (_BINS * len(lines)))


def least_on_bins(task: Task, cost: Expression) -> Fraction:
    """The least that a rule makes of a linear cost on the task's own rounded tables."""
    table = task.measures
    direction = direction_of(task)
    losses = Losses.of(table, cost, len(task.decisions))
    costs = losses.exact(np.arange(table.points)).astype(object)
    costs = np.array([by_line(row, table.shape, continuous_of(task).axis) for row in costs])
    best = costs.min(axis=0).sum()
    if direction:
        rising = np.zeros(costs.shape[:2], dtype=object)
        for column in np.moveaxis(costs, -1, 0)[::direction]:
            rising = np.minimum.accumulate(rising) + column
        best = rising.min(axis=0).sum()
    return Fraction(losses.constant + best, losses.denominator)


def without_limits(problem: Problem) -> Multipliers:
    """Multipliers that leave out the limits, for when there are no better."""
    return Multipliers(1, {}, {maximum: {0: ONE} for maximum in maxima_within([problem.cost])})


def proof_of(multipliers: Multipliers, lower: Fraction, slack: Fraction) -> Proof:
    """A proof with the bound rounded down, which leaves a checker room to reach it with other bins."""
    digits = _DIGITS + math.ceil(max(0, numerals.logarithm(abs(lower) / (slack or _NO_SLACK))) / math.log(10))
    bound = numerals.rounded(lower, digits, numerals.DOWN)
    return Proof(bound, Branch(replace(multipliers, flows={}), bound))  # flows belong to bins
