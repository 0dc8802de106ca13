"""`never` and `always` narrow the strategies of every space, even where no observation can occur."""

import json
import os
import random
import warnings
from fractions import Fraction
from itertools import pairwise, product

import numpy as np
import pandas as pd
import pytest

import decidsl

SEEDS = range(int(os.environ.get("DECIDSL_TEST_SEEDS", 15)))
SHAPES = {
    "": "",
    "increasing": "subject to d increasing in x",
    "cuts": "subject to d has at most 2 cuts in x",
    "follows": "subject to d follows likelihoods",
}
LABELS = "a", "c", "b"


def has_shape(shape, choice, counts):
    if shape == "follows":  # each decision takes one run of the ratio, and equal ratios decide alike
        ranked = sorted({(Fraction(b, a + b), d) for a, b, d in zip(*counts, choice, strict=True) if a + b})
        runs = [d for i, (_, d) in enumerate(ranked) if not i or ranked[i - 1][1] != d]
        return len(runs) == len(set(runs)) and len(ranked) == len(dict(ranked))
    if shape == "cuts":
        return sum(a != b for a, b in pairwise(choice)) <= 2
    return not shape or list(choice) == sorted(choice)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_optimum_is_that_of_enumeration(seed, tmp_path):
    rng = random.Random(seed)
    shape = list(SHAPES)[seed % 4]
    unseen = rng.sample(range(6), 2)
    counts = [[0 if x in unseen else rng.randint(1, 9) for x in range(6)] for _ in "ab"]
    banned, start, forced, at = rng.randrange(3), rng.randrange(6), rng.randrange(3), rng.randrange(6)
    otherwise = rng.choice([None, 0, 1, 2])
    if at >= start and forced == banned:
        forced = (forced + 1) % 3
    spec = decidsl.loads(f"""
        states: a, b
        observations: 0..5
        decisions: {", ".join(LABELS)}
        counts p(x | k) {{
          k 0 1 2 3 4 5
          a {" ".join(map(str, counts[0]))}
          b {" ".join(map(str, counts[1]))}
        }}
        minimize error(a) + undecided(a) / 3 + undecided(b) / 3
        subject to error(b) <= 0.3
        never decide {LABELS[banned]} where x >= {start}
        always decide {LABELS[forced]} where x = {at}
        {SHAPES[shape]}
        {"" if otherwise is None else f"otherwise decide {LABELS[otherwise]}"}
    """)

    def rate(state, choice, decision):
        return Fraction(
            sum(n for n, d in zip(counts[state], choice, strict=True) if d == decision), sum(counts[state])
        )

    costs = [
        rate(0, choice, 2) + (rate(0, choice, 1) + rate(1, choice, 1)) / 3
        for choice in product(range(3), repeat=6)
        if banned not in choice[start:] and choice[at] == forced
        if has_shape(shape, choice, counts) and rate(1, choice, 0) <= Fraction(3, 10)
    ]
    solution = spec.solve()
    assert solution.objective == min(costs, default=None)
    assert str(solution)
    solution.certificate().save(tmp_path / "proof.json")
    if not costs:
        assert solution.status == "infeasible" and decidsl.verify(tmp_path / "proof.json", spec)
        return
    solution.rule.save(tmp_path / "rule.json")
    assert decidsl.verify(tmp_path / "proof.json", spec, tmp_path / "rule.json")
    assert spec.evaluate(solution.rule).kept
    made = decided(decidsl.load_rule(tmp_path / "rule.json"), {"x": list(range(9))})
    assert made[at] == LABELS[forced] and LABELS[banned] not in made[start:]
    if otherwise is not None and not shape:
        free = [x for x in unseen if x != at and (x < start or otherwise != banned)]
        assert {made[x] for x in free} <= {LABELS[otherwise]}


def decided(rule, cases):
    with warnings.catch_warnings(action="ignore"):
        return list(rule.predict(cases))


def made_up(rows, sites=1):
    rng = np.random.default_rng(0)
    ill = rng.random(rows) < 0.4
    columns = {"t": rng.normal(60 + 25 * ill, 15).round(3), "u": rng.normal(ill, 1).round(4)}
    return pd.DataFrame(
        {"k": np.where(ill, "ill", "well"), "site": rng.integers(sites, size=rows), **columns}
    )


