"""Tasks over continuous ranges, against SciPy on fine grids and an enumeration of the rules."""

import os
import random
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import optimize, stats

import decidsl

SEEDS = range(int(os.environ.get("DECIDSL_TEST_SEEDS", 5)))
RATES = np.linspace(0, 1, 4001)
COIN = "states q: 0..1 continuous\nobservations: 0..{n}\nx ~ binomial({n}, q)\ndecisions: {decisions}\n"


def proven(text, tmp_path, **options):
    spec = decidsl.loads(text)
    solution = spec.solve(**options)
    solution.certificate().save(tmp_path / "proof.json")
    verdict = decidsl.verify(tmp_path / "proof.json", spec)
    assert verdict.valid, str(verdict)
    assert verdict.objective == solution.objective
    return solution


def chances(solution, labels):
    """By observation and decision."""
    entries = ({own: 1} if isinstance(own, str) else own for own in solution.to_dict()["strategy"])
    return np.array([[float(Fraction(lot.get(label, 0))) for label in labels] for lot in entries])


def binomials(n, rates=RATES):
    return stats.binom.pmf(np.arange(n + 1), n, rates[:, None])


def drawn(seed):
    """A spec's head, and p(x | q) on the fine grid."""
    edges, head = np.array([-np.inf, 0.5, 1, 2, np.inf]), "states q: 0..1 continuous\nobservations: "
    mean = 0.5 + 2 * RATES[:, None]
    families = {
        "0..3\nx ~ binomial(3, q)": binomials(3),
        "0..3\nx ~ binomial(3, 0.1 + 3 * q * (1 - q) * q)": binomials(3, 0.1 + 3 * RATES**2 * (1 - RATES)),
        "bins 0.5, 1, 2\nx ~ normal(3 * q, 0.5 + q^2)": np.diff(
            stats.norm.cdf(edges, 3 * RATES[:, None], 0.5 + RATES[:, None] ** 2)
        ),
        "bins 0.5, 1, 2\nx ~ exponential(mean = 0.5 + 2 * q)": np.diff(stats.expon.cdf(edges, scale=mean)),
        "bins 0.5, 1, 2\nx ~ uniform(0, 0.5 + 2 * q)": np.diff(stats.uniform.cdf(edges, scale=mean)),
        "bins 1, 2, 3\nx ~ poisson(4 * q)": np.diff(stats.poisson.cdf([-1, 0, 1, 2, 99], 4 * RATES[:, None])),
        "bins 1, 2, 4\nx ~ negative_binomial(2, 0.2 + 0.7 * q)": np.diff(
            stats.nbinom.cdf([-1, 0, 1, 3, 999], 2, 0.2 + 0.7 * RATES[:, None])
        ),
    }
    family = sorted(families)[seed % len(families)]
    return head + family, families[family]


@pytest.mark.parametrize("seed", SEEDS)
def test_no_value_of_a_fine_grid_is_worse_and_no_rule_is_better(seed, tmp_path):
    rng, randomized = random.Random(seed), bool(seed % 2)
    head, table = drawn(seed)
    labels = [str(own / 10) for own in sorted(rng.sample(range(1, 10), 3))]
    apart = np.array(list(map(float, labels))) - RATES[:, None]
    loss, losses = rng.choice(
        [("(d - q)^2", apart**2), ("abs(d - q)", abs(apart)), ("q * (d - q)^4", RATES[:, None] * apart**4)]
    )
    end, bound = rng.choice([0.25, 0.5, 0.75]), rng.randrange(11, 70, 2) / 100
    solution = proven(
        f"{head}\ndecisions: {', '.join(labels)}\nminimize max over q of E({loss})\n"
        f"subject to P(decide {labels[1]}) <= {bound} for all q where q < {end}",
        tmp_path,
        randomized=randomized,
    )

    def quantities(rule):
        return ((table @ rule) * losses).sum(axis=1).max(), (table @ rule)[end >= RATES, 1].max()

    worst, size = quantities(chances(solution, labels))
    [limit] = solution.to_dict()["constraints"]
    assert solution.status == "optimal"
    assert worst - 1e-12 <= solution.objective <= worst + 1e-6
    assert size - 1e-12 <= limit["value"] <= min(bound, size + 1e-6)
    if randomized:
        rows = (table[:, :, None] * losses[:, None, :]).reshape(len(RATES), -1)[::4]
        limited = np.kron(table[end >= RATES][::4], [0, 1, 0])
        best = optimize.linprog(
            [0] * 12 + [1],
            np.block([[rows, -np.ones((len(rows), 1))], [limited, np.zeros((len(limited), 1))]]),
            [0] * len(rows) + [bound] * len(limited),
            np.hstack([np.kron(np.eye(4), np.ones(3)), np.zeros((4, 1))]),
            np.ones(4),
        ).fun
    else:
        every = (quantities(np.eye(3)[list(rule)]) for rule in product(range(3), repeat=4))
        best = min(worst for worst, size in every if size <= bound + 1e-12)
    assert float(solution.objective) == pytest.approx(best, rel=3e-5)


