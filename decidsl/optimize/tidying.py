"""Sensible decisions for the observations that the objective hardly sees, or cannot see."""

from fractions import Fraction

import numpy as np

from decidsl.model.expression import ONE
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Mixture
from decidsl.model.task import Task
from decidsl.numerals import to_float
from decidsl.optimize.program import Space
from decidsl.optimize.region import Region
from decidsl.optimize.stages import Stage

_UNSEEN = Fraction(1, 10**13)  # a share of the cost that no printed figure shows


def with_plain_tails(stage: Stage, mixture: Mixture, gap: Fraction) -> Mixture:
    """A partition whose far tails follow the multipliers, if that keeps the limits and the gap.

    The very best partition spends the last of a budget on absurd observations, to gain 1e-200.
    """
    program, bound, partition = stage.program, stage.relaxed.bound, mixture[0][1]
    ties, floor = bound.response.ties, stage.proof.bound
    if ties is None or not stage.cost or floor is None or not gap:
        return mixture
    exceptions = np.flatnonzero(~ties[partition, np.arange(len(partition))])
    least = bound.losses.floats(exceptions).min(axis=0)
    unseen = to_float(_UNSEEN * abs(stage.cost + program.rows[0].budget) / bound.losses.unit)
    tails = exceptions[(least > 0) & (least <= unseen)]
    if not len(tails):
        return mixture
    plain = partition.copy()
    plain[tails] = bound.response.choice[tails]
    cost = program.cost_at(program.values(Region.whole(program.space).sums(plain)))
    allowed = max(gap * abs(stage.cost) / 2, stage.cost - floor)
    return [(ONE, plain)] if cost is not None and cost - floor <= allowed else mixture


def with_defaults(task: Task, space: Space, mixture: Mixture) -> Mixture:
    """Impossible observations get `otherwise`, as far as the order allows, and never a lot."""
    if task.order:
        if task.otherwise is None or task.possible.all():
            return mixture
        return [(share, _nearest_in_order(task, task.otherwise, partition)) for share, partition in mixture]
    idle = space.measures.floats.max(axis=0) == 0
    default = np.where(task.possible, mixture[0][1], task.otherwise or 0)
    return [(share, np.where(idle, default, partition)) for share, partition in mixture]


def _nearest_in_order(task: Task, decision: int, partition: Indices) -> Indices:
    lowest = task.order.raised(np.where(task.possible, partition, 0))
    highest = task.order.lowered(np.where(task.possible, partition, len(task.decisions) - 1))
    return np.asarray(np.clip(decision, lowest, highest))
