"""Every shipped spec is solved, proven, and compared with an optimum that was found without decidsl."""

import csv
import re
from fractions import Fraction
from functools import partial
from itertools import combinations_with_replacement, product
from pathlib import Path

import cvxpy as cp
import numpy as np
import pytest
from scipy import integrate, optimize, sparse, stats
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import precision_recall_curve, roc_curve

import decidsl
from decidsl.solve import formulation
from tests.oracle import Model, best_partition, best_randomized, worst

SPECS = Path(__file__).parent.parent / "specs"
NAMES = sorted(path.stem for path in SPECS.glob("*.dec"))
SEXES, FAULTS, PENS = ["male", "female"], ["ok", "crack", "leak"], range(3)
OPTIMA = {}
GALLERY = dict(
    re.findall(
        r"(?m)^\| \[(\w+)\].*\*\*(.*)\*\*", (SPECS.parent / "docs/gallery.md").read_text(encoding="utf-8")
    )
)


def optimum(function):
    """Register the optimum of the spec of that name: a Fraction if exact, else a float or an `approx`."""
    OPTIMA[function.__name__.removesuffix("_")] = function
    return function


def tabulated(hidden, rows, decisions=None, prior=None):
    """A model with a row of p(x | hidden), up to a factor, for each combination of hidden labels."""
    model = Model(hidden, {"x": range(len(rows[0]))}, decisions)
    model.factor([*hidden, "x"], [Fraction(entry, sum(row)) for row in rows for entry in row])
    if prior:
        model.factor(["k"], prior)
    return model


weights = partial(tabulated, {"k": SEXES}, [[2, 8, 70, 20], [30, 50, 15, 5]])
fevers = partial(
    tabulated, {"k": ["healthy", "sick"]}, [[60, 25, 10, 5], [5, 15, 30, 50]], ["wait", "test", "treat"]
)
noises = partial(
    tabulated, {"k": FAULTS}, [[50, 25, 12, 8, 3, 2], [1, 3, 30, 6, 40, 20], [2, 6, 1, 31, 10, 50]]
)
U_SHAPES = [[60, 20, 10, 5, 5], [20, 45, 25, 5, 5], [35, 10, 15, 35, 5]]
V_SHAPES = [[5, 30, 25, 20, 20], [2, 3, 15, 30, 50], [10, 5, 40, 5, 40]]
shapes = partial(tabulated, {"k": "uv", "pen": PENS}, U_SHAPES + V_SHAPES)


def lowest(model, pieces, limited=(), bound=0):
    """By enumeration, the least that a partition makes the worst piece, with each limited one in bound."""
    task = model.task(worst(pieces))
    for piece in limited:
        task.limit(piece, Fraction(bound))
    return task.scores(best_partition(task))[0]


def fever_loss(world):
    losses = {"healthy": {"wait": 0, "test": 2, "treat": 9}, "sick": {"wait": 40, "test": 12, "treat": 1}}
    return losses[world.k][world.d]


def least_undecided(model, eps):
    states = model.axes["k"]
    return lowest(model, [model.undecided(k=k) for k in states], [model.error(k=k) for k in states], eps)


@optimum
def bayes_loss():
    return fevers(prior=[85, 15]).mean(fever_loss).least()


@optimum
def rounded_table():
    """Each cell of an error's region may gain 0.005, as long as another cell can lose it."""

    def worst_error(row, region):
        return Fraction(sum(row[x] for x in region), 100) + Fraction(min(len(region), 4 - len(region)), 200)

    regions = [[x for x in range(4) if bits >> x & 1] for bits in range(16)]
    safe = (r for r in regions if worst_error([30, 50, 15, 5], {0, 1, 2, 3} - {*r}) <= Fraction(1, 5))
    return min(worst_error([2, 8, 70, 20], region) for region in safe)


