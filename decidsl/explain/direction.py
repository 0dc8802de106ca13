"""Whether an order may point the wrong way, judged cheaply before the task is solved the other way round."""

import numpy as np

from decidsl.base.numerals import to_float
from decidsl.explain.duals import bayesian_costs
from decidsl.model.answer import Answer
from decidsl.model.expression import terms_within
from decidsl.model.measures import quotients
from decidsl.model.order import Trend
from decidsl.model.task import Task

_RUNS = 2000  # a long axis is added up in so many, which is enough to tell its direction


def may_point_away(trend: Trend, task: Task, answer: Answer) -> bool:
    if answer.conflict:
        return answer.conflict.needs_order
    if task.plans or task.order.cells:
        return _states_point_away(task, trend)
    return _costs_point_away(task, answer, trend)


def _states_point_away(task: Task, trend: Trend) -> bool:
    """Whether the states that favour the last decision over the first lie the other way on the axis."""
    favouring: dict[bool, list[float]] = {False: [], True: []}
    for term in terms_within([task.objectives[0].cost, *task.excesses]):
        for measure, row in term.weights.items():
            if lead := row[-len(task.decisions)] - row[-1]:  # in a plan, after the most draws
                points, numerators = task.measures.entries(measure)
                shares = quotients(numerators, task.measures.totals[measure : measure + 1])
                favouring[lead > 0].append(float(shares @ task.order.labels(trend.axis, points)))
    if not all(favouring.values()):
        return False
    return bool(np.mean(favouring[True]) > np.mean(favouring[False])) != trend.increasing


def _costs_point_away(task: Task, answer: Answer, trend: Trend) -> bool:
    """Whether the Bayesian costs along that axis alone favour the other way. It spares most solves."""
    cost = next(bayesian_costs(task, answer), None)
    if task.continuous and (cost is None or len(task.observations[trend.axis]) == 1):
        return True  # the answer's own bins cannot tell
    if cost is None or not cost.weights:
        return False
    weights = np.array([list(map(to_float, row)) for row in cost.weights.values()])
    tables = task.measures.floats[list(cost.weights)].reshape(-1, *task.measures.shape)
    others = tuple(1 + place for place in range(len(task.observations)) if place != trend.axis)
    costs = weights.T @ tables.sum(axis=others)[:, task.observations[trend.axis].in_order()]
    costs = np.add.reduceat(costs, np.arange(0, costs.shape[1], 1 + costs.shape[1] // _RUNS), axis=1)

    def cheapest(along: int) -> float:
        best, *later = np.pad(np.cumsum(costs[:, ::along], axis=1), ((0, 0), (1, 0)))
        for prefix in later:
            best = prefix + np.minimum.accumulate(best - prefix)
        return float(best[-1])

    way = 1 if trend.increasing else -1
    return cheapest(-way) < cheapest(way)
