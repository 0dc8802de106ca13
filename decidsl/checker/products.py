"""Measures that are products of factors, each over some of the axes."""

import math
from bisect import bisect_left
from functools import cached_property
from itertools import pairwise, repeat
from operator import add, mul

from .fields import check_memory
from .measures import Measure

Factor = tuple[list[int], list[int]]  # its axes, and its weights with the last of those changing fastest


class Product(Measure):
    """X is cut into blocks by its leading axes, where no factor has axes on both sides. The weights of a
    block are its `head` times the `tail`, and are multiplied out only if a rule needs single points."""

    modules = ("products.py",)

    def __init__(self, name: str, factors: list[Factor], sizes: list[int], count: int) -> None:
        cuts = [
            c for c in range(len(sizes)) if not any(axes and axes[0] < c <= axes[-1] for axes, _ in factors)
        ]
        cut = min(cuts, key=lambda c: 30 * math.prod(sizes[:c]) + math.prod(sizes[c:]))
        self.count = count
        self.bits = sum(sum(map(int.bit_length, weights)) // len(weights) for _, weights in factors)
        check_memory((math.prod(sizes[:cut]) + math.prod(sizes[cut:])) * count, self.bits)
        leading = [(axes, weights) for axes, weights in factors if axes and axes[0] < cut]
        trailing = [
            ([a - cut for a in axes], weights) for axes, weights in factors if not axes or axes[0] >= cut
        ]
        self.name = name
        self.support = range(math.prod(sizes))
        self.head = multiplied(leading, sizes[:cut])
        self.tail = multiplied(trailing, sizes[cut:])
        self.total = sum(self.head) * sum(self.tail)
        self.unit = math.gcd(*self.head) * math.gcd(*self.tail)

    @cached_property
    def weights(self) -> list[int]:  # type: ignore[override]
        check_memory(len(self.support) * self.count, self.bits)
        return [factor * weight for factor in self.head for weight in self.tail]

    def masses(self, choices: list[int], members: dict[int, list[int]]) -> dict[int, int]:
        tail_at = (self.tail * len(self.head)).__getitem__
        starts = range(0, len(self.support) + 1, len(self.tail))
        masses = {}
        for choice, points in members.items():
            ends = [bisect_left(points, start) for start in starts]
            sums = (sum(map(tail_at, points[first:last])) for first, last in pairwise(ends))
            masses[choice] = sum(map(mul, self.head, sums))
        return masses

    def add_to(self, costs: list[int], factor: int) -> None:
        for position, weight in enumerate(self.head):
            block = slice(position * len(self.tail), (position + 1) * len(self.tail))
            costs[block] = map(add, costs[block], map(mul, self.tail, repeat(weight * factor)))


def multiplied(factors: list[Factor], sizes: list[int]) -> list[int]:
    """The product of the factors at each point. Each is multiplied in as soon as its last axis is there."""
    table = [1]
    for last, size in enumerate(sizes):
        due = [(axes, weights) for axes, weights in factors if max(axes, default=0) == last]
        line = next((due.pop(i)[1] for i, (axes, _) in enumerate(due) if axes == [last]), [1] * size)
        table = line if table == [1] else [before * weight for before in table for weight in line]
        for axes, weights in due:
            cells = [0]
            for axis, length in enumerate(sizes[: last + 1]):
                steps = range(length)
                cells = [cell * length + i if axis in axes else cell for cell in cells for i in steps]
            table = list(map(mul, table, map(weights.__getitem__, cells)))
    return table
