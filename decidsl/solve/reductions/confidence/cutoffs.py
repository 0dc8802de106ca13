"""Bounds that hold for all cut-offs on one line at once. docs/confidence-theory.md has the arguments.

All is judged from the form of a limit and the number of its cases, never from where they lie.
"""

import math
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from itertools import pairwise

from decidsl.model.expression import terms_within
from decidsl.model.order import Trend
from decidsl.model.promise import Margin
from decidsl.model.task import Proportion, Task
from decidsl.solve.reductions.confidence.binomial import most_errors
from decidsl.solve.reductions.confidence.claims import Claim, size_of, worst

_MOST_CUT_OFFS = 3  # that a mean feels; with more, holding cases out costs less than covering them all
_GRIDS = [4**n for n in range(2, 9)]  # how many parts of equal probability a line may be divided into
_MARGIN_STEP = Fraction(1, 10**5)


def families_of(task: Task, claim: Claim) -> int | None:
    """How many shares of the risk the claim takes. None if it is not about cut-offs on one line."""
    if claim.limit.is_ratio:
        return 1 if flagging_trend(task, claim) else None
    if not all(_line(task, share) and _felt(share) <= _MOST_CUT_OFFS for share in claim.shares):
        return None
    return _at_missing(task, claim.share) if claim.is_single else 1


def is_nested(claim: Claim) -> bool:
    """Whether it is about one event, which one cut-off makes only larger or only smaller."""
    return claim.is_single and claim.share.event.dtype == bool and sum(claim.share.changes) <= 1


def allowed_errors(claim: Claim, risk: Fraction) -> int:
    """The most errors in the sample for one mean, or -1 if even none are too many."""
    gridded = _felt(claim.share) - (1 in claim.share.changes)
    most = max(
        most_errors(
            claim.rate - Fraction(gridded, parts), claim.cases, claim.level(risk) / _brackets(gridded, parts)
        )
        for parts in (_GRIDS if gridded else [1])
    )
    # At a low confidence, the test alone would allow more than the spec's own bound.
    return max(min(most, math.floor(claim.rate * claim.cases)), -1)


def margin_of(task: Task, claim: Claim, risk: Fraction) -> Margin:
    """The margin for a claim on several means. Each has a band on each side that could harm the limit."""
    term = claim.term * claim.sign
    sides = {(i, high > low) for each in terms_within([term]) for i, (low, high) in each.weights.items()}
    widths = [_band(share, risk / (len(sides) * _at_missing(task, share))) for share in claim.shares]
    size = worst(term, lambda i, weight: abs(weight) * widths[i], constants=False)
    return Margin(size)


def flagging_trend(task: Task, claim: Claim) -> Trend | None:
    """For a precision, the trend along which its condition flags the cases on one side of a cut-off."""
    flagged = claim.share.flagged
    if not claim.limit.is_ratio or flagged is None or sum(a != b for a, b in pairwise(flagged)) != 1:
        return None
    trend = _line(task, claim.share)
    return trend if trend and task.order.observations[trend.axis].missing is None else None


def _line(task: Task, share: Proportion) -> Trend | None:
    """The trend along the only observation in which the cases differ."""
    axes = task.order.observations
    seen = [number for number, axis in enumerate(axes) if axis.name in share.across]
    return next((trend for trend in task.order.trends if seen == [trend.axis]), None)


def _felt(share: Proportion) -> int:
    """How many cut-offs can change it."""
    return sum(map(bool, share.changes))


def _at_missing(task: Task, share: Proportion) -> int:
    """How many families the mean has. `missing` is outside the order, so each way to decide it makes one."""
    trend = _line(task, share)
    return _felt(share) + 1 if trend and task.order.observations[trend.axis].missing is not None else 1


def _brackets(cut_offs: int, parts: int) -> int:
    """In how many ways so many cut-offs, in their order, can lie in the parts."""
    return math.comb(parts + cut_offs - 1, cut_offs)


def _band(share: Proportion, risk: Fraction) -> Fraction:
    """The width of a confidence band, rounded up: by Dvoretzky-Kiefer-Wolfowitz-Massart, or by Hoeffding."""
    gridded = _felt(share) - (1 in share.changes and share.event.dtype == bool)

    def width(parts: int) -> Fraction:
        odds = _brackets(gridded, parts) / min(risk, Fraction(1, 2))
        with localcontext(Context()):  # decimals give the same digits on every machine
            spread = ((Decimal(odds.numerator) / odds.denominator).ln() / (2 * size_of(share))).sqrt()
        return Fraction(gridded, parts) + Fraction(spread)

    return (min(map(width, _GRIDS)) // _MARGIN_STEP + 1) * _MARGIN_STEP
