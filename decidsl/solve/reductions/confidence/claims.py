"""A limit with confidence, as a claim that the rate of some error is low."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.expression import ONE, ZERO, Expression, Formula, Maximum, maxima_within
from decidsl.model.rationals import Integers
from decidsl.model.task import Limit, Proportion, Quantity, Task

_E = Fraction(272, 100)  # a little over e: the factor in Bentkus's inequality


@frozen(eq=False)
class Claim:
    """A limit with confidence, as the claim that `rate` is not exceeded.

    For one mean, that is the rate of *errors*: the limit's event under `<=`, and its absence under `>=`. A
    value from 0 to 1 counts as that part of an error. For several, it is the quantity, negated under `>=`.
    """

    position: int  # among the task's limits
    limit: Limit
    term: Expression
    shares: tuple[Proportion, ...]

    @property
    def is_single(self) -> bool:
        return len(self.shares) == 1 and not self.term.parts

    @property
    def share(self) -> Proportion:
        return self.shares[0]

    @property
    def sign(self) -> int:
        return self.limit.signs[0]

    @property
    def bound(self) -> Fraction:
        """The bound that the spec states, however the limit has been tightened."""
        return self.limit.bound.constant if self.limit.stated is None else self.limit.stated

    @property
    def rate(self) -> Fraction:
        return self.rate_at(self.bound)

    @property
    def errors(self) -> Integers:
        """The errors of a single mean, by row of `share` and decision."""
        return towards(self.share, 1 if self.term.weights[0][self.sign > 0] else -1)

    @property
    def cases(self) -> int:
        """How many cases the limit could count, held out or not; for several means, the fewest of any."""
        return min(map(size_of, self.shares))

    @property
    def title(self) -> str:
        return self.limit.quantity.title

    def level(self, risk: Fraction) -> Fraction:
        """What a binomial tail may be at most, for a test of its one mean with that risk."""
        return level_for(self.share, risk)

    def rate_at(self, bound: Fraction) -> Fraction:
        return (bound - self._offset) / self._scale

    def bound_at(self, rate: Fraction) -> Fraction:
        return self._offset + self._scale * rate

    @property
    def _scale(self) -> Fraction:
        return self.sign * (max(self.term.weights[0]) if self.is_single else ONE)

    @property
    def _offset(self) -> Fraction:
        return self.term.constant + max(-self._scale, ZERO) if self.is_single else ZERO


def size_of(share: Proportion) -> int:
    return int(share.cases.sum(dtype=object))


def towards(share: Proportion, side: int) -> Integers:
    """The values of a mean for the side 1, and for -1 what they lack of the most."""
    if side > 0:
        return share.event
    is_event = share.event.dtype == bool
    return np.asarray(
        share.condition & ~share.event if is_event else share.condition * (share.unit - share.event)
    )


def level_for(share: Proportion, risk: Fraction) -> Fraction:
    return risk if share.event.dtype == bool else risk / _E


def claims_of(task: Task) -> list[Claim]:
    return [
        Claim(position, limit, means.term, means.means)
        for position, limit in enumerate(task.limits)
        if limit.confidence and (means := limit.quantity.sample_means)
    ]


def worst(term: Expression, part: Callable[[int, Fraction], Fraction], constants: bool = True) -> Fraction:
    """Evaluates the term with `part(i, weight)` for each weight times mean i. It subtracts no maximum."""
    known: dict[Maximum, Fraction] = {}

    def value(each: Expression) -> Fraction:
        linear = sum(part(i, high - low) + low * constants for i, (low, high) in each.weights.items())
        return each.constant * constants + linear + sum(c * known[maximum] for maximum, c in each.maxima)

    for maximum in reversed(maxima_within([term])):
        known[maximum] = max(map(value, maximum.pieces))
    return value(term)


def risk_of(claims: Sequence[Claim]) -> Fraction:
    """One less the highest confidence, which binds since each speaks of all the limits together."""
    return 1 - max(claim.limit.confidence or ZERO for claim in claims)


def tightened(task: Task, claims: Sequence[Claim], rates: Sequence[Fraction]) -> Task:
    """The task with each claim's limit at that rate."""
    limits = list(task.limits)
    for claim, rate in zip(claims, rates, strict=True):
        bound = Expression(claim.bound_at(rate))
        limits[claim.position] = replace(claim.limit, bound=bound, stated=claim.bound)
    return replace(task, limits=tuple(limits))


def between(claim: Claim, least: Fraction, most: Fraction) -> list[Limit]:
    """Two limits on how often the condition of a precision comes about, which hold its cut-off in place."""
    limit, quantity = claim.limit, claim.limit.quantity
    ratio = quantity.expression.sole_part
    assert isinstance(ratio, Formula)
    name = f"share flagged for {quantity.name}"
    span = limit.bound_span
    # Limits that follow each other with one span are shown as the cases of one `for all`.
    return [
        Limit(Quantity(name, quantity.at, ratio.pieces[1], at), sign, Expression(bound), span, stated=bound)
        for sign, bound, at in ((">=", least, span), ("<=", most, quantity.span))
    ]
