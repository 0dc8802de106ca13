"""The worst case over a continuous range of one or two axes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache, partial, reduce
from itertools import groupby, product
from typing import Any

from ..fields import (
    check_memory,
    common_multiple,
    exact_sum,
    expect,
    get,
    names,
    number,
    require,
    row_of,
    whole,
)
from ..formulas import more
from ..model import Model
from ..spaces.lines import is_product, points_by
from ..style import Style, point_text
from ..task import End, Space, Task, UncertaintySet
from ..terms import Rates, Term
from .functions import Function, Functions, FunctionWords, multiplied, read_functions
from .pieces import Piece, Values, lies_within, patches, piece_text, read_piece, read_values, values_text
from .polynomials import Polynomial, Polynomials, StepBudget, divided, never_below_zero

Cells = tuple[dict[Any, int], int]  # numerators, and their common denominator
ZERO = Fraction(0)


@dataclass(frozen=True)
class Range(UncertaintySet):
    """The greatest value of any of its pieces. The maximum's own pieces are these, at the `listed` values."""

    functions: Functions
    axes: list[str]
    pieces: list[Piece]
    listed: list[Values]
    repeated: Sequence[int]  # the axes that a plan draws again and again
    is_checked: bool  # here, just if it is made of polynomials
    modules: tuple[str, ...] = (
        "sets/ranges.py",
        "sets/pieces.py",
        "sets/functions.py",
        "sets/polynomials.py",
        "spaces/lines.py",
    )

    def check_listed(self, task: Task, pieces: list[Term]) -> None:
        """At its value, each listed piece equals a piece of the range, for every strategy.

        Beyond polynomials, only what needs no table can be compared. That proves nothing, but may refute it.
        """
        expect(not any(piece.maxima for piece in pieces), "a listed piece of a range has a maximum")
        work = StepBudget()
        measure_cells = cache(partial(self.measure_cells, task.model))
        ends = [(min(piece.corners)[0], max(piece.corners)[0]) for piece in self.pieces]
        numbers = sorted({*(end for pair in ends for end in pair), *(at[0] for at in self.listed)})
        places = {number: place for place, number in enumerate(numbers)}  # whole numbers compare quickly
        extents = [(places[low], places[high]) for low, high in ends]
        is_polynomial = self.is_polynomial()
        by_value = sorted(zip(self.listed, pieces, strict=True), key=lambda pair: pair[0])
        for at, alike in groupby(by_value, lambda pair: pair[0]):
            value = polynomial_values(self.functions, work, at)
            place = places[at[0]]
            near = (
                piece for piece, (low, high) in zip(self.pieces, extents, strict=True) if low <= place <= high
            )
            allowed = [piece for piece in near if lies_within(piece.corners, at)]
            terms = [term for _, term in alike]
            if is_polynomial:
                cells = cache(partial(self.table_cells, task.model, work, at))
                true = [
                    costs_of(
                        task, value(piece.constant), {r: value(f) for r, f in piece.rates.items()}, cells
                    )
                    for piece in allowed
                ]
                fits = all(costs_of(task, term.constant, term.rates, measure_cells) in true for term in terms)
            else:
                fits = all(
                    any(not self.exceeds(task, term, piece, value) for piece in allowed) for term in terms
                )
            require(fits, "a listed piece of a maximum is none of its range's")

    def is_polynomial(self) -> bool:
        tables = [self.functions.tables[t] for t in {t for piece in self.pieces for t, _ in piece.rates}]
        weights = [f for piece in self.pieces for f in (piece.constant, *piece.rates.values())]
        return self.functions.are_polynomials(
            weights
            + [f for each in {id(t.entries): t for t in tables}.values() for f in each.entries + each.draws]
        )

    def exceeds(self, task: Task, term: Term, piece: Piece, value: Callable[[Function], Fraction]) -> bool:
        """Whether the term is above the piece for a strategy that always has one outcome. Where the piece has
        no rate for that outcome, it is its constant, whatever its tables are."""
        if not self.functions.are_polynomials([piece.constant]):
            return False
        sums = dict.fromkeys(set(range(task.space.outcomes)) - {o for _, o in piece.rates}, term.constant)
        for (_, outcome), c in term.rates.items():
            if outcome in sums:
                sums[outcome] += c
        return bool(sums) and max(sums.values()) > value(piece.constant)

    def measure_cells(self, model: Model, m: int) -> Cells:
        measure = model.measures[m]
        if not self.repeated:
            return dict(zip(measure.support, measure.weights, strict=True)), measure.total
        return self.cells(model, (list(map(measure.at, range(model.points))), measure.total), [])

    def table_cells(self, model: Model, work: StepBudget, at: Values, t: int) -> Cells:
        table = self.functions.tables[t]
        entries = values_at(self.functions, work, at, table.entries)
        if not self.repeated:
            return dict(zip(table.points, entries[0], strict=True)), entries[1]
        draws, bottom = values_at(self.functions, work, at, table.draws)
        return self.cells(model, entries, [Fraction(top, bottom) for top in draws])

    def cells(self, model: Model, entries: tuple[list[int], int], draws: list[Fraction]) -> Cells:
        """Under `repeat`, a table's mass by what fixes the probabilities of the outcomes: a start and its
        draws."""
        tops, bottom = entries
        cells = {}
        for part in points_by(model, set(range(len(model.axes))) - set(self.repeated)):
            if mass := tops[part[0]] if draws else sum(tops[x] for x in part):
                cells[part[0], *(draws[x] if draws else Fraction(tops[x], mass) for x in part)] = mass
        return cells, bottom

    def worst(self, task: Task, strategy: Any, data: Any, value: Callable[[Term], Fraction]) -> Fraction:
        """Reads a bound on the strategy's worst case, and proves it if the range is made of polynomials.

        For the strategy, each piece is a polynomial. On each patch of its values, the bound less the piece
        must never be negative. Dividing by a square changes no sign, and lets that be proven where they
        touch.
        """
        bound = number(get(data, "bound", str))
        if not self.is_polynomial():
            return bound
        written = get(data, "squares", dict)
        squares = {whole(i): list(map(whole, get(written, i, list))) for i in written}
        expect(all(factor and factor[-1] for factor in squares.values()), "a square factor cannot end in 0")
        work = StepBudget()
        polynomials = Polynomials(self.functions, [Polynomial({(1, 0): 1}), Polynomial({(0, 1): 1})], work)
        rate = rates_of(polynomials, list(task.space.ends(strategy)))
        position = 0
        for piece in self.pieces:
            parts = (polynomials.times(polynomials.of(f), rate(*cell)) for cell, f in piece.rates.items())
            excess = polynomials.sum(
                [polynomials.of(piece.constant), *parts, Polynomial.of({(0, 0): -bound})]
            )
            for patch in patches(piece.corners):
                room = {powers: -top for powers, top in polynomials.substituted(excess, *patch).tops.items()}
                if position in squares:
                    room = divided(divided(room, squares[position], work), squares[position], work)
                proven = never_below_zero(room, work)
                require(proven, f"the strategy's worst case over {' and '.join(self.axes)} is not proven")
                position += 1
        return bound

    def text(self, task: Task, style: Style, sign: int = 1) -> str:
        return self.written(task, FunctionWords(self.functions, self.axes, style), sign)

    def written(self, task: Task, words: FunctionWords, sign: int = 1) -> str:
        """Pieces with the same formula are written once, with all their values."""
        values: dict[str, list[list[Values]]] = {}
        for piece in self.pieces:
            values.setdefault(piece_text(piece, sign, task.space, words), []).append(piece.corners)
        texts = [f"{text} for {values_text(self.axes, sets, words.style)}" for text, sets in values.items()]
        shown = texts[: words.style.most(4)]
        return f"{'max' if sign > 0 else 'min'}({'; '.join(shown)}{more(len(texts) - len(shown), '; ')})"

    def definitions(self, task: Task, style: Style) -> Iterator[str]:
        words = FunctionWords(self.functions, self.axes, style)
        self.written(task, words)
        firsts: dict[int, int] = {}
        alike = []
        for t in sorted({t for piece in self.pieces for t, _ in piece.rates}):
            table = self.functions.tables[t]
            if (first := firsts.setdefault(id(table.entries), t)) != t:
                start = point_text(task.model, table.points[0])
                alike.append(f"- Table {t + 1} is table {first + 1}, from `{start}` on.")
                continue
            yield f"- Here table {t + 1} is, at each observation:"
            lines = (
                f"`{point_text(task.model, x)}`: {words.function(entry)}"
                + (
                    f" for its start, and {words.function(table.draws[x])} in each draw"
                    if table.draws
                    else ""
                )
                for x, entry in zip(table.points, table.entries, strict=True)
            )
            yield from (f"    {line}" for line in style.first(lines, len(table.entries), 6))
        yield from style.first(iter(alike), len(alike), 2)
        yield from words.definitions()


