"""Strategies that are `increasing` or `decreasing`."""

import math
from itertools import (
    accumulate,
    product,
)
from operator import add

from ..arithmetic import transposed
from ..errors import require
from ..records import MISSING, Costs, Group, Layout, Sheet, Strategy, Tables, Task
from .free import Free, cheapest, parted


class Ordered(Free):
    """`increasing` and `decreasing`. The shapes build on this, with or without a trend."""

    def __init__(self, task: Task, tables: Tables) -> None:
        super().__init__(task, tables)
        axes = list(task.axes.values())
        self.trends = []
        for axis, increasing in task.order:
            stride = math.prod(map(len, axes[axis + 1 :]))
            along = [i * stride for i, label in enumerate(axes[axis]) if label != "missing"]
            starts = (x for x in range(task.points) if x // stride % len(axes[axis]) == 0)
            self.trends.append([[x + i for i in (along if increasing else along[::-1])] for x in starts])

    def chains(self) -> list[list[int]]:
        return [chain for trend in self.trends for chain in trend]

    def check_member(self, strategy: Strategy) -> None:
        for a, b in {(strategy.choices[a], strategy.choices[b]) for a, b in self.neighbours()}:
            before, after = strategy.lots[a], strategy.lots[b]
            rises = accumulate(after.get(d, 0) - before.get(d, 0) for d in sorted({*before, *after})[::-1])
            require(min(rises) >= 0, "the strategy breaks `increasing` or `decreasing`")

    def least_cost(self, costs: Costs) -> int:
        """Dynamic programming over staircases, or else along the first trend. Flows stand for the others."""
        if sheets := self.sheets():
            return sum(cheapest_staircase(sheet, costs) for sheet in sheets)
        least = cheapest(costs)
        total = sum(least)
        for chain in self.trends[0] if self.trends else []:
            best = [0] * len(costs)  # the cheapest way along the chain so far, by its last decision
            for x in chain:
                best = [before + row[x] for before, row in zip(accumulate(best, min), costs, strict=True)]
            total += min(best) - sum(least[x] for x in chain)
        return total

    def sheets(self) -> list[Sheet]:
        order = dict(self.task.order)
        labels = list(self.task.axes.values())
        if not len(order) == len(self.task.order) == len(self.task.decisions) == 2:
            return []
        parts = []
        for axis in sorted(order):
            listed = [i for i, label in enumerate(labels[axis]) if label != "missing"][
                :: 1 if order[axis] else -1
            ]
            parts.append(
                [
                    positions
                    for positions in (
                        listed,
                        [i for i, label in enumerate(labels[axis]) if label == "missing"],
                    )
                    if positions
                ]
            )
        length = len(labels[max(order)])
        planes = parted(self.task, [axis for axis in range(len(labels)) if axis not in order])
        sheets = (
            [[plane[i * length + j] for j in places] for i in lines]
            for plane in planes
            for lines, places in product(*parts)
        )
        # Counting keeps a table for each line, so the lines are the fewer and longer ones.
        return [transposed(sheet) if len(sheet) > len(sheet[0]) else sheet for sheet in sheets]

    def groups(self) -> list[Group]:
        """Each line along the one trend, with a run for each decision."""
        require(len(self.task.order) == 1, "only one trend can be scanned")
        [(axis, increasing)], rising = self.task.order, tuple(range(len(self.task.decisions)))
        ranks = ranks_of(list(self.task.axes.values())[axis])
        top = max(ranks)
        ranks = ranks if increasing else [MISSING if rank == MISSING else top - rank for rank in ranks]
        layout = runs(ranks, [(*rising, d) for d in rising] if MISSING in ranks else [rising])
        others = [other for other in range(len(self.task.axes)) if other != axis]
        return [Group(points, [layout]) for points in parted(self.task, others)]


def cheapest_staircase(sheet: Sheet, costs: Costs) -> int:
    best = [0] * (len(sheet[0]) + 1)  # by the cut-off on the last line so far, which can only move down
    for line in sheet:
        line_costs = map(add, *(by_cut_off([costs[d][x] for x in line], d) for d in (0, 1)))
        best = list(map(add, list(accumulate(reversed(best), min))[::-1], line_costs))
    return min(best)


def by_cut_off(amounts: list[int], decision: int) -> list[int]:
    """For each cut-off on a line, the sum over the points with that decision. From the cut-off on it is 1."""
    before = list(accumulate(amounts, initial=0))
    return [before[-1] - partial_sum for partial_sum in before] if decision else before


def ranks_of(labels: list[str]) -> list[int]:
    counted = accumulate(label != "missing" for label in labels)
    return [
        MISSING if label == "missing" else count - 1 for label, count in zip(labels, counted, strict=True)
    ]


def runs(ranks: list[int], labellings: list[tuple[int, ...]]) -> Layout:
    """A run of the ranks for each decision of a labelling, and then `missing`. Any run may be empty."""
    missing = MISSING in ranks
    cuts = len(labellings[0]) - 1 - missing
    require(cuts > 0, "one decision leaves nothing to scan")
    follows = [cut > 0 for cut in range(cuts)]
    return Layout([ranks] * cuts, [(0, max(ranks) + 1)] * cuts, follows, [missing] * cuts, labellings)
