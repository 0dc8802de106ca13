"""Plans for a trial: decidsl beside the whole LP or MILP, written by hand for HiGHS."""

import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.stats import binom

import decidsl
from tests.benchmarks.sections import CAP, apart, gigabytes, timed

SIZE, MISS = 0.05, 0.2


def trial(low, high, plan):
    return f"""states rate: {low}, {high}
        observations response: 0, 1
        decisions: drop, pursue
        response ~ binomial(1, rate)
        minimize E(times(response) | rate = {low})
        subject to P(decide pursue | rate = {low}) <= {SIZE}
        subject to P(decide drop | rate = {high}) <= {MISS}
        {plan}"""


def with_decidsl(text, gap):
    decidsl.loads(trial(0.1, 0.9, "repeat response up to 5 times")).solve()
    seconds, solution = timed(lambda: decidsl.loads(text).solve(gap=gap))
    assert solution.status == "optimal"
    return seconds, float(solution.objective), gigabytes()


def single_draws(low, high, most):
    """The shares of the paths to each point that drop, pursue and go on, by HiGHS's faster method."""
    n, s = np.tril_indices(most + 1)
    null, other, none = binom.pmf(s, n, low), binom.pmf(s, n, high), np.zeros(len(n))
    going, one = np.flatnonzero(n < most), sparse.eye_array(len(n))
    onward = sparse.csr_array((len(n), len(n)))
    for response, share in enumerate([(n + 1 - s) / (n + 1), (s + 1) / (n + 1)]):
        onward += sparse.csr_array((share[going], (going + n[going] + 1 + response, going)), onward.shape)
    program = {
        "c": np.concatenate([none, none, null]),
        "A_ub": sparse.csr_array([np.concatenate([none, null, none]), np.concatenate([other, none, none])]),
        "b_ub": [SIZE, MISS],
        "A_eq": sparse.hstack([one, one, one - onward]),
        "b_eq": n == 0,
        "bounds": np.column_stack([np.zeros(3 * len(n)), np.concatenate([none + 1, none + 1, n < most])]),
    }
    runs = [run(partial(linprog, **program, method=each, options={"time_limit": CAP})) for each in METHODS]
    return min(runs, key=lambda own: (own[1] is None, own[0]))


METHODS = "highs-ds", "highs-ipm"


def two_batches(low, high, most):
    """A binary for each first size, and for each of its counts one for each second size and cut-off."""
    groups, options = [(n, s) for n in range(1, most + 1) for s in range(n + 1)], []
    for group, (n, s) in enumerate(groups):
        more, cut = np.tril_indices(most - n + 1)
        more, cut = np.append(more[cut > 0], [0, 0]), np.append(cut[cut > 0], [0, 1])  # then pursue, and drop
        null, other = binom.pmf(s, n, low), binom.pmf(s, n, high)
        quantities = (
            null * (n + more),
            null * binom.sf(cut - 1, more, low),
            other * binom.cdf(cut - 1, more, high),
        )
        options.append([0 * more + group, np.where(more > 0, 1, 2 - 2 * cut), *quantities])
    group, rank, cost, size, miss = np.concatenate(options, axis=1)
    first, count = np.array(groups).T

    def sums(chosen):
        places = group[chosen].astype(int), np.flatnonzero(chosen)
        return sparse.csr_array((np.ones(chosen.sum()), places), (len(groups), len(group) + most))

    sizes = sparse.csr_array((np.ones(len(groups)), (range(len(groups)), len(group) + first - 1)))
    later, spare = np.flatnonzero(count > 0), np.zeros(most)
    rows = [
        LinearConstraint(sums(rank >= 0) - sizes, 0, 0),
        LinearConstraint(np.append(0 * cost, spare + 1), 1, 1),
        LinearConstraint([np.append(size, spare), np.append(miss, spare)], ub=[SIZE, MISS]),
        *(LinearConstraint(sums(rank >= r)[later - 1] - sums(rank >= r)[later], ub=0) for r in (1, 2)),
    ]
    cost = np.append(cost, spare)
    return run(
        lambda: milp(cost, constraints=rows, integrality=1, bounds=Bounds(0, 1), options={"time_limit": CAP})
    )


def run(solve):
    """The seconds in HiGHS alone, and its optimum; None if it does not get there."""
    start, found = time.perf_counter(), solve()
    return time.perf_counter() - start, found.fun if found.status == 0 else None


LOTS = "repeat response up to {} times\nrandomized"
TWO = "repeat response up to {} times in 2 batches\nsubject to d increasing in response"
TRIALS = (
    ("200 single draws, randomized", 0.1, 0.3, 200, LOTS, single_draws, None),
    ("1,000 single draws, randomized", 0.1, 0.3, 1000, LOTS, None, None),
    ("1,000 single draws at close rates, randomized", 0.1, 0.13, 1000, LOTS, None, None),
    (
        "50 single draws, deterministic, within 0.2%",
        0.1,
        0.3,
        50,
        "repeat response up to {} times",
        None,
        0.002,
    ),
    ("two batches, up to 29", 0.1, 0.3, 29, TWO, two_batches, None),
    ("two batches, up to 44", 0.2, 0.4, 44, TWO, two_batches, None),
)


