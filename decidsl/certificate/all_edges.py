"""Proves again, in ball arithmetic, that a certificate's bounds hold for all edges of its continuous axis.

The checker has proven them for the listed bins. docs/algorithms.md says what is added to that.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from decidsl.base.precision import working_precision
from decidsl.certificate.certified_families import AllEdges, certified_edges
from decidsl.certificate.numbers import Record
from decidsl.certificate.parts import order_of
from decidsl.checker.fields import common_multiple, expect, get, number, require, row_of
from decidsl.checker.kernel import Checked, to_beat
from decidsl.checker.task import Inequality, Rivals
from decidsl.checker.tree import lagrangian
from decidsl.data.densities import density_of
from decidsl.data.families import FAMILIES
from decidsl.data.families.special import ball
from decidsl.model.axes import bin_labels
from decidsl.model.continuous import Density, Edges
from decidsl.model.expression import ONE, ZERO, Expression, linear
from decidsl.model.rationals import Integers, Rationals
from decidsl.solve.spaces.edges.lines import Line, by_line, lines_from
from decidsl.solve.spaces.edges.pricing import PRECISION, Pricing, mass

# Of a bin's probability: its distribution's table has 32 sure bits, and so has its piece.
_ROUNDING = Fraction(1, 2**30)
_TRIES = 25
_FINER = 10**4  # each try charges a bin so many times less than the one before


def check_all_edges(certificate: Record, checked: Checked) -> AllEdges:
    task = checked.task
    model = task.model
    record = certificate["task"]
    assert task.continuous is not None
    edges, named = certified_edges(certificate), certified_edges(certificate, "named")
    name, labels = list(model.axes.items())[task.continuous]
    shape = [len(axis_labels) for axis_labels in model.axes.values()]
    common = common_multiple(edge.denominator for edge in edges)
    spelt = bin_labels(Rationals(np.array([int(edge * common) for edge in edges], dtype=object), common))
    require(tuple(labels) == spelt and set(named) <= set(edges), "the edges are not those of the bins")
    tables = {
        m: by_line(np.array(list(map(measure.at, range(model.points))), dtype=object), shape, task.continuous)
        for m, measure in enumerate(model.measures)
    }
    densities = {m: list(map(_density, get(record["measures"][m], "laws", list))) for m in tables}
    lines_each = {len(families) for families in densities.values()}
    expect(lines_each == {model.points // len(labels)}, "`laws` must cover the other observations")
    for m, table in tables.items():
        follows = all(
            _follows(row, density, edges, named) for row, density in zip(table, densities[m], strict=True)
        )
        require(follows, f"p(x | {model.measures[m].name}) is not what its distribution gives these bins")

    lines = lines_from(tables, densities, edges, named)
    directions = [1 if rises else -1 for axis, rises in order_of(task.space) if axis == task.continuous]
    expect(len(directions) <= 1, "an axis has two directions")
    direction = sum(directions)
    pricing = Pricing([density for families in densities.values() for density in families], named, direction)
    excesses = [limit.excess for limit in task.limits]
    for objective, claim, proof in zip(task.objectives, checked.claims, certificate["claims"], strict=False):
        nodes = get(proof, "proof", list)
        require(bool(nodes), "a claim for all edges needs multipliers")
        root = get(nodes[0], "multipliers", dict)
        given = objective.given
        least = given and _linear(Inequality(*given.in_whole_numbers, strict=False), task.space.outcomes)
        require(not least or least.constant >= 0, "an objective's `given` could be negative at other edges")
        inequality = lagrangian(Rivals(task, excesses, to_beat(objective, claim.bound)), root)
        scale = abs(claim.bound or ZERO) if not given else ZERO
        proven = inequality and _breaks(pricing, lines, inequality, task.space.outcomes, scale)
        require(proven, f"the multipliers do not prove the claim for all edges of `{name}`")
        excesses = [*excesses, objective.beyond(claim.value or ZERO)]
    by_name = {model.measures[m].name: families for m, families in densities.items()}
    return AllEdges(name, by_name, named)


def _density(record: Any) -> Density:
    expect(
        isinstance(record, list) and bool(record) and type(record[0]) is str, "a distribution needs its name"
    )
    family = FAMILIES.get(record[0])
    expect(bool(family and not family.counts), f"there is no distribution `{record[0][:20]}` with a density")
    assert family
    density = density_of(family, list(map(number, row_of(record, 1 + len(family.parameters))[1:])))
    expect(density.spread > 0, "a distribution has no spread")
    return density


def _follows(row: Integers, density: Density, edges: Edges, named: Edges) -> bool:
    """Whether, between named edges, a line's table is a multiple of the distribution's, but for rounding."""
    bins = list(pairwise([None, *edges, None]))
    starts = [0, *(edges.index(edge) + 1 for edge in named)]
    with working_precision(PRECISION):
        for start, stop in pairwise([*starts, len(bins)]):
            total = sum(row[start:stop])
            whole = mass(density, bins[start][0], bins[stop - 1][1])
            if not total:  # outside the distribution's support, or in a part of it that the line leaves out
                continue
            scale = total / whole
            for weight, ends in zip(row[start:stop], bins[start:stop], strict=True):
                if not abs(scale * mass(density, *ends) - weight) <= ball(weight * _ROUNDING):
                    return False
    return True


def _linear(inequality: Inequality, decisions: int) -> Expression:
    """The left side of the inequality."""
    rates = inequality.rates
    rows = {m: [Fraction(rates.get((m, d), 0), inequality.scale) for d in range(decisions)] for m, _ in rates}
    return linear(Fraction(inequality.constant, inequality.scale), rows)


def _breaks(
    pricing: Pricing, lines: Sequence[Line], inequality: Inequality, decisions: int, scale: Fraction
) -> bool:
    """Whether every rule breaks the inequality. Bins are halved until that is plain either way."""
    cost = _linear(inequality, decisions)
    tolerance = abs(scale or cost.constant or ONE)
    for _ in range(_TRIES):
        tolerance /= _FINER
        found = pricing.least(cost, lines, tolerance)
        if found.lower > 0 or (found.lower == 0 and inequality.strict):
            return True
        if found.lower + 2 * found.charged < 0 or not found.charged:
            break
    return False
