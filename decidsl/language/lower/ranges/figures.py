"""Expressions on a cell, as `terms.py` has them at listed values, which has found their faults already."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial, reduce

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.ranges.cells import CellEvaluator, functions_of, larger_on
from decidsl.language.lower.ranges.means import Means
from decidsl.language.lower.reals import Reals
from decidsl.language.lower.terms import Context, Terms
from decidsl.language.resolve.kinds import Kinds
from decidsl.language.resolve.names import FIGURES, Fixing
from decidsl.language.syntax import tree as s
from decidsl.model import regions
from decidsl.model.functions import LARGER, NOTHING, UNIT, Function
from decidsl.model.ranges import Linear
from decidsl.model.regions import Corners

_FEW_KINKS = 100  # a `least` with more points of X keeps its minima as they are, and cuts no cell


@dataclass(frozen=True, eq=False)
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


class Figures:
    def __init__(
        self,
        terms: Terms,
        kinds: Kinds,
        reals: Reals,
        means: Means,
        variables: Mapping[int, Function],
        corners: Corners,
    ) -> None:
        self._terms, self._kinds, self._reals, self._means = terms, kinds, reals, means
        self._names, self._variables, self._corners = reals.evaluator.names, variables, corners

    def term(self, node: s.Node, context: Context) -> Term:
        if not self._kinds.is_figure(node):
            return _constant(self._cell(context.fixing).value(node).item())
        match node := self._names.plain(node):
            case s.Sum(terms=terms):
                signed = [_times(self.term(own, context), Function.of(sign), own.span) for sign, own in terms]
                return _sum(signed, node.span)
            case s.Operation():
                return _operation(node, self.term(node.left, context), self.term(node.right, context))
            case s.Choice():
                holds = self._cell(context.fixing).value(node.condition).item()
                return self.term(node.then if holds else node.otherwise, context)
            case s.Quantifier():
                return self._quantifier(node, context)
            case s.Call():
                return self._call(node, context)
        assert isinstance(node, s.Word)
        return self._mean(self._terms.quantity_of(node), node.span, context)

    def _cell(self, fixing: Fixing) -> CellEvaluator:
        return CellEvaluator(self._reals, self._variables, fixing, self._corners)

    def _quantifier(self, node: s.Quantifier, context: Context) -> Term:
        if any(self._names.intervals(word.text) for word in node.domain.axes):
            raise nested(node.span)
        where, cases = node.domain.where, self._terms.cases(replace(node.domain, where=None), context)
        chosen = [own for _, own in cases if where is None or self._cell(own.fixing).value(where).item()]
        terms = [self.term(node.term, own) for own in chosen]
        if node.name.text == "sum":
            return _sum(terms, node.span)
        if not terms:
            raise error(node.domain.span, "for some values in the range, no label meets this condition")
        return self._extreme(node.name.text, terms, node.span)

    def _call(self, node: s.Call, context: Context) -> Term:
        name, first = node.name.text, node.arguments[0]
        if name in self._names.defined or name in FIGURES:
            inside = replace(context, conditions=(*context.conditions, first))
            if name in self._names.defined:
                return self.term(node.name, inside)
            return self._mean(self._terms.quantity_of(node.name), node.span, inside)
        if name in ("P", "E"):
            conditions = (*context.conditions, *filter(None, [node.condition]))
            return self._mean(first, node.span, replace(context, conditions=conditions))
        terms = [self.term(argument, context) for argument in node.arguments]
        if name == "least":
            return _constant(self._least(terms[0].pieces[0], node.span))
        if name == "abs":
            terms.append(_times(terms[0], -UNIT, node.span))
        return self._extreme(name, terms, node.span)

    def _extreme(self, name: str, terms: Sequence[Term], at: Span) -> Term:
        sign = -1 if name == "min" else 1
        functions = [term.function * sign for term in terms if term.function is not None]
        if len(functions) == len(terms):
            return _constant(reduce(partial(larger_on, self._corners), functions) * sign)
        if len(terms) > 1 and any(term.given or term.sign == -sign for term in terms):
            raise not_linear(at)
        return terms[0] if len(terms) == 1 else Term([piece for term in terms for piece in term.pieces], sign)

    def _mean(self, quantity: s.Node | Value, span: Span, context: Context) -> Term:
        evaluator, decisions = self._reals.evaluator, self._names.decisions
        conjuncts = {node: evaluator.pin(node) for node in self._terms.conjuncts(context.conditions)}
        pins = {node: pin for node, pin in conjuncts.items() if pin and pin[0] != decisions}
        cell = self._cell({**context.fixing, **dict(pins.values())})
        axes = {node: self._reals.axes(node) for node in conjuncts if node not in pins}
        before = [node for node, own in axes.items() if decisions not in own]
        known = frozenset().union(*(axes[node] for node in before))
        scale = self._means.chance(list(map(cell.value, before)), known, cell, span).inverse()
        events, mentioned = list(map(cell.value, axes)), frozenset().union(*axes.values())
        if isinstance(quantity, Value):
            values, own = functions_of(quantity, cell.fixing), quantity.axes
        else:
            values, own = cell.value(quantity), self._reals.axes(quantity)
        top = self._means.total([values, *events], mentioned | own, cell, span) * scale
        if len(before) == len(axes):
            return Term([top])
        return Term([top], given=self._means.total(events, mentioned, cell, span) * scale)

    def _least(self, term: Linear, at: Span) -> Function:
        """Each point of X gets its cheapest decision, which changes from cell to cell."""
        tables = list(dict.fromkeys(table for table, _ in term.weights))
        if self._names.decisions is None or not tables:
            return term.constant
        if self._terms.is_planned:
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
            [term.constant, *(self._cheapest(own, cut=len(columns) <= _FEW_KINKS) for own in costs)]
        )

    def _cheapest(self, costs: Sequence[Function], *, cut: bool) -> Function:
        """Only the kinks of the one that is least in the middle cut the cell."""
        if not cut or not all((cost - costs[0]).is_linear for cost in costs):
            return -reduce(partial(Function.applied, LARGER), (-cost for cost in costs))
        middle = regions.centre(self._corners)
        ordered = sorted(costs, key=lambda cost: (cost - costs[0]).at(middle))
        return -reduce(partial(larger_on, self._corners), (-cost for cost in ordered))


def _constant(function: Function) -> Term:
    return Term([Linear(function)])


def _sum(terms: Sequence[Term], at: Span) -> Term:
    signs = {term.sign for term in terms} - {0}
    if len(terms) == 1:
        return terms[0]
    if len(signs) > 1 or any(term.given for term in terms):
        raise not_linear(at)
    ceilings.TERMS.check(math.prod(len(term.pieces) for term in terms), at)
    return Term(list(map(Linear.sum, itertools.product(*(term.pieces for term in terms)))), sum(signs))


def _times(term: Term, factor: Function, at: Span) -> Term:
    if term.sign and factor.number is None:
        raise not_linear(at)
    sign = term.sign if (factor.number or Fraction(0)) >= 0 else -term.sign
    return Term([piece * factor for piece in term.pieces], sign, term.given)


def _operation(node: s.Operation, left: Term, right: Term) -> Term:
    if node.operator == "^" and right.function == UNIT:
        return left
    if node.operator == "^" and left.function and right.function and right.function.number is not None:
        return _constant(left.function ** int(right.function.number))
    if node.operator != "^" and right.function:
        return _times(left, right.function if node.operator == "*" else right.function.inverse(), node.span)
    if node.operator == "*" and left.function:
        return _times(right, left.function, node.span)
    raise not_linear(node.span)
