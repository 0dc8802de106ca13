"""A cvxpy problem as matrices: for a file, and for the node LPs and MILPs that HiGHS solves directly."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.formulation import Formulation


@frozen(eq=False)
class LinearProgram:
    """Minimize cost · v for matrix · v ≤ right, or = where `equal`, and lower ≤ v ≤ upper."""

    cost: Floats
    matrix: sparse.csr_array
    right: Floats
    equal: Mask
    lower: Floats
    upper: Floats
    integer: Mask


def standard_form(formulation: Formulation) -> LinearProgram:
    """The columns and rows are in the formulation's order. A maximized objective comes out negated."""
    problem = formulation.problem
    data = problem.get_problem_data(cp.SCIPY)[0]
    count = len(data["c"])
    columns = _columns(formulation)
    # cvxpy puts the equations first, and otherwise keeps the order.
    kinds = [isinstance(each.constraint, cp.constraints.Equality) for each in formulation.constraints]
    equal = np.repeat(kinds, [each.constraint.size for each in formulation.constraints]).astype(bool)
    parts = [(data[matrix], data[right]) for matrix, right in ("Ab", "Gh") if data[matrix] is not None]
    matrix = sparse.vstack([sparse.csr_array((0, count)), *(part for part, _ in parts)], format="csr")
    right = np.concatenate([np.zeros(0), *(part for _, part in parts)])
    assert len(right) == len(equal) and len(columns) == count
    rows = np.argsort(np.argsort(~equal, kind="stable"))
    integer = np.isin(np.arange(count), data["bool_vars_idx"])
    lower, upper = (
        np.where(integer, end, default if data.get(key) is None else data[key])
        for key, end, default in (("lower_bounds", 0, -np.inf), ("upper_bounds", 1, np.inf))
    )
    matrix = sparse.csr_array(matrix[rows][:, columns])
    matrix.eliminate_zeros()
    return LinearProgram(
        data["c"][columns], matrix, right[rows], equal, lower[columns], upper[columns], integer[columns]
    )


def _columns(formulation: Formulation) -> Indices:
    """cvxpy lays the variables out as they first occur, each with its first index fastest."""
    variables = formulation.problem.variables()
    starts = dict(
        zip((each.id for each in variables), np.cumsum([0, *(each.size for each in variables)]), strict=False)
    )
    places = [
        starts[each.variable.id]
        + np.arange(each.variable.size).reshape(each.variable.shape, order="F").ravel()
        for each in formulation.variables
    ]
    return np.concatenate(places)
