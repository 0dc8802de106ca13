"""The calls to HiGHS: an LP through cvxpy, and for a search, warm LPs and MILPs that start from a guess."""

import threading
import warnings
from dataclasses import replace
from typing import Any

import cvxpy as cp
import highspy
import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.formulation import Formulation
from decidsl.solve.linear.scaling import RestrictedLP
from decidsl.solve.linear.standard_form import LinearProgram

# The defaults drop entries under 1e-9 and forgive errors of 1e-7, which is a tenth of a limit in ppm.
_CAREFUL = {
    "small_matrix_value": 1e-12,
    "primal_feasibility_tolerance": 1e-10,
    "dual_feasibility_tolerance": 1e-10,
}
# An ill-conditioned basis may defeat HiGHS's own scaling, or else the dual simplex method.
_ATTEMPTS: tuple[dict[str, int], ...] = {}, {"simplex_scale_strategy": 0}, {"simplex_strategy": 4}
# On a core of a few dozen moves, these would take longer than the nodes that they save.
_LEAN = {
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_detect_symmetry": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
}
SLACK = 1e-9  # ten of those tolerances: a scaled value within this of a bound is on it
_FOREVER = 1e9  # seconds; HiGHS's time limit must be finite


@frozen(eq=False)
class Vertex:
    solution: Floats
    duals: Floats

    @property
    def infeasible(self) -> bool:
        return bool(self.solution[-1] > SLACK)


def best_vertex(formulation: Formulation, clock: Clock) -> Vertex | None:
    """Solves the cvxpy problem, and reads its primal and dual values. None if HiGHS gives up."""
    problem = formulation.problem
    if not any(_solved(problem, clock, presolve="off", **options) for options in _ATTEMPTS):
        return None
    duals = [np.ravel(each.constraint.dual_value) for each in formulation.constraints]
    values = [np.ravel(each.variable.value) for each in formulation.variables]
    return Vertex(np.concatenate(values), np.concatenate([np.zeros(0), *duals]))


def best_values(lp: LinearProgram, clock: Clock) -> Floats | None:
    """The optimum of an LP that is no task's: a correction, or a search among multipliers."""
    for options in _ATTEMPTS:
        highs = _loaded(lp, np.ones(len(lp.right), dtype=bool), presolve="off", **options)
        highs.setOptionValue("time_limit", min(clock.left, _FOREVER))
        highs.run()
        if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            return np.array(highs.getSolution().col_value)
    return None


def best_moves(
    restricted: RestrictedLP, known: Floats, columns: Indices, gap: float, nodes: int, clock: Clock
) -> Floats | None:
    """A solution in which every move is made or not, and only these columns differ from the known one.

    It is within `gap` of the best such, unless the nodes run out. A limit on nodes, unlike one on time,
    gives the same answer on every run.
    """
    lp = restricted.lp
    solution = known.copy()
    solution[columns] = 0
    matrix = lp.matrix[:, columns]
    moves = columns[columns < len(restricted.moves)]
    right = lp.right - lp.matrix @ solution
    part = replace(
        lp,
        cost=lp.cost[columns],
        matrix=matrix,
        right=right,
        lower=lp.lower[columns],
        upper=lp.upper[columns],
    )
    highs = _milp(part, np.diff(matrix.indptr) > 0, known[moves], gap, mip_max_nodes=nodes, **_LEAN)
    highs.setOptionValue("time_limit", min(clock.left, _FOREVER))
    highs.run()
    if highs.getInfo().primal_solution_status != highspy.kSolutionStatusFeasible:
        return None
    solution[columns] = highs.getSolution().col_value
    solution[moves] = np.round(solution[moves])
    return solution


class BackgroundMILP:
    """Runs HiGHS in a thread, where it needs Python's lock only to report. No moves is its first guess."""

    def __init__(self, restricted: RestrictedLP, gap: float, clock: Clock) -> None:
        self.solutions: list[Floats] = []  # each better than the one before
        self.bound = -np.inf
        self._stopped = False
        if restricted.formulation:
            lp = restricted.lp
            rigid = replace(lp, upper=np.append(lp.upper[:-1], 0))  # no limit may be broken
            highs = _milp(rigid, np.ones(len(lp.right), dtype=bool), np.zeros(len(restricted.moves)), gap)
            highs.setOptionValue("time_limit", min(clock.left, _FOREVER))
            threading.Thread(target=self._run, args=(highs,), name="HiGHS").start()

    def stop(self) -> None:
        """Does not wait: HiGHS ends when it next reports."""
        self._stopped = True

    def _run(self, highs: highspy.Highs) -> None:
        def improved(event: Any) -> None:
            self.solutions.append(np.array(event.data_out.mip_solution))

        def paused(event: Any) -> None:
            self.bound = event.data_out.mip_dual_bound
            event.interrupt(self._stopped)

        highs.cbMipImprovingSolution.subscribe(improved)
        highs.cbMipInterrupt.subscribe(paused)
        highs.run()
        if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            self.solutions.append(np.array(highs.getSolution().col_value))
            self.bound = highs.getInfo().mip_dual_bound


def _milp(lp: LinearProgram, rows: Mask, guess: Floats, gap: float, **options: Any) -> highspy.Highs:
    highs = _loaded(lp, rows, mip_rel_gap=0.0, mip_abs_gap=gap, mip_feasibility_tolerance=SLACK, **options)
    moves = np.arange(len(guess), dtype=np.int32)
    highs.changeColsIntegrality(len(moves), moves, np.ones(len(moves), dtype=np.uint8))
    highs.setSolution(len(moves), moves, guess)
    return highs


