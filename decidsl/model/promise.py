"""What a solve says about new cases, for the limits `with confidence`. No certificate covers it."""

from fractions import Fraction
from typing import Literal

from decidsl.base.frozen import frozen


@frozen
class Tally:
    errors: int
    cases: int


@frozen
class Passed:
    """The run of cut-offs at which a precision is guaranteed, by its two ends; none if no cut-off passed."""

    fewest: int | None  # cases with no error that a cut-off must pick, where they are tested in order
    ends: tuple[Tally, ...] = ()
    shares: tuple[Fraction, ...] = ()  # the probability of the limit's condition at each


@frozen
class Margin:
    """How far a quantity of several means may be off, for all cut-offs at once."""

    size: Fraction


Allowance = int | Passed | Margin  # an integer is the most errors, or -1 if even none are too many


@frozen
class AllCases:
    """Bounds that hold for all cut-offs at once, so that no case is held out."""

    families: int
    each: Fraction  # the risk for one of them
    allowed: tuple[Allowance, ...]  # for each limit
    lots: bool  # whether the spec allows random choices, which these bounds do not cover
    instead: tuple[str, bool] | None = None  # the axis and direction of a cut-off in place of a richer rule

    @property
    def reachable(self) -> bool:
        return not any(each == -1 or (isinstance(each, Passed) and not each.ends) for each in self.allowed)


Test = Tally | Fraction  # for a quantity of several means, its one-sided confidence limit


@frozen
class HeldOut:
    """Learn-then-Test. `tests` are those of the strategy returned, or else of the one that failed."""

    seed: int
    each: Fraction  # the level of a test
    tests: tuple[Test, ...] = ()
    passed: int = 0


@frozen
class Promise:
    """With `made`, at most `risk` of all samples lead to a strategy that breaks a limit on new cases."""

    risk: Fraction
    method: AllCases | HeldOut
    outcome: Literal["made", "too few", "too tight", "infeasible", "failed", "no time"]
