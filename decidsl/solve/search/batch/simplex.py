"""The dual simplex method for many nodes at once, with generalized upper bounds (Dantzig and Van Slyke).

Each point has a key decision, which takes the chance that its other decisions leave. So a basis is only as
large as the program has rows, and one pivot of every node is a few passes of numpy. It only proposes.
"""

from dataclasses import dataclass, fields

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.search.activities import RowActivities

_FEASIBLE = 1e-9  # a scaled value this far out of its bounds is within them
_PIVOT = 1e-9  # a smaller entry is not pivoted on
_NUDGE = 1e-10  # costs are raised by up to this at random, so that ties do not stall the method
_NO_COST = 1e-13  # keeps a reduced cost from being a divisor of 0
_LARGEST = 1e100  # of a row's scale or its inverse, so that no product leaves the floats
_PIVOTS = 10  # for each point and row, before a node is given up


@frozen(eq=False)
class Solutions:
    """The LP solution of each node.

    `activity` is infinite if the limits cannot be met, and `duals` are then Farkas multipliers.
    """

    basis: Indices  # by node, 2 and row: each basic column is that of the first less that of the second
    duals: Floats
    activity: Floats
    keys: Indices
    moved: Floats  # the chance that each basic column takes from its point's key; 0 for a slack
    optimal: Mask

    def only(self, kept: Indices) -> "Solutions":
        return Solutions(*(getattr(self, member.name)[kept] for member in fields(self)))


@dataclass(eq=False)
class _Working:
    """The nodes that still pivot. A basic column that is not `real` is that of a closed decision."""

    node: Indices
    basis: Indices
    real: Mask
    keys: Indices
    inverse: Floats
    values: Floats
    reduced: Floats  # infinite for a closed decision
    activity: Floats

    def only(self, kept: Indices) -> "_Working":
        return _Working(*(getattr(self, member.name).take(kept, axis=0) for member in fields(self)))


