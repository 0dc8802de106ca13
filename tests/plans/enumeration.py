"""Small random tasks with plans, and their optima by listing every plan and by a rational simplex method.

A point is (start, what was seen): the counts of each batch, the counts in all, or each test's label or None.
"""

import math
import random
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cache
from itertools import groupby, product

from tests.oracle.solvers import RIGHT, Tableau

STATES = "a", "b"
FORMS = "single", "chosen", "optional", "fixed", "forced", "after"


@dataclass(eq=False)
class Task:
    form: str
    decisions: list
    starts: int
    labels: list  # how many each planned axis has
    sizes: list  # of the batches; for chosen ones, their most draws and their number
    trend: int
    table: dict = field(default_factory=dict)  # by state, start and labels: the chance of one draw of all
    lines: list = field(default_factory=list)
    objectives: list = field(default_factory=list)  # each the largest of some pieces
    limits: list = field(default_factory=list)  # each a piece and its bound

    @property
    def is_optional(self):
        return self.form in ("optional", "after")

    def roots(self):
        return [
            (start, (None,) * len(self.labels) if self.is_optional else ()) for start in range(self.starts)
        ]

    def times(self, point):
        if self.is_optional:
            return [int(label is not None) for label in point[1]]
        return [sum(map(sum, point[1]))]

    def actions(self, point):
        """Each decision, and each move as the points that it leads to, once for each sequence of draws."""
        start, seen = point
        stops = [] if self.form == "forced" and not seen else list(range(len(self.decisions)))
        if self.is_optional:
            ready = [i for i, own in enumerate(seen) if own is None]
            ready = [i for i in ready if self.form != "after" or i == 0 or seen[0] is not None]
            return stops + [
                tuple((start, (*seen[:i], label, *seen[i + 1 :])) for label in range(self.labels[i]))
                for i in ready
            ]
        [size], [labels] = self.times(point), self.labels
        if self.form == "chosen":
            sizes = range(1, self.sizes[0] - size + 1) if len(seen) < self.sizes[1] else []
        else:
            sizes = [n for i, n in enumerate(self.sizes) if sum(self.sizes[:i]) == size]

        def after(draws):
            counts = tuple(map(draws.count, range(labels)))
            return start, (*seen, counts) if self.form == "chosen" else (
                tuple(map(sum, zip(counts, *seen, strict=False))),
            )

        return stops + [tuple(map(after, product(range(labels), repeat=n))) for n in sizes]

    def chance(self, state, point):
        """Of one sequence of draws that leads there."""
        start, seen = point
        own = {labels: p for (k, s, labels), p in self.table.items() if (k, s) == (state, start)}
        if self.is_optional:
            return sum(
                p
                for labels, p in own.items()
                if all(s in (None, x) for s, x in zip(seen, labels, strict=False))
            )
        mass = sum(own.values())
        return mass and mass * math.prod((own[x,] / mass) ** n for c in seen for x, n in enumerate(c))

    def weight(self, piece, point, d):
        return sum(p * self.chance(k, point) * value(point[0], self.times(point), d) for k, p, value in piece)

    def plans(self):
        """Every plan with no random choices, as the number of sequences that stop at each point with each
        decision."""
        actions = cache(self.actions)

        def from_layer(paths, before):
            if not paths:
                yield {}
                return
            for choice in filter(lambda own: self.in_order(paths, own), product(*map(actions, paths))):
                stops, later, steps = {}, Counter(), dict(zip(paths, choice, strict=True))
                if self.trend and not self.in_order(before, [if_idle(own, steps) for own in before.values()]):
                    continue
                for (point, count), action in zip(paths.items(), choice, strict=False):
                    if isinstance(action, int):
                        stops[point, action] = count
                    else:
                        later.update({child: count * ways for child, ways in Counter(action).items()})
                yield from (stops | rest for rest in from_layer(later, steps))

        return from_layer(dict.fromkeys(self.roots(), 1), {})

    def in_order(self, points, choice):
        looks = {}
        for (start, seen), action in zip(points, choice, strict=False) if self.trend else ():
            if seen:
                line = looks.setdefault((start, seen[:-1], sum(seen[-1])), {})
                line[self.trend * seen[-1][1]] = action if isinstance(action, int) else None
        for line in looks.values():
            runs = [-1, *(own for own, _ in groupby(line[count] for count in sorted(line))), math.inf]
            made = [own for own in runs if own is not None]
            if runs.count(None) > 1 or sorted(set(made)) != made:
                return False
            if None in runs:
                before, after = runs[runs.index(None) - 1], runs[runs.index(None) + 1]
                if before == len(self.decisions) - 1 or after == 0:
                    return False
        return True

    def quantities(self, pieces):
        """The pieces' values, for each plan."""
        weight = cache(lambda point, d: [self.weight(piece, point, d) for piece in pieces])
        for plan in self.plans():
            yield [sum(n * weight(*stop)[i] for stop, n in plan.items()) for i in range(len(pieces))]


