"""A strategy beside the measures that the objectives and limits rest on."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.base.numerals import logarithm
from decidsl.explain.rules import Mix
from decidsl.model.bayes import Losses
from decidsl.model.expression import ZERO, linear
from decidsl.model.measures import FAINT, Measures
from decidsl.model.rationals import Floats, Indices, Integers, Mask, dot
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

Weights = Mapping[int, tuple[Fraction, ...]]  # by measure and decision


@frozen(eq=False)
class Evidence:
    """A strategy with the measures that explain it. Its methods name a measure by its place in the task."""

    task: Task
    strategy: Strategy
    used: Sequence[int]  # the measures, in rising order
    region: Mask | None = None  # the part of X to explain, if not all

    @cached_property
    def measures(self) -> Measures:
        return self.task.measures.only(self.used)

    @cached_property
    def counts(self) -> Mask:
        """The points whose decision an objective or a limit can feel."""
        felt = self.measures.anywhere
        return felt if self.region is None else felt & self.region

    def within(self, region: Mask) -> "Evidence":
        part = replace(self, region=region)
        vars(part)["measures"] = self.measures  # whose floats are costly to make again
        return part

    @property
    def only_choice(self) -> int | None:
        """The choice at every point that counts, if it is the same."""
        choices = self.strategy.choice[self.counts]
        return int(choices[0]) if (choices == choices[0]).all() else None

    @cached_property
    def made(self) -> Mask:
        """Whether each decision has a chance, by decision and choice."""
        sure = np.eye(self.strategy.decisions, dtype=bool)
        return np.column_stack([sure, *(list(map(bool, lot)) for lot in self.strategy.lots)])

    def cheapest(self, weights: Weights, points: Indices) -> Mask:
        """Exactly which decisions cost least at these points, which are in rising order."""
        return self.losses(weights).cheapest(points)

    def losses(self, weights: Weights) -> Losses:
        cost = linear(ZERO, {self._rows[measure]: row for measure, row in weights.items()})
        return Losses.of(self.measures, cost, self.strategy.decisions)

    def departs(self, cheapest: Mask, points: Indices) -> Mask:
        """Where the strategy gives a chance to a decision that is not among the cheapest."""
        return np.asarray((self.made[:, self.strategy.choice[points]] & ~cheapest).any(axis=0))

    def logs(self, mix: Mix) -> Floats:
        """The logarithm of a mix at each point. It is minus infinity only where the mix is exactly 0."""
        rows = [self._rows[measure] for measure in mix]
        table = self.measures.floats
        if min(mix.values()) > FAINT and not any((table[row] == FAINT).any() for row in rows):
            weights = np.zeros(len(table))
            weights[rows] = list(map(float, mix.values()))
            with np.errstate(divide="ignore"):
                return np.log(weights @ table)
        terms = [self.measures.logs(row) + logarithm(w) for row, w in zip(rows, mix.values(), strict=True)]
        logs: Floats = np.logaddexp.reduce(terms)
        return logs

    def exact(self, top: Mix, bottom: Mix, points: Indices) -> Integers:
        """Two mixes at these points, as rows of integers over one denominator."""
        used = sorted({*top, *bottom})
        totals = self.task.measures.totals
        shares = [[mix.get(m, ZERO) / totals[m] for m in used] for mix in (top, bottom)]
        common = math.lcm(*(share.denominator for row in shares for share in row))
        weights = np.array([[int(share * common) for share in row] for row in shares], dtype=object)
        return dot(weights, self.measures.columns(points, np.array([self._rows[m] for m in used])))

    @cached_property
    def _rows(self) -> dict[int, int]:
        return {measure: row for row, measure in enumerate(self.used)}
