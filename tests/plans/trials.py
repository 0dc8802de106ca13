"""Small random trials with picked sizes or two counts, and their optima by listing every plan.

A point is the counts of successes in each batch that the plan remembers, each beside its size.
"""

import math
import random
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, groupby, product

GO = None


@dataclass
class Trial:
    text: str
    kind: str  # given, fixed or chosen
    sizes: list  # for picked ones, their most draws and their number
    ways: list  # of the order on each count, or 0
    decisions: int
    rates: list  # by state and count
    is_banned: object  # for a decision and a number of batches
    goals: (
        list  # each the greatest of some pieces, which are a state and a value of (draws, batches, decision)
    )
    limits: list

    def schedules(self):
        if self.kind != "fixed":
            return [self.sizes]
        ends = combinations(range(1, self.sizes[0] + 1), self.sizes[1])
        return [[b - a for a, b in zip((0, *each), each, strict=False)] for each in ends]

    def results(self, point, size):
        for hits in product(range(size + 1), repeat=len(self.ways)):
            ways = math.prod(math.comb(size, each) for each in hits)
            if self.kind == "chosen" or not point:
                yield (*point, (size, *hits)), ways
            else:
                yield (tuple(map(sum, zip(point[0], (size, *hits), strict=True))),), ways

    def plans(self):
        """Each as the paths that stop at each point, with the number of batches and the decision."""
        for schedule in self.schedules():
            yield from self._from_layer({(): 1}, 0, schedule, {})

    def _from_layer(self, paths, layer, schedule, before):
        def options(point):
            left = schedule[0] - sum(batch[0] for batch in point) if self.kind == "chosen" else 0
            sizes = range(1, left + 1) if self.kind == "chosen" and layer < schedule[1] else ()
            sizes = sizes if self.kind == "chosen" else schedule[layer : layer + 1]
            return [d for d in range(self.decisions) if not self.is_banned(d, layer)] + [(n,) for n in sizes]

        looks = [list(look) for _, look in groupby(sorted(paths), lambda p: (p[:-1], p and p[-1][0]))]
        for chosen in product(*(list(self._labellings(look, options, {})) for look in looks)):
            steps = {point: action for look in chosen for point, action in look.items()}
            if self._idles_out_of_order(before, steps):
                continue
            stops = {(p, layer, a): paths[p] for p, a in steps.items() if isinstance(a, int)}
            later = Counter()
            for point, action in steps.items():
                for result, ways in () if isinstance(action, int) else self.results(point, *action):
                    later[result] += paths[point] * ways
            rests = self._from_layer(later, layer + 1, schedule, steps) if later else [{}]
            yield from (stops | rest for rest in rests)

    def _labellings(self, look, options, steps):
        if len(steps) == len(look):
            yield steps
            return
        for action in options(point := look[len(steps)]):
            more = steps | {point: action}
            levels = range(1, self.decisions)
            if any(
                self._never_falls({p: 2 * a if isinstance(a, int) else 2 * n - 1 for p, a in more.items()})
                for n in levels
            ):
                yield from self._labellings(look, options, more)

    def _is_below(self, low, high):
        steps = [
            (b - a) * way if way else -abs(b - a)
            for a, b, way in zip(low[-1][1:], high[-1][1:], self.ways, strict=True)
        ]
        return low != high and (low[:-1], low[-1][0]) == (high[:-1], high[-1][0]) and min(steps) >= 0

    def _never_falls(self, ranks):
        return all(
            ranks[a] <= ranks[b] for a, b in product(filter(None, ranks), repeat=2) if self._is_below(a, b)
        )

    def _idles_out_of_order(self, before, steps):
        counted = {}
        for point, action in before.items():
            ends = (
                {action} if isinstance(action, int) else {steps[x] for x, _ in self.results(point, *action)}
            )
            counted[point] = end if len(ends) == 1 and isinstance(end := min(ends), int) else GO
        decided = {point: d for point, d in counted.items() if point and d is not GO}
        for point in (point for point, d in counted.items() if point and d is GO):
            low = max((d for other, d in decided.items() if self._is_below(other, point)), default=0)
            high = min(
                (d for other, d in decided.items() if self._is_below(point, other)),
                default=self.decisions - 1,
            )
            if low >= high:
                return True
        return not self._never_falls(decided)

    def values(self, plan, pieces):
        def chance(state, point):
            return math.prod(
                p**hit * (1 - p) ** (size - hit)
                for size, *hits in point
                for p, hit in zip(self.rates[state], hits, strict=True)
            )

        return max(
            sum(n * chance(k, p) * value(sum(b[0] for b in p), layer, d) for (p, layer, d), n in plan.items())
            for k, value in pieces
        )

    def best(self):
        kept = (
            plan
            for plan in self.plans()
            if all(self.values(plan, each) <= most for each, most in self.limits)
        )
        return min(([self.values(plan, goal) for goal in self.goals] for plan in kept), default=None)


