"""A rule as rows of plain data: one for each box, with its ends as numbers."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from decidsl.base.numerals import to_float
from decidsl.model.policy import Policy, rule_runs
from decidsl.model.runs import Run


def box_rows(policy: Policy) -> Iterator[dict[str, Any]]:
    """A row for each box of the rule, with its sides and its decision.

    An axis with edges has `NAME_from` and `NAME_below`, both None for `missing`. Any other has its label.

    A randomized rule also has each decision's probability, and no `decision` where it decides at random.
    """
    turned = _with_edges_last(policy)
    lots = policy.table.runs
    for labels, run, choice in rule_runs(turned):
        leading = [Run(axis, n, n + 1) for axis, n in zip(turned.observations, labels, strict=False)]
        is_sure = choice < len(policy.decisions)
        outcome: dict[str, Any] = {"decision": policy.decisions[choice] if is_sure else None}
        if lots.lots:
            chances = zip(policy.decisions, lots.lot(choice), strict=True)
            outcome |= {f"P(decide {label})": float(chance) for label, chance in chances}
        singles = (
            [Run(run.axis, n, n + 1) for n in range(run.start, run.stop)] if run.axis.edges is None else []
        )
        for last in singles or [run]:
            sides = {key: value for each in (*leading, last) for key, value in _side(each).items()}
            yield {f"{key} (observed)" if key in outcome else key: v for key, v in sides.items()} | outcome


def _side(run: Run) -> dict[str, Any]:
    axis = run.axis
    if axis.edges is None:
        return {axis.name: axis.labels[run.start]}
    keys = f"{axis.name}_from", f"{axis.name}_below"
    if run.start == axis.missing:
        return dict.fromkeys(keys)
    low = to_float(axis.edges[run.start - 1]) if run.start else -math.inf
    high = to_float(axis.edges[run.stop - 1]) if run.stop <= len(axis.edges) else math.inf
    return dict(zip(keys, (low, high), strict=True))


def _with_edges_last(policy: Policy) -> Policy:
    """Moves the axes with edges to the end, so that a group's boxes end only at its own cut-offs."""
    axes = policy.observations
    order = sorted(range(len(axes)), key=lambda number: axes[number].edges is not None)
    if order == list(range(len(axes))):
        return policy
    strategy = replace(policy.table.runs, choice=np.transpose(policy.table.grid, order).ravel())
    turned = tuple(axes[number] for number in order)
    return Policy.at_once(turned, policy.missing_spellings, policy.decisions, strategy, policy.otherwise)
