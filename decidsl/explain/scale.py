"""The points of X on the scale of one likelihood ratio. Floats find the candidates, and integers decide."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decidsl.base import numerals
from decidsl.base.numerals import logarithm
from decidsl.explain.decimals import DIGITS, rounded_between
from decidsl.explain.evidence import Evidence
from decidsl.explain.rules import Mix, Ratio, Threshold
from decidsl.explain.sides import has_printed_weights, is_readable
from decidsl.model.expression import ZERO
from decidsl.model.rationals import Indices, Mask

Quotient = Fraction | float  # the only float is infinity
_BLUR = 1e-8  # far more than a logarithm in floats can be off by
_FAR = 1e12  # stands for an infinite logarithm, so that distances to it can be compared
_NOWHERE = 1e15  # further from any logarithm than `_FAR` is: the place of a decision that is never given
_PRECISIONS = (DIGITS, 5, 8, 12, 20)


class Band(NamedTuple):
    low: Quotient
    high: Quotient
    decision: int


class Scale:
    """The ratio top(x) / bottom(x) at every point."""

    def __init__(self, evidence: Evidence, top: Mix, bottom: Mix) -> None:
        self._evidence = evidence
        self._top = top
        self._bottom = bottom
        with np.errstate(invalid="ignore"):
            self._logs = evidence.logs(top) - evidence.logs(bottom)
        self.is_readable = is_readable(evidence.task, (top, bottom))
        self.defined: Mask = ~np.isnan(self._logs)

    def shortened(self) -> Iterator["Scale"]:
        """This scale with its weights rounded, ever more finely. Many points take many digits."""
        task = self._evidence.task
        for digits in _PRECISIONS:
            top, bottom = (
                {measure: numerals.rounded(weight, digits) for measure, weight in mix.items()}
                if has_printed_weights(task, mix)
                else mix
                for mix in (self._top, self._bottom)
            )
            if (top, bottom) == (self._top, self._bottom):
                yield self
                return
            if 10**digits >= len(self._logs):
                yield Scale(self._evidence, top, bottom)

    def ranked(self, points: Mask) -> tuple[Indices, Indices]:
        """These points by rising ratio, and their ranks. Those too near for floats share a rank."""
        among = np.flatnonzero(points)
        among = among[np.argsort(self._logs[among], kind="stable")]
        logs = np.clip(self._logs[among], -_FAR, _FAR)
        return among, np.cumsum(np.diff(logs, prepend=logs[:1]) > _BLUR)

    def trend(self, points: Indices) -> int:
        """1 if the ratio surely rises from each of these points to the next, -1 if it falls, and else 0."""
        steps = np.diff(np.clip(self._logs[points], -_FAR, _FAR))
        return int((steps > _BLUR).all()) - int((steps < -_BLUR).all())

    def bands(self, given: Mask, suits: list[Fraction]) -> list[Band] | None:
        """The ratios at which each decision is given, in rising order; None if they overlap."""
        bands = [
            Band(self._extreme(points, -1), self._extreme(points, 1), decision)
            for decision, points in enumerate(given)
            if points.any()
        ]
        bands.sort(key=lambda band: (band.low, band.high, suits[band.decision]))
        return bands if all(lower.high <= upper.low for lower, upper in pairwise(bands)) else None

    def filled(self, given: Mask, cheapest: Mask) -> Mask:
        """Gives each point left out the cheapest decision that is given nearest to it.

        Otherwise it would lie among the thresholds, and be an exception to only some of them.
        """
        logs = np.nan_to_num(self._logs, posinf=_FAR, neginf=-_FAR)
        points = np.flatnonzero(cheapest.any(axis=0) & ~given.any(axis=0))
        ends = np.array([(logs[at].min(), logs[at].max()) if at.any() else (_NOWHERE,) * 2 for at in given])
        distances = np.maximum(ends[:, :1] - logs[points], logs[points] - ends[:, 1:])
        filled = given.copy()
        filled[np.where(cheapest[:, points], distances, np.inf).argmin(axis=0), points] = True
        return filled

    def equal(self, ratio: Quotient, points: Mask) -> Mask:
        if not isinstance(ratio, Fraction) or not ratio:
            return np.asarray(points & (self._logs == (math.inf if ratio else -math.inf)))
        equal = points & (np.abs(self._logs - logarithm(ratio)) <= _BLUR)
        near = np.flatnonzero(equal)
        tops, bottoms = self._evidence.exact(self._top, self._bottom, near)
        equal[near] = tops * ratio.denominator == bottoms * ratio.numerator
        return equal

    def form(self, decisions: tuple[int, ...], given: Mask, borders: list[Mask | None]) -> Ratio | None:
        """The thresholds between the points that get each decision; None if rounding has mixed them up."""
        thresholds = []
        for place, border in enumerate(borders, 1):
            below, above = (given[list(side)].max(axis=0) for side in (decisions[:place], decisions[place:]))
            if border is not None:
                below, above = below & ~border, above & ~border
            low = self._extreme(below, 1) if below.any() else ZERO
            high = self._extreme(above, -1) if above.any() else math.inf
            if not isinstance(low, Fraction) or low >= high:
                return None
            end = high if isinstance(high, Fraction) else None
            at = None if border is None else self._extreme(border, 1)
            pinned = rounded_between(at, low, end) if isinstance(at, Fraction) and low < at < high else None
            thresholds.append(Threshold(low, end, pinned))
        return Ratio(self._top, self._bottom, decisions, tuple(thresholds))

    def _extreme(self, points: Mask, sign: int) -> Quotient:
        """The greatest ratio at these points, or with sign -1 the least."""
        among = np.flatnonzero(points)
        logs = sign * self._logs[among]
        if math.isinf(best := logs.max()):
            return math.inf if sign * best > 0 else ZERO
        tops, bottoms = self._evidence.exact(self._top, self._bottom, among[logs >= best - _BLUR])
        # Each pass keeps only the points that beat the one in the middle; ties go at once.
        while True:
            top, bottom = tops[len(tops) // 2], bottoms[len(tops) // 2]
            beyond = sign * (tops * bottom - bottoms * top) > 0
            if not beyond.any():
                return Fraction(top, bottom)
            tops, bottoms = tops[beyond], bottoms[beyond]
