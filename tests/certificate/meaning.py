"""Whether a small certificate's claims are true, by brute force. It ignores the proof."""

from dataclasses import replace
from fractions import Fraction
from itertools import product
from math import prod

from tests.oracle import Task, best_partition, best_randomized
from tests.oracle.task import Linear, value


def number(text):
    return Fraction(*(int(part, 0) for part in str(text).split("/")))


def task_of(data):
    axes, decisions = [axis["labels"] for axis in data["observations"]], data["decisions"]
    points = list(product(*(range(len(labels)) for labels in axes)))
    cells = list(product(range(len(points)), range(len(decisions))))

    def entry(factor, point):
        own = [int(axis) for axis in factor["axes"]]
        position = list(product(*(range(len(axes[axis])) for axis in own))).index(
            tuple(point[a] for a in own)
        )
        return number(factor["values"][position])

    masses = {m["name"]: [prod(entry(f, x) for f in m["factors"]) for x in points] for m in data["measures"]}

    def pieces(term, sign):
        """The term as the largest of some linear functions."""
        weights = dict.fromkeys(cells, Fraction(0))
        for (c, name, label), x in product(term["rates"], range(len(points))):
            weights[x, decisions.index(label)] += sign * number(c) * masses[name][x] / sum(masses[name])
        found = [Linear(weights) + sign * number(term["constant"])]
        for c, j in term["maxima"]:
            inner = [piece for own in data["maxima"][int(j)]["pieces"] for piece in pieces(own, 1)]
            found = [a + sign * number(c) * b for a, b in product(found, inner)]
        return found

    task = Task(points, decisions)
    for goal in data["objectives"]:
        task.objectives.append([pieces(goal["term"], 1 if goal["goal"] == "minimize" else -1)])
    for limit in data["limits"]:
        sign = 1 if limit["operator"] == "<=" else -1
        [given] = pieces(limit.get("given") or {"constant": "1", "rates": [], "maxima": []}, 1)
        task.limit([[top + -sign * number(limit["bound"]) * given for top in pieces(limit["term"], sign)]], 0)
    for trend, (x, a), (y, b) in product(data["order"], enumerate(points), enumerate(points)):
        axis = trend["axis"]
        held = a[:axis] + a[axis + 1 :] == b[:axis] + b[axis + 1 :]
        if held and a[axis] < b[axis] and "missing" not in (axes[axis][a[axis]], axes[axis][b[axis]]):
            task.order.append((x, y) if trend["increasing"] else (y, x))
    return task


def is_true(certificate):
    data, strategy = certificate["task"], certificate["strategy"]
    task = task_of(data)
    if strategy is not None:
        if strategy["lots"] and not data["randomized"]:
            return False
        lots = [{label: number(chance) for label, chance in lot.items()} for lot in strategy["lots"]]
        strategy = task.read_strategy([c if isinstance(c, str) else lots[c] for c in strategy["choices"]])
        if not task.allows(strategy):
            return False
    for cost, goal, claim in zip(task.objectives, data["objectives"], certificate["claims"], strict=False):
        sign = 1 if goal["goal"] == "minimize" else -1
        best = (best_randomized if data["randomized"] else best_partition)(replace(task, objectives=[cost]))
        if best is not None and (claim["bound"] is None or value(cost, best) < sign * number(claim["bound"])):
            return False
        if strategy is None:
            return claim["value"] is None
        if value(cost, strategy) != sign * number(claim["value"]):
            return False
        task.limit(cost, value(cost, strategy))
    return True
