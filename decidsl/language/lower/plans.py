"""`repeat` and `optional`: the plans that they allow, and `times(x)`.

In a plan's quantities, the last dimension of an array holds outcomes in place of decisions. So `times(x)` is
one more thing that the strategy settles, and `P` and `E` need not know of plans.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from fractions import Fraction
from typing import Self

import numpy as np

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Span, error
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.terms import Terms
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.model import plan_lattice, plan_likelihoods
from decidsl.model.expression import Expression
from decidsl.model.plans import Optionals, Plans, Repeat
from decidsl.model.rationals import Indices, Integers
from decidsl.model.task import Task


@dataclass(eq=False, kw_only=True)
class OutcomeNames(Names):
    plans: Plans

    @classmethod
    def of(cls, names: Names, plans: Plans) -> Self:
        return cls(**{field.name: getattr(names, field.name) for field in fields(Names)}, plans=plans)

    def grid(self, number: int) -> Indices:
        if number != self.decisions:
            return super().grid(number)
        return (np.arange(self.plans.outcomes) % self.plans.decisions).reshape(*self.shape([])[1:], -1)

    def in_cells(self, array: Integers, at: Span) -> Integers:
        by_outcome = array[..., self.grid(len(self.axes) - 1).ravel()] if array.shape[-1] > 1 else array
        return super().in_cells(by_outcome, at)

    def listed(self, numbers: Sequence[int]) -> str:
        return "what the plan does" if list(numbers) == [self.decisions] else super().listed(numbers)


def with_outcomes(evaluator: Evaluator, plans: Plans) -> Evaluator:
    names = OutcomeNames.of(evaluator.names, plans)
    values = dict(evaluator.values)
    last = len(names.axes) - 1
    for axis in plans.axes:
        for function, counts in ("times", plans.times(axis)), ("batches", plans.batches(axis)):
            value = Value(counts.reshape(names.grid(last).shape), 1, frozenset([last]))
            values[f"{function}({plans.observations[axis].name})"] = value
    return Evaluator(names, values, rounded=evaluator.rounded)


class PlanTerms(Terms):
    is_planned = True
    _names: OutcomeNames

    def least_value(self, term: Expression, span: Span) -> Fraction:
        if term.parts:
            return super().least_value(term, span)
        measures = self._probabilities.likelihoods.measures
        return plan_lattice.least_cost(self._names.plans, measures, term)


def plans_of(lines: Sequence[s.Node], evaluator: Evaluator) -> Plans | None:
    """The plans that the spec allows, if any. It refuses too large ones before any is built."""
    names = evaluator.names
    repeats = s.of_type(lines, s.RepeatLine)
    optionals = s.of_type(lines, s.OptionalLine)
    if not repeats and not optionals:
        return None
    span = [*repeats, *optionals][0].span
    numbers = names.of_kind("observations")
    observations = tuple(names.axes[number] for number in numbers)
    positions = {axis.name: position for position, axis in enumerate(observations)}
    form = _repeat(repeats[0], positions, evaluator) if repeats else _optionals(optionals, positions)
    calls = s.of_type([node for line in lines for node in s.within(line)], s.Call)
    if isinstance(form, Repeat) and form.sizes is None and any(call.name.text == "batches" for call in calls):
        form = replace(form, counts_batches=True)
    plans = Plans(observations, len(names.axes[-1]), form, span)
    plans.check(plans.size)
    return plans


def check_plans(task: Task) -> None:
    """Refuses plans that do not go with the task's order or its measures."""
    if not (plans := task.plans):
        return
    for trend in task.order.trends:
        axis = task.observations[trend.axis]
        if not isinstance(plans.form, Repeat) or trend.axis not in plans.axes or len(axis) != 2:
            message = f"a plan's decision cannot follow the order of `{axis.name}`"
            raise error(trend.span, message, "that is only for a repeated observation with two labels")
    for measure in task.measures.each:
        if measure.weighting and any(measure.factors[-1].shape[axis] > 1 for axis in plans.axes):
            message = f"`{measure.weighting}` varies with an observation that the plan may not see"
            raise error(plans.span, message, "take its `values` from samples of the other axes")
    if isinstance(plans.form, Repeat):
        bits = plans.form.most * plan_likelihoods.bits_of_a_draw(plans, task.measures.each)
        ceilings.BITS.check(bits, plans.span)
        powers = plans.starts * math.prod(plans.lengths(plans.axes)) * plans.form.most // 2
        ceilings.TABLE_BITS.check(bits * powers, plans.span)
    ceilings.CELLS.check(plans.size.points * len(task.measures_in_use), plans.span)


def _repeat(line: s.RepeatLine, positions: dict[str, int], evaluator: Evaluator) -> Repeat:
    def count(node: s.Node, what: str) -> int:
        number = evaluator.number(node)
        if number < 1 or number.denominator != 1:
            raise error(node.span, f"{what} a whole number from 1 up, and this is {numerals.figure(number)}")
        ceilings.PLAN_POINTS.check(int(number), node.span)  # or else it could not even be counted quickly
        return int(number)

    axes = tuple(sorted(positions[word.text] for word in line.axes))
    if line.most is None:
        sizes = tuple(count(size, "a batch needs at least one draw: its size is") for size in line.sizes)
        return Repeat(axes, sum(sizes), len(sizes), sizes)
    most = count(line.most, "a plan needs at least one draw: their number is")
    if not line.may_stop:
        return Repeat(axes, most, 1, (most,), forced=True)
    if line.batches is None:
        return Repeat(axes, most, most, (1,) * most)
    if (batches := count(line.batches, "the number of batches is")) > most:
        message = f"each batch needs at least one draw, and {batches:,} batches share only {most:,}"
        raise error(line.batches.span, message, "for a look after each draw, leave out `in ... batches`")
    return Repeat(axes, most, batches, None, is_fixed=line.is_fixed)


def _optionals(lines: Sequence[s.OptionalLine], positions: dict[str, int]) -> Optionals:
    after = {
        positions[word.text]: {positions[w.text] for w in line.after} for line in lines for word in line.axes
    }
    axes = tuple(sorted(after))
    return Optionals(axes, tuple(tuple(sorted(after[axis].intersection(axes))) for axis in axes))
