"""Sensible decisions for the observations that the objective hardly sees."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.numerals import to_float
from decidsl.model.expression import ONE, terms_within
from decidsl.solve.spaces.base import Stage

_UNSEEN = Fraction(1, 10**4)  # as a share of the gap


def with_plain_tails(stage: Stage, gap: Fraction) -> Stage:
    """Decides the partition's far tails as the randomized optimum does, if that keeps the limits and gap.

    The very best partition spends the last of a budget on absurd observations, to gain 1e-200.
    """
    program = stage.program
    partition = stage.mixture[0][1]
    if not stage.relaxed.mixture or stage.cost is None or not gap:
        return stage
    # The most that an observation can add to any term of the cost, beside the cost's own size.
    size = abs(stage.cost + program.rows[0].budget)
    stakes = np.zeros(len(program.measures))
    for term in terms_within([program.cost]) if size else []:
        for measure, weights in term.weights.items():
            stakes[program.positions[measure]] += to_float(max(weights) / size)
    bayesian = stage.relaxed.mixture[0][1]
    others = np.flatnonzero(partition != bayesian)
    at_stake = stakes @ program.measures.floats[:, others]
    tails = others[(at_stake > 0) & (at_stake <= to_float(_UNSEEN * min(gap, ONE)))]
    if not len(tails):
        return stage
    plain = partition.copy()
    plain[tails] = bayesian[tails]
    cost = program.cost_of(plain)
    if cost is None or stage.proof.within(gap, stage.cost) > stage.proof.within(gap, cost):
        return stage
    return replace(stage.with_mixture([(ONE, plain)]), cost=cost)
