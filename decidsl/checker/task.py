"""The task, and what a strategy space and an uncertainty set must each do for the kernel."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from .fields import expect, get
from .measures import Measure
from .model import Model
from .style import Style
from .terms import Limit, Quantity, Term

# A way to an outcome: its share, the points of X that it stands for, and any counts of draws of those.
End = tuple[int, Fraction, list[int], list[int]]


@dataclass(frozen=True)
class Task:
    """Make each objective in turn as good as it can be, over the strategies that keep the limits.

    A maximum is the greatest of its listed pieces. If it has a set, it is the greatest over all of that set.
    """

    model: Model
    space: "Space"
    maxima: list[list[Term]]
    sets: dict[int, "UncertaintySet"]
    objectives: list[Quantity]
    limits: list[Limit]
    continuous: int | None  # an axis for whose other edges the claims are made too, which is not checked


@dataclass(frozen=True)
class Rivals:
    """The strategies that would refute a claim. They keep each excess at most 0, and `goal` below 0, or at
    most 0 if it is not `strict`. With no goal, the excesses are all that they need to keep."""

    task: Task
    excesses: list[Term]
    goal: Term | None
    strict: bool = True

    def measures(self) -> list[Measure]:
        """Those that their terms rest on."""
        terms = [*self.excesses, *filter(None, [self.goal])]
        used = {j for term in terms for j in term.maxima}
        for j, pieces in reversed(list(enumerate(self.task.maxima))):
            if j in used:
                terms += pieces
                used.update(inner for piece in pieces for inner in piece.maxima)
        return [self.task.model.measures[m] for m in {m for term in terms for m, _ in term.rates}]


@dataclass(frozen=True)
class Masses:
    """A strategy's rates: P(outcome o | measure m) is `tops[m, o] / totals[m]`."""

    tops: Counter[tuple[int, int]]
    totals: list[int]


@dataclass(frozen=True)
class Inequality:
    """(constant + Σ rates[m, o] · P(outcome o | measure m)) / scale is at most 0, or below 0 if `strict`."""

    constant: int
    rates: dict[tuple[int, int], int]
    scale: int
    strict: bool


class Space(ABC):
    """The strategies that are allowed. A *region* is a part of the space, in a form that the space picks."""

    modules: tuple[str, ...]  # the files that its checks rest on
    noun: str  # for one of its strategies
    repeated: Sequence[
        int
    ] = ()  # the axes that it may draw several times, so that no rate is linear in a measure
    root: Any  # the region that holds them all

    def __init__(self, data: Any, model: Model) -> None:
        self.model = model
        self.randomized: bool = get(data, "randomized", bool)
        self.positions = {label: d for d, label in enumerate(model.decisions)}
        self.outcomes = len(model.decisions)

    def outcome(self, fields: list[Any]) -> int:
        """Reads the outcome that a rate is about."""
        known = len(fields) == 1 and type(fields[0]) is str and fields[0] in self.positions
        expect(known, "a decision is unknown")
        return self.positions[fields[0]]

    @abstractmethod
    def member(self, task: Task, data: Any) -> Any:
        """Reads a strategy, and rejects it unless it is in the space."""

    @abstractmethod
    def rates(self, strategy: Any) -> Masses: ...

    @abstractmethod
    def ends(self, strategy: Any) -> Iterator[End]:
        """Its ways to each outcome, from which a set can work out its rates in any scenario."""

    @abstractmethod
    def narrowed(self, region: Any, inequality: Inequality, node: Any) -> Any:
        """A region with all those strategies of this one that keep the inequality; None if none does."""

    @abstractmethod
    def split(self, region: Any, node: Any) -> list[Any]:
        """Two regions that hold between them every deterministic strategy of this one."""

    def may_split(self, node: Any) -> bool:
        return not self.randomized

    def prepared(self, rivals: Rivals, proof: Any) -> tuple["Space", Rivals]:
        """For deterministic strategies: a space and rivals with a member in common if these have one."""
        return self, rivals

    @abstractmethod
    def scope(self) -> str:
        """What a strategy acts on, in words."""

    @abstractmethod
    def conditions(self, style: Style) -> Iterator[str]:
        """What the space asks of a strategy, in words."""

    @abstractmethod
    def strategy_lines(self, strategy: Any, style: Style) -> Iterator[str]:
        """What the strategy does, in words."""

    def summands(self, row: list[Fraction], given: str) -> tuple[list[Fraction], list[tuple[Fraction, str]]]:
        """A weight for each outcome, restated as one for each decision and one for each other quantity."""
        return row, []


class UncertaintySet(ABC):
    """The scenarios that a maximum ranges over, where they are too many to list."""

    modules: tuple[str, ...]
    is_checked: bool  # if not, the claims are proven for its listed pieces only

    @abstractmethod
    def check_listed(self, task: Task, pieces: list[Term]) -> None:
        """Each listed piece is a scenario of the set. Then they relax the task, and a bound on them holds."""

    @abstractmethod
    def worst(self, task: Task, strategy: Any, data: Any, value: Callable[[Term], Fraction]) -> Fraction:
        """Reads a bound, and proves that no scenario gives the strategy more. `value` is for its terms."""

    @abstractmethod
    def text(self, task: Task, style: Style, sign: int = 1) -> str:
        """The maximum times the sign, in words, from its numbers."""

    @abstractmethod
    def definitions(self, task: Task, style: Style) -> Iterator[str]:
        """What the names in that text stand for."""

    def tables(self) -> list[str]:
        """The names of any stated distributions that it holds itself."""
        return []
