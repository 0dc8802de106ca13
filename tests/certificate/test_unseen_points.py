"""What `verify --rule` accepts and says at an observation that cannot occur."""

import json

import pytest

import decidsl

TASK = """states k: a, b
observations x: {axis}
table p(x | k) {{
  k {labels}
  a 0.8 0.2 0
  b 0.2 0.8 0
}}
minimize error(a)
subject to error(b) <= 0.2
"""
LABELS = TASK.format(axis="p, q, r", labels="p q r")
BINS = TASK.format(axis="bins 1, missing", labels='"<1" ">=1" missing')
ORDER, OTHERWISE = "subject to d increasing in x\n", "otherwise decide a\n"


def verdict(text, folder, strategy=None):
    spec, proof, rule = decidsl.loads(text), folder / "proof.json", folder / "rule.json"
    solution = spec.solve()
    solution.certificate().save(proof)
    solution.rule.save(rule)
    assert decidsl.verify(proof, spec, rule)
    if strategy:
        rule.write_text(json.dumps(json.loads(rule.read_text()) | {"strategy": strategy}))
    return str(decidsl.verify(proof, spec, rule))


@pytest.mark.parametrize(
    ("lines", "last"),
    [
        (ORDER + OTHERWISE, "a"),
        (ORDER, None),
        ("subject to d has at most 1 cut in x\n" + OTHERWISE, "a"),
        ("never decide a where x = q\n" + OTHERWISE, None),
    ],
)
def test_a_rule_must_keep_what_an_order_cuts_or_otherwise_settle(lines, last, tmp_path):
    assert "it decides differently at `r`" in verdict(LABELS + lines, tmp_path, ["a", "b", last])


def test_the_verdict_says_where_the_rule_decides_nothing(tmp_path):
    assert "At `r`, which cannot, it decides nothing." in verdict(LABELS, tmp_path)


@pytest.mark.parametrize("decision", "ab")
def test_every_output_has_otherwise_at_an_unseen_missing(decision, tmp_path):
    text = f"{BINS}subject to d has at most 1 cut in x\notherwise decide {decision}"
    solution, said = decidsl.loads(text).solve(), verdict(text, tmp_path)
    assert (
        solution.rule.predict({"x": [0, 1, None]}) == solution.to_dict()["strategy"] == ["a", "b", decision]
    )
    assert "missing" in solution.partition[decision]
    departs = f"At `missing`, which cannot, it decides {decision}, by `otherwise`." in said
    assert departs != (f"{decision} for x missing" in said)
