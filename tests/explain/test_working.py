"""The printed working, read back as a student would read it, and checked against the oracle."""

import json
import math
import os
import random
import re
from dataclasses import replace
from fractions import Fraction
from itertools import combinations, product
from pathlib import Path

import pytest

import decidsl
from decidsl.apps.cli.commands import decidsl as commands
from decidsl.apps.cli.terminal import status_of
from decidsl.base import numerals
from decidsl.model.answer import Answer, Branch, Multipliers, Proof
from decidsl.model.spaces import FollowsLikelihoods
from decidsl.present.sentences.working import numeral
from tests.oracle import KINDS, STYLES, best_partition, best_randomized, draw

pytestmark = pytest.mark.filterwarnings("error")
SPECS = Path(__file__).parents[2] / "specs"
SEEDS = int(os.environ.get("DECIDSL_TEST_SEEDS", len(KINDS)))
NUMBER = r"-?\d[\d/]*"


@pytest.fixture
def in_full(monkeypatch):
    """Nothing is rounded, wrapped or left out, so that every line can be checked exactly."""
    monkeypatch.setattr("decidsl.present.sentences.working.in_full", numerals.ratio)
    sizes = (
        "present.sentences.working._MOST_TERMS",
        "present.text._WIDTH",
        "present.programs._WIDTH",
        "present.programs.ROWS",
    )
    own = "_WIDTH", "_MOST_MEASURES", "ROWS"
    for name in (*sizes, "explain.working.ROWS", *(f"present.working.{name}" for name in own)):
        monkeypatch.setattr(f"decidsl.{name}", 10**5)


class Printed:
    def __init__(self, text):
        self.text = " ".join(text.split())
        parts = re.split(r"(?m)^\d\. (.*)$", text)
        self.sections = dict(zip(parts[1::2], parts[2::2], strict=True))

    def blocks(self, title):
        body = next((body for name, body in self.sections.items() if name.startswith(title)), "")
        return [block.splitlines() for block in body.split("\n\n") if block.startswith("  ")]

    def tables(self, title):
        """Each as a list of rows by heading."""
        found = []
        for header, *lines in self.blocks(title):
            starts = [match.start() for match in re.finditer(r"(?<=  )\S", header)]
            cells = [
                [line[a:b].strip() for a, b in zip(starts, [*starts[1:], None], strict=True)]
                for line in [header, *lines]
                if not line.startswith("  (")
            ]
            found.append([dict(zip(cells[0], row, strict=True)) for row in cells[1:]])
        return found

    def program(self, title):
        """Each line's formula and remark."""
        lines = (re.split(r"  +", line[14:]) for line in self.blocks(title)[0])
        return [(formula, "".join(remark)) for formula, *remark in lines]

    def number(self, pattern):
        return Fraction(re.search(pattern.replace("#", f"({NUMBER})"), self.text)[1])


