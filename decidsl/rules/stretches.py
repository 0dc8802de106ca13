"""Stretches of a measurement, written as bins are: `<40`, `40..50`, `>=50`."""

import re
from bisect import bisect_left, bisect_right
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.model.rationals import Rationals

_STRETCH = re.compile(r"<([^=].*)|>=(.+)|(.+?)\.\.(.+)")


@frozen
class Stretch:
    """From `low` up to `high`, which a bin leaves out. None is no end."""

    low: Fraction | None
    high: Fraction | None

    def bins(self, edges: Rationals) -> range:
        """The bins that it reaches into."""
        first = 0 if self.low is None else below(edges, self.low, or_at=True)
        return range(first, 1 + (len(edges) if self.high is None else below(edges, self.high)))


def stretch_of(text: str) -> Stretch | None:
    match = _STRETCH.fullmatch(text) if len(text) < 1000 else None
    if not match:
        return None
    texts = match[2] or match[3], match[1] or match[4]
    low, high = ends = [numerals.parse(end) if end else None for end in texts]
    if any(written and end is None for written, end in zip(texts, ends, strict=True)):
        return None
    return None if low is not None and high is not None and low >= high else Stretch(low, high)


def below(rising: Rationals, number: Fraction, *, or_at: bool = False) -> int:
    """How many of the numbers are below that one."""
    return (bisect_right if or_at else bisect_left)(range(len(rising)), number, key=rising.__getitem__)
