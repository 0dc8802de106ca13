"""A strategy's ways to each outcome, from which a set works out its rates in any scenario."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from decidsl.model.plan import Plan
from decidsl.model.strategy import Strategy


class End(NamedTuple):
    """One way in which a strategy comes to an outcome, which but for a plan is a decision."""

    outcome: int
    share: Fraction
    points: Sequence[int]  # of X, that agree with what it has seen
    counts: Sequence[int]  # of each of those, where an axis is repeated


def ends_of(strategy: Strategy) -> list[End]:
    if isinstance(strategy, Plan):
        return list(_stops(strategy))
    choices = strategy.choice.tolist()
    lots = {choice: [pair for pair in enumerate(strategy.lot(choice)) if pair[1]] for choice in set(choices)}
    return [End(d, chance, [x], ()) for x, choice in enumerate(choices) for d, chance in lots[choice]]


def _stops(plan: Plan) -> Iterator[End]:
    plans, flow = plan.plans, plan.flow
    shape = [len(axis) for axis in plans.observations]
    places = np.arange(math.prod(shape)).reshape(shape)
    for i in np.flatnonzero(flow.actions < plans.decisions).tolist():
        seen = plans.seen(point := int(flow.points[i]))
        points = places[tuple(seen.labels.get(axis, slice(None)) for axis in range(len(shape)))]
        outcome = int(plans.points.tally[point] * plans.decisions + flow.actions[i])
        counts = plans.counts.paired(np.array([seen.counts]))[0].tolist() if seen.counts else []
        yield End(outcome, Fraction(flow.paths[i], flow.scale), points.ravel().tolist(), counts)
