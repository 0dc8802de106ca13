"""What a solve says about new cases, for the limits `with confidence`. No certificate covers it."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal


@dataclass(frozen=True)
class Tally:
    errors: int
    cases: int


@dataclass(frozen=True)
class Passed:
    """The run of cut-offs at which a precision is guaranteed, by its two ends; none if no cut-off passed."""

    fewest: int | None  # cases with no error that a cut-off must pick, where they are tested in order
    ends: tuple[Tally, ...] = ()
    shares: tuple[Fraction, ...] = ()  # the probability of the limit's condition at each


@dataclass(frozen=True)
class OrderStatistic:
    """No case is held out. `allowed` has the most errors for each limit, or -1 if even none are too many."""

    families: int
    allowed: tuple[int | Passed, ...]
    lots: bool = False  # whether the spec allows randomizing, which this method gives up

    @property
    def reachable(self) -> bool:
        return all(
            allowance.ends if isinstance(allowance, Passed) else allowance >= 0 for allowance in self.allowed
        )


@dataclass(frozen=True)
class HeldOut:
    """Learn-then-Test. `tallies` are those of the strategy returned, or else of the one that failed."""

    seed: int
    tallies: tuple[Tally, ...] = ()
    passed: int = 0


@dataclass(frozen=True)
class Promise:
    """With `made`, at most `risk` of all samples lead to a strategy that breaks a limit on new cases."""

    risk: Fraction
    method: OrderStatistic | HeldOut
    outcome: Literal["made", "too few", "too tight", "infeasible", "failed", "no time"]
