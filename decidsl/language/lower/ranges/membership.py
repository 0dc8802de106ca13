"""A range whose term asks if the decision holds the true value, cut at the grid that intervals end on."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import pairwise

from decidsl.base.diagnostics import error
from decidsl.model.expression import ZERO, Expression, Maximum
from decidsl.model.functions import NOTHING, Function
from decidsl.model.part_costs import PartCosts
from decidsl.model.ranges import Linear, OpenEnd, Piece, Table
from decidsl.model.regions import Corners
from decidsl.model.sets import Sets


class RangeSplitter:
    def __init__(self, sets: Sets, points: int) -> None:
        self._sets = sets
        self._costs = PartCosts(sets)
        self._on_part = cache(lambda table, part: replace(table, start=part * points))
        self._known: dict[int, dict[Table, tuple[Function, dict[int, Function]]]] = {}

    def split(self, maximum: Maximum) -> Maximum:
        """The maximum with its range in terms of parts. Its listed pieces are yet to be restated."""
        covered = maximum.range
        self._known.clear()
        assert covered
        covering = self._sets.covering
        varying = [
            piece
            for piece in covered.pieces
            if any(covering in each for _, each in self._changes(piece.term).values())
        ]
        if varying and (len(covered.axes) > 1 or covered.level is not None):
            message = (
                f"`{self._sets.axis} in d` can only be taken over that one range, and not as a condition"
            )
            raise error(maximum.span, message, "list a few values of the other axis")
        # An interval that holds a step holds its ends. So if holding lowers the term, no end is the worst.
        is_coverage = (
            bool(varying) and len(varying) == len(covered.pieces) and all(map(self._is_coverage, varying))
        )
        pieces = []
        steps: list[tuple[Corners, int]] = []
        for piece in covered.pieces:
            for corners, decision in (
                self._cells(piece, is_coverage) if piece in varying else [(piece.corners, covering)]
            ):
                if len(corners) == 1 and any(end.holds(corners[0], piece.case) for end in covered.open_ends):
                    continue
                given = piece.given and self._term(piece.given, decision)
                pieces.append(Piece(corners, self._term(piece.term, decision), piece.case, given))
                steps.append((corners, decision))
        listed = maximum.pieces
        if is_coverage:
            listed = tuple(
                self._at_step(term, at[0], steps) for term, at in zip(listed, covered.values, strict=True)
            )
        # At a point of the grid, a coverage is then only its limit from a step beside that.
        ends = dict.fromkeys(
            (corner, piece.case) for piece in pieces if is_coverage for corner in piece.corners
        )
        covered = replace(
            covered,
            pieces=tuple(pieces),
            open_ends=(*covered.open_ends, *(OpenEnd((corner,), case) for corner, case in ends)),
        )
        return replace(maximum, pieces=listed, range=covered)

    def _is_coverage(self, piece: Piece) -> bool:
        """Whether the decision enters only by holding the true value, which lowers the term."""
        return len(piece.corners) == 2 and all(
            table.is_distribution and decision == self._sets.covering and (change.number or 0) < 0
            for table, (_, changes) in self._changes(piece.term).items()
            for decision, change in changes.items()
        )

    def _cells(self, piece: Piece, only_steps: bool) -> Iterator[tuple[Corners, int]]:
        """Its parts between and at the points of the grid, each with the decision that holds just that."""
        grid = self._sets.values
        assert grid is not None
        low, high = min(piece.corners)[0], max(piece.corners)[0]
        inner = range(bisect_left(grid, low), bisect_right(grid, high))
        for start, end in pairwise(sorted({low, high, *map(grid.__getitem__, inner)})):
            yield ((start, ZERO), (end, ZERO)), len(grid) + bisect_right(grid, start)
        if low == high and not inner:
            yield piece.corners, len(grid) + bisect_right(grid, low)
        yield from ((((grid[point], ZERO),), 1 + point) for point in (() if only_steps else inner))

    def _term(self, term: Linear, holder: int) -> Linear:
        """The term by part and outcome, where the decision `holder` holds the true value."""
        weights: dict[tuple[Table, int], Function] = {}
        for table, (empty, changes) in self._changes(term).items():
            changes = dict(changes)
            if (if_covered := changes.pop(self._sets.covering, None)) is not None:
                changes[holder] = changes.get(holder, NOTHING) + if_covered
            for part, costs in self._costs.by_part(empty, changes, NOTHING).items():
                weights |= {
                    (self._on_part(table, part), outcome): cost
                    for outcome, cost in enumerate(costs)
                    if cost.terms
                }
        return Linear(term.constant, weights)

    def _changes(self, term: Linear) -> dict[Table, tuple[Function, dict[int, Function]]]:
        """For each table: the weight of the empty set, and what each other decision adds to that."""
        if id(term) not in self._known:
            found = {}
            for table in dict.fromkeys(table for table, _ in term.weights):
                empty, *others = (
                    term.weights.get((table, d), NOTHING) for d in range(self._sets.covering + 1)
                )
                found[table] = (
                    empty,
                    {d: weight - empty for d, weight in enumerate(others, 1) if weight != empty},
                )
            self._known[id(term)] = found
        return self._known[id(term)]

    def _at_step(
        self, term: Expression, value: Fraction, pieces: Sequence[tuple[Corners, int]]
    ) -> Expression:
        """A listed piece at a point of the grid, as its limit from a step beside that."""
        holder = int(self._sets.holding(value).argmax())
        step = next(decision for corners, decision in pieces if corners[0][0] <= value <= corners[-1][0])

        def swapped(row: tuple[Fraction, ...]) -> tuple[Fraction, ...]:
            moved = list(row)
            moved[holder], moved[step] = row[step], row[holder]
            return tuple(moved)

        return replace(term, weights={measure: swapped(row) for measure, row in term.weights.items()})
