"""A maximum over a set of distributions, taken at one member."""

import math
from collections.abc import Callable, Hashable
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.model.distribution_sets import Around
from decidsl.model.expression import ZERO, Expression, Maximum, combine, linear
from decidsl.model.measures import Measure, mass
from decidsl.model.rationals import Integers, fit

Numbering = Callable[[Hashable, Measure], int]  # gives a measure its number in the task; equal keys share one


def with_member(maximum: Maximum, distribution: Integers, number: Numbering) -> Maximum:
    """The maximum with one more piece."""
    around = maximum.around
    assert around
    return replace(
        maximum,
        pieces=(*maximum.pieces, _piece(around, distribution, number)),
        names=(*maximum.names, f"{around.cases.row.intervention} {len(maximum.names) + 1}"),
        around=replace(around, listed=(*around.listed, distribution)),
    )


def _piece(around: Around[Expression], distribution: Integers, number: Numbering) -> Expression:
    total = int(distribution.sum())
    shares = (Fraction(int(weight), total) for weight in distribution[: len(around.terms)])
    terms = list(zip(shares, around.terms, strict=True))
    content = tuple(distribution.tolist()) if around.parts else ()
    for part in around.parts:
        shape = around.cell_shape(part)
        cells = fit(distribution[part.start : part.start + math.prod(shape)]).reshape(shape)
        factors = on_all_axes(around.shape, (cells, *part.factors))
        if weight := mass(factors):
            key = around.cases, content, part.start, *map(id, part.factors)
            measure = Measure(factors, weight, around.cases.row.given, part.weighting, is_scenario=True)
            terms.append((Fraction(weight, total), linear(ZERO, {number(key, measure): part.weights})))
    return combine(terms)


def on_all_axes(shape: tuple[int, ...], factors: tuple[Integers, ...]) -> tuple[Integers, ...]:
    """With a factor of ones for each axis of X along which none of these varies, so that sums count it."""
    covered = np.broadcast_shapes(*(factor.shape for factor in factors))
    flat = (axis for axis, length in enumerate(shape) if covered[axis] < length)
    ones = (
        np.ones([length if a == axis else 1 for a, length in enumerate(shape)], np.int64) for axis in flat
    )
    return (*ones, *factors)
