"""The forms that a rule can take. Every weight in one is a short decimal, and is printed in full."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import partial

import numpy as np

from decidsl.model.axes import Case
from decidsl.model.rationals import Indices

Mix = Mapping[int, Fraction]  # a weight for each of some measures
_nowhere = partial(np.empty, 0, dtype=np.int64)


@dataclass(frozen=True)
class Constant:
    choice: int


@dataclass(frozen=True)
class Threshold:
    """Any value strictly between `low` and `high` will do; no `high` means no upper end.

    `at` is one such value, given where ties or lots show just where the border runs.
    """

    low: Fraction
    high: Fraction | None
    at: Fraction | None = None


@dataclass(frozen=True, eq=False)
class Ratio:
    """As top(x) / bottom(x) rises past each threshold, the next of the decisions is made."""

    top: Mix
    bottom: Mix
    decisions: tuple[int, ...]
    thresholds: tuple[Threshold, ...]


@dataclass(frozen=True, eq=False)
class Scores:
    """Decision d scores Σ weights[m][d] · p_m(x). The highest score wins, or the lowest."""

    weights: Mapping[int, tuple[Fraction, ...]]
    highest: bool


@dataclass(frozen=True, eq=False)
class CutOffs:
    """With the other observations held, the choice changes along one axis only at the cut-offs.

    With that axis moved last and X numbered anew, `choices[i]` holds from point `starts[i]` on.
    """

    axis: int
    starts: Indices
    choices: Indices


@dataclass(frozen=True, eq=False)
class Group:
    """The points that have these labels. There is no rule where the decisions that are made all tie."""

    case: Case
    points: Indices  # those that count
    rule: "FittedRule | None"


@dataclass(frozen=True, eq=False)
class ByGroup:
    """A rule for each labelling of the observations that the goal conditions on."""

    groups: tuple[Group, ...]


@dataclass(frozen=True, eq=False)
class FittedRule:
    """`form` gives the decision at each point that counts, but for the points listed here."""

    form: Constant | Ratio | Scores | CutOffs | ByGroup
    exceptions: Indices = field(default_factory=_nowhere)  # the strategy goes against the rule
    ties: Indices = field(default_factory=_nowhere)  # on a border, before any weight was rounded
    lots: Indices = field(default_factory=_nowhere)

    @property
    def unexplained(self) -> int:
        return len(self.exceptions) + len(self.ties)
