"""Choosing among the tied optima of a restricted problem, by one more objective."""

from dataclasses import replace
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.model.expression import ONE, ZERO, Expression, combine, terms_within, value_of
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.settings import FEW_POINTS
from decidsl.solve.spaces.base import Stage, Start


def among_optima(stage: Stage, cost: Expression, search: SearchLimits | None, clock: Clock) -> Stage:
    """Minimizes another cost among the strategies as good as the stage's. With no time, that one stays."""
    assert stage.member and stage.cost is not None
    problem = replace(stage.problem.then(stage.cost, cost), search=search)
    found = stage.space.holding(stage.member).solve(problem, clock, Start([stage.member], stage))
    return (
        found
        if found.member
        else replace(found, member=stage.member, cost=value_of(cost, stage.member.rates))
    )


def all_terms(stage: Stage) -> list[Expression]:
    """The linear parts of the cost, the limits and their pieces."""
    terms = terms_within([stage.problem.cost, *stage.problem.excesses])
    return [Expression(ZERO, term.weights) for term in terms if term.weights]


def undominated(stage: Stage, nodes: int, clock: Clock) -> Stage:
    """Of the strategies as good as the stage's, one that no other beats on every term at once."""
    relaxed, search = stage.relaxed, stage.problem.search
    if relaxed.rounded and not search:  # ties are those of the exact optimum, which is not known
        return stage
    # An optimum of a Bayesian task that gives every term some weight cannot be beaten on them all.
    weighted = all(r in relaxed.bound.duals for r, row in enumerate(stage.program.rows) if row.weights)
    alone = (relaxed.unique or weighted) and stage.cost == relaxed.bound.cost
    if alone or clock.expired or (search and not nodes) or not stage.space.can_relax:
        return stage
    terms = all_terms(stage)
    total = combine((ONE, term) for term in terms)
    # The two ends of a spread cancel, and what is left may be the same for all optima.
    is_cost = not stage.problem.cost.parts and (total - stage.problem.cost).is_constant
    if len(terms) == 1 or total.is_constant or is_cost:
        return stage
    found = among_optima(stage, total, search and SearchLimits(ZERO, nodes=nodes), clock.scoring(None))
    return stage.with_mixture(found.mixture)


def plainest(stage: Stage, nodes: int, gap: Fraction, clock: Clock) -> Stage:
    """An undominated optimum that is easy to state. A search among the ties may take so many nodes."""
    return stage.space.plainest(undominated(stage, nodes, clock), gap, clock)


def tie_nodes(points: int, gap: Fraction) -> int:
    """How many nodes a search among ties is worth. In a large X, a gap hides them."""
    return max(500, 2 * points) if points <= FEW_POINTS or not gap else 0
