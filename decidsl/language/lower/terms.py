"""Quantities in exact numbers: sums of rates, and maxima and formulas of those."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, cached_property
from itertools import chain
from typing import TypeVar

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, error
from decidsl.language.lower import arrays
from decidsl.language.lower.amounts import Amounts
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.built_ins import BuiltIns
from decidsl.language.lower.events import condition_of
from decidsl.language.lower.probability import Mean, Probabilities
from decidsl.language.lower.proportions import Proportions
from decidsl.language.lower.quantity_walk import Cases, Context, QuantityWalk
from decidsl.language.lower.uncertain import UncertainQuantifiers
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.kinds import Kinds
from decidsl.language.resolve.names import in_order_of_use
from decidsl.language.syntax import tree as s
from decidsl.model.bayes import least_cost
from decidsl.model.expression import ONE, ZERO, Expression, Formula, Maximum, combine, distinct, length
from decidsl.model.sparse_measures import measures_of
from decidsl.model.task import Proportion

Walk = TypeVar("Walk", bound="Terms")


class Terms(QuantityWalk[Expression]):
    is_planned = False
    uncertain: UncertainQuantifiers | None = None

    def __init__(
        self, evaluator: Evaluator, probabilities: Probabilities, kinds: Kinds, amounts: Amounts | None = None
    ) -> None:
        super().__init__(evaluator, kinds, BuiltIns(evaluator.names))
        self._probabilities = probabilities
        self._proportions = Proportions(probabilities)
        self._amounts = amounts
        self._known: dict[Hashable, Expression] = {}
        self._means: dict[Expression, Mean] = {}
        self.conditions: dict[Expression, str] = {}  # see `Provenance.conditions`
        self.least_values: dict[Span, list[Fraction]] = {}

    def expression(self, node: s.Node, context: Context) -> Expression:
        """Lowers a quantity, once for each context."""
        if not self.kinds.is_quantity(node):
            return self._constant(node, context)
        node = self._names.plain(node)
        if isinstance(node, s.Quantifier):  # it fixes its axes anew, so it is the same for all their labels
            axes = self._names.distinct_axes(node.domain.axes)
            context = replace(context, fixing={n: p for n, p in context.fixing.items() if n not in axes})
        key = node, frozenset(context.fixing.items()), frozenset(context.conditions), context.varied
        if key not in self._known:
            self._known[key] = super().expression(node, context)
        return self._known[key]

    def proportion(self, expression: Expression) -> Proportion | None:
        """The cases behind a probability."""
        mean = self._means.get(expression)
        return self._proportions.of(mean) if mean and mean.quantity.is_event else None

    def like(self, kind: type[Walk]) -> Walk:
        """Another walk over the same spec."""
        return kind(self._evaluator, self._probabilities, self.kinds, self._amounts)

    def _constant(self, node: s.Node, context: Context) -> Expression:
        value = self._evaluator.unmerged.value(node)
        if not value.axes:
            return Expression(self._number(node))
        planned = self.is_planned and self._names.decisions in value.axes  # no quantifier fixes `times`
        hint = f"average it with `E({node.span.text})`" + ("" if planned else ", or quantify over it")
        self._check_fixed(value, node, context, hint)
        return Expression(value.number(context.fixing))

    def _holds(self, condition: s.Node, context: Context) -> bool:
        event = self._evaluator.unmerged.value(condition)
        self._check_fixed(event, condition, context, "put the `if` inside `E(...)`")
        return bool(event.known(context.fixing).item())

    def _quantifier(self, node: s.Quantifier, context: Context) -> Expression:
        if self.uncertain and self.uncertain.covers(node.domain):
            return self.uncertain.quantifier(node, context)
        term = super()._quantifier(node, context)
        return self._pooled(term, node.span) if node.name.text == "sum" else term

    def _pooled(self, term: Expression, span: Span) -> Expression:
        """Pools stateless measures with equal weights, so that a sum over X stays one short term."""
        likelihoods = self._probabilities.likelihoods
        alike: dict[tuple[Fraction, ...], list[int]] = {}
        for number, row in term.weights.items():
            measure = likelihoods.measures[number]
            if measure.is_stateless and measure.support is not None and measure.total == 1:
                alike.setdefault(row, []).append(number)
        weights = dict(term.weights)
        pooled = []
        for row, numbers in alike.items():
            if len(numbers) > 1:
                region = np.zeros(likelihoods.shape, dtype=bool)
                region.flat[np.concatenate([likelihoods.measures[n].support for n in numbers])] = True
                uniform = likelihoods.uniform(region, f"uniform on {len(numbers):,} observations", span)
                pooled.append((Fraction(len(numbers)), Expression(ZERO, {uniform: row})))
                for number in numbers:
                    del weights[number]
        return combine([(ONE, replace(term, weights=weights)), *pooled]) if pooled else term

    def _selected(self, node: s.Quantifier, context: Context) -> Cases:
        cases = self.cases(node.domain, context)
        if not self.kinds.is_quantity(node.term):
            self._probabilities.count_terms(len(cases), node.span)
        return cases

    def _sum(self, terms: Sequence[tuple[int, Expression]], at: Span) -> Expression:
        return combine((Fraction(sign), term) for sign, term in terms)

    def _operation(self, node: s.Operation, left: Expression, right: Expression) -> Expression:
        span = node.span
        if node.operator == "^":
            if not right.is_constant:
                raise error(node.right.span, "a power cannot depend on the strategy")
            if left.is_constant or right.constant.denominator != 1:
                base, exponent = (arrays.constant(side.constant, 1) for side in (left, right))
                return Expression(arrays.power(base, exponent, span).number({}))
            return left if right.constant == 1 else Expression(parts={Formula("^", (left, right), span): ONE})
        if node.operator == "/":
            if not right.is_constant:
                return Expression(parts={Formula("/", (left, right), span): ONE})
            if not right.constant:
                raise error(span, "this divides by zero")
            right = Expression(1 / right.constant)
        if not left.is_constant and not right.is_constant:
            return Expression(parts={Formula("*", (left, right), span): ONE})
        factor, term = (left.constant, right) if left.is_constant else (right.constant, left)
        numbers = [
            term.constant,
            *term.parts.values(),
            *chain(*(distinct(row).values() for row in term.weights.values())),
        ]
        # An exact table may itself be as long as the ceiling.
        ceilings.BITS.check((length(factor) + max(map(length, numbers))) // 4, span)
        return term * factor

    def extreme(
        self, sign: int, pieces: Sequence[Expression], titles: Sequence[str], over: frozenset[str], at: Span
    ) -> Expression:
        if len(pieces) == 1:
            return pieces[0]
        if all(piece.is_constant for piece in pieces):
            return Expression(sign * max(sign * piece.constant for piece in pieces))
        maximum = Maximum(tuple(piece * sign for piece in pieces), tuple(titles), over, at, sign)
        return Expression(parts={maximum: Fraction(sign)})

    def _check_condition(self, node: s.Call, context: Context) -> None:
        for condition in node.arguments:
            if not self._needs_rows(condition) and not self._evaluator.pin(condition, context.fixing):
                self._evaluator.value(condition)
        if node.name.text in self._names.defined:
            ceilings.TERMS.check(context.copies * self._expansions[node.name.text], node.span)

    def _written_mean(self, quantity: s.Node, span: Span, context: Context) -> Expression:
        mean = super()._written_mean(quantity, span, context)
        events = (quantity, *context.conditions)
        is_mixed = len(mean.weights) > 1 and not self._needs_rows(*events)
        if is_mixed and (condition := condition_of(events, context.fixing, self._evaluator)) is not None:
            self.conditions[mean] = condition
        return mean

    @cached_property
    def _number(self) -> Callable[[s.Node], Fraction]:
        return cache(self._evaluator.unmerged.number)

    @cached_property
    def _expansions(self) -> dict[str, int]:
        """How many copies of other `let`s each one makes: a copy with a condition cannot be shared."""
        counts: dict[str, int] = {}
        for line in in_order_of_use(self._names.defined):
            called = {node.name for node in s.within(line.value) if isinstance(node, s.Call)}
            shared = (counts.get(word.text, 0) for word in s.words_in(line.value) if word not in called)
            counts[line.name.text] = max(shared, default=0) + sum(counts.get(w.text, 0) for w in called) or 1
        return counts

    def _needs_rows(self, *nodes: s.Node | Value) -> bool:
        return self._amounts is not None and bool(self._amounts.named_in(*nodes))

    def _mean_of_rows(self, quantity: s.Node | Value, text: str, span: Span, context: Context) -> Expression:
        """A mean that needs `values`. Conditions that fix no axis go into the rows with the quantity."""
        assert self._amounts is not None
        pins, events = list[s.Node](), list[s.Node]()
        for conjunct in self.conjuncts(context.conditions):
            pin = None if self._needs_rows(conjunct) else self._evaluator.pin(conjunct, context.fixing)
            (pins if pin and pin[0] != self._names.decisions else events).append(conjunct)
        condition = " and ".join(event.span.text for event in events)
        texts = [f"{text} where {condition}", condition] if events else [text]
        top, *bottoms = (
            self._mean(mean, text, span, replace(context, conditions=tuple(pins)))
            for mean, text in zip(self._amounts.means(quantity, events, span), texts, strict=True)
        )
        if not bottoms:
            return top
        [bottom] = bottoms
        if not bottom.is_constant:
            return Expression(parts={Formula("|", (top, bottom), span): ONE})
        if not bottom.constant:
            raise error(span, f"the condition of `{span.text}` has probability zero", "change the condition")
        return top * (1 / bottom.constant)

    def _mean(self, quantity: s.Node | Value, text: str, span: Span, context: Context) -> Expression:
        if self._needs_rows(quantity, *context.conditions):
            return self._mean_of_rows(quantity, text, span, context)
        quantity = quantity if isinstance(quantity, Value) else self._evaluator.value(quantity)
        pins: dict[int, int] = {}
        events: list[Value] = []
        texts = [text] if quantity.axes & self._probabilities.network.observations else []
        for conjunct in self.conjuncts(context.conditions):
            pin = self._evaluator.pin(conjunct, context.fixing)
            if pin is None or pin[0] == self._names.decisions:
                events.append(self._evaluator.value(conjunct))
                texts += (
                    [conjunct.span.text] if events[-1].axes & self._probabilities.network.observations else []
                )
            elif pins.setdefault(*pin) != pin[1]:
                cases = (self._names.case_text({pin[0]: position}) for position in (pins[pin[0]], pin[1]))
                message = f"the condition of `{span.text}` has probability zero"
                raise error(conjunct.span, message, f"it asks for both {' and '.join(cases)}")
        mean = Mean(quantity, tuple(events), {**context.fixing, **pins}, span, " and ".join(texts))
        if self.uncertain and (varying := self.uncertain.mean(mean, context)):
            return varying
        expression = self._probabilities.expression(mean)
        self._means[expression] = mean
        return expression

    def least(self, term: Expression, span: Span) -> Expression:
        value = self.least_value(term, span)
        self.least_values.setdefault(span, []).append(value)
        return Expression(value)

    def least_value(self, term: Expression, span: Span) -> Fraction:
        if term.parts:
            hint = "move the `max`, `min`, product or quotient outside it"
            raise error(span, "`least` needs a term that is linear in the strategy", hint)
        likelihoods = self._probabilities.likelihoods
        measures = measures_of(likelihoods.shape, [likelihoods.measures[number] for number in term.weights])
        return least_cost(measures, Expression(term.constant, dict(enumerate(term.weights.values()))))
