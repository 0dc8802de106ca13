"""What a newcomer is told about a slip, a shadow price or a suggestion."""

from fractions import Fraction

import pytest

import decidsl

HEAD = "states k: well, ill\nobservations x: a, b, c\n"
TABLE = "table p(x | k) {{\n{} a b c\nwell 0.95 0 0.05\nill 0.15 0.7 0.15\n}}\n"
GOAL = "minimize error(well)\nsubject to error(ill) <= {}\n"


def said(text, **options):
    return " ".join(str(decidsl.loads(text).solve(**options)).split())


def test_the_corner_may_name_the_labels_beside_it():
    assert decidsl.loads(HEAD + TABLE.format("x") + GOAL.format(0.2)).solve().objective == Fraction(1, 20)


def test_an_error_of_zero_has_no_price():
    solution = decidsl.loads(HEAD + TABLE.format("k") + GOAL.format(0.3)).solve()
    assert solution.objective == 0 and solution.to_dict()["constraints"][0]["price"] == 0
    assert "Shadow price" not in str(solution)


def test_no_more_is_promised_than_there_is_to_save():
    """Each 0.01 is worth 0.01 / 3, but the error is only 0.003 / 3."""
    assert "saves up to 0.001." in said(HEAD + TABLE.format("k") + GOAL.format(0.297), randomized=True)


def test_a_small_tasks_suggestion_has_the_value_that_its_line_gives():
    rows = "A 8 0 5 2 5\nB 0 2 7 1 10\nC 0 2 1 12 5\nD 3 6 0 11 0"
    text = f"states: A, B, C, D\nobservations: 1..5\ncounts p(x | k) {{\nk 1 2 3 4 5\n{rows}\n}}\n"
    text += "minimize max over k of error\n"
    simple = decidsl.loads(text).solve().to_dict()["simple"]
    assert simple["objective"] == float(decidsl.loads(text + simple["line"]).solve().objective) == 0.65


def test_a_table_that_ignores_the_state_gets_a_warning():
    spec = decidsl.loads(HEAD + "table p(x) {\na b c\n0.2 0.3 0.5\n}\n" + GOAL.format(0.2))
    assert "no observation depends on `k`" in spec.warnings[0].message


@pytest.mark.parametrize(
    ("lines", "hint"),
    [
        ("x ~ categorical(0.1, 0.2, 0.7)\n", "table p(x | STATE) {"),
        ("p(x | ill) = categorical(0.1, 0.2, 0.7)\n", "table p(x | ill) {"),
        ("p(a | ill) = 0.1\n", "in one `table p(x | k)"),
        ("table p(x | k) {\n| k | a | b | c |\n|---|---|\n}\n", "with no `|`"),
        (TABLE.format("u \\ v"), "write the header as `k a b ...`"),
        (TABLE.format("k") + "decisions: Well, Ill\n", "spell the decision `Well` as `well`"),
    ],
)
def test_the_hint_says_what_to_write(lines, hint):
    with pytest.raises(decidsl.SpecError) as caught:
        decidsl.loads(HEAD + lines + GOAL.format(0.2))
    assert hint in str(caught.value)
