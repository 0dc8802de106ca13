"""Compiled expressions take the values that the reference gives, for random partitions."""

import random
from dataclasses import replace
from fractions import Fraction
from itertools import groupby, product

import pytest

from decidsl.base.diagnostics import SpecError
from decidsl.model.expression import combine, value_of
from tests.language.compiling import rates_of, reported, task_of
from tests.oracle import KINDS, STYLES, Model, draw


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("first", range(len(KINDS)), ids=[kind.__name__ for kind in KINDS])
def test_values(first, style):
    for seed in range(first, 2 * len(KINDS), len(KINDS)):
        check(seed, style)


def check(seed, style):
    meaning, chance = draw(seed, style), random.Random(seed)
    task = task_of(meaning.text)
    points = range(task.measures.points)
    assert len(points) == len(meaning.points)
    assert sorted(map(tuple, task.order.edges.tolist())) == sorted(meaning.order)
    if task.otherwise is not None:
        assert {x: task.otherwise for x in points if not task.possible[x]} == meaning.defaults
    for _ in range(4):
        choice = [chance.randrange(len(task.decisions)) for _ in points]
        rates, cells = rates_of(task, choice), dict.fromkeys(enumerate(choice), 1)
        assert tuple(value_of(each.cost, rates) for each in task.objectives) == meaning.scores(cells)
        statements = groupby(task.limits, key=lambda limit: limit.quantity.span.line)
        for (_, limits), convex in zip(statements, meaning.limits, strict=True):
            # The reference has one limit for each statement, and leaves out constant pieces.
            pieces = [
                piece for limit in limits for excess in limit.excesses for piece in linear_pieces(excess)
            ]
            ours = [value_of(piece, rates) for piece in pieces if not piece.is_constant]
            assert sorted(ours) == sorted(sum(piece(cells) for piece in each) for each in product(*convex))


def linear_pieces(expression):
    """The expression for each choice of a piece in each of its maxima."""
    choices = [
        [(factor, each) for piece in maximum.pieces for each in linear_pieces(piece)]
        for maximum, factor in expression.maxima
    ]
    return [combine([(1, replace(expression, parts={})), *chosen]) for chosen in product(*choices)]


AXES = {"g": [0, 1], "k": [-1, 0, 2], "h": [1, 3], "x": [0, 1, 2], "y": [-2, 5], "d": [0, 1, 4]}
NETWORKS = [["g", "k|g", "h", "x|k", "y|xh"], ["x", "k|x", "yg|k", "h|y"], ["gk", "xy|g", "h|kx"]]


def random_value(chance, depth):
    """Its text, and the same in Python for a world `w`."""
    if not depth:
        leaf = chance.choice([*AXES, "2", "1/3"])
        return f"({leaf})", f"w.{leaf}" if leaf in AXES else f"Fraction('{leaf}')"
    (a, left), (b, right) = (random_value(chance, chance.randrange(depth)) for _ in range(2))
    test, holds = random_event(chance, depth - 1)
    return chance.choice(
        [
            *((f"({a} {sign} {b})", f"({left} {sign} {right})") for sign in "+-*"),
            (f"({a} / ({b}^2 + 1))", f"(Fraction({left}) / ({right}**2 + 1))"),
            (f"min({a}, {b})", f"min({left}, {right})"),
            (f"(if {test} then {a} else {b})", f"({left} if {holds} else {right})"),
        ]
    )


def random_event(chance, depth):
    (a, left), (b, right) = (random_value(chance, chance.randint(0, depth)) for _ in range(2))
    axis, sign = chance.choice(list(AXES)), chance.choice(["<", ">=", "and", "or", "=", "!="])
    if sign in ("<", ">="):
        return f"({a} {sign} {b})", f"({left} {sign} {right})"
    if depth and sign in ("and", "or"):
        (a, left), (b, right) = (random_event(chance, depth - 1) for _ in range(2))
        return f"({a} {sign} not {b})", f"({left} {sign} not {right})"
    label = chance.choice(AXES[axis])
    return (
        (f"({axis} != {label})", f"(w.{axis} != {label})")
        if sign == "!="
        else (f"({axis} = {label})", f"(w.{axis} == {label})")
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_means_in_random_networks(seed):
    chance = random.Random(seed)
    model = Model({name: AXES[name] for name in "gkh"}, {name: AXES[name] for name in "xy"}, AXES["d"])
    kinds = ["interventions", "states", "states", "observations", "observations", "decisions"]
    lines = [f"{kind} {name}: {str(AXES[name])[1:-1]}" for kind, name in zip(kinds, AXES, strict=True)]
    for left, _, given in (head.partition("|") for head in NETWORKS[seed % 3]):
        rows = [[1, *(chance.randrange(5) for _ in model.keys(left)[1:])] for _ in model.keys(given)]
        model.factor(given + left, [Fraction(count, sum(row)) for row in rows for count in row])
        cells = zip(model.keys(given + left), (count for row in rows for count in row), strict=True)
        head = " | ".join(", ".join(axes) for axes in (left, given) if axes)
        lines += [f"counts p({head}) {{", f"{' '.join(given + left)} n"]
        lines += [*(" ".join(map(str, (*key, count))) for key, count in cells), "}"]
    (value_text, quantity), (event_text, condition) = random_value(chance, 3), random_event(chance, 2)
    text = "\n".join([*lines, "minimize E(d)", f"report E({value_text} | {event_text})"])
    choice = [chance.randrange(3) for _ in model.points]
    top, bottom = (
        model.mean(eval(f"lambda w: {python}"))(dict.fromkeys(enumerate(choice), 1))
        for python in (f"{quantity} * {condition}", condition)
    )
    try:
        assert reported(task_of(text), choice) == [top / bottom if bottom else None]
    except SpecError as caught:
        assert not bottom and "probability zero" in str(caught)
