"""One measure's rates, as integers over one denominator. Long fractions are slow, and few are read."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from decidsl.model.rationals import fraction

_FEW_DECISIONS = 4
_SHORT_BITS = 500


class RateRow(Sequence[Fraction]):
    def __init__(self, tops: list[int], bottom: int) -> None:
        self.tops, self.bottom = tops, bottom
        self._reduced: dict[int, Fraction] = {}
        self._last: tuple[Sequence[Fraction], Fraction] | None = None

    def __len__(self) -> int:
        return len(self.tops)

    def __getitem__(self, decision: Any) -> Any:
        if isinstance(decision, slice):
            return list(self)[decision]
        if decision not in self._reduced:
            self._reduced[decision] = fraction(self.tops[decision], self.bottom)
        return self._reduced[decision]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __hash__(self) -> int:
        return hash(tuple(self))

    def mean(self, weights: Sequence[Fraction]) -> Fraction:
        """Σ weight · rate, which is reduced only once. An answer asks for the same one many times."""
        if not self._last or self._last[0] != weights:
            terms = [(*w.as_integer_ratio(), top) for w, top in zip(weights, self.tops, strict=True) if top]
            common = math.lcm(*{denominator for _, denominator, _ in terms})
            total = sum(weight * (common // denominator) * top for weight, denominator, top in terms)
            self._last = tuple(weights), fraction(total, common * self.bottom)
        return self._last[1]


def shifted(rates: Sequence[Fraction], mass: int, total: int, before: int, after: int) -> RateRow:
    """With mass / total moved from one decision to another. Only the rates that are read get reduced."""
    if isinstance(rates, RateRow) and not rates.bottom % total:
        tops = list(rates.tops)
        bottom = rates.bottom
    else:
        bottom = math.lcm(total, *(rate.denominator for rate in rates))
        tops = [int(rate * bottom) for rate in rates]
    tops[before] -= mass * (bottom // total)
    tops[after] += mass * (bottom // total)
    return RateRow(tops, bottom)


def likeliest(rates: Sequence[Fraction]) -> int:
    """The first decision with the greatest rate."""
    return max(range(len(rates)), key=(rates.tops if isinstance(rates, RateRow) else rates).__getitem__)


def mean(weights: Sequence[Fraction], rates: Sequence[Fraction]) -> Fraction:
    if isinstance(rates, RateRow):
        return rates.mean(weights)
    return sum((weight * rate for weight, rate in zip(weights, rates, strict=True) if weight), Fraction(0))


def weighted_sum(
    constant: Fraction, terms: Sequence[tuple[Sequence[Fraction], Sequence[Fraction]]]
) -> Fraction:
    """The constant plus Σ weight · rate over some measures. Short numbers are reduced only once."""
    top, bottom = constant.numerator, constant.denominator
    long = []
    for weights, rates in terms:
        if (
            isinstance(rates, RateRow)
            and len(weights) <= _FEW_DECISIONS
            and (bottom * rates.bottom).bit_length() < _SHORT_BITS
        ):
            for weight, rate in zip(weights, rates.tops, strict=True):
                if numerator := weight.numerator * rate:
                    denominator = weight.denominator * rates.bottom
                    top = top * denominator + numerator * bottom
                    bottom *= denominator
        else:
            long.append(mean(weights, rates))
    return sum(long, Fraction(top, bottom)) if top or not long else sum(long[1:], long[0])
