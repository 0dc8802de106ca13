"""The cvxpy problem, written once: for `solve`, `to_cvxpy` and `export`.

A space supplies the unknowns: for all of X, for some cells, or for the shares of some columns. The objective,
the limits and the worst cases are the same for all of those.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats

Matrix = Any  # dense or sparse
Names = Callable[[], Sequence[str]]  # one for each entry; they are long to spell, and only a file needs them


@frozen(eq=False)
class Variables:
    variable: Any  # a cvxpy variable, or an empty array for none
    names: Names = tuple

    @staticmethod
    def of(name: str, count: int, names: Names = tuple, **attributes: Any) -> "Variables":
        return Variables(cp.Variable(count, name, **attributes) if count else np.zeros(0), names)


@frozen(eq=False)
class Constraints:
    label: str
    constraint: Any
    names: Names = tuple


@frozen(eq=False)
class Unknowns:
    """A space's part of the problem.

    `activities @ strategy` is what the strategy's rates add to each term.
    """

    strategy: Variables
    activities: Matrix  # by term, and entry of the strategy with its last index fastest
    constraints: Sequence[Constraints]
    others: Sequence[Variables] = ()  # that only those constraints use


@frozen(eq=False)
class Group:
    """Some limits, or the pieces of some maxima, which make one constraint."""

    label: str
    rows: slice
    names: Names = tuple


@frozen(eq=False)
class Polytope:
    """The distributions `base + moves @ v`, for all v ≥ 0 with `rows @ v ≤ right`."""

    base: Floats
    moves: Matrix
    rows: Matrix
    right: Floats
    equations: int  # so many of the first rows must be equal


@frozen(eq=False)
class SetGroup:
    """A maximum over a set of distributions. The terms in `rows` are the costs of its cells."""

    label: str
    name: str
    rows: slice
    maximum: int
    polytope: Polytope


@frozen(eq=False)
class Terms:
    """The objective, the limits and the pieces of each maximum, in that order, without their rates."""

    constants: Floats
    uses: Matrix  # the weight of each maximum in each term
    owners: Matrix  # 1 for the maximum that a piece belongs to
    limits: Sequence[Group]
    pieces: Sequence[Group]
    maxima: Names = tuple
    least_maximum: float = 0.0  # 0 where each is counted from the least that it could be
    sets: Sequence[SetGroup] = ()


@frozen(eq=False)
class Formulation:
    problem: cp.Problem
    variables: Sequence[Variables]  # the strategy, the worst cases, and then any others
    constraints: Sequence[Constraints]  # the limits, the pieces, two for each set, and those of the space


def formulate(terms: Terms, unknowns: Unknowns, *, maximize: bool = False, penalty: float = 0) -> Formulation:
    """Writes the cvxpy problem. With a `penalty`, limits may be overrun at that price, so it is feasible."""
    strategy = _flat(unknowns.strategy.variable)
    count = terms.uses.shape[1]
    bounds = [np.full(count, terms.least_maximum), np.full(count, np.inf)]
    worst_case = Variables.of("worst_case", count, terms.maxima, bounds=bounds)
    overrun = Variables.of("overrun", int(penalty > 0), bounds=[np.zeros(1), np.full(1, np.inf)])

    def value(rows: slice) -> Any:
        """The terms in these rows. Each maximum in them is replaced by a variable above all its pieces."""
        return (
            unknowns.activities[rows] @ strategy
            + terms.uses[rows] @ worst_case.variable
            + terms.constants[rows]
        )

    excess = cp.sum(overrun.variable) if penalty else 0
    objective = cp.sum(value(slice(0, 1))) + penalty * excess
    constraints = [
        Constraints(group.label, value(group.rows) <= excess, group.names) for group in terms.limits
    ]
    for group in terms.pieces:
        highest = terms.owners[group.rows] @ worst_case.variable
        constraints.append(Constraints(group.label, value(group.rows) <= highest, group.names))
    prices = []
    for cases in terms.sets:
        price, bounds_on_set = _dual(cases, value(cases.rows), worst_case.variable[cases.maximum])
        prices.append(price)
        constraints += bounds_on_set
    constraints += unknowns.constraints

    for each in constraints:
        each.constraint.label = each.label
    sense = cp.Maximize if maximize else cp.Minimize
    problem = cp.Problem(sense(objective), [each.constraint for each in constraints])
    variables = [unknowns.strategy, worst_case, *prices, *unknowns.others, overrun]
    return Formulation(problem, [each for each in variables if each.variable.size], constraints)


def _dual(cases: SetGroup, costs: Any, worst_case: Any) -> tuple[Variables, list[Constraints]]:
    """Bounds the greatest mean cost in a polytope by the dual of that linear program."""
    polytope, name = cases.polytope, cases.name
    count, moves = polytope.rows.shape
    lowest = np.where(np.arange(count) < polytope.equations, -np.inf, 0)
    price = Variables.of(
        f"{name}_price",
        count,
        lambda: [f"{name}_price{i + 1}" for i in range(count)],
        bounds=[lowest, np.full(count, np.inf)],
    )
    mean = polytope.base @ costs + polytope.right @ price.variable
    priced = polytope.moves.T @ costs <= polytope.rows.T @ price.variable
    return price, [
        Constraints(cases.label, mean <= worst_case, lambda: [f"{name}_worst"]),
        Constraints(f"{cases.label}: moves", priced, lambda: [f"{name}_move{i + 1}" for i in range(moves)]),
    ]


def restricted_terms(constants: Floats, uses: Matrix, owners: Matrix, limits: int) -> Terms:
    """The terms of a problem that only HiGHS reads, of which so many are limits."""
    middle = 1 + limits
    end = len(constants)
    groups = [Group("limits", slice(1, middle))] if limits else []
    return Terms(constants, uses, owners, groups, [Group("pieces", slice(middle, end))] * (middle < end))


def mixture_of(activities: Floats) -> Unknowns:
    """The unknowns of a problem that is restricted to some columns: the share of each in a mixture."""
    count = activities.shape[1]
    shares = Variables.of("share", count, bounds=[np.zeros(count), np.full(count, np.inf)])
    return Unknowns(shares, activities, [Constraints("shares", cp.sum(shares.variable) == 1)])


def _flat(variable: Any) -> Any:
    return variable if variable.ndim == 1 else cp.vec(variable, order="C")
