"""Worst cases over continuous ranges: rules 13 and 14."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, partial, reduce
from itertools import (
    groupby,
    pairwise,
    product,
)
from typing import Any

from .arithmetic import ZERO, added, check_memory
from .errors import require
from .polynomials import Polynomial, Polynomials, Work, divided, never_below_zero
from .records import Function, Ranges, Repeat, Strategy, Tables, Task, Values
from .spaces.free import Free, parted


def polynomial_values(ranges: Ranges, work: Work, at: Values) -> Callable[[Function], Fraction]:
    numbers = Polynomials(ranges, [Polynomial.of({(0, 0): value}) for value in at], work)

    def product_of(coefficient: Fraction, term: tuple[tuple[int, int], ...]) -> Fraction:
        factors = [numbers.power(*factor) for factor in term]
        work.spend(30, sum(factor.bits for factor in factors))
        top, bottom = (
            math.prod(factor.tops.get((0, 0), 0) for factor in factors),
            math.prod(factor.bottom for factor in factors),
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
    """Rule 13. Each listed piece is one of the range's at its value; with `digits`, it is not above that."""
    covered = task.ranges.maxima[j]
    measures = cache(
        lambda m: cells_of(task, [Fraction(n, tables.totals[m]) for n in tables.values[m]], [], digits)
    )

    def cells_at(value: Callable[[Function], Fraction], table: int) -> dict[Any, Fraction]:
        entries, draws = task.ranges.tables[table]
        return cells_of(task, list(map(value, entries)), list(map(value, draws)), digits)

    for at, listed in groupby(
        sorted(range(len(covered.listed)), key=covered.listed.__getitem__), covered.listed.__getitem__
    ):
        value = values(at)
        cells = cache(partial(cells_at, value))
        allowed = [
            costs_of(task, value(piece.constant), {cell: value(f) for cell, f in piece.rates.items()}, cells)
            for piece in covered.pieces
            if lies_within(piece.corners, at)
        ]
        for term in map(task.maxima[j].__getitem__, listed):
            costs = costs_of(task, term.constant, term.rates, measures)
            alike = any(costs == other or (digits and is_below(costs, other)) for other in allowed)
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
        check_memory(len(costs) + len(weights) * len(cells(table)), 1000)
        costs[None] += first and first * added(cells(table).values())
        for (outcome, weight), (cell, mass) in product(weights, cells(table).items()):
            costs[outcome, cell] = added([costs.get((outcome, cell), ZERO), weight * mass])
    return {key: cost for key, cost in costs.items() if cost}


def is_below(costs: dict[Any, Fraction], true: dict[Any, Fraction]) -> bool:
    """Whether no strategy makes the one term greater than the true one, but for the rounding of its laws."""
    gains: dict[Any, Fraction] = {}
    for key in {*costs, *true} - {None}:
        gains[key[1]] = max(gains.get(key[1], ZERO), costs.get(key, ZERO) - true.get(key, ZERO))
    excess = costs.get(None, ZERO) - true.get(None, ZERO) + sum(gains.values())
    return bool(excess * 2**56 <= sum(map(abs, true.values())) + Fraction(1, 2**30))


def lies_within(corners: list[Values], at: Values) -> bool:
    spanned = all(
        min(coordinates) <= value <= max(coordinates)
        for value, *coordinates in zip(at, *corners, strict=True)
    )
    edges = pairwise([*corners, corners[0]])
    return spanned and all((b[0] - a[0]) * (at[1] - a[1]) >= (b[1] - a[1]) * (at[0] - a[0]) for a, b in edges)


def check_worst(task: Task, space: Free, strategy: Strategy, j: int) -> None:
    """Rule 14. At no value is a piece of the range above the bound that is claimed."""
    worst = strategy.worst[j]
    work = Work()
    polynomials = Polynomials(task.ranges, [Polynomial({(1, 0): 1}), Polynomial({(0, 1): 1})], work)
    ends: dict[int, list[tuple[Fraction, list[int], list[int]]]] = {}
    for outcome, share, points, counts in space.ends(strategy):
        ends.setdefault(outcome, []).append((share, points, counts))
    powers = cache(lambda t, x: [polynomials.of(task.ranges.tables[t][1][x])])

    @cache
    def rate(t: int, outcome: int) -> Polynomial:
        entries = task.ranges.tables[t][0]
        terms = Function()
        parts = []
        for share, points, counts in ends.get(outcome, ()):
            function = terms if not counts else Function()
            for term, c in (item for x in points[: 1 if counts else None] for item in entries[x].items()):
                function[term] = added([function.get(term, ZERO), share * c])
            if counts:
                factors = (polynomials.raised(powers(t, x), n) for x, n in zip(points, counts, strict=True))
                parts.append(reduce(polynomials.times, factors, polynomials.of(function)))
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
