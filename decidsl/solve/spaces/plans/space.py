"""Plans as a strategy space. A member has an action at each point, and its rates are by outcome."""

from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property

import numpy as np
from scipy import sparse

from decidsl.base.clock import Clock
from decidsl.model.expression import Expression
from decidsl.model.order import Order
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Plans
from decidsl.model.strategy import Mixture, Strategy
from decidsl.model.task import Task
from decidsl.solve.formulation import Unknowns
from decidsl.solve.linear.column_generation import Bound, Column, MasterSolution
from decidsl.solve.linear.program import Program
from decidsl.solve.problem import Problem
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.spaces.base import Member, Space, Stage, Start
from decidsl.solve.spaces.plans.flows import flow_unknowns
from decidsl.solve.spaces.plans.generation import FloatProgram
from decidsl.solve.spaces.plans.induction import ScaledChances
from decidsl.solve.spaces.plans.looks import Looks
from decidsl.solve.spaces.plans.nodes import best_plan
from decidsl.solve.spaces.plans.randomized import best_mixture, is_small
from decidsl.solve.spaces.plans.region import PathMeasures, PlanRegion

_PASS, _OVERTIME = 5e-7, 0.5  # seconds for each point and measure, and that may be spent past the clock


class PlanSpace(Space):
    """The plans on one graph. Pricing ignores the order, so the randomized optimum is that of all plans."""

    measures: PathMeasures

    def __init__(
        self, task: Task, plans: Plans, order: Order | None, also: Sequence[Expression] = ()
    ) -> None:
        super().__init__(task, also)
        self.plans, self._order = plans, order
        self.measures = PathMeasures(plans, self.measures.each)

    def at(self, task: Task, also: Sequence[Expression] = ()) -> Space:
        return PlanSpace(task, self.plans, self._order, also)

    def unrestricted(self) -> Space | None:
        return PlanSpace(self.task, self.plans, None) if self._order else None

    def holding(self, member: Member) -> Space:
        # Where sizes are picked, the best plan may be from an earlier solve, and so on another graph.
        assert isinstance(member.space, PlanSpace)
        return self if member.space.plans is self.plans else member.space.at(self.task)

    def unknowns(self, weights: sparse.csr_array) -> Unknowns:
        self.plans.check(self.plans.whole_size)
        return flow_unknowns(self.task, self.measures, self.looks, weights)

    def relax(self, program: Program, problem: Problem, start: Start, clock: Clock) -> MasterSolution:
        if self._is_too_late(clock):  # no weight is negative, so the constant is a bound
            losses = program.losses(duals := program.cost_alone())
            stopping = np.zeros(len(self.plans.points), dtype=np.int32)
            return MasterSolution(
                Bound(program, duals, losses, Column(Fraction(losses.constant, losses.denominator), stopping))
            )
        return best_mixture(self.measures, FloatProgram(program, self._scaled), start.known, clock)

    def branch(self, relaxed: Stage, limits: SearchLimits, start: Start, clock: Clock) -> Stage:
        if not relaxed.member and self._is_too_late(clock):
            return relaxed
        return relaxed.with_outcome(
            best_plan(self.region(relaxed.program, clock), self.looks, relaxed.relaxed, start.known, limits)
        )

    def region(self, program: Program, clock: Clock) -> PlanRegion:
        """The region of all its plans."""
        floats = FloatProgram(program, self._scaled)
        return PlanRegion(
            self.measures, floats, self._scaled.whole, clock, is_small(program, len(self.plans.points))
        )

    def strategy(self, mixture: Mixture) -> Strategy:
        """The mixture as a plan that stops where no state can lead, unless that breaks a look's order."""
        members, cell = self.plans.points.cells
        never = ~PathLikelihoods(self.plans, self.task.measures.each).possible(members)[cell]
        never &= self.plans.allowed().decisions[0]
        stopping = []
        for share, choice in mixture:
            stopped = np.where(never, self.task.otherwise or 0, choice)
            if self.looks and never.any():
                stopped = np.where(
                    np.isin(self.looks.of, self.looks.of[self.looks.broken(stopped)]), choice, stopped
                )
                stopped = choice if len(self.looks.broken(stopped)) else stopped
            stopping.append((share, stopped))
        return Plan.mixed(self.plans, stopping)

    def _is_too_late(self, clock: Clock) -> bool:
        """Whether even one pass over the points would overrun the time limit by much."""
        return len(self.plans.points) * len(self.measures) * _PASS > clock.left + _OVERTIME

    @cached_property
    def looks(self) -> Looks | None:
        return Looks(self.plans, self._order.trends) if self._order else None

    @cached_property
    def _scaled(self) -> ScaledChances:
        return ScaledChances(self.measures.likelihoods)
