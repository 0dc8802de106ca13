"""Proofs for one cut-off in each of many groups, which only maxima and one pooled limit link."""

import math
import os
from bisect import bisect_right
from fractions import Fraction
from itertools import accumulate, compress

from ..fields import TooLarge, common_multiple, require, whole
from ..spaces.ordered import Line
from ..task import Rivals
from ..terms import ZERO, Term
from .knapsack import Option, priced, slack_of, within


def pooled_excess(rivals: Rivals, lines: list[Line]) -> Term | None:
    """The one excess on rates of several groups, or else 0. None unless each piece is a linear term of one
    group, and each other excess is too, or has no rates."""
    task = rivals.task
    group_of = {x: g for g, (chain, missing) in enumerate(lines) for x in chain + missing}
    groups = [set(map(group_of.get, compress(m.support, m.weights))) for m in task.model.measures]

    def is_pooled(term: Term) -> bool:
        return len(set().union(*(groups[m] for m, _ in term.rates))) > 1

    pieces = [piece for pieces in task.maxima for piece in pieces]
    excesses = [excess for excess in rivals.excesses if excess.rates]
    pooled = list(filter(is_pooled, excesses))
    if pooled[1:] or any(map(is_pooled, pieces)) or any(term.maxima for term in pieces + excesses):
        return None
    return pooled[0] if pooled else ZERO


def check_windows(rivals: Rivals, lines: list[Line], pooled: Term) -> None:
    """Checks that no cut-offs are a rival, by splitting cases at levels of the maxima.

    A case has some options of each group, and a floor under each maximum. Any rival is in a pending case.

    No term falls as a maximum rises. So a case is empty if, with the maxima at their floors, an excess is
    broken or no options within the pooled limit meet the goal. Else it is split: a maximum is below some
    level, or is not.
    """
    groups, levels, scale, budget = options_of(rivals, lines, pooled)
    linking = [excess for excess in rivals.excesses if not excess.rates]
    steps = whole(os.environ.get("DECIDSL_MAX_SCAN_STEPS", 10**10))

    def value(term: Term, ranks: list[int]) -> Fraction:
        return term.constant + sum(c * levels[j][ranks[j]] for j, c in term.maxima.items())

    def spend(count: int) -> None:
        nonlocal steps
        if (steps := steps - count) < 0:
            raise TooLarge("its scan takes too long; to wait for it, raise DECIDSL_MAX_SCAN_STEPS")

    def ceiling(ranks: list[int]) -> int:
        """The most that a rival's options may cost. With no goal, all cost 0."""
        room = -value(rivals.goal or ZERO, ranks) * scale
        return math.ceil(room) - 1 if rivals.goal and rivals.strict else math.floor(room)

    def heights_of(options: list[Option], floors: list[int]) -> list[int]:
        return [max(floor, *(option[j] for option in options)) for j, floor in enumerate(floors)]

    pending = [(groups, [0] * len(levels))]
    while pending:
        groups, floors = pending.pop()
        if not all(groups):
            continue
        spend(sum(map(len, groups)))
        floors = [max(f, *(min(o[j] for o in group) for group in groups)) for j, f in enumerate(floors)]
        if any(value(excess, floors) > 0 for excess in linking):
            continue
        stops = [len(values) for values in levels]
        for excess in linking:
            for j, c in excess.maxima.items():
                most = levels[j][floors[j]] - value(excess, floors) / c if c else levels[j][-1]
                stops[j] = min(stops[j], bisect_right(levels[j], most))
        if too_high := [j for j, stop in enumerate(stops) if any(o[j] >= stop for g in groups for o in g)]:
            for j in too_high:
                groups = below(groups, j, stops[j])
            pending.append((groups, floors))
            continue
        best, price = priced(groups, budget)
        if best and heights_of(best, floors) == floors:
            best = within(groups, budget, ceiling(floors), price, spend)
        if not best or slack_of(groups, budget, ceiling(floors), price) < 0:
            continue
        heights = heights_of(best, floors)
        above = [j for j, floor in enumerate(floors) if heights[j] > floor]
        require(above, "a scan finds cut-offs that beat the bound")
        for j in sorted(above, key=lambda j: floors[j] - heights[j])[:1]:  # the furthest
            middle = (floors[j] + heights[j] + 1) // 2
            pending += [(below(groups, j, middle), floors), (groups, [*floors[:j], middle, *floors[j + 1 :]])]


