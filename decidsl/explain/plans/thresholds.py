"""Whether a plan is a sequential test: at each look, thresholds on one likelihood ratio."""

import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import combinations, islice, pairwise
from typing import Literal, NamedTuple

import numpy as np

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.explain.decimals import DIGITS, rounded_between
from decidsl.model.expression import Rates, ranged_within, worst_in_ranges
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Move
from decidsl.model.policy import UNSEEN, Counts, Point, Policy, Step, possible_points
from decidsl.model.task import Task

GO_ON = -1  # stands for every move, beside the decisions

_APART = 1e-9  # logarithms are good to about 1e-15; nearer ones are taken for a tie, which claims less
_MOST_PAIRS = 6  # of states, whose ratio is tried
_MOST_LABELS = 30  # whose ratios one sentence lists

Depth = Literal["size", "first", "batches"]  # what the thresholds depend on; each includes those before
_DEPTHS: tuple[Depth, ...] = ("size", "first", "batches")


class Look(NamedTuple):
    size: int
    optional: tuple[int, ...]  # the axes observed so far
    labels: tuple[tuple[int, int], ...]  # axes that are seen first, each with its label
    batches: tuple[Counts, ...]  # all but the last


class Threshold(NamedTuple):
    """A rounded ratio between two actions, or the ratio at which a random choice is drawn."""

    value: Fraction | None  # None is infinity
    randomized: bool


@frozen(eq=False)
class Thresholds:
    """As p(seen | over) / p(seen | under) rises, the decisions come in `order`, with `GO_ON` only between."""

    over: int
    under: int
    order: tuple[int, ...]
    depth: Depth
    # For each look with a choice: its actions, and the thresholds between them.
    looks: dict[Look, tuple[list[int], list[Threshold]]]
    by_draw: tuple[Fraction | None, ...] = ()  # the ratio of one draw of each label; None is infinity


class _Stretch(NamedTuple):
    """Points in a row with one action, by their positions in the policy."""

    action: int
    first: int
    last: int


def thresholds_of(task: Task, plan: Plan, policy: Policy, rates: Rates | None) -> Thresholds | None:
    points = possible_points(task, plan)
    steps = list(policy.steps.values())
    kinds = {id(step): _actions(step) for step in steps}
    actions = [kinds[id(step)] for step in steps]
    for depth in _DEPTHS[: 3 if policy.remembers else 2 if policy.first_axes else 1]:
        looks: dict[Look, list[int]] = {}
        for position, point in enumerate(policy.steps):
            looks.setdefault(_look(policy, point, depth), []).append(position)
        for under, over in islice(_pairs(task, rates), _MOST_PAIRS):
            likelihoods = PathLikelihoods(plan.plans, [task.measures.each[m] for m in (under, over)])
            with np.errstate(invalid="ignore"):
                logs = np.diff(likelihoods.logs(points), axis=0)[0].astype(float)
            if np.isnan(logs).any() or not (found := _fitted(looks, logs.tolist(), actions)):
                continue

            def ratio(position: int, paths: PathLikelihoods = likelihoods) -> Fraction | None:
                bottom, top = paths.at(points[position : position + 1])[:, 0] * paths.totals[::-1]
                return Fraction(top, bottom) if bottom else None

            order, stretches = found
            cut = {
                look: _cut(look_stretches, ratio)
                for look, look_stretches in sorted(stretches.items())
                if len(look_stretches) > 1
            }
            return (
                Thresholds(over, under, order, depth, cut, _by_draw(task, policy, over, under))
                if cut
                else None
            )
    return None


def _by_draw(task: Task, policy: Policy, over: int, under: int) -> tuple[Fraction | None, ...]:
    """The likelihood ratio of one draw of each label. Empty unless a plan sees only draws, of many labels."""
    labels = len(task.observations[0])
    if len(policy.repeated) != 1 or policy.first_axes or not 2 < labels <= _MOST_LABELS:
        return ()
    columns = task.measures.columns(np.arange(labels))
    totals = task.measures.totals
    tops, bottoms = columns[over] * totals[under], columns[under] * totals[over]
    if any(not (top or bottom) for top, bottom in zip(tops, bottoms, strict=True)):
        return ()
    return tuple(Fraction(top, bottom) if bottom else None for top, bottom in zip(tops, bottoms, strict=True))


