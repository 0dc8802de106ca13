"""`shift`: each part of the probability moves by at most so many cells along its line."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from itertools import accumulate

from ..fields import check_memory, expect, get, index
from ..style import Style, counted
from .distributions import Distributions


class Shift(Distributions):
    @cached_property
    def steps(self) -> int:
        steps = index(get(self.data, "steps", int), self.size)
        check_memory(self.size * steps // 8, 0)
        return steps

    @cached_property
    def lines(self) -> list[list[int]]:
        """The lines along which probability moves. A cell that stays is a line of its own."""
        listed = [
            [index(cell, self.size) for cell in get(line, "cells", list)]
            for line in get(self.data, "lines", list)
        ]
        cells = {cell for line in listed for cell in line}
        expect(len(cells) == sum(map(len, listed)), "the lines of a shift overlap")
        return listed + [[cell] for cell in range(self.size) if cell not in cells]

    def holds(self, member: list[int]) -> bool:
        """Whether the member is within reach of the stated distribution.

        Matched in their order, no part moves too far just if, below each place on a line, the member has no
        more than could come down, and no less than could not get away.
        """
        total = sum(member)
        for line in self.lines:
            stated = list(accumulate((self.nominal[cell] * total for cell in line), initial=0))
            moved = list(accumulate((member[cell] * self.total for cell in line), initial=0))
            reach = ((max(i - self.steps, 0), min(i + self.steps, len(line))) for i in range(len(moved)))
            within = all(stated[a] <= q <= stated[b] for q, (a, b) in zip(moved, reach, strict=True))
            if not within or moved[-1] != stated[-1]:
                return False
        return True

    def greatest_mean(self, costs: list[int]) -> Fraction:
        """Each cell's probability goes to the dearest within its reach."""
        total = 0
        for line in self.lines:
            along = [costs[cell] for cell in line]
            for i, cell in enumerate(line):
                total += self.nominal[cell] * max(along[max(i - self.steps, 0) : i + self.steps + 1])
        return Fraction(total, self.total)

    def words(self, style: Style) -> Iterator[str]:
        yield f"that moves each part of {self.table} by at most {counted(self.steps, 'cell')} along its line"
        yield from (f"    a line: cells {', '.join(str(cell + 1) for cell in line)}" for line in self.lines)
