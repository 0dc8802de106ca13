"""HiGHS's own partitions: from a core, block by block, and from the whole program on another processor."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from decidsl.base.clock import Clock
from decidsl.base.numerals import to_float
from decidsl.model.rationals import Floats, Indices
from decidsl.solve.linear import highs
from decidsl.solve.linear.scaling import RestrictedLP
from decidsl.solve.search.core import MOST_ENTRIES, Core, SearchStart, in_cost

_WIDER = 10  # a block in which HiGHS finds no partition gets so many times the moves
_WHOLE_MOVES = 20_000  # on a larger program HiGHS seldom gets past its root


class CoreMILP:
    """The core as small MILPs, one for each block of moves that shares no row with another.

    Blocks arise once the maxima in the limits are held still. One search of all would try their product.
    """

    def __init__(self, core: Core, epigraphs: Floats) -> None:
        self._start = start = core.start
        self._free, self._restricted = start.restricted
        lp = self._restricted.lp
        moves = len(self._restricted.moves)
        costly = moves + np.flatnonzero(in_cost(start.scaled))
        self._ranks = core.ranks[self._restricted.moves.to, self._free[self._restricted.moves.cell]]
        self._solution = np.zeros(len(lp.cost))
        units = start.scaled.epigraphs(self._restricted, np.ones(len(lp.cost)))
        self._solution[moves:-1] = epigraphs / units
        self._blocks = _blocks(lp.matrix, np.concatenate([np.arange(moves), costly]))
        if len(self._blocks) == 1:
            self._blocks = [np.arange(len(lp.cost) - 1)]

    @property
    def blocks(self) -> int:
        return len(self._blocks)

    def solve(self, size: int, gap: Fraction, nodes: int, clock: Clock) -> Indices:
        """The best choice with `size` more moves in each block, as far as so many nodes find it."""
        share = to_float(gap) / self._restricted.scales[0] / self.blocks
        for block in self._blocks:
            for columns in self._parts(block, size):
                if clock.expired:
                    break
                if (
                    found := highs.best_moves(self._restricted, self._solution, columns, share, nodes, clock)
                ) is not None:
                    self._solution = found
                    break
        return _choice(self._start, self._free, self._restricted, self._solution)

    def _parts(self, block: Indices, size: int) -> Iterator[Indices]:
        """The columns to try, then more of them: rounding can leave a block far outside its limits."""
        count = len(self._restricted.moves)
        moves, rest = block[block < count], block[block >= count]
        if not self._start.region.space.separable:
            yield from [block] * (len(moves) <= 2 * size)
            return
        ranked = moves[np.argsort(self._ranks[moves], kind="stable")]
        made = moves[self._solution[moves] > 0]
        for most in (size, _WIDER * size)[: 1 + (len(moves) > size)]:
            yield np.concatenate([np.union1d(ranked[:most], made), rest])


def _blocks(matrix: sparse.csr_array, columns: Indices) -> list[Indices]:
    """The columns, in groups that share no row. Columns that are in no row at all make one group."""
    pattern = matrix[:, columns] != 0
    _, labels = csgraph.connected_components(
        sparse.block_array([[None, pattern.T], [pattern, None]]), directed=False
    )
    labels = labels[: len(columns)]
    sizes = np.bincount(labels)
    labels = np.where(sizes[labels] > 1, labels, -1)
    order = np.argsort(labels, kind="stable")
    return np.split(columns[order], np.flatnonzero(np.diff(labels[order])) + 1)


class WholeMILP:
    """HiGHS alone on the whole program, from the incumbent, while the search goes on.

    How far it has got depends on the machine, so it is asked only once the time has run out.
    """

    def __init__(self, start: SearchStart, gap: Fraction, clock: Clock) -> None:
        self._start = start
        self._free, self._restricted = start.restricted
        epigraphs = np.zeros(len(start.scaled.program.maxima))
        self._offset = start.scaled.activities(self._restricted.rates, epigraphs)[0][0]
        self._run = highs.BackgroundMILP(self._restricted, to_float(gap) / self._restricted.scales[0], clock)

    @staticmethod
    def suits(start: SearchStart) -> bool:
        return 0 < start.region.moves <= _WHOLE_MOVES and start.entries <= MOST_ENTRIES

    def stop(self) -> None:
        self._run.stop()

    @property
    def choices(self) -> list[Indices]:
        """HiGHS's last few partitions. Within its tolerances, the best may break a limit."""
        return [
            _choice(self._start, self._free, self._restricted, solution)
            for solution in self._run.solutions[-3:]
        ]

    @property
    def claimed_activity(self) -> float:
        """HiGHS's bound, which nothing proves."""
        return float(self._offset + self._restricted.scales[0] * self._run.bound)


def _choice(start: SearchStart, free: Indices, restricted: RestrictedLP, solution: Floats) -> Indices:
    moves = restricted.moves
    choice = start.base.copy()
    made = np.round(solution[: len(moves)]) > 0
    choice[free[moves.cell[made]]] = moves.to[made]
    return start.region.nearest(choice)
