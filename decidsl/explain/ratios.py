"""A strategy as thresholds on one likelihood ratio. Floats find the candidates, and integers decide."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from decidsl import numerals
from decidsl.explain.decimals import DIGITS, rounded_between
from decidsl.explain.evidence import Evidence, Weights
from decidsl.explain.rules import Constant, FittedRule, Mix, Ratio, Threshold
from decidsl.explain.sides import Sides, cost_sides
from decidsl.model.expression import ZERO
from decidsl.model.rationals import Mask
from decidsl.numerals import logarithm

Quotient = Fraction | float  # the only float is infinity
_BLUR = 1e-8  # far more than a logarithm in floats can be off by
_FAR = 1e12  # stands for an infinite logarithm, so that distances to it can be compared
_NOWHERE = 1e15  # further from any logarithm than `_FAR` is: the place of a decision that is never given
_PRECISIONS = (DIGITS, 5, 8, 12, 20)


class _Band(NamedTuple):
    low: Quotient
    high: Quotient
    decision: int


def ratio_rule(evidence: Evidence, weights: Weights) -> FittedRule | None:
    """The thresholds that give the strategy, or else those of the Bayesian cost with their exceptions."""
    sides = cost_sides(evidence, weights)
    if sides is None:
        return None
    scale = _Scale(evidence, *sides)
    covered, strategy = evidence.counts & scale.defined, evidence.strategy
    given = evidence.made[:, strategy.choice] & covered  # where the rule may give each decision
    suits = [_suits(d, weights, *sides) for d in range(strategy.decisions)]
    bands, departs = scale.bands(given, suits), np.zeros_like(covered)
    if bands is None or not _in_bayesian_order([band.decision for band in bands], weights, *sides):
        everywhere = np.arange(len(covered))
        cheapest = evidence.cheapest(weights, everywhere) & covered
        # Between decisions that cost the same everywhere, the strategy's own choice is the rule.
        columns = [tuple(row[d] for row in weights.values()) for d in range(strategy.decisions)]
        given = cheapest & (given | np.array([[columns.count(column) == 1] for column in columns]))
        given = scale.filled(given, cheapest)
        bands, departs = scale.bands(given, suits), covered & evidence.departs(cheapest, everywhere)
    return _fitted(evidence, scale, bands, given, departs) if bands else None


def exact_rule(evidence: Evidence, sides: Sides) -> FittedRule | None:
    """The thresholds that give the strategy with no exception, with the decisions in any order."""
    scale = _Scale(evidence, *sides)
    given = evidence.made[:, evidence.strategy.choice] & evidence.counts & scale.defined
    bands = scale.bands(given, [ZERO] * len(given))
    return _fitted(evidence, scale, bands, given, np.zeros_like(scale.defined)) if bands else None


def _fitted(
    evidence: Evidence, scale: "_Scale", bands: list[_Band], given: Mask, departs: Mask
) -> FittedRule | None:
    covered, strategy = evidence.counts & scale.defined, evidence.strategy
    borders = [
        scale.equal(lower.high, covered) if lower.high == upper.low else None
        for lower, upper in pairwise(bands)
    ]
    tied = evidence.counts & ~covered
    for border in borders:
        tied = tied if border is None else tied | border
    decisions = tuple(band.decision for band in bands)
    forms = (short.form(decisions, given, borders) for short in scale.shortened())
    form = next(filter(None, forms), None) if borders else Constant(decisions[0])
    if form is None:
        return None
    lots = strategy.by_lot & evidence.counts
    return FittedRule(
        form, np.flatnonzero(departs & ~tied & ~lots), np.flatnonzero(tied & ~lots), np.flatnonzero(lots)
    )


def _in_bayesian_order(decisions: list[int], weights: Weights, top: Mix, bottom: Mix) -> bool:
    """Whether each decision suits the top better than the one before, and the bottom worse.

    A few points fall into bands by chance, but `female, male, dontknow` would explain nothing.
    """
    return all(
        sign * (weights[measure][upper] - weights[measure][lower]) <= 0
        for sign, mix in ((1, top), (-1, bottom))
        for measure in weights.keys() & mix.keys()
        for lower, upper in pairwise(decisions)
    )


def _suits(decision: int, weights: Weights, top: Mix, bottom: Mix) -> Fraction:
    """How much better the decision suits the top than the bottom."""
    return sum((row[decision] * ((m in bottom) - (m in top)) for m, row in weights.items()), ZERO)


class _Scale:
    """The ratio top(x) / bottom(x) at every point."""

    def __init__(self, evidence: Evidence, top: Mix, bottom: Mix) -> None:
        self._evidence, self._top, self._bottom = evidence, top, bottom
        with np.errstate(invalid="ignore"):
            self._logs = evidence.logs(top) - evidence.logs(bottom)
        self.defined: Mask = ~np.isnan(self._logs)

    def shortened(self) -> Iterator["_Scale"]:
        """This scale with its weights rounded, ever more finely. Many points take many digits."""
        for digits in _PRECISIONS:
            top, bottom = (
                {measure: numerals.rounded(weight, digits) for measure, weight in mix.items()}
                for mix in (self._top, self._bottom)
            )
            if (top, bottom) == (self._top, self._bottom):
                yield self
                return
            if 10**digits >= len(self._logs):
                yield _Scale(self._evidence, top, bottom)

    def bands(self, given: Mask, suits: list[Fraction]) -> list[_Band] | None:
        """The ratios at which each decision is given, in rising order; None if they overlap."""
        bands = [
            _Band(self._extreme(own, -1), self._extreme(own, 1), decision)
            for decision, own in enumerate(given)
            if own.any()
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
