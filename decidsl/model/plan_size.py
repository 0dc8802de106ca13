"""How large the plans of a spec are, counted before any is built."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, SpecError

_VAST = 10**19  # above every ceiling
_FEW = 34  # there are more than `_VAST` ways to choose more than this from twice as many


class Size(NamedTuple):
    points: int
    steps: int

    def times(self, starts: int) -> "Size":
        return Size(self.points * starts, self.steps * starts)


def of_optionals(lengths: Sequence[int]) -> Size:
    """The size of the graph of optional observations, as if none had to wait for another."""
    points = math.prod(length + 1 for length in lengths)
    return Size(points, sum(points // (length + 1) * length for length in lengths))


def of_batches(lengths: Sequence[int], sizes: Sequence[int]) -> Size:
    points = 1
    steps = 0
    size = 0
    for batch in sizes:
        steps += width(lengths, size) * width(lengths, batch)
        size += batch
        points += width(lengths, size)
        if points >= _VAST:
            break
    return Size(points, steps)


def of_tree(lengths: Sequence[int], most: int, batches: int) -> Size:
    """The size of the tree of all plans that choose their sizes, and remember each batch."""
    if most > ceilings.PLAN_STEPS.most**0.5:
        return Size(_VAST, _VAST)
    widths = np.minimum([0.0, *(width(lengths, size) for size in range(1, most + 1))], _VAST)
    layer = np.eye(1, most + 1)[0]
    points = 1
    while batches and points < _VAST:
        layer = np.convolve(layer, widths)[: most + 1]
        points += int(layer.sum())
        batches -= 1
    return Size(points, points)


def of_lattice(lengths: Sequence[int], most: int, batches: int, *, is_fixed: bool) -> Size:
    """The points of the largest single plan and of all counts, and the steps of one backward induction."""
    if width(lengths, most) * most > ceilings.PLAN_STEPS.most:
        return Size(width(lengths, most), width(lengths, most) * most)
    widths = [width(lengths, size) for size in range(most + 1)]

    def ahead(left: int) -> int:
        return (
            sum(math.comb(left, k) for k in range(1, min(batches, _FEW)))
            if is_fixed
            else left * (batches - 1)
        )

    even = [(most + k) // batches for k in range(batches)]
    one = of_batches(lengths, even) if is_fixed else Size(math.prod(map(widths.__getitem__, even)), 0)
    steps = sum(cells * (1 + ahead(most - size)) for size, cells in enumerate(widths))
    return Size(min(one.points + sum(widths), _VAST), min(max(one.steps, steps), _VAST))


def width(lengths: Sequence[int], draws: int) -> int:
    """How many different counts so many draws of each axis can give."""
    return math.prod(_VAST if min(draws, n - 1) > _FEW else math.comb(draws + n - 1, draws) for n in lengths)


def check(size: Size, fewer: str, at: Span) -> None:
    for ceiling, count in zip((ceilings.PLAN_POINTS, ceilings.PLAN_STEPS), size, strict=True):
        try:
            ceiling.check(count, at)
        except SpecError as caught:
            [fault] = caught.diagnostics
            raise SpecError([replace(fault, hint=f"allow fewer {fewer}; or {fault.hint}")]) from None