def test_a_region_of_two_axes(tmp_path):
    solution = proven(
        "states p: 0..1 continuous\nstates q: 0..1 continuous\nobservations u: 0..1\nobservations v: 0..2\n"
        "u ~ binomial(1, p)\nv ~ binomial(2, q)\ndecisions: -0.6, 0.5\n"
        "minimize max over p, q where p + 2 * q <= 2.5 and not q < p / 4 of E((d - p + q)^2)",
        tmp_path,
    )
    p, q = (own.ravel() for own in np.meshgrid(RATES[::10], RATES[::10]))
    p, q = (own[(p + 2 * q <= 2.5 + 1e-9) & (q >= p / 4 - 1e-9)] for own in (p, q))
    table = (binomials(1, p)[:, :, None] * binomials(2, q)[:, None, :]).reshape(-1, 6)
    risks = (
        (table * (np.array(rule) - (p - q)[:, None]) ** 2).sum(axis=1).max()
        for rule in product([-0.6, 0.5], repeat=6)
    )
    assert float(solution.objective) == pytest.approx(min(risks), rel=1e-4)


def test_a_limit_that_is_touched_between_any_two_halvings_is_kept(tmp_path):
    """3q(1 - q)^2 peaks at q = 1/3, with 4/9."""
    text = (
        COIN.format(n=3, decisions="no, yes")
        + "maximize P(decide yes | q = 0.2)\nsubject to P(decide yes) <= {} for all q"
    )
    solution = proven(text.format("4/9"), tmp_path)
    assert solution.partition["yes"] == ["1"]
    assert solution.to_dict()["constraints"][0]["at"] == {"q": "1/3"}
    assert proven(text.format("4/9 - 1e-11"), tmp_path).objective == 0


def test_a_limit_that_is_touched_at_an_irrational_value_is_kept(tmp_path):
    limit = "subject to E(if decide yes then 1 - (2 * q^2 - 1)^2 else 0) <= 1 for all q"
    text = COIN.format(n=1, decisions="no, yes") + f"maximize P(decide yes | q = 0.5)\n{limit}"
    assert proven(text, tmp_path).objective == 1


def test_an_unbiased_estimate_is_the_share_of_heads(tmp_path):
    text = (
        COIN.format(n=4, decisions="0..1 step 1/8")
        + "randomized\nminimize E((d - q)^2 | q = 0.5)\nsubject to E(d) = q for all q"
    )
    solution = proven(text, tmp_path, randomized=True)
    assert solution.objective == Fraction(1, 16)
    assert solution.to_dict()["strategy"] == ["0", "0.25", "0.5", "0.75", "1"]


