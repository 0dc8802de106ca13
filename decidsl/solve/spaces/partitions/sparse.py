"""The randomized optimum under many limits that each touch a few points, as those of privacy do.

Such limits bind in long chains, so the exact optimum has a different chance at most points, and numbers too
long to work out. HiGHS solves the whole sparse program with a slight margin on each limit. Its chances are
rounded, and the limits and the bound are then checked exactly.
"""

from fractions import Fraction

import numpy as np
from scipy import sparse

from decidsl.base.clock import Clock
from decidsl.base.numerals import to_float
from decidsl.model.measures import Measures
from decidsl.model.rationals import Floats, Mask
from decidsl.solve.formulation import Formulation, formulate, restricted_terms
from decidsl.solve.linear import highs
from decidsl.solve.linear.column_generation import Bound, MasterSolution
from decidsl.solve.linear.matrices import activities_at, chance_unknowns, chances_in, coefficients
from decidsl.solve.linear.program import Program
from decidsl.solve.spaces.partitions.base import Partitions, Region
from decidsl.solve.spaces.partitions.chances import in_decimals

_FEW = 100  # up to so many such limits, the exact optimum is found in about a second
_DIGITS = 15
_ZOOM = 1e3  # magnifies the rows, so that a margin lies above HiGHS's tolerance
_MARGINS = 1e-12, 1e-10, 1e-8  # of each row's size
_LEAST_SIZE = 1e-9
_TAIL = 1e-12  # of the cost's size: the least probability that a point is given
_TAIL_DUALS = 2e-11  # smaller multipliers come from that, and would loosen the bound
_MOST_RAISED = 10**7
_PENALTY = 1e6  # for overrunning the limits by their size, in sizes of the cost


def is_sparse(program: Program) -> bool:
    each = program.measures.each
    if len(each) * 2 < _FEW or not any(measure.is_stateless for measure in each):
        return False
    return sum(all(each[m].is_stateless for m in row.weights) for row in program.rows) > _FEW


def sparse_optimum(space: Partitions, program: Program, gap: Fraction, clock: Clock) -> MasterSolution | None:
    """Solves to within the gap if floats allow it, or refutes. None if no rounding keeps the limits."""
    root = Region.root(space)
    budgets = np.array([to_float(row.budget) for row in program.rows])
    is_limit = np.isin(np.arange(len(budgets)), program.limits)
    sizes = np.where(is_limit & (budgets > 0), budgets.clip(_LEAST_SIZE, 1), 1.0)
    best = None
    for attempt, margin in enumerate(_MARGINS):
        margins = margin * (is_limit if attempt else is_limit & ~_survive_rounding(program))
        formulation = _formulation(space, program, budgets - margins * sizes, sizes)
        if clock.expired or not (vertex := highs.best_vertex(formulation, clock)):
            break
        duals = np.append(1, vertex.duals[: len(sizes) - 1] * sizes[0] / sizes[1:])
        if vertex.infeasible and (farkas := _bound(root, program, np.append(0, duals[1:]))).refutes:
            return MasterSolution(farkas)

        mixture = in_decimals(
            space, chances_in(vertex.solution, space.measures.points, space.decisions), _DIGITS
        )
        if (cost := program.cost_of_mixture(mixture)) is None:
            continue
        bound = _bound(root, program, np.where(duals > _TAIL_DUALS * sizes[0], duals, 0))
        if cost - bound.column.cost > gap * abs(cost):
            bound = max(bound, _bound(root, program, duals), key=lambda each: each.column.cost)
        if best is None or best.cost is None or cost - bound.column.cost < best.cost - best.bound.column.cost:
            best = MasterSolution(bound, mixture, cost, rounded=True)
        activity = to_float(cost + program.rows[0].budget)
        if cost - bound.column.cost <= gap * abs(cost) or activity > sizes[0] / 100:
            break
        sizes[0] = max(activity, _LEAST_SIZE)  # a small cost needs its own scale
    return best


def _formulation(space: Partitions, program: Program, budgets: Floats, sizes: Floats) -> Formulation:
    weights, uses, owners = (sparse.diags_array(_ZOOM / sizes) @ part for part in coefficients(program))
    activities = activities_at(
        sparse.csr_array(weights), _with_heavier_tails(space.measures, _TAIL * sizes[0])
    )
    unknowns, at_first = chance_unknowns(
        activities, space.decisions, space.rows(np.arange(space.measures.points))
    )
    constants = np.append(0, (at_first - _ZOOM * budgets / sizes)[1:])
    return formulate(
        restricted_terms(constants, uses, owners, len(program.limits)), unknowns, penalty=_PENALTY
    )


def _with_heavier_tails(measures: Measures, least: float) -> sparse.csr_array:
    """The measures with tiny probabilities raised in proportion, so that HiGHS does not decide at random."""
    table = measures.float_rows()
    rows = [row for row, measure in enumerate(measures.each) if not measure.is_stateless]
    if not rows or len(rows) * measures.points > _MOST_RAISED:
        return table
    logs = np.array([measures.logs(row) for row in rows])
    peaks = logs.max(axis=0)
    added = np.nan_to_num(np.exp(logs - peaks) * (least - np.exp(peaks)).clip(0))
    places = sparse.csr_array((np.ones(len(rows)), (rows, range(len(rows)))), (len(measures), len(rows)))
    return sparse.csr_array(table + places @ sparse.csr_array(added))


def _bound(root: Region, program: Program, duals: Floats) -> Bound:
    return root.bound(program, program.exact_duals(duals))


def _survive_rounding(program: Program) -> Mask:
    """The rows that rounding keeps with no margin: they compare the strategy's chances, with weights of 1."""
    each = program.measures.each
    return np.array(
        [
            all(each[m].total == 1 and all(w in (0, 1) for w in row) for m, row in limit.weights.items())
            for limit in program.rows
        ]
    )
