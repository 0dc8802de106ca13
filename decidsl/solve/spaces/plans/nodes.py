"""Branch and price: the work at one node of the search for the best deterministic plan.

Every plan that pricing finds is deterministic, so each is tried as the incumbent.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.answer import Multipliers, Proof
from decidsl.model.rationals import Indices
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.search.branch_and_bound import NodeSolver, TreeSearch
from decidsl.solve.search.incumbent import Incumbent
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.search.tree import LazyBranch, Node, Tree
from decidsl.solve.spaces.plans import branching
from decidsl.solve.spaces.plans.branching import Side
from decidsl.solve.spaces.plans.generation import Candidate, Estimate, FloatProgram
from decidsl.solve.spaces.plans.induction import Induction
from decidsl.solve.spaces.plans.looks import Looks
from decidsl.solve.spaces.plans.randomized import confirmed
from decidsl.solve.spaces.plans.region import PlanRegion

_DOUBT = 1e-8  # a bound this near the incumbent, relatively, may be the same but for roundings
_INHERITED, _INHERITED_POINTS = 12, 50_000  # the most plans that a node hands on, and their points in all
_SLIGHT = 1e-9  # a smaller share in a mixture is HiGHS's tolerance
_MANY_POINTS = 20_000  # from here on a node takes longer the more points it has
SEARCHING = "searching for the best deterministic plan"
POLISH = 20  # nodes that any small task gets for closing the gap to exactly 0
_SPARE = 1e-3  # of the gap; pricing goes so far past the bound that would do


def best_plan(
    whole: PlanRegion,
    looks: Looks | None,
    root: MasterSolution,
    known: Sequence[Indices],
    limits: SearchLimits,
) -> Outcome:
    """Searches from the randomized optimum. With `looks`, a plan must keep their order."""
    incumbent = Incumbent(root.bound.program, limits.gap)
    tree = Tree[PlanNode](incumbent)
    floats = whole.floats
    limits = replace(limits, polish=max(limits.polish, POLISH) if whole.exact else 0)
    search = TreeSearch(tree, limits, whole.clock, SEARCHING)
    solver = PlanNodes(whole, looks, tree, search)
    mixed = [floats.candidate(choice) for _, choice in root.mixture]
    for plan in (*map(floats.candidate, [*known, root.bound.column.choice]), *mixed):
        solver.offer_exactly(plan)
    activity = root.bound.column.cost - floats.floor
    estimate = Estimate(floats.floats(root.bound.duals))
    node = PlanNode(tree.root, activity, solver, (), estimate, mixed)
    tree.push(node.proving(root.bound.multipliers, activity))
    while not search.is_finished():
        search.step(solver)
    return Outcome(incumbent.partition, incumbent.cost, Proof(tree.bound, tree.root))


@frozen(eq=False)
class PlanNode(Node):
    solver: NodeSolver["PlanNode"]  # that holds its plans
    sides: tuple[Side, ...]
    start: Estimate  # the multipliers to begin with
    known: Sequence[Candidate]

    def proving(self, multipliers: Multipliers, activity: Fraction | None) -> "PlanNode":
        """The node with better multipliers. With no activity, they refute it."""
        self.branch.duals, self.branch.activity = multipliers, activity
        return self if activity is None else replace(self, bound=activity)

    def tightened(self, estimate: Estimate, floats: FloatProgram) -> "PlanNode":
        """The node with the estimate's multipliers, if they prove more than its own."""
        if estimate.bound > self.bound:
            activity = None if estimate.bound == math.inf else Fraction(estimate.bound)
            return self.proving(floats.multipliers(estimate.duals), activity)
        return self


