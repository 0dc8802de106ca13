"""Arrays of exact numbers, held as integers over one denominator: far faster than Fractions."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from numbers import Rational
from typing import Any

import numpy as np
from numpy.typing import NDArray

from decidsl.base import ceilings
from decidsl.base.diagnostics import Place, Span
from decidsl.base.frozen import frozen

Integers = NDArray[Any]  # int64 where every result is known to fit, else Python integers
Indices = NDArray[Any]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
_LONG = 3000  # bits from which it pays to hand numbers to FLINT
_LARGEST_FLOAT = int(np.finfo(float).max)


@frozen(eq=False)
class Rationals:
    numerators: Integers
    denominator: int = 1

    @staticmethod
    def of(numbers: Sequence[Fraction], at: Span | Place) -> "Rationals":
        common = common_denominator((number.denominator for number in numbers), len(numbers), at)
        tops = [number.numerator * (common // number.denominator) for number in numbers]
        return Rationals(np.array(tops, dtype=object), common)

    def __len__(self) -> int:
        return len(self.numerators)

    def __getitem__(self, index: Any) -> Fraction:
        return Fraction(int(self.numerators[index]), self.denominator)

    def fractions(self) -> list[Fraction]:
        return [Fraction(top, self.denominator) for top in self.numerators.ravel().tolist()]

    def over(self, denominator: int) -> Integers:
        """The numerators over a multiple of the denominator."""
        scale = denominator // self.denominator
        return self.numerators if scale == 1 else times(self.numerators, scale)


@Rational.register
@frozen
class _Reduced:
    """`Fraction` takes any rational's word that it is in lowest terms."""

    numerator: int
    denominator: int


def fraction(top: int, bottom: int) -> Fraction:
    """`Fraction(top, bottom)`, but quick for long numbers, on which Python's gcd takes quadratic time."""
    if not top or bottom.bit_length() < _LONG:
        return Fraction(top, bottom)
    from flint import fmpq

    reduced = fmpq(int(top), bottom)
    return Fraction(_Reduced(int(reduced.p), int(reduced.q)))  # type: ignore[call-overload,no-any-return]


def joined(parts: Sequence[Rationals], at: Span | Place) -> Rationals:
    if len(parts) == 1:
        return parts[0]
    common = common_denominator((part.denominator for part in parts), sum(map(len, parts)), at)
    return Rationals(fit(np.concatenate([part.over(common) for part in parts])), common)


def common_denominator(denominators: Iterable[int], cells: int, at: Span | Place) -> int:
    """The least common multiple, unless so many cells of that size would be too large."""
    common = 1
    for denominator in set(denominators):
        common = math.lcm(common, denominator)
        check_size(common.bit_length(), cells, at)
    return common


def check_size(bits_each: int, cells: int, at: Span | Place) -> None:
    ceilings.BITS.check(bits_each, at)
    ceilings.TABLE_BITS.check(bits_each * cells, at)


def bits(integers: Integers) -> int:
    """The length of the largest magnitude."""
    if integers.size <= 32:  # numpy's own set-up would take longer, and there can be very many such arrays
        return int(max(map(abs, integers.ravel().tolist()), default=0)).bit_length()
    return max(int(integers.max(initial=0)), -int(integers.min(initial=0))).bit_length()


def fit(integers: Integers, spare_bits: int = 0) -> Integers:
    """The integers as int64 if they can grow by that many bits; int64 overflows silently."""
    return integers.astype(np.int64 if bits(integers) + spare_bits < 63 else object, copy=False)


def times(left: Integers, right: Integers | int) -> Integers:
    other = np.array(right, dtype=object) if isinstance(right, int) else right
    kind = np.int64 if bits(left) + bits(other) < 63 else object
    product: Integers = left.astype(kind, copy=False) * other.astype(kind, copy=False)
    return product


def total(integers: Integers, axes: tuple[int, ...] | None = None) -> Integers:
    """Sums along the axes, which are kept with length one."""
    sums: Integers = fit(integers, integers.size.bit_length()).sum(axis=axes, keepdims=True)
    return sums


def padded(integers: Integers, widths: Sequence[tuple[int, int]]) -> Integers:
    """With zeros around them. NumPy's default zero is an int64, which overflows beside a long integer."""
    return np.pad(integers, widths, constant_values=np.zeros((), dtype=integers.dtype))


def divisor(integers: Integers) -> int:
    """The greatest common divisor; 0 if all are 0."""
    flat = integers.ravel()
    # Neighbours in a distribution's table share long factors, and its two ends seldom do.
    early = math.gcd(*flat[-1:].tolist(), *flat[:16].tolist())
    return 1 if early == 1 else math.gcd(early, *flat.tolist())


def ranked(integers: Integers) -> tuple[Integers, Indices]:
    """The different integers, rising, and the place of each among them."""
    if (integers[1:] > integers[:-1]).all():
        return integers, np.arange(len(integers))
    order = np.argsort(_sort_keys(integers))
    rising = integers[order] + 0  # makes Python's integers anew, side by side, which speeds later passes
    if (rising[1:] < rising[:-1]).any():  # some have the same float; a merge sort mends that in one pass
        mended = np.argsort(rising, kind="stable")
        order, rising = order[mended], rising[mended]
    first = np.append(True, rising[1:] != rising[:-1])
    ranks = np.empty(len(integers), dtype=np.int64)
    ranks[order] = np.cumsum(first) - 1
    return rising[first], ranks


def at_or_below(rising: Integers, integers: Integers) -> Indices:
    """How many of the strictly rising integers are at most each of the others."""
    if (
        integers.shape == (len(rising) + 1,)
        and (rising == integers[1:]).all()
        and (rising[:1] > integers[:1]).all()
    ):
        return np.arange(len(integers))  # as with the values that gave `bins distinct` its edges
    kind = np.result_type(rising, integers)
    rising, integers = rising.astype(kind, copy=False), integers.astype(kind, copy=False)
    if integers.dtype != object or integers.size < len(rising) // 20 or not len(rising):
        return np.searchsorted(rising, integers, side="right")
    # Floats keep the order, so their count can only be too high, by those that round alike.
    counts = np.searchsorted(_sort_keys(rising), _sort_keys(integers), side="right")
    over = (counts > 0) & (rising[counts - 1] > integers)
    counts[over] = np.searchsorted(rising, integers[over], side="right")
    return counts


def _sort_keys(integers: Integers) -> NDArray[Any]:
    """Numbers that never go against the integers' order, and that numpy compares at its own speed."""
    if integers.dtype != object:
        return integers
    try:
        return integers.astype(float)
    except OverflowError:
        return np.clip(integers, -_LARGEST_FLOAT, _LARGEST_FLOAT).astype(float)


def dot(left: Integers, right: Integers) -> Integers:
    """The exact matrix product."""
    left, right = left.astype(object, copy=False), right.astype(object, copy=False)
    if not left.size or not right.size:
        return np.zeros((len(left), right.shape[1]), dtype=object)
    # Python multiplies long numbers slowly, but handing them to FLINT has its own cost.
    if (
        left.size * right.shape[1] < 200
        or min(bits(left), bits(right[:, :: 1 + right.shape[1] // 8])) < _LONG
    ):
        product: Integers = left @ right
        return product
    from flint import fmpz_mat

    entries = (fmpz_mat(left.tolist()) * fmpz_mat(right.tolist())).entries()
    return np.array(list(map(int, entries)), dtype=object).reshape(len(left), -1)
