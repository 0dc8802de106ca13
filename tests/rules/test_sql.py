"""A rule's SQL, run in four databases, decides as `predict` does. All data here are made up."""

import itertools
import json
import math
import os
import random
import sqlite3
from datetime import date, datetime, time
from decimal import Decimal
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
import sqlglot
from sqlglot import exp
from sqlglot.dialects import DIALECT_MODULE_NAMES

import decidsl
from decidsl.base import numerals
from tests.rules.databases import DIALECTS, opened

SEEDS = range(int(os.environ.get("DECIDSL_TEST_SEEDS", 6)))
ODD = [
    "it's",
    'say "no"',
    "a\\",
    "'); DROP TABLE cases; --",
    "two\nlines",
    "Été",
    "%_",
    "$$ {x} :y ?",
    "É*[/*",
]


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    with opened(request.param) as found:
        yield found


@pytest.fixture
def rule_of(tmp_path):
    def make(observations, strategy, decisions=("a", "b", "c"), otherwise=None):
        axes = [{"name": f"x{i}", "column": f"x{i}", **axis} for i, axis in enumerate(observations)]
        record = {
            "format": "decidsl rule",
            "version": 2,
            "decisions": list(decisions),
            "otherwise": otherwise,
        }
        (tmp_path / "rule.json").write_text(json.dumps(record | {"observations": axes, "strategy": strategy}))
        return decidsl.load_rule(tmp_path / "rule.json")

    return make


@pytest.fixture
def decided(database):
    def decide(rule, kind, values):
        [axis] = rule._policy.observations
        expected = rule.predict({axis.column: values})
        assert dict(
            enumerate(zip(values, database.decisions(rule, {axis.column: (kind, values)}), strict=True))
        ) == dict(enumerate(zip(values, expected, strict=True)))
        return "".join(decision or "-" for decision in expected)

    return decide


def bins(*edges, missing=False, **more):
    return {"edges": list(edges), "missing": missing, **more}


def fitted(values, labels, axis, goal="minimize error\nsubject to d increasing in x"):
    text = f'states k: a, b\nobservations x{axis}\nsamples p(k, x) from "d"\n{goal}'
    return decidsl.loads(text, data={"d": {"k": list(labels), "x": values}}).solve().rule


@pytest.mark.parametrize(
    "edge", ["0.1096", "0.10959999999999999", "1/3", "-2/3", "0", f"1/{10**30}", f"{7 * 10**21}", "-5"]
)
def test_the_doubles_around_an_edge(rule_of, decided, edge):
    near = float(Fraction(edge))
    values = [math.nextafter(near, -math.inf), near, math.nextafter(near, math.inf)]
    assert decided(rule_of([bins(edge)], ["a", "b"]), "double", values) == ("aab" if edge == "1/3" else "abb")


@pytest.mark.parametrize("edge", ["0.908387", "0.397369", "0.874778", "0.895657702"])
def test_edges_that_sqlite_misreads(rule_of, decided, edge):
    rule = rule_of([bins(edge)], ["a", "b"])
    assert decided(rule, "double", [float(edge)]) == decided(rule, "text", [edge]) == "b"


def test_a_float32_at_a_listed_edge(rule_of, decided):
    values, rule = np.float32([37.6, 37.599995, 0.7, 0.69999]), rule_of([bins("0.7", "37.6")], list("abc"))
    assert decided(rule, "float32", values) == decided(rule, "double", values.astype(float)) == "cbba"


SCORES = np.array([1 / 13, 0.1, 0.3, 1 / 3, 0.7, 5 / 6])
STORED = {
    "double": SCORES,
    "float32": SCORES.astype(np.float32),
    "widened": SCORES.astype(np.float32).astype(float),
}


@cache  # every database gets the same rule
def cut_in_scores(kind, labels, axis):
    return fitted(STORED[kind], labels, axis)


@pytest.mark.parametrize("axis", [": bins distinct", ": bins between", ""])
@pytest.mark.parametrize(  # the digits that a float32 has lost never come back
    ("fit", "back"), [*itertools.product(STORED, ["float32", "widened"]), ("double", "double")]
)
def test_tied_scores_come_back_in_any_float(decided, axis, fit, back):
    for count in range(1, 6):
        rule = cut_in_scores(fit, expected := "a" * count + "b" * (6 - count), axis)
        assert decided(rule, back.replace("widened", "double"), STORED[back]) == expected


