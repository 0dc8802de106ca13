"""A rule in the user's own form: `if`, `and`, `or` and `not` over tests of one observation each.

A test holds the name of its axis and a value, so the same rule fits any bins that have its edges.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import reduce

import numpy as np

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis
from decidsl.model.rationals import Indices, Mask
from decidsl.model.words import as_written

Value = Fraction | float | str  # a number, an infinity, or a label that has an order but is no number


@frozen
class Compare:
    """`axis < value`, or `axis >= value`. Neither holds for `missing`."""

    axis: str
    is_below: bool
    value: Value | None  # None until the cut-off is picked
    cut_off: str | None = None  # its name, such as `?a`


@frozen
class OneOf:
    axis: str
    labels: tuple[str, ...]


@frozen(eq=False)
class Logic:
    """With no operands, `and` always holds and `or` never does."""

    operator: str
    operands: tuple["Condition", ...]


@frozen(eq=False)
class Choice:
    condition: "Condition"
    then: "Branch"
    otherwise: "Branch"


Test = Compare | OneOf
Condition = Test | Logic
Branch = Choice | int  # or a decision
Labels = Mapping[str, tuple[Axis, Indices]]  # by name: an axis, and the label there of each of some points
TRUE, FALSE = Logic("and", ()), Logic("or", ())


def tests_of(part: Branch | Condition) -> Iterator[Test]:
    """The tests in a rule or a condition, in the order in which they are written."""
    if isinstance(part, Choice):
        for inner in part.condition, part.then, part.otherwise:
            yield from tests_of(inner)
    elif isinstance(part, Logic):
        for inner in part.operands:
            yield from tests_of(inner)
    elif not isinstance(part, int):
        yield part


def cut_offs_of(part: Branch | Condition) -> dict[str, Compare]:
    """The names of the cut-offs, each with its first test."""
    found: dict[str, Compare] = {}
    for test in tests_of(part):
        if isinstance(test, Compare) and test.cut_off:
            found.setdefault(test.cut_off, test)
    return found


def decisions_of(rule: Branch) -> set[int]:
    return {rule} if isinstance(rule, int) else decisions_of(rule.then) | decisions_of(rule.otherwise)


def edges_along(rule: Branch, axis: str) -> list[Fraction]:
    """The numbers that it compares an axis with, rising."""
    tests = (test for test in tests_of(rule) if isinstance(test, Compare) and test.axis == axis)
    return sorted({test.value for test in tests if isinstance(test.value, Fraction)})


def value_at(axis: Axis, rank: int) -> Value:
    """The cut-off that has so many labels below it. Numbers must be listed rising."""
    listed = len(axis) - (axis.missing is not None)
    if rank in (0, listed):
        return math.inf if rank else -math.inf
    if axis.edges is not None:
        return axis.edges[rank - 1]
    position = int(axis.in_order()[rank])
    return axis.labels[position] if axis.values is None else axis.values[position]


def rank_of(axis: Axis, value: Value) -> int:
    """How many labels lie below a cut-off."""
    listed = axis.in_order()
    if isinstance(value, float):
        return len(listed) if value > 0 else 0
    if isinstance(value, str):
        return int(listed.searchsorted(axis.positions[value]))
    if axis.edges is not None:
        return bisect_left(axis.edges, value) + 1
    assert axis.values is not None
    return bisect_left(listed.tolist(), value, key=axis.values.__getitem__)


def labels_where(test: Test, axis: Axis) -> Mask:
    holds = np.zeros(len(axis), dtype=bool)
    if isinstance(test, OneOf):
        holds[[position for position in map(axis.find, test.labels) if position is not None]] = True
    else:
        assert test.value is not None
        rank = rank_of(axis, test.value)
        holds[axis.in_order()[:rank] if test.is_below else axis.in_order()[rank:]] = True
    return holds


def truth_of(condition: Condition, labels: Labels) -> Mask:
    if not isinstance(condition, Logic):
        axis, positions = labels[condition.axis]
        return np.asarray(labels_where(condition, axis)[positions])
    truths = [truth_of(operand, labels) for operand in condition.operands]
    if condition.operator == "not":
        return ~truths[0]
    is_and = condition.operator == "and"
    return np.asarray(reduce(np.logical_and if is_and else np.logical_or, truths, np.array(is_and)))


def decided(rule: Branch, labels: Labels) -> Indices:
    """The decision at each of the points."""

    def branch(part: Branch) -> Indices:
        if isinstance(part, int):
            return np.array(part, dtype=np.int32)
        return np.where(truth_of(part.condition, labels), branch(part.then), branch(part.otherwise))

    return np.broadcast_to(branch(rule), np.broadcast_shapes(*(at.shape for _, at in labels.values())))


def decided_on_grid(rule: Branch, axes: Sequence[Axis]) -> Indices:
    """The decision at each labelling of these axes, with the last changing fastest."""
    grids = np.ix_(*(np.arange(len(axis)) for axis in axes))
    return decided(rule, {axis.name: (axis, grid) for axis, grid in zip(axes, grids, strict=True)}).flatten()


def filled(rule: Branch, values: Mapping[str, Value]) -> Branch:
    """The rule with these values for its cut-offs."""

    def fill(test: Test) -> Condition:
        return (
            replace(test, value=values[test.cut_off]) if isinstance(test, Compare) and test.cut_off else test
        )

    return rewritten(rule, fill)


def rewritten(rule: Branch, change: Callable[[Test], Condition]) -> Branch:
    """The rule with each test changed, and without the parts that then always or never hold."""

    def condition(part: Condition) -> Condition:
        return (
            joined(part.operator, map(condition, part.operands)) if isinstance(part, Logic) else change(part)
        )

    if isinstance(rule, int):
        return rule
    test = condition(rule.condition)
    if test is TRUE or test is FALSE:
        return rewritten(rule.then if test is TRUE else rule.otherwise, change)
    return Choice(test, rewritten(rule.then, change), rewritten(rule.otherwise, change))


def joined(operator: str, parts: Iterable[Condition]) -> Condition:
    """The parts under `and`, `or` or `not`, simplified so that `TRUE` and `FALSE` stand only alone."""
    operands = list(parts)
    if operator == "not":
        return (
            FALSE if operands[0] is TRUE else TRUE if operands[0] is FALSE else Logic("not", tuple(operands))
        )
    idle, final = (TRUE, FALSE) if operator == "and" else (FALSE, TRUE)
    kept = tuple(operand for operand in operands if operand is not idle)
    if final in kept or not kept:
        return final if kept else idle
    return Logic(operator, kept) if len(kept) > 1 else kept[0]


def directions_of(rule: Branch, decisions: Collection[int], axis: Axis) -> set[int]:
    """The ways in which making one of these decisions may change along an axis, whatever the cut-offs.

    1 is for starting to, and -1 for ceasing to. It goes by the form alone, so it may list too many.
    """

    def event(part: Branch) -> Condition:
        if isinstance(part, int):
            return TRUE if part in decisions else FALSE
        then, otherwise = event(part.then), event(part.otherwise)
        holds, fails = part.condition, joined("not", [part.condition])
        if then is TRUE or otherwise is TRUE:
            return (
                TRUE
                if then is otherwise
                else joined("or", [holds, otherwise] if then is TRUE else [fails, then])
            )
        return joined("or", [joined("and", [holds, then]), joined("and", [fails, otherwise])])

    def directions(part: Condition) -> set[int]:
        if isinstance(part, Logic):
            sign = -1 if part.operator == "not" else 1
            return {sign * way for operand in part.operands for way in directions(operand)}
        if part.axis != axis.name:
            return set()
        if isinstance(part, Compare):
            return {-1 if part.is_below else 1}
        return set(np.diff(labels_where(part, axis)[axis.in_order()].astype(int)).tolist()) - {0}

    return directions(event(rule))


def value_text(value: Value) -> str:
    if isinstance(value, Fraction):
        return numerals.exact(value)
    return as_written(value) if isinstance(value, str) else str(value)


def rule_line(rule: Branch, decisions: Sequence[str]) -> str:
    """The rule as one line of text, which `evaluate --rule` can read."""
    if isinstance(rule, int):
        return as_written(decisions[rule])
    then, otherwise = rule_line(rule.then, decisions), rule_line(rule.otherwise, decisions)
    then = then if isinstance(rule.then, int) else f"({then})"
    return f"if {_condition_text(rule.condition)} then {then} else {otherwise}"


def _condition_text(condition: Condition) -> str:
    if isinstance(condition, Compare):
        value = condition.cut_off if condition.value is None else value_text(condition.value)
        return f"{condition.axis} {'<' if condition.is_below else '>='} {value}"
    if isinstance(condition, OneOf):
        labels = ", ".join(map(as_written, condition.labels))
        return f"{condition.axis} in {{{labels}}}" if condition.labels[1:] else f"{condition.axis} = {labels}"
    parts = [
        f"({_condition_text(each)})" if isinstance(each, Logic) else _condition_text(each)
        for each in condition.operands
    ]
    return f"not {parts[0]}" if condition.operator == "not" else f" {condition.operator} ".join(parts)
