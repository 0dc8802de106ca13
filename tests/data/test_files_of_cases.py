"""Gaps, codes, truths, dates, merged cells and other programs' files. All data here are made up."""

import gzip
import io
import json
import re
import zipfile
from datetime import date, datetime, time
from fractions import Fraction as F

import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
import xlwt

import decidsl
from decidsl.base.diagnostics import SpecError
from tests.data.test_as_they_come import CLEAN, load, seen  # noqa: F401
from tests.data.test_readers import ods, workbook
from tests.data.test_tables import table_of

# ruff: noqa: F811
SAMPLES = 'samples p(x | k) from "c" '
HALF = F(1, 2)
EXPECTED = (
    ("<1200", "1200..1350.25", "1350.25..12400.5", ">=12400.5"),
    [[HALF, 0, HALF, 0], [0, HALF, 0, HALF]],
)
FRAME = pd.read_csv(io.StringIO(CLEAN))


def refusal(load, *arguments, **options):
    with pytest.raises(SpecError) as caught:
        load(*arguments, **options)
    [fault] = caught.value.diagnostics
    return fault


@pytest.mark.parametrize("cell", ["", "NA", "N/A", "NaN", "null", "?", "NULL"])
def test_a_case_with_no_state(load, cell):
    content = CLEAN + f"{cell},5\n{cell},6\n"
    fault = refusal(load, content, k="")
    assert (fault.line, fault.message[:39]) == (6, "2 rows have no value for the states `k`")
    clause, label = fault.hint.split("`")[1], fault.hint.split("`")[-2]
    assert seen(load(content, k="", line=SAMPLES + clause))[1] == EXPECTED[1][::-1]
    assert len(table_of(load(content, k=f": well, ill, {label}").task)) == 3


def test_no_state_in_counts_or_in_a_lazy_frame(load):
    counts = "k,x,n\nwell,1,5\n,1,2\nill,2,4\n"
    assert "1 row has no value" in refusal(load, counts, "", 'counts p(x | k) from "c"', k="").message
    frame = pl.LazyFrame({"k": ["a", None, "b", None, None], "x": [1, 1, 2, 1, 2]})
    with pytest.raises(SpecError, match="c:3:1: error: 3 rows have no value"):
        decidsl.loads(f"states\nobservations\n{SAMPLES}\nminimize max over k of error", data={"c": frame})
    assert load("k,x\nmissing,1\nbent,2\n", k="").task.decisions.labels == ("bent", "missing")


CODED = "k,x,age,n\nwell,1,99,1\nwell,99,70,1\nill,2,80,1\nill,1,-1,1\nill,1,30,99\n"


def test_a_code_is_missing_only_where_it_is_meant(load):
    fault = refusal(load, CODED, ": 1, 2, missing", SAMPLES + 'missing "99" where age >= 65')
    assert (fault.line, fault.message) == (2, "`99` could be a value of `age`, or missing")
    alone, both = fault.hint.split("`")[1::2]
    assert (alone, both) == ('missing "99" in x', 'missing "99" in x, age')
    for clause, well in (alone, [HALF, 0, HALF]), (both, [0, 0, 1]):
        assert table_of(load(CODED, ": 1, 2, missing", f"{SAMPLES}{clause} where age >= 65").task)[0] == well
    two = SAMPLES + 'missing "99" in x missing "-1" in age where age != missing'
    assert table_of(load(CODED, ": 1, 2, missing", two).task)[1] == [HALF, HALF, 0]
    assert (
        "value of `n`" in refusal(load, CODED, ": 1, 2, missing", SAMPLES + 'weight n missing "99"').message
    )
    assert "no column `agee`" in refusal(load, CODED, "", SAMPLES + 'missing "99" in agee').message
    outcomes = "k,x\n0,1\n1,0\n1,2\n"
    assert "value of `k`" in refusal(load, outcomes, ": 1, 2, missing", SAMPLES + 'missing "0"', k="").message


def test_a_rule_keeps_only_its_own_spellings():
    text = 'states: a, b\nobservations x: bins 5, missing\nobservations "Y y" as y: bins 5, missing\n'
    text += 'samples p(k, x, y) from "c" missing "99" in y\nminimize error'
    data = {"k": list("abab"), "x": [1, 99, 1, 1], "Y y": [1, 1, 99, 7]}
    assert decidsl.loads(text, data={"c": data}).solve().rule.predict(data) == list("abab")