@optimum
def huber_test():
    """A test that is sure of each decision somewhere loses the whole share of outliers on both errors."""
    healthy, ill = (np.append(0, stats.norm.cdf(np.arange(-40, 61) / 10, mean)) for mean in (0, 2))
    return pytest.approx(0.05 + 0.95 * (1 - np.interp(0.15 / 0.95, ill, healthy)), rel=1e-6)


@optimum
def prior_in_intervals():
    rows = np.array([[60, 30, 8, 2], [10, 30, 45, 15], [5, 10, 30, 55]]) / 100
    losses = np.array([[0, 2, 10], [6, 1, 8], [60, 40, 5]])
    bounds = [(share / 2, 2 * share) for share in (0.7, 0.25, 0.05)]
    risks = ((rows * losses[:, list(rule)]).sum(axis=1) for rule in product(range(3), repeat=4))
    return min(-optimize.linprog(-risk, A_eq=[[1, 1, 1]], b_eq=[1], bounds=bounds).fun for risk in risks)


@optimum
def unsteady_gauge():
    """The gauge widens each region by one bin on each side. The task is symmetric about 0.4."""
    good = stats.norm(0.3, 0.06)
    high = next(edge for edge in np.arange(20, 36) / 50 if good.sf(edge - 0.02) <= 0.02)
    return float(good.cdf(high + 0.02) - good.cdf(0.8 - high - 0.02))


@optimum
def private_test():
    null, other = (stats.binom.pmf(range(31), 30, rate) for rate in (0.4, 0.7))
    here, after = np.eye(30, 31), np.eye(30, 31, 1)
    rows = np.vstack(
        [here - np.e * after, after - np.e * here, np.e * after - here, np.e * here - after, null]
    )
    right = [0] * 60 + [np.e - 1] * 60 + [0.05]
    return pytest.approx(-optimize.linprog(-other, rows, right, bounds=(0, 1)).fun, rel=1e-6)


@optimum
def map_():
    return weights(prior=[9, 1]).error().least()


@optimum
def reject_option():
    model = weights([*SEXES, "dontknow"], prior=[1, 1])
    return (model.error() + Fraction("0.15") * model.undecided()).least()


@optimum
def neyman_pearson():
    model = weights()
    return lowest(model, [model.error(k="male")], [model.error(k="female")], "0.2")


@optimum
def np_height_weight():
    male = [11, 5, 11, 11, 5, 71, 408, 38, 2, 14, 255, 169]
    female = [197, 145, 94, 17, 77, 299, 145, 17, 1, 8, 0, 0]
    model = tabulated({"k": SEXES}, [male, female])
    return lowest(model, [model.error(k="male")], [model.error(k="female")], "0.2")


@optimum
def several_dangers():
    model = noises(["pass", "alarm"])
    return lowest(
        model, [model.decides("alarm", k="ok")], [model.decides("pass", k=k) for k in FAULTS[1:]], "0.1"
    )


@optimum
def minimax():
    model = weights()
    return lowest(model, [model.error(k=k) for k in SEXES])


@optimum
def wald():
    return least_undecided(weights([*SEXES, "dontknow"]), "0.1")


@optimum
def wald_continuous():
    return pytest.approx(stats.norm.sf(2 + stats.norm.ppf(0.05)) - 0.05, rel=1e-6, abs=0)


@optimum
def wald_three_states():
    return least_undecided(noises([*FAULTS, "dontknow"]), "0.15")


@optimum
def linnik_random_state():
    model = shapes(prior=[6, 4])
    return lowest(model, [model.error(pen=pen) for pen in PENS])


@optimum
def linnik_fixed_state():
    model = shapes()
    return lowest(model, [model.error(k=k, pen=pen) for k, pen in product("uv", PENS)])


@optimum
def minimax_regret():
    model = shapes(prior=[6, 4])
    errors = [model.error(pen=pen) for pen in PENS]
    return lowest(model, [error - error.least() for error in errors])


@optimum
def uncertain_prior():
    """Risk is linear in the prevalence, so one of the two ends is the worst."""
    return lowest(fevers(), [fevers(prior=[100 - sick, sick]).mean(fever_loss) for sick in (5, 40)])