class Reader:
    """Works the printed formulas out from the printed likelihoods."""

    def __init__(self, task, printed, axes):
        self.task, self.printed, self.p = task, printed, {}
        self.points = {", ".join(labels): x for x, labels in enumerate(product(*axes.values()))}
        self.labels = list(map(str, task.decisions))
        for row in (row for table in printed.tables("Likelihood") for row in table):
            for name, cell in row.items():
                if "p(x" in name:
                    self.p.setdefault(name, {})[self.point(row)] = Fraction(cell)

    def point(self, row):
        return self.points[next(iter(row.values()))]

    def strategy(self, rows, heading):
        cells = ((self.point(row), part) for row in rows for part in row[heading].split(", "))
        shares = ((x, *part.split(": "), 1)[:3] for x, part in cells)
        return {(x, self.labels.index(label)): Fraction(share) for x, label, share in shares}

    def value(self, formula, names):
        """Of a sum of products."""
        for name in sorted(names, key=len, reverse=True):
            formula = re.sub(rf"(?<![^ -]){re.escape(name)}(?!\S)", str(names[name]), formula)
        terms = formula.replace(" - ", " + -1 ").replace("--", "").split(" + ")
        return sum(math.prod(map(Fraction, term.split())) for term in terms)

    def primal(self, strategy):
        """The printed program's value, and the slack of each row by its multiplier."""
        (cost, _), *lines = self.printed.program("The primal")
        rows = [
            (remark[1:].partition("]")[0], *line.split(" <= "))
            for line, remark in lines
            if remark[1:2] in ("τ", "μ")
        ]
        names = {
            f"Σ {name} q({label} | x)": sum(p * strategy.get((x, d), 0) for x, p in own.items())
            for name, own in self.p.items()
            for d, label in enumerate(self.labels)
        }
        for symbol, left, right in reversed(rows):
            if symbol.startswith("μ"):
                u = right.split()[0]
                least = self.value(left, names) - self.value(right, {u: 0})
                names[u] = max(least, names.get(u, least))
        slacks = {symbol: self.value(right, names) - self.value(left, names) for symbol, left, right in rows}
        return self.value(cost, names), slacks

    def dual(self):
        """The value of the printed solution, which must satisfy each line of the printed program."""
        *others, rows = self.printed.tables("Solutions")
        y = {
            name: Fraction(v)
            for name, v in re.findall(rf"(?:Take|,|and) ([τμ]\d*) = ({NUMBER})", self.printed.text)
        }
        flows = [
            (
                self.points[row["x"]],
                self.points[row["y"]],
                self.labels.index(row["d"]),
                Fraction(row["f(x, y, d)"]),
            )
            for table in others[1:]
            for row in table
        ]
        assert all(value >= 0 for value in y.values())
        assert all(flow > 0 and (a, b) in self.task.order for a, b, _, flow in flows)
        assert sorted(map(self.point, rows)) == list(range(len(self.points)))
        (objective, _), *lines = self.printed.program("The dual")
        for row in rows:
            x, names = self.point(row), dict(y)
            names |= {name: own.get(x, 0) for name, own in self.p.items()}
            for d, label in enumerate(self.labels):
                net = sum(flow * ((a == x) - (b == x)) for a, b, level, flow in flows if level <= d)
                cost = self.value(lines[d][0].removeprefix("t(x) <= "), names | {f"g(x, {label})": net})
                assert Fraction(row["t(x)"]) <= cost == Fraction(row[f"c(x, {label})"])
        for line, remark in lines:
            if remark.startswith("[u"):
                left, right = line.split(" = ")
                assert self.value(left, y) == self.value(right, y)
        total = sum(Fraction(row["t(x)"]) for row in rows)
        assert total == self.printed.number(r"Σ t\(x\) = #")
        return self.value(objective, y | {"Σ t(x)": total}), y


def check_programs(task, reader, solution):
    printed, rng = reader.printed, random.Random(0)
    for _ in range(5):  # the printed program is the task
        partition = {(x, rng.randrange(len(task.decisions))): 1 for x in range(len(task.points))}
        cost, slacks = reader.primal(partition)
        assert (cost, min(slacks.values(), default=0) >= 0) == (
            task.scores(partition)[0],
            task.keeps_limits(partition),
        )
    value, multipliers = reader.dual()
    assert value == printed.number(r"dual's value is (?:[^=.]* = )?#")
    if (best := best_randomized(task)) is None:
        assert value > 0
        assert "no strategy keeps all the rows" in printed.text
        return
    rows = printed.tables("Solutions")[-1]
    q = reader.strategy(rows, "q")
    assert task.allows(q)
    assert value == task.scores(q)[0] == task.scores(best)[0] == printed.number("primal's value is # too")
    for row in (row for table in printed.tables("Complementary") for row in table):
        symbol = row["row"][1:].partition("]")[0]
        assert (
            Fraction(row["slack"])
            == reader.primal(q)[1][symbol]
            == Fraction(row["right"]) - Fraction(row["left"])
        )
        assert Fraction(row["slack"]) * multipliers[symbol] == Fraction(row["product"]) == 0
    if "partition" in rows[0]:
        partition = reader.strategy(rows, "partition")
        assert partition == task.read_strategy(solution.to_dict()["strategy"])
        gap = printed.number("which is # above the randomized optimum")
        assert gap == task.scores(partition)[0] - value > 0
        assert gap == sum(map(Fraction, re.findall(f"({NUMBER}) of that gap", printed.text)))
        unused = sum(
            Fraction(row["product"]) for table in printed.tables("From the randomized") for row in table
        )
        assert task.order or gap == unused + sum(Fraction(row["above t(x)"]) for row in rows)
    if "no partition does better" in printed.text or "would not help" in printed.text:
        assert task.sign * solution.objective == task.scores(best_partition(task))[0]