def test_the_most_powerful_unbiased_test_is_two_sided(tmp_path):
    """Only the extreme counts reject, each with the chance 0.05 / (2 / 16)."""
    limits = "subject to P(decide yes | q = 0.5) <= 5%\nsubject to P(decide yes) >= 5% for all q"
    text = COIN.format(n=4, decisions="no, yes") + f"maximize P(decide yes | q = 0.8)\n{limits}"
    solution = proven(text, tmp_path, randomized=True)
    assert (solution.status, solution.objective) == ("optimal", Fraction(2, 5) * Fraction(4**4 + 1, 5**4))
    said = solution.to_dict()
    assert "binds on both sides of q = 0.5" in said["explanation"] and "0.4999" not in said["explanation"]
    assert [limit["price"] for limit in said["constraints"]] == [None, None]


def test_a_rounded_law_that_touches_its_limit_is_not_called_infeasible():
    """Beyond 0.7 lies 0.3^(1 / m), which is exactly 0.09 at m = 0.5."""
    solution = decidsl.loads(
        "states m: 0.25..0.5 continuous\nobservations: bins 0.7\ndecisions: no, yes\n"
        "x ~ exponential(mean = m * 0.7 / log(1 / 0.3))\nmaximize P(decide yes | m = 0.4)\n"
        "subject to P(decide yes) <= 0.09 for all m"
    ).solve()
    assert solution.bound >= 0.3 ** (1 / 0.4) - 1e-12


def test_a_root_may_start_at_0():
    spec = decidsl.loads(
        "states v: 0..4 continuous\nobservations: bins 1\ndecisions: no, yes\nx ~ normal(v^0.25, 1)\n"
        "minimize max over v of P(decide no)"
    )
    assert float(spec.evaluate("if x >= 1 then yes else no").objective) == pytest.approx(
        stats.norm.cdf(1), abs=1e-4
    )


def test_a_worst_case_that_is_only_approached_counts():
    """The estimate 0.5 is further than 0.25 off only below q = 0.25 and above 0.75, and not at them."""
    spec = decidsl.loads(
        COIN.format(n=2, decisions="0.25, 0.5, 0.75")
        + "minimize max over q of P(abs(d - q) > 0.25 and x = 1)"
    )
    score = spec.evaluate("if x = 1 then 0.5 else 0.25")
    assert score.objective == 2 * Fraction(1, 4) * Fraction(3, 4)
    assert "The worst case is just beside q = 0." in str(score)


def test_evaluate_finds_the_peak_that_scipys_search_misses():
    """Barnard's test for 3 of 24 against 40 of 126: all the tables whose statistic is at least as large."""
    rule = (
        "if (126 * u - 24 * v)^2 * 43 * 107 >= (126 * 3 - 24 * 40)^2 * (u + v) * (150 - u - v) "
        "and u + v > 0 and u + v < 150 then differ else same"
    )
    spec = decidsl.loads(
        "states q: 0..1 continuous\nobservations u: 0..24\nobservations v: 0..126\ndecisions: same, differ\n"
        "u ~ binomial(24, q)\nv ~ binomial(126, q)\nminimize max over q of P(decide differ)"
    )
    u, v = np.ogrid[:25, :127]
    extreme = ((126 * u - 24 * v) ** 2 * 43 * 107 >= 582**2 * (u + v) * (150 - u - v)) & ((u + v) % 150 > 0)
    sizes = ((binomials(24) @ extreme) * binomials(126)).sum(axis=1)
    score = spec.evaluate(rule).to_dict()
    assert sizes.max() <= score["objective"] <= sizes.max() + 1e-5
    assert round(score["objective"], 3) == 0.070
    place = float(score["objectives"][0]["at"]["q"])
    assert min(place, 1 - place) == pytest.approx(RATES[sizes[:2001].argmax()], abs=1e-3)


FEVER = """states: well, sick
interventions share: 0.05..0.6 continuous
observations: 0..2
table p(x | k) {
  k     0    1    2
  well  0.7  0.2  0.1
  sick  0.1  0.3  0.6
}
prior: sick share, well 1 - share
"""
SHARES, WELL, SICK = (
    np.linspace(0.05, 0.6, 5501)[:, None],
    np.array([0.7, 0.2, 0.1]),
    np.array([0.1, 0.3, 0.6]),
)
RULES = np.array(list(product([0, 1], repeat=3)))


