"""The benchmark's tables, each a header and its rows.

Each measurement runs in a process of its own, after the imports and a small warm-up. A short one is the
median of several runs.
"""

import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cvxpy as cp
import numpy as np

import decidsl
from tests.benchmarks.tasks import GOALS, Case, only_confirmed
from tests.oracle import STYLES, draw

QUICK = "DECIDSL_BENCHMARK_QUICK" in os.environ
CAP = 3 if QUICK else 60  # seconds for a model by hand
FOUR = list(GOALS)[:4]
SHAPES = {"product": (10,) * 5, "dense": (100_000,)}
LECTURE = Path(__file__).parents[2] / "specs" / "np_height_weight.dec"


def sized(full, quick):
    return quick if QUICK else full


def apart(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def timed(work):
    """The median time, and the last result."""
    times = []
    while len(times) < sized(7, 1) and sum(times) < 4:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), result


def seconds_of(arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def gigabytes():
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    )


def with_decidsl(case, randomized=True):
    """From the spec's text to the exactly checked solution."""
    decidsl.loads(Case("Wald", (10, 10)).text).solve()
    text = case.text
    seconds, solution = timed(lambda: decidsl.loads(text).solve(randomized=randomized))
    assert solution.status == "optimal"
    gap = float(1 - solution.bound / solution.objective)
    return {"seconds": seconds, "optimum": float(solution.objective), "gap": gap, "gigabytes": gigabytes()}


def by_hand(case, presolve):
    """From counts in memory to HiGHS's optimum, by the faster of its two methods; None at the cap."""
    Case("Wald", (10, 10)).by_hand().solve(cp.HIGHS)
    assert case.counts

    def solve(method, cap):
        problem, options = case.by_hand(), {"solver": method, "presolve": presolve, "time_limit": float(cap)}
        with warnings.catch_warnings(action="ignore"):
            problem.solve(cp.HIGHS, highs_options=options)
        return problem.value if problem.status == cp.OPTIMAL else None

    best = CAP, None
    for method in ("ipm", "simplex"):
        seconds, optimum = timed(partial(solve, method, best[0]))
        best = (seconds, optimum) if optimum is not None and seconds < best[0] else best
    return best


def by_sorting(case):
    assert case.counts
    return timed(case.by_sorting)


def race(case):
    ours = apart(with_decidsl, case)
    yield f"{ours['seconds']:.2f} s"
    for presolve in ("choose", "off"):
        seconds, optimum = apart(by_hand, case, presolve)
        # HiGHS drops entries under 1e-9, so the model by hand is a little off.
        assert optimum is None or abs(optimum - ours["optimum"]) < 1e-4, (case, optimum, ours)
        over = "over " if optimum is None else ""
        yield from (f"{over}{seconds:.2f} s", f"{over}{seconds / ours['seconds']:.1f}x")


def hand():
    yield "Task", "Table", "decidsl", "By hand", "Ratio", "By hand, no presolve", "Ratio"
    for shape, lengths in SHAPES.items():
        for goal in FOUR:
            yield goal, shape, *race(Case(goal, lengths))


def terms():
    yield "1,000 interventions", "decidsl", "By hand", "Ratio", "By hand, no presolve", "Ratio"
    for shape, lengths in (("product", (10, 10, 5)), ("dense", (500,))):
        yield shape, *race(Case("Many terms", lengths))


def growth():
    yield "Product, randomized", "100,000 points", "1,000,000 points", "Growth", "Peak memory"
    for goal in FOUR:
        small, large = (apart(with_decidsl, Case(goal, (10,) * axes)) for axes in (5, 6))
        times = small["seconds"], large["seconds"]
        yield (
            goal,
            *(f"{t:.2f} s" for t in times),
            f"{times[1] / times[0]:.1f}x",
            f"{large['gigabytes']:.2f} GB",
        )


def partitions():
    yield "100,000 points", "Table", "Partition / randomized", "Gap"
    for shape, lengths in SHAPES.items():
        for goal in FOUR:
            lots, whole = (apart(with_decidsl, Case(goal, lengths), flag) for flag in (True, False))
            yield goal, shape, f"{whole['seconds'] / lots['seconds']:.1f}x", f"{whole['gap']:.0e}"


def limits():
    yield "Work", "decidsl", "Peer", "Its time", "Ratio"
    case = Case("Neyman-Pearson", (10,) * 6)
    ours, (seconds, optimum) = apart(with_decidsl, case), apart(by_sorting, case)
    assert abs(optimum - ours["optimum"]) < 1e-9
    yield beside("Neyman-Pearson, 1,000,000 points", ours["seconds"], "numpy sort and sum", seconds)

    commands = ["-m", "decidsl", "solve", str(LECTURE)], ["-c", "import cvxpy"]
    turns = [[seconds_of(arguments) for arguments in commands] for _ in range(sized(15, 1))]  # load drifts
    ours, theirs = map(statistics.median, zip(*turns, strict=True))
    yield beside("The whole command, 12 points", ours, "`import cvxpy`", theirs)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases.csv")
        apart(write_rows, path)
        (ours, peak), theirs = apart(count_with_decidsl, path), apart(count_with_arrow, path)
    yield beside(f"Counting 10,000,000 rows, in {peak:.2f} GB", ours, "Arrow read and group-by", theirs)


def confirmed():
    yield "Random tasks", "Drawn", "Only confirmed", "Share"
    counts = {
        style: [only_confirmed(draw(seed, style).text) for seed in range(sized(1000, 50))] for style in STYLES
    }
    counts["all"] = [one for own in counts.values() for one in own]
    for style, own in counts.items():
        yield style, f"{len(own):,}", f"{sum(own):,}", f"{statistics.mean(own):.1%}"


def beside(work, ours, peer, theirs):
    return work, f"{ours:.2f} s", peer, f"{theirs:.2f} s", f"{ours / theirs:.1f}x"


def write_rows(path):
    import polars as pl

    random, rows = np.random.default_rng(0), 10_000_000
    frame = pl.DataFrame(
        {
            "id": np.arange(rows),
            "k": pl.Series(["ok", "bad"]).gather(random.integers(0, 2, rows)),
            "line": pl.Series(["north", "south", "east"]).gather(random.integers(0, 3, rows)),
            "width": random.normal(50, 10, rows).round(1),
        }
    )
    frame.write_csv(path)
    frame.head(1000).write_csv(path.with_name("few.csv"))


def count_with_decidsl(path):
    text = f"""states: ok, bad
        interventions line: north, south, east
        observations width: bins 20..80 step 1
        samples p(width | k, line) from "{path.as_posix()}"
        minimize max over k, line of error"""
    decidsl.loads(text.replace(path.name, "few.csv"))  # for the imports
    return once(lambda: decidsl.loads(text)), gigabytes()


def count_with_arrow(path):
    import pyarrow.csv

    def count(file):
        return pyarrow.csv.read_csv(file).group_by(["k", "line", "width"]).aggregate([([], "count_all")])

    count(path.with_name("few.csv"))
    return once(lambda: count(path))


def once(work):
    """The first run in a process, which also pays for fresh memory."""
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


SECTIONS = hand, terms, growth, partitions, limits, confirmed