def test_neighbours_that_share_a_float32_stay_apart(decided):
    for values in [0.3, 0.1 + 0.2], [float(np.float32(0.7)), 0.7], [16777216.0, 16777217.0]:
        assert decided(fitted(values, "ab", ": bins distinct"), "double", values) == "ab"


def test_float32_labels_and_codes(rule_of, decided):
    axis = {"labels": ["0.1", "0.2", "30000000000", "missing"], "missing_spellings": ["-999.9"]}
    values, rule = np.float32([0.1, 0.2, 0.3, -999.9, 3e10]), rule_of([axis], list("abac"))
    assert decided(rule, "float32", values[:4]) == decided(rule, "double", values[:4].astype(float)) == "ab-c"


@pytest.mark.parametrize("otherwise", [None, "c"])
def test_gaps_bounds_and_words_in_a_measurement(rule_of, decided, database, otherwise):
    rule, other = rule_of([bins("3", "10000")], list("aba"), otherwise=otherwise), otherwise or "-"
    assert decided(rule, "integer", [None, 2, 3, 2**62 + 1]) == other + "aba"
    assert decided(rule, "text", ["", "high", "2 kg", " 3 ", "1e-3", "NaN"]) == other * 3 + "ba" + other
    rule = rule_of([bins("3", "10000")], list("abd"), "abcd", otherwise)
    assert decided(rule, "text", [">10000", "≥ 1e4", ">=20000", "<3", "<= 2.9", "≤-1", "-Inf"]) == "dddaaaa"
    assert decided(rule, "text", [">9999", "<=3", "<4", "≤3", "<LOD"]) == other * 5
    axis = bins("1", missing=True, missing_spellings=["n/a", "-999", "<0.1"])
    rule = rule_of([axis], list("abd"), "abcd", otherwise)
    assert decided(rule, "double", [None, -999.0, -998.0]) == "dda"
    assert (
        decided(rule, "text", [" ", "N/A", "-999.0", "Missing", "nan", "<0.1", "?", "3"]) == f"dddddd{other}b"
    )
    if database.dialect != "mysql":  # which has none of these
        assert decided(rule, "double", [math.nan, math.inf, -math.inf]) == "dba"


def test_what_sql_cannot_read_gets_no_decision(rule_of, database):
    rule = rule_of([bins("0.3")], ["a", "b"], otherwise="c")
    cells = [
        "5%",
        "0,5",
        "1,350.25",
        "1/3",
        "50 ppm",
        "1..2",
        "−3",
        "0.29999999999999999999",
        "<0,1",
    ]
    assert "c" not in [rule.predict([cell])[0] for cell in cells]
    assert database.decisions(rule, {"x0": ("text", cells)}) == [None] * len(cells)
    rule, cells = (
        rule_of([{"labels": ["a b", "é"]}], ["a", "b"], otherwise="c"),
        ["a  b", "a\tb", "é\r", "e\u0301"],
    )
    assert rule.predict(cells) == list("aabb")
    assert database.decisions(rule, {"x0": ("text", cells)}) == [None] * len(cells)


@pytest.mark.parametrize("labels", [["false", "true"], ["FALSE", "TRUE"], ["0", "1"], None])
def test_booleans(rule_of, decided, labels):
    rule = rule_of([{"labels": labels} if labels else bins("1")], ["a", "b"], otherwise="c")
    assert (
        decided(rule, "boolean", [False, True, None]) == decided(rule, "text", ["False", "1.0", "x"]) == "abc"
    )


@pytest.mark.parametrize("kind", ["text", "loose text"])
def test_labels_whatever_the_collation(rule_of, decided, kind):
    labels = ["AA", "Aa", "aa", "si", "sí", "İzmir", "Straße", "Οδός", "Москва", "北京"]
    rule = rule_of([{"labels": labels}], list("0123456789"), [*"0123456789", "x"], "x")
    assert decided(rule, kind, labels) == "0123456789"
    cells = [
        "aA",
        "SI",
        "SÍ",
        "İZMİR",
        "izmir",
        "İZMIR",
        "STRASSE",
        "ΟΔΌΣ",
        "мОСКВА",
        "Омск",
        "München",
        "上海",
    ]
    assert decided(rule, kind, cells) == "x34xx5678xxx"


