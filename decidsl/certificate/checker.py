"""Checks a decidsl certificate in exact arithmetic: `python checker.py CERTIFICATE`.

This file is all that has to be trusted. It stands alone, and needs only Python 3.11. Its parts are the
records, the rules, the strategy spaces, the reading of the format, and the words for what was proven.
The rules have the numbers and names of docs/certificates.md, which says why each is sound.
"""

import decimal
import hashlib
import json
import math
import os
import re
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cache, cached_property, partial, reduce
from itertools import (
    accumulate,
    combinations_with_replacement,
    compress,
    groupby,
    islice,
    pairwise,
    permutations,
    product,
    repeat,
)
from operator import add, and_, le, mul, sub
from typing import Any

FORMAT, VERSION = "decidsl certificate", 2
ZERO, ONE = Fraction(0), Fraction(1)
SIGNS = {"minimize": 1, "maximize": -1, "<=": 1, ">=": -1}

Lot = dict[int, Fraction]  # the chance of each decision that has one
Region = list[int]  # for each point, the decisions that are still open, as bits
Costs = list[list[int]]  # by decision and point
Sheet = list[list[int]]  # lines of points; the decision never falls along a line, or from one to the next
Loads = tuple[int, ...]  # what some points add to each row of a scan
Seen = tuple[int, tuple[tuple[int, ...], ...]]  # a plan's point: its start, and its counts or labels
Open = dict[int, list[int]]  # the actions that are still open, at those points of a plan that have lost any
Kinds = tuple[tuple[int, bool, int], ...]  # by axis that is cut: its cuts, `missing` and direction
Values = tuple[Fraction, Fraction]  # of two continuous axes; with one, the second is 0
Function = dict[tuple[tuple[int, int], ...], Fraction]  # the coefficient of each product of powers of atoms
Powers = dict[tuple[int, int], int]  # the coefficient of each product of powers of two variables
LAYOUT_STEPS, MOST_LABELS = 1000, 2_000_000  # the steps to set a layout up; the labels of all its boxes
MOST_HALVINGS, KEPT_BITS = 130, 2000  # of one box in rule 14; and of its largest coefficient
MISSING = -1  # the rank of the label `missing`


class Malformed(Exception):
    """The file is no certificate."""


class TooLarge(Malformed):
    """To tell whether it is one would take more memory or time than is allowed."""


class Rejected(Exception):
    """A claim is false, or is not proven."""


# Records


@dataclass(frozen=True)
class Term:
    """constant + Σ rates[m, d] · P(decide d | measure m) + Σ maxima[j] · (the largest piece of maximum j)"""

    constant: Fraction
    rates: dict[tuple[int, int], Fraction]
    maxima: dict[int, Fraction]


@dataclass(frozen=True)
class Objective:
    """With `given` it is term / given, and speaks only of the strategies at which that is not 0/0."""

    name: str
    goal: str
    term: Term
    given: Term | None

    @property
    def cost(self) -> Term:
        return combined([(SIGNS[self.goal], self.term)])

    def worse_than(self, level: Fraction) -> Term:
        """Below 0 for a strategy that beats the level, and 0 for one that reaches it."""
        return combined([(1, self.cost), (-SIGNS[self.goal] * level, self.given or Term(ONE, {}, {}))])


@dataclass(frozen=True)
class Limit:
    """term / given is at most, or at least, the bound. That holds where both are 0."""

    name: str
    term: Term
    given: Term | None
    operator: str
    bound: Fraction

    @property
    def excess(self) -> Term:
        sign = SIGNS[self.operator]
        return combined([(sign, self.term), (-sign * self.bound, self.given or Term(ONE, {}, {}))])


@dataclass(frozen=True)
class Otherwise:
    """The decision at points that cannot occur, as far as the order allows it."""

    decision: int
    points: list[int]


@dataclass(frozen=True)
class Likelihoods:
    """`follows likelihoods`: by a ratio for each labelling of the axes `groups`, or with None by weights."""

    groups: list[int] | None


@dataclass(frozen=True)
class CutAxis:
    name: str
    labels: list[str]
    along: int  # the axis of X that gives its label
    positions: list[int]  # its label for each label of that axis
    direction: int


@dataclass(frozen=True)
class AtMostCuts:
    most: int
    axes: list[CutAxis]


@dataclass(frozen=True)
class Repeat:
    axis: int
    most: int
    batches: int
    sizes: list[int] | None  # None if the plan picks them, and remembers the counts of each batch
    forced: bool

    @property
    def axes(self) -> list[int]:
        return [self.axis]

    @cached_property
    def moves(self) -> list[int]:
        return sorted(set(self.sizes or range(1, self.most + 1)))

    @cached_property
    def tallies(self) -> list[tuple[int, ...]]:
        sizes = accumulate(self.sizes or [1] * self.most, initial=0)
        return [(size,) for size in islice(sizes, self.forced, None)]


@dataclass(frozen=True)
class Optionals:
    axes: list[int]
    after: list[list[int]]  # for each, the positions in `axes` of those that it waits for

    @property
    def moves(self) -> list[int]:
        return self.axes

    @cached_property
    def tallies(self) -> list[tuple[int, ...]]:
        sets = product((0, 1), repeat=len(self.axes))
        return [own for own in sets if all(own[b] for waits in compress(self.after, own) for b in waits)]


@dataclass(frozen=True)
class Piece:
    """constant + Σ rates[t, d] · P(decide d | table t), at every value within the corners."""

    corners: list[Values]
    constant: Function
    rates: dict[tuple[int, int], Function]


@dataclass(frozen=True)
class Range:
    """A maximum over all the values of its pieces. The maximum's own pieces are these, at `listed` values."""

    axes: list[str]
    pieces: list[Piece]
    listed: list[Values]


@dataclass(frozen=True)
class Ranges:
    """A table has a function for each point, and under `repeat` another for one draw."""

    atoms: list[tuple[str, list[Function]]]
    tables: list[tuple[list[Function], list[Function]]]
    maxima: dict[int, Range]

    @cached_property
    def unchecked(self) -> list[int]:
        """The maxima that are no polynomials, and so beyond this file."""
        plain: list[bool] = []

        def are_plain(functions: Iterable[Function]) -> bool:
            return all(plain[atom] for function in functions for term in function for atom, _ in term)

        plain.extend(name in ("first", "second", "()") and are_plain(own) for name, own in self.atoms)
        tables = [are_plain(entries + draws) for entries, draws in self.tables]
        return [
            j
            for j, own in self.maxima.items()
            if not all(tables[t] for piece in own.pieces for t, _ in piece.rates)
            or not all(are_plain([piece.constant, *piece.rates.values()]) for piece in own.pieces)
        ]


@dataclass(frozen=True)
class Worst:
    """What a strategy's maximum over a range is claimed never to pass, and the square factors for rule 14."""

    bound: Fraction
    squares: dict[int, list[int]]


@dataclass(frozen=True)
class Task:
    """Minimize the costs in turn, while every excess is at most 0."""

    axes: dict[str, list[str]]
    decisions: list[str]
    measures: list[str]
    randomized: bool
    order: list[tuple[int, bool]]  # axes, and whether the decision increases along each
    maxima: list[list[Term]]
    objectives: list[Objective]
    limits: list[Limit]
    otherwise: Otherwise | None
    shape: Likelihoods | AtMostCuts | None
    continuous: int | None = None  # an axis whose other edges are claimed too, which is not checked here
    plan: Repeat | Optionals | None = None
    ranges: Ranges = Ranges([], [], {})

    @property
    def outcomes(self) -> int:
        """What a rate is of: a decision, or for a plan `tally * decisions + decision`."""
        return len(self.decisions) * (len(self.plan.tallies) if self.plan else 1)

    @property
    def points(self) -> int:
        return math.prod(map(len, self.axes.values()))


@dataclass(frozen=True)
class Tables:
    """p(x | measure m) is values[m][x] / totals[m]."""

    values: list[list[int]]
    totals: list[int]


@dataclass(frozen=True)
class Boxes:
    """Cuts in rising order, each an axis of the shape and the first rank above it; each box's decision."""

    cuts: list[tuple[int, int]]
    decisions: list[int]


@dataclass(frozen=True)
class Strategy:
    """Point x follows lots[choices[x]]. The first lots are the decisions themselves, each for certain."""

    lots: list[Lot]
    choices: list[int]
    boxes: list[Boxes]  # for each group, under `AtMostCuts`
    weights: dict[tuple[int, int], Fraction]  # by measure and decision, under `Likelihoods(None)`
    steps: dict[Seen, Lot] = field(default_factory=dict)  # all of a plan: the chances of its actions
    worst: dict[int, Worst] = field(default_factory=dict)  # by maximum


@dataclass(frozen=True)
class Claim:
    value: Fraction | None
    bound: Fraction | None


@dataclass(frozen=True)
class Checked:
    task: Task
    tables: Tables
    strategy: Strategy | None
    claims: list[Claim]


@dataclass(frozen=True)
class Rivals:
    """The strategies that would refute a claim: those in the space that keep the excesses at most 0, and
    cost at most `ceiling`, or less than it if `strict`. With no ceiling they may cost anything."""

    task: Task
    tables: Tables
    space: "Free"
    cost: Term
    excesses: list[Term]
    ceiling: Fraction | None
    strict: bool = True


@dataclass(frozen=True)
class Bayesian:
    """For a rival, Σ costs[decision at x][x] is at most `room`."""

    costs: Costs
    room: int


@dataclass(frozen=True)
class Layout:
    """Rules that differ only in where their cuts lie, and in their labelling: a decision for each box."""

    ranks: list[list[int]]  # for each cut, the rank of each point of the group
    ranges: list[tuple[int, int]]  # for each cut, the lowest and the highest rank that may be first above it
    follows: list[bool]  # whether it lies along the same ranks as the cut before, and so not below that
    missing: list[bool]  # whether those ranks have `MISSING`, which is then one more side
    labellings: list[tuple[int, ...]]


@dataclass(frozen=True)
class Group:
    """Points that share one rule. Every rule that the space allows there is in one of the layouts."""

    points: list[int]
    layouts: Iterable[Layout]


def combined(terms: Iterable[tuple[Fraction | int, Term]]) -> Term:
    """Σ weight · term."""
    constant, rates, maxima = ZERO, dict[tuple[int, int], Fraction](), dict[int, Fraction]()
    for weight, term in terms:
        constant = added([constant, weight * term.constant])
        for cell, c in term.rates.items():
            rates[cell] = added([rates.get(cell, ZERO), weight * c])
        for j, c in term.maxima.items():
            maxima[j] = added([maxima.get(j, ZERO), weight * c])
    return Term(constant, rates, maxima)


def plus(term: Term, number: Fraction) -> Term:
    return Term(term.constant + number, term.rates, term.maxima)


# The rules


def check(certificate: Any) -> Checked:
    """Returns only if every claim of the certificate is true of its task."""
    expect(isinstance(certificate, dict) and certificate.get("format") == FORMAT, "its `format` is another")
    expect(get(certificate, "version", int) in (1, VERSION), f"this checker reads versions up to {VERSION}")
    task = read_task(get(certificate, "task", dict))
    space = space_of(task, tables := read_tables(certificate["task"], task))
    found = get(certificate, "strategy", dict | None)
    strategy = read_steps(found, space) if isinstance(space, Plans) else read_strategy(found, task)
    strategy = strategy and replace(strategy, worst=read_worst(found, task.ranges))
    for j in task.ranges.maxima.keys() - task.ranges.unchecked:
        check_listed(task, tables, j, partial(polynomial_values, task.ranges, Work()))
    claims = list(map(read_claim, get(certificate, "claims", list)))
    expect(len(claims) == (len(task.objectives) if strategy else 1), "each objective needs one claim")
    for given in (objective.given for objective in task.objectives if objective.given):
        require(never_negative(task, tables, given), "an objective's `given` could be negative")
    values = check_strategy(task, tables, space, strategy) if strategy else [None]
    excesses = [limit.excess for limit in task.limits]
    for objective, value, claim, proof in zip(
        task.objectives, values, claims, certificate["claims"], strict=False
    ):
        require(claim.value == value, "a claimed value is not the strategy's")
        cost, ceiling = to_beat(objective, claim.bound)
        check_proof(Rivals(task, tables, space, cost, excesses, ceiling), proof)
        excesses = [*excesses, objective.worse_than(value or ZERO)]  # what later ones may not give up
    return Checked(task, tables, strategy, claims)


def to_beat(objective: Objective, bound: Fraction | None) -> tuple[Term, Fraction | None]:
    """A cost, and what a rival to the bound keeps it below. For a ratio, see "Ratios" in the document."""
    if objective.given is None:
        return objective.cost, None if bound is None else SIGNS[objective.goal] * bound
    return combined([(-1, objective.given)]) if bound is None else objective.worse_than(bound), ZERO


def never_negative(task: Task, tables: Tables, term: Term) -> bool:
    if task.plan:
        return (plans := plans_of(task, tables)).induction(term, plans.root) >= 0
    rivals = Rivals(task, tables, Free(task, tables), term, [], ZERO)
    bayesian = bayesian_bound(rivals, {"objective": 1, "limits": {}, "maxima": {}, "flows": []})
    return bayesian is not None and closing(rivals.space, bayesian.costs, bayesian.room)


def check_strategy(task: Task, tables: Tables, space: "Free", strategy: Strategy) -> list[Fraction]:
    """The strategy is allowed and keeps every limit. Returns the values of its objectives."""
    certain = len(strategy.lots) == len(task.decisions) and all(
        len(own) == 1 for own in strategy.steps.values()
    )
    require(certain or task.randomized, "the strategy has lots, but the task asks for a partition")
    space.check_member(strategy)
    if task.otherwise:
        check_otherwise(task.otherwise, tables, space, strategy)
    value = valuation(task, space.rates(strategy), {j: own.bound for j, own in strategy.worst.items()})
    for j in sorted(task.ranges.maxima.keys() - task.ranges.unchecked):
        check_worst(task, space, strategy, j)
    for i, limit in enumerate(task.limits):
        require(value(limit.excess) <= 0, f"the strategy breaks limit {i + 1}")
    divisors = [value(objective.given) if objective.given else ONE for objective in task.objectives]
    require(all(divisors), "an objective divides by zero for the strategy")
    return [value(o.term) / divisor for o, divisor in zip(task.objectives, divisors, strict=True)]


def check_otherwise(otherwise: Otherwise, tables: Tables, space: "Free", strategy: Strategy) -> None:
    """Another decision at such a point must be forced on it by a neighbour in the order."""
    never = not any(table[x] for table in tables.values for x in otherwise.points)
    require(never, "`otherwise` is given for an observation that can occur")
    lowest = [min(strategy.lots[choice]) for choice in strategy.choices]
    highest = [max(strategy.lots[choice]) for choice in strategy.choices]
    raised = {b for a, b in space.neighbours() if highest[a] == highest[b]}
    lowered = {a for a, b in space.neighbours() if lowest[a] == lowest[b]}
    for x in otherwise.points:
        above, below = highest[x] > otherwise.decision, lowest[x] < otherwise.decision
        require(
            (x in raised or not above) and (x in lowered or not below), "the strategy ignores `otherwise`"
        )


