"""The one evaluator of values and events: expressions that do not depend on the strategy.

It knows the language's forms. A subclass supplies the leaves and the arithmetic: `values.py` for exact
numbers, and `ranges/cells.py` for functions of continuous axes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import reduce
from typing import Generic, TypeVar

from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s

T = TypeVar("T")


@frozen
class Arithmetic(Generic[T]):
    """On arrays over the axes. The span is for an error."""

    add: Callable[[T, T, Span], T]
    negate: Callable[[T], T]
    multiply: Callable[[T, T, Span], T]
    reciprocal: Callable[[T, Span], T]
    power: Callable[[T, T, Span], T]
    larger: Callable[[T, T, Span], T]
    choose: Callable[[T, T, T, Span], T]
    both: Callable[[T, T, Span], T]
    opposite: Callable[[T], T]
    # An event's truth, if that is the same everywhere and what it makes idle is not to be evaluated.
    settled: Callable[[T], bool | None] = lambda _: None


class ValueWalk(ABC, Generic[T]):
    """Each node is evaluated once, at every label of the axes that it mentions. Its kind has been checked."""

    def __init__(self, names: Names, arithmetic: Arithmetic[T]) -> None:
        self.names = names
        self._arithmetic = arithmetic
        self._known: dict[s.Node, T] = {}

    def value(self, node: s.Node) -> T:
        node = self.names.plain(node)
        if node not in self._known:
            self._known[node] = self._compute(node)
        return self._known[node]

    def _compute(self, node: s.Node) -> T:
        span = node.span
        match node:
            case s.Sum(terms=terms):
                signed = [
                    self.value(term) if sign > 0 else self._arithmetic.negate(self.value(term))
                    for sign, term in terms
                ]
                return reduce(lambda left, right: self._arithmetic.add(left, right, span), signed)
            case s.Operation(operator="^"):
                return self._arithmetic.power(self.value(node.left), self.value(node.right), span)
            case s.Operation(operator=sign):
                left, right = self.value(node.left), self.value(node.right)
                return self._arithmetic.multiply(
                    left, right if sign == "*" else self._arithmetic.reciprocal(right, span), span
                )
            case s.Choice():
                holds = self.value(node.condition)
                if (truth := self._arithmetic.settled(holds)) is not None:
                    return self.value(node.then if truth else node.otherwise)
                return self._arithmetic.choose(holds, self.value(node.then), self.value(node.otherwise), span)
            case s.Logic(operator="not"):
                return self._arithmetic.opposite(self.value(node.operands[0]))
            case s.Logic():
                return self._all_or_any(node)
            case s.Call() if node.name.text in ("min", "max", "abs"):
                return self._extreme(node)
        return self._leaf(node)

    def _all_or_any(self, node: s.Logic) -> T:
        """`or` is the opposite of all the opposites."""
        side = (lambda event: event) if node.operator == "and" else self._arithmetic.opposite
        first, *others = node.operands
        holds = side(self.value(first))
        for operand in others:
            if self._arithmetic.settled(holds) is not False:
                holds = self._arithmetic.both(holds, side(self.value(operand)), node.span)
        return side(holds)

    def _extreme(self, node: s.Call) -> T:
        values = list(map(self.value, node.arguments))

        def larger(left: T, right: T) -> T:
            return self._arithmetic.larger(left, right, node.span)

        if node.name.text == "min":
            return self._arithmetic.negate(reduce(larger, map(self._arithmetic.negate, values)))
        return reduce(
            larger, [*values, self._arithmetic.negate(values[0])] if node.name.text == "abs" else values
        )

    @abstractmethod
    def _leaf(self, node: s.Node) -> T:
        """A number, a name, a label, a comparison or another function."""
