"""Exact binomial (Clopper-Pearson) intervals for what is counted on new cases."""

import numpy as np
from scipy import special

from decidsl.base.frozen import frozen
from decidsl.model.strategy import Strategy
from decidsl.model.task import Quantity, Task

LEVEL = 0.95  # the confidence level that readers expect of an interval


@frozen
class Count:
    hits: int
    cases: int

    @property
    def interval(self) -> tuple[float, float]:
        return clopper_pearson(self.hits, self.cases)


def clopper_pearson(hits: float, cases: float) -> tuple[float, float]:
    """The exact binomial interval at `LEVEL`, with half of the risk at each end."""
    tail = (1 - LEVEL) / 2
    misses = cases - hits
    low = special.betaincinv(hits, misses + 1, tail) if hits else 0
    high = special.betainccinv(hits + 1, misses, tail) if misses else 1
    return float(low), float(high)


def quantity_count(quantity: Quantity, strategy: Strategy) -> Count | None:
    """The counts behind a quantity that is a share of cases, none of them decided at random."""
    share = quantity.proportion
    if share is None or strategy.randomized[share.points].any():
        return None
    cells = np.arange(len(share.points)), strategy.choice[share.points]
    hits, cases = (int(share.cases[mask[cells]].sum()) for mask in (share.event, share.condition))
    return Count(hits, cases) if cases else None


def rate_counts(task: Task, strategy: Strategy) -> dict[int, list[Count]]:
    """For each measure that is one plain count of cases, how many got each decision."""
    sums = task.measures.sums(
        np.arange(task.measures.points), strategy.choice, strategy.decisions + len(strategy.lots)
    )
    counts = {}
    for m, (measure, row) in enumerate(zip(task.measures.each, sums.tolist(), strict=True)):
        # A fixed observation has a factor that only picks its label. Two others make a product of counts.
        picked = sum(len(axis) > 1 for axis in task.observations if axis.name in dict(measure.given))
        single = sum(factor.size > 1 for factor in measure.factors) - picked <= 1
        if (cases := measure.cases) and single and not any(row[strategy.decisions :]):
            counts[m] = [Count(top * cases // measure.total, cases) for top in row[: strategy.decisions]]
    return counts
