"""Domain propagation: one row alone may rule out a decision, or a whole node, with no LP."""

from collections.abc import Iterator, Sequence

import numpy as np

from decidsl.model.expression import ONE
from decidsl.model.rationals import Indices, Mask
from decidsl.solve.linear.matrices import TINY
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.search.activities import FloatDuals, RowActivities, SafeBound

_LONE_ROWS = 40  # how many rows are looked at alone
_CLEARLY = 1 + 1e-9  # a row is only worth a safe bound if floats put it past its room by this much
_ROUGHLY = 1 + 1e-6  # the same in single precision


def lone_rows(program: Program, rows: Sequence[int]) -> Iterator[Duals]:
    """Multipliers for each of these rows alone, with each piece of its maxima in turn."""
    for r in rows[:_LONE_ROWS]:
        pieces = [piece for j in program.rows[r].uses for piece in program.pieces[j]]
        for piece in pieces[: _LONE_ROWS // len(rows)] or [r]:
            yield program.balanced({r: ONE, piece: ONE})


class Propagator:
    def __init__(self, activities: RowActivities) -> None:
        self._activities = activities
        program = activities.program
        rough = (activities.floats(duals) for duals in lone_rows(program, range(program.limits.stop)))
        rows = [balanced for balanced in map(activities.balanced, rough) if balanced is not None]
        self.duals = np.reshape(rows, (len(rows), len(program.rows)))
        self._costs = np.einsum("kr,rdi->kdi", self.duals, activities.table)
        self._spent = self.duals @ (activities.settled - activities.budgets)
        self._scored = self.duals[:, 0] > 0

    def pruning_rows(self, allowed: Mask, most_activity: float) -> list[int]:
        """The rows that seem to rule out some of these decisions, those that rule out most first."""
        least = np.where(allowed, self._costs, np.inf).min(axis=1)
        rooms = np.where(self._scored, most_activity, 0) - self._spent - least.sum(axis=1)
        ruled_out = (self._costs > (least + rooms[:, None])[:, None, :] * _CLEARLY) & allowed
        counts = ruled_out.sum(axis=(1, 2))
        return [row for row in np.argsort(-counts, kind="stable").tolist() if counts[row]]

    def best_pruning_rows(self, allowed: Mask, most_activity: float) -> tuple[Indices, Indices]:
        """Of many nodes, those where a row seems to rule out a decision, and the most telling row."""
        closed = np.where(allowed.transpose(1, 2, 0), np.float32(0), np.float32(np.inf)).copy()
        rooms = np.where(self._scored, most_activity, 0) - self._spent
        overdrawn = np.zeros((len(rooms) + 1, len(allowed)))
        for row in np.flatnonzero(rooms < np.inf).tolist():
            unit = self._costs[row].max() + TINY
            costs = (self._costs[row, :, :, None] / unit).astype(np.float32)
            least = (costs + closed).min(axis=0)
            most = (costs - closed).max(axis=0)
            spent = least.sum(axis=0, dtype=float)
            dearest = (most - least).max(axis=0)
            overdrawn[row] = ((spent + dearest) / _ROUGHLY - rooms[row] / unit) / (dearest + _ROUGHLY - 1)
        nodes = np.flatnonzero(overdrawn.max(axis=0) > 0)
        return nodes, overdrawn[:, nodes].argmax(axis=0)

    def bound(self, row: int, allowed: Mask) -> SafeBound:
        return self._activities.bound(FloatDuals(self._activities.program, self.duals[row]), allowed)
