"""The randomized optimum that goes with an answer. Its multipliers are what the explanation reads."""

from decidsl.base.clock import Clock
from decidsl.model.answer import Relaxation
from decidsl.model.task import Task
from decidsl.solve.loop import Solver
from decidsl.solve.problem import Problem
from decidsl.solve.reductions.lexicographic import minimize
from decidsl.solve.reductions.ratio import OutOfTime, RatioStage
from decidsl.solve.spaces.base import NO_START, Stage

_TIME = 0.5  # the share of the time left for an optimum that only explains


def against_whole_sets(solver: Solver, task: Task, clock: Clock) -> Relaxation | None:
    """Solves the first objective against all of each set, so that its multipliers are least favourable."""
    stage = _randomized(solver, task, clock.share(_TIME).scoring(None))
    if isinstance(stage, RatioStage):
        return _of_ratio(stage)
    if not stage or not stage.member or stage.cost is None:
        return None
    is_settled = stage.proof.within(solver.restriction.gap, stage.cost)
    return Relaxation(stage.cost, stage.member.strategy, stage.relaxed.bound.multipliers, is_settled)


def at_listed_scenarios(solver: Solver, task: Task, first: Stage, clock: Clock) -> Relaxation | None:
    """Takes the optimum from the first objective's stage, or solves anew at the task's listed scenarios."""
    is_stale = first.space.task is not task or task.objectives[0].ratio or first.relaxed.rounded
    stage = (
        _randomized(solver.at_listed_scenarios(), task, clock)
        if solver.scenarios.sets and is_stale
        else first
    )
    if isinstance(stage, RatioStage):
        return _of_ratio(stage)
    if not stage or stage.relaxed.cost is None:
        return None
    strategy = stage.space.strategy(stage.relaxed.mixture)
    return Relaxation(
        stage.relaxed.cost, strategy, stage.space.multipliers(stage, clock), stage.relaxed.settled
    )


def _randomized(solver: Solver, task: Task, clock: Clock) -> Stage | None:
    objective = task.objectives[0]
    try:
        return minimize(solver, objective, Problem.of(task, objective.cost, None), clock, NO_START)
    except OutOfTime:
        return None


def _of_ratio(stage: RatioStage) -> Relaxation | None:
    if not (best := stage.randomized):
        return None
    return Relaxation(
        best.level, best.member.strategy, best.stage.relaxed.bound.multipliers, best.proof is not None
    )
