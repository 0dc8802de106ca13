"""Evaluates what may be irrational, or use the true value of a binned axis, for one case at a time."""

from fractions import Fraction
from functools import partial, reduce

from decidsl.data.families.reals import TRUE_VALUE, Real, apply
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import REAL_FUNCTIONS, Fixing
from decidsl.language.syntax import tree as s


class Reals:
    """An expression's rational parts are left to the evaluator, which takes all cases at once."""

    def __init__(self, evaluator: Evaluator, measured: frozenset[int] = frozenset()) -> None:
        """`measured` are the binned axes whose own distributions have a density."""
        self.evaluator = evaluator
        self._names = evaluator.names
        self._measured = measured
        self._leaves: dict[s.Node, dict[s.Node, None]] = {}
        self._rational: dict[s.Node, bool] = {}

    def axes(self, node: s.Node) -> frozenset[int]:
        """Those whose labels it varies with."""
        leaves = (leaf for leaf in self._leaves_of(node) if not self._is_true_value(leaf))
        return frozenset().union(*(self.evaluator.value(leaf).axes for leaf in leaves))

    def true_values(self, node: s.Node) -> list[s.Word]:
        return [leaf for leaf in s.of_type(list(self._leaves_of(node)), s.Word) if self._is_true_value(leaf)]

    def at(self, node: s.Node, fixing: Fixing, known: dict[s.Node, Real] | None = None) -> Real:
        node = self._names.plain(node)
        known = {} if known is None else known
        if self.is_rational(node):
            return self.evaluator.value(node).number(fixing)
        if node not in known:
            known[node] = self._compute(node, fixing, known)
        return known[node]

    def is_rational(self, node: s.Node) -> bool:
        """Whether it is so by its very form."""
        node = self._names.plain(node)
        if node not in self._rational:
            is_real = self._is_true_value(node) or (
                isinstance(node, s.Call) and node.name.text in REAL_FUNCTIONS
            )
            self._rational[node] = (
                not is_real and all(map(self.is_rational, _operands(node))) and self._is_whole(node)
            )
        return self._rational[node]

    def _is_whole(self, node: s.Node) -> bool:
        """False for a power that is not."""
        if not (isinstance(node, s.Operation) and node.operator == "^"):
            return True
        return self.evaluator.value(node.right).denominator == 1

    def _is_true_value(self, node: s.Node) -> bool:
        return isinstance(node, s.Word) and self._names.as_axis(node) in self._measured

    def _leaves_of(self, node: s.Node) -> dict[s.Node, None]:
        """The true values, and the largest parts that the evaluator can take."""
        node = self._names.plain(node)
        if node not in self._leaves:
            parts = [] if self.is_rational(node) else _operands(node)
            found = {leaf: None for part in parts for leaf in self._leaves_of(part)}
            if parts and isinstance(node, s.Choice):
                found[node.condition] = None
            self._leaves[node] = found or {node: None}
        return self._leaves[node]

    def _compute(self, node: s.Node, fixing: Fixing, known: dict[s.Node, Real]) -> Real:
        value = partial(self.at, fixing=fixing, known=known)
        do = partial(apply, at=node.span)
        negative = partial(do, "-", Fraction(0))
        match node:
            case s.Choice():
                return value(
                    node.then if self.evaluator.value(node.condition).number(fixing) else node.otherwise
                )
            case s.Sum(terms=((first_sign, first), *others)):
                total = value(first) if first_sign > 0 else negative(value(first))
                for sign, term in others:
                    total = do("+" if sign > 0 else "-", total, value(term))
                return total
            case s.Operation():
                return do(node.operator, value(node.left), value(node.right))
            case s.Call(name=s.Word(text=name)):
                values = list(map(value, node.arguments))
                if name in REAL_FUNCTIONS:
                    return do(name, *values)
                if name == "min":
                    return negative(reduce(partial(do, "max"), map(negative, values)))
                return reduce(partial(do, "max"), [*values, negative(values[0])] if name == "abs" else values)
        return TRUE_VALUE


def _operands(node: s.Node) -> list[s.Node]:
    match node:
        case s.Choice():
            return [node.then, node.otherwise]
        case s.Call():
            return list(node.arguments)
    return s.children(node) if isinstance(node, s.Sum | s.Operation) else []
