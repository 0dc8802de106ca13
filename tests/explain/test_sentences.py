"""Each kind of reason and note, on tasks that are small enough to work out by hand."""

import random
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import pytest

import decidsl
from decidsl.explain.reasons import explain
from decidsl.explain.usable import is_usable
from decidsl.present.sentences.answer import sentences
from decidsl.present.sentences.wording import side_by_side
from tests.explain.reader import follow, likelihoods, read_form

ROOT = Path(__file__).parents[2]
TWO_STATES = "states: ok, bad\nobservations: a, b, c\n"


def text_of(name):
    return (ROOT / f"{name}.dec").read_text(encoding="utf-8")


def said(text, **options):
    return decidsl.loads(text).solve(**options).to_dict()["explanation"]


def usable(text):
    solution = decidsl.loads(text).solve()
    return is_usable(solution._task, solution._answer, solution._explanation)


def table(ok, bad, kind="table"):
    return f"{TWO_STATES}{kind} p(x | k) {{\nk a b c\nok {ok}\nbad {bad}\n}}\n"


def test_threshold_interval_is_rounded_inward():
    # The ratios on either side are 0.071 / 0.299 = 0.23746 and 0.011 / 0.017 = 0.64706.
    assert "between 0.238 and 0.647 gives this partition" in said(text_of("specs/np_height_weight"))


def test_ratios_that_floats_cannot_tell_apart():
    big = 10**30
    text = table(f"{big + 1} {big} {big - 1}", f"{big} {big} {big}", "counts")
    lines = said(text + "minimize error(ok)\nsubject to error(bad) <= 1/3").splitlines()
    low, high = map(Fraction, lines[1].partition("between ")[2].split()[:3:2])
    assert (low, high) == (1, Fraction(big + 1, big))
    assert "strictly" in lines[1]


def test_price_is_the_slope_of_the_randomized_optimum():
    path = ROOT / "specs/np_height_weight.dec"
    before, after = (
        decidsl.load(path, params={"eps": eps}).solve(randomized=True) for eps in ("0.2", "0.21")
    )
    [constraint] = before.to_dict()["constraints"]
    assert constraint["price"] == float(100 * (before.objective - after.objective)) == 71 / 299


@pytest.mark.parametrize("name", ["zero_limit"])
def test_binding_limit_without_a_price(name):
    answer = decidsl.loads(text_of(f"tests/cases/{name}")).solve().to_dict()
    assert answer["constraints"][0]["price"] is None
    assert "The limit `error(bad)` binds." in answer["explanation"]
    assert "up to" not in answer["explanation"]


@pytest.mark.parametrize("name", ["specs/minimax", "tests/cases/minimax_three", "specs/linnik_fixed_state"])
def test_bayes_error_of_the_least_favourable_mix_is_the_minimax_error(name):
    solution = decidsl.loads(text_of(name)).solve(randomized=True)
    task = solution._task
    [worst] = explain(task, solution._answer).least_favourable
    rows = {measure.name: row for measure, row in zip(task.measures.each, likelihoods(task), strict=True)}
    mix = {worst.maximum.names[piece]: weight for piece, weight in worst.weights.items()}
    right = sum(
        max(
            sum(weight * rows[case][x] for case, weight in mix.items() if case.split(",")[0] == state)
            for state in task.decisions.labels
        )
        for x in range(task.measures.points)
    )
    assert 1 - right == solution.objective


def test_partition_out_of_bayesian_order_is_given_as_cuts():
    # By ratio the decisions run female, female, male, dontknow.
    words = said(text_of("specs/wald"))
    assert words.startswith(
        "The rule is 2 cuts on weight: female where weight is lean or light, dontknow where"
    )
    assert "exception" not in words
    assert usable(text_of("specs/wald"))


def test_cut_off_and_the_step_that_is_barred():
    words = said(text_of("specs/sampling_plan"))
    assert "Decide accept where defects <= 7, and reject where defects >= 8." in words
    # 1 - pbinom(6, 80, 0.05) = 0.10529
    assert "reject also where defects = 7 would break the limit `producer`: 0.105 > 0.05" in words


def test_zigzag_is_not_usable_and_a_cut_off_is():
    ordered = text_of("specs/drug_trial")
    free = ordered.replace("subject to d increasing in responses", "")
    assert "The decision zigzags along responses." in said(free)
    assert [usable(free), usable(ordered)] == [False, True]


def test_tightened_limit_is_named_so_and_lots_are_not_offered():
    words = decidsl.load(ROOT / "specs/breast_cancer_confident.dec").solve().to_dict()["explanation"]
    assert "No cut-off rule within the tightened limits does better." in words
    assert "at random" not in words.lower()


def test_each_group_has_its_own_threshold():
    lines = said(text_of("specs/equalized_odds").replace(" for all k", "")).splitlines()
    assert lines[0] == "The rule depends on group:"
    # The random choice is at (a, 3), where the ratio is (40 / 180) / (6 / 100) = 3.704.
    assert lines[1].startswith("  a: Decide lend where p(x | repays) / p(x | defaults) is above 3.7,")
    # At (b, 1) and (b, 2) it is (10 / 180) / (30 / 100) = 0.1852 and (20 / 180) / (20 / 100) = 0.5556.
    assert "between 0.186 and 0.555" in lines[2]


def test_group_held_below_its_best_has_no_threshold():
    # Group a could approve 5/6 of those who repay and 1/5 of the others. It gets 1/2 and 1/6.
    assert "  a: Follow the table, whose decisions here tie" in said(text_of("specs/equalized_odds"))


