"""Tables as a student copies them from a slide."""

from fractions import Fraction

import pytest

import decidsl

AXES = "states sex: male, female\nobservations weight: lean, light, average, heavy\n"
GOAL = "\nminimize error(male)\nsubject to error(female) <= 20%"
MALE, FEMALE = "0.02 0.08 0.7 0.2", "0.3 0.5 0.15 0.05"
ROWS = f"male {MALE}\nfemale {FEMALE}"
COLUMNS = "lean 0.02 0.3\nlight 0.08 0.5\naverage 0.7 0.15\nheavy 0.2 0.05"
LABELS = "lean light average heavy"


def refusal(text):
    with pytest.raises(decidsl.SpecError) as caught:
        decidsl.loads(text)
    return caught.value.diagnostics


@pytest.mark.parametrize(
    "line",
    [
        "p(weight | {}) = {}",
        "P(weight|{}) = [{}]",
        "table p(weight | {}) = {}",
        "weight | {} ~ categorical({})",
        "weight | {} ~ Categorical([{}])",
    ],
)
def test_a_list_is_shown_as_the_table_to_write(line):
    pairs = ("male", MALE), ("female", FEMALE)
    errors = refusal(AXES + "\n".join(line.format(sex, row.replace(" ", ", ")) for sex, row in pairs) + GOAL)
    assert "table p(weight | male) {" in str(errors[0]) and len(errors) == 2
    mended = "\n".join(line for each in errors for line in each.example)
    assert decidsl.loads(AXES + mended + GOAL).solve().objective == Fraction(1, 10)


def test_a_list_of_the_wrong_length():
    [error] = refusal(AXES + "p(weight | sex) = 0.5, 0.5" + GOAL)
    assert "a probability for each label of `weight`" in error.hint and "lean  light" in str(error)


TABLES = [
    f"{LABELS}\n{ROWS}",
    f"male female\n{COLUMNS}",
    f"sex \\ weight {LABELS}\n{ROWS}",
    f"weight\\sex male female\n{COLUMNS}",
]


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("axes", [AXES, AXES.partition(": lean")[0] + "\n"])
def test_a_corner_that_is_left_out_or_names_both_axes(axes, table):
    spec = decidsl.loads(f"{axes}table p(weight | sex) {{\n{table}\n}}{GOAL}")
    assert spec.solve().objective == Fraction(1, 10)


@pytest.mark.parametrize("corner", [",", "", "sex \\ weight,"])
def test_the_same_in_a_file(corner, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text(corner + f"{LABELS}\n{ROWS}\n".replace(" ", ","))
    assert decidsl.loads(f'{AXES}table p(weight | sex) from "t.csv"{GOAL}').solve().objective == Fraction(
        1, 10
    )


def test_three_axes_with_no_corner():
    text = "states: a, b\ninterventions: u, v\nobservations: 1, 2\ntable p(x | k, z) {\n1 2\n"
    text += "u a 0.9 0.1\nv a 0.8 0.2\nu b 0.3 0.7\nv b 0.4 0.6\n}\nminimize max over k, z of error"
    assert decidsl.loads(text).solve().objective == Fraction(2, 5)


def test_no_corner_where_either_axis_could_label_the_rows():
    text = "states: a, b\nobservations: a, b\ntable p(x | k) {\na b\na 0.9 0.1\nb 0.1 0.9\n}\n"
    text += "minimize error(k = a)"
    [error] = refusal(text)
    assert error.line == 4 and error.hint == "start the header with `x` or `k`"


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (f"{LABELS.replace('light', 'ligth')}\n{ROWS}", "did you mean `light`?"),
        (f"sex \\ height {LABELS}\n{ROWS}", "write `weight` there"),
        (f"sex lean light average\n{ROWS}", "this row has 5 cells, but the header has 4"),
    ],
)
def test_a_fault_beside_the_corner(table, words):
    assert words in str(refusal(f"{AXES}table p(weight | sex) {{\n{table}\n}}{GOAL}")[0])


def test_a_column_with_no_header():
    table = "table p(weight | male) {\nlean 0.02\nlight 0.08\naverage 0.7\nheavy 0.2\n}\n"
    assert (
        refusal(AXES + table + table.replace("male", "female") + GOAL)[0].message
        == "this table has no header"
    )


@pytest.mark.parametrize("decisions", ["", "decisions: u, v\n"])
def test_a_second_states_axis_is_taken_for_an_intervention(decisions):
    text = f"states letter: u, v\nstates pen: fine, broad\n{decisions}observations: 0..1\n"
    text += "x ~ binomial(1, (if u then 0.2 else 0.6) + (if fine then 0 else 0.1))\n"
    text += "minimize max over letter, pen of error"
    assert "`interventions pen: ...`" in refusal(text)[0].hint
    assert decidsl.loads(text.replace("states pen", "interventions pen")).solve().objective == Fraction(2, 5)
