"""From `subject to d = if ...` to its form."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import error
from decidsl.language.lower.comparisons import OrderEvaluator, check_observable, check_ordered
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.forms import axis_test, branch_of, decision_label, ordered_names
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import lexer
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis
from decidsl.model.forms import (
    FALSE,
    TRUE,
    Branch,
    Choice,
    Compare,
    Condition,
    Logic,
    OneOf,
    cut_offs_of,
    joined,
    tests_of,
    value_at,
)
from decidsl.model.rationals import Mask, Rationals
from decidsl.model.spaces import CutAxis, Form


def form_of(line: s.FormLine, evaluator: Evaluator) -> Form:
    """The statement's form, on an X that has a dimension for each observation."""
    names = replace(evaluator.names, cells=None)
    reader = _Reader(line, OrderEvaluator(names, evaluator.values))
    rule = reader.branch(line.rule)
    if not reader.axes:
        raise error(
            line.rule.span, "this rule tests no observation", "write it like `if x < ?a then low else high`"
        )
    axes = tuple(axis for _, axis in sorted(reader.axes.items()))
    return Form(rule, tuple(cut_offs_of(rule).values()), axes, _written(line.rule, names), line.span)


class _Reader:
    def __init__(self, line: s.FormLine, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._names = evaluator.names
        self._ordered = ordered_names([line], self._names)
        self._observations = self._names.of_kind("observations")
        self.axes: dict[int, CutAxis] = {}  # those that are tested, by their numbers

    def branch(self, written: s.Node) -> Branch:
        node = branch_of(written, self._names)
        if isinstance(node, s.Choice):
            return Choice(
                self._condition(node.condition), self.branch(node.then), self.branch(node.otherwise)
            )
        return self._names.decision(decision_label(node))

    def _condition(self, written: s.Node) -> Condition:
        names = self._names
        node = names.plain(written)
        if isinstance(node, s.Logic):
            return Logic(node.operator, tuple(map(self._condition, node.operands)))
        if (test := axis_test(node, names)) and isinstance(test.other, s.CutOff):
            axis = self._axis(names.axis(test.axis)).axis
            check_ordered(axis, test.axis.span)
            return Compare(axis.name, test.operator == "<", None, test.other.name)
        event = self._evaluator.value(node)
        check_observable(event, names, node.span)
        numbers = sorted(event.axes)
        truth = np.broadcast_to(event.known({}), names.shape(numbers))
        truth = truth.reshape([len(names.axes[number]) for number in numbers])
        for place, positions in enumerate(self._axis(number).positions for number in numbers):
            truth = truth if positions is None else truth.take(np.argsort(positions), axis=place)
        found = self._fixed(truth, [self.axes[number].axis for number in numbers], node)
        ceilings.TESTS.check(sum(1 for _ in tests_of(found)), node.span)
        return found

    def _fixed(self, truth: Mask, axes: Sequence[Axis], node: s.Node) -> Condition:
        """An event with no cut-off, as tests of one axis each. Labels with the same rest share a test."""
        if not truth.any() or truth.all():
            return TRUE if truth.any() else FALSE
        rests, kinds = np.unique(truth, axis=0, return_inverse=True)
        ceilings.TESTS.check(len(rests), node.span)
        parts = (
            joined("and", [self._among(kinds.ravel() == kind, axes[0]), self._fixed(rest, axes[1:], node)])
            for kind, rest in enumerate(rests)
        )
        return joined("or", parts)

    def _among(self, labels: Mask, axis: Axis) -> Condition:
        """A test for these labels. A measurement is compared with numbers, to decide new values too."""
        if labels.all():
            return TRUE
        if axis.edges is None and axis.name not in self._ordered:
            return OneOf(
                axis.name, tuple(axis.labels[position] for position in np.flatnonzero(labels).tolist())
            )
        listed = axis.in_order()
        ends = np.flatnonzero(np.diff(labels[listed], prepend=False, append=False)).reshape(-1, 2).tolist()
        runs = []
        for start, stop in ends:
            sides = [(False, start)] * bool(start) + [(True, stop)] * (stop < len(listed) or not start)
            runs.append(
                joined("and", (Compare(axis.name, is_below, value_at(axis, at)) for is_below, at in sides))
            )
        has_missing = axis.missing is not None and labels[axis.missing]
        return joined("or", [*runs, *[OneOf(axis.name, (MISSING,))] * bool(has_missing)])

    def _axis(self, number: int) -> CutAxis:
        if number not in self.axes:
            self.axes[number] = _rising(self._names.axes[number], self._observations.index(number))
        return self.axes[number]


def _rising(axis: Axis, along: int) -> CutAxis:
    """The axis with its numbers rising, since `x < ?a` goes by value however they are listed."""
    if axis.values is None:
        return CutAxis(axis, along)
    listed = axis.in_order()
    rising = listed[np.argsort(axis.values.numerators[listed], kind="stable")]
    if (rising == listed).all():
        return CutAxis(axis, along)
    order = np.append(rising, [] if axis.missing is None else [axis.missing]).astype(int)
    labels = tuple(axis.labels[position] for position in order.tolist())
    values = Rationals(axis.values.numerators[order], axis.values.denominator)
    return CutAxis(replace(axis, labels=labels, values=values), along, np.argsort(order))


def _written(rule: s.Node, names: Names) -> tuple[str, ...]:
    """The text on one line, parted at its cut-offs. A `let` that has any is written out."""

    def let_value(word: s.Node) -> s.Node | None:
        line = names.defined.get(word.text) if isinstance(word, s.Word) else None
        return line.value if isinstance(line, s.LetLine) and not names.owners(word.span.text) else None

    @cache
    def has_cut_off(node: s.Node) -> bool:
        inner = list(s.within(node))
        return bool(s.of_type(inner, s.CutOff)) or any(map(has_cut_off, filter(None, map(let_value, inner))))

    def tokens(node: s.Node) -> Iterator[tuple[str, bool]]:
        span = node.span
        lets = {word.span.start - span.start: let_value(word) for word in s.words_in(node)}
        for token in lexer.scan(span.source.text[span.start : span.end]):
            if (value := lets.get(token.start_pos or 0)) and has_cut_off(value):
                brackets = not isinstance(value, s.CutOff | s.Brackets) and node.span.text != token
                yield from [("(" * brackets, False), *tokens(value), (")" * brackets, False)]
            else:
                yield (" " if token.type in lexer.BLANKS else str(token)), token.type == "CUT_OFF"

    pieces = [""]
    for text, is_cut_off in tokens(rule):
        if is_cut_off:
            pieces += [text, ""]
        elif text != " " or not pieces[-1].endswith((" ", "(")):
            pieces[-1] = (pieces[-1].rstrip() if text == ")" else pieces[-1]) + text
    return tuple(pieces)