@pytest.mark.parametrize(
    "cells", [["FALSE", "TRUE"], ["false", "True"], [0, 1], [False, True], ["0.0", "true"]]
)
@pytest.mark.parametrize("labels", [("0", "1"), ("false", "true"), ("False", "True"), ()])
def test_truths_are_the_labels_one_and_zero(cells, labels):
    listed = f": {', '.join(labels)}" if labels else ""
    text = f'states k{listed}\nobservations x{listed}\nsamples p(k, x) from "c"'
    text += (
        " where kept = true and kept >= 1\nminimize error\nreport P(k = 1)\nreport P(k = true)\nreport E(k)"
    )
    no, yes = cells
    data = {"k": [no, yes, yes, no], "x": [yes, no, no, no], "kept": [yes, yes, yes, no]}
    solution = decidsl.loads(text, data={"c": data}).solve()
    assert [each["value"] for each in solution.to_dict()["reports"]] == [pytest.approx(2 / 3)] * 3
    assert solution.rule.predict([True, 0, "FALSE"], typed=True) == [False, True, True]
    assert not labels or solution.rule.predict([1, False]) == list(labels)


def test_truths_as_types_and_names():
    text = "states: false, true\nobservations: 0, 1\nx ~ binomial(1, if true then 0.9 else 0.2)\n"
    rule = decidsl.loads(text + "minimize error(true) + error(false)").solve().rule
    assert repr(rule.predict([0, 1], typed=True)) == "[False, True]"
    assert str(rule.predict(pd.DataFrame({"x": [0, 1]}), typed=True).dtype) == "boolean"
    assert rule.predict(pl.DataFrame({"x": [0, 1]}), typed=True).dtype == pl.Boolean
    text = text.replace("observations", "decisions: 0, 1, refer\nobservations")
    assert decidsl.loads(text + "minimize max over k of (error + undecided)").solve().objective == F(1, 5)
    named = "states true: 0, 1\nobservations: 0, 1\nx ~ binomial(1, 0.2 + 0.7 * true)\n"
    assert decidsl.loads(named + "minimize max over true of error").solve().objective == F(1, 5)
    with pytest.raises(SpecError, match="`true` and `1` are one label"):
        decidsl.loads(text.replace("refer", "true") + "minimize error(true)")


VERSIONS = "k,x,v\nwell,3.1,3.1\nwell,3.10,3.10\nill,3.10,3.1\nill,4,3.10\n"


def test_trailing_zeros(load, tmp_path):
    assert "`3.1` and `3.10`" in refusal(load, VERSIONS, "").message
    assert seen(load(VERSIONS, ": 3.1, 4")) == (("3.1", "4"), [[1, 0], [HALF, HALF]])
    apart = ': "3.1", "3.10", 4'
    assert seen(load(VERSIONS, apart)) == (("3.1", "3.10", "4"), [[HALF, HALF, 0], [0, HALF, HALF]])
    assert seen(load(VERSIONS.replace("3.10", "3.0").replace("3.1", "3"), ""))[0] == ("3", "4")
    assert len(seen(load(VERSIONS))[0]) == 2
    assert "in quotes" in refusal(load, VERSIONS, ": 3.1, 3.10").hint

    assert seen(load(VERSIONS, apart, SAMPLES + 'where v = "3.10"'))[1] == [[0, 1, 0], [0, 0, 1]]
    assert seen(load(VERSIONS, apart, SAMPLES + "where v = 3.1"))[1] == [[HALF, HALF, 0], [0, HALF, HALF]]
    assert "one label or two" in refusal(load, VERSIONS, apart, SAMPLES + "where v = 3.10").message

    text = f"states: well, ill\nobservations{apart}\n{SAMPLES}\n"
    text += "minimize error(ill) + P(decide ill and x != 3.10 | well)"
    (tmp_path / "s.dec").write_text(text + " + 0.1 * error(well)")
    (solution := decidsl.load(tmp_path / "s.dec").solve()).rule.save(tmp_path / "r")
    solution.certificate().save(tmp_path / "proof")
    assert decidsl.load_rule(tmp_path / "r").predict(["3.1", "3.10"]) == ["well", "ill"]
    assert decidsl.verify(tmp_path / "proof", rule=tmp_path / "r").valid


