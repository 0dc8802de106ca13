"""The distributions, against their formulas and against scipy."""

from decimal import Decimal, localcontext
from fractions import Fraction
from itertools import accumulate, pairwise
from math import comb, factorial
from pathlib import Path

import numpy as np
import pytest
from flint import arb
from scipy import stats

from decidsl.data.densities import density_of
from decidsl.data.families import FAMILIES
from tests.language.compiling import task_of

GOAL = "minimize max over k of P(decide a)"


def chances(labels, family):
    task = task_of(f"states: u\ndecisions: u, v\nobservations: {labels}\nx ~ {family}\nminimize undecided")
    [measure] = task.measures.each
    return [Fraction(int(top), measure.total) for top in measure.factors[0]]


def test_binomial():
    exact = [comb(9, j) * Fraction(2, 7) ** j * Fraction(5, 7) ** (9 - j) for j in range(10)]
    assert chances("10..0 step -1, missing", "binomial(9, 2/7)") == [0, *exact[::-1], 0]
    assert chances("bins -1, 2.5, 3, 8", "binomial(9, 2/7)") == [
        0,
        sum(exact[:3]),
        0,
        sum(exact[3:8]),
        sum(exact[8:]),
    ]
    assert chances("0, 9", "binomial(9, 1)") == [0, 1]


@pytest.mark.parametrize(("total", "marked", "drawn"), [(20, 7, 12), (10, 8, 6), (5, 0, 3), (5, 5, 5)])
def test_hypergeometric(total, marked, drawn):
    ways = [comb(marked, j) * comb(total - marked, drawn - j) for j in range(drawn + 1)]
    expected = [Fraction(way, comb(total, drawn)) for way in ways]
    assert chances(f"0..{drawn}", f"hypergeometric({total}, {marked}, {drawn})") == expected


def test_poisson_to_64_bits_far_into_the_tail():
    with localcontext(prec=60):
        exact = [Fraction(Decimal(-3).exp()) * 3**j / factorial(j) for j in range(400)]
    for found, expected in zip(
        chances("bins 1..200", "poisson(3)"), [*exact[:200], sum(exact[200:])], strict=True
    ):
        assert abs(found / expected - 1) < Fraction(1, 2**63)


@pytest.mark.parametrize("mean", [1e3, 1e4, 1e6])
def test_poisson_with_a_large_mean(mean):
    cuts = [int(mean + z * mean**0.5) for z in (-20, -3, -0.5, 0.5, 3, 10, 20, 30)]
    found = chances(f"bins {', '.join(map(str, cuts))}", f"poisson({mean})")
    expected = [stats.poisson.pmf(np.arange(low, high), mean).sum() for low, high in pairwise(cuts)]
    assert list(map(float, found[1:-1])) == pytest.approx(expected, rel=1e-7, abs=0)


def test_normal_tails():
    found = chances("bins -59..61 step 4, missing", "normal(1, 2)")
    upper = -np.diff([*stats.norm.sf(np.arange(0, 31, 2)), 0])
    assert list(map(float, found)) == pytest.approx([*upper[::-1], *upper, 0], rel=1e-12, abs=0)
    assert chances("bins 1", "normal(1, 2)") == [Fraction(1, 2)] * 2


# Each distribution as written, SciPy's, and edges from one far tail to the other.
MEASUREMENTS = {
    "exponential(mean = 2.5)": (stats.expon(scale=2.5), [-1, 0, 1e-40, 0.5, 2, 9, 1500]),
    "exponential(rate = 4)": (stats.expon(scale=0.25), [0.1, 1, 100]),
    "gamma(shape = 0.3, scale = 2)": (stats.gamma(0.3, scale=2), [0, 1e-99, 0.01, 1, 5, 900]),
    "gamma(rate = 2, shape = 3000)": (stats.gamma(3000, scale=0.5), [900, 1350, 1490, 1510, 1700, 2300]),
    "weibull(shape = 1.7, scale = 3)": (stats.weibull_min(1.7, scale=3), [-1, 1e-60, 1, 3, 7, 120]),
    "lognormal(meanlog = log(5), sdlog = 0.4)": (stats.lognorm(0.4, scale=5), [0, 1e-4, 3, 5, 20, 1e6]),
    "student(3)": (stats.t(3), [-1e30, -4, 0, 0.5, 7, 1e20]),
    "student(df = 2.5, scale = 3, location = -1)": (stats.t(2.5, -1, 3), [-900, -2, -1, 4, 1e9]),
    "uniform(-1, sqrt(2))": (stats.uniform(-1, 1 + 2**0.5), [-2, -1, 0.3, 1.4, 1.5]),
    "beta(0.5, 2.5)": (stats.beta(0.5, 2.5), [-1, 0, 1e-80, 0.1, 0.5, 0.999, 1]),
    "beta(300, 200)": (stats.beta(300, 200), [0.2, 0.55, 0.6, 0.62, 0.95]),
    "chi_square(5)": (stats.chi2(5), [1e-30, 1, 4, 11, 1200]),
    "normal(sd = 2 / sqrt(6), mean = exp(1))": (stats.norm(np.e, 2 / 6**0.5), [-20, 1, 2.7, 4, 25]),
    "normal(2^0.5, max(1, abs(-sqrt(3))))": (stats.norm(2**0.5, 3**0.5), [0, 1, 9]),
}
COUNTS = {
    "negative_binomial(3, 0.2)": (stats.nbinom(3, 0.2), [-1, 1, 2, 12, 40, 2000]),
    "negative_binomial(2.5, 0.2)": (stats.nbinom(2.5, 0.2), [0, 1, 2, 12, 40, 2000]),
    "negative_binomial(2, 1e-6)": (stats.nbinom(2, 1e-6), [1, 1e5, 2e6, 1e8]),
    "poisson(sqrt(200))": (stats.poisson(200**0.5), [1, 10, 14, 15, 150]),
    "binomial(30, 1 - exp(-0.5))": (stats.binom(30, -np.expm1(-0.5)), [0, 1, 11, 12, 30, 31]),
    "binomial(1e7, 0.3)": (stats.binom(10**7, 0.3), [2.97e6, 2.999e6, 3e6, 3.002e6, 3.04e6]),
    "hypergeometric(1e6, 3e5, 8e4)": (stats.hypergeom(10**6, 300_000, 80_000), [23_000, 24_000, 24_100]),
}


