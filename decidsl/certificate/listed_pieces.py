"""How far a listed piece, with its rounded tables, can lie above the piece of its range."""

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import groupby
from typing import Any

from flint import arb

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.base.precision import working_precision
from decidsl.certificate.ranges import FunctionReader
from decidsl.checker.fields import require
from decidsl.checker.sets.pieces import lies_within
from decidsl.checker.sets.ranges import Range
from decidsl.checker.spaces.repeat import Repeat
from decidsl.checker.task import Task
from decidsl.checker.terms import Term
from decidsl.data.enclosures.balls import enclosure, evaluator_at
from decidsl.data.families.special import ball, fraction
from decidsl.model.functions import Function
from decidsl.model.ranges import Linear, Table
from decidsl.model.regions import Point

Ball = Any
_PRECISION = 320  # bits
_ALIKE = 10**12  # the draws of two tables are compared with each other if they agree to one part in so many
_ROUNDING = Fraction(1, 2**44)  # of a piece's size: more than this is no rounding


@frozen
class _Cell:
    """What fixes the probabilities of the outcomes: a point of X, or a plan's start and its draws."""

    key: Hashable
    mass: Ball
    draws: Sequence[Ball] = ()


class ListedPieces:
    def __init__(self, task: Task, reader: FunctionReader) -> None:
        self._task = task
        self._reader = reader
        self._measure_cells = cache(self._new_measure_cells)
        self._mass = cache(self._new_mass)

    def errors(self, covered: Range, listed: list[Term]) -> list[Fraction]:
        """For each listed piece, a number that its excess over the range never passes, for any strategy."""
        pieces = self._reader.pieces(covered)
        errors = {}
        with working_precision(_PRECISION):
            positions = sorted(range(len(listed)), key=covered.listed.__getitem__)
            for at, alike in groupby(positions, covered.listed.__getitem__):
                value = evaluator_at(at)
                cells = cache(partial(self._table_cells, value))
                terms = [piece.term for piece in pieces if lies_within(list(piece.corners), at)]
                for i in alike:
                    found = (self._error(listed[i], term, at, value, cells) for term in terms)
                    error = next((error for error in found if error is not None), None)
                    require(error is not None, "a listed piece of a maximum is none of its range's")
                    errors[i] = error or Fraction(0)
        return [errors[i] for i in range(len(listed))]

    def _error(
        self,
        listed: Term,
        true: Linear,
        at: Point,
        value: Callable[[Function], Ball],
        cells: Callable[[Table], list[_Cell]],
    ) -> Fraction | None:
        """A bound on how far the listed piece lies above the true one. None if that is not rounding.

        It is the difference for the constant strategy that has the most, and what each cell can add to that.
        """
        outcomes = range(self._task.space.outcomes)
        rows: list[tuple[list[_Cell], list[Ball]]] = [
            (self._measure_cells(m), [ball(listed.rates.get((m, o), Fraction(0))) for o in outcomes])
            for m in {m for m, _ in listed.rates}
        ]
        for table in {table for table, _ in true.weights}:
            weights = (true.weights.get((table, o)) for o in outcomes)
            rows.append((cells(table), [-value(weight) if weight else arb(0) for weight in weights]))
        differences, drift = self._differences(rows)
        totals = [sum((row[o] for row in differences), arb(0)) for o in outcomes]
        if not all(total.is_finite() for total in [*totals, drift]):
            return None
        best = max(outcomes, key=lambda o: totals[o].mid())
        gains = (max((row[o] - row[best]).upper() for o in outcomes if o != best) for row in differences)
        gain = sum((gain for gain in gains if gain > 0), drift) if len(outcomes) > 1 else drift
        # Summed as functions, a table's entries often give just 1, and the two sides are just equal.
        parts = [weight * self._mass(table) for (table, o), weight in true.weights.items() if o == best]
        ends = enclosure(Function.sum([true.constant, *parts]), at)
        if ends is None:
            return None
        constant = listed.constant + sum(c for (_, o), c in listed.rates.items() if o == best)
        error = constant - ends[0] + fraction(gain.upper())
        size = abs(listed.constant) + max(map(abs, listed.rates.values()), default=0)
        if error > _ROUNDING * size + _ROUNDING**2:
            return None
        return numerals.rounded(error, 2, numerals.UP) if error > 0 else Fraction(0)

    def _differences(self, rows: list[tuple[list[_Cell], list[Ball]]]) -> tuple[list[list[Ball]], Ball]:
        """The differences by cell and outcome, and a bound on what unlike draws in a cell add.

        Draws that differ by some total variation change the outcomes by at most that much for each draw.
        """
        space = self._task.space
        sums: dict[Hashable, list[Ball]] = {}
        first: dict[Hashable, Sequence[Ball]] = {}
        drift = arb(0)
        for cells, weights in rows:
            spread = max(w.upper() for w in weights) - min(w.lower() for w in weights)
            for cell in cells:
                before = sums.get(cell.key, [arb(0)] * len(weights))
                sums[cell.key] = [total + cell.mass * w for total, w in zip(before, weights, strict=True)]
                if isinstance(space, Repeat):
                    pairs = zip(cell.draws, first.setdefault(cell.key, cell.draws), strict=True)
                    drift += space.most * spread * abs(cell.mass) * sum(abs(p - q) for p, q in pairs)
        return list(sums.values()), drift

    def _new_measure_cells(self, m: int) -> list[_Cell]:
        measure = self._task.model.measures[m]
        space = self._task.space
        total = arb(measure.total)
        if not isinstance(space, Repeat):
            return [
                _Cell(x, arb(w) / total) for x, w in zip(measure.support, measure.weights, strict=True) if w
            ]
        rows = ((start, list(map(measure.at, part))) for start, part in enumerate(space.parts))
        return [
            _start(i, arb(sum(row)) / total, [arb(w) / sum(row) for w in row]) for i, row in rows if any(row)
        ]

    def _table_cells(self, value: Callable[[Function], Ball], table: Table) -> list[_Cell]:
        space = self._task.space
        if not isinstance(space, Repeat):
            return [_Cell(x, value(entry)) for x, entry in enumerate(table.entries, table.start or 0)]
        starts = ((start, value(table.entries[part[0]]), part) for start, part in enumerate(space.parts))
        return [
            _start(i, mass, [value(table.draws[x]) for x in part])
            for i, mass, part in starts
            if not mass.is_zero()
        ]

    def _new_mass(self, table: Table) -> Function:
        space = self._task.space
        return Function.sum(
            [table.entries[part[0]] for part in space.parts] if isinstance(space, Repeat) else table.entries
        )


def _start(start: int, mass: Ball, draws: list[Ball]) -> _Cell:
    require(all(p.is_finite() for p in draws), "a probability is undefined at a listed value")
    return _Cell((start, *(round(fraction(p) * _ALIKE) for p in draws)), mass, draws)
