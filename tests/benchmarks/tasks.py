"""Made-up tasks of any size, each as a spec and as a cvxpy model written by hand."""

from dataclasses import dataclass
from functools import cached_property, reduce

import cvxpy as cp
import numpy as np

import decidsl
from decidsl.base.clock import Clock
from decidsl.solve.problem import Problem
from decidsl.solve.spaces.kinds import space_of

EPS = 0.05
GOALS = {
    "Neyman-Pearson": (2, 1, f"minimize error(s0)\nsubject to error(s1) <= {EPS}"),
    "Wald": (
        2,
        1,
        f"decisions: s0, s1, dontknow\nminimize max over k of undecided\nsubject to error <= {EPS} for all k",
    ),
    "Minimax": (10, 1, "minimize max over k of error"),
    "Linnik": (5, 4, "minimize max over k, z of error"),
    "Many terms": (2, 1000, "minimize max over k, z of error"),
}


@dataclass(frozen=True)
class Case:
    """X is the product of axes with these lengths. One long axis makes a table with no structure."""

    goal: str
    lengths: tuple[int, ...]
    seed: int = 0

    @cached_property
    def counts(self):
        """For each axis, counts by state, intervention and level."""
        states, interventions, _ = GOALS[self.goal]
        random = np.random.default_rng(self.seed)
        tables = []
        for length in self.lengths:
            usual = random.integers(1, 1000, (states, 1, length))
            tables.append(
                usual + random.integers(0, 300, (states, interventions, length)) * (interventions > 1)
            )
        return tables

    @cached_property
    def text(self):
        states, interventions, goal = GOALS[self.goal]
        given = "k, z" if interventions > 1 else "k"
        lines = ["states: " + ", ".join(f"s{k}" for k in range(states)), goal]
        lines += [f"interventions: 1..{interventions}"] * (interventions > 1)
        for axis, table in enumerate(self.counts):
            levels = range(1, table.shape[2] + 1)
            lines += [f"observations x{axis}: 1..{len(levels)}", f"counts p(x{axis} | {given}) {{"]
            lines.append(" ".join([given.replace(",", ""), *map(str, levels)]))
            for k, z in np.ndindex(states, interventions):
                lines.append(
                    " ".join([f"s{k}", *[str(z + 1)] * (interventions > 1), *map(str, table[k, z].tolist())])
                )
            lines.append("}")
        return "\n".join(lines)

    def probabilities(self):
        shares = [table / table.sum(axis=2, keepdims=True) for table in self.counts]
        return reduce(lambda a, b: (a[..., None] * b[:, :, None]).reshape(*a.shape[:2], -1), shares)

    def by_hand(self):
        """The sparsest wording that we know: errors as 1 - P(right), and no variable that can be spared."""
        p = self.probabilities()
        states, _, points = p.shape
        if self.goal == "Wald":
            a, worst = cp.Variable((points, 2), nonneg=True), cp.Variable()
            rows = [cp.sum(a, axis=1) <= 1, p[0, 0] @ a[:, 1] <= EPS, p[1, 0] @ a[:, 0] <= EPS]
            return cp.Problem(cp.Minimize(worst), [*rows, 1 - p[:, 0] @ cp.sum(a, axis=1) <= worst])
        if states == 2:
            a, worst = cp.Variable(points, bounds=[0, 1]), cp.Variable()
            if self.goal == "Neyman-Pearson":
                return cp.Problem(cp.Minimize(1 - p[0, 0] @ a), [p[1, 0] @ a <= EPS])
            return cp.Problem(cp.Minimize(worst), [1 - p[0] @ a <= worst, p[1] @ a <= worst])
        a, worst = cp.Variable((points, states), nonneg=True), cp.Variable()
        errors = [1 - p[k] @ a[:, k] <= worst for k in range(states)]
        return cp.Problem(cp.Minimize(worst), [cp.sum(a, axis=1) == 1, *errors])

    def by_sorting(self):
        """Neyman-Pearson's own method, in floats: no general solver can be quicker."""
        (normal,), (dangerous,) = self.probabilities()
        order = np.argsort(dangerous / normal)
        return 1 - np.interp(EPS, np.cumsum(dangerous[order]), np.cumsum(normal[order]))


@np.errstate(all="ignore")
def only_confirmed(text):
    """Whether HiGHS's answer for the first objective, by random choice, needed no exact pivot and no new
    column."""
    task = decidsl.loads(text)._loaded.task
    return space_of(task).solve(Problem.of(task, task.objectives[0].cost, None), Clock(60)).relaxed.confirmed
