"""Whatever a rule file holds, reading it ends in a rule or in a located error."""

import json
import os
import random
from pathlib import Path

import pytest

from decidsl import Rule, SpecError, load_rule, loads, verify
from decidsl.rules.stored import parse_rule, read_rule, rule_json
from tests.test_frozen import upgraded

TEXT = (Path(__file__).parents[1] / "frozen/rule-1.json").read_text()
ROUNDS = int(os.environ.get("DECIDSL_TEST_ROUNDS", 1))
WIDE = [{"name": f"a{i}", "column": "c", "labels": list("0123456789")} for i in range(14)]


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        (TEXT, "", 1, "not JSON"),
        (TEXT, "[1]", 1, "this is not a saved rule"),
        (TEXT, "[" * 200_000, 1, "nested too deeply"),
        ('"version": 1', '"version": 4, "new": 0', 3, "has version 4, and this decidsl reads up to 3"),
        ('"version": 1', '"version": true', 3, "a whole number"),
        ('"version": 1', '"version": ' + "9" * 5000, 1, "too long"),
        ('"version": 1', '"version": 1, "version": 1', 3, "given twice"),
        ('"otherwise": "retest"', '"otherwise": "retset"', 5, "not one of `decisions`"),
        ('"otherwise"', '"otherwize"', 5, "does not belong"),
        ('"retest", "fail"]', '"1", "1.0"]', 4, "listed twice"),
        ('"retest", "fail"]', '"\\ud800"]', 4, "not text"),
        ('"observations": [', f'"observations": [{json.dumps(WIDE)[1:-1]},', 6, "too many observations"),
        ('"name": "gap"', '"name": "line"', 8, "two axes"),
        ('"1/3", "12"', '"12", "12"', 8, "above the one before"),
        ('"1/3", "12"', '"1e-999999999"', 8, "not a number"),
        ('"1/3", "12"', '"1/0"', 8, "not a number"),
        ('"1/3", "12"', f'"{"9" * 200_000}"', 8, "too many bits"),
        ('"12"],', '"12"], "float32": {"11.9": 2},', 8, "no float32 of a value across an edge"),
        ('"12"],', '"12"], "float32": {"11.999999": 0},', 8, "no float32 of a value across an edge"),
        ('"1/3", "12"', "0.1", 8, "text in quotes"),
        ('"2/3"', '"0.667"', 10, "add up to exactly 1"),
        ('"2/3", "fail": "1/3"', '"2", "fail": "-1"', 10, "at least 0"),
        ("[4,", "[3,", 10, "the axes give 15 observations, and `strategy` has only 14"),
        ("[4,", f"[{10**30},", 10, "has more"),
        ("[4,", "[-4,", 10, "a run is"),
        ("[4,", "[4 4,", 16, "not JSON"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_located(old, new, line, message):
    with pytest.raises(SpecError) as caught:
        parse_rule("r.json", TEXT.replace(old, new))
    [fault] = caught.value.diagnostics
    assert (fault.file, fault.line) == ("r.json", line)
    assert message in fault.message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_rule_saved_on_windows_is_the_same(encoding, tmp_path):
    (tmp_path / "r.json").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert json.loads(rule_json(read_rule(tmp_path / "r.json"))) == upgraded(TEXT)


def test_a_huge_file_is_refused(tmp_path, monkeypatch):
    (tmp_path / "r.json").write_text(TEXT)
    monkeypatch.setenv("DECIDSL_MAX_SPEC_BYTES", "100")
    with pytest.raises(SpecError, match="too many bytes"):
        load_rule(tmp_path / "r.json")


def mutated(value, rng):
    odd = [None, True, 0, -1, 10**30, 1.5, "", " ", "missing", "pass", "1", "1/3", "<1", "\0", "\x1b", [], {}]
    if not isinstance(value, list | dict) or not value or rng.random() < 0.08:
        return rng.choice([*odd, [rng.choice(odd)], [2, rng.choice(odd)], {"pass": rng.choice(odd)}])
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = mutated(value[key], rng)
    return value


def test_fuzz():
    rng, read = random.Random(0), 0
    for _ in range(1500 * ROUNDS):
        text = json.dumps(mutated(json.loads(TEXT), rng), indent=1)
        if rng.random() < 0.2:
            cut = rng.randrange(len(text))
            text = text[:cut] + rng.choice(['"', "", "[", "9", "\\", "é"]) + text[cut + rng.randrange(3) :]
        try:
            saved = parse_rule("r.json", text)
        except SpecError as caught:
            assert 1 <= caught.diagnostics[0].line <= text.count("\n") + 1
            continue
        read += 1
        rule = Rule(policy := saved.policy)
        assert str(rule).replace("\n", "").isprintable()
        assert rule_json(parse_rule("again", rule_json(saved))) == rule_json(saved)
        columns = {axis.column: ["north", "1", "", "<1"] for axis in policy.observations}
        assert set(rule.predict(columns)) <= {*policy.decisions, None}
    assert read > 20


def test_roundings_are_saved_and_cannot_move_an_edge(tmp_path):
    text = 'states: a, b\nobservations: bins distinct\nsamples p(k, x) from "c"\nminimize error'
    solution = loads(text, data={"c": {"k": ["a", "b"], "x": [0.1, 0.7]}}).solve()
    solution.rule.save(path := tmp_path / "rule.json")
    solution.certificate().save(proof := tmp_path / "proof.json")
    assert '"float32": {"0.699999988079071": 1}' in path.read_text()
    assert load_rule(path).predict([0.699999988079071, 0.69999999]) == ["b", "a"]
    assert verify(proof, rule=path).valid
    path.write_text(path.read_text().replace('"0.699999988079071": 1', '"0.7": 0'))
    assert not verify(proof, rule=path).valid
