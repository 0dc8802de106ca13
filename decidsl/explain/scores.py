"""A strategy as a weighted likelihood score for each decision."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from decidsl.base import numerals
from decidsl.explain.decimals import DIGITS
from decidsl.explain.evidence import Evidence, Weights
from decidsl.explain.rules import FEW_TERMS, FittedRule, Scores, terms_in
from decidsl.model.expression import ZERO

_PRECISIONS = (DIGITS, 4, 6, 9, 12)


def score_rule(evidence: Evidence, weights: Weights) -> FittedRule:
    """The Bayesian rule, with the fewest digits that cost no point its decision."""
    strategy = evidence.strategy
    everywhere = np.arange(len(evidence.counts))
    pure = evidence.counts & ~strategy.randomized
    bayesian = cache(lambda: evidence.losses(weights))
    for form, costs in _forms(evidence, weights):
        best = evidence.cheapest(costs, everywhere)
        wins = best[np.where(pure, strategy.choice, 0), everywhere] & (np.count_nonzero(best, axis=0) == 1)
        missed = np.flatnonzero(pure & ~wins)
        cheapest = best[:, missed] if costs is weights or not len(missed) else bayesian().cheapest(missed)
        departs = evidence.departs(cheapest, missed)
        tied = ~departs & (cheapest.sum(axis=0) > 1)
        rule = FittedRule(form, missed[~tied], missed[tied], np.flatnonzero(evidence.counts & ~pure))
        if (departs | tied).all():
            break
    return rule


def _forms(evidence: Evidence, weights: Weights) -> Iterator[tuple[Scores, Weights]]:
    """The scores with ever more digits, each with its costs. Those too long to print are not rounded."""
    tops = {measure: max(row) for measure, row in weights.items()}
    gaining = sum(len(row) - row.count(tops[measure]) for measure, row in weights.items())
    # A reweighted measure stands for one decision's loss, and makes sense only in that decision's cost.
    plain = all(evidence.task.measures.each[measure].weighting is None for measure in weights)
    highest = plain and gaining < terms_in(weights)
    if (gaining if highest else terms_in(weights)) > FEW_TERMS:
        yield Scores(weights, highest=False), weights
        return
    shown = (
        {m: tuple(ZERO if w == tops[m] else tops[m] - w for w in row) for m, row in weights.items()}
        if highest
        else weights
    )
    for digits in (n for n in _PRECISIONS if 10**n >= 100 * len(evidence.counts) or n == _PRECISIONS[-1]):
        short = _rounded(shown, digits)
        costs = (
            {measure: tuple(w and -w for w in row) for measure, row in short.items()} if highest else short
        )
        yield Scores(short, highest), costs


def _rounded(weights: Weights, digits: int) -> Weights:
    return {m: tuple(w and numerals.rounded(w, digits) for w in row) for m, row in weights.items()}
