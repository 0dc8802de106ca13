"""A saved plan in use. All data here are made up."""

import json
import os
import pickle
from pathlib import Path

import numpy as np
import pytest

import decidsl
from decidsl import SpecError, load_rule
from decidsl.rules.apply import apply_rule
from decidsl.rules.stored import parse_rule, rule_json
from tests.test_frozen import upgraded

ROOT = Path(__file__).parents[2]
FROZEN = {name: ROOT / f"tests/frozen/rule-2-{name}.json" for name in ("batches", "remembered", "optional")}
CASES = 300 * int(os.environ.get("DECIDSL_TEST_SEEDS", "3"))
DRAWS = """states rate: 0.2, 0.6
observations y: 0, 1
decisions: drop, pursue
y ~ binomial(1, rate)
repeat y {}
randomized
minimize E(times(y) | rate = 0.2)
subject to P(decide pursue | rate = 0.2) <= 0.15
subject to P(decide drop | rate = 0.6) <= 0.2"""


def saved(solution, folder):
    solution.rule.save(folder / "plan.json")
    return load_rule(folder / "plan.json")


def assert_near(sample, mean):
    assert abs(sample.mean() - mean) <= 4 * sample.std() / len(sample) ** 0.5 + 1e-12


@pytest.mark.filterwarnings("ignore:.*after the plan had stopped")
@pytest.mark.parametrize("form", ["up to 8 times", "in batches of 2, 3, 3", "up to 8 times in 2 batches"])
def test_simulated_draws_give_the_stated_figures(form, tmp_path):
    solution, random = decidsl.loads(DRAWS.format(form)).solve(), np.random.default_rng(1)
    rule = saved(solution, tmp_path)
    for rate, stated in zip((0.2, 0.6), solution.to_dict()["rates"], strict=True):
        rows = {
            "case": np.arange(CASES).repeat(9),
            "y": np.where(np.arange(9 * CASES) % 9, random.random(9 * CASES) < rate, np.nan),
        }
        steps = np.array(rule.predict(rows, key="case", seed=3)).reshape(CASES, 9)
        sizes = (steps == "observe y").sum(axis=1)  # the first row of a case is empty, and has its first step
        assert_near(steps[:, -1] == "pursue", stated["decisions"]["pursue"])
        assert_near(sizes, stated["expected_times"]["y"])
        assert sizes.max() == stated["greatest_times"]["y"]
        for case in range(10):  # one at a time, it draws the same random choices
            draws = rows["y"][9 * case + 1 :][: sizes[case]].astype(int)
            assert rule.next({"y": draws}, key=case, seed=3) == steps[case, -1]


def test_simulated_tests_give_the_stated_figures(tmp_path):
    solution, random = (
        decidsl.load(ROOT / "specs/cascade.dec").solve(randomized=True),
        np.random.default_rng(2),
    )
    rule, labels = saved(solution, tmp_path), solution.to_dict()["observations"]
    families = (
        [[0.75, 0.2, 0.05], [0.85, 0.15], [0.995, 0.005]],
        [[0.04, 0.36, 0.6], [0.1, 0.9], [0.02, 0.98]],
    )
    for family, stated in zip(families, solution.to_dict()["rates"], strict=True):
        truth = {
            name: random.choice(own, 4 * CASES, p=p)
            for (name, own), p in zip(labels.items(), family, strict=True)
        }
        seen = {name: np.full(4 * CASES, "", dtype=object) for name in labels}
        for _ in range(4):
            steps = np.array(rule.predict({**seen, "id": np.arange(4 * CASES)}, key="id"))
            seen = {
                name: np.where(steps == f"observe {name}", truth[name], own) for name, own in seen.items()
            }
        assert_near(steps == "ill", stated["decisions"]["ill"])
        for name, own in seen.items():
            assert_near(own != "", stated["expected_times"][name])


@pytest.mark.parametrize("name", FROZEN)
def test_frozen_plans_open_whole(name):
    text = FROZEN[name].read_text(encoding="utf-8")
    assert json.loads(rule_json(parse_rule(name, text))) == upgraded(text)
    assert str(pickle.loads(pickle.dumps(load_rule(FROZEN[name])))).startswith("Observe")


def test_next():
    rule = load_rule(FROZEN["remembered"])  # 11, and with 3 responses 17 more, of which 3 are needed
    first = [1, 0, 1, 1] + [0] * 7
    assert [(step, step.times) for step in (rule.next({"response": first[:n]}) for n in (0, 3, 11))] == [
        ("observe response", n) for n in (11, 8, 17)
    ]
    assert [rule.next({"response": first + [1] * n + [0] * (17 - n)}).decision for n in (2, 3)] == [
        "drop",
        "pursue",
    ]
    with pytest.warns(UserWarning, match="2 draws came after the plan had stopped"):
        assert rule.next({"response": [0] * 11 + [1, 1]}) == "drop"
    tests = load_rule(FROZEN["optional"])
    assert tests.next({}).observe == "blood" and tests.next({"Blood": "low", "scan": None}) == "healthy"
    with pytest.raises(SpecError, match="neither a key nor a seed"):
        tests.next({"blood": "high", "scan": "shadow"}), tests.next({"blood": "raised", "scan": "shadow"})


