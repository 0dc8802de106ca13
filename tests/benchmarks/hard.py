"""Hard partitions of made-up tables: decidsl beside HiGHS on decidsl's export, with the same time each."""

import tempfile
import time
from functools import partial
from pathlib import Path

import highspy
import numpy as np

import decidsl
from decidsl.solve.export import exported
from tests.benchmarks.sections import apart

SECONDS = 10


def table(title, keys, rows):
    """`rows` maps the keys' labels to counts by level."""
    levels = range(len(next(iter(rows.values()))))
    lines = [(keys, levels), *rows.items()]
    return "\n".join([f"counts {title} {{", *(f"{k} {' '.join(map(str, row))}" for k, row in lines), "}"])


def skewed(points, states, seed):
    """A few heavy observations in each state, and many light ones."""
    counts = np.ceil(np.random.default_rng(seed).gamma(0.7, 1000, (states, points))).astype(int)
    rows = {f"s{k}": row for k, row in enumerate(counts)}
    return f"states: {', '.join(rows)}\nobservations: 0..{points - 1}\n{table('p(x | k)', 'k', rows)}\n"


def minimax(points, states, seed=1):
    return skewed(points, states, seed) + "minimize max over k of error"


def wald(points, states, seed=1):
    decisions = "".join(f"s{k}, " for k in range(states))
    goal = "minimize max over k of undecided\nsubject to error <= 10% for all k"
    return f"{skewed(points, states, seed)}decisions: {decisions}dontknow\n{goal}"


def equalized_odds(groups, levels, seed=1):
    """Each group has its own size and its own separation of the two states."""
    random, scores, rows = np.random.default_rng(seed), np.linspace(-3, 3, levels), {}
    for state, side in (("good", 1), ("bad", -1)):
        for group in range(groups):
            peak, centre = random.uniform(200, 600), side * random.uniform(0.4, 1)
            rows[f"{state} {group}"] = random.poisson(1 + peak * np.exp(-0.5 * (scores - centre) ** 2))
    return f"""states: good, bad
        observations g: 0..{groups - 1}
        observations x: 0..{levels - 1}
        decisions: refuse, lend
        {table("p(k, g, x)", "k g", rows)}
        maximize E(if decide lend then (if good then 1 else -2) else 0)
        subject to max over g of P(decide lend) - min over g of P(decide lend) <= 1% for all k"""


def two_samples(size):
    return f"""states p: 0.1..0.9 step 0.1
        states q: 0.1..0.9 step 0.1
        observations u: 0..{size}
        observations v: 0..{size}
        decisions: same, better
        u ~ binomial({size}, p)
        v ~ binomial({size}, q)
        maximize min over p, q where q >= p + 0.3 of P(decide better)
        subject to P(decide better) <= 5% for all p, q where p = q
        subject to d increasing in v
        subject to d decreasing in u"""


TASKS = {
    "Minimax, 30 points, 5 states": partial(minimax, 30, 5),
    "Minimax, 30 points, 10 states": partial(minimax, 30, 10),
    "Minimax, 300 points, 10 states": partial(minimax, 300, 10),
    "Wald, 30 points, 5 states": partial(wald, 30, 5),
    "Wald, 100 points, 5 states": partial(wald, 100, 5),
    "Equalized odds, 1,000 points": partial(equalized_odds, 10, 100),
    "Equalized odds, 5,000 points": partial(equalized_odds, 10, 500),
    "Two samples of 20, in order": partial(two_samples, 20),
}


def with_decidsl(text):
    """The value, the proven bound, and the time from the spec's text to the printed answer."""
    decidsl.loads(minimax(5, 2)).solve()
    start = time.perf_counter()
    solution = decidsl.loads(text).solve(time_limit=SECONDS)
    str(solution)
    seconds = time.perf_counter() - start
    return float(solution.objective), float(solution.bound), seconds


def with_highs(text, seconds=SECONDS):
    """The value, the bound that HiGHS claims, and the time of its search alone."""
    highs = highspy.Highs()
    for option in (("output_flag", False), ("time_limit", float(seconds)), ("mip_rel_gap", 1e-9)):
        highs.setOptionValue(*option)
    highs.setOptionValue("mip_abs_gap", 0.0)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "task.lp")
        path.write_bytes(exported(decidsl.loads(text)._loaded.task, path))
        highs.readModel(str(path))
    start = time.perf_counter()
    highs.run()
    return highs.getObjectiveValue(), highs.getInfo().mip_dual_bound, time.perf_counter() - start


def hard():
    yield "Task", "decidsl", "Proven gap", "Time", "HiGHS", "Claimed gap", "Its time", "Ratio"
    for name, text in TASKS.items():
        ours, theirs = (apart(solver, text()) for solver in (with_decidsl, with_highs))
        cells = (
            cell
            for value, bound, seconds in (ours, theirs)
            for cell in (f"{value:.6f}", f"{abs(1 - bound / value):.2%}", f"{seconds:.1f} s")
        )
        yield name, *cells, f"{ours[2] / theirs[2]:.1f}x"


SECTIONS = (hard,)
