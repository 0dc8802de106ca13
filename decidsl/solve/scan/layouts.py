"""The rules that a scan looks at: cuts along rankings of the points, and a decision for each box."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import accumulate, combinations_with_replacement, groupby, islice, permutations, product

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Indices, Mask

MISSING = -1  # the rank of a point that lies on neither side of any cut
_MOST_LABELLINGS = 20_000  # each is tried at every node, so more would leave no time to move the cuts
_BATCH = 1_000_000  # choices of axes, times points, that are scanned together


@frozen(eq=False)
class Doubts:
    """What some ranges of the cuts tell of each of some points."""

    doubts: Mask  # by cut and point: its box rests on where in its range that cut lies
    stops: Indices | None = None  # for a point with doubts, which of the layout's `reaches` it has


@frozen(eq=False)
class Layout(ABC):
    """Rules that differ only in their rankings, the places of their cuts and their labelling.

    A cut at t parts the ranks below t from the rest. In its methods, `ranks` has a row for each cut.
    """

    axes: Indices  # a row for each choice of rankings, with an entry for each cut
    labellings: Indices  # a row of decisions, with one for each box

    @abstractmethod
    def ranges(self, sizes: Indices) -> tuple[Indices, Indices]:
        """The lowest and the highest place, by cut and choice of rankings."""

    @abstractmethod
    def boxes(self, ranks: Indices, cuts: Indices) -> Indices:
        """The box of each point."""

    @abstractmethod
    def located(self, ranks: Indices, low: Indices, high: Indices) -> Doubts: ...

    def narrowed(self, low: Indices, high: Indices) -> tuple[Indices, Indices]:
        """The ranges of the cuts, without the places that the other cuts rule out."""
        return low, high

    @property
    def reaches(self) -> Sequence[Sequence[int]]:
        """Sets of decisions that a point may be left with before it is settled."""
        return ()


@frozen(eq=False)
class Grid(Layout):
    """Each cut goes right across X. Those along one ranking are in rising order."""

    counts: tuple[int, ...]  # how many cuts lie along each of those rankings
    missing: tuple[bool, ...]  # whether it has one more side
    edges: bool  # whether each cut must part two ranks, and have a place of its own

    @cached_property
    def sides(self) -> tuple[int, ...]:
        return tuple(count + 1 + extra for count, extra in zip(self.counts, self.missing, strict=True))

    def boxes(self, ranks: Indices, cuts: Indices) -> Indices:
        boxes = np.zeros(ranks.shape[1], dtype=np.int64)
        first = 0
        for count, missing, sides in zip(self.counts, self.missing, self.sides, strict=True):
            boxes *= sides
            for cut in range(first, first + count):
                boxes += ranks[cut] >= cuts[cut]
            if missing:
                boxes += (count + 1) * (ranks[first] == MISSING)
            first += count
        return boxes

    def ranges(self, sizes: Indices) -> tuple[Indices, Indices]:
        return self.narrowed(np.full(self.axes.T.shape, int(self.edges)), sizes[self.axes.T] - self.edges)

    def located(self, ranks: Indices, low: Indices, high: Indices) -> Doubts:
        return Doubts((ranks >= low) & (ranks < high))

    def narrowed(self, low: Indices, high: Indices) -> tuple[Indices, Indices]:
        firsts = set(accumulate(self.counts, initial=0))
        later = [cut for cut in range(len(low)) if cut not in firsts]
        for cut in later:
            low[cut] = np.maximum(low[cut], low[cut - 1] + self.edges)
        for cut in later[::-1]:
            high[cut - 1] = np.minimum(high[cut - 1], high[cut] - self.edges)
        return low, high


@frozen(eq=False)
class Rule:
    layout: Layout
    axes: Indices
    cuts: Indices
    labelling: Indices

    def decisions(self, ranks: Indices) -> Indices:
        """The decisions for points with these ranks, which are by ranking and point."""
        return np.asarray(self.labelling[self.layout.boxes(ranks[self.axes], self.cuts[:, None])])


# From the best rule so far, the layouts of the next size. None stands for some that are left out.
Layouts = Callable[[Callable[[], Rule | None]], Iterator[Layout | None]]


@frozen(eq=False)
class Group:
    """Points that share one rule."""

    points: Indices
    ranks: Indices  # by ranking and point
    sizes: Indices  # how many ranks each ranking has
    layouts: Layouts


def runs(labellings: Sequence[Sequence[int]], *, missing: bool = False, complete: bool = True) -> Layouts:
    """Along the one ranking, a run for each decision of a labelling. Any run may be empty."""
    cuts = len(labellings[0]) - 1 - missing
    counts = (cuts,) if cuts else ()
    layout = Grid(
        np.zeros((1, cuts), dtype=int), np.array(labellings), counts, (missing,) * len(counts), False
    )
    return lambda best: iter([layout] if complete else [layout, None])


def any_order(decisions: int, circular: bool) -> list[tuple[int, ...]] | None:
    """All orders of the decisions, or None if too many. On a circle the first comes again at the end."""
    if math.factorial(min(decisions, 20)) > _MOST_LABELLINGS // decisions**2:
        return None
    return [(*order, *order[:circular]) for order in permutations(range(decisions))]


def grids(ranks: Indices, sizes: Indices, directions: Sequence[int], most: int, decisions: int) -> Layouts:
    """Up to `most` cuts along any of the rankings, the fewest first, so that they win a tie."""
    missing = (ranks == MISSING).any(axis=1).tolist()
    cuttable = np.flatnonzero(sizes > 1).tolist()

    def kind(axes: tuple[int, ...]) -> tuple[tuple[int, bool, int], ...]:
        return tuple((count, missing[axis], directions[axis]) for axis, count in Counter(axes).items())

    def layouts(best: Callable[[], Rule | None]) -> Iterator[Layout | None]:
        for size in range(min(most, int((sizes - 1).sum())) + 1):
            if decisions ** (size + 1) > _MOST_LABELLINGS * decisions:
                yield None
                return
            # Should time run out, the choices that build on the best rule so far have had their turn.
            used = set() if (rule := best()) is None else set(rule.axes.tolist())
            choices = combinations_with_replacement(sorted(cuttable, key=lambda axis: axis not in used), size)
            while batch := list(islice(choices, max(1, _BATCH // max(ranks.shape[1], 1000)))):
                fitting = (
                    tuple(sorted(axes)) for axes in batch if all(axes.count(a) < sizes[a] for a in axes)
                )
                for layout_kind, alike in groupby(sorted(fitting, key=kind), kind):
                    yield _layout(np.array(list(alike), dtype=int), layout_kind, decisions)

    return layouts


def _layout(axes: Indices, kind: tuple[tuple[int, bool, int], ...], decisions: int) -> Layout | None:
    labellings = _labellings(kind, decisions)
    counts, missing = tuple(side[0] for side in kind), tuple(side[1] for side in kind)
    return None if labellings is None else Grid(axes, labellings, counts, missing, True)


@cache
def _labellings(kind: tuple[tuple[int, bool, int], ...], decisions: int) -> Indices | None:
    """The labellings that need every cut and keep the directions, those with the fewest borders first."""
    sides = [count + 1 + missing for count, missing, _ in kind]
    if decisions ** min(boxes := math.prod(sides), 64) > max(_MOST_LABELLINGS, decisions):
        return None
    grid = np.array(list(product(range(decisions), repeat=boxes))).reshape(-1, *sides)
    kept = np.ones(len(grid), dtype=bool)
    borders = np.zeros(len(grid), dtype=int)
    for axis, (count, missing, direction) in enumerate(kind, 1):
        steps = np.diff(np.moveaxis(grid, axis, 1).reshape(len(grid), sides[axis - 1], -1), axis=1)
        changes = (steps != 0).any(axis=2)
        # A lone cut may be there only to set `missing` apart.
        kept &= changes.any(axis=1) if missing and count == 1 else changes[:, :count].all(axis=1)
        kept &= (direction * steps[:, :count] >= 0).all(axis=(1, 2))
        borders += (steps != 0).sum(axis=(1, 2))
    return np.asarray(grid.reshape(len(grid), -1)[kept][np.argsort(borders[kept], kind="stable")])