@optimum
def minimax_estimation():
    """Hodges and Lehmann's minimax risk for n tosses, 1 / (4 (1 + sqrt n)^2), which sixths attain."""
    return Fraction(1, 4 * (1 + 2) ** 2)


@optimum
def equalized_odds():
    model = Model({"k": ["repays", "defaults"]}, {"group": "ab", "score": range(4)}, ["refuse", "lend"])
    model.factor(["k", "group", "score"], [5, 15, 40, 60, 10, 20, 20, 10, 20, 12, 6, 2, 30, 20, 8, 2])
    task = model.task(worst([-model.mean(lambda w: (w.d == "lend") * (1 if w.k == "repays" else -2))]))
    for k in model.axes["k"]:
        a, b = (model.decides("lend", k=k, group=group) for group in "ab")
        task.limit(worst([a - b, b - a]), 0)
    return -task.scores(best_randomized(task))[0]


def plans(n):
    """The acceptance numbers that meet both risks with a sample of n."""
    accepted = np.arange(n + 1)
    return accepted[
        (stats.binom.sf(accepted, n, 0.05) <= 0.05) & (stats.binom.cdf(accepted, n, 0.15) <= 0.075)
    ]


@optimum
def sampling_plan():
    return stats.binom.cdf(plans(80), 80, 0.15).min()


@optimum
def sampling_ppm():
    return min(stats.poisson.sf(most, 1.5) for most in range(15) if stats.poisson.cdf(most, 30) <= 1e-6)


@optimum
def drug_trial():
    return max(stats.binom.sf(most, 41, 0.4) for most in range(42) if stats.binom.sf(most, 41, 0.2) <= 0.05)


@optimum
def grey_zone():
    edges = np.array([-np.inf, *np.arange(2, 8.25, 0.25), np.inf])
    below = stats.norm.cdf(edges[:, None, None], [[3, 3.2, 3.5], [6.4, 6.5, 7]])  # edge, state, hospital
    return min(
        (high - low).max()
        for low, high in combinations_with_replacement(below, 2)
        if low[1].max() <= 0.01 and 1 - high[0].min() <= 0.05
    )


@optimum
def two_sample_test():
    n, rates = 6, np.linspace(0, 1, 501)
    # A rule is a staircase: for each count of control cures, the treated cures needed.
    needed = np.array(list(combinations_with_replacement(range(n + 2), n + 1)))

    def power(control, treated):
        return stats.binom.sf(needed - 1, n, treated) @ stats.binom.pmf(range(n + 1), n, control)

    # A staircase gains with the treated rate and loses with the other, so the borders are the worst.
    size = np.max([power(rate, rate) for rate in rates], axis=0)
    powers = [power(0.4 * share, min(0.4 * share + 0.6, 1)) for share in rates]
    return pytest.approx(np.min(powers, axis=0)[size <= 0.05].max(), rel=1e-6)


def biopsies(column="worst concave points"):
    """Whether each case is malignant, and its measurement."""
    data = load_breast_cancer()
    return data.target_names[data.target] == "malignant", data.data[:, list(data.feature_names).index(column)]


def best_specificity(misses):
    false_alarms, recall, _ = roc_curve(*biopsies(), drop_intermediate=False)
    return 1 - false_alarms[np.round(212 * (1 - recall)) <= misses].min()


@optimum
def breast_cancer():
    return best_specificity(misses=0.05 * 212)


@optimum
def breast_cancer_confident():
    # The most misses that a cut-off with a true rate of 5% stays within in at most 5% of samples.
    return best_specificity(max(m for m in range(212) if stats.binom.cdf(m, 212, 0.05) <= 0.05))


