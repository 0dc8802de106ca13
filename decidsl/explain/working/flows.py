"""The multipliers of an order's rows, which are flows between neighbours.

Row (a, b, level) says that a reaches the level no more often than b. The search keeps no flows along the
first trend, which it prices by dynamic programming. They are the differences of that recursion's values.
"""

import math
from collections.abc import Iterator, Mapping
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.bayes import Losses
from decidsl.model.order import Order
from decidsl.model.rationals import Indices, Integers, fit, times

Arc = tuple[int, int, int]  # (a, b, level)


@frozen(eq=False)
class Flows:
    across: Mapping[Arc, Fraction]  # along the later trends
    chains: Indices
    along: Integers  # by level from 1, chain and place: the flow from there to the next place
    denominator: int

    def at(self, points: Indices) -> dict[Arc, Fraction]:
        """Those that start or end at a few points, and are not 0."""
        wanted = set(points.tolist())
        found = {arc: flow for arc, flow in self.across.items() if flow and wanted & set(arc[:2])}
        for arc, flow in self._along(points):
            found[arc] = found.get(arc, 0) + flow
        return dict(sorted(found.items()))

    def _along(self, points: Indices) -> Iterator[tuple[Arc, Fraction]]:
        wanted = np.isin(self.chains, points)
        for chain, place in np.argwhere(wanted[:, :-1] | wanted[:, 1:]).tolist():
            a, b = self.chains[chain, place : place + 2].tolist()
            for level, flow in enumerate(self.along[:, chain, place].tolist(), 1):
                if flow:
                    yield (a, b, level), Fraction(flow, self.denominator)


def flows_of(order: Order, losses: Losses, across: Mapping[Arc, Fraction]) -> tuple[Flows, Fraction]:
    """The best flows that complete these, and the dual value with them."""
    common = math.lcm(losses.denominator, *(flow.denominator for flow in across.values()))
    scale = common // losses.denominator
    chains = order.chains[0]
    costs = losses.exact(np.arange(losses.measures.points))
    costs = costs if scale == 1 else times(costs, scale).astype(object)
    for (a, b, level), flow in across.items():
        costs[level:, a] += int(flow * common)
        costs[level:, b] -= int(flow * common)
    costs = fit(costs, costs.size.bit_length() + 2)
    # best[d, chain, i] is the least cost of the chain's first i points, with no decision above d.
    best = np.zeros((len(costs), len(chains), chains.shape[1] + 1), dtype=costs.dtype)
    np.cumsum(costs[:, chains], axis=2, out=best[:, :, 1:])
    for d in range(1, len(best)):
        best[d] += np.minimum.accumulate(best[d - 1] - best[d], axis=1)
    outside = np.ones(costs.shape[1], dtype=bool)
    outside[chains] = False
    least = int(best[-1, :, -1].sum()) + int(costs[:, outside].min(axis=0).sum())
    flows = Flows(across, chains, (best[:-1] - best[1:])[:, :, 1:-1], common)
    return flows, Fraction(losses.constant * scale + least, common)


def net_flow(flows: Mapping[Arc, Fraction], point: int, decision: int) -> Fraction:
    """What the flows add to the Bayesian cost of a decision at a point."""
    signed = (f * ((a == point) - (b == point)) for (a, b, level), f in flows.items() if level <= decision)
    return sum(signed, Fraction(0))
