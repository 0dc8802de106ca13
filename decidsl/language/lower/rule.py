"""A rule as a line of text, `if EVENT then LABEL else LABEL`, to its decision at each point of X."""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from decidsl.base.diagnostics import error
from decidsl.language.lower import quotients
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.comparisons import OrderEvaluator, check_observable
from decidsl.language.lower.densities import is_density
from decidsl.language.lower.quotients import Quotient
from decidsl.language.lower.statistics import compared, has_real_function
from decidsl.language.lower.values import Evaluator, Values
from decidsl.language.resolve.forms import RuleKinds, branch_of, decision_label
from decidsl.language.resolve.kinds import Need, Operands
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.model.rationals import Indices, Mask

_UNDECIDED = -1


def decisions(rule: s.Node, evaluator: Evaluator, possible: Mask) -> Indices:
    """The rule's decision at each point. It is -1 where it divides by zero, if that cannot occur."""
    names = evaluator.names
    kinds = _RuleKinds(evaluator.names, evaluator.values)
    observations = names.of_kind("observations")

    def decide(node: s.Node, reached: Mask) -> Indices:
        node = branch_of(node, names)
        if not isinstance(node, s.Choice):
            return np.array(names.decision(decision_label(node)), dtype=np.int32)
        kinds.require(node.condition, Need.EVENT)
        event = evaluator.value(node.condition)
        check_observable(event, names, node.condition.span)
        holds = event.numerators
        choice = np.where(holds, decide(node.then, reached & holds), decide(node.otherwise, reached & ~holds))
        for gap, where in event.gaps.items():
            if (where & reached).any():
                raise gap.error()
            choice = np.where(where, _UNDECIDED, choice)
        return choice

    shape = names.shape(observations)
    return np.broadcast_to(decide(rule, possible.reshape(shape)), shape).flatten()


class _RuleKinds(RuleKinds):
    def __init__(self, names: Names, values: Values) -> None:
        super().__init__(names)
        self._values = values

    def _check_times(self, node: s.Call) -> None:
        if not any(f"{node.name.text}({argument.span.text})" in self._values for argument in node.arguments):
            super()._check_times(node)

    def _case(self, node: s.Node) -> Operands:
        if isinstance(node, s.CutOff):
            raise error(
                node.span, f"`{node.name}` has no value", "write its number here, as `solve` prints it"
            )
        return iter(()) if is_density(node, self.names) else super()._case(node)


class RuleEvaluator(OrderEvaluator):
    """Evaluates a rule's tests, which may compare likelihoods, or the values seen in `bins distinct`."""

    def __init__(
        self, names: Names, values: Values, density: Callable[[s.Call], Value], *, seen_values: bool
    ) -> None:
        super().__init__(names, values, seen_values=seen_values)
        self._density = density

    def _comparison(self, node: s.Comparison) -> Value:
        if has_real_function(node, self.names) and not self._has_density(node):
            return compared(node, self)
        if not self._has_density(node):
            return super()._comparison(node)
        return quotients.compare(
            self._quotient(node.left), node.operator, self._quotient(node.right), node.span
        )

    def _call(self, node: s.Call) -> Value:
        return self._density(node) if is_density(node, self.names) else super()._call(node)

    def _has_density(self, node: s.Node) -> bool:
        return any(is_density(inner, self.names) for inner in s.within(node))

    def _quotient(self, node: s.Node) -> Quotient:
        span = node.span
        node = self.names.plain(node)
        if is_density(node, self.names) or not self._has_density(node):
            return quotients.whole(self.value(node))
        match node:
            case s.Sum(terms=terms):
                signed = (
                    self._quotient(t) if sign > 0 else quotients.negate(self._quotient(t))
                    for sign, t in terms
                )
                return reduce(partial(quotients.add, span=span), signed)
            case s.Operation(operator="^"):
                return quotients.power(self._quotient(node.left), self.number(node.right), span)
            case s.Operation(operator=sign):
                right = self._quotient(node.right)
                right = right if sign == "*" else quotients.inverse(right, span)
                return quotients.times(self._quotient(node.left), right, span)
            case s.Choice():
                branches = self._quotient(node.then), self._quotient(node.otherwise)
                return quotients.choose(self.value(node.condition), *branches, span)
        assert isinstance(node, s.Call)
        pieces = list(map(self._quotient, node.arguments))
        larger = partial(quotients.larger, span=span)
        if node.name.text == "min":
            return quotients.negate(reduce(larger, map(quotients.negate, pieces)))
        return reduce(larger, pieces if node.name.text == "max" else [*pieces, quotients.negate(pieces[0])])
