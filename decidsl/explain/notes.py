"""What a reader should know about a strategy, besides its rule."""

from collections.abc import Mapping

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.explain.evidence import Evidence
from decidsl.explain.rules import FittedRule
from decidsl.model.expression import Rates, evaluate, maxima_within
from decidsl.model.forbidden import under_stateless
from decidsl.model.rationals import Floats, Indices
from decidsl.model.spaces import Form
from decidsl.model.task import Task

THIN = 5  # fewer cases than this say little about an observation
_TRENDING = 0.75  # the share of the probability that a cut-off rule could leave as it is
_COMPARED = 20_000  # probabilities that are compared exactly
_SCANNED = 20_000  # points looked at along each axis, in complete lines


@frozen(eq=False)
class Notes:
    impossible: Indices
    by_neighbours: bool  # whether they are decided by the shape of the rule
    idle: Indices  # possible, but no objective or limit depends on their decision
    interchangeable: tuple[Indices, ...]  # groups with the same probabilities but not the same choice
    zigzags: tuple[int, ...]  # the axes along which the decision goes back and forth
    vacuous: tuple[int, ...]  # the limits whose condition never comes about
    thin: Indices  # decided on their own, from fewer than `THIN` cases
    grids: Mapping[str, int]  # hidden axes that stand for a range, and how many values a worst case is over


def notes(evidence: Evidence, rates: Rates, rule: FittedRule | None, shaped: tuple[int, ...]) -> Notes:
    """The remarks on a strategy. `shaped` are the axes along which its space ties neighbours together."""
    task = evidence.task
    free = [place for place in range(len(task.observations)) if place not in shaped]
    zigzags = (p for p in free if task.observations[p].is_scale and _zigzags(evidence, p, rule))
    cases = task.provenance.cases_by_point
    return Notes(
        np.flatnonzero([] if task.order.cells or isinstance(task.shape, Form) else ~task.possible),
        bool(shaped),
        np.flatnonzero(task.possible & ~evidence.counts & ~under_stateless(task)),
        () if shaped or task.rough else _interchangeable(evidence, rule),
        tuple(zigzags),
        tuple(
            position
            for position, limit in enumerate(task.limits)
            if limit.is_ratio and evaluate(limit.quantity.expression, rates) is None
        ),
        np.flatnonzero([] if cases is None or shaped else evidence.counts & (cases < THIN)),
        _grids(task),
    )


def _grids(task: Task) -> dict[str, int]:
    """The hidden axes that may stand for a range, each with the number of values in its worst case.

    A numeric axis may take values between its labels if it has fractions, or if a distribution uses it.
    """
    maxima = maxima_within([objective.cost for objective in task.objectives] + task.excesses)
    cases = {
        part for maximum in maxima if maximum.over for name in maximum.names for part in name.split(", ")
    }
    cases |= {f"{axis} = {label}" for limit in task.limits for axis, label in limit.quantity.at}
    counts = {
        axis.name: sum(f"{axis.name} = {label}" in cases for label in axis.labels)
        for axis in task.provenance.axes
        if axis.kind in ("states", "interventions") and axis.values is not None and not axis.ranges
        if axis.values.denominator > 1 or axis.name in task.provenance.family_arguments
        if axis.name not in task.provenance.gapless
    }
    return {name: count for name, count in counts.items() if count > 2}


def _interchangeable(evidence: Evidence, rule: FittedRule | None) -> tuple[Indices, ...]:
    points = np.flatnonzero(evidence.counts)
    most = _COMPARED // len(evidence.task.measures)
    if len(points) > most and rule:
        # A rule decides like points alike, so the unlike choices are among the points that it lists.
        points = np.sort(np.concatenate([rule.ties, rule.exceptions, rule.lots]))
    points = points[:most]
    groups: dict[tuple[int, ...], list[int]] = {}
    for point, column in zip(points.tolist(), evidence.task.measures.columns(points).T.tolist(), strict=True):
        groups.setdefault(tuple(column), []).append(point)
    choice = evidence.strategy.choice
    return tuple(np.array(group) for group in groups.values() if len(set(choice[group].tolist())) > 1)


def _zigzags(evidence: Evidence, place: int, rule: FittedRule | None) -> bool:
    """Whether the decision goes back and forth along an axis.

    One return of a decision is a two-sided rule, unless an exception causes it. Two are a zigzag.
    """
    task, strategy = evidence.task, evidence.strategy
    length = task.measures.shape[place]
    stride = int(np.prod(task.measures.shape[place + 1 :]))
    count = task.measures.points // length
    lines = np.unique(np.linspace(0, count - 1, max(1, min(count, _SCANNED // length)), dtype=np.int64))
    firsts = lines // stride * stride * length + lines % stride
    points = firsts[:, None] + stride * task.observations[place].in_order()
    line, position = np.nonzero(evidence.counts[points] & (strategy.choice[points] < strategy.decisions))
    points = points[line, position]
    choice = strategy.choice[points]

    def returns(among: Indices) -> int:
        keys = line[among] * strategy.decisions + choice[among]
        runs = keys[np.diff(keys, prepend=-1) != 0]
        distinct, times = np.unique(runs, return_counts=True)
        return int(np.bincount(distinct // strategy.decisions, times - 1).max(initial=0))

    found = returns(np.arange(len(points)))
    if not found or (found == 1 and (not rule or returns(np.flatnonzero(~np.isin(points, rule.exceptions))))):
        return False
    mass = evidence.measures.floats[:, points].sum(axis=0)
    means = {int(d): np.average(position[choice == d], weights=mass[choice == d]) for d in np.unique(choice)}
    order = tuple(sorted(means, key=means.__getitem__))
    # With many decisions and no trend, the labels are only names.
    return bool(len(order) <= 2 or _in_order(line, choice, mass, order) >= _TRENDING * mass.sum())


def _in_order(line: Indices, choice: Indices, mass: Floats, order: tuple[int, ...]) -> float:
    """The most mass that keeps its decision when each line takes the decisions in this order."""
    rank = {decision: place for place, decision in enumerate(order)}
    kept = np.zeros((int(line.max()) + 1, len(order)))  # by line, and the last decision allowed
    starts = np.flatnonzero(np.diff(line, prepend=-1) | np.diff(choice, prepend=-1))
    for start, weight in zip(starts, np.add.reduceat(mass, starts), strict=True):
        later = kept[line[start], rank[choice[start]] :]
        np.maximum(later, later[0] + weight, out=later)
    return float(kept[:, -1].sum())
