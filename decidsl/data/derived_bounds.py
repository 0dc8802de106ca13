"""What a derived value may be where some of its cells give only a bound, by interval arithmetic."""

import math
from collections.abc import Mapping
from fractions import Fraction
from functools import reduce
from itertools import product

from decidsl.model.derived import Operand

End = Fraction | float  # a float is an infinity
Ends = tuple[End, End]
ANY: Ends = -math.inf, math.inf


def ends_of(formula: Operand, columns: Mapping[str, Ends]) -> Ends:
    """An interval that holds the formula's value. It may be too wide if a column occurs twice."""
    if isinstance(formula, str):
        return columns[formula]
    if isinstance(formula, Fraction):
        return formula, formula
    operands = [ends_of(operand, columns) for operand in formula.operands]
    (low, high), (least, most) = operands[0], operands[-1]
    match formula.operator:
        case "abs":
            return max(low, -high, Fraction(0)), max(high, -low)
        case "min" | "max":
            pick = min if formula.operator == "min" else max
            return pick(each[0] for each in operands), pick(each[1] for each in operands)
        case "+" | "-":
            least, most = (least, most) if formula.operator == "+" else (-most, -least)
            return _sum(low, least), _sum(high, most)
        case "/" if least <= 0 <= most:
            return ANY
        case "/":
            return _product(operands[0], (_inverse(most), _inverse(least)))
    return reduce(_product, operands if formula.operator == "*" else [operands[0]] * int(least))


def _sum(left: End, right: End) -> End:
    return left if isinstance(left, float) else right if isinstance(right, float) else left + right


def _inverse(end: End) -> End:
    return Fraction(0) if isinstance(end, float) else 1 / end


def _product(left: Ends, right: Ends) -> Ends:
    def times(a: End, b: End) -> End:
        if not (a and b):
            return Fraction(0)
        if isinstance(a, float) or isinstance(b, float):
            return math.inf if (a > 0) == (b > 0) else -math.inf
        return a * b

    corners = [times(a, b) for a, b in product(left, right)]
    return min(corners), max(corners)
