"""Partitions with at most so many cuts."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, groupby, pairwise, product
from typing import Any

from ..fields import check_memory, expect, get, index, names, require, row_of
from ..model import Model
from ..style import Style, counted, run_text
from ..task import Task
from .free import Rule
from .lines import MISSING, Group, Layout, points_by, ranks_of
from .ordered import Ordered

MOST_LABELS = 2_000_000  # of all the boxes of a layout
Kinds = tuple[tuple[int, bool, int], ...]  # by axis that is cut: its cuts, `missing` and direction


@dataclass(frozen=True)
class CutAxis:
    name: str
    labels: list[str]
    along: int  # the axis of X that gives its label
    positions: list[int]  # its label for each label of that axis
    direction: int

    def labels_at(self, points: list[int], model: Model) -> list[int]:
        lengths = list(map(len, model.axes.values()))
        stride = math.prod(lengths[self.along + 1 :])
        return [self.positions[x // stride % lengths[self.along]] for x in points]


@dataclass(frozen=True)
class Boxes:
    """Cuts in rising order, each an axis of the shape and the first rank above it; each box's decision."""

    cuts: list[tuple[int, int]]
    decisions: list[int]


class Cuts(Ordered):
    """`has at most N cuts`, for each labelling of the other observations."""

    def __init__(self, data: Any, model: Model) -> None:
        super().__init__(data, model)
        expect(not self.randomized, "a rule of a few cuts is never randomized")
        self.modules += ("spaces/cuts.py",)
        self.most = index(get(data["shape"], "most", int), 2**63)
        self.axes = [read_axis(axis, model) for axis in get(data["shape"], "axes", list)]
        names([axis.name for axis in self.axes])
        check_memory(len(self.axes) * model.points, 0)
        labels = list(model.axes.values())
        self.parts = points_by(model, set(range(len(labels))) - {axis.along for axis in self.axes})
        trends = {axis: 1 if increasing else -1 for axis, increasing in self.order}
        self.directions = []  # these three are by axis of the shape; every group has the same ranks
        self.tops = []
        self.ranks = []
        for axis in self.axes:
            ranks = ranks_of(axis.labels)
            along = labels[axis.along]
            self.tops.append(max(ranks))
            self.ranks.append([ranks[label] for label in axis.labels_at(self.parts[0], model)])
            alone = sum(other.along == axis.along for other in self.axes) == 1
            is_plain = alone and axis.labels == along and axis.positions == list(range(len(along)))
            self.directions.append(axis.direction or (trends.pop(axis.along, 0) if is_plain else 0))
        self.is_tied = bool(trends)

    def boxes(self, rule: Rule) -> list[Boxes]:
        """Reads the cuts and decisions of each group."""
        found = []
        for data in row_of(get(rule.data, "boxes", list), len(self.parts)):
            cuts = [row_of(cut, 2) for cut in get(data, "cuts", list)]
            decisions = [self.outcome([label]) for label in get(data, "decisions", list)]
            found.append(Boxes([(index(a, len(self.axes)), index(t, 2**63)) for a, t in cuts], decisions))
        return found

    def member(self, task: Task, data: Any) -> Rule:
        """Each group has few enough cuts, and makes the decision of its box at every point."""
        rule = super().member(task, data)
        for points, boxes in zip(self.parts, self.boxes(rule), strict=True):
            axes = [axis for axis, _ in boxes.cuts]
            require(len(axes) <= self.most, "the strategy has more cuts than allowed")
            inside = all(0 < t <= self.tops[a] for a, t in boxes.cuts)
            require(
                inside and boxes.cuts == sorted(set(boxes.cuts)), "cuts must rise, and lie between labels"
            )
            kinds = self.kinds(axes, ["missing" in axis.labels for axis in self.axes])
            expect(len(boxes.decisions) == math.prod(sides_of(kinds)), "each box needs one decision")
            require(keeps_directions(kinds, boxes.decisions), "the boxes break `increasing` or `decreasing`")
            layout = self.layout(axes, kinds, [])
            members = layout.place([(t, t) for _, t in boxes.cuts], list(range(len(points)))).boxes
            for member, d in zip(members, boxes.decisions, strict=True):
                require(
                    all(rule.choices[points[i]] == d for i in member), "the strategy is not that of its cuts"
                )
        return rule

    def groups(self, task: Task) -> list[Group]:
        return [Group(points, self.layouts()) for points in self.parts]

    def layouts(self) -> Iterator[Layout]:
        cuttable = [axis for axis, top in enumerate(self.tops) if top > 0]
        missing = [MISSING in ranks for ranks in self.ranks]
        for count in range(min(self.most, sum(self.tops[axis] for axis in cuttable)) + 1):
            for axes in combinations_with_replacement(cuttable, count):
                kinds = self.kinds(list(axes), missing)
                fits = all(axes.count(a) <= self.tops[a] for a in axes)
                yield self.layout(list(axes), kinds, labellings(kinds, self.outcomes) if fits else [])

    def kinds(self, axes: list[int], missing: list[bool]) -> Kinds:
        return tuple((count, missing[axis], self.directions[axis]) for axis, count in Counter(axes).items())

    def layout(self, axes: list[int], kinds: Kinds, labellings: list[tuple[int, ...]]) -> Layout:
        follows = [cut > 0 and axes[cut - 1] == axis for cut, axis in enumerate(axes)]
        missing = [has for count, has, _ in kinds for _ in range(count)]
        return Layout(
            [self.ranks[a] for a in axes], [(1, self.tops[a]) for a in axes], follows, missing, labellings
        )

    def scope(self) -> str:
        if any(axis.name not in self.model.axes for axis in self.axes):
            return f"the {counted(self.model.points, 'observation')} that occur"
        return super().scope()

    def conditions(self, style: Style) -> Iterator[str]:
        yield from super().conditions(style)
        yield f"it has at most {counted(self.most, 'cut')} in {', '.join(axis.name for axis in self.axes)}"
        for axis in (axis for axis in self.axes if axis.direction):
            yield f"the decision never {'falls' if axis.direction > 0 else 'rises'} along {axis.name}"

    def decision_lines(self, rule: Rule, style: Style) -> Iterator[str]:
        if len(self.parts) > 1:
            yield from super().decision_lines(rule, style)
            return
        [boxes] = self.boxes(rule)
        sides = []
        for position, cuts in groupby(boxes.cuts, lambda cut: cut[0]):
            axis = self.axes[position]
            listed = [label for label in axis.labels if label != "missing"]
            ends = pairwise([0, *(t for _, t in cuts), len(listed)])
            phrases = [f"{axis.name} {run_text(listed[a], listed[b - 1])}" for a, b in ends]
            sides.append(phrases + [f"{axis.name} missing"] * ("missing" in axis.labels))
        yield "- It decides:"
        labelled = zip(product(*sides), boxes.decisions, strict=True)
        lines = (f"{self.model.decisions[d]} for {', '.join(box) or 'all'}" for box, d in labelled)
        yield from (f"    {line}" for line in style.first(lines, len(boxes.decisions), 24))


def read_axis(data: Any, model: Model) -> CutAxis:
    along = index(get(data, "along", int), len(model.axes))
    name, cells = list(model.axes.items())[along]
    if "positions" not in data:
        return CutAxis(name, cells, along, list(range(len(cells))), 0)
    labels = names(get(data, "labels", list))
    positions = [index(position, len(labels)) for position in row_of(data["positions"], len(cells))]
    direction = index(get(data, "direction", int) + 1, 3) - 1
    return CutAxis(get(data, "name", str), labels, along, positions, direction)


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
    """The labellings that keep the directions and need every cut; the others are rules of fewer cuts."""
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
