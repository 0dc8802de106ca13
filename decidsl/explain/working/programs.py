"""The linear program of the first objective, its dual, and a solution of each.

Values are worked out here from the strategy and the multipliers, and none is taken from the search.
"""

from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.explain.working.flows import Flows, flows_of
from decidsl.model.answer import Answer, Multipliers
from decidsl.model.bayes import Losses, least_cost
from decidsl.model.expression import ONE, ZERO, Expression, Maximum, Rates, maxima_within, value_of
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Limit, Task


@frozen(eq=False)
class Row:
    """A limit's `term` is at most 0. That of a maximum's piece is at most the epigraph variable."""

    term: Expression
    owner: Limit | Maximum
    place: int  # among the task's excesses, or the maximum's pieces


@frozen(eq=False)
class Program:
    cost: Expression
    rows: tuple[Row, ...]  # the limits, then the pieces of each maximum
    maxima: tuple[Maximum, ...]  # outer ones first


@frozen(eq=False)
class Primal:
    """A strategy that keeps the limits, with each epigraph variable as low as it can be."""

    strategy: Strategy
    cost: Fraction
    epigraphs: Mapping[Maximum, Fraction]
    slacks: tuple[Fraction, ...]  # by row


@frozen(eq=False)
class Dual:
    """A feasible solution of the dual, in which t(x) is the least Bayesian cost at x, flows included."""

    farkas: bool  # the objective is left out, so that a value above 0 refutes the limits
    multipliers: tuple[Fraction, ...]  # by row
    bayesian: Expression  # unlike other expressions, its least weights are not moved into the constant
    flows: Flows | None
    value: Fraction

    @property
    def total(self) -> Fraction:
        """Σ t(x)."""
        return self.value - self.bayesian.constant

    def unused(self, primal: Primal) -> Fraction:
        """Σ multiplier · slack, over the rows."""
        return sum((y * slack for y, slack in zip(self.multipliers, primal.slacks, strict=True)), ZERO)


def program_of(task: Task) -> Program:
    cost = task.objectives[0].cost
    owners = [limit for limit in task.limits for _ in limit.excesses]
    maxima = maxima_within([cost, *task.excesses])
    rows = [Row(excess, owners[place], place) for place, excess in enumerate(task.excesses)]
    rows += [Row(piece, maximum, place) for maximum in maxima for place, piece in enumerate(maximum.pieces)]
    return Program(cost, tuple(rows), tuple(maxima))


def primal_of(program: Program, strategy: Strategy, rates: Rates) -> Primal:
    epigraphs: dict[Maximum, Fraction] = {}

    def value(term: Expression) -> Fraction:
        plain = value_of(Expression(term.constant, term.weights), rates)
        return sum((coefficient * epigraphs[maximum] for maximum, coefficient in term.maxima), plain)

    for maximum in reversed(program.maxima):
        epigraphs[maximum] = max(map(value, maximum.pieces))
    slacks = (
        (epigraphs[row.owner] if isinstance(row.owner, Maximum) else ZERO) - value(row.term)
        for row in program.rows
    )
    return Primal(strategy, value(program.cost), epigraphs, tuple(slacks))


def dual_of(task: Task, program: Program, answer: Answer) -> Dual | None:
    """The dual solution that the search's multipliers give. None if it left none, or they prove nothing."""
    if (found := _multipliers(answer)) is None:
        return None
    # Farkas multipliers have no scale of their own.
    scale = ONE if found.objective else 1 / (max(found.limits.values(), default=ONE) or ONE)
    terms = [(ONE, program.cost)] if found.objective else []
    owed = dict.fromkeys(program.maxima, ZERO) | dict(program.cost.maxima if found.objective else ())
    multipliers = []
    for row in program.rows:
        if isinstance(row.owner, Maximum):
            shares = found.maxima.get(row.owner) or {0: ONE}
            multiplier = owed[row.owner] * shares.get(row.place, ZERO)
        else:
            multiplier = scale * found.limits.get(row.place, ZERO)
        multipliers.append(multiplier)
        if multiplier:
            terms.append((multiplier, row.term))
            for maximum, coefficient in row.term.maxima:
                owed[maximum] += multiplier * coefficient
    bayesian = _sum(terms)
    flows = None
    if task.order:
        losses = Losses.of(task.measures, bayesian, len(task.decisions))
        flows, value = flows_of(task.order, losses, {key: scale * f for key, f in found.flows.items()})
    else:
        value = least_cost(task.measures, bayesian)
    if not found.objective and value <= 0:
        return None  # such multipliers prove nothing
    return Dual(not found.objective, tuple(multipliers), bayesian, flows, value)


def likelihoods(task: Task, measures: Sequence[int], points: Indices) -> list[dict[int, Fraction]]:
    """At each of a few points, its probability under each of these measures."""
    columns = task.measures.columns(points, np.array(measures, dtype=int)).T.tolist()
    totals = task.measures.totals
    return [
        {m: Fraction(top, totals[m]) for m, top in zip(measures, column, strict=True)} for column in columns
    ]


def costs_at(task: Task, expression: Expression, points: Indices) -> list[list[Fraction]]:
    """c(x, d) for a linear expression at a few points, a row for each."""
    weights = expression.weights
    return [
        [
            sum((p * weights[m][d] for m, p in chances.items() if weights[m][d]), ZERO)
            for d in range(len(task.decisions))
        ]
        for chances in likelihoods(task, list(weights), points)
    ]


def _multipliers(answer: Answer) -> Multipliers | None:
    if answer.relaxation:
        return answer.relaxation.multipliers
    return answer.proofs[0].tree.multipliers if answer.proofs else None


def _sum(terms: Sequence[tuple[Fraction, Expression]]) -> Expression:
    """The weighted sum of the linear parts. `combine` would shift the weights away from the printed rows."""
    weights: dict[int, tuple[Fraction, ...]] = {}
    for factor, term in terms:
        for m, row in term.weights.items():
            before = weights.get(m, (ZERO,) * len(row))
            weights[m] = tuple(b + factor * w if w else b for b, w in zip(before, row, strict=True))
    return Expression(sum((f * term.constant for f, term in terms), ZERO), dict(sorted(weights.items())))
