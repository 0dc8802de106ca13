"""Checks a decidsl certificate in exact arithmetic: `python checker.py CERTIFICATE`.

This file is all that has to be trusted. It stands alone, and needs only Python 3.11.
The format, and why each rule is sound, are in docs/certificates.md.
"""

import json
import math
import os
import re
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from itertools import accumulate, compress, pairwise, repeat
from operator import add, mul, sub
from typing import Any

FORMAT, VERSION = "decidsl certificate", 1
ZERO = Fraction(0)
SIGNS = {"minimize": 1, "maximize": -1, "<=": 1, ">=": -1}
Region = list[int]  # for each point, the decisions that it may still take, as bits


class Malformed(Exception):
    """The file is no certificate."""


class Rejected(Exception):
    """A claim is false, or is not proven."""


@dataclass(frozen=True)
class Term:
    """constant + Σ rates[m, d] · P(decide d | measure m) + Σ maxima[j] · (the largest piece of maximum j)"""

    constant: Fraction
    rates: dict[tuple[int, int], Fraction]
    maxima: dict[int, Fraction]

    def plus(self, number: Fraction) -> "Term":
        return Term(self.constant + number, self.rates, self.maxima)


@dataclass(frozen=True)
class Task:
    """Minimize the costs in turn, while every excess is at most 0."""

    points: int
    decisions: list[str]
    randomized: bool
    trends: list[list[list[int]]]  # each a list of chains of points, along which the decision never falls
    tables: list[list[int]]  # p(x | measure m) is tables[m][x] / totals[m]
    totals: list[int]
    maxima: list[list[Term]]
    costs: list[Term]
    excesses: list[Term]


def check(certificate: Any) -> Task:
    """Returns only if every claim of the certificate is true of its task."""
    expect(isinstance(certificate, dict) and certificate.get("format") == FORMAT, "its `format` is another")
    expect(get(certificate, "version", int) == VERSION, f"this checker reads version {VERSION} only")
    task, strategy = read_task(get(certificate, "task", dict)), get(certificate, "strategy", dict | None)
    claims, excesses = get(certificate, "claims", list), task.excesses
    expect(len(claims) == (1 if strategy is None else len(task.costs)), "each objective needs one claim")
    values = [None] if strategy is None else check_strategy(task, strategy)
    signs = [SIGNS[objective["goal"]] for objective in certificate["task"]["objectives"]]
    for cost, value, claim, sign in zip(task.costs, values, claims, signs, strict=False):
        texts = (get(claim, key, str | None) for key in ("value", "bound"))
        stated, bound = (None if text is None else sign * number(text) for text in texts)
        require(stated == value, "a claimed value is not the strategy's")
        check_proof(task, cost, excesses, bound, claim)
        excesses = [*excesses, cost.plus(-(value or ZERO))]  # later objectives may not cost this one
    return task


def check_strategy(task: Task, strategy: Any) -> list[Fraction]:
    """The strategy is allowed and keeps every limit. Returns its costs."""
    chances: dict[str | int, dict[int, Fraction]] = {
        d: {i: Fraction(1)} for i, d in enumerate(task.decisions)
    }
    for i, lot in enumerate(get(strategy, "lots", list)):
        require(task.randomized, "the strategy has lots, but the task asks for a partition")
        expect(
            isinstance(lot, dict) and set(lot) <= set(task.decisions), "a lot must give chances to decisions"
        )
        chances[i] = {task.decisions.index(d): chance for d, chance in shares(lot, "a lot").items()}
    choices = get(strategy, "choices", list)
    expect(len(choices) == task.points and set(map(type, choices)) <= {str, int}, "`choices` must cover X")
    members: dict[str | int, list[int]] = {choice: [] for choice in set(choices)}
    expect(members.keys() <= chances.keys(), "a choice is neither a decision nor the number of a lot")
    for a, b in {(choices[a], choices[b]) for a, b in edges(task)}:
        rises = accumulate(
            chances[b].get(d, 0) - chances[a].get(d, 0) for d in reversed(range(len(task.decisions)))
        )
        require(min(rises) >= 0, "the strategy breaks `increasing` or `decreasing`")
    for x, choice in enumerate(choices):
        members[choice].append(x)
    rates: dict[tuple[int, int], Fraction] = {}
    for m, (table, total) in enumerate(zip(task.tables, task.totals, strict=True)):
        for choice, points in members.items():
            mass = Fraction(sum(map(table.__getitem__, points)), total)
            rates |= {(m, d): added([rates.get((m, d), ZERO), mass * p]) for d, p in chances[choice].items()}
    largest: list[Fraction] = []

    def value(term: Term) -> Fraction:
        parts = [c * rates.get(cell, 0) for cell, c in term.rates.items()]
        return added([term.constant, *parts, *(c * largest[j] for j, c in term.maxima.items())])

    largest.extend(max(map(value, pieces)) for pieces in task.maxima)
    for i, excess in enumerate(task.excesses):
        require(value(excess) <= 0, f"the strategy breaks limit {i + 1}")
    return list(map(value, task.costs))


