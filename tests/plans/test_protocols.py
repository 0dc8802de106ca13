"""What a trial statistician reads, saves, follows and audits."""

import math
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest
from scipy.stats import binom

import decidsl
from decidsl.model import plans
from decidsl.solve.spaces.plans import size_search

SPECS = Path(__file__).parents[2] / "specs"
ONE_ARM = """states rate: 0.2, 0.4
observations x: 0, 1
decisions: drop, pursue
x ~ binomial(1, rate)
repeat x up to {} times in 2 {}batches
minimize E(times(x) | rate = 0.2)
subject to P(decide pursue | rate = 0.2) <= {}
subject to P(decide drop | rate = 0.4) <= {}
subject to d increasing in x
"""
TWO_ARMS = """states: same, better
observations a: 0, 1
observations b: 0, 1
decisions: drop, pursue
a ~ binomial(1, 0.2)
b ~ binomial(1, if same then 0.2 else 0.7)
repeat a, b in batches of 3, 3
minimize E(times(a) | same)
subject to P(decide pursue | same) <= 15%
subject to P(decide drop | better) <= 25%
subject to d decreasing in a
subject to d increasing in b
"""
COUNTS = list(product(range(4), repeat=2))


def draws(*counts):
    return [hit for count in counts for hit in [1] * count + [0] * (3 - count)]


def rates_of(step, rate):
    """The power and the expected size, where `step(a, b)` takes the counts of each batch so far."""
    power, size = 0, 3
    for a, b in COUNTS:
        first, chance = step([a], [b]), binom.pmf(a, 3, 0.2) * binom.pmf(b, 3, rate)
        if first in ("drop", "pursue"):
            power += chance * (first == "pursue")
            continue
        size += 3 * chance
        for c, d in COUNTS:
            power += (
                chance * binom.pmf(c, 3, 0.2) * binom.pmf(d, 3, rate) * (step([a, c], [b, d]) == "pursue")
            )
    return power, size


def assert_scored(score, step):
    assert float(score.objective) == pytest.approx(rates_of(step, 0.2)[1])
    values = [limit["value"] for limit in score.to_dict()["constraints"]]
    assert values == pytest.approx([rates_of(step, 0.2)[0], 1 - rates_of(step, 0.7)[0]])


def test_no_idle_patient_slips_out_of_the_order():
    solution = decidsl.loads(ONE_ARM.format(37, "", "5%", "20%")).solve(gap=1e-4)
    assert solution.status == "optimal" and float(solution.objective) == pytest.approx(20.269, abs=3e-3)
    assert "whatever comes" not in str(solution)


def test_simons_minimax_design_is_a_first_goal():
    """Simon (1989), table 1: at most 4 of 18, then at most 10 of 33."""
    text = (SPECS / "simon_design.dec").read_text()
    text = text.replace("minimize", "minimize E(times(response) | rate = 1)\nthen minimize")
    answer = decidsl.loads(text, params={"most": 45}).solve().to_dict()
    assert (answer["status"], answer["objective"]) == ("optimal", 33)
    assert answer["then"][0]["value"] == pytest.approx(18 + 15 * binom.sf(4, 18, 0.2))


def test_conditional_power_is_the_tail_of_the_second_batch():
    plan = decidsl.load(SPECS / "simon_design.dec", params={"most": 45}).solve().plan
    powers = {
        point["seen"]["response"]["1"]: point.get("conditional_power")
        for point in plan
        if point["batches"] == 1
    }
    assert [count for count, power in powers.items() if power] == list(range(4, 14))
    for count in range(4, 14):
        assert list(powers[count]["given"].values()) == pytest.approx(binom.sf(12 - count, 30, [0.2, 0.4]))


def test_a_saved_plan_of_two_arms_has_the_rates_of_its_answer(tmp_path):
    solution = (spec := decidsl.loads(TWO_ARMS)).solve()
    solution.rule.save(tmp_path / "plan.json")
    saved = decidsl.load_rule(tmp_path / "plan.json")
    assert_scored(spec.evaluate(saved), lambda a, b: saved.next({"a": draws(*a), "b": draws(*b)}))
    assert spec.evaluate(saved).objective == solution.objective
    waiting = saved.next({"a": [0, 0, 0], "b": [1]})
    assert (waiting, waiting.times) == ("observe a, b", 2)


def test_a_design_of_two_counts_is_scored_from_a_table(tmp_path):
    rows = "after,a,b,decision\n3,any,0,drop\n6,<=1,>=3,pursue\n6,<=1,<3,drop\n6,>1,any,drop\n"
    (tmp_path / "design.csv").write_text(rows)

    def step(a, b):
        if len(a) == 1:
            return "go on" if b[0] else "drop"
        return "pursue" if sum(a) <= 1 and sum(b) >= 3 else "drop"

    assert_scored(decidsl.loads(TWO_ARMS).evaluate(tmp_path / "design.csv"), step)


def test_a_z_test_is_scored_as_it_is_written():
    z = "(b - a) / sqrt((a + b) * (1 - (a + b) / (2 * times(a))))"
    first, last = f"if {z} <= 0 then drop else continue", f"if {z} > 1.2 then pursue else drop"
    rule = f"if batches(a) = 1 then ({first}) else {last}"

    def step(a, b):
        spread = math.sqrt(sum(a + b) * (1 - sum(a + b) / (6 * len(a))))
        value = (sum(b) - sum(a)) / spread if spread else 0
        return ("go on" if value > 0 else "drop") if len(a) == 1 else "pursue" if value > 1.2 else "drop"

    assert_scored(decidsl.loads(TWO_ARMS).evaluate(rule=rule), step)


