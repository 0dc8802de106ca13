"""What surrounds an answer against a set: its words, picture, proof, export and other commands."""

import json
import math
from fractions import Fraction
from itertools import product
from pathlib import Path

import highspy
import numpy as np
import pytest
from scipy import optimize, stats

import decidsl
from decidsl.apps.cli.commands import decidsl as command
from decidsl.apps.cli.terminal import status_of
from tests.rough.reference import worst_member

SPECS = Path(__file__).parents[2] / "specs"
FROZEN = SPECS.parent / "tests" / "frozen"
SETS = "contamination(4%)", "total_variation(3%)", "between(0.8 * nominal, 1.25 * nominal)", "shift(1)"
NORMALS = """
states: a, b
observations: bins -4..6 step {step}
x ~ normal(if a then 0 else 2, 1)
interventions z: around p(x | k) by {kind}
minimize max over z of error(a)
subject to error(b) <= 30% for all z
"""
TABLE = "states: a, b\nobservations: 0..2\ntable p(x | k) {\nk 0 1 2\na 0.7 0.3 0\nb 0.2 0.8 0\n}\n"


def verified(spec, solution, folder):
    solution.certificate().save(folder / "proof.json")
    return decidsl.verify(folder / "proof.json", spec)


def test_the_least_favourable_ratio_is_clipped_where_huber_has_it():
    """His constant c makes (1 - eps) * sum(max(p0, p1 / c)) equal to 1."""
    solution = decidsl.load(SPECS / "huber_test.dec").solve()
    edges = np.concatenate([[-np.inf], np.arange(-40, 61) / 10, [np.inf]])
    healthy, ill = (np.diff(stats.norm.cdf(edges, mean)) for mean in (0, 2))
    clip = optimize.brentq(lambda c: 0.95 * np.maximum(healthy, ill / c).sum() - 1, 1, 100)
    first, second = (np.array(each["probabilities"]) for each in solution.to_dict()["least_favourable"])
    assert first == pytest.approx(0.95 * np.maximum(healthy, ill / clip), rel=1e-6)
    assert second / first == pytest.approx(np.clip(ill / healthy, 1 / clip, clip), rel=1e-6)
    assert f"clipped to lie between {1 / clip:.3g} and {clip:.3g}" in " ".join(str(solution).split())


@pytest.mark.parametrize("kind", SETS)
@pytest.mark.parametrize("shape", ["", "subject to d increasing in x"])
def test_on_fine_bins_it_meets_the_exported_program(kind, shape, tmp_path):
    spec = decidsl.loads(NORMALS.format(step=0.04, kind=kind) + "randomized\n" + shape)
    solution = spec.solve()
    problem = spec.to_cvxpy().problem
    assert solution.status == "optimal" and verified(spec, solution, tmp_path)
    assert float(solution.objective) == pytest.approx(problem.solve("HIGHS"), abs=2e-6)
    assert len(solution._answer.strategy.lots) <= 3


@pytest.mark.parametrize("kind", SETS)
@pytest.mark.parametrize("ending", ["lp", "mps"])
def test_a_partition_is_the_optimum_of_its_exported_file(kind, ending, tmp_path):
    (tmp_path / "s.dec").write_text(NORMALS.format(step=1, kind=kind))
    path = tmp_path / f"s.{ending}"
    assert status_of(command, ["export", str(tmp_path / "s.dec"), "-o", str(path)]) == 0
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("mip_rel_gap", 0.0)
    highs.readModel(str(path))
    highs.run()
    assert float(decidsl.load(tmp_path / "s.dec").solve().objective) == pytest.approx(
        highs.getObjectiveValue(), abs=1e-6
    )


def test_a_set_makes_an_observation_possible():
    text = TABLE + "interventions z: around p(x | k) by shift(if b then 1 else 0)\n"
    solution = decidsl.loads(text + "minimize max over z of (error(a) + 2 * error(b))").solve()
    assert list(solution.rule.predict({"x": [2]})) == ["b"]


def test_the_stated_table_need_not_lie_in_the_set(tmp_path):
    spec = decidsl.loads(
        TABLE + "interventions z: around p(x | k) by between(0.3, 0.4)\nminimize max over k, z of error"
    )
    solution = spec.solve()
    assert solution.objective == Fraction(7, 10) and verified(spec, solution, tmp_path)


