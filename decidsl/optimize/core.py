"""Partitions from HiGHS: the MILP on the points nearest a boundary, and quick LPs to steer a search."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.model.bayes import Losses
from decidsl.model.rationals import Indices, Mask
from decidsl.numerals import to_float
from decidsl.optimize import highs
from decidsl.optimize.branching import Split
from decidsl.optimize.clock import Clock
from decidsl.optimize.program import Duals
from decidsl.optimize.region import Region
from decidsl.optimize.rounding import level_sets
from decidsl.optimize.sketch import Cells, Restricted, Sketch, tally

_MOST_ENTRIES = 3_000_000


def moves_in(region: Region) -> int:
    return int(region.allowed.sum()) - len(region.points)


@dataclass(frozen=True, eq=False)
class Start:
    """Where HiGHS begins: a partition near the optimum, and about what that costs."""

    sketch: Sketch
    region: Region
    base: Indices
    cost: Fraction

    def restricted(self, allowed: Mask) -> tuple[Indices, Restricted]:
        """The points that may move, and the program in which they do."""
        sketch, region = self.sketch, self.region
        free = np.flatnonzero(allowed.sum(axis=0) > 1)
        numbers = np.full(len(self.base), -1)
        numbers[free] = np.arange(len(free))
        edges = numbers[region.space.order.edges]
        mass = region.floats
        rates = region.settled_rates() + tally(mass, self.base, len(allowed))
        cells = Cells(
            mass[:, free], self.base[free], allowed[:, free], rates, edges[(edges >= 0).all(axis=1)]
        )
        scales = sketch.scales(rates, to_float(self.cost + sketch.program.rows[0].budget))
        return free, sketch.restricted(cells, scales, np.arange(1, len(scales)), whole=True)


def improved(
    start: Start, losses: Losses, size: int, gap: Fraction, nodes: int, clock: Clock
) -> Indices | None:
    """The MILP's choice, among about `size` moves that the losses find cheapest for their weight."""
    region, points = start.region, np.arange(len(start.base))
    allowed = region.allowed.copy()
    if moves_in(region) > 2 * size:
        if region.space.order:
            return None
        costs = np.where(allowed, losses.floats(region.points), np.inf)
        least = costs.min(axis=0)
        margins = (costs - least + 1e-300) / (
            least + region.floats.mean(axis=0) * 0.05 * least.sum() + 1e-300
        )
        margins[start.base, points] = np.inf
        # Ties can be so many that they would crowd out every boundary, so they get a sample of their own.
        ties = np.flatnonzero(margins < 1e-12)
        margins.put(np.random.default_rng(0).permutation(ties)[size // 2 :], np.inf)
        allowed &= margins <= min(np.partition(margins.ravel(), size)[size], 1e300)
        allowed[start.base, points] = True
    if len(start.sketch.budgets) * size > _MOST_ENTRIES:
        return None
    free, restricted = start.restricted(allowed)
    made = highs.best_moves(restricted, to_float(gap), nodes, clock)
    if made is None:
        return None
    choice = start.base.copy()
    choice[free[restricted.cell[made > 0]]] = restricted.to[made > 0]
    return choice


@dataclass(frozen=True, eq=False)
class Estimate:
    """What a float LP makes of a region. `cost` is None if it finds that the limits cannot be met."""

    duals: Duals
    mixture: list[tuple[float, Indices]]
    cost: float | None


class Estimator:
    """Solves the LP for any part of one region."""

    def __init__(self, start: Start) -> None:
        self._start = start
        free, self._restricted = start.restricted(start.region.allowed)
        self._points = start.region.points[free]
        self._warm = highs.WarmProgram(self._restricted)
        levels = np.zeros(len(start.sketch.program.maxima))
        self._offset = start.sketch.loads(self._restricted.cells.rates, levels)[0][0]

    @staticmethod
    def suits(start: Start) -> bool:
        # On one long chain, dynamic programming beats the simplex method.
        most = 1500 if len(start.region.space.order.trends) == 1 else 30_000
        moves = moves_in(start.region)
        return 0 < moves <= most and moves * len(start.sketch.budgets) <= _MOST_ENTRIES

    def estimate(self, region: Region, clock: Clock) -> Estimate | None:
        """Its `cost` is the excess over the least that the cost could be, to keep the digits."""
        restricted, sketch = self._restricted, self._start.sketch
        allowed, cells, own = self._cells_of(region)
        if not (vertex := self._warm.best_vertex(allowed, clock)):
            return None
        duals = restricted.duals(vertex.duals)
        if not np.isfinite(duals).all():
            return None
        if vertex.overdrawn:
            duals[0] = 0
            return Estimate(sketch.exact(duals), [], None)
        chances = region.allowed.astype(float)
        chances[:, own] *= restricted.chances(vertex.solution)[:, cells]
        partitions = level_sets(chances, chances > 1e-9, bool(region.space.order))
        mixture = [(share, region.nearest(choice)) for share, choice in partitions]
        return Estimate(sketch.exact(duals), mixture, self._cost(vertex))

    def strongest(self, region: Region, splits: Sequence[Split], cost: float, clock: Clock) -> Split:
        """The split whose two sides raise the cost the most. Splits among ties never raise it."""
        allowed, cells, own = self._cells_of(region)

        def rise(side: Mask) -> float:
            allowed[:, cells] = side[:, own]
            vertex = self._warm.best_vertex(allowed, clock)
            return min(max(self._cost(vertex) / cost - 1, 1e-9), 1) if vertex and cost > 0 else 1e-9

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
        columns = slice(None) if vertex.overdrawn else slice(-1)
        moved = self._restricted.cost[columns] @ vertex.solution[columns]
        return float(self._offset + self._restricted.scales[0] * moved)
