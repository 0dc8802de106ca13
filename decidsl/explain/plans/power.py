"""Conditional power: from a point at which a plan goes on, its chance of ending in the second decision."""

from collections.abc import Sequence

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.expression import Rates
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import PathLikelihoods, logarithms
from decidsl.model.plans import Repeat
from decidsl.model.policy import Point, points_at, possible_points
from decidsl.model.rationals import Floats
from decidsl.model.task import Task

_MOST_POINTS = 5_000
_MOST_STATES = 12


@frozen(eq=False)
class ConditionalPower:
    """The probability of `decision` from each point at which the plan goes on, in floats."""

    decision: int
    states: Sequence[int]  # measures, by their rising chance of the decision
    points: Sequence[Point]
    chances: Floats  # by point and state; NaN where the state cannot lead there


def conditional_power(task: Task, plan: Plan, rates: Rates) -> ConditionalPower | None:
    """The conditional power of a plan with `repeat`, two decisions and few points; else None."""
    plans = plan.plans
    graph = plan.plans.points
    states = task.measures_shown
    if not isinstance(plans.form, Repeat) or plans.decisions != 2 or not 0 < len(states) <= _MOST_STATES:
        return None
    reached = possible_points(task, plan)
    going = reached[(plan.choice[reached] >= plans.decisions) & (reached >= plans.starts)]
    if not 0 < len(going) <= _MOST_POINTS:
        return None
    shown = going[[max(plan.step(choice)) >= plans.decisions for choice in plan.choice[going].tolist()]]
    if not len(shown):  # it only draws among its decisions
        return None
    chances = plan.by_decision([rates[m] for m in states])
    decision = 1
    states = [m for _, m in sorted(zip((row[decision] for row in chances), states, strict=True))]
    logs = np.full((len(graph), len(states)), -np.inf)
    logs[reached] = PathLikelihoods(plans, [task.measures.each[m] for m in states]).logs(reached).T
    orders = logarithms(graph.orders).astype(float)
    power = np.outer(plan.choice == decision, np.ones(len(states)))
    for point in going[::-1].tolist():
        power[point] = 0
        for action, chance in plan.step(int(plan.choice[point])).items():
            if action < plans.decisions:
                power[point] += float(chance) * (action == decision)
                continue
            arcs = graph.arcs_of(graph.move_at(np.array([point]), np.array([action])))[0]
            with np.errstate(invalid="ignore"):
                ways = np.nan_to_num(
                    np.exp(logs[graph.target[arcs]] + orders[graph.result[arcs], None] - logs[point])
                )
            power[point] += float(chance) * (ways * power[graph.target[arcs]]).sum(axis=0)
    return ConditionalPower(
        decision, states, points_at(plans, shown), np.where(logs[shown] > -np.inf, power[shown], np.nan)
    )
