"""`apply` adds a column and changes nothing else. All data here are made up."""

import csv
import io
import json
from pathlib import Path

import polars as pl
import pytest

from decidsl import SpecError, load_rule
from decidsl.rules.apply import apply_rule


@pytest.fixture
def run(tmp_path):
    def run(content, decisions=("low", "high"), otherwise=None, strategy=None):
        rule = {
            "format": "decidsl rule",
            "version": 1,
            "decisions": decisions,
            "otherwise": otherwise,
            "observations": [{"name": "x", "column": "x", "edges": ["1.5"], "missing": False}],
            "strategy": strategy or decisions[:2],
        }
        (tmp_path / "r.json").write_text(json.dumps(rule))
        if not isinstance(content, Path):
            (tmp_path / "rows.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
            content = tmp_path / "rows.csv"
        return apply_rule(load_rule(tmp_path / "r.json")._policy, content, 0)

    return run


def test_other_columns_pass_through_unchanged(run):
    rows = [["id", "x", "note", "note"], ["007", "1.50", 'a "b", c\nd', ""], ["NA", " 1e0 ", " é ", "=1+1"]]
    csv.writer(text := io.StringIO()).writerows(rows)
    applied = run(text.getvalue())
    expected = [[*row, extra] for row, extra in zip(rows, ["decision", "high", "low"], strict=True)]
    assert list(csv.reader(io.StringIO(applied.csv.decode(), newline=""))) == expected
    assert (applied.undecided, applied.warnings) == (0, ())


def test_decimal_commas_keep_their_semicolons(run):
    content = "Batch 4\r\n\r\nnom;X\r\né;1,499\r\nb;1,5\r\n".encode("cp1252")
    assert run(content).csv.decode() == "nom;X;decision\né;1,499;low\nb;1,5;high\n"


def test_parquet_and_tabs_come_out_as_csv(run, tmp_path):
    pl.DataFrame({"x": [1.25, 2.0], "n": ["a,b", None]}).write_parquet(tmp_path / "t.parquet")
    expected = b'x,n,decision\n1.25,"a,b",low\n2,,high\n'
    assert run(tmp_path / "t.parquet").csv == run("x\tn\n1.25\ta,b\n2\t\n").csv == expected


def test_a_row_without_a_decision_is_kept_and_counted(run):
    applied = run("id,x\n1,3\n2,n/a\n3,\n")
    assert (applied.csv, applied.undecided) == (b"id,x,decision\n1,3,high\n2,n/a,\n3,,\n", 2)
    [warning] = applied.warnings
    assert (warning.line, warning.column) == (3, 2)
    assert warning.message == "2 of 3 rows got no decision; in the first, `n/a` is not a clear number"
    assert "no probability" in run("x\n1\n", strategy=[None, "high"]).warnings[0].message


def test_otherwise_decides_it_and_says_so(run):
    applied = run("id,x\n1,\n", otherwise="high")
    assert (applied.csv, applied.undecided) == (b"id,x,decision\n1,,high\n", 0)
    assert "got the `otherwise` decision, `high`; in the first, `x` is missing" in applied.warnings[0].message


def test_a_header_alone_gives_a_header(run):
    assert run("id,x\n").csv == b"id,x,decision\n"


@pytest.mark.parametrize(
    ("label", "written"), [("=1+A1", "'=1+A1"), ("@SUM(A1)", "'@SUM(A1)"), ("-2+A1", "'-2+A1"), ("-2", "-2")]
)
def test_a_label_is_never_a_formula(run, label, written):
    assert run("x\n0\n", decisions=[label, "b"]).csv.decode() == f"x,decision\n0,{written}\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,Decision\n1,a\n", "rows.csv:1:2: error: there is already a column `Decision`"),
        ("y,z\n1,2\n", "rows.csv:1:1: error: there is no column `x`"),
        ("x,x\n1,2\n", "both named `x`"),
    ],
)
def test_bad_rows_are_refused(run, content, message):
    with pytest.raises(SpecError, match=message):
        run(content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("x\n1,250\n980\n", ["", "high"]),  # one column has no semicolons to go by
        ("x\n1,250\n1,6\n", ["low", "high"]),
        ("x;y\n1.250;0,5\n980;2\n", ["", "high"]),
        ("x;y\n1.250;0,5\n1.6;2\n", ["low", "high"]),
        ("x;y\n1.250;0.5\n980;2\n", ["low", "high"]),
        ("x\ty\n1,250\t0,5\n980\t2\n", ["low", "high"]),
        ('x,y\n1.250,"1,2"\n980,2\n', ["low", "high"]),
    ],
)
def test_a_mark_that_may_part_thousands_is_not_guessed(run, content, expected):
    applied = run(content)
    assert [line.replace(";", ",").split(",")[-1] for line in applied.csv.decode().split()[1:]] == expected
    assert ["1250 or 1.250" in warning.hint for warning in applied.warnings] == [True] * expected.count("")


def test_a_row_of_units_keeps_its_place_and_gets_no_decision(tmp_path):
    axis = {"name": "x", "column": "x", "edges": ["1.5"], "missing": False}
    rule = {"format": "decidsl rule", "version": 2, "decisions": ["low", "high"], "otherwise": "high"}
    (tmp_path / "r.json").write_text(json.dumps(rule | {"observations": [axis], "strategy": ["low", "high"]}))

    def applied(content):
        (tmp_path / "rows.csv").write_text(content)
        return apply_rule(load_rule(tmp_path / "r.json")._policy, tmp_path / "rows.csv", 0)

    units = applied("id,x\n,mg/L\n1,1\n")
    assert units.csv == b"id,x,decision\n,mg/L,\n1,1,low\n"
    assert [warning.message for warning in units.warnings] == ["this row holds units, so it gets no decision"]
    assert applied("id,x\n7,pending\n8,1\n").csv == b"id,x,decision\n7,pending,high\n8,1,low\n"
    assert applied("x\npending\n1\npending\n").csv == b"x,decision\npending,high\n1,low\npending,high\n"
