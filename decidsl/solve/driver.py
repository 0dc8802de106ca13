"""Task to answer: the reductions around the loop, and a last check of what they return."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Answer, Proof, Relaxation, Status
from decidsl.model.expression import ONE, value_of
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.loop import Solver
from decidsl.solve.reductions.blocks.apart import solve_for_sets
from decidsl.solve.reductions.infeasibility import find_conflict
from decidsl.solve.reductions.lexicographic import final_choice, minimize_in_turn
from decidsl.solve.reductions.ratio import OutOfTime, RatioStage, check_divisors
from decidsl.solve.relaxation import against_whole_sets, at_listed_scenarios
from decidsl.solve.settings import Settings
from decidsl.solve.spaces.base import NO_START, Member, Stage, Start

_PER_DECISION, _PER_MEASURE = 150e-9, 30e-9  # seconds for each point, as measured on one core
_EXPLAINING = 800e-9  # and for the words and tables of the answer
_SOLVING = 0.95  # the share of the time limit that solving may use; the rest is for the answer and advice


@np.errstate(all="ignore")  # floats only propose, so they may overflow
def solve(task: Task, settings: Settings) -> tuple[Task, Answer]:
    """Solves the task. Returns it too, at the edges or the scenarios that the answer rests on."""
    clock = Clock(settings.time_limit * _SOLVING, settings.watcher).less(_last_passes(task))
    if task.sets:
        return solve_for_sets(task, settings, clock, solve, partial(_as_a_whole, task, settings, clock))
    return _as_a_whole(task, settings, clock)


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
        None
        if solver.approach(stage.problem) or task.rough
        else at_listed_scenarios(solver, task, stage, clock)
    )
    return task, Answer(status, proofs=(_proof(stage, task),), relaxation=relaxation, conflict=conflict)


def _with_strategy(solver: Solver, task: Task, stages: Sequence[Stage], clock: Clock) -> tuple[Task, Answer]:
    member = final_choice(solver, task, stages[-1], clock)
    first = stages[0]
    randomized = against_whole_sets(solver, task, clock) if task.rough and solver.search else None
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
        relaxation = randomized if task.rough else at_listed_scenarios(solver, task, first, clock)
    status: Status = "optimal" if all(closed) else "feasible"
    claimed = tuple(stage.claimed if solver.is_finite else None for stage in stages)
    return task, Answer(
        status, member.strategy, rates, proofs, relaxation, claimed=claimed, form=member.witness
    )


def _proof(stage: Stage, task: Task) -> Proof:
    """Restates the stage's proof for the final task. A ratio's proof has room enough to hold as it is."""
    return stage.proof if isinstance(stage, RatioStage) else stage.space.carried(stage, task)


def _last_passes(task: Task) -> float:
    """Estimates the seconds that it takes to stop: a few passes over X must follow, and none is cut short."""
    each = len(task.decisions) * _PER_DECISION + _EXPLAINING
    return task.points * each + task.measures.only(task.measures_in_use).size * _PER_MEASURE
