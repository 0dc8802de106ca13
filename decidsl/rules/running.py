"""A policy on the rows of a sheet, for `predict` and `apply` alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from decidsl.data.sheet import Sheet
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices
from decidsl.rules.following import follow, step_labels
from decidsl.rules.rows import Decided, decide


@dataclass(frozen=True, eq=False)
class Run:
    decided: Decided
    labels: Sequence[str]  # of the numbers in `decided`
    undecided: Indices  # the rows for which the policy itself has no step
    late: Sequence[int] = ()  # draws that came after a plan had stopped


def run(policy: Policy, sheet: Sheet, seed: int | None, key: str | None) -> Run:
    """A rule decides all rows at a time, and a plan is followed case by case."""
    if not policy.is_plan:
        decided = decide(policy, sheet, seed, key)
        return Run(decided, policy.decisions, decided.left)
    followed = follow(policy, sheet, seed, key)
    return Run(followed.decided, step_labels(policy), followed.silent, followed.late)
