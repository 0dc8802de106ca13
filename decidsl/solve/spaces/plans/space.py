"""Plans. A member has an action at each point, its decisions are outcomes, and backward induction prices."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.bayes import Losses
from decidsl.model.measures import Measure, Measures
from decidsl.model.order import Order
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Actions, Plans
from decidsl.model.rationals import Floats, Indices, Integers, Mask
from decidsl.model.strategy import Mixture
from decidsl.model.task import Task
from decidsl.solve.spaces.base import Column, Effort, Outcome, Region, Space
from decidsl.solve.spaces.plans.induction import Scaled
from decidsl.solve.spaces.plans.looks import Looks

if TYPE_CHECKING:
    from decidsl.solve.linear.column_generation import Relaxed
    from decidsl.solve.linear.program import Program


class PathMeasures(Measures):
    """Measures over whole paths: a plan's sums are the numerators of its outcomes."""

    def __init__(self, plans: Plans, measures: Sequence[Measure]) -> None:
        super().__init__((len(plans.points),), measures)
        self.plans, self.likelihoods = plans, PathLikelihoods(plans, measures)

    @cached_property
    def totals(self) -> Integers:
        return self.likelihoods.totals

    def sums(self, points: Indices, classes: Indices, count: int) -> Integers:
        assert len(points) == self.points
        return Plan(self.plans.actions, classes, plans=self.plans).outcome_sums(self.likelihoods)


@dataclass(frozen=True, eq=False)
class PlanSpace(Space):
    """Pricing ignores the order, so the optimum by lot is that of all plans."""

    measures: PathMeasures
    order: Order | None
    shown: Sequence[Measure]  # all of the task's

    branches_itself = True

    @staticmethod
    def of(task: Task, plans: Plans) -> "PlanSpace":
        used, each = task.measures_in_use, task.measures.each
        measures, positions = PathMeasures(plans, [each[m] for m in used]), {m: i for i, m in enumerate(used)}
        return PlanSpace(measures, positions, plans.outcomes, task.order or None, each)

    @property
    def plans(self) -> Plans:
        return self.measures.plans

    @cached_property
    def scaled(self) -> Scaled:
        return Scaled(self.measures.likelihoods)

    @cached_property
    def looks(self) -> Looks | None:
        return Looks(self.plans, increasing=self.order.trends[0].increasing) if self.order else None

    def sums(self, choice: Indices) -> Integers:
        return self.measures.sums(np.arange(len(choice)), choice, self.decisions)

    def cheapest(self, losses: Losses, allowed: Actions) -> Column:
        cost, choice = self.measures.likelihoods.cheapest(losses.rows.tolist(), losses.weights, allowed)
        return Column(Fraction(losses.constant + cost, losses.denominator), choice)

    def price(self, region: Region, losses: Losses) -> Column:
        return self.cheapest(losses, self.plans.allowed())

    def price_floats(self, costs: Floats, allowed: Mask, known: Indices) -> Indices:
        raise AssertionError("only the search over partitions asks for this")

    def nearest(self, choice: Indices, allowed: Mask) -> Indices:
        raise AssertionError("only the search over partitions asks for this")

    def best_by_lot(
        self, program: "Program", known: Sequence[Indices], gap: Fraction, clock: Clock
    ) -> "Relaxed":
        from decidsl.solve.spaces.plans.by_lot import best_by_lot
        from decidsl.solve.spaces.plans.generation import FloatProgram

        return best_by_lot(self, FloatProgram(program, self.scaled), known, clock)

    def best_partition(
        self, root: "Relaxed", known: Sequence[Indices], effort: Effort, clock: Clock
    ) -> Outcome:
        from decidsl.solve.spaces.plans.tree import branch_and_price

        return branch_and_price(self, root, known, effort, clock)

    def strategy(self, mixture: Mixture) -> Plan:
        return Plan.mixed(self.plans, mixture)

    def with_default(self, mixture: Mixture, possible: Mask, otherwise: int | None) -> Mixture:
        """Where no state can lead, a plan stops; unless that would break the order of a look."""
        members, cell = self.plans.points.cells
        never = ~PathLikelihoods(self.plans, self.shown).possible(members)[cell]
        never &= self.plans.allowed().decisions[0]
        changed = []
        for share, choice in mixture:
            own = np.where(never, otherwise or 0, choice)
            if self.looks:
                own = np.where(self.looks.broken(own)[self.looks.of], choice, own)
            changed.append((share, own))
        return changed
