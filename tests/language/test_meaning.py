"""What specs mean, against figures worked by hand."""

from fractions import Fraction as F

import pytest

from decidsl.base.diagnostics import SpecError
from decidsl.language.compiler import compile_rule, parameter_values
from decidsl.model.expression import Formula, value_of
from tests.language.compiling import compiled, rates_of, reported, task_of

MODEL = """
states: ok, bad
observations: 1..3
table p(x | k) {
  k    1    2    3
  ok   0.6  0.3  0.1
  bad  0.1  0.2  0.7
}
minimize error(ok)
"""
PRIOR = MODEL + "prior: ok 3/4, bad 25%\n"
CUT = [0, 1, 1]  # decide bad from x = 2: errors of 0.4 and 0.1


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("error", "0.325"),
        ("error(bad)", "0.1"),
        ('error("bad")', "0.1"),
        ("error(k != ok)", "0.1"),
        ("P(d != k)", "0.325"),
        ("P(k = d)", "0.675"),
        ("undecided", "0"),
        ("P(bad)", "0.25"),
        ("P(bad | x = 3)", "0.7"),
        ("P(bad | x = 6/2)", "0.7"),
        ("P(bad | x = 3.0)", "0.7"),
        ("P(bad | decide bad)", "225/525"),
        ("P(bad | decide bad and x < 3)", "50/275"),
        ("E(x | decide ok)", "1"),
        ("E(x | ok)", "1.5"),
        ("P(decide bad | ok and x <= 2)", "1/3"),
        ("P(decide bad and x in {1, 3} or not ok)", "0.325"),
        ("E(if decide bad then x - 2.5 else -x | ok)", "-0.7"),
        ("E(if x > 1 then 1 / (x - 1) else 0 | ok)", "0.35"),
        ("E(2^-x | ok)", "0.3875"),
        ("E(max(x, 2) + min(x, 2) + abs(x - 2) | ok)", "4.2"),
        ("max over k of error", "0.4"),
        ("min over k of error", "0.1"),
        ("sum over k of 2 * error", "1"),
        ("max over k of error - min over k of error", "0.3"),
        ("max over k of max over x of error - min over k, x of error", "1"),
        ("P(decide bad or k = bad)", "0.55"),
        ("P(decide bad or decide ok)", "1"),
        ("P(decide ok and bad)", "0.025"),
        ("(1/2) * 1% + 1/(2%) + 1% / 2%", "50.505"),
        ("max over k of error(bad)", "0.1"),
        ("max over k where k != ok of error", "0.1"),
        ("sum over x of x * P(bad)", "1/19 + 4/11 + 21/10"),
        ("sum over k of (if ok then error else 10 * error)", "1.4"),
        ("abs(error(bad) - error(ok))", "0.3"),
        ("error(ok) * error(bad) / error^2", "64/169"),
        ("least(error)", "0.15"),
        ("least(error(ok) + error(bad))", "0.4"),
        ("-2^2 + 2^3^2 - 8/4/2 - -1", "508"),
        ("50 ppm + 1e-6 + .5 + 3 × 1%", "0.530051"),
        ("error(ok) +  # a line goes on\n error(bad)", "0.5"),
    ],
)
def test_expression(expression, expected):
    task = task_of(f"{PRIOR}report {expression}")
    assert reported(task, CUT) == [sum(map(F, expected.split(" + ")))]


def test_a_let_is_bracketed_and_takes_conditions():
    lets = "let both = error + P(decide bad)\nlet high = x > 1\nlet axis = k\n"
    task = task_of(PRIOR + lets + "report 2 * both(ok)\nreport both(axis = bad and high)")
    assert reported(task, CUT) == [F("1.6"), 1]


def test_own_names_shadow_built_in_ones():
    text = MODEL.replace("bad", "error").replace("x", "weight").replace("error(ok)", "P(decide ok | error)")
    text = text.replace("observations", "observations weight")
    assert reported(task_of(text + "let risk = 7\nreport risk + P(decide ok | error)"), CUT) == [F("7.1")]


def test_a_precision_that_divides_by_zero_has_no_value_and_its_limit_holds():
    task = task_of(PRIOR + "report P(bad | decide bad)\nsubject to 0.9 <= P(bad | decide bad)")
    [limit] = task.limits
    assert reported(task, [0, 0, 0]) == [None]
    assert isinstance(limit.quantity.expression.sole_part, Formula)
    assert (limit.operator, limit.bound.constant) == (">=", F("0.9"))
    assert value_of(limit.excesses[0], rates_of(task, [0, 0, 0])) == 0


def test_measures_are_the_likelihoods_with_the_prior_in_the_weights():
    task = task_of(PRIOR + "report error\nreport P(decide ok | x > 1 and bad)\nreport error(bad and x > 1)")
    assert [measure.name for measure in task.measures.each] == ["ok", "bad", "bad, weighted by x > 1"]
    assert task.reports[0].expression.weights == {0: (0, F(3, 4)), 1: (F(1, 4), 0)}


def test_figures_are_named():
    task = task_of(MODEL + "subject to miss: error <= 0.5 for all k\nreport (error(ok) # first\n + 1)")
    assert [limit.quantity.title for limit in task.limits] == ["miss for ok", "miss for bad"]
    assert task.reports[0].name == "(error(ok) + 1)"


