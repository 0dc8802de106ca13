"""HiGHS in the search: a core MILP on the least reduced costs, and node LPs with strong branching."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.model.bayes import Losses
from decidsl.model.rationals import Indices, Mask
from decidsl.numerals import to_float
from decidsl.optimize.clock import Clock
from decidsl.optimize.exact.rows import Duals
from decidsl.optimize.floating import highs
from decidsl.optimize.floating.reduced_costs import TYPICAL_STAKE
from decidsl.optimize.floating.scaling import RestrictedLP, ScaledProgram, tally
from decidsl.optimize.integer.branching import Split
from decidsl.optimize.program import TINY, Cells
from decidsl.optimize.spaces.base import HUGE, NO_CHANCE, Region

_MOST_ENTRIES = 3_000_000  # of an LP's matrix
_TIED = 1e-12  # a margin that is only rounding
_NO_RISE = 1e-9  # stands for a rise of 0 in a product of two, so that the other still counts


@dataclass(frozen=True, eq=False)
class Start:
    """Where HiGHS begins: a partition near the optimum, and about what that costs."""

    scaled: ScaledProgram
    region: Region
    base: Indices
    cost: Fraction

    def restricted(self, allowed: Mask) -> tuple[Indices, RestrictedLP]:
        """The points that may move, and the program in which they do."""
        scaled, region = self.scaled, self.region
        free = np.flatnonzero(allowed.sum(axis=0) > 1)
        numbers = np.full(len(self.base), -1)
        numbers[free] = np.arange(len(free))
        mass = region.floats
        rates = region.settled_rates() + tally(mass, self.base, len(allowed))
        cells = Cells(mass[:, free], self.base[free], allowed[:, free], region.space.rows(numbers))
        scales = scaled.scales(rates, to_float(self.cost + scaled.program.rows[0].budget))
        return free, scaled.restricted(cells, rates, scales, np.arange(1, len(scales)), binary=True)


def core_milp(
    start: Start, losses: Losses, size: int, gap: Fraction, nodes: int, clock: Clock
) -> Indices | None:
    """The MILP's choice, among about `size` moves that the losses find cheapest for their weight."""
    region, points = start.region, np.arange(len(start.base))
    allowed = region.allowed.copy()
    if region.moves > 2 * size:
        if not region.space.separable:
            return None
        costs = np.where(allowed, losses.floats(region.points), np.inf)
        least = costs.min(axis=0)
        stakes = least + region.floats.mean(axis=0) * TYPICAL_STAKE * least.sum() + TINY
        margins = (costs - least + TINY) / stakes
        margins[start.base, points] = np.inf
        # Ties can be so many that they would crowd out every boundary, so they get a sample of their own.
        ties = np.flatnonzero(margins < _TIED)
        margins.put(np.random.default_rng(0).permutation(ties)[size // 2 :], np.inf)
        allowed &= margins <= min(np.partition(margins.ravel(), size)[size], HUGE)
        allowed[start.base, points] = True
    if len(start.scaled.budgets) * size > _MOST_ENTRIES:
        return None
    free, restricted = start.restricted(allowed)
    made = highs.best_moves(restricted.lp, to_float(gap) / restricted.scales[0], nodes, clock)
    if made is None:
        return None
    choice = start.base.copy()
    choice[free[restricted.lp.cell[made > 0]]] = restricted.lp.to[made > 0]
    return choice


@dataclass(frozen=True, eq=False)
class NodeSolution:
    """What a float LP makes of a region. `cost` is None if it finds that the limits cannot be met."""

    duals: Duals
    mixture: list[tuple[float, Indices]]
    cost: float | None


class NodeLP:
    """Solves the LP for any part of one region."""

    def __init__(self, start: Start) -> None:
        self._start = start
        free, self._restricted = start.restricted(start.region.allowed)
        self._points = start.region.points[free]
        self._warm = highs.WarmProgram(self._restricted)
        epigraphs = np.zeros(len(start.scaled.program.maxima))
        self._offset = start.scaled.loads(self._restricted.rates, epigraphs)[0][0]

    @staticmethod
    def suits(start: Start) -> bool:
        most = 1500 if start.region.space.prices_in_one_pass else 30_000
        moves = start.region.moves
        return 0 < moves <= most and moves * len(start.scaled.budgets) <= _MOST_ENTRIES

    def estimate(self, region: Region, clock: Clock) -> NodeSolution | None:
        """Its `cost` is the excess over the least that the cost could be, to keep the digits."""
        restricted, scaled = self._restricted, self._start.scaled
        allowed, cells, own = self._cells_of(region)
        if not (vertex := self._warm.best_vertex(allowed, clock)):
            return None
        duals = restricted.duals(vertex.duals)
        if not np.isfinite(duals).all():
            return None
        if vertex.infeasible:
            duals[0] = 0
            return NodeSolution(scaled.exact(duals), [], None)
        chances = region.allowed.astype(float)
        chances[:, own] *= restricted.chances(vertex.solution)[:, cells]
        partitions = region.space.decompose(chances, chances > NO_CHANCE)
        mixture = [(share, region.nearest(choice)) for share, choice in partitions]
        return NodeSolution(scaled.exact(duals), mixture, self._cost(vertex))

    def strongest(self, region: Region, splits: Sequence[Split], cost: float, clock: Clock) -> Split:
        """Strong branching: the split whose sides raise the cost most. Splits among ties never raise it."""
        allowed, cells, own = self._cells_of(region)

        def rise(side: Mask) -> float:
            allowed[:, cells] = side[:, own]
            vertex = self._warm.best_vertex(allowed, clock)
            return min(max(self._cost(vertex) / cost - 1, _NO_RISE), 1) if vertex and cost > 0 else _NO_RISE

        return max(splits, key=lambda split: math.prod(map(rise, split.sides))) if splits[1:] else splits[0]

    def _cells_of(self, region: Region) -> tuple[Mask, Indices, Mask]:
        """The decisions left to each cell; then the cells of the region's points, and which have one."""
        cells = np.searchsorted(self._points, region.points).clip(max=len(self._points) - 1)
        own = self._points[cells] == region.points
        allowed = np.zeros(self._restricted.cells.allowed.shape, dtype=bool)
        allowed[:, cells[own]] = region.allowed[:, own]
        for settled in region.settled_since(self._start.region):
            allowed[settled.choice, np.searchsorted(self._points, settled.points)] = True
        return allowed, cells[own], own

    def _cost(self, vertex: highs.Vertex) -> float:
        columns = slice(None) if vertex.infeasible else slice(-1)
        moved = self._restricted.lp.cost[columns] @ vertex.solution[columns]
        return float(self._offset + self._restricted.scales[0] * moved)
