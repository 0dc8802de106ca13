"""Sets of distributions in the certificate's format, and what such a record means."""

from collections.abc import Callable, Hashable
from fractions import Fraction

from decidsl.certificate.numbers import Record, factor_record, spelt, values_record
from decidsl.checker.sets import distributions as read
from decidsl.checker.sets.between import Between
from decidsl.checker.sets.shift import Shift as ReadShift
from decidsl.checker.sets.total_variation import TotalVariation as ReadTotalVariation
from decidsl.checker.terms import Term
from decidsl.model.distribution_sets import (
    Around,
    Band,
    Contamination,
    DistributionSet,
    Shift,
    TotalVariation,
)
from decidsl.model.expression import Expression


def around_record(around: Around[Expression], term: Callable[[Expression], Record]) -> Record:
    row = around.cases.row
    parts = [
        {
            "axes": list(part.axes),
            "start": part.start,
            "factors": list(map(factor_record, part.factors)),
            "weights": list(map(spelt, part.weights)),
        }
        for part in around.parts
    ]
    return {
        "of": row.title,
        **_kind(around.cases),
        "nominal": values_record(row.nominal),
        "parts": parts,
        "terms": list(map(term, around.terms)),
        "listed": list(map(values_record, around.listed)),
    }


def _kind(cases: DistributionSet) -> Record:
    match cases:
        case Contamination(share=share):
            return {"kind": "contamination", "share": spelt(share)}
        case TotalVariation(distance=distance):
            return {"kind": "total_variation", "distance": spelt(distance)}
        case Shift(steps=steps, lines=lines):
            return {"kind": "shift", "steps": steps, "lines": [{"cells": line} for line in lines.tolist()]}
    assert isinstance(cases, Band)
    bounds = {"low": values_record(cases.low), "high": values_record(cases.high)}
    return {"kind": "between", **bounds, "denominator": spelt(Fraction(cases.total))}


def members(cases: read.Distributions) -> Hashable:
    """A key that is equal for two sets only if they have the same members and the same stated table."""
    stated = tuple(cases.nominal)
    if isinstance(cases, Between):
        low, high, unit = cases.bounds
        return stated, tuple(low), tuple(high), unit
    if isinstance(cases, ReadShift):
        return stated, cases.steps, *map(tuple, cases.lines)
    assert isinstance(cases, ReadTotalVariation)
    return stated, cases.distance


def meaning(cases: read.Distributions, of_term: Callable[[Term], int]) -> Hashable:
    """A key for the maximum over a set. It leaves out the listed members, which are the solver's choice."""
    parts = sorted((tuple(part.cells), tuple(part.kernel), tuple(part.weights)) for part in cases.parts)
    return members(cases), tuple(parts), tuple(map(of_term, cases.terms))
