"""Best-first branch and bound, with reduced-cost fixing. Every bound is exact, and the tree is the proof.

HiGHS supplies incumbents and each node's multipliers; column generation steps in where those fall short.
"""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from decidsl.model.answer import Branch, Proof
from decidsl.model.expression import ONE
from decidsl.model.rationals import Indices, bits
from decidsl.model.strategy import Mixture
from decidsl.numerals import to_float
from decidsl.optimize.clock import Clock
from decidsl.optimize.exact.column_generation import Bound, Relaxed, WarmStart, generate_columns
from decidsl.optimize.exact.rows import Duals
from decidsl.optimize.floating.aggregation import solve_in_floats
from decidsl.optimize.floating.scaling import ScaledProgram
from decidsl.optimize.integer import core
from decidsl.optimize.integer.branching import Brancher, Split
from decidsl.optimize.integer.lattice import Lattice
from decidsl.optimize.spaces.base import Effort, Outcome, Region

_LONE_LIMITS = 40  # how many limits are checked for decisions that break them all alone
_NODE_BITS = 100_000  # an exact pass over so many bits takes about as long as a plain node
_FIRST_MILP = 30  # a small search is often over sooner than HiGHS is set up
_MILP_TIME = 0.5  # the share of the time left that one core MILP may take
_AGREED = 1e-8  # floats this near an exact bound, relatively, have found the node's optimum

Blend = Sequence[tuple[float | Fraction, Indices]]  # a mixture, perhaps in floats


@dataclass(frozen=True, eq=False)
class _Node:
    branch: Branch
    region: Region
    bound: Fraction  # proven by the node or an ancestor
    inherited: Sequence[Indices] = ()  # where points are linked, the parent's partitions are the best start


def branch_and_bound(
    root: Relaxed, known: Sequence[Indices], hints: Sequence[Duals], effort: Effort, clock: Clock
) -> Outcome:
    """`known` partitions may keep the limits; `hints` are multipliers that may rule out decisions."""
    return _Search(root.bound, effort, clock).run(root.mixture, known, hints)


