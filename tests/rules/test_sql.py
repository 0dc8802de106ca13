"""A rule's SQL, run in SQLite and DuckDB, decides as `predict` does. All data here are made up."""

import itertools
import json
import math
import sqlite3
from contextlib import closing
from fractions import Fraction

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

import decidsl

ODD = ["it's", 'say "no"', "a\\", "'); DROP TABLE cases; --", "two\nlines", "Été", "%_", "$$ {x} :y ?"]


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


def in_sqlite(rule, table):
    columns = ", ".join('"' + name.replace('"', '""') + '"' for name in table.column_names)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE cases ({columns})")
        rows = zip(*table.to_pydict().values(), strict=True)
        database.executemany(f"INSERT INTO cases VALUES ({', '.join('?' * table.num_columns)})", rows)
        return [row[0] for row in database.execute(f"SELECT {rule.to_sql()} FROM cases")]


def in_duckdb(rule, table):
    return [
        row[0]
        for row in duckdb.from_arrow(table).query("t", f"SELECT {rule.to_sql('duckdb')} FROM t").fetchall()
    ]


def decided(rule, **columns):
    table, expected = pa.table(columns), rule.predict(columns)
    assert in_sqlite(rule, table) == expected
    assert in_duckdb(rule, table) == expected
    return expected


def bins(*edges, missing=False, **more):
    return {"edges": list(edges), "missing": missing, **more}


@pytest.mark.parametrize(
    "edge", ["0.1096", "0.10959999999999999", "1/3", "-2/3", "0", f"1/{10**30}", f"{7 * 10**22}", "-5"]
)
def test_the_doubles_around_an_edge(rule_of, edge):
    near = float(Fraction(edge))
    values = [math.nextafter(near, -math.inf), near, math.nextafter(near, math.inf)]
    rule, at_edge = rule_of([bins(edge)], ["a", "b"]), "a" if edge == "1/3" else "b"
    assert decided(rule, x0=values) == ["a", at_edge, "b"]


@pytest.mark.parametrize("edge", ["0.908387", "0.397369", "0.874778", "0.895657702"])
def test_edges_that_sqlite_misreads(rule_of, edge):
    rule = rule_of([bins(edge)], ["a", "b"])
    assert decided(rule, x0=[float(edge)]) == decided(rule, x0=[edge]) == ["b"]


def test_a_float32_is_the_decimal_that_it_prints_as(rule_of):
    values, rule = np.array([0.7, 0.69999], dtype=np.float32), rule_of([bins("0.7")], ["a", "b"])
    assert in_duckdb(rule, pa.table({"x0": values})) == rule.predict(values) == ["b", "a"]


@pytest.mark.parametrize("otherwise", [None, "c"])
def test_gaps_and_words_in_a_measurement(rule_of, otherwise):
    plain = rule_of([bins("1")], ["a", "b"], otherwise=otherwise)
    assert decided(plain, x0=[None, math.nan, 0.5]) == [otherwise, otherwise, "a"]
    assert decided(plain, x0=[0, 1, 2**62 + 1]) == ["a", "b", "b"]
    assert decided(plain, x0=["", "high", "2 kg", " 1 ", "1e-3"]) == [otherwise] * 3 + ["b", "a"]
    decided(plain, x0=[math.inf, -math.inf])
    axis = bins("1", missing=True, missing_spellings=["n/a", "-999"])
    gapped = rule_of([axis], ["a", "b", "d"], "abcd", otherwise)
    assert decided(gapped, x0=[None, math.nan, -999.0, -998.0]) == ["d", "d", "d", "a"]
    assert decided(gapped, x0=[" ", "n/a", "-999.0", "missing", "?", "3"]) == ["d"] * 4 + [otherwise, "b"]
    decided(gapped, x0=["N/A", "MISSING"])
    coded = rule_of([bins("1", missing_spellings=["-999"])], ["a", "b"], otherwise=otherwise)
    assert decided(coded, x0=[-999, 0]) == [otherwise, "a"]


def test_labels_that_are_numbers_codes_or_twins(rule_of):
    rule = rule_of([{"labels": ["0", "2.5", "007", "Up", "up", "low", "true"]}], list("abcabca"))
    assert decided(rule, x0=[0.0, 2.5, 7.0, None]) == ["a", "b", None, None]
    cells = ["0.0", "2.50", "007", "Up", "up", "UP", " LOW", "word", ""]
    assert decided(rule, x0=cells) == ["a", "b", "c", "a", "b", None, "c", None, None]
    assert in_duckdb(rule, pa.table({"x0": [True, False]})) == ["a", None]


def test_several_axes(rule_of):
    axes = [{"labels": ["n", "s", "missing"]}, bins("1", "2", missing=True), bins("5")]
    strategy = np.random.default_rng(0).choice(["a", "b", None], 24).tolist()
    rows = itertools.product(["n", "s", None, "w"], [0, 1, 1.5, 2, None], [4, 5, None])
    columns = dict(zip(("x0", "x1", "x2"), map(list, zip(*rows, strict=True)), strict=True))
    for otherwise in (None, "c"):
        assert set(decided(rule_of(axes, strategy, otherwise=otherwise), **columns)) == {"a", "b", otherwise}


def test_labels_and_names_stay_text(rule_of):
    name = 'the "x" `y` [z]\'; --'
    rule = rule_of([{"labels": ODD, "column": name}], ODD[::-1], ODD)
    assert decided(rule, **{name: ODD}) == ODD[::-1]
    for dialect in ("postgres", "mysql", "tsql", "oracle", "snowflake", "bigquery", "spark", "trino"):
        [query] = sqlglot.parse(f"SELECT {rule.to_sql(dialect)}", dialect)
        assert [branch.args["true"].name for branch in query.find(exp.Case).args["ifs"]] == ODD[::-1]
        assert {column.name for column in query.find_all(exp.Column)} == {name}


def test_what_is_refused(rule_of):
    with pytest.raises(decidsl.SpecError, match="decides by lot"):
        rule_of([bins("1")], ["a", {"a": "1/2", "b": "1/2"}]).to_sql()
    with pytest.raises(decidsl.SpecError, match="did you mean `postgres`"):
        rule_of([bins("1")], ["a", "b"]).to_sql("postgresql")
    with pytest.raises(decidsl.SpecError, match="too many comparisons"):
        rule_of([{"labels": list(map(str, range(20_002)))}], ["a", "b"] * 10_001).to_sql()


def test_a_new_rule_reads_infinities_and_any_case():
    text = 'states k: a, b, c\nobservations x: bins 1, missing\nsamples p(k, x) from "d" missing "n/a"\n'
    data = {"k": ["a", "b", "c"], "x": ["0", "2", "n/a"]}
    rule = decidsl.loads(text + "minimize error", data={"d": data}).solve().rule
    assert decided(rule, x=[-math.inf, math.inf, math.nan]) == ["a", "b", "c"]
    assert decided(rule, x=["-Inf", "Infinity", "N/A", "high"]) == ["a", "b", "c", None]
