"""Limits that no rule keeps, whatever its edges."""

from dataclasses import replace
from fractions import Fraction

from decidsl.model.answer import Answer, Branch, Clash, Multipliers, Nearest, Proof
from decidsl.model.expression import ZERO, Expression, Rates, evaluate, value_of
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.spaces.edges.goals import scales
from decidsl.solve.spaces.edges.intervals import borders_of, intervals_of, partition_of, shortened
from decidsl.solve.spaces.edges.multipliers import carried, lagrangian, least_anywhere
from decidsl.solve.spaces.edges.refinement import Bound, Refinement, Round

_SLACK = Fraction(1, 10**7)  # of the excess: it is printed to five digits


def refuted(refinement: Refinement, last: Round, bound: Bound) -> tuple[Task, Answer] | None:
    """From the least stretch of the limits; None if its multipliers leave the question open."""
    if not last.strategy or bound.cost <= 0:
        return None
    nearest = shortened(last.goal, intervals_of(last.task, last.strategy), last.cost * (1 + refinement.gap))
    assert nearest  # the stretch has no limits to break
    task = refinement.at(borders_of(nearest[0]))
    multipliers = carried(_farkas(bound), bound.task, task)
    weighted = lagrangian(Expression(), task.excesses, multipliers)
    excess = least_anywhere(task, refinement.pricing, weighted, _SLACK * bound.cost)
    if excess <= 0:
        return None

    sides = [(i, sign) for i, limit in enumerate(task.limits) for sign in limit.signs]
    weights: dict[int, Fraction] = {}
    for position, weight in multipliers.limits.items():
        weights[sides[position][0]] = weights.get(sides[position][0], ZERO) + sides[position][1] * weight
    choice = partition_of(task, nearest[0])
    allowed = not task.shape and (task.order.raised(choice) == choice).all()
    met = _met(task, Strategy(len(task.decisions), choice).rates(task.measures)) if allowed else None
    lots, partition = (met, None) if task.randomized else (met, met)
    clash = Clash(tuple(sorted(weights)), False, bool(last.goal.order), weights, excess, lots, partition)
    return task, Answer("infeasible", proofs=(Proof(None, Branch(multipliers)),), clash=clash)


def _farkas(bound: Bound) -> Multipliers:
    """The shares of the stretch's pieces are multipliers for the limits themselves."""
    [(worst, _)], sizes = bound.goal.objectives[0].cost.maxima, scales(bound.task)
    shares = bound.multipliers.maxima[worst]
    limits = {position: share / sizes[position] for position, share in shares.items() if share}
    return replace(bound.multipliers, objective=0, limits=limits)


def _met(task: Task, rates: Rates) -> Nearest:
    bounds = {}
    for i, limit in enumerate(task.limits):
        for sign, excess in zip(limit.signs, limit.excesses, strict=True):
            if (overrun := value_of(excess, rates)) > 0:
                value = evaluate(limit.figure.expression, rates) if limit.bound.is_constant else None
                bounds[i] = limit.bound.constant + sign * overrun if value is None else value
    return Nearest(bounds, settled=False)
