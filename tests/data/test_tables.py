"""Numbers, tables and samples, from text to counts."""

import random
from collections import Counter
from fractions import Fraction as F

import numpy as np
import polars as pl
import pytest

import decidsl
from decidsl.base.diagnostics import Place, SpecError
from decidsl.data.cells import positions
from decidsl.data.numbers import Marks, marks_of, read_numbers
from decidsl.data.readers import frame_sheet
from decidsl.language.compiler import compile_rule
from tests.language.compiling import compiled, reported, split_task, task_of

AXES = "states: ok, bad\nobservations: 0.5, NA, 007\nminimize max over k of error\n"
EXPECTED = [[F(1, 8), F(3, 8), F(1, 2)], [F(3, 4), F(1, 4), 0]]


def table_of(task):
    rows = task.measures.columns(np.arange(task.measures.points))
    return [[F(top, total) for top in row] for row, total in zip(rows, task.measures.totals, strict=True)]


def test_numbers_are_read_exactly():
    chance = random.Random(0)
    texts = [repr(chance.uniform(-1, 1) * 10 ** chance.randint(-25, 25)) for _ in range(500)]
    texts += [str(chance.getrandbits(n)) for n in range(1, 80)] + [f"0.{'0' * n}123" for n in range(50)]
    texts += [
        "0." + "9" * 18,
        "0." + "9" * 19,
        "9" * 18 + ".9",
        "1.",
        ".5",
        "+2",
        "1E3",
        "-0.0",
        "2/3",
        "1.e2",
    ]
    numbers, faulty = read_numbers(texts, Marks.UNKNOWN, Place("t"))
    assert not faulty.any()
    assert numbers.fractions() == list(map(F, texts))


@pytest.mark.parametrize(
    ("texts", "separator", "expected"),
    [
        (["12.5%", "50ppm", "", "1\n2", "nan", "1e9999", "٣"], ",", ["1/8", "1/20000", *[None] * 5]),
        (["0,5", "1,250", "1.250", "2,5 %"], "\t", ["0.5", "1.25", None, "0.025"]),
        (["1,250", "3"], ",", [None, "3"]),
        (["1,250", "3"], ";", ["1.25", "3"]),
        (["1,250", "0.5", "1.250"], ";", [None, "0.5", "1.25"]),
    ],
)
def test_marks(texts, separator, expected):
    numbers, faulty = read_numbers(texts, marks_of([], separator), Place("t"))
    assert [None if faulty[i] else numbers[i] for i in range(len(texts))] == [e and F(e) for e in expected]


@pytest.mark.parametrize(
    "table",
    [
        'table p(x | k) {\n k 1/2 NA 007 # labels\n\n"ok" 12.5% 3/8 0,5\nbad\t.75\t25e-2\t0 }',
        "table p(x | k) { x bad ok\n007 0 0.5\nNA 0.25 0.375\n0.50 0.75 0.125\n}",
        "counts p(x | k) {\nNA k 007 0.5\n3 ok 4 1\n1 bad 0 3\n}",
        "counts p(x | k) {\nn x k\n1 0.5 ok\n3 NA ok\n4 007 ok\n1.5 0.5 bad\n0.5 NA bad\n}",
        "counts p(x | ok) {\n0.5 NA 007\n1 3 4\n}\ncounts p(x | k = bad) {\nx n\n0.5 3\nNA 1\n}",
    ],
)
def test_layouts(table):
    assert table_of(task_of(AXES + table)) == EXPECTED


def test_a_file_as_a_spreadsheet_saves_it(tmp_path):
    (tmp_path / "t.csv").write_text(
        "Rates;;;\r\n\r\nK;0,5;na;007\r\n OK ;12,5%;0,375;0,5\r\nBad;0,75;0,25;0\r\n", "utf-16"
    )
    assert table_of(task_of(AXES + 'table p(x | k) from "t.csv"', tmp_path)) == EXPECTED


