"""The threshold strategies of some rankings, each with its exact rates."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import combinations_with_replacement, islice, pairwise, permutations, product

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.explain.working.ranking import Ranking
from decidsl.model.expression import Rates, terms_within, value_of
from decidsl.model.rationals import Integers
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

_MOST_RUNS = 8  # each is a column of the table
_WORK = 60_000  # products of short Fractions, which take a few tenths of a second
_ORDERS_WORK = 2  # times as much may go into trying every order
_SHORT_BITS = 1_000  # the time of a Fraction's gcd grows with the square of its length in these
_REACH = 12  # ranks on each side of the optimum's, where there are too many strategies to try all

Cuts = tuple[tuple[int, ...], ...]  # for each group, how many ranks lie below each threshold


@frozen(eq=False)
class ThresholdStrategy:
    cuts: Cuts
    rates: Rates  # empty for a measure that the goal does not use
    costs: tuple[Fraction, ...]  # by objective
    broken: tuple[int, ...]  # the limits


@frozen(eq=False)
class Thresholds:
    """The threshold strategies that were tried. A point with no rank gets the task's first decision."""

    groups: tuple[Ranking, ...]
    count: int  # of all such strategies
    tried: int
    kept: int  # how many of those tried keep the limits
    best: ThresholdStrategy | None  # of those
    shown: tuple[ThresholdStrategy, ...]
    in_every_order: bool = False  # whether no other order of the decisions has a better one


def thresholds_of(task: Task, groups: Sequence[Ranking], guide: Strategy, most: int) -> Thresholds | None:
    """Tries the threshold strategies, in every order of the decisions if there is time.

    It returns those of the order that has the best, and prefers the given order in a tie.
    """
    given = _in_one_order(task, groups, guide, most)
    orders = math.factorial(len(task.decisions)) ** len(groups)
    if not given or task.order or given.count * orders > _ORDERS_WORK * _most_strategies(task):
        return given
    tried = [given]
    for turns in islice(product(*(permutations(group.decisions) for group in groups)), 1, None):
        turned = [replace(group, decisions=turn) for group, turn in zip(groups, turns, strict=True)]
        tried += filter(None, [_in_one_order(task, turned, guide, most)])
    best = min(tried, key=lambda each: (each.best is None, each.best.costs if each.best else ()))
    return replace(best, in_every_order=all(each.tried == each.count for each in tried))


def _in_one_order(task: Task, groups: Sequence[Ranking], guide: Strategy, most: int) -> Thresholds | None:
    """Tries all thresholds, or those near the guide's, and shows `most`. None if they are too many."""
    each = len(task.decisions) - 1
    if len(groups) * len(task.decisions) > _MOST_RUNS:
        return None
    count = math.prod(math.comb(g.count + each, each) for g in groups)
    budget = _most_strategies(task)
    centre = tuple(tuple(np.append(g.ranks, g.count)[g.borders(guide)].tolist()) for g in groups)
    if count <= budget:
        choices = [list(combinations_with_replacement(range(g.count + 1), each)) for g in groups]
    elif reach := sum((2 * r + 1) ** (each * len(groups)) <= budget for r in range(1, _REACH + 1)):
        choices = [
            list(_near(group_cuts, reach, g.count)) for g, group_cuts in zip(groups, centre, strict=True)
        ]
    else:
        return None
    tried = list(_scored(task, groups, choices))
    kept = [strategy for strategy in tried if not strategy.broken]
    best = min(kept, key=lambda candidate: (candidate.costs, _distance(candidate.cuts, centre)), default=None)
    nearest = sorted(tried, key=lambda candidate: _distance(candidate.cuts, best.cuts if best else centre))
    shown = tried if len(tried) <= 3 * most else sorted(nearest[:most], key=lambda candidate: candidate.cuts)
    return Thresholds(tuple(groups), count, len(tried), len(kept), best, tuple(shown))


def _most_strategies(task: Task) -> int:
    """How many threshold strategies there is time to score."""
    terms = terms_within([*(objective.cost for objective in task.objectives), *task.excesses])
    products = sum(1 + len(term.weights) for term in terms) + len(task.measures_in_use) * len(task.decisions)
    length = max(task.measures.totals[m].bit_length() for m in task.measures_in_use)
    return max(_WORK // (products * (1 + length // _SHORT_BITS) ** 2), 2 * _REACH + 1)


def _near(centre: Sequence[int], reach: int, count: int) -> Iterator[tuple[int, ...]]:
    spans = (range(max(cut - reach, 0), min(cut + reach, count) + 1) for cut in centre)
    return (cuts for cuts in product(*spans) if all(a <= b for a, b in pairwise(cuts)))


def _distance(cuts: Cuts, others: Cuts) -> int:
    pairs = (pair for group_cuts in zip(cuts, others, strict=True) for pair in zip(*group_cuts, strict=True))
    return sum((a - b) ** 2 for a, b in pairs)


def _scored(
    task: Task, groups: Sequence[Ranking], choices: Sequence[Sequence[tuple[int, ...]]]
) -> Iterator[ThresholdStrategy]:
    used = task.measures_in_use
    totals = task.measures.totals
    options = [_sums(task, group, choice) for group, choice in zip(groups, choices, strict=True)]
    for cuts in product(*choices):
        sums = sum(option[cut] for option, cut in zip(options, cuts, strict=True))
        rates: list[list[Fraction]] = [[]] * len(totals)
        for m, (_, *rest) in zip(used, np.asarray(sums).tolist(), strict=True):
            rates[m] = [Fraction(top, totals[m]) for top in (totals[m] - sum(rest), *rest)]
        costs = tuple(value_of(objective.cost, rates) for objective in task.objectives)
        broken = tuple(place for place, limit in enumerate(task.limits) if not limit.is_kept(rates))
        yield ThresholdStrategy(cuts, rates, costs, broken)


def _sums(task: Task, group: Ranking, choices: Sequence[tuple[int, ...]]) -> dict[tuple[int, ...], Integers]:
    """For each choice of cuts, the group's numerators by measure in use and decision. X is summed once."""
    stops = np.array(sorted({0, group.count, *(cut for cuts in choices for cut in cuts)}))
    classes = np.searchsorted(stops, group.ranks, side="right")
    below = task.measures.only(task.measures_in_use).sums(group.points, classes, len(stops)).cumsum(axis=1)
    places = np.argsort(group.decisions)
    return {
        choice: np.diff(below[:, stops.searchsorted([0, *choice, group.count])])[:, places]
        for choice in choices
    }
