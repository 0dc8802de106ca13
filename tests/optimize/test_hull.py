"""One cut-off by lot on a long axis, against every pair of cut-offs. The counts are made up."""

import numpy as np
import pytest

import decidsl
from decidsl.optimize.floating.hull import _edge


def best_pair(costs, loads, budget):
    within, beyond = loads <= budget, loads > budget
    shares = (budget - loads[within, None]) / (loads[beyond] - loads[within, None])
    mixed = costs[within, None] + shares * (costs[beyond] - costs[within, None])
    return min(costs[within].min(), mixed.min(initial=np.inf))


@pytest.mark.parametrize("seed", range(20))
def test_the_edge_is_the_best_mix_of_two(seed):
    rng = np.random.default_rng(seed)
    costs, loads = rng.integers(0, 9 + 50 * seed, (2, 40)).astype(float)
    budget = float(rng.choice(loads))
    edge = _edge(costs, loads, budget)
    assert best_pair(costs[edge], loads[edge], budget) == pytest.approx(best_pair(costs, loads, budget))


@pytest.mark.parametrize(("way", "budget"), [("in", 0.05), ("in", 0), ("in", 1), ("de", 0.3)])
def test_a_long_axis(way, budget, tmp_path):
    rng, points = np.random.default_rng(0), 1200
    well, ill = (rng.poisson(np.linspace(*ends, points)) for ends in ((3, 0), (0, 2)))
    rows = "".join(
        f"{k} {' '.join(map(str, row))}\n" for k, row in (("k", range(points)), ("well", well), ("ill", ill))
    )
    spec = decidsl.loads(
        f"states: well, ill\nobservations: 0..{points - 1}\n"
        + f"counts p(x | k) {{\n{rows}}}\nminimize error(well)\nsubject to error(ill) <= {budget}\n"
        + f"subject to d {way}creasing in x"
    )
    cleared, missed = (
        np.append(0, own[:: 1 if way == "in" else -1].cumsum()) / own.sum() for own in (well, ill)
    )
    solution = spec.solve(randomized=True)
    assert solution.objective == solution.bound
    assert float(solution.objective) == pytest.approx(best_pair(1 - cleared, missed, budget))
    assert float(spec.solve().objective) == pytest.approx(1 - cleared[missed <= budget].max())
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec).valid
