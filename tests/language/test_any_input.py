"""Every input ends in a task or a located error, and soon."""

import csv
import io
import os
import random
import re
import subprocess
import sys
from bisect import bisect
from collections import Counter
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import pytest
from lark import Lark

from decidsl.base import ceilings
from decidsl.base.diagnostics import SpecError
from decidsl.data.outline import COLUMNS
from decidsl.language.syntax.grammar import STARTS, grammar
from tests.language.compiling import compiled, rates_of, reported, task_of
from tests.language.test_meaning import CUT, MODEL

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
ROUNDS = int(os.environ.get("DECIDSL_FUZZ_ROUNDS", 300))
TOKEN = re.compile(r"[0-9.]+|\w+|\s+|.")
ODD = [
    *'(){}|,:~^"#\n\t\0\ud800%-=',
    "missing",
    "0",
    "-1",
    "1e400",
    "1/3",
    "1,5",
    "d",
    "distinct",
    '""',
    "..",
]


def doubling(first, step):
    lets = "".join(f"let a{i + 1} = {step.replace('@', f'a{i}')}\n" for i in range(60))
    return f"let a0 = {first}\n{lets}report a60"


def mutated(text, words, chance):
    tokens = TOKEN.findall(text)
    for _ in range(chance.randint(1, 2)):
        i = chance.choice([i for i, token in enumerate(tokens) if token.strip()])
        like = [word for word in words + tokens if word[0].isalpha() == tokens[i][0].isalpha()]
        tokens[i : i + 1] = chance.choice([[], [chance.choice(ODD)], *[[chance.choice(like)]] * 3])
    return "".join(tokens)


def test_the_grammar_has_no_conflicts():
    assert Lark(grammar(), parser="lalr", start=STARTS, strict=True).parse("randomized", "start")


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("report " + "(" * 20_000 + "1" + ")" * 20_000, "too many nested brackets"),
        ("report " + "-" * 3_000 + "1", "nested too deeply"),
        ("".join(f"observations x{i}: 1..10\n" for i in range(14)), "too many observations"),
        ("".join(f"interventions z{i}: 1\n" for i in range(40)), "too many axes"),
        ("interventions u: 1..1000\ninterventions v: 1..1000\nreport error for all u, v", "too many terms"),
        ("interventions u: 1..9000\ninterventions v: 1..9000\nreport E(u * v)", "too many cells"),
        (doubling("3", "@ * @"), "too many bits"),
        (doubling("error(ok)", "@(x > 0) + @(x < 9)"), "too many terms"),
    ],
    ids=lambda text: text[:24],
)
def test_ceilings(lines, words):
    with pytest.raises(SpecError, match=words):
        task_of(MODEL + lines)


@pytest.mark.parametrize(
    ("lines", "times"),
    [
        ("report " + " + ".join(["error(ok)"] * 500), 500),
        ("report " + "(" * 98 + "error(ok)" + ")" * 98, 1),
        (doubling("error(ok)", "@ + @"), 2**60),
        (doubling("error(ok)", "max(@, @ - 1)"), 1),
        (doubling("error", "(max over k of @) + (max over k of @)"), 2**60),
    ],
    ids=["sum", "brackets", "lets", "maxima", "quantifiers"],
)
def test_long_expressions(lines, times):
    assert reported(task_of(MODEL + lines), CUT)[0] * 10 == 4 * times


def test_half_a_character():
    with pytest.raises(SpecError, match="not a Unicode character"):
        task_of(MODEL + 'table cost(k) from "\ud800"')


def test_mutated_specs():
    chance = random.Random(1)
    texts = [re.sub("#.*", "", path.read_text(encoding="utf-8")) for path in sorted(CASES.glob("*.dec"))]
    words = sorted({token for text in texts for token in TOKEN.findall(text)})
    accepted = 0
    for _ in range(ROUNDS):
        text = mutated(chance.choice(texts), words, chance)
        with suppress(SpecError):
            accepted += bool(compiled(text, CASES))
    assert 0 < accepted < ROUNDS


def number(text):
    return Fraction(text.strip().removesuffix("%")) / (100 if text.strip().endswith("%") else 1)


def clinic_cases(rows):
    for row in rows:
        if row["age"] and number(row["age"]) >= 18:
            level = row["Marker level"]
            label = "missing" if level in ("", "?", "missing") else BINS[bisect([10, 20], number(level))]
            yield (row["outcome"], row["clinic"]), label, 1


def score_cases(rows):
    values = sorted({number(row["score"]) for row in rows})
    return [((row["outcome"],), values.index(number(row["score"])), 1) for row in rows]


def weight_cases(rows):
    return [((row["sex"],), x, number(cell)) for row in rows for x, cell in row.items() if x != "sex"]


BINS = ["<10", "10..20", ">=20"]
READINGS = {"clinics": clinic_cases, "close_scores": score_cases, "table_in_a_file": weight_cases}


def check_reading(task, cases):
    """Each measure gives a point of X its share of the cases, as the csv module reads them."""
    [axis], weights, totals = task.observations, Counter(), Counter()
    for given, x, weight in cases:
        weights[given, x if isinstance(x, int) else axis.labels.index(x)] += weight
        totals[given] += weight
    givens = [tuple(label for _, label in measure.given) for measure in task.measures.each]
    assert sorted(givens) == sorted(totals)
    for x in range(len(axis)):
        rates = rates_of(task, [int(point == x) for point in range(len(axis))])
        assert [row[1] for row in rates] == [Fraction(weights[given, x]) / totals[given] for given in givens]


@pytest.mark.parametrize("name", READINGS)
def test_mutated_data(name, tmp_path):
    chance, text = random.Random(2), (CASES / f"{name}.dec").read_text(encoding="utf-8")
    file = re.search(r'from "(.*?)"', text)[1]
    text = text.replace("table p(", "counts p(")  # else no changed figure would be accepted
    clean = (CASES / file).read_text(encoding="utf-8")
    accepted = []
    for data in [clean, *(mutated(clean, [], chance) for _ in range(ROUNDS // 6))]:
        (tmp_path / file).write_bytes(data.encode(errors="replace"))
        try:
            task = task_of(text, tmp_path)
        except SpecError:
            continue
        accepted.append(data)
        rows = csv.DictReader(io.StringIO(data), restval="")
        check_reading(
            task, READINGS[name]([{key: cell.strip() for key, cell in row.items()} for row in rows])
        )
    assert accepted[0] == clean
    assert 1 < len(set(accepted)) < ROUNDS // 6


def test_an_inline_spec_loads_no_heavy_library():
    script = f"from tests.language.compiling import *; import sys; task_of({MODEL!r}); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert not {"polars", "pyarrow", "flint", "cvxpy", "pandas"}.intersection(run.stdout.split())


def test_the_manual_lists_every_ceiling():
    manual = (ROOT / "docs" / "limits.md").read_text(encoding="utf-8")
    for ceiling in [
        COLUMNS,
        *(each for each in vars(ceilings).values() if isinstance(each, ceilings.Ceiling)),
    ]:
        assert f"| {ceiling.what} | {ceiling.default:,} |" in manual
