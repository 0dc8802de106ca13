"""A task's whole program, with the user's names."""

import itertools
import re
import unicodedata
from collections.abc import Iterable

import highspy
import numpy as np
from scipy import sparse

from decidsl import ceilings
from decidsl.model.expression import Expression, maxima_within
from decidsl.model.task import Task
from decidsl.numerals import to_float

_SIGNS = {
    "<=": "upto_",
    ">=": "from_",
    "<": "below_",
    ">": "above_",
    "..": "_to_",
    "-": "minus_",
    "/": "_over_",
}


def named_program(task: Task) -> highspy.HighsLp:
    objective, points, decisions = task.objectives[0], task.measures.points, len(task.decisions)
    maxima = {maximum: j for j, maximum in enumerate(maxima_within([objective.cost, *task.excesses]))}
    cells, width = points * decisions, points * decisions + len(maxima)
    count = len(task.excesses) + sum(len(maximum.pieces) for maximum in maxima)
    ceilings.CELLS.check(cells * (count + 1), objective.figure.span)

    def row(term: Expression, owner: int | None = None) -> sparse.csr_array:
        entries = np.zeros(width)
        for m, weights in term.weights.items():
            entries[:cells] += np.outer(task.measures.floats[m], list(map(to_float, weights))).ravel()
        for maximum, coefficient in term.maxima:
            entries[cells + maxima[maximum]] = to_float(coefficient)
        if owner is not None:
            entries[cells + owner] = -1
        return sparse.csr_array(entries[None])

    terms = [
        (f"limit_{limit.figure.title}", excess * (1 / excess.size), None)
        for limit in task.limits
        for excess in limit.excesses
    ] + [
        (f"max{j + 1}_{name}", piece, j)
        for maximum, j in maxima.items()
        for name, piece in zip(maximum.names, maximum.pieces, strict=True)
    ]
    places = [
        "_".join(labels) for labels in itertools.product(*(_plain(a.labels) for a in task.observations))
    ]
    edges, labels, each = (
        task.order.edges,
        _plain(task.decisions.labels),
        sparse.eye_array(points, format="csr"),
    )
    shares = sparse.kron(each, np.ones((1, decisions)))
    rises = sparse.kron(each[edges[:, 0]] - each[edges[:, 1]], np.triu(np.ones((decisions, decisions)))[1:])
    structure = sparse.vstack([shares, rises], format="csr")
    structure.resize(structure.shape[0], width)
    matrix = sparse.vstack([*(row(term, owner) for _, term, owner in terms), structure], format="csc")
    matrix.eliminate_zeros()

    lp = highspy.HighsLp()
    lp.num_row_, lp.num_col_ = matrix.shape
    lp.a_matrix_.start_, lp.a_matrix_.index_, lp.a_matrix_.value_ = matrix.indptr, matrix.indices, matrix.data
    lp.sense_ = highspy.ObjSense.kMinimize if objective.sign > 0 else highspy.ObjSense.kMaximize
    lp.col_cost_ = row(objective.figure.expression).toarray()[0]
    lp.offset_ = to_float(objective.figure.expression.constant)
    lp.col_lower_ = np.repeat([0, -np.inf], [cells, len(maxima)])
    lp.col_upper_ = np.repeat([1, np.inf], [cells, len(maxima)])
    lp.row_lower_ = np.repeat([-np.inf, 1, -np.inf], [len(terms), points, rises.shape[0]])
    lp.row_upper_ = (
        [to_float(-term.constant) for _, term, _ in terms] + [1.0] * points + [0.0] * rises.shape[0]
    )
    if not task.randomized:
        lp.integrality_ = [highspy.HighsVarType.kInteger] * cells + [highspy.HighsVarType.kContinuous] * len(
            maxima
        )
    lp.col_names_ = _distinct(
        [f"decide_{label}_at_{place}" for place in places for label in labels]
        + [f"max{j + 1}" for j in maxima.values()]
    )
    lp.row_names_ = _distinct(
        _plain(name for name, _, _ in terms)
        + [f"one_decision_at_{place}" for place in places]
        + [f"order_{label}_{places[a]}_then_{places[b]}" for a, b in edges.tolist() for label in labels[1:]]
    )
    return lp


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
