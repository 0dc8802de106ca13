"""A task with a continuous observation to its answer, on the few edges that the answer's rule needs."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from decidsl.base.clock import Clock
from decidsl.model.answer import Answer, Proof, Relaxation, Status
from decidsl.model.task import Task
from decidsl.solve.settings import Settings
from decidsl.solve.spaces.edges.clash import refuted
from decidsl.solve.spaces.edges.goals import capped, stretched
from decidsl.solve.spaces.edges.multipliers import lagrangian, least_anywhere, proof_of
from decidsl.solve.spaces.edges.refinement import AtEdges, Bound, Refinement, Solver
from decidsl.solve.spaces.edges.rounding import Candidate, candidates

GAP = Fraction(1, 10**6)
_LEAST_GAP = Fraction(1, 10**13)  # the tables' 64 bits leave no room for a smaller one
_MOST_GAP = Fraction(1, 100)  # a wider one saves nothing
_SLACK = 1000  # the proof's own tolerance is one part in so many of the gap


def solve(task: Task, at_edges: AtEdges, solver: Solver, settings: Settings) -> tuple[Task, Answer]:
    """`at_edges` compiles the spec again, and `solver` solves a task on its own bins."""
    gap, clock = GAP if settings.gap is None else settings.gap, Clock(settings.time_limit, settings.watcher)
    refinement = Refinement(task, at_edges, solver, min(max(gap, _LEAST_GAP), _MOST_GAP), clock)
    goal = partial(capped, caps=())
    last, bound = refinement.converged(goal)
    if last.answer.status == "infeasible":
        if clash := refuted(refinement, *refinement.converged(stretched, lambda cost: cost <= 0)):
            return clash
        last, bound = refinement.converged(goal)

    bounds, caps = [bound], list[Fraction]()
    while last.strategy and len(bounds) < len(task.objectives):
        # An edge is never quite the best, so each objective leaves the next half of its gap to move in.
        caps.append(max(last.cost, bound.cost + refinement.gap * abs(last.cost) / 2))
        goal = partial(capped, caps=tuple(caps))
        later, bound = refinement.converged(goal)
        last = later if later.strategy else last
        bounds.append(bound)

    best: tuple[Candidate, Answer] | None = None
    for candidate in candidates(refinement, goal, last, bound) if last.strategy else ():
        if best is None or candidate.costs < best[0].costs or _is_near(candidate, bounds, gap):
            best = candidate, _proven(refinement, candidate, bounds, gap)
            if best[1].status == "optimal":
                break
    if best:
        return best[0].task, best[1]
    task = refinement.at(())
    return task, Answer("unknown", proofs=(_proof(refinement, task, bounds[0], [], abs(bounds[0].cost)),))


def _is_near(candidate: Candidate, bounds: Sequence[Bound], gap: Fraction) -> bool:
    return all(cost - own.cost <= gap * abs(cost) for cost, own in zip(candidate.costs, bounds, strict=True))


def _proven(refinement: Refinement, candidate: Candidate, bounds: Sequence[Bound], gap: Fraction) -> Answer:
    task, answer, costs = candidate.task, candidate.answer, candidate.costs
    proofs = [_proof(refinement, task, bound, costs[:n], abs(costs[n])) for n, bound in enumerate(bounds)]
    closed = [proof.within(gap, cost) for proof, cost in zip(proofs, costs, strict=True)]
    multipliers = proofs[0].tree.multipliers
    assert answer.strategy and multipliers
    # Within the gap, this is the best by lot too, and the multipliers are its prices.
    relaxation = Relaxation(costs[0], answer.strategy, multipliers, True) if closed[0] else None
    status: Status = "optimal" if all(closed) else "feasible"
    return replace(answer, status=status, proofs=tuple(proofs), relaxation=relaxation)


def _proof(
    refinement: Refinement, task: Task, bound: Bound, earlier: Sequence[Fraction], size: Fraction
) -> Proof:
    goal, multipliers, slack = capped(task, earlier), bound.for_task(task), refinement.gap * size / _SLACK
    cost = lagrangian(goal.objectives[0].cost, goal.excesses, multipliers)
    lower = least_anywhere(task, refinement.pricing, cost, slack)
    return proof_of(multipliers, lower, slack)
