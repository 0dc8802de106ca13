"""Partitions in a stated form: `if`, `and`, `or` and `not` over tests, with cut-offs to pick."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..fields import check_memory, expect, get, index, names, require, row_of
from ..model import Model
from ..style import Style, counted
from ..task import Task
from .cuts import CutAxis, read_axis
from .free import Rule
from .lines import Group, Layout, Placement, Ranges, ranks_of
from .ordered import Ordered

DEEPEST = 250
# A branch is a decision, or ("if", condition, branch, branch). A condition is ("and", ...), ("or", ...),
# ("not", condition), ("<", cut-off), (">=", cut-off), or ("in", axis, the positions of some of its labels).
Part = Any
Blame = list[tuple[int, set[int]]]  # cut-offs, each with points whose decision may rest on it


@dataclass(frozen=True)
class FormLayout(Layout):
    """Each box is a decision."""

    rule: Part
    labels: list[list[int]]  # by axis of the form, the label of each point

    def place(self, ranges: Ranges, points: list[int]) -> Placement:
        """Sends each point down the branches, as far as each condition surely holds or surely fails."""
        boxes: list[list[int]] = [[] for _ in self.labellings[0]]
        stopped = []
        counts = [0] * len(ranges)
        pending = [(self.rule, set(points))]
        while pending:
            branch, reached = pending.pop()
            if isinstance(branch, int):
                boxes[branch] += reached
            elif reached:
                sure, possible, blame = self.truth(branch[1], ranges, reached)
                pending += [(branch[2], sure), (branch[3], reached - possible)]
                stopped.append((decisions_in(branch), list(possible - sure)))
                for cut, doubts in blame:
                    counts[cut] += len(doubts)
        rest = [point for _, some in stopped for point in some]
        return Placement(boxes, rest, stopped, counts.index(max(counts)) if rest else 0)

    def truth(self, condition: Part, ranges: Ranges, points: set[int]) -> tuple[set[int], set[int], Blame]:
        """The points at which it holds for all cut-offs in the ranges, and those at which it may for some."""
        operator, *operands = condition
        if operator == "in":
            labels, among = self.labels[operands[0]], operands[1]
            sure = {i for i in points if labels[i] in among}
            return sure, sure, []
        if operator in ("<", ">="):  # neither holds for `missing`, whose rank is below 0
            ranks, (low, high) = self.ranks[operands[0]], ranges[operands[0]]
            if operator == "<":
                possible = {i for i in points if 0 <= ranks[i] < high}
            else:
                possible = {i for i in points if ranks[i] >= low}
            doubts = {i for i in possible if low <= ranks[i] < high}
            return possible - doubts, possible, [(operands[0], doubts)]
        if operator == "not":
            sure, possible, blame = self.truth(operands[0], ranges, points)
            return points - possible, points - sure, blame
        sure = possible = points if operator == "and" else set()
        blame = []
        for operand in operands:  # each is asked only where the ones before leave the matter open
            inner = self.truth(operand, ranges, possible if operator == "and" else points - sure)
            sure, possible = (
                (sure & inner[0], inner[1]) if operator == "and" else (sure | inner[0], possible | inner[1])
            )
            blame += inner[2]
        doubts = possible - sure
        return sure, possible, [(cut, some & doubts) for cut, some in blame]


class Forms(Ordered):
    """`d = if ...`. A cut-off is the number of labels of its axis that lie below it, from none to all."""

    def __init__(self, data: Any, model: Model) -> None:
        super().__init__(data, model)
        expect(not self.randomized, "a rule of a stated form is never randomized")
        self.modules += ("spaces/cuts.py", "spaces/forms.py")
        self.is_tied = bool(self.order)
        self.axes = [read_axis(axis, model) for axis in get(data["shape"], "axes", list)]
        names([axis.name for axis in self.axes])
        cut_offs = [row_of(each, 2) for each in get(data["shape"], "cut_offs", list)]
        self.names = names([name for name, _ in cut_offs]) if cut_offs else []
        is_named = (name[:1] == "?" and f"_{name[1:]}".isidentifier() for name in self.names)
        expect(all(is_named), "a cut-off needs a name such as `?a`")
        self.along = [index(axis, len(self.axes)) for _, axis in cut_offs]
        check_memory((len(self.axes) + len(cut_offs)) * model.points, 0)
        self.rule = self.read_branch(data["shape"].get("rule"), DEEPEST)

    def read_branch(self, data: Any, depth: int) -> Part:
        if isinstance(data, str):
            return self.outcome([data])
        keyword, condition, *branches = row_of(data, 4)
        expect(keyword == "if" and depth, "a branch of the form is neither a decision nor an `if`")
        return (
            "if",
            self.read_condition(condition, depth - 1),
            *(self.read_branch(b, depth - 1) for b in branches),
        )

    def read_condition(self, data: Any, depth: int) -> Part:
        expect(
            isinstance(data, list) and data and depth, "a condition of the form is no list, or is too deep"
        )
        if data[0] in ("<", ">="):
            return data[0], index(row_of(data, 2)[1], len(self.names))
        if data[0] == "in":
            axis = index(row_of(data, 3)[1], len(self.axes))
            expect(isinstance(data[2], list), "`in` needs a list of runs")
            count = len(self.axes[axis].labels)
            check_memory(len(data[2]) * count, 0)
            runs = (range(*(index(end, count + 1) for end in row_of(run, 2))) for run in data[2])
            return "in", axis, frozenset().union(*runs)
        expect(data[0] in ("and", "or") or (data[0] == "not" and len(data) == 2), "a condition is unknown")
        return data[0], *(self.read_condition(operand, depth - 1) for operand in data[1:])

    def layout(self, labels: list[list[int]]) -> FormLayout:
        """The layout for points with these labels, by axis of the form."""
        by_label = [ranks_of(axis.labels) for axis in self.axes]
        ranks = [list(map(each.__getitem__, at)) for each, at in zip(by_label, labels, strict=True)]
        ranges = [(0, max(by_label[axis]) + 1) for axis in self.along]
        never = [False] * len(ranges)
        labellings = [tuple(range(self.outcomes))]
        return FormLayout(
            [ranks[axis] for axis in self.along], ranges, never, never, labellings, self.rule, labels
        )

    def groups(self, task: Task) -> list[Group]:
        points = list(range(self.model.points))
        return [Group(points, [self.layout([axis.labels_at(points, self.model) for axis in self.axes])])]

    def cut_offs(self, rule: Rule) -> list[int]:
        written = row_of(get(rule.data, "cut_offs", list), len(self.names))
        return [index(t, len(listed(self.axes[a])) + 1) for t, a in zip(written, self.along, strict=True)]

    def member(self, task: Task, data: Any) -> Rule:
        """The strategy is the form with its cut-offs, at every point."""
        rule = super().member(task, data)
        [group] = self.groups(task)
        [layout] = group.layouts
        for d, points in enumerate(layout.place([(t, t) for t in self.cut_offs(rule)], group.points).boxes):
            require(all(rule.choices[x] == d for x in points), "the strategy is not that of its cut-offs")
        return rule

    def scope(self) -> str:
        if any(len(axis.positions) != len(axis.labels) for axis in self.axes):
            return f"the {counted(self.model.points, 'observation')} that occur"
        return super().scope()

    def conditions(self, style: Style) -> Iterator[str]:
        yield from super().conditions(style)
        yield f"it is `{self.text(self.rule, self.names)}`" + ", for some cut-offs" * bool(self.names)

    def decision_lines(self, rule: Rule, style: Style) -> Iterator[str]:
        values = [cut_off_text(self.axes[a], t) for a, t in zip(self.along, self.cut_offs(rule), strict=True)]
        yield f"- It decides: {self.text(self.rule, values)}"

    def text(self, part: Part, cut_offs: list[str], brackets: bool = False) -> str:
        if isinstance(part, int):
            return self.model.decisions[part]
        operator, *operands = part
        if operator in ("<", ">="):
            return f"{self.axes[self.along[operands[0]]].name} {operator} {cut_offs[operands[0]]}"
        if operator == "in":
            return among_text(self.axes[operands[0]], operands[1])
        if operator == "if":
            condition, then, otherwise = (self.text(p, cut_offs, i == 1) for i, p in enumerate(operands))
            text = f"if {condition} then {then} else {otherwise}"
        else:
            texts = [self.text(operand, cut_offs, True) for operand in operands]
            text = f"not {texts[0]}" if operator == "not" else f" {operator} ".join(texts)
        return f"({text})" if brackets and text else text or {"and": "true", "or": "false"}[operator]


def decisions_in(branch: Part) -> set[int]:
    return {branch} if isinstance(branch, int) else decisions_in(branch[2]) | decisions_in(branch[3])


def listed(axis: CutAxis) -> list[str]:
    return [label for label in axis.labels if label != "missing"]


def cut_off_text(axis: CutAxis, rank: int) -> str:
    """The first label above it. A bin, such as `2..5`, stands as its lower edge."""
    labels = listed(axis)
    if rank in (0, len(labels)):
        return "inf" if rank else "-inf"
    return labels[rank].removeprefix(">=").partition("..")[0] if labels[0].startswith("<") else labels[rank]


def among_text(axis: CutAxis, positions: frozenset[int]) -> str:
    starts = [i for i in sorted(positions) if i - 1 not in positions or axis.labels[i] == "missing"]
    lasts = [i for i in sorted(positions) if i + 1 not in positions or axis.labels[i + 1] == "missing"]
    runs = zip(map(axis.labels.__getitem__, starts), map(axis.labels.__getitem__, lasts), strict=True)
    return f"{axis.name} in {{{', '.join(a if a == b else f'{a} through {b}' for a, b in runs)}}}"
