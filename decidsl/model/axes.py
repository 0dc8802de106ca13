"""Axes and their labels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Literal

import numpy as np

from decidsl import numerals
from decidsl.model.rationals import Indices, Rationals, times

Kind = Literal["states", "interventions", "observations", "decisions"]
Case = tuple[tuple[str, str], ...]  # axes with a label each
MISSING = "missing"


@dataclass(frozen=True, eq=False)
class Axis:
    """A numeric axis has `values`, a binned one `edges`. `missing` may be a label of either."""

    name: str
    kind: Kind
    column: str
    labels: tuple[str, ...]
    values: Rationals | None = None
    edges: Rationals | None = None
    least: Fraction | None = None  # with `bins distinct`, the value seen in the first bin
    ordered: bool = True

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def positions(self) -> dict[str, int]:
        return dict(zip(self.labels, range(len(self.labels)), strict=True))

    @property
    def missing(self) -> int | None:
        return self.positions.get(MISSING)

    @property
    def is_scale(self) -> bool:
        return self.values is not None or self.edges is not None

    def find(self, label: str) -> int | None:
        found = self.positions.get(label)
        return self.positions.get(canonical(label)) if found is None else found

    def in_order(self) -> Indices:
        """The positions of the labels that have an order: all but `missing`."""
        return np.delete(np.arange(len(self)), [] if self.missing is None else [self.missing])

    def bins_of(self, values: Rationals) -> Indices:
        assert self.edges is not None
        edges = times(self.edges.numerators, values.denominator)
        scaled = times(values.numerators, self.edges.denominator)
        kind = np.result_type(edges, scaled)
        return np.searchsorted(edges.astype(kind), scaled.astype(kind), side="right")


def canonical(label: str) -> str:
    """One spelling for each numeric label, so that labels compare by value."""
    value = numerals.label_value(label)
    return label if value is None else numerals.exact(value)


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


def size(axes: Sequence[Axis]) -> int:
    return math.prod(map(len, axes))


def labels_at(axes: Sequence[Axis], point: int) -> tuple[str, ...]:
    """A point's label on each axis. Points are numbered with the last axis changing fastest."""
    labels = []
    for axis in reversed(axes):
        point, position = divmod(point, len(axis))
        labels.append(axis.labels[position])
    return tuple(reversed(labels))


def case_text(case: Case) -> str:
    """`ill, site = 2`: a word speaks for itself, and a number needs its axis."""
    words = [label for _, label in case]
    return ", ".join(
        label if label[:1].isalpha() and words.count(label) == 1 else f"{axis} = {label}"
        for axis, label in case
    )