def read_ranges(data: Any, space: Space) -> dict[int, UncertaintySet]:
    repeated = space.repeated
    points = space.model.points
    functions = read_functions(data, points, points if repeated else 0)
    lengths = [len(list(space.model.axes.values())[axis]) for axis in repeated]
    for part in (
        points_by(space.model, set(range(len(space.model.axes))) - set(repeated)) if lengths[1:] else ()
    ):
        draws = ([table.draws[x] for x in part] for table in functions.tables)
        require(
            all(is_product(each, lengths, multiplied) for each in draws),
            "the axes of a range's draws are not independent",
        )
    ranges: dict[int, UncertaintySet] = {}
    for j, maximum in enumerate(data["maxima"]):
        if "range" in maximum:
            record = get(maximum, "range", dict)
            axes = names(get(record, "axes", list))
            expect(len(axes) <= 2, "a range has one axis or two")
            expect(all(map(str.isidentifier, axes)), "an axis's name could be misread in a formula")
            listed = [
                read_values(at, axes) for at in row_of(get(record, "values", list), len(maximum["pieces"]))
            ]
            pieces = [read_piece(piece, axes, functions, space) for piece in get(record, "pieces", list)]
            unchecked = Range(functions, axes, pieces, listed, repeated, is_checked=False)
            ranges[j] = replace(unchecked, is_checked=unchecked.is_polynomial())
    check_tables_used(data, space.model)
    return ranges


