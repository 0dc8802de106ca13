"""The open nodes of a search, and the proof that grows as they are closed, narrowed and split."""

import heapq
import itertools
import math
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.numerals import to_float
from decidsl.model.answer import Branch, Multipliers
from decidsl.model.rationals import Indices, Mask
from decidsl.solve.linear.column_generation import Bound
from decidsl.solve.search.branching import Split
from decidsl.solve.search.incumbent import Incumbent, Load
from decidsl.solve.search.loads import FloatDuals, SafeBound
from decidsl.solve.spaces.base import Region


class LazyBranch(Branch):
    """Most proofs are never written out, so a node's exact numbers wait until they are asked for."""

    def __init__(self, incumbent: Incumbent) -> None:
        self.incumbent = incumbent
        self.duals: FloatDuals | Multipliers | None = None
        self.load: Load | None = None

    @cached_property
    def multipliers(self) -> Multipliers | None:  # type: ignore[override]
        return self.duals.multipliers() if isinstance(self.duals, FloatDuals) else self.duals

    @cached_property
    def bound(self) -> Fraction | None:  # type: ignore[override]
        return None if self.load is None else self.incumbent.proven(self.load)


@dataclass(frozen=True, eq=False)
class Node:
    branch: LazyBranch
    region: Region
    bound: Load  # proven by the node or an ancestor
    inherited: tuple[Indices, ...] = ()  # where points are linked, the parent's partitions are the best start
    origin: tuple[Split, int, float] | None = None  # the parent's split, this side of it, and its LP's load

    @property
    def estimate(self) -> float:
        return self.bound if isinstance(self.bound, float) else to_float(self.bound)


class Tree:
    def __init__(self, root: Bound, incumbent: Incumbent, inherited: tuple[Indices, ...]) -> None:
        self._incumbent = incumbent
        self._open: list[tuple[float, Load, int, Node]] = []
        self._tickets = itertools.count(0, -1)  # of equal bounds, the deepest comes first
        self.settles = True  # whether a region drops the points that have one decision left
        self.elsewhere = math.inf  # the least load of the open nodes that are worked on in batches
        self.root = LazyBranch(incumbent)
        node = Node(self.root, Region.root(root.program.space), root.column.cost - incumbent.floor, inherited)
        self.push(self.recorded(node, root))

    @property
    def lowest(self) -> Node | None:
        """The open node with the least bound, unless none can hold a better partition."""
        while self._open and self._incumbent.beats(self._open[0][1]):
            heapq.heappop(self._open)
        return self._open[0][-1] if self._open else None

    @property
    def least(self) -> Load | None:
        """The least bound of an open node, here or elsewhere."""
        node, closed = self.lowest, self.elsewhere == math.inf or self._incumbent.beats(self.elsewhere)
        return min(([node.bound] if node else []) + ([] if closed else [self.elsewhere]), default=None)

    @property
    def bound(self) -> Fraction | None:
        """What the tree proves of the cost."""
        cost, least = self._incumbent.cost, self.least
        if least is None:
            return cost
        proven = self._incumbent.proven(least)
        return proven if cost is None else min(proven, cost)  # a float bound may pass it by a rounding

    def push(self, node: Node) -> None:
        heapq.heappush(self._open, (node.estimate, node.bound, next(self._tickets), node))

    def pop(self) -> Node:
        return heapq.heappop(self._open)[-1]

    def pop_all(self) -> list[Node]:
        """The open nodes that are not within the gap, lowest first."""
        nodes = []
        while (node := self.lowest) and not self._incumbent.within_gap(node.bound):
            nodes.append(self.pop())
        return nodes

    def recorded(self, node: Node, bound: Bound | SafeBound) -> Node:
        """The node with these multipliers. Any that it had keep their place, and it goes below them."""
        branch = node.branch
        if branch.duals is not None:
            branch = LazyBranch(self._incumbent)
            node.branch.children = (branch,)
        if isinstance(bound, SafeBound):
            branch.duals, branch.load = bound.duals, bound.value if bound.scored else None
        else:
            branch.duals = bound.multipliers
            branch.load = None if bound.cost is None else bound.cost - self._incumbent.floor
        load = node.bound if branch.load is None else max(node.bound, branch.load)
        return Node(branch, node.region, load, node.inherited, node.origin)

    def narrowed(self, node: Node, allowed: Mask) -> Node | None:
        """The only child of a node whose multipliers leave these decisions; None if that is empty."""
        node.branch.children = (child := LazyBranch(self._incumbent),)
        region = self._within(node.region, allowed)
        return Node(child, region, node.bound, node.inherited, node.origin) if region else None

    def split(self, node: Node, split: Split, kept: Mask, load: float | None = None) -> list[Node]:
        """The children that are not empty. `kept` is what the node's multipliers leave open."""
        branches = LazyBranch(self._incumbent), LazyBranch(self._incumbent)
        node.branch.split, node.branch.children = (split.point, split.level), branches
        light = replace(split, sides=(_NO_MASK, _NO_MASK))
        return [
            Node(branch, region, node.bound, node.inherited, None if load is None else (light, side, load))
            for side, branch in enumerate(branches)
            if (region := self._within(node.region, kept & split.sides[side]))
        ]

    def _within(self, region: Region, allowed: Mask) -> Region | None:
        if self.settles or not region.space.separable:
            return region.within(allowed)
        if not allowed.any(axis=0).all():
            return None
        return Region(region.space, region.points, allowed, region.settled_sums, region.settled)


_NO_MASK = np.zeros(0, dtype=bool)
