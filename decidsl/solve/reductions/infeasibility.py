"""An irreducible infeasible subsystem (a conflict) by the deletion filter, then the smallest by enumeration.

Its Farkas multipliers, and the nearest limits that can be met, come from minimizing the largest excess.
"""

import itertools
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.model.answer import Conflict, Nearest
from decidsl.model.expression import ZERO, Expression, Rates, value_of
from decidsl.model.task import Task
from decidsl.solve.loop import Solver
from decidsl.solve.problem import Problem, Stretch
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.spaces.base import Farkas, Member, Stage
from decidsl.solve.spaces.ties import undominated

_TRIALS, _SUBSETS = 100, 20_000  # how many smaller sets are solved, and how many looked at
_FEW_LIMITS = 20  # with more, the smaller sets are too many to try first
_SEARCH = SearchLimits(ZERO, nodes=2000)
_TIE_NODES = 200
_STEP, _ASIDE = 0.5, 0.3  # shares of the time left, so that the later steps still get some


def find_conflict(solver: Solver, task: Task, refuted: Stage, clock: Clock) -> Conflict | None:
    """Which limits conflict, and how far they must give way. None if too little could be proven."""
    if not refuted.farkas and not solver.is_finite:
        # That a randomized strategy keeps the limits is known only of the restricted problem.
        randomized = solver.minimize(Problem.of(task, Expression(), None), clock.share(_ASIDE))
        if not randomized.member and not randomized.farkas:
            return None
        refuted = randomized if randomized.farkas else refuted
    return _Finder(solver, task, refuted, clock).conflict()


