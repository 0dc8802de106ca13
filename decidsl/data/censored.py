"""Cells that give only a bound, as a laboratory reports them: `<0.6`, `> 5000`, `Inf`."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.data.numbers import Marks, ungrouped, with_points
from decidsl.model.rationals import Rationals

_SIGN = re.compile(r"(<=?|>=?|≤|≥)\s*")
_INFINITE = re.compile(r"[-+−]?inf(inity)?", re.IGNORECASE)


@frozen
class Censored:
    """Some number beyond `bound`, or beyond every number if that is None."""

    above: bool
    bound: Fraction | None
    closed: bool = False  # whether it may be the bound itself

    def may_be(self, number: Fraction) -> bool:
        if self.bound is None or number == self.bound:
            return self.closed
        return (number > self.bound) == self.above

    def edge_inside(self, edges: Rationals) -> Fraction | None:
        """An edge that may have the number on either side. Bins are closed on the left."""
        if self.bound is None or not len(edges):
            return None
        if self.above:
            return edges[-1] if edges[-1] > self.bound else None
        return edges[0] if edges[0] < self.bound or (self.closed and edges[0] == self.bound) else None

    def bins(self, edges: Rationals) -> range:
        """The bins that the number may lie in."""
        if self.bound is None:
            return range(len(edges), len(edges) + 1) if self.above else range(1)
        search = bisect_right if self.above or self.closed else bisect_left
        position = search(edges, self.bound)
        return range(position, len(edges) + 1) if self.above else range(position + 1)

    def bin(self, edges: Rationals) -> int | None:
        return (len(edges) if self.above else 0) if self.edge_inside(edges) is None else None


def censored(texts: Sequence[str], marks: Marks) -> dict[int, Censored]:
    """Those of a column's tidy cells that are censored, by their position."""
    found = {
        i: Censored(text[0] not in "-−", None) for i, text in enumerate(texts) if _INFINITE.fullmatch(text)
    }
    if signs := {i: sign for i, text in enumerate(texts) if (sign := _SIGN.match(text))}:
        # The rest of the column tells what the marks in a bound mean.
        bare = [text[signs[i].end() :] if i in signs else text for i, text in enumerate(texts)]
        numbers = with_points(ungrouped(bare, marks), marks)
        for i, sign in signs.items():
            if (bound := numerals.parse(numbers[i])) is not None:
                found[i] = Censored(sign[1][0] in ">≥", bound, sign[1] not in ("<", ">"))
    return found
