"""The nodes of a search over partitions. Multipliers may narrow a node's region before it is split."""

from dataclasses import replace

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Indices, Mask
from decidsl.solve.linear.column_generation import Bound
from decidsl.solve.search.activities import SafeBound
from decidsl.solve.search.branching import Split
from decidsl.solve.search.incumbent import Incumbent
from decidsl.solve.search.tree import LazyBranch, Node, Tree
from decidsl.solve.spaces.partitions.base import Region

_NO_MASK = np.zeros(0, dtype=bool)


@frozen(eq=False)
class PartitionNode(Node):
    region: Region
    inherited: tuple[Indices, ...] = ()  # where points are linked, the parent's partitions are the best start
    origin: tuple[Split, int, float] | None = None  # the parent's split, this side, and its LP's activity


class PartitionTree(Tree[PartitionNode]):
    def __init__(
        self, whole: Region, root: Bound, incumbent: Incumbent, inherited: tuple[Indices, ...]
    ) -> None:
        super().__init__(incumbent)
        self.settles = True  # whether a region drops the points that have one decision left
        node = PartitionNode(self.root, root.column.cost - incumbent.floor, whole, inherited)
        self.push(self.recorded(node, root))

    def recorded(self, node: PartitionNode, bound: Bound | SafeBound) -> PartitionNode:
        """The node with these multipliers. Any that it had keep their place, and it goes below them."""
        branch = node.branch
        if branch.duals is not None:
            branch = LazyBranch(self.incumbent)
            node.branch.children = (branch,)
        if isinstance(bound, SafeBound):
            branch.duals = bound.duals
            branch.activity = bound.value if bound.scored else None
        else:
            branch.duals = bound.multipliers
            branch.activity = None if bound.cost is None else bound.cost - self.incumbent.floor
        activity = node.bound if branch.activity is None else max(node.bound, branch.activity)
        return PartitionNode(branch, activity, node.region, node.inherited, node.origin)

    def narrowed(self, node: PartitionNode, allowed: Mask) -> PartitionNode | None:
        """The only child of a node whose multipliers leave these decisions; None if that is empty."""
        node.branch.children = (child := LazyBranch(self.incumbent),)
        region = self._within(node.region, allowed)
        return PartitionNode(child, node.bound, region, node.inherited, node.origin) if region else None

    def split(
        self, node: PartitionNode, split: Split, kept: Mask, activity: float | None = None
    ) -> list[PartitionNode]:
        """The children that are not empty. `kept` is what the node's multipliers leave open."""
        branches = LazyBranch(self.incumbent), LazyBranch(self.incumbent)
        node.branch.split = (split.point, split.level)
        node.branch.children = branches
        light = replace(split, sides=(_NO_MASK, _NO_MASK))
        return [
            PartitionNode(
                branch,
                node.bound,
                region,
                node.inherited,
                None if activity is None else (light, side, activity),
            )
            for side, branch in enumerate(branches)
            if (region := self._within(node.region, kept & split.sides[side]))
        ]

    def _within(self, region: Region, allowed: Mask) -> Region | None:
        if self.settles or not region.space.separable:
            return region.within(allowed)
        if not allowed.any(axis=0).all():
            return None
        return Region(region.space, region.points, allowed, region.settled_sums, region.settled)