def if_idle(action, next_steps):
    """The decision of a batch whose every result leads straight to it, or else the action itself."""
    first, *others = {action} if isinstance(action, int) else {next_steps[point] for point in action}
    return first if isinstance(first, int) and not others else action


def best_without_lots(task):
    pieces = [piece for piece, _ in task.limits] + [piece for own in task.objectives for piece in own]
    found = []
    for values in map(iter, task.quantities(pieces)):
        if all(next(values) <= bound for _, bound in task.limits):
            found.append([max(next(values) for _ in own) for own in task.objectives])
    return min(found, default=None)


def best_by_lot(task):
    """The variables are the sequences that take each action at each point; no figure is negative."""
    rows, stops, rest = {}, [], task.roots()
    flows = {point: {RIGHT: 1} for point in rest}
    for point in rest:
        for i, action in enumerate(task.actions(point)):
            flows[point][point, i] = 1
            stops += [(point, i)] * isinstance(action, int)
            for child, ways in () if isinstance(action, int) else Counter(action).items():
                rest += [child] * (child not in flows)
                flows.setdefault(child, {})[point, i] = -ways
    for i, (piece, bound) in enumerate(task.limits):
        rows[f"slack {i}"] = {stop: task.weight(piece, *stop) for stop in stops} | {RIGHT: bound}
    for j, pieces in enumerate(task.objectives):
        for i, piece in enumerate(pieces):
            rows[f"below {j} {i}"] = {stop: task.weight(piece, *stop) for stop in stops} | {f"cost {j}": -1}
    lacking = {f"lacking {point}": row for point, row in flows.items()}
    tableau = Tableau(rows | lacking)
    if tableau.minimize(dict.fromkeys(lacking, 1)) > 0:
        return None
    return [tableau.minimize({f"cost {j}": 1}) for j in range(len(task.objectives))]


def draw(seed):
    rng, form = random.Random(seed), FORMS[seed % len(FORMS)]
    wide = rng.choice(["decisions", "labels", "starts", "draws", "draws"])  # one of these, to keep plans few
    decisions = [*STATES, "c"][: 2 + (wide == "decisions")]
    labels, long = 2 + (wide == "labels"), wide == "draws"
    sizes = {
        "single": [1] * (2 + long),
        "chosen": [2 + long, 1 if wide == "starts" else rng.choice([1, 2, 2]) if labels == 2 else 1],
        "fixed": rng.choice([[2, 2], [1, 3], [1, 1, 2]] if long else [[1, 1], [2], [1, 1]]),
        "forced": [rng.randint(1, 3 + 3 * long - (wide == "starts"))],
    }.get(form, [])
    trend = rng.choice([0, 0, 1, 1, -1]) if sizes and labels == 2 else 0
    task = Task(form, decisions, 1 + (wide == "starts"), [labels] + [2] * (not sizes), sizes, trend)
    _describe(task, rng)
    _ask(task, rng)
    return task


