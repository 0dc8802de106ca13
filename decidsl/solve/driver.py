"""Task to answer: the reductions around the loop, and a last check of what they return."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Answer, Proof, Relaxation, Status
from decidsl.model.expression import ONE, value_of
from decidsl.model.membership import with_whole_sets
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.loop import Solver
from decidsl.solve.problem import Problem
from decidsl.solve.reductions.blocks.apart import by_blocks, with_strategy
from decidsl.solve.reductions.infeasibility import find_conflict
from decidsl.solve.reductions.lexicographic import final_choice, minimize, minimize_in_turn
from decidsl.solve.reductions.ratio import OutOfTime, RatioStage, check_divisors
from decidsl.solve.settings import Settings
from decidsl.solve.spaces.base import NO_START, Member, Stage, Start

_PER_DECISION, _PER_MEASURE = 150e-9, 30e-9  # seconds for each point, as measured on one core
_EXPLAINING = 800e-9  # and for the words and tables of the answer
_RELAXING = 0.5  # of the time left, for a randomized optimum that only explains
_SOLVING = 0.95  # the share of the time limit that solving may use; the rest is for the answer and advice

_FEW_CELLS = 2_000_000  # measures times points


@np.errstate(all="ignore")  # floats only propose, so they may overflow
def solve(task: Task, settings: Settings) -> tuple[Task, Answer]:
    """The answer, with the task at the edges or the scenarios that it rests on."""
    clock = Clock(settings.time_limit * _SOLVING, settings.watcher).less(_last_passes(task))
    if not task.sets:
        return _as_a_whole(task, settings, clock)
    task, answer = _for_sets(task, settings, clock)
    return task, replace(answer, strategy=answer.strategy and with_whole_sets(task, answer.strategy))


def _for_sets(task: Task, settings: Settings, clock: Clock) -> tuple[Task, Answer]:
    apart = by_blocks(task, settings, clock, solve)
    if apart is None:
        return _as_a_whole(task, settings, clock)
    if apart[1].status == "optimal" or len(apart[0].measures) * task.points > _FEW_CELLS or clock.expired:
        return apart
    # As a whole it names the limits that conflict, and may close the gap.
    known = apart[1].strategy
    whole = _as_a_whole(task, settings, clock, known if known and not known.lots else None)
    if whole[1].status in ("optimal", "infeasible") or (whole[1].strategy and apart[1].status == "unknown"):
        return whole
    return with_strategy(*apart, whole[1].strategy, settings, clock) if whole[1].strategy else apart


def _as_a_whole(
    task: Task, settings: Settings, clock: Clock, known: Strategy | None = None
) -> tuple[Task, Answer]:
    solver = Solver.of(task, settings)
    try:
        check_divisors(solver, task, clock)
        start = Start([Member(solver.space, [(ONE, known.choice)], is_searched=True)]) if known else NO_START
        stages = minimize_in_turn(solver, task, clock, start)
    except OutOfTime:
        return solver.space.final_task(None), Answer("unknown")
    if not stages[-1].member:
        return _without_strategy(solver, task, stages[0], settings.diagnose, clock)
    return _with_strategy(solver, task, stages, clock)


def _without_strategy(
    solver: Solver, task: Task, stage: Stage, diagnose: bool, clock: Clock
) -> tuple[Task, Answer]:
    is_conflict = stage.refuted and stage.cost is None  # or else every strategy within the limits gives 0/0
    conflict = find_conflict(solver, task, stage, clock) if diagnose and is_conflict else None
    task = solver.space.final_task(None)
    status: Status = "infeasible" if stage.refuted else "unknown"
    relaxation = (
        None if solver.approach(stage.problem) or task.rough else _relaxation(solver, task, stage, clock)
    )
    return task, Answer(status, proofs=(_proof(stage, task),), relaxation=relaxation, conflict=conflict)


def _with_strategy(solver: Solver, task: Task, stages: Sequence[Stage], clock: Clock) -> tuple[Task, Answer]:
    member = final_choice(solver, task, stages[-1], clock)
    first = stages[0]
    randomized = _against_whole_sets(solver, task, clock) if task.rough and solver.search else None
    task = solver.space.final_task(member)
    # What is returned is checked from the strategy itself, whatever the search believed.
    rates = solver.scenarios.all_rates(member.strategy, task, clock)
    if not all(limit.is_kept(rates) for limit in task.limits):
        assert not solver.is_finite
        return task, Answer("unknown")  # a distribution's rounding touches a limit
    costs = [value_of(objective.cost, rates) for objective in task.objectives]
    proofs = tuple(_proof(stage, task) for stage in stages)
    # An optimum whose exact numbers would be too long is only approached.
    gap = max(solver.gap, solver.restriction.gap) if task.randomized and first.relaxed.rounded else solver.gap
    closed = [proof.within(gap, cost) for proof, cost in zip(proofs, costs, strict=True)]
    if solver.approach(first.problem):
        # Within the gap, the strategy is the best randomized one too, and the bound's multipliers explain it.
        multipliers = first.space.multipliers(first, clock)
        relaxation = Relaxation(costs[0], member.strategy, multipliers, True) if closed[0] else None
    else:
        relaxation = randomized if task.rough else _relaxation(solver, task, first, clock)
    status: Status = "optimal" if all(closed) else "feasible"
    claimed = tuple(stage.claimed if solver.is_finite else None for stage in stages)
    return task, Answer(
        status, member.strategy, rates, proofs, relaxation, claimed=claimed, form=member.witness
    )


def _proof(stage: Stage, task: Task) -> Proof:
    """For the task as it ends up. A ratio's level lies below the best, and has room for that already."""
    return stage.proof if isinstance(stage, RatioStage) else stage.space.carried(stage, task)


