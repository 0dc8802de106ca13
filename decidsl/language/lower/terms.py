"""Evaluates expressions: the figures that may depend on the strategy."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, error, listed
from decidsl.language.lower import arrays
from decidsl.language.lower.amounts import Amounts
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.events import condition_of
from decidsl.language.lower.probability import Mean, Probabilities
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.kinds import Kinds
from decidsl.language.resolve.names import FIGURES, Fixing, in_order_of_use
from decidsl.language.syntax import tree as s
from decidsl.model.axes import case_text, positions_on
from decidsl.model.bayes import least_cost
from decidsl.model.expression import ONE, Expression, Formula, Maximum, combine, length
from decidsl.model.measures import Measures
from decidsl.model.task import Proportion

if TYPE_CHECKING:
    from decidsl.language.lower.ranges.quantifiers import Quantifiers


@dataclass(frozen=True)
class Context:
    """What the quantifiers and the `NAME(EVENT)`s around a term have put on it."""

    fixing: Fixing = field(default_factory=dict)
    conditions: tuple[s.Node, ...] = ()
    copies: int = 1  # how many times the quantifiers repeat the term


class Terms:
    is_planned = False
    ranges: "Quantifiers | None" = None  # takes those over continuous axes

    def __init__(
        self, evaluator: Evaluator, probabilities: Probabilities, kinds: Kinds, amounts: Amounts | None = None
    ) -> None:
        self._evaluator, self._names, self._probabilities = evaluator, evaluator.names, probabilities
        self._known: dict[Hashable, Expression] = {}
        self.kinds, self._amounts = kinds, amounts
        self._means: dict[Expression, Mean] = {}
        self.conditions: dict[Expression, str] = {}  # see `Provenance.conditions`

    def expression(self, node: s.Node, context: Context) -> Expression:
        if not self.kinds.is_figure(node):
            value = self._evaluator.unmerged.value(node)
            planned = self.is_planned and self._names.decisions in value.axes  # no quantifier fixes `times`
            hint = f"average it with `E({node.span.text})`" + ("" if planned else ", or quantify over it")
            self._check_fixed(value, node, context, hint)
            return Expression(value.number(context.fixing))
        node = self._names.plain(node)
        if isinstance(node, s.Quantifier):  # it fixes its axes anew, so it is the same for all their labels
            own = self._names.distinct_axes(node.domain.axes)
            context = replace(context, fixing={n: p for n, p in context.fixing.items() if n not in own})
        key = node, frozenset(context.fixing.items()), frozenset(context.conditions)
        if key not in self._known:
            self._known[key] = self._compute(node, context)
        return self._known[key]

    def proportion(self, expression: Expression) -> Proportion | None:
        mean = self._means.get(expression)
        return self._probabilities.proportion(mean) if mean else None

    def cases(self, domain: s.Domain, context: Context) -> list[tuple[Fixing, Context]]:
        """Each labelling of a quantifier's axes, and the context inside it."""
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
        return [(case, Context({**context.fixing, **case}, context.conditions, copies)) for case in cases]

    def _compute(self, node: s.Node, context: Context) -> Expression:
        match node:
            case s.Sum(terms=terms):
                return combine((Fraction(sign), self.expression(term, context)) for sign, term in terms)
            case s.Operation():
                return _operation(
                    node, self.expression(node.left, context), self.expression(node.right, context)
                )
            case s.Choice():
                event = self._evaluator.unmerged.value(node.condition)
                self._check_fixed(event, node.condition, context, "put the `if` inside `E(...)`")
                branch = node.then if event.known(context.fixing).item() else node.otherwise
                if branch in self.kinds.dormant:
                    raise self.kinds.dormant[branch]
                return self.expression(branch, context)
            case s.Quantifier():
                return self._quantifier(node, context)
            case s.Call():
                return self._call(node, context)
        assert isinstance(node, s.Word)
        return self._built_in(node, node.span, context)

    def _quantifier(self, node: s.Quantifier, context: Context) -> Expression:
        if self.ranges and self.ranges.covers(node.domain):
            return self.ranges.quantifier(node, context)
        cases = self.cases(node.domain, context)
        if not self.kinds.is_figure(node.term):
            self._probabilities.spend(len(cases), node.span)
        pieces = [self.expression(node.term, inside) for _, inside in cases]
        if node.name.text == "sum":
            return combine((ONE, piece) for piece in pieces)
        titles = [case_text(self._names.case(case)) for case, _ in cases]
        kinds = frozenset(self._names.axes[number].kind for number in cases[0][0])
        return _extreme(node.name.text, pieces, titles, kinds, node.span)

    def _call(self, node: s.Call, context: Context) -> Expression:
        name = node.name.text
        first, *_ = arguments = node.arguments
        if name in self._names.defined or name in FIGURES:
            if not self._needs_rows(first):
                self._evaluator.value(first)
            inside = replace(context, conditions=(*context.conditions, first))
            if name not in self._names.defined:
                return self._built_in(node.name, node.span, inside)
            ceilings.TERMS.check(context.copies * self._expansions[name], node.span)
            return self.expression(node.name, inside)
        if name in ("P", "E"):
            conditions = (node.condition,) if node.condition else ()
            inside = replace(context, conditions=(*context.conditions, *conditions))
            mean = self._mean(first, first.span.text, node.span, inside)
            if len(mean.weights) > 1 and not self._needs_rows(first, *inside.conditions):
                events = first, *inside.conditions
                if (condition := condition_of(events, context.fixing, self._evaluator)) is not None:
                    self.conditions[mean] = condition
            return mean
        pieces = [self.expression(argument, context) for argument in arguments]
        titles = [argument.span.text for argument in arguments]
        if name == "least":
            return self.least(pieces[0], first.span)
        if name == "abs":
            pieces, titles = [pieces[0], pieces[0] * -1], [titles[0], f"-({titles[0]})"]
        return _extreme(name, pieces, titles, frozenset(), node.span)

    def _built_in(self, word: s.Word, span: Span, context: Context) -> Expression:
        return self._mean(self.quantity_of(word), "loss" if word.text == "risk" else word.text, span, context)

    def quantity_of(self, word: s.Word) -> s.Node | Value:
        """What a built-in figure is the mean of."""
        if word.text == "risk":
            return s.Word(word.span, "loss")
        self._check_decisions(word)
        return self._verdicts[word.text]

    def _check_decisions(self, word: s.Word) -> None:
        states, decisions = [self._names.axes[n] for n in self._names.of_kind("states")], self._names.axes[-1]
        hint = "write the probability out, as in `P(decide LABEL | EVENT)`"
        if len(states) > 1:
            raise error(word.span, f"`{word.text}` needs one states axis, and there are {len(states)}", hint)
        if unnamed := np.flatnonzero(positions_on(decisions, states[0]) < 0).tolist():
            lacking = listed([f"`{states[0].labels[position]}`" for position in unnamed])
            message = f"`{word.text}` needs a decision for each state, and there is none for {lacking}"
            raise error(word.span, message, hint)

    @cached_property
    def _expansions(self) -> dict[str, int]:
        """How many copies of other `let`s each one makes: a copy with a condition cannot be shared."""
        counts: dict[str, int] = {}
        for line in in_order_of_use(self._names.defined):
            called = {node.name for node in s.within(line.value) if isinstance(node, s.Call)}
            shared = (counts.get(word.text, 0) for word in s.words_in(line.value) if word not in called)
            counts[line.name.text] = max(shared, default=0) + sum(counts.get(w.text, 0) for w in called) or 1
        return counts

    @cached_property
    def _verdicts(self) -> dict[str, Value]:
        """The events that `error` and `undecided` are the probabilities of."""
        names, [states], decisions = self._names, self._names.of_kind("states"), len(self._names.axes) - 1
        named = positions_on(names.axes[states], names.axes[decisions])[names.grid(decisions)]
        arrays.cells_of((named, names.grid(states)), names.defined[names.axes[states].name].span)
        wrong = Value((named >= 0) & (named != names.grid(states)), 1, frozenset([states, decisions]))
        return {"error": wrong, "undecided": Value(named < 0, 1, frozenset([decisions]))}

    def _needs_rows(self, *nodes: s.Node | Value) -> bool:
        return self._amounts is not None and bool(self._amounts.named_in(*nodes))

    def _mean_of_rows(self, quantity: s.Node | Value, text: str, span: Span, context: Context) -> Expression:
        """A mean that needs `values`. Conditions that fix no axis go into the rows with the quantity."""
        assert self._amounts is not None
        pins, events = list[s.Node](), list[s.Node]()
        for conjunct in self.conjuncts(context.conditions):
            pin = None if self._needs_rows(conjunct) else self._evaluator.pin(conjunct)
            (pins if pin and pin[0] != self._names.decisions else events).append(conjunct)
        condition = " and ".join(event.span.text for event in events)
        texts = [f"{text} where {condition}", condition] if events else [text]
        top, *bottoms = (
            self._mean(mean, own, span, replace(context, conditions=tuple(pins)))
            for mean, own in zip(self._amounts.means(quantity, events, span), texts, strict=True)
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
            pin = self._evaluator.pin(conjunct)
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
        expression = self._probabilities.expression(mean)
        self._means[expression] = mean
        return expression

    def conjuncts(self, conditions: Sequence[s.Node]) -> list[s.Node]:
        found: dict[s.Node, bool] = {}
        rest = list(reversed(conditions))
        while rest:
            if (node := self._names.plain(rest.pop())) not in found:
                found[node] = not (isinstance(node, s.Logic) and node.operator == "and")
                rest += [] if found[node] else reversed(s.children(node))
        return [node for node, single in found.items() if single]

    def least(self, term: Expression, span: Span) -> Expression:
        if term.parts:
            hint = "move the `max`, `min`, product or quotient outside it"
            raise error(span, "`least` needs a term that is linear in the strategy", hint)
        likelihoods = self._probabilities.likelihoods
        measures = Measures(likelihoods.shape, [likelihoods.measures[number] for number in term.weights])
        return Expression(
            least_cost(measures, Expression(term.constant, dict(enumerate(term.weights.values()))))
        )

    def _check_fixed(self, value: Value, node: s.Node, context: Context, hint: str) -> None:
        if loose := sorted(value.axes - context.fixing.keys()):
            message = f"`{node.span.text}` varies with {self._names.listed(loose)}, which is not fixed here"
            raise error(node.span, message, hint)


def _extreme(
    name: str, pieces: Sequence[Expression], titles: Sequence[str], over: frozenset[str], span: Span
) -> Expression:
    if len(pieces) == 1:
        return pieces[0]
    sign = -1 if name == "min" else 1
    if all(piece.is_constant for piece in pieces):
        return Expression(sign * max(sign * piece.constant for piece in pieces))
    maximum = Maximum(tuple(piece * sign for piece in pieces), tuple(titles), over, span, sign)
    return Expression(parts={maximum: Fraction(sign)})


def _operation(node: s.Operation, left: Expression, right: Expression) -> Expression:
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
    numbers = [term.constant, *term.parts.values(), *map(max, term.weights.values())]
    # An exact table may itself be as long as the ceiling.
    ceilings.BITS.check((length(factor) + max(map(length, numbers))) // 4, span)
    return term * factor