def rates_of(tables: Tables, strategy: Strategy) -> dict[tuple[int, int], Fraction]:
    members: dict[int, list[int]] = {choice: [] for choice in set(strategy.choices)}
    for x, choice in enumerate(strategy.choices):
        members[choice].append(x)
    rates: dict[tuple[int, int], Fraction] = {}
    for m, (table, total) in enumerate(zip(tables.values, tables.totals, strict=True)):
        for choice, points in members.items():
            mass = Fraction(sum(map(table.__getitem__, points)), total)
            for d, chance in strategy.lots[choice].items():
                rates[m, d] = added([rates.get((m, d), ZERO), mass * chance])
    return rates


def valuation(
    task: Task, rates: dict[tuple[int, int], Fraction], worst: dict[int, Fraction]
) -> Callable[[Term], Fraction]:
    largest: list[Fraction] = []

    def value(term: Term) -> Fraction:
        parts = [c * rates.get(cell, 0) for cell, c in term.rates.items()]
        return added([term.constant, *parts, *(c * largest[j] for j, c in term.maxima.items())])

    largest.extend(
        max([*map(value, own), *([worst[j]] if j in worst else [])]) for j, own in enumerate(task.maxima)
    )
    return value


def check_proof(rivals: Rivals, proof: Any) -> None:
    """There is no rival."""
    if isinstance(rivals.space, Plans):
        check_plan_tree(rivals, rivals.space, proof)
    elif rivals.task.randomized:
        check_tree(rivals, proof)
    elif proof.get("scan") is True and (sheets := rivals.space.sheets()) and not rivals.task.shape:
        counting(whole_steps(rivals), sheets)
    elif proof.get("scan") is True:
        scanning(whole_steps(rivals))
    else:
        check_tree(whole_steps(rivals), proof)