def _against_whole_sets(solver: Solver, task: Task, clock: Clock) -> Relaxation | None:
    """The randomized optimum for the first objective. Only its multipliers are least favourable."""
    objective = task.objectives[0]
    problem = Problem.of(task, objective.cost, None)
    try:
        stage = minimize(solver, objective, problem, clock.share(_RELAXING).scoring(None), NO_START)
    except OutOfTime:
        return None
    if isinstance(stage, RatioStage):
        return _of_ratio(stage)
    if not stage.member or stage.cost is None:
        return None
    is_settled = stage.proof.within(solver.restriction.gap, stage.cost)
    return Relaxation(stage.cost, stage.member.strategy, stage.relaxed.bound.multipliers, is_settled)


def _of_ratio(stage: RatioStage) -> Relaxation | None:
    if not (best := stage.randomized):
        return None
    return Relaxation(
        best.level, best.member.strategy, best.stage.relaxed.bound.multipliers, best.proof is not None
    )


def _relaxation(solver: Solver, task: Task, first: Stage, clock: Clock) -> Relaxation | None:
    """The randomized optimum for the first objective, at the task's listed scenarios."""
    objective = task.objectives[0]
    if solver.scenarios.sets and (first.space.task is not task or objective.ratio or first.relaxed.rounded):
        try:
            first = minimize(
                solver.at_listed_scenarios(),
                objective,
                Problem.of(task, objective.cost, None),
                clock,
                NO_START,
            )
        except OutOfTime:
            return None
    if isinstance(first, RatioStage):
        return _of_ratio(first)
    relaxed, space = first.relaxed, first.space
    if relaxed.cost is None:
        return None
    return Relaxation(
        relaxed.cost, space.strategy(relaxed.mixture), space.multipliers(first, clock), relaxed.settled
    )


def _last_passes(task: Task) -> float:
    """About how many seconds it takes to stop: passes over X are not cut short, and a few must follow."""
    each = len(task.decisions) * _PER_DECISION + _EXPLAINING
    return task.points * each + task.measures.only(task.measures_in_use).size * _PER_MEASURE
