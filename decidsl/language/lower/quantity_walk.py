"""The one evaluator of quantities: expressions that may depend on the strategy.

It knows the language's forms. A subclass supplies the arithmetic: `terms.py` for exact numbers, and
`ranges/quantities.py` for functions of continuous axes.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from dataclasses import field, replace
from typing import Generic, TypeVar

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, error
from decidsl.base.frozen import frozen
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.built_ins import BuiltIns
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.kinds import Kinds
from decidsl.language.resolve.names import QUANTITIES, Fixing
from decidsl.language.syntax import tree as s
from decidsl.model.axes import case_text

T = TypeVar("T")


@frozen
class Context:
    """What the quantifiers and the `NAME(EVENT)`s around a term have put on it."""

    fixing: Fixing = field(default_factory=dict)
    conditions: tuple[s.Node, ...] = ()
    copies: int = 1  # how many times the quantifiers repeat the term
    # The sets of distributions that they range over, each with what tells its quantifier from others.
    varied: tuple[tuple[int, Hashable], ...] = ()


Cases = list[tuple[Fixing, Context]]  # each labelling of a quantifier's axes, and the context inside it


class QuantityWalk(ABC, Generic[T]):
    def __init__(self, evaluator: Evaluator, kinds: Kinds, built_ins: BuiltIns) -> None:
        self._evaluator = evaluator
        self._names = evaluator.names
        self.kinds = kinds
        self.built_ins = built_ins
        self._conjuncts: dict[tuple[s.Node, ...], list[s.Node]] = {}

    def expression(self, node: s.Node, context: Context) -> T:
        """The quantity, with the labels and conditions that stand around it."""
        if not self.kinds.is_quantity(node):
            return self._constant(node, context)
        match node := self._names.plain(node):
            case s.Sum(terms=terms):
                return self._sum([(sign, self.expression(term, context)) for sign, term in terms], node.span)
            case s.Operation():
                left, right = self.expression(node.left, context), self.expression(node.right, context)
                return self._operation(node, left, right)
            case s.Choice():
                branch = node.then if self._holds(node.condition, context) else node.otherwise
                if branch in self.kinds.dormant:
                    raise self.kinds.dormant[branch]
                return self.expression(branch, context)
            case s.Quantifier():
                return self._quantifier(node, context)
            case s.Call():
                return self._call(node, context)
        assert isinstance(node, s.Word)
        return self._built_in(node, node.span, context)

    def cases(self, domain: s.Domain, context: Context) -> Cases:
        """The labellings of listed axes that a domain selects."""
        names = self._names
        numbers = names.distinct_axes(domain.axes)
        shape = [len(axis) if number in numbers else 1 for number, axis in enumerate(names.axes)]
        chosen = np.ones((1,) * len(shape), dtype=bool)
        if domain.where:
            event = self._evaluator.unmerged.value(domain.where)
            inside = replace(context, fixing={**context.fixing, **dict.fromkeys(numbers, 0)})
            self._check_fixed(event, domain.where, inside, "`where` tests only parameters and fixed axes")
            chosen = event.known({axis: p for axis, p in context.fixing.items() if axis not in numbers})
        count = int(chosen.sum()) * (math.prod(shape) // chosen.size)
        if not count:
            assert domain.where
            raise error(domain.where.span, f"no label of {names.listed(numbers)} meets this condition")
        outer = math.prod(len(names.axes[number]) for number in context.fixing if number not in numbers)
        copies = count * min(context.copies, outer)
        ceilings.TERMS.check(copies, domain.span)
        order = [*numbers, *(number for number in range(len(shape)) if number not in numbers)]
        rows = np.argwhere(np.broadcast_to(chosen, shape).transpose(order))[:, : len(numbers)].tolist()
        cases = [dict(zip(numbers, row, strict=True)) for row in rows]
        return [
            (case, Context({**context.fixing, **case}, context.conditions, copies, context.varied))
            for case in cases
        ]

    def conjuncts(self, conditions: Sequence[s.Node]) -> list[s.Node]:
        if (key := tuple(conditions)) not in self._conjuncts:
            self._conjuncts[key] = self._flattened(conditions)
        return self._conjuncts[key]

    def _flattened(self, conditions: Sequence[s.Node]) -> list[s.Node]:
        found: dict[s.Node, bool] = {}
        rest = list(reversed(conditions))
        while rest:
            if (node := self._names.plain(rest.pop())) not in found:
                found[node] = not (isinstance(node, s.Logic) and node.operator == "and")
                rest += [] if found[node] else reversed(s.children(node))
        return [node for node, single in found.items() if single]

    def _check_fixed(self, value: Value, node: s.Node, context: Context, hint: str) -> None:
        if loose := sorted(value.axes - context.fixing.keys()):
            message = f"`{node.span.text}` varies with {self._names.listed(loose)}, which is not fixed here"
            if self._names.indices.intersection(loose):
                hint = "an index variable has a value only under its own quantifier or `for all`"
            raise error(node.span, message, hint)

    def _quantifier(self, node: s.Quantifier, context: Context) -> T:
        cases = self._selected(node, context)
        pieces = [self.expression(node.term, inside) for _, inside in cases]
        if node.name.text == "sum":
            return self._sum([(1, piece) for piece in pieces], node.span)
        titles = [case_text(self._names.case(case)) for case, _ in cases]
        kinds = frozenset(self._names.axes[number].kind for number in cases[0][0])
        return self.extreme(-1 if node.name.text == "min" else 1, pieces, titles, kinds, node.span)

    def _call(self, node: s.Call, context: Context) -> T:
        name = node.name.text
        first = node.arguments[0]
        if name in self._names.defined or name in QUANTITIES:
            self._check_condition(node, context)
            inside = replace(context, conditions=(*context.conditions, *node.arguments))
            if name in self._names.defined:
                return self.expression(node.name, inside)
            return self._built_in(node.name, node.span, inside)
        if name in ("P", "E"):
            if node.condition:
                context = Context(
                    context.fixing, (*context.conditions, node.condition), context.copies, context.varied
                )
            return self._written_mean(first, node.span, context)
        pieces = [self.expression(argument, context) for argument in node.arguments]
        titles = [argument.span.text for argument in node.arguments]
        if name == "least":
            return self.least(pieces[0], first.span)
        if name == "abs":
            pieces = [pieces[0], self._sum([(-1, pieces[0])], node.span)]
            titles = [titles[0], f"-({titles[0]})"]
        return self.extreme(-1 if name == "min" else 1, pieces, titles, frozenset(), node.span)

    def _built_in(self, word: s.Word, span: Span, context: Context) -> T:
        text = "loss" if word.text == "risk" else word.text
        return self._mean(self.built_ins.quantity_of(word), text, span, context)

    def _written_mean(self, quantity: s.Node, span: Span, context: Context) -> T:
        """`P(...)` or `E(...)`."""
        return self._mean(quantity, quantity.span.text, span, context)

    @abstractmethod
    def _check_condition(self, node: s.Call, context: Context) -> None:
        """Raises for a faulty `NAME(EVENT)`."""

    @abstractmethod
    def _constant(self, node: s.Node, context: Context) -> T:
        """A value that does not depend on the strategy."""

    @abstractmethod
    def _holds(self, condition: s.Node, context: Context) -> bool: ...

    @abstractmethod
    def _selected(self, node: s.Quantifier, context: Context) -> Cases:
        """The cases that the quantifier's `where` selects."""

    @abstractmethod
    def _sum(self, terms: Sequence[tuple[int, T]], at: Span) -> T:
        """Each term has the sign 1 or -1."""

    @abstractmethod
    def _operation(self, node: s.Operation, left: T, right: T) -> T: ...

    @abstractmethod
    def extreme(
        self, sign: int, pieces: Sequence[T], titles: Sequence[str], over: frozenset[str], at: Span
    ) -> T:
        """The greatest for the sign 1, and the least for -1."""

    @abstractmethod
    def _mean(self, quantity: s.Node | Value, text: str, span: Span, context: Context) -> T: ...

    @abstractmethod
    def least(self, term: T, span: Span) -> T:
        """The least value that any strategy gives a linear term."""
