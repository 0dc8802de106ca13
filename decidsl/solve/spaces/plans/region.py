"""A part of the plans, as column generation and the incumbent see it. Backward induction prices it."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.measures import Measure, Measures
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Plans
from decidsl.model.rationals import Floats, Indices, Integers
from decidsl.solve.linear.column_generation import Bound, Column
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.spaces.plans.generation import FloatProgram
from decidsl.solve.spaces.plans.induction import Induction

_CLEARLY = 1e-9  # of the budgets' worth; floats can tell a Farkas sum so far below 0


class PathMeasures(Measures):
    """Measures over whole paths: a plan's sums are the numerators of its outcomes."""

    def __init__(self, plans: Plans, measures: Sequence[Measure]) -> None:
        super().__init__((len(plans.points) if plans.held is not None else plans.size.points,), measures)
        self.plans = plans
        self.likelihoods = PathLikelihoods(plans, measures)

    @cached_property
    def totals(self) -> Integers:
        return self.likelihoods.totals

    def sums(self, points: Indices, classes: Indices, count: int) -> Integers:
        return Plan(self.plans.actions, classes, plans=self.plans).outcome_sums(self.likelihoods)


@frozen(eq=False)
class PlanRegion:
    """The plans that an induction allows. Unless `exact`, floats price, less all that roundings could add."""

    measures: PathMeasures
    floats: FloatProgram
    induction: Induction
    clock: Clock
    exact: bool

    @property
    def actions(self) -> int:
        return self.measures.plans.actions

    def sums(self, choice: Indices) -> Integers:
        return self.measures.sums(np.arange(len(choice)), choice, self.measures.plans.outcomes)

    def partition(self, choice: Indices) -> Indices:
        return choice

    def bound(self, program: Program, duals: Duals) -> Bound:
        if not self.exact or self.clock.expired:
            rough = self.floats.floats(duals)
            safe = self.safe_bound(rough)
            is_clear = safe.refutes or safe.column.cost < -_CLEARLY * float(rough @ abs(self.floats.budgets))
            if 0 in duals or self.clock.expired or (is_clear and 0 not in safe.duals):
                return safe
        losses = program.losses(duals)
        likelihoods = self.measures.likelihoods
        cost, choice = likelihoods.cheapest(losses.rows.tolist(), losses.weights, self.induction.allowed)
        return Bound(
            program, duals, losses, Column(Fraction(losses.constant + cost, losses.denominator), choice)
        )

    def safe_bound(self, rough: Floats) -> Bound:
        """What floats prove with these multipliers, or else with the cost's alone."""
        floats, program = self.floats, self.floats.program
        priced, activity = floats.price(rough, self.induction)
        if not math.isfinite(activity):
            rough = floats.cost_alone
            priced = floats.price(rough, self.induction)[0]
            activity = 0
        elif rough[0] and activity < 0:  # no activity is negative
            rough, activity = floats.cost_alone, 0
        duals = floats.exact(rough)
        cost = Fraction(activity) + floats.floor * bool(rough[0])
        return Bound(
            program, duals, program.losses(duals), Column(cost, self.induction.everywhere(priced.choice))
        )