def drawn(seed):
    rng = random.Random(seed)
    kind, count, sizes, decisions, is_ordered = [
        ("fixed", 1, [rng.randint(3, 6), 2], 2, True),
        ("given", 2, rng.choice([[1, 1], [2], [3]]), 2, True),
        ("chosen", 1, [rng.randint(3, 4), 2], 2, True),
        ("fixed", 1, rng.choice([[3, 2], [3, 3], [4, 1]]), 2, rng.random() < 0.5),
        ("fixed", 1, [3, 2], 3, True),
        ("chosen", 1, [3, rng.randint(2, 3)], rng.randint(2, 3), True),
        ("fixed", 2, [2, rng.randint(1, 2)], 2, True),
        ("chosen", 2, [2, 1], 2, rng.random() < 0.5),
    ][seed % 8]
    ways = [rng.choice([1, -1]) * is_ordered for _ in range(count)]
    if count == 2 and sizes == [2] and rng.random() < 0.5:
        ways[0] = 0
    names, labels = "xy"[:count], "abc"[:decisions]
    pairs = [sorted(Fraction(n, 10) for n in rng.sample(range(1, 10), 2))[:: way or 1] for way in ways]
    how = f"up to {sizes[0]} times in {sizes[-1]} {'fixed ' * (kind == 'fixed')}batches"
    how = f"in batches of {', '.join(map(str, sizes))}" if kind == "given" else how
    lines = [
        "states: a, b",
        f"decisions: {', '.join(labels)}",
        *(f"observations {name}: 0, 1" for name in names),
        *(f"{name} ~ binomial(1, if a then {p} else {q})" for name, (p, q) in zip(names, pairs, strict=True)),
        f"repeat {', '.join(names)} {how}",
        *(
            f"subject to d {'in' if way > 0 else 'de'}creasing in {name}"
            for name, way in zip(names, ways, strict=True)
            if way
        ),
    ]
    layers = len(sizes) if kind == "given" else sizes[1]
    banned = rng.choice([None, None, 0, decisions - 1])
    lines += [f"never decide {labels[banned or 0]} where batches(x) < {layers}"] * (banned is not None)
    values = {
        "times(x)": lambda n, k, d: n,
        "times(x) + 2 * batches(x)": lambda n, k, d: n + 2 * k,
        "if decide a then 9 - times(x) else times(x)": lambda n, k, d: n if d else 9 - n,
        "if decide b then 0 else 1": lambda n, k, d: d != 1,
    }
    quantities = {
        f"E({text} | {k})": [(i, value)] for text, value in values.items() for i, k in enumerate("ab")
    }
    quantities["max over k of E(times(x))"] = [(k, values["times(x)"]) for k in (0, 1)]
    aims = rng.sample(list(quantities), 1 + (rng.random() < 0.25))
    lines += [f"{'then ' * bool(n)}minimize {aim}" for n, aim in enumerate(aims)]
    trial = Trial(
        "",
        kind,
        sizes,
        ways,
        decisions,
        list(zip(*pairs, strict=True)),
        lambda d, k: d == banned and k < layers,
        [quantities[aim] for aim in aims],
        [],
    )
    errors = {
        "P(not decide a | a)": [(0, lambda n, k, d: d != 0)],
        f"P(not decide {labels[-1]} | b)": [(1, lambda n, k, d: d != decisions - 1)],
    }
    plans = list(trial.plans())
    plan = min(
        rng.sample(plans, min(len(plans), 8)),
        key=lambda own: max(trial.values(own, e) for e in errors.values()),
    )
    for text, pieces in errors.items():
        most = trial.values(plan, pieces) * rng.choice([1, 1, Fraction(9, 8), Fraction(4, 5)])
        lines.append(f"subject to {text} <= {min(most, 1)}")
        trial.limits.append((pieces, most))
    trial.text = "\n".join(lines)
    return trial
