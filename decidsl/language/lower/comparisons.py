"""How a rule compares an axis: `missing` is neither below nor above anything, and words have an order."""

import numpy as np

from decidsl.base.diagnostics import Span, error
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.forms import axis_test, infinity
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis
from decidsl.model.forms import Compare, labels_where
from decidsl.model.rationals import Rationals, fit


class OrderEvaluator(Evaluator):
    def _comparison(self, node: s.Comparison) -> Value:
        names = self.names
        test = axis_test(node, names)
        if not test or test.operator not in ("<", ">="):
            return super()._comparison(node)
        number = names.axis(test.axis)
        axis = names.axes[number]
        grid = names.grid(number)
        place: float | str | None = infinity(test.other, names)
        if not (place or axis.is_scale) and isinstance(test.other, s.Atom) and names.is_label(test.other):
            check_ordered(axis, test.axis.span)
            place = axis.labels[names.position(number, test.other)]
        if place:
            holds = labels_where(Compare(axis.name, test.operator == "<", place), axis)
            return Value(holds[grid], 1, frozenset([number]))
        values = super()._values(axis, node.span)
        if values is None or self.value(test.other).axes or self._is_rounded(node):
            return super()._comparison(node)
        axis_value = Value(fit(values.numerators)[grid], values.denominator, frozenset([number]))
        holds = arrays.compare(axis_value, test.operator, self.value(test.other), node.span).known({})
        return Value(np.asarray(holds & (grid != axis.missing)), 1, axis_value.axes)

    def _values(self, axis: Axis, span: Span) -> Rationals | None:
        """None for binned quotients. They were rounded up, so only `<` and `>=` are exact."""
        is_rounded = axis.edges is not None and axis.derived and axis.derived.divides
        return None if is_rounded else super()._values(axis, span)


def check_ordered(axis: Axis, at: Span) -> None:
    if not axis.ordered or not len(axis.in_order()):
        message = f"the labels of `{axis.name}` have no order, as they come from the data"
        raise error(at, message, "list them after a colon, in their order")


def check_observable(event: Value, names: Names, at: Span) -> None:
    """Raises if a rule's test varies with anything but the observations."""
    observations = names.of_kind("observations")
    if unseen := sorted(event.axes.difference(observations)):
        hint = f"the observations are {names.listed(observations)}"
        raise error(at, f"a rule cannot see {names.listed(unseen)}", hint)