@pytest.mark.parametrize("bins", ["distinct", "between"])
def test_its_threshold_is_an_edge_though_no_case_lies_there(bins):
    cases = made_up(40)
    spec = decidsl.loads(
        f"""
        states: well, ill
        observations t: bins {bins}
        samples p(t | k) from "cases"
        minimize error(well) + error(ill)
        subject to d increasing in t
        never decide well where t >= 52
        """,
        data={"cases": cases},
    )
    solution = spec.solve()
    well, ill = (cases.t[cases.k == k] for k in ("well", "ill"))
    best = min((well >= cut).mean() + (ill < cut).mean() for cut in [*cases.t[cases.t < 52], 52])
    assert float(solution.objective) == pytest.approx(best)
    assert decided(solution.rule, {"t": [52, 52.0001, 500]}) == ["ill"] * 3


@pytest.mark.parametrize(
    ("axes", "shape"),
    [
        ("observations site\nobservations t: bins distinct\nsamples p(site, t | k)", "increasing in t"),
        (
            "observations t: bins distinct\nobservations u: bins distinct\nsamples p(t, u | k)",
            "has at most 2 cuts in t, u",
        ),
    ],
)
def test_it_holds_between_the_cells_that_occur(axes, shape, tmp_path):
    text = f"""
        states: well, ill
        {axes} from "cases"
        minimize error(well) + error(ill)
        subject to d {shape}
        never decide well where t >= 52
        otherwise decide well
    """
    spec = decidsl.loads(text, data={"cases": made_up(1500, sites=50)})
    assert len(spec._loaded.task.observations) == 1
    solution = spec.solve()
    grid = pd.DataFrame(product(range(50), [52, 53.3, 70, 900], [-9, 0, 0.5, 9]), columns=["site", "t", "u"])
    assert set(decided(solution.rule, grid)) == {"ill"}
    solution.certificate().save(tmp_path / "proof.json")
    solution.rule.save(tmp_path / "rule.json")
    assert decidsl.verify(tmp_path / "proof.json", spec, tmp_path / "rule.json")


def test_a_plan_cannot_stop_early_for_a_forbidden_decision(tmp_path):
    text = """
        states rate: 0.2, 0.6
        observations: 0, 1
        decisions: drop, pursue
        x ~ binomial(1, rate)
        minimize E(times(x) | rate = 0.2) + E(times(x) | rate = 0.6)
        subject to P(decide pursue | rate = 0.2) <= 0.2
        subject to P(decide pursue | rate = 0.6) >= 0.6
        repeat x in batches of 1, 2
        never decide pursue where times(x) < 3
    """
    spec = decidsl.loads(text)
    solution = spec.solve()
    # Dropping after one failure pursues with 0.6 at best, if it pursues after every success.
    assert solution.objective == (1 + 2 * Fraction(1, 5)) + (1 + 2 * Fraction(3, 5))
    assert decidsl.loads(text.replace("never", "# never")).solve().objective == 2
    solution.certificate().save(tmp_path / "proof.json")
    solution.rule.save(tmp_path / "rule.json")
    assert decidsl.verify(tmp_path / "proof.json", spec, tmp_path / "rule.json")


def test_on_a_continuous_observation_it_moves_the_edge(tmp_path):
    from scipy.stats import norm

    spec = decidsl.loads("""
        states: a, b
        observations: continuous
        x ~ normal(if a then 0 else 2, 1)
        minimize error(a) + error(b)
        never decide a where x >= 0.5
    """)
    solution = spec.solve()
    assert float(solution.objective) == pytest.approx(norm.sf(0.5) + norm.cdf(-1.5))
    assert solution.status == "optimal" and str(solution)
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", spec)


TABLE = "states: a, b\nobservations: 0..2\ntable p(x | k) {\nk 0 1 2\na 0.7 0.3 0\nb 0.4 0.6 0\n}\n"


def test_evaluate_calls_it_broken_where_nothing_can_occur():
    spec = decidsl.loads(TABLE + "minimize error(a) + error(b)\nnever decide b where x = 2")
    assert not spec.evaluate("if x >= 1 then b else a").kept
    assert spec.evaluate("if x = 1 then b else a").kept


def test_it_never_gives_way_in_a_conflict():
    text = "minimize error(a)\nsubject to error(b) <= 0.1\nnever decide b where x = 0"
    solution = decidsl.loads(TABLE + text).solve()
    assert solution.to_dict()["clash"]["nearest"]["partition"] == [{"constraint": 0, "limit": 0.4}]
    assert "that obeys line 10 keeps the limit `error(b)`" in " ".join(str(solution).split())


