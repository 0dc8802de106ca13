"""Ends that `where` excludes, and arguments that leave their range between the listed values."""

import pytest
from scipy import stats

import decidsl
from tests.ranges.test_worst_cases import proven

PLAN = """states rate: 0..1 continuous
observations u: 0..20
decisions: accept, reject
u ~ binomial(20, rate)
let wrong = (good and decide reject) or (not good and decide accept)
minimize P(decide accept | rate = 0.3)
subject to d increasing in u
"""


@pytest.mark.parametrize("good", ["rate < 0.1", "not rate >= 0.1", "rate <= 0.1 and rate != 0.1"])
def test_an_excluded_end_counts_with_its_limit_from_inside(good, tmp_path):
    text = PLAN + f"let good = {good}\nsubject to P(wrong) <= 5% for all rate where good"
    most = min(c for c in range(21) if stats.binom.sf(c, 20, 0.1) <= 0.05)
    solution = proven(text, tmp_path)
    assert (solution.status, float(solution.objective)) == (
        "optimal",
        pytest.approx(stats.binom.cdf(most, 20, 0.3)),
    )
    assert "just beside rate = 0.1" in str(solution)

    lot = (0.05 - stats.binom.sf(most, 20, 0.1)) / stats.binom.pmf(most, 20, 0.1)
    best = stats.binom.cdf(most, 20, 0.3) - lot * stats.binom.pmf(most, 20, 0.3)
    assert float(proven(text, tmp_path, randomized=True).objective) == pytest.approx(best, rel=1e-5)


def test_an_included_end_counts_as_it_is():
    text = PLAN + "let good = rate < 0.1\nsubject to P(wrong) <= 5% for all rate where rate <= 0.1"
    assert decidsl.loads(text).solve().status == "infeasible"


def test_an_excluded_diagonal(tmp_path):
    text = """states a: 0..1 continuous
    states b: 0..1 continuous
    observations u: 0, 1
    observations v: 0, 1
    decisions: same, better
    u ~ binomial(1, a)
    v ~ binomial(1, b)
    maximize P(decide better | a = 0.2 and b = 0.6)
    subject to P(if b < a then decide better else decide same) <= 25% for all a, b where b < a"""
    text = text.replace("if b < a then decide better else decide same", "(b < a and decide better) or b >= a")
    assert float(proven(text, tmp_path).objective) == pytest.approx(0.8 * 0.6)


def spec(family, axes="r"):
    ranges = "".join(f"states {axis}: 0..1 continuous\n" for axis in axes)
    every = f"subject to P(decide b) <= 50% for all {', '.join(axes)}"
    at = " and ".join(f"{axis} = 1" for axis in axes)
    axes = f"{ranges}observations u: bins 1, 2\ndecisions: a, b\n"
    return f"{axes}u ~ {family}\nmaximize P(decide b | {at})\n{every}"


@pytest.mark.parametrize(
    ("family", "axes", "message"),
    [
        ("binomial(3, 1.001 - (r - 0.35)^2)", "r", "must lie from 0 to 1, and is 1.001 for r = 0.35"),
        ("normal(0, (r - 0.35)^2)", "r", "must be above 0, and is 0 for r = 0.35"),
        ("normal(0, abs(r - 0.35))", "r", "must be above 0, and is 0 for r = 0.35"),
        ("poisson(exp((r - 0.35)^2) - 1.001)", "r", "must be 0 or more, and is about -0.001 for r = 0.35"),
        ("exponential(rate = (r - 0.35)^2 - 0.001)", "r", "the rate must be above 0"),
        ("poisson(sqrt((r - 0.35)^2 - 0.001))", "r", "under a square root must be 0 or more"),
        ("normal(log((r - 0.35)^2), 1)", "r", "in a logarithm must be above 0"),
        ("poisson(1 / (r - 0.35)^2)", "r", "a divisor must keep its sign, and is 0 for r = 0.35"),
        ("uniform(0, if r > 0.3 and r < 0.4 then -r else 1)", "r", "the high end less the low end"),
        ("binomial(3, (r - 0.35)^2 + (s - 0.35)^2 - 0.001)", "rs", "is -0.001 for r = 0.35, s = 0.35"),
    ],
)
def test_an_argument_out_of_range_between_the_listed_values(family, axes, message):
    with pytest.raises(decidsl.SpecError, match=message) as caught:
        decidsl.loads(spec(family, axes))
    assert caught.value.diagnostics[0].line == 3 + len(axes)


@pytest.mark.parametrize(
    ("family", "axes"),
    [
        ("binomial(3, 4 * r * (1 - r))", "r"),
        ("binomial(3, (r^2 - 0.5)^2)", "r"),
        ("binomial(3, sqrt(r))", "r"),
        ("binomial(3, exp(-(r - 0.35)^2))", "r"),
        ("binomial(3, exp(r) / (1 + exp(r)))", "r"),
        ("binomial(3, max(0, r^2 - 0.3))", "r"),
        ("binomial(3, min(1, 3 * r^2))", "r"),
        ("normal(r, sqrt(0.01 + r * (1 - r)))", "r"),
        ("binomial(3, (r - s)^2)", "rs"),
        ("binomial(3, r + s - r * s)", "rs"),
        ("binomial(3, r * (1 - s) + s * (1 - r))", "rs"),
        ("binomial(3, r * s / (1 + r * s))", "rs"),
        ("binomial(3, 2 * r / (1 + r))", "r"),
        ("binomial(3, r / (r + s + 0.1))", "rs"),
    ],
)
def test_an_argument_may_touch_its_bound(family, axes):
    assert decidsl.loads(spec(family, axes)).warnings == ()


def test_a_prior_adds_up_between_the_listed_values():
    text = """states k: ill, well
    interventions r: 0..1 continuous
    observations u: 0..3
    prior k: ill 0.5 + r * (r - 0.5) * (r - 1), well 0.5
    u ~ binomial(3, if ill then 0.8 else 0.2)
    minimize max over r of error"""
    with pytest.raises(decidsl.SpecError, match="4:5: error: the sum of the probabilities must be 1"):
        decidsl.loads(text)


def test_a_prior_of_ratios_adds_up_exactly():
    text = """states k: a, b
    interventions r: 0..1 continuous
    interventions s: 1..2 continuous
    observations x: 0..4
    x ~ binomial(4, if a then 0.2 else 0.7)
    prior k: a r / (s + r), b s / (s + r)
    minimize max over r, s of error"""
    errors = (stats.binom.cdf(cut, 4, 0.7) for cut in range(5))
    worst = [max(miss, (miss + stats.binom.sf(cut, 4, 0.2)) / 2) for cut, miss in enumerate(errors)]
    assert float(decidsl.loads(text).solve().objective) == pytest.approx(min(worst))


def test_an_end_of_an_axis_is_named():
    with pytest.raises(decidsl.SpecError, match="for r = 1, the probability must lie from 0 to 1, and is 2"):
        decidsl.loads(spec("binomial(3, 2 * r)"))