@pytest.mark.parametrize("family", MEASUREMENTS | COUNTS)
def test_each_tail_is_scipys(family):
    theirs, edges = (MEASUREMENTS | COUNTS)[family]
    found, points = (
        chances(f"bins {', '.join(map(str, edges))}", family),
        np.array(edges) - (family in COUNTS),
    )
    below = list(accumulate(found))[:-1]
    assert list(map(float, below)) == pytest.approx(theirs.cdf(points), rel=1e-8, abs=0)
    assert [float(1 - each) for each in below] == pytest.approx(theirs.sf(points), rel=1e-8, abs=0)


def test_uniform_and_negative_binomial_are_exact():
    assert chances("bins -1, 0.25, 1, 2", "uniform(0, 1.1)") == [
        0,
        *map(Fraction, ("5/22", "15/22", "1/11")),
        0,
    ]
    exact = [comb(j + 2, j) * Fraction(2, 7) ** 3 * Fraction(5, 7) ** j for j in range(4)]
    assert chances("bins 1, 2, 4", "negative_binomial(3, 2/7)") == [
        *exact[:2],
        sum(exact[2:]),
        1 - sum(exact),
    ]
    assert chances("0..2", "binomial(sqrt(4), exp(0) / 3)") == [Fraction(n, 9) for n in (4, 4, 1)]


def test_a_rounded_law_has_64_sure_bits_and_keeps_its_symmetry():
    with localcontext(prec=60):
        exact = Fraction((-(Decimal(7) ** Decimal("1.5"))).exp())
    assert abs(chances("bins 7", "weibull(shape = 1.5, scale = 1)")[1] / exact - 1) < Fraction(1, 2**64)
    for labels, family in ("bins -3..3", "student(2.5)"), ("bins 0.1..0.9 step 0.1", "beta(0.7, 0.7)"):
        found = chances(labels, family)
        assert found == found[::-1] and sum(found[: len(found) // 2]) == Fraction(1, 2)


def test_a_tail_halfway_between_two_roundings_is_rounded_up():
    edge = Fraction(2**64 + 1, 2**66)
    assert chances(f"bins {edge}", "beta(1, 1)")[0] == Fraction(2**64 + 2, 2**66)


def test_a_binomial_is_rounded_only_if_it_is_too_long_to_hold():
    def task(n):
        return task_of(f"states: 0.51\ndecisions: a, b\nobservations: 0..{n}\nx ~ binomial({n}, k)\n{GOAL}")

    assert not task(200).provenance.rounded
    long = task(17_000)
    assert long.provenance.notes == (
        "The `binomial` probabilities are rounded to 64 bits; all else is exact.",
    )
    [measure] = long.measures.each
    for j in 0, 1, 8670, 16_999:
        exact = Fraction(comb(17_000, j) * 51**j * 49 ** (17_000 - j), 100**17_000)
        assert abs(Fraction(int(measure.factors[0][j]), measure.total) / exact - 1) < 1e-17


@pytest.mark.parametrize(
    ("name", "arguments", "theirs"),
    [
        ("normal", (1, 2), stats.norm(1, 2)),
        ("student", (3, 1, 2), stats.t(3, 1, 2)),
        ("uniform", (-1, 2), stats.uniform(-1, 3)),
        ("exponential", (2,), stats.expon(scale=2)),
        ("gamma", (0.5, 2), stats.gamma(0.5, scale=2)),
        ("weibull", (2.5, 0.5), stats.weibull_min(2.5, scale=0.5)),
        ("lognormal", (-1, 0.5), stats.lognorm(0.5, scale=np.exp(-1))),
        ("chi_square", (7,), stats.chi2(7)),
        ("beta", (0.5, 3), stats.beta(0.5, 3)),
    ],
)
def test_a_density_and_its_slope_all_over_a_ball(name, arguments, theirs):
    density = density_of(FAMILIES[name], list(map(Fraction, arguments)))
    for x in -3, 0.3, 0.8:
        assert float(density.height(arb(x))) == pytest.approx(theirs.pdf(x), rel=1e-12)
        points = np.linspace(x - 0.04, x + 0.04, 9)
        slopes = (theirs.pdf(points + 1e-6) - theirs.pdf(points - 1e-6)) / 2e-6
        assert float(density.slope(arb(x))) == pytest.approx(slopes[4], rel=1e-6, abs=1e-9)
        assert all(map(density.slope(arb(x, 0.05)).contains, slopes))
    for end in filter(np.isfinite, theirs.support()):
        assert not density.slope(arb(end, 0.01)).is_finite()


def test_the_manual_lists_every_law():
    manual = (Path(__file__).parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
    assert all(f"\n| `{family.name}({family.parameters[0].name}" in manual for family in FAMILIES.values())
