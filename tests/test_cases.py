"""The worked cases in tests/cases, against the answers in its expected.json.

Those answers come from enumeration and a rational simplex. An answer in quotes is exact, and `strategy`
is listed only where the optimal partition is unique.
"""

import json
from fractions import Fraction
from pathlib import Path

import pytest

import decidsl

CASES = Path(__file__).parent / "cases"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
SOLVED = [
    (name, mode) for name, case in EXPECTED.items() for mode in ("partition", "randomized") if mode in case
]
REFUSED = [name for name, case in EXPECTED.items() if case["group"] == "refused"]


def test_every_case_has_an_answer():
    assert {path.relative_to(CASES).with_suffix("").as_posix() for path in CASES.rglob("*.dec")} == {
        *EXPECTED
    }


@pytest.mark.parametrize(("name", "mode"), SOLVED)
def test_answer_and_proof(name, mode, tmp_path):
    case = EXPECTED[name]
    spec = decidsl.load(CASES / f"{name}.dec")
    solution = spec.solve(randomized=mode == "randomized")

    assert solution.status == ("infeasible" if case[mode] == "infeasible" else "optimal")
    if isinstance(case[mode], float):
        assert float(solution.objective) == pytest.approx(case[mode], rel=1e-9, abs=0)
    elif case[mode] != "infeasible":
        assert solution.objective == Fraction(case[mode])
    if mode == "partition" and "strategy" in case:
        assert solution.to_dict()["strategy"] == case["strategy"]

    solution.certificate().save(tmp_path / "proof.json")
    verdict = decidsl.verify(tmp_path / "proof.json", spec=spec)
    assert verdict.valid
    assert verdict.objective == verdict.bound == solution.objective


@pytest.mark.parametrize("name", REFUSED)
def test_refusal(name):
    case = EXPECTED[name]
    with pytest.raises(decidsl.SpecError) as refusal:
        decidsl.load(CASES / f"{name}.dec").solve()

    said = [f"{d.message} {d.hint or ''}" for d in refusal.value.diagnostics if d.line == case["line"]]
    assert said, f"nothing is said about line {case['line']}"
    for word in case["words"]:
        assert word in " ".join(said)
