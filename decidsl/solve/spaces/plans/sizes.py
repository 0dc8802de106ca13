"""Plans whose batch sizes are picked, where no one graph holds them all.

A *case* is a choice of the sizes that are picked at first: all those of fixed batches, or else the first one.
Column generation over all cases gives multipliers, and those bound each case. The cases that they leave open
get their own points, and are solved as plans with given sizes are.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from itertools import islice

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Branch, Proof
from decidsl.model.expression import Expression
from decidsl.model.order import Order
from decidsl.model.plan_lattice import Lattice
from decidsl.model.plans import Plans
from decidsl.model.rationals import Indices, Mask
from decidsl.model.task import Task
from decidsl.solve.linear.column_generation import Bound, Column, MasterSolution
from decidsl.solve.linear.program import Program
from decidsl.solve.problem import Problem
from decidsl.solve.spaces.base import NO_START, Space, Stage, Start
from decidsl.solve.spaces.plans.cases import Cases
from decidsl.solve.spaces.plans.generation import Candidate
from decidsl.solve.spaces.plans.size_pricing import SizePricing
from decidsl.solve.spaces.plans.size_search import SizeSearch
from decidsl.solve.spaces.plans.space import PlanSpace
from decidsl.solve.spaces.plans.two_looks import scan_direction

_PRICING = 0.4  # of the time left


class SizedSpace(PlanSpace):
    """The plans of all cases. Each member belongs to the space of its own case."""

    def __init__(
        self, task: Task, lattice: Lattice, order: Order | None, also: Sequence[Expression] = ()
    ) -> None:
        super().__init__(task, lattice.plans, order, also)
        self._lattice, self._also = lattice, also

    def at(self, task: Task, also: Sequence[Expression] = ()) -> Space:
        return SizedSpace(task, self._lattice, self._order, also)

    def unrestricted(self) -> Space | None:
        return SizedSpace(self.task, self._lattice, None) if self._order else None

    @property
    def can_relax(self) -> bool:
        return False

    def solve(self, problem: Problem, clock: Clock, start: Start = NO_START) -> Stage:
        program = Program(self, problem.cost, problem.excesses)
        pricing = self._pricing
        if problem.search and self.plans.starts == 1:  # to stop at once is then a case of its own
            pricing = replace(
                pricing, may_stop=False, direction=scan_direction(self.plans, self._order, program)
            )
        cases = Cases.bounded(pricing, program, self._holding, clock.share(_PRICING))
        root = self._root(problem, cases)
        if root.refuted:
            return root
        if not problem.search:
            if self.plans.is_fixed:
                return self._randomized_by_case(root, cases, start, clock)
            return self._randomized(root, cases, clock)
        member, cost, proof = SizeSearch(cases, problem.search, clock).run(start.members)
        if proof.bound is None and not pricing.may_stop:
            # It helps to know whether randomizing could keep the limits.
            whole = self._root(problem, Cases.bounded(self._pricing, program, self._holding, clock))
            return whole if whole.refuted else replace(root, proof=proof)
        return replace(root, member=member, cost=cost, proof=proof)

    def _root(self, problem: Problem, cases: Cases) -> Stage:
        """A stage with no strategy, and the bound that the multipliers prove of all plans."""
        floats, duals = cases.floats, cases.duals
        costs = self._pricing.bounded(floats.losses(duals), floats.banned).costs
        activity = float(floats.bounds(duals, costs).min())
        if duals[0] and not activity > 0:  # no activity is negative
            duals = floats.cost_alone
            activity = 0
        exact = floats.exact(duals)
        column = Column(Fraction(max(activity, 0)) + floats.floor * bool(duals[0]), np.zeros(0, dtype=int))
        bound = Bound(floats.program, exact, floats.program.losses(exact), column)
        stage = Stage.of(self, problem, MasterSolution(bound))
        if bound.refutes or bound.cost is not None:
            return stage
        return replace(
            stage, proof=Proof(floats.floor, Branch(floats.multipliers(floats.cost_alone), floats.floor))
        )

    def _randomized(self, root: Stage, cases: Cases, clock: Clock) -> Stage:
        """Solves exactly among the moves of the plans that column generation mixed."""
        found = self._holding(_with_moves_of(self.plans, cases.mixed)).solve(root.problem, clock)
        if not found.member:
            return root
        relaxed = replace(found.relaxed, bound=root.relaxed.bound, rounded=True)
        return replace(found, relaxed=relaxed, proof=root.proof)

    def _randomized_by_case(self, root: Stage, cases: Cases, start: Start, clock: Clock) -> Stage:
        """Solves the cases one by one, the least bound first, since fixed sizes are never left to chance."""
        best = root
        solved = {}
        bounds = cases.bounds.tolist()
        rest = deque(cases.rising)
        known = {cases.case_of(member): member for member in start.members}
        while rest and not clock.expired:
            if best.cost is not None and Fraction(bounds[rest[0]]) + cases.floats.floor >= best.cost:
                break
            case = rest.popleft()
            case_start = Start([known[case]]) if case in known else NO_START
            solved[case] = found = cases.space(case).solve(root.problem, clock, case_start)
            if found.cost is not None and (best.cost is None or found.cost < best.cost):
                best = found
        left = [Fraction(bounds[case]) + cases.floats.floor for case in islice(rest, 1)]
        least = min(
            [*left, *(each.proof.bound for each in solved.values() if each.proof.bound is not None)],
            default=None,
        )
        return replace(
            best, proof=Proof(least, cases.tree({case: each.proof.tree for case, each in solved.items()}))
        )

    def _holding(self, plans: Plans) -> PlanSpace:
        return PlanSpace(self.task, plans, self._order, self._also)

    @cached_property
    def _pricing(self) -> SizePricing:
        return SizePricing.of(self._lattice, self.measures.each)


def _with_moves_of(plans: Plans, mixed: Sequence[Candidate]) -> Plans:
    held: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for plan in mixed:
        points, actions = plan.taken
        graph = plan.plans.points
        going = actions >= plans.decisions
        for point, size, action in zip(
            points[going], plan.plans.sizes_at(points[going]), actions[going], strict=True
        ):
            held.setdefault((graph.layer_of(point), size), []).append(
                (graph.place[point], action - plans.decisions)
            )

    def moves(layer: int, size: int, places: Indices) -> Mask:
        table = np.zeros((plans.counts.widths[size], plans.counts.most - size), dtype=bool)
        for cell in held.get((layer, size), ()):
            table[cell] = True
        return table[places]

    return plans.with_chosen(moves)
