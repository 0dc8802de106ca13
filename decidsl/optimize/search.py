"""The best partition, by branch and bound. Every bound is exact, and the tree is the proof."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from decidsl.model.answer import Branch, Proof
from decidsl.model.expression import ONE
from decidsl.model.rationals import Indices, bits
from decidsl.model.strategy import Mixture, Strategy
from decidsl.numerals import to_float
from decidsl.optimize import core
from decidsl.optimize.branching import Brancher, Split
from decidsl.optimize.clock import Clock
from decidsl.optimize.lattice import Lattice
from decidsl.optimize.program import Duals
from decidsl.optimize.proposal import Guess, propose
from decidsl.optimize.region import Region
from decidsl.optimize.relaxation import Bound, Relaxed, relax
from decidsl.optimize.rounding import dealt
from decidsl.optimize.sketch import Sketch

_LONE_LIMITS = 40  # how many limits are checked for decisions that break them all alone
_NODE_BITS = 100_000  # an exact pass over so many bits takes about as long as a plain node
_FIRST_MILP = 30  # a small search is often over sooner than HiGHS is set up

Blend = Sequence[tuple[float | Fraction, Indices]]  # a mixture, perhaps in floats


@dataclass(frozen=True)
class Effort:
    """Stop within `gap`, though only after `polish` more nodes have tried for none; or after `nodes`."""

    gap: Fraction
    polish: int = 0
    nodes: int | None = None


@dataclass(frozen=True, eq=False)
class Found:
    partition: Indices | None
    cost: Fraction | None
    proof: Proof


@dataclass(frozen=True, eq=False)
class _Node:
    branch: Branch
    region: Region
    bound: Fraction  # proven by the node or an ancestor
    inherited: Sequence[Indices] = ()  # under an order, the parent's partitions are the best start


def best_partition(
    root: Relaxed, known: Sequence[Indices], hints: Sequence[Duals], effort: Effort, clock: Clock
) -> Found:
    """`known` partitions may keep the limits; `hints` are multipliers that may rule out decisions."""
    return _Search(root.bound, effort, clock).run(root.mixture, known, hints)


class _Search:
    def __init__(self, root: Bound, effort: Effort, clock: Clock) -> None:
        self._root, self._effort, self._clock = root, effort, clock
        self._lattice = Lattice(root.program)
        self._program = self._lattice.tightened()
        self._best: Indices | None = None
        self._cost: Fraction | None = None
        self._open: list[tuple[float, Fraction, int, _Node]] = []
        self._tickets = itertools.count(0, -1)  # of equal bounds, the deepest comes first
        self._work, self._polish, self._polishing = 0, effort.polish, False
        self._twins: tuple[tuple[int, ...], ...] = ()

    def run(self, mixture: Mixture, known: Sequence[Indices], hints: Sequence[Duals]) -> Found:
        whole, floor = Region.whole(self._program.space), self._lattice.rounded_up(self._root.response.cost)
        tree, partitions = Branch(self._root.multipliers, floor), [partition for _, partition in mixture]
        self._push(_Node(tree, whole, floor, partitions if whole.space.order else ()))
        for partition in [*known, *partitions[:3]]:
            self._offer(whole, partition)
        if mixture and not self._finished():
            self._base = self._rounded(mixture)
            self._offer(whole, self._base)
            self._sketch = Sketch(self._program)
            self._explore(hints)
        bounds = [
            bound for bound in (self._cost, self._open and self._open[0][1]) if isinstance(bound, Fraction)
        ]
        return Found(self._best, self._cost, Proof(min(bounds, default=None), tree, self._twins))

    def _explore(self, hints: Sequence[Duals]) -> None:
        if self._finished():
            return
        self._descend(self._open[0][-1].region, self._root)  # the root keeps its own multipliers
        self._narrow(self._root.duals)
        for duals in itertools.chain(hints, self._lone_limits()):
            if self._finished():
                return
            self._narrow(duals)
        if not self._finished() and core.moves_in(self._open[0][-1].region) > _FIRST_MILP:
            self._ask_highs(self._start(), 0)
            if not self._finished():
                self._narrow(self._root.duals)  # a better partition rules out many more decisions
        if self._finished():
            return
        start = self._start()
        estimator = core.Estimator(start) if core.Estimator.suits(start) else None
        brancher, attempt = Brancher(start.region), 1
        self._twins = brancher.twins
        while not self._finished():
            node = heapq.heappop(self._open)[-1]
            self._polishing = self._within_gap(node.bound)
            if node.branch.multipliers:  # it was set aside, and keeps what it proved then
                node.branch.children = (Branch(),)
                node = replace(node, branch=node.branch.children[0])
            work = self._visit(node, estimator, brancher)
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

    # Finding partitions

    def _offer(self, region: Region, choice: Indices) -> None:
        cost = self._program.cost_at(self._program.values(region.sums(choice)))
        if cost is not None and (self._cost is None or cost < self._cost):
            self._best, self._cost = region.partition(choice), cost

    def _rounded(self, mixture: Mixture) -> Indices:
        space = self._program.space
        if space.order:
            return mixture[0][1]
        strategy = Strategy.mixing(space.decisions, mixture)
        return dealt(strategy.choice, strategy.chances(), space.measures.floats.mean(axis=0))

    def _start(self) -> core.Start:
        node = self._open[0][-1]
        return core.Start(
            self._sketch, node.region, node.region.nearest(self._base[node.region.points]), node.bound
        )

    def _ask_highs(self, start: core.Start, attempt: int) -> None:
        gap = self._effort.gap * abs(start.cost) * Fraction(9, 10)
        size = (100 + 5 * min(len(self._root.duals), 60)) * 2**attempt
        choice = core.improved(start, self._root.losses, size, gap, 100 * 4**attempt, self._clock.share(0.5))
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
        if 0 in duals and (self._cost is None or region.space.order):
            return
        losses = self._program.losses(duals)
        bound = Bound(self._program, duals, losses, region.respond_freely(losses))
        ceiling = self._cost - self._lattice.step if 0 in duals and self._cost is not None else 0
        if bound.response.cost > ceiling:
            self._descend(None, bound)
        elif not np.array_equal(
            allowed := region.affordable(losses, ceiling - bound.response.cost), region.allowed
        ):
            self._descend(region.within(allowed), bound)

    def _descend(self, region: Region | None, bound: Bound) -> None:
        """The one open node is left with this region, by these multipliers."""
        node = self._open.pop()[-1]
        node.branch.multipliers, node.branch.children = bound.multipliers, (Branch(),)
        if region:
            self._push(replace(node, branch=node.branch.children[0], region=region))

    def _visit(self, node: _Node, estimator: core.Estimator | None, brancher: Brancher) -> int:
        """Closes or splits a node: by the floats' multipliers if they are good enough, else by exact ones.

        Returns the work done, in plain nodes. Unlike time, it is the same on every run.
        """
        region, clock = node.region, self._clock
        estimate = estimator.estimate(region, clock) if estimator else None
        if estimator and estimate:
            bound = Bound.of(self._program, region, estimate.duals)
            if self._closes(node, bound, estimate.mixture):
                return 1
            if self._trusted(estimate, bound) and (splits := brancher.splits(region, estimate.mixture)):
                split = estimator.strongest(region, splits, estimate.cost or 0, clock)
                self._split(node, bound, estimate.mixture, split)
                return 1
        relaxed = relax(self._program, region, self._guess(node, estimate), clock, self._enough)
        if not self._closes(node, relaxed.bound, relaxed.mixture):
            if relaxed.mixture and (splits := brancher.splits(region, relaxed.mixture)):
                self._split(node, relaxed.bound, relaxed.mixture, splits[0])
            else:
                self._push(node)  # time ran out
        return 1 + relaxed.rounds * len(region.points) * bits(region.space.measures.totals) // _NODE_BITS

    def _trusted(self, estimate: core.Estimate, bound: Bound) -> bool:
        """Whether the floats are near the truth, and too far from closing the node to be worth redoing."""
        if estimate.cost is None or bound.cost is None:
            return False
        floor = -self._program.rows[0].budget
        if self._cost is not None and estimate.cost > to_float(self._cost - self._lattice.step - floor) * (
            1 - 1e-9
        ):
            return False
        return abs(estimate.cost - to_float(bound.cost - floor)) <= 1e-8 * abs(estimate.cost)

    def _guess(self, node: _Node, estimate: core.Estimate | None) -> Guess:
        region = node.region
        if estimate and estimate.mixture:
            return Guess([choice for _, choice in estimate.mixture], [r for r in estimate.duals if r])
        if len(region.space.order.trends) != 1 and core.moves_in(region) > 200:
            return propose(self._sketch, region, self._clock)
        return Guess([region.nearest(choice) for choice in node.inherited or [self._base[region.points]]], [])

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
        if self._cost is not None and bound.cost is not None and not node.region.space.order:
            kept = node.region.affordable(bound.losses, self._cost - self._lattice.step - bound.cost)
        inherited = [choice for _, choice in mixture] if node.region.space.order else []
        for child, side in zip(node.branch.children, split.sides, strict=True):
            if region := node.region.within(kept & side):
                self._push(_Node(child, region, floor, inherited))

    def _record(self, node: _Node, bound: Bound) -> Fraction | None:
        node.branch.multipliers = bound.multipliers
        node.branch.bound = None if bound.cost is None else self._lattice.rounded_up(bound.cost)
        return node.branch.bound
