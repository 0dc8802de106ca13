"""Strategy spaces: the sets of strategies that a spec can allow.

These only describe. The solver, the explanation and the checker each have one counterpart for each.
"""

from dataclasses import dataclass

from decidsl.base.diagnostics import Span
from decidsl.model.axes import Axis
from decidsl.model.order import Order
from decidsl.model.rationals import Indices


@dataclass(frozen=True)
class FollowsLikelihoods:
    """Each decision has a convex cone in the space of likelihoods. `planes.py` finds that space."""

    span: Span


@dataclass(frozen=True, eq=False)
class CutAxis:
    """An axis that may be cut: the observations axis `along`, or one of those merged into it.

    Where the product of the named axes is large, X has one axis of the cells that occur in their place.
    """

    axis: Axis
    along: int
    positions: Indices | None = None  # if merged: its label in each cell
    direction: int = 0  # if merged, the order cannot speak of it: 1 for `increasing`, -1 for `decreasing`


@dataclass(frozen=True, eq=False)
class AtMostCuts:
    """For each labelling of the other observations, so many edges cut these axes into boxes."""

    most: int
    axes: tuple[CutAxis, ...]
    span: Span


Shape = FollowsLikelihoods | AtMostCuts


@dataclass(frozen=True)
class Free:
    """Any decision at any point of X."""


@dataclass(frozen=True, eq=False)
class Ordered:
    """The decision never falls along the order, which has at least one trend."""

    order: Order


@dataclass(frozen=True, eq=False)
class Shaped:
    """The partitions of that shape within a wider space."""

    shape: Shape
    within: Free | Ordered


StrategySpace = Free | Ordered | Shaped
