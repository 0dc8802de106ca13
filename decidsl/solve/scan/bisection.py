"""Branch and bound over the places of the cuts, by halving their ranges, with many nodes in each step.

A point is settled once its box is the same wherever in their ranges the cuts lie. The settled points'
activities bound all rules of a node, and the rule at the middle of its ranges is tried as an incumbent.
Children look only at the rest; along a single ranking, prefix sums spare even that.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Indices, Integers, Mask
from decidsl.solve.scan.frontier import Frontier
from decidsl.solve.scan.layouts import Grid, Group, Layout, Rule
from decidsl.solve.scan.prefixes import Prefixes

Consistent = Callable[[Indices, Indices], bool]  # whether these points, so decided, can keep the order
Spend = Callable[[int], bool]  # takes the steps done, and says whether to go on

_BATCH = 150_000  # entries in the arrays of one step; with more, good incumbents come later
_STEP_COST, _ORDER_COST = 5000, 500  # numpy's own set-up, in steps of one point
_FEW_RULES = 16  # in the nodes of a step that is mostly that set-up


@frozen(eq=False)
class Tables:
    """A group's points that weigh anything, with the measures that are not 0 on them."""

    points: Indices
    ranks: Indices
    masses: Integers  # by measure and point
    weights: Integers  # by measure, decision and the rows that these points add to


@frozen(eq=False)
class _Nodes:
    axes: Indices  # these three by cut and node
    low: Indices
    high: Indices
    sums: Integers  # of the settled points, by node, box and measure
    live: Mask  # by node and labelling
    promise: Indices  # by node: its rank among its fellows by the least cost that it may hold
    node: Indices  # these two list the points that are not settled
    point: Indices

    def only(self, kept: Mask) -> "_Nodes":
        pairs = kept[self.node]
        node = (np.cumsum(kept) - 1)[self.node[pairs]]
        axes, low, high = (part[:, kept] for part in (self.axes, self.low, self.high))
        return _Nodes(
            axes, low, high, self.sums[kept], self.live[kept], self.promise[kept], node, self.point[pairs]
        )


def bisect(
    group: Group,
    tables: Tables,
    layout: Layout,
    frontier: Frontier,
    consistent: Consistent | None,
    spend: Spend,
) -> bool:
    """Offers the frontier every rule of the layout that it might admit. False if it was stopped."""
    # The clock is read between steps, and Python's integers are slow.
    batch = _BATCH // (4 * tables.weights.shape[2] or 1) if tables.weights.dtype == object else _BATCH
    prefixes = None
    if isinstance(layout, Grid) and len(layout.axes) == len(layout.counts) == 1:
        prefixes = Prefixes(tables.ranks[layout.axes[0, 0]], tables.masses, missing=layout.missing[0])
    quick = prefixes and not consistent and not prefixes.long
    pending = [_roots(group, tables, layout, 0 if prefixes else len(tables.points))]
    while pending and len(layout.labellings):
        nodes = _fanned_out(pending.pop(), layout) if quick else pending.pop()
        count = len(nodes.live)
        boxes = layout.labellings.shape[1]
        size = (count * boxes if prefixes else len(nodes.node)) + int(nodes.live.sum()) * boxes
        if size > batch and count > 1:
            is_first = np.argsort(np.argsort(nodes.promise, kind="stable")) < count // 2
            pending += [nodes.only(~is_first), nodes.only(is_first)]
            continue
        checks = int(nodes.live.sum()) * (_ORDER_COST + len(tables.points)) if consistent else 0
        if not spend(size + checks + _STEP_COST):
            return False
        nodes, widths = _visited(nodes, tables, layout, prefixes, frontier, consistent)
        if widths.size:
            pending.append(_halved(nodes, widths.argmax(axis=0), layout))
    return True


def _roots(group: Group, tables: Tables, layout: Layout, points: int) -> _Nodes:
    axes = layout.axes.T
    count = len(layout.axes)
    low, high = layout.ranges(group.sizes)
    sums = np.zeros((count, layout.labellings.shape[1], len(tables.masses)), dtype=tables.masses.dtype)
    live = np.ones((count, len(layout.labellings)), dtype=bool)
    return _Nodes(
        axes,
        low,
        high,
        sums,
        live,
        np.arange(count),
        np.repeat(np.arange(count), points),
        np.tile(np.arange(points), count),
    )


