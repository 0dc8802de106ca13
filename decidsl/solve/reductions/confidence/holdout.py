"""Learn-then-Test: the candidates' limits, and their errors among the cases held out."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache

import numpy as np
from scipy import special

from decidsl.model.answer import ShapeWitness
from decidsl.model.axes import by_value
from decidsl.model.boxes import merged
from decidsl.model.expression import ONE, ZERO, Expression, terms_within
from decidsl.model.groups import at_every_cell
from decidsl.model.promise import Tally, Test
from decidsl.model.rationals import Integers
from decidsl.model.strategy import Strategy
from decidsl.model.task import Proportion, Task
from decidsl.model.unseen import NO_DECISION, grounded
from decidsl.solve.reductions.confidence.binomial import rules_out
from decidsl.solve.reductions.confidence.claims import Claim, level_for, towards, worst
from decidsl.solve.reductions.confidence.split import Draw, Split

# The ladder's rungs, in standard errors below the limits. Finer ones cost solves, and gain little.
_LAST_MARGIN = 0.3  # nearer than this, the next rung is the limit itself
_MOST_MARGIN = 8  # for a quantity of several means, which has no 0 to start from
_LIMIT_STEP = Fraction(1, 10**5)  # a confidence limit is rounded up to this
_LEAST_STEP, _STEP_SHARE = 0.25, 1 / 6


def ladder(claims: Sequence[Claim]) -> Iterator[tuple[Fraction, ...]]:
    """Rates, from no errors up to the spec's own, that rest on the training part alone.

    Each rung is the same number of standard errors below every limit.
    """
    rates, errors = zip(*map(_room, claims), strict=True)
    margin = max((rate / error for rate, error in zip(rates, errors, strict=True) if error), default=0.0)
    rungs: dict[tuple[Fraction, ...], None] = {}
    while margin > _LAST_MARGIN:
        rung = tuple(_below(claim, margin * error) for claim, error in zip(claims, errors, strict=True))
        rungs[rung] = None
        margin -= max(margin * _STEP_SHARE, _LEAST_STEP)
    return iter(rungs | {tuple(claim.rate for claim in claims): None})


def _room(claim: Claim) -> tuple[Fraction, float]:
    """How far below its bound the claim's rate is tried, and about its standard error."""
    if claim.is_single:
        rate = min(max(claim.rate, ZERO), ONE)
        return rate, math.sqrt(rate * (1 - rate) / _trained(claim.share))
    variance = worst(
        claim.term * claim.sign, lambda i, w: w * w / (4 * _trained(claim.shares[i])), constants=False
    )
    return Fraction(_MOST_MARGIN * math.sqrt(variance)), math.sqrt(variance)


def _below(claim: Claim, distance: float) -> Fraction:
    size = _trained(claim.share)
    if not claim.is_single:
        return Fraction(math.floor((claim.rate - Fraction(distance)) * size), size)
    return Fraction(max(0, math.floor((_room(claim)[0] - Fraction(distance)) * size)), size)


def without_held_out_cuts(task: Task, strategy: Strategy) -> Strategy:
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


def held_out_tests(
    claims: Sequence[Claim], strategy: Strategy, split: Split, risk: Fraction
) -> tuple[Test, ...]:
    lots = split.lots()

    def tally(share: Proportion, errors: Integers) -> Tally:
        return tally_of(share, errors, share.held_out, strategy, lots)

    return tuple(
        tally(claim.share, claim.errors) if claim.is_single else upper_limit(claim, claim.sign, tally, risk)
        for claim in claims
    )


def upper_limit(
    claim: Claim, sign: int, tally: Callable[[Proportion, Integers], Tally], risk: Fraction
) -> Fraction:
    """A confidence limit above the quantity times the sign.

    If that is convex, its true worst case rests on a few means, and it is enough that their limits hold.
    """
    term = claim.term * sign
    is_convex = all(c > 0 for each in terms_within([term]) for _, c in each.maxima)
    each = risk / (_most_means(term) if is_convex else 2 * len(claim.shares))

    @cache
    def end(i: int, side: int) -> Fraction:
        share = claim.shares[i]
        limit = _clopper_pearson(tally(share, towards(share, side)), level_for(share, each))
        return limit if side > 0 else 1 - limit

    def bound(inner: Expression, side: int) -> Fraction:
        """On that side of a term."""
        means = (
            low + (high - low) * end(i, side if high > low else -side)
            for i, (low, high) in inner.weights.items()
        )
        maxima = (c * max(bound(p, side if c > 0 else -side) for p in m.pieces) for m, c in inner.maxima)
        return inner.constant + sum(means) + sum(maxima)

    return bound(term, 1)


def passes(claim: Claim, test: Test, risk: Fraction) -> bool:
    if isinstance(test, Tally):
        return rules_out(claim.rate, test.errors, test.cases, claim.level(risk))
    return test <= claim.rate


def largest_p_value(claims: Sequence[Claim], strategy: Strategy, split: Split) -> float:
    """The largest p-value on the training part: a forecast of the test that has not seen its cases."""
    lots = split.lots()
    singles = [claim for claim in claims if claim.is_single]
    tallies = [tally_of(c.share, c.errors, c.share.cases - c.share.held_out, strategy, lots) for c in singles]
    return max(
        float(special.betainc(t.cases - t.errors, t.errors + 1, float(min(max(1 - c.rate, ZERO), ONE))))
        if t.errors < t.cases
        else float(c.rate < 1)
        for c, t in zip(singles, tallies, strict=True)
    )


def _trained(share: Proportion) -> int:
    return max(1, int((share.cases - share.held_out).sum(dtype=object)))


def _most_means(term: Expression) -> int:
    """How many means the term has at most, with one piece in place of each maximum."""
    return len(term.weights) + sum(max(map(_most_means, maximum.pieces)) for maximum, _ in term.maxima)


def _clopper_pearson(tally: Tally, level: Fraction) -> Fraction:
    """The Clopper-Pearson upper limit. Floats propose it, and an exact test confirms it."""
    if tally.errors >= tally.cases:
        return ONE
    rough = special.betainccinv(tally.errors + 1, tally.cases - tally.errors, float(level))
    limit = (Fraction(rough) // _LIMIT_STEP + 1) * _LIMIT_STEP
    while not rules_out(limit, tally.errors, tally.cases, level):
        limit += _LIMIT_STEP
    return min(limit, ONE)


def tally_of(share: Proportion, errors: Integers, cases: Integers, strategy: Strategy, lots: Draw) -> Tally:
    """Counts the strategy's errors among these cases. Parts of an error add up, and are rounded up."""
    choices = strategy.choice[share.points]
    # A case with no decision gets the worst one, so the promise holds whatever is done with it.
    harmful = np.where((errors != 0).any(axis=1), errors.argmax(axis=1), share.condition.argmin(axis=1))
    choices = np.where(choices == NO_DECISION, harmful, choices)
    sure = choices < strategy.decisions
    decided = np.zeros(errors.shape, dtype=np.int64)
    decided[sure, choices[sure]] = cases[sure]
    if not sure.all():  # random choices are really drawn, which keeps the count of errors binomial
        decided[~sure] = lots(cases[~sure].astype(np.int64), strategy.chances()[choices[~sure]])
    amount = int((decided * errors).sum(dtype=object))
    return Tally(-(-amount // share.unit), int(decided[share.condition].sum(dtype=object)))
