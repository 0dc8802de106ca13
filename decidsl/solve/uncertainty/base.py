"""What the solver asks of an uncertainty set: above all separation, a case that is worse for a strategy.

A maximum over listed labels has a row for each case, and needs no set. Any other maximum holds a few
*scenarios* as its pieces, which relaxes it, and its set supplies more.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.expression import Expression, Maximum, Rates, WorstCase
from decidsl.model.measures import Measure, Measures
from decidsl.model.sparse_measures import measures_of
from decidsl.model.strategy import Strategy

Scenario = Hashable  # one case of a set, such as a value in a range


@frozen(eq=False)
class Violation:
    """A scenario in which a strategy does worse than in those listed, and about how badly."""

    value: Fraction
    scenario: Scenario


class MeasureList:
    """A task's measures, and those that new scenarios add. No measure ever changes its number."""

    def __init__(self, measures: Measures) -> None:
        self.shape = measures.shape
        self._each = list(measures.each)
        self._numbers: dict[Hashable, int] = {}

    def number(self, key: Hashable, measure: Measure) -> int:
        """The measure's number. It is added unless one with an equal key is there."""
        if key not in self._numbers:
            self._numbers[key] = len(self._each)
            self._each.append(measure)
        return self._numbers[key]

    def all(self) -> Measures:
        return measures_of(self.shape, self._each)


class UncertaintySet(ABC):
    """All the cases of one maximum. `maximum` has the scenarios that are listed so far."""

    def __init__(self, maximum: Maximum) -> None:
        self.maximum = maximum

    @abstractmethod
    def first_scenarios(self) -> list[Scenario]:
        """The scenarios that are worth listing before any strategy is known."""

    @abstractmethod
    def add(self, scenarios: Sequence[Scenario], measures: MeasureList) -> None:
        """Replaces `maximum` by one with pieces for the scenarios that are new, if there are any."""

    @abstractmethod
    def violations(self, strategy: Strategy, rates: Rates, listed: Fraction, clock: Clock) -> list[Violation]:
        """A quick search for scenarios above the value `listed`, the worst first. It proves nothing."""

    @abstractmethod
    def worst(self, strategy: Strategy, rates: Rates, levels: Sequence[Fraction], clock: Clock) -> WorstCase:
        """The strategy's worst case, with a proven bound. That is one of `levels`, if it just touches it.

        `rates` have the worst cases of any sets inside this one.
        """

    @abstractmethod
    def scenario_of(self, worst: WorstCase) -> Scenario:
        """The scenario in which that worst case lies."""

    def linear_bounds(self, measures: MeasureList) -> list[Expression]:
        """Any linear terms whose least is the worst case, for every deterministic strategy."""
        return []

    def implied(self, violation: Violation, measures: MeasureList) -> tuple[list[Expression], list[Scenario]]:
        """For a limit that leaves no room near this scenario: terms that must be 0, and scenarios to list."""
        return [], []
