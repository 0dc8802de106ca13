"""From a task at a few sets, each with one part, to the same task at all sets. See `model/membership.py`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, reduce

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, error
from decidsl.language.lower.ranges.membership import RangeSplitter
from decidsl.model.distribution_sets import Around, Part
from decidsl.model.expression import ONE, ZERO, Expression, Formula, Maximum, combine, linear
from decidsl.model.measures import Measure
from decidsl.model.membership import OUTCOMES, parts_axis
from decidsl.model.order import Order, Trend
from decidsl.model.part_costs import PartCosts
from decidsl.model.rationals import Integers, Rationals, divisor, fit, times
from decidsl.model.rough import with_member
from decidsl.model.sets import Sets
from decidsl.model.sparse_measures import SparseMeasures
from decidsl.model.task import Proportion, Quantity, Task


def by_membership(task: Task, sets: Sets) -> Task:
    parts = parts_axis(sets)
    at = task.objectives[0].quantity.span
    ceilings.POINTS.check(len(parts) * task.points, at)
    observations = parts, *task.observations
    restater = _Restater(task, sets, at)
    moved = task.mapped(task.measures, restater.expression)
    # As an observation rises and takes its interval along, each step goes from above it to below it.
    trends = [Trend(trend.axis + 1, not trend.increasing, trend.span) for trend in task.order.trends]
    return replace(
        moved,
        observations=observations,
        decisions=replace(task.decisions, labels=OUTCOMES[sets.kind], sets=None),
        measures=SparseMeasures(restater.shape, restater.measures or [restater.slice_of(0, 0)]),
        objectives=tuple(
            replace(each, quantity=restater.counted(each.quantity)) for each in moved.objectives
        ),
        limits=tuple(
            replace(each, quantity=restater.counted(each.quantity, is_needed=bool(each.confidence)))
            for each in moved.limits
        ),
        reports=tuple(map(restater.counted, moved.reports)),
        order=Order(observations, (*[Trend(0, True, at)] * (sets.kind == "intervals"), *trends)),
        possible=np.tile(task.possible, len(parts)),
        sets=sets,
    )


class _Restater:
    """Restates expressions, and collects the measures that they then need."""

    def __init__(self, task: Task, sets: Sets, at: Span) -> None:
        self._task = task
        self._at = at
        self._labels = parts_axis(sets).labels
        self._costs = PartCosts(sets)
        self._splitter = RangeSplitter(sets, task.points)
        self.shape = len(self._labels), *task.measures.shape
        self.measures: list[Measure] = []
        self._numbers: dict[object, int] = {}
        self._parts: dict[Maximum | Formula, Maximum | Formula] = {}
        self._numerators = cache(self._all_numerators)

    def expression(self, old: Expression) -> Expression:
        """The expression on the X that has parts.

        Measures whose weights differ only by a factor are mixed first, or each would be needed on each part.
        """
        terms = []
        shapes: dict[object, tuple[Sequence[Fraction], Fraction, list[tuple[int, Fraction]]]] = {}
        for measure, row in old.weights.items():
            if len(costs := self._costs.of_few(row)):
                terms += [linear(ZERO, {self._on_part(measure, part): cost}) for part, cost in costs.items()]
            else:
                key, scale = self._costs.direction(row)
                shapes.setdefault(key, (row, scale, []))[2].append((measure, scale))
        terms += [self._mixed(row, scale, members) for row, scale, members in shapes.values()]
        whole = combine((ONE, term) for term in terms)
        parts = {self._part(part): coefficient for part, coefficient in old.parts.items()}
        return Expression(old.constant + whole.constant, whole.weights, parts)

    def counted(self, quantity: Quantity, *, is_needed: bool = False) -> Quantity:
        """The quantity with each of its counted cases at the one part that it rests on."""
        proportion = quantity.proportion and self._proportion(quantity.proportion)
        means = quantity.sample_means
        if means:
            moved = tuple(filter(None, map(self._proportion, means.means)))
            means = replace(means, means=moved) if len(moved) == len(means.means) else None
        if is_needed and not means:
            hint = "ask for confidence in a coverage, as in `P(k in d) >= 90% for all k with confidence 95%`"
            raise error(quantity.span, "for one case this rests on several members of the set", hint)
        return replace(quantity, proportion=proportion, sample_means=means)

    def slice_of(self, number: int, part: int) -> Measure:
        measure = self._task.measures.each[number]
        numerators = self._numerators(number)
        points = np.flatnonzero(numerators)
        weighting = f"{measure.weighting} and " * bool(measure.weighting) + f"the part {self._labels[part]}"
        if measure.is_stateless:
            weighting = f"{measure.name}, at the part {self._labels[part]}"
        support = points + part * self._task.points
        return replace(measure, factors=(numerators[points],), support=support, weighting=weighting)

    def _on_part(self, number: int, part: int) -> int:
        key = number, part
        return self._numbers[key] if key in self._numbers else self._number(key, self.slice_of(number, part))

    def _number(self, key: object, measure: Measure) -> int:
        if self._numbers.setdefault(key, len(self.measures)) == len(self.measures):
            self.measures.append(measure)
            ceilings.TERMS.check(len(self.measures), self._at)
        return self._numbers[key]

    def _all_numerators(self, number: int) -> Integers:
        measure = self._task.measures.each[number]
        product = reduce(times, measure.factors)
        if measure.support is None:
            return np.broadcast_to(product, self._task.measures.shape).ravel()
        numerators = np.zeros(self._task.points, dtype=product.dtype)
        numerators[measure.support] = product
        return numerators

    def _mixed(
        self, row: Sequence[Fraction], scale: Fraction, members: Sequence[tuple[int, Fraction]]
    ) -> Expression:
        """Σ share · measure, under the weights `row` / `scale`, with one measure for each outcome."""
        each = self._task.measures.each
        shares = Rationals.of([share / scale / each[number].total for number, share in members], self._at)
        terms = (
            times(self._numerators(number), int(top))
            for (number, _), top in zip(members, shares.numerators, strict=True)
        )
        mixture = reduce(lambda a, b: fit(a, 1) + fit(b, 1), terms)
        unit = Fraction(divisor(mixture), shares.denominator)
        mixture = fit(mixture // divisor(mixture))
        mass = unit * int(mixture.sum(dtype=object))
        costs = self._costs.of_all(row)
        least = [min(cost) for cost in costs]
        weights: dict[int, list[Fraction]] = {}
        first = each[members[0][0]]
        for outcome in range(len(costs[0])):
            by_part = Rationals.of(
                [cost[outcome] - low for cost, low in zip(costs, least, strict=True)], self._at
            )
            if step := divisor(by_part.numerators):
                head = fit(by_part.numerators // step)
                factors = head.reshape(-1, *[1] * (len(self.shape) - 1)), mixture.reshape(1, *self.shape[1:])
                total = int(head.sum(dtype=object))
                is_stateless = all(each[number].is_stateless for number, _ in members)
                given = first.given if len(members) == 1 else ()
                measure = Measure(
                    factors, total * int(mass / unit), given, "the parts", is_stateless=is_stateless
                )
                number = self._number((tuple(head.tolist()), tuple(mixture.tolist())), measure)
                weights.setdefault(number, [ZERO] * len(costs[0]))[outcome] = (
                    mass * step * total / by_part.denominator
                )
        return linear(mass * sum(least), weights)

    def _part(self, part: Maximum | Formula) -> Maximum | Formula:
        if part not in self._parts:
            self._parts[part] = self._new_part(part)
        return self._parts[part]

    def _new_part(self, part: Maximum | Formula) -> Maximum | Formula:
        if isinstance(part, Formula):
            return replace(part, pieces=(self.expression(part.pieces[0]), self.expression(part.pieces[1])))
        if part.around:
            found = replace(part, pieces=(), names=(), around=self._around(part.around))
            for member in part.around.listed:
                found = with_member(found, member, self._number)
            return replace(found, names=part.names)
        part = self._splitter.split(part) if part.range else part
        return replace(part, pieces=tuple(map(self.expression, part.pieces)))

    def _around(self, around: Around[Expression]) -> Around[Expression]:
        def on_parts(old: Part) -> Iterator[Part]:
            for part, cost in enumerate(self._costs.of_all(old.weights)):
                if any(cost):
                    here = (np.arange(len(self._labels)) == part).astype(np.int64)
                    factors = (
                        here.reshape(-1, *[1] * len(around.shape)),
                        *(each[None] for each in old.factors),
                    )
                    weighting = (
                        f"{old.weighting} and " * bool(old.weighting) + f"the part {self._labels[part]}"
                    )
                    yield Part(
                        tuple(axis + 1 for axis in old.axes), old.start, factors, tuple(cost), weighting
                    )

        parts = tuple(new for old in around.parts for new in on_parts(old))
        return replace(
            around, shape=self.shape, parts=parts, terms=tuple(map(self.expression, around.terms)), listed=()
        )

    def _proportion(self, old: Proportion) -> Proportion | None:
        """The cases on the X that has parts.

        None unless each event rests on whether one state is in a subset, and no condition on the decision.
        """
        differs = old.event[:, 1:] != old.event[:, :1]
        is_plain = self._costs.sets.kind == "subsets" and (old.condition == old.condition[:, :1]).all()
        if not is_plain or differs.sum(axis=1).max(initial=0) > 1:
            return None
        parts = differs.argmax(axis=1)
        event = np.column_stack([old.event[:, 0], old.event[np.arange(len(parts)), parts + 1]])
        points = old.points + parts * self._task.points
        return replace(old, points=points, event=event, condition=old.condition[:, :2], changes=(2,))
