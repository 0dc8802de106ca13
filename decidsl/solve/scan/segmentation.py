"""Layouts for a first incumbent, where the labellings are too many to try them all.

Along each ranking, dynamic programming finds the runs of decisions with the least Bayesian cost. A scan of
that one labelling then places its cuts so as to keep the limits.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from decidsl.model.rationals import Floats
from decidsl.solve.scan.layouts import MISSING, Grid, Group, Layout

_PLACES = 200  # a longer ranking is added up in so many, which is enough to tell the order of its runs
_MOST_CUTS, _MOST_RANKINGS = 20, 3
_IDLE = 1e-3  # of what all the cuts gain; those that gain less, as in a far tail, only slow the scan


def priced_layouts(group: Group, costs: Floats, directions: Sequence[int], most: int) -> list[Layout]:
    """A layout for each of the cheapest rankings. `costs` are by decision and point of the group."""
    found: list[tuple[float, Layout]] = []
    for axis, (ranks, size) in enumerate(zip(group.ranks, group.sizes.tolist(), strict=True)):
        count = min(size, _PLACES)
        places = np.where(ranks == MISSING, count, ranks.astype(np.int64) * count // size)
        sums = np.array([np.bincount(places, cost, count + 1) for cost in costs], dtype=float)
        cost, labelling = cheapest_runs(sums[:, :-1], min(most, _MOST_CUTS))
        if directions[axis]:
            labelling = sorted(set(labelling))[:: directions[axis]]
        if cuts := len(labelling) - 1:
            missing = bool((ranks == MISSING).any())
            labelling += [int(sums[:, -1].argmin())] * missing
            layout = Grid(np.full((1, cuts), axis), np.array([labelling]), (cuts,), (missing,), True)
            found.append((cost + sums[:, -1].min(), layout))
    return [layout for _, layout in sorted(found, key=lambda pair: pair[0])[:_MOST_RANKINGS]]


def cheapest_runs(costs: Floats, cuts: int) -> tuple[float, list[int]]:
    """The least cost with up to so many cuts that are not idle, and the decision of each run."""
    prefixes = np.pad(np.cumsum(costs, axis=1), ((0, 0), (1, 0)))
    tables = [prefixes]  # for each number of cuts, by the last decision and the end
    for _ in range(cuts):
        tables.append(prefixes + np.minimum.accumulate(tables[-1].min(axis=0) - prefixes, axis=1))
    least = np.array([table[:, -1].min() for table in tables])
    cuts = int((least - least[-1] <= _IDLE * (least[0] - least[-1])).argmax())
    end = costs.shape[1]
    backwards = []
    for number in range(cuts, -1, -1):
        if end:
            backwards.append(decision := int(tables[number][:, end].argmin()))
            end = int((tables[number - 1].min(axis=0) - prefixes[decision])[: end + 1].argmin())
    return float(least[cuts]), [decision for decision, _ in groupby(reversed(backwards))]
