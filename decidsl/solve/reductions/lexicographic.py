"""`then`: objectives minimized one after another, each among the optima of those before it."""

from dataclasses import replace

from decidsl.base.clock import Clock
from decidsl.base.diagnostics import error
from decidsl.model.expression import ZERO, Expression, largest, value_of
from decidsl.model.task import Objective, Task
from decidsl.solve.loop import Solver
from decidsl.solve.problem import Problem
from decidsl.solve.reductions.ratio import KEEP_ABOVE_ZERO, SIGN, TIE_NODES, RatioStage, minimize_ratio
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.spaces.base import NO_START, Member, Stage, Start
from decidsl.solve.spaces.ties import plainest, undominated

_EARLIER = 0.7  # an objective's share of the time left, where `then` follows


def minimize_in_turn(solver: Solver, task: Task, clock: Clock, start: Start = NO_START) -> list[Stage]:
    """A stage for each objective, or only the first if that finds no strategy."""
    stages: list[Stage] = []
    for objective in task.objectives:
        is_last = objective is task.objectives[-1]
        if stages:
            problem, start = _after(solver, stages[-1], objective.cost)
        else:
            # A later objective chooses among the ties of the exact optimum.
            problem = replace(
                Problem.of(task, objective.cost, solver.search), gap=solver.gap if is_last else ZERO
            )
        turn = clock.share(1 if is_last else _EARLIER).scoring(objective.sign)
        stages.append(minimize(solver, objective, problem, turn, start))
        if not stages[-1].member:
            break
    return stages


def minimize(solver: Solver, objective: Objective, problem: Problem, clock: Clock, start: Start) -> Stage:
    """Minimizes one objective, whether or not it is a ratio."""
    if objective.ratio:
        return minimize_ratio(solver, objective, problem, clock, start)
    return solver.minimize(problem, clock, start)


def final_choice(solver: Solver, task: Task, stage: Stage, clock: Clock) -> Member:
    """Of the strategies as good as the last stage's, an undominated one at which no objective is 0/0."""
    has_ratio = any(objective.ratio for objective in task.objectives)
    if has_ratio:
        stage = _avoid_zero_denominator(solver, task, stage, clock)
    if solver.is_finite and has_ratio:  # a plainer optimum might give 0/0
        stage = undominated(stage, solver.restriction.tie_nodes, clock)
    elif solver.is_finite:  # else the loop has settled the ties of each round
        stage = plainest(
            stage, solver.restriction.tie_nodes, solver.gap if len(task.objectives) == 1 else ZERO, clock
        )
    assert stage.member
    return stage.member


def _after(solver: Solver, stage: Stage, cost: Expression) -> tuple[Problem, Start]:
    """The problem for a later cost. An optimum that is only approached leaves it half the gap to move in."""
    assert stage.member and stage.cost is not None and stage.proof.bound is not None
    cap = stage.cost
    if (
        (gap := solver.approach(stage.problem))
        and not isinstance(stage, RatioStage)
        and stage.proof.bound < cap
    ):
        cap = max(cap, stage.proof.bound + gap * abs(cap) / 2)
    return replace(stage.problem.then(cap, cost), search=solver.search), Start([stage.member], stage)


def _avoid_zero_denominator(solver: Solver, task: Task, stage: Stage, clock: Clock) -> Stage:
    ratios = [(objective, objective.ratio.bottom) for objective in task.objectives if objective.ratio]
    doubtful = [(objective, bottom) for objective, bottom in ratios if not task.least(bottom)]

    def valueless(stage: Stage) -> Objective | None:
        assert stage.member
        return next(
            (objective for objective, bottom in doubtful if not value_of(bottom, stage.member.rates)), None
        )

    if not doubtful or (solver.approach(stage.problem) and not valueless(stage)):
        return stage
    # The greatest denominator is also the most useful of tied optima: the most recall at that precision.
    pieces = [bottom * -1 for _, bottom in doubtful]
    problem, start = _after(
        solver, stage, largest(pieces, doubtful[0][0].quantity.span) if pieces[1:] else pieces[0]
    )
    search = SearchLimits(SIGN) if valueless(stage) else SearchLimits(ZERO, nodes=TIE_NODES)
    stage = solver.minimize(replace(problem, search=solver.search and search), clock.scoring(None), start)
    if objective := valueless(stage):
        message = f"`{objective.quantity.title}` is 0/0 where the objectives after it are best"
        raise error(objective.quantity.span, message, KEEP_ABOVE_ZERO)
    return stage
