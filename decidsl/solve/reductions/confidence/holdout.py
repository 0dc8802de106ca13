"""Learn-then-Test: the candidates' limits, and their errors among the cases held out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np
from scipy import special

from decidsl.model.answer import ShapeWitness
from decidsl.model.axes import by_value
from decidsl.model.boxes import merged
from decidsl.model.expression import ONE, ZERO
from decidsl.model.groups import at_every_cell
from decidsl.model.promise import Tally
from decidsl.model.rationals import Integers
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION, grounded
from decidsl.solve.reductions.confidence.binomial import rules_out
from decidsl.solve.reductions.confidence.claims import Claim
from decidsl.solve.reductions.confidence.split import Split

# The ladder's rungs, in standard errors below the limits. Finer ones cost solves, and gain little.
_LAST_MARGIN = 0.3  # nearer than this, the next rung is the limit itself
_LEAST_STEP, _STEP_SHARE = 0.25, 1 / 6


def ladder(claims: Sequence[Claim]) -> Iterator[tuple[Fraction, ...]]:
    """Shares of errors, from none up to the spec's own, that rest on the training part alone.

    Each rung is the same number of standard errors below every limit.
    """
    sizes = [max(1, int(_training(claim).sum(dtype=object))) for claim in claims]
    rates = [min(max(claim.rate, ZERO), ONE) for claim in claims]
    errors = [math.sqrt(rate * (1 - rate) / size) for rate, size in zip(rates, sizes, strict=True)]
    margin = max((rate / error for rate, error in zip(rates, errors, strict=True) if error), default=0.0)
    rungs: dict[tuple[Fraction, ...], None] = {}
    while margin > _LAST_MARGIN:
        rungs[
            tuple(
                Fraction(max(0, math.floor((rate - Fraction(margin * error)) * size)), size)
                for rate, error, size in zip(rates, errors, sizes, strict=True)
            )
        ] = None
        margin -= max(margin * _STEP_SHARE, _LEAST_STEP)
    return iter(rungs | {tuple(claim.rate for claim in claims): None})


def blind(task: Task, strategy: Strategy) -> Strategy:
    """The strategy with no cut-off at a value that only held-out cases have put on an axis."""
    if task.order.cells:
        return replace(strategy, choice=np.maximum(at_every_cell(task, strategy), 0))
    shape = [len(axis) for axis in task.observations]
    grid, possible = strategy.choice.reshape(shape), task.possible.reshape(shape)
    inferred = [n for n, axis in enumerate(task.observations) if axis.name in task.provenance.inferred]
    for number in {trend.axis for trend in task.order.trends}.intersection(inferred):
        rising = by_value(task.observations[number])
        seen = np.asarray(np.moveaxis(possible, number, 0).reshape(shape[number], -1).any(axis=1))
        if rising is not None and (trained := seen[rising]).any():
            source = np.arange(shape[number])
            source[rising] = rising[trained][np.maximum(np.cumsum(trained) - 1, 0)]
            grid = grid.take(source, axis=number)
    return replace(strategy, choice=grid.ravel())


def rule_strategy(task: Task, strategy: Strategy, form: ShapeWitness | None) -> Strategy:
    """What the saved rule does at each point, which may be `NO_DECISION`. That is what is tested."""
    if task.order.cells:
        return replace(strategy, choice=at_every_cell(task, strategy))
    if not isinstance(form, tuple):
        return replace(strategy, choice=grounded(task, strategy))
    merged_task = merged(task, form)
    return replace(strategy, choice=grounded(merged_task.task, merged_task.strategy)[merged_task.point_of])


def held_out_tallies(claims: Sequence[Claim], strategy: Strategy, split: Split) -> tuple[Tally, ...]:
    return tuple(_tallies(claims, strategy, [claim.share.held_out for claim in claims], split))


def passes(claims: Sequence[Claim], tallies: Sequence[Tally], risk: Fraction) -> bool:
    return all(rules_out(c.rate, t.errors, t.cases, risk) for c, t in zip(claims, tallies, strict=True))


def doubt(claims: Sequence[Claim], strategy: Strategy, split: Split) -> float:
    """The largest p-value on the training part: a forecast of the test that has not seen its cases."""
    tallies = _tallies(claims, strategy, list(map(_training, claims)), split)
    return max(
        float(special.betainc(t.cases - t.errors, t.errors + 1, float(min(max(1 - c.rate, ZERO), ONE))))
        if t.errors < t.cases
        else float(c.rate < 1)
        for c, t in zip(claims, tallies, strict=True)
    )


def _training(claim: Claim) -> Integers:
    cases: Integers = claim.share.cases - claim.share.held_out
    return cases


def _tallies(
    claims: Sequence[Claim], strategy: Strategy, counts: Sequence[Integers], split: Split
) -> list[Tally]:
    choices = strategy.choice
    lots = split.lots()
    tallies = []
    for claim, cases in zip(claims, counts, strict=True):
        case_choices = choices[claim.share.points]
        errors = claim.errors
        condition = claim.share.condition
        # A case with no decision gets the worst one, so the promise holds whatever is done with it.
        worst = np.where(errors.any(axis=1), errors.argmax(axis=1), condition.argmin(axis=1))
        case_choices = np.where(case_choices == NO_DECISION, worst, case_choices)
        sure = case_choices < strategy.decisions
        decided = np.zeros(errors.shape, dtype=np.int64)
        decided[sure, case_choices[sure]] = cases[sure]
        if not sure.all():  # random choices are really drawn, which keeps the count of errors binomial
            decided[~sure] = lots(cases[~sure].astype(np.int64), strategy.chances()[case_choices[~sure]])
        tallies.append(Tally(*(int(decided[mask].sum(dtype=object)) for mask in (errors, condition))))
    return tallies
