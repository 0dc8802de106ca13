"""Hands restricted programs to HiGHS. Whatever comes back is only a proposal."""

import warnings
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import highspy
import numpy as np

from decidsl.model.rationals import Floats, Mask
from decidsl.optimize.clock import Clock
from decidsl.optimize.sketch import Restricted

# The defaults drop entries under 1e-9 and forgive errors of 1e-7, which is a tenth of a limit in ppm.
_CAREFUL = {
    "small_matrix_value": 1e-12,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}
_LARGEST = 1e14  # HiGHS refuses more


@dataclass(frozen=True, eq=False)
class Vertex:
    solution: Floats
    duals: Floats

    @property
    def overdrawn(self) -> bool:
        return bool(self.solution[-1] > 1e-9)


def best_vertex(restricted: Restricted, clock: Clock) -> Vertex | None:
    """The LP's optimum, unless HiGHS gives up."""
    if not _in_range(restricted):
        return None
    values = cp.Variable(len(restricted.cost), bounds=[np.zeros(len(restricted.cost)), restricted.upper])
    rows = [restricted.matrix @ values <= restricted.right] if len(restricted.right) else []
    problem = cp.Problem(cp.Minimize(restricted.cost @ values), rows)
    if not _solved(problem, clock, presolve="off") or problem.status != cp.OPTIMAL:
        return None
    return Vertex(values.value, np.atleast_1d(rows[0].dual_value) if rows else np.zeros(0))


def best_moves(restricted: Restricted, gap: float, nodes: int, clock: Clock) -> Floats | None:
    """A good solution of the MILP in which every move is made or not, to within `gap` of the cost."""
    moves = len(restricted.to)
    if not moves or not _in_range(restricted):
        return None
    made = cp.Variable(moves, boolean=True)
    rest = len(restricted.cost) - moves
    values = cp.hstack(
        [made, cp.Variable(rest, bounds=[np.zeros(rest), np.append(np.full(rest - 1, np.inf), 0)])]
    )
    problem = cp.Problem(
        cp.Minimize(restricted.cost @ values), [restricted.matrix @ values <= restricted.right]
    )
    # A limit on nodes, unlike one on time, gives the same answer on every run.
    options = {"mip_rel_gap": 0.0, "mip_abs_gap": gap / restricted.scales[0], "mip_max_nodes": nodes}
    solved = _solved(problem, clock, mip_feasibility_tolerance=1e-9, **options)
    return (
        np.round(made.value)
        if solved and problem.solver_stats.extra_stats.primal_solution_status == 2
        else None
    )


class WarmProgram:
    """One LP, solved again and again with fewer decisions allowed.

    A search does so thousands of times, and cvxpy would spend twenty times as long on each.
    """

    def __init__(self, restricted: Restricted) -> None:
        self._restricted, self._highs = restricted, highspy.Highs()
        self._usable = _in_range(restricted)
        for name, value in {**_CAREFUL, "output_flag": False, "presolve": "off"}.items():
            self._highs.setOptionValue(name, value)
        matrix, columns = restricted.matrix, len(restricted.cost)
        self._highs.addVars(columns, np.zeros(columns), restricted.upper)
        self._highs.changeColsCost(columns, np.arange(columns, dtype=np.int32), restricted.cost)
        lower, starts = np.full(len(restricted.right), -np.inf), matrix.indptr[:-1].astype(np.int32)
        self._highs.addRows(
            len(lower),
            lower,
            restricted.right,
            matrix.nnz,
            starts,
            matrix.indices.astype(np.int32),
            matrix.data,
        )
        self._stays = np.ones(len(restricted.shared), dtype=bool)

    def best_vertex(self, allowed: Mask, clock: Clock) -> Vertex | None:
        if not self._usable:
            return None
        restricted, highs = self._restricted, self._highs
        moves = len(restricted.to)
        upper = allowed[restricted.to, restricted.cell].astype(float)
        highs.changeColsBounds(moves, np.arange(moves, dtype=np.int32), np.zeros(moves), upper)
        stays = allowed[restricted.cells.base[restricted.shared], restricted.shared]
        for row in np.flatnonzero(stays != self._stays).tolist():
            highs.changeRowBounds(len(restricted.rows) + row, -np.inf if stays[row] else 1.0, 1.0)
        self._stays = stays
        highs.setOptionValue("time_limit", highs.getRunTime() + min(clock.left, 1e9))
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            highs.clearSolver()
            return None
        found = highs.getSolution()
        return Vertex(np.array(found.col_value), -np.array(found.row_dual))


def _in_range(restricted: Restricted) -> bool:
    numbers = restricted.cost, restricted.matrix.data, restricted.right
    return all((np.abs(part) < _LARGEST).all() for part in numbers) and (restricted.upper > 0).all().item()


def _solved(problem: cp.Problem, clock: Clock, **options: Any) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(cp.HIGHS, warm_start=False, time_limit=min(clock.left, 1e9), **_CAREFUL, **options)
    except (cp.SolverError, ValueError):  # cvxpy raises ValueError for a status that it does not know
        return False
    return bool(problem.status in cp.settings.SOLUTION_PRESENT)