@optimum
def breast_cancer_two_cuts():
    """Both rise with malignancy, so the rule clears a quadrant, all but one, or a range."""
    (ill, points), (_, radius) = biopsies(), biopsies("worst radius")
    low, small = (1.0 * (own[:, None] < np.unique(own)) for own in (points, radius))
    best = 0
    for first, second in (low, small), (low, 1 - low), (small, 1 - small):
        both = [first[own].T @ second[own] for own in (ill, ~ill)]
        either = [own.sum() - (1 - first[own]).T @ (1 - second[own]) for own in (ill, ~ill)]
        best = max(
            best, *(cleared[missed <= 10].max() for missed, cleared in (both, either) if missed.min() <= 10)
        )
    return Fraction(int(best), 357)


@optimum
def wald_thresholds():
    low, high = (stats.norm.cdf(np.arange(-40, 61) / 10, mean) for mean in (0, 2))
    first, last = np.flatnonzero(high <= 0.05).max(), np.flatnonzero(low >= 0.95).min()
    return max(own[last] - own[first] for own in (low, high))


@optimum
def breast_cancer_precision():
    precision, recall, _ = precision_recall_curve(*biopsies())
    return recall[precision >= 0.95].max()


@optimum
def two_stage_trial():
    """The design of Englert and Kieser (2013): after 11, a second stage of 11, 17 or 11 for 2, 3 or 4."""
    return float(11 + stats.binom.pmf([2, 3, 4], 11, 0.1) @ [11, 17, 11])


@optimum
def double_sampling():
    def accepted(low, high, most, rate):
        going = np.arange(low + 1, high)
        return stats.binom.cdf(low, 40, rate) + stats.binom.pmf(going, 40, rate) @ stats.binom.cdf(
            most - going, 50, rate
        )

    # Accepting 4 of the first 40 breaks the consumer's risk at once.
    designs = sorted(
        (40 + 50 * float(np.diff(stats.binom.cdf([low, high - 1], 40, 0.05))[0]), low, high)
        for low in range(-1, 4)
        for high in range(low + 1, 14)
    )
    return next(
        size
        for size, *cuts in designs
        if any(
            accepted(*cuts, most, 0.05) >= 0.95 and accepted(*cuts, most, 0.15) <= 0.075
            for most in range(5, 12)
        )
    )


@optimum
def sequential_test():
    """A linear program in the share of the paths to each point that accept, reject or go on there."""
    points = [(n, k) for n in range(41) for k in range(n + 1)]
    flow = sparse.lil_array((len(points), 3 * len(points)))
    for i, (n, k) in enumerate(points):
        flow[i, 3 * i : 3 * i + 2 + (n < 40)] = 1
        for j, share in ((i - n, (n - k) / max(n, 1)), (i - n - 1, k / max(n, 1))):
            flow[i, 3 * j + 2] -= share
    good, bad = (stats.binom.pmf(*np.array(points).T[::-1], rate) for rate in (0.02, 0.2))
    going = np.kron((good + bad) / 2, [0, 0, 1])
    errors = [np.kron(good, [0, 1, 0]), np.kron(bad, [1, 0, 0])]
    found = optimize.linprog(going, errors, [0.05, 0.05], flow, np.arange(len(points)) == 0)
    return pytest.approx(found.fun, rel=1e-6)


@optimum
def cascade():
    families = {
        "blood": [(75, 4), (20, 36), (5, 60)],
        "scan": [(85, 10), (15, 90)],
        "biopsy": [(99.5, 2), (0.5, 98)],
    }
    prices = {"blood": 1, "scan": 8, "biopsy": 40}

    def trees(left, healthy, ill):
        """The cost and the two errors of each tree, as far as it keeps the limits."""
        found = {(0, 0, ill), (0, healthy, 0)}
        for test in left - ({"biopsy"} if "scan" in left else set()):
            parts = [trees(left - {test}, healthy * a / 100, ill * b / 100) for a, b in families[test]]
            found |= {
                tuple(map(sum, zip((prices[test] * healthy, 0, 0), *own, strict=True)))
                for own in product(*parts)
            }
        return {own for own in found if own[1] <= 0.02 and own[2] <= 0.15}

    return float(min(trees(set(families), 1, 1))[0])


