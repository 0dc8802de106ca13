"""Axes and their labels."""

import math
from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Literal, overload

import numpy as np

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.model import float32
from decidsl.model.derived import DerivedColumn
from decidsl.model.rationals import Indices, Rationals, at_or_below
from decidsl.model.sets import Sets
from decidsl.model.words import as_member, zero_twins

Kind = Literal["states", "interventions", "indices", "observations", "decisions"]
Case = tuple[tuple[str, str], ...]  # axes with a label each
MISSING = "missing"
_FEW_LABELS = 1000  # so many take a millisecond to spell


@frozen(eq=False)
class Axis:
    """A numeric axis has `values`, a binned one `edges`. `missing` may be a label of either."""

    name: str
    kind: Kind
    column: str
    labels: Sequence[str]
    values: Rationals | None = None
    edges: Rationals | None = None
    least: Fraction | None = None  # with `bins distinct`, the value seen in the first bin
    ordered: bool = True
    continuous: bool = False  # its edges are one choice of many, and no single value has any probability
    later: Rationals | None = None  # with `bins between`, the values seen in the other bins
    ranges: tuple[tuple[Fraction, Fraction], ...] = ()  # if it takes every value in these; a few are listed
    named: frozenset[str] = frozenset()  # the listed values that the spec itself speaks of
    sampled: Rationals | None = None  # if the edges come from data, the values there, rising
    float32: Mapping[float, int] | None = None  # in a rule, the `roundings` that it was saved with
    derived: DerivedColumn | None = None  # then `column` is its title
    sets: Sets | None = None  # if the decisions are sets of states

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.labels, range(len(self.labels)), strict=True))

    @property
    def missing(self) -> int | None:
        return self._position(MISSING)

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that a file of cases needs for it."""
        return self.derived.columns if self.derived else (self.column,)

    @property
    def is_scale(self) -> bool:
        return self.values is not None or self.edges is not None

    @property
    def ranges_text(self) -> str:
        ends = ((numerals.exact(low), numerals.exact(high)) for low, high in self.ranges)
        return ", ".join(low if low == high else f"{low}..{high} continuous" for low, high in ends)

    def find(self, label: str) -> int | None:
        """The position of a label, as it is spelt or by its number. `true` is 1, and `false` 0."""
        if (found := self._position(label)) is not None:
            return found
        number = numerals.truth(label) or (label if self.tells_spellings_apart else canonical(label))
        return self._truths[number] if number in self._truths else self._position(number)

    def spells(self, label: str) -> bool:
        """Whether it has the label, without taking `true` for 1."""
        found = self.find(label)
        return found is not None and bool(numerals.truth(label)) == bool(numerals.truth(self.labels[found]))

    @cached_property
    def tells_spellings_apart(self) -> bool:
        """Whether it has both `3.1` and `3.10`. Then all its labels are text."""
        return not self.is_scale and bool(zero_twins(self.labels))

    @cached_property
    def _truths(self) -> dict[str, int]:
        labels = () if self.is_scale else self.labels
        found = [(number, i) for i, label in enumerate(labels) if (number := numerals.truth(label))]
        counts = Counter(number for number, _ in found)
        return {number: i for number, i in found if counts[number] == 1}

    @cached_property
    def roundings(self) -> Mapping[float, int]:
        """The floats that count in the bin across an edge, since they are a float32 of a value there."""
        if self.float32 is not None or self.edges is None or self.sampled is not None or self.derived:
            return self.float32 or {}  # sampled values are their own bins
        return float32.beside_listed(self.edges, np.arange(len(self.edges)))

    def roundings_beside(self, chosen: Indices) -> dict[float, int]:
        """The `roundings` of a rule that keeps only the edges at these positions."""
        assert self.edges is not None
        if self.derived:  # its value is never held as a float
            return {}
        if self.sampled is None:
            return float32.beside_listed(self.edges, chosen)
        return float32.beside_sampled(self.edges, chosen, self.sampled)

    def _position(self, label: str) -> int | None:
        return self.labels.find(label) if isinstance(self.labels, LazyLabels) else self.positions.get(label)

    def in_order(self) -> Indices:
        """The positions of the labels that have an order: all but `missing`."""
        return np.delete(np.arange(len(self)), [] if self.missing is None else [self.missing])

    def seen(self) -> list[Fraction]:
        """The one value that the cases have in each bin, if there is a `least`."""
        assert self.least is not None and self.edges is not None
        return [self.least, *(self.edges if self.later is None else self.later).fractions()]

    def bins_of(self, values: Rationals) -> Indices:
        assert self.edges is not None
        common = math.lcm(self.edges.denominator, values.denominator)
        return at_or_below(self.edges.over(common), values.over(common))


class LazyLabels(Sequence[str]):
    """Labels that are spelt only when read: there may be millions, and an answer shows a few."""

    @abstractmethod
    def find(self, label: str) -> int | None: ...

    @abstractmethod
    def _spelt(self, positions: range) -> list[str]: ...

    @cached_property
    def _all(self) -> tuple[str, ...]:
        return tuple(self._spelt(range(len(self))))

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> tuple[str, ...]: ...

    def __getitem__(self, index: int | slice) -> str | tuple[str, ...]:
        if len(self) <= _FEW_LABELS or "_all" in vars(self):
            return self._all[index]
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return self._spelt(range(chosen, chosen + 1))[0]
        return tuple(self._spelt(chosen)) if chosen.step == 1 else self._all[index]

    def __iter__(self) -> Iterator[str]:
        return iter(self._all)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | LazyLabels) and self._all == tuple(other)

    def __hash__(self) -> int:
        return hash(self._all)

    def __repr__(self) -> str:
        return repr(self._all)


class BinLabels(LazyLabels):
    def __init__(self, edges: Rationals, *, missing: bool) -> None:
        self._edges = edges
        self._missing = missing

    def __len__(self) -> int:
        return len(self._edges) + 1 + self._missing

    def find(self, label: str) -> int | None:
        if label == MISSING:
            return len(self) - 1 if self._missing else None
        low = numerals.parse(label.removeprefix(">=").partition("..")[0])
        position = 0 if low is None else bisect_right(self._edges, low)
        return position if self[position] == label else None

    def _spelt(self, positions: range) -> list[str]:
        first = max(positions.start - 1, 0)
        edges = Rationals(self._edges.numerators[first : positions.stop], self._edges.denominator)
        if positions.start > len(self._edges):
            return [MISSING] * len(positions)
        return [*bin_labels(edges), MISSING][positions.start - first : positions.stop - first]


class RangeLabels(LazyLabels):
    """Numbers that rise, or fall."""

    def __init__(self, values: Rationals) -> None:
        self._values = values

    def __len__(self) -> int:
        return len(self._values)

    def find(self, label: str) -> int | None:
        values = self._values
        value = numerals.label_value(label)
        if value is None:
            return None
        way = 1 if values[0] <= values[-1] else -1
        position = bisect_left(range(len(self) - 1), way * value, key=lambda i: way * values[i])
        return position if self[position] == label else None

    def _spelt(self, positions: range) -> list[str]:
        values = self._values
        return spelt(Rationals(values.numerators[positions.start : positions.stop], values.denominator))


class CellLabels(LazyLabels):
    """`(1..2, low)`: the label of a cell on each of the axes that were merged."""

    def __init__(self, axes: Sequence[Axis], positions: Sequence[Indices]) -> None:
        self._axes = axes
        self._positions = positions

    def __len__(self) -> int:
        return len(self._positions[0])

    def find(self, label: str) -> int | None:
        return self._found.get(label) if label.startswith("(") else None

    @cached_property
    def _found(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self)}

    def _spelt(self, positions: range) -> list[str]:
        columns = []
        for axis, axis_positions in zip(self._axes, self._positions, strict=True):
            labels = tuple(axis.labels) if len(positions) > _FEW_LABELS else axis.labels
            texts = [
                labels[position] for position in axis_positions[positions.start : positions.stop].tolist()
            ]
            columns.append(texts if axis.edges is not None else list(map(as_member, texts)))
        return [f"({', '.join(cell)})" for cell in zip(*columns, strict=True)]


def canonical(label: str) -> str:
    """One spelling for each numeric label, so that labels compare by value."""
    value = None if label.isidentifier() else numerals.label_value(label)
    return label if value is None else numerals.exact(value)


def listed_labels(texts: Sequence[str]) -> list[str]:
    """One spelling for each number, unless the list tells `3.1` from `3.10`."""
    return list(texts) if zero_twins(texts) else list(map(canonical, texts))


def spelt(numbers: Rationals) -> list[str]:
    if numbers.denominator == 1:
        return list(
            map(numerals.whole if numbers.numerators.dtype == object else str, numbers.numerators.tolist())
        )
    places = next((n for n in range(100) if not 10**n % numbers.denominator), None)
    if places is None:
        return list(map(numerals.exact, numbers.fractions()))
    # Cutting digits is several times faster than reducing a Fraction for each.
    tops = numbers.over(10**places).tolist()
    digits = (numerals.whole(abs(top)).rjust(places + 1, "0") for top in tops)
    texts = (f"{text[:-places]}.{text[-places:]}".rstrip("0").rstrip(".") for text in digits)
    return [f"-{text}" if top < 0 else text for top, text in zip(tops, texts, strict=True)]


def bin_labels(edges: Rationals) -> tuple[str, ...]:
    texts = spelt(edges)
    if not texts:
        return ("any",)
    return (f"<{texts[0]}", *map("{}..{}".format, texts, texts[1:]), f">={texts[-1]}")


def positions_on(axis: Axis, other: Axis) -> Indices:
    """Where the other's labels lie on the axis, or -1."""
    found = (axis.positions[label] if label in axis.positions else axis.find(label) for label in other.labels)
    return np.array([-1 if position is None else position for position in found])