class WarmProgram:
    """One LP, solved again and again with fewer decisions allowed.

    A search does so thousands of times, and cvxpy would spend twenty times as long on each.
    """

    def __init__(self, restricted: RestrictedLP) -> None:
        lp = restricted.lp
        moves = restricted.moves
        first = len(restricted.rows)
        self.pivots = 0
        # A cell with one move needs no row to add them up: its column's bounds do.
        several = np.bincount(moves.cell)[moves.shared] > 1
        self._kept = np.ones(len(lp.right), dtype=bool)
        self._kept[first : first + len(several)] = several
        self._highs = _loaded(lp, self._kept, presolve="off")
        count = len(restricted.cells.base)
        cells = moves.shared[several]
        self._first = first
        self._moves = moves.to * count + moves.cell
        self._sources = restricted.cells.base[moves.cell] * count + moves.cell
        self._bases = restricted.cells.base[cells] * count + cells
        self._alone = ~np.isin(moves.cell, cells)
        self._lower = np.zeros(len(moves), dtype=bool)
        self._upper = np.ones(len(moves), dtype=bool)
        self._stays = np.ones(len(cells), dtype=bool)

    def least_cost(self, allowed: Mask, clock: Clock) -> float | None:
        """None if HiGHS gives up."""
        if clock.expired:
            return None
        highs = self._highs
        flat = allowed.ravel()
        lower = self._alone & ~flat[self._sources]
        upper = flat[self._moves]
        stays = flat[self._bases]
        changed = np.flatnonzero((lower != self._lower) | (upper != self._upper))
        highs.changeColsBounds(len(changed), changed, lower[changed], upper[changed])
        for row in np.flatnonzero(stays != self._stays).tolist():
            highs.changeRowBounds(self._first + row, -np.inf if stays[row] else 1.0, 1.0)
        self._lower, self._upper, self._stays = lower, upper, stays
        highs.setOptionValue("time_limit", highs.getRunTime() + min(clock.left, _FOREVER))
        highs.run()
        self.pivots += highs.getInfoValue("simplex_iteration_count")[1]
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            highs.clearSolver()
            return None
        return float(highs.getObjectiveValue())

    def vertex(self) -> Vertex:
        """Where the last cost was reached."""
        found = self._highs.getSolution()
        duals = np.zeros(len(self._kept))
        duals[self._kept] = found.row_dual
        return Vertex(np.array(found.col_value), -duals)


class MasterLP:
    """Solves small dense master problems. A search among plans has thousands, so they bypass cvxpy."""

    def __init__(self) -> None:
        self._highs = _configured(presolve="off")

    def solve(
        self, terms: Floats, shares: int, budgets: Floats, limits: slice, penalty: float
    ) -> Vertex | None:
        """Minimizes the first row of `terms` with the others within their budgets. None if HiGHS gives up.

        The first `shares` columns sum to 1. A last column lets the `limits` be overrun at the `penalty`.
        """
        rows = len(terms)
        columns = terms.shape[1] + 1
        highs = self._highs
        matrix = np.zeros((rows + 1, columns))
        matrix[:rows, :-1] = terms
        matrix[rows, :shares] = 1
        matrix[0, -1] = penalty
        matrix[limits, -1] = -1
        starts = np.arange(0, rows * columns + 1, columns, dtype=np.int32)
        places = np.tile(np.arange(columns, dtype=np.int32), rows)
        sizes = columns, rows, rows * columns, int(highspy.MatrixFormat.kRowwise), 1, 0.0
        sides = np.append(np.full(rows - 1, -np.inf), 1), np.append(budgets, 1)
        bounds = (np.zeros(columns), np.full(columns, np.inf))
        continuous = np.zeros(columns, dtype=np.int32)
        highs.passModel(*sizes, matrix[0], *bounds, *sides, starts, places, matrix[1:].ravel(), continuous)
        # The rows are scaled already, but HiGHS's own way may succeed where that fails.
        for scaling in 0, 2:
            highs.setOptionValue("simplex_scale_strategy", scaling)
            highs.run()
            if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
                found = highs.getSolution()
                return Vertex(np.array(found.col_value), -np.array(found.row_dual))
            highs.clearSolver()
        return None


def _configured(**options: Any) -> highspy.Highs:
    highs = highspy.Highs()
    for name, value in {"output_flag": False, **_CAREFUL, **options}.items():
        highs.setOptionValue(name, value)
    return highs


def _loaded(lp: LinearProgram, rows: Mask, **options: Any) -> highspy.Highs:
    highs = _configured(**options)
    matrix = lp.matrix[np.flatnonzero(rows)]
    columns = len(lp.cost)
    highs.addVars(columns, lp.lower, lp.upper)
    highs.changeColsCost(columns, np.arange(columns, dtype=np.int32), lp.cost)
    lower = np.full(matrix.shape[0], -np.inf)
    starts = matrix.indptr[:-1].astype(np.int32)
    indices = matrix.indices.astype(np.int32)
    highs.addRows(len(lower), lower, lp.right[rows], matrix.nnz, starts, indices, matrix.data)
    return highs


def _solved(problem: cp.Problem, clock: Clock, **options: Any) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve(
                cp.HIGHS, warm_start=False, time_limit=min(clock.left, _FOREVER), **_CAREFUL, **options
            )
    except (cp.SolverError, ValueError):  # cvxpy raises ValueError for a status that it does not know
        return False
    return bool(problem.status == cp.OPTIMAL)
