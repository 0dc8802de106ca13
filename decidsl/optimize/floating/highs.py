"""The calls to HiGHS: an LP or a MILP through cvxpy, and an LP that stays warm for a search."""

import warnings
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import highspy
import numpy as np

from decidsl.model.rationals import Floats, Mask
from decidsl.optimize.clock import Clock
from decidsl.optimize.floating.scaling import RestrictedLP
from decidsl.optimize.program import LinearProgram

# The defaults drop entries under 1e-9 and forgive errors of 1e-7, which is a tenth of a limit in ppm.
_CAREFUL = {
    "small_matrix_value": 1e-12,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}
SLACK = 1e-9  # ten of those tolerances: a scaled value within this of a bound is on it
_FOREVER = 1e9  # seconds; HiGHS's time limit must be finite
_LARGEST = 1e14  # HiGHS refuses more


@dataclass(frozen=True, eq=False)
class Vertex:
    solution: Floats
    duals: Floats

    @property
    def infeasible(self) -> bool:
        return bool(self.solution[-1] > SLACK)


def best_vertex(lp: LinearProgram, clock: Clock) -> Vertex | None:
    """The LP's optimum, unless HiGHS gives up."""
    if not _in_range(lp):
        return None
    values = cp.Variable(len(lp.cost), bounds=[np.zeros(len(lp.cost)), lp.upper])
    rows = [lp.matrix @ values <= lp.right] if len(lp.right) else []
    problem = cp.Problem(cp.Minimize(lp.cost @ values), rows)
    if not _solved(problem, clock, presolve="off") or problem.status != cp.OPTIMAL:
        return None
    return Vertex(values.value, np.atleast_1d(rows[0].dual_value) if rows else np.zeros(0))


def best_moves(lp: LinearProgram, gap: float, nodes: int, clock: Clock) -> Floats | None:
    """A good solution of the MILP in which every move is made or not, to within `gap` of the cost."""
    moves = len(lp.to)
    if not moves or not _in_range(lp):
        return None
    made = cp.Variable(moves, boolean=True)
    rest = len(lp.cost) - moves
    values = cp.hstack(
        [made, cp.Variable(rest, bounds=[np.zeros(rest), np.append(np.full(rest - 1, np.inf), 0)])]
    )
    problem = cp.Problem(cp.Minimize(lp.cost @ values), [lp.matrix @ values <= lp.right])
    # A limit on nodes, unlike one on time, gives the same answer on every run.
    options = {"mip_rel_gap": 0.0, "mip_abs_gap": gap, "mip_max_nodes": nodes}
    solved = _solved(problem, clock, mip_feasibility_tolerance=SLACK, **options)
    return (
        np.round(made.value)
        if solved and problem.solver_stats.extra_stats.primal_solution_status == 2
        else None
    )


class WarmProgram:
    """One LP, solved again and again with fewer decisions allowed.

    A search does so thousands of times, and cvxpy would spend twenty times as long on each.
    """

    def __init__(self, restricted: RestrictedLP) -> None:
        self._restricted, self._highs, lp = restricted, highspy.Highs(), restricted.lp
        self._usable = _in_range(lp)
        for name, value in {**_CAREFUL, "output_flag": False, "presolve": "off"}.items():
            self._highs.setOptionValue(name, value)
        matrix, columns = lp.matrix, len(lp.cost)
        self._highs.addVars(columns, np.zeros(columns), lp.upper)
        self._highs.changeColsCost(columns, np.arange(columns, dtype=np.int32), lp.cost)
        lower, starts = np.full(len(lp.right), -np.inf), matrix.indptr[:-1].astype(np.int32)
        indices = matrix.indices.astype(np.int32)
        self._highs.addRows(len(lower), lower, lp.right, matrix.nnz, starts, indices, matrix.data)
        self._stays = np.ones(len(lp.shared), dtype=bool)

    def best_vertex(self, allowed: Mask, clock: Clock) -> Vertex | None:
        if not self._usable:
            return None
        restricted, lp, highs = self._restricted, self._restricted.lp, self._highs
        moves = len(lp.to)
        upper = allowed[lp.to, lp.cell].astype(float)
        highs.changeColsBounds(moves, np.arange(moves, dtype=np.int32), np.zeros(moves), upper)
        stays = allowed[restricted.cells.base[lp.shared], lp.shared]
        for row in np.flatnonzero(stays != self._stays).tolist():
            highs.changeRowBounds(len(restricted.rows) + row, -np.inf if stays[row] else 1.0, 1.0)
        self._stays = stays
        highs.setOptionValue("time_limit", highs.getRunTime() + min(clock.left, _FOREVER))
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            highs.clearSolver()
            return None
        found = highs.getSolution()
        return Vertex(np.array(found.col_value), -np.array(found.row_dual))


def _in_range(lp: LinearProgram) -> bool:
    numbers = lp.cost, lp.matrix.data, lp.right
    return all((np.abs(part) < _LARGEST).all() for part in numbers) and (lp.upper > 0).all().item()


def _solved(problem: cp.Problem, clock: Clock, **options: Any) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(
                cp.HIGHS, warm_start=False, time_limit=min(clock.left, _FOREVER), **_CAREFUL, **options
            )
    except (cp.SolverError, ValueError):  # cvxpy raises ValueError for a status that it does not know
        return False
    return bool(problem.status in cp.settings.SOLUTION_PRESENT)
