"""The tasks that users bring first, beside the few lines of numpy or SciPy that they would write instead.

All cases are made up, but for the breast cancer data that ship with scikit-learn.
"""

import subprocess
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy import sparse, stats
from scipy.optimize import linprog

from tests.benchmarks.sections import sized, timed

STATES = "states: well, ill\n"
CUT_OFF = "minimize error(well)\nsubject to d increasing in x\nsubject to error(ill) <= 5%"


def patients(count, sites=1, digits=9):
    random = np.random.default_rng(1)
    ill = random.random(count) < 0.3
    columns = {"k": np.where(ill, "ill", "well"), "x": random.normal(2.0 * ill).round(digits)}
    columns |= {"site": random.integers(sites, size=count), "age": random.normal(60 + 8 * ill, 10).round()}
    pyarrow.csv.write_csv(pa.table(columns), "patients.csv")


def read_patients():
    rows = np.loadtxt("patients.csv", "U4, f8, i8, f8", delimiter=",", skiprows=1, quotechar='"')
    return rows["f0"] == "ill", rows["f1"], rows["f2"], rows["f3"]


def cut_offs(count, sites, digits=9):
    def peer():
        ill, x, site, _ = read_patients()
        scores = x[ill][np.lexsort((x[ill], site[ill]))]
        sizes = np.bincount(site[ill])
        lowest = scores[np.cumsum(sizes) - sizes + sizes // 20]
        return np.mean(x[~ill] >= lowest[site[~ill]])

    patients(count, sites, digits)
    head = STATES + "observations x: bins distinct\n"
    if sites == 1:
        return f'{head}samples p(x | k) from "patients.csv"\n{CUT_OFF}', peer
    return (
        f'{head}observations site\nsamples p(x, site | k) from "patients.csv"\n{CUT_OFF} for all site',
        peer,
    )


def staircase(count):
    def peer():
        ill, x, _, age = read_patients()
        cuts, allowed = np.append(np.unique(x), np.inf), int(ill.sum() * 0.05)
        alarms = np.zeros((len(cuts), allowed + 1))  # by cut-off, and by the misses that are allowed
        for own in (age == year for year in np.unique(age)):
            missed, below = (np.searchsorted(np.sort(x[own & state]), cuts) for state in (ill, ~ill))
            left = np.arange(allowed + 1) - missed[:, None]
            older = np.take_along_axis(np.minimum.accumulate(alarms[::-1])[::-1], left.clip(0), axis=1)
            alarms = np.where(left >= 0, older + (below[-1] - below)[:, None], np.inf)
        return alarms.min() / np.sum(~ill)

    patients(count)
    head = STATES + "observations x: bins distinct\nobservations age: bins distinct\n"
    return f'{head}samples p(x, age | k) from "patients.csv"\n{CUT_OFF}\nsubject to d increasing in age', peer


def minimax(tables, losses):
    """The least worst expected loss by random choice. The last variable is that loss."""
    points, decisions = tables.shape[1], losses.shape[1]
    risks = sparse.csr_array((tables[:, :, None] * losses[:, None, :]).reshape(len(tables), -1))
    sums = sparse.kron(sparse.eye_array(points), np.ones((1, decisions)))
    below, equal = (
        sparse.hstack([rows, np.full((rows.shape[0], 1), last)]) for rows, last in ((risks, -1), (sums, 0))
    )
    cost, bounds = (
        np.append(np.zeros(points * decisions), 1),
        [(0, None)] * (points * decisions) + [(None, None)],
    )
    return linprog(cost, below, np.zeros(len(tables)), equal, np.ones(points), bounds).fun


def binned(means, deviation, edges):
    return np.diff(stats.norm.cdf(edges, means[:, None], deviation), prepend=0, append=1)


def hundred_states(by_lot):
    text = "states: 1..100\nobservations: bins 0..100 step 0.5\nx ~ normal(k, 0.6)\n"
    tables = partial(binned, np.arange(1, 101), 0.6, np.linspace(0, 100, 201))
    if by_lot:
        return text + "randomized\nminimize max over k of error", lambda: 1 + minimax(tables(), -np.eye(100))
    return text + "minimize sum over k of error", lambda: 100 - tables().max(axis=0).sum()


def many_decisions(count):
    text = "states: 0..1 step 0.05\nobservations: 0..20\nx ~ binomial(20, k)\n"
    text += f"decisions: 0..1 step 1/{count}\n"
    rates, guesses = np.linspace(0, 1, 21)[:, None], np.linspace(0, 1, count + 1)
    goal = "randomized\nminimize max over k of E((d - k)^2)"
    return text + goal, lambda: minimax(stats.binom.pmf(range(21), 20, rates), (guesses - rates) ** 2)


def many_interventions(count):
    text = STATES + f"interventions: 1..{count}\nobservations: bins -3..6 step 0.1\nrandomized\n"
    text += f"x ~ normal(z / {count} + (if ill then 3 else 0), 1)\nminimize max over k, z of error"
    means, losses = (
        np.add.outer([0, 3], np.arange(1, count + 1) / count).ravel(),
        np.repeat(1 - np.eye(2), count, axis=0),
    )
    return text, lambda: minimax(binned(means, 1, np.linspace(-3, 6, 91)), losses)


def long_binomial(n=10_000, well=0.01, ill=0.02):
    text = f"{STATES}observations: 0..{n}\nx ~ binomial({n}, if ill then {ill} else {well})\n{CUT_OFF}"
    return text, lambda: stats.binom.sf(stats.binom.ppf(0.05, n, ill) - 1, n, well)


TASKS = {
    "One cut-off, 1,000,000 scores": partial(cut_offs, 1_000_000, 1),
    "A cut-off at each of 10 sites": partial(cut_offs, 10_000, 10),
    "The same at 100 sites": partial(cut_offs, 100_000, 100, 1),
    "A staircase on 4,000 cases": partial(staircase, 4000),
    "100 states, least total error": partial(hundred_states, False),
    "100 states, randomized minimax": partial(hundred_states, True),
    "1,000 decisions": partial(many_decisions, 1000),
    "1,000 interventions": partial(many_interventions, 1000),
    "A cut-off on `binomial(10000, q)`": long_binomial,
}


def two_thresholds():
    text = "states: a, b\nobservations: bins -4..6 step 0.0001\ndecisions: a, b, dontknow\n"
    text += "x ~ normal(if a then 0 else 2, 1)\nminimize max over k of undecided\n"
    return text + "subject to error <= 5% for all k\nsubject to d follows likelihoods"


def best_two_columns():
    from sklearn.datasets import load_breast_cancer

    data = load_breast_cancer()
    columns = {f"c{i}": column for i, column in enumerate(data.data.T)}
    table = pa.table(columns | {"k": np.where(data.target, "well", "ill")})
    pyarrow.csv.write_csv(table, "biopsies.csv")
    text = STATES + "".join(f"observations {name}: bins distinct\n" for name in columns)
    text += f'samples p({", ".join(columns)} | k) from "biopsies.csv"\nminimize error(well)\n'
    return text + f"subject to error(ill) <= 5%\nsubject to d has at most 2 cuts in {', '.join(columns)}"


SHAPES = {
    "Two thresholds, 100,000 bins": two_thresholds,
    "The best 2 cuts in 30 columns, 569 cases": best_two_columns,
}


TENFOLD = {
    "One cut-off, from 100,000 scores": (partial(cut_offs, sites=1), 100_000),
    "10 sites, from 10,000 cases": (partial(cut_offs, sites=10), 10_000),
    "100 sites, from 100,000 cases": (partial(cut_offs, sites=100, digits=1), 100_000),
    "A staircase, from 4,000 cases": (staircase, 4000),
    "From 1,000 decisions": (many_decisions, 1000),
    "From 1,000 interventions": (many_interventions, 1000),
}
# A process inherits its parent's peak memory, so a small one stands between.
LAUNCH = "import subprocess, sys; subprocess.run([sys.executable, *sys.argv[1:]], check=True)"
SOLVE = """import cvxpy, resource, sys, time
start = time.perf_counter()
import decidsl
solution = decidsl.load("task.dec").solve()
str(solution)
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
print(solution.status, float(solution.objective), seconds, peak)"""


def both(task):
    """decidsl in a fresh process, from its import to the printed answer; its peak memory; and the peer."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        text, peer = task()
        Path("task.dec").write_text(text)
        status, *quantities = python("-c", LAUNCH, "-c", SOLVE).split()
        (optimum, ours, peak), (theirs, value) = map(float, quantities), timed(peer)
    assert status == "optimal" and abs(optimum / value - 1) < 1e-5, (status, optimum, value)
    return ours, peak, theirs


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True).stdout


def everyday():
    start_up = timed(partial(python, "-c", "import cvxpy"))[0]
    yield "Task", "decidsl", "By hand", "Beyond that, in `import cvxpy`"
    for name, task in TASKS.items():
        ours, _, theirs = both(task)
        shown = f"{theirs:.3f} s" if theirs >= 0.001 else "<0.001 s"
        yield name, f"{ours:.2f} s", shown, f"{(ours - theirs) / start_up:.1f}x"


def tenfold():
    yield "Ten times the size", "decidsl", "Growth", "Peak memory", "Growth", "By hand", "Growth"
    for name, (task, size) in TENFOLD.items():
        small, large = (both(partial(task, times * sized(size, size // 10))) for times in (1, 10))
        cells = zip(small, large, ("s", "GB", "s"), strict=True)
        yield name, *(cell for a, b, unit in cells for cell in (f"{b:.2f} {unit}", f"{b / a:.1f}x"))


def shapes():
    start_up = timed(partial(python, "-c", "import cvxpy"))[0]
    yield "The whole command", "solve", "In `import cvxpy`"
    for name, text in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            Path("task.dec").write_text(text())
            seconds, printed = timed(partial(python, "-m", "decidsl", "solve", "task.dec"))
            assert printed.startswith("Optimal partition:")
        yield name, f"{seconds:.1f} s", f"{seconds / start_up:.1f}x"


SECTIONS = everyday, tenfold, shapes
