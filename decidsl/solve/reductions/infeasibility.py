"""An irreducible infeasible subsystem (a clash) by the deletion filter, then the smallest by enumeration.

Its Farkas multipliers, and the nearest limits that can be met, come from minimizing the largest excess.
"""

import itertools
from collections.abc import Collection, Iterator, Sequence
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.model.answer import Clash, Nearest
from decidsl.model.expression import ONE, ZERO, Expression, Maximum, Rates, evaluate, value_of
from decidsl.model.strategy import Mixture
from decidsl.model.task import Task
from decidsl.solve.spaces import freed
from decidsl.solve.spaces.base import Effort, Space
from decidsl.solve.stages import Stage, first_stage, undominated

_TRIALS, _SUBSETS = 100, 20_000  # how many smaller sets are solved, and how many looked at
_EFFORT = Effort(ZERO, nodes=2000)
_STEP, _ASIDE = 0.5, 0.3  # shares of the time left, so that the later steps still get some


def find_clash(task: Task, refuted: Stage, clock: Clock) -> Clash:
    return _Finder(task, refuted, clock).clash()


class _Finder:
    def __init__(self, task: Task, refuted: Stage, clock: Clock) -> None:
        self._task, self._refuted, self._clock = task, refuted, clock
        self._space, self._all = refuted.program.space, range(len(task.limits))
        self._sides = [(i, sign) for i, limit in enumerate(task.limits) for sign in limit.signs]
        self._excesses = task.excesses
        self._effort = None if refuted.relaxed.bound.refutes else _EFFORT
        self._kept: list[set[int]] = []  # sets of limits that some strategy keeps

    def clash(self) -> Clash:
        limits, smallest = self._fewest(self._clock.share(_STEP))
        free = freed(self._space)
        needs_order = free is not None and not self._trial(limits, free, self._clock.share(_ASIDE)).refuted
        weights: dict[int, Fraction] = {}
        excess, by_lot = None, None
        if self._effort is None:
            weights, excess = self._inequality(limits)
            limits = sorted({*limits, *weights})
            by_lot = self._nearest(limits, None)
        by_partition = None if self._task.randomized else self._nearest(limits, _EFFORT)
        return Clash(tuple(limits), smallest, needs_order, weights, excess, by_lot, by_partition)

    def _fewest(self, clock: Clock) -> tuple[list[int], bool]:
        """Clashing limits, and whether it is known that no fewer clash."""
        limits, trials = self._support(self._refuted, self._all), 0
        for dropped in list(limits):
            rest = [i for i in limits if i != dropped]
            if dropped in limits and rest and not clock.expired:
                stage = self._trial(rest, self._space, clock)
                limits = self._support(stage, rest) if stage.refuted else limits
        for looked, subset in enumerate(self._subsets(len(limits))):
            if looked > _SUBSETS or trials > _TRIALS or clock.expired:
                return limits, False
            if not any(kept.issuperset(subset) for kept in self._kept):
                stage, trials = self._trial(subset, self._space, clock), trials + 1
                if not stage.mixture:
                    return (list(subset), True) if stage.refuted else (limits, False)
        return limits, True

    def _subsets(self, below: int) -> Iterator[tuple[int, ...]]:
        for size in range(1, below):
            yield from itertools.combinations(self._all, size)

    def _trial(self, limits: Collection[int], space: Space, clock: Clock) -> Stage:
        clock.tell("looking for the limits that clash")
        excesses = [self._excesses[e] for e in self._of(limits)]
        stage = first_stage(space, Expression(), excesses, self._effort, clock)
        if stage.mixture and space is self._space:
            self._kept.append(set(self._all) - set(self._overruns(self._rates(stage.mixture))))
        return stage

    def _support(self, stage: Stage, limits: Sequence[int]) -> list[int]:
        """The limits that a refutation of these rests on."""
        if not stage.relaxed.bound.refutes:
            return list(limits)
        positions = self._of(limits)
        return sorted({self._sides[positions[e]][0] for e in stage.relaxed.bound.multipliers.limits})

    def _inequality(self, limits: Sequence[int]) -> tuple[dict[int, Fraction], Fraction]:
        """The strongest one, from the least stretch of these limits; failing that, the first one found."""
        worst, scales = self._stretch(limits)
        bound = first_stage(self._space, Expression(parts={worst: ONE}), [], None, self._clock).relaxed.bound
        if bound.column.cost > 0:
            positions = self._of(limits)
            shares = {positions[p]: share / scales[p] for p, share in bound.multipliers.maxima[worst].items()}
        else:
            bound = self._refuted.relaxed.bound
            shares = dict(bound.multipliers.limits)
        weights: dict[int, Fraction] = {}
        for e, share in shares.items():
            i, sign = self._sides[e]
            weights[i] = weights.get(i, ZERO) + sign * share / sum(shares.values())
        return weights, bound.column.cost / sum(shares.values())

    def _nearest(self, limits: Sequence[int], effort: Effort | None) -> Nearest | None:
        """The clashing limits give way by one least share of their size; all do, if that is not enough."""
        self._clock.tell("looking for the nearest limits that can be met")
        for giving in (limits, self._all):
            held = [self._excesses[e] for e in self._of(set(self._all) - set(giving))]
            cost = Expression(parts={self._stretch(giving)[0]: ONE})
            stage = first_stage(self._space, cost, held, effort, self._clock.share(_STEP))
            if stage.mixture:
                rates = self._rates(undominated(stage, 200, self._clock.share(_ASIDE)))
                bounds = {i: self._met_at(i, overrun, rates) for i, overrun in self._overruns(rates).items()}
                return Nearest(bounds, stage.cost == stage.proof.bound)
        return None

    def _stretch(self, limits: Sequence[int]) -> tuple[Maximum, list[Fraction]]:
        """The largest excess as a share of its limit's budget, and those budgets."""
        positions, rows = self._of(limits), self._refuted.program.rows
        budgets = [abs(rows[e + 1].budget) for e in positions]
        scales = [budget or min(filter(None, budgets), default=ONE) for budget in budgets]
        pieces = tuple(self._excesses[e] * (1 / scale) for e, scale in zip(positions, scales, strict=True))
        return Maximum(pieces, ("",) * len(pieces), frozenset(), self._task.limits[0].figure.span), scales

    def _met_at(self, i: int, overrun: Fraction, rates: Rates) -> Fraction:
        limit = self._task.limits[i]
        value = evaluate(limit.figure.expression, rates)
        return value if value is not None and limit.bound.is_constant else limit.bound.constant + overrun

    def _overruns(self, rates: Rates) -> dict[int, Fraction]:
        """Figure less bound, for each limit that is broken."""
        values = (value_of(excess, rates) for excess in self._excesses)
        return {i: sign * value for (i, sign), value in zip(self._sides, values, strict=True) if value > 0}

    def _rates(self, mixture: Mixture) -> Rates:
        return self._space.strategy(mixture).rates(self._task.measures)

    def _of(self, limits: Collection[int]) -> list[int]:
        """The positions of these limits' excesses."""
        chosen = set(limits)
        return [e for e, (i, _) in enumerate(self._sides) if i in chosen]
