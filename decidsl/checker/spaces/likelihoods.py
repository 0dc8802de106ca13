"""Partitions that follow the likelihoods."""

import math
from itertools import (
    groupby,
    pairwise,
    permutations,
)
from typing import Any

from ..arithmetic import ONE, check_memory, common_step, weighted_sum
from ..errors import require
from ..records import Group, Strategy, Tables, Task
from .free import Free, parted
from .ordered import Ordered, runs


class Runs(Ordered):
    """`follows likelihoods` where each group has two dimensions: a run of the angle for each decision."""

    def __init__(self, task: Task, tables: Tables, axes: list[int]) -> None:
        super().__init__(task, tables)
        self.is_tied = bool(task.order)
        terms = [*(o.cost for o in task.objectives), *(limit.excess for limit in task.limits)]
        terms += [o.given for o in task.objectives if o.given]
        used = {j for term in terms for j, c in term.maxima.items() if c}
        for j in reversed(range(len(task.maxima))):  # a maximum that nothing uses must add no dimension
            terms += task.maxima[j] * (j in used)
            used |= {
                inner for piece in task.maxima[j] * (j in used) for inner, c in piece.maxima.items() if c
            }
        contrasts = {
            tuple(
                (m, c / tables.totals[m])
                for m in measures
                if (c := rates.get((m, d), 0) - rates.get((m, 0), 0))
            )
            for rates in (term.rates for term in terms)
            for measures in [sorted({m for m, _ in rates})]
            for d in range(len(task.decisions))
        }
        self.planes = [plane(tables, sorted(contrasts), points) for points in parted(task, axes)]

    def check_member(self, strategy: Strategy) -> None:
        super().check_member(strategy)
        for points, ranks, circular in self.planes:
            along = sorted(set(zip(ranks, map(strategy.choices.__getitem__, points), strict=True)))
            made = [d for d, _ in groupby(d for _, d in along)]
            wraps = circular and len(made) > 1 and made[0] == made[-1]
            follows = len(along) == len(set(ranks)) and len(set(made)) == len(made) - wraps
            require(follows, "the strategy does not follow the likelihoods")

    def groups(self) -> list[Group]:
        check_memory(math.factorial(min(count := len(self.task.decisions), 20)) * count, 0)
        orders = list(permutations(range(count)))
        return [
            Group(points, [runs(ranks, [(*order, *order[:circular]) for order in orders])])
            for points, ranks, circular in self.planes
            if points
        ]


class Cones(Ordered):
    """`follows likelihoods` in more dimensions: the first decision with the least weighted sum."""

    def check_member(self, strategy: Strategy) -> None:
        super().check_member(strategy)
        tables = self.tables
        shares = {cell: w / self.tables.totals[cell[0]] for cell, w in strategy.weights.items()}
        scale = common_step([ONE, *shares.values()]).denominator
        largest = int(max(map(abs, shares.values()), default=0) * scale) * max(tables.totals, default=1)
        check_memory(self.task.points * len(self.task.decisions), largest.bit_length())
        costs = [
            weighted_sum(
                self.task.points,
                [(int(w * scale), tables.values[m]) for (m, e), w in shares.items() if e == d],
            )
            for d in range(len(self.task.decisions))
        ]
        for x, column in enumerate(zip(*costs, strict=True)):
            follows = strategy.choices[x] == column.index(min(column)) or not any(
                table[x] for table in tables.values
            )
            require(follows, "the strategy does not follow its weights")

    def groups(self) -> list[Group]:
        return Free.groups(self)


def plane(tables: Tables, contrasts: list[Any], points: list[int]) -> tuple[list[int], list[int], bool]:
    """The points at which some contrast is not 0, their ranks by angle, and whether they surround 0."""
    echelon: list[tuple[int, list[int]]] = []
    for contrast in contrasts:
        unit = common_step([c for _, c in contrast]) or ONE
        row = weighted_sum(
            len(points), [(int(c / unit), [tables.values[m][x] for x in points]) for m, c in contrast]
        )
        for pivot, other in echelon:
            row = weighted_sum(len(row), [(other[pivot], row), (-row[pivot], other)]) if row[pivot] else row
        if any(row):
            require(len(echelon) < 2, "a group has more than two dimensions")
            echelon.append((next(i for i, value in enumerate(row) if value), row))
    across, up, *_ = [row for _, row in echelon] + [[0] * len(points)] * 2
    felt = [(x, u, v, abs(u) + abs(v)) for x, u, v in zip(points, across, up, strict=True) if u or v]
    # A measure of the angle that rises by 4 in a turn, with enough bits to keep unequal ones apart.
    bits = 2 * max((size for *_, size in felt), default=0).bit_length() + 2
    keys = [((v if u >= 0 else 2 * size - v) << bits) // size for _, u, v, size in felt]
    angles = sorted(set(keys))
    gaps = [
        i
        for i, (a, b) in enumerate(pairwise([*angles, *(a + (4 << bits) for a in angles[:1])]))
        if b - a >= 2 << bits
    ]
    start = gaps[-1] + 1 if gaps else 0
    ranks = {angle: (i - start) % len(angles) for i, angle in enumerate(angles)}
    return [x for x, *_ in felt], list(map(ranks.__getitem__, keys)), not gaps
