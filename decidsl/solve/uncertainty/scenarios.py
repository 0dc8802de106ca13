"""The scenarios that are listed so far, and separation: what a strategy does at all the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.model.expression import (
    ZERO,
    Expression,
    Maximum,
    RangeRates,
    Rates,
    ranged_within,
    substituted,
    value_of,
)
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.uncertainty.base import MeasureList, Scenario, UncertaintySet, Violation

Found = Mapping[Maximum, Sequence[Scenario]]


def set_of(maximum: Maximum, task: Task) -> UncertaintySet:
    """The one place that knows the kinds of uncertainty sets."""
    from decidsl.solve.uncertainty.ranges.range import RealRange  # ball arithmetic is slow to load

    assert maximum.range
    return RealRange(maximum, maximum.range, task)


@dataclass(frozen=True, eq=False)
class Separation:
    """What a strategy does outside the listed scenarios."""

    rates: RangeRates | None  # with its proven worst cases, if it keeps every limit
    overruns: Sequence[Fraction]  # by how much it breaks each
    scenarios: Found = field(default_factory=dict)  # in which it does worse than in those listed
    violations: Mapping[Maximum, Violation] = field(default_factory=dict)  # the worst, in each broken limit


class Scenarios:
    """`task` has the scenarios so far. They only grow, so each problem starts from those before it."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.measures = MeasureList(task.measures)
        self.sets = {maximum: set_of(maximum, task) for maximum in task.ranged}
        self._latest: dict[Maximum, Maximum] = {}

    def start(self) -> None:
        """Lists the first scenarios, for the objectives and the limits."""
        used = ranged_within([*(objective.cost for objective in self.task.objectives), *self.task.excesses])
        self.add({maximum: self.sets[maximum].first_scenarios() for maximum in used})

    def add(self, *found: Found) -> bool:
        """Lists these scenarios. Returns whether any is new. If interrupted, those so far stay listed."""
        has_grown = False
        try:
            for maximum, scenarios in (item for each in found for item in each.items()):
                has_grown |= self.sets[maximum].add(scenarios, self.measures)
        finally:
            if has_grown:
                self._latest = {maximum: cases.maximum for maximum, cases in self.sets.items()}
                self.task = self.task.with_scenarios(self.measures.all(), self._latest)
        return has_grown

    def current(self, expression: Expression) -> Expression:
        """The expression, with all the scenarios that are listed by now."""
        return substituted(expression, self._latest) if self._latest else expression

    def separate(
        self, strategy: Strategy, rates: Rates, cost: Expression, excesses: Sequence[Expression], clock: Clock
    ) -> Separation:
        """A quick search comes first. It spares the proof for a strategy that plainly breaks a limit."""
        violations = {}
        for maximum in ranged_within([cost, *excesses]):
            listed = max(value_of(piece, rates) for piece in maximum.pieces)
            violations[maximum] = self.sets[maximum].violations(strategy, listed, clock)
        worse = {maximum: [each.scenario for each in found] for maximum, found in violations.items()}
        heights = {
            maximum: max(each.value for each in found) for maximum, found in violations.items() if found
        }
        judged = RangeRates(rates, {}, heights)
        if all(value_of(excess, judged) <= 0 for excess in excesses):
            judged = self.proven(strategy, rates, [cost, *excesses], excesses, clock)
            for maximum, worst in judged.worst.items():
                worse[maximum] = worse[maximum] or [self.sets[maximum].scenario_of(worst)]
        overruns = [max(ZERO, value_of(excess, judged)) for excess in excesses]
        broken = [excess for excess, overrun in zip(excesses, overruns, strict=True) if overrun]
        return Separation(
            None if broken else judged,
            overruns,
            {maximum: worse[maximum] for maximum in ranged_within([cost, *broken])},
            {maximum: violations[maximum][0] for maximum in ranged_within(broken) if violations[maximum]},
        )

    def proven(
        self,
        strategy: Strategy,
        rates: Rates,
        terms: Sequence[Expression],
        excesses: Sequence[Expression],
        clock: Clock,
    ) -> RangeRates:
        """The rates, with the worst cases in the terms. Each excess is to be at most 0, and may touch it."""
        levels: dict[Maximum, list[Fraction]] = {}
        for excess in excesses:
            if len(excess.parts) == 1 and not excess.weights:
                [(maximum, coefficient)] = excess.maxima
                levels.setdefault(maximum, []).append(-excess.constant / coefficient)
        worst = {m: self.sets[m].worst(strategy, levels.get(m, []), clock) for m in ranged_within(terms)}
        return RangeRates(rates, worst)

    def all_rates(self, strategy: Strategy, task: Task, clock: Clock) -> Rates:
        """With the worst case of every objective, limit and report of the task."""
        rates = strategy.rates(task.measures)
        if not self.sets:
            return rates
        quantities = [*(objective.quantity for objective in task.objectives), *task.reports]
        terms = [*(quantity.expression for quantity in quantities), *task.excesses]
        return self.proven(strategy, rates, terms, task.excesses, clock)
