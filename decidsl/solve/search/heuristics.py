"""What looks for a better incumbent near the randomized optimum: a tabu search, and MILPs on the core."""

import itertools
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.rationals import Floats
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.linear.scaling import tally
from decidsl.solve.search.core import MOST_ENTRIES, Core, SearchStart, held_epigraphs
from decidsl.solve.search.incumbent import Incumbent
from decidsl.solve.search.local_search import TabuSearch
from decidsl.solve.search.milp import CoreMILP

_TABU_RANKS = 300  # the tabu search keeps to the moves before this rank
_MILP_MOVES, _MILP_NODES = 60, 300  # for each block, at the first attempt
_MOST_ROWS = 60  # a single block gets five more moves for each row that binds, up to so many
_GAP_SHARE = Fraction(9, 10)  # HiGHS aims a little inside the gap


class Heuristics:
    """The tabu search and the core MILPs. Each attempt goes on from the one before."""

    def __init__(self, start: SearchStart, root: MasterSolution, incumbent: Incumbent, clock: Clock) -> None:
        self._start, self._root, self._incumbent, self._clock = start, root, incumbent, clock
        self._steps = self._tabu()
        self._attempts = itertools.count()

    def walk(self, steps: int, finished: Callable[[], bool]) -> None:
        for _ in itertools.islice(self._steps, 0 if finished() else steps):
            if finished():
                return

    def ask_highs(self, gap: Fraction) -> None:
        if self._milp:
            attempt = next(self._attempts)
            rows = min(len(self._root.bound.duals), _MOST_ROWS)
            several = self._milp.blocks > 1  # blocks are easy, so they soon get all their moves
            size = (
                _MILP_MOVES * 3**attempt if several else (_MILP_MOVES + 5 * rows) * 3**attempt // 2**attempt
            )
            nodes = _MILP_NODES * 2**attempt
            choice = self._milp.solve(size, gap * abs(self._start.cost) * _GAP_SHARE, nodes, self._clock)
            self._incumbent.offer(self._core.start.region, choice)

    @property
    def separate_blocks(self) -> bool:
        return self._milp is not None and self._milp.blocks > 1

    @cached_property
    def _core(self) -> Core:
        return Core.of(self._start, self._root.bound.losses)

    @cached_property
    def _epigraphs(self) -> Floats:
        scaled, space = self._start.scaled, self._start.region.space
        if not scaled.program.maxima:
            return np.zeros(0)
        # The partitions of a mixture differ in few points.
        mass = space.measures.floats
        first = self._root.mixture[0][1]
        rates = tally(mass, first, space.decisions)
        for share, partition in self._root.mixture[1:]:
            moved = np.flatnonzero(partition != first)
            gained, lost = (
                tally(mass[:, moved], choice[moved], space.decisions) for choice in (partition, first)
            )
            rates += float(share) * (gained - lost)
        return held_epigraphs(scaled, np.maximum(rates, 0))

    def _tabu(self) -> Iterator[None]:
        start = self._core.within(_TABU_RANKS).start
        if start.entries <= MOST_ENTRIES:
            yield from TabuSearch(start, self._root.bound.duals, self._epigraphs, self._incumbent).steps()

    @cached_property
    def _milp(self) -> CoreMILP | None:
        start = self._core.start
        fits = 0 < start.region.moves * len(start.scaled.budgets) <= MOST_ENTRIES
        return CoreMILP(self._core, self._epigraphs) if fits and start.restricted[1].formulation else None
