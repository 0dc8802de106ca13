"""Random small tasks whose decisions are sets, each also written with every set as a label.

The optimum comes from a MILP over the listed sets, which shares nothing with decidsl.
"""

import random
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, pairwise

import numpy as np
from scipy import optimize


@dataclass
class Drawn:
    text: str
    listed: str | None  # the same with plain labels, unless it has an order
    sets: list[frozenset]
    table: np.ndarray  # p(x | k)
    goals: list[list[np.ndarray]]  # each is the greatest of some costs, by observation and set
    limits: list[tuple[np.ndarray, Fraction]]
    way: int  # in which the ends move along x, if they must
    randomized: bool

    def value(self, chances):
        """The objectives, and whether the limits are kept."""
        kept = all((costs * chances).sum() <= most for costs, most in self.limits)
        return [max((costs * chances).sum() for costs in goal) for goal in self.goals], kept

    def best(self):
        shape = len(self.table[0]), len(self.sets)
        size = shape[0] * shape[1]
        rows = [(np.append(costs.ravel(), 0), -np.inf, most + 1e-12) for costs, most in self.limits]
        rows += [(np.append(np.eye(shape[0])[x].repeat(shape[1]), 0), 1, 1) for x in range(shape[0])]
        for end in (min, max) if self.way else ():
            for place in range(len(self.table)):
                beyond = np.array([end(each) > place for each in self.sets]) * self.way
                for low, high in pairwise(np.eye(shape[0])):
                    rows.append((np.append(np.outer(low - high, beyond).ravel(), 0), -np.inf, 0))
        values = []
        for goal in self.goals:
            own = rows + [(np.append(costs.ravel(), -1), -np.inf, 0) for costs in goal]
            found = optimize.milp(
                np.eye(size + 1)[-1],
                constraints=[np.array(part, dtype=float) for part in zip(*own, strict=True)],
                integrality=[not self.randomized] * size + [0],
                bounds=([0] * size + [-np.inf], [1] * size + [np.inf]),
                options={"mip_rel_gap": 0},
            )
            if found.x is None:
                return None
            values.append(found.fun)
            rows += [(np.append(costs.ravel(), 0), -np.inf, found.fun + 1e-8) for costs in goal]
        return values


def drawn(seed):
    rng = random.Random(seed)
    is_interval = seed % 2
    count, width = rng.randint(2, 4 + is_interval), rng.randint(2, 5)
    states = range(count)
    counts = [
        [rng.choice([0, 1, 2, 5, 9]) + 9 * (x == k * width // count) for x in range(width)] for k in states
    ]
    table = np.array([[Fraction(c, sum(row)) for c in row] for row in counts])
    weights = [rng.randint(1, 4) for _ in states]
    prior = np.array([Fraction(w, sum(weights)) for w in weights])
    values = sorted(rng.sample(range(9), count)) if rng.random() < 0.5 else list(states)
    if is_interval:
        sets = [frozenset(range(a, b + 1)) for a, b in combinations_with_replacement(states, 2)]
    else:
        sets = [frozenset(each) for n in range(count + 1) for each in combinations(states, n)]
    holds = np.array([[int(k in each) for each in sets] for k in states])
    sizes = holds.sum(axis=0)
    lengths = np.array([values[max(each)] - values[min(each)] if each else 0 for each in sets])
    misses = [np.outer(table[k], 1 - holds[k]) for k in states]
    level, other = Fraction(rng.choice([60, 75, 90, 100]), 100), rng.choice(states)
    goals = {
        "E(size(d))": [np.outer(prior @ table, sizes)],
        "sum over x of E(size(d))": [np.outer([1] * width, sizes)],
        f"E(size(d) | k = {values[other]})": [np.outer(table[other], sizes)],
        "max over k of E(size(d))": [np.outer(row, sizes) for row in table],
        "max over k of error": misses,
        "E(size(d)) / 10 + error": [
            np.outer(prior @ table, sizes) / 10 + sum(map(np.multiply, prior, misses))
        ],
        "P(size(d) > 1)": [np.outer(prior @ table, (sizes > 1) * 1)],
    }
    if is_interval:
        goals["E(length(d))"] = [np.outer(prior @ table, lengths)]
    limits = {
        f"P(k in d) >= {level} for all k": [(each, 1 - level) for each in misses],
        f"max over k of error <= {1 - level}": [(each, 1 - level) for each in misses],
        f"P(k in d) >= {level}": [(sum(map(np.multiply, prior, misses)), 1 - level)],
        "E(size(d)) <= 1.7": [(np.outer(prior @ table, sizes), Fraction(17, 10))],
        f"P({values[0]} in d | k = {values[-1]}) <= 0.3": [(np.outer(table[-1], holds[0]), Fraction(3, 10))],
    }
    aims = rng.sample(list(goals), 1 + (rng.random() < 0.25))
    kept = [rng.choice(list(limits)[:2])] * (rng.random() < 0.8) + rng.sample(
        list(limits)[2:], rng.choice([0, 0, 1, 2])
    )
    way = rng.choice([0, 1, 1, -1]) if is_interval and "P(size(d) > 1)" not in aims else 0
    randomized = rng.random() < 0.25
    head = [
        f"states: {', '.join(map(str, values))}",
        f"observations: 0..{width - 1}",
        f"prior k: {', '.join(f'{value} {share}' for value, share in zip(values, prior, strict=True))}",
        table_text("counts p(x | k)", "k", range(width), zip(values, counts, strict=True)),
    ]
    lines = [f"{'then ' * bool(n)}minimize {aim}" for n, aim in enumerate(aims)]
    lines += [f"subject to {limit}" for limit in kept] + ["randomized"] * randomized
    order = [f"subject to d {'increasing' if way > 0 else 'decreasing'} in x"] * bool(way)
    text = "\n".join([*head, f"decisions: {'intervals' if is_interval else 'subsets'} of k", *lines, *order])
    listed = None if way else with_labels(head, lines, values, holds, lengths)
    return Drawn(
        text,
        listed,
        sets,
        table,
        [goals[aim] for aim in aims],
        [row for each in kept for row in limits[each]],
        way,
        randomized,
    )


def table_text(head, corner, columns, rows):
    lines = [[corner, *columns], *([label, *cells] for label, cells in rows)]
    return "\n".join([head + " {", *(" ".join(map(str, line)) for line in lines), "}"])


def with_labels(head, lines, values, holds, lengths):
    labels = [f"s{n}" for n in range(len(lengths))]
    goals = "\n".join(lines)
    tables = {
        "holds": table_text("table holds(k, d)", "k", labels, zip(values, holds, strict=True)),
        **{
            name: table_text(
                f"table {name}(d)",
                "d",
                [name],
                ([label, [cell]] for label, cell in zip(labels, cells, strict=True)),
            )
            for name, cells in {"many": holds.sum(axis=0), "long": lengths, "first": holds[0]}.items()
        },
    }
    words = {
        "size(d)": "many",
        "length(d)": "long",
        "P(k in d)": "E(holds)",
        "error": "(1 - E(holds))",
        f"P({values[0]} in d": "E(first",
    }
    for old, new in words.items():
        goals = goals.replace(old, new)
    used = [table for name, table in tables.items() if name in goals]
    return "\n".join([*head, f"decisions: {', '.join(labels)}", *used, goals])