def _actions(step: Step) -> frozenset[int]:
    return frozenset(GO_ON if isinstance(action, Move) else action for action, _ in step)


def _look(policy: Policy, point: Point, depth: Depth) -> Look:
    return Look(
        point.size,
        tuple([axis for axis in policy.optional if point.labels[axis] != UNSEEN]),
        () if depth == "size" else tuple((axis, point.labels[axis]) for axis in policy.first_axes),
        point.counts[:-1] if depth == "batches" else (),
    )


def _pairs(task: Task, rates: Rates | None) -> Iterator[tuple[int, int]]:
    """The pairs of states whose likelihood ratio is tried, the most promising first.

    States that the limits name come first, then those of the objectives.

    Of a range, the values that the solver happened to list come after those named and the worst.
    """
    limited = {m for excess in task.excesses for m in excess.weights}
    used = set(task.measures_in_use)
    shown = set(task.measures_shown)
    goals = ranged_within([*(objective.cost for objective in task.objectives), *task.excesses])
    worst = {
        part
        for maximum, worst in worst_in_ranges(rates).items()
        if maximum.range and maximum in goals
        for part in maximum.range.case_at(worst.curve.piece, worst.point)
    }
    plain = [m for m, measure in enumerate(task.measures.each) if measure.weighting is None and measure.given]
    telling = {m for m in used if m in shown or worst.issuperset(task.measures.each[m].given)}
    plain.sort(key=lambda m: (m not in telling, m not in limited, m not in used))
    return ((min(pair), max(pair)) for pair in combinations(plain, 2))


def _fitted(
    looks: dict[Look, list[int]], logs: Sequence[float], actions: Sequence[frozenset[int]]
) -> tuple[tuple[int, ...], dict[Look, list[_Stretch]]] | None:
    made: dict[int, list[float]] = {}
    for log, action in zip(logs, actions, strict=True):
        for decision in action - {GO_ON}:
            made.setdefault(decision, []).append(log)
    order = tuple(sorted(made, key=lambda decision: sorted(made[decision])[len(made[decision]) // 2]))
    found = {}
    for look, members in looks.items():
        if (stretches := _stretches(sorted(members, key=logs.__getitem__), logs, actions, order)) is None:
            return None
        found[look] = stretches
    return (order, found) if len(order) > 1 else None


def _stretches(
    rising: Sequence[int], logs: Sequence[float], actions: Sequence[frozenset[int]], order: Sequence[int]
) -> list[_Stretch] | None:
    """Groups a look's points, by rising ratio, into runs of one action. None if they break the order.

    Decision i of the order has the rank 2i, going on has an odd rank between two, and ranks never fall.
    """
    stretches: list[_Stretch] = []
    rank = 0
    before = None
    for position in rising:
        taken = actions[position]
        if before is not None and not logs[position] - logs[before] > _APART:
            if taken != actions[before]:
                return None
            if len(taken) > 1:
                continue
        ranks = [2 * order.index(decision) for decision in taken - {GO_ON}]
        if GO_ON in taken:
            ranks.append(max(rank | 1, min(ranks, default=0) - 1))
        if min(ranks) < rank or max(ranks) > 2 * len(order) - 2:
            return None
        for rank in sorted(ranks):
            action = GO_ON if rank % 2 else order[rank // 2]
            first = stretches.pop().first if stretches and stretches[-1].action == action else position
            stretches.append(_Stretch(action, first, position))
        before = position
    return stretches


def _cut(
    stretches: Sequence[_Stretch], ratio: Callable[[int], Fraction | None]
) -> tuple[list[int], list[Threshold]]:
    thresholds = []
    for below, above in pairwise(stretches):
        low, high = ratio(below.last), ratio(above.first)
        if low == high:
            thresholds.append(Threshold(None if low is None else numerals.rounded(low, DIGITS), True))
        else:
            assert low is not None
            thresholds.append(Threshold(rounded_between(_middle(low, high), low, high), False))
    return [stretch.action for stretch in stretches], thresholds


def _middle(low: Fraction, high: Fraction | None) -> Fraction:
    """A number between the two, near their geometric mean if they have one."""
    if high is None or not low:
        return 2 * low or (high or Fraction(2)) / 2
    spread = numerals.logarithm(high / low)
    return low * Fraction(math.exp(spread / 2)) if _APART < spread < 100 else (low + high) / 2
