"""A limit with confidence, as a claim that the rate of some error is low."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from decidsl.model.expression import ZERO, Expression, Formula
from decidsl.model.rationals import Mask
from decidsl.model.task import Limit, Proportion, Quantity, Task


@dataclass(frozen=True, eq=False)
class Claim:
    """A error is the limit's event under `<=`, and its absence under `>=`."""

    position: int  # among the task's limits
    limit: Limit
    share: Proportion

    @property
    def bound(self) -> Fraction:
        """The spec's own, however the limit has been tightened."""
        return self.limit.bound.constant if self.limit.stated is None else self.limit.stated

    @property
    def rate(self) -> Fraction:
        """The share of errors that the spec allows."""
        return self.flipped(self.bound)

    @property
    def errors(self) -> Mask:
        """By row of `share`, and decision."""
        return self.share.event if self.limit.operator == "<=" else self.share.condition & ~self.share.event

    @property
    def cases(self) -> int:
        """All that the limit could count, held out or not."""
        return int(self.share.cases.sum(dtype=object))

    @property
    def title(self) -> str:
        return self.limit.quantity.title

    def flipped(self, rate: Fraction) -> Fraction:
        """From a share of errors to the limit's quantity, and back."""
        return rate if self.limit.operator == "<=" else 1 - rate


def claims_of(task: Task) -> list[Claim]:
    return [
        Claim(position, limit, share)
        for position, limit in enumerate(task.limits)
        if limit.confidence and (share := limit.quantity.proportion or limit.quantity.two_rates)
    ]


def risk_of(claims: Sequence[Claim]) -> Fraction:
    """Each confidence speaks of all the limits together, so the highest binds."""
    return 1 - max(claim.limit.confidence or ZERO for claim in claims)


def tightened(task: Task, claims: Sequence[Claim], rates: Sequence[Fraction]) -> Task:
    """The task with each claim's limit at that share of errors."""
    limits = list(task.limits)
    for claim, rate in zip(claims, rates, strict=True):
        bound = Expression(claim.flipped(rate))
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