def below(groups: list[list[Option]], j: int, stop: int) -> list[list[Option]]:
    return [[option for option in group if option[j] < stop] for group in groups]


def options_of(
    rivals: Rivals, lines: list[Line], pooled: Term
) -> tuple[list[list[Option]], list[list[Fraction]], int, int]:
    """Each group's cut-offs that keep its own limits; the levels of each maximum, rising; the scale of the
    costs; and the pooled budget. Of options that reach the same levels and load, one cheapest is enough."""
    task = rivals.task
    measures = task.model.measures
    group_of = {x: g for g, (chain, missing) in enumerate(lines) for x in chain + missing}
    groups = [set(map(group_of.__getitem__, compress(m.support, m.weights))) for m in measures]

    def scale_of(term: Term) -> int:
        return common_multiple(c.denominator * measures[m].total for (m, _), c in term.rates.items())

    def loads(weights: dict[tuple[int, int], int], g: int) -> list[int]:
        """What each option of the group adds to a term with these weights on the tables' numbers."""
        chain, missing = lines[g]
        costs = [[0] * len(chain + missing) for _ in (0, 1)]
        for (m, d), weight in weights.items():
            costs[d] = [
                c + weight * w for c, w in zip(costs[d], map(measures[m].at, chain + missing), strict=True)
            ]
        sums = list(accumulate((a - b for a, b in zip(*costs, strict=True)), initial=sum(costs[1])))
        cuts = sums[: len(chain) + 1]
        return cuts + [load + sums[-1] - sums[-2] for load in cuts if missing]

    def whole_weights(term: Term, scale: int) -> dict[tuple[int, int], int]:
        return {(m, d): int(c * scale) // measures[m].total for (m, d), c in term.rates.items()}

    def local(term: Term) -> tuple[int, list[int], int]:
        g = min(g for m, _ in term.rates for g in groups[m]) if term.rates else 0
        return g, loads(whole_weights(term, scale := scale_of(term)), g), scale

    def everywhere(term: Term) -> list[list[int]]:
        by_group: list[dict[tuple[int, int], int]] = [{} for _ in lines]
        for rate, weight in whole_weights(term, scale_of(term)).items():
            for g in groups[rate[0]]:
                by_group[g][rate] = weight
        return [loads(weights, g) for g, weights in enumerate(by_group)]

    goal = rivals.goal or ZERO
    costs = [dict(enumerate(each)) for each in everywhere(goal)]
    for excess in (excess for excess in rivals.excesses if excess.rates and excess is not pooled):
        g, tops, bottom = local(excess)
        most = math.floor(-excess.constant * bottom)
        costs[g] = {i: cost for i, cost in costs[g].items() if tops[i] <= most}
    levels = []
    ranks: list[list[dict[int, int]]] = [[] for _ in lines]
    for pieces in task.maxima:
        found = []
        for piece in pieces:
            g, tops, bottom = local(piece)
            found.append((g, tops, {top: piece.constant + Fraction(top, bottom) for top in set(tops)}))
        levels.append(sorted({value for *_, values in found for value in values.values()}))
        places = {value: rank for rank, value in enumerate(levels[-1])}
        for group_ranks, group_costs in zip(ranks, costs, strict=True):
            group_ranks.append(dict.fromkeys(group_costs, 0))
        for g, tops, values in found:
            rank_of = {top: places[value] for top, value in values.items()}
            ranks[g][-1] = {i: max(rank, rank_of[tops[i]]) for i, rank in ranks[g][-1].items()}
    options = []
    for group_ranks, group_costs, group_loads in zip(ranks, costs, everywhere(pooled), strict=True):
        cheapest: dict[tuple[int, ...], int] = {}
        for i in sorted(group_costs, key=group_costs.__getitem__):
            cheapest.setdefault((*(each[i] for each in group_ranks), group_loads[i]), group_costs[i])
        options.append([(*reached, cost) for reached, cost in cheapest.items()])
    return options, levels, scale_of(goal), math.floor(-pooled.constant * scale_of(pooled))
