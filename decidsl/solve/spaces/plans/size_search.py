"""The best deterministic plan over all cases: one search, which opens a case when its bound is the lowest."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.model.answer import Branch, Proof
from decidsl.model.expression import ONE, ZERO
from decidsl.model.plans import Plans
from decidsl.model.rationals import Indices
from decidsl.solve.search.branch_and_bound import NodeSolver, TreeSearch
from decidsl.solve.search.incumbent import Incumbent
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.search.tree import LazyBranch, Tree
from decidsl.solve.spaces.base import Member
from decidsl.solve.spaces.plans.branching import Side
from decidsl.solve.spaces.plans.cases import Cases
from decidsl.solve.spaces.plans.generation import Estimate
from decidsl.solve.spaces.plans.nodes import POLISH, SEARCHING, PlanNode, PlanNodes
from decidsl.solve.spaces.plans.region import PlanRegion
from decidsl.solve.spaces.plans.space import PlanSpace
from decidsl.solve.spaces.plans.two_looks import TwoLooks

_MOST_POINTS = 400_000  # of a case that is searched in full
_FIRST_NODES = 100  # for a larger one, among its cheapest sizes; each further round has twice as many
_FEW_CASES = 300  # with no more, the gap is closed to exactly 0 if that is quick


class SizeSearch(NodeSolver[PlanNode]):
    """Opens the cases one by one. A single node of its own stands for all that are not yet open."""

    plunge = PlanNodes.plunge

    def __init__(self, cases: Cases, limits: SearchLimits, clock: Clock) -> None:
        self._cases, self._clock = cases, clock
        self._limits = replace(
            limits, polish=max(limits.polish, POLISH) if len(cases.bounds) <= _FEW_CASES else 0
        )
        self._incumbent = Incumbent(cases.floats.program, limits.gap)
        self._tree = Tree[PlanNode](self._incumbent)
        self._search = TreeSearch(self._tree, self._limits, clock, SEARCHING)
        self._rest = deque(cases.rising)
        self._opened: dict[int, Branch] = {}
        # For each large case: its number, and the rounds so far.
        self._rounds: dict[LazyBranch, tuple[int, int]] = {}
        self._visits = 0

    @property
    def work(self) -> int:
        return self._visits

    def run(self, known: Sequence[Member]) -> tuple[Member | None, Fraction | None, Proof]:
        cases, tree, incumbent = self._cases, self._tree, self._incumbent
        for member in (member for member in known if member.is_searched):
            assert isinstance(member.space, PlanSpace)
            self._offer(member.space.plans, member.mixture[0][1])
        stopping = LazyBranch(incumbent)
        if not cases.pricing.may_stop:
            start = Estimate(cases.floats.cost_alone)
            nodes = self._nodes(cases.holding(replace(cases.plans, held=())), tree, self._search)
            alone = cases.floats.multipliers(start.duals)
            tree.push(PlanNode(stopping, ZERO, nodes, (), start, []).proving(alone, ZERO))
            self._finish(self._search)
        if cases.pricing.direction and self._rest:
            going = self._scanned()
        else:
            self._push_rest()
            self._finish(self._search)
            going = cases.tree(self._opened)
        root = (
            going
            if cases.pricing.may_stop
            else Branch(None, None, (cases.plans.first_seen, cases.plans.decisions), (stopping, going))
        )
        source, choice = incumbent.source, incumbent.partition
        if not isinstance(source, PlanRegion) or choice is None:
            return None, None, Proof(tree.bound, root)
        return (
            Member(cases.holding(source.measures.plans), [(ONE, choice)], True),
            incumbent.cost,
            Proof(tree.bound, root),
        )

    def visit(self, node: PlanNode) -> list[PlanNode]:
        self._visits += 1
        if node.solver is not self:
            node.solver.polishing = self.polishing
            return node.solver.visit(node)
        if node.branch in self._rounds:
            self._among_cheapest(node)
            return []
        case = self._rest.popleft()
        self._push_rest()
        self._opened[case] = branch = LazyBranch(self._incumbent)
        node = replace(node, branch=branch).proving(self._cases.multipliers, Fraction(node.bound))
        if self._cases.points(case) > _MOST_POINTS:
            self._rounds[branch] = case, 0
            return [node]
        return [self._on(self._cases.space(case), node, self._tree, self._search)]

    def _finish(self, search: TreeSearch[PlanNode]) -> None:
        while not search.is_finished():
            search.step(self)

    def _push_rest(self) -> None:
        if self._rest:
            start = Estimate(self._cases.duals)
            self._tree.push(
                PlanNode(self._tree.root, float(self._cases.bounds[self._rest[0]]), self, (), start, [])
            )

    def _on(
        self, space: PlanSpace, node: PlanNode, tree: Tree[PlanNode], search: TreeSearch[PlanNode]
    ) -> PlanNode:
        sides = () if self._cases.pricing.may_stop else (Side(0, space.plans.decisions, True),)
        return replace(node, solver=self._nodes(space, tree, search), sides=sides)

    def _nodes(self, space: PlanSpace, tree: Tree[PlanNode], search: TreeSearch[PlanNode]) -> PlanNodes:
        return PlanNodes(space.region(self._incumbent.program, self._clock), space.looks, tree, search)

    def _among_cheapest(self, node: PlanNode) -> None:
        """Works on a case with too many points: first its randomized bound, then its cheapest sizes.

        The search among those sizes may find plans, but proves nothing.
        """
        case, rounds = self._rounds[node.branch]
        floats = self._cases.floats
        pricing = replace(self._cases.pricing, case=case)
        self._rounds[node.branch] = case, rounds + 1
        if not rounds:
            found = floats.generate(pricing, node.start, [], self._clock, lambda: self._incumbent.activity)
            node = node.tightened(found, floats)
            if node.branch.activity is not None:
                self._tree.push(replace(node, start=Estimate(found.duals)))
            return
        priced = pricing.bounded(floats.losses(node.start.duals), floats.banned)
        plans = pricing.plans_of(priced, case, 1)
        for most in range(2, rounds + 2):
            if len(plans.points) * (most / (most - 1)) ** (len(plans.held or ()) - 1) <= _MOST_POINTS:
                plans = pricing.plans_of(priced, case, most)
        tree = Tree[PlanNode](self._incumbent)
        search = TreeSearch(
            tree, replace(self._limits, polish=0, nodes=_FIRST_NODES << (rounds - 1)), self._clock, SEARCHING
        )
        first = replace(node, branch=tree.root)
        first.branch.activity = node.bound
        tree.push(first := self._on(self._cases.holding(plans), first, tree, search))
        while not search.is_finished():
            search.step(first.solver)
        self._visits += first.solver.work + _FIRST_NODES
        self._tree.push(node)

    def _scanned(self) -> Branch:
        cases = self._cases
        activity = TwoLooks(cases.pricing, cases.floats, cases.duals, self._incumbent, self._offer).run(
            self._clock
        )
        self._tree.stuck += [] if activity is None else [activity]
        is_refuted = activity is None and self._incumbent.cost is None
        multipliers = cases.multipliers
        if is_refuted:  # a refutation weighs no cost
            multipliers = cases.floats.multipliers(cases.floats.farkas(cases.duals))
        return Branch(multipliers, scan=True)

    def _offer(self, plans: Plans, choice: Indices) -> None:
        self._incumbent.offer(self._cases.holding(plans).region(self._incumbent.program, self._clock), choice)
