"""The whole problem for the first objective, with the user's names, for `to_cvxpy` and `export`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import cvxpy as cp
import numpy as np

from decidsl.base.numerals import to_float
from decidsl.model.features import Feature, reject_unsupported
from decidsl.model.task import Task
from decidsl.solve.formulation import Formulation, Group, Terms, formulate
from decidsl.solve.linear.matrices import coefficients
from decidsl.solve.linear.program import Program
from decidsl.solve.spaces.kinds import space_of
from decidsl.solve.spaces.names import plain_names


@dataclass(frozen=True, eq=False)
class Model:
    """`strategy[x, d]` is the probability of decision d at point x. The last axis of X changes fastest.

    For a plan it is a vector, in the order of `export`'s first columns: the share of the paths to a point
    that take an action there.
    """

    problem: cp.Problem
    strategy: cp.Variable


def to_cvxpy(task: Task) -> Model:
    formulation = whole_problem(task)
    return Model(formulation.problem, formulation.variables[0].variable)


def whole_problem(task: Task) -> Formulation:
    """The objective keeps its sign. Limits are divided by their size, to make tolerances relative."""
    reject_unsupported(task, Feature.EXPORT)
    space = space_of(task)
    objective = task.objectives[0]
    program = Program(
        space, objective.quantity.expression, [excess * (1 / excess.size) for excess in task.excesses]
    )
    weights, uses, owners = coefficients(program)
    constants = np.array([to_float(row.constant) for row in program.rows])
    maxima = [f"max{j + 1}" for j in range(len(program.maxima))]
    pieces = [
        _group(maximum.span.text, rows.start, [f"{name}_{piece}" for piece in maximum.names])
        for name, maximum, rows in zip(maxima, program.maxima, program.pieces, strict=True)
    ]
    terms = Terms(constants, uses, owners, list(_limits(task)), pieces, lambda: maxima, -np.inf)
    return formulate(terms, space.unknowns(weights), maximize=objective.sign < 0)


def _limits(task: Task) -> Iterator[Group]:
    """A group for each limit as it is written, with a row for each of its cases."""
    start = 1
    for name, limits in groupby(task.limits, lambda limit: limit.quantity.name):
        names = [f"limit_{limit.quantity.title}" for limit in limits for _ in limit.excesses]
        yield _group(name, start, names)
        start += len(names)


def _group(label: str, start: int, names: list[str]) -> Group:
    return Group(label, slice(start, start + len(names)), lambda: plain_names(names))