def check_thresholds(task, reader):
    printed = reader.printed
    groups = [table for table in printed.tables("Likelihood ratios") if "rank" in table[0]]
    for rows in (rows for rows in groups if "ratio" in rows[0]):
        ratios = []
        for row in rows:
            top, bottom = map(Fraction, list(row.values())[1:3])
            ratios.append(top / bottom if bottom else math.inf)
            assert float(row["ratio"].lstrip("≈").replace("∞", "inf")) == pytest.approx(ratios[-1], rel=1e-4)
            assert row["ratio"][0] in "≈∞" or Fraction(row["ratio"]) == ratios[-1]
            assert not row.get("exactly") or Fraction(row["exactly"]) == ratios[-1]
        assert [int(row["rank"]) for row in rows] == [sorted(set(ratios)).index(r) + 1 for r in ratios]
    for rows in printed.tables("Threshold"):
        kept = ["broken" not in row["verdict"] for row in rows]
        assert len(rows) == int(re.search(r"There are (\S+) such", printed.text)[1].replace(",", ""))
        if task.order:
            partitions = list(task.partitions())
            assert (len(rows), sum(kept)) == (len(partitions), sum(map(task.keeps_limits, partitions)))
        else:
            partitions = [partition_of(reader, groups, row) for row in rows]
            assert kept == list(map(task.keeps_limits, partitions))
            assert all(one != other for one, other in combinations(partitions[:30], 2))
            for row, partition in zip(rows, partitions, strict=True):
                shown = list(row.values())[-len(task.objectives) - 1]
                assert Fraction(shown) == task.sign * task.scores(partition)[0]
        if any(kept):
            best = min(task.scores(own)[0] for own in partitions if task.keeps_limits(own))
            assert printed.number("The best of .*?` = #") == task.sign * best


def partition_of(reader, groups, row):
    choice, cells = dict.fromkeys(reader.points.values(), 0), iter(row.items())
    for ranked in groups:
        for _, (heading, run) in zip(reader.labels, cells, strict=False):
            ends = [0] if run == "none" else list(map(int, run.split("..")))
            own = (reader.point(line) for line in ranked if ends[0] <= int(line["rank"]) <= ends[-1])
            choice |= dict.fromkeys(own, reader.labels.index(heading.split()[1]))
    return dict.fromkeys(choice.items(), 1)


@pytest.mark.parametrize("seed", range(SEEDS), ids=lambda seed: f"{KINDS[seed % len(KINDS)].__name__}-{seed}")
def test_every_line_of_a_random_task(seed, in_full):
    task = draw(seed, STYLES[seed % 7 % len(STYLES)])
    solution = decidsl.loads(task.text).solve(randomized=task.needs_lots or seed % 3 == 0)
    text = solution.working()
    print(task.text, text)  # shown when the test fails
    reader = Reader(task, Printed(text), solution.to_dict()["observations"])
    check_programs(task, reader, solution)
    check_thresholds(task, reader)


def test_the_lecture_on_neyman_pearson():
    """By hand: 1/3 of `average` is all that the limit leaves, so τ is its ratio, 0.7 / 0.15."""
    solution = decidsl.load(SPECS / "neyman_pearson.dec", {"eps": "10%"}).solve()
    printed = Printed(solution.working())
    ratios = [
        (row["weight"], row["ratio"], row["exactly"], row["rank"]) for row in printed.tables("Likelihood")[0]
    ]
    assert ratios == [
        ("lean", "≈0.066667", "1/15", "1"),
        ("light", "0.16", "", "2"),
        ("heavy", "4", "", "3"),
        ("average", "≈4.6667", "14/3", "4"),
    ]
    assert [line for line, _ in printed.program("The dual")[:3]] == [
        "Σ t(x) - 0.1 τ",
        "t(x) <= τ p(x | female)",
        "t(x) <= p(x | male)",
    ]
    assert "Take τ = 14/3." in printed.text
    assert [row["t(x)"] for row in printed.tables("Solutions")[-1]] == ["0.02", "0.08", "0.2", "0.7"]
    assert "The primal's value is 8/15 too." in printed.text
    assert "has the value 0.8 in the program, which is 4/15 above the randomized optimum." in printed.text
    assert "≈" not in printed.text.partition("Threshold strategies")[2]


@pytest.mark.parametrize(
    ("value", "rival", "text"),
    [
        (Fraction(7, 30), None, "7/30"),
        (Fraction(123456, 10**7), None, "0.0123456"),
        (Fraction(10**5, 3 * 10**5 + 1), None, "≈0.33333"),
        (Fraction(1, 20) + Fraction(1, 3 * 10**8), Fraction(1, 20), "≈0.050000003"),
    ],
)
def test_a_rounded_figure_is_marked(value, rival, text):
    assert numeral(value, rival) == text


def test_long_tables_are_cut_around_the_optimum():
    lines = ["states k: fair, bent", "observations heads: 0..300", "minimize error(fair)"]
    lines += ["heads ~ binomial(300, if k = fair then 0.5 else 0.6)", "subject to error(bent) <= 5%"]
    printed = Printed(decidsl.loads("\n".join(lines)).solve(randomized=True).working())
    chances = [math.comb(300, n) * Fraction(3, 5) ** n * Fraction(2, 5) ** (300 - n) for n in range(301)]
    border = next(n for n in range(301) if sum(chances[: n + 1]) > Fraction(1, 20))
    ratios, costs = printed.tables("Likelihood")[0], printed.tables("Solutions")[-1]
    assert len(ratios) == len(costs) == 12
    assert all(
        abs(int(row["heads"]) - border) <= 6 and int(row["rank"]) == 301 - int(row["heads"]) for row in ratios
    )
    assert [int(row["heads"]) for row in costs if ":" in row["q"]] == [border]
    assert "12 of 301 observations" in printed.text
    assert f"The limits are kept by {border + 1} of them." in printed.text