def test_it_goes_with_confidence():
    spec = decidsl.loads(
        """
        states: well, ill
        observations t: bins distinct
        samples p(t | k) from "cases"
        minimize error(well)
        subject to error(ill) <= 30% with confidence 90%
        subject to d increasing in t
        never decide well where t >= 60
        """,
        data={"cases": made_up(600)},
    )
    rule = spec.solve().rule
    assert decided(rule, {"t": [59, 60]}) == ["well", "ill"]
    assert spec.validate().to_dict()
    assert (
        spec.evaluate(rule, data=made_up(300), confidence=0.9).to_dict()["constraints"][1]["verdict"]
        == "kept"
    )


RAW = {"k": ["a", "a", "a", "b", "b", "b"], "x": [1, 2, 3, 4, 8, 9], "y": [1, 2, 3, 4, 5, 6]}


@pytest.mark.parametrize("bins", ["distinct", "between"])
@pytest.mark.parametrize("region", ["x >= 50", "(x >= 6 and x < 7)"])
def test_a_scored_rule_is_checked_between_and_beyond_the_cases(bins, region):
    text = f"""
        states: a, b
        observations x: bins {bins}
        samples p(x | k) from "cases"
        minimize error(a)
        never decide a where x >= 5
    """
    spec = decidsl.loads(text, data={"cases": RAW})
    assert spec.evaluate("if x < 5 then a else b").kept
    assert not spec.evaluate(f"if x < 5 or {region} then a else b").kept


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("never decide b where x < 1 or x >= 4", 4.5),
        ("never decide a where x < 0 or x >= 3", -1),
        ("never decide a where x > 1", 1.5),
    ],
)
def test_a_saved_cut_off_does_not_break_a_line_at_a_value_that_is_no_label(line, value):
    text = f"""
        states: a, b
        observations x: 0..3
        x ~ binomial(3, if a then 0.2 else 0.8)
        minimize error(a) + error(b)
        subject to d increasing in x
        {line}
    """
    with pytest.warns(UserWarning, match="not a label"):
        assert decidsl.loads(text).solve().rule.predict({"x": [0, 3, value]}) == ["a", "b", None]


def test_a_rule_of_cuts_with_an_otherwise_that_is_forbidden_somewhere_is_its_certificates(tmp_path):
    text = """
        states: a, b
        observations x: 0, 1, missing
        observations y: u, v
        decisions: a, m, b
        samples p(x, y | k) from "cases"
        minimize P(not decide a | a)
        subject to P(decide a | b) <= 10%
        subject to d has at most 1 cut in x
        otherwise decide b
        never decide b where x = 0
    """
    solution = decidsl.loads(
        text, data={"cases": {"k": [*"aabb"], "x": [0, 0, 1, 1], "y": [*"uvuv"]}}
    ).solve()
    solution.certificate().save(tmp_path / "proof.json")
    assert decidsl.verify(tmp_path / "proof.json", rule=solution.rule).valid


@pytest.mark.parametrize(
    ("line", "may_abstain"),
    [
        ("", True),
        ("never decide a where x = 2", True),
        ("never decide a where x = 2\nnever decide c where x >= 1", False),
        ("always decide b where x = 2", False),
        ("subject to P(decide b | x = 2) >= 1", False),
    ],
)
def test_a_rule_is_verified_only_if_it_decides_where_the_spec_settles_it(line, may_abstain, tmp_path):
    spec = decidsl.loads(
        "states: a, b\ndecisions: a, b, c\nobservations: 0..2\n"
        f"table p(x | k) {{\nk 0 1 2\na 0.7 0.3 0\nb 0.1 0.9 0\n}}\n"
        f"maximize P(decide a | a) + P(decide b | b)\n{line}"
    )
    solution, proof, rule = spec.solve(), tmp_path / "proof.json", tmp_path / "rule.json"
    solution.certificate().save(proof)
    solution.rule.save(rule)
    assert decidsl.verify(proof, spec, rule)
    rule.write_text(json.dumps(json.loads(rule.read_text()) | {"strategy": ["a", "b", None]}))
    verdict = decidsl.verify(proof, spec, rule)
    assert verdict.valid == may_abstain != ("decides differently at `2`" in str(verdict))
