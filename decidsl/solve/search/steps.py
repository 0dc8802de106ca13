"""Moves an ordered rule's cut-offs one step at a time: first into the limits, then while any step gains.

A search stops within its gap, so it may leave a corner that hardly counts with an absurd decision. Floats
choose the steps, and exact numbers confirm them.
"""

from fractions import Fraction
from itertools import chain

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.rationals import Floats, Indices
from decidsl.solve.linear.matrices import TINY
from decidsl.solve.linear.program import Program
from decidsl.solve.search.activities import RowActivities
from decidsl.solve.spaces.partitions.base import Region

MOST_ENTRIES = 40_000_000
_NEAR = 1e-12  # of a row's size; nearer than that to a limit, floats cannot tell
_SLIGHT = 1e-7  # of the cost; the order of steps that gain less does not matter


def maximal(program: Program, region: Region, choice: Indices, clock: Clock) -> Indices | None:
    """A rule nearby that keeps the limits, and in which no step gains. None if it cannot meet them."""
    steps = _Steps(program, region, choice)
    while steps.cost is None:
        if clock.expired or not steps.mend():
            return None
    while not clock.expired and steps.gain():
        pass
    return steps.choice


class _Steps:
    def __init__(self, program: Program, region: Region, choice: Indices) -> None:
        self._program, self._region = program, region
        self._activities = RowActivities(program, region)
        self._move_to(choice, self._cost_of(choice))
        self._sizes = (
            np.abs(self._values + self._activities.budgets) + np.abs(self._activities.budgets) + TINY
        )

    def mend(self) -> bool:
        """Takes the steps that lessen the overruns most for their cost, until floats see none."""
        values, choice = self._values, self.choice
        while (overrun := np.maximum(_NEAR - (room := self._room(values) / self._sizes), 0).sum()) > 0:
            to, points, changes = self._moves(choice)
            left = np.maximum(_NEAR + changes / self._sizes[:, None] - room[:, None], 0).sum(axis=0)
            losses = np.maximum(self._slopes(values) @ changes, 0) + _SLIGHT * self._sizes[0]
            if not len(to) or left[best := ((overrun - left) / losses).argmax()] >= overrun:
                break
            choice = choice.copy()
            choice[points[best]] = to[best]
            values = values + changes[:, best]
        has_moved = choice is not self.choice
        self._move_to(choice, self._cost_of(choice))
        return has_moved

    def gain(self) -> bool:
        """Takes the best steps that fit together; or else the first that exact numbers allow."""
        to, points, changes = self._moves(self.choice)
        room = self._room(self._values)
        gains = -self._slopes(self._values) @ changes
        slack = _NEAR * self._sizes
        hopeful = np.flatnonzero((gains > 0) & (changes <= (room + slack)[:, None]).all(axis=0))
        uses = (np.maximum(changes[:, hopeful], 0) / (np.maximum(room, 0) + slack)[:, None]).sum(axis=0)
        scores = gains[hopeful] / (uses + TINY)
        hopeful, scores = hopeful[order := np.argsort(-scores, kind="stable")], scores[order]
        together = self.choice.copy()
        rising = to > self.choice[points]
        for move, score in zip(hopeful.tolist(), scores.tolist(), strict=True):
            is_due = 2 * score >= scores[0] or gains[move] < _SLIGHT * self._sizes[0]
            is_free = (
                together[points[move]] == self.choice[points[move]] and rising[move] == rising[hopeful[0]]
            )
            if is_due and is_free and (changes[:, move] < room - slack).all():
                together[points[move]] = to[move]
                room = room - np.maximum(changes[:, move], 0)
        singles = (
            np.where(np.arange(len(together)) == points[move], to[move], self.choice) for move in hopeful
        )
        return any(map(self._taken, chain([together], singles)))

    def _taken(self, choice: Indices) -> bool:
        cost = self._cost_of(choice) if (choice != self.choice).any() else None
        if cost is None or self.cost is None or cost >= self.cost:
            return False
        self._move_to(choice.astype(self.choice.dtype), cost)
        return True

    def _move_to(self, choice: Indices, cost: Fraction | None) -> None:
        self.choice = choice
        self.cost = cost
        self._values = self._activities.of(choice)

    def _cost_of(self, choice: Indices) -> Fraction | None:
        return self._program.cost_at(self._region.sums(choice))

    def _moves(self, choice: Indices) -> tuple[Indices, Indices, Floats]:
        """The decision and the point of each step, and what it adds to each row."""
        to, points = self._region.single_moves(choice, self._region.allowed)
        return to, points, self._activities.changes(choice, to, points)

    def _slopes(self, values: Floats) -> Floats:
        """How the cost moves with each row. It is convex, so it falls by no more than these say."""
        totals = self._activities.with_maxima(values)
        slopes = np.eye(1, len(values))[0]
        for j, pieces in enumerate(self._program.pieces):
            slopes[pieces[totals[pieces].argmax()]] = slopes @ self._activities.uses[:, j]
        return np.asarray(slopes)

    def _room(self, values: Floats) -> Floats:
        """By how much each row alone may rise within the limits."""
        totals = self._activities.with_maxima(values)
        room = np.full(len(values), np.inf)
        room[self._program.limits] = -totals[self._program.limits]
        for j, pieces in enumerate(self._program.pieces):
            users = np.flatnonzero(uses := self._activities.uses[:, j])
            room[pieces] = (
                totals[pieces].max() - totals[pieces] + (room[users] / uses[users]).min(initial=np.inf)
            )
        return room
