"""Strategies that ignore the observation. Their quantities take no pass over X, so there is always time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.rationals import Indices, Integers
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.linear.master import Master
from decidsl.solve.linear.scaling import ScaledProgram
from decidsl.solve.spaces.partitions.base import Partitions, Region

_LIKELY, _MIXED = 3, 100  # how many get exact quantities, as partitions and as parts of a random choice
_KEPT = 1 + 1e-9  # floats take a budget as kept up to this
_OVERTIME = 0.3  # seconds for the best mixture of them


def likely_decisions(scaled: ScaledProgram, most_activity: float) -> list[int]:
    """The decisions that, if always made, seem to keep the limits within this activity; the best first."""
    return [
        decision for broken, activity, decision in _ranked(scaled) if not broken and activity <= most_activity
    ][:_LIKELY]


def likely_constants(
    space: Partitions, scaled: ScaledProgram, activity: float
) -> Iterator[tuple[Indices, Integers]]:
    """The constant strategies of the `likely_decisions`, with their sums."""
    return (_constant(space, decision) for decision in likely_decisions(scaled, activity))


def with_constants(space: Partitions, relaxed: MasterSolution) -> MasterSolution:
    """Improves an unfinished solution by the best mixture of constant strategies and its bound's column."""
    program, priced = relaxed.bound.program, relaxed.bound.column.choice
    decisions = [decision for *_, decision in _ranked(ScaledProgram(program))[:_MIXED]]
    columns = [_constant(space, decision) for decision in decisions]
    partitions, sums = zip(*columns, (priced, Region.root(space).sums(priced)), strict=True)
    master = Master(program)
    master.add([program.values(column_sums) for column_sums in sums])
    master.start([0], [])
    master.optimize(Clock(_OVERTIME))
    if not master.feasible or (relaxed.cost is not None and relaxed.cost <= master.cost()):
        return relaxed
    mixture = [(share, partitions[i].copy()) for i, share in master.shares()]
    return replace(relaxed, mixture=mixture, cost=master.cost())


def _ranked(scaled: ScaledProgram) -> list[tuple[bool, float, int]]:
    """Whether each decision seems to break a limit if it is always taken, its activity, and the decision."""
    limits = slice(1, scaled.program.limits.stop)
    found = []
    for decision in range(scaled.decisions):
        rates = np.zeros((len(scaled.program.measures), scaled.decisions))
        rates[:, decision] = 1
        activities, _ = scaled.activities(rates)
        found.append(
            (bool((activities[limits] > scaled.budgets[limits] * _KEPT).any()), activities[0], decision)
        )
    return sorted(found)


def _constant(space: Partitions, decision: int) -> tuple[Indices, Integers]:
    """The member nearest to always taking the decision, and its sums."""
    partition = np.broadcast_to(np.int32(decision), space.measures.points)
    if not space.separable:
        root = Region.root(space)
        if ((nearest := root.nearest(partition.copy())) != decision).any():
            return nearest, root.sums(nearest)
    sums = np.zeros((len(space.measures), space.decisions), dtype=object)
    sums[:, decision] = space.measures.totals
    return partition, sums