def test_labels_that_are_numbers_or_codes(rule_of, decided):
    rule = rule_of([{"labels": ["0", "2.5", "007", "7", f"{2**53 + 1}"]}], list("abcab"))
    assert decided(rule, "double", [0.0, 2.5, 7.0, 8.0, None]) == "aba--"
    assert decided(rule, "text", ["0.0", "2.50", "007", "07", "word", ""]) == "abc---"
    assert decided(rule, "integer", [2**53, 2**53 + 1]) == "-b"
    versions = rule_of([{"labels": ["3.1", "3.10"]}], ["a", "b"], otherwise="c")
    assert decided(versions, "text", ["3.1", "3.10", "three"]) == "abc"


def test_dates_and_timestamps(rule_of, decided):
    rule = rule_of([{"labels": ["2024-01-02", "2024-01-03 08:30:00"]}], ["a", "b"], otherwise="c")
    assert (
        decided(rule, "timestamp", [datetime(2024, 1, 2), datetime(2024, 1, 3, 8, 30), datetime(2024, 1, 3)])
        == "abc"
    )
    assert decided(rule, "date", [date(2024, 1, 2), date(2024, 1, 3)]) == "ac"


def test_the_odd_types_of_mariadb(rule_of, decided, database):
    if database.dialect == "mysql":
        rule = rule_of([{"labels": ["0", "1", "7"]}], list("abc"))
        assert (
            decided(rule, "ENUM('7', '1', '0')", ["0", "1", "7"])
            == decided(rule, "INT(3) ZEROFILL", [0, 1, 7])
            == "abc"
        )
        assert (
            decided(rule_of([{"labels": ["é", "e"]}], ["a", "b"]), "TEXT CHARSET latin1", ["É", "e"]) == "ab"
        )
    if database.dialect != "sqlite":  # which would widen it
        assert decided(rule_of([bins("1700000300")], ["a", "b"]), "float32", np.float32([1700000300])) == "b"


def test_large_float32s_and_times(rule_of, decided, database):
    values = np.float32([1e10, 1.54e10])
    for axis in ": bins distinct", "":
        rule = fitted(values, "ab", axis, "minimize error")
        assert decided(rule, "float32", values) == decided(rule, "double", values.astype(float)) == "ab"
    if database.dialect != "sqlite":
        assert decided(rule_of([bins("9000000000")], ["a", "b"]), "float32", np.float32([9e9])) == "b"
        times, kind = (
            [time(8), time(12, 30, 10, 500000)],
            "TIME(6)" if database.dialect == "mysql" else "TIME",
        )
        assert decided(fitted(times, "ab", "", "minimize error\notherwise decide b"), kind, times) == "ab"


def test_a_bound_meets_only_the_cut_off_of_its_site(rule_of, database):
    axes = [
        bins(*(str(10 * site + 1) for site in range(160)), column="x"),
        {"labels": list(map(str, range(160))), "column": "site"},
    ]
    rule = rule_of(
        axes, ["ab"[position > site] for position in range(161) for site in range(160)], otherwise="c"
    )
    rows = {"x": [">5", ">5", "<1591", ">=1591", "<=1"], "site": [0, 1, 159, 159, 0]}
    assert rule.predict(rows) == list("bcabc")
    assert database.decisions(rule, {"x": ("text", rows["x"]), "site": ("integer", rows["site"])}) == list(
        "bcabc"
    )


def test_several_axes(rule_of, database):
    axes = [{"labels": ["n", "s", "missing"]}, bins("1", "2", missing=True), bins("5")]
    strategy = np.random.default_rng(0).choice(["a", "b", None], 24).tolist()
    rows = itertools.product(["n", "s", None, "w"], [0, 1, 1.5, 2, None], ["4", ">5", None])
    columns = dict(zip(("x0", "x1", "x2"), map(list, zip(*rows, strict=True)), strict=True))
    typed = {
        name: (kind, columns[name]) for name, kind in zip(columns, ("text", "double", "text"), strict=True)
    }
    for otherwise in (None, "c"):
        rule = rule_of(axes, strategy, otherwise=otherwise)
        assert database.decisions(rule, typed) == rule.predict(columns)
        assert set(rule.predict(columns)) == {"a", "b", otherwise}


def test_a_misnamed_column_is_an_error(rule_of, database):
    with pytest.raises(Exception, match="x0") as caught:
        database.decisions(rule_of([bins("1")], ["a", "b"], otherwise="c"), {"y": ("double", [0.0])})
    assert database.dialect != "sqlite" or caught.type is sqlite3.OperationalError


def test_labels_and_names_stay_text(rule_of, database):
    rule = rule_of([{"labels": ODD, "column": (name := 'the "x" `y` [z]\'; --')}], ODD[::-1], ODD)
    assert database.decisions(rule, {name: ("text", ODD)}) == ODD[::-1]


