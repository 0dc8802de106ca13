"""The whole problem for the first objective, with the user's names, for `to_cvxpy` and `export`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby

import cvxpy as cp
import numpy as np
from scipy import sparse

from decidsl.base.frozen import frozen
from decidsl.model.features import Feature, reject_unsupported
from decidsl.model.task import Task
from decidsl.solve.finite import FiniteProgram, group
from decidsl.solve.formulation import Formulation, Group, formulate
from decidsl.solve.spaces.kinds import space_of
from decidsl.solve.uncertainty.distributions.base import Distributions
from decidsl.solve.uncertainty.scenarios import set_of


@frozen(eq=False)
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
    """Formulates the task for its first objective, which keeps its sign."""
    reject_unsupported(task, Feature.EXPORT)
    objective = task.objectives[0]
    sets = {m: cases for m in task.rough if isinstance(cases := set_of(m, task), Distributions)}
    finite = FiniteProgram(task, objective.quantity.expression, task.excesses, sets)
    space = space_of(task)
    space = space.at(task, finite.terms) if sets else space
    columns = (
        np.arange(task.outcomes)[:, None] * len(space.measures) + [space.positions[m] for m in finite.used]
    ).ravel()
    placed = sparse.csr_array(
        (np.ones(len(columns)), (np.arange(len(columns)), columns)),
        (len(columns), task.outcomes * len(space.measures)),
    )
    unknowns = space.unknowns(sparse.csr_array(finite.weights @ placed))
    if finite.tables:
        chances = space.chance_rows()
        cells = (cases.cost_rows(task.outcomes) @ chances for cases in finite.tables.values())
        unknowns = replace(unknowns, activities=sparse.vstack([unknowns.activities, *cells], format="csr"))
    return formulate(finite.terms_with(list(_limits(task))), unknowns, maximize=objective.sign < 0)


def _limits(task: Task) -> Iterator[Group]:
    """A group for each limit as it is written, with a row for each of its cases."""
    start = 1
    for name, limits in groupby(task.limits, lambda limit: limit.quantity.name):
        names = [f"limit_{limit.quantity.title}" for limit in limits for _ in limit.excesses]
        yield group(name, start, names)
        start += len(names)
