"""From a task's strategy to its policy. A rule keeps only the edges at which it changes its decision."""

from dataclasses import replace

import numpy as np

from decidsl.model.axes import Axis, by_value, with_edges
from decidsl.model.forbidden import fallback
from decidsl.model.forms import Branch, Compare, edges_along, tests_of
from decidsl.model.groups import group_policy
from decidsl.model.membership import on_sets
from decidsl.model.plan import Plan
from decidsl.model.policy import Policy, plan_policy
from decidsl.model.rationals import Indices, Rationals
from decidsl.model.spaces import Form
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import grounded, ordered_axes


def policy_of(task: Task, strategy: Strategy) -> Policy:
    task, strategy = on_sets(task, strategy)
    return replace(_policy(task, strategy), sets=task.decisions.sets.kind if task.decisions.sets else None)


def _policy(task: Task, strategy: Strategy) -> Policy:
    if isinstance(strategy, Plan):
        return plan_policy(task, strategy)
    if isinstance(task.shape, Form) and task.shape.fitted:
        return _form_policy(task, task.shape.rule)
    return (
        group_policy(task, strategy, reads_cases=True) if task.order.cells else _rule_policy(task, strategy)
    )


def _form_policy(task: Task, rule: Branch) -> Policy:
    """The policy of a form. It keeps every edge of the form, even one at which nothing changes."""
    compared = {test.axis for test in tests_of(rule) if isinstance(test, Compare)}
    at = task.objectives[0].quantity.span
    axes = []
    for axis in task.observations:
        if axis.values is not None and axis.name in compared - task.provenance.exact_labels:
            values = Rationals(axis.values.numerators[axis.in_order()], axis.values.denominator)
            axis = replace(with_edges(axis, Rationals.of(edges_along(rule, axis.name), at)), sampled=values)
        if axis.edges is not None:
            axis = replace(
                with_edges(axis, axis.edges), float32=axis.roundings_beside(np.arange(len(axis.edges)))
            )
        axes.append(axis)
    decisions = tuple(task.decisions.labels)
    return Policy.in_form(tuple(axes), task.provenance.missing_spellings, decisions, rule, fallback(task))


def _rule_policy(task: Task, strategy: Strategy) -> Policy:
    axes = list(task.observations)
    shaped = ordered_axes(task)
    grid = grounded(task, strategy).reshape([len(axis) for axis in axes])
    for number, axis in enumerate(axes):
        if (
            number in shaped
            and axis.name not in task.provenance.exact_labels
            and (rising := by_value(axis)) is not None
        ):
            assert axis.values is not None
            values = Rationals(axis.values.numerators[rising], axis.values.denominator)
            edges = Rationals(values.numerators[1:], values.denominator)
            grid = _slices(grid, number, rising, axis)
            axis = replace(with_edges(axis, edges), sampled=values)
        if axis.edges is not None:
            cuts = deciding_edges(grid, number, axis)
            grid = _slices(grid, number, np.append(0, cuts + 1), axis)
            edges = Rationals(axis.edges.numerators[cuts], axis.edges.denominator)
            axis = replace(with_edges(axis, edges), float32=axis.roundings_beside(cuts))
        axes[number] = axis
    return Policy.at_once(
        tuple(axes),
        task.provenance.missing_spellings,
        tuple(task.decisions.labels),
        replace(strategy, choice=grid.ravel()),
        fallback(task),
    )


def deciding_edges(grid: Indices, number: int, axis: Axis) -> Indices:
    """The positions of the axis's edges at which some choice changes. It is axis `number` of the grid."""
    slices = np.moveaxis(grid, number, 0)[axis.in_order()]
    return np.flatnonzero((slices[1:] != slices[:-1]).any(axis=tuple(range(1, grid.ndim))))


def _slices(grid: Indices, number: int, positions: Indices, axis: Axis) -> Indices:
    """Those slices along an axis, and then that of `missing`."""
    return grid.take(positions if axis.missing is None else np.append(positions, axis.missing), axis=number)