def _describe(task, rng):
    names = ["x", "y"][: len(task.labels)]
    task.lines += ["states: a, b", f"decisions: {', '.join(task.decisions)}", "prior: a 1/4, b 3/4"]
    axes = [f"observations {name}: 0..{n - 1}" for name, n in zip(names, task.labels, strict=False)]
    axes.insert(rng.randint(0, len(axes)), f"observations z: 0..{task.starts - 1}")
    task.lines += [*axes, f"counts p({', '.join(names)} | k, z) {{", f"k z {' '.join(names)} count"]
    cells, firsts = list(product(*map(range, task.labels))), []
    for state in STATES:
        masses = [rng.randint(1, 4) for _ in range(task.starts)]
        firsts += [f"{state} {start} {mass}" for start, mass in enumerate(masses)]
        for start, mass in enumerate(masses):
            counts = [rng.choice([0, *range(1, 10)]) for _ in cells]
            counts[0] += not any(counts)
            for cell, count in zip(cells, counts, strict=False):
                task.table[state, start, cell] = Fraction(mass * count, sum(masses) * sum(counts))
                task.lines.append(" ".join(map(str, [state, start, *cell, count])))
    task.lines += ["}", "counts p(z | k) {", "k z count", *firsts, "}"]
    most = task.sizes and sum(task.sizes[:1] if task.form == "chosen" else task.sizes)
    task.lines += {
        "single": [f"repeat x up to {most} times"],
        "chosen": [f"repeat x up to {most} times in {task.sizes[-1:] and task.sizes[-1]} batches"],
        "fixed": [f"repeat x in batches of {', '.join(map(str, task.sizes))}"],
        "forced": [f"repeat x {most} times"],
        "optional": ["optional x, y"],
        "after": ["optional y after x", "optional x"],
    }[task.form]
    task.lines += [f"subject to d {'in' if task.trend > 0 else 'de'}creasing in x"] * bool(task.trend)
    task.lines += ["otherwise decide b"] * (rng.random() < 0.2)


def _ask(task, rng):
    """A piece sums states, each with a weight and a value of the start, the times and the decision."""
    spent = "times(x) + 3 * times(y)" if task.is_optional else "times(x)"
    values = {
        "if decide a then 1 else 0": lambda z, times, d: d == 0,
        "if decide b then 1 else 0": lambda z, times, d: d == 1,
        "if decide a then 0 else 1 + z": lambda z, times, d: (d != 0) * (1 + z),
        f"{spent} + (if decide b then 0 else 5)": lambda z, t, d: t[0] + 3 * sum(t[1:]) + 5 * (d != 1),
    }
    if task.form != "forced":
        values[spent] = lambda z, times, d: times[0] + 3 * sum(times[1:])
        values["if times(x) < 1 or decide b then 1 else 0"] = lambda z, times, d: times[0] < 1 or d == 1
        values["times(x) ^ 2 * (1 + z)"] = lambda z, times, d: times[0] ** 2 * (1 + z)
    errors = [[(k, 1, lambda z, times, d, own=own: d == 1 - own)] for own, k in enumerate(STATES)]

    def quantity():
        text, kind = rng.choice(list(values)), rng.choice(["a", "b", "prior", "max", "errors"])
        if kind == "errors":
            return "max over k of error", errors
        if kind == "max":
            return f"max over k of E({text})", [[(k, 1, values[text])] for k in STATES]
        if kind == "prior":
            return f"E({text})", [
                [(k, Fraction(p, 4), values[text]) for k, p in zip(STATES, (1, 3), strict=False)]
            ]
        return f"E({text} | {kind})", [[(kind, 1, values[text])]]

    for first in ("minimize", "then minimize")[: 1 + (rng.random() < 0.3)]:
        text, pieces = quantity()
        task.lines.append(f"{first} {text}")
        task.objectives.append(pieces)
    limits = [(f"error({k})", [own]) for k, own in zip(STATES, errors, strict=False)][
        : rng.choice([1, 2, 2, 2])
    ]
    limits += [quantity()] * (rng.random() < 0.3)
    # Bounds that some plan meets exactly are the hardest to get right.
    plans = list(task.plans())
    plan = min(
        rng.sample(plans, min(len(plans), 12)), key=lambda own: max(_value(task, e, own) for e in errors)
    )
    for text, pieces in limits:
        bound = max(_value(task, piece, plan) for piece in pieces) * rng.choice(
            [1, 1, Fraction(9, 8), Fraction(4, 5)]
        )
        task.lines.append(f"subject to {text} <= {bound}")
        task.limits += [(piece, bound) for piece in pieces]


def _value(task, piece, plan):
    return sum(count * task.weight(piece, *stop) for stop, count in plan.items())
