"""What a reader would otherwise miss."""

from itertools import product

import pytest

import decidsl
from decidsl.present.plots.gallery import pictures
from decidsl.present.tables import partition_table
from tests.explain.reader import read_table
from tests.explain.test_sentences import said, text_of

SPARSE = """states: ok, bad
observations site: u, v, w
observations x: 0..3
counts p(site, x | k) {
k site x n
ok u 0 9
ok u 3 1
bad u 3 8
bad v 1 2
ok v 0 3
}
minimize max over k of error
"""


@pytest.mark.parametrize("order", ["", "subject to d increasing in x\n"])
@pytest.mark.parametrize("otherwise", ["", "otherwise decide bad\n"])
def test_the_table_shows_what_the_saved_rule_does(order, otherwise):
    solution = decidsl.loads(SPARSE + order + otherwise).solve()
    task, answer = solution._task, solution._answer

    def decided(site, x):
        try:
            return solution.rule.predict([{"site": site, "x": x}])[0]
        except decidsl.SpecError:
            return None

    cells = read_table(task, partition_table(task, answer.strategy))
    assert cells == [decided(site, x) or "(nothing)" for site, x in product("uvw", range(4))]
    assert ("(nothing)" in cells) == (not otherwise)
    assert None not in solution.to_dict()["strategy"]
    [picture] = [each for each in pictures(task, answer, solution._explanation) if "map" in each.title]
    assert ("blank" in picture.caption) == (not otherwise)
    assert picture.encoded("svg")


def test_worst_case_over_a_grid():
    assert "only over a grid, of 9 values of control and 9 values of treated" in said(
        text_of("tests/cases/two_sample_grid")
    )
    family = "states: 1..4\nobservations: 0..3\nx ~ binomial(3, k / 5)\n"
    assert "only over a grid, of 4 values of k" in said(family + "minimize max over k of error")
    assert "grid" not in said(family + "minimize sum over k of error")
    assert "grid" not in said(text_of("specs/minimax"))


@pytest.mark.parametrize(
    ("labels", "defects", "is_grid"),
    [("0..6", "k", False), ("0..0.3 step 0.05", "20 * k", False), ("0..6 step 2", "k", True)],
)
def test_nothing_lies_between_whole_numbers(labels, defects, is_grid):
    text = f"states: {labels}\nobservations: 0..4\nx ~ hypergeometric(20, {defects}, 4)\n"
    assert ("grid" in said(text + "minimize max over k of error")) == is_grid


def test_rates_of_weighted_rows_are_labelled(tmp_path):
    (tmp_path / "rows.csv").write_text("k,x,share\nok,a,2.5\nok,b,1\nbad,a,0.5\nbad,b,3\n")
    text = 'states: ok, bad\nobservations: a, b\nminimize error\nsamples p(x, k) from "rows.csv"'
    for ending in ("", " weight share"):
        (tmp_path / "task.dec").write_text(text + ending)
        assert ("rows weighted by `share`" in str(decidsl.load(tmp_path / "task.dec").solve())) == bool(
            ending
        )


def test_a_label_of_two_axes_is_shown_with_its_axis():
    text = str(
        decidsl.loads(
            "states sick: yes, no\ninterventions smoker: yes, no\nobservations: 0..2\n"
            "decisions: treat, wait\n"
            "x ~ binomial(2, (if sick = yes then 0.7 else 0.2) + (if smoker = yes then 0.1 else 0))\n"
            "minimize max over smoker of P(decide treat | sick = no)\n"
            "subject to missed: P(decide wait | sick = yes) <= 10% for all smoker"
        ).solve()
    )
    assert "sick = yes, smoker = no" in text
    assert "missed for smoker = yes" in text
