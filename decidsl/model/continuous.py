"""An observation whose edges are left to decidsl. A task has it cut at some, like any binned axis."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Protocol

from decidsl.diagnostics import Span

Ball = Any  # python-flint's `arb`, which is slow to load and has no types
Edges = tuple[Fraction, ...]  # rising


class Density(Protocol):
    """A law at given arguments. Equal ones compare equal, and every ball holds the true value."""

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


@dataclass(frozen=True, eq=False)
class Continuous:
    """Between two named edges, each measure is a multiple of one density, whatever else is observed."""

    axis: int  # among the observations
    span: Span
    law: str
    parents: tuple[str, ...]  # the axes that the law's arguments vary with
    densities: Mapping[tuple[str, ...], Density]  # by the labels of those
    named: Edges  # those that the spec's events compare it with, which every choice of edges has

    @property
    def reach(self) -> tuple[Fraction, Fraction]:
        lows, highs = zip(*(density.reach for density in self.densities.values()), strict=True)
        return max(lows), min(highs)
