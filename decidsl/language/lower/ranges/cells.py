"""Values and events as functions of continuous axes, on a cell that no comparison cuts.

A cell is a convex set without its border. A comparison that is true on only part of it raises `Cut`, and
`on_cells` starts again on each part.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Span, error
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.reals import Reals
from decidsl.language.lower.value_walk import Arithmetic, ValueWalk
from decidsl.language.resolve.names import Fixing
from decidsl.language.syntax import tree as s
from decidsl.model import regions
from decidsl.model.expression import ZERO
from decidsl.model.functions import FIRST, LARGER, NOTHING, SECOND, UNIT, Function
from decidsl.model.regions import Corners

Functions = NDArray[Any]  # with a dimension for each axis; for an event, truth values
Found = TypeVar("Found")
_LINEAR = (), *FIRST.terms, *SECOND.terms  # the monomials of a linear function


class Cut(Exception):
    def __init__(self, heights: list[Fraction], others: int = 0, values: int = 1) -> None:
        self.heights = heights  # of a linear function, at the cell's corners
        self.others = others  # how many different cuts are known to follow it
        self.values = values  # how many each cell then has to work out


def on_cells(
    sets: Iterable[Corners], work: Callable[[Corners], Found], at: Span
) -> Iterator[tuple[Corners, Found]]:
    """The result on each cell of these closed sets."""
    pending = list(dict.fromkeys(face for corners in sets for face in regions.faces(corners)))[::-1]
    count = len(pending)
    while pending:
        ceilings.PARTS_OF_A_RANGE.check(count, at)
        corners = pending.pop()
        try:
            yield corners, work(corners)
        except Cut as cut:
            pending += reversed(regions.split(corners, cut.heights))
            count += 2
            ceilings.PARTS_OF_A_RANGE.check(count + 2 * cut.others, at)
            ceilings.VALUES_ON_PARTS.check((count + 2 * cut.others) * cut.values, at)


def sign_on(corners: Corners, linear: Function) -> int:
    constant, first, second = (linear.terms.get(monomial, ZERO) for monomial in _LINEAR)
    heights = [constant + first * a + second * b if b else constant + first * a for a, b in corners]
    if min(heights) < 0 < max(heights):
        raise Cut(heights)
    return (max(heights) > 0) - (min(heights) < 0)


def larger_on(corners: Corners, left: Function, right: Function) -> Function:
    if not (difference := left - right).is_linear:
        return Function.applied(LARGER, left, right)
    return left if sign_on(corners, difference) >= 0 else right


def functions_of(value: Value, fixing: Fixing) -> Functions:
    tops = arrays.at(value.numerators, fixing)
    return tops if value.is_event else each(lambda top: _constant(top, value.denominator), tops)


@lru_cache(maxsize=10_000)  # each cell asks for the same ones again
def _constant(top: int, bottom: int) -> Function:
    return Function.of(Fraction(top, bottom))


def numbers_of(array: Functions) -> Functions:
    """An event as 1 where it holds, and else 0."""
    return each(lambda holds: UNIT if holds else NOTHING, array) if array.dtype == bool else array


def each(function: Callable[..., Any], *operands: Functions) -> Functions:
    return np.asarray(np.frompyfunc(function, len(operands), 1)(*operands))


def _each_uncut(function: Callable[..., Any], *operands: Functions) -> Functions:
    """As `each`, but all cuts are counted before the first is made, so that too many are refused at once."""
    cuts: dict[tuple[Fraction, ...], Cut] = {}

    @cache  # thousands of decisions may share a few values
    def tried(*functions: Function) -> Any:
        try:
            return function(*functions)
        except Cut as cut:
            scale = next(filter(None, cut.heights))
            cuts.setdefault(tuple(height / scale for height in cut.heights), cut)

    found = each(tried, *operands)
    if cuts:
        raise Cut(next(iter(cuts.values())).heights, len(cuts) - 1, found.size)
    return found


class CellEvaluator(ValueWalk[Functions]):
    """What does not vary with the `variables` is left to the evaluator of listed values."""

    def __init__(self, reals: Reals, variables: Mapping[int, Function], fixing: Fixing, corners: Corners):
        super().__init__(reals.evaluator.names, _arithmetic_on(corners))
        self.reals = reals
        self.corners = corners
        self.variables = {axis: variable for axis, variable in variables.items() if axis not in fixing}
        self.fixing = fixing

    def compared(self, left: Function, sign: str, right: Function, at: Span) -> bool:
        if not (difference := left - right).is_linear:
            hint = "solve it for the axis, as in `rate <= 0.3` or `treated >= control + 0.1`"
            raise error(at, "a continuous axis can only be compared linearly", hint)
        return bool(arrays.TESTS[sign](sign_on(self.corners, difference), 0))

    def _compute(self, node: s.Node) -> Functions:
        if self.reals.is_rational(node) and self.reals.axes(node).isdisjoint(self.variables):
            return functions_of(self.reals.evaluator.value(node), self.fixing)
        return super()._compute(node)

    def _leaf(self, node: s.Node) -> Functions:
        names = self.names
        match node:
            case s.Word() if names.is_name(node):
                if (axis := names.as_axis(node)) not in self.variables:
                    message = f"the true value of `{node.text}` cannot be used over a continuous range"
                    raise error(node.span, message, "use a grid for the range instead")
                return self._constant(self.variables[axis])
            case s.Atom():
                return self._among(names.bare_label(node)[0], [node])
            case s.Membership():
                return self._among(names.as_axis(node.axis) or 0, node.labels)
            case s.Comparison():
                return self._comparison(node)
            case s.Contains():
                return self._contains(node)
        assert isinstance(node, s.Call)
        return each(partial(Function.applied, node.name.text), self.value(node.arguments[0]))

    def _constant(self, entry: Function | bool) -> Functions:
        return np.full((1,) * self.names.dimensions, entry)

    def _among(self, axis: int, labels: Iterable[s.Atom]) -> Functions:
        numbers = [(numerals.label_value(label.text), label.span) for label in labels]
        variable = self.variables[axis]
        return self._constant(any(self.compared(variable, "=", Function.of(n or 0), at) for n, at in numbers))

    def _contains(self, node: s.Contains) -> Functions:
        names = self.names
        sets = names.axes[-1].sets
        axis = names.as_axis(node.member)
        assert sets
        if axis is None or names.axes[axis].name != sets.axis or sets.values is None:
            raise error(node.member.span, f"over a range, only `{sets.axis}` itself can be tested with `in`")
        grid = names.grid(len(names.axes) - 1)
        if not sets.is_listed:  # `membership.py` cuts the cell at the grid
            return np.asarray(grid == sets.covering)
        sides = [sign_on(self.corners, self.variables[axis] - Function.of(value)) for value in sets.values]
        holds = sets.covers[:, sides.index(0)] if 0 in sides else sets.spans[:, sides.index(-1) - 1]
        return np.asarray(holds[grid])

    def _comparison(self, node: s.Comparison) -> Functions:
        left, right = self.value(node.left), self.value(node.right)
        for side in filter(self.reals.is_rational, (node.left, node.right)):
            for gap in self.reals.evaluator.value(side).gaps:
                if gap.missing_axis:
                    raise gap.error()
        return _each_uncut(lambda a, b: self.compared(a, node.operator, b, node.span), left, right).astype(
            bool
        )


def _arithmetic_on(corners: Corners) -> Arithmetic[Functions]:
    """An operand that cannot change the result is not evaluated, and so cuts nothing."""
    return Arithmetic(
        add=lambda left, right, _: left + right,
        negate=operator.neg,
        multiply=lambda left, right, _: left * right,
        reciprocal=lambda value, _: each(Function.inverse, value),
        power=lambda base, exponent, _: each(_power, base, exponent),
        larger=lambda left, right, _: _each_uncut(partial(larger_on, corners), left, right),
        choose=lambda holds, then, otherwise, _: np.where(holds, then, otherwise),
        both=lambda left, right, _: left & right,
        opposite=operator.invert,
        settled=lambda holds: True if holds.all() else None if holds.any() else False,
    )


def _power(base: Function, exponent: Function) -> Function:
    whole = exponent.number is not None and exponent.number.denominator == 1
    return base ** int(exponent.number or 0) if whole else Function.applied("^", base, exponent)
