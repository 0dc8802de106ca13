"""The forms that a rule can take. A weight that is printed is a short decimal, and is printed in full."""

from collections.abc import Mapping
from dataclasses import field
from fractions import Fraction
from functools import partial

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.axes import Case
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices
from decidsl.model.runs import Run
from decidsl.model.spaces import Form

Mix = Mapping[int, Fraction]  # a weight for each of some measures
Box = tuple[Run, ...]  # on the axes that it does not name, it has any label
FEW_GROUPS = 8  # that are spelt out
FEW_RUNS = 12
FEW_TERMS = 120  # of all the scores together
_FEW_TERMS_EACH = 6
_MOST_TERMS = 2000  # where the weights are the rule
_nowhere = partial(np.empty, 0, dtype=np.int64)


@frozen
class Constant:
    choice: int


@frozen
class Threshold:
    """Any value strictly between `low` and `high` will do; no `high` means no upper end.

    `at` is one such value, given where ties or random choices show just where the border runs.
    """

    low: Fraction
    high: Fraction | None
    at: Fraction | None = None


@frozen(eq=False)
class Intervals:
    """The choice in each run of one axis: at all its labels, or else at those that count."""

    runs: tuple[tuple[Run, int], ...]
    everywhere: bool

    @property
    def choices(self) -> list[int]:
        """Along the axis, so without that for `missing`."""
        return [choice for run, choice in self.runs if run.start != run.axis.missing]


@frozen(eq=False)
class Ratio:
    """As top(x) / bottom(x) rises past each threshold, the next of the decisions is made."""

    top: Mix
    bottom: Mix
    decisions: tuple[int, ...]
    thresholds: tuple[Threshold, ...]
    intervals: Intervals | None = None  # the same rule along a numeric axis, if that is short
    trend: int = 0  # 1 if the ratio rises along that axis, -1 if it falls


@frozen(eq=False)
class Scores:
    """Decision d scores Σ weights[m][d] · p_m(x). The highest score wins, or the lowest."""

    weights: Mapping[int, tuple[Fraction, ...]]
    highest: bool
    defines: bool = False  # the strategy was made from these very weights, and a tie goes to the first

    @property
    def is_printed(self) -> bool:
        if self.defines:
            return terms_in(self.weights) <= _MOST_TERMS
        longest = max(
            (sum(map(bool, column)) for column in zip(*self.weights.values(), strict=True)), default=0
        )
        return terms_in(self.weights) <= FEW_TERMS and longest <= _FEW_TERMS_EACH


def terms_in(weights: Mapping[int, tuple[Fraction, ...]]) -> int:
    return sum(sum(map(bool, row)) for row in weights.values())


@frozen(eq=False)
class Arcs:
    """Counterclockwise in the plane of two sums of likelihoods, which may be negative.

    With one sum, the first arc is where it is negative.
    """

    basis: tuple[Mix, ...]  # with their exact weights
    arcs: tuple[tuple[int, int, int], ...]  # a decision, and the points at which its arc starts and ends


@frozen(eq=False)
class Regions:
    """Each of these choices is made in its boxes, and `otherwise` everywhere else."""

    boxes: Mapping[int, tuple[Box, ...]]
    otherwise: int


@frozen(eq=False)
class CutOffs:
    """With the other observations held, the choice changes along one axis only at the cut-offs.

    With that axis moved last and X numbered anew, `choices[i]` holds from point `starts[i]` on.
    """

    axis: int
    starts: Indices
    choices: Indices


@frozen(eq=False)
class GroupCutOffs:
    """Cut-offs on the rule's last axis, for each group. There may be thousands of groups."""

    policy: Policy


@frozen(eq=False)
class Group:
    """The points that have these labels. There is no rule where the decisions that are made all tie."""

    case: Case
    points: Indices  # those that count
    rule: "FittedRule | None"


@frozen(eq=False)
class ByGroup:
    """A rule for each labelling of the observations that the goal conditions on."""

    groups: tuple[Group, ...]
    more: int = 0  # groups with rules of the same kind, which only the table shows


@frozen(eq=False)
class FittedRule:
    """`form` gives the decision at each point that counts, but for the points listed here."""

    form: Constant | Ratio | Scores | Arcs | Intervals | CutOffs | GroupCutOffs | Regions | ByGroup | Form
    exceptions: Indices = field(default_factory=_nowhere)  # the strategy goes against the rule
    ties: Indices = field(default_factory=_nowhere)  # on a border, before any weight was rounded
    lots: Indices = field(default_factory=_nowhere)

    @property
    def unexplained(self) -> int:
        return len(self.exceptions) + len(self.ties)
