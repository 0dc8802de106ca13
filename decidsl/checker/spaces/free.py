"""Any decision at any point, and what every strategy space must offer."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import (
    pairwise,
)

from ..arithmetic import ZERO, added
from ..errors import Rejected
from ..records import Costs, Group, Sheet, Strategy, Tables, Task


class Free:
    """Any decision at any point. Every other space is a part of this one."""

    is_tied = False  # whether a scan must check the order, since its layouts do not keep it

    def __init__(self, task: Task, tables: Tables) -> None:
        self.task, self.tables = task, tables

    def chains(self) -> list[list[int]]:
        """Lists of points along which the decision never falls."""
        return []

    def neighbours(self) -> Iterator[tuple[int, int]]:
        return (pair for chain in self.chains() for pair in pairwise(chain))

    def check_member(self, strategy: Strategy) -> None:
        """Rejects a strategy that is not in the space."""

    def rates(self, strategy: Strategy) -> dict[tuple[int, int], Fraction]:
        return rates_of(self.tables, strategy)

    def ends(self, strategy: Strategy) -> Iterator[tuple[int, Fraction, list[int], list[int]]]:
        """Each way to an outcome: its share, the points of X that it stands for, and any counts of draws."""
        for x, choice in enumerate(strategy.choices):
            yield from ((d, chance, [x], []) for d, chance in strategy.lots[choice].items())

    def least_cost(self, costs: Costs) -> int:
        """Pricing: no strategy in the space costs less."""
        return sum(cheapest(costs))

    def sheets(self) -> list[Sheet]:
        """All of X, if two decisions meet in a staircase on each sheet."""
        return []

    def groups(self) -> list[Group]:
        """For a scan. At a point in no group, no term depends on the decision."""
        raise Rejected("strategies of this kind cannot be scanned")


def rates_of(tables: Tables, strategy: Strategy) -> dict[tuple[int, int], Fraction]:
    members: dict[int, list[int]] = {choice: [] for choice in set(strategy.choices)}
    for x, choice in enumerate(strategy.choices):
        members[choice].append(x)
    rates: dict[tuple[int, int], Fraction] = {}
    for m, (table, total) in enumerate(zip(tables.values, tables.totals, strict=True)):
        for choice, points in members.items():
            mass = Fraction(sum(map(table.__getitem__, points)), total)
            for d, chance in strategy.lots[choice].items():
                rates[m, d] = added([rates.get((m, d), ZERO), mass * chance])
    return rates


def cheapest(costs: Costs) -> list[int]:
    return list(map(min, *costs)) if len(costs) > 1 else costs[0]


def parted(task: Task, axes: list[int]) -> list[list[int]]:
    """The points that have each labelling of these axes."""
    parts = [[0]]
    for axis, labels in enumerate(task.axes.values()):
        count = len(labels)
        if axis in axes:
            parts = [[x * count + i for x in part] for part in parts for i in range(count)]
        else:
            parts = [[x * count + i for x in part for i in range(count)] for part in parts]
    return parts
