"""Decisions that are sets of states: any subset of the labels, or an interval.

An interval lies on *points*, which are the labels or the grid of a continuous axis. A *step* is what lies
between two neighbouring points.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Literal

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Mask
from decidsl.model.words import as_member

SetKind = Literal["subsets", "intervals"]
_MEMBER = re.compile(r'\s*("(?:[^"]|"")*"|[^,]*[^,\s])')


@frozen(eq=False)
class Sets:
    """What the labels of a decisions axis stand for.

    Unless it `is_listed`, they are only the empty set, each point alone, each step alone, and last the
    `covering` decision. Every term is then linear in membership, so these give its value at all sets.
    """

    kind: SetKind
    axis: str  # of the states
    points: Sequence[str]
    values: Sequence[Fraction] | None  # of the points, if they are numbers
    is_continuous: bool
    covers: Mask  # by decision and point
    spans: Mask  # by decision and step
    is_listed: bool

    @property
    def covering(self) -> int:
        """The decision that holds the true value of a continuous axis, wherever that is."""
        return len(self.covers) - 1

    def holding(self, value: Fraction) -> Mask:
        """Which decisions hold a value of a continuous axis."""
        assert self.values is not None
        above = bisect_left(self.values, value)
        if above < len(self.values) and self.values[above] == value:
            return self.covers[:, above]
        return self.spans[:, above - 1] if 0 < above < len(self.values) else self.covers[:, 0] & False


def set_text(kind: SetKind, members: Iterable[str]) -> str:
    """`{a, c}`, or `[0.2, 0.35]` from the two ends."""
    inside = ", ".join(map(as_member, members))
    return f"{{{inside}}}" if kind == "subsets" else f"[{inside}]"


def members_of(kind: SetKind, text: str) -> list[str] | None:
    """The members of a set that `set_text` wrote. None if the text is no such set."""
    if text[:1] + text[-1:] != ("{}" if kind == "subsets" else "[]"):
        return None
    found = [
        each[1:-1].replace('""', '"') if each[0] == '"' else each for each in _MEMBER.findall(text[1:-1])
    ]
    return found if kind == "subsets" or len(found) == 2 else None
