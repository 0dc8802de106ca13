"""The linear program for all of X and the first objective, with the user's names, in cvxpy or HiGHS."""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import cvxpy as cp
import highspy
import numpy as np
from scipy import sparse

from decidsl.base import ceilings
from decidsl.base.diagnostics import error
from decidsl.base.numerals import to_float
from decidsl.model.task import Task
from decidsl.solve.linear.matrices import Cells, LinearProgram, coefficients, linear_program
from decidsl.solve.linear.program import Program
from decidsl.solve.spaces import space_of
from decidsl.solve.spaces.plans.program import flow_program

_SIGNS = {
    "<=": "upto_",
    ">=": "from_",
    "<": "below_",
    ">": "above_",
    "..": "_to_",
    "-": "minus_",
    "/": "_over_",
}


@dataclass(frozen=True, eq=False)
class Model:
    """`strategy[x, d]` is the probability of decision d at point x. The last axis of X changes fastest.

    For a plan it is a vector, in the order of `export`'s first columns: the share of the paths to a point
    that take an action there.
    """

    problem: cp.Problem
    strategy: cp.Variable


def to_cvxpy(task: Task) -> Model:
    """Each maximum is a `cp.max`, so that the objective and every limit depend on `strategy` alone."""
    if task.plans:
        return _plan_model(task)
    program, shape = _as_stated(task), (task.measures.points, len(task.decisions))
    strategy = cp.Variable(shape, "strategy", **{"nonneg" if task.randomized else "boolean": True})
    table, weights = program.space.measures.floats, coefficients(program)[0]
    chances = cp.vec(strategy, order="F")
    maxima: dict[int, cp.Expression] = {}

    def term(r: int) -> cp.Expression:
        row, own = program.rows[r], weights[[r]].toarray().reshape(shape[1], -1)
        used = list(row.weights)
        linear = (own[:, used] @ table[used]).ravel() @ chances + to_float(row.constant)
        return sum((to_float(c) * maxima[j] for j, c in row.uses.items()), linear)

    for j, pieces in reversed(list(enumerate(program.pieces))):
        maxima[j] = cp.max(cp.hstack(list(map(term, pieces))))
    constraints = [cp.sum(strategy, axis=1) == 1, *(term(r) <= 0 for r in program.limits)]
    if (rows := program.space.rows(np.arange(shape[0]))) is not None:
        constraints.append(rows @ chances <= 0)
    sense = cp.Minimize if task.objectives[0].sign > 0 else cp.Maximize
    return Model(cp.Problem(sense(term(0)), constraints), strategy)


def _plan_model(task: Task) -> Model:
    program = _as_stated(task)
    flows = flow_program(task, program, _plain)
    shares, others = cp.Variable(flows.shares, "strategy", nonneg=True), flows.matrix.shape[1] - flows.shares
    parts = [shares, *([cp.Variable(flows.maxima, "maxima")] if flows.maxima else [])]
    parts += [cp.Variable(others - flows.maxima, "picks", boolean=True)] if others > flows.maxima else []
    columns, equal = cp.hstack(parts), flows.lower == flows.upper
    cost = flows.matrix[[0]].toarray()[0] @ columns + to_float(program.cost.constant)
    constraints = [flows.matrix[np.flatnonzero(equal)] @ columns == flows.upper[equal]]
    if len(rest := np.flatnonzero(~equal)[1:]):
        constraints.append(flows.matrix[rest] @ columns <= flows.upper[rest])
    return Model(
        cp.Problem((cp.Minimize if task.objectives[0].sign > 0 else cp.Maximize)(cost), constraints), shares
    )


def _named_plan(task: Task) -> highspy.HighsLp:
    program = _as_stated(task)
    flows, (maxima, terms) = flow_program(task, program, _plain), _term_names(task, program)
    named, names = _started(task, program, flows.matrix[1:].tocsc()), flows.column_names
    runs = [flows.shares, flows.maxima, len(names) - flows.shares - flows.maxima]
    named.col_cost_ = flows.matrix[[0]].toarray()[0]
    named.col_lower_, named.col_upper_ = np.repeat([0, -np.inf, 0], runs), np.repeat([1, np.inf, 1], runs)
    named.row_lower_, named.row_upper_ = flows.lower[1:], flows.upper[1:]
    if not task.randomized:
        kinds = highspy.HighsVarType
        named.integrality_ = [kinds.kContinuous] * sum(runs[:2]) + [kinds.kInteger] * runs[2]
    named.col_names_ = _distinct([*names[: runs[0]], *maxima, *names[sum(runs[:2]) :]])
    named.row_names_ = _distinct(terms + flows.row_names)
    return named