MOMENTS = [
    datetime(2024, 1, 31, 23, 30),
    datetime(2024, 2, 1),
    datetime(2024, 2, 1, 14),
    datetime(2024, 2, 2),
    None,
]


def kept(where, **columns):
    data = {"k": ["a"] * 5 + ["b"], "x": [0, 1, 2, 3, 4, 5]} | {
        name: [*c, c[0]] for name, c in columns.items()
    }
    text = f'states: a, b\nobservations: 0..5\nsamples p(k, x) from "c" where x = 5 or t\nlet t = {where}\n'
    task = decidsl.loads(text + "minimize error", data={"c": data})._loaded.task
    return "".join(str(x) for x, count in enumerate(task.provenance.cases_by_point[:5]) if count)


@pytest.mark.parametrize(
    "spell", [lambda at: at, datetime.isoformat, str, lambda at: f"{at:%Y-%m-%dT%H:%M}-05:00"]
)
def test_dates_are_ordered(spell):
    day = [at and spell(at) for at in MOMENTS]
    for where, rows in {
        'day >= "2024-02-01"': "123",
        'day <= "2024-02-01"': "012",
        '"2024-02-01" < day': "3",
        'day = "2024-02-01"': "12",
        'day != "2024-02-01"': "034",
        'day in {"2024-01-31", "2024-02-02"}': "03",
        'day > "2024-02-01 13:59" and day < "2024-02-02T00:00"': "2",
        'not day < "2024-02-01"': "1234",
        "day > start": "3",
        "day = start": "12",
        "start <= day": "123",
    }.items():
        assert kept(where, day=day, start=[date(2024, 2, 1)] * 5) == rows, where


def test_times_and_zones():
    assert kept('at >= "08:30"', at=[time(8), time(8, 30), time(23, 1, 2), None, time(0)]) == "12"
    zoned = ["2024-02-01T00:30+01:00", "2024-01-31T23:30-05:00", "2024-02-01T00:00Z", "", ""]
    assert kept('at >= "2024-02-01T00:00Z"', at=zoned) == "12"


@pytest.mark.parametrize(
    ("where", "cell", "message"),
    [
        ('day >= "01/02/2024"', "2024-02-01", "ISO 8601"),
        ('day >= "2024-02-30"', "2024-02-01", "ISO 8601"),
        ('day >= "2024-02-01"', "01/02/2024", r"c:2:3: error: `01/02/2024` is not a date(.|\n)*ISO 8601"),
        ('day >= "2024-02-01"', "45323", "ISO 8601"),
        ("day >= 2024-02-01", "20240201", "could be a date, or a subtraction"),
        ("day >= 2024", "2024-02-01", "a date in quotes"),
        ('day >= "08:00"', "2024-02-01 09:00", "a time of day with a date"),
        ('day >= "2024-02-01T00:00Z"', "2024-02-01 09:00", "has a zone"),
    ],
)
def test_other_spellings_of_dates(where, cell, message):
    with pytest.raises(SpecError, match=message):
        kept(where, day=[cell] * 5)


def merged(kind, rows, *areas):
    """Each area is its first and last row, and its first and last column."""
    file = io.BytesIO()
    cells = [(r, c, cell) for r, row in enumerate(rows) for c, cell in enumerate(row) if cell is not None]
    if kind == "xls":
        sheet = (book := xlwt.Workbook()).add_sheet("a", cell_overwrite_ok=True)
        for area in areas:
            sheet.merge(*area)
        for cell in cells:
            sheet.write(*cell)
        book.save(file)
    elif kind == "xlsx":
        with xlsxwriter.Workbook(file) as book:
            sheet = book.add_worksheet()
            for top, bottom, left, right in areas:
                sheet.merge_range(top, left, bottom, right, "")
            for cell in cells:
                sheet.write(*cell)
    else:
        marks = {(top, left): f"~{bottom - top + 1}~{right - left + 1}" for top, bottom, left, right in areas}
        marked = [
            [(1, cell and f"{cell}{marks.get((r, c), '')}") for c, cell in enumerate(row)]
            for r, row in enumerate(rows)
        ]
        with (
            zipfile.ZipFile(io.BytesIO(ods(*((1, row) for row in marked)))) as plain,
            zipfile.ZipFile(file, "w") as copy,
        ):
            spans = r' table:number-rows-spanned="\2" table:number-columns-spanned="\3"><text:p>\1<'
            for name in plain.namelist():
                copy.writestr(
                    name, re.sub(r"><text:p>([^<~]*)~(\d+)~(\d+)<", spans, plain.read(name).decode())
                )
    return file.getvalue()


