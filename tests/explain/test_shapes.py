"""The words for rules of each shape, read back against strategies that are made by hand."""

import math
import random
from fractions import Fraction
from itertools import combinations_with_replacement, groupby, product

import numpy as np
import pytest

import decidsl
from decidsl.explain.reasons import explain
from decidsl.explain.rules import Arcs
from decidsl.explain.usable import is_usable
from decidsl.model.answer import Answer, Weights
from decidsl.model.strategy import Strategy
from decidsl.present.plots.gallery import pictures
from decidsl.present.sentences.answer import sentences
from decidsl.present.text import task_text
from tests.explain.reader import likelihoods
from tests.explain.test_truth import check_rule, check_table

WALD = "decisions: a, b, pass\nminimize max over k of undecided\nsubject to error <= 10% for all k\n"


def task_of(text):
    return decidsl.loads(text)._loaded.task


def counts(rng, states, **axes):
    """Made-up counts, with no empty cell."""
    rows = (" ".join(map(str, [*cell, rng.randint(1, 30)])) for cell in product(states, *axes.values()))
    lines = [f"observations {name}: {', '.join(map(str, labels))}" for name, labels in axes.items()]
    table = [f"counts p({', '.join(axes)} | k) {{", f"k {' '.join(axes)} n", *rows, "}\n"]
    return "\n".join([f"states: {', '.join(states)}", *lines, *table])


def told(task, choice, form=None):
    """The rule and the sentences for this strategy, which are checked to be true of it."""
    strategy = Strategy(len(task.decisions), np.array(choice))
    answer = Answer("feasible", strategy, strategy.rates(task.measures), form=form)
    explanation = explain(task, answer)
    lines = sentences(task, answer, explanation)
    if not isinstance(explanation.rule.form, Arcs):
        check_rule(task, strategy, explanation.rule, lines)
    check_table(task, strategy)
    return explanation.rule, lines, (task, answer, explanation)


def in_runs(rng, ratios, decisions):
    """Each decision takes one run of the ratios, in any order."""
    order, levels = rng.sample(range(decisions), decisions), sorted(set(ratios))
    ends = rng.sample(levels[1:], decisions - 1)
    return [order[sum(ratio >= end for end in ends)] for ratio in ratios]


@pytest.mark.parametrize("seed", range(8))
def test_runs_of_a_ratio_have_no_exception(seed):
    rng = random.Random(seed)
    task = task_of(counts(rng, "ab", x=range(7)) + WALD + "subject to d follows likelihoods")
    rule, lines, _ = told(task, in_runs(rng, [a / b for a, b in zip(*likelihoods(task), strict=True)], 3))
    assert not rule.unexplained
    assert lines[0].startswith("Go by the ratio p(x | a) / p(x | b).")


@pytest.mark.parametrize("sites", [2, 10])
def test_each_site_has_its_own_threshold(sites):
    rng = random.Random(sites)
    goal = "minimize error(a)\nsubject to error(b) <= 20% for all site\nsubject to d follows likelihoods"
    task = task_of(counts(rng, "ab", site=range(sites), x=range(4)) + goal)
    ratios = np.divide(*likelihoods(task)[:2]).reshape(sites, 4)
    rule, lines, _ = told(task, [d for row in ratios for d in in_runs(rng, list(row), 2)])
    assert not rule.unexplained
    assert lines[0] == "The rule depends on site:"
    assert ("  and so on, for 2 more groups" in lines) == (sites == 10)


@pytest.mark.parametrize("seed", range(4))
def test_weights_are_printed_as_they_are(seed):
    rng = random.Random(seed)
    goal = "minimize max over k of error\nsubject to d follows likelihoods"
    task = task_of(counts(rng, "abc", x=range(12)) + goal)
    costs = {
        m: tuple(Fraction(rng.randint(10**6, 2 * 10**6) * (m != d), 10**6) for d in range(3))
        for m in range(3)
    }
    table = likelihoods(task)
    choice = [min(range(3), key=lambda d: sum(costs[m][d] * table[m][x] for m in costs)) for x in range(12)]
    _, lines, result = told(task, choice, Weights(costs))
    assert f"{float(costs[1][0])} p(x | b)" in lines[1]
    assert "The likelihood simplex" in [picture.title for picture in pictures(*result)]


