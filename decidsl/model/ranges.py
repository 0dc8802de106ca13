"""A maximum over continuous states or interventions, and a strategy's worst case in it.

A task holds such a maximum at a few listed values, which relaxes it. Its `Range` says what it is at all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import field
from fractions import Fraction
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.model.axes import Case
from decidsl.model.functions import NOTHING, Function, highest
from decidsl.model.regions import Corners, Patch, Point, contains

# A rounded distribution may be a little above the true one. Times this, a listed piece is still a relaxation.
ROUNDED_DOWN = 1 - Fraction(1, 2**48)

# Where a limit binds from both sides, values are listed this share of the way to each end of the range.
BESIDE = Fraction(1, 10**8)


@frozen(eq=False)
class Table:
    """A function for each point of X: p(x | ...), perhaps times a value.

    Where a plan repeats an observation, the factor for one draw of it is kept apart, in `draws`.
    """

    entries: tuple[Function, ...]
    draws: tuple[Function, ...]
    is_distribution: bool
    factors: tuple[NDArray[Any], ...] = ()  # whose product is entries times draws, shaped as a measure's
    given: Case = ()  # the labels that it depends on, but for continuous axes
    start: int | None = None  # if it is 0 but on one stretch of X, the point of its first entry

    @cached_property
    def is_rational(self) -> bool:
        return all(function.is_rational for function in (*self.entries, *self.draws))

    @cached_property
    def degrees(self) -> list[tuple[int, int]]:
        """The highest in each variable, of the entries and of the draws."""
        return [
            highest(function.degrees for function in functions) for functions in (self.entries, self.draws)
        ]


@frozen
class Linear:
    """constant + Σ weights[table, d] · Σ table[x] · P(decide d | x). For a plan, d is an outcome."""

    constant: Function = NOTHING
    weights: Mapping[tuple[Table, int], Function] = field(default_factory=dict)

    @staticmethod
    def sum(terms: Sequence["Linear"]) -> "Linear":
        parts: dict[tuple[Table, int], list[Function]] = {}
        for term in terms:
            for cell, weight in term.weights.items():
                parts.setdefault(cell, []).append(weight)
        weights = {cell: total for cell, summands in parts.items() if (total := Function.sum(summands)).terms}
        return Linear(Function.sum(term.constant for term in terms), weights)

    def __mul__(self, factor: Function) -> "Linear":
        weights = {cell: weight * factor for cell, weight in self.weights.items() if factor.terms}
        return Linear(self.constant * factor, weights)


@frozen(eq=False)
class Piece:
    """A term at every value within these corners."""

    corners: Corners
    term: Linear
    case: Case  # the labels of the quantifier's other axes
    given: Linear | None = None  # for the excess of a conditional probability, the chance of its condition


@frozen
class OpenEnd:
    """A point or a segment that `where` excludes, and at which the term jumps. Only its limit counts."""

    corners: Corners
    case: Case

    def holds(self, point: Point, case: Case) -> bool:
        """Whether it holds the point. A segment does not hold its ends."""
        inside = len(self.corners) == 1 or point not in self.corners
        return case == self.case and inside and contains(self.corners, point)


@frozen(eq=False)
class Range:
    axes: tuple[str, ...]
    pieces: tuple[Piece, ...]
    values: tuple[Point, ...]  # at which each piece of the maximum is taken
    open_ends: tuple[OpenEnd, ...]
    level: Fraction | None = None  # for a conditional probability, the bound that is multiplied out

    def case_at(self, piece: Piece, point: Point) -> Case:
        return (*piece.case, *zip(self.axes, map(numerals.exact, point), strict=False))


@frozen(eq=False)
class Curve:
    """A piece on one of its patches, for one strategy."""

    piece: Piece
    patch: Patch
    function: Function
    given: Function | None = None


@frozen(eq=False)
class Worst:
    """The maximum is at least `low`, which `curve` reaches at `point`, and is proven to be at most `high`."""

    low: Fraction
    high: Fraction
    point: Point
    curve: Curve
    curves: tuple[Curve, ...]
    # By position among the curves: the polynomial whose square divides `high` less that curve.
    squares: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    is_flat: bool = False  # whether every value gives the same
    at_jump: bool = False  # whether the quantity jumps at `point`, so that `low` may only be approached
    quotient: Fraction | None = None  # with `Range.level`, the conditional probability at `point`