class _Finder:
    def __init__(self, solver: Solver, task: Task, refuted: Stage, clock: Clock) -> None:
        self._solver, self._task, self._refuted, self._clock = solver, task, refuted, clock
        # `never` and `always` narrow the strategies, so they stand in every problem and never give way.
        self._never = [i for i, limit in enumerate(task.limits) if limit.is_never]
        self._all = [i for i, limit in enumerate(task.limits) if not limit.is_never]
        self._whole = Problem.of(task, Expression(), None)
        self._sides = [(i, sign) for i, limit in enumerate(task.limits) for sign in limit.signs]
        self._search = None if refuted.farkas else _SEARCH
        self._kept: list[set[int]] = []  # sets of limits that some strategy keeps

    def conflict(self) -> Conflict:
        if self._never and (alone := self._trial((), self._solver, self._clock.share(_ASIDE))).refuted:
            return Conflict(tuple(self._never), False, True, {}, ZERO if alone.farkas else None, None, None)
        limits, smallest = self._fewest(self._clock.share(_STEP))
        free = self._solver.space.unrestricted()
        needs_order = (
            free is not None
            and not self._trial(limits, self._solver.in_space(free), self._clock.share(_ASIDE)).refuted
        )
        weights: dict[int, Fraction] = {}
        excess, randomized = None, None
        if self._refuted.farkas:
            weights, excess = self._inequality(limits, self._refuted.farkas)
            limits = sorted({*limits, *weights})
            randomized = self._nearest(limits, None)
        deterministic = None if self._task.randomized else self._nearest(limits, _SEARCH)
        return Conflict(tuple(limits), smallest, needs_order, weights, excess, randomized, deterministic)

    def _fewest(self, clock: Clock) -> tuple[list[int], bool]:
        """Conflicting limits, and whether it is known that no fewer conflict."""
        limits = self._irreducible(clock)
        if len(self._all) > _FEW_LIMITS and self._each_is_needed(limits, clock):
            return limits, True
        trials = 0
        for looked, subset in enumerate(self._subsets(len(limits))):
            if looked > _SUBSETS or trials > _TRIALS or clock.expired:
                return limits, False
            if not any(kept.issuperset(subset) for kept in self._kept):
                stage = self._trial(subset, self._solver, clock)
                trials += 1
                if not stage.member:
                    return (list(subset), True) if stage.refuted else (limits, False)
        return limits, True

    def _irreducible(self, clock: Clock) -> list[int]:
        """The deletion filter. Of many limits it drops halves first, then quarters, and so on."""
        limits = self._support(self._refuted, range(len(self._task.limits)))
        size = len(limits) if len(limits) > _FEW_LIMITS else 2
        while size > 1:
            size = (size + 1) // 2
            for dropped in [set(limits[start : start + size]) for start in range(0, len(limits), size)]:
                rest = [i for i in limits if i not in dropped]
                if 0 < len(rest) < len(limits) and not clock.expired:
                    stage = self._trial(rest, self._solver, clock)
                    limits = self._support(stage, rest) if stage.refuted else limits
        return limits

    def _each_is_needed(self, limits: Sequence[int], clock: Clock) -> bool:
        """Whether dropping any one of these limits makes the task feasible: then every conflict has them."""
        others = ([i for i in self._all if i != dropped] for dropped in limits)
        return all(not clock.expired and self._trial(rest, self._solver, clock).member for rest in others)

    def _subsets(self, below: int) -> Iterator[tuple[int, ...]]:
        for size in range(1, below):
            yield from itertools.combinations(self._all, size)

    def _trial(self, limits: Collection[int], solver: Solver, clock: Clock) -> Stage:
        """Looks for any strategy that keeps these limits."""
        clock.tell("looking for the limits that conflict")
        stage = solver.minimize(self._problem(Expression(), limits, self._search), clock)
        if stage.member and solver is self._solver:
            self._kept.append(set(self._all) - set(self._overruns(self._rates(stage.member))))
        return stage

    def _support(self, stage: Stage, limits: Sequence[int]) -> list[int]:
        """The limits that a refutation of these rests on."""
        if not stage.farkas:
            return sorted(set(limits).difference(self._never))
        positions = self._excesses_of([*limits, *self._never])
        used = {self._sides[positions[e]][0] for e in stage.farkas.multipliers.limits}
        return sorted(used.difference(self._never))

    def _inequality(self, limits: Sequence[int], first: Farkas) -> tuple[dict[int, Fraction], Fraction]:
        """The Farkas inequality from the least stretch of these limits; failing that, the first one found."""
        stretch = self._stretch(limits)
        shares = {e: y for e, y in first.multipliers.limits.items() if self._sides[e][0] not in self._never}
        excess = first.excess
        proof = self._solver.minimize(self._problem(stretch.cost, (), None), self._clock.share(_STEP)).proof
        if proof.bound is not None and proof.bound > 0 and proof.tree.multipliers:
            positions = self._excesses_of(limits)
            excess = proof.bound
            shares = {positions[p]: share for p, share in stretch.weights(proof.tree.multipliers).items()}
        weights: dict[int, Fraction] = {}
        for e, share in shares.items():
            i, sign = self._sides[e]
            weights[i] = weights.get(i, ZERO) + sign * share / sum(shares.values())
        return weights, excess / sum(shares.values())

    def _nearest(self, limits: Sequence[int], search: SearchLimits | None) -> Nearest | None:
        """Loosens the conflicting limits by one least share of their size; or all, if that is not enough."""
        self._clock.tell("looking for the nearest limits that can be met")
        for loosened in (limits, self._all):
            problem = self._problem(self._stretch(loosened).cost, set(self._all) - set(loosened), search)
            stage = self._solver.minimize(problem, self._clock.share(_STEP))
            if stage.member and stage.cost is not None:
                is_settled = stage.proof.within(self._solver.approach(problem) or ZERO, stage.cost)
                if self._solver.is_finite:
                    stage = undominated(stage, _TIE_NODES, self._clock.share(_ASIDE))
                assert stage.member
                rates = self._rates(stage.member)
                bounds = {i: self._met_at(i, overrun, rates) for i, overrun in self._overruns(rates).items()}
                return Nearest(bounds, is_settled)
        return None

    def _problem(self, cost: Expression, limits: Collection[int], search: SearchLimits | None) -> Problem:
        excesses = tuple(self._whole.excesses[e] for e in self._excesses_of([*limits, *self._never]))
        return Problem(cost, excesses, search, self._whole.equalities.intersection(excesses))

    def _stretch(self, limits: Sequence[int]) -> Stretch:
        return Stretch.of(
            [self._whole.excesses[e] for e in self._excesses_of(limits)], self._task.limits[0].quantity.span
        )

    def _met_at(self, i: int, overrun: Fraction, rates: Rates) -> Fraction:
        limit = self._task.limits[i]
        value = limit.quantity.reading(rates).value
        return value if value is not None and limit.bound.is_constant else limit.bound.constant + overrun

    def _overruns(self, rates: Rates) -> dict[int, Fraction]:
        """The quantity less its bound, for each limit that is broken."""
        values = (value_of(excess, rates) for excess in self._whole.excesses)
        return {i: sign * value for (i, sign), value in zip(self._sides, values, strict=True) if value > 0}

    def _rates(self, member: Member) -> Rates:
        return self._solver.rates(member, self._whole.excesses, self._whole.excesses, self._clock)

    def _excesses_of(self, limits: Collection[int]) -> list[int]:
        """The positions of these limits' excesses."""
        chosen = set(limits)
        return [e for e, (i, _) in enumerate(self._sides) if i in chosen]
