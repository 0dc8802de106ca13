"""One warm LP for all nodes of a search, and the safe bounds that its multipliers give."""

import math

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats, Mask
from decidsl.solve.linear import highs
from decidsl.solve.search.activities import FloatDuals, RowActivities, SafeBound
from decidsl.solve.search.core import MOST_ENTRIES, SearchStart

_MOST_MOVES, _MOST_CHAINED = 30_000, 1500  # past these, column generation solves a node sooner


@frozen(eq=False)
class NodeSolution:
    """What the LP makes of a region. `activity` is infinite if it finds that the limits cannot be met."""

    duals: Floats
    chances: Floats
    activity: float
    bound: SafeBound | None


class NodeLP:
    """Solves the LP for any of one region's decisions, given as a mask on all of its points."""

    def __init__(self, start: SearchStart) -> None:
        region, scaled = start.region, start.scaled
        self.activities = RowActivities(scaled.program, region)
        self._free, self._restricted = start.restricted
        self._warm = highs.WarmProgram(self._restricted)
        self._offset = scaled.activities(self._restricted.rates, np.zeros(len(scaled.program.maxima)))[0][0]
        self._edges = self._shifts = None
        if (rows := self._restricted.cells.rows) is not None:
            self._edges = region.space.row_flows(start.numbered(self._free))
            self._shifts = rows.T.tocsr()

    @staticmethod
    def suits(start: SearchStart) -> bool:
        region = start.region
        most = _MOST_CHAINED if region.space.prices_in_one_pass else _MOST_MOVES
        return 0 < region.moves <= most and start.entries <= MOST_ENTRIES

    @property
    def pivots(self) -> int:
        return self._warm.pivots

    def activity(self, allowed: Mask, clock: Clock) -> float | None:
        """The LP's least activity, which is quicker to read than its solution."""
        cost = self._warm.least_cost(allowed[:, self._free], clock)
        return None if cost is None else self._offset + self._restricted.scales[0] * cost

    def solve(self, allowed: Mask, clock: Clock) -> NodeSolution | None:
        activity = self.activity(allowed, clock)
        if activity is None:  # a second attempt starts cold, which is still far quicker than exact numbers
            activity = self.activity(allowed, clock)
        if activity is None:
            return None
        restricted = self._restricted
        vertex = self._warm.vertex()
        duals = restricted.duals(vertex.duals)
        if not np.isfinite(duals).all():
            return None
        if vertex.infeasible:
            duals[0] = 0
            activity = math.inf
        chances = allowed.astype(float)
        chances[:, self._free] *= restricted.chances(vertex.solution)
        return NodeSolution(duals, chances, activity, self._bound(duals, vertex, allowed))

    def _bound(self, rough: Floats, vertex: highs.Vertex, allowed: Mask) -> SafeBound | None:
        if (rows := self.activities.balanced(rough)) is None:
            return None
        if self._edges is None or self._shifts is None:
            return self.activities.bound(FloatDuals(self.activities.program, rows), allowed)
        flows = np.maximum(vertex.duals[-len(self._edges) :], 0) * self._restricted.scales[0]
        shifts = np.zeros(allowed.shape)
        used = np.flatnonzero(flows)
        shifts[:, self._free] = (self._shifts @ flows).reshape(len(allowed), -1)
        duals = FloatDuals(self.activities.program, rows, self._edges[used], flows[used])
        return self.activities.bound(duals, allowed, shifts)
