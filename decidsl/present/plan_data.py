"""A plan and its rates as plain data, for `--json`."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from decidsl.base import numerals
from decidsl.explain.plans.power import ConditionalPower
from decidsl.explain.plans.quantities import quantities_of
from decidsl.explain.reasons import Explanation
from decidsl.model.expression import Rates
from decidsl.model.plan import Plan
from decidsl.model.policy import UNSEEN, Counts, Point, Policy
from decidsl.model.task import Task
from decidsl.rules.stored_plans import step_record


def plan_records(task: Task, explanation: Explanation) -> list[dict[str, Any]] | None:
    """A record for each point that the plan can reach. None if there is no plan."""
    if not (policy := explanation.policy):
        return None
    powers = _powers(task, policy, explanation.power) if explanation.power else {}
    return [
        {**_seen(policy, point), "batches": policy.moves_to(point), "do": step_record(policy, step)}
        | ({"conditional_power": powers[point]} if point in powers else {})
        for point, step in policy.steps.items()
    ]


def plan_rates_data(task: Task, plan: Plan, rates: Rates) -> list[dict[str, Any]]:
    def floats(names: Sequence[str], values: Sequence[Fraction]) -> dict[str, float]:
        return dict(zip(names, map(numerals.to_float, values), strict=True))

    names = [task.observations[axis].name for axis in plan.plans.axes]
    return [
        {
            "given": dict(measure.given),
            "cases": measure.cases,
            "decisions": floats(task.decisions.labels, quantities.decisions),
            "expected_times": floats(names, quantities.expected),
            "greatest_times": dict(zip(names, quantities.greatest, strict=True)),
        }
        for m, measure in enumerate(task.measures.each)
        if measure.weighting is None
        for quantities in [quantities_of(plan, rates[m])]
    ]


def _seen(policy: Policy, point: Point) -> dict[str, Any]:
    pairs = zip(policy.observations, point.labels, strict=True)
    seen: dict[str, Any] = {axis.name: axis.labels[label] for axis, label in pairs if label != UNSEEN}
    for axis, counts in zip(policy.drawn, policy.by_axis(point.totals), strict=True):
        seen[axis.name] = dict(zip(axis.labels, counts or (0,) * len(axis), strict=True))
    if not policy.remembers:
        return {"seen": seen}
    return {"seen": seen, "by_batch": [_batch(policy, counts) for counts in point.counts]}


def _batch(policy: Policy, counts: Counts) -> dict[str, Any]:
    """A batch's counts by label; for several axes, by their names first."""
    pairs = zip(policy.drawn, policy.by_axis(counts), strict=True)
    by_name = {axis.name: dict(zip(axis.labels, axis_counts, strict=True)) for axis, axis_counts in pairs}
    return by_name if len(by_name) > 1 else by_name[policy.drawn[0].name]


def _powers(task: Task, policy: Policy, power: ConditionalPower) -> dict[Point, dict[str, Any]]:
    names = [task.measures.each[m].name for m in power.states]
    decision = policy.decisions[power.decision]
    return {
        point: {
            "decide": decision,
            "given": {name: p for name, p in zip(names, row, strict=True) if not math.isnan(p)},
        }
        for point, row in zip(power.points, power.chances.tolist(), strict=True)
    }
