"""Of the tied randomized optima, one that has thresholds on the likelihood ratio.

Where two decisions cost the same over a whole range of the ratio, any vertex will do for the simplex
method. One more objective, which rewards sorting the decisions along the ratio, picks the plain one.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.expression import ONE, ZERO, Expression, combine, linear
from decidsl.model.planes import Plane, planes_of
from decidsl.model.strategy import Mixture
from decidsl.solve.spaces.base import Stage
from decidsl.solve.spaces.ties import all_terms, among_optima

_MOST_POINTS = 100_000  # that are ranked exactly, which takes about as long as solving
_TIME = 0.5  # the share of the time left


def with_thresholds(stage: Stage, clock: Clock) -> Stage:
    """An optimum as good and as undominated as the stage's. It is that one unless another has thresholds."""
    task, relaxed, ties = stage.space.task, stage.relaxed, stage.relaxed.bound.column.ties
    if relaxed.unique or not relaxed.settled or ties is None or task.points > _MOST_POINTS or clock.expired:
        return stage
    if np.count_nonzero(ties.sum(axis=0) > 1) < len(relaxed.mixture):
        return stage  # decisions tie only where they are mixed
    planes = planes_of(task) if len(task.decisions) <= task.points else None
    if (
        planes is None
        or planes.axes
        or len((plane := planes.each[0]).basis) < 2
        or _in_runs(plane, stage.mixture)
    ):
        return stage
    total = combine((ONE, term) for term in all_terms(stage))
    later = stage
    clock = clock.share(_TIME)
    for cost in total, _disorder(plane, total, len(task.decisions)):
        later = later if cost.is_constant else among_optima(later, cost, None, clock)
    return (
        stage.with_mixture(later.mixture)
        if later.relaxed.settled and _in_runs(plane, later.mixture)
        else stage
    )


def _in_runs(plane: Plane, mixture: Mixture) -> bool:
    """Whether the decisions' ranges of the ratio meet only at their ends."""
    choices = np.array([partition[plane.points] for _, partition in mixture])
    ranks = (plane.ranks[(choices == decision).any(axis=0)] for decision in np.unique(choices))
    ends = sorted((rank.min(), rank.max()) for rank in ranks)
    return all(lower[1] <= upper[0] for lower, upper in pairwise(ends))


def _disorder(plane: Plane, total: Expression, decisions: int) -> Expression:
    """A cost that is least if the decisions follow the ratio, in the order in which they suit its top."""
    bottom, top = plane.basis
    slope = {m: top.get(m, ZERO) - bottom.get(m, ZERO) for m in {*top, *bottom}}
    nothing: Sequence[Fraction] = (ZERO,) * decisions
    suits = [-sum(w * total.weights.get(m, nothing)[d] for m, w in slope.items()) for d in range(decisions)]
    # Of two that suit it alike, the later is nearer the middle, as `dontknow` is listed last.
    order = sorted(range(decisions), key=lambda d: (suits[d], -d if suits[d] > 0 else d))
    places = np.argsort(order).tolist()
    return linear(ZERO, {m: [-weight * place for place in places] for m, weight in slope.items()})
