"""The scenarios that are listed so far, and separation: what a strategy does at all the others."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model import distribution_sets as described
from decidsl.model.expression import (
    ZERO,
    Expression,
    Maximum,
    Rates,
    WorstCase,
    WorstRates,
    sets_within,
    substituted,
    value_of,
)
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.uncertainty.base import MeasureList, Scenario, UncertaintySet, Violation
from decidsl.solve.uncertainty.distributions.band import Band
from decidsl.solve.uncertainty.distributions.contamination import Contamination
from decidsl.solve.uncertainty.distributions.shift import Shift
from decidsl.solve.uncertainty.distributions.total_variation import TotalVariation

ScenariosByMaximum = Mapping[Maximum, Sequence[Scenario]]


def set_of(maximum: Maximum, task: Task) -> UncertaintySet:
    """The one place in the solver that knows the kinds of uncertainty sets."""
    match maximum.around and maximum.around.cases:
        case described.Band() as band:
            return Band(maximum, band)
        case described.Contamination(band=band):
            return Contamination(maximum, band)
        case described.TotalVariation() as ball:
            return TotalVariation(maximum, ball)
        case described.Shift() as shift:
            return Shift(maximum, shift)
    from decidsl.solve.uncertainty.ranges.range import RealRange  # ball arithmetic is slow to load

    assert maximum.range
    return RealRange(maximum, maximum.range, task)


@frozen(eq=False)
class Separation:
    """What a strategy does outside the listed scenarios."""

    rates: WorstRates | None  # with its proven worst cases, if it keeps every limit
    overruns: Sequence[Fraction]  # by how much it breaks each
    scenarios: ScenariosByMaximum = field(default_factory=dict)  # in which it does worse than in those listed
    violations: Mapping[Maximum, Violation] = field(default_factory=dict)  # the worst, in each broken limit


class Scenarios:
    """The sets, and `task` at their scenarios so far. Those only grow from one problem to the next."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.measures = MeasureList(task.measures)
        self.sets = {maximum: set_of(maximum, task) for maximum in task.uncertain}
        self._latest: dict[Maximum, Maximum] = {}

    def start(self) -> None:
        """Lists the first scenarios, for the objectives and the limits."""
        used = sets_within([*(objective.cost for objective in self.task.objectives), *self.task.excesses])
        self.add({maximum: self.sets[maximum].first_scenarios() for maximum in used})

    def add(self, *found: ScenariosByMaximum) -> bool:
        """Lists these scenarios. Returns whether any is new. If interrupted, those so far stay listed."""
        before = {maximum: cases.maximum for maximum, cases in self.sets.items()}
        try:
            for maximum, scenarios in (item for each in found for item in each.items()):
                self.sets[maximum].add(scenarios, self.measures)
        finally:
            latest = {maximum: cases.maximum for maximum, cases in self.sets.items()}
            has_grown = any(latest[maximum] is not before[maximum] for maximum in latest)
            if has_grown:
                self._latest = latest
                self.task = self.task.with_scenarios(self.measures.all(), self._latest)
        return has_grown

    def current(self, expression: Expression) -> Expression:
        """The expression, with all the scenarios that are listed by now."""
        return substituted(expression, self._latest) if self._latest else expression

    def separate(
        self, strategy: Strategy, rates: Rates, cost: Expression, excesses: Sequence[Expression], clock: Clock
    ) -> Separation:
        """Finds scenarios in which the strategy does worse, and proves its worst cases.

        A quick search comes first. It spares the proof for a strategy that plainly breaks a limit.
        """
        violations = {}
        judged = WorstRates(rates, {})
        for maximum in reversed(sets_within([cost, *excesses])):  # a set may have others inside it
            listed = max(value_of(piece, rates) for piece in maximum.pieces)
            violations[maximum] = found = self.sets[maximum].violations(strategy, judged, listed, clock)
            judged.highs.update({maximum: max(each.value for each in found)} if found else {})
        worse = {maximum: [each.scenario for each in found] for maximum, found in violations.items()}
        if all(value_of(excess, judged) <= 0 for excess in excesses):
            judged = self.proven(strategy, rates, [cost, *excesses], excesses, clock)
            for maximum, worst in judged.worst.items():
                worse[maximum] = worse[maximum] or [self.sets[maximum].scenario_of(worst)]
        overruns = [max(ZERO, value_of(excess, judged)) for excess in excesses]
        broken = [excess for excess, overrun in zip(excesses, overruns, strict=True) if overrun]
        return Separation(
            None if broken else judged,
            overruns,
            {maximum: worse[maximum] for maximum in sets_within([cost, *broken])},
            {maximum: violations[maximum][0] for maximum in sets_within(broken) if violations[maximum]},
        )

    def proven(
        self,
        strategy: Strategy,
        rates: Rates,
        terms: Sequence[Expression],
        excesses: Sequence[Expression],
        clock: Clock,
    ) -> WorstRates:
        """The rates, with the worst cases in the terms. Each excess is to be at most 0, and may touch it."""
        levels: dict[Maximum, list[Fraction]] = {}
        for excess in excesses:
            if len(excess.parts) == 1 and not excess.weights:
                [(maximum, coefficient)] = excess.maxima
                levels.setdefault(maximum, []).append(-excess.constant / coefficient)
        worst: dict[Maximum, WorstCase] = {}
        judged = WorstRates(rates, worst)
        for maximum in reversed(sets_within(terms)):
            worst[maximum] = self.sets[maximum].worst(strategy, judged, levels.get(maximum, []), clock)
            judged.highs[maximum] = worst[maximum].high
        return judged

    def all_rates(self, strategy: Strategy, task: Task, clock: Clock) -> Rates:
        """The strategy's rates, with the worst case of every objective, limit and report of the task."""
        rates = strategy.rates(task.measures)
        if not self.sets:
            return rates
        quantities = [*(objective.quantity for objective in task.objectives), *task.reports]
        terms = [*(quantity.expression for quantity in quantities), *task.excesses]
        return self.proven(strategy, rates, terms, task.excesses, clock)
