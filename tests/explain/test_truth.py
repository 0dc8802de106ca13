"""What the explanation says is true of the strategy, for the example specs and for random tasks."""

import os
import random
import re
from dataclasses import replace
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import decidsl
from decidsl.explain.duals import line_prices
from decidsl.explain.reasons import explain
from decidsl.explain.rules import ByGroup, Intervals, Ratio, Regions, Scores
from decidsl.explain.sides import condition_of
from decidsl.model.expression import Expression, value_of
from decidsl.model.spaces import Form
from decidsl.model.strategy import Strategy
from decidsl.present.sentences.answer import sentences
from decidsl.present.tables import partition_table
from decidsl.solve.driver import solve
from decidsl.solve.settings import Settings
from tests.explain.reader import (
    NUMBER,
    follow,
    likelihoods,
    read_conditions,
    read_form,
    read_line,
    read_table,
)
from tests.oracle import KINDS, STYLES, draw

ROOT = Path(__file__).parents[2]
SPECS = sorted([*ROOT.glob("specs/*.dec"), *ROOT.glob("tests/cases/*.dec")])
for name in "wald_continuous", "life_test":  # their reasons speak of densities; see tests/continuous
    SPECS.remove(ROOT / f"specs/{name}.dec")
for name in (
    "huber_test",
    "rounded_table",
    "unsteady_gauge",
    "private_test",
    "prediction_sets",
    "shortest_interval",
):  # see tests/rough, tests/strategy and tests/sets
    SPECS.remove(ROOT / f"specs/{name}.dec")
SPECS.remove(ROOT / "specs/two_sample_test.dec")  # slow by random choice; tests/cases has it on a grid
SPECS = [  # plans are read back in tests/protocols
    path for path in SPECS if not re.search(r"(?m)^(repeat|optional) ", path.read_text(encoding="utf-8"))
]


WAYS = [  # by default, each file with random choices or without
    pytest.param(path, randomized, id=f"{path.parent.name}/{path.stem}-{randomized}")
    for number, path in enumerate(SPECS)
    for randomized in (False, True)
    if "DECIDSL_TEST_SEEDS" in os.environ or randomized == (number % 3 == 0)
]


@pytest.mark.parametrize(("path", "randomized"), WAYS)
def test_specs(path, randomized):
    if randomized and re.search(r"cuts in|\?a", path.read_text(encoding="utf-8")):
        pytest.skip("cuts allow no lots")
    check(decidsl.load(path).solve(randomized=randomized))


@pytest.mark.parametrize("seed", range(len(KINDS)))
def test_random_tasks(seed):
    spec = decidsl.loads(draw(seed, STYLES[seed % 7 % len(STYLES)]).text)
    check(spec.solve())
    check(spec.solve(randomized=True))


