"""The best partition: branch and bound, with heuristics that improve its incumbent.

The tree and the heuristics take turns by the work that each has done, never by the clock. So a search that
ends in time has the same answer on every run.
"""

import itertools
import math
from collections.abc import Sequence
from contextlib import ExitStack
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Proof
from decidsl.model.rationals import Indices
from decidsl.solve.linear.column_generation import Bound, MasterSolution
from decidsl.solve.linear.constants import likely_constants
from decidsl.solve.linear.program import Duals
from decidsl.solve.linear.scaling import ScaledProgram
from decidsl.solve.search.batch.search import Batches
from decidsl.solve.search.branch_and_bound import TreeSearch
from decidsl.solve.search.core import MOST_ENTRIES, SearchStart
from decidsl.solve.search.heuristics import Heuristics
from decidsl.solve.search.incumbent import Incumbent
from decidsl.solve.search.lattice import Lattice
from decidsl.solve.search.local_search import descend
from decidsl.solve.search.milp import WholeMILP
from decidsl.solve.search.node_lp import NodeLP
from decidsl.solve.search.nodes import PartitionNodes
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.search.partition_tree import PartitionTree
from decidsl.solve.search.propagation import lone_rows
from decidsl.solve.spaces.partitions.base import Partitions, Region

_FEW_MOVES = 30  # such a search is often over sooner than a heuristic is set up
_MANY_MOVES = 3000  # with so many, a core MILP is likelier than the tree to come within the gap
_FIRST_STEPS, _FIRST_NODES = 100, 200  # of the first turns; then the nodes double
_ALONE = 30  # nodes that are visited one by one, before batches are worth setting up
_PROOF_STEPS, _STEPS_A_SECOND = 10_000, 1000  # of the proof of a gap that stays open, by the time limit
_NEAR = 5  # a tree is near the end if so many more turns like its last would close the gap
_STEPS_NEAR, _STEPS_FAR = 0.25, 2  # of the tabu search, for each node so far
_SMALL = 30_000  # entries up to which a descent takes no time to speak of
_OVERTIME = 0.25  # seconds past the limit that a descent may take
_CLAIMED = 1e-8  # a bound from HiGHS this near the incumbent, relatively, claims that it is the best


def best_partition(
    space: Partitions,
    root: MasterSolution,
    known: Sequence[Indices],
    hints: Sequence[Duals],
    limits: SearchLimits,
    clock: Clock,
) -> Outcome:
    """Searches from the randomized optimum.

    `known` partitions may keep the limits, and `hints` are multipliers that may rule out decisions.
    """
    return _Search(space, root, limits, clock).run(known, hints)


def _large(start: SearchStart) -> bool:
    return start.region.moves > _MANY_MOVES or not NodeLP.suits(start)


