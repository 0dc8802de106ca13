"""The time to verify a certificate beside the time to solve, for each task of the other sections."""

import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

from tests.benchmarks import everyday, hard, plans, ranges
from tests.benchmarks.sections import FOUR, sized
from tests.benchmarks.tasks import Case

# Both sides start from their own import of decidsl, in a fresh process. Only solving needs cvxpy.
SOLVE = """import cvxpy, time
start = time.perf_counter()
import decidsl
solution = decidsl.load("task.dec").solve(**{})
print(time.perf_counter() - start)
solution.certificate().save("proof.json")"""
VERIFY = """import time
start = time.perf_counter()
import decidsl
assert decidsl.verify("proof.json").valid
print(time.perf_counter() - start)"""


def tasks():
    """Each task's name, a function that writes its data and returns its text, and the options of `solve`."""
    for name, task in everyday.TASKS.items():
        yield name, lambda task=task: task()[0], {}
    for name, (task, size) in sized(everyday.TENFOLD, {}).items():
        if size * 10 != 1_000_000 or "sites" in name:  # a million scores are an everyday task
            yield f"Ten times: {name.lower()}", lambda task=task, size=size: task(10 * size)[0], {}
    yield "A cut-off on `binomial(30000, q)`", lambda: everyday.long_binomial(30_000, 0.5, 0.51)[0], {}
    yield from ((name, text, {}) for name, text in everyday.SHAPES.items())
    yield from ((name, text, {"time_limit": hard.SECONDS}) for name, text in hard.TASKS.items())
    for name, low, high, most, plan, _, gap in plans.TRIALS:
        yield f"A plan: {name}", partial(plans.trial, low, high, plan.format(most)), {"gap": gap}
    for n, treated in ranges.ARMS:
        text = partial(ranges.SPEC.format, n=n, treated=treated)
        yield f"Two arms of {n}", text, {"time_limit": ranges.SECONDS}
    shapes = {"product": (10,) * 5, "dense": (100_000,), **sized({"a million points": (10,) * 6}, {})}
    cases = {f"{goal}, {shape}": Case(goal, lengths) for shape, lengths in shapes.items() for goal in FOUR}
    cases["1,000 interventions, product"] = Case("Many terms", (10, 10, 5))
    cases["1,000 interventions, dense"] = Case("Many terms", (500,))
    yield from ((name, lambda case=case: case.text, {"randomized": True}) for name, case in cases.items())


def proofs():
    yield "Task", "solve", "verify", "Of twice the solve and a second", "Certificate"
    for name, text, options in tasks():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            Path("task.dec").write_text(text())
            solving = float(everyday.python("-c", SOLVE.format(options)))
            checking = float(everyday.python("-c", VERIFY))
            megabytes = Path("proof.json").stat().st_size / 1e6
        share = checking / (2 * solving + 1)
        yield name, f"{solving:.2f} s", f"{checking:.2f} s", f"{share:.0%}", f"{megabytes:.2f} MB"


SECTIONS = (proofs,)
