"""Exact numbers and their sums, within the memory that is allowed."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import (
    accumulate,
    repeat,
)
from operator import add, mul
from typing import Any

from .errors import TooLarge, expect

ZERO, ONE = Fraction(0), Fraction(1)


def added(numbers: Iterable[Fraction]) -> Fraction:
    total = ZERO
    for total in accumulate(numbers):
        check_memory(1000, max(total.numerator.bit_length(), total.denominator.bit_length()))
    return total


def common_step(numbers: list[Fraction]) -> Fraction:
    bottom = 1
    for denominator in {n.denominator for n in numbers}:
        check_memory(1000, (bottom := math.lcm(bottom, denominator)).bit_length())
    return Fraction(math.gcd(*(n.numerator for n in numbers)), bottom)


def weighted_sum(points: int, tables: list[tuple[int, list[int]]]) -> list[int]:
    columns = (map(mul, table, repeat(weight)) for weight, table in tables if weight)
    total = list(next(columns, repeat(0, points)))
    for column in columns:
        total = list(map(add, total, column))
    return total


def binomials(n: int) -> Iterator[int]:
    return accumulate(range(n), lambda before, k: before * (n - k) // (k + 1), initial=1)


def transposed(rows: list[list[int]]) -> list[list[int]]:
    return list(map(list, zip(*rows, strict=True)))


def whole_number(value: Any) -> int:
    fits = type(value) is str and re.fullmatch("-?(0|[1-9][0-9]{0,3999}|0x[0-9a-f]{1,4000000})", value)
    expect(bool(fits) or type(value) is int, f"{str(value)[:20]} is not a whole number")
    return int(value, 0) if fits else int(value)


def number(text: Any) -> Fraction:
    expect(type(text) is str, f'{str(text)[:20]} should be a text such as "2/3"')
    top, slash, bottom = text.partition("/")
    expect(not slash or whole_number(bottom) > 0, "a denominator is not positive")
    return Fraction(whole_number(top), whole_number(bottom) if slash else 1)


def check_memory(count: int, bits: int) -> None:
    """Refuses before `count` numbers of that length fill the memory."""
    megabytes = count * (320 + bits) // 8_000_000
    if megabytes > 100 and megabytes > (most := setting("DECIDSL_MAX_PROOF_MB", 1500)):
        raise TooLarge(f"it needs over {most} MB; if the machine has more, raise DECIDSL_MAX_PROOF_MB")


def setting(name: str, default: int) -> int:
    return whole_number(os.environ.get(name, default))
