"""Random tasks with rough tables, and their optima from the definitions of the sets, in floats.

A worst case is a plain LP over the set. Partitions are enumerated, and randomized strategies come from
cutting planes. Nothing here is shared with decidsl.
"""

import random
from dataclasses import dataclass, field
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import linprog

KINDS = "contamination", "total_variation", "between", "shift"
GOALS = "limit", "minimax", "sum", "wald", "prior", "both", "loss", "second table", "joint", "nominal"
SHAPES = "", "", "increasing", "cuts", "never", "own chances", "then"


def worst_member(kind, size, nominal, costs):
    """The distribution in the set with the greatest mean cost."""
    return _worst_member(kind, size, tuple(nominal), tuple(np.round(costs, 13)))


@cache
def _worst_member(kind, size, nominal, costs):
    p, costs, n = np.array(nominal), np.array(costs), len(nominal)
    if kind == "contamination":
        return (1 - size) * p + size * np.eye(n)[costs.argmax()]
    if kind == "between":
        bounds = list(zip((p - size).clip(0), (1.2 * p + size).clip(0, 1), strict=True))
        return linprog(-costs, A_eq=np.ones((1, n)), b_eq=[1], bounds=bounds).x
    # The unknowns are what moves from each cell to each.
    distance = np.abs(np.subtract.outer(range(n), range(n))).ravel()
    bounds = [(0, 0 if kind == "shift" and d > size else 1) for d in distance]
    moved = ([distance > 0], [size if kind == "total_variation" else 1])
    found = linprog(-np.tile(costs, n), *moved, np.kron(np.eye(n), np.ones(n)), p, bounds)
    return found.x.reshape(n, n).sum(axis=0)


@dataclass
class Drawn:
    """Each quantity maps chances[x, d] to the coefficients on them of its worst case."""

    text: str
    points: int
    decisions: int
    objectives: list
    limits: list = field(default_factory=list)  # (quantity, bound)
    rows: list = field(default_factory=list)  # (coefficients, bound)
    most_cuts: int | None = None

    def values(self, chances):
        return [float((each(chances) * chances).sum()) for each in self.objectives]

    def keeps(self, chances, slack=1e-9):
        rows = [*self.rows, *((quantity(chances), bound) for quantity, bound in self.limits)]
        return all((row * chances).sum() <= bound + slack for row, bound in rows)

    def best_partition(self):
        choices = product(range(self.decisions), repeat=self.points)
        few = (c for c in choices if self.most_cuts is None or np.count_nonzero(np.diff(c)) <= self.most_cuts)
        kept = filter(self.keeps, (np.eye(self.decisions)[list(choice)] for choice in few))
        return min((tuple(np.round(self.values(each), 10)) for each in kept), default=None)

    def best_randomized(self):
        size = self.points * self.decisions
        rows = [(np.append(row, 0), bound) for row, bound in self.rows]
        sums = np.kron(np.eye(self.points), np.ones(self.decisions))
        equal = np.column_stack([sums, np.zeros(self.points)]), np.ones(self.points)
        chances = np.full((self.points, self.decisions), 1 / self.decisions)
        while True:
            rows.append((np.append(self.objectives[0](chances), -1), 0))
            rows += [(np.append(quantity(chances), 0), bound) for quantity, bound in self.limits]
            found = linprog(np.eye(size + 1)[-1], *zip(*rows, strict=True), *equal, bounds=(0, None))
            if found.status == 2:
                return None
            chances = found.x[:-1].reshape(chances.shape)
            if self.keeps(chances, 2e-7) and self.values(chances)[0] <= found.fun + 2e-7:
                return found.fun