def check_proof(task: Task, cost: Term, excesses: list[Term], bound: Fraction | None, claim: Any) -> None:
    """No allowed strategy that keeps the excesses costs less than `bound`; with None, there is none."""
    twins, nodes, whole = get(claim, "twins", list), iter(get(claim, "proof", list)), not task.randomized
    check_twins(task, twins)
    chains = [chain for trend in task.trends for chain in trend] + twins
    step, *steps = lattice_steps(task, [cost, *excesses]) if whole else [ZERO] * (1 + len(excesses))
    terms = [cost, *(e.plus(-e.constant % s) if s else e for e, s in zip(excesses, steps, strict=True))]
    # A strategy that beats the bound costs at most `target`; with no step, it costs less than that.
    target = bound - ((bound - cost.constant) % step or step) if bound is not None and step else bound
    pending = [[(1 << len(task.decisions)) - 1] * task.points]
    while pending:
        region, node = pending.pop(), next(nodes, None)
        require(isinstance(node, dict), "a branch of the proof is missing")
        children = get(node, "children", int)
        expect(0 <= children <= 2 and (whole or not children), "only partitions branch, and in at most two")
        if all(region) and (multipliers := get(node, "multipliers", dict | None)):
            scored = index(get(multipliers, "objective", int), 2)
            constant, costs, scale = bayesian_costs(task, terms, multipliers)
            if not scored or target is not None:
                room = ((target or ZERO) * scored - constant) * scale
                strict = bool(scored and not step)
                region = within_room(task, region, costs, room, strict, fix=children > 0)
        require(children > 0 or not all(region), "the multipliers of a branch do not prove the claim")
        sides = [region.copy() for _ in range(children)]
        if children == 2:
            below = (1 << index(get(node, "level", int), len(task.decisions))) - 1
            point = index(get(node, "point", int), task.points)
            sides[0][point] &= below
            sides[1][point] &= ~below
        pending += [sorted_along(chains, side) for side in reversed(sides)]
        afford(len(pending) * task.points // 8, 0)
    require(not list(nodes), "the proof goes on after its last branch")


def bayesian_costs(task: Task, terms: list[Term], multipliers: Any) -> tuple[Fraction, list[list[int]], int]:
    """constant + Σ costs[decision at x][x] / scale is at most `objective` · cost, if the limits are kept."""
    decisions, constant = range(len(task.decisions)), ZERO
    rates: dict[int, list[Fraction]] = {}
    owed = [ZERO] * len(task.maxima)

    def include(term: Term, weight: Fraction) -> None:
        nonlocal constant
        require(weight >= 0, "a multiplier is negative")
        constant = added([constant, weight * term.constant])
        for (m, d), c in term.rates.items():
            row = rates.setdefault(m, [ZERO] * len(decisions))
            row[d] = added([row[d], weight * c])
        for j, c in term.maxima.items():
            owed[j] = added([owed[j], weight * c])

    include(terms[0], Fraction(multipliers["objective"]))
    for i, weight in get(multipliers, "limits", dict).items():
        include(terms[1 + index(i, len(terms) - 1)], number(weight))
    given = {
        index(j, len(owed)): shares(own, "a maximum") for j, own in get(multipliers, "maxima", dict).items()
    }
    for j in reversed(range(len(owed))):
        require(j in given or not owed[j], "a maximum has no weights")
        for piece, share in given.get(j, {}).items():
            include(task.maxima[j][index(piece, len(task.maxima[j]))], owed[j] * share)
    for m, row in rates.items():
        usual = Counter(row).most_common(1)[0][0]  # a measure's rates sum to 1, and zeros are quick
        constant, rates[m] = added([constant, usual]), [(c - usual) / task.totals[m] for c in row]
    flows = [row_of(flow, 4) for flow in get(multipliers, "flows", list)]
    weights = [*(c for row in rates.values() for c in row), *(number(flow[3]) for flow in flows)]
    scale = common_step([Fraction(1), *weights]).denominator
    largest = int(max(map(abs, weights), default=0) * scale) * max(task.totals, default=1)
    afford(task.points * len(decisions), largest.bit_length())
    costs = []
    for d in decisions:
        columns = (
            map(mul, task.tables[m], repeat(int(row[d] * scale))) for m, row in rates.items() if row[d]
        )
        costs.append(list(next(columns, repeat(0, task.points))))
        for column in columns:
            costs[d] = list(map(add, costs[d], column))
    neighbours = set(edges(task)) if flows else set()
    for a, b, level, weight in flows:
        a, b, flow = index(a, task.points), index(b, task.points), int(number(weight) * scale)
        require((a, b) in neighbours and number(weight) >= 0, "a flow is negative, or not along the order")
        for d in decisions[index(level, len(decisions)) :]:
            costs[d][a] += flow
            costs[d][b] -= flow
    return constant, costs, scale


def within_room(
    task: Task, region: Region, costs: list[list[int]], room: Fraction, strict: bool, fix: bool
) -> Region:
    """The decisions that a strategy may take if its costs sum to at most `room`, or strictly less."""
    if min(region) < (1 << len(costs)) - 1:
        dear = 2 * sum(sum(map(abs, row)) for row in costs) + 1  # any number is sound: it is never paid
        costs = [
            [c if own >> d & 1 else dear for c, own in zip(row, region, strict=True)]
            for d, row in enumerate(costs)
        ]
    least = list(map(min, *costs)) if len(costs) > 1 else costs[0]
    total = free = sum(least)
    for chain in task.trends[0] if task.trends else []:
        best = [0] * len(costs)  # the cheapest way along the chain so far, by its last decision
        for x in chain:
            best = [before + row[x] for before, row in zip(accumulate(best, min), costs, strict=True)]
        total += min(best, default=0) - sum(least[x] for x in chain)
    if total > room or (strict and total == room):
        return [0] * task.points
    spare, region = math.floor(room) - free, region.copy()
    for d, row in enumerate(costs if fix else []):
        for x in compress(range(task.points), map(spare.__lt__, map(sub, row, least))):
            region[x] &= ~(1 << d)
    return region


def sorted_along(chains: list[list[int]], region: Region) -> Region:
    """Drops the decisions that would make some chain fall."""
    before = None
    while region != before and all(region):
        before = region.copy()
        for chain in chains:
            for a, b in pairwise(chain):
                region[b] &= -(region[a] & -region[a])  # from a's lowest decision up
            for b, a in pairwise(reversed(chain)):
                region[a] &= (1 << region[b].bit_length()) - 1  # up to b's highest
    return region


def check_twins(task: Task, twins: list[Any]) -> None:
    """Points with the same probabilities can swap decisions, so their decisions may be taken as sorted."""
    expect(
        all(isinstance(group, list) and set(map(type, group)) == {int} for group in twins),
        "twins must be points",
    )
    points = [index(x, task.points) for group in twins for x in group]
    require(
        len(set(points)) == len(points) and not (twins and task.trends), "twins overlap, or have an order"
    )
    for group in twins:
        require(all(len({table[x] for x in group}) == 1 for table in task.tables), "twins differ in a table")


def lattice_steps(task: Task, terms: list[Term]) -> list[Fraction]:
    """For any partition, each term is its constant plus a whole multiple of its step."""
    units = [Fraction(math.gcd(t[-1], *t), total) for t, total in zip(task.tables, task.totals, strict=True)]
    steps: list[Fraction] = []

    def step(term: Term) -> Fraction:
        inner = [c * steps[j] for j, c in term.maxima.items()]
        return common_step([c * units[m] for (m, _), c in term.rates.items()] + inner)

    steps.extend(
        common_step([n for piece in own for n in (step(piece), piece.constant)]) for own in task.maxima
    )
    return list(map(step, terms))


def edges(task: Task) -> Iterable[tuple[int, int]]:
    return (pair for trend in task.trends for chain in trend for pair in pairwise(chain))


def read_task(data: Any) -> Task:
    axes = [names(get(axis, "labels", list)) for axis in get(data, "observations", list)]
    decisions, points = names(get(data, "decisions", list)), math.prod(map(len, axes[:65]))
    titles = names([get(measure, "name", str) for measure in get(data, "measures", list)])
    measures, positions = ({name: i for i, name in enumerate(own)} for own in (titles, decisions))
    expect(0 < len(axes) <= 64, "it needs from 1 to 64 observations axes")
    afford(points * (len(measures) + len(decisions) + 4 * len(get(data, "order", list))), 0)
    afford(len(measures) * len(decisions), 0)
    tables = [read_table(get(m, "factors", list), axes, len(measures)) for m in data["measures"]]
    trends = []
    maxima: list[list[Term]] = []
    for trend in data["order"]:
        axis = index(get(trend, "axis", int), len(axes))
        stride = math.prod(map(len, axes[axis + 1 :]))
        along = [i * stride for i, label in enumerate(axes[axis]) if label != "missing"]
        along = along if get(trend, "increasing", bool) else along[::-1]
        trends.append([[x + i for i in along] for x in range(points) if x // stride % len(axes[axis]) == 0])

    def term(own: Any, sign: int = 1) -> Term:
        rates = [row_of(row, 3) for row in get(own, "rates", list)]
        uses = [row_of(row, 2) for row in get(own, "maxima", list)]
        known = all(type(m) is type(d) is str and m in measures and d in positions for _, m, d in rates)
        expect(known, "a rate names an unknown measure or decision")
        cells = {(measures[m], positions[d]): sign * number(c) for c, m, d in rates}
        inner = {index(j, len(maxima)): sign * number(c) for c, j in uses}
        expect(len(cells) + len(inner) == len(rates) + len(uses), "a term has the same part twice")
        expect(min(inner.values(), default=0) >= 0, "a term is not convex")
        return Term(sign * number(get(own, "constant", str)), cells, inner)

    def signed(own: Any, key: str, *allowed: str) -> Term:
        expect(get(own, key, str) in allowed, f"`{key}` must be {' or '.join(allowed)}")
        return term(get(own, "term", dict), SIGNS[own[key]])

    for maximum in get(data, "maxima", list):
        maxima.append([term(piece) for piece in get(maximum, "pieces", list)])
    costs = [signed(goal, "goal", "minimize", "maximize") for goal in get(data, "objectives", list)]
    excesses = [
        signed(limit, "operator", "<=", ">=").plus(
            -SIGNS[limit["operator"]] * number(get(limit, "bound", str))
        )
        for limit in get(data, "limits", list)
    ]
    totals, randomized = list(map(sum, tables)), get(data, "randomized", bool)
    expect(bool(costs) and all(maxima) and all(totals), "an objective, a maximum or a measure is empty")
    return Task(points, decisions, randomized, trends, tables, totals, maxima, costs, excesses)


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


def shares(record: Any, what: str) -> dict[str, Fraction]:
    expect(isinstance(record, dict), f"{what} needs its weights")
    weights = {key: number(weight) for key, weight in record.items()}
    require(
        added(weights.values()) == 1 and min(weights.values()) >= 0,
        f"the weights of {what} are negative or do not sum to 1",
    )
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


def about(text: str) -> str:
    top, bottom = number(text).as_integer_ratio()
    return text if len(text) < 20 else f"about {Decimal(top) / Decimal(bottom):.12g}"


def main(arguments: list[str]) -> int:
    try:
        expect(len(arguments) == 1, "give one file")
        with open(arguments[0], "rb") as file:
            afford(os.fstat(file.fileno()).st_size // 16, 0)
            certificate = parse(file.read())
        check(certificate)
    except (Rejected, Malformed, OSError) as failure:
        print("Rejected:" if isinstance(failure, Rejected) else "Not a certificate:", ascii(str(failure)))
        return 1 if isinstance(failure, Rejected) else 2
    print("Valid, for the tables under `task`. The spec's text and any promise are not checked.")
    kind = "strategy" if certificate["task"]["randomized"] else "partition"
    for goal, claim in zip(certificate["task"]["objectives"], certificate["claims"], strict=False):
        print(f"To {goal['goal']} {goal.get('name')!a}:")
        if claim["value"]:
            print(f"  the {kind} keeps every limit, and reaches {about(claim['value'])};")
        best = claim["bound"] and ("it" if claim["bound"] == claim["value"] else about(claim["bound"]))
        print(f"  no {kind} keeps the limits" + (f" and beats {best}." if best else "."))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
