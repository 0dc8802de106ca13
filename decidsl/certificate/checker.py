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
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import accumulate, compress, groupby, islice, pairwise, repeat
from operator import add, mul, sub
from typing import Any

FORMAT, VERSION = "decidsl certificate", 2
ZERO, ONE = Fraction(0), Fraction(1)
SIGNS = {"minimize": 1, "maximize": -1, "<=": 1, ">=": -1}

Lot = dict[int, Fraction]  # the chance of each decision that has one
Region = list[int]  # for each point, the decisions that are still open, as bits
Costs = list[list[int]]  # by decision and point


class Malformed(Exception):
    """The file is no certificate."""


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
    name: str
    goal: str
    term: Term

    @property
    def cost(self) -> Term:
        return combined([(SIGNS[self.goal], self.term)])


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
    continuous: int | None = None  # an axis whose other edges are claimed too, which is not checked here

    @property
    def points(self) -> int:
        return math.prod(map(len, self.axes.values()))


@dataclass(frozen=True)
class Tables:
    """p(x | measure m) is values[m][x] / totals[m]."""

    values: list[list[int]]
    totals: list[int]


@dataclass(frozen=True)
class Strategy:
    """Point x follows lots[choices[x]]. The first lots are the decisions themselves, each for certain."""

    lots: list[Lot]
    choices: list[int]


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
    tables, space = read_tables(certificate["task"], task), space_of(task)
    strategy = read_strategy(get(certificate, "strategy", dict | None), task)
    claims = list(map(read_claim, get(certificate, "claims", list)))
    expect(len(claims) == (len(task.objectives) if strategy else 1), "each objective needs one claim")
    values = check_strategy(task, tables, space, strategy) if strategy else [None]
    excesses = [limit.excess for limit in task.limits]
    for objective, value, claim, proof in zip(
        task.objectives, values, claims, certificate["claims"], strict=False
    ):
        require(claim.value == value, "a claimed value is not the strategy's")
        sign = SIGNS[objective.goal]
        ceiling = None if claim.bound is None else sign * claim.bound
        check_proof(Rivals(task, tables, space, objective.cost, excesses, ceiling), proof)
        excesses = [*excesses, plus(objective.cost, -sign * (value or ZERO))]  # what later ones may not cost
    return Checked(task, tables, strategy, claims)


def check_strategy(task: Task, tables: Tables, space: "Free", strategy: Strategy) -> list[Fraction]:
    """The strategy is allowed and keeps every limit. Returns the values of its objectives."""
    certain = len(strategy.lots) == len(task.decisions)
    require(certain or task.randomized, "the strategy has lots, but the task asks for a partition")
    space.check_member(strategy)
    if task.otherwise:
        check_otherwise(task.otherwise, tables, space, strategy)
    value = valuation(task, rates_of(tables, strategy))
    for i, limit in enumerate(task.limits):
        require(value(limit.excess) <= 0, f"the strategy breaks limit {i + 1}")
    return [value(objective.term) for objective in task.objectives]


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


def valuation(task: Task, rates: dict[tuple[int, int], Fraction]) -> Callable[[Term], Fraction]:
    largest: list[Fraction] = []

    def value(term: Term) -> Fraction:
        parts = [c * rates.get(cell, 0) for cell, c in term.rates.items()]
        return added([term.constant, *parts, *(c * largest[j] for j, c in term.maxima.items())])

    largest.extend(max(map(value, pieces)) for pieces in task.maxima)
    return value


def check_proof(rivals: Rivals, proof: Any) -> None:
    """Walks the tree, which must leave no rival in any region."""
    task, nodes = rivals.task, iter(get(proof, "proof", list))
    chains = rivals.space.chains() + twins(rivals, get(proof, "twins", list))
    rivals = rivals if task.randomized else whole_steps(rivals)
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


def cheapest(costs: Costs) -> list[int]:
    return list(map(min, *costs)) if len(costs) > 1 else costs[0]