@optimum
def guard_band():
    size = stats.norm(10.01, 0.05)

    def below(edge):
        """The good parts, and all parts, that read below the edge."""
        good, _ = integrate.fixed_quad(
            lambda t: size.pdf(t) * stats.norm.cdf(edge, t, 0.015), 9.9, 10.1, n=80
        )
        return good, stats.norm.cdf(edge, 10.01, np.hypot(0.05, 0.015))

    good, every = np.transpose([below(edge) for edge in np.linspace(9.85, 10.15, 61)])
    passed, bad = (own[None, :] - own[:, None] for own in (good, every - good))
    return float(size.cdf(10.1) - size.cdf(9.9) - passed[bad <= 0.001].max())


@optimum
def life_test():
    return pytest.approx(stats.gamma.cdf(stats.gamma.isf(0.1, 8, scale=500), 8, scale=1500), rel=1e-6)


@optimum
def prediction_sets():
    """For each fault alone, every choice of the noises whose sets hold it."""
    counts = np.array(
        [[118, 52, 7, 5, 16, 2], [6, 61, 48, 30, 3, 2], [4, 3, 12, 1, 78, 2], [2, 1, 0, 1, 8, 38]]
    )
    choices = np.array(list(product([0, 1], repeat=6)))
    costs = [(choices @ counts.sum(axis=0))[choices @ row * 10 >= 9 * row.sum()].min() for row in counts]
    return Fraction(int(sum(costs)), int(counts.sum()))


@optimum
def shortest_interval():
    """No step can do with fewer counts than cover both its ends."""
    choices = np.array(list(product([0, 1], repeat=11)))
    covers = choices @ stats.binom.pmf(np.arange(11)[:, None], 10, np.linspace(0, 1, 101)) >= 0.95
    return Fraction(
        sum(int(choices[both].sum(axis=1).min()) for both in (covers[:, 1:] & covers[:, :-1]).T), 100
    )


@optimum
def three_zones():
    """Every rule-out that misses few enough, with every rule-in; a cut-off need only lie at a value seen."""
    with (SPECS / "troponin.csv").open() as file:
        rows = [(row["mi"] == "yes", int(row["t0"]), int(row["t1"])) for row in csv.DictReader(file)]
    ill, t0, t1 = map(np.array, zip(*rows, strict=True))
    delta = abs(t1 - t0)
    levels, changes = ([*np.unique(each), np.inf] for each in (t0, delta))
    lows = ((t0 < a) | ((t0 < b) & (delta < c)) for a in levels[:12] for b in levels for c in changes)
    assert (ill & (t0 < levels[12])).sum() * 50 > ill.sum()
    outs = {out.tobytes(): out for out in lows if (out & ill).sum() * 50 <= ill.sum()}
    highs = np.unique([(t0 >= e) | (delta >= f) for e in levels for f in changes], axis=0).astype(np.float32)
    left = ~np.array(list(outs.values()))
    admitted, wrongly = (highs @ kept.T.astype(np.float32) for kept in (left, left & ~ill))
    return Fraction(int((left.sum(axis=1) - admitted)[wrongly * 100 <= 3 * (~ill).sum()].min()), len(ill))


@optimum
def simon_design():
    """Simon (1989), table 1: at most 3 of 13, then at most 12 of 43."""
    return float(13 + 30 * stats.binom.sf(3, 13, 0.2))


