"""Branch and bound, lowest bound first with plunges. Every bound is safe, and the tree is the proof.

The tree and the heuristics take turns by the work that each has done, never by the clock. So a search that
ends in time has the same answer on every run.
"""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Proof
from decidsl.model.rationals import Indices
from decidsl.solve.linear.column_generation import Bound, Relaxed
from decidsl.solve.linear.constants import likely_constants
from decidsl.solve.linear.program import Duals
from decidsl.solve.linear.scaling import ScaledProgram
from decidsl.solve.search.batch.search import Batches
from decidsl.solve.search.core import MOST_ENTRIES, Start
from decidsl.solve.search.heuristics import Heuristics
from decidsl.solve.search.incumbent import Incumbent
from decidsl.solve.search.local_search import descend
from decidsl.solve.search.milp import WholeMILP
from decidsl.solve.search.node_lp import NodeLP
from decidsl.solve.search.nodes import Visitor
from decidsl.solve.search.propagation import lone_rows
from decidsl.solve.search.tree import Tree
from decidsl.solve.spaces.base import Effort, Outcome, Region

_FEW_MOVES = 30  # such a search is often over sooner than a heuristic is set up
_MANY_MOVES = 3000  # with so many, a core MILP is likelier than the tree to come within the gap
_FIRST_STEPS, _FIRST_NODES = 100, 200  # of the first turns; then the nodes double
_ALONE = 30  # nodes that are visited one by one, before batches are worth setting up
_PROOF_STEPS, _STEPS_A_SECOND = 10_000, 1000  # of the proof of a gap that stays open, by the time limit
_NEAR = 5  # a tree is near the end if so many more turns like its last would close the gap
_STEPS_NEAR, _STEPS_FAR = 0.25, 2  # of the tabu search, for each node so far
_SMALL = 30_000  # entries up to which a descent takes no time to speak of
_OVERTIME = 0.25  # seconds past the limit that a descent may take
_PLUNGE = 0.5  # a plunge ends when its bound has risen by this share of the gap
_DEEPEST = 100  # or after so many nodes
_CLAIMED = 1e-8  # a bound from HiGHS this near the incumbent, relatively, claims that it is the best


def branch_and_bound(
    root: Relaxed, known: Sequence[Indices], hints: Sequence[Duals], effort: Effort, clock: Clock
) -> Outcome:
    """`known` partitions may keep the limits; `hints` are multipliers that may rule out decisions."""
    return _Search(root, effort, clock).run(known, hints)


def _large(start: Start) -> bool:
    return start.region.moves > _MANY_MOVES or not NodeLP.suits(start)


