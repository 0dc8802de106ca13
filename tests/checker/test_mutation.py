"""Every check in the checker is needed: without it, some edited certificate here gets another verdict."""

import json
from functools import cache
from pathlib import Path

import pytest

from tests.checker.mutation import FOLDER, REFUSALS, all_checks, edited, outcome, watching

CASES = json.loads(REFUSALS.read_text(encoding="utf-8"))


def wrong_verdicts(cases):
    verdicts = ((outcome(edited(sample, edits)), reason) for sample, edits, reason in cases)
    return [(verdict, reason) for verdict, reason in verdicts if verdict != reason]


@cache
def cases_by_check():
    cases = {}
    for case in CASES:
        with watching() as failed:
            outcome(edited(*case[:2]))
        cases.setdefault(failed[0] if failed else None, []).append(case)
    return cases


def test_each_edit_is_refused_for_its_reason():
    assert not wrong_verdicts(CASES)
    assert not [reason for *_, reason in CASES if reason.startswith(("accepted", "crashed"))]


@pytest.mark.parametrize("check", all_checks(), ids=lambda c: f"{Path(c[0]).relative_to(FOLDER)}:{c[1]}")
def test_that_fails_without_any_one_check(check):
    cases = cases_by_check().get(check, [])
    with watching(removed=check):
        assert wrong_verdicts(cases), "run `python -m tests.checker.mutation`"
