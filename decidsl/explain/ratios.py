"""A strategy as thresholds on one likelihood ratio."""

from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np

from decidsl.explain.evidence import Evidence, Weights
from decidsl.explain.intervals import intervals, line_of
from decidsl.explain.rules import Constant, FittedRule, Mix, Ratio
from decidsl.explain.scale import Band, Scale
from decidsl.explain.sides import Sides, cost_sides
from decidsl.model.bayes import first
from decidsl.model.expression import ZERO
from decidsl.model.rationals import Indices, Mask
from decidsl.model.runs import is_rising

_MOST_RUNS = 7  # a two-sided rule with a random choice or a third decision at each border


def ratio_rule(evidence: Evidence, weights: Weights) -> FittedRule | None:
    """The thresholds that give the strategy, or else those of the Bayesian cost with their exceptions."""
    sides = cost_sides(evidence, weights)
    if sides is None:
        return None
    scale = Scale(evidence, *sides)
    covered = evidence.counts & scale.defined
    strategy = evidence.strategy
    given = evidence.made[:, strategy.choice] & covered  # where the rule may give each decision
    suits = [_suits(d, weights, *sides) for d in range(strategy.decisions)]
    bands = scale.bands(given, suits)
    departs = np.zeros_like(covered)
    if bands is None or not _in_bayesian_order([band.decision for band in bands], weights, *sides):
        everywhere = np.arange(len(covered))
        cheapest = evidence.cheapest(weights, everywhere) & covered
        # Between decisions that cost the same everywhere, the strategy's own choice is the rule.
        columns = [tuple(row[d] for row in weights.values()) for d in range(strategy.decisions)]
        given = cheapest & (given | np.array([[columns.count(column) == 1] for column in columns]))
        given = scale.filled(given, cheapest)
        bands = scale.bands(given, suits)
        departs = covered & evidence.departs(cheapest, everywhere)
    return _fitted(evidence, scale, bands, given, departs) if bands else None


def exact_rule(evidence: Evidence, sides: Sides) -> FittedRule | None:
    """The thresholds that give the strategy with no exception, with the decisions in any order."""
    scale = Scale(evidence, *sides)
    given = evidence.made[:, evidence.strategy.choice] & evidence.counts & scale.defined
    bands = scale.bands(given, [ZERO] * len(given))
    return _fitted(evidence, scale, bands, given, np.zeros_like(scale.defined)) if bands else None


def nearest_rule(evidence: Evidence, sides: Sides) -> FittedRule | None:
    """The thresholds with the fewest exceptions, for the decisions in the order of their median ratios."""
    scale = Scale(evidence, *sides)
    strategy = evidence.strategy
    covered = evidence.counts & scale.defined
    points, ranks = scale.ranked(covered)
    made = evidence.made[:, strategy.choice[points]]
    order = sorted(np.flatnonzero(made.any(axis=1)), key=lambda d: float(np.median(ranks[made[d]])))
    if not order:
        return None
    agreeing = np.array([np.bincount(ranks, made[d]) for d in order])
    ruled = np.array(order)[_best_runs(agreeing)][ranks]
    given = np.zeros((strategy.decisions, len(covered)), dtype=bool)
    departs = np.zeros_like(covered)
    given[ruled, points] = True
    departs[points] = strategy.choice[points] != ruled
    bands = scale.bands(given, [ZERO] * len(given))
    return _fitted(evidence, scale, bands, given, departs) if bands else None


def _best_runs(gains: Indices) -> Indices:
    """Picks a row for each column, never falling, with the greatest sum. It is a dynamic program."""
    sums = np.cumsum(np.pad(gains, ((0, 0), (1, 0))), axis=1)
    best = sums[0]
    leads = []
    for row_sums in sums[1:]:
        leads.append(best - row_sums)  # by the column at which this row takes over
        best = row_sums + np.maximum.accumulate(leads[-1])
    rows = np.zeros(gains.shape[1], dtype=int)
    stop = gains.shape[1]
    for lead in reversed(leads):
        stop = int(lead[: stop + 1].argmax())
        rows[stop:] += 1
    return rows


def _fitted(
    evidence: Evidence, scale: Scale, bands: list[Band], given: Mask, departs: Mask
) -> FittedRule | None:
    covered = evidence.counts & scale.defined
    strategy = evidence.strategy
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
    lots = strategy.randomized & evidence.counts
    exceptions = np.flatnonzero(departs & ~tied & ~lots)
    if not np.isin(strategy.choice[tied & ~lots], decisions).all():  # the rule would leave a decision out
        return None
    if isinstance(form, Ratio):
        ruled = strategy.choice.copy()
        ruled[exceptions] = first(given[:, exceptions])
        form = _along_axis(evidence, scale, form, ruled)
        if not scale.is_readable:  # the same rule along an axis may still be
            return (
                FittedRule(form.intervals, exceptions, lots=np.flatnonzero(lots)) if form.intervals else None
            )
    return FittedRule(form, exceptions, np.flatnonzero(tied & ~lots), np.flatnonzero(lots))


def _along_axis(evidence: Evidence, scale: Scale, form: Ratio, ruled: Indices) -> Ratio:
    if (found := line_of(evidence)) is None or not (axis := evidence.task.observations[found[0]]).is_scale:
        return form
    stretches = intervals(evidence, ruled)
    if stretches is None or len(stretches.runs) < 2 or len(stretches.choices) > _MOST_RUNS:
        return form
    certain = [choice for choice in stretches.choices if choice < evidence.strategy.decisions]
    if len(certain) >= 2 * len(form.decisions):
        return form
    line = found[1][axis.in_order()]
    trend = scale.trend(line[evidence.counts[line]]) if axis.edges is not None or is_rising(axis) else 0
    return replace(form, intervals=stretches, trend=trend)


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