def test_regret(tmp_path):
    errors = (1 - SHARES) * (RULES @ WELL) + SHARES * ((1 - RULES) @ SICK)
    best = (errors - errors.min(axis=1, keepdims=True)).max(axis=0).min()
    solution = proven(FEVER + "minimize max over share of (error - least(error))", tmp_path)
    assert float(solution.objective) == pytest.approx(best, rel=1e-9)


def test_a_conditional_probability_is_read_at_its_worst(tmp_path):
    goal = "minimize error(sick and share = 0.5)\nsubject to P(sick | decide sick) >= 20% for all share\n"
    solution = proven(
        FEVER + goal + "report P(decide sick) for all share\nreport P(well | decide well) for all share",
        tmp_path,
    ).to_dict()
    assert solution["strategy"] == ["well", "well", "sick"]
    assert solution["constraints"][0]["at"] == {"share": "0.05"}
    assert solution["constraints"][0]["value"] == pytest.approx(0.05 * 0.6 / (0.05 * 0.6 + 0.95 * 0.1))
    assert [own["value"] for own in solution["reports"]] == pytest.approx(
        [0.125, 0.4, 0.36 / 0.6, 0.855 / 0.875]
    )


def test_then_chooses_among_the_ties(tmp_path):
    labels = [0.1, 0.3, 0.5, 0.7, 0.9]
    rules = np.array(list(product(labels, repeat=3)))
    risks = (binomials(2)[:, None, :] * (rules - RATES[:, None, None]) ** 2).sum(axis=2)
    ties = risks.max(axis=0) <= risks.max(axis=0).min() + 1e-9
    goals = "minimize max over q of E((d - q)^2)\nthen minimize E(d | q = 0.5)"
    solution = proven(COIN.format(n=2, decisions=", ".join(map(str, labels))) + goals, tmp_path)
    assert solution.status == "optimal"
    assert solution.to_dict()["then"][0]["value"] == pytest.approx((rules[ties] @ [0.25, 0.5, 0.25]).min())


def test_the_nearest_limits_can_be_kept_over_the_whole_range(tmp_path):
    text = COIN.format(n=5, decisions="no, yes") + (
        "maximize P(decide yes | q = 0.43)\nsubject to P(decide yes) <= {} for all q\n"
        "subject to P(decide yes | q = 0.43) >= {}"
    )
    solution = proven(text.format(0.3, 0.4), tmp_path)
    assert solution.status == "infeasible"
    for kind, nearest in solution.to_dict()["clash"]["nearest"].items():
        bounds = dict(enumerate([0.3, 0.4])) | {own["constraint"]: own["limit"] for own in nearest}
        moved = decidsl.loads(text.format(bounds[0] + 1e-7, bounds[1] - 1e-7))
        assert moved.solve(randomized=kind == "randomized").objective is not None


def test_a_plans_expected_sample_at_its_worst(tmp_path):
    text = (
        "states q: 0..1 continuous\nobservations: 0, 1\ndecisions: low, high\nx ~ binomial(1, q)\n"
        "repeat x up to 3 times\nminimize max over q of E(times(x))\n"
        "subject to P(decide high) <= 0.104 for all q where q <= 0.2\n"
        "subject to P(decide low) <= 0.104 for all q where q >= 0.8"
    )
    # Only the majority of three keeps both limits. It needs the third draw if the first two differ.
    solution = proven(text, tmp_path)
    assert solution.objective == Fraction(5, 2)
    solution.save_report(tmp_path / "report.html")
    assert "Over the range" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_observation_that_can_occur_only_between_the_listed_values_gets_a_decision():
    solution = decidsl.loads(
        "states m: 0..1 continuous\nobservations: bins 0.23, 0.27\ndecisions: no, yes\n"
        "x ~ uniform(m, m + 0.01)\nminimize max over m of P(decide yes)"
    ).solve()
    assert solution.rule.predict([{"x": 0.25}]) == ["no"]


