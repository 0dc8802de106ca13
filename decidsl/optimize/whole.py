"""The whole, unmerged program as a cvxpy problem, for users to extend."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from decidsl.model.expression import Expression, Maximum, maxima_within
from decidsl.model.task import Task
from decidsl.numerals import to_float


@dataclass(frozen=True, eq=False)
class Model:
    """`strategy[x, d]` is the probability of decision d at point x. The last axis of X changes fastest."""

    problem: cp.Problem
    strategy: cp.Variable


def to_cvxpy(task: Task) -> Model:
    """The task for its first objective. Limits are divided by their size, to make tolerances relative."""
    shape = task.measures.points, len(task.decisions)
    strategy = cp.Variable(shape, "strategy", **{"nonneg" if task.randomized else "boolean": True})
    objective, table = task.objectives[0], task.measures.floats
    maxima: dict[Maximum, cp.Expression] = {}

    def convex(term: Expression) -> cp.Expression:
        total = cp.Constant(to_float(term.constant))
        if term.weights:
            weights = np.array([list(map(to_float, row)) for row in term.weights.values()])
            total += cp.sum(cp.multiply(table[list(term.weights)].T @ weights, strategy))
        return sum((to_float(c) * maxima[maximum] for maximum, c in term.maxima), total)

    for maximum in reversed(maxima_within([objective.cost, *task.excesses])):
        maxima[maximum] = cp.max(cp.hstack([convex(piece) for piece in maximum.pieces]))
    constraints = [cp.sum(strategy, axis=1) == 1]
    constraints += [convex(excess * (1 / excess.size)) <= 0 for excess in task.excesses]
    if len(task.order.edges):
        lower, upper = task.order.edges.T
        reaches = np.tril(np.ones((shape[1], shape[1])))[:, 1:]
        constraints.append(strategy[lower] @ reaches <= strategy[upper] @ reaches)
    cost = convex(objective.cost)
    return Model(
        cp.Problem(cp.Minimize(cost) if objective.sign > 0 else cp.Maximize(-cost), constraints), strategy
    )
