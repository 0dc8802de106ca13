"""Exact numbers and measures as a certificate writes them."""

import math
from collections.abc import Iterator
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from decidsl.model.measures import Measure
from decidsl.model.rationals import Integers, bits, times

Record = dict[str, Any]  # an object of the JSON
_SHORT = 200  # bits; a longer weight is written as a multiple of the one before, where that is shorter
_FEW_POINTS = 64  # up to here a reader is better served by the whole table
_SPARSE = 4  # a measure lists its support if that is at most one in so many points


def spelt(number: Fraction) -> str:
    return _whole(number.numerator) + ("" if number.denominator == 1 else f"/{_whole(number.denominator)}")


def _whole(number: int) -> str:
    """An integer as text. A very long one is hexadecimal, since decimal digits take quadratic time."""
    return str(number) if number.bit_length() < 2000 else hex(number)


def measure_record(measure: Measure, shape: tuple[int, ...]) -> Record:
    points = math.prod(shape)
    if measure.support is not None:
        weights = np.broadcast_to(reduce(times, measure.factors), measure.support.shape)
        return {"support": measure.support[weights != 0].tolist(), "values": _values(weights[weights != 0])}
    if points > _FEW_POINTS and not all(factor.all() for factor in measure.factors):
        masks = (factor != 0 for factor in measure.factors)
        support = np.flatnonzero(np.broadcast_to(reduce(np.logical_and, masks), shape))
        if len(support) * _SPARSE <= points and len(support) <= sum(
            factor.size for factor in measure.factors
        ):
            cells = np.unravel_index(support, shape)
            weights = reduce(times, (np.broadcast_to(factor, shape)[cells] for factor in measure.factors))
            return {"support": support.tolist(), "values": _values(weights)}
    return {"factors": list(map(factor_record, measure.factors))}


def factor_record(factor: Integers) -> Record:
    return {
        "axes": [axis for axis, length in enumerate(factor.shape) if length > 1],
        "values": _values(factor),
    }


def values_record(weights: Integers) -> Record:
    return {"values": _values(weights)}


def _values(weights: Integers) -> list[Any]:
    """The weights for JSON. They are texts if any has over 53 bits, which many readers would round."""
    values: list[int] = weights.ravel().tolist()
    return values if bits(weights) <= 53 else list(_texts(values))


def _texts(values: list[int]) -> Iterator[str]:
    """The weights as texts. A long one is written as a multiple of the one before, if that is shorter."""
    before = 0
    for value in values:
        ratio = _short_ratio(value, before) if value.bit_length() > _SHORT and before else None
        yield f"*{spelt(ratio)}" if ratio else _whole(value)
        before = value


def _short_ratio(top: int, bottom: int) -> Fraction | None:
    """top / bottom, or None if that is no shorter than `top`. Powers of 2 are cancelled first."""
    twos = min((number & -number).bit_length() for number in (top, bottom)) - 1
    ratio = Fraction(top >> twos, bottom >> twos)
    return ratio if ratio.numerator.bit_length() + ratio.denominator.bit_length() < top.bit_length() else None
