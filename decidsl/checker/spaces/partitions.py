"""The rules that hold for partitions only, which make one decision at each point."""

import math
from dataclasses import replace
from fractions import Fraction
from itertools import compress, pairwise
from operator import sub
from typing import Any

from ..fields import common_multiple, expect, get, index, require
from ..model import Model
from ..task import Rivals
from ..terms import ONE, Term

Costs = list[list[int]]  # by decision and point
Region = list[int]  # for each point, the decisions that are still open, as bits


def whole_steps(rivals: Rivals) -> Rivals:
    """The same rivals, with each term tightened to a value that a partition can give it.

    A partition's rates are multiples of their measures' units, so a term moves from its constant in whole
    steps. One that is at most 0, or below it, is then at most the last such value that is.
    """
    task = rivals.task
    units = [Fraction(measure.unit, measure.total) for measure in task.model.measures]
    steps: list[Fraction] = []  # of the maxima

    def step_of(term: Term) -> Fraction:
        inner = [c * steps[j] for j, c in term.maxima.items()]
        return common_step([c * units[m] for (m, _), c in term.rates.items()] + inner)

    for pieces in task.maxima:
        steps.append(common_step([n for piece in pieces for n in (step_of(piece), piece.constant)]))
    excesses = [e.plus(-e.constant % step, ONE) if (step := step_of(e)) else e for e in rivals.excesses]
    if rivals.goal and (step := step_of(rivals.goal)):
        goal = rivals.goal.plus(-rivals.goal.constant % step or step, ONE)
        return Rivals(task, excesses, goal, strict=False)
    return replace(rivals, excesses=excesses)


def common_step(numbers: list[Fraction]) -> Fraction:
    """The greatest number of which all are whole multiples; 0 if they are all 0."""
    return Fraction(
        math.gcd(*(n.numerator for n in numbers)), common_multiple(n.denominator for n in numbers)
    )


def cheapest(costs: Costs) -> list[int]:
    return list(map(min, *costs)) if len(costs) > 1 else costs[0]


def fix_by_cost(region: Region, costs: Costs, room: int) -> Region:
    """Closes a decision at a point if it takes the sum past the room, even with the cheapest elsewhere."""
    least = cheapest(costs)
    spare = room - sum(least)
    region = region.copy()
    for d, row in enumerate(costs):
        for x in compress(range(len(region)), map(spare.__lt__, map(sub, row, least))):
            region[x] &= ~(1 << d)
    return region


def split_at_point(model: Model, region: Region, node: Any) -> list[Region]:
    """At the node's point, a partition makes a decision before its level, or else one from there on."""
    x = index(get(node, "point", int), model.points)
    before = (1 << index(get(node, "level", int), len(model.decisions))) - 1
    return [[*region[:x], region[x] & side, *region[x + 1 :]] for side in (before, ~before)]


def twins(rivals: Rivals, groups: list[Any]) -> list[list[int]]:
    """Reads lists of points that are equal in every measure, as chains along which no decision need fall.

    Points that are equal in every measure can swap decisions with no change to any rate. So if there is a
    rival, there is one whose decisions never fall along each of these lists.
    """
    expect(all(isinstance(group, list) for group in groups), "twins must be lists of points")
    lists = [[index(x, rivals.task.model.points) for x in group] for group in groups]
    require(len({x for group in lists for x in group}) == sum(map(len, lists)), "twins overlap")
    for measure in rivals.measures():
        require(all(len(set(map(measure.at, group))) < 2 for group in lists), "twins differ in a table")
    return lists


def propagate_order(chains: list[list[int]], region: Region) -> Region | None:
    """Along a chain, closes a decision that is below all that are open at the point before, or above all at
    the point after. None if that leaves a point with no decision."""
    before = None
    region = region.copy()
    while region != before and all(region):
        before = region.copy()
        for chain in chains:
            for a, b in pairwise(chain):
                region[b] &= -(region[a] & -region[a])  # from a's lowest decision up
            for b, a in pairwise(reversed(chain)):
                region[a] &= (1 << region[b].bit_length()) - 1  # up to b's highest
    return region if all(region) else None
