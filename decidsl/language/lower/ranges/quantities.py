"""Quantities on a cell, as functions of continuous axes. The listed values have shown their errors."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial, reduce

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.quantity_walk import Cases, Context, QuantityWalk
from decidsl.language.lower.ranges.cells import CellEvaluator, functions_of, larger_on
from decidsl.language.lower.ranges.means import Means
from decidsl.language.lower.reals import Reals
from decidsl.language.lower.terms import Terms
from decidsl.language.resolve.names import Fixing
from decidsl.language.syntax import tree as s
from decidsl.model import regions
from decidsl.model.functions import LARGER, NOTHING, UNIT, Function
from decidsl.model.ranges import Linear
from decidsl.model.regions import Corners

_FEW_KINKS = 100  # a `least` with more points of X keeps its minima as they are, and cuts no cell


@frozen(eq=False)
class Term:
    """The greatest of `pieces` for the sign 1, and the least for -1. One piece is both, with the sign 0."""

    pieces: Sequence[Linear]
    sign: int = 0
    given: Linear | None = None  # if the one piece is yet to be divided by this chance of its condition

    @property
    def function(self) -> Function | None:
        """Its value, if that does not depend on the strategy."""
        return None if self.sign or self.given or self.pieces[0].weights else self.pieces[0].constant


def not_linear(at: Span) -> SpecError:
    hint = "there, a term is linear in the strategy, or the `max` of such terms; for others, use a grid"
    return error(at, "the worst case of this over a continuous range cannot be proven", hint)


def nested(at: Span) -> SpecError:
    hint = "name both axes in one quantifier, as in `max over p, q of ...` or `for all p, q`"
    return error(at, "a quantifier over a continuous range cannot stand inside another", hint)


class Quantities(QuantityWalk[Term]):
    def __init__(
        self,
        terms: Terms,
        reals: Reals,
        means: Means,
        variables: Mapping[int, Function],
        corners: Corners,
    ) -> None:
        super().__init__(reals.evaluator, terms.kinds, terms.built_ins)
        self._is_planned = terms.is_planned
        self._reals = reals
        self._means = means
        self._variables = variables
        self._corners = corners

    def _cell(self, fixing: Fixing) -> CellEvaluator:
        return CellEvaluator(self._reals, self._variables, fixing, self._corners)

    def _constant(self, node: s.Node, context: Context) -> Term:
        return _of_function(self._cell(context.fixing).value(node).item())

    def _holds(self, condition: s.Node, context: Context) -> bool:
        return bool(self._cell(context.fixing).value(condition).item())

    def _check_condition(self, node: s.Call, context: Context) -> None:
        pass

    def _selected(self, node: s.Quantifier, context: Context) -> Cases:
        if any(self._names.intervals(word.text) for word in node.domain.axes):
            raise nested(node.span)
        where = node.domain.where
        cases = self.cases(replace(node.domain, where=None), context)
        chosen = [(case, inside) for case, inside in cases if where is None or self._holds(where, inside)]
        if not chosen and node.name.text != "sum":
            raise error(node.domain.span, "for some values in the range, no label meets this condition")
        return chosen

    def _sum(self, terms: Sequence[tuple[int, Term]], at: Span) -> Term:
        signed = [_times(term, Function.of(sign), at) for sign, term in terms]
        signs = {term.sign for term in signed} - {0}
        if len(signed) == 1:
            return signed[0]
        if len(signs) > 1 or any(term.given for term in signed):
            raise not_linear(at)
        ceilings.TERMS.check(math.prod(len(term.pieces) for term in signed), at)
        return Term(list(map(Linear.sum, itertools.product(*(term.pieces for term in signed)))), sum(signs))

    def _operation(self, node: s.Operation, left: Term, right: Term) -> Term:
        if node.operator == "^" and right.function == UNIT:
            return left
        if node.operator == "^" and left.function and right.function and right.function.number is not None:
            return _of_function(left.function ** int(right.function.number))
        if node.operator != "^" and right.function:
            return _times(
                left, right.function if node.operator == "*" else right.function.inverse(), node.span
            )
        if node.operator == "*" and left.function:
            return _times(right, left.function, node.span)
        raise not_linear(node.span)

    def extreme(
        self, sign: int, pieces: Sequence[Term], titles: Sequence[str], over: frozenset[str], at: Span
    ) -> Term:
        functions = [term.function * sign for term in pieces if term.function is not None]
        if len(functions) == len(pieces):
            return _of_function(reduce(partial(larger_on, self._corners), functions) * sign)
        if len(pieces) > 1 and any(term.given or term.sign == -sign for term in pieces):
            raise not_linear(at)
        return (
            pieces[0] if len(pieces) == 1 else Term([piece for term in pieces for piece in term.pieces], sign)
        )

    def _mean(self, quantity: s.Node | Value, text: str, span: Span, context: Context) -> Term:
        evaluator = self._reals.evaluator
        decisions = self._names.decisions
        conjuncts = {node: evaluator.pin(node) for node in self.conjuncts(context.conditions)}
        pins = {node: pin for node, pin in conjuncts.items() if pin and pin[0] != decisions}
        cell = self._cell({**context.fixing, **dict(pins.values())})
        axes = {node: self._reals.axes(node) for node in conjuncts if node not in pins}
        before = [node for node, node_axes in axes.items() if decisions not in node_axes]
        known = frozenset().union(*(axes[node] for node in before))
        scale = self._means.chance(list(map(cell.value, before)), known, cell, span).inverse()
        events = list(map(cell.value, axes))
        mentioned = frozenset().union(*axes.values())
        if isinstance(quantity, Value):
            values = functions_of(quantity, cell.fixing)
            quantity_axes = quantity.axes
        else:
            values = cell.value(quantity)
            quantity_axes = self._reals.axes(quantity)
        top = self._means.total([values, *events], mentioned | quantity_axes, cell, span) * scale
        if len(before) == len(axes):
            return Term([top])
        return Term([top], given=self._means.total(events, mentioned, cell, span) * scale)

    def least(self, term: Term, span: Span) -> Term:
        return _of_function(self._least(term.pieces[0], span))

    def _least(self, term: Linear, at: Span) -> Function:
        """The least value of a linear term: each point of X gets its cheapest decision on this cell."""
        tables = list(dict.fromkeys(table for table, _ in term.weights))
        if self._names.decisions is None or not tables:
            return term.constant
        if self._is_planned:
            raise error(at, "`least` of a plan cannot be taken over a continuous range", "use a grid instead")
        decisions = range(len(self._names.axes[-1]))
        rows = [[term.weights.get((table, d), NOTHING) for d in decisions] for table in tables]
        if len(tables) == 1 and tables[0].is_distribution:  # the same decision is cheapest everywhere
            return term.constant + self._cheapest(rows[0], cut=True) * Function.sum(tables[0].entries)
        columns = list(zip(*(table.entries for table in tables), strict=True))
        costs = (
            [Function.sum(row[d] * entry for row, entry in zip(rows, column, strict=True)) for d in decisions]
            for column in columns
        )
        return Function.sum(
            [term.constant, *(self._cheapest(cost, cut=len(columns) <= _FEW_KINKS) for cost in costs)]
        )

    def _cheapest(self, costs: Sequence[Function], *, cut: bool) -> Function:
        """The least of the costs. Only the kinks of that which is least in the middle cut the cell."""
        if not cut or not all((cost - costs[0]).is_linear for cost in costs):
            return -reduce(partial(Function.applied, LARGER), (-cost for cost in costs))
        middle = regions.centre(self._corners)
        ordered = sorted(costs, key=lambda cost: (cost - costs[0]).at(middle))
        return -reduce(partial(larger_on, self._corners), (-cost for cost in ordered))


def _of_function(function: Function) -> Term:
    return Term([Linear(function)])


def _times(term: Term, factor: Function, at: Span) -> Term:
    if term.sign and factor.number is None:
        raise not_linear(at)
    sign = term.sign if (factor.number or Fraction(0)) >= 0 else -term.sign
    return Term([piece * factor for piece in term.pieces], sign, term.given)
