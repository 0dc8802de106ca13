"""Proofs by multipliers and branching: rules 1 to 8."""

import math
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction
from itertools import (
    compress,
    pairwise,
)
from operator import sub
from typing import Any

from .arithmetic import ONE, ZERO, added, check_memory, common_step, number, weighted_sum
from .errors import expect, require
from .fields import get, index, row_of, shares
from .records import Costs, Region, Tables, Task, Term, combined, plus
from .spaces.free import Free, cheapest
from .spaces.plans import Plans


@dataclass(frozen=True)
class Rivals:
    """The strategies that would refute a claim: those in the space that keep the excesses at most 0, and
    cost at most `ceiling`, or less than it if `strict`. With no ceiling they may cost anything."""

    task: Task
    tables: Tables
    space: Free
    cost: Term
    excesses: list[Term]
    ceiling: Fraction | None
    strict: bool = True


@dataclass(frozen=True)
class Bayesian:
    """For a rival, Σ costs[decision at x][x] is at most `room`."""

    costs: Costs
    room: int


def check_tree(rivals: Rivals, proof: Any) -> None:
    task = rivals.task
    nodes = iter(get(proof, "proof", list))
    chains = rivals.space.chains() + twins(rivals, get(proof, "twins", list))
    pending = [[(1 << len(task.decisions)) - 1] * task.points]
    while pending:
        region = pending.pop()
        node = next(nodes, None)
        require(isinstance(node, dict), "a branch of the proof is missing")
        children, multipliers = get(node, "children", int), get(node, "multipliers", dict | None)
        expect(0 <= children <= (0 if task.randomized else 2), "only partitions branch, and in at most two")
        if all(region) and multipliers and (bayesian := bayesian_bound(rivals, multipliers)):
            costs = open_costs(bayesian.costs, region)
            if closing(rivals.space, costs, bayesian.room):
                region = [0] * task.points
            elif children:
                region = fixing(region, costs, bayesian.room)
        require(children > 0 or not all(region), "the multipliers of a branch do not prove the claim")
        sides = splitting(task, region, node) if children == 2 else [region] * children
        pending += [sorting(chains, side) for side in reversed(sides)]
        check_memory(len(pending) * task.points // 8, 0)
    require(not list(nodes), "the proof goes on after its last branch")


def check_plan_tree(rivals: Rivals, plans: Plans, proof: Any) -> None:
    """Rules 1, 3 and 6, with rule 11 for the least cost and rule 12 for sorting."""
    task = rivals.task
    nodes = iter(get(proof, "proof", list))
    pending = [plans.root]
    while pending:
        region = pending.pop()
        node = next(nodes, None)
        require(isinstance(node, dict), "a branch of the proof is missing")
        children = get(node, "children", int)
        expect(
            children in ((0,) if task.randomized else (0, 2)), "only plans with no lots branch, and in two"
        )
        if children:
            seen = plans.read_point(get(node, "point", list))
            level = get(node, "level", int)
            actions = plans.open_at(region, point := plans.point(seen), plans.layer(seen))
            for side in [a for a in actions if a >= level], [a for a in actions if a < level]:
                require(bool(side), "a side of a split has no action")
                pending.append(plans.sorting_a_look(region | {point: side}, seen))
            check_memory(len(pending) * len(pending[-1]) // 8, 0)
            continue
        multipliers = get(node, "multipliers", dict)
        scored = index(get(multipliers, "objective", int), 2)
        least = plans.induction(lagrangian(rivals, scored, multipliers), region)
        closed = rivals.ceiling is not None and least >= rivals.ceiling if scored else least > 0
        require(closed, "the multipliers of a branch do not prove the claim")
    require(not list(nodes), "the proof goes on after its last branch")


def bayesian_bound(rivals: Rivals, multipliers: Any) -> Bayesian | None:
    """Rule 1, in whole numbers. None if the multipliers weigh a cost that has no ceiling."""
    task, tables = rivals.task, rivals.tables
    scored = index(get(multipliers, "objective", int), 2)
    mean = lagrangian(rivals, scored, multipliers)
    constant = mean.constant
    losses = dict[int, list[Fraction]]()
    for m in {m for m, _ in mean.rates}:
        row = [mean.rates.get((m, d), ZERO) for d in range(len(task.decisions))]
        usual = Counter(row).most_common(1)[0][0]  # a measure's rates sum to 1, and zeros are quick
        constant = added([constant, usual])
        losses[m] = [(c - usual) / tables.totals[m] for c in row]
    moved = [row_of(flow, 4) for flow in get(multipliers, "flows", list)]
    weights = [*(c for row in losses.values() for c in row), *(number(flow[3]) for flow in moved)]
    scale = common_step([ONE, *weights]).denominator
    largest = int(max(map(abs, weights), default=0) * scale) * max(tables.totals, default=1)
    check_memory(task.points * len(task.decisions), largest.bit_length())
    costs = [
        weighted_sum(task.points, [(int(row[d] * scale), tables.values[m]) for m, row in losses.items()])
        for d in range(len(task.decisions))
    ]
    flows(rivals.space, costs, moved, scale)
    if scored and rivals.ceiling is None:
        return None
    room = (scored * (rivals.ceiling or ZERO) - constant) * scale
    # The cheapest strategy is a partition, whose costs are whole numbers, even where lots are allowed.
    return Bayesian(costs, math.ceil(room) - 1 if scored and rivals.strict else math.floor(room))


def lagrangian(rivals: Rivals, scored: int, multipliers: Any) -> Term:
    """The cost and the excesses, weighted, with each maximum replaced by a mean of its pieces."""
    maxima = rivals.task.maxima
    terms = [(Fraction(scored), rivals.cost)]
    for i, weight in get(multipliers, "limits", dict).items():
        require(number(weight) >= 0, "a multiplier is negative")
        terms.append((number(weight), rivals.excesses[index(i, len(rivals.excesses))]))
    given = {
        index(j, len(maxima)): shares(written) for j, written in get(multipliers, "maxima", dict).items()
    }
    owed = combined(terms).maxima
    for j in reversed(range(len(maxima))):
        require(j in given or not owed.get(j), "a maximum has no weights")
        for position, share in given.get(j, {}).items():
            weight = owed.get(j, ZERO) * share
            piece = maxima[j][index(position, len(maxima[j]))]
            terms.append((weight, piece))
            owed |= {inner: added([owed.get(inner, ZERO), weight * c]) for inner, c in piece.maxima.items()}
    return combined(terms)


def flows(space: Free, costs: Costs, moved: list[Any], scale: int) -> None:
    """Rule 2. Changes the costs in place."""
    neighbours = set(space.neighbours()) if moved else set()
    for a, b, level, weight in moved:
        a = index(a, len(costs[0]))
        b = index(b, len(costs[0]))
        flow = int(number(weight) * scale)
        require((a, b) in neighbours and flow >= 0, "a flow is negative, or not along the order")
        for row in costs[index(level, len(costs)) :]:
            row[a] += flow
            row[b] -= flow


def open_costs(costs: Costs, region: Region) -> Costs:
    """The costs, with a high one for each closed decision. Any number is sound, since it is never paid."""
    if min(region) == (1 << len(costs)) - 1:
        return costs
    dear = 2 * sum(sum(map(abs, row)) for row in costs) + 1
    return [
        [c if open_decisions >> d & 1 else dear for c, open_decisions in zip(row, region, strict=True)]
        for d, row in enumerate(costs)
    ]


def closing(space: Free, costs: Costs, room: int) -> bool:
    """Rule 3."""
    return space.least_cost(costs) > room


def whole_steps(rivals: Rivals) -> Rivals:
    """Rule 4."""
    tables = rivals.tables
    steps = list[Fraction]()
    units = [
        Fraction(math.gcd(t[-1], *t), total) for t, total in zip(tables.values, tables.totals, strict=True)
    ]

    def step(term: Term) -> Fraction:
        inner = [c * steps[j] for j, c in term.maxima.items()]
        return common_step([c * units[m] for (m, _), c in term.rates.items()] + inner)

    for pieces in rivals.task.maxima:
        steps.append(common_step([n for piece in pieces for n in (step(piece), piece.constant)]))
    excesses = [plus(e, -e.constant % s) if (s := step(e)) else e for e in rivals.excesses]
    cost = rivals.cost
    ceiling = rivals.ceiling
    cost_step = step(rivals.cost)
    if ceiling is not None and cost_step:
        ceiling -= (ceiling - cost.constant) % cost_step or cost_step
    return Rivals(rivals.task, tables, rivals.space, cost, excesses, ceiling, strict=not cost_step)


def fixing(region: Region, costs: Costs, room: int) -> Region:
    """Rule 5."""
    least = cheapest(costs)
    spare = room - sum(least)
    region = region.copy()
    for d, row in enumerate(costs):
        for x in compress(range(len(region)), map(spare.__lt__, map(sub, row, least))):
            region[x] &= ~(1 << d)
    return region


def splitting(task: Task, region: Region, node: Any) -> list[Region]:
    """Rule 6."""
    point = index(get(node, "point", int), task.points)
    below = (1 << index(get(node, "level", int), len(task.decisions))) - 1
    return [[*region[:point], region[point] & side, *region[point + 1 :]] for side in (below, ~below)]


def twins(rivals: Rivals, groups: list[Any]) -> list[list[int]]:
    """Rule 7. Returns the lists, along which decisions may be taken never to fall."""
    expect(
        all(isinstance(group, list) and set(map(type, group)) == {int} for group in groups),
        "twins must be points",
    )
    points = [index(x, rivals.task.points) for group in groups for x in group]
    apart = len(set(points)) == len(points)
    require(apart and not (groups and rivals.space.chains()), "twins overlap, or have an order")
    for group in groups:
        alike = all(len({table[x] for x in group}) == 1 for table in rivals.tables.values)
        require(alike, "twins differ in a table")
    return groups


def sorting(chains: list[list[int]], region: Region) -> Region:
    """Rule 8."""
    before = None
    region = region.copy()
    while region != before and all(region):
        before = region.copy()
        for chain in chains:
            for a, b in pairwise(chain):
                region[b] &= -(region[a] & -region[a])  # from a's lowest decision up
            for b, a in pairwise(reversed(chain)):
                region[a] &= (1 << region[b].bit_length()) - 1  # up to b's highest
    return region
