"""Random small tasks with a form, and their optima by trying every value of every cut-off.

Nothing here uses decidsl. A rule is Python text, in which a missing value is NaN.
"""

import math
import random
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise, product

DECISIONS = "lo", "mid", "hi"
WORDS = "none", "mild", "bad", "worst"
VALUES = range(4)  # of each column; an axis of words has the word at that place
KINDS = {
    "between": "bins between",
    "distinct": "bins distinct",
    "listed": "bins 1, 2, 3",
    "rising": "0..3",
    "shuffled": "2, 0, 3, 1",
    "words": ", ".join(WORDS),
}
GOALS = {
    "error": "minimize P(not decide hi | b)",
    "minimax": "minimize max(P(not decide hi | b), P(decide mid | a))",
    "ratio": "maximize P(decide hi | b) / (1/2 + P(decide hi | a))",
    "then": "minimize P(decide lo | b)\nthen minimize P(decide mid | b) + P(decide mid | a)",
    "rough": "interventions z: around p(x, y, w | k) by contamination(1/10)\n"
    "minimize max over z of P(not decide hi | b)",
}


@dataclass
class Drawn:
    kinds: dict  # by axis
    missing: set  # the axes that have it
    rows: list  # a state, and a value by axis
    form: str
    python: str
    cut_offs: dict  # the axis of each
    goal: str
    limit: Fraction
    never: tuple | None  # whether it is `always`, the decision, and the least value of x
    trend: int

    @property
    def text(self):
        lines = ["states k: a, b", f"decisions: {', '.join(DECISIONS)}"]
        for axis, kind in self.kinds.items():
            lines.append(f"observations {axis}: {KINDS[kind]}{', missing' * (axis in self.missing)}")
        lines += ['samples p(x, y, w | k) from "cases"', GOALS[self.goal]]
        lines += [f"subject to P(decide hi | a{', z = nominal' * (self.goal == 'rough')}) <= {self.limit}"]
        if self.never:
            always, decision, least = self.never
            lines.append(f"{'always' if always else 'never'} decide {decision} where x >= {least}")
        if self.trend:
            lines.append(f"subject to d {'increasing' if self.trend > 0 else 'decreasing'} in y")
        return "\n".join([*lines, f"subject to d = {self.form}"])

    def table(self, rows):
        def cell(axis, value):
            return None if math.isnan(value) else WORDS[value] if self.kinds[axis] == "words" else value

        return {axis: [cell(axis, row[axis]) for row in rows] for axis in self.kinds}

    @property
    def data(self):
        return {"cases": {"k": [state for state, _ in self.rows]} | self.table([row for _, row in self.rows])}

    @property
    def grid(self):
        values = ([*VALUES, *[math.nan] * (axis in self.missing)] for axis in self.kinds)
        return [dict(zip(self.kinds, row, strict=True)) for row in product(*values)]

    def rule(self, values):
        code = compile(self.python, "<form>", "eval")
        return lambda row: eval(code, {}, row | values)

    def costs(self, rule):
        """None if the rule is not allowed."""
        if self.never:
            always, decision, least = self.never
            if any((rule(row) == decision) != always for row in self.grid if row["x"] >= least):
                return None
        for row in (row for row in self.grid if self.trend and row["y"] == 0):
            along = [self.trend * DECISIONS.index(rule(row | {"y": y})) for y in VALUES]
            if any(before > after for before, after in pairwise(along)):
                return None
        made = {state: [rule(row) for own, row in self.rows if own == state] for state in "ab"}

        def rate(decision, state):
            return Fraction(made[state].count(decision), len(made[state]))

        if rate("hi", "a") > self.limit:
            return None
        miss = 1 - rate("hi", "b")
        if self.goal == "rough":
            return (miss * Fraction(9, 10) + Fraction(any(rule(row) != "hi" for row in self.grid), 10),)
        return {
            "error": (miss,),
            "minimax": (max(miss, rate("mid", "a")),),
            "ratio": (-rate("hi", "b") / (Fraction(1, 2) + rate("hi", "a")),),
            "then": (rate("lo", "b"), rate("mid", "b") + rate("mid", "a")),
        }[self.goal]

    def best(self):
        options = product(range(len(VALUES) + 1), repeat=len(self.cut_offs))
        found = (self.costs(self.rule(dict(zip(self.cut_offs, each, strict=True)))) for each in options)
        return min(filter(None, found), default=None)


def drawn(seed):
    rng = random.Random(seed)
    kinds = {axis: rng.choice(list(KINDS)) for axis in "xyw"}
    never = (rng.random() < 0.3, rng.choice(DECISIONS), rng.randint(1, 3)) if rng.random() < 0.35 else None
    trend = rng.choice([0, 0, 0, 1, -1])
    kinds["x"] = rng.choice(["between", "distinct", "listed"]) if never else kinds["x"]
    kinds["y"] = "rising" if trend and kinds["y"] == "shuffled" else kinds["y"]
    missing = {axis for axis in kinds if rng.random() < 0.3}

    def value(axis, state):
        lean = rng.choice(VALUES) if state == "a" else max(rng.choices(VALUES, k=2))
        return math.nan if axis in missing and rng.random() < 0.15 else lean

    rows = [(state, {axis: value(axis, state) for axis in kinds}) for state in "ab" * rng.randint(3, 12)]
    rows += [(rng.choice("ab"), dict.fromkeys(kinds, each)) for each in VALUES]  # so each is an edge
    cut_offs = {}

    def test():
        axis, sign = rng.choice("xxyyw"), rng.choice(["<", ">="])
        own = [name for name, along in cut_offs.items() if along == axis]
        if cut_offs and rng.random() < 0.1 and axis in missing:
            return f"{axis} = missing", f"{axis} != {axis}"
        if cut_offs and (rng.random() < 0.2 or (len(cut_offs) == 3 and not own)):
            at = rng.randint(1, 3)
            return f"{axis} {sign} {WORDS[at] if kinds[axis] == 'words' else at}", f"{axis} {sign} {at}"
        is_new = len(cut_offs) < 3 and not (own and rng.random() < 0.15)
        name = "pqr"[len(cut_offs)] if is_new else rng.choice(own)
        cut_offs[name] = axis
        return f"{axis} {sign} ?{name}", f"{axis} {sign} {name}"

    def condition(depth):
        if not depth or rng.random() < 0.3:
            return test()
        if rng.random() < 0.15:
            return tuple(f"not ({each})" for each in condition(depth - 1))
        word = rng.choice(["and", "or"])
        return tuple(
            f"({a} {word} {b})" for a, b in zip(condition(depth - 1), condition(depth - 1), strict=True)
        )

    def branch(depth):
        if not depth or (depth < 2 and rng.random() < 0.6):
            return (decision := rng.choice([*DECISIONS, "hi"])), repr(decision)
        holds, then, otherwise = condition(depth), branch(depth - 1), branch(depth - 1)
        return (
            f"(if {holds[0]} then {then[0]} else {otherwise[0]})",
            f"({then[1]} if {holds[1]} else {otherwise[1]})",
        )

    form, python = branch(2)
    goal, limit = rng.choice(list(GOALS)), Fraction(rng.randint(1, 6), 8)
    return Drawn(kinds, missing, rows, form[1:-1], python, cut_offs, goal, limit, never, trend)
