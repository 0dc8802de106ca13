"""The open nodes of a search, and the proof that grows as they are closed, narrowed and split."""

import heapq
import itertools
import math
from fractions import Fraction
from functools import cached_property
from typing import Generic, TypeVar

from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.answer import Branch, Multipliers
from decidsl.solve.search.activities import FloatDuals
from decidsl.solve.search.incumbent import Activity, Incumbent


class LazyBranch(Branch):
    """A branch that works out its exact numbers on demand, since most proofs are never written."""

    def __init__(self, incumbent: Incumbent) -> None:
        self.incumbent = incumbent
        self.duals: FloatDuals | Multipliers | None = None
        self.activity: Activity | None = None

    @cached_property
    def multipliers(self) -> Multipliers | None:  # type: ignore[override]
        return self.duals.multipliers() if isinstance(self.duals, FloatDuals) else self.duals

    @cached_property
    def bound(self) -> Fraction | None:  # type: ignore[override]
        return None if self.activity is None else self.incumbent.proven(self.activity)


@frozen(eq=False)
class Node:
    """An open node of a search. A space adds what it needs to solve it."""

    branch: LazyBranch
    bound: Activity  # proven by the node or an ancestor

    @property
    def estimate(self) -> float:
        return self.bound if isinstance(self.bound, float) else to_float(self.bound)


N = TypeVar("N", bound=Node)


class Tree(Generic[N]):
    def __init__(self, incumbent: Incumbent) -> None:
        self.incumbent = incumbent
        self.root = LazyBranch(incumbent)
        self._open: list[tuple[float, Activity, int, N]] = []
        self._tickets = itertools.count(0, -1)  # of equal bounds, the deepest comes first
        self.elsewhere = math.inf  # the least activity of the open nodes that are worked on in batches
        self.stuck: list[Activity] = []  # the bounds of nodes that could be neither closed nor split

    @property
    def lowest(self) -> N | None:
        """The open node with the least bound, unless none can hold a better strategy."""
        while self._open and self.incumbent.beats(self._open[0][1]):
            heapq.heappop(self._open)
        return self._open[0][-1] if self._open else None

    @property
    def least(self) -> Activity | None:
        """The least bound of an open node, here or elsewhere."""
        node = self.lowest
        closed = self.elsewhere == math.inf or self.incumbent.beats(self.elsewhere)
        return min(([node.bound] if node else []) + ([] if closed else [self.elsewhere]), default=None)

    @property
    def bound(self) -> Fraction | None:
        """What the tree proves of the cost."""
        cost = self.incumbent.cost
        least = min([*self.stuck, *([] if self.least is None else [self.least])], default=None)
        if least is None:
            return cost
        proven = self.incumbent.proven(least)
        return proven if cost is None else min(proven, cost)  # a float bound may pass it by a rounding

    def push(self, node: N) -> None:
        heapq.heappush(self._open, (node.estimate, node.bound, next(self._tickets), node))

    def pop(self) -> N:
        return heapq.heappop(self._open)[-1]

    def pop_all(self) -> list[N]:
        """The open nodes that are not within the gap, lowest first."""
        nodes = []
        while (node := self.lowest) and not self.incumbent.within_gap(node.bound):
            nodes.append(self.pop())
        return nodes