# Strategy spaces


class Free:
    """Any decision at any point. Every other space is a part of this one."""

    def chains(self) -> list[list[int]]:
        """Lists of points along which the decision never falls."""
        return []

    def neighbours(self) -> Iterator[tuple[int, int]]:
        return (pair for chain in self.chains() for pair in pairwise(chain))

    def check_member(self, strategy: Strategy) -> None:
        """Rejects a strategy that is not in the space."""

    def least_cost(self, costs: Costs) -> int:
        """Pricing: no strategy in the space costs less."""
        return sum(cheapest(costs))


class Ordered(Free):
    """`increasing` and `decreasing`."""

    def __init__(self, task: Task) -> None:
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
        """Dynamic programming along the first trend. Flows stand for the others."""
        least = cheapest(costs)
        total = sum(least)
        for chain in self.trends[0]:
            best = [0] * len(costs)  # the cheapest way along the chain so far, by its last decision
            for x in chain:
                best = [before + row[x] for before, row in zip(accumulate(best, min), costs, strict=True)]
            total += min(best) - sum(least[x] for x in chain)
        return total


def space_of(task: Task) -> Free:
    return Ordered(task) if task.order else Free()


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
    afford(points * (len(measures) + len(decisions) + 4 * len(order)) + len(measures) * len(decisions), 0)
    axes = dict(zip(names([str(axis.get("name")) for axis in observations]), labels, strict=True))
    reader = TermReader(measures, decisions)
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
    return Task(
        axes, decisions, measures, randomized, order, reader.maxima, objectives, limits, otherwise, continuous
    )


class TermReader:
    def __init__(self, measures: list[str], decisions: list[str]) -> None:
        self.measures, self.decisions = (
            {name: i for i, name in enumerate(own)} for own in (measures, decisions)
        )
        self.maxima: list[list[Term]] = []  # those read so far, which alone a term may use

    def term(self, data: Any) -> Term:
        rates = [row_of(row, 3) for row in get(data, "rates", list)]
        uses = [row_of(row, 2) for row in get(data, "maxima", list)]
        known = all(
            type(m) is type(d) is str and m in self.measures and d in self.decisions for _, m, d in rates
        )
        expect(known, "a rate names an unknown measure or decision")
        cells = {(self.measures[m], self.decisions[d]): number(c) for c, m, d in rates}
        inner = {index(j, len(self.maxima)): number(c) for c, j in uses}
        expect(len(cells) + len(inner) == len(rates) + len(uses), "a term has the same part twice")
        return Term(number(get(data, "constant", str)), cells, inner)

    def objective(self, data: Any) -> Objective:
        goal = one_of(data, "goal", "minimize", "maximize")
        return Objective(str(data.get("name")), goal, self.term(get(data, "term", dict)))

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
    return Strategy(lots, list(map(positions.__getitem__, choices)))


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


