"""The multiple-choice knapsack: an option from each group, at the least cost, with loads within a budget.

Options are positions in `costs` and `loads`. Those of a group lie side by side, from its start on.
"""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from decidsl.model.rationals import Indices, Integers, fit, times

_MOST_PAIRS = 3_000_000  # of a choice so far and an option of the next group
_FIRST_SHARE = 256  # of the distance from the bound to the known choice, that is searched first
_MOST_STATES = 30_000_000  # that are kept for the way back


@dataclass(frozen=True, eq=False)
class Relaxed:
    """A choice within the budget, and a bound on all of them from a price on the load."""

    choice: Indices
    bound: Fraction
    price: Fraction


def relaxed(costs: Integers, loads: Integers, starts: Indices, budget: int) -> Relaxed | None:
    """At the price that gives the best bound. None if no choice is within the budget."""

    def totals(choice: Indices) -> tuple[int, int]:
        return int(costs[choice].sum()), int(loads[choice].sum())

    within, beyond = cheapest([loads, costs], starts), cheapest([costs, loads], starts)
    if totals(within)[1] > budget:
        return None
    if totals(beyond)[1] <= budget:
        return Relaxed(beyond, Fraction(totals(beyond)[0]), Fraction(0))
    while True:  # each round finds a corner of the convex hull between the two
        (cost, load), (less_cost, more_load) = totals(within), totals(beyond)
        price = Fraction(cost - less_cost, more_load - load)
        between = cheapest([_priced(costs, loads, price), loads], starts)
        new_cost, new_load = totals(between)
        if new_cost + price * new_load == cost + price * load:
            return Relaxed(within, cost + price * (load - budget), price)
        within, beyond = (between, beyond) if new_load <= budget else (within, between)


def best_choice(
    costs: Integers, loads: Integers, starts: Indices, budget: int, known: Relaxed
) -> Indices | None:
    """By dynamic programming over the groups. None if that has too many states.

    A choice costs the bound, plus its options' reduced costs, plus the price of the budget that it leaves. So
    one as good as the known choice has only small reduced costs.
    """
    priced = _priced(costs, loads, known.price)
    sizes = np.diff(starts, append=len(costs))
    reduced = priced - np.minimum.reduceat(priced, starts).repeat(sizes)
    most = int(costs[known.choice].sum())
    ceiling, step = math.ceil(known.bound), 1
    while ceiling < most:  # the optimum is mostly far nearer to the bound than the known choice is
        slack = int((ceiling - known.bound) * known.price.denominator)
        choice = _within(costs, loads, reduced, starts, budget, slack)
        if choice is None or (len(choice) and costs[choice].sum() <= ceiling):
            return choice
        most = min(most, int(costs[choice].sum())) if len(choice) else most
        step = max(4 * step, (most - ceiling) // _FIRST_SHARE)
        ceiling += step
    return _within(costs, loads, reduced, starts, budget, int((most - known.bound) * known.price.denominator))


def _within(
    costs: Integers, loads: Integers, reduced: Integers, starts: Indices, budget: int, slack: int
) -> Indices | None:
    """The cheapest choice whose reduced costs add up to at most the slack. It is empty if there is none."""
    near = np.flatnonzero(reduced <= slack)
    groups = np.split(near, near.searchsorted(starts[1:]))
    lightest = [int(loads[group].min()) for group in groups]
    room = budget - sum(lightest)
    sums = [np.zeros(1, dtype=each.dtype) for each in (loads, costs, fit(reduced, 1))]
    ways = []
    states = 0
    for group, least in zip(groups, lightest, strict=True):
        room += least
        if len(sums[0]) * len(group) > _MOST_PAIRS or states > _MOST_STATES:
            return None
        load, cost, extra = (
            np.add.outer(so_far, each[group]).ravel()
            for so_far, each in zip(sums, (loads, costs, reduced), strict=True)
        )
        kept = np.flatnonzero((load <= room) & (extra <= slack))
        if not len(kept):
            return kept
        kept = kept[np.lexsort((cost[kept], load[kept]))]
        kept = kept[np.append(True, cost[kept][1:] < np.minimum.accumulate(cost[kept])[:-1])]
        sums = [load[kept], cost[kept], extra[kept]]
        ways.append(kept.astype(np.int32))
        states += len(kept)
    state = len(ways[-1]) - 1  # the cheapest
    choice = []
    for group, way in zip(reversed(groups), reversed(ways), strict=True):
        state, option = divmod(int(way[state]), len(group))
        choice.append(group[option])
    return np.array(choice[::-1])


def cheapest(keys: list[Integers], starts: Indices) -> Indices:
    """Each group's least option by the first key, and among ties by the next."""
    options = np.arange(len(keys[0]))
    firsts = starts
    for key in keys:
        values = key[options]
        least = np.minimum.reduceat(values, firsts)
        options = options[values == least.repeat(np.diff(firsts, append=len(options)))]
        firsts = options.searchsorted(starts)
    return np.asarray(options[firsts])


def _priced(costs: Integers, loads: Integers, price: Fraction) -> Integers:
    """Times the price's denominator."""
    return np.asarray(fit(times(costs, price.denominator), 1) + fit(times(loads, price.numerator), 1))
