"""An answer as plain data, for `--json`. Its keys are a public contract."""

import math
import sys
from fractions import Fraction
from typing import Any

from decidsl.base import numerals
from decidsl.explain.advice import Alternative
from decidsl.explain.duals import line_prices
from decidsl.explain.reasons import Explanation
from decidsl.model.answer import Answer, Conflict, Nearest
from decidsl.model.expression import Expression, evaluate
from decidsl.model.forms import (
    Value,
)
from decidsl.model.groups import group_policy
from decidsl.model.membership import on_sets
from decidsl.model.spaces import Form
from decidsl.model.strategy import Strategy
from decidsl.model.task import Quantity, Reading, Task
from decidsl.present.boxes import box_rows
from decidsl.present.plan_data import plan_rates_data, plan_records
from decidsl.present.rough import rough_data
from decidsl.present.sentences.advice import line_for, value_in
from decidsl.present.sentences.answer import sentences


def solution_data(
    task: Task, answer: Answer, explanation: Explanation, strategy: bool = True
) -> dict[str, Any]:
    def value(expression: Expression) -> Fraction | None:
        if expression.is_constant:
            return expression.constant
        return None if answer.rates is None else evaluate(expression, answer.rates)

    def entry(quantity: Quantity, **others: Fraction | None) -> dict[str, Any]:
        reading = (
            Reading(value(quantity.expression)) if answer.rates is None else quantity.reading(answer.rates)
        )
        return {
            "name": quantity.name,
            "at": dict(quantity.at + reading.worst_at),
            **_quantities(value=reading.value, **others),
        }

    lines = (
        line for line in line_prices(task, explanation.prices) if task.limits[line.limits[0]].quantity.at
    )
    of_line = {position: {"line_price": line.price} for line in lines for position in line.limits}
    first, *later = task.objectives
    bounds: list[Fraction | None] = [None] * len(task.objectives)
    for position, proof in enumerate(answer.proofs):
        bounds[position] = None if proof.bound is None else task.objectives[position].sign * proof.bound
    relaxation = answer.relaxation
    if task.ranged and relaxation and relaxation.cost != value(first.cost):
        relaxation = None  # it keeps the limits at the listed values only
    return {
        "status": answer.status,
        "randomized": task.randomized,
        **_quantities(
            objective=value(first.quantity.expression),
            bound=bounds[0],
            relaxation=first.sign * relaxation.cost if relaxation and relaxation.settled else None,
        ),
        "then": [entry(each.quantity, bound=bound) for each, bound in zip(later, bounds[1:], strict=True)],
        "observations": {axis.name: list(axis.labels) for axis in task.observations[bool(task.sets) :]},
        **(_strategy(task, answer, explanation) if strategy else {}),
        **(
            {"rates": answer.plan and answer.rates and plan_rates_data(task, answer.plan, answer.rates)}
            if task.plans
            else {}
        ),
        "constraints": [
            entry(
                limit.quantity,
                limit=value(limit.bound) if limit.stated is None else limit.stated,
                price=explanation.prices[position],
                **of_line.get(position, {}),
            )
            | {"operator": limit.operator}
            for position, limit in enumerate(task.limits)
        ],
        "reports": [entry(quantity) for quantity in task.reports],
        **({"least_favourable": rough_data(explanation.rough)} if explanation.rough else {}),
        **({"form": _form(task.shape)} if isinstance(task.shape, Form) else {}),
        "clash": answer.conflict and _conflict(answer.conflict),
        "simple": _simple(task, explanation.advice.usable),
        "explanation": "\n".join(sentences(task, answer, explanation)),
    }


def _quantities(**quantities: Fraction | None) -> dict[str, Any]:
    """The quantities as floats. One that no float can hold is given again under `exact`, as a ratio."""
    exact = {
        key: numerals.ratio(quantity)
        for key, quantity in quantities.items()
        if quantity and not sys.float_info.min <= abs(quantity) <= sys.float_info.max
    }
    floats = {key: numerals.float_or_none(quantity) for key, quantity in quantities.items()}
    return {**floats, "exact": exact} if exact else floats


def _simple(task: Task, other: Alternative | None) -> dict[str, Any] | None:
    if other is None:
        return None
    return {**_quantities(objective=value_in(other)), "line": line_for(task, other.restriction)}


def _strategy(task: Task, answer: Answer, explanation: Explanation) -> dict[str, Any]:
    if task.plans:
        return {"strategy": None, "plan": plan_records(task, explanation)}
    if task.order.cells and answer.strategy:
        boxes = box_rows(group_policy(task, answer.strategy))
        finite = [{k: str(v) if v in (-math.inf, math.inf) else v for k, v in box.items()} for box in boxes]
        return {"strategy": _entries(task, answer.strategy), "boxes": finite}
    return {"strategy": answer.strategy and _entries(*on_sets(task, answer.strategy))}


def _entries(task: Task, strategy: Strategy) -> list[str | dict[str, str]]:
    labels = task.decisions.labels
    lots = [
        {label: numerals.ratio(chance) for label, chance in zip(labels, lot, strict=True) if chance}
        for lot in strategy.lots
    ]
    return [labels[c] if c < len(labels) else dict(lots[c - len(labels)]) for c in strategy.choice.tolist()]


def _conflict(conflict: Conflict) -> dict[str, Any]:
    """The conflict as data. It names limits by their position in `constraints`."""

    def moved(nearest: Nearest | None) -> list[dict[str, Any]] | None:
        if nearest is None:
            return None
        return [{"constraint": i, **_quantities(limit=bound)} for i, bound in sorted(nearest.bounds.items())]

    return {
        "constraints": list(conflict.limits),
        "randomized_is_enough": conflict.excess is None,
        "nearest": {"randomized": moved(conflict.randomized), "partition": moved(conflict.deterministic)},
    }


def _form(form: Form) -> dict[str, Any] | None:
    """The fitted form as data. JSON has no infinities, so those are text, as labels are."""

    def plain(value: Value) -> float | str:
        return numerals.to_float(value) if isinstance(value, Fraction) else str(value)

    if not form.fitted:
        return None
    cut_offs = [
        {"name": each.name, "axis": each.axis, "value": plain(each.value)}
        | {"above" if each.above_low else "from": plain(each.low), "to": plain(each.high)}
        for each in form.fitted.ranges
    ]
    return {"rule": form.line(), "cut_offs": cut_offs}
