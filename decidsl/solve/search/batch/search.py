"""The work at a batch of nodes: propagate, bound, then close or split each.

A node that floats cannot settle goes back to the tree, where it gets exact numbers.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.search.activities import RowActivities
from decidsl.solve.search.batch.branching import Pseudocosts, fractional
from decidsl.solve.search.batch.pool import Nodes, Pool
from decidsl.solve.search.batch.proof import Steps
from decidsl.solve.search.batch.simplex import DualSimplex, Solutions
from decidsl.solve.search.core import SearchStart
from decidsl.solve.search.incumbent import Incumbent
from decidsl.solve.search.partition_tree import PartitionNode, PartitionTree
from decidsl.solve.search.propagation import Propagator
from decidsl.solve.search.tree import LazyBranch

_MOST_ROWS, _MOST_CELLS = 32, 5000  # past these, HiGHS's sparse LP is no slower
_CELLS, _NODES = 150_000, 512  # the most in one batch, so that it stays in the processor's cache
_PLUNGING = 4  # one in so many nodes of a batch is on a plunge
_REST = 10  # batches without propagation, after one in which it ruled nothing out
_OFFERS = 3  # rounded solutions of a batch that may get exact quantities
_SURELY = 1 + 1e-8  # covers the rounding of a reduced cost
# A node's set-up takes as long as so many pivots; a plain node, as so many cells of a pivot, or passes.
_SET_UP, _NODE_CELLS, _NODE_PASSES = 4, 50_000, 6

Twins = Sequence[Sequence[int]]


class Batches:
    """Takes over the tree's open nodes. Most of each batch are the lowest, and the rest plunge."""

    def __init__(
        self, start: SearchStart, tree: PartitionTree, twins: Twins, incumbent: Incumbent, clock: Clock
    ) -> None:
        self._region, self._tree, self._incumbent, self._clock = start.region, tree, incumbent, clock
        self._activities = activities = RowActivities(incumbent.program, start.region)
        self._propagator = Propagator(activities)
        self.steps = Steps(incumbent)
        self._simplex = DualSimplex(activities, scales := start.scales())
        eldest = np.arange(len(start.region.points))
        for group in twins:
            places = np.searchsorted(start.region.points, group)
            eldest[places] = places[0]
        self._pseudocosts = Pseudocosts(np.einsum("r,rdi->di", 1 / scales, activities.table), eldest)
        self._size = min(_NODES, _CELLS // start.region.allowed.size)
        self._visited = 0
        self._resting = 0
        nodes = self._taken(tree.pop_all())
        self._pool = Pool(nodes)
        self._plunging = nodes.only(slice(0))
        tree.elsewhere = self._pool.least(incumbent.most_activity)

    @staticmethod
    def suits(start: SearchStart, twins: Twins) -> bool:
        """Whether batches would be quicker than single nodes, whose splits make better use of many twins."""
        program, region = start.scaled.program, start.region
        rows = len(program.rows) - len(program.maxima)
        plain = 2 * sum(map(len, twins)) <= len(region.points)
        fits = 1 < rows <= _MOST_ROWS and region.allowed.size <= _MOST_CELLS
        return region.space.separable and plain and fits and DualSimplex.suits(start.scales())

    @property
    def work(self) -> int:
        """The work so far, in plain nodes."""
        cells = (self._simplex.pivots + _SET_UP * self._visited) * self._region.allowed.size
        return cells // _NODE_CELLS + self._simplex.passes // _NODE_PASSES

    def visit(self, polishing: bool) -> None:
        """Works on one batch. Unless `polishing`, nodes within the gap stay as they are."""
        incumbent = self._incumbent
        below = math.nextafter(incumbent.most_activity, math.inf)
        below = below if polishing else min(below, incumbent.near_activity)
        self._pool.add(self._plunging.only(self._plunging.bound >= below))
        plunging = self._plunging.only(self._plunging.bound < below)
        nodes = plunging.joined(self._pool.take(self._size - len(plunging), below))
        deep = np.arange(len(nodes)) < (len(plunging) or len(nodes))  # when all plunges end, new ones begin
        self._visited += len(nodes)

        alive = self._propagate(nodes)
        children, parents, estimates = self._children(nodes.only(alive))
        chosen = np.flatnonzero(deep[alive][parents])
        chosen = chosen[np.argsort(estimates[chosen], kind="stable")[: self._size // _PLUNGING]]
        self._plunging = children.only(chosen)
        self._pool.add(children.only(np.setdiff1d(np.arange(len(children)), chosen)))
        least = self._pool.least(incumbent.most_activity)
        self._tree.elsewhere = float(self._plunging.bound.min(initial=least))

    def _taken(self, nodes: list[PartitionNode]) -> Nodes:
        """Takes over the tree's nodes. They start from the basis of the region that holds them all."""
        count = len(nodes)
        simplex = self._simplex
        allowed = self._region.allowed
        basis = simplex.solve(allowed[None], simplex.slack_basis[None], math.inf, self._clock).basis
        places = -1 - np.arange(count)
        for place, node in zip(places.tolist(), nodes, strict=True):
            node.branch.children = (self.steps.top(place),)
        return Nodes(
            places,
            np.nextafter([node.estimate for node in nodes], -math.inf),
            np.array([node.region.allowed for node in nodes], dtype=bool).reshape(count, *allowed.shape),
            basis.repeat(count, axis=0).astype(np.int16),
            np.full(count, -1),
            np.ones(count),
        )

    def _bounded(self, duals: Floats, allowed: Mask) -> tuple[Floats, Mask, Mask]:
        """The safe bounds, whether they close their nodes, and the decisions that they leave open."""
        values, reduced = self._activities.bounds(duals, allowed)
        rooms = np.where(duals[:, 0] > 0, self._incumbent.most_activity, 0) - values
        return values, rooms < 0, allowed & ~(reduced > (rooms * _SURELY)[:, None, None])

    def _propagate(self, nodes: Nodes) -> Mask:
        """Narrows each node by the row that tells most. Returns which are still open."""
        alive = np.ones(len(nodes), dtype=bool)
        self._resting -= 1
        if self._resting > 0:
            return alive
        pruned, rows = self._propagator.best_pruning_rows(nodes.allowed, self._incumbent.most_activity)
        if not len(pruned):
            self._resting = _REST if len(nodes) == self._size else 0
            return alive
        duals = self._propagator.duals[rows]
        values, closed, nodes.allowed[pruned] = self._bounded(duals, nodes.allowed[pruned])
        nodes.place[pruned] = self.steps.add(nodes.place[pruned], duals, values, ~closed)
        alive[pruned] = ~closed
        return alive

    def _children(self, nodes: Nodes) -> tuple[Nodes, Indices, Floats]:
        """Solves and splits the nodes. Returns the children, their parents, and their expected activities."""
        incumbent, tolerance = self._incumbent, self._simplex.tolerance
        if not len(nodes):
            return nodes, nodes.place, nodes.bound
        found = self._simplex.solve(nodes.allowed, nodes.basis, incumbent.most_activity, self._clock)
        self._pseudocosts.learn(nodes.origin, nodes.shift, self._rises(nodes.bound, found.activity))
        self._round(found)
        duals, sound = self._activities.each_balanced(found.duals)
        values, closed, kept = self._bounded(duals, nodes.allowed)
        closed &= sound
        self.steps.add(nodes.place[closed], duals[closed], values[closed], 0)
        clear = (
            sound
            & found.optimal
            & (found.activity - values <= tolerance)
            & (values < incumbent.most_activity - tolerance)
        )
        splitting = clear & fractional(found)
        self._give_back(nodes.only(~closed & ~splitting))

        parents = np.flatnonzero(splitting)
        if not len(parents):
            return nodes.only(parents), parents, values[parents]
        found = found.only(parents)
        bounds = np.maximum(nodes.bound, values)[parents]
        splits = self._pseudocosts.splits(kept[parents], found, self._rises(bounds, math.inf) + tolerance)
        where = np.column_stack([self._region.points[splits.point], splits.level])
        places = self.steps.add(nodes.place[parents], duals[parents], values[parents], 2, where)
        children = Nodes(
            np.append(places, places + 1),
            np.tile(bounds, 2),
            np.concatenate(splits.sides),
            np.tile(found.basis, (2, 1, 1)),
            splits.origins.ravel(),
            splits.shifts.ravel(),
        )
        filled = np.flatnonzero(children.allowed.max(axis=1).min(axis=1))
        return children.only(filled), np.tile(parents, 2)[filled], (bounds + splits.rises).ravel()[filled]

    def _rises(self, before: Floats, after: Floats | float) -> Floats:
        """How far the bounds rose. A rise past the incumbent counts as one that reaches it."""
        return np.asarray(
            np.maximum(np.minimum(np.minimum(after, self._incumbent.activity), 2 * before) - before, 0)
        )

    def _round(self, found: Solutions) -> None:
        """Offers the best of the partitions that take each point's likeliest decision."""
        points = len(self._region.points)
        incumbent = self._incumbent
        choices = found.keys[:, :-1] // points
        node, slot = np.nonzero(found.moved > 1 / 2)
        to, point = np.divmod(found.basis[node, 0, slot], points)
        choices[node, point] = to
        values = self._activities.of_each(choices)
        hopeful = np.flatnonzero(self._activities.may_beat(values, incumbent.activity))
        ranked = hopeful[np.argsort(self._activities.with_maxima(values[:, hopeful])[0], kind="stable")]
        for choice in choices[ranked[:_OFFERS]].astype(np.int32):
            if incumbent.offer(self._region, choice):
                return

    def _give_back(self, nodes: Nodes) -> None:
        for place, bound, allowed in zip(
            nodes.place.tolist(), nodes.bound.tolist(), nodes.allowed, strict=True
        ):
            self.steps.grafts[place] = branch = LazyBranch(self._incumbent)
            self._tree.push(PartitionNode(branch, bound, replace(self._region, allowed=allowed)))
