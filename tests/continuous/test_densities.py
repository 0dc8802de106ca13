"""Each distribution with a density as a continuous observation, against the threshold that theory gives."""

import pickle

import pytest
from scipy import stats

import decidsl

CASES = {
    "x ~ exponential(mean = if a then 1 else 3)": (stats.expon(), stats.expon(scale=3)),
    "x ~ chi_square(if a then 1 else 6)": (stats.chi2(1), stats.chi2(6)),
    "x ~ lognormal(meanlog = if a then 0 else log(9), sdlog = 1)": (stats.lognorm(1), stats.lognorm(1, 0, 9)),
    "x ~ beta(if a then 0.5 else 2, if a then 2 else 0.7)": (stats.beta(0.5, 2), stats.beta(2, 0.7)),
    "x | a ~ uniform(0, 1)\nx | b ~ uniform(1/3, 4/3)": (stats.uniform(), stats.uniform(1 / 3)),
}


@pytest.mark.parametrize("families", CASES)
def test_neyman_pearson(families, tmp_path):
    goal = "minimize error(a)\nsubject to error(b) <= 5%\nreport P(x < -1 | a)"
    spec, (a, b) = (
        decidsl.loads(f"states: a, b\nobservations: continuous\n{families}\n{goal}"),
        CASES[families],
    )
    solution = spec.solve()
    assert solution.status == "optimal"
    assert float(solution.bound) <= a.sf(b.ppf(0.05)) + 1e-14
    assert float(solution.objective) == pytest.approx(a.sf(b.ppf(0.05)), rel=1e-6)
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec=spec).valid


def test_a_solution_can_be_pickled():
    text = "states: 1, 3\nobservations: continuous\nx ~ exponential(mean = k)\nminimize sum over k of error"
    solution = decidsl.loads(text).solve()
    assert str(pickle.loads(pickle.dumps(solution))) == str(solution)
