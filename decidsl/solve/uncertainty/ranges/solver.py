"""A task over continuous ranges to its answer, with the task at the values that its proof lists."""

from dataclasses import replace
from fractions import Fraction
from functools import partial

from decidsl.base.clock import Clock
from decidsl.model.answer import Answer, Relaxation, Status
from decidsl.model.expression import ZERO, value_of
from decidsl.model.task import Task
from decidsl.solve.settings import Settings
from decidsl.solve.spaces.edges.goals import capped
from decidsl.solve.uncertainty.ranges.clash import with_clash
from decidsl.solve.uncertainty.ranges.exchange import AtValues, Exchange, Incumbent, Outcome, Solver, gap_for
from decidsl.solve.uncertainty.ranges.worst import worst_rates

_EARLIER = 0.6  # an objective's share of the time left, where `then` follows
_LAST = 0.8  # the same for the last of several, after which the earlier ones are proven at its values
_SOLVING = 0.92  # of the time limit; the rest is for the last proofs


def solve(task: Task, at_values: AtValues, solver: Solver, settings: Settings) -> tuple[Task, Answer]:
    """`at_values` compiles the spec again, and `solver` solves a task at its listed values."""
    clock, gap = Clock(settings.time_limit * _SOLVING, settings.watcher), gap_for(task, settings)
    exchange, caps, outcomes = Exchange(task, at_values, solver, settings), list[Fraction](), list[Outcome]()
    incumbent = None
    for position, objective in enumerate(task.objectives):
        goal, last = partial(capped, caps=tuple(caps)), position == len(task.objectives) - 1
        own = clock.share(_EARLIER if not last else _LAST if position else 1).scoring(objective.sign)
        outcomes.append(
            outcome := exchange.minimized(goal, own, incumbent and _scored(incumbent, goal(exchange.task)))
        )
        if (incumbent := outcome.incumbent) is None:
            if outcome.answer.status == "infeasible":
                return (
                    with_clash(exchange, outcome, clock)
                    if settings.diagnose
                    else (outcome.task, outcome.answer)
                )
            return outcome.task, Answer("unknown", proofs=outcome.answer.proofs)
        # A strategy by lot that is not quite the best leaves the next objective half of its gap to move in.
        inexact = task.randomized and outcome.bound is not None and outcome.bound < incumbent.cost
        caps.append(
            max(incumbent.cost, (outcome.bound or ZERO) + gap * abs(incumbent.cost) / 2)
            if inexact
            else incumbent.cost
        )
    assert incumbent
    task = outcomes[-1].task
    answers = [
        own.answer
        if own.task is task
        else exchange.solved(capped(task, caps[:n]), clock.share(1 / len(outcomes)))
        for n, own in enumerate(outcomes)
    ]
    return task, _answer(task, incumbent, answers, gap)


def _scored(incumbent: Incumbent, goal: Task) -> Incumbent:
    cost = goal.objectives[0].cost
    return replace(incumbent, cost=value_of(cost, incumbent.survey.rates(goal, [cost], [])))


def _answer(task: Task, incumbent: Incumbent, answers: list[Answer], gap: Fraction) -> Answer:
    rates, proofs = worst_rates(task, incumbent.survey), [proof for own in answers for proof in own.proofs]
    bounded = len(proofs) == len(answers) and all(proof.bound is not None for proof in proofs)
    if not bounded or not all(limit.is_kept(rates) for limit in task.limits):
        return Answer("unknown")  # the time ran out in a ratio, or a law's rounding touches a limit
    costs = [value_of(objective.cost, rates) for objective in task.objectives]
    closed = [proof.within(gap, cost) for proof, cost in zip(proofs, costs, strict=True)]
    status: Status = "optimal" if all(closed) else "feasible"
    relaxation = answers[0].relaxation
    if task.randomized:  # within the gap, the multipliers that gave the strategy are its prices
        own = incumbent.answer if incumbent.task is task and len(answers) == 1 else answers[0]
        found = own.relaxation if closed[0] else None
        relaxation = found and Relaxation(costs[0], incumbent.survey.strategy, found.multipliers, True)
    return Answer(
        status, incumbent.survey.strategy, rates, tuple(proofs), relaxation, form=incumbent.answer.form
    )
