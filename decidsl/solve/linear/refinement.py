"""Iterative refinement of HiGHS's primal values.

Where many rows bind in a chain, each passing mass to the next, the basis is ill-conditioned. HiGHS then
calls a solution optimal that breaks a row by a hundred thousand times its tolerance.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.rationals import Floats
from decidsl.solve.linear import highs
from decidsl.solve.linear.matrices import TINY
from decidsl.solve.linear.scaling import RestrictedLP
from decidsl.solve.linear.standard_form import LinearProgram

_FEW_BINDING = 10  # so few rows make a basis that the exact phase solves at once
_ROUNDS = 3
_KEPT = 1e-11  # a hundredth of the default gap
_ZOOM = 1e4  # more would magnify the rounding of the residuals to HiGHS's tolerance


def refined(restricted: RestrictedLP, vertex: highs.Vertex, clock: Clock) -> highs.Vertex:
    """Solves for the correction, magnified, for as long as some row is broken."""
    if np.count_nonzero(vertex.duals[: len(restricted.rows)]) <= _FEW_BINDING:
        return vertex
    assert restricted.formulation
    if max(np.max(each.constraint.violation()) for each in restricted.formulation.constraints) <= _KEPT:
        return vertex
    lp = restricted.lp
    best = latest = np.clip(vertex.solution, 0, lp.upper)
    for _ in range(_ROUNDS):
        if _violation(lp, best) <= _KEPT:
            break
        lower, upper = -_ZOOM * latest, _ZOOM * (lp.upper - latest) + TINY
        around = replace(lp, right=_ZOOM * (lp.right - lp.matrix @ latest), lower=lower, upper=upper)
        if (step := highs.best_values(around, clock)) is None:
            break
        latest = np.clip(latest + step / _ZOOM, 0, lp.upper)
        best = min(best, latest, key=partial(_violation, lp))
    return replace(vertex, solution=best)


def _violation(lp: LinearProgram, solution: Floats) -> float:
    return float((lp.matrix @ solution - lp.right).max())