def test_a_report_has_both_ends_and_each_quantifier_its_own_worst_case():
    spec = decidsl.loads(
        TABLE + "interventions z: around p(x | k) by total_variation(10%)\nminimize max over k, z of error\n"
        "report error(a) for all z\nreport max over z of error(a) - min over z of error(a)\n"
        "report max over z of (error(a) - error(a))\nreport max over z of (error(a) - error(a, nominal))"
    )
    reports = spec.evaluate("if x >= 1 then b else a").to_dict()["reports"]
    assert [report["value"] for report in reports] == [0.2, 0.4, 0.2, 0, 0.1]


def test_a_state_may_be_called_nominal():
    text = TABLE.replace("a, b", "nominal, b").replace("\na ", "\nnominal ")
    text += "interventions z: around p(x | k) by between(nominal - 0.1, nominal + 0.1)\n"
    assert decidsl.loads(
        text + "minimize max over z of (error(nominal) + error(b))"
    ).solve().objective == Fraction(7, 10)


def test_a_sweep_of_the_share_rises_in_a_line():
    sweep = decidsl.load(SPECS / "huber_test.dec").sweep({"outliers": "0, 5%, 10%"})
    values = sweep.to_frame()["objective"].tolist()
    healthy, ill = (np.append(0, stats.norm.cdf(np.arange(-40, 61) / 10, mean)) for mean in (0, 2))
    expected = [e + (1 - e) * (1 - np.interp((0.2 - e) / (1 - e), ill, healthy)) for e in (0, 0.05, 0.1)]
    assert values == pytest.approx(expected, rel=1e-6)


def test_limits_that_only_the_set_makes_conflict(tmp_path):
    text = (
        TABLE
        + "interventions z: around p(x | k) by contamination(10%)\nminimize error(a, nominal)\nrandomized\n"
    )
    spec = decidsl.loads(text + "subject to error(a) <= 0.3 for all z\nsubject to error(b) <= 0.3 for all z")
    solution = spec.solve()
    assert solution.status == "infeasible" and verified(spec, solution, tmp_path)
    assert solution.to_dict()["clash"]["constraints"] == [0, 1]


def test_a_plan_with_optional_observations(tmp_path):
    text = TABLE + "observations y: u, v\ntable p(y | k) {\nk u v\na 0.9 0.1\nb 0.3 0.7\n}\noptional x\n"
    text += "interventions z: around p(x | k) by total_variation(10%)\n"
    spec = decidsl.loads(text + "minimize max over k, z of (error + E(times(x)) / 20)")
    rows, second = np.array([[0.7, 0.3, 0], [0.2, 0.8, 0]]), np.array([[0.9, 0.1], [0.3, 0.7]])
    steps = [([d] * 3, 0) for d in (0, 1)] + [(rule, 1 / 20) for rule in product((0, 1), repeat=3)]

    def cost(k, plan):
        costs = sum(second[k, y] * ((np.array(rule) != k) + price) for y, (rule, price) in enumerate(plan))
        return worst_member("total_variation", 0.1, rows[k], costs) @ costs

    solution = spec.solve()
    assert float(solution.objective) == pytest.approx(
        min(max(cost(0, p), cost(1, p)) for p in product(steps, repeat=2))
    )
    assert verified(spec, solution, tmp_path) and str(solution)
    assert spec.to_cvxpy().problem.solve("HIGHS") == pytest.approx(float(solution.objective), abs=1e-6)


def test_a_rough_prior_goes_with_repeated_draws(tmp_path):
    text = (
        TABLE + "prior: a 0.5, b 0.5\ninterventions z: around p(k) by between(0.2, 0.8)\nrepeat x 2 times\n"
    )
    spec = decidsl.loads(text + "minimize max over z of error")
    counts = [stats.binom.pmf(range(3), 2, rate) for rate in (0.3, 0.8)]
    errors = [(counts[0] @ rule, counts[1] @ (1 - np.array(rule))) for rule in product((0, 1), repeat=3)]
    solution = spec.solve()
    assert float(solution.objective) == pytest.approx(min(0.8 * max(e) + 0.2 * min(e) for e in errors))
    assert verified(spec, solution, tmp_path) and str(solution)