def _visited(
    nodes: _Nodes,
    tables: Tables,
    layout: Layout,
    prefixes: Prefixes | None,
    frontier: Frontier,
    consistent: Consistent | None,
) -> tuple[_Nodes, Indices]:
    """The nodes that stay open, and how many points each of their cuts leaves unsettled."""
    middle = (nodes.low + nodes.high) // 2
    node, labelling = np.nonzero(nodes.live)
    if prefixes:
        sums = prefixes.boxes(nodes.low, nodes.high)
        widths = prefixes.counts(nodes.low, nodes.high)
        nodes = replace(nodes, sums=sums)
        rest, floors = prefixes.boxes(middle, middle) - sums, None
    else:
        nodes, rest, floors, widths = _settled(nodes, middle, tables, layout)

    def rule(i: int) -> Rule:
        return Rule(layout, nodes.axes[:, node[i]], middle[:, node[i]], layout.labellings[labelling[i]])

    def keeps_order(i: int, settled_only: bool) -> bool:
        axis_ranks = tables.ranks[nodes.axes[:, node[i]]]
        low, high = (ends[:, node[i], None] for ends in (nodes.low, nodes.high))
        known = ~(settled_only & ((axis_ranks >= low) & (axis_ranks < high)).any(axis=0))
        return consistent is None or consistent(tables.points[known], rule(i).decisions(tables.ranks)[known])

    def activities(masses: Integers, which: Indices) -> Integers:
        by_decision = np.tensordot(masses.astype(tables.weights.dtype), tables.weights, axes=1)
        labels = layout.labellings[labelling[which]]
        return np.asarray(by_decision[node[which, None], np.arange(labels.shape[1]), labels].sum(axis=1))

    settled = activities(nodes.sums, np.arange(len(node)))
    least = settled if floors is None else settled + floors[node]
    alive = np.flatnonzero(frontier.admits(least))
    if consistent:
        alive = np.array([i for i in alive.tolist() if keeps_order(i, True)], dtype=int)
    total = settled[alive] + activities(rest, alive)
    better = frontier.admits(total)
    if consistent:
        better[better] = [keeps_order(i, False) for i in alive[better]]
    if better.any():
        offered = alive[better]
        frontier.add(total[better], lambda i: rule(offered[i]))
        alive = alive[frontier.admits(least[alive])]
    live = np.zeros_like(nodes.live)
    live[node[alive], labelling[alive]] = True
    open_ = np.asarray(live.any(axis=1) & widths.any(axis=0))
    promise = np.full(len(live), len(alive))
    np.minimum.at(promise, node[alive], frontier.ranked(least[alive]))
    return replace(nodes, live=live, promise=promise).only(open_), widths[:, open_]


def _settled(
    nodes: _Nodes, middle: Indices, tables: Tables, layout: Layout
) -> tuple[_Nodes, Integers, Integers | None, Indices]:
    """Settles all points that can be.

    Returns the nodes and, of the other points: their sums by box at the middle, their least activities,
    and how many rest on each cut.
    """
    count, boxes, _ = nodes.sums.shape
    ranks = _ranks_of_pairs(nodes, tables, layout)
    # `take` keeps each cut's row in one piece, which indexing would not.
    low, high, middle = (
        ends.astype(ranks.dtype).take(nodes.node, axis=1) for ends in (nodes.low, nodes.high, middle)
    )
    located = layout.located(ranks, low, high)
    unsettled = located.doubts.any(axis=0)
    slots = (unsettled * count + nodes.node) * boxes + layout.boxes(ranks, middle)
    settled, rest = _sums(tables, nodes.point, slots, 2 * count * boxes).reshape(2, *nodes.sums.shape)
    widths = np.array([np.bincount(nodes.node[side], minlength=count) for side in located.doubts], dtype=int)
    nodes = replace(
        nodes, sums=nodes.sums + settled, node=nodes.node[unsettled], point=nodes.point[unsettled]
    )
    floors = None
    lightest = np.array([tables.weights[:, list(reach)].min(axis=1) for reach in layout.reaches])
    if located.stops is not None and lightest.any():
        sums = _sums(
            tables, nodes.point, nodes.node * len(lightest) + located.stops[unsettled], count * len(lightest)
        )
        floors = sums.reshape(count, -1).astype(lightest.dtype) @ lightest.reshape(-1, lightest.shape[2])
    return nodes, rest, floors, widths.reshape(-1, count)


def _ranks_of_pairs(nodes: _Nodes, tables: Tables, layout: Layout) -> Indices:
    if len(layout.axes) == 1 and len(layout.axes[0]):
        return np.array([tables.ranks[axis].take(nodes.point) for axis in layout.axes[0]])
    return np.asarray(tables.ranks[nodes.axes.take(nodes.node, axis=1), nodes.point])


def _sums(tables: Tables, points: Indices, slots: Indices, count: int) -> Integers:
    """The masses of the points, by slot and measure."""
    sums = np.zeros((len(tables.masses), count), dtype=tables.masses.dtype)
    for row, masses in zip(sums, tables.masses, strict=True):
        np.add.at(row, slots, masses.take(points))
    return sums.T


def _fanned_out(nodes: _Nodes, layout: Layout) -> _Nodes:
    """Halves nodes until there are a few dozen, since a step takes as long for those as for one."""
    while nodes.live.sum() <= _FEW_RULES and (nodes.high > nodes.low).any(axis=0).all():
        nodes = _halved(nodes, (nodes.high - nodes.low).argmax(axis=0), layout)
    return nodes


def _halved(nodes: _Nodes, cut: Indices, layout: Layout) -> _Nodes:
    count = len(cut)
    each = np.arange(len(cut))
    middle = (nodes.low[cut, each] + nodes.high[cut, each]) // 2
    low, high = np.tile(nodes.low, 2), np.tile(nodes.high, 2)
    high[cut, each] = middle
    low[cut, count + each] = middle + 1
    sums, live, promise, point = (
        np.concatenate([part, part]) for part in (nodes.sums, nodes.live, nodes.promise, nodes.point)
    )
    node = np.append(nodes.node, count + nodes.node)
    return _Nodes(np.tile(nodes.axes, 2), *layout.narrowed(low, high), sums, live, promise, node, point)