class _Search:
    def __init__(self, space: Partitions, root: MasterSolution, limits: SearchLimits, clock: Clock) -> None:
        self._space, self._root, self._limits, self._clock = space, root, limits, clock
        lattice = Lattice(root.bound.program) if limits.whole_steps else None
        self._incumbent = Incumbent(root.bound.program, limits.gap, lattice)
        self._program = self._incumbent.program
        self._all = Region.root(space)
        linked = () if space.separable else tuple(partition for _, partition in root.mixture)
        self._tree = PartitionTree(self._all, root.bound, self._incumbent, linked)
        self._search = TreeSearch(self._tree, limits, clock, "searching for the best partition")
        self._twins: tuple[tuple[int, ...], ...] = ()
        self._batches: Batches | None = None
        # Batches take steps far sooner than a certificate is written or checked.
        self._most_steps = _PROOF_STEPS + _STEPS_A_SECOND * clock.left
        self._short_bound = self._tree.bound
        self._whole: WholeMILP | None = None
        self._cleanup = ExitStack()  # of what runs beside the search

    def run(self, known: Sequence[Indices], hints: Sequence[Duals]) -> Outcome:
        incumbent, mixture = self._incumbent, self._root.mixture
        for partition in [*known, *(choice for _, choice in mixture[:3])]:
            incumbent.offer(self._all, partition)
        claimed = None
        if not self._search.is_settled():
            self._guess()
            with self._cleanup:
                if mixture and (heuristics := self._at_the_root(hints)):
                    self._take_turns(heuristics)
            if self._whole and not self._search.is_settled():
                claimed = self._collect_milp_result(self._whole)
        if self._tree.least is not None and self._limits.nodes is None:
            self._descend()
        long = (
            self._batches and self._batches.steps.count > self._most_steps and not self._search.is_settled()
        )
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
        """Offers the incumbents that are worth trying even with no time left."""
        if len(self._root.mixture) != 1:
            self._incumbent.offer(self._all, self._base)
        for partition, sums in likely_constants(self._space, self._scaled, self._incumbent.activity):
            self._incumbent.offer(self._all, partition, sums)

    def _at_the_root(self, hints: Sequence[Duals]) -> Heuristics | None:
        """Narrows the root, and makes the heuristics' first attempts. None if no more is to be done."""
        duals, incumbent = self._root.bound.duals, self._incumbent
        for multipliers in itertools.chain([duals], hints, lone_rows(self._program, self._program.limits)):
            self._narrow(multipliers)
        if self._search.is_finished():
            return None
        start = self._start()
        before = incumbent.cost
        heuristics = Heuristics(start, self._root, incumbent, self._clock)
        if start.region.moves > _FEW_MOVES:
            heuristics.walk(_FIRST_STEPS, self._search.is_finished)
        if not self._search.is_finished() and _large(start):
            heuristics.ask_highs(self._limits.gap)
        if incumbent.cost != before:
            self._narrow(duals)  # a better partition rules out many more decisions
        return None if self._search.is_finished() else heuristics

    def _take_turns(self, heuristics: Heuristics) -> None:
        """Alternates the tree and the heuristics, which get the larger share while the gap is wide."""
        incumbent = self._incumbent
        start = self._start()
        solver = PartitionNodes(start, self._tree, incumbent, self._clock, twins=self._limits.twins)
        before = start.cost
        self._twins = solver.brancher.twins
        batched = Batches.suits(start, self._twins) and NodeLP.suits(start)
        for turn in itertools.count():
            nodes = _FIRST_NODES << turn
            while self._search.work < nodes and not self._search.is_finished():
                if batched and not self._batches and self._search.work >= _ALONE:
                    self._batches = Batches(start, self._tree, self._twins, incumbent, self._clock)
                    solver.batches = self._batches
                self._search.step(solver)
                if self._batches and self._batches.steps.count <= self._most_steps:
                    self._short_bound = self._tree.bound
            if self._search.is_finished() or (bound := self._tree.bound) is None:
                return
            if self._limits.nodes is not None:
                continue  # a search of limited length spends it on the tree
            if not turn:
                self._start_highs()
            far = incumbent.cost is None or incumbent.cost - bound > _NEAR * (bound - before)
            blind = incumbent.cost is None or _large(start)
            if far and (heuristics.separate_blocks or (blind and turn % 2)):
                heuristics.ask_highs(self._limits.gap)
            heuristics.walk(int(nodes * (_STEPS_FAR if far else _STEPS_NEAR)), self._search.is_finished)
            before = bound

    def _start(self) -> SearchStart:
        node = self._tree.lowest
        assert node
        base = node.region.nearest(self._base[node.region.points])
        return SearchStart(self._scaled, node.region, base, self._incumbent.proven(node.bound))

    def _narrow(self, duals: Duals) -> None:
        """Drops the decisions that these multipliers rule out, point by point, from the one open node."""
        if self._search.is_finished() or not (node := self._tree.lowest):
            return
        region = node.region
        ceiling = self._incumbent.ceiling if 0 in duals else Fraction(0)
        if ceiling is None or (0 in duals and not region.space.separable):
            return
        losses = self._program.losses(duals)
        bound = Bound(self._program, duals, losses, region.price_pointwise(losses))
        if bound.column.cost > ceiling:
            self._tree.recorded(self._tree.pop(), bound)
            return
        kept = region.fix_by_reduced_cost(losses, ceiling - bound.column.cost)
        if not np.array_equal(kept, region.allowed) and (
            child := self._tree.narrowed(self._tree.recorded(self._tree.pop(), bound), kept)
        ):
            self._tree.push(child)

    def _from_incumbent(self) -> SearchStart:
        partition = self._base if self._incumbent.partition is None else self._incumbent.partition
        return SearchStart(self._scaled, self._all, partition, self._root.bound.column.cost)

    def _start_highs(self) -> None:
        from threadpoolctl import threadpool_limits  # a short search need not load it

        if WholeMILP.suits(start := self._from_incumbent()):
            self._whole = WholeMILP(start, self._limits.gap * abs(start.cost), self._clock)
            self._cleanup.callback(self._whole.stop)
            # A matrix product would wait for its threads, one of which shares a processor with HiGHS.
            self._cleanup.enter_context(threadpool_limits(1, "blas"))

    def _collect_milp_result(self, whole: WholeMILP) -> Fraction | None:
        """Offers the whole MILP's partitions, and returns the bound that it claims."""
        incumbent, activity = self._incumbent, whole.claimed_activity
        for choice in whole.choices:
            incumbent.offer(self._all, choice)
        if incumbent.cost is None or not math.isfinite(activity):
            return None
        agreed = abs(activity - incumbent.activity) <= _CLAIMED * incumbent.activity
        return incumbent.cost if agreed else Fraction(activity) + incumbent.floor

    def _descend(self) -> None:
        """Improves an incumbent that is not proven the best, until no move or swap beats it."""
        entries = self._all.allowed.size * len(self._program.rows)
        if entries <= (_SMALL if self._search.is_settled() else MOST_ENTRIES):
            clock = Clock(self._clock.left + _OVERTIME)
            descend(self._from_incumbent(), self._root.bound.duals, self._incumbent, clock)
