"""Tries every plan of two fixed batches, for two decisions and an order on one count.

With the counts in the direction of the order, such a plan makes the first decision below a count a of its
first batch, and the second from b on. Between them it goes on, and then makes the second decision from a
total of r on. Each rival keeps the inequality of the multipliers. That rules out most sizes, then most r, and
then most a and b.
"""

from collections.abc import Iterator
from fractions import Fraction
from functools import cache
from itertools import accumulate, product
from operator import add, mul, sub

from ..fields import require
from ..spaces.batches import Batches, Row, summed
from ..task import Inequality, Rivals
from ..terms import Term
from ..tree import summed as inequality_of

MOST_TERMS = 1000


def check_two_looks(space: Batches, way: int, bound: Inequality, rivals: Rivals) -> None:
    terms = [(term, True) for term in linear_terms(rivals.goal, rivals)] if rivals.goal else []
    terms += [(term, False) for excess in rivals.excesses for term in linear_terms(excess, rivals)]
    tables = Tables(space, way)
    lagrangian = Costs(tables, bound)
    tests = [
        Costs(tables, inequality_of([(Fraction(1), term)], is_goal and rivals.strict))
        for term, is_goal in terms
    ]
    for total in range(2, space.most + 1):
        late = lagrangian.stopping(total, 2)
        going = list(map(min, *late))
        for first in range(total - 1, 0, -1):
            going = list(map(add, going, going[1:]))
            for r in lagrangian.cut_offs(first, total, list(map(mul, going, space.orders(first))), late):
                opening, closing = lagrangian.ends(first, total, r)
                lines = [
                    (a, b)
                    for b, least in enumerate(accumulate(opening, min))
                    if least + closing[b] <= lagrangian.room
                    for a in range(b + 1)
                    if opening[a] + closing[b] <= lagrangian.room
                ]
                for test in tests:
                    if lines:
                        opening, closing = test.ends(first, total, r)
                        lines = [(a, b) for a, b in lines if opening[a] + closing[b] <= test.room]
                require(not lines, "a scan finds a plan that beats the bound")


def linear_terms(term: Term, rivals: Rivals) -> list[Term]:
    """The linear terms of which this one is the greatest, at the listed pieces."""
    found = [Term(term.constant, term.rates)]
    for j, c in term.maxima.items():
        pieces = [each for piece in rivals.task.maxima[j] for each in linear_terms(piece, rivals)]
        require(len(found) * len(pieces) <= MOST_TERMS, "a term has too many pieces to be scanned")
        found = [before.plus(c, piece) for before, piece in product(found, pieces)]
    return found


class Tables:
    """The chances of paths and of batches, by measure.

    One draw has the second result of the order with the chance `draws[m][1] / common[m]`.
    """

    def __init__(self, space: Batches, way: int) -> None:
        self.space = space
        self.draws = [rows[0][::way] for rows in space.draws]
        self.paths, self.tails = cache(self._paths), cache(self._tails)

    def _paths(self, m: int, size: int) -> Row:
        """By count: the chance of one path, times `common ** size`."""
        low, high = self.draws[m]
        return [low ** (size - count) * high**count for count in range(size + 1)]

    def _tails(self, m: int, size: int) -> Row:
        """Likewise, for each count up to `size + 1`: the chance of a batch below it."""
        return list(accumulate(map(mul, self.paths(m, size), self.space.orders(size)), initial=0))


class Costs:
    """An inequality, as whole costs whose sum is at most `room` just if a plan keeps it."""

    def __init__(self, tables: Tables, inequality: Inequality) -> None:
        self.tables, self.space = tables, tables.space
        self.losses = self.space.losses(inequality)
        self.room = -inequality.constant * self.losses.scale - inequality.strict
        self.early = cache(self._early)

    def weights(self, size: int, layer: int) -> Iterator[tuple[int, int, int]]:
        """Each measure, with what each decision then costs for a unit of `paths`."""
        space = self.space
        first = 2 * space.tally(size * space.tally_unit, layer)
        for (m, factor), low, high in zip(
            self.losses.factors.items(), *self.losses.weights[first : first + 2], strict=True
        ):
            if low or high:
                unit = factor * space.masses[m][0] * space.common[m] ** (space.most - size)
                yield m, low * unit, high * unit

    def stopping(self, size: int, layer: int) -> list[Row]:
        """By decision and count: the cost of one path."""
        weights = list(self.weights(size, layer))
        return [
            summed(
                [
                    [0] * (size + 1),
                    *([each[d] * p for p in self.tables.paths(m, size)] for m, *each in weights),
                ]
            )
            for d in (0, 1)
        ]

    def _early(self, first: int) -> tuple[Row, Row]:
        """What it costs to make the first decision below each count, and the second from it on."""
        low, high = (list(map(mul, row, self.space.orders(first))) for row in self.stopping(first, 1))
        return list(accumulate(low, initial=0)), list(accumulate(reversed(high), initial=0))[::-1]

    def line_ends(self, first: int, going: Row) -> tuple[Row, Row]:
        """Two rows. A plan that goes on from count a to b costs the first at a plus the second at b."""
        below, above = self.early(first)
        gone = list(accumulate(going, initial=0))
        return list(map(sub, below, gone)), list(map(add, gone, above))

    def ends(self, first: int, total: int, r: int) -> tuple[Row, Row]:
        going = [0] * (first + 1)
        for m, low, high in self.weights(total, 2):
            tails = self.tables.tails(m, total - first)
            for count, path in enumerate(self.tables.paths(m, first)):
                below = tails[min(max(r - count, 0), len(tails) - 1)]
                going[count] += path * (low * below + high * (tails[-1] - below))
        return self.line_ends(first, list(map(mul, going, self.space.orders(first))))

    def is_open(self, first: int, going: Row) -> bool:
        opening, closing = self.line_ends(first, going)
        return bool(min(map(add, accumulate(opening, min), closing)) <= self.room)

    def cut_offs(self, first: int, total: int, going: Row, late: list[Row]) -> range:
        """All r that may keep the inequality. `going` has the cheaper decision at each total.

        With r above a total, every total up to that one has the first decision. If that alone costs too much,
        so does each such r. The same holds from the other end.
        """
        if not self.is_open(first, going):
            return range(0)
        orders, later = self.space.orders(first), self.space.orders(total - first)
        ends = []
        for d, totals in (0, range(total + 1)), (1, range(total, -1, -1)):
            forced = going.copy()
            for count in totals:
                if regret := max(late[d][count] - late[1 - d][count], 0):
                    for seen in range(max(count - total + first, 0), min(count, first) + 1):
                        forced[seen] += orders[seen] * later[count - seen] * regret
                    if not self.is_open(first, forced):
                        ends.append(count + d)
                        break
            else:
                ends.append(0 if d else total + 1)
        return range(ends[1], ends[0] + 1)