def test_a_state_that_depends_on_the_observation():
    task = task_of("""
        states: ok, bad
        observations: a, b
        prior x: a 0.25, b 0.75
        counts p(k | x) {
          x  ok  bad
          a  2   1
          b  1   6
        }
        minimize error
        report error
        report error(bad)
        report P(decide ok)
    """)
    wrong_at_a, wrong_at_b, right_at_b = F(1, 4) * F(1, 3), F(3, 4) * F(1, 7), F(3, 4) * F(6, 7)
    assert reported(task, [0, 1]) == [
        wrong_at_a + wrong_at_b,
        wrong_at_a / (wrong_at_a + right_at_b),
        F(1, 4),
    ]


def test_hidden_axes_that_no_observation_depends_on_are_summed_out():
    text = """
        interventions ward: n, s
        prior ward: n 0.5, s 0.5
        prior: ok if n then 1 else 0.5, bad if n then 0 else 0.5
    """
    task = task_of(MODEL + text + "report error\nreport error(s)\nreport P(n | decide ok)")
    assert reported(task, CUT) == [F("0.325"), F("0.25"), F(600, 950)]
    assert len(task.measures) == 2


def test_where_compares_two_axes_by_label():
    task = task_of(
        MODEL.replace("(ok)", "(k = ok)")
        + "interventions: bad, other, ok\nreport error for all z, k where z = k"
    )
    assert [quantity.at for quantity in task.reports] == [
        (("k", "bad"), ("z", "bad")),
        (("k", "ok"), ("z", "ok")),
    ]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ("0.1..0.3 step 0.1, 90%", ("0.1", "0.2", "0.3", "0.9")),
        ("n..0 step -1, -1/3", ("2", "1", "0", "-1/3")),
        ("-1..1 step 1/2", ("-1", "-0.5", "0", "0.5", "1")),
        ('n, (n), 007, "1.50", "a b", missing', ("n", "2", "007", "1.5", "a b", "missing")),
        ("bins 40, 50..60 step 10, missing", ("<40", "40..50", "50..60", ">=60", "missing")),
        ("žena, 女, oracle, informal, ppm", ("žena", "女", "oracle", "informal", "ppm")),
    ],
)
def test_labels(labels, expected):
    assert task_of(f"{MODEL}param n = 2\ninterventions: {labels}").provenance.axes[1].labels == expected


BINNED = """
states: u
observations age: bins 40, 50, missing
decisions: 1/3, -1
table p(age | k) {
  k  "<40"  40..50  >=50  missing
  u  0.1    0.2     0.3   0.4
}
minimize P(decide 1/3 | u)
"""


def test_bins_compare_with_edges_and_missing_is_on_neither_side():
    events = ["age < 50", "age >= 50", "40 <= age", 'age = "<40"', "missing", "not age < 50"]
    task = task_of(BINNED + "".join(f"report P({event} | u)\n" for event in events))
    assert reported(task, [0] * 4) == [F(n, 10) for n in (3, 3, 5, 1, 4, 7)]


def test_parameters_are_set_from_outside_and_others_follow():
    text = MODEL + "param twice = 2 * eps\nparam eps = 1%\nsubject to error(bad) <= twice"
    assert task_of(text, params={"eps": F(1, 8)}).limits[0].bound.constant == F(1, 4)
    with pytest.raises(SpecError, match=r"(?s)no parameter `epss`.*did you mean `eps`"):
        task_of(text, params={"epss": F(1)})


def test_a_sum_that_is_nearly_one_is_rescaled_exactly():
    task = task_of(MODEL.replace("0.7", "0.7000000001") + "report error(bad)")
    assert reported(task, CUT) == [F("0.1") / F("1.0000000001")]


def test_impossible_points_of_a_product():
    task = task_of("""
        states: u, v
        observations a: 0, 1
        observations b: 0, 1
        a ~ binomial(1, if u then 0 else 0.5)
        b ~ binomial(1, if u then 0.5 else 0)
        minimize max over k of error
    """)
    assert task.possible.tolist() == [True, True, True, False]
    assert task.provenance.notes == ("`a` and `b` are assumed independent given `k`.",)


def test_rules():
    spec = compiled(BINNED)
    assert compile_rule(spec, "if age >= 50 then -1 else 1/3").tolist() == [0, 0, 1, 0]
    assert compile_rule(spec, "if missing then -1 else (if age < 40 then -1 else 1/3)").tolist() == [
        1,
        0,
        0,
        1,
    ]
    assert compile_rule(spec, "-1").tolist() == [1, 1, 1, 1]
    for rule, words in ("if u then -1 else -1", "cannot see `k`"), ("1 + 1", "not a decision"), ("", "ends"):
        with pytest.raises(SpecError, match=words):
            compile_rule(spec, rule)


def test_parameter_values():
    assert parameter_values("eps", "0.1..0.3 step 0.1, 1%") == [F(1, 10), F(2, 10), F(3, 10), F(1, 100)]
    for text, words in ("0..1e9", "too many points in a sweep"), ("low", "no name"), ("1,", "line ends"):
        with pytest.raises(SpecError, match=words):
            parameter_values("eps", text)