def test_a_table_lists_just_what_the_saved_plan_decides():
    solution = decidsl.loads("""states: a, b
        observations x: 0, 1
        observations g: u, v
        table p(g) { u v
                     0.5 0.5 }
        x ~ binomial(1, if g = v then 0 else if a then 0.2 else 0.7)
        repeat x up to 4 times
        otherwise decide b
        minimize E(times(x) | a) / 100 + error(a) + error(b) / 2
        subject to E(times(x) | a, g = v) >= 2""").solve()
    rows = [line.split() for line in str(solution).splitlines()]
    assert ["v", "2", "0"] in rows and not any("any" in row for row in rows)
    assert [solution.rule.next({"g": "v", "x": x}) for x in ([0, 0], [0, 1])] == ["a", "b"]
    assert "It gets `otherwise`, which is b." in str(solution)


def test_a_first_size_with_too_many_points_still_gets_a_true_bound(tmp_path, monkeypatch):
    text = ONE_ARM.format(12, "", "20%", "35%")
    best = decidsl.loads(text).solve(gap=1e-9).objective
    monkeypatch.setattr(plans, "LISTED_POINTS", 0)
    monkeypatch.setattr(size_search, "_MOST_POINTS", 60)
    solution = (spec := decidsl.loads(text)).solve(gap=0.05, time_limit=5)
    solution.certificate().save(tmp_path / "proof.json")
    assert (
        solution.bound <= best <= solution.objective and decidsl.verify(tmp_path / "proof.json", spec).valid
    )


def test_no_cut_off_of_an_ordered_rule_can_move_for_a_gain():
    """A wide gap stops the search early. The size is held at the listed rates."""
    n, rates = 12, [Fraction(each, 10) for each in range(2, 11)]
    solution = decidsl.loads(f"""states c: 0.2..1 step 0.1
        interventions margin: 0, 0.2
        observations u: 0..{n}
        observations v: 0..{n}
        decisions: inferior, fine
        u ~ binomial({n}, c)
        v ~ binomial({n}, c - margin)
        maximize P(decide fine | c = 0.8, margin = 0)
        subject to P(decide fine | margin = 0.2) <= 2.5% for all c
        subject to d increasing in v
        subject to d decreasing in u""").solve(gap=0.2)
    points = list(product(range(n + 1), repeat=2))
    fine = {point for point, d in zip(points, solution.to_dict()["strategy"], strict=True) if d == "fine"}

    def size(region):
        def chance(k, p):
            return math.comb(n, k) * p**k * (1 - p) ** (n - k)

        return max(sum(chance(u, c) * chance(v, c - Fraction(1, 5)) for u, v in region) for c in rates)

    border = [
        (u, v)
        for u, v in set(points) - fine
        if (not u or (u - 1, v) in fine) and (v == n or (u, v + 1) in fine)
    ]
    assert border and size(fine) <= Fraction(1, 40) < min(size(fine | {point}) for point in border)


LATE_DECISION = """states rate: 0.2, 0.6
observations x: 0, 1
decisions: drop, pursue
x ~ binomial(1, rate)
repeat x up to 8 times in 3 fixed batches
never decide {} where batches(x) < 2
subject to d increasing in x
minimize E(times(x) | rate = 0.2)
subject to P(decide pursue | rate = 0.2) <= 20%
subject to P(decide drop | rate = 0.6) <= 20%
"""


@pytest.mark.parametrize("late", ["drop", "pursue"])
def test_a_plan_with_fixed_batches_is_reported_and_scored_as_it_was_solved(late, tmp_path):
    task = decidsl.loads(LATE_DECISION.format(late))
    solution = task.solve()
    solution.save_report(tmp_path / "plan.html")
    assert "in 3 fixed batches" in (tmp_path / "plan.html").read_text(encoding="utf-8")
    scored = task.evaluate(solution.rule)
    assert scored.kept
    assert scored.objective == solution.objective


def test_a_row_of_boundaries_keeps_the_order_of_three_decisions():
    text = """states rate: 0.3, 0.8
observations r: 0, 1
decisions: nogo, consider, go
r ~ binomial(1, rate)
repeat r in batches of 2, 2, 2
subject to d increasing in r
minimize E(times(r) | rate = 0.3)
subject to P(decide go | rate = 0.3) <= 0.1
subject to P(decide nogo | rate = 0.8) <= 0.1
subject to P(decide go | rate = 0.8) >= 0.7
subject to P(decide nogo | rate = 0.3) >= 0.7
"""
    rows = [line.split() for line in str(decidsl.loads(text).solve().rule).splitlines()]
    assert ["6", "<=3", "4", ">=5"] in rows


def test_rows_of_a_design_may_overlap_where_they_agree(tmp_path):
    path = tmp_path / "design.csv"
    path.write_text("after,a,b,decision\n3,>=2,any,drop\n3,any,<=1,drop\n6,any,any,pursue\n")
    goes_on = binom.cdf(1, 3, 0.2) * binom.sf(1, 3, 0.2)
    assert float(decidsl.loads(TWO_ARMS).evaluate(path).objective) == pytest.approx(3 + 3 * goes_on)


def test_an_adaptive_plan_for_two_arms_is_told_by_ranges_of_both_counts():
    rule = decidsl.loads(TWO_ARMS.replace("in batches of 3, 3", "up to 6 times in 2 batches")).solve().rule
    assert "With (a: 0 to 1, b: 0) or (a: 2, b: 0 to" in str(rule)
    assert {rule.next({"a": draws, "b": [0, 0]}) for draws in ([0, 0], [0, 1], [1, 1])} == {"drop"}