def shares(record: Any) -> dict[str, Fraction]:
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
    if (megabytes := count * (320 + bits) // 8_000_000) > 100:
        most = whole_number(os.environ.get("DECIDSL_MAX_PROOF_MB", "1500"))
        expect(
            megabytes <= most, f"it needs over {most} MB; if the machine has more, raise DECIDSL_MAX_PROOF_MB"
        )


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
    anyone = "No strategy, even by lot," if task.randomized else "No partition"
    scope = f"{task.points:,} observation{'s' * (task.points != 1)} of {' and '.join(task.axes)}"
    bins = (
        "" if task.continuous is None else f", for the listed bins of {list(task.axes)[task.continuous]} only"
    )
    yield f"Valid. Proven, in exact arithmetic{bins}:"
    if strategy:
        yield f"- The certificate's {kind} covers the {scope}" + (
            ", and keeps these limits:" if conditions else "."
        )
    elif claims[0].bound is None:
        yield f"- {anyone} for the {scope} keeps all of these limits:"
    else:
        yield "- The certificate holds no strategy, only a bound" + (
            ", for these limits:" if conditions else "."
        )
    yield from (f"    {line}" for line in conditions)
    if strategy:
        yield from strategy_lines(task, strategy, show)
    for position, (objective, claim) in enumerate(zip(task.objectives, claims, strict=False)):
        if claim.bound is not None:
            term = named(objective.name, formula(objective.term, task, show))
            yield f"- The goal is to {objective.goal} {term}."
            rivals = rivals_text(task.randomized, "the limits" if conditions else "", later=position > 0)
            yield "  " + bound_text(objective.goal, claim, rivals, show)


def rivals_text(randomized: bool, kept: str, later: bool) -> str:
    """A later objective is best only among strategies that reach the earlier values."""
    conditions = " and ".join([f"keeps {kept}"] * bool(kept) + ["is as good on the goals above"] * later)
    return ("No strategy, even by lot," if randomized else "No partition") + f" that {conditions}" * bool(
        conditions
    )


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
        yield f"the decision never {'falls' if increasing else 'rises'} along {list(task.axes)[axis]}"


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
    if len(stretches) > MOST_LINES:
        counts = Counter(min(choice, len(task.decisions)) for choice in strategy.choices)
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
        row = [term.rates.get((m, d), ZERO) for d in range(len(task.decisions))]
        constant += (least := min(row))
        rates |= {(m, d): c - least for d, c in enumerate(row) if c != least}
    return Term(constant, rates, {j: c for j, c in sorted(term.maxima.items()) if c})


def formula(term: Term, task: Task, show: Show, most: int = MOST_PARTS) -> str:
    """The term, with its heaviest parts only if there are more than `most`."""
    term = canonical(term, task)
    parts: list[tuple[Fraction, tuple[int, int] | int]] = [(c, cell) for cell, c in term.rates.items()]
    parts += [(c, j) for j, c in term.maxima.items()]
    shown = parts if len(parts) <= most else sorted(parts, key=lambda part: -abs(part[0]))[:most]
    texts = [show(term.constant, DIGITS, NEAREST)] if term.constant or not parts else []
    for c, part in shown:
        if isinstance(part, int):
            text = maximum_text(task.maxima[part], task, show, most // len(shown))
        else:
            text = f"P(decide {task.decisions[part[1]]} | {task.measures[part[0]]})"
        texts.append(text if c == 1 else f"-{text}" if c == -1 else f"{show(c, DIGITS, NEAREST)} * {text}")
    texts += [f"({len(parts) - most:,} more)"] * (len(parts) > most)
    return texts[0] + "".join(f" - {text[1:]}" if text[0] == "-" else f" + {text}" for text in texts[1:])


def maximum_text(pieces: list[Term], task: Task, show: Show, most: int) -> str:
    forms = (canonical(piece, task) for piece in pieces)
    distinct = list({(t.constant, *t.rates.items(), *t.maxima.items()): t for t in forms}.values())
    shown = distinct if len(distinct) <= most else distinct[: most // 2]
    texts = [formula(piece, task, show, min(most - 1, most // len(shown))) for piece in shown]
    return f"max({', '.join(texts + [f'({len(distinct) - len(shown):,} more)'] * (shown is not distinct))})"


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
        print("Rejected:" if isinstance(failure, Rejected) else "Not a certificate:", ascii(str(failure)))
        return 1 if isinstance(failure, Rejected) else 2
    for line in statement(checked.task, checked.strategy, checked.claims, exactly):
        print(line.encode("unicode_escape").decode())  # so that no name can steer a terminal
    print(f"\nThe certificate is {digest(certificate)}.")
    if checked.task.continuous is not None:
        print("Not checked: its claim that the same holds for all other edges. `decidsl verify` proves that.")
    print(
        "Not checked: that its tables are the spec's, how they were rounded, or any promise about new cases."
    )
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
