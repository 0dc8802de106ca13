"""`P` and `E`: from an event or value, and its conditions, to an expression in the strategy."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Value, at
from decidsl.language.lower.likelihoods import Likelihood, Likelihoods, on_support
from decidsl.language.lower.network import Ancestry, Distribution, Network
from decidsl.language.resolve.names import Fixing
from decidsl.model.axes import case_text
from decidsl.model.expression import ONE, ZERO, Expression, Formula, combine, linear
from decidsl.model.measures import mass
from decidsl.model.rationals import Integers, divisor, fit, total
from decidsl.model.words import as_written

Weights = dict[int, list[Fraction]]


@frozen(eq=False)
class Mean:
    """E(quantity | conditions, fixed labels). The probability of an event is the mean of its truth."""

    quantity: Value
    conditions: tuple[Value, ...]  # those that fix no axis
    fixing: Fixing
    span: Span
    weighting: str  # how the quantity and the conditions are written


class NoCases(SpecError):
    """A condition has probability zero. On a batch of new cases, that only leaves its quantity unknown."""

    def __init__(self, found: SpecError, case: str) -> None:
        super().__init__(found.diagnostics)
        self.case = case


class Probabilities:
    def __init__(self, network: Network, span: Span) -> None:
        self.network = network
        self._names = network.names
        self.likelihoods = Likelihoods(network, span)
        self.used: set[Distribution] = set()
        self._hidden = range(min(network.observations))
        self._terms = 0
        self._most_terms = ceilings.TERMS.most
        self._rows: dict[Hashable, tuple[Fraction, tuple[Fraction, ...]]] = {}

    def count_terms(self, terms: int, span: Span) -> None:
        """Counts terms against their ceiling."""
        self._terms += terms
        if self._terms > self._most_terms:
            ceilings.TERMS.check(self._terms, span)

    def expression(self, mean: Mean) -> Expression:
        if self.is_stateless(mean):
            return self._stateless_chance(mean)
        ancestry = self.ancestry_of(mean)
        if unfixed := sorted(ancestry.not_random - mean.fixing.keys()):
            raise self._unfixed(mean, unfixed)
        self.used.update(ancestry.seen, ancestry.hidden)
        self.count_terms(
            math.prod(len(self._names.axes[a]) for a in ancestry.causes if a not in mean.fixing), mean.span
        )
        if self._is_of_one_measure(mean, ancestry):
            return self._of_one_measure(mean, ancestry)
        integral = partial(self.integral, mean, ancestry)
        before = [event for event in mean.conditions if self._names.decisions not in event.axes]
        after = [event for event in mean.conditions if event not in before]
        known, condition = (self.all_of(events, mean) for events in (before, before + after))
        truths = [event.numerators for event in condition]
        self.check_gaps(mean, ancestry)
        chance = integral([event.numerators for event in known], ONE).constant
        if not chance:
            raise self.impossible(mean)
        top = integral([mean.quantity.numerators, *truths], 1 / (chance * mean.quantity.denominator))
        return self._quotient(top, integral(truths, 1 / chance), mean) if after else top

    def check_gaps(self, mean: Mean, ancestry: Ancestry) -> None:
        """Raises if a value is lacking in some case that has a probability."""
        before = [event for event in mean.conditions if self._names.decisions not in event.axes]
        condition = self.all_of([*before, *(event for event in mean.conditions if event not in before)], mean)
        truths = [event.numerators for event in condition]
        gaps = [(gap, [where]) for event in condition for gap, where in event.gaps.items()]
        for gap, masks in gaps + [(gap, [where, *truths]) for gap, where in mean.quantity.gaps.items()]:
            if not _is_zero(self.integral(mean, ancestry, masks, ONE)):
                raise gap.error()

    def in_any_state(self, event: Value, name: str, span: Span) -> Expression:
        """The sum of an event's probabilities at every labelling of the axes that cause x."""
        ancestry = self.network.ancestry(self.network.observations)
        free = [*ancestry.causes, *sorted(ancestry.not_random & self.network.observations)]
        seen = replace(ancestry, hidden=())
        terms = []
        for case in self._names.labellings(free):
            self.count_terms(1, span)
            mean = Mean(event, (), case, span, name)
            terms.append((ONE, self.integral(mean, seen, [event.numerators], ONE)))
        return combine(terms)

    def is_stateless(self, mean: Mean) -> bool:
        """Whether it is the strategy's own probability at one observation, under no state.

        Then every observation is fixed, and besides the decision it mentions only those and index variables.
        """
        names = self._names
        fixed = mean.fixing.keys()
        if not fixed >= self.network.observations:
            return False
        mentioned = mean.quantity.axes.union(*(event.axes for event in mean.conditions))
        return mentioned - self.network.observations - (names.indices & fixed) == {names.decisions}

    def _stateless_chance(self, mean: Mean) -> Expression:
        """Lowers such a mean. It has a value even at an observation that cannot occur."""
        self.count_terms(1, mean.span)
        if (number := self.likelihoods.at_labels(mean.fixing, mean.span)) is None:
            raise self.impossible(mean)
        fixing = self._names.sliced(mean.fixing)
        if self._names.cells:
            support = self.likelihoods.measures[number].support
            assert support is not None
            point = np.unravel_index(support[0], self.likelihoods.shape)
            fixing = {**fixing, **dict(zip(sorted(self.network.observations), map(int, point), strict=True))}
        if not mean.conditions:
            constant, row = self._row(mean.quantity, fixing)
            return Expression(constant, {number: row} if row else {})
        [condition] = self.all_of(mean.conditions, mean)
        values = Value(
            condition.numerators * mean.quantity.numerators,
            mean.quantity.denominator,
            gaps=mean.quantity.gaps,
        )
        rows = (self._row(each, fixing) for each in (values, condition))
        top, bottom = (Expression(constant, {number: row} if row else {}) for constant, row in rows)
        return self._quotient(top, bottom, mean)

    def _row(self, quantity: Value, fixing: Fixing) -> tuple[Fraction, tuple[Fraction, ...]]:
        """Its least value, and how far each decision lies above that, if any does."""
        shape = quantity.numerators.shape
        varying = fixing if quantity.gaps else (axis for axis, length in enumerate(shape) if length > 1)
        if (key := (quantity, *map(fixing.get, varying))) not in self._rows:
            tops = quantity.known(fixing).ravel().tolist()
            least = int(min(tops))
            bottom = quantity.denominator
            shares = {top: Fraction(top - least, bottom) for top in set(tops)}
            row = tuple(map(shares.__getitem__, tops)) if len(shares) > 1 else ()
            self._rows[key] = Fraction(least, bottom), row
        return self._rows[key]

    def _quotient(self, top: Expression, bottom: Expression, mean: Mean) -> Expression:
        if _is_zero(bottom):
            raise self.impossible(mean)
        if bottom.is_constant:
            return top * (1 / bottom.constant)
        return Expression(parts={Formula("|", (top, bottom), mean.span): ONE})

    def _is_of_one_measure(self, mean: Mean, ancestry: Ancestry) -> bool:
        """Whether only the decision is left to vary in the quantity, and only x to be summed over."""
        axes = mean.quantity.axes
        return (
            not (mean.conditions or mean.quantity.gaps or ancestry.hidden)
            and self._names.decisions in axes
            and axes.isdisjoint(self.network.observations)
            and all(axis in mean.fixing for axis in ancestry.causes)
        )

    def _of_one_measure(self, mean: Mean, ancestry: Ancestry) -> Expression:
        """Lowers such a mean quickly. A quantifier may have thousands, with a few rows."""
        likelihood = self.likelihoods.given(ancestry, self._on_likelihood(mean, ancestry))
        if not likelihood.measure.total:
            raise self.impossible(mean)
        constant, row = self._row(mean.quantity, self._names.sliced(mean.fixing))
        return Expression(constant, {self.likelihoods.number(likelihood, mean.span): row} if row else {})

    def _on_likelihood(self, mean: Mean, ancestry: Ancestry) -> Fixing:
        """The fixed labels that the distribution of x depends on."""
        seen = self.network.observations
        return {
            a: p for a, p in mean.fixing.items() if a in ancestry.causes or (a in seen and a in ancestry.axes)
        }

    def ancestry_of(self, mean: Mean) -> Ancestry:
        conditioned = self.network.of.keys() & mean.fixing.keys()
        return self.network.ancestry(
            mean.quantity.axes.union(conditioned, *(e.axes for e in mean.conditions))
        )

    def all_of(self, events: Sequence[Value], mean: Mean) -> list[Value]:
        """The conjunction, as a list of at most one event."""
        fixed = [arrays.fixed(event, self._names.sliced(mean.fixing)) for event in events]
        return [reduce(partial(arrays.both, span=mean.span), fixed)] if fixed else []

    def integral(
        self, mean: Mean, ancestry: Ancestry, factors: Sequence[Integers], scale: Fraction
    ) -> Expression:
        """`scale` times the product of the factors, summed with the weight of each labelling."""
        constant = ZERO
        weights = Weights()
        for _, likelihood, block in self.blocks(mean, ancestry, factors):
            if likelihood.measure.total:
                constant += self._add(weights, likelihood, block, scale / likelihood.scale, mean)
        return linear(constant, weights)

    def blocks(
        self, mean: Mean, ancestry: Ancestry, factors: Sequence[Integers]
    ) -> Iterator[tuple[Fixing, Likelihood, Integers]]:
        """For each labelling of the causes of x: its likelihood, and its weights by point and decision."""
        sliced = self._names.sliced(mean.fixing)
        factors = [at(f, sliced) for f in (*factors, *(each.numerators for each in ancestry.hidden))]
        table = self._summed(factors, ancestry, mean.span)
        fixing = dict(self._on_likelihood(mean, ancestry))
        free = [axis for axis in ancestry.causes if axis not in fixing]
        for case in self._names.labellings(free):
            block = at(table, case).reshape(table.shape[len(self._hidden) :])
            if not block.any():
                continue
            if not (likelihood := self.likelihoods.given(ancestry, fixing | case)).scale:
                raise self.impossible(replace(mean, fixing=fixing | case))
            yield fixing | case, likelihood, block

    def _summed(self, factors: list[Integers], ancestry: Ancestry, span: Span) -> Integers:
        """The product of the factors, summed over the hidden axes that no observation depends on."""
        multiply = partial(arrays.product, span=span)
        for axis in reversed(self._hidden):
            if axis not in ancestry.causes and (varying := [f for f in factors if f.shape[axis] > 1]):
                factors = [f for f in factors if f.shape[axis] == 1] + [
                    total(reduce(multiply, varying), (axis,))
                ]
        if not factors:
            return np.ones((1,) * self._names.dimensions, dtype=np.int64)
        return fit(reduce(multiply, factors), 1)

    def _add(
        self, weights: Weights, likelihood: Likelihood, block: Integers, unit: Fraction, mean: Mean
    ) -> Fraction:
        """Add the terms of a block over X and the decisions. What no decision changes is returned."""
        measure = likelihood.measure
        decisions = block.shape[-1]
        if block.size == decisions:
            row = block.ravel().tolist()
            unit = unit * measure.total
            least = min(row)
            if max(row) > least:
                shares = {number: unit * (number - least) for number in set(row)}
                weights[self.likelihoods.number(likelihood, mean.span)] = [shares[number] for number in row]
            return unit * int(least)
        floor = block.min(axis=-1)
        for decision in range(decisions):
            extra = block[..., decision] - floor
            if step := divisor(extra):
                number = self.likelihoods.weighted(likelihood, fit(extra // step), mean.span, mean.weighting)
                if number is not None:
                    weight = unit * step * self.likelihoods.measures[number].total
                    weights.setdefault(number, [ZERO] * decisions)[decision] = weight
        return unit * mass([*measure.factors, on_support(floor, measure.support)]) if floor.any() else ZERO

    def _unfixed(self, mean: Mean, unfixed: Sequence[int]) -> SpecError:
        axes = [self._names.axes[number] for number in unfixed]
        text = mean.span.text
        if loose := sorted(self._names.indices.intersection(unfixed)):
            hint = "an index variable has a value only under its own quantifier or `for all`"
            return error(
                mean.span, f"`{text}` varies with {self._names.listed(loose)}, which is not fixed here", hint
            )
        if sets := [number for number in unfixed if number in self._names.sets]:
            message = (
                f"{self._names.listed(sets[:1])} is a set of distributions, so no value or event can test it"
            )
            return error(mean.span, message, "only the condition `= nominal` may name it")
        lacks = "distribution" if any(axis.kind == "observations" for axis in axes) else "prior"
        verb = "has" if len(axes) == 1 else "have"
        over = ", ".join(axis.name for axis in axes)
        hint = (
            f"write `max over {over} of {text}` for the worst case, or `for all {over}` after a limit; "
            f"name a label in the condition, as in `{axes[0].name} = {as_written(axes[0].labels[0])}`"
        )
        if any(condition.axes and condition.axes <= set(unfixed) for condition in mean.conditions):
            hint = _into_where(over)
        if not any(axis.ranges for axis in axes):
            hint += f"; or give {'it a' if len(axes) == 1 else 'each a'} {lacks}"
        seen = frozenset().union(*(condition.axes for condition in mean.conditions)).difference(self._hidden)
        if lacks == "prior" and seen and mean.quantity.axes and mean.quantity.axes <= set(unfixed):
            hint = "a state has a probability given what is seen or decided only if there is a `prior`"
        return error(
            mean.span, f"`{text}` depends on {self._names.listed(unfixed)}, which {verb} no {lacks}", hint
        )

    def impossible(self, mean: Mean) -> SpecError:
        case = self._names.for_case(mean.fixing)
        hint = "change the condition, or leave that case out with `where`"
        if any(self._names.axes[axis].ranges for axis in mean.fixing):  # a `where` keeps its border
            hint = "change the condition, or end the range a little short of that value"
            if any(condition.axes <= mean.fixing.keys() for condition in mean.conditions):
                hint = _into_where(", ".join(self._names.axes[axis].name for axis in mean.fixing))
        found = error(mean.span, f"the condition of `{mean.span.text}` has probability zero{case}", hint)
        return NoCases(found, case_text(self._names.case(mean.fixing)))


def _into_where(axes: str) -> str:
    """For a composite hypothesis that is written as a condition."""
    return (
        f"move the condition from after the bar into a `where`: `for all {axes} where ...` after a limit, "
        f"or `max over {axes} where ... of P(...)`"
    )


def _is_zero(expression: Expression) -> bool:
    return expression.is_constant and not expression.constant