def draw(seed):
    rng = random.Random(seed)
    kind, goal, shape = KINDS[seed % 4], GOALS[seed // 4 % len(GOALS)], rng.choice(SHAPES)
    states = "abc"[: 3 if goal in ("minimax", "prior", "both") and rng.random() < 0.5 else 2]
    labels = [*states, *["dontknow"] * (goal == "wald")]
    count = 3 if goal == "second table" else rng.randint(3, 5)
    counts = [
        [rng.choice([0, 1, 2, 5, 9, 20]) + (x == k) * 9 for x in range(count)] for k in range(len(states))
    ]
    tables = np.array(counts) / np.sum(counts, axis=1, keepdims=True)
    size = rng.choice([1, 1, 2]) if kind == "shift" else rng.choice([0.01, 0.05, 0.15])
    written = f"between(nominal - {size}, 1.2 * nominal + {size})" if kind == "between" else f"{kind}({size})"
    body = "\n".join(" ".join(map(str, [k, *row])) for k, row in zip(states, counts, strict=True))
    header = " ".join(map(str, range(count)))
    left = "x, k" if goal == "joint" and kind != "shift" else "x | k"
    lines = [
        f"states: {', '.join(states)}",
        f"observations: 0..{count - 1}",
        f"decisions: {', '.join(labels)}",
        f"counts p({left}) {{\nk {header}\n{body}\n}}",
        f"interventions z: around p({'k' if goal == 'prior' else left}) by {written}",
    ]
    others = np.array([[0.8, 0.2], [0.3, 0.7]]) if goal == "second table" else np.ones((len(states), 1))
    points = count * others.shape[1]
    wrong = np.array([[d != k and d < len(states) for d in range(len(labels))] for k in range(len(states))])

    def mean(k, loss, rough=True):
        def coefficients(chances):
            weights = np.tile(others[k], count)[:, None] * loss
            costs = (weights * chances).reshape(count, -1).sum(axis=1)
            member = worst_member(kind, size, tables[k], costs) if rough else tables[k]
            return np.repeat(member, others.shape[1])[:, None] * weights

        return coefficients

    def greatest(quantities):
        return lambda chances: max((each(chances) for each in quantities), key=lambda c: (c * chances).sum())

    errors = [mean(k, wrong[k], rough=goal != "prior") for k in range(len(states))]
    drawn = Drawn("", points, len(labels), [])
    bound = rng.choice([0.07, 0.23, 0.41])
    if goal in ("limit", "second table", "nominal"):
        if goal == "second table":
            lines += ["observations y: u, v", "table p(y | k) {\nk u v\na 0.8 0.2\nb 0.3 0.7\n}"]
        lines += [
            "minimize error(a, z = nominal)" if goal == "nominal" else "minimize max over z of error(a)"
        ]
        lines += [f"subject to P(decide b | b) >= {1 - bound:.2f} for all z"]
        drawn.objectives, drawn.limits = [mean(0, wrong[0], goal != "nominal")], [(errors[1], bound)]
    elif goal == "minimax":
        lines += [
            rng.choice(["minimize max over k, z of error", "minimize max over z of max over k of error"])
        ]
        drawn.objectives = [greatest(errors)]
    elif goal == "sum" or (left == "x | k" and goal == "joint"):
        lines += ["minimize max over z of (2 * error(a) + error(b))"]
        drawn.objectives = [lambda chances: 2 * errors[0](chances) + errors[1](chances)]
    elif goal == "joint":
        lines += ["minimize max over z of error"]
        joint = np.ravel(counts) / np.sum(counts)

        def pooled(chances):
            member = worst_member(kind, size, joint, (wrong @ chances.T).ravel())
            return member.reshape(2, -1).T @ wrong

        drawn.objectives = [pooled]
    elif goal == "wald":
        lines += ["minimize max over k, z of undecided", f"subject to error <= {bound} for all k, z"]
        drawn.objectives = [greatest([mean(k, np.array([0, 0, 1])) for k in (0, 1)])]
        drawn.limits = [(each, bound) for each in errors]
    elif goal == "loss":
        lines += ["minimize max over k, z of E(if d = k then x / 4 else 3 - x / 2)"]
        x = np.arange(count)[:, None]
        drawn.objectives = [greatest([mean(k, np.where(wrong[k], 3 - x / 2, x / 4)) for k in (0, 1)])]
    else:
        prior = [0.7, 0.3] if len(states) == 2 else [0.5, 0.3, 0.2]
        lines += ["prior: " + ", ".join(f"{k} {p}" for k, p in zip(states, prior, strict=True))]
        of_prior = (kind, size) if goal == "prior" else ("total_variation", 0.1)
        lines += ["interventions w: around p(k) by total_variation(10%)"] * (goal == "both")
        quantifiers = rng.choice(["z, w", "w of max over z", "z of max over w"]) if goal == "both" else "z"
        lines += [f"minimize max over {quantifiers} of error"]

        def risk(chances):
            rows = np.array([each(chances) for each in errors])
            return np.tensordot(worst_member(*of_prior, prior, (rows * chances).sum(axis=(1, 2))), rows, 1)

        drawn.objectives = [risk]
    if goal != "second table":
        lines += _shaped(drawn, shape, rng, labels, mean(1, wrong[1], rough=False), left)
    drawn.text = "\n".join(lines) + "\n"
    return drawn


def _shaped(drawn, shape, rng, labels, nominal_error, left):
    def row(*entries):
        coefficients = np.zeros((drawn.points, drawn.decisions))
        for place, weight in entries:
            coefficients[place] = weight
        return coefficients

    steps = range(drawn.points - 1)
    if shape == "increasing":
        for x, d in product(steps, range(1, drawn.decisions)):
            drawn.rows.append((row((np.s_[x, d:], 1), (np.s_[x + 1, d:], -1)), 0))
        return ["subject to d increasing in x"]
    if shape == "cuts":
        drawn.most_cuts = rng.randint(1, 2)
        return [f"subject to d has at most {drawn.most_cuts} cuts in x"]
    if shape == "never":
        drawn.rows += [(row((np.s_[2:, 0], 1)), 0), (row((np.s_[0, :-1], 1)), 0)]
        return ["never decide a where x >= 2", f"always decide {labels[-1]} where x = 0"]
    if shape == "own chances":
        drawn.rows += [(row(((x + 1, 0), 1), ((x, 0), -2)), 0.1) for x in steps]
        return [
            f"subject to P(decide a | x = i + 1) <= 2 * P(decide a | x = i) + 0.1 for all i in 0..{steps[-1]}"
        ]
    if shape == "then" and left == "x | k":
        drawn.objectives.append(nominal_error)
        return ["then minimize error(b, z = nominal)"]
    return []