def test_a_rough_prior_goes_with_fixed_batches(tmp_path):
    text = TABLE + "prior: a 0.5, b 0.5\ninterventions z: around p(k) by between(0.4, 0.7)\n"
    spec = decidsl.loads(
        text + "repeat x up to 3 times in 2 fixed batches\nminimize max over z of (error + E(times(x)) / 50)"
    )
    rates = np.array([0.3, 0.8])

    def decided(draws):
        """The cost in each state, if the plan decides a or b after so many draws."""
        return np.array([[0, 1], [1, 0]]) + draws / 50

    def observed(draws, later):
        """The costs of all plans that draw a batch, and go on in one of these ways at each count."""
        chances = [stats.binom.pmf(count, draws, rates) for count in range(draws + 1)]
        return [(np.array(ways) * chances).sum(axis=0) for ways in product(later, repeat=draws + 1)]

    costs = [*decided(0)]
    for first, second in (1, 1), (1, 2), (2, 1):
        costs += observed(first, [*decided(first), *observed(second, decided(first + second))])
    best = min(max(cost @ [0.4, 0.6], cost @ [0.6, 0.4]) for cost in costs)
    solution = spec.solve()
    assert float(solution.objective) == pytest.approx(best) and verified(spec, solution, tmp_path)


def test_a_precision_under_the_stated_table_with_a_safe_limit(tmp_path):
    text = TABLE + "prior: a 0.5, b 0.5\ninterventions z: around p(x | k) by contamination(10%)\n"
    spec = decidsl.loads(text + "maximize P(b | decide b, z = nominal)\nsubject to error(b) <= 0.3 for all z")
    solution = spec.solve()
    assert solution.objective == Fraction(8, 11) and verified(spec, solution, tmp_path) and str(solution)


def test_new_cases_get_the_set_around_their_own_counts():
    spec = decidsl.loads(
        TABLE + "interventions z: around p(x | k) by contamination(10%)\nminimize max over k, z of error"
    )
    score = spec.evaluate("if x >= 1 then b else a", data={"k": list("aaaabb"), "x": [0, 0, 0, 1, 1, 2]})
    assert score.objective == Fraction(9, 10) * Fraction(1, 4) + Fraction(1, 10)


@pytest.mark.parametrize("name", ["huber_test", "prior_in_intervals", "unsteady_gauge"])
def test_the_report_draws_them_over_the_stated_ones(name, tmp_path):
    decidsl.load(SPECS / f"{name}.dec").solve().save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert (
        "The least favourable distributions" in page
        and "Only the listed labels of `k` occur" in page.replace("<code>", "`").replace("</code>", "`")
    )


@pytest.mark.parametrize("kind", SETS)
def test_a_least_favourable_table_outside_its_set_is_rejected(kind, tmp_path):
    """It is the honest proof of a larger set, passed off as one of the smaller."""
    wider = kind.replace("4%", "8%").replace("3%", "6%").replace("0.8", "0.7").replace("(1)", "(2)")
    records = []
    for each in kind, wider:
        decidsl.loads(NORMALS.format(step=0.25, kind=each) + "randomized").solve().certificate().save(
            path := tmp_path / "proof.json"
        )
        records.append(json.loads(path.read_text()))
    narrow, forged = records
    forged["spec"] = narrow["spec"]
    for ours, theirs in zip(narrow["task"]["maxima"], forged["task"]["maxima"], strict=True):
        theirs["around"] = ours["around"] | {"listed": theirs["around"]["listed"]}
    path.write_text(json.dumps(forged))
    verdict = decidsl.verify(path)
    assert not verdict and "lies outside its set" in str(verdict)


def test_a_proof_for_another_set_is_not_the_specs(tmp_path):
    solution = decidsl.load(SPECS / "rounded_table.dec", params={"slack": "0.001"}).solve()
    verdict = verified(decidsl.load(SPECS / "rounded_table.dec"), solution, tmp_path)
    assert not verdict and "lacks the spec's set around p(weight | " in " ".join(str(verdict).split())