class DualSimplex:
    """Columns are the decisions by point, then a slack for each row, then a column of zeros as their key."""

    def __init__(self, activities: RowActivities, scales: Floats) -> None:
        program, (rows, *shape) = activities.program, activities.table.shape
        self._shape = tuple(shape)
        self._scales = scales
        self._cells = activities.table[0].size
        # An epigraph variable is what one of its pieces says, with that piece's slack. So it is eliminated.
        tops = [next(r for r in pieces if not program.rows[r].budget) for pieces in program.pieces]
        epigraphs = activities.signs
        others = np.setdiff1d(np.arange(rows), tops)
        mixing = np.eye(rows) - epigraphs @ np.linalg.solve(epigraphs[tops], np.eye(rows)[tops])
        mixing = (mixing / scales[:, None])[others]
        whole = mixing @ np.hstack(
            [activities.table.reshape(rows, -1), np.diag(scales)[:, 1:], np.zeros((rows, 1))]
        )
        right = mixing @ (activities.budgets - activities.settled)
        self._costs, self._matrix, self._constant, self._right = whole[0], whole[1:], -right[0], right[1:]
        self._costs[: self._cells] += _NUDGE * np.random.default_rng(0).random(self._cells)
        self._columns = np.ascontiguousarray(self._matrix.T)
        self.point_of = np.append(np.arange(self._cells) % shape[1], np.full(rows, shape[1]))
        self.slack_basis = np.array(
            [self._cells + others[1:] - 1, np.full(len(others) - 1, whole.shape[1] - 1)]
        )
        # What nudges and rounding may add to an activity.
        self.tolerance = 2 * _NUDGE * (shape[1] + rows) * scales[0]
        self.pivots = self.passes = 0  # of single nodes, and of all at once

    @staticmethod
    def suits(scales: Floats) -> bool:
        return bool(((scales > 1 / _LARGEST) & (scales < _LARGEST)).all())

    def solve(self, allowed: Mask, basis: Indices, most_activity: float, clock: Clock) -> Solutions:
        """Solves each node from the basis of a wider one, or stops once it is past `most_activity`."""
        count = len(basis)
        slacks = slice(self._cells, -1)
        work = self._started(allowed, basis)
        cutoff = (most_activity + self.tolerance) / self._scales[0]
        found = Solutions(
            basis.copy(), np.ones((count, len(self._scales))), work.activity.copy(), work.keys.copy(),
            np.zeros(work.values.shape), np.zeros(count, dtype=bool),
        )  # fmt: skip
        for left in reversed(range(_PIVOTS * (self._shape[1] + len(self._scales)))):
            slot, astray = self._leaving(work)
            done = ~astray | ~(work.activity <= cutoff) | (not left or clock.expired)
            if done.any():
                node = work.node[done]
                found.basis[node], found.keys[node] = work.basis[done], work.keys[done]
                found.duals[node, 1:], found.activity[node] = work.reduced[done, slacks], work.activity[done]
                found.moved[node] = work.values[done] * (work.real & (work.basis[:, 0] < self._cells))[done]
                found.optimal[node] = ~astray[done]
                if done.all():
                    break
                going = np.flatnonzero(~done)
                work = work.only(going)
                slot = slot[going]
            self._pivot(work, slot)
        found.duals[:, 0] = np.isfinite(found.activity)
        found.duals[:] *= self._scales[0] / self._scales
        found.activity[:] *= self._scales[0]
        return found

    def _started(self, allowed: Mask, basis: Indices) -> _Working:
        """Sets the nodes up. The duals stay feasible, since each key is the cheapest open decision."""
        count = len(basis)
        points = self._shape[1]
        each = np.arange(count)[:, None]
        plus, minus = basis.transpose(1, 0, 2)
        inverse = _inverses((self._columns[plus] - self._columns[minus]).transpose(0, 2, 1))
        prices = np.einsum("bi,bir->br", self._costs[plus] - self._costs[minus], inverse)
        reduced = self._costs - prices @ self._matrix
        cells = self._by_point(reduced)
        np.copyto(cells, np.inf, where=~allowed)
        keys = np.empty((count, points + 1), dtype=basis.dtype)
        keys[:, :-1] = cells.argmin(axis=1) * points + np.arange(points)
        is_open = np.isfinite(reduced[each, minus])
        keys[each, np.where(is_open, self.point_of[minus], points)] = minus
        keys[:, -1] = len(self._costs) - 1
        real = (keys[each, self.point_of[minus]] == minus) & np.isfinite(reduced[each, plus])
        least = reduced[each, keys[:, :-1]]
        chosen = np.zeros(reduced.shape)
        cells -= least[:, None]
        chosen[each, keys] = 1
        values = np.einsum("bir,br->bi", inverse, self._right - chosen @ self._columns)
        activity = least.sum(axis=1) + prices @ self._right + self._constant
        return _Working(each[:, 0], basis.copy(), real, keys, inverse, values, reduced, activity)

    def _leaving(self, work: _Working) -> tuple[Indices, Mask]:
        """The place in each basis that is most out of bounds, by steepest edge, and whether any is.

        A key with a negative chance first changes places with a basic decision of its point.
        """
        each = np.arange(len(work.node))
        values = work.values
        point = np.where(work.real, self.point_of[work.basis[:, 0]], self._shape[1])
        moves = point < self._shape[1]
        places = point + each[:, None] * (self._shape[1] + 1)
        stays = 1 - np.bincount(places.ravel(), (values * moves).ravel())[places]
        violations = np.where(work.real, -values, np.abs(values))
        errors = np.maximum(violations, -stays)
        lengths = np.einsum("bir,bir->bi", work.inverse, work.inverse)
        slot = (np.square(errors * (errors > _FEASIBLE)) / lengths).argmax(axis=1)
        astray = errors[each, slot] > _FEASIBLE
        if len(node := np.flatnonzero(astray & (errors[each, slot] > violations[each, slot]))):
            at = slot[node]
            same = point[node] == point[node, at, None]
            new, old = work.basis[node, :, at].T
            work.inverse[node, at] = -np.einsum("bi,bir->br", same, work.inverse[node])
            work.basis[node, 1] = np.where(same, new[:, None], work.basis[node, 1])
            work.basis[node, 0, at], work.keys[node, point[node, at]] = old, new
            values[node, at] = stays[node, at]
        return slot, astray

    def _pivot(self, work: _Working, slot: Indices) -> None:
        """Pivots each node. If no column can enter, its activity is infinite and its reduced costs a ray."""
        each = np.arange(len(slot))
        self.pivots += len(slot)
        self.passes += 1
        value, leaving = work.values[each, slot], work.inverse[each, slot]
        row = (leaving * np.sign(value)[:, None]) @ self._matrix
        cells = self._by_point(row)
        cells -= row[each[:, None], work.keys[:, :-1]][:, None]
        rates = row - _PIVOT
        rates /= np.maximum(work.reduced, _NO_COST)
        entering = rates.argmax(axis=1)
        stuck = ~(rates[each, entering] > 0)
        step = np.where(stuck, 0, np.maximum(work.reduced[each, entering], 0) / row[each, entering])
        work.reduced[stuck] = -row[stuck]
        work.activity[stuck] = np.inf
        row *= step[:, None]
        work.reduced -= row
        work.activity += step * np.abs(value)

        key = work.keys[each, self.point_of[entering]]
        column = np.einsum("bir,br->bi", work.inverse, self._columns[entering] - self._columns[key])
        pivot = column[each, slot]
        column[each, slot] -= 1
        column /= pivot[:, None]
        work.values -= column * value[:, None]
        work.inverse -= np.einsum("bi,br->bir", column, leaving)
        work.basis[each, 0, slot] = entering
        work.basis[each, 1, slot] = key
        work.real[each, slot] = True

    def _by_point(self, columns: Floats) -> Floats:
        """A view of the decisions' part, by node, decision and point."""
        return columns[:, : self._cells].reshape(len(columns), *self._shape)


def _inverses(matrices: Floats) -> Floats:
    """Inverts each basis. A singular one gives NaN, and so its node is given up."""
    try:
        return np.asarray(np.linalg.inv(matrices), dtype=float)
    except np.linalg.LinAlgError:
        sound = np.abs(np.linalg.det(matrices)) > 0
        inverses = np.full(matrices.shape, np.nan)
        inverses[sound] = np.linalg.inv(matrices[sound])
        return inverses