def test_too_many_strategies_are_not_called_all():
    lines = ["states k: low, high", "decisions: low, high, dontknow", "observations x: bins -3..5 step 0.02"]
    lines += ["x ~ normal(if k = low then 0 else 2, 1)", "minimize max over k of undecided"]
    solution = decidsl.loads("\n".join([*lines, "subject to error <= 5% for all k"])).solve(randomized=True)
    text = Printed(solution.working()).text
    assert f"There are {math.comb(402 + 2, 2):,} such strategies." in text
    assert "nearest to the optimum, which alone were tried" in text
    assert "holds for these bins" in text


def test_the_programs_are_solved_where_ranking_would_take_too_long(monkeypatch):
    monkeypatch.setattr("decidsl.explain.working.ranking._MOST_POINTS", 3)
    text = Printed(decidsl.load(SPECS / "neyman_pearson.dec").solve().working()).text
    assert "would take too long" in text
    assert "The primal's value is 0.1 too." in text


def worked(solution, answer, **changes):
    return Printed(decidsl.Solution(replace(solution._task, **changes), answer, 0).working())


def test_an_unfinished_search_claims_no_optimum():
    solution = decidsl.load(SPECS / "neyman_pearson.dec").solve()
    answer, early = solution._answer, Multipliers(1, {0: Fraction(1, 10)}, {})
    # With τ = 0.1, t is 0.02, 0.05, 0.015 and 0.005, so the dual's value is 0.09 - 0.02.
    proofs = (Proof(Fraction(7, 100), Branch(early)),)
    stopped = replace(answer.relaxation, multipliers=early, settled=False)
    text = worked(solution, replace(answer, status="feasible", relaxation=stopped, proofs=proofs)).text
    assert "The primal's value is 0.1. The two differ by 0.03" in text
    assert "no partition is better by more than 0.03." in text
    assert "optimal" not in text and "slackness" not in text
    text = worked(solution, Answer("unknown", proofs=proofs)).text
    assert "0.09 - 0.02 = 0.07. No solution of the primal was found." in text


def test_an_answer_with_a_shape_and_no_relaxation():
    solution = decidsl.load(SPECS / "neyman_pearson.dec").solve()
    answer = replace(solution._answer, relaxation=None, proofs=(Proof(Fraction(1, 10), Branch()),))
    printed = worked(solution, answer, shape=FollowsLikelihoods(solution._task.limits[0].bound_span))
    assert "did not solve these programs" in printed.text
    assert "The best of those has `error(male)` = 0.1." in printed.text
    assert not printed.tables("Solutions")


def test_held_out_cases_are_not_shown():
    text = (SPECS / "breast_cancer_confident.dec").read_text(encoding="utf-8")
    text = (
        re.sub(r"(?m)^.*increasing.*\n", "", text)
        .replace("distinct", "0.05, 0.1, 0.15")
        .replace("<= 5%", "<= 20%")
    )
    solution = decidsl.loads(text.replace('"breast', f'"{SPECS}/breast')).solve()
    printed = Printed(solution.working())
    assert "the training cases alone" in printed.text
    cases = [measure.cases for measure in solution._task.measures.each]
    assert sum(cases) < 569
    for row in printed.tables("Likelihood")[0]:
        assert all(
            (Fraction(p) * n).denominator == 1 for p, n in zip(list(row.values())[1:3], cases, strict=True)
        )


def test_a_confidence_that_is_not_reached_has_no_working():
    text = (SPECS / "breast_cancer_confident.dec").read_text(encoding="utf-8").replace("<= 5%", "<= 1%")
    assert "no working" in decidsl.loads(text.replace('"breast', f'"{SPECS}/breast')).solve().working()


def test_the_option_adds_the_working_and_keeps_json_whole(capsys):
    solution, arguments = (
        decidsl.load(SPECS / "wald.dec").solve(),
        ["solve", str(SPECS / "wald.dec"), "--working"],
    )
    assert status_of(commands, arguments) == 0
    assert capsys.readouterr().out == f"{solution}\n\n{solution.working()}\n"
    assert status_of(commands, [*arguments, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == solution.to_dict() | {"working": solution.working()}