def test_sums_of_either_sign_give_arcs():
    text = counts(random.Random(1), "abc", x=range(9)) + (
        "decisions: go, stop\nminimize P(decide go | a) - P(decide go | b)\n"
        "subject to P(decide go | c) - P(decide go | b) <= 0\nsubject to d follows likelihoods"
    )
    task = task_of(text)
    a, b, c = likelihoods(task)
    angles = [math.atan2(b[x] - c[x], a[x] - b[x]) for x in range(9)]
    upper = sorted((x for x in range(9) if angles[x] > 0), key=angles.__getitem__)
    _, lines, _ = told(task, [int(angle > 0) for angle in angles])
    assert "u is 0.5 p(x | a) - 0.5 p(x | b) and v is 0.5 p(x | b) - 0.5 p(x | c)" in lines[0]
    assert f"stop from that of x = {upper[0]} to that of x = {upper[-1]}" in lines[1]


BINNED = (
    "states: well, ill\nobservations iron: bins 12\nobservations marker: bins {}\n"
    "iron ~ normal(if well then 13 else 11, 1)\nmarker ~ normal(if well then 5 else 7, 1)\n"
    "minimize max over k of error\nsubject to d has at most 3 cuts in iron, marker"
)


@pytest.mark.parametrize(
    ("edges", "choice", "words"),
    [
        ("6", [1, 1, 0, 1], "ill where iron < 12 or marker >= 6, and well otherwise"),
        ("6", [0, 1, 0, 0], "ill where iron < 12 and marker >= 6, and well otherwise"),
        ("4, 6", [1, 0, 1, 1, 0, 1], "well where 4 <= marker < 6, and ill otherwise"),
    ],
)
def test_a_few_cuts(edges, choice, words):
    task = task_of(BINNED.format(edges))
    _, lines, result = told(task, choice)
    assert lines[0] == f"Decide {words}."
    assert is_usable(*result)
    assert "d has at most 3 cuts in iron, marker" in task_text(task)


@pytest.mark.parametrize("seed", range(20))
def test_any_boxes_are_read_back(seed):
    rng = random.Random(seed)
    groups = {"g": "uv"} if seed % 2 else {}
    text = counts(rng, "ab", **groups, x=[1, 2, 3, "missing"], y=["low", "mid", "high"])
    task = task_of(text + WALD + "subject to d has at most 4 cuts in x, y")
    told(task, rng.choices(range(2 + seed % 3 // 2), k=task.measures.points))


@pytest.mark.parametrize("seed", range(10))
def test_two_distributions_have_thresholds_however_many_exceptions(seed):
    rng = random.Random(seed)
    task = task_of(counts(rng, "ab", x=range(4), y=range(4)) + WALD)
    choice = rng.choices(range(3), k=16)
    rule, lines, result = told(task, choice)
    assert not is_usable(*result)
    assert any(f"The rule has {len(rule.exceptions)} exceptions" in line for line in lines)
    # No other thresholds for the same order of decisions have fewer.
    ratio = np.divide(*likelihoods(task)).__getitem__
    ranked = [list(own) for _, own in groupby(sorted(range(16), key=ratio), ratio)]
    order = getattr(rule.form, "decisions", None) or [rule.form.choice]
    assert len(rule.exceptions) == min(
        sum(choice[x] != d for own, d in zip(ranked, made, strict=True) for x in own)
        for made in combinations_with_replacement(order, len(ranked))
    )


@pytest.mark.parametrize(
    ("objective", "limit"),
    [("P(decide reject and good)", "P(decide accept and not good)"), ("P(decide reject | good)", "P(slips)")],
)
def test_ratio_is_of_the_distributions_that_the_spec_names(objective, limit):
    prior = "".join(f"{size} {12 - abs(size - 10)}\n" for size in range(21))
    solution = decidsl.loads(
        f"states size: 0..20\ncounts p(size) {{\nsize n\n{prior}}}\nobservations reading: bins 0..20 step 1\n"
        "decisions: accept, reject\nreading ~ normal(size, 1)\nlet good = size >= 5 and size <= 15\n"
        "let slips = decide accept and not good\n"
        f"minimize {objective}\nsubject to {limit} <= 1%\nreport P(slips)"
    ).solve(randomized=True)
    task, answer, explanation = solution._task, solution._answer, solution._explanation
    lines = sentences(task, answer, explanation)
    assert lines[0].startswith("Decide reject where p(x | not good) / p(x | good) is above")
    assert lines[1].startswith("In terms of reading: reject where reading <")
    assert explanation.rule.form.bottom == {k: Fraction(12 - abs(k - 10), 102) for k in range(5, 16)}
    check_rule(task, answer.strategy, explanation.rule, lines)
