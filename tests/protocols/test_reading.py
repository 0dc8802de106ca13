"""What is printed of a plan is read back, and held against the plan and a plain count of its paths."""

import itertools
import math
import os
import random
import re
from fractions import Fraction

import pytest

import decidsl

SEEDS = int(os.environ.get("DECIDSL_TEST_SEEDS", "2"))
FORMS = ["up to 9 times", "in batches of 2, 3, 1, 3", "in batches of 3, 4", "up to 7 times in 2 batches"]
TRIAL = """states rate: {low}, {high}
observations y: 0, 1
decisions: drop, pursue
y ~ binomial(1, rate)
repeat y {form}
"""
BAYES = "minimize {cost} * P(decide pursue | rate = {low}) + 40 * P(decide drop | rate = {high})"
BAYES += " + E(times(y) | rate = {low}) + E(times(y) | rate = {high})"
LIMITED = """randomized
minimize E(times(y) | rate = {low})
subject to size: P(decide pursue | rate = {low}) <= 0.22
subject to miss: P(decide drop | rate = {high}) <= 0.2"""


def trial(seed, form):
    chance = random.Random(seed)
    low = chance.randint(1, 4)
    rates = {"low": low / 10, "high": (low + 5) / 10}
    goal = LIMITED if seed % 2 and "2 batches" not in form else BAYES
    solution = decidsl.loads((TRIAL + goal).format(form=form, cost=chance.randint(25, 70), **rates)).solve()
    return solution, [Fraction(str(rate)) for rate in rates.values()]


def kinds(do):
    if isinstance(do, list):
        return {kind for own in do for kind in kinds(own["do"])}
    return {f"decide {do}" if isinstance(do, str) else "go on"}


def table_after(text, start):
    """The rows of the printed table, as dicts."""
    lines = text[text.index(start) :].split("\n\n")[start != "  after"].splitlines()
    titles = list(re.finditer(r"\S+(?: \S+)*", lines[0]))
    ends = [title.start() for title in titles[1:]] + [None]
    rows = (line for line in lines[1:] if not line.startswith("  ("))
    return [
        {t[0]: line[t.start() : end].strip() for t, end in zip(titles, ends, strict=True)} for line in rows
    ]


def takes_in(cell, count):
    low, high = (
        re.sub(r"^(\d+)$", r"\1..\1", cell).replace("<=", "0..").replace("any", ">=0").partition("..")[::2]
    )
    return bool(cell) and (count >= int(low[2:]) if low.startswith(">=") else int(low) <= count <= int(high))


def said(words, count):
    numbers = [int(n) for n in re.findall(r"\d+", words.partition(" of all")[0])]
    if "at most" in words or "or more" in words:
        return count <= numbers[0] if "at most" in words else count >= numbers[0]
    return numbers[0] <= count <= numbers[-1]


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("form", FORMS[:2])
def test_the_boundaries_are_the_plan(seed, form):
    solution, _ = trial(seed, form)
    text = str(solution.rule)
    if "\n\n" not in text:  # it has so few batches that it is told in sentences
        return
    rows, counted = table_after(text, "Observe"), re.search(r"how often y = (\d)", text)[1]
    for point in solution.plan[1:]:
        size, count = sum(point["seen"]["y"].values()), point["seen"]["y"][counted]
        [row] = (row for row in rows if takes_in(row["after"], size))
        lots = {
            kind
            for run, lot in re.findall(r"([\d.]+): (.*?else (?:go on|decide \w+))", row.get("at random", ""))
            if takes_in(run, count)
            for kind in re.findall(r"go on|decide \w+", lot)
        }
        sure = {
            title
            for title, cell in row.items()
            if title not in ("after", "at random") and takes_in(cell, count)
        }
        assert sure | lots == kinds(point["do"])


