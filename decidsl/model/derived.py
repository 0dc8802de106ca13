"""A column that is worked out from others, such as `abs(t1 - t0)`."""

from collections.abc import Iterator, Mapping
from dataclasses import field
from fractions import Fraction
from functools import cached_property

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.model.words import name_as_written

FUNCTIONS = ("abs", "min", "max")
_BINDING = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}
_TIGHTEST = 4


@frozen
class Operation:
    """One of `+ - * / ^` on two operands, or a function. An exponent is a whole number from 1 up."""

    operator: str
    operands: tuple["Operand", ...]


Operand = Operation | Fraction | str  # text names a column


@frozen(eq=False)
class DerivedColumn:
    formula: Operand
    missing_spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by column

    @cached_property
    def text(self) -> str:
        return _text(self.formula, 0)

    @property
    def title(self) -> str:
        """What stands for its column. A file may well have a column with the name of its axis."""
        return f"= {self.text}"

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return columns_of(self.formula)

    @cached_property
    def divides(self) -> bool:
        """Whether its values may be no decimals, though all cells are."""
        divisions = (each for each in parts_of(self.formula) if isinstance(each, Operation))
        return any(each.operator == "/" and columns_of(each.operands[1]) for each in divisions)


def columns_of(formula: Operand) -> tuple[str, ...]:
    return tuple(dict.fromkeys(each for each in parts_of(formula) if isinstance(each, str)))


def parts_of(formula: Operand) -> Iterator[Operand]:
    yield formula
    for operand in formula.operands if isinstance(formula, Operation) else ():
        yield from parts_of(operand)


def _text(formula: Operand, needed: int) -> str:
    """In brackets, if it binds less tightly than is needed."""
    if isinstance(formula, str):
        return name_as_written(formula)
    if isinstance(formula, Fraction):
        text = numerals.exact(formula)
        binding = 0 if formula < 0 or "/" in text else _TIGHTEST
    elif formula.operator in FUNCTIONS:
        text = f"{formula.operator}({', '.join(_text(operand, 0) for operand in formula.operands)})"
        binding = _TIGHTEST
    else:
        left, right = formula.operands
        binding = _BINDING[formula.operator]
        # `a / b * c` has two readings, and a spec may not write it.
        is_quotient = isinstance(left, Operation) and left.operator == "/" and binding > 1
        first = _text(left, binding + (is_quotient or formula.operator == "^"))
        sign = "^" if formula.operator == "^" else f" {formula.operator} "
        text = f"{first}{sign}{_text(right, binding + 1)}"
    return f"({text})" if binding < needed else text
