"""The points in a line that thresholds can cut: by a likelihood ratio, or along an order."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.explain.working.programs import costs_at, likelihoods
from decidsl.model.expression import ONE, ZERO, Expression
from decidsl.model.planes import Contrast, Plane, planes_of
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Strategy
from decidsl.model.task import Objective, Task

_MOST_GROUPS = 12  # with more, no table could show a border in each
_MOST_POINTS = 2_000_000  # with short probabilities; exact ranks for so many take a few seconds
_SHORT_BITS = 400  # the time of an exact quotient grows with the square of its length in these


@frozen(eq=False)
class Ranking:
    """A group of points by rising rank, which counts from 0. Equal ratios have equal ranks."""

    points: Indices
    ranks: Indices
    basis: tuple[Contrast, ...]  # the ratio is basis[0] / basis[1]; empty along an order
    decisions: tuple[int, ...]  # as they follow one another from the lowest rank up

    @property
    def count(self) -> int:
        return int(self.ranks[-1]) + 1

    @property
    def signed(self) -> bool:
        """Whether a contrast has a negative weight. The ranks then go by angle, and not by ratio."""
        return any(weight < 0 for contrast in self.basis for weight in contrast.values())

    def following(self, strategy: Strategy) -> "Ranking":
        """The ranking with its decisions in the strategy's order, if that gives each a single run."""
        choice = strategy.choice[self.points]
        runs = choice[np.flatnonzero(np.diff(choice, prepend=-1))][: strategy.decisions + 1].tolist()
        if strategy.lots or len(set(runs)) < len(runs):
            return self
        remaining = iter(runs)
        return replace(self, decisions=tuple(next(remaining) if d in runs else d for d in self.decisions))

    def borders(self, strategy: Strategy) -> Indices:
        """After how many points each decision but the last would end, if it kept its number of points."""
        chances = strategy.chances()
        shares = np.bincount(strategy.choice[self.points], minlength=len(chances)) @ chances
        ends: Indices = np.rint(np.cumsum(shares[list(self.decisions[:-1])])).astype(int)
        return ends


@frozen(eq=False)
class Ratios:
    axes: tuple[int, ...]  # the observations that make the groups
    groups: tuple[Ranking, ...]


def too_long_to_rank(task: Task) -> bool:
    length = max((task.measures.totals[m].bit_length() for m in task.measures_in_use), default=0)
    return bool(task.measures.points * (_SHORT_BITS + length) ** 2 > _MOST_POINTS * _SHORT_BITS**2)


def ratios_of(task: Task, guides: Sequence[Expression]) -> Ratios | None:
    """Ranks each group's points by one ratio, if any will do. The guides' costs order the decisions."""
    if too_long_to_rank(task):
        return None
    for planes in map(planes_of, (_by_measure(task), task)):
        each = [plane for plane in planes.each if len(plane.points)] if planes else []
        usable = len(each) <= _MOST_GROUPS and not any(plane.circular for plane in each)
        if planes and usable and any(len(plane.basis) == 2 for plane in each):
            return Ratios(planes.axes, tuple(_ranking(task, plane, guides) for plane in each))
    return None


def along_order(task: Task) -> Ranking | None:
    """Ranks X along the task's order, if that puts all of it in one line."""
    if len(task.order.trends) != 1 or (chains := task.order.chains[0]).shape != (1, task.measures.points):
        return None
    return Ranking(chains[0], np.arange(chains.size), (), tuple(range(len(task.decisions))))


def basis_at(task: Task, ranking: Ranking, points: Indices) -> list[list[Fraction]]:
    """The value of each contrast of the basis at a few points, a row for each."""
    measures = sorted({m for contrast in ranking.basis for m in contrast})
    return [
        [sum((weight * chances[m] for m, weight in contrast.items()), ZERO) for contrast in ranking.basis]
        for chances in likelihoods(task, measures, points)
    ]


def _by_measure(task: Task) -> Task:
    """The task with an objective for each measure, so that planes are in measures and not in contrasts."""
    quantity = task.objectives[0].quantity
    first = (ONE,) + (ZERO,) * (len(task.decisions) - 1)
    rates = (replace(quantity, expression=Expression(ZERO, {m: first})) for m in task.measures_in_use)
    return replace(task, objectives=tuple(Objective(rate, 1) for rate in rates), limits=())


def _ranking(task: Task, plane: Plane, guides: Sequence[Expression]) -> Ranking:
    ranks = plane.ranks.max() - plane.ranks  # the explanation has the first measure on top
    order = np.argsort(ranks, kind="stable")
    points = plane.points[order]
    # Along the ranks each cost is a straight line, and the least of them passes to ever lower slopes.
    ends = points[[0, -1]]
    low, high = (sum(chances.values()) for chances in likelihoods(task, task.measures_in_use, ends))
    falls = [[a / low - b / high for a, b in zip(*costs_at(task, g, ends), strict=True)] for g in guides]
    decisions = sorted(range(len(task.decisions)), key=lambda d: [fall[d] for fall in falls])
    return Ranking(points, ranks[order], plane.basis, tuple(decisions))