@pytest.mark.parametrize("dialect", sorted(set(DIALECT_MODULE_NAMES) - {"dax", "prql", "solr", "tableau"}))
def test_every_dialect_parses_with_its_names_and_labels(rule_of, dialect):
    name, labels = 'the "x" y; --', [label for label in ODD if "\\" not in label or dialect != "athena"]
    rule = rule_of(
        [{"labels": labels, "column": name}, bins("1")], [d for d in labels for _ in "12"], labels, "%_"
    )
    [query] = sqlglot.parse(f"SELECT {rule.to_sql(dialect)}", dialect)
    assert {column.name for column in query.find_all(exp.Column)} == {name, "x1"}
    assert {text.name for text in query.find_all(exp.Literal, exp.National)} >= set(labels)


def test_what_is_refused(rule_of):
    with pytest.raises(decidsl.SpecError, match="is randomized"):
        rule_of([bins("1")], ["a", {"a": "1/2", "b": "1/2"}]).to_sql()
    with pytest.raises(decidsl.SpecError, match="did you mean `postgres`"):
        rule_of([bins("1")], ["a", "b"]).to_sql("postgresql")
    with pytest.raises(decidsl.SpecError, match="too many comparisons"):
        rule_of([{"labels": list(map(str, range(20_002)))}], ["a", "b"] * 10_001).to_sql()


WORDS = [
    "north",
    "North",
    "south",
    "AA",
    "Aa",
    "si",
    "sí",
    "İzmir",
    "Zürich",
    "a b",
    "NA",
    "007",
    "n/a",
    "Σ",
    "ß",
]
PIECES = [*"0159.,-+e%/<>=≤ \t\u00a0", "inf", "nan", "true", "missing", "İ", "ı", "ſ", "ss", "\u0301", *WORDS]


def drawn(rng):
    """An axis, and ordinary columns for it: of each kind, with the values that the axis names and others."""
    numbers = [Decimal(rng.randint(-999, 999)).scaleb(rng.randint(-4, 2)) for _ in range(6)] + [Decimal(1)]
    written = [format(number, "f") for number in numbers]
    codes = rng.sample([written[5], "n/a", "?", "-"], rng.randint(0, 2))
    gap = rng.random() < 0.5
    if rng.random() < 0.5:
        axis = bins(
            *sorted(set(map(str, map(Fraction, written[: rng.randint(0, 3)]))), key=Fraction), missing=gap
        )
        count = len(axis["edges"]) + 1 + gap
    else:
        pool = rng.choice([WORDS, ["true", "false"], list({str(Fraction(text)): 0 for text in written})])
        axis = {"labels": rng.sample(pool, min(len(pool), rng.randint(2, 5))) + ["missing"] * gap}
        count = len(axis["labels"])
    texts = [*written, *(f" {text} " for text in written), "", "NaN", "TRUE", "false", "?", "N/A", "-"]
    texts += [rng.choice([str, str.upper, str.lower, str.title])(word) for word in WORDS if word != "İzmir"]
    texts += [
        "İzmir",
        *(rng.choice(["<", "<= ", ">", ">=", "≥"]) + text for text in written * 2 if "edges" in axis),
    ]
    floats = [float(number) * factor for number in numbers for factor in (1, 1 + 1e-15, 1 - 3e-7, 1.5)]
    columns = {
        rng.choice(["text", "loose text"]): [*texts, None],
        "double": [*floats, *np.float32(floats).tolist(), None],
        "float32": np.float32(floats),
        "decimal": [*numbers, None],
        "integer": [*map(int, numbers), 0, None],
        "boolean": [True, False, None],
    }
    return axis | {"missing_spellings": codes}, count, columns


@pytest.mark.parametrize("seed", SEEDS)
def test_random_rules(rule_of, database, decided, seed):
    rng = random.Random(seed)
    axis, count, columns = drawn(rng)
    rule = rule_of([axis], rng.choices(["a", "b", "c", None], k=count), "abcx", rng.choice(["x", None]))
    for kind, values in columns.items():
        decided(rule, kind, values)
    junk = ["".join(rng.choices(PIECES, k=rng.randint(1, 4))) for _ in range(60)]
    junk = [cell for cell in junk if abs(numerals.double(cell.strip("<>=≤ ")) or 1) < 1e300]
    for cell, decision in zip(junk, database.decisions(rule, {"x0": ("text", junk)}), strict=True):
        assert decision in (None, *rule.predict([cell])), repr(cell)
