"""Deterministic strategies against sets whose worst case is then the least of a few linear terms.

Such a strategy keeps a limit just if it keeps it with one of those terms. So the problem falls into cases
that have no set in them, and the best of their optima is the optimum. Listed scenarios alone would bound a
partition no better than a randomized strategy, and leave the search to close that gap point by point.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from decidsl.base.clock import Clock
from decidsl.model.answer import Cases, Proof
from decidsl.model.expression import Expression, Maximum, inlined, sets_within, value_of
from decidsl.solve.problem import Problem
from decidsl.solve.restricted import Restriction
from decidsl.solve.spaces.base import Stage, Start
from decidsl.solve.spaces.ties import plainest

_CASE = 0.6  # of the time left, for the search in one case
_FEW_CASES, _FEW_POINTS = 16, 8  # with more cases on so few points, listing the worst members is quicker
Chosen = Mapping[Maximum, Expression]


def by_cases(restriction: Restriction, problem: Problem, start: Start, clock: Clock) -> Stage | None:
    """Solves the problem case by case. None unless it wants a partition and each set has linear bounds."""
    scenarios = restriction.scenarios
    if not problem.search or not scenarios.sets:
        return None
    problem = problem.mapped(scenarios.current)
    maxima = sets_within([problem.cost, *problem.excesses])
    bounds = {maximum: scenarios.sets[maximum].linear_bounds(scenarios.measures) for maximum in maxima}
    cases = math.prod(map(len, bounds.values()))
    if not maxima or not cases or (cases > _FEW_CASES and scenarios.task.points <= _FEW_POINTS):
        return None
    return _Search(restriction, problem, bounds, start, clock).run()


class _Search:
    """A depth-first search over the cases. Listed scenarios stand for the sets with no term chosen yet."""

    def __init__(
        self,
        restriction: Restriction,
        problem: Problem,
        bounds: Mapping[Maximum, Sequence[Expression]],
        start: Start,
        clock: Clock,
    ) -> None:
        assert problem.search
        self._restriction, self._problem, self._bounds = restriction, problem, bounds
        self._start, self._clock = start, clock
        # The checker's terms need not move in the same whole steps as these, or rest on the same tables.
        self._search = replace(problem.search, whole_steps=False, twins=False)
        self._measures = restriction.scenarios.measures.all()
        self._best: Stage | None = None

    def run(self) -> Stage:
        root = self._relaxed({})
        proof = self._proof({}, root)
        root = replace(root, space=self._restriction.space, problem=self._problem, proof=proof)
        if not self._best:
            return root.with_strategy(None)
        best = plainest(self._best, self._restriction.tie_nodes, self._search.gap, self._clock)
        assert best.member
        return replace(root, member=best.member, cost=value_of(best.problem.cost, best.member.rates))

    def _proof(self, chosen: Chosen, relaxed: Stage) -> Proof:
        best = self._best.cost if self._best else None
        is_beaten = best is not None and relaxed.proof.bound is not None and relaxed.proof.bound >= best
        if relaxed.refuted or is_beaten or self._clock.expired:
            return relaxed.proof
        if len(chosen) == len(self._bounds):
            return self._searched(relaxed)
        maximum = list(self._bounds)[len(chosen)]
        cases = [{**chosen, maximum: term} for term in self._bounds[maximum]]
        stages = list(map(self._relaxed, cases))
        order = sorted(range(len(cases)), key=lambda i: stages[i].proof.bound or 0)
        proofs = {i: self._proof(cases[i], stages[i]) for i in order}
        least = min((proof.bound for proof in proofs.values() if proof.bound is not None), default=None)
        if least is not None and relaxed.proof.bound is not None and least <= relaxed.proof.bound:
            return relaxed.proof
        return Proof(
            least, relaxed.proof.tree, cases=Cases(maximum, tuple(map(proofs.__getitem__, sorted(proofs))))
        )

    def _relaxed(self, chosen: Chosen) -> Stage:
        replaced = partial(inlined, terms=chosen)
        problem = replace(
            self._problem.mapped(replaced), search=None, gap=self._restriction.gap, is_provisional=True
        )
        task = self._restriction.scenarios.task.mapped(self._measures, replaced)
        return self._restriction.space.at(task, [problem.cost, *problem.excesses]).solve(problem, self._clock)

    def _searched(self, relaxed: Stage) -> Proof:
        space = relaxed.space
        problem = replace(relaxed.problem, search=self._search)
        rates = ((member, member.strategy.rates(self._measures)) for member in self._start.members)
        known = [
            member
            for member, each in rates
            if all(value_of(excess, each) <= 0 for excess in problem.excesses)
        ]
        found = space.solve(problem, self._clock.share(_CASE), Start(known))
        best = self._best.cost if self._best else None
        if found.cost is not None and (best is None or found.cost < best):
            self._best = found
        return found.proof
