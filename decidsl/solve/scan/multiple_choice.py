"""The multiple-choice knapsack: an option from each group, at the least cost, with weights within a budget.

Options are positions in `costs` and `weights`. Those of a group lie side by side, from its start on.
"""

import math
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Indices, Integers, fit, times

_MOST_PAIRS = 3_000_000  # of a choice so far and an option of the next group
_FIRST_SHARE = 256  # of the distance from the bound to the known choice, that is searched first
_MOST_STATES = 30_000_000  # that are kept for the way back


@frozen(eq=False)
class KnapsackBound:
    """A choice within the budget, and a bound on all of them from a price on the weight."""

    choice: Indices
    bound: Fraction
    price: Fraction


def lagrangian_bound(
    costs: Integers, weights: Integers, starts: Indices, budget: int
) -> KnapsackBound | None:
    """The best bound from a price on the weight. None if no choice is within the budget."""

    def totals(choice: Indices) -> tuple[int, int]:
        return int(costs[choice].sum()), int(weights[choice].sum())

    within, beyond = cheapest([weights, costs], starts), cheapest([costs, weights], starts)
    if totals(within)[1] > budget:
        return None
    if totals(beyond)[1] <= budget:
        return KnapsackBound(beyond, Fraction(totals(beyond)[0]), Fraction(0))
    while True:  # each round finds a corner of the convex hull between the two
        (cost, weight), (less_cost, more_weight) = totals(within), totals(beyond)
        price = Fraction(cost - less_cost, more_weight - weight)
        between = cheapest([_priced(costs, weights, price), weights], starts)
        new_cost, new_weight = totals(between)
        if new_cost + price * new_weight == cost + price * weight:
            return KnapsackBound(within, cost + price * (weight - budget), price)
        within, beyond = (between, beyond) if new_weight <= budget else (within, between)


def best_choice(
    costs: Integers, weights: Integers, starts: Indices, budget: int, known: KnapsackBound
) -> Indices | None:
    """The cheapest choice, by dynamic programming over the groups. None if that has too many states.

    A choice costs the bound, plus its options' reduced costs, plus the price of the budget that it leaves. So
    one as good as the known choice has only small reduced costs.
    """
    priced = _priced(costs, weights, known.price)
    sizes = np.diff(starts, append=len(costs))
    reduced = priced - np.minimum.reduceat(priced, starts).repeat(sizes)
    most = int(costs[known.choice].sum())
    ceiling = math.ceil(known.bound)
    step = 1
    while ceiling < most:  # the optimum is mostly far nearer to the bound than the known choice is
        slack = int((ceiling - known.bound) * known.price.denominator)
        choice = _within(costs, weights, reduced, starts, budget, slack)
        if choice is None or (len(choice) and costs[choice].sum() <= ceiling):
            return choice
        most = min(most, int(costs[choice].sum())) if len(choice) else most
        step = max(4 * step, (most - ceiling) // _FIRST_SHARE)
        ceiling += step
    return _within(
        costs, weights, reduced, starts, budget, int((most - known.bound) * known.price.denominator)
    )


def _within(
    costs: Integers, weights: Integers, reduced: Integers, starts: Indices, budget: int, slack: int
) -> Indices | None:
    """The cheapest choice whose reduced costs add up to at most the slack. It is empty if there is none."""
    near = np.flatnonzero(reduced <= slack)
    groups = np.split(near, near.searchsorted(starts[1:]))
    lightest = [int(weights[group].min()) for group in groups]
    room = budget - sum(lightest)
    sums = [np.zeros(1, dtype=each.dtype) for each in (weights, costs, fit(reduced, 1))]
    survivors = []
    states = 0
    for group, least in zip(groups, lightest, strict=True):
        room += least
        if len(sums[0]) * len(group) > _MOST_PAIRS or states > _MOST_STATES:
            return None
        weight, cost, extra = (
            np.add.outer(so_far, each[group]).ravel()
            for so_far, each in zip(sums, (weights, costs, reduced), strict=True)
        )
        kept = np.flatnonzero((weight <= room) & (extra <= slack))
        if not len(kept):
            return kept
        kept = kept[np.lexsort((cost[kept], weight[kept]))]
        kept = kept[np.append(True, cost[kept][1:] < np.minimum.accumulate(cost[kept])[:-1])]
        sums = [weight[kept], cost[kept], extra[kept]]
        survivors.append(kept.astype(np.int32))
        states += len(kept)
    state = len(survivors[-1]) - 1  # the cheapest
    choice = []
    for group, kept_pairs in zip(reversed(groups), reversed(survivors), strict=True):
        state, option = divmod(int(kept_pairs[state]), len(group))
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


def _priced(costs: Integers, weights: Integers, price: Fraction) -> Integers:
    """Each option's cost plus the price of its weight, times the price's denominator."""
    return np.asarray(fit(times(costs, price.denominator), 1) + fit(times(weights, price.numerator), 1))