BODY = [["well", 950.5], ["well", 1350.25], ["ill", 1200], ["ill", 12400.5]]


@pytest.mark.parametrize("kind", ["xlsx", "xls", "ods"])
@pytest.mark.parametrize(
    ("rows", "areas"),
    [
        (
            [["k", "x"], ["well", 950.5], [None, 1350.25], ["ill", 1200], [None, 12400.5]],
            [(1, 2, 0, 0), (3, 4, 0, 0)],
        ),
        ([["k", "x"], [None, None], *BODY], [(0, 1, 0, 0), (0, 1, 1, 1)]),
        ([["k", "Laboratory", None], [None, "x", "y"], *BODY], [(0, 1, 0, 0), (0, 0, 1, 2)]),
        ([["k", "x"], [None, "mg/L"], *BODY], [(0, 1, 0, 0)]),
        ([["Results", None], ["k", "x"], *BODY], [(0, 0, 0, 1)]),
        ([["k", "x", None, "z"], *BODY], [(0, 0, 1, 2)]),
        ([["k", "x"], BODY[0], [None, None], *BODY[1:]], [(1, 2, 0, 0), (1, 2, 1, 1)]),
        ([["k", "x", None, "Legend"], *BODY], [(0, 2, 3, 5)]),
        ([["k", "x", None, "z"], *BODY], [(0, 4, 2, 2)]),
        ([["k", "x", "note"], BODY[0], [None, None], *BODY[1:]], [(1, 2, 0, 0), (1, 2, 1, 1)]),
    ],
    ids=["states", "tall", "heading", "units", "title", "wide", "tall row", "legend", "spacer", "patient"],
)
def test_merged_cells(load, kind, rows, areas):
    assert seen(load(merged(kind, rows, *areas))) == EXPECTED


def test_a_table_under_a_merged_heading(load):
    content = merged(
        "xlsx", [["x", "k", None], [None, "well", "ill"], [1, 3, 1], [2, 1, 1]], (0, 1, 0, 0), (0, 0, 1, 2)
    )
    assert table_of(load(content, "", 'counts p(x | k) from "c"').task) == [[F(3, 4), F(1, 4)], [HALF, HALF]]


def test_a_workbook_has_fifteen_digits_and_times(load):
    assert seen(load(workbook(a=[["k", "x"], ["well", 0.7 + 0.1], ["ill", 0.79999999999999]]), ": bins 0.8"))[
        1
    ] == [[0, 1], [1, 0]]
    rows = [["k", "x", "at"], *([*row, time(9)] for row in BODY), ["ill", 1, time(7, 30)]]
    assert seen(load(workbook(a=rows), line=SAMPLES + 'where at > "08:00"')) == EXPECTED


def test_sheets(load, tmp_path):
    other = [["k", "x"], ["well", 1], ["ill", 2]]
    content = workbook(
        old=other, hidden=[["k", "x"], *BODY], counts=[["x", "well", "ill"], [1, 3, 1], [2, 1, 1]]
    )
    assert 'add `sheet "old"`' in refusal(load, content).hint
    assert seen(load(content, line=SAMPLES + 'sheet "Hidden"')) == EXPECTED
    assert table_of(load(content, "", 'counts p(x | k) from "c" sheet "counts"').task)[1] == [HALF, HALF]
    assert (
        refusal(load, content, line=SAMPLES + 'sheet "new"').hint
        == "its sheets are `old`, `hidden` and `counts`"
    )
    assert "no workbook" in refusal(load, CLEAN, line=SAMPLES + 'sheet "new"').message