def plans():
    yield "Plan", "Expected draws", "decidsl, s", "HiGHS by hand, s", "Ratio", "Peak, GB"
    for title, low, high, most, plan, peer, gap in TRIALS:
        seconds, optimum, peak = apart(with_decidsl, trial(low, high, plan.format(most)), gap)
        theirs = ["", ""]
        if peer:
            taken, found = apart(peer, low, high, most)
            assert found is None or abs(found - optimum) <= 2e-4 * optimum
            over = "over " * (found is None)
            theirs = f"{over}{taken:.1f}", f"{over}{taken / seconds:.0f}"
        yield title, f"{optimum:.4f}", f"{seconds:.2f}", *theirs, f"{peak:.2f}"


ONE_ARM = "repeat response up to {} times in {} batches\nsubject to d increasing in response"
SIMON = ONE_ARM.format("{}", "2 fixed") + "\nnever decide pursue where batches(response) < 2"
TWO_COUNTS = """observations a: 0, 1
    observations b: 0, 1
    decisions: drop, pursue
    a ~ binomial(1, pa)
    b ~ binomial(1, pb)
    """
TWO_ARMS = """states pa: 0..1 continuous
    states pb: 0..1 continuous
    repeat a, b in batches of 14, 14
    minimize E(times(a) | pa = 0.1, pb = 0.1)
    subject to P(decide pursue) <= 10% for all pa, pb where pa = pb
    subject to P(decide drop | pa = 0.1, pb = 0.35) <= 20%
    subject to d decreasing in a
    subject to d increasing in b"""
TWO_ENDPOINTS = """states pa: 0.3, 0.5
    states pb: 0.6, 0.8
    repeat a, b in batches of 19, 14
    minimize max(E(times(a) | pa = 0.3, pb = 0.8), E(times(a) | pa = 0.5, pb = 0.6))
    subject to P(decide pursue | pa = 0.3, pb = 0.8) <= 15%
    subject to P(decide pursue | pa = 0.5, pb = 0.6) <= 15%
    subject to P(decide drop | pa = 0.5, pb = 0.8) <= 15%
    subject to d increasing in a, b"""
PROTOCOLS = (
    ("Simon's, 0.2 against 0.4, up to 100", trial(0.2, 0.4, SIMON.format(100)), (0.2, 0.4, 100)),
    ("Simon's, 0.3 against 0.4, up to 250", trial(0.3, 0.4, SIMON.format(250)), (0.3, 0.4, 250)),
    ("Adaptive, 0.3 against 0.45, up to 120", trial(0.3, 0.45, ONE_ARM.format(120, 2)), None),
    ("Three chosen batches, 0.2 against 0.4, up to 60", trial(0.2, 0.4, ONE_ARM.format(60, 3)), None),
    ("Two arms of 14 and 14, at every common rate", TWO_COUNTS + TWO_ARMS, None),
    ("Response and toxicity, 19 and 14", TWO_COUNTS + TWO_ENDPOINTS, None),
)


def protocol(text):
    decidsl.loads(trial(0.1, 0.9, "repeat response up to 5 times")).solve()
    start = time.perf_counter()
    solution = decidsl.loads(text).solve(time_limit=CAP - 2, gap=1e-3 if "fixed" not in text else None)
    seconds, peak = time.perf_counter() - start, gigabytes()
    with TemporaryDirectory() as folder:
        solution.certificate().save(proof := Path(folder, "proof.json"))
        start = time.perf_counter()
        assert decidsl.verify(proof).valid
    return float(solution.objective), float(solution.bound), seconds, peak, time.perf_counter() - start


def simon(low, high, most):
    """Every pair of sizes that could beat the best so far, with all its cut-offs at once."""
    start, best = time.perf_counter(), most
    counts, sizes = np.arange(most + 1), np.arange(most + 1)[:, None]
    chances, tails = ([function(counts, sizes, p) for p in (low, high)] for function in (binom.pmf, binom.sf))
    for total in range(2, most + 1):
        for first in range(1, min(total, int(best) + 1)):
            left = counts[:total] - counts[1 : first + 1, None]
            size, power = (
                np.cumsum(
                    (own[first, 1 : first + 1, None] * np.where(left < 0, 1, tail[total - first, left]))[
                        ::-1
                    ],
                    0,
                )[::-1]
                for own, tail in zip(chances, tails, strict=True)
            )
            kept = ((size <= SIZE) & (power >= 1 - MISS)).any(axis=1)
            best = min([best, *(first + (total - first) * tails[0][first, :first][kept])])
    return time.perf_counter() - start, best


def trials():
    yield "Design", "Expected size", "Proven gap", "Time", "Peak memory", "verify", "Search by hand"
    for title, text, peer in PROTOCOLS:
        value, bound, seconds, peak, checking = apart(protocol, text)
        taken, found = apart(simon, *peer) if peer else (None, value)
        assert abs(found - value) < 1e-9
        times = f"{seconds:.1f} s", f"{peak:.2f} GB", f"{checking:.1f} s", f"{taken:.2f} s" if peer else ""
        yield title, f"{value:.3f}", f"{1 - bound / value:.3%}", *times


SECTIONS = (plans, trials)
