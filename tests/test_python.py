"""The library's public names, and the numbers that callers pass to it."""

from decimal import Decimal
from fractions import Fraction
from itertools import count
from pathlib import Path

import numpy as np
import pytest

import decidsl

SPEC = Path(__file__).parents[1] / "specs" / "neyman_pearson.dec"


def test_the_public_names():
    names = [
        "Rule",
        "Solution",
        "Spec",
        "SpecError",
        "Sweep",
        "Verdict",
        "load",
        "load_rule",
        "loads",
        "verify",
    ]
    assert [getattr(decidsl, name).__name__ for name in decidsl.__all__] == names


@pytest.mark.parametrize(
    "eps", [0.2, np.float64(0.2), np.float32(0.2), "20%", "200000 ppm", Fraction(1, 5), Decimal("0.2")]
)
def test_a_parameter_is_the_number_that_it_reads_as(eps):
    # The best partition is exactly on this limit, and the next best has an error of 0.3.
    assert decidsl.load(SPEC, {"eps": eps}).solve().objective == Fraction(1, 10)
    assert decidsl.load(SPEC).sweep({"eps": eps}).rows[0]["objective"] == 0.1


@pytest.mark.parametrize(
    "call",
    [
        lambda spec: decidsl.load(SPEC, {"eps": float("nan")}),
        lambda spec: decidsl.load(SPEC, {"eps": None}),
        lambda spec: spec.solve(seed=-1),
        lambda spec: spec.solve(time_limit=-1),
        lambda spec: spec.solve(gap="small"),
        lambda spec: spec.sweep({"eps": count()}),
        lambda spec: decidsl.load(SPEC, {"eps": -1}).solve().rule,
    ],
)
def test_bad_arguments(call):
    with pytest.raises(decidsl.SpecError):
        call(decidsl.load(SPEC))
