"""A plan as a tree, in which results that lead to the same course share a branch."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import groupby
from typing import NamedTuple, TypeVar

from decidsl.base.frozen import frozen
from decidsl.model.plans import Move
from decidsl.model.policy import UNSEEN, Action, Counts, Point, Policy

T = TypeVar("T")


class Between(NamedTuple):
    """A run of counts. An end is None where the plan can reach no count beyond it."""

    low: int | None
    high: int | None


class Labels(NamedTuple):
    positions: tuple[int, ...]


class Totals(NamedTuple):
    """The counts of all draws so far, where one number cannot tell them."""

    each: tuple[Counts, ...]


Condition = Between | Labels | Totals


@frozen(eq=False)
class Observe:
    move: Move
    size: int  # how many draws there have been after it
    branches: tuple[tuple[Condition, "Node"], ...]


@frozen(eq=False)
class Lot:
    branches: tuple[tuple[Fraction, "Node"], ...]


Node = int | Observe | Lot  # a number is a decision


def outline_of(policy: Policy) -> Node | None:
    """The root of the plan's tree. None only for a saved plan that has been emptied."""
    return _Outline(policy).first(Point((UNSEEN,) * len(policy.observations)), policy.first_axes)


def runs_of(values: Iterable[tuple[int, T]], *, is_closed: bool = False) -> list[tuple[Between, T]]:
    """Groups rising counts into runs of equal values. Closed runs hold only the counts that are given."""
    alike = groupby(enumerate(values), key=lambda each: (each[1][1], (each[1][0] - each[0]) * is_closed))
    runs = [(key[0], [count for _, (count, _) in run]) for key, run in alike]
    if is_closed:
        return [(Between(counts[0], counts[-1]), value) for value, counts in runs]
    return [
        (Between(counts[0] if place else None, counts[-1] if place + 1 < len(runs) else None), value)
        for place, (value, counts) in enumerate(runs)
    ]


class _Outline:
    """Builds the tree. Equal subtrees are one object, so they compare at once and take little room."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._nodes: dict[Point, Node] = {}
        self._shared: dict[object, Node] = {}

    def first(self, point: Point, axes: Sequence[int]) -> Node | None:
        if not axes:
            return self._node(point)
        labels = range(len(self._policy.observations[axes[0]]))
        nodes = [self.first(point.seeing(axes[0], label), axes[1:]) for label in labels]
        if len(set(nodes)) == 1:
            return nodes[0]
        branches = _by_labels(nodes)
        return self._observe(Move(axes[0], 1), 0, branches)

    def _node(self, point: Point) -> Node | None:
        if point not in self._nodes and (step := self._policy.steps.get(point)):
            branches = tuple((chance, self._taking(point, action)) for action, chance in step)
            self._nodes[point] = (
                branches[0][1] if len(step) == 1 else self._shared.setdefault(branches, Lot(branches))
            )
        return self._nodes.get(point)

    def _taking(self, point: Point, action: Action) -> Node:
        if not isinstance(action, Move):
            return action
        results = {result: self._node(result) for result in self._policy.results(point, action)}
        if action.axis not in self._policy.repeated:
            return self._observe(action, 0, _by_labels(list(results.values())))
        counted = {result.totals: node for result, node in results.items() if node is not None}
        branches: list[tuple[Condition, Node]]
        if sum(map(len, self._policy.drawn)) <= 2:
            if not self._policy.remembers and not self._policy.is_partial:  # one rule serves the whole look
                look = (
                    each
                    for each in self._policy.steps
                    if each.labels == point.labels and each.size == point.size + action.times
                )
                counted = {each.totals: node for each in look if (node := self._node(each)) is not None}
            counts = sorted(
                ((totals[-1], node) for totals, node in counted.items()), key=lambda pair: pair[0]
            )
            branches = [*runs_of(counts, is_closed=len(counted) < len(results))]
        else:
            branches = [(Totals(totals), node) for node, totals in _by_node(counted.items()).items()]
        return self._observe(action, point.size + action.times, branches)

    def _observe(self, move: Move, size: int, branches: Sequence[tuple[Condition, Node]]) -> Node:
        return self._shared.setdefault((move, size, *branches), Observe(move, size, tuple(branches)))


def _by_labels(nodes: Sequence[Node | None]) -> list[tuple[Condition, Node]]:
    return [(Labels(labels), node) for node, labels in _by_node(enumerate(nodes)).items()]


def _by_node(results: Iterable[tuple[T, Node | None]]) -> dict[Node, tuple[T, ...]]:
    """The results that lead to each node."""
    grouped: dict[Node, list[T]] = {}
    for result, node in results:
        if node is not None:
            grouped.setdefault(node, []).append(result)
    return {node: tuple(alike) for node, alike in grouped.items()}
