"""The best partition, by branch and bound. Every bound is exact, and the tree is the proof."""

import heapq
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.model.answer import Branch, Proof
from decidsl.model.expression import ONE
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Mixture, Strategy
from decidsl.numerals import to_float
from decidsl.optimize import core
from decidsl.optimize.branching import Brancher
from decidsl.optimize.clock import Clock
from decidsl.optimize.lattice import Lattice
from decidsl.optimize.program import Duals
from decidsl.optimize.proposal import Guess, propose
from decidsl.optimize.region import Region
from decidsl.optimize.relaxation import Bound, relax
from decidsl.optimize.rounding import dealt
from decidsl.optimize.sketch import Sketch

_LONE_LIMITS = 40  # how many limits are checked for decisions that break them all alone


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
    nodes: int


@dataclass(frozen=True, eq=False)
class _Node:
    branch: Branch
    region: Region
    bound: Fraction
    inherited: Sequence[Indices] = ()  # under an order, the parent's partitions are the best start


def best_partition(bound: Bound, mixture: Mixture, known: Sequence[Indices], effort: Effort, clock: Clock) -> Found:
    """From the relaxation's bound and strategy, and any partitions that may keep the limits."""
    return _Search(bound, effort, clock).run(mixture, known)


class _Search:
    def __init__(self, root: Bound, effort: Effort, clock: Clock) -> None:
        self._root, self._effort, self._clock = root, effort, clock
        self._lattice = Lattice(root.program)
        self._program = self._lattice.tightened()
        self._best: Indices | None = None
        self._cost: Fraction | None = None
        self._open: list[tuple[float, Fraction, int, _Node]] = []
        self._tickets = itertools.count(0, -1)  # of equal bounds, the deepest comes first
        self._visited = 0

    def run(self, mixture: Mixture, known: Sequence[Indices]) -> Found:
        root, whole = self._root, Region.whole(self._program.space)
        tree, twins = Branch(root.multipliers, root.cost), ()
        floor = self._lattice.rounded_up(root.response.cost)
        for partition in itertools.chain(known, self._roundings(mixture)):
            self._offer(whole, partition)
        self._push(_Node(tree, whole, floor))
        if mixture and not self._may_stop(self._effort.polish):
            twins = self._explore(self._open.pop()[-1], [partition for _, partition in mixture])
        return Found(self._best, self._cost, Proof(self._bound(), tree, twins), self._visited)

    def _explore(self, node: _Node, partitions: Sequence[Indices]) -> tuple[tuple[int, ...], ...]:
        sketch, root = Sketch(self._program), self._root
        if not (narrow := self._narrowed(node, sketch)):
            return ()
        region, base = narrow.region, narrow.region.nearest(self._base[narrow.region.points])
        start = core.Start(sketch, region, base, narrow.bound)
        self._push(_Node(narrow.branch, region, narrow.bound, partitions if region.space.order else ()))
        self._ask_highs(start, 0)
        if self._may_stop(self._effort.polish):
            return ()
        # The better partition that is now known rules out many more decisions.
        node = self._open.pop()[-1]
        node.branch.multipliers, node.branch.bound = root.multipliers, root.cost
        if not (region := region.within(self._affordable(region, Bound.of(self._program, region, root.duals)))):
            node.branch.children = (Branch(),)
            return ()
        node.branch.children = (Branch(),)
        self._push(_Node(node.branch.children[0], region, node.bound, node.inherited))
        inner = core.Start(sketch, region, region.nearest(self._base[region.points]), node.bound)
        estimator, brancher = core.Estimator(inner) if core.Estimator.suits(inner) else None, Brancher(region)
        polish, attempt = self._effort.polish, 1
        while not self._may_stop(polish):
            polish -= self._within_gap()
            self._visit(heapq.heappop(self._open)[-1], sketch, estimator, brancher)
            if self._visited == 100 * 4**attempt:
                self._ask_highs(inner, attempt)
                attempt += 1
        return brancher.twins