def _started(task: Task, program: Program, matrix: sparse.csc_array) -> highspy.HighsLp:
    named = highspy.HighsLp()
    named.num_row_, named.num_col_ = matrix.shape
    held = named.a_matrix_
    held.start_, held.index_, held.value_ = matrix.indptr, matrix.indices, matrix.data
    named.sense_ = highspy.ObjSense.kMinimize if task.objectives[0].sign > 0 else highspy.ObjSense.kMaximize
    named.offset_ = to_float(program.cost.constant)
    return named


def named_program(task: Task) -> highspy.HighsLp:
    if task.plans:
        return _named_plan(task)
    program, objective, points = _as_stated(task), task.objectives[0], task.measures.points
    chances, maxima, terms = points * len(task.decisions), len(program.maxima), len(program.rows) - 1
    ceilings.CELLS.check(chances * len(program.rows), objective.figure.span)
    lp = _unaggregated(program)
    by_point = np.append(np.argsort(lp.cell, kind="stable"), np.arange(chances, chances + maxima))
    named = _started(task, program, lp.matrix.tocsc()[:, by_point])
    named.col_cost_ = lp.cost[by_point]
    named.col_lower_, named.col_upper_ = np.repeat([0, -np.inf], [chances, maxima]), lp.upper
    named.row_lower_ = np.repeat([-np.inf, 1, -np.inf], [terms, points, len(lp.right) - terms - points])
    named.row_upper_ = lp.right
    if not task.randomized:
        kinds = highspy.HighsVarType
        named.integrality_ = [kinds.kInteger] * chances + [kinds.kContinuous] * maxima
    named.col_names_, named.row_names_ = _names(task, program)
    return named


def _as_stated(task: Task) -> Program:
    """The objective keeps its sign. Limits are divided by their size, to make tolerances relative."""
    if task.continuous:
        message = "a `continuous` observation has no one program, as its edges are picked while solving"
        raise error(task.continuous.span, message, "list the edges instead, as in `bins -5..5 step 0.1`")
    if task.shape:
        hint = "remove this line to get the program for all partitions, or use `decidsl solve`"
        raise error(
            task.shape.span, "a rule of this shape is found by a scan, so it has no linear program", hint
        )
    if (first := task.objectives[0]).ratio:
        hint = "use `decidsl solve`; or, for one level b of A / B, write the objective as `A - b * B`"
        raise error(first.figure.span, "a ratio takes a series of linear programs, not one", hint)
    excesses = [excess * (1 / excess.size) for excess in task.excesses]
    return Program(space_of(task), task.objectives[0].figure.expression, excesses)


def _unaggregated(program: Program) -> LinearProgram:
    """Each point is a cell with no base, and each epigraph variable is its maximum itself."""
    space, points = program.space, program.space.measures.points
    base, allowed = np.full(points, space.decisions), np.ones((space.decisions, points), dtype=bool)
    cells = Cells(space.measures.floats, base, allowed, space.rows(np.arange(points)))
    weights, uses, owns = coefficients(program)
    right = np.array([to_float(-row.constant) for row in program.rows[1:]])
    return linear_program(weights, (uses - owns).toarray(), right, cells)


def _names(task: Task, program: Program) -> tuple[list[str], list[str]]:
    """Of the columns, and of the rows."""
    places = list(map("_".join, itertools.product(*(_plain(axis.labels) for axis in task.observations))))
    labels, (maxima, terms) = _plain(task.decisions.labels), _term_names(task, program)
    columns = [f"decide_{label}_at_{place}" for place in places for label in labels] + maxima
    rows = terms + [f"one_decision_at_{place}" for place in places]
    return _distinct(columns), _distinct(rows + program.space.row_names(places, labels))


def _term_names(task: Task, program: Program) -> tuple[list[str], list[str]]:
    """Of the maxima, and of the rows of the limits and the pieces."""
    maxima = {f"max{j + 1}": m for j, m in enumerate(program.maxima)}
    terms = [f"limit_{limit.figure.title}" for limit in task.limits for _ in limit.excesses]
    terms += [f"{name}_{piece}" for name, maximum in maxima.items() for piece in maximum.names]
    return list(maxima), _plain(terms)


def _plain(texts: Iterable[str]) -> list[str]:
    """Both formats allow only short ASCII names with few signs."""
    spelt = (re.sub(r"<=|>=|\.\.|[<>/-]", lambda sign: _SIGNS[sign[0]], text) for text in texts)
    bare = (unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode() for text in spelt)
    return [re.sub(r"[^A-Za-z0-9.]+", "_", text).strip("_")[:60] or "label" for text in bare]


def _distinct(names: list[str]) -> list[str]:
    taken: dict[str, None] = {}
    for position, name in enumerate(names):
        name = name[:200]
        while name in taken:
            name += f"_{position + 1}"
        taken[name] = None
    return list(taken)
