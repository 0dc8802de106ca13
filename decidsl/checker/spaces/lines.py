"""Lines through X, and the rules that cut them into boxes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import TypeVar

from ..fields import require
from ..model import Model

MISSING = -1  # the rank of the label `missing`


Ranges = list[tuple[int, int]]  # for each cut, the lowest and the highest rank that may be first above it


@dataclass(frozen=True)
class Placement:
    """Some points, as far as the ranges of the cuts settle them."""

    boxes: list[list[int]]  # those that are in each box, wherever in their ranges the cuts lie
    rest: list[int]
    stopped: list[tuple[set[int], list[int]]]  # any of the rest that are known to get one of a few decisions
    widest: int  # the cut whose range to halve next; no proof rests on which


@dataclass(frozen=True)
class Layout:
    """Rules that differ only in where their cuts lie, and in their labelling: a decision for each box."""

    ranks: list[list[int]]  # for each cut, the rank of each point of the group
    ranges: Ranges
    follows: list[bool]  # whether it lies along the same ranks as the cut before, and so not below that
    missing: list[bool]  # whether those ranks have `MISSING`, which is then one more side
    labellings: list[tuple[int, ...]]

    def place(self, ranges: Ranges, points: list[int]) -> Placement:
        """Puts the points into their boxes, as far as the ranges settle them.

        Along each ranking the sides run from low to high, then `missing`. The last changes fastest.
        """
        boxes = [points]
        rest = list[int]()
        for first in (cut for cut, follows in enumerate(self.follows) if not follows):
            ranks = self.ranks[first]
            last = first + 1
            while last < len(ranges) and self.follows[last]:
                last += 1
            sides = []
            for box in boxes:
                above = box
                for low, high in ranges[first:last]:
                    sides.append([i for i in above if 0 <= ranks[i] < low])
                    rest += [i for i in above if low <= ranks[i] < high]
                    above = [i for i in above if ranks[i] >= high]
                sides.append(above)
                if self.missing[first]:
                    sides.append([i for i in box if ranks[i] == MISSING])
            boxes = sides
        widths = [high - low for low, high in ranges]
        return Placement(boxes, rest, [], widths.index(max(widths)) if rest else 0)


@dataclass(frozen=True)
class Group:
    """Points that share one rule. Every rule that the space allows there is in one of the layouts."""

    points: list[int]
    layouts: Iterable[Layout]


def points_by(model: Model, axes: Iterable[int]) -> list[list[int]]:
    """The points that have each labelling of these axes."""
    parts = [[0]]
    apart = set(axes)
    for axis, count in enumerate(map(len, model.axes.values())):
        if axis in apart:
            parts = [[x * count + i for x in part] for part in parts for i in range(count)]
        else:
            parts = [[x * count + i for x in part for i in range(count)] for part in parts]
    return parts


def ranks_of(labels: list[str]) -> list[int]:
    counted = accumulate(label != "missing" for label in labels)
    return [
        MISSING if label == "missing" else count - 1 for label, count in zip(labels, counted, strict=True)
    ]


def runs(ranks: list[int], labellings: list[tuple[int, ...]]) -> Layout:
    """A run of the ranks for each decision of a labelling, and then `missing`. Any run may be empty."""
    missing = MISSING in ranks
    cuts = len(labellings[0]) - 1 - missing
    require(cuts > 0, "one decision leaves nothing to scan")
    follows = [cut > 0 for cut in range(cuts)]
    return Layout([ranks] * cuts, [(0, max(ranks) + 1)] * cuts, follows, [missing] * cuts, labellings)


T = TypeVar("T")


def is_product(table: Sequence[T], lengths: Sequence[int], times: Callable[[T, T], T]) -> bool:
    """Whether it is a product of one factor for each axis: two entries can then swap their labels on any."""
    other = next((x for x, entry in enumerate(table) if entry), 0)
    stride = 1
    for length in lengths[:0:-1]:
        for x, entry in enumerate(table):
            shift = (other // stride % length - x // stride % length) * stride
            if times(entry, table[other]) != times(table[x + shift], table[other - shift]):
                return False
        stride *= length
    return True
