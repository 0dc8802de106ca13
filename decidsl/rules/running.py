"""A policy on the rows of a sheet, for `predict` and `apply` alike."""

from decidsl.data.sheet import Sheet
from decidsl.model.policy import Policy
from decidsl.rules.following import follow
from decidsl.rules.rows import Application, decide


def run(policy: Policy, sheet: Sheet, seed: int | None, key: str | None) -> Application:
    """Applies the policy: a rule decides all rows at a time, and a plan is followed case by case."""
    if policy.is_plan:
        return follow(policy, sheet, seed, key)
    decided = decide(policy, sheet, seed, key)
    return Application(decided, policy.decisions, decided.left)
