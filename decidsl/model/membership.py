"""A task whose decisions are sets, without a list of them.

X gets a first axis of *parts*, and the strategy makes one small decision for each part and observation. For
subsets a part is a state, which is out or in. For intervals it is a step, which lies below the interval, in
it, or above it, in that order. So every space, set and proof for plain decisions serves for these.
"""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from decidsl.model.axes import Axis
from decidsl.model.expression import ONE, ZERO
from decidsl.model.forbidden import felt
from decidsl.model.measures import Measure, Measures
from decidsl.model.order import Order
from decidsl.model.rationals import Indices
from decidsl.model.sets import SetKind, Sets, set_text
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

OUTCOMES = {"subsets": ("out", "in"), "intervals": ("below", "in", "above")}
BELOW, IN, ABOVE = range(3)
Members = tuple[int, ...]  # the points of a subset, or the two ends of an interval


def parts_axis(sets: Sets) -> Axis:
    name = f"part of {sets.axis}"
    steps = tuple(f"{low} to {high}" for low, high in pairwise(sets.points))
    return Axis(name, "observations", name, tuple(sets.points) if sets.kind == "subsets" else steps)


def on_sets(task: Task, strategy: Strategy) -> tuple[Task, Strategy]:
    """The strategy on the spec's own observations, with the sets that it gives as the decisions.

    Of that task, only the axes mean anything. A task that lists its decisions stays as it is.
    """
    sets = task.sets
    if not sets:
        return task, strategy
    by_point = strategy.choice.reshape(len(task.observations[0]), -1).T
    patterns, which = np.unique(by_point, axis=0, return_inverse=True)
    mixtures = [_mixture(sets, strategy, pattern) for pattern in patterns]
    given = sorted({members for mixture in mixtures for members in mixture})
    numbers = {members: number for number, members in enumerate(given)}
    choices = []
    lots: list[tuple[Fraction, ...]] = []
    for mixture in mixtures:
        choices.append(len(given) + len(lots) if len(mixture) > 1 else numbers[next(iter(mixture))])
        if len(mixture) > 1:
            lots.append(tuple(mixture.get(members, ZERO) for members in given))
    labels = [set_text(sets.kind, map(sets.points.__getitem__, members)) for members in given]
    return with_sets(task, labels), Strategy(
        len(given), np.array(choices, np.int32)[which.ravel()], tuple(lots)
    )


def idle_observations(task: Task) -> Indices:
    """The spec's observations on whose sets no goal and no order depends."""
    assert task.sets
    is_ordered = len(task.order.trends) > (task.sets.kind == "intervals")
    return np.flatnonzero(~felt(task).reshape(len(task.observations[0]), -1).any(axis=0) & (not is_ordered))


def with_whole_sets(task: Task, strategy: Strategy) -> Strategy:
    """The strategy with the set of all states at each idle observation."""
    choice = strategy.choice.reshape(len(task.observations[0]), -1).copy()
    choice[:, idle_observations(task)] = IN
    return replace(strategy, choice=choice.ravel())


def with_sets(task: Task, labels: Sequence[str]) -> Task:
    """A task with the spec's own observations, and these decisions."""
    observations = task.observations[1:]
    shape = task.measures.shape[1:]
    uniform = Measure((np.ones(shape, dtype=np.int64),), int(np.prod(shape)), ())
    return replace(
        task,
        observations=observations,
        decisions=replace(task.decisions, labels=tuple(labels), sets=task.sets),
        measures=Measures(shape, [uniform]),
        limits=(),
        order=Order(observations, ()),
        possible=np.ones(uniform.total, dtype=bool),
        sets=None,
    )


def outcomes_of(kind: SetKind, part_count: int, given: Sequence[Members], strategy: Strategy) -> Strategy:
    """The reverse of `on_sets`, for a strategy whose decisions are these sets."""
    parts = np.arange(part_count)
    if kind == "subsets":
        outcomes = np.array([np.isin(parts, members) for members in given], dtype=np.int32)
    else:
        outcomes = np.array([np.searchsorted(ends, parts, side="right") for ends in given], dtype=np.int32)
    count = len(OUTCOMES[kind])
    lots: dict[tuple[Fraction, ...], int] = {}
    rows = list(outcomes)
    for lot in strategy.lots:
        chances = [[ZERO] * count for _ in parts]
        for decision in (decision for decision, chance in enumerate(lot) if chance):
            for row, outcome in zip(chances, outcomes[decision].tolist(), strict=True):
                row[outcome] += lot[decision]
        choices = (
            row.index(ONE) if ONE in row else lots.setdefault(tuple(row), count + len(lots))
            for row in chances
        )
        rows.append(np.fromiter(choices, np.int32))
    return Strategy(count, np.array(rows)[strategy.choice].T.ravel(), tuple(lots))


def _mixture(sets: Sets, strategy: Strategy, choices: Indices) -> dict[Members, Fraction]:
    """The chance of each set at one observation. One draw from 0 to 1 settles all its parts."""
    mixed = np.flatnonzero(choices >= strategy.decisions).tolist()
    bounds = {part: list(accumulate(strategy.lot(choices[part]))) for part in mixed}
    draws = sorted({ZERO, ONE, *(bound for each in bounds.values() for bound in each)})
    mixture: dict[Members, Fraction] = {}
    outcomes = choices.copy()
    for low, high in pairwise(draws):
        outcomes[mixed] = [sum(bound <= low for bound in bounds[part]) for part in mixed]
        ends = int((outcomes == BELOW).sum()), int((outcomes != ABOVE).sum())
        members = tuple(np.flatnonzero(outcomes == IN).tolist()) if sets.kind == "subsets" else ends
        mixture[members] = mixture.get(members, ZERO) + high - low
    return mixture
