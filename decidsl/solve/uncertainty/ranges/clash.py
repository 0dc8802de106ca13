"""Limits that clash at listed values clash over the range. The nearest limits must hold over all of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from decidsl.base.clock import Clock
from decidsl.model.answer import Answer, Nearest
from decidsl.model.expression import ZERO, value_of
from decidsl.model.spaces import AtMostCuts
from decidsl.model.task import Task
from decidsl.solve.spaces.edges.goals import stretched
from decidsl.solve.uncertainty.ranges.exchange import LOT_GAP, Exchange, Outcome

_STEP = 0.4  # of the time left, so that the later steps still get some


def with_clash(exchange: Exchange, refuted: Outcome, clock: Clock) -> tuple[Task, Answer]:
    task, every = exchange.task, range(len(exchange.task.limits))
    lots_keep_them = False
    if not task.randomized and not isinstance(task.shape, AtMostCuts) and not (task.plans and task.order):
        by_lot = exchange.minimized(partial(_stretched, every, True), clock.share(_STEP), enough=ZERO)
        lots_keep_them = bool(by_lot.incumbent and by_lot.incumbent.cost <= 0)
        task = exchange.task
    answer = exchange.solved(task, clock.share(_STEP), diagnose=True)
    if answer.status != "infeasible" or not (clash := answer.clash):
        return refuted.task, refuted.answer
    unproven = clash.excess is None and not lots_keep_them and not isinstance(task.shape, AtMostCuts)
    if unproven and not (task.plans and task.order):  # that lots would keep the limits
        return task, replace(answer, clash=None)
    by_lot_nearest, by_partition = (
        own and _nearest(exchange, clash.limits, lots, clock)
        for own, lots in ((clash.by_lot, True), (clash.by_partition, False))
    )
    # Fewer limits might clash at values that are not listed.
    smallest = len(clash.limits) == 1
    return task, replace(
        answer, clash=replace(clash, smallest=smallest, by_lot=by_lot_nearest, by_partition=by_partition)
    )


def _nearest(exchange: Exchange, clashing: Sequence[int], lots: bool, clock: Clock) -> Nearest | None:
    for giving in (clashing, range(len(exchange.task.limits))):
        outcome = exchange.minimized(partial(_stretched, giving, lots), clock.share(_STEP))
        if outcome.incumbent:
            task, bounds = exchange.task, {}
            rates = outcome.incumbent.survey.rates(task, task.excesses, task.excesses)
            for position, limit in enumerate(task.limits):
                for sign, excess in zip(limit.signs, limit.excesses, strict=True):
                    if (overrun := value_of(excess, rates)) > 0:
                        value = limit.figure.reading(rates).value if limit.bound.is_constant else None
                        bounds[position] = limit.bound.constant + sign * overrun if value is None else value
            return Nearest(bounds, outcome.within(LOT_GAP))
    return None


def _stretched(giving: Sequence[int], lots: bool, task: Task) -> Task:
    """These limits give way by one least share of their size, and the others hold."""
    own = stretched(replace(task, limits=tuple(task.limits[position] for position in giving)))
    own = replace(own, limits=tuple(limit for i, limit in enumerate(task.limits) if i not in giving))
    return replace(own, randomized=True, shape=None) if lots else own