def check_tree(rivals: Rivals, proof: Any) -> None:
    task, nodes = rivals.task, iter(get(proof, "proof", list))
    chains = rivals.space.chains() + twins(rivals, get(proof, "twins", list))
    pending = [[(1 << len(task.decisions)) - 1] * task.points]
    while pending:
        region, node = pending.pop(), next(nodes, None)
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
        afford(len(pending) * task.points // 8, 0)
    require(not list(nodes), "the proof goes on after its last branch")


def check_plan_tree(rivals: Rivals, plans: "Plans", proof: Any) -> None:
    """Rules 1, 3 and 6, with rule 11 for the least cost and rule 12 for sorting."""
    task, nodes, pending = rivals.task, iter(get(proof, "proof", list)), [plans.root]
    while pending:
        region, node = pending.pop(), next(nodes, None)
        require(isinstance(node, dict), "a branch of the proof is missing")
        children = get(node, "children", int)
        expect(
            children in ((0,) if task.randomized else (0, 2)), "only plans with no lots branch, and in two"
        )
        if children:
            seen, level = plans.read_point(get(node, "point", list)), get(node, "level", int)
            actions = plans.open_at(region, point := plans.point(seen), plans.layer(seen))
            for side in [a for a in actions if a >= level], [a for a in actions if a < level]:
                require(bool(side), "a side of a split has no action")
                pending.append(plans.sorting_a_look(region | {point: side}, seen))
            afford(len(pending) * len(pending[-1]) // 8, 0)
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
    constant, losses = mean.constant, dict[int, list[Fraction]]()
    for m in {m for m, _ in mean.rates}:
        row = [mean.rates.get((m, d), ZERO) for d in range(len(task.decisions))]
        usual = Counter(row).most_common(1)[0][0]  # a measure's rates sum to 1, and zeros are quick
        constant, losses[m] = added([constant, usual]), [(c - usual) / tables.totals[m] for c in row]
    moved = [row_of(flow, 4) for flow in get(multipliers, "flows", list)]
    weights = [*(c for row in losses.values() for c in row), *(number(flow[3]) for flow in moved)]
    scale = common_step([ONE, *weights]).denominator
    largest = int(max(map(abs, weights), default=0) * scale) * max(tables.totals, default=1)
    afford(task.points * len(task.decisions), largest.bit_length())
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
    maxima, terms = rivals.task.maxima, [(Fraction(scored), rivals.cost)]
    for i, weight in get(multipliers, "limits", dict).items():
        require(number(weight) >= 0, "a multiplier is negative")
        terms.append((number(weight), rivals.excesses[index(i, len(rivals.excesses))]))
    given = {index(j, len(maxima)): shares(own) for j, own in get(multipliers, "maxima", dict).items()}
    owed = combined(terms).maxima
    for j in reversed(range(len(maxima))):
        require(j in given or not owed.get(j), "a maximum has no weights")
        for position, share in given.get(j, {}).items():
            weight, piece = owed.get(j, ZERO) * share, maxima[j][index(position, len(maxima[j]))]
            terms.append((weight, piece))
            owed |= {inner: added([owed.get(inner, ZERO), weight * c]) for inner, c in piece.maxima.items()}
    return combined(terms)


def weighted_sum(points: int, tables: list[tuple[int, list[int]]]) -> list[int]:
    columns = (map(mul, table, repeat(weight)) for weight, table in tables if weight)
    total = list(next(columns, repeat(0, points)))
    for column in columns:
        total = list(map(add, total, column))
    return total


def flows(space: "Free", costs: Costs, moved: list[Any], scale: int) -> None:
    """Rule 2. Changes the costs in place."""
    neighbours = set(space.neighbours()) if moved else set()
    for a, b, level, weight in moved:
        a, b, flow = index(a, len(costs[0])), index(b, len(costs[0])), int(number(weight) * scale)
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
        [c if own >> d & 1 else dear for c, own in zip(row, region, strict=True)]
        for d, row in enumerate(costs)
    ]


def closing(space: "Free", costs: Costs, room: int) -> bool:
    """Rule 3."""
    return space.least_cost(costs) > room


def whole_steps(rivals: Rivals) -> Rivals:
    """Rule 4."""
    tables, steps = rivals.tables, list[Fraction]()
    units = [
        Fraction(math.gcd(t[-1], *t), total) for t, total in zip(tables.values, tables.totals, strict=True)
    ]

    def step(term: Term) -> Fraction:
        inner = [c * steps[j] for j, c in term.maxima.items()]
        return common_step([c * units[m] for (m, _), c in term.rates.items()] + inner)

    for pieces in rivals.task.maxima:
        steps.append(common_step([n for piece in pieces for n in (step(piece), piece.constant)]))
    excesses = [plus(e, -e.constant % s) if (s := step(e)) else e for e in rivals.excesses]
    cost, ceiling, own = rivals.cost, rivals.ceiling, step(rivals.cost)
    if ceiling is not None and own:
        ceiling -= (ceiling - cost.constant) % own or own
    return Rivals(rivals.task, tables, rivals.space, cost, excesses, ceiling, strict=not own)


def fixing(region: Region, costs: Costs, room: int) -> Region:
    """Rule 5."""
    least = cheapest(costs)
    spare, region = room - sum(least), region.copy()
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
        all(isinstance(own, list) and set(map(type, own)) == {int} for own in groups), "twins must be points"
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
    before, region = None, region.copy()
    while region != before and all(region):
        before = region.copy()
        for chain in chains:
            for a, b in pairwise(chain):
                region[b] &= -(region[a] & -region[a])  # from a's lowest decision up
            for b, a in pairwise(reversed(chain)):
                region[a] &= (1 << region[b].bit_length()) - 1  # up to b's highest
    return region


def scanning(rivals: Rivals) -> None:
    """Rule 9. Finds each group's rules that could be a rival's, and tries to join them into one."""
    scan, groups = Scan(rivals), rivals.space.groups()
    scan.include(set(range(rivals.task.points)).difference(*(group.points for group in groups)))
    loaded = [scan.rows_loaded(group) for group in groups]
    users = Counter(row for rows in loaded for row in rows)
    options = []
    for group, rows in zip(groups, loaded, strict=True):
        compared = [r for r in rows if users[r] > 1 or not scan.is_plain[r]]
        found: list[tuple[Loads, Region]] = []
        for option in scan.rules(group, lambda loads: scan.is_beaten(loads, found, compared)):  # noqa: B023
            require(len(groups) > 1, "a scan finds a better rule than the bound")
            found.append(option)
        if not found:
            return
        options.append(scan.undominated(found, compared))
    joined = [(scan.nothing, scan.open)] if scan.is_possible(scan.nothing) else []
    for own, rows in zip(options, loaded, strict=True):
        users.subtract(rows)
        scan.spend(len(joined) * len(own) * (len(scan.nothing) + len(scan.open)))
        pairs = ((tuple(map(add, a, b)), list(map(and_, p, q))) for (a, p), (b, q) in product(joined, own))
        kept = [
            (loads, region) for loads, region in pairs if scan.is_possible(loads) and scan.keeps_order(region)
        ]
        joined = scan.undominated(kept, [r for r, plain in enumerate(scan.is_plain) if users[r] or not plain])
    require(not joined, "a scan finds a better rule than the bound")


def counting(rivals: Rivals, sheets: list[Sheet]) -> None:
    """Rule 10. For each number of one measure's faults, the fewest of the other's that a staircase has."""
    scan, tables = Scan(rivals), rivals.tables.values
    cells = sorted({cell for weights in scan.weights for cell in weights})
    require(len(cells) == 2, "a staircase's terms must rest on two rates")
    units = [math.gcd(*tables[m]) for m, _ in cells]

    def is_possible(*counts: int) -> bool:
        parts = list(zip(cells, units, counts, strict=True))
        return scan.is_possible(
            tuple(sum(own.get(c, 0) * u * n for c, u, n in parts) for own in scan.weights)
        )

    widths = [
        bisect_left(range(min(sum(tables[m]) // unit, 2**60) + 1), True, key=key)
        for (m, _), unit, key in zip(
            cells, units, (lambda n: not is_possible(n, 0), lambda n: not is_possible(0, n)), strict=True
        )
    ]
    if widths[1] < widths[0]:
        cells, units = cells[::-1], units[::-1]
    width, dear = min(widths), sum(tables[cells[1][0]]) + 1
    if not width:
        return
    require(cells[0][1] != cells[1][1], "a constant rule is better than the bound")
    fewest = [0, *[dear] * (width - 1)]
    for sheet in sheets:
        end = len(sheet[0])
        cuts, table, so_far = [end], [fewest], [0] * (end + 1)
        # The sheet is turned round if need be, so that the counted faults lie below the cut-offs.
        for line in [own[::-1] for own in sheet[::-1]] if cells[0][1] else sheet:
            counts, faults = (
                by_cut_off([tables[cells[side][0]][x] // units[side] for x in line], side) for side in (0, 1)
            )
            # A cut-off may as well rise to the next counted case on this line or an earlier one.
            # All such cases below it are faults, since the cut-offs only fall.
            so_far, earlier = list(map(add, so_far, counts)), cuts
            cuts = [c for c in range(bisect_left(so_far, width)) if c == end or so_far[c + 1] > so_far[c]]
            scan.spend(end + width * len(cuts))
            afford(width * len(cuts), dear.bit_length())
            before = list(accumulate(reversed(table), lambda a, b: list(map(min, a, b))))[::-1]
            rows = (before[bisect_left(earlier, cut)] for cut in cuts)
            table = [
                [dear] * counts[cut] + list(map(add, row[: width - counts[cut]], repeat(faults[cut])))
                for cut, row in zip(cuts, rows, strict=True)
            ]
        fewest = list(map(min, zip(*table, strict=True)))
    rival = any(fault < dear and is_possible(count, fault) for count, fault in enumerate(fewest))
    require(not rival, "a scan finds a better rule than the bound")


def by_cut_off(amounts: list[int], decision: int) -> list[int]:
    """For each cut-off on a line, the sum over the points with that decision. From the cut-off on it is 1."""
    before = list(accumulate(amounts, initial=0))
    return [before[-1] - own for own in before] if decision else before


class Scan:
    """The rows are the excesses, the cost's excess over its ceiling, and the pieces of the maxima.

    They are whole numbers over one denominator, and no load is negative. Regions are kept, and no rule is
    dropped for another, only where the layouts do not keep the order by themselves.
    """

    def __init__(self, rivals: Rivals) -> None:
        task, self.tables, self.space = rivals.task, rivals.tables, rivals.space
        outer = rivals.excesses + ([] if rivals.ceiling is None else [plus(rivals.cost, -rivals.ceiling)])
        terms = [canonical(term, task) for term in (*outer, *(p for pieces in task.maxima for p in pieces))]
        shares = [{cell: c / self.tables.totals[cell[0]] for cell, c in t.rates.items()} for t in terms]
        scale = common_step(
            [ONE, *(t.constant for t in terms), *(c for own in shares for c in own.values())]
        ).denominator
        afford(len(terms) * len(task.measures) * len(task.decisions), scale.bit_length())
        self.weights = [{cell: int(c * scale) for cell, c in own.items()} for own in shares]
        self.constants = [int(term.constant * scale) for term in terms]
        self.uses = [
            [(j, c if c.denominator > 1 else c.numerator) for j, c in t.maxima.items()] for t in terms
        ]
        ends = list(accumulate(map(len, task.maxima), initial=len(outer)))
        self.pieces, self.outer = list(map(range, ends, ends[1:])), range(len(outer))
        self.strict_row = len(outer) - 1 if rivals.ceiling is not None and rivals.strict else None
        self.is_plain = [r in self.outer and not uses for r, uses in enumerate(self.uses)]
        self.decisions, self.nothing = range(len(task.decisions)), (0,) * len(terms)
        self.open = [(1 << len(task.decisions)) - 1] * task.points if self.space.is_tied else []
        self.chains, self.steps = (
            self.space.chains() if self.open else [],
            setting("DECIDSL_MAX_SCAN_STEPS", 10**9),
        )

    def include(self, points: set[int]) -> None:
        """Adds the loads of points at which all decisions load the same."""
        masses = [sum(map(table.__getitem__, points)) for table in self.tables.values]
        for r, weights in enumerate(self.weights):
            self.constants[r] += sum(weight * masses[m] for (m, d), weight in weights.items() if d == 0)

    def is_possible(self, loads: Loads) -> bool:
        """Whether a rival can have these loads or greater ones."""
        values: list[Any] = list(map(add, loads, self.constants))
        largest: list[Any] = []
        for rows in (*self.pieces, self.outer):
            for r in rows:
                for j, c in self.uses[r]:
                    values[r] += c * largest[j]
            largest.append(max(values[rows.start : rows.stop], default=0))
        return largest[-1] <= 0 and (self.strict_row is None or values[self.strict_row] < 0)

    def keeps_order(self, region: Region) -> bool:
        self.spend(len(region))
        return all(sorting(self.chains, region))

    def is_beaten(self, loads: Loads, others: list[tuple[Loads, Region]], rows: list[int]) -> bool:
        own = [loads[r] for r in rows]
        for other, _ in () if self.open else reversed(others):
            self.spend(1)
            if all(map(le, map(other.__getitem__, rows), own)):
                return True
        return False

    def undominated(self, options: list[tuple[Loads, Region]], rows: list[int]) -> list[tuple[Loads, Region]]:
        kept: list[tuple[Loads, Region]] = []
        for option in sorted(options, key=lambda option: [option[0][r] for r in rows]):
            if not self.is_beaten(option[0], kept, rows):
                kept.append(option)
        return kept

    def rows_loaded(self, group: Group) -> list[int]:
        present = {
            m for m, table in enumerate(self.tables.values) if any(map(table.__getitem__, group.points))
        }
        return [r for r, weights in enumerate(self.weights) if any(m in present for m, _ in weights)]

    def rules(self, group: Group, is_beaten: Callable[[Loads], bool]) -> Iterator[tuple[Loads, Region]]:
        """Halves the ranges of the cuts. The points whose box is settled bound all the rules of a node."""
        tables = {m: list(map(table.__getitem__, group.points)) for m, table in enumerate(self.tables.values)}
        tables = {m: table for m, table in tables.items() if any(table)}
        weights = [
            [(r, m, own[m, d]) for r, own in enumerate(self.weights) for m in tables if (m, d) in own]
            for d in self.decisions
        ]
        felt = [i for i in range(len(group.points)) if self.open or any(t[i] for t in tables.values())]
        for layout in group.layouts:
            self.spend(LAYOUT_STEPS)
            empty = [dict.fromkeys(tables, 0)] * len(layout.labellings[0]) if layout.labellings else []
            pending = [(layout.ranges, felt, empty, layout.labellings)] if empty else []
            while pending:
                ranges, points, sums, labellings = pending.pop()
                self.spend(len(points) + (len(labellings) + len(sums)) * len(self.nothing))
                members, points = settled(layout, ranges, points)
                sums = [
                    {m: before[m] + sum(map(table.__getitem__, own)) for m, table in tables.items()}
                    for before, own in zip(sums, members, strict=True)
                ]
                by_box = [[self.loads(masses, own) for own in weights] for masses in sums]
                boxes = settled(layout, ranges, felt)[0] if self.open else []
                alive = []
                for labelling in labellings:
                    loads = tuple(map(sum, zip(*map(list.__getitem__, by_box, labelling), strict=True)))
                    if self.is_possible(loads) and not is_beaten(loads):
                        region = self.region(group, boxes, labelling)
                        if self.keeps_order(region):
                            alive.append(labelling)
                            yield from [] if points else [(loads, region)]
                if alive and points:
                    pending += [(half, points, sums, alive) for half in halves(layout, ranges)]

    def loads(self, masses: dict[int, int], weights: list[tuple[int, int, int]]) -> list[int]:
        loads = list(self.nothing)
        for r, m, weight in weights:
            loads[r] += weight * masses[m]
        return loads

    def region(self, group: Group, boxes: list[list[int]], labelling: tuple[int, ...]) -> Region:
        region = self.open.copy()
        for members, d in zip(boxes, labelling, strict=False):
            for i in members:
                region[group.points[i]] = 1 << d
        return region

    def spend(self, steps: int) -> None:
        self.steps -= steps
        if self.steps < 0:
            raise TooLarge("its scan takes too long; to wait for it, raise DECIDSL_MAX_SCAN_STEPS")


def settled(
    layout: Layout, ranges: list[tuple[int, int]], points: list[int]
) -> tuple[list[list[int]], list[int]]:
    """The points in each box, wherever in their ranges the cuts lie; and the other points.

    Along each ranking the sides run from low to high, then `missing`. The last ranking changes fastest.
    """
    boxes, rest = [points], list[int]()
    for first in (cut for cut, follows in enumerate(layout.follows) if not follows):
        ranks, last = layout.ranks[first], first + 1
        while last < len(ranges) and layout.follows[last]:
            last += 1
        parted = []
        for box in boxes:
            above = box
            for low, high in ranges[first:last]:
                parted.append([i for i in above if 0 <= ranks[i] < low])
                rest += [i for i in above if low <= ranks[i] < high]
                above = [i for i in above if ranks[i] >= high]
            parted.append(above)
            if layout.missing[first]:
                parted.append([i for i in box if ranks[i] == MISSING])
        boxes = parted
    return boxes, rest


def halves(layout: Layout, ranges: list[tuple[int, int]]) -> Iterator[list[tuple[int, int]]]:
    """The widest range in two, with the others narrowed so that cuts along the same ranks can rise."""
    cut = max(range(len(ranges)), key=lambda cut: ranges[cut][1] - ranges[cut][0])
    middle = sum(ranges[cut]) // 2
    for half in (ranges[cut][0], middle), (middle + 1, ranges[cut][1]):
        lows, highs = map(list, zip(*ranges[:cut], half, *ranges[cut + 1 :], strict=True))
        later = list(compress(range(len(ranges)), layout.follows))
        for i in later:
            lows[i] = max(lows[i], lows[i - 1])
        for i in reversed(later):
            highs[i - 1] = min(highs[i - 1], highs[i])
        yield list(zip(lows, highs, strict=True))


def cheapest(costs: Costs) -> list[int]:
    return list(map(min, *costs)) if len(costs) > 1 else costs[0]


# Strategy spaces


class Free:
    """Any decision at any point. Every other space is a part of this one."""

    is_tied = False  # whether a scan must check the order, since its layouts do not keep it

    def __init__(self, task: Task, tables: Tables) -> None:
        self.task, self.tables = task, tables

    def chains(self) -> list[list[int]]:
        """Lists of points along which the decision never falls."""
        return []

    def neighbours(self) -> Iterator[tuple[int, int]]:
        return (pair for chain in self.chains() for pair in pairwise(chain))

    def check_member(self, strategy: Strategy) -> None:
        """Rejects a strategy that is not in the space."""

    def rates(self, strategy: Strategy) -> dict[tuple[int, int], Fraction]:
        return rates_of(self.tables, strategy)

    def ends(self, strategy: Strategy) -> Iterator[tuple[int, Fraction, list[int], list[int]]]:
        """Each way to an outcome: its share, the points of X that it stands for, and any counts of draws."""
        for x, choice in enumerate(strategy.choices):
            yield from ((d, chance, [x], []) for d, chance in strategy.lots[choice].items())

    def least_cost(self, costs: Costs) -> int:
        """Pricing: no strategy in the space costs less."""
        return sum(cheapest(costs))

    def sheets(self) -> list[Sheet]:
        """All of X, if two decisions meet in a staircase on each sheet."""
        return []

    def groups(self) -> list[Group]:
        """For a scan. At a point in no group, no term depends on the decision."""
        raise Rejected("strategies of this kind cannot be scanned")


class Ordered(Free):
    """`increasing` and `decreasing`. The shapes build on this, with or without a trend."""

    def __init__(self, task: Task, tables: Tables) -> None:
        super().__init__(task, tables)
        axes = list(task.axes.values())
        self.trends = []
        for axis, increasing in task.order:
            stride = math.prod(map(len, axes[axis + 1 :]))
            along = [i * stride for i, label in enumerate(axes[axis]) if label != "missing"]
            starts = (x for x in range(task.points) if x // stride % len(axes[axis]) == 0)
            self.trends.append([[x + i for i in (along if increasing else along[::-1])] for x in starts])

    def chains(self) -> list[list[int]]:
        return [chain for trend in self.trends for chain in trend]

    def check_member(self, strategy: Strategy) -> None:
        for a, b in {(strategy.choices[a], strategy.choices[b]) for a, b in self.neighbours()}:
            before, after = strategy.lots[a], strategy.lots[b]
            rises = accumulate(after.get(d, 0) - before.get(d, 0) for d in sorted({*before, *after})[::-1])
            require(min(rises) >= 0, "the strategy breaks `increasing` or `decreasing`")

    def least_cost(self, costs: Costs) -> int:
        """Dynamic programming over staircases, or else along the first trend. Flows stand for the others."""
        if sheets := self.sheets():
            return sum(cheapest_staircase(sheet, costs) for sheet in sheets)
        least = cheapest(costs)
        total = sum(least)
        for chain in self.trends[0] if self.trends else []:
            best = [0] * len(costs)  # the cheapest way along the chain so far, by its last decision
            for x in chain:
                best = [before + row[x] for before, row in zip(accumulate(best, min), costs, strict=True)]
            total += min(best) - sum(least[x] for x in chain)
        return total

    def sheets(self) -> list[Sheet]:
        order, labels = dict(self.task.order), list(self.task.axes.values())
        if not len(order) == len(self.task.order) == len(self.task.decisions) == 2:
            return []
        parts = []
        for axis in sorted(order):
            listed = [i for i, label in enumerate(labels[axis]) if label != "missing"][
                :: 1 if order[axis] else -1
            ]
            parts.append(
                [
                    own
                    for own in (listed, [i for i, label in enumerate(labels[axis]) if label == "missing"])
                    if own
                ]
            )
        length = len(labels[max(order)])
        planes = parted(self.task, [axis for axis in range(len(labels)) if axis not in order])
        sheets = (
            [[plane[i * length + j] for j in places] for i in lines]
            for plane in planes
            for lines, places in product(*parts)
        )
        # Counting keeps a table for each line, so the lines are the fewer and longer ones.
        return [transposed(own) if len(own) > len(own[0]) else own for own in sheets]

    def groups(self) -> list[Group]:
        """Each line along the one trend, with a run for each decision."""
        require(len(self.task.order) == 1, "only one trend can be scanned")
        [(axis, increasing)], rising = self.task.order, tuple(range(len(self.task.decisions)))
        ranks = ranks_of(list(self.task.axes.values())[axis])
        top = max(ranks)
        ranks = ranks if increasing else [MISSING if rank == MISSING else top - rank for rank in ranks]
        layout = runs(ranks, [(*rising, d) for d in rising] if MISSING in ranks else [rising])
        others = [other for other in range(len(self.task.axes)) if other != axis]
        return [Group(points, [layout]) for points in parted(self.task, others)]


class Runs(Ordered):
    """`follows likelihoods` where each group has two dimensions: a run of the angle for each decision."""

    def __init__(self, task: Task, tables: Tables, axes: list[int]) -> None:
        super().__init__(task, tables)
        self.is_tied = bool(task.order)
        terms = [*(o.cost for o in task.objectives), *(limit.excess for limit in task.limits)]
        terms += [o.given for o in task.objectives if o.given]
        used = {j for term in terms for j, c in term.maxima.items() if c}
        for j in reversed(range(len(task.maxima))):  # a maximum that nothing uses must add no dimension
            terms += task.maxima[j] * (j in used)
            used |= {
                inner for piece in task.maxima[j] * (j in used) for inner, c in piece.maxima.items() if c
            }
        contrasts = {
            tuple(
                (m, c / tables.totals[m])
                for m in measures
                if (c := rates.get((m, d), 0) - rates.get((m, 0), 0))
            )
            for rates in (term.rates for term in terms)
            for measures in [sorted({m for m, _ in rates})]
            for d in range(len(task.decisions))
        }
        self.planes = [plane(tables, sorted(contrasts), points) for points in parted(task, axes)]

    def check_member(self, strategy: Strategy) -> None:
        super().check_member(strategy)
        for points, ranks, circular in self.planes:
            along = sorted(set(zip(ranks, map(strategy.choices.__getitem__, points), strict=True)))
            made = [d for d, _ in groupby(d for _, d in along)]
            wraps = circular and len(made) > 1 and made[0] == made[-1]
            follows = len(along) == len(set(ranks)) and len(set(made)) == len(made) - wraps
            require(follows, "the strategy does not follow the likelihoods")

    def groups(self) -> list[Group]:
        afford(math.factorial(min(count := len(self.task.decisions), 20)) * count, 0)
        orders = list(permutations(range(count)))
        return [
            Group(points, [runs(ranks, [(*order, *order[:circular]) for order in orders])])
            for points, ranks, circular in self.planes
            if points
        ]


class Cones(Ordered):
    """`follows likelihoods` in more dimensions: the first decision with the least weighted sum."""

    def check_member(self, strategy: Strategy) -> None:
        super().check_member(strategy)
        tables, shares = (
            self.tables,
            {cell: w / self.tables.totals[cell[0]] for cell, w in strategy.weights.items()},
        )
        scale = common_step([ONE, *shares.values()]).denominator
        largest = int(max(map(abs, shares.values()), default=0) * scale) * max(tables.totals, default=1)
        afford(self.task.points * len(self.task.decisions), largest.bit_length())
        costs = [
            weighted_sum(
                self.task.points,
                [(int(w * scale), tables.values[m]) for (m, e), w in shares.items() if e == d],
            )
            for d in range(len(self.task.decisions))
        ]
        for x, own in enumerate(zip(*costs, strict=True)):
            follows = strategy.choices[x] == own.index(min(own)) or not any(
                table[x] for table in tables.values
            )
            require(follows, "the strategy does not follow its weights")

    def groups(self) -> list[Group]:
        return Free.groups(self)


class Cuts(Ordered):
    """`has at most N cuts`, for each labelling of the other observations."""

    def __init__(self, task: Task, tables: Tables, shape: AtMostCuts) -> None:
        super().__init__(task, tables)
        sizes, trends = list(map(len, task.axes.values())), {axis: 1 if up else -1 for axis, up in task.order}
        others = [axis for axis in range(len(sizes)) if all(own.along != axis for own in shape.axes)]
        self.shape, self.parts, axes = shape, parted(task, others), list(task.axes.values())
        self.directions = [own.direction for own in shape.axes]
        self.tops, self.ranks = [], []  # for each axis of the shape; every group has the same ranks
        for number, own in enumerate(shape.axes):
            ranks, stride = ranks_of(own.labels), math.prod(sizes[own.along + 1 :])
            self.tops.append(max(ranks))
            self.ranks.append([ranks[own.positions[x // stride % sizes[own.along]]] for x in self.parts[0]])
            alone = sum(other.along == own.along for other in shape.axes) == 1
            if alone and (own.labels, own.positions) == (axes[own.along], list(range(len(ranks)))):
                self.directions[number] = own.direction or trends.pop(own.along, 0)
        self.is_tied = bool(trends)

    def check_member(self, strategy: Strategy) -> None:
        super().check_member(strategy)
        expect(len(strategy.boxes) == len(self.parts), "each group needs its `boxes`")
        for points, boxes in zip(self.parts, strategy.boxes, strict=True):
            axes = [index(axis, len(self.tops)) for axis, _ in boxes.cuts]
            few = len(axes) <= self.shape.most and boxes.cuts == sorted(set(boxes.cuts))
            require(
                few and all(0 < t <= self.tops[a] for a, t in boxes.cuts),
                "the strategy has other cuts than allowed",
            )
            kinds = self.kinds(axes, ["missing" in own.labels for own in self.shape.axes])
            expect(len(boxes.decisions) == math.prod(sides_of(kinds)), "each box needs one decision")
            require(
                keeps_directions(kinds, boxes.decisions), "the strategy breaks `increasing` or `decreasing`"
            )
            layout = self.layout(axes, kinds, [])
            members = settled(layout, [(t, t) for _, t in boxes.cuts], list(range(len(points))))[0]
            for own, d in zip(members, boxes.decisions, strict=True):
                require(
                    all(strategy.choices[points[i]] == d for i in own), "the strategy is not that of its cuts"
                )

    def groups(self) -> list[Group]:
        return [Group(points, self.layouts()) for points in self.parts]

    def layouts(self) -> Iterator[Layout]:
        cuttable = [axis for axis, top in enumerate(self.tops) if top > 0]
        missing = [MISSING in ranks for ranks in self.ranks]
        for count in range(min(self.shape.most, sum(self.tops[axis] for axis in cuttable)) + 1):
            for axes in combinations_with_replacement(cuttable, count):
                kinds, fits = (
                    self.kinds(list(axes), missing),
                    all(axes.count(a) <= self.tops[a] for a in axes),
                )
                yield self.layout(
                    list(axes), kinds, labellings(kinds, len(self.task.decisions)) if fits else []
                )

    def kinds(self, axes: list[int], missing: list[bool]) -> Kinds:
        return tuple((count, missing[axis], self.directions[axis]) for axis, count in Counter(axes).items())

    def layout(self, axes: list[int], kinds: Kinds, labellings: list[tuple[int, ...]]) -> Layout:
        follows = [cut > 0 and axes[cut - 1] == axis for cut, axis in enumerate(axes)]
        missing = [own for count, own, _ in kinds for _ in range(count)]
        return Layout(
            [self.ranks[a] for a in axes], [(1, self.tops[a]) for a in axes], follows, missing, labellings
        )


class Plans(Free):
    """A *cell* is all that a plan has seen, as one number whose digits add up as it sees more.

    From the lowest, they are its start, a digit for each label or optional axis, and what it has observed.
    A point is its cell, and above that the point before it if the plan remembers its batches.
    """

    form: Repeat | Optionals
    layers: int  # the most moves that a plan makes
    totals: list[int]  # what `chances` are over

    def __init__(self, task: Task, tables: Tables, form: Repeat | Optionals, radices: list[int]) -> None:
        super().__init__(task, tables)
        others = [axis for axis in range(len(task.axes)) if axis not in form.axes]
        self.parts, self.count = parted(task, others), len(task.decisions)
        afford(len(radices), len(radices) * max(radices).bit_length())
        *self.units, self.tally_unit, self.cells = accumulate(radices, mul, initial=len(self.parts))
        self.remembers = isinstance(form, Repeat) and form.sizes is None
        self.root: Open = {}
        self.tally_of: dict[int, int] = {}  # by the highest digit

    def moves(self, point: int, layer: int) -> Sequence[int]:
        """The actions besides the decisions."""
        raise NotImplementedError

    def results(self, action: int) -> tuple[list[int], list[int]]:
        """What each result of a move adds to the cell, and in how many orders it can come about."""
        raise NotImplementedError

    def chances(self, cell: int, factors: dict[int, int], later: dict[int, list[int]]) -> list[int]:
        """Of any one path to the cell, for these measures and times their factors. `later` may hold some."""
        raise NotImplementedError

    def read_point(self, data: Any) -> Seen:
        raise NotImplementedError

    def point(self, seen: Seen) -> int:
        raise NotImplementedError

    def layer(self, seen: Seen) -> int:
        raise NotImplementedError

    def sorting_a_look(self, region: Open, seen: Seen) -> Open:
        return region

    def open_at(self, region: Open, point: int, layer: int) -> list[int]:
        return region[point] if point in region else [*range(self.count), *self.moves(point, layer)]

    def after(self, point: int, action: int) -> Iterator[int]:
        base = (point + 1) * self.cells + point % self.cells if self.remembers else point
        return map(base.__add__, self.results(action)[0])

    def induction(self, term: Term, region: Open) -> Fraction:
        """Rule 11. The least value of a term's linear part, over the plans in the region."""
        shares = {cell: c / self.totals[cell[0]] for cell, c in term.rates.items() if c}
        units = {
            m: common_step([c for (own, _), c in shares.items() if own == m]) for m in {m for m, _ in shares}
        }
        scale = common_step([ONE, *units.values()]).denominator
        factors = {m: int(unit * scale) for m, unit in units.items()}
        weights = [
            [int(shares.get((m, o), 0) / unit) for m, unit in units.items()]
            for o in range(self.task.outcomes)
        ]
        bits = max((f * self.totals[m] for m, f in factors.items()), default=0).bit_length()
        bits += max((abs(w) for row in weights for w in row), default=0).bit_length()
        layers, going = self.reachable(region)
        values: dict[int, int] = {}
        chances: dict[int, list[int]] = {}
        for points, moves in zip(reversed(layers), reversed(going), strict=True):
            cells, later, costs = {point % self.cells for point in points}, values, {}
            afford(len(cells) * (len(factors) + self.count) + len(moves), bits)
            chances = {cell: self.chances(cell, factors, chances) for cell in cells}
            for cell, own in chances.items():
                first = self.tally_of.get(cell // self.tally_unit, 0) * self.count
                costs[cell] = [sum(map(mul, row, own)) for row in weights[first : first + self.count]]
            least = {cell: min(own) for cell, own in costs.items()}
            values = {point: least[point % self.cells] for point in points}
            for point, actions in moves.items():
                stops = [costs[point % self.cells][d] for d in region.get(point, ()) if d < self.count]
                sums = [
                    sum(map(mul, self.results(a)[1], map(later.__getitem__, self.after(point, a))))
                    for a in actions
                ]
                values[point] = min(sums + (stops if point in region else [values[point]]))
        return term.constant + Fraction(sum(values.values()), scale)

    def reachable(self, region: Open) -> tuple[list[set[int]], list[dict[int, Sequence[int]]]]:
        """The points of each layer; and the open moves of those that have any, or have lost any action."""
        layers, going, held = [set(range(len(self.parts)))], list[dict[int, Sequence[int]]](), 0
        while points := layers[-1]:
            layer, reached = len(going), set[int]()
            moves = {point: self.moves(point, layer) for point in points} if layer < self.layers else {}
            moves |= {
                point: [a for a in region[point] if a >= self.count] for point in points & region.keys()
            }
            for point, actions in moves.items():
                for action in actions:
                    reached.update(self.after(point, action))
                if len(reached) > 1_000_000:
                    afford(held + 4 * len(reached), point.bit_length())
            afford(held := held + 4 * len(reached), max(points).bit_length())
            layers.append(reached)
            going.append(moves)
        return layers[:-1], going

    def rates(self, strategy: Strategy) -> dict[tuple[int, int], Fraction]:
        every, rates = dict.fromkeys(range(len(self.totals)), 1), dict[tuple[int, int], Fraction]()
        for stops, scale in self.stops(strategy):
            sums = Counter[tuple[int, int]]()
            for outcome, cell, paths in stops:
                for m, chance in enumerate(self.chances(cell, every, {})):
                    sums[m, outcome] += paths * chance
            afford(len(sums) + len(rates), scale.bit_length() + max(self.totals, default=0).bit_length())
            for (m, outcome), top in sums.items():
                rates[m, outcome] = rates.get((m, outcome), ZERO) + Fraction(top, scale * self.totals[m])
        return rates

    def ends(self, strategy: Strategy) -> Iterator[tuple[int, Fraction, list[int], list[int]]]:
        for stops, scale in self.stops(strategy):
            for outcome, cell, paths in stops:
                yield outcome, Fraction(paths, scale), *self.seen_at(cell)

    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        """The points of X that agree with the cell, and its count of each where an axis is repeated."""
        raise NotImplementedError

    def stops(self, strategy: Strategy) -> Iterator[tuple[list[tuple[int, int, int]], int]]:
        """By layer: outcomes, cells and the paths that stop so, over a scale that grows with the lots."""
        steps = {self.point(seen): lot for seen, lot in strategy.steps.items()}
        paths, scale, layer = dict.fromkeys(range(len(self.parts)), 1), 1, 0
        while paths:
            require(paths.keys() <= steps.keys(), "the plan has no step for a point that it can reach")
            parts = [
                (x, a, n * p if p != 1 else n) for x, n in paths.items() for a, p in steps.pop(x).items()
            ]
            scale *= (
                factor := common_step([ONE, *(n for *_, n in parts if isinstance(n, Fraction))]).denominator
            )
            afford(len(parts), scale.bit_length() + max(self.totals, default=0).bit_length())
            paths, stops = {}, []
            for point, action, share in parts:
                require(
                    action in self.open_at(self.root, point, layer), "the plan takes a step that it may not"
                )
                whole, cell = int(share * factor), point % self.cells
                if action < self.count:
                    stops.append((self.tally_of[cell // self.tally_unit] * self.count + action, cell, whole))
                    continue
                for child, orders in zip(self.after(point, action), self.results(action)[1], strict=True):
                    paths[child] = paths.get(child, 0) + whole * orders
                require(len(paths) <= len(steps), "the plan has no step for a point that it can reach")
            yield stops, scale
            layer += 1
        require(not steps, "the plan has a step for a point that it cannot reach")


class Draws(Plans):
    """`repeat`. The digits are the count of each label, and the number of draws."""

    form: Repeat

    def __init__(self, task: Task, tables: Tables, form: Repeat) -> None:
        labels = len(list(task.axes.values())[form.axis])
        super().__init__(task, tables, form, [form.most + 1] * (labels + 1))
        self.form, self.layers, self.known = form, form.batches, dict[int, tuple[list[int], list[int]]]()
        self.tally_of = {size: t for t, (size,) in enumerate(form.tallies)}
        self.fixed = [[self.count + bisect_left(form.moves, size)] for size in form.sizes or ()]
        self.root = dict.fromkeys(range(len(self.parts)), self.fixed[0]) if form.forced else {}
        # A start has the chance `masses / total`, and each draw after it `draws / common`.
        rows = [[[table[x] for x in part] for part in self.parts] for table in tables.values]
        self.masses = [list(map(sum, own)) for own in rows]
        rows = [[[n // unit for n in row] for row in own for unit in [math.gcd(*row) or 1]] for own in rows]
        self.common = [common_step([Fraction(1, sum(row) or 1) for row in own]).denominator for own in rows]
        self.draws = [
            [[n * (common // (sum(row) or 1)) for n in row] for row in own]
            for own, common in zip(rows, self.common, strict=True)
        ]
        afford(1000 * len(rows), form.most * max(self.common, default=1).bit_length())
        self.totals = [total * n**form.most for total, n in zip(tables.totals, self.common, strict=True)]

    def moves(self, point: int, layer: int) -> Sequence[int]:
        if layer >= self.layers:
            return ()
        left = self.form.most - point % self.cells // self.tally_unit
        return self.fixed[layer] if self.fixed else range(self.count, self.count + left)

    def results(self, action: int) -> tuple[list[int], list[int]]:
        if action not in self.known:
            size = self.form.moves[action - self.count]
            found = [(size, size * self.tally_unit, 1)]  # the draws left over, the digits so far, the orders
            for unit in self.units[:-1]:
                afford(3 * sum(left + 1 for left, _, _ in found), size * len(self.units).bit_length())
                found = [
                    (left - count, digits + count * unit, orders * ways)
                    for left, digits, orders in found
                    for count, ways in enumerate(binomials(left))
                ]
            self.known[action] = [n + left * self.units[-1] for left, n, _ in found], [n for *_, n in found]
        return self.known[action]

    def chances(self, cell: int, factors: dict[int, int], later: dict[int, list[int]]) -> list[int]:
        size, start = cell // self.tally_unit, cell % len(self.parts)
        nexts = [later.get(cell + self.tally_unit + unit) for unit in self.units] if later else [None]
        if None not in nexts:  # the next draw has some label
            return list(map(sum, zip(*nexts, strict=True)))
        counts = [cell // unit % (self.form.most + 1) for unit in self.units]
        return [
            math.prod(map(pow, self.draws[m][start], counts))
            * (self.common[m] ** (self.form.most - size) * self.masses[m][start] * factor)
            for m, factor in factors.items()
        ]

    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        return self.parts[cell % len(self.parts)], [
            cell // unit % (self.form.most + 1) for unit in self.units
        ]

    def read_point(self, data: Any) -> Seen:
        expect(len(data) > 0, "a point needs its start")
        blocks = tuple(
            tuple(index(n, self.form.most + 1) for n in row_of(b, len(self.units))) for b in data[1:]
        )
        sizes = list(map(sum, blocks))
        fits = len(blocks) <= (self.layers if self.remembers else 1) and all(sizes)
        expect(fits and (not blocks or sum(sizes) in self.tally_of), "a point is none of the plan's")
        return index(data[0], len(self.parts)), blocks

    def point(self, seen: Seen) -> int:
        point = cell = seen[0]
        for counts in seen[1]:
            cell += sum(map(mul, counts, self.units)) + sum(counts) * self.tally_unit
            point = (point + 1) * self.cells * self.remembers + cell
        return point

    def layer(self, seen: Seen) -> int:
        if self.remembers or not seen[1]:
            return len(seen[1])
        return self.tally_of[sum(seen[1][0])] + self.form.forced

    def check_member(self, strategy: Strategy) -> None:
        looks: dict[Any, list[tuple[int, list[int]]]] = {}
        for (start, blocks), lot in strategy.steps.items() if self.task.order else ():
            if blocks:
                looks.setdefault((start, blocks[:-1], sum(blocks[-1])), []).append((blocks[-1][1], list(lot)))
        for look in looks.values():
            kept = self.rising([actions for _, actions in sorted(look)])
            require(all(kept), "the strategy breaks `increasing` or `decreasing`")

    def sorting_a_look(self, region: Open, seen: Seen) -> Open:
        """Rule 12."""
        start, blocks = seen
        if not self.task.order or not blocks:
            return region
        size, layer = sum(blocks[-1]), self.layer(seen)
        points = [self.point((start, (*blocks[:-1], (size - count, count)))) for count in range(size + 1)]
        kept = self.rising([self.open_at(region, point, layer) for point in points])
        require(all(kept), "a side of a split has no action")
        return region | dict(zip(points, kept, strict=True))

    def rising(self, line: list[list[int]]) -> list[list[int]]:
        """Of the actions at each point of a look, those that some line in order can take."""
        kept, sign = [set[int]() for _ in line], 1 if self.task.order[0][1] else -1
        for level in range(1, max(self.count, 2)):  # moves lie between this decision and the one before
            ranks = [{a: sign * (2 * a if a < self.count else 2 * level - 1) for a in own} for own in line]
            lowest = list(never_falling([own.values() for own in ranks]))
            highest = list(never_falling([[-r for r in own.values()] for own in reversed(ranks)]))[::-1]
            for found, own, low, high in zip(kept, ranks, lowest, highest, strict=True):
                found.update(a for a, rank in own.items() if low <= rank <= -high)
        return list(map(sorted, kept))


class Tests(Plans):
    """`optional`. The digits are each axis's label from 1, or 0 while it is not seen, and a bit for each."""

    form: Optionals

    def __init__(self, task: Task, tables: Tables, form: Optionals) -> None:
        self.lengths = [len(list(task.axes.values())[axis]) for axis in form.axes]
        super().__init__(task, tables, form, [*(n + 1 for n in self.lengths), 2 ** len(form.axes)])
        self.form, self.layers, self.totals = form, len(form.axes), tables.totals
        self.tally_of = {sum(bit << i for i, bit in enumerate(own)): t for t, own in enumerate(form.tallies)}
        afford(self.tally_unit * (len(self.totals) + 4), max(self.totals, default=0).bit_length())
        self.added = [
            [(label + 1) * unit + (self.tally_unit << i) for label in range(length)]
            for i, (unit, length) in enumerate(zip(self.units, self.lengths, strict=True))
        ]
        self.masses = {
            start + sum(digits): [table[x] for table in tables.values]
            for start, part in enumerate(self.parts)
            for x, digits in zip(part, product(*self.added), strict=True)
        }
        for unit, length, own in zip(self.units, self.lengths, self.added, strict=True):
            for cell in [cell - own[0] for cell in self.masses if cell // unit % (length + 1) == 1]:
                self.masses[cell] = list(map(sum, zip(*(self.masses[cell + n] for n in own), strict=True)))

    def moves(self, point: int, layer: int) -> Sequence[int]:
        seen, waits = point // self.tally_unit, enumerate(self.form.after)
        return [self.count + i for i, own in waits if not seen >> i & 1 and all(seen >> b & 1 for b in own)]

    def results(self, action: int) -> tuple[list[int], list[int]]:
        return self.added[action - self.count], [1] * self.lengths[action - self.count]

    def chances(self, cell: int, factors: dict[int, int], later: dict[int, list[int]]) -> list[int]:
        return [self.masses[cell][m] * factor for m, factor in factors.items()]

    def seen_at(self, cell: int) -> tuple[list[int], list[int]]:
        digits = [cell // unit % (length + 1) for unit, length in zip(self.units, self.lengths, strict=True)]
        labellings = product(*(range(1, length + 1) for length in self.lengths))
        agree = (all(a in (0, b) for a, b in zip(digits, own, strict=True)) for own in labellings)
        return list(compress(self.parts[cell % len(self.parts)], agree)), []

    def read_point(self, data: Any) -> Seen:
        start, labels = row_of(data, 2)
        pairs = zip(row_of(labels, len(self.lengths)), self.lengths, strict=True)
        return index(start, len(self.parts)), (tuple(-1 if a is None else index(a, n) for a, n in pairs),)

    def point(self, seen: Seen) -> int:
        return seen[0] + sum(
            own[label] for own, label in zip(self.added, seen[1][0], strict=True) if label >= 0
        )

    def layer(self, seen: Seen) -> int:
        return sum(label >= 0 for label in seen[1][0])


def plans_of(task: Task, tables: Tables) -> Plans:
    assert task.plan
    return Draws(task, tables, task.plan) if isinstance(task.plan, Repeat) else Tests(task, tables, task.plan)


def binomials(n: int) -> Iterator[int]:
    return accumulate(range(n), lambda before, k: before * (n - k) // (k + 1), initial=1)


def never_falling(ranks: Iterable[Iterable[int]]) -> Iterator[float]:
    """The lowest rank that a line which never falls can have at each point."""
    lowest = -math.inf
    for own in ranks:
        yield (lowest := min((rank for rank in own if rank >= lowest), default=math.inf))


def space_of(task: Task, tables: Tables) -> Free:
    if task.plan:
        return plans_of(task, tables)
    match task.shape:
        case AtMostCuts():
            return Cuts(task, tables, task.shape)
        case Likelihoods(groups):
            return Cones(task, tables) if groups is None else Runs(task, tables, groups)
    return Ordered(task, tables) if task.order else Free(task, tables)


def cheapest_staircase(sheet: Sheet, costs: Costs) -> int:
    best = [0] * (len(sheet[0]) + 1)  # by the cut-off on the last line so far, which can only move down
    for line in sheet:
        own = map(add, *(by_cut_off([costs[d][x] for x in line], d) for d in (0, 1)))
        best = list(map(add, list(accumulate(reversed(best), min))[::-1], own))
    return min(best)


def parted(task: Task, axes: list[int]) -> list[list[int]]:
    """The points that have each labelling of these axes."""
    parts = [[0]]
    for axis, labels in enumerate(task.axes.values()):
        count = len(labels)
        if axis in axes:
            parts = [[x * count + i for x in part] for part in parts for i in range(count)]
        else:
            parts = [[x * count + i for x in part for i in range(count)] for part in parts]
    return parts


def ranks_of(labels: list[str]) -> list[int]:
    counted = accumulate(label != "missing" for label in labels)
    return [
        MISSING if label == "missing" else count - 1 for label, count in zip(labels, counted, strict=True)
    ]


def runs(ranks: list[int], labellings: list[tuple[int, ...]]) -> Layout:
    """A run of the ranks for each decision of a labelling, and then `missing`. Any run may be empty."""
    missing = MISSING in ranks
    cuts = len(labellings[0]) - 1 - missing
    require(cuts > 0, "one decision leaves nothing to scan")
    follows = [cut > 0 for cut in range(cuts)]
    return Layout([ranks] * cuts, [(0, max(ranks) + 1)] * cuts, follows, [missing] * cuts, labellings)


def plane(tables: Tables, contrasts: list[Any], points: list[int]) -> tuple[list[int], list[int], bool]:
    """The points at which some contrast is not 0, their ranks by angle, and whether they surround 0."""
    echelon: list[tuple[int, list[int]]] = []
    for contrast in contrasts:
        unit = common_step([c for _, c in contrast]) or ONE
        row = weighted_sum(
            len(points), [(int(c / unit), [tables.values[m][x] for x in points]) for m, c in contrast]
        )
        for pivot, other in echelon:
            row = weighted_sum(len(row), [(other[pivot], row), (-row[pivot], other)]) if row[pivot] else row
        if any(row):
            require(len(echelon) < 2, "a group has more than two dimensions")
            echelon.append((next(i for i, value in enumerate(row) if value), row))
    across, up, *_ = [row for _, row in echelon] + [[0] * len(points)] * 2
    felt = [(x, u, v, abs(u) + abs(v)) for x, u, v in zip(points, across, up, strict=True) if u or v]
    # A measure of the angle that rises by 4 in a turn, with enough bits to keep unequal ones apart.
    bits = 2 * max((size for *_, size in felt), default=0).bit_length() + 2
    keys = [((v if u >= 0 else 2 * size - v) << bits) // size for _, u, v, size in felt]
    angles = sorted(set(keys))
    gaps = [
        i
        for i, (a, b) in enumerate(pairwise([*angles, *(a + (4 << bits) for a in angles[:1])]))
        if b - a >= 2 << bits
    ]
    start = gaps[-1] + 1 if gaps else 0
    ranks = {angle: (i - start) % len(angles) for i, angle in enumerate(angles)}
    return [x for x, *_ in felt], list(map(ranks.__getitem__, keys)), not gaps


def sides_of(kinds: Kinds) -> list[int]:
    return [count + 1 + missing for count, missing, _ in kinds]


def steps_across(kinds: Kinds, decisions: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """For each two boxes side by side: the axis, the lower side, and how far the decision rises."""
    sides = sides_of(kinds)
    for axis, count in enumerate(sides):
        stride = math.prod(sides[axis + 1 :])
        for box in range(len(decisions)):
            if (side := box // stride % count) < count - 1:
                yield axis, side, decisions[box + stride] - decisions[box]


def keeps_directions(kinds: Kinds, decisions: Sequence[int]) -> bool:
    return all(
        side == kinds[a][0] or kinds[a][2] * rise >= 0 for a, side, rise in steps_across(kinds, decisions)
    )


@cache
def labellings(kinds: Kinds, decisions: int) -> list[tuple[int, ...]]:
    """Those that keep the directions and need every cut; the others are rules of fewer cuts."""
    boxes = math.prod(sides_of(kinds))
    expect(
        max(decisions, 2) ** min(boxes, 64) * boxes <= MOST_LABELS,
        "its boxes have too many labellings to scan",
    )
    found = []
    for own in product(range(decisions), repeat=boxes):
        used = {(axis, side) for axis, side, rise in steps_across(kinds, own) if rise}
        used |= {(axis, 0) for axis, side in used if kinds[axis][0] == 1}  # it may only set `missing` apart
        needed = all((axis, side) in used for axis, kind in enumerate(kinds) for side in range(kind[0]))
        found += [own] * (needed and keeps_directions(kinds, own))
    return found


# Continuous ranges


class Work:
    """Counts the steps of a long check."""

    def __init__(self, steps: int | None = None) -> None:
        self.steps = setting("DECIDSL_MAX_SCAN_STEPS", 10**9) if steps is None else steps

    def spend(self, steps: int, bits: int = 0) -> None:
        self.steps -= steps * (1 + bits // 3000) + (bits // 3000) ** 2
        if self.steps < 0:
            raise TooLarge("its ranges take too long; to wait for them, raise DECIDSL_MAX_SCAN_STEPS")


@dataclass(frozen=True)
class Polynomial:
    """Σ tops[i, j] · first^i · second^j / bottom"""

    tops: Powers
    bottom: int = 1

    @staticmethod
    def of(coefficients: dict[tuple[int, int], Fraction]) -> "Polynomial":
        bottom = common_step([ONE, *coefficients.values()]).denominator
        return Polynomial({powers: int(c * bottom) for powers, c in coefficients.items() if c}, bottom)

    @cached_property
    def bits(self) -> int:
        return max(map(int.bit_length, [self.bottom, *self.tops.values()]))


class Polynomials:
    """Works out the functions that are polynomials, given the two variables as such."""

    def __init__(self, ranges: Ranges, variables: list[Polynomial], work: Work) -> None:
        self.ranges, self.work = ranges, work
        self.variables = dict(zip(("first", "second"), variables, strict=True))
        self.powers: dict[int, list[Polynomial]] = {}

    def of(self, function: Function) -> Polynomial:
        """By Horner's rule: a factor that terms share is multiplied in once."""

        def total(terms: list[tuple[tuple[tuple[int, int], ...], Fraction]], depth: int) -> Polynomial:
            return self.sum(
                self.times(self.power(*first[0]), total(list(own), depth + 1))
                if first
                else Polynomial({(0, 0): (c := next(own)[1]).numerator}, c.denominator)
                for first, own in groupby(terms, lambda term: term[0][depth : depth + 1])
            )

        return total(sorted(function.items()), 0)

    def power(self, atom: int, exponent: int) -> Polynomial:
        if atom not in self.powers:
            name, operands = self.ranges.atoms[atom]
            self.powers[atom] = [self.of(operands[0]) if operands else self.variables[name]]
        return self.raised(self.powers[atom], exponent)

    def raised(self, known: list[Polynomial], exponent: int) -> Polynomial:
        """`known` holds the powers from the first up, and grows."""
        while len(known) < exponent:
            known.append(self.times(known[-1], known[0]))
            afford(len(known) * len(known[-1].tops) // 2, known[-1].bits)
        return known[exponent - 1] if exponent else Polynomial({(0, 0): 1})

    def times(self, left: Polynomial, right: Polynomial) -> Polynomial:
        self.work.spend(3 * len(left.tops) * len(right.tops) + 30, left.bits + right.bits)
        tops: Powers = {}
        for (i, j), a in left.tops.items():
            for (k, m), b in right.tops.items():
                tops[i + k, j + m] = tops.get((i + k, j + m), 0) + a * b
            if len(tops) > 100_000:
                afford(len(tops), left.bits + right.bits)
        return Polynomial(tops, left.bottom * right.bottom)

    def sum(self, parts: Iterable[Polynomial]) -> Polynomial:
        tops, bottom = Counter[tuple[int, int]](), 1
        for part in parts:
            if (factor := part.bottom // math.gcd(bottom, part.bottom)) > 1:
                tops, bottom = (
                    Counter({powers: top * factor for powers, top in tops.items()}),
                    bottom * factor,
                )
            self.work.spend(len(part.tops) + len(tops) * (factor > 1) + 30, part.bits + bottom.bit_length())
            scale = bottom // part.bottom
            tops.update(
                part.tops if scale == 1 else {powers: top * scale for powers, top in part.tops.items()}
            )
        return Polynomial({powers: top for powers, top in tops.items() if top}, bottom)

    def substituted(self, polynomial: Polynomial, first: Polynomial, second: Polynomial) -> Polynomial:
        result, powers = Polynomial({}), [second]
        rows = {i: list(own) for i, own in groupby(sorted(polynomial.tops.items()), lambda term: term[0][0])}
        for i in range(max(rows, default=0), -1, -1):
            terms = (
                self.times(self.raised(powers, j), Polynomial({(0, 0): n})) for (_, j), n in rows.get(i, ())
            )
            result = self.sum([self.times(result, first), *terms])
        return Polynomial(result.tops, result.bottom * polynomial.bottom)


def polynomial_values(ranges: Ranges, work: Work, at: Values) -> Callable[[Function], Fraction]:
    numbers = Polynomials(ranges, [Polynomial.of({(0, 0): value}) for value in at], work)

    def product_of(coefficient: Fraction, term: tuple[tuple[int, int], ...]) -> Fraction:
        factors = [numbers.power(*own) for own in term]
        work.spend(30, sum(own.bits for own in factors))
        top, bottom = (
            math.prod(own.tops.get((0, 0), 0) for own in factors),
            math.prod(own.bottom for own in factors),
        )
        return Fraction(top * coefficient.numerator, bottom * coefficient.denominator)

    return lambda function: added(product_of(c, term) for term, c in function.items())


def check_listed(
    task: Task,
    tables: Tables,
    j: int,
    values: Callable[[Values], Callable[[Function], Fraction]],
    digits: int = 0,
) -> None:
    """Rule 13. Each listed piece is one of the range's at its value; with `digits`, as far as those tell."""
    own = task.ranges.maxima[j]
    measures = cache(
        lambda m: cells_of(task, [Fraction(n, tables.totals[m]) for n in tables.values[m]], [], digits)
    )

    def cells_at(value: Callable[[Function], Fraction], table: int) -> dict[Any, Fraction]:
        entries, draws = task.ranges.tables[table]
        return cells_of(task, list(map(value, entries)), list(map(value, draws)), digits)

    for at, listed in groupby(
        sorted(range(len(own.listed)), key=own.listed.__getitem__), own.listed.__getitem__
    ):
        value = values(at)
        cells = cache(partial(cells_at, value))
        allowed = [
            costs_of(task, value(piece.constant), {cell: value(f) for cell, f in piece.rates.items()}, cells)
            for piece in own.pieces
            if lies_within(piece.corners, at)
        ]
        for term in map(task.maxima[j].__getitem__, listed):
            costs = costs_of(task, term.constant, term.rates, measures)
            alike = any(costs == other or (digits and are_near(costs, other, digits)) for other in allowed)
            require(alike and not term.maxima, "a listed piece of a maximum is none of its range's")


def cells_of(task: Task, entries: list[Fraction], draws: list[Fraction], digits: int) -> dict[Any, Fraction]:
    """A table's mass, by what fixes the chances of the outcomes: a point, or a start and its draws."""
    if not isinstance(task.plan, Repeat):
        return {x: mass for x, mass in enumerate(entries) if mass}
    cells = {}
    for part in parted(task, [axis for axis in range(len(task.axes)) if axis != task.plan.axis]):
        if mass := entries[part[0]] if draws else added(entries[x] for x in part):
            chances = [draws[x] if draws else entries[x] / mass for x in part]
            cells[part[0], *(round(p, digits) if digits else p for p in chances)] = mass
    return cells


def costs_of(
    task: Task,
    constant: Fraction,
    rates: dict[tuple[int, int], Fraction],
    cells: Callable[[int], dict[Any, Fraction]],
) -> dict[Any, Fraction]:
    """The same for two terms just if they are equal for every strategy: the first outcome costs nothing."""
    costs: dict[Any, Fraction] = {None: constant}
    for table in {table for table, _ in rates}:
        first, *others = (rates.get((table, outcome), ZERO) for outcome in range(task.outcomes))
        weights = [(outcome, weight - first) for outcome, weight in enumerate(others) if weight != first]
        afford(len(costs) + len(weights) * len(cells(table)), 1000)
        costs[None] += first and first * added(cells(table).values())
        for (outcome, weight), (cell, mass) in product(weights, cells(table).items()):
            costs[outcome, cell] = added([costs.get((outcome, cell), ZERO), weight * mass])
    return {key: cost for key, cost in costs.items() if cost}


def are_near(costs: dict[Any, Fraction], other: dict[Any, Fraction], digits: int) -> bool:
    apart = sum(abs(costs.get(key, ZERO) - other.get(key, ZERO)) for key in {*costs, *other})
    return bool(apart * 10**digits <= 1 + sum(map(abs, other.values())))


def lies_within(corners: list[Values], at: Values) -> bool:
    spanned = all(min(own) <= value <= max(own) for value, *own in zip(at, *corners, strict=True))
    edges = pairwise([*corners, corners[0]])
    return spanned and all((b[0] - a[0]) * (at[1] - a[1]) >= (b[1] - a[1]) * (at[0] - a[0]) for a, b in edges)


def check_worst(task: Task, space: Free, strategy: Strategy, j: int) -> None:
    """Rule 14. At no value is a piece of the range above the bound that is claimed."""
    worst, work = strategy.worst[j], Work()
    polynomials = Polynomials(task.ranges, [Polynomial({(1, 0): 1}), Polynomial({(0, 1): 1})], work)
    ends: dict[int, list[tuple[Fraction, list[int], list[int]]]] = {}
    for outcome, share, points, counts in space.ends(strategy):
        ends.setdefault(outcome, []).append((share, points, counts))
    powers = cache(lambda t, x: [polynomials.of(task.ranges.tables[t][1][x])])

    @cache
    def rate(t: int, outcome: int) -> Polynomial:
        entries, terms, parts = task.ranges.tables[t][0], Function(), []
        for share, points, counts in ends.get(outcome, ()):
            own = terms if not counts else Function()
            for term, c in (item for x in points[: 1 if counts else None] for item in entries[x].items()):
                own[term] = added([own.get(term, ZERO), share * c])
            if counts:
                factors = (polynomials.raised(powers(t, x), n) for x, n in zip(points, counts, strict=True))
                parts.append(reduce(polynomials.times, factors, polynomials.of(own)))
        return polynomials.sum([polynomials.of(terms), *parts])

    curve = 0
    for piece in task.ranges.maxima[j].pieces:
        parts = (polynomials.times(polynomials.of(f), rate(*cell)) for cell, f in piece.rates.items())
        excess = polynomials.sum(
            [polynomials.of(piece.constant), *parts, Polynomial.of({(0, 0): -worst.bound})]
        )
        for patch in patches(piece.corners):
            room = {powers: -top for powers, top in polynomials.substituted(excess, *patch).tops.items()}
            for _ in range(2 * (curve in worst.squares)):
                room = divided(room, worst.squares[curve], work)
            proven = never_below_zero(room, work)
            require(
                proven,
                f"the strategy's worst case over {' and '.join(task.ranges.maxima[j].axes)} is not proven",
            )
            curve += 1


def patches(corners: list[Values]) -> Iterator[list[Polynomial]]:
    """Maps of the unit square that cover the corners: a segment, a parallelogram, or a fan of triangles."""

    def patch(along: Values, across: Values, twist: Values) -> list[Polynomial]:
        sides = zip(corners[0], along, across, twist, strict=True)
        return [
            Polynomial.of({(0, 0): a, (1, 0): b - a, (0, 1): c - a, (1, 1): d - b}) for a, b, c, d in sides
        ]

    if len(corners) < 3:
        yield patch(corners[-1], corners[0], corners[-1])
    elif len(corners) == 4 and all(a + c == b + d for a, b, c, d in zip(*corners, strict=True)):
        yield patch(corners[1], corners[3], corners[1])
    else:
        yield from (patch(a, corners[0], b) for a, b in pairwise(corners[1:]))


def divided(tops: Powers, divisor: list[int], work: Work) -> Powers:
    """The quotient of two polynomials in the first variable, which must leave nothing over."""
    require(not any(j for _, j in tops), "only a curve on a line can have a square factor")
    rest, quotient = [tops.get((i, 0), 0) for i in range(max(tops, default=(0, 0))[0] + 1)], {}
    for i in reversed(range(len(rest) - len(divisor) + 1)):
        quotient[i, 0] = factor = rest[i + len(divisor) - 1] // divisor[-1]
        work.spend(len(divisor), factor.bit_length())
        rest[i : i + len(divisor)] = [n - factor * c for n, c in zip(rest[i:], divisor, strict=False)]
    require(not any(rest), "a square factor does not divide its curve")
    return quotient


def bernstein(tops: Powers) -> tuple[list[list[int]], int]:
    """A polynomial's Bernstein coefficients on the unit square, times the number that is returned too."""
    degrees = [max(own) for own in zip((0, 0), *(powers for powers, top in tops.items() if top), strict=True)]
    afford(
        (degrees[0] + 1) * (degrees[1] + 1), max(map(int.bit_length, [0, *tops.values()])) + 4 * sum(degrees)
    )
    rows, scale = [[tops.get((i, j), 0) for j in range(degrees[1] + 1)] for i in range(degrees[0] + 1)], 1
    for n in degrees:
        scale *= (common := math.lcm(*binomials(n)))
        rows = [[top * (common // ways) for top in row] for row, ways in zip(rows, binomials(n), strict=True)]
        rows = transposed(casteljau(rows)[0])
    return rows, scale


def casteljau(rows: list[list[int]]) -> tuple[list[list[int]], list[list[int]]]:
    """Adds neighbouring rows until one is left. Returns the first and the last row of each round."""
    if len(rows[0]) == 1:  # the same, with fewer lists
        line, firsts, lasts = [row[0] for row in rows], [], []
        while line:
            firsts.append(line[:1])
            lasts.append(line[-1:])
            line = list(map(add, line, line[1:]))
        return firsts, lasts
    rounds = accumulate(
        rows[1:], lambda own, _: [list(map(add, *pair)) for pair in pairwise(own)], initial=rows
    )
    ends = [(own[0], own[-1]) for own in rounds]
    return [first for first, _ in ends], [last for _, last in ends]


def transposed(rows: list[list[int]]) -> list[list[int]]:
    return list(map(list, zip(*rows, strict=True)))


def never_below_zero(tops: Powers, work: Work) -> bool:
    """Halves the unit square until no part has a Bernstein coefficient below 0. False if that fails."""
    sides = [1 + max(own) for own in zip((0, 0), *tops, strict=True)]
    work.spend(steps := math.prod(sides) * sum(sides) // 2, max(map(int.bit_length, [0, *tops.values()])))
    unit = math.gcd(*tops.values()) or 1
    pending = [(bernstein({powers: top // unit for powers, top in tops.items()})[0], 0)]
    while pending:
        rows, depth = pending.pop()
        least, i = min((min(row), i) for i, row in enumerate(rows))
        if least >= 0:
            continue
        if min(rows[0][0], rows[0][-1], rows[-1][0], rows[-1][-1]) < 0 or depth > MOST_HALVINGS:
            return False
        # Rounding down is sound, and keeps the numbers from growing with every halving.
        if (surplus := max(max(map(int.bit_length, row)) for row in rows) - KEPT_BITS) > 0:
            rows, least = [[top >> surplus for top in row] for row in rows], least >> surplus
        work.spend(steps + 100)
        afford(len(pending) * math.prod(sides), KEPT_BITS)
        j = rows[i].index(least)
        if bend(rows[i], j) > bend([row[j] for row in rows], i):
            rows = transposed(rows)
        for half in casteljau(rows):
            pending.append(
                ([[top << len(rows) - 1 - k for top in row] for k, row in enumerate(half)], depth + 1)
            )
    return True


def bend(line: list[int], place: int) -> int:
    return line[place - 1] + line[place + 1] - 2 * line[place] if 0 < place < len(line) - 1 else -1


# Reading the format


def read_task(data: Any) -> Task:
    observations, decisions = get(data, "observations", list), names(get(data, "decisions", list))
    expect(0 < len(observations) <= 64, "it needs from 1 to 64 observations axes")
    labels = [names(get(axis, "labels", list)) for axis in observations]
    measures = names([get(measure, "name", str) for measure in get(data, "measures", list)])
    order = [
        (index(get(t, "axis", int), len(labels)), get(t, "increasing", bool))
        for t in get(data, "order", list)
    ]
    points = math.prod(map(len, labels))
    afford(points * (len(measures) + len(decisions) + 2 * len(order)) + len(measures) * len(decisions), 0)
    axes = dict(zip(names([str(axis.get("name")) for axis in observations]), labels, strict=True))
    plan = None if data.get("plan") is None else read_plan(data["plan"], len(labels))
    afford(len(plan.tallies) * len(decisions) * (len(measures) + 2) if plan else 0, 0)
    reader = TermReader(measures, decisions, plan)
    for maximum in get(data, "maxima", list):
        reader.maxima.append([reader.term(piece) for piece in get(maximum, "pieces", list)])
    objectives = list(map(reader.objective, get(data, "objectives", list)))
    limits = list(map(reader.limit, get(data, "limits", list)))
    expect(bool(objectives) and all(reader.maxima), "there is no objective, or a maximum is empty")
    pieces = [piece for own in reader.maxima for piece in own]
    for term in (*pieces, *(o.cost for o in objectives), *(limit.excess for limit in limits)):
        expect(min(term.maxima.values(), default=0) >= 0, "a term is not convex")
    otherwise = (
        None if data.get("otherwise") is None else read_otherwise(data["otherwise"], decisions, points)
    )
    randomized = get(data, "randomized", bool)
    own = data.get("continuous")
    continuous = None if own is None else index(get(own, "axis", int), len(labels))
    expect(continuous is None or not any(o.given for o in objectives), "a ratio needs listed edges")
    shape = None if data.get("shape") is None else read_shape(data["shape"], axes)
    expect(not (shape and randomized), "a shape allows no lots")
    expect(not (plan and (shape or otherwise or own)), "a plan has no shape, `otherwise` or continuous axis")
    if plan and order:
        fits = isinstance(plan, Repeat) and [axis for axis, _ in order] == plan.axes and not randomized
        expect(
            fits and len(labels[order[0][0]]) == 2, "a plan's order needs no lots, and draws of two labels"
        )
    return Task(
        axes,
        decisions,
        measures,
        randomized,
        order,
        reader.maxima,
        objectives,
        limits,
        otherwise,
        shape,
        continuous,
        plan,
        read_ranges(data, reader, points, isinstance(plan, Repeat)),
    )


def read_ranges(data: Any, reader: "TermReader", points: int, repeated: bool) -> Ranges:
    ranged = {j: get(own, "range", dict) for j, own in enumerate(data["maxima"]) if "range" in own}
    ranges, depths = Ranges([], [], {}), list[int]()

    def function(terms: Any) -> Function:
        fits = isinstance(terms, list) and all(
            isinstance(t, list) and len(t) in range(1, 40, 2) for t in terms
        )
        expect(fits, "a function is a list of terms, each a number and up to 19 atoms with their powers")
        own = {
            tuple(
                (index(a, len(depths)), index(n, 10**6)) for a, n in zip(rest[::2], rest[1::2], strict=True)
            ): number(c)
            for c, *rest in terms
        }
        expect(len(own) == len(terms), "a function has the same term twice")
        return own

    def piece(data: Any) -> Piece:
        rates = [row_of(row, 4 if reader.tallies else 3) for row in get(data, "rates", list)]
        expect(
            all(type(d) is str and d in reader.decisions for _, _, d, *_ in rates), "a decision is unknown"
        )
        cells = {(index(t, len(ranges.tables)), reader.outcome(*own)): function(f) for f, t, *own in rates}
        corners = list(map(values, get(data, "corners", list)))
        expect(len(cells) == len(rates) and bool(corners), "a piece needs corners, and each rate once")
        return Piece(corners, function(get(data, "constant", list)), cells)

    def values(pair: Any) -> Values:
        return number(row_of(pair, 2)[0]), number(pair[1])

    for atom in get(data, "atoms", list) if ranged else ():
        name, operands = get(atom, "name", str), list(map(function, get(atom, "of", list)))
        depths.append(
            max((depths[a] + len(term) for f in operands for term in f for a, _ in term), default=0)
        )
        wanted = {"first": 0, "second": 0, "()": 1}.get(name, len(operands) or 1)
        expect(
            len(operands) == wanted and depths[-1] < 100, "an atom has the wrong operands, or lies too deep"
        )
        ranges.atoms.append((name, operands))
    for table in get(data, "tables", list) if ranged else ():
        entries = row_of(get(table, "entries", list), points)
        draws = row_of(get(table, "draws", list), points * repeated)
        ranges.tables.append((list(map(function, entries)), list(map(function, draws))))
    for j, own in ranged.items():
        listed = list(map(values, row_of(get(own, "values", list), len(reader.maxima[j]))))
        axes = row_of(names(get(own, "axes", list)), min(len(own["axes"]), 2))
        ranges.maxima[j] = Range(axes, list(map(piece, get(own, "pieces", list))), listed)
    return ranges


def read_worst(data: Any, ranges: Ranges) -> dict[int, Worst]:
    worst = {}
    for j in ranges.maxima:
        own = get(get(data, "worst", dict), str(j), dict)
        squares = get(own, "squares", dict)
        factors = {index(i, 2**63): list(map(whole_number, get(squares, i, list))) for i in squares}
        expect(all(factor and factor[-1] for factor in factors.values()), "a square factor cannot end in 0")
        worst[j] = Worst(number(get(own, "bound", str)), factors)
    return worst


def read_plan(data: Any, axes: int) -> Repeat | Optionals:
    if one_of(data, "kind", "repeat", "optional") == "optional":
        own = [index(axis, axes) for axis in get(data, "axes", list)]
        expect(bool(own) and own == sorted(set(own)), "the optional axes must rise")
        afford(2 ** len(own), 64 * len(own))
        after = row_of(get(data, "after", list), len(own))
        expect(all(isinstance(waits, list) for waits in after), "`after` needs a list for each axis")
        return Optionals(own, [[index(b, len(own)) for b in waits] for waits in after])
    most, batches, sizes = get(data, "most", int), get(data, "batches", int), get(data, "sizes", list | None)
    expect(0 < batches <= most, "a plan needs a batch, and a draw for each")
    afford(4 * most, 0)
    if sizes is not None:
        sizes = [index(size, most + 1) for size in row_of(sizes, batches)]
        expect(
            all(sizes) and sum(sizes) == most, "the sizes of the batches must be above 0 and sum to `most`"
        )
    expect(not (forced := get(data, "forced", bool)) or sizes == [most], "only one fixed batch can be forced")
    return Repeat(index(get(data, "axis", int), axes), most, batches, sizes, forced)


def read_steps(data: Any, plans: Plans) -> Strategy | None:
    if data is None:
        return None
    actions = {own: a for a, own in enumerate([*plans.task.decisions, *plans.form.moves])}
    steps: dict[Seen, Lot] = {}
    for point, step in (row_of(row, 2) for row in get(data, "steps", list)):
        expect(
            isinstance(point, list) and (seen := plans.read_point(point)) not in steps,
            "a point is no list, or repeats",
        )
        lot = [row_of(pair, 2) for pair in step] if isinstance(step, list) else [[step, "1"]]
        expect(
            all(type(a) in (str, int) and a in actions for a, _ in lot),
            "a step is neither a decision nor a move",
        )
        chances = shares({actions[a]: chance for a, chance in lot})
        expect(len(chances) == len(lot) and all(chances.values()), "a lot lists each of its actions once")
        steps[seen] = chances
    return Strategy([{d: ONE} for d in range(plans.count)], [], [], {}, steps)


def read_shape(data: Any, axes: dict[str, list[str]]) -> Likelihoods | AtMostCuts:
    if one_of(data, "kind", "likelihoods", "cuts") == "likelihoods":
        groups = get(data, "groups", list | None)
        return Likelihoods(None if groups is None else sorted({index(axis, len(axes)) for axis in groups}))
    named = []
    for own in get(data, "axes", list):
        name, labels = list(axes.items())[along := index(get(own, "along", int), len(axes))]
        positions, direction = list(range(len(labels))), 0
        if "positions" in own:
            name, labels, count = get(own, "name", str), names(get(own, "labels", list)), len(labels)
            positions = [index(position, len(labels)) for position in row_of(own["positions"], count)]
            direction = index(get(own, "direction", int) + 1, 3) - 1
        named.append(CutAxis(name, labels, along, positions, direction))
    names([own.name for own in named])
    afford(len(named) * math.prod(map(len, axes.values())), 0)
    return AtMostCuts(index(get(data, "most", int), 2**63), named)


class TermReader:
    def __init__(self, measures: list[str], decisions: list[str], plan: Repeat | Optionals | None) -> None:
        self.tallies = {own: t for t, own in enumerate(plan.tallies)} if plan else None
        self.measures, self.decisions = (
            {name: i for i, name in enumerate(own)} for own in (measures, decisions)
        )
        self.maxima: list[list[Term]] = []  # those read so far, which alone a term may use

    def term(self, data: Any) -> Term:
        rates = [row_of(row, 4 if self.tallies else 3) for row in get(data, "rates", list)]
        uses = [row_of(row, 2) for row in get(data, "maxima", list)]
        known = all(
            type(m) is type(d) is str and m in self.measures and d in self.decisions for _, m, d, *_ in rates
        )
        expect(known, "a rate names an unknown measure or decision")
        cells = {(self.measures[m], self.outcome(d, *times)): number(c) for c, m, d, *times in rates}
        inner = {index(j, len(self.maxima)): number(c) for c, j in uses}
        expect(len(cells) + len(inner) == len(rates) + len(uses), "a term has the same part twice")
        return Term(number(get(data, "constant", str)), cells, inner)

    def outcome(self, decision: str, times: Any = None) -> int:
        if not self.tallies:
            return self.decisions[decision]
        known = isinstance(times, list) and (tally := tuple(map(whole_number, times))) in self.tallies
        expect(known, "a rate names times that the plan cannot have")
        return self.tallies[tally] * len(self.decisions) + self.decisions[decision]

    def objective(self, data: Any) -> Objective:
        goal, term = one_of(data, "goal", "minimize", "maximize"), self.term(get(data, "term", dict))
        given = None if data.get("given") is None else self.term(data["given"])
        expect(not (given and (given.maxima or term.maxima)), "a ratio's two sides must be linear")
        return Objective(str(data.get("name")), goal, term, given)

    def limit(self, data: Any) -> Limit:
        operator, term = one_of(data, "operator", "<=", ">="), self.term(get(data, "term", dict))
        given = None if data.get("given") is None else self.term(data["given"])
        if given:
            plain = not given.maxima and min([given.constant, *given.rates.values()]) >= 0
            expect(plain, "a ratio's `given` could be negative")
        return Limit(str(data.get("name")), term, given, operator, number(get(data, "bound", str)))


def read_otherwise(data: Any, decisions: list[str], points: int) -> Otherwise:
    decision = decisions.index(one_of(data, "decision", *decisions))
    ends = [index(end, points + 1) for run in get(data, "points", list) for end in row_of(run, 2)]
    expect(ends == sorted(ends), "the runs of points of `otherwise` must rise")
    return Otherwise(decision, [x for run in map(range, ends[::2], ends[1::2]) for x in run])


def read_strategy(data: Any, task: Task) -> Strategy | None:
    if data is None:
        return None
    positions: dict[str | int, int] = {label: d for d, label in enumerate(task.decisions)}
    lots = [{d: ONE} for d in positions.values()]
    for lot in get(data, "lots", list):
        expect(isinstance(lot, dict) and set(lot) <= positions.keys(), "a lot must give chances to decisions")
        lots.append({positions[d]: chance for d, chance in shares(lot).items() if chance})
    positions |= dict(enumerate(range(len(task.decisions), len(lots))))
    choices = get(data, "choices", list)
    expect(len(choices) == task.points and set(map(type, choices)) <= {str, int}, "`choices` must cover X")
    expect(set(choices) <= positions.keys(), "a choice is neither a decision nor the number of a lot")
    boxes = [read_boxes(own, task) for own in get(data, "boxes", list)] if "boxes" in data else []
    weights: dict[tuple[int, int], Fraction] = {}
    for name, row in (get(data, "weights", dict) if "weights" in data else {}).items():
        expect(name in task.measures, "the weights name an unknown measure")
        row = row_of(row, len(task.decisions))
        weights |= {(task.measures.index(name), d): number(weight) for d, weight in enumerate(row)}
    return Strategy(lots, list(map(positions.__getitem__, choices)), boxes, weights)


def read_boxes(data: Any, task: Task) -> Boxes:
    cuts = [row_of(cut, 2) for cut in get(data, "cuts", list)]
    decisions = get(data, "decisions", list)
    expect(all(own in task.decisions for own in decisions), "a box has an unknown decision")
    return Boxes(
        [(index(a, 2**63), index(t, 2**63)) for a, t in cuts], list(map(task.decisions.index, decisions))
    )


def read_claim(data: Any) -> Claim:
    value, bound = (get(data, key, str | None) for key in ("value", "bound"))
    return Claim(None if value is None else number(value), None if bound is None else number(bound))


def read_tables(data: Any, task: Task) -> Tables:
    axes = list(task.axes.values())
    values = [read_table(get(m, "factors", list), axes, len(task.measures)) for m in data["measures"]]
    totals = list(map(sum, values))
    expect(all(totals), "a measure is empty")
    return Tables(values, totals)


def read_table(factors: list[Any], axes: list[list[str]], measures: int) -> list[int]:
    """The product of the factors at each point. The last axis changes fastest."""
    due: list[list[tuple[list[int], list[int]]]] = [[] for _ in axes]
    bits = 0
    for factor in factors:
        own, values = (
            [index(axis, len(axes)) for axis in get(factor, "axes", list)],
            get(factor, "values", list),
        )
        values = values if set(map(type, values)) == {int} else list(map(whole_number, values))
        fits = own == sorted(set(own)) and len(values) == math.prod(len(axes[axis]) for axis in own)
        expect(fits and min(values) >= 0, "a factor needs rising axes, and a value from 0 up for each cell")
        due[max(own, default=0)].append((own, values))
        bits += max(values).bit_length()
    afford(math.prod(map(len, axes)) * measures, bits)
    table = [1]
    for last, labels in enumerate(axes):
        alone = [1] * len(labels)
        for values in (values for own, values in due[last] if len(own) == 1):
            alone = list(map(mul, alone, values))
        table = [before * value for before in table for value in alone]
        for own, values in (factor for factor in due[last] if len(factor[0]) != 1):
            cells = [0]
            for axis, size in enumerate(map(len, axes[: last + 1])):
                cells = [cell * size + i if axis in own else cell for cell in cells for i in range(size)]
            table = list(map(mul, table, map(values.__getitem__, cells)))
    return table


def require(true: bool, otherwise: str) -> None:
    if not true:
        raise Rejected(otherwise)


def expect(true: bool, otherwise: str) -> None:
    if not true:
        raise Malformed(otherwise)


def get(record: Any, key: str, kind: Any) -> Any:
    expect(isinstance(record, dict) and key in record, f"`{key}` is missing")
    fits = isinstance(record[key], kind) and isinstance(record[key], bool) == (kind is bool)
    expect(fits, f"`{key}` holds the wrong kind of value")
    return record[key]


def one_of(record: Any, key: str, *allowed: str) -> str:
    expect(get(record, key, str) in allowed, f"`{key}` must be {' or '.join(allowed[:9])}")
    return str(record[key])


def row_of(row: Any, length: int) -> Any:
    expect(isinstance(row, list) and len(row) == length, f"a list of {length} items is expected")
    return row


def names(labels: list[Any]) -> list[str]:
    expect(
        set(map(type, labels)) == {str} and len(set(labels)) == len(labels), "names must be distinct texts"
    )
    return labels


def index(value: Any, count: int) -> int:
    expect(
        0 <= (position := whole_number(value)) < count, f"{str(value)[:20]} is not a position below {count}"
    )
    return position


def whole_number(value: Any) -> int:
    fits = type(value) is str and re.fullmatch("-?(0|[1-9][0-9]{0,3999}|0x[0-9a-f]{1,4000000})", value)
    expect(bool(fits) or type(value) is int, f"{str(value)[:20]} is not a whole number")
    return int(value, 0) if fits else int(value)


def number(text: Any) -> Fraction:
    expect(type(text) is str, f'{str(text)[:20]} should be a text such as "2/3"')
    top, slash, bottom = text.partition("/")
    expect(not slash or whole_number(bottom) > 0, "a denominator is not positive")
    return Fraction(whole_number(top), whole_number(bottom) if slash else 1)


def shares(record: Any) -> dict[Any, Fraction]:
    expect(isinstance(record, dict), "a lot or a maximum needs its weights")
    weights = {key: number(weight) for key, weight in record.items()}
    fair = added(weights.values()) == 1 and min(weights.values()) >= 0
    require(fair, "the weights of a lot or a maximum are negative or do not sum to 1")
    return weights


def added(numbers: Iterable[Fraction]) -> Fraction:
    total = ZERO
    for total in accumulate(numbers):
        afford(1000, max(total.numerator.bit_length(), total.denominator.bit_length()))
    return total


def common_step(numbers: list[Fraction]) -> Fraction:
    bottom = 1
    for denominator in {n.denominator for n in numbers}:
        afford(1000, (bottom := math.lcm(bottom, denominator)).bit_length())
    return Fraction(math.gcd(*(n.numerator for n in numbers)), bottom)


def afford(count: int, bits: int) -> None:
    """Refuses before `count` numbers of that length fill the memory."""
    megabytes = count * (320 + bits) // 8_000_000
    if megabytes > 100 and megabytes > (most := setting("DECIDSL_MAX_PROOF_MB", 1500)):
        raise TooLarge(f"it needs over {most} MB; if the machine has more, raise DECIDSL_MAX_PROOF_MB")


def setting(name: str, default: int) -> int:
    return whole_number(os.environ.get(name, default))


def parse(text: str | bytes) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        expect(len(record := dict(pairs)) == len(pairs), "an object has the same key twice")
        return record

    try:
        return json.loads(text, object_pairs_hook=unique)
    except (ValueError, RecursionError) as failure:
        raise Malformed(f"it is not JSON: {failure}") from failure


def digest(certificate: Any) -> str:
    """Names the certificate, however its JSON is spaced, ordered or encoded."""
    text = json.dumps(certificate, sort_keys=True, separators=(",", ":"))
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


# What was proven, in words

DOWN, NEAREST, UP = decimal.ROUND_FLOOR, decimal.ROUND_HALF_EVEN, decimal.ROUND_CEILING
DIGITS, MOST_PARTS, MOST_LINES = 10, 8, 12
Show = Callable[[Fraction, int, str], str]  # a number, to so many digits, rounded that way


def statement(task: Task, strategy: Strategy | None, claims: list[Claim], show: Show) -> Iterator[str]:
    kind, conditions = "strategy" if task.randomized else "partition", list(condition_lines(task, show))
    anyone = rivals_text(task.randomized, "", later=False, plan=bool(task.plan))
    merged = isinstance(task.shape, AtMostCuts) and any(own.name not in task.axes for own in task.shape.axes)
    scope = f"{task.points:,} observation{'s' * (task.points != 1)} "
    scope += "that occur" if merged else f"of {' and '.join(task.axes)}"
    bins = (
        "" if task.continuous is None else f", for the listed bins of {list(task.axes)[task.continuous]} only"
    )
    bins += ", at the listed values only" * bool(task.ranges.unchecked)
    yield f"Valid. Proven, in exact arithmetic{bins}:"
    if task.plan:
        yield f"- {plan_text(task, task.plan)}"
    if strategy and task.plan:
        count = len(strategy.steps)
        yield f"- The certificate's plan reaches {count:,} point{'s' * (count != 1)}" + (
            ", and keeps these limits:" if conditions else "."
        )
    elif strategy:
        yield f"- The certificate's {kind} covers the {scope}" + (
            ", and keeps these limits:" if conditions else "."
        )
    elif claims[0].bound is None:
        given = task.objectives[0].given
        valued = f"has a denominator, {formula(given, task, show)}, above 0 and " if given else ""
        yield f"- {anyone} {'' if task.plan else f'for the {scope} '}{valued}keeps all of these limits:"
    else:
        yield "- The certificate holds no strategy, only a bound" + (
            ", for these limits:" if conditions else "."
        )
    yield from (f"    {line}" for line in conditions)
    if strategy:
        yield from step_lines(task, strategy) if task.plan else strategy_lines(task, strategy, show)
    for position, (objective, claim) in enumerate(zip(task.objectives, claims, strict=False)):
        if claim.bound is not None:
            term = formula(objective.term, task, show)
            if objective.given:
                term = f"({term}) / ({formula(objective.given, task, show)}), where that is not 0/0"
            yield f"- The goal is to {objective.goal} {named(objective.name, term)}."
            kept = "the limits" if conditions else ""
            rivals = rivals_text(task.randomized, kept, later=position > 0, plan=bool(task.plan))
            yield "  " + bound_text(objective.goal, claim, rivals, show)


def rivals_text(randomized: bool, kept: str, later: bool, plan: bool = False) -> str:
    """A later objective is best only among strategies that reach the earlier values."""
    conditions = " and ".join([f"keeps {kept}"] * bool(kept) + ["is as good on the goals above"] * later)
    anyone = (
        ("No plan without lots", "No plan, even by lot,")
        if plan
        else ("No partition", "No strategy, even by lot,")
    )
    return anyone[randomized] + f" that {conditions}" * bool(conditions)


def bound_text(goal: str, claim: Claim, rivals: str, show: Show, name: str = "") -> str:
    value, bound, digits = claim.value, claim.bound or ZERO, DIGITS
    while value not in (None, bound) and show(value or ZERO, digits, NEAREST) == show(bound, digits, NEAREST):
        if (digits := digits + 1) == 4 * DIGITS:
            break
    beyond = (
        f"below {show(bound, digits, DOWN)}" if goal == "minimize" else f"above {show(bound, digits, UP)}"
    )
    if value is None:
        return f"{rivals} gets {name and name + ' '}{beyond}."
    reached = f"It reaches {name and name + ' = '}{show(value, digits, NEAREST)}."
    if value == bound:
        return f"{reached} {rivals} does better."
    gap = f"That leaves a gap of {show(abs(value - bound), 2, UP)}, so it is not proven to be the very best."
    return f"{reached} {rivals} gets {beyond}. {gap}"


def condition_lines(task: Task, show: Show) -> Iterator[str]:
    for limit in task.limits[:MOST_LINES]:
        text = formula(limit.term, task, show)
        if limit.given:
            text = f"({text}) / ({formula(limit.given, task, show)})"
        bound = show(limit.bound, DIGITS, UP if limit.operator == "<=" else DOWN)
        if limit.given:
            yield f"{limit.name} {limit.operator} {bound}, unless its condition never comes about; that is"
            yield f"  {text} {limit.operator} {bound}"
        else:
            yield f"{named(limit.name, text)} {limit.operator} {bound}"
    if (more := len(task.limits) - MOST_LINES) > 0:
        yield f"and {more:,} more limit{'s' * (more > 1)}"
    for axis, increasing in task.order:
        along = list(task.axes)[axis]
        if task.plan:
            along = f"the count of `{task.axes[along][1]}` at a look, and it goes on only between decisions"
        yield f"the decision never {'falls' if increasing else 'rises'} along {along}"
    match task.shape:
        case AtMostCuts(most, axes):
            yield f"it has at most {most} cut{'s' * (most != 1)} in {', '.join(own.name for own in axes)}"
            for own in (own for own in axes if own.direction):
                yield f"the decision never {'falls' if own.direction > 0 else 'rises'} along {own.name}"
        case Likelihoods(None):
            yield "it follows the likelihoods, by the least of a weighted sum for each decision"
        case Likelihoods(groups):
            each = "".join(f", for each {list(task.axes)[axis]}" for axis in groups or [])
            yield f"it follows the likelihoods, with one run of their ratio for each decision{each}"


def strategy_lines(task: Task, strategy: Strategy, show: Show) -> Iterator[str]:
    """Its stretches of X if they are few, or else its counts."""

    def text(choice: int) -> str:
        chances = (
            f"{task.decisions[d]} {show(p, DIGITS, NEAREST)}" for d, p in strategy.lots[choice].items()
        )
        return task.decisions[choice] if choice < len(task.decisions) else f"by lot ({', '.join(chances)})"

    stretches = [
        (choice, len(list(own))) for choice, own in islice(groupby(strategy.choices), MOST_LINES + 1)
    ]
    if isinstance(task.shape, AtMostCuts) and len(strategy.boxes) == 1:
        yield from box_lines(task, task.shape, strategy.boxes[0])
    elif len(stretches) > MOST_LINES:
        counts: Counter[int] = Counter()
        for choice, count in Counter(strategy.choices).items():
            counts[min(choice, len(task.decisions))] += count
        labels = [*task.decisions, "by lot"]
        yield f"- It decides {', '.join(f'{labels[d]} at {count:,}' for d, count in counts.items())} of them."
    else:
        yield "- It decides:"
        for (choice, length), end in zip(stretches, accumulate(n for _, n in stretches), strict=True):
            first, last = point_text(task, end - length), point_text(task, end - 1)
            yield f"    {text(choice)} " + (
                f"at `{first}`" if length == 1 else f"from `{first}` through `{last}`"
            )
    if task.otherwise and task.otherwise.points:
        label, count = task.decisions[task.otherwise.decision], len(task.otherwise.points)
        unless = ", unless the order forbids it" if task.order else ""
        yield f"- At the {count:,} of them that cannot occur it decides {label}{unless}."


def plan_text(task: Task, plan: Repeat | Optionals) -> str:
    axes = list(task.axes)
    own, first = [axes[a] for a in plan.axes], [name for a, name in enumerate(axes) if a not in plan.axes]
    sees = f"A plan sees {' and '.join(first)}, and then " if first else "A plan "
    if isinstance(plan, Optionals):
        waits = (" after " * bool(after) + " and ".join(own[b] for b in after) for after in plan.after)
        return f"{sees}may observe, in an order that it picks: {'; '.join(map(add, own, waits))}."
    draws = f"{plan.most:,} independent draw{'s' * (plan.most > 1)} of {own[0]}"
    if plan.forced:
        return f"{sees}takes {draws}, and decides by their counts."
    if plan.sizes is None:
        several = (
            f"up to {plan.batches:,} batches whose sizes" if plan.batches > 1 else "one batch whose size"
        )
        return f"{sees}may take up to {draws}, in {several} it picks."
    sizes = ", ".join(map(str, plan.sizes[:MOST_LINES])) + ", ..." * (plan.batches > MOST_LINES)
    batches = "one at a time" if plan.batches == plan.most else f"in batches of {sizes}"
    return f"{sees}may take up to {draws}, {batches}, and acts on their counts."


def step_lines(task: Task, strategy: Strategy) -> Iterator[str]:
    made = Counter(min(lot) if len(lot) == 1 else -1 for lot in strategy.steps.values())
    texts = [f"decides {label} at {made[d]:,}" for d, label in enumerate(task.decisions) if made[d]]
    texts += [f"observes at {n:,}" for n in [sum(made[a] for a in made if a >= len(task.decisions))] if n]
    texts += [f"draws a lot at {made[-1]:,}"] * bool(made[-1])
    yield f"- It {', '.join(texts[:MOST_LINES])} of them{', and so on' * (len(texts) > MOST_LINES)}."


def box_lines(task: Task, shape: AtMostCuts, boxes: Boxes) -> Iterator[str]:
    sides = []
    for axis, cuts in groupby(boxes.cuts, lambda cut: cut[0]):
        name, labels = shape.axes[axis].name, shape.axes[axis].labels
        listed = [label for label in labels if label != "missing"]
        ends = pairwise([0, *(t for _, t in cuts), len(listed)])
        own = [f"{name} from `{listed[a]}` through `{listed[b - 1]}`" for a, b in ends]
        sides.append(own + [f"{name} missing"] * ("missing" in labels))
    yield "- It decides:"
    for box, d in islice(zip(product(*sides), boxes.decisions, strict=True), 2 * MOST_LINES):
        yield f"    {task.decisions[d]} for {', '.join(box) or 'all'}"
    if len(boxes.decisions) > 2 * MOST_LINES:
        yield f"    and so on, in {len(boxes.decisions):,} boxes"


def point_text(task: Task, point: int) -> str:
    labels: list[str] = []
    for axis in reversed(task.axes.values()):
        point, position = divmod(point, len(axis))
        labels.insert(0, axis[position])
    return labels[0] if len(labels) == 1 else f"({', '.join(labels)})"


def named(name: str, text: str) -> str:
    """A name is mere text, so it never stands without what the numbers say."""
    return name if name == text else f"{name}: {text}"


def canonical(term: Term, task: Task) -> Term:
    """The same term with no part that is 0, and with each measure's least weight in the constant."""
    constant, rates = term.constant, dict[tuple[int, int], Fraction]()
    for m in sorted({m for m, _ in term.rates}):
        row = [term.rates.get((m, d), ZERO) for d in range(task.outcomes)]
        constant += (least := min(row))
        rates |= {(m, d): c - least for d, c in enumerate(row) if c != least}
    return Term(constant, rates, {j: c for j, c in sorted(term.maxima.items()) if c})


def formula(term: Term, task: Task, show: Show, most: int = MOST_PARTS) -> str:
    """The term, with its heaviest parts only if there are more than `most`."""
    term = canonical(term, task)
    constant, rates = (
        plan_rates(term, task, task.plan) if task.plan else (term.constant, rate_texts(term, task))
    )
    parts: list[tuple[Fraction, str | int]] = [*rates, *((c, j) for j, c in term.maxima.items())]
    shown = parts if len(parts) <= most else sorted(parts, key=lambda part: -abs(part[0]))[:most]
    texts = [show(constant, DIGITS, NEAREST)] if constant or not parts else []
    for c, part in shown:
        text = (
            part if isinstance(part, str) else maximum_text(task.maxima[part], task, show, most // len(shown))
        )
        if isinstance(part, int) and (own := task.ranges.maxima.get(part)):
            text = f"{text[:-1]}, and likewise for all {range_text(own, show)})"
        texts.append(text if c == 1 else f"-{text}" if c == -1 else f"{show(c, DIGITS, NEAREST)} * {text}")
    texts += [f"({len(parts) - most:,} more)"] * (len(parts) > most)
    return texts[0] + "".join(f" - {text[1:]}" if text[0] == "-" else f" + {text}" for text in texts[1:])


def rate_texts(term: Term, task: Task) -> list[tuple[Fraction, str]]:
    return [(c, f"P(decide {task.decisions[d]} | {task.measures[m]})") for (m, d), c in term.rates.items()]


def plan_rates(
    term: Term, task: Task, plan: Repeat | Optionals
) -> tuple[Fraction, list[tuple[Fraction, str]]]:
    """Each measure's rates as expected times and chances of decisions, if they are a sum of those."""
    count, constant, parts = len(task.decisions), term.constant, list[tuple[Fraction, str]]()
    calls = [f"times({list(task.axes)[axis]})" for axis in plan.axes]
    for m in sorted({m for m, _ in term.rates}):
        rows = {
            own: [term.rates.get((m, t * count + d), ZERO) for d in range(count)]
            for t, own in enumerate(plan.tallies)
        }
        first, slopes = plan.tallies[0], [ZERO] * len(calls)
        for own in sorted(plan.tallies, key=sum):  # each brings at most one axis that has no slope yet
            steps = list(map(sub, own, first))
            rise = rows[own][0] - rows[first][0] - sum(map(mul, slopes, steps))
            for i in [i for i, step in enumerate(steps) if step and not slopes[i]][:1]:
                slopes[i] = rise / steps[i]
        rests = {tuple(c - sum(map(mul, slopes, own)) for c in row) for own, row in rows.items()}
        if len(rests) == 1:
            constant += (least := min(rest := rests.pop()))
            parts += [
                (c, f"E({call} | {task.measures[m]})") for c, call in zip(slopes, calls, strict=True) if c
            ]
            parts += rate_texts(
                Term(ZERO, {(m, d): c - least for d, c in enumerate(rest) if c != least}, {}), task
            )
            continue
        for own, row in rows.items():
            times = " and ".join(f"{call} = {n}" for call, n in zip(calls, own, strict=True))
            events = (
                [f"{times} and decide {label}" for label in task.decisions] if len(set(row)) > 1 else [times]
            )
            parts += [
                (c, f"P({event} | {task.measures[m]})") for c, event in zip(row, events, strict=False) if c
            ]
    return constant, parts


def maximum_text(pieces: list[Term], task: Task, show: Show, most: int) -> str:
    forms = (canonical(piece, task) for piece in pieces)
    distinct = list({(t.constant, *t.rates.items(), *t.maxima.items()): t for t in forms}.values())
    shown = distinct if len(distinct) <= most else distinct[: most // 2]
    texts = [formula(piece, task, show, min(most - 1, most // len(shown))) for piece in shown]
    return f"max({', '.join(texts + [f'({len(distinct) - len(shown):,} more)'] * (shown is not distinct))})"


def range_text(own: Range, show: Show) -> str:
    def text(at: Values) -> str:
        numbers = ", ".join(show(value, DIGITS, NEAREST) for value in at[: len(own.axes)])
        return numbers if len(own.axes) == 1 else f"({numbers})"

    sets = sorted({tuple(piece.corners) for piece in own.pieces if len(piece.corners) == 2})
    for before, after in pairwise(sets.copy() if len(own.axes) == 1 else ()):
        if before[1] == after[0]:  # two segments that meet read as one
            place = sets.index(after)
            sets[place - 1 : place + 1] = [(sets[place - 1][0], after[1])]
    others = {tuple(piece.corners) for piece in own.pieces if len(piece.corners) != 2}
    sets += sorted(c for c in others if len(c) > 1 or not any(lies_within(list(s), c[0]) for s in sets))
    words = {1: "at {}", 2: "from {} to {}"}
    texts = [words.get(len(c), "within " + ", ".join(["{}"] * len(c))).format(*map(text, c)) for c in sets]
    more = [f"in {len(texts) - 3:,} more parts"] * (len(texts) > 3)
    return f"{', '.join(own.axes)} {' or '.join(texts[:3] + more)}"


def exactly(value: Fraction, digits: int, rounding: str) -> str:
    """A short ratio as it is, and any other number as a decimal."""
    top, bottom = value.as_integer_ratio()
    if max(abs(top), bottom) < 10**9:
        return str(value)
    context = decimal.Context(prec=digits, rounding=rounding, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
    return f"{context.divide(top, bottom):g}"


def main(arguments: list[str]) -> int:
    try:
        expect(len(arguments) == 1, "give one file")
        with open(arguments[0], "rb") as file:
            afford(os.fstat(file.fileno()).st_size // 16, 0)
            certificate = parse(file.read())
        checked = check(certificate)
    except (Rejected, Malformed, OSError) as failure:
        verdict = {Rejected: "Rejected:", TooLarge: "Not checked:"}.get(type(failure), "Not a certificate:")
        print(verdict, ascii(str(failure)))
        return 1 if isinstance(failure, Rejected) else 2
    for line in statement(checked.task, checked.strategy, checked.claims, exactly):
        print(line.encode("unicode_escape").decode())  # so that no name can steer a terminal
    print(f"\nThe certificate is {digest(certificate)}.")
    if checked.task.ranges.unchecked:
        print(
            "Not checked: its claims for the values between those listed, as not all its figures are "
            "polynomials. `decidsl verify` proves them."
        )
    if checked.task.continuous is not None:
        print("Not checked: its claim that the same holds for all other edges. `decidsl verify` proves that.")
    print(
        "Not checked: that its tables are the spec's, how they were rounded, or any promise about new cases."
    )
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