class PlanNodes(NodeSolver[PlanNode]):
    plunge = 0.3

    def __init__(
        self, whole: PlanRegion, looks: Looks | None, tree: Tree[PlanNode], search: TreeSearch[PlanNode]
    ):
        self._whole, self._looks, self._tree, self._search = whole, looks, tree, search
        self._floats, self._plans, self._incumbent = whole.floats, whole.measures.plans, tree.incumbent
        self._tried: set[bytes] = set()
        self._visits = 0

    @property
    def work(self) -> int:
        return self._visits

    def visit(self, node: PlanNode) -> list[PlanNode]:
        if self._is_closed(node):
            return []
        floats, incumbent, clock = self._floats, self._incumbent, self._whole.clock
        self._visits += 1
        allowed = branching.region(self._plans, self._looks, node.sides)
        if self._looks and node.sides and not self._looks.narrow_idle(allowed):
            node.branch.activity = None
            return []
        induction = Induction(floats.scaled, allowed) if node.sides else floats.scaled.whole
        known = [plan for plan in node.known if allowed.has(*plan.taken).all()]
        estimate = floats.generate(induction, node.start, known, clock, self._enough, self._offer)
        node = node.tightened(estimate, floats)
        if self._is_closed(node):
            return []
        node = replace(node, start=replace(estimate, mixed=None), known=_inherited(estimate, known))
        if (incumbent.within_gap(node.bound) and not self.polishing) or clock.expired:
            self._tree.push(node)
            return []
        mixture = estimate.mixed.mixture if estimate.mixed and not estimate.mixed.broken else []
        side = self._side([pair for pair in mixture if pair[0] > _SLIGHT], induction)
        if not side or estimate.bound >= incumbent.activity * (1 - _DOUBT):
            node, side = self._exact_visit(node, induction, estimate)
        return [] if self._is_closed(node) else self._children(node, side)

    def offer_exactly(self, plan: Candidate) -> None:
        looks = self._looks
        choice = plan.choice(len(self._plans.points))
        if looks and len(looks.broken(choice := looks.filled(choice, plan.taken[0]))):
            return
        self._incumbent.offer(self._whole, choice)

    def _offer(self, plan: Candidate) -> None:
        """Offers the plan as the incumbent, if it is new and floats allow that it is better."""
        activity = float(self._floats.activity(plan.activities))
        key = plan.activities.tobytes()
        if activity * (1 - self._floats.error) < self._incumbent.activity and key not in self._tried:
            self._tried.add(key)
            self.offer_exactly(plan)

    def _enough(self) -> float:
        """A bound on the activity at which pricing may stop."""
        activity, near = self._incumbent.activity, self._incumbent.near_activity
        if activity == math.inf or self._search.polish > 0 or self.polishing:
            return activity * (1 + _DOUBT)
        return near + _SPARE * (activity - near)

    def _is_closed(self, node: PlanNode) -> bool:
        return node.branch.activity is None or self._incumbent.beats(node.bound)

    def _exact_visit(
        self, node: PlanNode, induction: Induction, estimate: Estimate
    ) -> tuple[PlanNode, Side | None]:
        """Solves the node in exact numbers, where floats can tell no more."""
        floats, points = self._floats, induction.points
        priced = floats.price(estimate.duals, induction)[0].choice
        choices = []
        for plan in estimate.mixed.used if estimate.mixed else ():
            actions = plan.choice(len(self._plans.points))[points]
            choices.append(
                induction.everywhere(np.where(induction.allowed.has(points, actions), actions, priced))
            )
        exact = confirmed(replace(self._whole, induction=induction), estimate, choices)
        mixture = [(1.0, floats.candidate(choice)) for _, choice in exact.mixture]
        for _, plan in mixture:
            self.offer_exactly(plan)
        if exact.bound.refutes:
            return node.proving(exact.bound.multipliers, None), None
        if exact.bound.cost is not None and (activity := exact.bound.cost - floats.floor) > node.bound:
            node = node.proving(exact.bound.multipliers, activity)
        if self._is_closed(node):
            return node, None
        likeliest = mixture[0][1] if mixture else floats.candidate(priced, induction)
        return node, self._side(mixture, induction) or branching.anywhere(
            likeliest, self._plans, induction.allowed
        )

    def _side(self, mixture: Sequence[tuple[float, Candidate]], induction: Induction) -> Side | None:
        """Where to split, if the mixture is no allowed plan."""
        side = branching.at_random_choice(mixture)
        if side and self._plans.remembers:
            is_large = len(induction.points) > _MANY_POINTS
            far = branching.far_sizes(mixture, induction.allowed) if is_large else None
            side = far or branching.from_the_top(side, induction.allowed)
        if side or not self._looks or not mixture:
            return side
        side = branching.against_the_order(mixture[0][1], self._looks, induction.allowed)
        return side and (branching.from_the_top(side, induction.allowed) if self._plans.remembers else side)

    def _children(self, node: PlanNode, side: Side | None) -> list[PlanNode]:
        if not side:
            self._tree.stuck.append(node.bound)
            return []
        branches = LazyBranch(self._incumbent), LazyBranch(self._incumbent)
        for branch in branches:
            branch.duals, branch.activity = node.branch.duals, node.branch.activity
        node.branch.split = (self._plans.seen(side.point), side.level)
        node.branch.children = branches
        sides = side, side._replace(above=not side.above)
        children = [replace(node, branch=branches[each.above], sides=(*node.sides, each)) for each in sides]
        if not self.polishing:
            return children
        for child in reversed(children):  # the few nodes for polishing are better spent on the lowest
            self._tree.push(child)
        return []


def _inherited(estimate: Estimate, known: Sequence[Candidate]) -> list[Candidate]:
    """The plans that a node hands on: those of the mixture, and then the latest."""
    mixed = estimate.mixed
    plans = list(dict.fromkeys([*mixed.used, *reversed(mixed.candidates)] if mixed else known))[:_INHERITED]
    sizes = itertools.accumulate(len(plan.reached) for plan in plans)
    return [plan.compact() for plan, size in zip(plans, sizes, strict=True) if size <= _INHERITED_POINTS]