def check_tables_used(data: Any, model: Model) -> None:
    """Checks that some term uses each measure.

    A reader takes the measures for the range's tables at some values. Only those in a listed piece are held
    against the range, so one that no term uses could pass off another function as that table.
    """
    expect(
        all("pieces" in maximum for maximum in data["maxima"]),
        "a range cannot stand beside a set of distributions",
    )
    sides = (each.get(side) for each in data["objectives"] + data["limits"] for side in ("term", "given"))
    terms = [*filter(None, sides), *(piece for maximum in data["maxima"] for piece in maximum["pieces"])]
    used = {row[1] for term in terms for row in term["rates"]} or {model.measures[0].name}
    for measure in model.measures:
        require(
            measure.name in used, f"no term uses the table p(x | {measure.name}), so nothing is proven of it"
        )


def polynomial_values(functions: Functions, work: StepBudget, at: Values) -> Callable[[Function], Fraction]:
    def value(function: Function) -> Fraction:
        [top], bottom = values_at(functions, work, at, [function])
        return Fraction(top, bottom)

    return value


def values_at(
    functions: Functions, work: StepBudget, at: Values, each: list[Function]
) -> tuple[list[int], int]:
    """The values of some polynomials at a point: numerators, and their common denominator."""
    numbers = Polynomials(functions, [Polynomial.of({(0, 0): value}) for value in at], work)
    factors = {
        factor: numbers.power(*factor)
        for factor in {f for function in each for term in function for f in term}
    }
    tops = {factor: number.tops.get((0, 0), 0) for factor, number in factors.items()}
    bottoms = {factor: number.bottom for factor, number in factors.items()}
    work.spend(30 * sum(map(len, each)), 4 * max((number.bits for number in factors.values()), default=0))
    terms = [
        [
            (
                math.prod(map(tops.__getitem__, term), start=c.numerator),
                math.prod(map(bottoms.__getitem__, term), start=c.denominator),
            )
            for term, c in function.items()
        ]
        for function in each
    ]
    common = common_multiple(distinct := {bottom for summands in terms for _, bottom in summands})
    scales = {bottom: common // bottom for bottom in distinct}
    return [sum([top * scales[bottom] for top, bottom in summands]) for summands in terms], common


def costs_of(task: Task, constant: Fraction, rates: Rates, cells: Callable[[int], Cells]) -> Cells:
    """A term's costs by cell, which are the same for two terms just if they are equal for every strategy."""
    tables = {table for table, _ in rates}
    scale = common_multiple(
        [constant.denominator, *(c.denominator * cells(t)[1] for (t, _), c in rates.items())]
    )
    costs: dict[Any, int] = {None: int(constant * scale)}
    for table in tables:
        masses, bottom = cells(table)
        first, *others = (
            int(rates.get((table, o), ZERO) * scale) // bottom for o in range(task.space.outcomes)
        )
        weights = [(outcome, weight - first) for outcome, weight in enumerate(others) if weight != first]
        check_memory(len(costs) + len(weights) * len(masses), scale.bit_length())
        costs[None] += first and first * sum(masses.values())
        for (outcome, weight), (cell, mass) in product(weights, masses.items()):
            costs[outcome, cell] = costs.get((outcome, cell), 0) + weight * mass
    unit = math.gcd(scale, *costs.values())
    return {key: cost // unit for key, cost in costs.items() if cost}, scale // unit


def rates_of(polynomials: Polynomials, ends: list[End]) -> Callable[[int, int], Polynomial]:
    """Gives P(outcome | table) for the strategy with these ends."""
    by_outcome: dict[int, list[End]] = {}
    by_point: dict[tuple[int, int], list[End]] = {}
    for end in ends:
        by_outcome.setdefault(end[0], []).append(end)
        for x in () if end[3] else end[2]:
            by_point.setdefault((end[0], x), []).append((end[0], end[1], [x], []))
    tables = polynomials.functions.tables
    powers = cache(lambda t, x: [polynomials.of(tables[t].draws[x])])

    @cache
    def rate(t: int, outcome: int) -> Polynomial:
        undrawn: Function = {}
        parts = []
        start = tables[t].start
        within = (end for x in tables[t].points for end in by_point.get((outcome, x), ()))
        for _, share, points, counts in by_outcome.get(outcome, ()) if start is None else within:
            function: Function = {} if counts else undrawn
            for x in points[:1] if counts else points:  # with draws, each point has the entry of its start
                for monomial, c in tables[t].entries[x - (start or 0)].items():
                    function[monomial] = exact_sum([function.get(monomial, ZERO), share * c])
            if counts:
                factors = (polynomials.raised(powers(t, x), n) for x, n in zip(points, counts, strict=True))
                parts.append(reduce(polynomials.times, factors, polynomials.of(function)))
        return polynomials.sum([polynomials.of(undrawn), *parts])

    return rate
