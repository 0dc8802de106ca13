"""The terminal output and the JSON. To rewrite the golden files, set DECIDSL_WRITE_GOLDEN."""

import json
import os
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import decidsl
from decidsl.data.inert import inert
from decidsl.model.strategy import Strategy
from decidsl.present.limits import quantities_table
from decidsl.present.rates import rates_table
from decidsl.present.tables import partition_table
from decidsl.present.text import wrapped
from tests.explain.reader import read_table

ROOT = Path(__file__).parents[2]
GOLDEN = Path(__file__).with_name("golden_text")


def check_golden(name, text):
    path = GOLDEN / f"{name}.txt"
    if os.environ.get("DECIDSL_WRITE_GOLDEN"):
        path.write_text(text + "\n", encoding="utf-8")
    assert text + "\n" == path.read_text(encoding="utf-8")


def task_of(observations, decisions="no, yes"):
    text = f"states: a, b\n{observations}\ndecisions: {decisions}\n"
    names = re.findall(r"observations (\w+)", observations)
    return decidsl.loads(text + f"minimize max over {', '.join(names)} of P(decide no)")._loaded.task


@pytest.mark.parametrize(
    "name",
    [
        "specs/np_height_weight",
        "specs/bayes_loss",
        "specs/sampling_plan",
        "specs/linnik_random_state",
        "specs/wald_three_states",
        "specs/breast_cancer",
        "tests/cases/clashing_limits",
    ],
)
def test_solution(name):
    check_golden(Path(name).name, str(decidsl.load(ROOT / f"{name}.dec").solve()))


def test_task(monkeypatch):
    monkeypatch.chdir(ROOT / "specs")
    check_golden("two_sample_test.check", str(decidsl.load("two_sample_test.dec")))


@pytest.mark.parametrize(
    ("observations", "decide", "rows"),
    [
        ("observations x: 0..999", lambda x: x // 400 % 2, 3),
        ("observations x: 9, 3, 7, 1", lambda x: x // 2, 2),
        ("observations x: bins 1..20, missing", lambda x: x > 4, 3),
        ("observations x: 0..29\nobservations y: 0..1", lambda x, y: x > 9 + y, 3),
        ("observations x: 0..19\nobservations y: bins 1..24", lambda x, y: x + y > 20, 20),
        (
            "observations x: p, q\nobservations y: 0..3\nobservations z: u, v",
            lambda x, y, z: x + y + z > 2,
            8,
        ),
    ],
)
def test_table_gives_every_decision(observations, decide, rows):
    task = task_of(observations)
    choice = decide(*np.indices(task.measures.shape)).astype(np.int32).ravel()
    table = partition_table(task, Strategy(2, choice))
    assert read_table(task, table) == [("no", "yes")[d] for d in choice]
    assert len(table.rows) == rows


def test_scattered_decisions_are_summarised():
    choice = (np.arange(300) % 3 == 1).astype(np.int32)
    table = partition_table(task_of("observations x: 1..300"), Strategy(2, choice))
    assert table.rows == (("no", "200", "x = 1"), ("yes", "100", "x = 2"))


def test_many_rates_are_cut_short():
    solution = decidsl.load(ROOT / "tests/cases/two_sample_grid.dec").solve()
    assert (
        rates_table(solution._task, solution._strategy, solution._answer.rates, 4).caption == "4 of 15 rows"
    )
    table = quantities_table(solution._task, solution._answer.rates, 1)
    assert table.rows[0][-1] == "kept; worst of 9; 0 bind"
    assert table.rows[0][0] == "size for control = 0.5, treated = 0.5"


def test_limit_broken_by_a_hair_looks_broken():
    task = decidsl.load(ROOT / "tests/cases/just_over_the_limit.dec")._loaded.task
    [(_, value, limit, verdict)] = quantities_table(
        task, Strategy(2, np.array([0, 0, 1])).rates(task.measures)
    ).rows
    assert verdict == "broken"
    assert Fraction(value) > Fraction(limit.removeprefix("<= "))


def test_labels_stay_text():
    spec = decidsl.loads(
        'states: "a\x1b[31m", "<b>"\nobservations: "007", "0010"\n'
        + 'table p(x | k) {\nk "007" "0010"\n"a\x1b[31m" 0.9 0.1\n"<b>" 0.2 0.8\n}\n'
        + "minimize max over k of error"
    )
    text = str(spec.solve())
    assert "\x1b" not in text + str(spec)
    assert "  007   a\\x1b[31m\n  0010  <b>\n" in text


def test_wrapping_keeps_a_line_to_copy_whole():
    line = "`subject to d increasing in responses`"
    assert wrapped(f"{'word ' * 17}{line}.").splitlines()[1] == f"{line}."


def test_json():
    answer = decidsl.load(ROOT / "specs/np_height_weight.dec").solve(randomized=True).to_dict()
    assert json.loads(json.dumps(answer, allow_nan=False)) == answer
    # The partition overlooks 0.188; the other 0.012 is spent on a cell of 0.299.
    assert answer["strategy"][5] == {"male": "12/299", "female": "287/299"}
    assert answer["objective"] == answer["bound"] == answer["relaxation"]
    assert answer["objective"] == pytest.approx(0.103 - 0.071 * 12 / 299)
    assert answer["constraints"] == [
        {"name": "overlooked", "at": {}, "value": 0.2, "limit": 0.2, "operator": "<=", "price": 71 / 299}
    ]
    assert (answer["then"], answer["reports"], answer["clash"]) == ([], [], None)


def test_json_of_later_objectives_and_reports():
    [later] = decidsl.load(ROOT / "tests/cases/then.dec").solve().to_dict()["then"]
    assert later["value"] == later["bound"] == 0.085  # 0.05 + 0.1 * 0.35
    reports = decidsl.load(ROOT / "tests/cases/precision_floor.dec").solve().to_dict()["reports"]
    assert reports == [{"name": "workload", "at": {}, "value": 0.14}]  # 0.8 * 0.05 + 0.2 * 0.5


def test_json_of_a_clash():
    answer = decidsl.load(ROOT / "tests/cases/clashing_limits.dec").solve().to_dict()
    assert answer["objective"] is answer["bound"] is answer["strategy"] is None
    assert answer["clash"]["constraints"] == [0, 1]
    assert not answer["clash"]["randomized_is_enough"]
    assert answer["clash"]["nearest"]["randomized"] == [{"constraint": i, "limit": 3 / 11} for i in (0, 1)]


def test_json_keeps_a_figure_that_floats_lose():
    answer = (
        decidsl.loads(
            "states: ok, bad\nobservations: a, b\n"
            f"counts p(x | k) {{\nk a b\nok {10**400 - 1} 1\nbad 0 1\n}}\n"
            "minimize error(ok)\nsubject to error(bad) <= 0"
        )
        .solve()
        .to_dict()
    )
    assert answer["objective"] == 0
    assert Fraction(answer["exact"]["objective"]) == Fraction(1, 10**400)


@pytest.mark.parametrize(
    "text", ["=A1", "  =A1", "\t=A1", "\rA1", "-A1", "+A1", "@A1", "＝A1", " ＠A1", "=\nA1"]
)
def test_a_formula_becomes_text(text):
    assert inert(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "-", "+", "-2", "+0.5", "a = b", "<5"])
def test_signs_and_numbers_stay_as_they_are(text):
    assert inert(text) == text