@pytest.mark.parametrize(
    "goal",
    [
        "minimize max over k, g of error",
        "minimize max over g of undecided(a)\nsubject to error <= 20% for all k, g",
        "minimize error(a) + undecided(b)\nsubject to error(b) + undecided(a) <= 30% for all g",
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_rules_by_group(goal, seed):
    rng = random.Random(seed)
    rows = "".join(f"{k} {g} {x} {rng.randint(0, 9)}\n" for k, g, x in product("ab", "uv", range(5)))
    axes = "states: a, b\nobservations g: u, v\nobservations x: 0..4\n"
    decisions = "decisions: a, b, pass\n" * ("undecided" in goal)
    spec = decidsl.loads(f"{axes}{decisions}counts p(g, x | k) {{\nk g x n\n{rows}}}\n{goal}")
    check(spec.solve())
    check(spec.solve(randomized=True))


@pytest.mark.parametrize(("name", "count"), [("np_weight", 1), ("wald_weight", 1)])
def test_each_binding_limit_has_its_price_checked(name, count):
    solution = decidsl.load(ROOT / f"tests/cases/{name}.dec").solve(randomized=True)
    task, answer, explanation = solution._task, solution._answer, solution._explanation
    assert check_prices(task, answer, explanation, sentences(task, answer, explanation)) == count


def test_a_chance_next_to_one_is_read_in_full():
    text = "states: a, b\nobservations x: u, v\ntable p(x | k) {\nk u v\na 1/2 1/2\nb 0 1\n}\n"
    solution = decidsl.loads(f"{text}minimize error(b)\nsubject to error(a) <= 1.234567e-20").solve(
        randomized=True
    )
    assert "a 1 - 2.47e-20" in str(solution)
    check(solution)


def check(solution):
    task, answer = solution._task, solution._answer
    explanation = explain(task, answer)
    lines = sentences(task, answer, explanation)
    if answer.strategy:
        check_rule(task, answer.strategy, explanation.rule, lines)
        check_table(task, answer.strategy)
        check_prices(task, answer, explanation, lines)
    if answer.conflict:
        check_inequality(task, explanation.inequality, lines)
        check_nearest(task, lines)


def check_rule(task, strategy, rule, lines):
    if rule is None:
        assert lines[0].startswith("No short rule")
        assert len(task.measures_in_use) > 2
        return
    table = likelihoods(task)
    counted = {x for x in range(task.measures.points) if any(table[m][x] for m in task.measures_in_use)}
    if isinstance(rule.form, ByGroup):
        shown = sorted(x for group in rule.form.groups for x in group.points)
        assert set(shown) < counted if rule.form.more else shown == sorted(counted)
        for group, line in zip(rule.form.groups, lines[1:], strict=False):
            if group.rule:
                own = re.split(r"(?<=\.) ", line.partition(": ")[2])
                first, colon, turns = own[1].partition(": ") if own[0].startswith("Go by") else ("", "", "")
                if colon:
                    own = [f"{own[0]} {first}:", *(f"  {turn}" for turn in turns[:-1].split("; ")), *own[2:]]
                check_form(task, strategy, group.rule, own, set(group.points))
    else:
        check_form(task, strategy, rule, lines, counted)


def check_form(task, strategy, rule, lines, counted):
    points = sorted(counted - {*rule.exceptions, *rule.ties, *rule.lots})
    expected = [{strategy.choice[x]} for x in points]
    if isinstance(rule.form, Intervals | Regions):
        text = re.fullmatch(r"(?:The rule is[^:]*:|Decide) (.*)", lines[0])[1]
        everywhere = isinstance(rule.form, Intervals) and "that count" not in text
        for x in range(task.measures.points) if everywhere else points:
            assert read_conditions(task, text, x) == task.decisions.labels[strategy.choice[x]]
        assert not rule.unexplained
        return
    if isinstance(rule.form, Form):
        line = lines[1].partition("d = ")[2]
        assert all(read_line(task, line, x) == task.decisions.labels[strategy.choice[x]] for x in points)
        return
    assert follow(task, rule.form, points) == expected
    for x, allowed in zip(rule.exceptions, follow(task, rule.form, rule.exceptions), strict=True):
        assert allowed != {strategy.choice[x]}
    if isinstance(rule.form, Ratio):
        sides = rule.form.top, rule.form.bottom
        conditions = (condition_of(task, mix) for mix in sides)
        named = {f"p(x | {own})": mix for own, mix in zip(conditions, sides, strict=True) if own}
        printed = read_form(task, lines, [*sides[0], *sides[1]], named)
        assert follow(task, printed, points) == expected
        check_units(task, strategy, rule, lines, counted)
        if len(rule.exceptions):
            count = re.search(r"The rule has (\S+) exception", " ".join(lines))[1]
            assert count == {1: "one"}.get(len(rule.exceptions), f"{len(rule.exceptions):,}")
    if isinstance(rule.form, Scores):
        assert follow(task, read_form(task, lines, rule.form.weights), points) == expected


def check_units(task, strategy, rule, lines, counted):
    """The rule along an axis is the rule on the ratio, and the ratio moves as is said."""
    pattern = r"(?:The ratio (rises|falls) with \S+, so|In terms of \S+): (.*)"
    if not (said := next(filter(None, (re.fullmatch(pattern, line) for line in lines)), None)):
        assert rule.form.intervals is None
        return
    points = sorted(counted)
    for x in points:
        what = read_conditions(task, said[2], x)
        if x in rule.lots:
            assert what == "at random"
        elif x in rule.exceptions:
            assert {task.decisions.labels.index(what)} == follow(task, rule.form, [x])[0]
        else:
            assert what == task.decisions.labels[strategy.choice[x]]
    if said[1]:
        table, missing = likelihoods(task), rule.form.intervals.runs[0][0].axis.missing is not None
        top, bottom = (
            [sum(w * table[m][x] for m, w in mix.items()) for x in points]
            for mix in (rule.form.top, rule.form.bottom)
        )
        steps = [top[i + 1] * bottom[i] - top[i] * bottom[i + 1] for i in range(len(points) - 1 - missing)]
        assert all(step > 0 if said[1] == "rises" else step < 0 for step in steps)


def check_table(task, strategy):
    """It shows the strategy, but for the impossible points that the saved rule leaves undecided."""
    cells = read_table(task, partition_table(task, strategy))
    for cell, choice, possible in zip(cells, strategy.choice, task.possible, strict=True):
        if cell == "(nothing)":
            assert not possible
            continue
        if choice < strategy.decisions:
            assert cell == task.decisions.labels[choice]
            continue
        lot = dict(
            re.fullmatch(rf"(.+?) (?:with probability )?((?:1 - )?{NUMBER}(?:/[0-9]+)?)", part).groups()
            for part in cell.split(", ")
        )
        chances = dict(zip(task.decisions.labels, strategy.lot(choice), strict=True))
        assert set(lot) == {label for label, chance in chances.items() if chance}
        for label, text in lot.items():
            chance = 1 - chances[label] if text.startswith("1 - ") else chances[label]
            assert abs(Fraction(text.removeprefix("1 - ")) / chance - 1) <= Fraction(6, 1000)


def moved(task, bounds, **changes):
    limits = [replace(limit, bound=bounds.get(i, limit.bound)) for i, limit in enumerate(task.limits)]
    return solve(replace(task, limits=tuple(limits), **changes), Settings())[1]


def check_prices(task, answer, explanation, lines):
    """Moving a limit by the printed step brings no more than the printed gain.

    Returns how many printed prices were checked.
    """
    checked = 0
    written = line_prices(task, explanation.prices)
    for price in (each for each in written[:3] if each.price is not None):
        limit = task.limits[price.limits[0]]
        title = limit.quantity.name if price.limits[1:] else limit.quantity.title
        name = rf"(?:`[^`]*`(?: \(for all [^)]*\))?(?:,| or) )*`{re.escape(title)}`"
        change = rf"({NUMBER}) (added to|taken from) the limit {name}"
        step, most = Fraction(limit.signs[0], 100), 0
        if price.price:
            line = next((line for line in lines if re.search(change, line)), None)
            if line is None:  # only the least prices of a long list go unsaid
                assert sum(bool(each.price and abs(each.price) >= abs(price.price)) for each in written) > 3
                assert any("and no more for the same change" in line for line in lines)
                continue
            if [task.limits[each.limits[0]].quantity.name for each in written].count(limit.quantity.name) > 1:
                continue
            size, way = re.search(change, line).groups()
            step = Fraction(size) * (1 if way == "added to" else -1)
            most = Fraction(re.search(rf"(?:up to|about) ({NUMBER}?)(?: for|\.$)", line)[1])
        if limit.is_ratio and price.price:  # "about": it holds for small changes
            step, most = step / 10**6, most / 10**6
        randomized = {"randomized": True, "shape": None, "objectives": task.objectives[:1]}
        after = moved(task, {i: task.limits[i].bound + step for i in price.limits}, **randomized)
        if after.relaxation:
            gain = answer.relaxation.cost - after.relaxation.cost
            if task.ranged:  # the strategy stays a hair inside its limits, and the moved task need not
                gain -= max(0, answer.relaxation.cost - answer.proofs[0].bound)
            if limit.is_ratio:
                gain *= Fraction(999, 1000)
            assert gain <= abs(price.price * step) <= most
            checked += most > 0
    return checked


def check_inequality(task, inequality, lines):
    """Every partition that follows the order obeys it, also as printed, and the limits deny it."""
    if inequality is None or len(task.decisions) ** task.measures.points > 256:
        return
    limits = [(weight, task.limits[position]) for position, weight in inequality.weights.items()]
    printed = re.fullmatch(
        r"Every .* has (.*) ([<>])= (\S+), but the limits? \D* (\S+)\.(?: An .*)?", lines[1]
    )
    sign = 1 if printed[2] == ">" else -1
    assert sign * (Fraction(printed[3]) - Fraction(printed[4])) > 0
    weights = re.findall(rf"(-?) ?(?:({NUMBER}) )?(?:excess\()?`[^`]*`", printed[1])
    assert [sign * Fraction(minus + (size or "1")) for minus, size in weights] == [w for w, _ in limits]
    for choice in map(np.array, product(range(len(task.decisions)), repeat=task.measures.points)):
        if all(choice[a] <= choice[b] for a, b in task.order.edges):
            rates = Strategy(len(task.decisions), choice).rates(task.measures)
            total = sum(w * limit.signs[0] * value_of(limit.excesses[0], rates) for w, limit in limits)
            assert total >= inequality.excess > 0
            if "excess(" not in printed[1]:
                total = sum(w * value_of(limit.quantity.expression, rates) for w, limit in limits)
            assert total >= sign * Fraction(printed[3])


def check_nearest(task, lines):
    """The nearest limits can be kept as they are printed."""
    titles = [limit.quantity.title for limit in task.limits]
    for line in lines:
        if line.startswith("The nearest") and "about" not in line and len(set(titles)) == len(titles):
            bounds = {}
            for title, way, text in re.findall(
                r"`([^`]*)` ([<>]?=|with) (-?[0-9][-0-9.e/]*[0-9]|-?[0-9])", line
            ):
                position = titles.index(title)
                bounds[position] = (
                    task.limits[position].bound if way == "with" else Expression()
                ) + Fraction(text)
            assert moved(task, bounds, randomized="randomized" in line).status == "optimal"
