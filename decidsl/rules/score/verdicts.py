"""Whether new cases show, with some confidence, that a limit is kept or that it is broken."""

from fractions import Fraction
from functools import partial
from typing import Literal

import numpy as np

from decidsl.model.forbidden import is_on_strategy
from decidsl.model.promise import Tally
from decidsl.model.rationals import Integers
from decidsl.model.strategy import Strategy
from decidsl.model.task import Limit, Proportion, Task
from decidsl.solve.reductions.confidence.claims import Claim
from decidsl.solve.reductions.confidence.holdout import tally_of, upper_limit
from decidsl.solve.reductions.confidence.split import dealt

Verdict = Literal["kept", "broken", "unclear"]


def verdicts_of(task: Task, strategy: Strategy, confidence: Fraction) -> tuple[Verdict, ...]:
    """The verdict on each limit, by exact one-sided tests.

    The risk of a false `broken` is shared among the limits, since any one of them raises the alarm.

    That of a false `kept` need not be: a rule is kept only if each limit is, a truly broken one included.
    """
    risk = 1 - confidence
    sides = sum(len(limit.signs) for limit in task.limits)

    def tally(share: Proportion, errors: Integers) -> Tally:
        return tally_of(share, errors, share.cases, strategy, partial(dealt, bits=np.random.PCG64(0)))

    def verdict(position: int, limit: Limit) -> Verdict:
        if is_on_strategy(task, limit):  # no case plays a part in it
            return "kept" if limit.is_kept(strategy.rates(task.measures)) else "broken"
        if not is_testable(limit) or not (means := limit.quantity.sample_means):
            return "unclear"
        claim = Claim(position, limit, means.term, means.means)
        if any(upper_limit(claim, -sign, tally, risk / sides) < -sign * claim.bound for sign in limit.signs):
            return "broken"
        is_kept = all(upper_limit(claim, sign, tally, risk) <= sign * claim.bound for sign in limit.signs)
        return "kept" if is_kept else "unclear"

    return tuple(map(verdict, range(len(task.limits)), task.limits))


def is_testable(limit: Limit) -> bool:
    """Whether it is made of means over counted cases."""
    means = limit.quantity.sample_means
    return means is not None and all(mean.prevalence is None for mean in means.means)
