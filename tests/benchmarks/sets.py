"""Sets as decisions: the shortest intervals beside a MILP by hand, and prediction sets for many classes."""

import time

import numpy as np
from scipy import stats

import decidsl
from tests.benchmarks.sections import apart, gigabytes, sized, timed
from tests.sets.by_hand import shortest

INTERVALS = """states rate: 0..1 continuous
observations: 0..{n}
decisions: intervals of rate step {step}
x ~ binomial({n}, rate)
minimize sum over x of E(length(d))
subject to P(rate in d) >= 95% for all rate
"""
CLASSES = """states k
observations x
decisions: subsets of k
samples p(k, x) from "cases" weight count
minimize E(size(d))
subject to P(k in d) >= 90% for all k
randomized
"""
PATIENCE = sized(240, 3)


def intervals():
    yield "Draws", "Step", "Length", "decidsl", "With `increasing`", "By hand", "Its length", "Ratio"
    for n, step in sized([(10, 0.01), (100, 0.001)], [(10, 0.01)]):
        text = INTERVALS.format(n=n, step=step)
        (free, found), (ordered, alike) = (
            timed(lambda own=own: decidsl.loads(own).solve())
            for own in (text, text + "subject to d increasing in x")
        )
        assert found.status == alike.status == "optimal"
        grid, counts, start = np.linspace(0, 1, round(1 / step) + 1), np.arange(n + 1), time.perf_counter()
        theirs = shortest(
            lambda rate, n=n, x=counts: stats.binom.pmf(x, n, rate),
            grid,
            0.95,
            np.ones(n + 1),
            seconds=PATIENCE,
        )
        its, over = time.perf_counter() - start, "over " * (theirs.status != 0)
        length = "none found" if theirs.fun is None else f"{theirs.fun:.3f}"
        times = f"{free:.1f} s", f"{ordered:.1f} s", f"{over}{its:.1f} s"
        yield n, step, f"{float(found.objective):.3f}", *times, length, f"{over}{its / free:.0f}x"


def with_decidsl(counts):
    k, x = np.indices(counts.shape).reshape(2, -1)
    seconds, found = timed(
        lambda: decidsl.loads(CLASSES, data={"cases": {"k": k, "x": x, "count": counts.ravel()}}).solve()
    )
    assert found.status == "optimal"
    return seconds, float(found.objective), gigabytes()


def by_sorting(counts):
    """Each class takes the observations at which it is likeliest, and a part of the last one."""
    order = np.argsort(-counts / counts.sum(axis=0), axis=1)
    covered = np.take_along_axis(counts, order, 1).cumsum(axis=1) / counts.sum(axis=1)[:, None]
    costs = (counts.sum(axis=0) / counts.sum())[order].cumsum(axis=1)
    return sum(np.interp(0.9, [0, *own], [0, *cost]) for own, cost in zip(covered, costs, strict=True))


def classes():
    yield "Classes", "Observations", "Mean size", "decidsl", "Peak memory", "A sort for each class"
    size = sized(1000, 100)
    counts = 1 + (np.random.default_rng(0).exponential(size=(size, size)) ** 3 * 10).astype(int)
    (seconds, optimum, peak), (its, theirs) = apart(with_decidsl, counts), timed(lambda: by_sorting(counts))
    assert abs(optimum - theirs) < 1e-6 * theirs
    yield f"{size:,}", f"{size:,}", f"{optimum:.2f}", f"{seconds:.1f} s", f"{peak:.2f} GB", f"{its:.2f} s"


SECTIONS = [intervals, classes]
