"""What the explanation needs of a strategy space."""

from abc import ABC, abstractmethod

from decidsl.base.frozen import frozen
from decidsl.explain.evidence import Evidence
from decidsl.explain.rules import FittedRule
from decidsl.model.answer import Answer
from decidsl.model.expression import Rates
from decidsl.model.order import Trend
from decidsl.model.runs import Run
from decidsl.model.spaces import Shape

Restriction = Trend | Shape  # one demand on the rule's shape; `present/` words each kind


@frozen(eq=False)
class Step:
    """Giving `decision` to the labels of `run` too would improve the first objective, but break a limit."""

    run: Run
    decision: int
    limit: int
    rates: Rates


class Space(ABC):
    restrictions: tuple[Restriction, ...] = ()  # a space that combines several lists them all

    @abstractmethod
    def rule(self, evidence: Evidence, answer: Answer) -> FittedRule | None:
        """The strategy in the form that suits the space; None if that is no shorter than the table."""

    def steps(self, evidence: Evidence, rates: Rates) -> tuple[Step, ...]:
        """The small changes to the rule that a limit forbids."""
        return ()