def test_group_that_is_not_the_worst_still_has_thresholds():
    words = said(
        "states: a, b\nobservations g: u, v\nobservations: 0..4\ndecisions: a, b, pass\n"
        "x ~ binomial(4, if a then 0.2 else (if u then 0.6 else 0.8))\n"
        "minimize max over k, g of undecided\nsubject to error <= 5% for all k, g"
    )
    # In group v the ratio is 16^(2 - x), and only x = 2 is passed.
    assert "b turns to pass at any threshold strictly between 0.0625 and 1;" in words


def test_ties_are_given_as_the_reason_for_no_rule():
    # With identical states every strategy has errors that add up to 2.
    text = "states: a, b, c\nobservations x: 0..2\nobservations y: 0..2\nminimize max over k of error\n"
    words = said(text + "x ~ binomial(2, if a then 0.4 else 0.4)\ny ~ binomial(2, 0.3)")
    assert "at most observations, several decisions tie" in words


def test_cut_short_list_of_numbers_does_not_end_in_a_number():
    assert "at noise = 1, 3, ... (4 values) would" in said(text_of("specs/wald_three_states"))


@pytest.mark.parametrize(("likeliest", "hinted"), [("abcabcabcabc", False), ("aaababbcbccc", True)])
def test_zigzag_is_noted_only_where_there_is_a_trend(likeliest, hinted):
    # A cut-off rule can agree with the first at 6 of 12 points, and with the second at 10.
    rows = "".join(f"{k} {x} {9 if k == best else 1}\n" for k in "abc" for x, best in enumerate(likeliest))
    text = f"states: a, b, c\nobservations: 0..11\ncounts p(x, k) {{\nk x n\n{rows}}}\nminimize error"
    assert ("zigzags" in said(text)) == hinted


def test_two_sided_rule_is_no_zigzag():
    assert "zigzag" not in said(text_of("tests/cases/unbiased_test"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (text_of("tests/cases/impossible_observation"), "The observation c is impossible"),
        (
            table("0.8 0.2 0", "0.2 0.8 0") + "minimize max over k of error\notherwise decide bad",
            "`otherwise` decides bad there",
        ),
        (text_of("tests/cases/tied"), "The observations a and b are interchangeable"),
        (text_of("tests/cases/zero_limit"), "The strategy is constant: decide bad, whatever is observed."),
        (text_of("tests/cases/three_tests"), "`t1`, `t2` and `t3` are assumed independent given `k`."),
        (text_of("tests/cases/only_by_lot"), "add the line `randomized`"),
        (
            text_of("tests/cases/clashing_limits"),
            "a randomized strategy can keep: `misses` <= 3/11 and `alarms` <= 3/11",
        ),
        (text_of("tests/cases/clashing_limits"), "`misses` (line 12) and `alarms` (line 13) together"),
        (table("20 9 1", "2 8 2", "counts") + "minimize max over k of error", "12 for bad and 30 for ok"),
        (table("20 9 1", "2 8 2", "counts") + "minimize max over k of error", "1 had fewer than 5 cases"),
        (
            table("0.5 0.3 0.2", "0.2 0.3 0.5")
            + "prior: ok 0.9, bad 0.1\nminimize error(bad)\nsubject to precision: P(bad | decide bad) >= 0.9",
            "`precision`: the decision in the condition is never made",
        ),
    ],
    ids=lambda value: value[:30],
)
def test_note(text, words):
    assert words in said(text)


@pytest.mark.parametrize("status", ["optimal", "feasible"])
@pytest.mark.parametrize("gap", [Fraction(1, 10**12), Fraction(1, 1000)])
def test_no_claim_beyond_the_bound(status, gap):
    solution = decidsl.loads(text_of("specs/np_height_weight")).solve()
    task, answer = solution._task, solution._answer
    bound = Fraction(103, 1000) - gap
    answer = replace(answer, status=status, proofs=(replace(answer.proofs[0], bound=bound),))
    words = " ".join(sentences(task, answer, explain(task, answer)))
    assert "No partition" not in words
    assert Fraction(words.partition("is at least ")[2].partition(",")[0]) <= bound
    assert ("gap still open" in words) == (status == "feasible")


def test_figures_compare_in_print_as_in_truth():
    rng = random.Random(0)
    for _ in range(2000):
        bound = rng.choice([Fraction(1, 20), Fraction(1, 3), 1 - Fraction(5, 10 ** rng.randint(2, 12))])
        value = bound + Fraction(rng.randint(-9, 9), 10 ** rng.randint(1, 13))
        left, right = map(Fraction, side_by_side(value, bound))
        assert (left < right, left > right) == (value < bound, value > bound)


@pytest.mark.parametrize(
    "goal",
    [
        "minimize max over k of error",
        "decisions: go, stop\nminimize P(decide stop | a)\n"
        "subject to P(decide go) <= 5% for all k where k != a",
    ],
)
def test_printed_weights_have_digits_enough_for_many_points(goal):
    rng, text = random.Random(1), f"states: a, b, c\n{goal}\n"
    for axis in "uvw":
        rows = "\n".join(" ".join([k, *(str(rng.randint(1, 99)) for _ in range(17))]) for k in "abc")
        text += f"observations {axis}: 1..17\ncounts p({axis} | k) {{\nk {' '.join(map(str, range(1, 18)))}\n"
        text += f"{rows}\n}}\n"
    solution = decidsl.loads(text).solve(randomized=True)
    task, answer = solution._task, solution._answer
    explanation = explain(task, answer)
    form = read_form(task, sentences(task, answer, explanation), range(3))
    listed = {*explanation.rule.lots, *explanation.rule.ties}
    points = [x for x in range(17**3) if x not in listed]
    assert len(listed) <= 3
    assert follow(task, form, points) == [{answer.strategy.choice[x]} for x in points]
