"""Partitions with at most so many cuts."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import (
    combinations_with_replacement,
    product,
)

from ..errors import expect, require
from ..fields import index
from ..records import MISSING, AtMostCuts, Group, Kinds, Layout, Strategy, Tables, Task
from .free import parted
from .ordered import Ordered, ranks_of

LAYOUT_STEPS, MOST_LABELS = 1000, 2_000_000  # the steps to set a layout up; the labels of all its boxes


class Cuts(Ordered):
    """`has at most N cuts`, for each labelling of the other observations."""

    def __init__(self, task: Task, tables: Tables, shape: AtMostCuts) -> None:
        super().__init__(task, tables)
        sizes = list(map(len, task.axes.values()))
        trends = {axis: 1 if up else -1 for axis, up in task.order}
        others = [
            axis for axis in range(len(sizes)) if all(cut_axis.along != axis for cut_axis in shape.axes)
        ]
        self.shape = shape
        self.parts = parted(task, others)
        axes = list(task.axes.values())
        self.directions = [axis.direction for axis in shape.axes]
        self.tops, self.ranks = [], []  # for each axis of the shape; every group has the same ranks
        for number, cut_along in enumerate(shape.axes):
            ranks = ranks_of(cut_along.labels)
            stride = math.prod(sizes[cut_along.along + 1 :])
            self.tops.append(max(ranks))
            self.ranks.append(
                [ranks[cut_along.positions[x // stride % sizes[cut_along.along]]] for x in self.parts[0]]
            )
            alone = sum(other.along == cut_along.along for other in shape.axes) == 1
            if alone and (cut_along.labels, cut_along.positions) == (
                axes[cut_along.along],
                list(range(len(ranks))),
            ):
                self.directions[number] = cut_along.direction or trends.pop(cut_along.along, 0)
        self.is_tied = bool(trends)

    def check_member(self, strategy: Strategy) -> None:
        super().check_member(strategy)
        expect(len(strategy.boxes) == len(self.parts), "each group needs its `boxes`")
        for points, boxes in zip(self.parts, strategy.boxes, strict=True):
            axes = [index(axis, len(self.tops)) for axis, _ in boxes.cuts]
            few = len(axes) <= self.shape.most and boxes.cuts == sorted(set(boxes.cuts))
            require(
                few and all(0 < t <= self.tops[a] for a, t in boxes.cuts),
                "the strategy has other cuts than allowed",
            )
            kinds = self.kinds(axes, ["missing" in axis.labels for axis in self.shape.axes])
            expect(len(boxes.decisions) == math.prod(sides_of(kinds)), "each box needs one decision")
            require(
                keeps_directions(kinds, boxes.decisions), "the strategy breaks `increasing` or `decreasing`"
            )
            layout = self.layout(axes, kinds, [])
            members = settled(layout, [(t, t) for _, t in boxes.cuts], list(range(len(points))))[0]
            for member, d in zip(members, boxes.decisions, strict=True):
                require(
                    all(strategy.choices[points[i]] == d for i in member),
                    "the strategy is not that of its cuts",
                )

    def groups(self) -> list[Group]:
        return [Group(points, self.layouts()) for points in self.parts]

    def layouts(self) -> Iterator[Layout]:
        cuttable = [axis for axis, top in enumerate(self.tops) if top > 0]
        missing = [MISSING in ranks for ranks in self.ranks]
        for count in range(min(self.shape.most, sum(self.tops[axis] for axis in cuttable)) + 1):
            for axes in combinations_with_replacement(cuttable, count):
                kinds = self.kinds(list(axes), missing)
                fits = all(axes.count(a) <= self.tops[a] for a in axes)
                yield self.layout(
                    list(axes), kinds, labellings(kinds, len(self.task.decisions)) if fits else []
                )

    def kinds(self, axes: list[int], missing: list[bool]) -> Kinds:
        return tuple((count, missing[axis], self.directions[axis]) for axis, count in Counter(axes).items())

    def layout(self, axes: list[int], kinds: Kinds, labellings: list[tuple[int, ...]]) -> Layout:
        follows = [cut > 0 and axes[cut - 1] == axis for cut, axis in enumerate(axes)]
        missing = [group for count, group, _ in kinds for _ in range(count)]
        return Layout(
            [self.ranks[a] for a in axes], [(1, self.tops[a]) for a in axes], follows, missing, labellings
        )


def sides_of(kinds: Kinds) -> list[int]:
    return [count + 1 + missing for count, missing, _ in kinds]


def steps_across(kinds: Kinds, decisions: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """For each two boxes side by side: the axis, the lower side, and how far the decision rises."""
    sides = sides_of(kinds)
    for axis, count in enumerate(sides):
        stride = math.prod(sides[axis + 1 :])
        for box in range(len(decisions)):
            if (side := box // stride % count) < count - 1:
                yield axis, side, decisions[box + stride] - decisions[box]


def keeps_directions(kinds: Kinds, decisions: Sequence[int]) -> bool:
    return all(
        side == kinds[a][0] or kinds[a][2] * rise >= 0 for a, side, rise in steps_across(kinds, decisions)
    )


@cache
def labellings(kinds: Kinds, decisions: int) -> list[tuple[int, ...]]:
    """Those that keep the directions and need every cut; the others are rules of fewer cuts."""
    boxes = math.prod(sides_of(kinds))
    expect(
        max(decisions, 2) ** min(boxes, 64) * boxes <= MOST_LABELS,
        "its boxes have too many labellings to scan",
    )
    found = []
    for labelling in product(range(decisions), repeat=boxes):
        used = {(axis, side) for axis, side, rise in steps_across(kinds, labelling) if rise}
        used |= {(axis, 0) for axis, side in used if kinds[axis][0] == 1}  # it may only set `missing` apart
        needed = all((axis, side) in used for axis, kind in enumerate(kinds) for side in range(kind[0]))
        found += [labelling] * (needed and keeps_directions(kinds, labelling))
    return found


def settled(
    layout: Layout, ranges: list[tuple[int, int]], points: list[int]
) -> tuple[list[list[int]], list[int]]:
    """The points in each box, wherever in their ranges the cuts lie; and the other points.

    Along each ranking the sides run from low to high, then `missing`. The last ranking changes fastest.
    """
    boxes = [points]
    rest = list[int]()
    for first in (cut for cut, follows in enumerate(layout.follows) if not follows):
        ranks = layout.ranks[first]
        last = first + 1
        while last < len(ranges) and layout.follows[last]:
            last += 1
        parted = []
        for box in boxes:
            above = box
            for low, high in ranges[first:last]:
                parted.append([i for i in above if 0 <= ranks[i] < low])
                rest += [i for i in above if low <= ranks[i] < high]
                above = [i for i in above if ranks[i] >= high]
            parted.append(above)
            if layout.missing[first]:
                parted.append([i for i in box if ranks[i] == MISSING])
        boxes = parted
    return boxes, rest
