"""Limits that are each about one site, by random choice, against SciPy's linprog. The counts are made up."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import binom

import decidsl

SITES, LEVELS = 6, 180


@pytest.mark.parametrize("order", ["", "subject to d increasing in x"])
@pytest.mark.parametrize(
    ("limit", "alarms"),
    [
        ("error(ill) <= 20%", 1),
        ("max(error(ill), error(well) / 3) <= 20%", 0.6),
        ("max over k of error <= 1%", None),
    ],
)
def test_sites_are_solved_alone(limit, alarms, order, tmp_path):
    rng = np.random.default_rng(0)
    well, ill = (1 + rng.poisson(np.linspace(*ends, LEVELS), (SITES, LEVELS)) for ends in ((20, 0), (0, 9)))
    rows = "".join(
        f"{k} {site} {' '.join(map(str, row))}\n"
        for k, own in (("well", well), ("ill", ill))
        for site, row in enumerate(own)
    )
    text = f"states: well, ill\nobservations site: 0..{SITES - 1}\nobservations x: 0..{LEVELS - 1}\n"
    text += f"counts p(site, x | k) {{\nk site {' '.join(map(str, range(LEVELS)))}\n{rows}}}\n"
    spec = decidsl.loads(text + f"minimize error(well)\nsubject to {limit} for all site\nrandomized\n{order}")
    solution = spec.solve()
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec).valid
    if alarms is None:
        assert solution.status == "infeasible"
        return
    rising = (np.eye(LEVELS) - np.eye(LEVELS, k=1))[: LEVELS - 1 if order else 0]
    best = sum(
        linprog(
            w / well.sum(),
            [-i / i.sum(), w / w.sum(), *rising],
            [-0.8, alarms, *[0] * len(rising)],
            bounds=(0, 1),
        ).fun
        for w, i in zip(well, ill, strict=True)
    )
    assert solution.objective == solution.bound and float(solution.objective) == pytest.approx(best, rel=1e-7)


def test_one_cut_off_on_very_long_numbers():
    text = "states: well, ill\nobservations: 0..600\nx ~ binomial(600, if ill then 0.07 else 0.03)\n"
    text += "minimize error(well)\n"
    spec = decidsl.loads(text + "subject to error(ill) <= 5%\nsubject to d increasing in x")
    cut = binom.ppf(0.05, 600, 0.07)
    share = (0.05 - binom.cdf(cut - 1, 600, 0.07)) / binom.pmf(cut, 600, 0.07)
    alarms = binom.sf(cut - 1, 600, 0.03)
    assert float(spec.solve().objective) == pytest.approx(alarms, rel=1e-9)
    by_lot = alarms - share * binom.pmf(cut, 600, 0.03)
    assert float(spec.solve(randomized=True).objective) == pytest.approx(by_lot, rel=1e-9)
