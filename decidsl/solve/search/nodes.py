"""The work at one node: propagate, bound, then close it or split it.

Safe bounds in floats settle nearly all nodes. Near ties, and regions too large for one LP, get exact ones.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.rationals import Floats, Indices, Mask, bits
from decidsl.solve.linear.aggregation import solve_in_floats
from decidsl.solve.linear.column_generation import Bound, WarmStart, generate_columns
from decidsl.solve.search.activities import SafeBound
from decidsl.solve.search.batch.search import Batches
from decidsl.solve.search.branch_and_bound import NodeSolver
from decidsl.solve.search.branching import Brancher
from decidsl.solve.search.core import SearchStart
from decidsl.solve.search.incumbent import Activity, Incumbent
from decidsl.solve.search.node_lp import NodeLP, NodeSolution
from decidsl.solve.search.partition_tree import PartitionNode, PartitionTree
from decidsl.solve.search.propagation import Propagator
from decidsl.solve.spaces.partitions.base import NO_CHANCE, Region

_NODE_BITS = 100_000  # an exact pass over so many bits takes about as long as a plain node
_NODE_ENTRIES = 30_000  # and so do so many entries of an LP
_AGREED = 1e-8  # floats this near a bound, relatively, have found the node's optimum
_FEW_MOVES = 200  # up to here column generation needs no start from HiGHS

Blend = Sequence[tuple[float | Fraction, Indices]]  # a mixture, perhaps in floats


class PartitionNodes(NodeSolver[PartitionNode]):
    def __init__(
        self, start: SearchStart, tree: PartitionTree, incumbent: Incumbent, clock: Clock, *, twins: bool
    ) -> None:
        self._start, self._tree, self._incumbent, self._clock = start, tree, incumbent, clock
        self._program = incumbent.program
        self._lp = NodeLP(start) if NodeLP.suits(start) and start.restricted[1].formulation else None
        self.brancher = Brancher(start.region, twins=twins)
        self.batches: Batches | None = None
        self._visits = 0
        tree.settles = self._lp is None
        self._propagator = Propagator(self._lp.activities) if self._lp else None
        self._each = 1 + start.entries // _NODE_ENTRIES if self._lp else 1

    @property
    def work(self) -> int:
        return self._visits + (self.batches.work if self.batches else 0)

    def visit_batch(self) -> bool:
        lowest = self._tree.lowest
        if not self.batches or (lowest and lowest.bound == self._tree.least):
            return False
        self.batches.visit(self.polishing)
        return True

    def visit(self, node: PartitionNode) -> list[PartitionNode]:
        self._visits += self._each
        if not (propagated := self._propagated(node)):
            return []
        node = propagated
        solution = self._lp.solve(node.region.allowed, self._clock) if self._lp else None
        if self._lp and solution:
            if node.origin:
                split, side, before = node.origin
                self.brancher.learn(split, side, self._rise(before, solution.activity))
            if (children := self._by_floats(node, solution, self._lp)) is not None:
                return children
        return self._exactly(node, solution)

    def _propagated(self, node: PartitionNode) -> PartitionNode | None:
        """The node that is left once no row alone rules out more; each step is a node of the proof."""
        before = None
        while self._propagator and node is not before:
            before = node
            for row in self._propagator.pruning_rows(node.region.allowed, self._incumbent.most_activity):
                bound = self._propagator.bound(row, node.region.allowed)
                if self._rules_out(bound):
                    self._tree.recorded(node, bound)
                    return None
                if (
                    (kept := self._fix_by_reduced_cost(bound, node.region.allowed)) != node.region.allowed
                ).any():
                    if not (child := self._tree.narrowed(self._tree.recorded(node, bound), kept)):
                        return None
                    node = child
        return node

    def _enough(self, bound: Activity) -> bool:
        """Whether a node with this bound needs no more work for now."""
        return self._incumbent.beats(bound) or (not self.polishing and self._incumbent.within_gap(bound))

    def _rules_out(self, bound: SafeBound) -> bool:
        return bound.value > (self._incumbent.most_activity if bound.scored else 0)

    def _fix_by_reduced_cost(self, bound: SafeBound, allowed: Mask) -> Mask:
        """The allowed decisions, less those whose reduced costs take the bound past the incumbent."""
        room = (self._incumbent.most_activity if bound.scored else 0) - bound.value
        return np.asarray(allowed & ~(bound.reduced > room * (1 + _AGREED)))

    def _rise(self, before: float, after: float) -> float:
        """How far the bound rose. A rise past the incumbent counts as one that reaches it."""
        return max(0, min(after, self._incumbent.activity, 2 * before) - before)

    def _by_floats(
        self, node: PartitionNode, solution: NodeSolution, lp: NodeLP
    ) -> list[PartitionNode] | None:
        """Closes or splits the node by its safe bound. None if floats cannot tell what to do."""
        region, bound, activity, incumbent = node.region, solution.bound, solution.activity, self._incumbent
        if bound is None:
            return None
        if bound.scored and not self._rules_out(bound):
            choice = solution.chances.argmax(axis=0)
            if lp.activities.may_beat(lp.activities.of(choice), incumbent.activity):
                incumbent.offer(region, region.nearest(choice))
        if self._rules_out(bound):
            self._tree.recorded(node, bound)
            return []
        if bound.scored and self._enough(bound.value):
            self._tree.push(self._tree.recorded(node, bound))
            return []
        if not activity - bound.value <= _AGREED * activity or activity > incumbent.most_activity * (
            1 - _AGREED / 10
        ):
            return None
        kept = self._fix_by_reduced_cost(bound, region.allowed)

        def rise(side: Mask) -> float:
            after = lp.activity(side, self._clock)
            return 0 if after is None else self._rise(activity, after)

        chances = np.where(solution.chances > NO_CHANCE, solution.chances, 0)
        gap = self._rise(activity, math.inf) or 1
        if not (split := self.brancher.split(region, chances, rise, gap)):
            return None
        children = self._tree.split(self._tree.recorded(node, bound), split, kept, activity)
        return children[::-1] if split.rises[1] < split.rises[0] else children

    def _exactly(self, node: PartitionNode, solution: NodeSolution | None) -> list[PartitionNode]:
        region, floor = node.region, self._incumbent.floor
        start = self._warm_start(node, solution)
        if start.duals is not None and self._closes(
            node, region.bound(self._program, start.duals), [(1.0, choice) for choice in start.choices]
        ):
            return []
        relaxed = generate_columns(
            self._program, region, start, self._clock, lambda bound, _: self._enough(bound - floor)
        )
        self._visits += relaxed.rounds * len(region.points) * bits(region.space.measures.totals) // _NODE_BITS
        bound, ceiling = relaxed.bound, self._incumbent.ceiling
        if self._closes(node, bound, relaxed.mixture):
            return []
        if not relaxed.mixture or not (
            split := self.brancher.split(region, _chances(region, relaxed.mixture))
        ):
            self._tree.push(node)  # time ran out
            return []
        kept = region.allowed
        node = self._tree.recorded(node, bound)
        if not region.space.separable:
            node = replace(node, inherited=tuple(choice for _, choice in relaxed.mixture))
        elif ceiling is not None and bound.cost is not None:
            kept = region.fix_by_reduced_cost(bound.losses, ceiling - bound.cost)
        return self._tree.split(node, split, kept)

    def _warm_start(self, node: PartitionNode, solution: NodeSolution | None) -> WarmStart:
        region, scaled = node.region, self._start.scaled
        if solution and solution.activity < math.inf:
            duals = scaled.program.exact_duals(solution.duals)
            chances = solution.chances
            choices = [
                region.nearest(choice) for _, choice in region.space.decompose(chances, chances > NO_CHANCE)
            ]
            return WarmStart(choices, [r for r in duals if r], duals)
        if not solution and not region.space.prices_in_one_pass and region.moves > _FEW_MOVES:
            return replace(solve_in_floats(scaled, region, self._clock), duals=None)
        base = self._start.base[np.searchsorted(self._start.region.points, region.points)]
        choices = [region.nearest(choice) for choice in node.inherited or [base]]
        return WarmStart(choices, [], scaled.program.exact_duals(solution.duals) if solution else None)

    def _closes(self, node: PartitionNode, bound: Bound, mixture: Blend) -> bool:
        incumbent = self._incumbent
        activity = None if bound.cost is None else bound.cost - incumbent.floor
        if activity is not None and not incumbent.beats(activity):
            for _, choice in mixture[:3]:
                incumbent.offer(node.region, choice)
        if not bound.refutes and (activity is None or not self._enough(activity)):
            return False
        node = self._tree.recorded(node, bound)
        if activity is not None and not incumbent.beats(activity):
            self._tree.push(node)  # within the gap, but not ruled out
        return True


def _chances(region: Region, mixture: Blend) -> Floats:
    chances = np.zeros(region.allowed.shape)
    points = np.arange(len(region.points))
    for share, choice in mixture:
        chances[choice, points] += max(float(share), NO_CHANCE)
    return chances