@optimum
def two_arm_trial():
    """A MILP with the size on a grid of rates. The gap is what lies between its points."""
    first, last = np.indices((8, 8)).reshape(2, -1), np.indices((15, 15)).reshape(2, -1)
    # A pair of binaries for each first result (not dropped, pursued), one for each total, and their products.
    paths = np.array([15 * (a + c) + b + d for a, b in first.T for c, d in first.T])
    width, eye = 128 + 225 + 64 * 64, sparse.eye_array

    def chances(p0, p1):
        return stats.binom.pmf(first[0], 7, p0) * stats.binom.pmf(first[1], 7, p1)

    def pursued(p0, p1):
        return np.concatenate([np.zeros(64), one := chances(p0, p1), np.zeros(225), np.kron(one, one)])

    columns = eye(width, format="csr")
    kept, early, late, both = columns[:64], columns[64:128], columns[128:353], columns[353:]
    going, ending = (kept - early)[np.repeat(range(64), 64)], late[paths]
    rows = [early - kept, both - going, both - ending]
    for block, (a, b), side in (kept, first, 8), (early, first, 8), (late, last, 15):
        below, left = np.flatnonzero(a), np.flatnonzero(b)
        rows += [block[below] - block[below - side], block[left - 1] - block[left]]
    found = optimize.milp(
        7000 * chances(0.2, 0.2) @ (kept - early),
        integrality=np.arange(width) < 353,
        bounds=optimize.Bounds(0, 1),
        constraints=[
            optimize.LinearConstraint(sparse.vstack(rows), ub=0),
            optimize.LinearConstraint(going + ending - both, ub=1),
            optimize.LinearConstraint([pursued(p, p) for p in np.linspace(0.05, 0.95, 19)], ub=0.1),
            optimize.LinearConstraint(pursued(0.2, 0.65), lb=0.8),
        ],
        options={"time_limit": 100},
    )
    assert found.status == 0
    return pytest.approx(7 + found.fun / 1000, rel=1e-4)


def test_every_spec_has_an_expected_value():
    assert sorted(OPTIMA) == NAMES == sorted(GALLERY)


@pytest.mark.parametrize("name", NAMES)
def test_first_line_is_a_title(name):
    title = (SPECS / f"{name}.dec").read_text(encoding="utf-8").splitlines()[0]
    assert title.startswith("# ")
    assert not title.endswith(".")


@pytest.fixture
def problems(monkeypatch):
    """The cvxpy problems that the one formulation makes, and those that are solved."""
    made, solved = [], []
    real_record, real_solve = formulation.Formulation, cp.Problem.solve

    def record(problem, *rest):
        made.append(problem)
        return real_record(problem, *rest)

    def solve(problem, *arguments, **options):
        solved.append(problem)
        return real_solve(problem, *arguments, **options)

    monkeypatch.setattr(formulation, "Formulation", record)
    monkeypatch.setattr(cp.Problem, "solve", solve)
    return made, solved


@pytest.mark.parametrize("name", NAMES)
def test_optimum_and_proof(name, problems, tmp_path):
    expected = OPTIMA[name]()
    spec = decidsl.load(SPECS / f"{name}.dec")
    solution, (made, solved) = spec.solve(), problems

    assert solved and set(map(id, solved)) <= set(map(id, made))
    assert solution.status == "optimal"
    assert float(GALLERY[name]) == float(f"{float(solution.objective):.3g}")
    if isinstance(expected, Fraction):
        assert solution.objective == expected
    elif isinstance(expected, float):
        assert float(solution.objective) == pytest.approx(expected, rel=1e-9, abs=0)
    else:
        assert float(solution.objective) == expected

    solution.certificate().save(tmp_path / "proof.json")
    verdict = decidsl.verify(tmp_path / "proof.json", spec=spec)
    assert verdict.valid
    assert verdict.objective == solution.objective


def test_the_smallest_sampling_plan_is_80_accepting_up_to_7():
    assert next(n for n in range(1, 100) if plans(n).size) == 80
    smaller, smallest = (
        decidsl.load(SPECS / "sampling_plan.dec", params={"n": n}).solve() for n in ("79", "80")
    )
    assert smaller.status == "infeasible"
    assert smallest.to_dict()["strategy"] == ["accept"] * 8 + ["reject"] * 73


@pytest.mark.parametrize("column", ["worst concave points", "worst radius"])
def test_breast_cancer_file_matches_its_source(column):
    with (SPECS / "breast_cancer.csv").open(encoding="utf-8", newline="") as file:
        cases = [(row["diagnosis"] == "malignant", float(row[column])) for row in csv.DictReader(file)]
    assert cases == list(zip(*biopsies(column), strict=True))
