"""Partitions that follow the likelihoods."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import compress, groupby, pairwise, permutations
from typing import Any

from ..fields import check_memory, common_multiple, expect, get, index, number, require, row_of
from ..model import Model
from ..style import Style
from ..task import Task
from .free import Rule
from .lines import Group, points_by, runs
from .ordered import Ordered
from .partitions import common_step

Contrast = tuple[tuple[int, Fraction], ...]  # a factor for the weights of each of some measures
Plane = tuple[list[int], list[int], bool]  # some points, their ranks by angle, and whether they surround 0


class Likelihoods(Ordered):
    """If each labelling of the axes `grouping` has two dimensions, each decision has one run of the angle
    there. Otherwise the rule makes the first decision with the least weighted sum of likelihoods."""

    def __init__(self, data: Any, model: Model) -> None:
        super().__init__(data, model)
        expect(not self.randomized, "a rule that follows the likelihoods is never randomized")
        self.modules += ("spaces/likelihoods.py",)
        self.is_tied = bool(self.order)
        axes = get(data["shape"], "groups", list | None)
        self.grouping = None if axes is None else sorted({index(axis, len(model.axes)) for axis in axes})
        # These measures stand for no state, so they are no likelihoods.
        self.stateless = {m for m, measure in enumerate(data["measures"]) if measure.get("stateless") is True}
        self.likelihoods = [each for m, each in enumerate(model.measures) if m not in self.stateless]
        self.known_planes: list[Plane] = []

    def member(self, task: Task, data: Any) -> Rule:
        rule = super().member(task, data)
        if self.grouping is None:
            self.check_weights(rule)
            return rule
        for points, ranks, circular in self.planes(task, self.grouping):
            along = sorted(set(zip(ranks, map(rule.choices.__getitem__, points), strict=True)))
            made = [d for d, _ in groupby(d for _, d in along)]
            wraps = circular and len(made) > 1 and made[0] == made[-1]
            require(len(along) == len(set(ranks)), "the strategy does not follow the likelihoods in a tie")
            require(len(set(made)) == len(made) - wraps, "the strategy does not follow the likelihoods")
        return rule

    def weights(self, rule: Rule) -> dict[str, list[Fraction]]:
        """Reads the rule's weights, by measure and decision."""
        rows = get(rule.data, "weights", dict) if "weights" in rule.data else {}
        expect(rows.keys() <= {each.name for each in self.likelihoods}, "the weights name an unknown measure")
        return {name: list(map(number, row_of(row, self.outcomes))) for name, row in rows.items()}

    def check_weights(self, rule: Rule) -> None:
        model = self.model
        weights = self.weights(rule)
        factors = [
            (measure, d, weight / measure.total)
            for measure in model.measures
            for d, weight in enumerate(weights.get(measure.name, ()))
            if weight
        ]
        scale = common_multiple(factor.denominator for *_, factor in factors)
        largest = max((int(abs(factor) * scale) * each.total for each, _, factor in factors), default=0)
        check_memory(model.points * self.outcomes, largest.bit_length())
        costs = [[0] * model.points for _ in model.decisions]
        for measure, d, factor in factors:
            measure.add_to(costs[d], int(factor * scale))
        occur = set[int]().union(*(compress(each.support, each.weights) for each in self.likelihoods))
        columns = enumerate(zip(*costs, strict=True))
        follows = all(rule.choices[x] == column.index(min(column)) for x, column in columns if x in occur)
        require(follows, "the strategy does not follow its weights")

    def groups(self, task: Task) -> list[Group]:
        require(self.grouping is not None, "rules by weights cannot be scanned")
        check_memory(math.factorial(min(self.outcomes, 20)) * self.outcomes, 0)
        orders = list(permutations(range(self.outcomes)))
        return [
            Group(points, [runs(ranks, [(*order, *order[:circular]) for order in orders])])
            for points, ranks, circular in self.planes(task, self.grouping or [])
            if points
        ]

    def planes(self, task: Task, axes: list[int]) -> list[Plane]:
        if not self.known_planes:
            found = [
                tuple(part for part in each if part[0] not in self.stateless) for each in contrasts(task)
            ]
            self.known_planes += [plane(self.model, found, points) for points in points_by(self.model, axes)]
            others = (self.model.measures[m] for m in self.stateless)
            alone = {x for each in others for x in compress(each.support, each.weights)}
            alone -= {x for points, _, _ in self.known_planes for x in points}
            self.known_planes += [([x], [0], False) for x in sorted(alone)]  # they have no ratio to follow
        return self.known_planes

    def conditions(self, style: Style) -> Iterator[str]:
        yield from super().conditions(style)
        if self.grouping is None:
            yield "it follows the likelihoods, by the least of a weighted sum for each decision"
        else:
            each = "".join(f", for each {list(self.model.axes)[axis]}" for axis in self.grouping)
            yield f"it follows the likelihoods, with one run of their ratio for each decision{each}"

    def decision_lines(self, rule: Rule, style: Style) -> Iterator[str]:
        yield from super().decision_lines(rule, style)
        if style.full and self.grouping is None:
            yield "- Its weighted sums are:"
            for d, label in enumerate(self.model.decisions):
                parts = [(row[d], f"p(x | {name})") for name, row in self.weights(rule).items() if row[d]]
                yield f"    {label}: {style.sum(Fraction(0), parts)}"


def contrasts(task: Task) -> list[Contrast]:
    """For each term and decision, what it costs at a point to make that decision in place of the first."""
    terms = [*(objective.term for objective in task.objectives), *(limit.excess for limit in task.limits)]
    terms += [objective.given for objective in task.objectives if objective.given]
    used = {j for term in terms for j, c in term.maxima.items() if c}
    for j in reversed(range(len(task.maxima))):
        if j in used:  # a maximum that nothing uses must add no dimension
            terms += task.maxima[j]
            used |= {inner for piece in task.maxima[j] for inner, c in piece.maxima.items() if c}
    found: set[Contrast] = set()
    for rates in (term.rates for term in terms):
        measures = sorted({m for m, _ in rates})
        for d in range(task.space.outcomes):
            changes = ((m, rates.get((m, d), Fraction(0)) - rates.get((m, 0), 0)) for m in measures)
            found.add(tuple((m, change / task.model.measures[m].total) for m, change in changes if change))
    return sorted(found)


def plane(model: Model, contrasts: list[Contrast], points: list[int]) -> Plane:
    """Ranks the points by the angle of two contrasts. It leaves out those at which every contrast is 0."""
    echelon: list[tuple[int, list[int]]] = []
    for contrast in contrasts:
        unit = common_step([c for _, c in contrast])
        row = [0] * len(points)
        for m, c in contrast:
            factor = int(c / unit)
            row = [n + factor * w for n, w in zip(row, map(model.measures[m].at, points), strict=True)]
        for pivot, other in echelon:
            if row[pivot]:
                row = [a * other[pivot] - b * row[pivot] for a, b in zip(row, other, strict=True)]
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
