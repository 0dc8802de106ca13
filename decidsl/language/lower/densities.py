"""`p(x | EVENT)` in a rule: the probability of what was observed, at each point of X."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, error
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.merging import distinct_rows
from decidsl.language.lower.network import Network
from decidsl.language.lower.probability import Probabilities
from decidsl.language.lower.quantity_walk import Context
from decidsl.language.lower.terms import Terms
from decidsl.language.lower.values import Evaluator, Values
from decidsl.language.resolve.kinds import Kinds, Need
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis, size
from decidsl.model.rationals import Indices, Integers, Rationals, fit, total


def is_density(node: s.Node, names: Names) -> bool:
    """`P(x | a)` counts too, as an axis is no event."""
    if not isinstance(node, s.Call):
        return False
    axes = all(isinstance(each, s.Word) and each.text in (*names.numbers, "x") for each in node.arguments)
    return node.name.text == "p" or (node.name.text == "P" and axes)


class Densities:
    """`calls` are all those of one rule."""

    def __init__(self, network: Network, values: Values, calls: Sequence[s.Call], span: Span) -> None:
        self.names = network.names
        self._kinds = Kinds(network.names)
        self._observations = self.names.of_kind("observations")
        self._probabilities = Probabilities(network, span)
        self._terms = Terms(Evaluator(self.names, values), self._probabilities, self._kinds)
        self._by_axis = any([each.span.text for each in call.arguments] != ["x"] for call in calls)

    def value(self, call: s.Call) -> Value:
        """An observation that stands alone right of the bar is given, at whatever label it has."""
        names = self.names
        conditions = self._terms.conjuncts([call.condition] if call.condition else [])
        given = {
            n for node in conditions if (n := names.as_axis(node)) is not None and n in self._observations
        }
        events = tuple(node for node in conditions if names.as_axis(node) not in given)
        for event in events:
            self._kinds.require(event, Need.EVENT)
        kept = given | self._subject(call, given)
        ceilings.TERMS.check(size([names.axes[number] for number in given]), call.span)
        parts = (self._joint(call, Context(case, events)) for case in names.labellings(list(given)))
        joint = reduce(partial(arrays.add, span=call.span), parts)
        return Value(self._marginal(joint.numerators, kept), joint.denominator, frozenset(kept))

    def _subject(self, call: s.Call, given: set[int]) -> set[int]:
        """The axes left of the bar. Answers write `x` for all the observations, whatever their names."""
        names = self.names
        rest = set(self._observations) - given
        words = [node.inner if isinstance(node, s.Brackets) else node for node in call.arguments]
        if [node.span.text for node in call.arguments] == ["x"]:
            if names.numbers.get("x") not in rest:
                return rest
            if len(rest) > 1 and not self._by_axis:
                every = ", ".join(names.axes[n].name for n in sorted(rest))
                end = call.span.text.partition("x")[2]
                message = "`x` could be all that is observed, as in an answer, or only the axis of that name"
                raise error(
                    words[0].span, message, f"write `p({every}{end}` for all, or `p((x){end}` for that axis"
                )
        for word in words:
            if not isinstance(word, s.Word) or names.numbers.get(word.text) not in rest:
                hint = f"name some of {names.listed(sorted(rest))}" if rest else None
                raise error(word.span, f"`{word.span.text}` cannot stand left of the bar in a rule", hint)
        return {names.numbers[word.span.text] for word in words}

    def _joint(self, call: s.Call, context: Context) -> Value:
        """The probability of one decision is a mixture of measures, and that is the distribution of X."""
        names = self.names
        span = call.span
        decided = s.Decide(span, s.Text(span, names.axes[-1].labels[0]))
        chance = self._terms.expression(s.Call(span, s.Word(span, "P"), (decided,), None), context)
        if chance.parts or (chance.is_constant and len(names.axes[-1]) > 1):
            raise error(span, "a likelihood cannot depend on the decision")
        joint = arrays.constant(Fraction(0), names.dimensions)
        for number, (weight, *_) in chance.weights.items():
            measure = self._probabilities.likelihoods.measures[number]
            tops = reduce(partial(arrays.product, span=span), measure.factors)
            if measure.support is not None:
                everywhere = np.zeros(self._probabilities.likelihoods.shape, dtype=tops.dtype)
                everywhere.flat[measure.support] = tops
                tops = everywhere
            value = Value(tops.reshape((1,) * self._observations[0] + tops.shape + (1,)))
            scale = arrays.constant(weight / measure.total, names.dimensions)
            joint = arrays.add(joint, arrays.multiply(value, scale, span), span)
        return joint

    def _marginal(self, tops: Integers, kept: set[int]) -> Integers:
        names = self.names
        tops = np.broadcast_to(tops, names.shape(self._observations))
        tops = total(tops, tuple(names.held(self._observations).keys() - names.held(kept).keys()))
        if names.cells is None or names.merged.isdisjoint(kept) or names.merged <= kept:
            return tops
        _, kinds = distinct_rows([names.cells.positions[number] for number in names.merged & kept])
        by_cell = np.moveaxis(fit(tops, len(kinds).bit_length()), names.cells.along, 0)
        sums = np.zeros_like(by_cell)
        np.add.at(sums, kinds, by_cell)
        return np.moveaxis(sums[kinds], 0, names.cells.along)


def carried_over(value: Value, table_names: Names, new: Names, span: Span) -> Value:
    """A value on the spec's own observations, at those of new cases."""
    tops = value.numerators
    for number in value.axes:
        positions = (
            None
            if number in table_names.merged
            else _positions(new.axes[number], table_names.axes[number], span)
        )
        if positions is None:
            name = table_names.axes[number].name
            message = f"the spec's tables do not give this for each `{name}` of the new cases"
            raise error(span, message, "write the rule with thresholds on the observations")
        tops = tops.take(positions, axis=number)
    return replace(value, numerators=new.in_cells(tops, span))


def _positions(new: Axis, table_axis: Axis, span: Span) -> Indices | None:
    if new.least is not None and new.edges is not None:
        bins = table_axis.bins_of(Rationals.of(new.seen(), span))
        return bins if table_axis.missing is None else np.append(bins, table_axis.missing)
    found = list(map(table_axis.find, new.labels))
    return None if None in found else np.array(found)