class _Search:
    def __init__(self, root: Bound, effort: Effort, clock: Clock) -> None:
        self._root, self._effort, self._clock = root, effort, clock
        self._lattice = Lattice(root.program)
        self._program = self._lattice.tightened()
        self._incumbent: Indices | None = None
        self._cost: Fraction | None = None
        self._open: list[tuple[float, Fraction, int, _Node]] = []
        self._tickets = itertools.count(0, -1)  # of equal bounds, the deepest comes first
        self._work, self._polish, self._polishing = 0, effort.polish, False
        self._twins: tuple[tuple[int, ...], ...] = ()

    def run(self, mixture: Mixture, known: Sequence[Indices], hints: Sequence[Duals]) -> Outcome:
        region, floor = Region.root(self._program.space), self._lattice.rounded_up(self._root.column.cost)
        tree, partitions = Branch(self._root.multipliers, floor), [partition for _, partition in mixture]
        self._push(_Node(tree, region, floor, () if region.space.separable else partitions))
        for partition in [*known, *partitions[:3]]:
            self._offer(region, partition)
        if mixture and not self._finished():
            self._base = region.space.rounded(mixture)
            self._offer(region, self._base)
            self._scaled = ScaledProgram(self._program)
            self._explore(hints)
        bounds = [
            bound for bound in (self._cost, self._open and self._open[0][1]) if isinstance(bound, Fraction)
        ]
        return Outcome(self._incumbent, self._cost, Proof(min(bounds, default=None), tree, self._twins))

    def _explore(self, hints: Sequence[Duals]) -> None:
        if self._finished():
            return
        self._descend(self._open[0][-1].region, self._root)  # the root keeps its own multipliers
        self._narrow(self._root.duals)
        for duals in itertools.chain(hints, self._lone_limits()):
            if self._finished():
                return
            self._narrow(duals)
        if not self._finished() and self._open[0][-1].region.moves > _FIRST_MILP:
            self._ask_highs(self._start(), 0)
            if not self._finished():
                self._narrow(self._root.duals)  # a better partition rules out many more decisions
        if self._finished():
            return
        start = self._start()
        node_lp = core.NodeLP(start) if core.NodeLP.suits(start) else None
        brancher, attempt = Brancher(start.region), 1
        self._twins = brancher.twins
        while not self._finished():
            node = heapq.heappop(self._open)[-1]
            self._polishing = self._within_gap(node.bound)
            if node.branch.multipliers:  # it was set aside, and keeps what it proved then
                node.branch.children = (Branch(),)
                node = replace(node, branch=node.branch.children[0])
            work = self._visit(node, node_lp, brancher)
            self._work, self._polish = self._work + work, self._polish - work * self._polishing
            if self._work >= 100 * 4**attempt and not self._polishing:
                self._ask_highs(start, attempt)
                attempt += 1

    def _finished(self) -> bool:
        if not self._open or self._beaten(bound := self._open[0][1]):
            return True
        self._clock.tell("searching for the best partition", self._cost, bound)
        spent = self._effort.nodes is not None and self._work >= self._effort.nodes
        return self._clock.expired or spent or (self._polish <= 0 and self._within_gap(bound))

    def _within_gap(self, bound: Fraction) -> bool:
        return self._cost is not None and self._cost - bound <= self._effort.gap * abs(self._cost)

    def _beaten(self, bound: Fraction) -> bool:
        return self._cost is not None and self._lattice.rounded_up(bound) >= self._cost

    def _enough(self, bound: Fraction) -> bool:
        """Whether a node with this bound needs no more work for now."""
        return self._beaten(bound) or (not self._polishing and self._within_gap(bound))

    def _push(self, node: _Node) -> None:
        heapq.heappush(self._open, (to_float(node.bound), node.bound, next(self._tickets), node))

    # Finding incumbents

    def _offer(self, region: Region, choice: Indices) -> None:
        cost = self._program.cost_at(self._program.values(region.sums(choice)))
        if cost is not None and (self._cost is None or cost < self._cost):
            self._incumbent, self._cost = region.partition(choice), cost

    def _start(self) -> core.Start:
        node = self._open[0][-1]
        return core.Start(
            self._scaled, node.region, node.region.nearest(self._base[node.region.points]), node.bound
        )

    def _ask_highs(self, start: core.Start, attempt: int) -> None:
        gap = self._effort.gap * abs(start.cost) * Fraction(9, 10)
        size = (100 + 5 * min(len(self._root.duals), 60)) * 2**attempt
        choice = core.core_milp(
            start, self._root.losses, size, gap, 100 * 4**attempt, self._clock.share(_MILP_TIME)
        )
        if choice is not None:
            self._offer(start.region, start.region.nearest(choice))

    # Ruling partitions out

    def _lone_limits(self) -> Iterator[Duals]:
        rows = self._program.rows
        for r in self._program.limits[:_LONE_LIMITS]:
            pieces = [piece for j in rows[r].uses for piece in self._program.pieces[j]]
            for piece in pieces[: _LONE_LIMITS // len(self._program.limits)] or [r]:
                yield self._program.balanced({r: ONE, piece: ONE})

    def _narrow(self, duals: Duals) -> None:
        """Drops the decisions that these multipliers rule out, point by point, from the one open node."""
        region = self._open[0][-1].region
        if 0 in duals and (self._cost is None or not region.space.separable):
            return
        losses = self._program.losses(duals)
        bound = Bound(self._program, duals, losses, region.price_pointwise(losses))
        ceiling = self._cost - self._lattice.step if 0 in duals and self._cost is not None else 0
        if bound.column.cost > ceiling:
            self._descend(None, bound)
        elif not np.array_equal(
            allowed := region.affordable(losses, ceiling - bound.column.cost), region.allowed
        ):
            self._descend(region.within(allowed), bound)

    def _descend(self, region: Region | None, bound: Bound) -> None:
        """The one open node is left with this region, by these multipliers."""
        node = self._open.pop()[-1]
        node.branch.multipliers, node.branch.children = bound.multipliers, (Branch(),)
        if region:
            self._push(replace(node, branch=node.branch.children[0], region=region))

    def _visit(self, node: _Node, node_lp: core.NodeLP | None, brancher: Brancher) -> int:
        """Closes or splits a node: by the floats' multipliers if they are good enough, else by exact ones.

        Returns the work done, in plain nodes. Unlike time, it is the same on every run.
        """
        region, clock = node.region, self._clock
        estimate = node_lp.estimate(region, clock) if node_lp else None
        if node_lp and estimate:
            bound = Bound.of(self._program, region, estimate.duals)
            if self._closes(node, bound, estimate.mixture):
                return 1
            if self._trusted(estimate, bound) and (splits := brancher.splits(region, estimate.mixture)):
                split = node_lp.strongest(region, splits, estimate.cost or 0, clock)
                self._split(node, bound, estimate.mixture, split)
                return 1
        relaxed = generate_columns(
            self._program, region, self._warm_start(node, estimate), clock, self._enough
        )
        if not self._closes(node, relaxed.bound, relaxed.mixture):
            if relaxed.mixture and (splits := brancher.splits(region, relaxed.mixture)):
                self._split(node, relaxed.bound, relaxed.mixture, splits[0])
            else:
                self._push(node)  # time ran out
        return 1 + relaxed.rounds * len(region.points) * bits(region.space.measures.totals) // _NODE_BITS

    def _trusted(self, estimate: core.NodeSolution, bound: Bound) -> bool:
        """Whether the floats are near the truth, and too far from closing the node to be worth redoing."""
        if estimate.cost is None or bound.cost is None:
            return False
        floor = -self._program.rows[0].budget
        if self._cost is not None:
            closing = to_float(self._cost - self._lattice.step - floor)
            if estimate.cost > closing * (1 - _AGREED / 10):
                return False
        return abs(estimate.cost - to_float(bound.cost - floor)) <= _AGREED * abs(estimate.cost)

    def _warm_start(self, node: _Node, estimate: core.NodeSolution | None) -> WarmStart:
        region = node.region
        if estimate and estimate.mixture:
            return WarmStart([choice for _, choice in estimate.mixture], [r for r in estimate.duals if r])
        if not region.space.prices_in_one_pass and region.moves > 200:
            return solve_in_floats(self._scaled, region, self._clock)
        return WarmStart(
            [region.nearest(choice) for choice in node.inherited or [self._base[region.points]]], []
        )

    def _closes(self, node: _Node, bound: Bound, mixture: Blend) -> bool:
        if bound.cost is not None and not self._beaten(bound.cost):
            for _, choice in mixture[:3]:
                self._offer(node.region, choice)
        if not bound.refutes and (bound.cost is None or not self._enough(bound.cost)):
            return False
        if (own := self._record(node, bound)) is not None and not self._beaten(own):
            self._push(replace(node, bound=max(node.bound, own)))  # within the gap, but not ruled out
        return True

    def _split(self, node: _Node, bound: Bound, mixture: Blend, split: Split) -> None:
        own = self._record(node, bound)
        floor = node.bound if own is None else max(node.bound, own)
        node.branch.split, node.branch.children = (split.point, split.level), (Branch(), Branch())
        kept = node.region.allowed
        if self._cost is not None and bound.cost is not None and node.region.space.separable:
            kept = node.region.affordable(bound.losses, self._cost - self._lattice.step - bound.cost)
        inherited = [] if node.region.space.separable else [choice for _, choice in mixture]
        for child, side in zip(node.branch.children, split.sides, strict=True):
            if region := node.region.within(kept & side):
                self._push(_Node(child, region, floor, inherited))

    def _record(self, node: _Node, bound: Bound) -> Fraction | None:
        node.branch.multipliers = bound.multipliers
        node.branch.bound = None if bound.cost is None else self._lattice.rounded_up(bound.cost)
        return node.branch.bound
