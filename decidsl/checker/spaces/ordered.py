"""Rules that are `increasing` or `decreasing`."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, pairwise, product
from operator import add
from typing import Any

from ..fields import check_memory, get, index, number, require, row_of
from ..model import Model
from ..style import Style
from ..task import Task
from .free import Free, Rule
from .lines import MISSING, Group, points_by, runs
from .partitions import Costs, cheapest

Line = tuple[list[int], list[int]]  # a group's chain, and its point with `missing` if it has one
Sheet = list[list[int]]  # lines of points; the decision never falls along a line, or from one to the next


class Ordered(Free):
    """The shapes build on this, with or without a trend."""

    is_tied = False  # whether a scan must check the order, since its layouts do not keep it

    def __init__(self, data: Any, model: Model) -> None:
        super().__init__(data, model)
        self.modules += ("spaces/ordered.py", "spaces/lines.py")
        axes = list(model.axes.values())
        self.order = [
            (index(get(trend, "axis", int), len(axes)), get(trend, "increasing", bool))
            for trend in get(data, "order", list)
        ]
        check_memory(2 * model.points * len(self.order), 0)
        self.trends = []  # the chains of each
        for axis, increasing in self.order:
            stride = math.prod(map(len, axes[axis + 1 :]))
            along = [i * stride for i, label in enumerate(axes[axis]) if label != "missing"]
            blocks = range(0, model.points, stride * len(axes[axis]))
            starts = (block + offset for block in blocks for offset in range(stride))
            self.trends.append([[x + i for i in (along if increasing else along[::-1])] for x in starts])
        self.chains = [chain for trend in self.trends for chain in trend]

    def member(self, task: Task, data: Any) -> Rule:
        """From one point of a chain to the next, the probability of each decision or a later one never
        falls."""
        rule = super().member(task, data)
        steps = {pair for chain in self.chains for pair in pairwise(map(rule.choices.__getitem__, chain))}
        for before, after in ((rule.lots[a], rule.lots[b]) for a, b in steps):
            rises = accumulate(after.get(d, 0) - before.get(d, 0) for d in sorted({*before, *after})[::-1])
            require(min(rises) >= 0, "the strategy breaks `increasing` or `decreasing`")
        return rule

    def flows(self, node: Any, scale: int) -> dict[tuple[int, int], Fraction]:
        """A flow between neighbours a and b adds to a's cost and takes from b's, for each decision from its
        level on. A member makes those no more often at a than at b, so that adds at most 0."""
        rows = get(node["multipliers"], "flows", list) if node else []
        neighbours = {pair for trend in self.trends if rows for chain in trend for pair in pairwise(chain)}
        costs: dict[tuple[int, int], Fraction] = {}
        for *ends, level, written in (row_of(row, 4) for row in rows):
            a, b = (index(end, self.model.points) for end in ends)
            flow = number(written) * scale
            require((a, b) in neighbours, "a flow is not along the order")
            require(flow >= 0, "a flow is negative")
            for d in range(index(level, self.outcomes), self.outcomes):
                costs[d, a] = costs.get((d, a), 0) + flow
                costs[d, b] = costs.get((d, b), 0) - flow
        return costs

    def least_cost(self, costs: Costs) -> int:
        """Dynamic programming over staircases, or else along the first trend. Flows stand for the others.

        A randomized member is a mixture of partitions that keep the order, so it does no better.
        """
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
        """All of X, if two decisions under two trends meet in a staircase on each sheet. Else none."""
        order = dict(self.order)
        labels = list(self.model.axes.values())
        if not len(order) == len(self.order) == self.outcomes == 2:
            return []
        parts = []  # for each of the two axes: its listed labels in order, and `missing` apart
        for axis in sorted(order):
            listed = [i for i, label in enumerate(labels[axis]) if label != "missing"]
            missing = [i for i, label in enumerate(labels[axis]) if label == "missing"]
            parts.append(list(filter(None, [listed if order[axis] else listed[::-1], missing])))
        length = len(labels[max(order)])
        sheets = []
        for plane in points_by(self.model, set(range(len(labels))) - order.keys()):
            for rows, columns in product(*parts):
                # Counting keeps a table for each line, so the lines are the fewer and longer ones.
                if len(rows) > len(columns):
                    sheets.append([[plane[i * length + j] for i in rows] for j in columns])
                else:
                    sheets.append([[plane[i * length + j] for j in columns] for i in rows])
        return sheets

    def lines(self) -> list[Line]:
        """All of X, under the one trend."""
        require(len(self.order) == 1, "only one trend can be scanned")
        others = set(range(len(self.model.axes))) - {self.order[0][0]}
        pairs = zip(self.trends[0], points_by(self.model, others), strict=True)
        return [(chain, list(set(points).difference(chain))) for chain, points in pairs]

    def groups(self, task: Task) -> list[Group]:
        """For a scan: each line, with a run for each decision."""
        rising = tuple(range(self.outcomes))
        found = []
        for chain, missing in self.lines():
            ranks = [*range(len(chain)), *[MISSING] * len(missing)]
            labellings = [(*rising, d) for d in rising] if missing else [rising]
            found.append(Group(chain + missing, [runs(ranks, labellings)]))
        return found

    def conditions(self, style: Style) -> Iterator[str]:
        for axis, increasing in self.order:
            way = "falls" if increasing else "rises"
            yield f"the decision never {way} along {list(self.model.axes)[axis]}"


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
