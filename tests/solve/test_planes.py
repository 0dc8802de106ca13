"""Likelihood ratios are ranked exactly, however near they lie."""

import random
from fractions import Fraction

import pytest

from decidsl.model.planes import planes_of
from tests.language.compiling import compiled


@pytest.mark.parametrize("length", [10, 24, 30, 54, 58, 62, 100])
def test_ranks_are_those_of_fractions(length):
    draw, pairs = random.Random(length), []
    for _ in range(20):
        a, b = (draw.randrange(2 ** (length - 2), 2 ** (length - 1) - 9) for _ in range(2))
        pairs += [(a, b), (2 * a, 2 * b), *((a + draw.randrange(9), b + draw.randrange(9)) for _ in range(8))]
    rows = [" ".join(map(str, row)) for row in (range(len(pairs)), *zip(*pairs, strict=True))]
    text = "states: a, b\nobservations: 0..199\ncounts p(x | k) {{\nk {}\na {}\nb {}\n}}\n".format(*rows)
    (plane,) = planes_of(compiled(text + "minimize max over k of error").task).each
    ratios = [Fraction(b, a) for a, b in pairs]
    order = sorted(set(ratios))
    assert plane.ranks.tolist() == [order.index(ratio) for ratio in ratios]
