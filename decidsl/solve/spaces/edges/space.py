"""The rules over a continuous observation, as a strategy space. A column is an edge.

The restricted problem is the randomized optimum on a grid. Pricing its multipliers over the whole line bounds
every rule, and tells where the grid should be finer. A random choice in a thin bin stands for an edge inside
it, so rounding takes the place of branching.
"""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import cast

from decidsl.base.clock import Clock, Interrupted
from decidsl.model.answer import Multipliers, Proof
from decidsl.model.expression import ONE, ZERO
from decidsl.model.order import Order
from decidsl.model.task import Task
from decidsl.solve.problem import Problem
from decidsl.solve.spaces.base import NO_START, Feasible, Member, Priced, Space, Stage, Start, cheapest
from decidsl.solve.spaces.edges.grid import around, first_edges
from decidsl.solve.spaces.edges.lines import continuous_of, edges_of
from decidsl.solve.spaces.edges.multipliers import (
    lagrangian,
    least_on_bins,
    priced,
    pricing_of,
    proof_of,
    without_limits,
)
from decidsl.solve.spaces.edges.pricing import LeastCost, Pricing
from decidsl.solve.spaces.edges.restricted import mixed_borders, on_grid, sorted_ties
from decidsl.solve.spaces.edges.rounding import Rounding
from decidsl.solve.spaces.partitions.space import PartitionSpace

_PRICING = 100  # pricing's tolerance takes one part in so many of the gap
_OVERTIME = 0.2  # seconds past the clock in which pricing or rounding may still end
_SHORTENING = 0.6  # the share of the time left for that rounding; the rest is for a rule on the grid itself
_LEAST_SLACK = 10**6  # no round is priced more than so many times finer than the gap that is still open


class EdgeSpace(PartitionSpace):
    is_finite = False

    def __init__(self, stated: Task, pricing: Pricing, edges: Iterable[Fraction]) -> None:
        """`stated` is the spec's task. This space's own is on the grid."""
        super().__init__(on_grid(stated, edges))
        self._stated, self._pricing = stated, pricing

    @staticmethod
    def of(task: Task) -> "EdgeSpace":
        """The space on a first grid. The continuous axis's trend goes first: a checker prices along it."""
        trends = sorted(task.order.trends, key=lambda trend: trend.axis != continuous_of(task).axis)
        task = replace(task, order=Order(task.observations, tuple(trends)))
        return EdgeSpace(task, pricing_of(task), first_edges(continuous_of(task)))

    def unrestricted(self) -> Space | None:
        free = replace(self._stated, shape=None, order=Order(self._stated.observations, ()))
        return (
            EdgeSpace(free, pricing_of(free), edges_of(self.task))
            if self._stated.order or self._stated.shape
            else None
        )

    def solve(self, problem: Problem, clock: Clock, start: Start = NO_START) -> Stage:
        """Finds the randomized optimum on the grid. `start` lies on other bins, so only rounding uses it."""
        return super().solve(replace(problem, search=None), clock)

    def plainest(self, stage: Stage, gap: Fraction, clock: Clock) -> Stage:
        with suppress(Interrupted), clock.interrupting():
            return sorted_ties(super().plainest(stage, gap, clock), clock)
        return stage

    def price(self, stage: Stage, gap: Fraction, open_gap: Fraction, clock: Clock) -> Priced:
        problem = stage.problem
        multipliers = super().multipliers(stage, clock) if stage.member else without_limits(problem)
        allowance = problem.allowance(gap, ONE if stage.cost is None else stage.cost)
        slack = max(allowance / _PRICING, min(open_gap, allowance / gap) / _LEAST_SLACK)
        cost = lagrangian(problem.cost, problem.excesses, multipliers)
        try:
            with clock.less(-_OVERTIME).interrupting():
                least = priced(self.task, self._pricing, cost, slack)
        except Interrupted:  # no weight is negative, so the constant is a bound
            multipliers = without_limits(problem)
            least = LeastCost(lagrangian(problem.cost, (), multipliers).constant, ZERO, frozenset())
        borders = least.borders
        with suppress(Interrupted), clock.interrupting():
            borders = borders.union(mixed_borders(stage.member) if stage.member else ())
        return Priced(
            proof_of(multipliers, least.lower, allowance / _PRICING), frozenset(around(self.task, borders))
        )

    def multipliers(self, stage: Stage, clock: Clock) -> Multipliers:
        """The multipliers that were priced over the whole line."""
        assert stage.proof.tree.multipliers
        return stage.proof.tree.multipliers

    def with_columns(self, columns: frozenset[Hashable]) -> Space:
        edges = frozenset(edges_of(self.task))
        finer = edges | cast(frozenset[Fraction], columns)
        return self if finer == edges else EdgeSpace(self._stated, self._pricing, finer)

    def rounded(self, stage: Stage, gap: Fraction, start: Start, clock: Clock) -> Stage:
        if not stage.member or stage.proof.bound is None:
            return stage
        rounding = Rounding(self._stated, stage, gap, clock)
        found = list[Feasible]()
        try:
            with clock.share(_SHORTENING).less(-_OVERTIME).interrupting():
                for candidate in rounding.candidates(start):
                    found.append(candidate)
                    if candidate.cost - stage.proof.bound <= stage.problem.allowance(gap, candidate.cost):
                        break
        except Interrupted:
            found = found or rounding.on_the_grid()
        return stage.with_strategy(cheapest(found))

    def final_task(self, member: Member | None) -> Task:
        return member.space.task if member else self._stated

    def carried(self, stage: Stage, task: Task) -> Proof:
        """The proof, weakened if need be so that it holds for the task's rounded tables too."""
        proof, problem, multipliers = stage.proof, stage.problem, stage.proof.tree.multipliers
        if proof.bound is None or proof.tree.bound is None or not multipliers:
            return proof
        least = least_on_bins(task, lagrangian(problem.cost, problem.excesses, multipliers))
        if least >= proof.tree.bound:
            return proof
        return proof_of(multipliers, least, proof.bound - least)