@pytest.mark.parametrize(
    ("name", "objective"),
    [
        ("contamination", Fraction(37, 100)),
        ("total-variation", Fraction(35, 100)),
        ("rough-prior", Fraction(316, 1000)),
        ("never", Fraction(4, 10)),
        ("band", None),
        ("shift", None),
        ("own-chances", None),
    ],
)
def test_a_frozen_certificate_still_verifies(name, objective):
    rule = FROZEN / "rule-3-never.json" if name == "never" else None
    verdict = decidsl.verify(FROZEN / f"certificate-3-{name}.json", rule=rule)
    assert verdict.valid and "is that of the spec's text" in str(verdict)
    assert verdict.objective == pytest.approx(verdict.bound if objective is None else objective, abs=1e-9)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("subject to d follows likelihoods", "infinitely many likelihoods"),
        ("subject to error(b, nominal) <= 0.5 with confidence 90%", "no counted cases"),
        (
            "interventions w: 0..1 continuous\nreport max over w of w * error(a, nominal)",
            "a table of numbers",
        ),
        ("repeat x up to 2 times", "not linear in the table"),
        ("observations y: continuous\ny ~ normal(if a then 0 else 1, 1)", "needs fixed cells"),
    ],
)
def test_what_it_does_not_go_with_is_refused(lines, words):
    with pytest.raises(decidsl.SpecError, match=words):
        decidsl.loads(
            f"{TABLE}interventions z: around p(x | k) by shift(1)\nminimize max over k, z of error\n{lines}"
        )


def test_a_proof_by_cases_sorts_no_points_that_the_checker_tells_apart(tmp_path):
    text = """
        states: a, b, c
        observations x: 0..3
        decisions: u, v
        counts p(x | k) {
          k 0 1 2 3
          a 2 0 8 8
          b 0 3 5 5
          c 1 0 0 8
        }
        table loss(k, d) {
          k u v
          a 0 5
          b 5 1
          c 4 1
        }
        interventions z: around p(x | k) by total_variation(if c then 0.05 else 0.3)
        maximize min over k, z of E(-loss)
        always decide u where x = 1
    """
    decidsl.loads(text).solve().certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json").valid


def test_a_set_is_proven_for_a_plan_that_makes_only_its_second_optional_observation(tmp_path):
    """y alone keeps both limits, with errors of 0.2 and 0.4, so x is never needed."""
    spec = decidsl.loads("""states k: a, b
observations x: 0, 1
observations y: 0, 1
x ~ binomial(1, if a then 0.1 else 0.9)
y ~ binomial(1, if a then 0.2 else 0.6)
optional x, y
interventions z: around p(x | k) by contamination(5%)
minimize max over k, z of E(times(x))
subject to P(decide b | a) <= 0.25 for all z
subject to P(decide a | b) <= 0.45 for all z
""")
    solution = spec.solve()
    solution.certificate().save(tmp_path / "proof.json")
    assert solution.objective == 0
    assert decidsl.verify(tmp_path / "proof.json", spec).valid


def test_ordered_intervals_take_probabilities_of_more_than_64_bits():
    """b must be in the interval from x = 1 on at most, and a then has 1 - exp(-0.6) + 0.04 < 0.5."""
    solution = decidsl.loads("""states k: a, b
decisions: intervals of k
observations x: bins 1, 3
x ~ poisson(if a then 0.6 else 1.8)
interventions z: around p(x | k) by total_variation(0.04)
subject to d increasing in x
maximize P(b in d | b, z = nominal)
subject to P(b in d | a) <= 0.5 for all z
""").solve()
    assert float(solution.objective) == pytest.approx(1 - math.exp(-1.8))


FIVE_POINTS = """states k: a, b
observations x: 0..4
table p(x | k) {
  k  0     1     2     3     4
  a  0.4   0.3   0.15  0.1   0.05
  b  0.05  0.1   0.2   0.25  0.4
}
"""


def test_a_forbidden_decision_is_not_said_to_be_made_at_random():
    goal = "minimize error(a)\nsubject to error(b) <= 45%\nnever decide b where x = 3\nrandomized"
    solution = decidsl.loads(FIVE_POINTS + goal).solve()
    assert list(solution.lots) == ["2"] and "x <= 3" not in str(solution)


def test_many_cases_on_few_points_are_settled_by_listing():
    """The two errors add up to 1 - 0.55 at least, and each can grow by 0.1."""
    goal = """interventions z: around p(x | k) by total_variation(0.1)
minimize max over z of abs(error(a) - error(b))
subject to min over z of P(decide a | a) >= 0.7
subject to max over k, z of error <= 0.3
"""
    assert decidsl.loads(FIVE_POINTS + goal).solve().status == "infeasible"
