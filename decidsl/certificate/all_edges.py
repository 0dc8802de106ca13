"""Proves again, in ball arithmetic, that a certificate's bounds hold for all edges of its continuous axis.

The checker has proven them for the listed bins. docs/continuous.md says what is added to that.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from decidsl import checker
from decidsl.base.precision import working_precision
from decidsl.certificate.certified_laws import AllEdges, certified_edges
from decidsl.certificate.writer import Record
from decidsl.checker import Checked, expect, get, require
from decidsl.data.densities import density_of
from decidsl.data.laws import LAWS
from decidsl.data.laws.special import ball
from decidsl.model.axes import bin_labels
from decidsl.model.continuous import Density, Edges
from decidsl.model.expression import ONE, ZERO, Expression, linear
from decidsl.model.rationals import Integers, Rationals
from decidsl.solve.spaces.edges.lines import Line, by_line, lines_from
from decidsl.solve.spaces.edges.pricing import PRECISION, Pricing, mass

_ROUNDING = Fraction(
    1, 2**30
)  # of a bin's probability: its law's table has 32 sure bits, and so has its piece
_FINER, _TRIES = 10**4, 25  # each try charges a bin so many times less than the one before


def check_all_edges(certificate: Record, checked: Checked) -> AllEdges:
    task = checked.task
    record = certificate["task"]
    assert task.continuous is not None
    edges, named = certified_edges(certificate), certified_edges(certificate, "named")
    labels = list(task.axes.values())[task.continuous]
    shape = [len(axis_labels) for axis_labels in task.axes.values()]
    common = checker.common_step([ONE, *edges]).denominator
    spelt = bin_labels(Rationals(np.array([int(edge * common) for edge in edges], dtype=object), common))
    require(tuple(labels) == spelt and set(named) <= set(edges), "the edges are not those of the bins")
    tables = {
        m: by_line(np.array(values, dtype=object), shape, task.continuous)
        for m, values in enumerate(checked.tables.values)
    }
    densities = {m: list(map(_density, get(record["measures"][m], "laws", list))) for m in tables}
    lines_each = {len(laws) for laws in densities.values()}
    expect(lines_each == {task.points // len(labels)}, "`laws` must cover the other observations")
    for m, table in tables.items():
        follows = all(
            _follows(row, density, edges, named) for row, density in zip(table, densities[m], strict=True)
        )
        require(follows, f"p(x | {task.measures[m]}) is not what its law gives these bins")

    lines = lines_from(tables, densities, edges, named)
    direction = sum(1 if rises else -1 for axis, rises in task.order if axis == task.continuous)
    expect(sum(axis == task.continuous for axis, _ in task.order) <= 1, "an axis has two directions")
    pricing = Pricing([density for laws in densities.values() for density in laws], named, direction)
    space = checker.space_of(task, checked.tables)
    excesses = [limit.excess for limit in task.limits]
    for objective, claim, proof in zip(task.objectives, checked.claims, certificate["claims"], strict=False):
        nodes = get(proof, "proof", list)
        require(bool(nodes), "a claim for all edges needs multipliers")
        root = get(nodes[0], "multipliers", dict)
        goal, ceiling = checker.to_beat(objective, claim.bound)
        scored = get(root, "objective", int)
        bottom = objective.given and _linear(objective.given, len(task.decisions))
        require(not bottom or bottom.constant >= 0, "an objective's `given` could be negative at other edges")
        rivals = checker.Rivals(task, checked.tables, space, goal, excesses, ceiling)
        cost = _linear(checker.lagrangian(rivals, checker.index(scored, 2), root), len(task.decisions))
        proven = _reaches(pricing, lines, cost, ceiling if scored else ZERO, strictly=not scored)
        name = list(task.axes)[task.continuous]
        require(proven, f"the multipliers do not prove the claim for all edges of `{name}`")
        excesses = [*excesses, objective.worse_than(claim.value or ZERO)]
    return AllEdges(
        list(task.axes)[task.continuous], dict(zip(task.measures, densities.values(), strict=True)), named
    )


def _density(record: Any) -> Density:
    expect(isinstance(record, list) and bool(record) and type(record[0]) is str, "a law needs its name")
    law = LAWS.get(record[0])
    expect(bool(law and not law.counts), f"there is no law `{record[0][:20]}` with a density")
    assert law
    density = density_of(law, list(map(checker.number, checker.row_of(record, 1 + len(law.parameters))[1:])))
    expect(density.spread > 0, "a law has no spread")
    return density


def _follows(row: Integers, density: Density, edges: Edges, named: Edges) -> bool:
    """Whether, between named edges, a line's table is a multiple of the law's, but for rounding."""
    bins = list(pairwise([None, *edges, None]))
    starts = [0, *(edges.index(edge) + 1 for edge in named)]
    with working_precision(PRECISION):
        for start, stop in pairwise([*starts, len(bins)]):
            total = sum(row[start:stop])
            whole = mass(density, bins[start][0], bins[stop - 1][1])
            if not total:  # outside the law's support, or in a part of it that the line leaves out
                continue
            scale = total / whole
            for weight, ends in zip(row[start:stop], bins[start:stop], strict=True):
                if not abs(scale * mass(density, *ends) - weight) <= ball(weight * _ROUNDING):
                    return False
    return True


def _linear(term: checker.Term, decisions: int) -> Expression:
    rows = {m: [term.rates.get((m, d), ZERO) for d in range(decisions)] for m, _ in term.rates}
    return linear(term.constant, rows)


def _reaches(
    pricing: Pricing, lines: Sequence[Line], cost: Expression, target: Fraction | None, *, strictly: bool
) -> bool:
    """Whether no rule costs less than the target. Bins are halved until that is plain either way."""
    tolerance = abs(target or cost.constant or ONE)
    for _ in range(_TRIES if target is not None else 0):
        assert target is not None
        tolerance /= _FINER
        found = pricing.least(cost, lines, tolerance)
        if found.lower > target or (found.lower == target and not strictly):
            return True
        if found.lower + 2 * found.charged < target or not found.charged:
            break
    return False
