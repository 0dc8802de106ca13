"""Rough tables beside their dual program in cvxpy, and a private test beside SciPy. All figures are made
up."""

import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np
from scipy import optimize, sparse, stats

import decidsl
from tests.benchmarks.sections import sized, timed

BINS, PATIENCE = sized(100_000, 2000), sized(120, 10)
ROUGH = f"""
states: a, b
observations: bins -4..6 step 10 / {BINS}
x ~ normal(if a then 0 else 2, 1)
interventions z: around p(x | k) by {{}}
randomized
minimize max over z of error(a)
subject to error(b) <= 15% for all z
"""
PRIVATE = Path(__file__).parents[2] / "specs" / "private_test.dec"


def contamination(p, costs):
    return 0.96 * p @ costs + 0.04 * cp.max(costs)


def total_variation(p, costs):
    level = cp.Variable()
    return p @ cp.maximum(costs, level) + 0.03 * (cp.max(cp.maximum(costs, level)) - level)


def band(p, costs):
    level = cp.Variable()
    return 0.8 * p @ costs + 0.2 * level + 0.45 * p @ cp.pos(costs - level)


SETS = {
    "contamination(4%)": contamination,
    "total_variation(3%)": total_variation,
    "between(0.8 * nominal, 1.25 * nominal)": band,
}


def by_hand(worst):
    """None if it is stopped. The probabilities are scaled up, since HiGHS drops entries below 1e-9."""
    edges = np.concatenate([[-np.inf], np.linspace(-4, 6, BINS + 1), [np.inf]])
    a, b = (np.diff(stats.norm.cdf(edges, mean)) for mean in (0, 2))
    chance = cp.Variable(len(a), bounds=[0, 1])
    problem = cp.Problem(cp.Minimize(BINS * worst(a, chance)), [BINS * worst(b, 1 - chance) <= BINS * 0.15])
    with warnings.catch_warnings(action="ignore"):
        problem.solve(cp.HIGHS, time_limit=PATIENCE)
    return problem.value / BINS if problem.status == cp.OPTIMAL else None


def solved(text):
    solution = decidsl.loads(text).solve()
    assert solution.status == "optimal"
    return float(solution.objective)


def rough():
    yield "Set", "Optimum", "decidsl", "By hand", "Ratio"
    solved(ROUGH.replace(f"10 / {BINS}", "1").format("shift(1)"))
    for name, worst in SETS.items():
        ours, optimum = timed(partial(solved, ROUGH.format(name)))
        theirs, other = timed(partial(by_hand, worst))
        assert other is None or abs(other - optimum) < 1e-5
        stopped = "over " * (other is None)
        yield (
            f"`{name.partition('(')[0]}`",
            f"{optimum:.6f}",
            f"{ours:.2f} s",
            f"{stopped}{theirs:.0f} s",
            f"{stopped}{theirs / ours:.0f}x",
        )


def most_powerful(n, eps):
    null, other = (stats.binom.pmf(range(n + 1), n, rate) for rate in (0.4, 0.42))
    here, after, e = sparse.eye(n, n + 1), sparse.eye(n, n + 1, 1), np.exp(eps)
    rows = sparse.vstack([here - e * after, after - e * here, e * after - here, e * here - after, null])
    return -optimize.linprog(-other, rows, np.repeat([0, e - 1, 0.05], [2 * n, 2 * n, 1]), bounds=(0, 1)).fun


def private():
    yield "ε", "decidsl", "`linprog`", "Importing cvxpy", "Budget", "Share of it"
    run = partial(subprocess.run, check=True, capture_output=True, text=True)
    start, _ = timed(partial(run, [sys.executable, "-c", "import cvxpy"]))
    with tempfile.TemporaryDirectory() as folder:
        spec = Path(folder, "private.dec")
        spec.write_text(PRIVATE.read_text(encoding="utf-8").replace("0.7", "0.42"), encoding="utf-8")
        for eps in 0.5, 0.05:
            command = [
                sys.executable,
                "-m",
                "decidsl",
                "solve",
                spec,
                "--set",
                "n=2000",
                "--set",
                f"eps={eps}",
            ]
            ours, printed = timed(partial(run, command))
            theirs, optimum = timed(partial(most_powerful, 2000, eps))
            assert (
                printed.stdout.startswith("Optimal")
                and abs(float(printed.stdout.split("\n")[0].split()[-1]) - optimum) < 1e-4
            )
            budget = 5 * theirs + 2 * start
            yield (
                str(eps),
                *(f"{time:.2f} s" for time in (ours, theirs, start, budget)),
                f"{ours / budget:.0%}",
            )


SECTIONS = rough, private