def test_weighted_samples_in_a_frame():
    frame = {
        "k": ["ok"] * 4 + ["bad"] * 2,
        "x": [0.5, "NA", "007", "007", "1/2", "NA"],
        "w": [0.5, 1.5, 1, 1, 3, 1],
    }
    task = task_of(AXES + 'samples p(x | k) from "c" weight w', data={"c": frame})
    assert table_of(task) == EXPECTED
    assert task.measures.each[0].cases is None
    with pytest.raises(SpecError, match="no file `cc`"):
        task_of(AXES + 'samples p(x | k) from "c"', data={"cc": frame})


def test_labels_come_from_the_rows_that_are_kept():
    frame = {"k": list("vuuuw"), "x": ["10", "9", "9.0", "?", "1"], "Age (y)": [20, 30, 40, 50, None]}
    lines = 'states\nobservations\nminimize max over k of error\nsamples p(x | k) from "c" missing "?"'
    task = task_of(lines + ' where "Age (y)" >= 18', data={"c": frame})
    assert [axis.labels for axis in task.provenance.axes] == [("u", "v"), ("9", "10", "missing"), ("u", "v")]
    assert task.provenance.notes == ('`where "Age (y)" >= 18` leaves out 1 of the 5 rows of c.',)
    assert task.provenance.missing_spellings == {"x": ("?",)}
    assert task.provenance.cases_by_point.tolist() == [2, 1, 1]
    assert [measure.cases for measure in task.measures.each] == [3, 1]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("x != missing", 3),
        ("x > 0.7", 2),
        ("site in {n} or bad", 3),
        ("site != n and x < top", 1),
        ("not ok", 1),
    ],
)
def test_where_sees_the_values_as_written(where, kept):
    frame = {"k": ["ok", "OK", "ok", "bad"], "x": [0.5, 0.9, None, 7], "site": list("nsns")}
    text = "states: ok, bad\nobservations: bins 1, missing\nparam top = 2\nminimize error\n"
    task = task_of(f'{text}samples p(x, k) from "c" where {where}', data={"c": frame})
    assert task.provenance.cases_by_point.sum() == kept


def test_bins_are_exact_where_floats_are_not():
    axis = task_of(
        "states: 0, 1\nobservations: bins 0.3, 1/3, missing\nx ~ normal(k, 1)\nminimize error(k = 0)"
    ).observations[0]
    cells = {
        "0.3": 1,
        "0.29999999999999999999": 0,
        "0.33333333333333333333": 1,
        "1/3": 2,
        " 30 %": 1,
        "1e400": 2,
    }
    cells |= {"": 3, "-99.0": 3, "n/a": 3, "inf": 2, "nan": 3, "<0.3": 0, "-1": 0}
    sheet = frame_sheet("f", {"x": list(cells)}, [])
    assert positions(sheet, 0, axis, ["-99", "n/a"], strict=False).tolist() == list(cells.values())


def test_a_label_that_first_comes_late():
    task = task_of(AXES + 'samples p(x | k) from "c"', data={"c": [("NA", "ok")] * 3000 + [("007", "bad")]})
    assert table_of(task) == [[0, 1, 0], [0, 0, 1]]


SCORES = """
states: ok, bad
observations: bins distinct
samples p(x | k) from "c"
minimize error(ok)
subject to error(bad) <= 0.1 with confidence 95%
report error(bad)
report 1 - error(bad)
"""
CASES = {"c": pl.DataFrame({"x": range(400), "k": ["ok", "bad"] * 200})}


def test_a_split_hides_the_held_out_cases_from_tables_and_edges():
    text = SCORES + "\nsubject to error(bad) <= 0.5 with confidence 0.9"
    task, again, other = (split_task(text, seed, data=CASES) for seed in (1, 1, 2))
    [axis], share = task.observations, task.limits[0].quantity.sample_means.means[0]
    assert axis.labels == again.observations[0].labels != other.observations[0].labels
    seen = [axis.least, *axis.edges.fractions()]
    assert 150 < len(seen) == sum(measure.cases for measure in task.measures.each) < 250
    held = Counter(max(0, sum(s <= x for s in seen) - 1) for x in range(1, 400, 2) if x not in seen)
    assert {x: n for x, n in zip(share.points.tolist(), share.held_out.tolist(), strict=True) if n} == held
    assert share.cases.sum() == 200
    assert share.condition.all() and (share.event == [True, False]).all()


