"""Branch and price for a plan with no lots: lowest bound first, with plunges. The tree is the proof.

Every plan that pricing finds has no lots, so each is tried as the incumbent.
"""

import heapq
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.numerals import to_float
from decidsl.model.answer import Branch, Multipliers, Proof
from decidsl.model.rationals import Indices
from decidsl.solve.linear.column_generation import Relaxed
from decidsl.solve.spaces.base import Effort, Outcome
from decidsl.solve.spaces.plans import branching
from decidsl.solve.spaces.plans.branching import Side
from decidsl.solve.spaces.plans.by_lot import confirmed, is_small
from decidsl.solve.spaces.plans.generation import Candidate, Estimate, FloatProgram
from decidsl.solve.spaces.plans.incumbent import Incumbent
from decidsl.solve.spaces.plans.induction import Induction

if TYPE_CHECKING:
    from decidsl.solve.spaces.plans.space import PlanSpace

_DOUBT = 1e-8  # a bound this near the incumbent, relatively, may be the same but for roundings
_INHERITED, _INHERITED_POINTS = 12, 50_000  # the most plans that a node hands on, and their points in all
_PLUNGE = 0.3  # a plunge ends when its bound has risen by this share of the gap
_DEEPEST = 60  # or after so many nodes
_SLIGHT = 1e-9  # a smaller share in a mixture is HiGHS's tolerance
_MANY_POINTS = 20_000  # from here on a node takes longer the more points it has
_POLISH = 20  # nodes that any small task gets for closing the gap to exactly 0


def branch_and_price(
    space: "PlanSpace", root: Relaxed, known: Sequence[Indices], effort: Effort, clock: Clock
) -> Outcome:
    floats = FloatProgram(root.bound.program, space.scaled)
    incumbent = Incumbent(space, floats, effort.gap)
    mixed = [floats.candidate(choice) for _, choice in root.mixture]
    for own in (*map(floats.candidate, [*known, root.bound.column.choice]), *mixed):
        incumbent.offer_exactly(own)
    bound, estimate = root.bound.column.cost, Estimate(floats.floats(root.bound.duals), -math.inf)
    tree = Branch(root.bound.multipliers, bound)
    bounds = _Search(incumbent, effort, clock).run(_Node(tree, bound, (), estimate, mixed))
    least = min([*bounds, *([] if incumbent.cost is None else [incumbent.cost])], default=None)
    return Outcome(incumbent.choice, incumbent.cost, Proof(least, tree))


@dataclass(frozen=True, eq=False)
class _Node:
    branch: Branch
    bound: Fraction
    sides: tuple[Side, ...]
    estimate: Estimate
    known: Sequence[Candidate]

    def proving(self, multipliers: Multipliers, bound: Fraction | None) -> "_Node":
        self.branch.multipliers, self.branch.bound = multipliers, bound
        return self if bound is None else replace(self, bound=bound)


