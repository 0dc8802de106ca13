"""The shortest intervals on a grid, as a MILP for HiGHS, and the coverage of any intervals."""

import numpy as np
from scipy import optimize, sparse


def shortest(pmf, grid, level, weights, inside=0, rising=False, seconds=60):
    """SciPy's result. `pmf(value)` is a row; coverage is asked at the ends of each step, and `inside` it.

    For each step and x, one variable says that the interval has started, and one that it has ended.
    """
    steps, size = len(grid) - 1, len(weights)
    holds = sparse.hstack([sparse.eye(steps * size), -sparse.eye(steps * size)]).tocsr()

    def rises(count):
        return sparse.eye(count - 1, count, 1) - sparse.eye(count - 1, count)

    order = [sparse.kron(sparse.eye(2), sparse.kron(rises(steps), sparse.eye(size))), holds]
    order += [-sparse.kron(sparse.eye(2 * steps), rises(size))] * rising
    rows = [[pmf(value) for value in np.linspace(*grid[j : j + 2], inside + 2)] for j in range(steps)]
    covered = sparse.block_diag(rows) @ holds
    return optimize.milp(
        np.outer(np.diff(grid), weights).ravel() @ holds,
        constraints=[(sparse.vstack(order), 0, np.inf), (covered, level, np.inf)],
        integrality=1,
        bounds=(0, 1),
        options={"mip_rel_gap": 0, "time_limit": seconds},
    )


def least_coverage(pmf, intervals, values):
    low, high = np.array(intervals, dtype=float).T
    return min(pmf(value) @ ((low <= value) & (value <= high)) for value in values)