def test_the_exported_model_says_that_it_is_at_listed_values():
    spec = decidsl.loads(COIN.format(n=4, decisions="0..1 step 1/6") + "minimize max over q of E((d - q)^2)")
    with pytest.warns(UserWarning, match="values of q that solving ended with"):
        model = spec.to_cvxpy()
    assert model.problem.solve("HIGHS") == pytest.approx(1 / 36)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("minimize P(decide no | q = 1.5)", "1.5 is outside the range of `q`"),
        ("minimize max over q where q > 1 of P(decide no)", "no value of `q` meets"),
        ("minimize max over q where q^2 < 0.5 of P(decide no)", "only be compared linearly"),
        ("minimize max over q of (P(decide no) + max over q of P(decide yes))", "inside another"),
        ("minimize max over q of P(x = 1 | decide no)", "cannot be proven"),
        ("minimize max over q of P(decide no)\nsubject to d follows likelihoods", "infinitely many"),
        ("minimize max over q of E(if decide no then q^2000 else 0)", "too many degrees"),
        ("minimize max over q of E(if decide no then 1 / (q - 1/3)^2 else 100)", "divides by zero|no bound"),
    ],
)
def test_errors(lines, message):
    with pytest.raises(decidsl.SpecError, match=message):
        decidsl.loads(COIN.format(n=3, decisions="no, yes") + lines).evaluate("if x > 1 then yes else no")


def test_the_words_speak_of_what_the_spec_names():
    text = (
        "states rate: 0..1 continuous\nobservations: 0, 1\ndecisions: drop, pursue\nx ~ binomial(1, rate)\n"
    )
    text += (
        "repeat x up to 3 times\nminimize P(decide drop | rate = 0.7)\nreport P(decide drop) for all rate\n"
    )
    spec = decidsl.loads(text + "subject to P(decide pursue) <= 30% for all rate where rate <= 0.3")
    assert "p(seen | rate = 0.7) / p(seen | rate = 0.3)" in str(spec.solve())
    assert "least P(decide drop)" in str(spec) and "greatest P(decide drop)" in str(spec)


def test_chances_of_repeated_draws_that_add_up_to_one_are_seen_to(tmp_path):
    """Only a plan that always says yes keeps the limit, and it does so with no room at any value."""
    spec = decidsl.loads("""
        states m: 0..1 continuous
        decisions: no, yes
        observations x: bins 0.3, 0.7
        x ~ normal(m, 1)
        repeat x 3 times
        minimize P(decide yes | m = 0)
        subject to P(decide yes) >= 1 for all m
    """)
    solution = spec.solve()
    assert (solution.status, solution.objective) == ("optimal", 1)
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec)


def test_a_margin_on_one_limit_may_push_the_optimum_past_another():
    """A design is found, and a grid of the range, which only relaxes the task, allows hardly any better."""
    text = """
        states k: a, b
        prior k: a 1/4, b 3/4
        interventions z: 0..0.8 {}
        let q = (if a then 1/5 else 3/5) + z * (1 - z) * (if a then 1/2 else -1/4)
        observations x: bins 0.4
        observations y: 0, 1
        x ~ weibull(shape = 2, scale = 2 * q)
        y ~ binomial(1, q)
        optional x, y
        randomized
        never decide b where times(x) < 1
        minimize E(times(x) | a, z = 0)
        subject to P(decide b | a) <= 0.3093 for all z
        subject to P(decide a | b) <= 0.5243 for all z
        subject to P(b | decide b) >= 0.8343 for all z
    """
    whole, grid = (decidsl.loads(text.format(how)).solve() for how in ("continuous", "step 0.05"))
    assert whole.status == "optimal" and 0 <= whole.objective - grid.objective < 1e-6