class _Search:
    def __init__(self, root: Relaxed, effort: Effort, clock: Clock) -> None:
        self._root, self._effort, self._clock = root, effort, clock
        self._incumbent = Incumbent(root.bound.program, effort.gap)
        self._program, self._space = self._incumbent.program, root.bound.program.space
        linked = () if self._space.separable else tuple(own for _, own in root.mixture)
        self._tree, self._all = Tree(root.bound, self._incumbent, linked), Region.root(self._space)
        self._work, self._polish = 0, effort.polish
        self._twins: tuple[tuple[int, ...], ...] = ()
        self._batches: Batches | None = None
        # Batches take steps far sooner than a certificate is written or checked.
        self._most_steps, self._short_bound = _PROOF_STEPS + _STEPS_A_SECOND * clock.left, self._tree.bound
        self._whole: WholeMILP | None = None
        self._told: tuple[Fraction | None, int] | None = None

    def run(self, known: Sequence[Indices], hints: Sequence[Duals]) -> Outcome:
        incumbent, mixture = self._incumbent, self._root.mixture
        for partition in [*known, *(own for _, own in mixture[:3])]:
            incumbent.offer(self._all, partition)
        claimed = None
        if not self._settled():
            self._guess()
            try:
                if mixture and (heuristics := self._at_the_root(hints)):
                    self._take_turns(heuristics)
            finally:
                if self._whole:
                    self._whole.stop()
            if self._whole and not self._settled():
                claimed = self._hear_highs(self._whole)
        if self._tree.least is not None and self._effort.nodes is None:
            self._descend()
        long = self._batches and self._batches.steps.count > self._most_steps and not self._settled()
        proof = Proof(self._short_bound if long else self._tree.bound, self._tree.root, self._twins)
        if claimed is not None and incumbent.cost is not None and proof.bound is not None:
            claimed = claimed if proof.bound < claimed <= incumbent.cost else None
        return Outcome(incumbent.partition, incumbent.cost, proof, claimed)

    @cached_property
    def _scaled(self) -> ScaledProgram:
        return ScaledProgram(self._program)

    @cached_property
    def _base(self) -> Indices:
        mixture = self._root.mixture
        return self._space.rounded(mixture) if mixture else self._root.bound.column.choice

    def _guess(self) -> None:
        """The incumbents that are worth trying even with no time left."""
        if len(self._root.mixture) != 1:
            self._incumbent.offer(self._all, self._base)
        for partition, sums in likely_constants(self._scaled, self._incumbent.load):
            self._incumbent.offer(self._all, partition, sums)

    def _at_the_root(self, hints: Sequence[Duals]) -> Heuristics | None:
        """Narrows the root, and makes the heuristics' first attempts. None if no more is to be done."""
        duals, incumbent = self._root.bound.duals, self._incumbent
        for own in itertools.chain([duals], hints, lone_rows(self._program, self._program.limits)):
            self._narrow(own)
        if self._finished():
            return None
        start, before = self._start(), incumbent.cost
        heuristics = Heuristics(start, self._root, incumbent, self._clock)
        if start.region.moves > _FEW_MOVES:
            heuristics.walk(_FIRST_STEPS, self._finished)
        if not self._finished() and _large(start):
            heuristics.ask_highs(self._effort.gap)
        if incumbent.cost != before:
            self._narrow(duals)  # a better partition rules out many more decisions
        return None if self._finished() else heuristics

    def _take_turns(self, heuristics: Heuristics) -> None:
        """While the tree is far from closing the gap, the heuristics get the larger share."""
        incumbent, start = self._incumbent, self._start()
        visitor, before = Visitor(start, self._tree, incumbent, self._clock), start.cost
        self._twins = visitor.brancher.twins
        batched = Batches.suits(start, self._twins) and NodeLP.suits(start)
        for turn in itertools.count():
            nodes = _FIRST_NODES << turn
            while self._work < nodes and not self._finished():
                if batched and not self._batches and self._work >= _ALONE:
                    self._batches = Batches(start, self._tree, self._twins, incumbent, self._clock)
                self._visit(visitor)
            if self._finished() or (bound := self._tree.bound) is None:
                return
            if self._effort.nodes is not None:
                continue  # a search of limited length spends it on the tree
            if not turn:
                self._start_highs()
            far = incumbent.cost is None or incumbent.cost - bound > _NEAR * (bound - before)
            blind = incumbent.cost is None or _large(start)
            if far and (heuristics.separate_blocks or (blind and turn % 2)):
                heuristics.ask_highs(self._effort.gap)
            heuristics.walk(int(nodes * (_STEPS_FAR if far else _STEPS_NEAR)), self._finished)
            before = bound

    def _visit(self, visitor: Visitor) -> None:
        """The lowest node, with a plunge from it or the rest of its batch."""
        tree, batches, least = self._tree, self._batches, self._tree.least
        polishing = least is not None and self._incumbent.within_gap(least)
        if batches and not (tree.lowest and tree.lowest.bound == least):
            batches.visit(polishing)
            if batches.steps.count <= self._most_steps:
                self._short_bound = tree.bound
        elif tree.lowest:
            visitor.polishing = polishing
            self._plunge(visitor)
        work = visitor.work + (batches.work if batches else 0)
        self._polish, self._work = self._polish - (work - self._work) * polishing, work

    def _plunge(self, visitor: Visitor) -> None:
        """From the lowest node down, while the bound stays low. A child's LP starts warmest."""
        tree, incumbent = self._tree, self._incumbent
        node = tree.pop()
        lowest, last = node.estimate, visitor.work + _DEEPEST
        while children := visitor.visit(node):
            node, *others = children
            for other in others:
                tree.push(other)
            risen = node.estimate - lowest > _PLUNGE * (incumbent.load - lowest)
            if risen or visitor.work >= last or self._clock.expired:
                tree.push(node)
                break

    def _settled(self) -> bool:
        least = self._tree.least
        return least is None or (self._polish <= 0 and self._incumbent.within_gap(least))

    def _finished(self) -> bool:
        if self._clock.watched and self._told != (news := (self._incumbent.cost, self._work)):
            self._told = news
            self._clock.tell("searching for the best partition", self._incumbent.cost, self._tree.bound)
        spent = self._effort.nodes is not None and self._work >= self._effort.nodes
        return self._settled() or spent or self._clock.expired

    def _start(self) -> Start:
        node = self._tree.lowest
        assert node
        base = node.region.nearest(self._base[node.region.points])
        return Start(self._scaled, node.region, base, self._incumbent.proven(node.bound))

    def _narrow(self, duals: Duals) -> None:
        """Drops the decisions that these multipliers rule out, point by point, from the one open node."""
        if self._finished() or not (node := self._tree.lowest):
            return
        region, ceiling = node.region, self._incumbent.ceiling if 0 in duals else Fraction(0)
        if ceiling is None or (0 in duals and not region.space.separable):
            return
        losses = self._program.losses(duals)
        bound = Bound(self._program, duals, losses, region.price_pointwise(losses))
        if bound.column.cost > ceiling:
            self._tree.recorded(self._tree.pop(), bound)
            return
        kept = region.affordable(losses, ceiling - bound.column.cost)
        if not np.array_equal(kept, region.allowed) and (
            child := self._tree.narrowed(self._tree.recorded(self._tree.pop(), bound), kept)
        ):
            self._tree.push(child)

    def _from_incumbent(self) -> Start:
        partition = self._base if self._incumbent.partition is None else self._incumbent.partition
        return Start(self._scaled, self._all, partition, self._root.bound.column.cost)

    def _start_highs(self) -> None:
        if WholeMILP.suits(start := self._from_incumbent()):
            self._whole = WholeMILP(start, self._effort.gap * abs(start.cost), self._clock)

    def _hear_highs(self, whole: WholeMILP) -> Fraction | None:
        """Takes its partitions, and returns the bound that it claims."""
        incumbent, load = self._incumbent, whole.claimed_load
        for choice in whole.choices:
            incumbent.offer(self._all, choice)
        if incumbent.cost is None or not math.isfinite(load):
            return None
        agreed = abs(load - incumbent.load) <= _CLAIMED * incumbent.load
        return incumbent.cost if agreed else Fraction(load) + incumbent.floor

    def _descend(self) -> None:
        """An incumbent that is not proven the best should at least be one that no swap beats."""
        entries = self._all.allowed.size * len(self._program.rows)
        if entries <= (_SMALL if self._settled() else MOST_ENTRIES):
            clock = Clock(self._clock.left + _OVERTIME)
            descend(self._from_incumbent(), self._root.bound.duals, self._incumbent, clock)
