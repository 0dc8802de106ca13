"""Pricing under an order: dynamic programming along one axis, a minimum cut (closure) for several.

Both are exact for integers of any length. A level is a decision's position among the decisions.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from decidsl.model.bayes import first
from decidsl.model.order import Order
from decidsl.model.rationals import Indices, Integers, Mask, fit
from decidsl.solve.spaces.partitions.staircases import cheapest_staircase

Flows = dict[tuple[int, int, int], int]  # by (a, b, level)

_FLOW_BITS = 29  # SciPy's flows are 32-bit, and an arc's two directions add up


def cheapest_monotone(
    order: Order, costs: Integers, allowed: Mask, sheets: Sequence[Indices] | None = None
) -> tuple[Indices, Flows]:
    """The cheapest monotone partition for integer costs from 0 up, and flows that prove it.

    The flows run across all trends but the first.
    """
    if not allowed.all():
        costs = costs.astype(object)
        costs[~allowed] = costs.sum() + 1
    if len(order.trends) == 1:
        return _along_chains(order.chains, fit(costs, costs.size.bit_length() + 1)), {}
    if sheets:  # the checker prices a staircase too, and needs no flows
        return cheapest_staircase(sheets, fit(costs, costs.size.bit_length() + 1)), {}
    return _across_grid(order, costs.astype(object))


def _along_chains(all_chains: Sequence[Indices], costs: Integers) -> Indices:
    """The cheapest partition under one trend. Points on no chain choose alone."""
    choice = first(costs == costs.min(axis=0))
    for chains in all_chains:
        choice[chains] = _one_cut_off(chains, costs) if len(costs) == 2 else _cut_offs(chains, costs)
    return choice


def _cut_offs(chains: Indices, costs: Integers) -> Indices:
    """The cheapest decisions on each chain, by dynamic programming over where each run begins."""
    before = np.zeros((len(costs), len(chains), chains.shape[1] + 1), dtype=costs.dtype)
    np.cumsum(costs[:, chains], axis=2, out=before[:, :, 1:])
    best = before[0]
    starts = []
    for prefix in before[1:]:
        saving = best - prefix
        starts.append(saving)
        best = prefix + np.minimum.accumulate(saving, axis=1)
    places = np.arange(chains.shape[1] + 1)
    levels = np.zeros(chains.shape, dtype=np.int32)
    end = np.full((len(chains), 1), chains.shape[1])
    for saving in reversed(starts):
        end = np.where(places <= end, saving, saving[:, :1]).argmin(axis=1, keepdims=True)
        levels += places[:-1] >= end
    return levels


def _one_cut_off(chains: Indices, costs: Integers) -> Indices:
    """As `_cut_offs` for two decisions, in a third of the passes."""
    lost = np.zeros((len(chains), chains.shape[1] + 1), dtype=costs.dtype)
    np.cumsum(costs[0].take(chains) - costs[1].take(chains), axis=1, out=lost[:, 1:])
    return np.asarray(np.arange(chains.shape[1]) >= lost.argmin(axis=1, keepdims=True), dtype=np.int32)


def _across_grid(order: Order, costs: Integers) -> tuple[Indices, Flows]:
    """A minimum cut. Node (level, x) is on the source's side if the decision at x reaches that level."""
    gains = (costs[:-1] - costs[1:]).ravel()
    nodes = np.arange(len(gains)).reshape(-1, costs.shape[1])
    source = nodes.size
    sink = nodes.size + 1
    implied = np.concatenate(
        [nodes[:, order.edges].reshape(-1, 2), np.stack([nodes[1:].ravel(), nodes[:-1].ravel()], axis=1)]
    )
    ends = np.where(gains > 0, source, sink)
    # Each pair of nodes is held once, with the room left in both directions.
    pairs, which = np.unique(np.sort(implied, axis=1), axis=0, return_inverse=True)
    room = np.zeros((2, len(pairs) + nodes.size), dtype=object)
    room[(implied[:, 0] > implied[:, 1]).astype(int), which.ravel()] = abs(gains).sum() + 1
    room[(gains > 0).astype(int), len(pairs) + nodes.ravel()] = abs(gains)
    low, high = np.concatenate([pairs, np.stack([nodes.ravel(), ends], axis=1)]).T
    flow, reached = _maximum_flow(low, high, room, source, sink)

    along = {tuple(edge) for edge in order.edges[: order.chains[0][:, 1:].size].tolist()}
    flows = {}
    for pair in np.flatnonzero(flow[: len(pairs)]).tolist():
        (level, a), (other, b) = (divmod(int(node), costs.shape[1]) for node in pairs[pair])
        edge = (a, b) if flow[pair] > 0 else (b, a)
        if level == other and edge not in along:
            flows[*edge, level + 1] = abs(flow[pair])
    return reached[nodes].sum(axis=0, dtype=np.int32), flows


def _maximum_flow(
    low: Indices, high: Indices, room: Integers, source: int, sink: int
) -> tuple[Integers, Mask]:
    """An exact flow for numbers of any length, found a few leading bits at a time, and its cut."""
    from scipy.sparse import csgraph  # slow to load, and one axis needs no flow

    tails, heads = np.concatenate([low, high]).astype(np.int32), np.concatenate([high, low]).astype(np.int32)
    flow = np.zeros(len(low), dtype=object)
    reached = np.arange(sink + 1) == source
    while remaining := room.ravel()[reached[tails] & ~reached[heads]].sum():
        shift = max(0, remaining.bit_length() - _FLOW_BITS)
        coarse = np.minimum(room.ravel() >> shift, 1 << _FLOW_BITS).astype(np.int32)
        graph = sparse.csr_array((coarse, (tails, heads)), shape=(sink + 1, sink + 1))
        step = np.asarray(csgraph.maximum_flow(graph, source, sink).flow[low, high]).ravel()
        moved = np.flatnonzero(step)
        amounts = step[moved].astype(object) << shift
        flow[moved] += amounts
        room[0, moved] -= amounts
        room[1, moved] += amounts
        free = coarse > np.concatenate([step, -step])
        graph = sparse.csr_array((np.ones(free.sum()), (tails[free], heads[free])), shape=graph.shape)
        reached = np.zeros(sink + 1, dtype=bool)
        reached[csgraph.breadth_first_order(graph, source, return_predecessors=False)] = True
    return flow, reached
