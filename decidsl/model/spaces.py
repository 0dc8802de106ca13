"""Strategy spaces: the sets of strategies that a spec can allow.

These only describe. The solver, the explanation and the checker each have one counterpart for each.
"""

import math
from collections.abc import Sequence

import numpy as np

from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis
from decidsl.model.forms import Branch, Compare, Value, value_text
from decidsl.model.measures import Measures
from decidsl.model.order import Order
from decidsl.model.rationals import Indices


@frozen
class FollowsLikelihoods:
    """Each decision has a convex cone in the space of likelihoods. `planes.py` finds that space."""

    span: Span


@frozen(eq=False)
class CutAxis:
    """An axis that may be cut: the observations axis `along`, or one of those merged into it.

    Where the product of the named axes is large, X has one axis of the cells that occur in their place.
    """

    axis: Axis
    along: int
    positions: Indices | None = None  # if merged: its label in each cell
    direction: int = 0  # if merged, the order cannot speak of it: 1 for `increasing`, -1 for `decreasing`


@frozen(eq=False)
class AtMostCuts:
    """For each labelling of the other observations, so many edges cut these axes into boxes."""

    most: int
    axes: tuple[CutAxis, ...]
    span: Span


@frozen
class CutOffRange:
    """A cut-off's value, and how far it could move, with the others held, before any decision changes."""

    name: str
    axis: str
    value: Value
    low: Value
    high: Value
    above_low: bool  # whether `low` itself would change one


@frozen(eq=False)
class Fitted:
    """What a form's answer shows of the task that was solved, whose bins are then merged."""

    ranges: tuple[CutOffRange, ...]
    axes: tuple[CutAxis, ...]
    measures: Measures


@frozen(eq=False)
class Form:
    """The rules that `subject to d = if ...` gives, as each cut-off runs over the edges of its axis."""

    rule: Branch
    cut_offs: tuple[Compare, ...]  # the first test of each
    axes: tuple[CutAxis, ...]  # those that it tests, with any numbers rising
    written: tuple[str, ...]  # the user's text, in which every second piece is the name of a cut-off
    span: Span
    others: tuple[CutAxis, ...] = ()  # further observations that are merged with those into one axis of X
    fitted: Fitted | None = None  # in an answer; then `rule` has its numbers

    def line(self) -> str:
        """The user's text, with the numbers if it has them."""
        values = {each.name: value_text(each.value) for each in self.fitted.ranges} if self.fitted else {}
        return "".join(values.get(piece, piece) if i % 2 else piece for i, piece in enumerate(self.written))


OfCuts = AtMostCuts | Form  # shapes that are found by a scan, and shown on the bins that they need
Shape = FollowsLikelihoods | OfCuts


@frozen
class Free:
    """Any decision at any point of X."""


@frozen(eq=False)
class Ordered:
    """The decision never falls along the order, which has at least one trend."""

    order: Order


@frozen(eq=False)
class Shaped:
    """The partitions of that shape within a wider space."""

    shape: Shape
    within: Free | Ordered


StrategySpace = Free | Ordered | Shaped


def positions_along(cut_axis: CutAxis, shape: Sequence[int], points: Indices) -> Indices:
    along = points // math.prod(shape[cut_axis.along + 1 :]) % shape[cut_axis.along]
    return along if cut_axis.positions is None else np.asarray(cut_axis.positions[along])
