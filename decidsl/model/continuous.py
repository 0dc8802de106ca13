"""An observation whose edges are left to decidsl. A task has it cut at some, like any binned axis."""

from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any, Protocol

from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis, Case

Ball = Any  # python-flint's `arb`, which is slow to load and has no types
Edges = tuple[Fraction, ...]  # rising


class Density(Hashable, Protocol):
    """A distribution at given arguments. Equal ones compare equal, and every ball holds the true value."""

    @property
    def family(self) -> str:
        """Its name in `FAMILIES`."""

    @property
    def arguments(self) -> tuple[Fraction, ...]: ...

    @property
    def centre(self) -> Fraction: ...

    @property
    def spread(self) -> Fraction:
        """Nearly all of the mass lies within a few of these of the centre."""

    @property
    def reach(self) -> tuple[Fraction, Fraction]:
        """Edges beyond these make tables that are too long to hold."""

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        """The probability from the edge up, or below it."""

    def height(self, x: Ball) -> Ball:
        """The density all over a ball."""

    def slope(self, x: Ball) -> Ball:
        """Its derivative all over a ball; not finite if it may have a jump there."""


@frozen(eq=False)
class Continuous:
    """Between two named edges, each measure is a multiple of one density, whatever else is observed."""

    axis: int  # among the observations
    span: Span
    parents: tuple[str, ...]  # the axes that the distribution's arguments vary with
    densities: Mapping[tuple[str, ...], Density]  # by the labels of those
    named: Edges  # those that the spec's events compare it with, which every choice of edges has
    # For each labelling of the other observations, the distributions that it can occur with.
    occurring: tuple[frozenset[Density], ...] = ()

    @cached_property
    def spread(self) -> Fraction:
        """That of the narrowest distribution."""
        return min(density.spread for density in self.densities.values())

    @cached_property
    def reach(self) -> tuple[Fraction, Fraction]:
        lows, highs = zip(*(density.reach for density in self.densities.values()), strict=True)
        return max(lows), min(highs)

    def densities_given(self, given: Case, observations: Sequence[Axis]) -> list[Density]:
        """A measure's distribution at each labelling of the other observations."""
        cases = (dict(given + case) for case in other_cases(observations))
        return [self.densities[tuple(case[name] for name in self.parents)] for case in cases]


def other_cases(observations: Sequence[Axis]) -> list[Case]:
    """The labellings of the observations that are not continuous. The last axis changes fastest."""
    others = [axis for axis in observations if not axis.continuous]
    return list(product(*([(axis.name, label) for label in axis.labels] for axis in others)))