class _Search:
    def __init__(self, incumbent: Incumbent, effort: Effort, clock: Clock) -> None:
        self._incumbent, self._effort, self._clock = incumbent, effort, clock
        self._space, self._floats = incumbent.space, incumbent.floats
        self._exactly = is_small(self._space, self._floats.program)
        self._polish = max(effort.polish, _POLISH) if self._exactly else 0
        self._open: list[tuple[float, int, _Node]] = []
        self._stuck: list[Fraction] = []  # the bounds of nodes that could be neither closed nor split
        self._work, self._numbers = 0, itertools.count()

    def run(self, root: _Node) -> list[Fraction]:
        """The bounds of the nodes that stay open."""
        incumbent = self._incumbent
        self._push(root)
        while self._open and not self._clock.expired and self._work < (self._effort.nodes or math.inf):
            lowest, _, node = self._open[0]
            if (polishing := incumbent.within_gap(node.bound)) and self._polish <= 0:
                break
            heapq.heappop(self._open)
            self._clock.tell("searching for the best plan with no lots", incumbent.cost, node.bound)
            for depth in itertools.count():
                if not (children := self._visit(node, polishing)):
                    break
                node, other = children
                self._push(other)
                risen = node.estimate.bound - lowest > _PLUNGE * (incumbent.load - lowest)
                if risen or polishing or depth >= _DEEPEST or self._clock.expired:
                    self._push(node)
                    break
        return [*self._stuck, *(node.bound for *_, node in self._open)]

    def _push(self, node: _Node) -> None:
        heapq.heappush(self._open, (to_float(node.bound - self._floats.floor), -next(self._numbers), node))

    def _is_closed(self, node: _Node) -> bool:
        cost = self._incumbent.cost
        return node.branch.bound is None or (cost is not None and node.bound >= cost)

    def _visit(self, node: _Node, polishing: bool) -> list[_Node]:
        """The two children, the likelier first; none if the node is done with for now."""
        if self._is_closed(node):
            return []
        floats, incumbent = self._floats, self._incumbent
        self._work, self._polish = self._work + 1, self._polish - polishing
        allowed = branching.region(self._space.plans, self._space.looks, node.sides)
        induction = Induction(floats.scaled, allowed) if node.sides else floats.scaled.whole
        known = [own for own in node.known if allowed.has(*own.taken).all()]

        def enough() -> float:
            return incumbent.load * (1 + _DOUBT) if self._polish > 0 or polishing else incumbent.enough

        estimate = floats.generate(induction, node.estimate, known, self._clock, enough, incumbent.offer)
        if estimate.bound > -math.inf:
            bound = None if estimate.bound == math.inf else Fraction(estimate.bound) + floats.floor
            if bound is None or bound > node.bound:
                node = node.proving(floats.program.multipliers(floats.exact(estimate.duals)), bound)
        if self._is_closed(node):
            return []
        node = replace(node, estimate=replace(estimate, mixed=None), known=_inherited(estimate, known))
        if (incumbent.within_gap(node.bound) and not polishing) or self._clock.expired:
            self._push(node)
            return []
        mixture = estimate.mixed.mixture if estimate.mixed and not estimate.mixed.broken else []
        side = self._side([pair for pair in mixture if pair[0] > _SLIGHT], induction)
        if not side or estimate.bound >= incumbent.load * (1 - _DOUBT):
            node, side = self._exact_visit(node, induction, estimate)
        return self._children(node, side) if not self._is_closed(node) else []

    def _exact_visit(
        self, node: _Node, induction: Induction, estimate: Estimate
    ) -> tuple[_Node, Side | None]:
        """Where floats can tell no more."""
        floats, space, points = self._floats, self._space, induction.points
        priced, choices = floats.price(estimate.duals, induction)[0].choice, []
        for own in estimate.mixed.used if estimate.mixed else ():
            actions = own.choice(len(space.plans.points))[points]
            choices.append(
                induction.everywhere(np.where(induction.allowed.has(points, actions), actions, priced))
            )
        exact = confirmed(space, floats, induction, estimate, choices, self._clock, exactly=self._exactly)
        mixture = [(1.0, floats.candidate(choice)) for _, choice in exact.mixture]
        for _, own in mixture:
            self._incumbent.offer_exactly(own)
        if exact.bound.refutes or exact.bound.column.cost > node.bound:
            node = node.proving(exact.bound.multipliers, exact.bound.cost)
        if self._is_closed(node):
            return node, None
        plan = mixture[0][1] if mixture else floats.candidate(priced, induction)
        return node, self._side(mixture, induction) or branching.anywhere(
            plan, space.plans, induction.allowed
        )

    def _side(self, mixture: Sequence[tuple[float, Candidate]], induction: Induction) -> Side | None:
        side, looks = branching.at_a_lot(mixture), self._space.looks
        if side and self._space.plans.remembers:
            far = (
                branching.far_sizes(mixture, induction.allowed)
                if len(induction.points) > _MANY_POINTS
                else None
            )
            side = far or branching.from_the_top(side, induction.allowed)
        if side or not looks or not mixture:
            return side
        return branching.against_the_order(mixture[0][1], looks, induction.allowed)

    def _children(self, node: _Node, side: Side | None) -> list[_Node]:
        if not side:
            self._stuck.append(node.bound)
            return []
        branch = node.branch
        branch.split = side.point, side.level
        branch.children = tuple(Branch(branch.multipliers, branch.bound) for _ in range(2))
        sides = side, side._replace(above=not side.above)
        return [replace(node, branch=branch.children[own.above], sides=(*node.sides, own)) for own in sides]


def _inherited(estimate: Estimate, known: Sequence[Candidate]) -> list[Candidate]:
    """Those of the mixture, and then the latest."""
    mixed = estimate.mixed
    plans = list(dict.fromkeys([*mixed.used, *reversed(mixed.candidates)] if mixed else known))[:_INHERITED]
    sizes = itertools.accumulate(len(own.reached) + len(own.actions) // 100 for own in plans)
    return [own for own, size in zip(plans, sizes, strict=True) if size <= _INHERITED_POINTS]
