"""Other specs that were solved because they may serve the user better. `suggestions.py` finds them."""

from decidsl.base.frozen import frozen
from decidsl.explain.rules import FittedRule
from decidsl.explain.spaces.base import Restriction
from decidsl.model.answer import Answer
from decidsl.model.task import Task


@frozen(eq=False)
class Alternative:
    """The answer with that restriction added, or turned round. It has a strategy."""

    restriction: Restriction
    task: Task
    answer: Answer
    rule: FittedRule | None


@frozen(eq=False)
class Advice:
    usable: Alternative | None = None  # the best rule found that has no exception and no island
    tried: tuple[Restriction, ...] = ()  # if there is none: the shapes that gave none
    refuted: bool = False  # whether it is proven that no rule of those shapes keeps the limits
    reversed: Alternative | None = None  # a trend that does much better the other way
