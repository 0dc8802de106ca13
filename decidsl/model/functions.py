"""Functions of one or two continuous axes, held exactly: sums of products of atoms."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache, cached_property
from itertools import groupby
from typing import Any

from decidsl.base.frozen import frozen

BRACKET, INVERSE, LARGER = "()", "1/", "max"
VARIABLE_NAMES = "first", "second"
_RATIONAL: dict[str, Callable[..., Fraction]] = {
    BRACKET: Fraction,
    INVERSE: Fraction(1).__truediv__,
    LARGER: max,
}
_MULTIPLIED_OUT = 64  # terms; a longer product keeps its factors in brackets


@frozen(eq=False)
class Atom:
    """A variable, or an operation on functions.

    The operations are a bracket, `1/`, `^`, `max`, `sqrt`, `exp`, `log`, and the name of a distribution. That
    stands for its probability below the first operand, and the others are its arguments.
    """

    name: str
    operands: tuple["Function", ...] = ()

    @cached_property
    def key(self) -> tuple[tuple[bool, ...], str]:
        """A sort key that is the same on every run. It keeps the atoms of one variable together."""
        text = repr((self.name, [operand.text for operand in self.operands]))
        return tuple(map(bool, self.degrees)), hashlib.sha256(text.encode()).hexdigest()

    @cached_property
    def degrees(self) -> tuple[int, int]:
        """Its degree in each variable. Unless it is a polynomial, only whether that is 0 matters."""
        if not self.operands:
            return 1 - self.variable, self.variable
        return highest(operand.degrees for operand in self.operands)

    @property
    def variable(self) -> int:
        """Which one it is, if it has no operands."""
        return VARIABLE_NAMES.index(self.name)

    @cached_property
    def is_polynomial(self) -> bool:
        return not self.operands or (self.name == BRACKET and self.operands[0].is_polynomial)

    @cached_property
    def is_rational(self) -> bool:
        """Whether its value at rational values is sure to be rational."""
        return not self.operands or (
            self.name in _RATIONAL and all(operand.is_rational for operand in self.operands)
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key[1])


Monomial = tuple[tuple[Atom, int], ...]  # atoms in the order of their keys, with their powers


class Function:
    """A sum of monomials. Like terms are collected, so a sum of neighbouring bins telescopes."""

    def __init__(self, terms: Mapping[Monomial, Fraction]) -> None:
        self.terms = {monomial: coefficient for monomial, coefficient in terms.items() if coefficient}

    @staticmethod
    def of(number: Fraction | int) -> "Function":
        return Function({(): Fraction(number)})

    @staticmethod
    def applied(name: str, *operands: "Function") -> "Function":
        return Function({((Atom(name, operands), 1),): Fraction(1)})

    @staticmethod
    def sum(parts: Iterable["Function"]) -> "Function":
        terms: dict[Monomial, Fraction] = {}
        for part in parts:
            for monomial, coefficient in part.terms.items():
                terms[monomial] = terms[monomial] + coefficient if monomial in terms else coefficient
        return Function(terms)

    @cached_property
    def number(self) -> Fraction | None:
        """Its value, if it is a constant."""
        return None if any(self.terms) else self.terms.get((), Fraction(0))

    @cached_property
    def degrees(self) -> tuple[int, int]:
        return highest(
            (sum(a.degrees[0] * power for a, power in term), sum(a.degrees[1] * power for a, power in term))
            for term in self.terms
        )

    @cached_property
    def is_polynomial(self) -> bool:
        return all(atom.is_polynomial for atom in self.atoms())

    @cached_property
    def is_rational(self) -> bool:
        return all(atom.is_rational for atom in self.atoms())

    @cached_property
    def is_linear(self) -> bool:
        return all(not term or term in FIRST.terms or term in SECOND.terms for term in self.terms)

    @cached_property
    def in_order(self) -> list[tuple[Monomial, Fraction]]:
        return sorted(self.terms.items(), key=lambda term: [(atom.key, power) for atom, power in term[0]])

    @cached_property
    def text(self) -> str:
        """A text that two functions share only if their terms are equal."""
        return repr(
            [
                ([(a.key, n) for a, n in monomial], hex(c.numerator), hex(c.denominator))
                for monomial, c in self.in_order
            ]
        )

    def atoms(self) -> Iterator[Atom]:
        return (atom for monomial in self.terms for atom, _ in monomial)

    def evaluated(self, number: Callable[[Fraction], Any], power: Callable[[Atom, int], Any]) -> Any:
        """Its value in any arithmetic, by Horner's rule."""

        def total(terms: list[tuple[Monomial, Fraction]], depth: int) -> Any:
            parts = [
                power(*first[0]) * total(list(alike), depth + 1) if first else number(next(alike)[1])
                for first, alike in groupby(terms, lambda term: term[0][depth : depth + 1])
            ]
            return sum(parts[1:], parts[0]) if parts else number(Fraction(0))

        return total(self.in_order, 0)

    def at(self, point: Sequence[Fraction]) -> Fraction:
        """The exact value of a rational function."""

        @cache
        def power(atom: Atom, exponent: int) -> Fraction:
            if exponent > 1:
                return power(atom, 1) ** exponent
            operands = [operand.evaluated(Fraction, power) for operand in atom.operands]
            return _RATIONAL[atom.name](*operands) if operands else point[atom.variable]

        return Fraction(self.evaluated(Fraction, power))

    def inverse(self) -> "Function":
        """1 over it. That of 0 is 0: the listed values show whether a spec divides by zero."""
        if self.number is None:
            return Function.applied(INVERSE, self)
        return Function.of(self.number and 1 / self.number)

    def __add__(self, other: "Function") -> "Function":
        return Function.sum([self, other])

    def __neg__(self) -> "Function":
        return self * -1

    def __sub__(self, other: "Function") -> "Function":
        return self + -other

    def __mul__(self, other: "Function | Fraction | int") -> "Function":
        if not isinstance(other, Function):
            return (
                self if other == 1 else Function({monomial: c * other for monomial, c in self.terms.items()})
            )
        if self.number is not None or other.number is not None:
            return other * self.number if self.number is not None else self * (other.number or 0)
        if len(self.terms) * len(other.terms) > _MULTIPLIED_OUT:
            self, other = self.bracketed(), other.bracketed()
        pairs = ((a, c, b, d) for a, c in self.terms.items() for b, d in other.terms.items())
        return Function.sum(Function({_product(a, b): c * d}) for a, c, b, d in pairs)

    def __pow__(self, power: int) -> "Function":
        if power < 0:
            return self.inverse() ** -power
        if power < 3:  # multiplied out, two squared errors differ by something linear
            return [UNIT, self][power] if power < 2 else self * self
        return self.bracketed_power(power)

    def bracketed(self) -> "Function":
        return self if len(self.terms) < 2 else self._in_brackets

    def bracketed_power(self, power: int) -> "Function":
        if not power:
            return UNIT
        terms = self.bracketed().terms.items()
        return Function({tuple((atom, n * power) for atom, n in monomial): c**power for monomial, c in terms})

    @cached_property
    def _in_brackets(self) -> "Function":
        return Function.applied(BRACKET, self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Function) and self.terms == other.terms

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.terms.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self.terms,)  # another process hashes texts differently


def _product(left: Monomial, right: Monomial) -> Monomial:
    powers = dict(left)
    for atom, power in right:
        powers[atom] = powers.get(atom, 0) + power
    return tuple(sorted(powers.items(), key=lambda factor: factor[0].key))


def highest(degrees: Iterable[tuple[int, int]]) -> tuple[int, int]:
    first, second = zip((0, 0), *degrees, strict=True)
    return max(first), max(second)


NOTHING, UNIT = Function({}), Function.of(1)
VARIABLES = FIRST, SECOND = tuple(map(Function.applied, VARIABLE_NAMES))