def size(axes: Sequence[Axis]) -> int:
    return math.prod(map(len, axes))


def labels_at(axes: Sequence[Axis], point: int) -> tuple[str, ...]:
    """A point's label on each axis. Points are numbered with the last axis changing fastest."""
    labels = []
    for axis in reversed(axes):
        point, position = divmod(point, len(axis))
        labels.append(axis.labels[position])
    return tuple(reversed(labels))


class SharedLabel(str):
    """A word that is a label of several axes, so that it does not say which is meant."""


def labelled(axis: Axis, position: int, axes: Sequence[Axis]) -> tuple[str, str]:
    """The axis's name and one label, marked if another of these axes has that label too."""
    label = axis.labels[position]
    others = (other for other in axes if other.name != axis.name and other.kind != "decisions")
    shared = label[:1].isalpha() and any(not other.is_scale and label in other.positions for other in others)
    return axis.name, SharedLabel(label) if shared else label


def case_text(case: Case) -> str:
    """`ill, site = 2`: a word speaks for itself, and a number or a shared word needs its axis."""
    words = [label for _, label in case if not isinstance(label, SharedLabel)]
    return ", ".join(
        label if label[:1].isalpha() and words.count(label) == 1 else f"{axis} = {label}"
        for axis, label in case
    )


def by_value(axis: Axis) -> Indices | None:
    """A numeric axis's positions from the least value up, if it lists them rising or falling."""
    if axis.values is None:
        return None
    listed = axis.in_order()
    values = axis.values.numerators[listed]
    rises = values[1:] > values[:-1]
    return listed if rises.all() else None if rises.any() else listed[::-1]


def with_edges(axis: Axis, edges: Rationals) -> Axis:
    labels = bin_labels(edges) + (MISSING,) * (axis.missing is not None)
    return Axis(axis.name, axis.kind, axis.column, labels, edges=edges, derived=axis.derived)


def ranks_of(axis: Axis) -> Indices:
    """Each label's place among those that have an order, or -1 for `missing`."""
    ranks = np.full(len(axis), -1)
    listed = axis.in_order()
    ranks[listed] = np.arange(len(listed))
    return ranks
