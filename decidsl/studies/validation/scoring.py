"""A task's quantities, exactly, when each case has its own decision and one with none gets the worst."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import islice, product

import numpy as np

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.data.labels import UNKNOWN, match, unknown_label
from decidsl.data.numbers import Marks
from decidsl.model.expression import (
    ONE,
    ZERO,
    Expression,
    Formula,
    Maximum,
    Rates,
    combine,
    evaluate,
    parts_within,
    terms_within,
)
from decidsl.model.measures import integer_kind
from decidsl.model.rationals import Floats, Indices, Integers, Mask, times, total
from decidsl.model.task import Limit, Quantity
from decidsl.studies.validation.by_case import ByCase
from decidsl.studies.validation.outcomes import Outcomes, outcomes_axis

_MOST_PIECES = 10_000  # of a convex quantity, that are searched for its worst
_DINKELBACH_STEPS = 8  # it takes two or three


@frozen(eq=False)
class Share:
    """Of a plain share, by case and times `unit`: whether it is a hit, and whether it counts at all."""

    rows: Indices
    hits: Integers
    cases: Integers
    unit: int

    @cached_property
    def totals(self) -> tuple[Fraction, Fraction]:
        hits, cases = (Fraction(int(total(counts).item()), self.unit) for counts in (self.hits, self.cases))
        return hits, cases


@frozen(eq=False)
class Scored:
    quantity: Quantity
    value: Fraction | None
    share: Share | None
    limit: Limit | None = None
    bound: Fraction | None = None
    kept: bool = True


class Scorer:
    def __init__(self, cases: ByCase, outcomes: Outcomes) -> None:
        self._task = cases.task
        self._unit = outcomes.unit
        chances = outcomes.chances[cases.rows]
        # A case gets a decision for each part of its set.
        parts = len(cases.task.sets.points) if cases.task.sets else 1
        points = cases.points[:, None] + np.arange(parts) * (cases.task.points // parts)
        self._cases = replace(cases, rows=cases.rows.repeat(parts), points=points.ravel())
        self._decided = _relabelled(cases, outcomes, chances).reshape(points.size, -1)
        self._undecided = chances[:, -1].repeat(parts)
        self._open = np.flatnonzero(self._undecided)
        self._weights: dict[int, tuple[Indices, Integers]] = {}

    def quantities(self) -> list[Scored]:
        """The objectives, the limits and the reports. A report has no worse side, so it follows the rest."""
        task = self._task
        costs = [self._costs([objective.cost]) for objective in task.objectives]
        scored = [self._scored(o.quantity, cost) for o, cost in zip(task.objectives, costs, strict=True)]
        together = sum(map(_rescaled, costs), np.zeros_like(costs[0]))
        for limit in task.limits:
            scored.append(self._scored(limit.quantity, limit_costs := self._costs(limit.excesses), limit))
            together += _rescaled(limit_costs)
        return scored + [self._scored(quantity, together) for quantity in task.reports]

    def limits_kept(self) -> list[bool | None]:
        """Whether each limit holds on the rows tried. None unless it is a share that some enter."""
        verdicts: list[bool | None] = []
        for limit in self._task.limits:
            share = self._share(limit.quantity, self._chances(self._costs(limit.excesses)))
            hits, cases = share.totals if share and limit.bound.is_constant else (ZERO, ZERO)
            excess = hits - limit.bound.constant * cases
            verdicts.append(all(sign * excess <= 0 for sign in limit.signs) if cases else None)
        return verdicts

    def _scored(self, quantity: Quantity, costs: Floats, limit: Limit | None = None) -> Scored:
        chances = self._chances(costs)
        rates = self._rates([quantity.expression, *([limit.bound] if limit else [])], chances)
        value = evaluate(quantity.expression, rates)
        share = self._share(quantity, chances)
        if limit is None:
            return Scored(quantity, value, share)
        return Scored(quantity, value, share, limit, evaluate(limit.bound, rates), limit.is_kept(rates))

    def _chances(self, costs: Floats) -> Integers:
        chances = self._decided.copy()
        chances[self._open, costs.argmax(axis=1)] += self._undecided[self._open]
        return chances

    def _rates(self, expressions: Sequence[Expression], chances: Integers) -> Rates:
        """The rates of the measures that the expressions use. The others are left empty."""
        rates: list[Sequence[Fraction]] = [()] * len(self._task.measures)
        for measure in {measure for term in terms_within(expressions) for measure in term.weights}:
            cases, weights = self._weights_in(measure)
            bottom = self._unit * self._task.measures.each[measure].total
            tops = total(times(chances[cases], weights[:, None]), (0,)).ravel().tolist()
            rates[measure] = [Fraction(top, bottom) for top in tops]
        return rates

    def _weights_in(self, measure: int) -> tuple[Indices, Integers]:
        if measure not in self._weights:
            measures = self._task.measures
            kind = integer_kind(measures.totals[measure])
            [weights] = measures.only([measure]).columns(self._cases.points, None, kind)
            self._weights[measure] = (cases := np.flatnonzero(weights)), weights[cases]
        return self._weights[measure]

    def _share(self, quantity: Quantity, chances: Integers) -> Share | None:
        if (share := quantity.proportion) is None:
            return None
        points = self._cases.points
        order = np.argsort(self._cases.points)
        cases = order[points.searchsorted(share.points, sorter=order)]

        def where(truth: Mask) -> Integers:
            return np.asarray((chances[cases] * truth).sum(axis=1))

        return Share(self._cases.rows[cases], where(share.event), where(share.condition), self._unit)

    def _costs(self, expressions: Sequence[Expression]) -> Floats:
        """For each case with no decision, what each would add to the linear piece that can be largest."""
        costs = np.zeros((len(self._open), len(self._task.decisions)))
        quotients = any(isinstance(part, Formula) for part in parts_within(expressions))
        for _ in range(0 if not len(self._open) else _DINKELBACH_STEPS if quotients else 1):
            rates, base = (self._rates(expressions, table) for table in (self._chances(costs), self._decided))
            pieces = (piece for expression in expressions for piece in _pieces(expression, rates))
            options = ((self._slopes(piece), evaluate(piece, base) or ZERO) for piece in pieces)
            costs, _ = max(
                options,
                key=lambda option: option[0].max(axis=1).sum() + numerals.to_float(option[1]),
            )
        return costs

    def _slopes(self, piece: Expression) -> Floats:
        slopes = np.zeros((len(self._open), len(self._task.decisions)))
        for measure, row in piece.weights.items():
            shares = self._task.measures.only([measure]).floats[0, self._cases.points[self._open]]
            slopes += np.outer(shares, list(map(numerals.to_float, row)))
        slopes *= (self._undecided[self._open] / self._unit).astype(float)[:, None]
        return slopes


def _relabelled(cases: ByCase, outcomes: Outcomes, chances: Integers) -> Integers:
    """The chances by the decisions of these cases' task, which may have fewer labels."""
    decisions = outcomes_axis(cases.task)
    labels = list(outcomes.decisions.labels)
    decided = np.zeros((len(chances), len(decisions)), dtype=chances.dtype)
    for column, position in enumerate(match(labels, decisions, Marks.UNKNOWN).tolist()):
        if position != UNKNOWN:
            decided[:, position] = chances[:, column]
        elif chances[:, column].any():
            raise unknown_label(labels[column], decisions, cases.task.objectives[0].quantity.span)
    return decided


def _pieces(expression: Expression, rates: Rates) -> Iterator[Expression]:
    """The linear pieces of a convex expression. A quotient gives its tangent at these rates."""
    options = []
    for part, coefficient in expression.parts.items():
        inner = part.pieces if isinstance(part, Maximum) else [_tangent(part, rates)]
        options.append([(coefficient, piece) for each in inner for piece in _pieces(each, rates)])
    linear_part = ONE, Expression(expression.constant, expression.weights)
    return (combine([linear_part, *chosen]) for chosen in islice(product(*options), _MOST_PIECES))


def _tangent(quotient: Formula, rates: Rates) -> Expression:
    top, bottom = quotient.pieces
    above = evaluate(top, rates) or ZERO
    below = evaluate(bottom, rates)
    return (top - bottom * (above / below)) * (1 / below) if below else top - bottom * Fraction(1, 2)


def _rescaled(costs: Floats) -> Floats:
    """Each case's costs, scaled to run from 0 to 1."""
    extra = costs - costs.min(axis=1, keepdims=True)
    spans = extra.max(axis=1, keepdims=True)
    return np.asarray(extra / np.where(spans > 0, spans, 1))
