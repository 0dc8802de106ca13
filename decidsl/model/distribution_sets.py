"""Sets of distributions around a stated one, and a maximum over such a set. These only describe.

The solver and the checker each have one counterpart for each kind. A distribution is an array of whole
weights, one for each cell, which are yet to be divided by their sum.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis, Case, case_text
from decidsl.model.rationals import Indices, Integers

Term = TypeVar("Term")


@frozen(eq=False)
class Row:
    """The stated distribution of some axes, for one labelling right of the bar. The last changes fastest."""

    intervention: str  # the axis that ranges over its set
    axes: tuple[Axis, ...]
    given: Case
    nominal: Integers  # of Python integers

    @cached_property
    def total(self) -> int:
        return int(self.nominal.sum())

    @property
    def title(self) -> str:
        """Without its `p`."""
        left = ", ".join(axis.name for axis in self.axes)
        return f"({left} | {case_text(self.given)})" if self.given else f"({left})"


@frozen(eq=False)
class DistributionSet(ABC):
    row: Row

    @property
    @abstractmethod
    def centre(self) -> Integers:
        """A member that gives a probability to every cell that any member does."""


@frozen(eq=False)
class Band(DistributionSet):
    """Each cell lies between two bounds, which are numerators over `total`."""

    low: Integers
    high: Integers
    total: int

    @cached_property
    def spare(self) -> int:
        """What the lower bounds leave to be placed."""
        return self.total - int(self.low.sum())

    @cached_property
    def room(self) -> Integers:
        return np.asarray(self.high - self.low)

    @cached_property
    def centre(self) -> Integers:
        share = Fraction(self.spare, int(self.room.sum()) or 1)
        return np.asarray(self.low * share.denominator + self.room * share.numerator)


@frozen(eq=False)
class Contamination(DistributionSet):
    """The stated distribution, mixed with that share of any other."""

    share: Fraction

    @cached_property
    def band(self) -> Band:
        top, bottom = self.share.as_integer_ratio()
        low = self.row.nominal * (bottom - top)
        return Band(self.row, low, low + top * self.row.total, bottom * self.row.total)

    @property
    def centre(self) -> Integers:
        return _with_uniform(self.row, self.share)


@frozen(eq=False)
class TotalVariation(DistributionSet):
    """At most so much probability moves."""

    distance: Fraction

    @property
    def centre(self) -> Integers:
        return _with_uniform(self.row, self.distance)


@frozen(eq=False)
class Shift(DistributionSet):
    """Each part of the probability moves by at most so many cells along its line. Other cells stay."""

    steps: int
    lines: Indices  # of equal length

    @cached_property
    def centre(self) -> Integers:
        """Each cell's probability is spread evenly over its reach. What would pass an end stays there."""
        length = self.lines.shape[1]
        width = 2 * self.steps + 1
        below = np.insert(np.cumsum(self.row.nominal[self.lines], axis=1), 0, 0, axis=1)
        padded = below[:, np.arange(-self.steps, length + self.steps + 1).clip(0, length)]
        sums = np.cumsum(padded, axis=1)
        spread = sums[:, width : width + length] - sums[:, :length]
        spread[:, -1] = below[:, -1] * width
        centre = self.row.nominal * width
        centre[self.lines] = np.diff(spread, axis=1, prepend=0)
        return centre


@frozen(eq=False)
class Part:
    """Σ q(cell of x) · Π factors(x) · weights[outcome] · P(outcome | x), for a distribution q of the set.

    The cells from `start` on are the labellings of these `axes` of X.
    """

    axes: tuple[int, ...]
    start: int
    factors: tuple[Integers, ...]
    weights: tuple[Fraction, ...]
    weighting: str | None  # the event or value among the factors, if any


@frozen(eq=False)
class Around(Generic[Term]):
    """What a maximum over a set of distributions is at each member q.

    For observations it is the sum of its `parts`. For a prior it is Σ q(cell) · terms[cell].
    """

    cases: DistributionSet
    shape: tuple[int, ...]  # of X
    parts: tuple[Part, ...] = ()
    terms: tuple[Term, ...] = ()
    listed: tuple[Integers, ...] = ()  # the member at which each piece of the maximum is taken

    @property
    def by_outcome(self) -> tuple[Fraction, ...] | None:
        """The cost of each outcome, if the cells are the points of X and nothing else bears on a cost."""
        if len(self.parts) != 1 or self.parts[0].factors or len(self.parts[0].axes) < len(self.shape):
            return None
        return self.parts[0].weights if len(self.cases.row.nominal) == np.prod(self.shape) else None

    def cell_shape(self, part: Part) -> list[int]:
        return [length if axis in part.axes else 1 for axis, length in enumerate(self.shape)]


@frozen(eq=False)
class WorstDistribution:
    """A strategy's worst case in a set, which is known exactly."""

    high: Fraction
    distribution: Integers


def _with_uniform(row: Row, share: Fraction) -> Integers:
    top, bottom = share.as_integer_ratio()
    return np.asarray(row.nominal * ((bottom - top) * len(row.nominal)) + top * row.total)
