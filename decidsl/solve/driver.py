"""Task to answer."""

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Answer, Relaxation, Status
from decidsl.model.expression import ZERO, value_of
from decidsl.model.strategy import Mixture, Strategy
from decidsl.model.task import Objective, Task
from decidsl.solve.linear.central import central_multipliers
from decidsl.solve.reductions.infeasibility import find_clash
from decidsl.solve.reductions.ratio import OutOfTime, RatioStage, check_divisors, ratio_stage, with_values
from decidsl.solve.reductions.tails import with_plain_tails
from decidsl.solve.reductions.thresholds import with_thresholds
from decidsl.solve.settings import FEW_POINTS, Settings
from decidsl.solve.spaces import space_of
from decidsl.solve.spaces.base import Effort, Space
from decidsl.solve.stages import Stage, first_stage, next_stage

_POLISH = 100  # nodes spent on closing the gap to exactly 0, once it is small enough
_EARLIER = 0.7  # an objective's share of the time left, where `then` follows
_PER_DECISION, _PER_MEASURE = 150e-9, 30e-9  # seconds for each point, as measured on one core
_EXPLAINING = 800e-9  # and for the words and tables of the answer
_SOLVING = 0.95  # the share of the time limit that solving may use; the rest is for the answer and advice


@np.errstate(all="ignore")  # floats only propose, so they may overflow
def solve(task: Task, settings: Settings) -> Answer:
    try:
        return _solve(task, settings)
    except OutOfTime:
        return Answer("unknown")


def _solve(task: Task, settings: Settings) -> Answer:
    clock = Clock(settings.time_limit * _SOLVING, settings.watcher)
    space, gap = space_of(task), settings.gap_for(task)
    clock = clock.less(_last_passes(task, space))
    small = task.points <= FEW_POINTS
    effort = (
        None
        if task.randomized
        else Effort(gap, _POLISH if small and settings.gap is None else 0, settings.nodes)
    )
    first, *later = task.objectives

    def stage_for(objective: Objective, before: Stage | None) -> Stage:
        own = clock.share(1 if objective is task.objectives[-1] else _EARLIER).scoring(objective.sign)
        if objective.ratio:
            return ratio_stage(task, objective, space, before, effort, own)
        if before:
            return next_stage(before, objective.cost, effort, own)
        # A later objective chooses among the ties of the exact optimum.
        return first_stage(space, objective.cost, task.excesses, effort, own, gap=ZERO if later else gap)

    check_divisors(task, space, effort, clock)
    stages = [stage_for(first, None)]
    relaxation = _relaxation(task, stages[0], clock)
    if stages[0].refuted:
        clashing = stages[0].cost is None  # or else every strategy within the limits gives 0/0
        clash = find_clash(task, stages[0], clock) if settings.diagnose and clashing else None
        return Answer("infeasible", proofs=(stages[0].proof,), relaxation=relaxation, clash=clash)
    if not stages[0].mixture:
        return Answer("unknown", proofs=(stages[0].proof,), relaxation=relaxation)
    for objective in later:
        stages.append(stage_for(objective, stages[-1]))

    nodes = max(500, 2 * task.points) if (small or not gap) and settings.nodes is None else 0
    mixture = with_values(task, stages[-1], nodes, clock)
    if not any(objective.ratio for objective in task.objectives):  # another optimum might give 0/0
        mixture = with_thresholds(task, stages[-1], mixture, clock)
    if effort and not later and not first.ratio:
        mixture = with_plain_tails(stages[0], mixture, gap)
    strategy, form = _strategy(task, space, mixture), None
    if space.shape:
        partition, form = space.shape.finished(mixture[0][1], strategy.choice)
        strategy = Strategy(space.decisions, partition)

    # What is returned is checked from the strategy itself, whatever the search believed.
    rates = strategy.rates(task.measures)
    assert all(limit.is_kept(rates) for limit in task.limits)
    costs = [value_of(objective.cost, rates) for objective in task.objectives]
    proofs = [stage.proof for stage in stages]
    closed = all(proof.within(gap, cost) for proof, cost in zip(proofs, costs, strict=True))
    status: Status = "optimal" if closed else "feasible"
    claimed = tuple(stage.claimed for stage in stages)
    return Answer(status, strategy, rates, tuple(proofs), relaxation, claimed=claimed, form=form)


def _last_passes(task: Task, space: Space) -> float:
    """About how many seconds it takes to stop: passes over X are not cut short, and a few must follow."""
    each = len(task.decisions) * _PER_DECISION + len(space.measures) * _PER_MEASURE
    return task.points * (each + _EXPLAINING)


def _relaxation(task: Task, stage: Stage, clock: Clock) -> Relaxation | None:
    relaxed, space = stage.relaxed, stage.program.space
    if isinstance(stage, RatioStage):
        if not (lots := stage.by_lot):
            return None
        strategy, multipliers = _strategy(task, space, lots.mixture), lots.stage.relaxed.bound.multipliers
        return Relaxation(lots.level, strategy, multipliers, lots.proof is not None)
    if relaxed.cost is None:
        return None
    strategy = _strategy(task, space, relaxed.mixture)
    multipliers = relaxed.bound.multipliers if task.plans else central_multipliers(task, relaxed, clock)
    return Relaxation(relaxed.cost, strategy, multipliers, relaxed.settled)


def _strategy(task: Task, space: Space, mixture: Mixture) -> Strategy:
    return space.strategy(space.with_default(mixture, task.possible, task.otherwise))
