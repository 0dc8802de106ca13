"""A strategy as a weighted likelihood score for each decision."""

import numpy as np

from decidsl import numerals
from decidsl.explain.decimals import DIGITS
from decidsl.explain.evidence import Evidence, Weights
from decidsl.explain.rules import FittedRule, Scores, terms_in

_PRECISIONS = (DIGITS, 4, 6, 9, 12)


def score_rule(evidence: Evidence, weights: Weights) -> FittedRule:
    """The Bayesian rule, with the fewest digits that cost no point its decision."""
    strategy, everywhere = evidence.strategy, np.arange(len(evidence.counts))
    gains = {measure: tuple(max(row) - weight for weight in row) for measure, row in weights.items()}
    # A reweighted measure stands for one decision's loss, and makes sense only in that decision's cost.
    plain = all(evidence.task.measures.each[measure].weighting is None for measure in weights)
    highest = plain and terms_in(gains) < terms_in(weights)
    pure = evidence.counts & ~strategy.by_lot
    for digits in (n for n in _PRECISIONS if 10**n >= 100 * len(everywhere) or n == _PRECISIONS[-1]):
        short = _rounded(gains if highest else weights, digits)
        costs = {measure: tuple(-w for w in row) for measure, row in short.items()} if highest else short
        best = evidence.cheapest(costs, everywhere)
        wins = best[np.where(pure, strategy.choice, 0), everywhere] & (np.count_nonzero(best, axis=0) == 1)
        missed = np.flatnonzero(pure & ~wins)
        cheapest = evidence.cheapest(weights, missed)
        departs = evidence.departs(cheapest, missed)
        tied = ~departs & (cheapest.sum(axis=0) > 1)
        if (departs | tied).all():
            break
    return FittedRule(
        Scores(short, highest), missed[~tied], missed[tied], np.flatnonzero(evidence.counts & ~pure)
    )


def _rounded(weights: Weights, digits: int) -> Weights:
    return {m: tuple(w and numerals.rounded(w, digits) for w in row) for m, row in weights.items()}