def test_two_sheets_of_one_workbook_are_two_files(tmp_path):
    sheets = {"well": [["x"], *([n] for n in range(12))], "ill": [["x"], *([n] for n in range(9, 18))]}
    (tmp_path / "c").write_bytes(workbook(**sheets))
    lines = "".join(f'samples p(x | {k}) from "c" sheet "{k}"\n' for k in sheets)
    text = f"states: well, ill\nobservations: bins between\n{lines}minimize max over k of error\n"
    (path := tmp_path / "s.dec").write_text(text + "subject to d increasing in x")
    frames = {k: {"x": [row[0] for row in rows[1:]]} for k, rows in sheets.items()}
    apart = decidsl.loads(path.read_text().replace('"c" sheet ', ""), data=frames)
    for spec in decidsl.load(path), decidsl.load(path, data={("c", k): frame for k, frame in frames.items()}):
        assert spec.solve().objective == F(1, 6)
        assert spec.validate(3).to_dict()["objective"] == apart.validate(3).to_dict()["objective"]
    with pytest.raises(SpecError, match="one frame cannot stand for several sheets"):
        decidsl.load(path, data={"c": frames["ill"]})


JSON_LINES = FRAME.to_json(orient="records", lines=True)


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CLEAN.encode()),
        gzip.compress(CLEAN[:15].encode()) + gzip.compress(CLEAN[15:].encode()),
        gzip.compress(JSON_LINES.encode()),
        JSON_LINES,
        JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
        JSON_LINES.replace("1200.0", '"1200"').replace("950.5", '950.5,"more":{"a":[1]}'),
    ],
    ids=range(6),
)
def test_packed_text_and_json_lines(load, content):
    assert seen(load(content)) == EXPECTED


def test_json_keeps_its_texts_and_its_lines(load):
    rows = [{"k": k, "x": x, "at": "2024-01-31T23:30:00-05:00"} for k, x in BODY]
    content = "\n".join(map(json.dumps, rows))
    assert seen(load(content, line=SAMPLES + 'where at < "2024-02-01"')) == EXPECTED
    assert refusal(load, "\n" + content.replace('"ill"', '"lil"'), ": bins 5").line == 4
    assert refusal(load, content + '\n{"k": "ill", "x": }').line == 5
    assert "one whole object on each line" in refusal(load, json.dumps(rows)).hint
    assert "twice" in refusal(load, content + '\n{"k": "ill", "k": "well", "x": 1}').message


def test_gzip_is_held_to_the_limit_and_must_be_whole(load, monkeypatch):
    assert "cannot be read as gzip" in refusal(load, gzip.compress(CLEAN.encode() * 50)[:-12]).message
    monkeypatch.setenv("DECIDSL_MAX_FILE_BYTES", "1000")
    assert "too many bytes" in refusal(load, gzip.compress(CLEAN.encode() * 50)).message


@pytest.mark.parametrize("kind", ["dta", "sav", "por", "xport"])
def test_files_of_statistical_packages(load, kind, tmp_path):
    labels = {"variable_value_labels": {"k": {1: "well", 2: "ill"}}} if kind in ("dta", "sav") else {}
    frame = FRAME.assign(k=[1, 1, 2, 2]) if labels else FRAME
    frame = pd.concat([frame, frame[:1].assign(x=None)]).astype({"x": float}).assign(day=date(2024, 2, 1))
    getattr(pyreadstat, f"write_{kind}")(frame, tmp_path / "made", **labels)
    content, line = (tmp_path / "made").read_bytes(), SAMPLES + 'where x != missing and day >= "2024-02-01"'
    assert seen(load(content, line=line)) == EXPECTED
    assert (
        "cannot be read as a file of"
        in refusal(load, content[:600] if kind == "por" else content[:150]).message
    )


@pytest.mark.parametrize("version", [114, 118])
def test_a_stata_float_is_the_decimal_that_it_shows(load, version):
    frame = pd.DataFrame({"k": pd.Categorical(["well", "ill"]), "x": pd.Series([0.7, 0.1], dtype="float32")})
    frame.to_stata(file := io.BytesIO(), version=version, write_index=False)
    assert seen(load(file.getvalue(), "")) == (("0.1", "0.7"), [[0, 1], [1, 0]])


