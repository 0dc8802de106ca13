"""Where a given rule or plan goes against the spec's order."""

from dataclasses import replace
from itertools import product

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.order import Trend
from decidsl.model.plan import Plan
from decidsl.model.policy import (
    possible_points,
)
from decidsl.model.rationals import Mask
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.spaces.plans.looks import Looks


@frozen
class Breach:
    """Two points of X, or of a plan, whose decisions go against a trend."""

    trend: Trend
    points: tuple[int, int]


def rule_breaches(task: Task, strategy: Strategy, decided: Mask) -> tuple[Breach, ...]:
    """For each trend that a rule breaks among the decided points, two that show it."""
    return tuple(filter(None, (_breach(task, trend, strategy, decided) for trend in task.order.trends)))


def _breach(task: Task, trend: Trend, strategy: Strategy, decided: Mask) -> Breach | None:
    """The first fall along a trend, in the chance of some decision or a later one."""
    all_chains = replace(task.order, trends=(trend,)).chains
    used, which = np.unique(strategy.choice, return_inverse=True)
    if strategy.lots:
        lots = np.array([strategy.lot(choice) for choice in used.tolist()], dtype=object)
        tails = np.cumsum(lots[:, :0:-1], axis=1).T
        rankings = [np.unique(tail, return_inverse=True)[1][which] for tail in tails]
    else:
        rankings = [which]
    for ranks, chains in product(rankings, all_chains):
        along = np.where(decided, ranks, -1)[chains]
        falls = decided[chains] & (along < np.maximum.accumulate(along, axis=1))
        if falls.any():
            chain, low = np.unravel_index(falls.argmax(), falls.shape)
            high = np.flatnonzero(along[chain, :low] > along[chain, low])[-1]
            first, second = sorted(chains[chain, [high, low]].tolist())
            return Breach(trend, (first, second))
    return None


def plan_breaches(task: Task, plan: Plan) -> tuple[Breach, ...]:
    """For each trend that a deterministic plan breaks, two points of one look that show it."""
    found = []
    for trend in task.order.trends:
        looks = Looks(plan.plans, [trend])
        if points := looks.breach(looks.filled(plan.choice, possible_points(task, plan))):
            found.append(Breach(trend, points))
    return tuple(found)
