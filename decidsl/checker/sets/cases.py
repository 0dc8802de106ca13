"""A proof by cases, for deterministic strategies against a set of distributions.

Such a strategy gives each cell one of a few costs. Then one of the set's linear terms is at most its worst
case, and every term is convex. So a rival is also a rival with that term in the place of the maximum.
"""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from typing import Any

from ..fields import expect, get, require
from ..measures import Measure
from ..task import Rivals
from ..terms import Rates, Term
from .distributions import Distributions, LinearBound


def cases(rivals: Rivals, proof: Any) -> Iterator[tuple[Rivals, Any]]:
    """Rivals of which some exist if these do, each with the proof that none does."""
    j = get(proof, "maximum", int)
    found = rivals.task.sets.get(j)
    bounds = []
    if isinstance(found, Distributions) and (costs := found.by_outcome()):
        bounds = found.linear_bounds(costs)
    require(bounds and not rivals.task.space.randomized, "this maximum cannot be taken by cases")
    proofs = get(proof, "cases", list)
    expect(
        len(proofs) == len(bounds) and all(type(each) is dict for each in proofs), "each case needs one proof"
    )
    return ((in_place(rivals, j, bound), each) for bound, each in zip(bounds, proofs, strict=True))


def in_place(rivals: Rivals, j: int, bound: LinearBound) -> Rivals:
    task = rivals.task
    constant, tables = bound
    measures = task.model.measures.copy()
    rates: Rates = {}
    for weights, costs in tables:
        if total := sum(weights):
            rates |= {(len(measures), outcome): cost * total for outcome, cost in enumerate(costs) if cost}
            measures.append(Measure("", range(len(weights)), weights))
    linear = Term(constant, rates)

    def replaced(term: Term) -> Term:
        others = {other: c for other, c in term.maxima.items() if other != j}
        return (
            Term(term.constant, term.rates, others).plus(term.maxima[j], linear) if j in term.maxima else term
        )

    space = copy(task.space)
    space.model = replace(task.model, measures=measures)
    maxima = [list(map(replaced, pieces)) for pieces in task.maxima]
    sets = {other: each for other, each in task.sets.items() if other != j}
    task = replace(task, model=space.model, space=space, maxima=maxima, sets=sets)
    return Rivals(task, list(map(replaced, rivals.excesses)), rivals.goal and replaced(rivals.goal))
