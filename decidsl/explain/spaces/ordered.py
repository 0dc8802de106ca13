"""A strategy that keeps an order, as cut-offs, and what holds each cut-off in place."""

from itertools import pairwise

import numpy as np

from decidsl.explain.evidence import Evidence
from decidsl.explain.rules import Constant, CutOffs, FittedRule, GroupCutOffs
from decidsl.explain.spaces.base import Space, Step
from decidsl.model.answer import Answer
from decidsl.model.expression import Rates, evaluate, terms_within, value_of
from decidsl.model.groups import group_policy
from decidsl.model.order import Order
from decidsl.model.rates import shifted
from decidsl.model.rationals import Indices
from decidsl.model.runs import Run
from decidsl.model.task import Task
from decidsl.model.unseen import grounded, ordered_axes

_FEW_CUT_OFFS = 3


class OrderedSpace(Space):
    def __init__(self, order: Order) -> None:
        self.restrictions = order.trends

    def rule(self, evidence: Evidence, answer: Answer) -> FittedRule:
        """The cut-offs along the longest axis that has a trend, where the lines are fewest."""
        task = evidence.task
        if task.order.cells:
            return FittedRule(GroupCutOffs(group_policy(task, evidence.strategy)))
        choice = grounded(task, evidence.strategy)
        if (choice == choice[0]).all():
            return FittedRule(Constant(int(choice[0])))
        place = max(ordered_axes(task), key=lambda n: len(task.observations[n]))
        axis = task.observations[place]
        lines = np.moveaxis(choice.reshape(task.measures.shape), place, -1).reshape(-1, len(axis))
        begins = np.ones(lines.shape, dtype=bool)
        begins[:, 1:] = lines[:, 1:] != lines[:, :-1]
        if axis.missing is not None:
            begins[:, axis.missing : axis.missing + 2] = True
        return FittedRule(CutOffs(place, np.flatnonzero(begins), lines[begins]))

    def steps(self, evidence: Evidence, rates: Rates) -> tuple[Step, ...]:
        """For a few cut-offs on a single axis, the least moves that the objective feels."""
        task, strategy = evidence.task, evidence.strategy
        if len(task.order.observations) > 1 or strategy.lots:
            return ()
        axis = task.observations[0]
        cost = task.objectives[0].cost
        bands = np.split(axis.in_order(), np.flatnonzero(np.diff(strategy.choice[axis.in_order()])) + 1)
        if not 1 < len(bands) <= _FEW_CUT_OFFS + 1:
            return ()
        measures = sorted({measure for term in terms_within([cost]) for measure in term.weights})
        felt = np.asarray(task.measures.only(measures).present.any(axis=0))
        steps = []
        for left, right in pairwise(bands):
            for band, neighbour in (left[::-1], right[0]), (right, left[-1]):
                points = band[: felt[band].argmax() + 1]
                decision = int(strategy.choice[neighbour])
                moved = _moved(task, rates, points, int(strategy.choice[points[0]]), decision)
                broken = [n for n, limit in enumerate(task.limits) if not limit.is_kept(moved)]
                run = Run(axis, int(points.min()), int(points.max()) + 1)
                better = (after := evaluate(cost, moved)) is not None and after < value_of(cost, rates)
                if broken and better and run.stop - run.start == len(points):
                    steps.append(Step(run, decision, broken[0], moved))
        return tuple(steps)


def _moved(task: Task, rates: Rates, points: Indices, before: int, after: int) -> Rates:
    masses = task.measures.columns(points).sum(axis=1)
    return [
        shifted(row, int(mass), int(total), before, after)
        for row, mass, total in zip(rates, masses, task.measures.totals, strict=True)
    ]
