"""The most powerful two-sample test whose size holds at every common rate, beside SciPy's exact tests."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import stats

import decidsl

ARMS = (20, 0.6), (50, 0.4)  # the size of each, and the treated rate
SECONDS = 55
SPEC = """states control: 0..1 continuous
states treated: 0..1 continuous
observations u: 0..{n}
observations v: 0..{n}
decisions: same, better
u ~ binomial({n}, control)
v ~ binomial({n}, treated)
maximize P(decide better | control = 0.2 and treated = {treated})
subject to P(decide better) <= 5% for all control, treated where treated = control
subject to d increasing in v
subject to d decreasing in u
"""
PEERS = {"Fisher": stats.fisher_exact, "Boschloo": stats.boschloo_exact}


def seconds(*arguments):
    start = time.perf_counter()
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def power(test, n, treated):
    """Its rejections are a staircase, which is walked once."""
    needed, v = [], 0
    for u in range(n + 1):
        while v <= n and not test([[u, v], [n - u, n - v]], alternative="less").pvalue <= 0.05:
            v += 1
        needed.append(v)
    return stats.binom.pmf(range(n + 1), n, 0.2) @ stats.binom.sf(np.array(needed) - 1, n, treated)


def ranges():
    yield "Each arm", "Power at", "The whole command", "In `import cvxpy`", "Gap", "decidsl", *PEERS
    start_up = min(seconds("-c", "import cvxpy") for _ in range(3))
    for n, treated in ARMS:
        with tempfile.TemporaryDirectory() as folder:
            spec, proof = Path(folder, "test.dec"), Path(folder, "proof.json")
            spec.write_text(SPEC.format(n=n, treated=treated))
            took = seconds("-m", "decidsl", "solve", spec, "--certificate", proof, "--time-limit", SECONDS)
            verdict = decidsl.verify(proof, spec)
        assert verdict.valid
        yield (
            n,
            f"0.2 against {treated}",
            f"{took:.1f} s",
            f"{took / start_up:.1f}x",
            f"{float(verdict.bound / verdict.objective - 1):.1g}",
            f"{float(verdict.objective):.4f}",
            *(f"{power(test, n, treated):.4f}" for test in PEERS.values()),
        )


SECTIONS = (ranges,)