@pytest.mark.parametrize("seed", range(0, SEEDS, 2))
@pytest.mark.parametrize("form", FORMS[2:])
def test_the_sentences_are_the_plan(seed, form):
    solution, _ = trial(seed, form)
    opening, *cases = re.sub(r"\n {6}", " ", str(solution.rule)).lower().splitlines()
    first = int(re.search(r"observe y (\d+) times", opening.replace("once", "1 times"))[1])
    for draws in itertools.product((0, 1), repeat=7):
        [line] = (case for case in cases if said(case.split(",")[0], sum(draws[:first])))
        size, then = first, line.split(", ", 1)[1]
        if more := re.match(r"observe (\d+) more: (.*)", then):
            size += int(more[1])
            [then] = (case for case in more[2].split("; ") if said(case.split(",")[0], sum(draws[:size])))
        if sum(draws[size:]) == 0:
            assert solution.rule.next({"y": draws[:size]}) == re.search(r"decide (\w+)", then)[1]


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("form", FORMS)
def test_the_thresholds_and_the_figures_are_true(seed, form):
    solution, rates = trial(seed, form)
    low, high = rates
    if "earlier batches" not in str(solution):
        rows = {int(row["after"]): row for row in table_after(solution.working(), "  after")}
        for point in solution.plan:
            failures, successes = point["seen"]["y"].values()
            ratio = (high / low) ** successes * ((1 - high) / (1 - low)) ** failures
            for kind in kinds(point["do"]) if failures + successes in rows else ():
                cell = rows[failures + successes][kind]
                ends = [
                    (Fraction(n), Fraction(1, 100) * bool(lot))
                    for n, lot in re.findall(r"([\d.e-]+\d|\d)( \(random)?", cell)
                ]
                assert cell.startswith("below") or ratio > ends[0][0] * (1 - ends[0][1])
                assert cell.startswith("above") or ratio < ends[-1][0] * (1 + ends[-1][1])
    for rate, stated in zip(rates, solution.to_dict()["rates"], strict=True):
        ends = list(stops(solution.plan, rate))
        assert stated["decisions"]["drop"] == float(sum(chance for chance, _, do in ends if do == "drop"))
        assert stated["expected_times"] == {"y": float(sum(chance * size for chance, size, _ in ends))}
        assert stated["greatest_times"] == {"y": max(size for _, size, _ in ends)}


def stops(plan, rate):
    """Each way to end, with its chance, its size and its decision."""
    remembers = "by_batch" in plan[0]
    steps = {
        tuple((sum(c.values()), c["1"]) for c in p.get("by_batch", [p["seen"]["y"]]) if any(c.values())): p[
            "do"
        ]
        for p in plan
    }

    def walk(batches, chance):
        size, count = (sum(own) for own in zip((0, 0), *batches, strict=True))
        do = steps[batches if remembers or not size else ((size, count),)]
        for entry in do if isinstance(do, list) else [{"chance": 1, "do": do}]:
            share = chance * Fraction(entry["chance"])
            if isinstance(entry["do"], str):
                yield share, size, entry["do"]
                continue
            for k in range((n := entry["do"]["times"]) + 1):
                yield from walk((*batches, (n, k)), share * math.comb(n, k) * rate**k * (1 - rate) ** (n - k))

    return walk((), Fraction(1))


def test_no_thresholds_are_claimed_of_a_two_sided_test():
    text = (
        "states rate: 0.1, 0.5, 0.9\nobservations y: 0, 1\ndecisions: fair, biased\ny ~ binomial(1, rate)\n"
    )
    text += "repeat y in batches of 4\nminimize 30 * P(decide biased | rate = 0.5) + E(times(y) | rate = 0.5)"
    solution = decidsl.loads(
        text + " + 20 * P(decide fair | rate = 0.1) + 20 * P(decide fair | rate = 0.9)"
    ).solve()
    assert [solution.rule.next({"y": [1] * n + [0] * (4 - n)}) for n in (0, 2, 4)] == [
        "biased",
        "fair",
        "biased",
    ]
    assert "likelihood ratio" not in str(solution) and "no working" in solution.working()


def test_clashing_limits_and_sweeps_speak_of_plans():
    text = (
        (TRIAL + LIMITED)
        .format(form="up to n times in 1 batch", low=0.2, high=0.7)
        .replace("randomized", "param n = 1")
    )
    solution = decidsl.loads(text).solve()
    assert str(solution).startswith("Infeasible: no plan keeps") and "partition" not in str(solution)
    assert (solution.plan, solution.to_dict()["plan"], solution.to_dict()["strategy"]) == (None, None, None)
    # Of three draws, two or more: 0.104 and 0.784. Of four, two or more: 0.1808 and 0.9163.
    rows = decidsl.loads(text).sweep({"n": "1..5"}, first=True).rows
    assert (rows[-1]["n"], rows[-1]["rule"]) == (4, "observe 4: drop if <=1, else pursue")


@pytest.mark.parametrize("form", ["up to 5 times in 2 batches", None])
def test_the_report_keeps_labels_as_text(form, tmp_path):
    text = 'states: a, b\nobservations y: "<i>", "$x"\ndecisions: "<b>", b\ntable p(y | k) {\nk "<i>" "$x"\n'
    text += "a 0.8 0.2\nb 0.3 0.7\n}\n" + (f"repeat y {form}" if form else "optional y")
    goal = '\nminimize 20 * P(decide b | a) + 20 * P(decide "<b>" | b) + E(times(y) | a)'
    solution = decidsl.loads(text + goal).solve()
    solution.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("Stopping boundaries" if form else "The plan as a tree") in page
    assert "<var>E</var>(times(y) | a)" in page and "partition" not in page
    for html in page, solution._repr_html_():
        assert "decide &lt;b&gt;" in html and "<b>" not in html and "<i>" not in html