def test_whole_counts_are_split_too():
    counts = "counts p(x | k) {\nk 0.5 NA 007\nok 100 300 400\nbad 600 200 0\n}\n"
    task = split_task(AXES + counts + "subject to error(bad and x != NA) <= 0.1 with confidence 0.9", 0)
    share = task.limits[0].quantity.sample_means.means[0]
    assert (share.points.tolist(), share.cases.tolist()) == ([0], [600])
    assert 250 < share.held_out[0] == 600 - task.measures.each[1].factors[0][0] < 350


def test_new_cases_go_to_the_bins_of_the_old():
    spec = compiled(SCORES, data=CASES, new_cases={"x": [-5, 99.5, 100, 1e6, 3], "k": ["bad"] * 4 + ["ok"]})
    assert len(spec.task.observations[0]) == 400
    assert reported(spec.task, compile_rule(spec, "if x > 99.9 then bad else ok")) == [F(1, 2), F(1, 2)]
    assert spec.task.reports[0].proportion.points.tolist() == [0, 99, 100, 399]
    assert spec.task.reports[1].proportion is None


def test_new_cases_stand_in_for_a_table_too():
    table = "counts p(x | k) {\nk 0.5 NA 007\nok 1 1 1\nbad 1 1 1\n}\n"
    task = task_of(AXES + table, new_cases={"x": ["NA", "007"], "k": ["ok", "bad"]})
    assert table_of(task) == [[0, 1, 0], [0, 0, 1]]


def test_a_file_is_read_once(tmp_path):
    (tmp_path / "c").write_text("x,k\n1,ok\n2,bad\n")
    sheets = {}
    first = task_of(SCORES, tmp_path, sheets=sheets)
    (tmp_path / "c").unlink()
    assert table_of(task_of(SCORES, tmp_path, sheets=sheets)) == table_of(first) == [[1, 0], [0, 1]]


@pytest.mark.parametrize("rows", ["ok;1.250;1\nbad;0,5;1", "ok;1.250;0,5\nbad;980;1"])
@pytest.mark.parametrize(
    ("axis", "clause"),
    [("x", ""), ("x: bins 2", ""), ("x: bins distinct", ""), ("y", "where x > 0"), ("y", "weight x")],
)
def test_a_point_among_decimal_commas_is_refused_in_any_role(tmp_path, rows, axis, clause):
    (file := tmp_path / "cases.csv").write_text(f"k;x;y\n{rows}\n")
    samples = f'samples p({axis[0]} | k) from "{file.as_posix()}" {clause}'
    with pytest.raises(SpecError, match=r"1250 or 1\.250"):
        decidsl.loads(f"states: ok, bad\nobservations {axis}\n{samples}\nminimize error(ok)")


@pytest.mark.parametrize("space", ["\xa0", "  ", "\n"])
def test_spaces_inside_names_and_labels(tmp_path, space):
    rows = f'Title\nk,"Line{space}used"\nok,"L{space}1"\nok,L 1\nok,L 2\nbad,L 2\n'
    (file := tmp_path / "cases.csv").write_text(rows, encoding="utf-8")
    rest = f'states: ok, bad\nminimize error(ok)\nsamples p(x | k) from "{file.as_posix()}"'
    listed = 'observations "Line used" as x: "L 1", "L 2"\n'
    assert table_of(task_of(listed + rest)) == [[F(2, 3), F(1, 3)], [0, 1]]
    with pytest.raises(SpecError, match="the spaces differ"):
        decidsl.loads(f'observations "Line used" as x\n{rest}')