@pytest.mark.parametrize("frame", [pl.DataFrame, pl.LazyFrame])
def test_a_widened_float32_counts_at_its_edge_when_fitting_too(frame):
    below = [n / 10_000 for n in range(3000, 7000)]
    data = frame({"k": ["a"] * len(below) + ["b"] * 2, "x": [*below, 0.699999988079071, 0.9]})
    text = 'states: a, b\nobservations: bins 0.7\nsamples p(k, x) from "c"\nminimize error'
    solution = decidsl.loads(text, data={"c": data}).solve()
    assert solution.objective == 0 and solution.rule.predict([0.699999988079071, 0.69999999]) == ["b", "a"]


def test_a_banner_is_no_case_and_headings_tell_names_apart(load):
    rows = [["id", "k", "x"], ["Ward B", None, None], *([n, *row] for n, row in enumerate(BODY))]
    assert (
        seen(load(merged("xlsx", rows, (1, 1, 0, 2)), k="", line=SAMPLES + "where k != missing"))[0]
        == EXPECTED[0]
    )
    rows = [["k", "Visit 1", None, "Visit 2", None], [None, *"xyxy"], *([k, 0, 0, x, 0] for k, x in BODY)]
    content = merged("xlsx", rows, (0, 1, 0, 0), (0, 0, 1, 2), (0, 0, 3, 4))
    assert seen(load(content, ' "Visit 2 x" as x: bins distinct')) == EXPECTED


@pytest.mark.parametrize("k", ["", ": 0, 1"])
def test_totals_under_the_names_of_cases(load, k):
    content = "id,k,x\nP1,0,1\nP2,1,2\nP3,0,3\nTotal,1,6\n"
    spec = load(content, k=k)
    assert (table_of(spec.task), len(spec.warnings)) == ([[HALF, 0, HALF], [0, 1, 0]], 1)
    assert "does not hold the sums" in refusal(load, content.replace(",6", ",7"), k=k).message


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("k,x\na,1.1\nb,2.2\na,3.3\nTotal,6.7\nMean,2.2\n", SAMPLES),
        ("k,Total,lo,hi\na,10,9,1\nb,10,2,8\n", 'counts p(x | k) from "c"'),
        ("x,a,b\nlo,9,2\nhi,1,8\nTotal (n),10,10\nother,0,0\n", 'counts p(x | k) from "c"'),
        ("k,x,n\na,lo,9\na,hi,1\na,,10\nb,lo,2\nb,hi,8\nb,,10\n", 'counts p(x | k) from "c"'),
    ],
)
def test_totals_anywhere_are_no_label_unasked(load, content, line):
    assert "or mark totals" in refusal(load, content, "", line, k="").message


def test_more_slips(load, tmp_path):
    assert "or a bound" in refusal(load, "k,x\nwell,<5\nill,7\nill,12\n", "").message
    assert len(seen(load("k,x\nwell,1\nill,2\nill,>2\n", ""))[0]) == 3
    commas = "k;x;w\nill;1,5;99,9\nwell;99,90;70\nill;3;80\n"
    assert (
        "value of `w`"
        in refusal(load, commas, ": bins 2, missing", SAMPLES + 'missing "99,9" where w > 50').message
    )
    assert table_of(load(commas, ": bins 2, missing", SAMPLES + 'missing "99,9" in x').task)[0] == [0, 0, 1]
    assert seen(load(JSON_LINES.replace("950.5", '950.5,"note":"cut \\ud83d"'))) == EXPECTED
    assert seen(load('{"export": "v2"}\n' + CLEAN)) == EXPECTED
    assert kept("u >= 0.7 or u <= 0.3", u=[0.699999988079071, 0.30000001192092896, 0.69999, 0.5, 1]) == "014"
    with pytest.raises(SpecError, match="ISO 8601"):
        kept('day != "2024-02-01"', day=["2024-02-01", "01/02/2024", "", "", ""])
    assert kept('day != "2024-02-01"', day=["2024-02-01 10:00", "unknown", *["2024-02-01"] * 3]) == "1"

    pyreadstat.write_sav(FRAME, path := tmp_path / "made", variable_value_labels={"x": {1200: "not done"}})
    assert '"not done"' in refusal(load, path.read_bytes(), "", SAMPLES + 'missing "1200" in x').hint
    pyreadstat.write_xport(pd.concat([FRAME] * 50), path)
    assert "damaged" in refusal(load, path.read_bytes()[:-100]).hint
