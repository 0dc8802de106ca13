"""A strategy that keeps an order, as cut-offs, and what holds each cut-off in place."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.explain.rules import CutOffs
from decidsl.model.expression import Rates, value_of
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

_FEW_CUT_OFFS = 3


@dataclass(frozen=True, eq=False)
class Step:
    """Giving `decision` to `point` too would improve the first objective, but break a limit."""

    point: int
    decision: int
    limit: int
    rates: Rates


def cut_offs(task: Task, strategy: Strategy) -> CutOffs:
    """Along the longest axis that has a trend, where the lines are fewest."""
    place = max((trend.axis for trend in task.order.trends), key=lambda n: len(task.observations[n]))
    axis = task.observations[place]
    lines = np.moveaxis(strategy.choice.reshape(task.measures.shape), place, -1).reshape(-1, len(axis))
    begins = np.ones(lines.shape, dtype=bool)
    begins[:, 1:] = lines[:, 1:] != lines[:, :-1]
    if axis.missing is not None:
        begins[:, axis.missing : axis.missing + 2] = True
    return CutOffs(place, np.flatnonzero(begins), lines[begins])


def barred_steps(task: Task, strategy: Strategy, rates: Rates) -> tuple[Step, ...]:
    """For a few cut-offs on a single axis, the moves by one label that only a limit forbids."""
    if len(task.observations) > 1 or not task.order or strategy.lots:
        return ()
    line = task.observations[0].in_order()
    changes = np.flatnonzero(np.diff(strategy.choice[line]))
    if len(changes) > _FEW_CUT_OFFS:
        return ()
    cost, steps = task.objectives[0].cost, []
    for left, right in zip(line[changes].tolist(), line[changes + 1].tolist(), strict=True):
        for point, neighbour in (left, right), (right, left):
            decision = int(strategy.choice[neighbour])
            moved = _moved(task, rates, point, int(strategy.choice[point]), decision)
            broken = [
                position
                for position, limit in enumerate(task.limits)
                if any(value_of(excess, moved) > 0 for excess in limit.excesses)
            ]
            if broken and value_of(cost, moved) < value_of(cost, rates):
                steps.append(Step(point, decision, broken[0], moved))
    return tuple(steps)


def _moved(task: Task, rates: Rates, point: int, before: int, after: int) -> Rates:
    moved = [list(row) for row in rates]
    masses = task.measures.columns(np.array([point]))[:, 0]
    for row, mass, total in zip(moved, masses, task.measures.totals, strict=True):
        row[before] -= Fraction(mass, total)
        row[after] += Fraction(mass, total)
    return moved
