"""A polynomial lies below its greatest Bernstein coefficient, which closes in on it as a box is halved.

Floats search, and `subdivision.py` proves.
"""

import math
from fractions import Fraction
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx, fmpz_poly

from decidsl.base.frozen import frozen
from decidsl.data.enclosures.search import WHOLE, Sides, halved
from decidsl.data.enclosures.subdivision import bernstein_matrix, is_never_negative
from decidsl.model.functions import BRACKET, FIRST, INVERSE, SECOND, VARIABLE_NAMES, Atom, Function
from decidsl.model.ranges import Curve
from decidsl.model.rationals import Floats

_PLANE = fmpq_mpoly_ctx.get(("s", "t"))
_STEPS = 3 * 10**8  # additions that one proof may take: about half a minute
_FEWEST_BOXES, _MOST_BOXES = 200, 4000


class Bernstein:
    def __init__(self, curve: Curve) -> None:
        s, t = _PLANE.gens()
        polynomial = _polynomial(curve.function).compose(*curve.patch.at(s, t, _number))
        terms = polynomial.to_dict()
        self._bottom = math.lcm(*(int(c.q) for c in terms.values()))
        self._tops = {(int(i), int(j)): int(c * self._bottom) for (i, j), c in terms.items()}
        self._is_line = curve.patch.dimension == 1

    @cached_property
    def root(self) -> "Box":
        matrix, scale = bernstein_matrix(self._tops)
        return Box(
            np.array([[int(top) / (scale * self._bottom) for top in row] for row in matrix.tolist()]), WHOLE
        )

    @property
    def size(self) -> float:
        return float(np.abs(self.root.coefficients).max())

    @property
    def budget(self) -> int:
        shape = self.root.coefficients.shape
        return min(max(_STEPS // (math.prod(shape) * sum(shape) * 2), _FEWEST_BOXES), _MOST_BOXES)

    @property
    def constant(self) -> Fraction | None:
        return None if any(map(any, self._tops)) else Fraction(self._tops.get((0, 0), 0), self._bottom)

    def value(self, s: Fraction, t: Fraction) -> float:
        rows, columns = self.root.coefficients.shape
        return float(_basis(rows, float(s)) @ self.root.coefficients @ _basis(columns, float(t)))

    def proof(self, level: Fraction) -> tuple[int, ...] | None:
        """If it stays at or below the level, the square factor that the checker needs to show that."""
        room = {powers: -top * level.denominator for powers, top in self._tops.items()}
        room[0, 0] = room.get((0, 0), 0) + level.numerator * self._bottom
        square: tuple[int, ...] = ()
        if self._is_line and any(room.values()):  # halving never ends where the level is touched
            line = fmpz_poly([room.get((i, 0), 0) for i in range(max(room)[0] + 1)])
            root = math.prod(
                (factor ** (times // 2) for factor, times in line.factor_squarefree()[1]),
                start=fmpz_poly([1]),
            )
            if root.degree() > 0:
                square = tuple(map(int, root.coeffs()))
                room = {(i, 0): int(top) for i, top in enumerate((line // (root * root)).coeffs())}
        return square if is_never_negative(room, _STEPS) else None


@frozen(eq=False)
class Box:
    coefficients: Floats
    sides: Sides

    @cached_property
    def high(self) -> float:
        return float(self.coefficients.max())

    @cached_property
    def best(self) -> tuple[float, Fraction, Fraction]:
        """At a corner, the coefficient is the value."""
        i, j = max([(0, 0), (0, -1), (-1, 0), (-1, -1)], key=self.coefficients.__getitem__)
        return float(self.coefficients[i, j]), self.sides[0][i], self.sides[1][j]

    def halves(self, axis: int | None = None) -> list["Box"]:
        """Across the direction in which the greatest coefficient stands out most."""
        table = self.coefficients
        if axis is None:
            i, j = np.unravel_index(table.argmax(), table.shape)
            axis = int(_bend(table[i], j) > _bend(table[:, j], i))
        left = _halving(table.shape[axis])
        tables = (halving @ table if axis == 0 else table @ halving.T for halving in (left, left[::-1, ::-1]))
        return list(map(Box, tables, halved(self.sides, axis)))


def _bend(line: Floats, place: Any) -> float:
    return float(2 * line[place] - line[place - 1] - line[place + 1]) if 0 < place < len(line) - 1 else -1.0


@lru_cache(maxsize=8)
def _halving(count: int) -> Floats:
    """De Casteljau's rule for the lower half, as a matrix."""
    matrix = np.zeros((count, count))
    matrix[0, 0] = 1
    for row in range(1, count):
        matrix[row] = (matrix[row - 1] + np.roll(matrix[row - 1], 1)) / 2
    return matrix


def _basis(count: int, at: float) -> Floats:
    chances = np.ones(1)
    for _ in range(count - 1):
        chances = np.convolve(chances, [1 - at, at])
    return chances


def same_sign(function: Function, *, squares: bool) -> Function | None:
    """A polynomial with the function's sign, if that is a quotient of polynomials.

    Halving never proves a sign beside a square, so without `squares` those are divided out.
    """
    if not all(atom.name in (BRACKET, INVERSE, *VARIABLE_NAMES) for atom in _atoms_within(function)):
        return None
    quotient = _quotient(function)
    content, factors = (quotient.top * quotient.bottom).factor_squarefree()
    powers = (factor ** (power if squares else power % 2) for factor, power in factors)
    return Function.sum(
        FIRST.bracketed_power(int(i)) * SECOND.bracketed_power(int(j)) * Fraction(int(c.p), int(c.q))
        for (i, j), c in math.prod(powers, start=_PLANE.constant(content)).to_dict().items()
    )


@frozen
class _Quotient:
    top: Any
    bottom: Any

    @staticmethod
    def reduced(top: Any, bottom: Any) -> "_Quotient":
        common = top.gcd(bottom)
        return _Quotient(top / common, bottom / common)

    def __add__(self, other: "_Quotient") -> "_Quotient":
        return self.reduced(self.top * other.bottom + other.top * self.bottom, self.bottom * other.bottom)

    def __mul__(self, other: "_Quotient") -> "_Quotient":
        return self.reduced(self.top * other.top, self.bottom * other.bottom)


def _quotient(function: Function) -> _Quotient:
    one = _PLANE.constant(1)

    def power(atom: Atom, exponent: int) -> _Quotient:
        base = _quotient(atom.operands[0]) if atom.operands else _Quotient(_PLANE.gens()[atom.variable], one)
        top, bottom = (base.bottom, base.top) if atom.name == INVERSE else (base.top, base.bottom)
        return _Quotient(top**exponent, bottom**exponent)

    found: _Quotient = function.evaluated(lambda number: _Quotient(_number(number), one), cache(power))
    return found


def _atoms_within(function: Function) -> set[Atom]:
    atoms = set(function.atoms())
    return atoms.union(*(_atoms_within(operand) for atom in atoms for operand in atom.operands))


def _number(number: Fraction) -> Any:
    return _PLANE.constant(fmpq(number.numerator, number.denominator))


def _polynomial(function: Function) -> Any:
    @cache
    def power(atom: Atom, exponent: int) -> Any:
        if exponent > 1:
            return power(atom, 1) ** exponent
        if atom.name == BRACKET:
            return atom.operands[0].evaluated(_number, power)
        return _PLANE.gens()[atom.variable]

    return function.evaluated(_number, power)
