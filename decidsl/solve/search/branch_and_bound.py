"""Branch and bound: lowest bound first, with plunges. Every bound is safe, and the tree is the proof.

This is the one tree search. Partitions and plans differ only in how a node is solved and split.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Generic

from decidsl.base.clock import Clock
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.search.tree import N, Tree

_DEEPEST = 100  # nodes in one plunge


class NodeSolver(ABC, Generic[N]):
    plunge = 0.5  # a plunge ends when its bound has risen by this share of the gap
    polishing = False  # whether nodes within the gap are still to be closed

    @property
    @abstractmethod
    def work(self) -> int:
        """The work so far, in plain nodes. Unlike time, it is the same on every run."""

    @abstractmethod
    def visit(self, node: N) -> list[N]:
        """Returns the node's children, the more promising first. One that is set aside is open again."""

    def visit_batch(self) -> bool:
        """Works on many nodes at once, if it holds the lowest itself. Returns whether it did."""
        return False


class TreeSearch(Generic[N]):
    def __init__(self, tree: Tree[N], limits: SearchLimits, clock: Clock, phase: str) -> None:
        self._tree, self._incumbent, self._limits, self._clock = tree, tree.incumbent, limits, clock
        self.work = 0
        self.polish = limits.polish
        self._phase = phase
        self._told: tuple[Fraction | None, int] | None = None

    def is_settled(self) -> bool:
        """Whether the incumbent is within the gap, and no more is to be spent on closing that."""
        least = self._tree.least
        return least is None or (self.polish <= 0 and self._incumbent.within_gap(least))

    def is_finished(self) -> bool:
        if self._clock.watched and self._told != (news := (self._incumbent.cost, self.work)):
            self._told = news
            self._clock.tell(self._phase, self._incumbent.cost, self._tree.bound)
        spent = self._limits.nodes is not None and self.work >= self._limits.nodes
        return self.is_settled() or spent or self._clock.expired

    def step(self, solver: NodeSolver[N]) -> None:
        """Works on the lowest node, with a plunge from it or the rest of its batch."""
        least = self._tree.least
        solver.polishing = least is not None and self._incumbent.within_gap(least)
        if not solver.visit_batch() and self._tree.lowest:
            self._plunge(solver)
        self.polish -= (solver.work - self.work) * solver.polishing
        self.work = solver.work

    def _plunge(self, solver: NodeSolver[N]) -> None:
        """Dives from the lowest node while the bound stays low. A child's LP starts warmest."""
        node = self._tree.pop()
        lowest = node.estimate
        last = solver.work + _DEEPEST
        while children := solver.visit(node):
            node, *others = children
            for other in others:
                self._tree.push(other)
            risen = node.estimate - lowest > solver.plunge * (self._incumbent.activity - lowest)
            if risen or solver.work >= last or self._clock.expired:
                self._tree.push(node)
                break