@pytest.mark.parametrize(
    ("name", "seen", "message"),
    [
        ("remembered", {"respons": [1]}, "`respons` is not an observation"),
        ("remembered", {"response": 3}, "must be a list of its draws"),
        ("remembered", {"response": [1, 2]}, "`2` is not a label"),
        ("remembered", [1, 0], "must be a dict"),
        ("optional", {"blood": "hihg"}, "`hihg` is not a label"),
        ("optional", {"blood": ["low"]}, "one value and not a list"),
    ],
)
def test_what_cannot_have_been_seen_is_an_error(name, seen, message):
    with pytest.raises(SpecError, match=message):
        load_rule(FROZEN[name]).next(seen)


def test_apply_follows_each_case_from_what_is_seen_first(tmp_path):
    text = "states: a, b\nobservations site: north, south\nobservations y: good, bad\n"
    text += "table p(site | k) {\nk north south\na 0.99 0.5\nb 0.01 0.5\n}\n".replace(
        "0.99 0.5", "0.5 0.5"
    ).replace("0.01 0.5", "0.01 0.99")
    text += "table p(y | k) {\nk good bad\na 0.9 0.1\nb 0.1 0.9\n}\nrepeat y up to 1 times\n"
    rule = decidsl.loads(text + "minimize sum over k of (10 * error + E(times(y)))").solve().rule

    def applied(rows, key="lot"):
        (tmp_path / "rows.csv").write_text("lot,site,y\n" + rows)
        done = apply_rule(rule._policy, tmp_path / "rows.csv", 0, key)
        assert not any("--key" in str(warning) for warning in done.warnings)
        return [line.split(",")[-1] for line in done.csv.decode().splitlines()[1:]], [
            (w.line, w.message) for w in done.warnings
        ]

    steps, warnings = applied("1,south,\n2,north,\n3,,\n1,,bad\n1,south,good\n4,east,good\n")
    assert steps == ["observe y", "a", "observe site", "b", "b", ""]
    assert warnings == [
        (6, "1 draw came after the plan had stopped, and changed nothing"),
        (7, "1 of 6 rows got no decision; in the first, `east` is not a label of `site`"),
    ]
    with pytest.raises(SpecError, match="3:2: error: `site` is not as in the first row"):
        applied("1,south,\n2,north,\n", key=None)
    with pytest.raises(SpecError, match="2:3: error: `fair` is not a label"):
        applied("1,south,fair\n")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"repeat": "defect"', '"repeat": "defekt"', "`defekt` is not one of `observations`"),
        ('"remembers": false', '"optional": []', "either `repeat` or `optional`"),
        ('"times": 40', '"times": 41', "point 1 of the plan observes what cannot come next"),
        ('"times": 40', '"times": 1e99', "`times` from 1 up"),
        ('"times": 40', '"times": 99999999999', "too many"),
        ("[[40, 0]]", "[[39, 1]]", "point 3 of the plan is listed twice"),
        ("[[40, 0]]", "[[40, -1]]", "a list of 2 counts"),
        ("[[40, 0]]", "[[20, 0], [20, 0]]", "more batches than"),
        ('"do": "accept"', '"do": [{"chance": "1/2", "do": "accept"}]', "add up to exactly 1"),
        ('"do": "accept"', '"do": []', "add up to exactly 1"),
        ('{"seen": {}', '{"seen": {"defect": [[1, 1]]}', "how to start"),
    ],
)
def test_a_damaged_plan_is_refused(old, new, message):
    with pytest.raises(SpecError, match=message):
        parse_rule("plan.json", FROZEN["batches"].read_text(encoding="utf-8").replace(old, new, 1))


def test_a_plan_of_optional_observations_needs_a_start_too():
    record = json.loads((ROOT / "tests/frozen/rule-2-plan-optional.json").read_text(encoding="utf-8"))
    record["plan"] = [point for point in record["plan"] if point["seen"]]
    with pytest.raises(SpecError, match="how to start"):
        parse_rule("plan.json", json.dumps(record))


def test_verify_holds_the_plan_against_its_certificate(tmp_path):
    solution = decidsl.load(ROOT / "specs/cascade.dec").solve()
    solution.certificate().save(proof := tmp_path / "proof.json")
    assert decidsl.verify(proof, rule=saved(solution, tmp_path)).valid
    record = json.loads((tmp_path / "plan.json").read_text())
    *others, last = record["plan"]
    changed = last | {"do": "ill" if last["do"] == "healthy" else "healthy"}
    for edit in ({"plan": others}, {"plan": [*others, changed]}, {"decisions": ["ill", "healthy"]}):
        (tmp_path / "other.json").write_text(json.dumps(record | edit))
        assert "the rule is not the certificate's" in str(decidsl.verify(proof, rule=tmp_path / "other.json"))
    for other in FROZEN["batches"], ROOT / "tests/frozen/rule-1.json":
        assert not decidsl.verify(proof, rule=other)
    assert not decidsl.verify(ROOT / "tests/frozen/certificate-1-lots.json", rule=FROZEN["batches"])


def test_what_has_no_meaning_for_a_plan_says_so():
    spec = decidsl.load(ROOT / "specs/cascade.dec")
    solution = spec.solve()
    for attempt in (
        solution.rule.to_sql,
        spec.validate,
        lambda: solution.partition,
        lambda: spec.evaluate("if blood = low then healthy else ill"),
    ):
        with pytest.raises(SpecError, match="a plan"):
            attempt()
    with pytest.raises(SpecError, match="no plan"):
        load_rule(ROOT / "tests/frozen/rule-1.json").next({})
