"""A scan of two fixed batches, for two decisions and an order on one count.

A plan is then its two sizes and three cut-offs. The multipliers bound each pair of sizes, then each last
cut-off, and then each line at the first look. Only what they leave open is held against the limits.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from decidsl.base.clock import Clock
from decidsl.model.expression import Expression
from decidsl.model.order import Order
from decidsl.model.plans import Plans, Repeat
from decidsl.model.rationals import Floats, Indices
from decidsl.solve.linear.program import Program
from decidsl.solve.search.incumbent import Activity, Incumbent
from decidsl.solve.spaces.plans.generation import FloatProgram
from decidsl.solve.spaces.plans.induction import BANNED
from decidsl.solve.spaces.plans.size_pricing import SizePricing, line_ends

_MOST_TERMS = 1000  # linear ones, that the checker's scan takes the limits apart into
_FIRST_ROOM, _MORE_ROOM = 0.002, 3  # above the lowest bound, until some plan keeps the limits
_NEAR = 1e-10  # costs that are so near, relatively, are told apart only in exact numbers
_MOST_TIES = 50


class Design(NamedTuple):
    """A case and its cut-offs.

    The first decision is made below `first` of one batch or below `last` of both, and the second from `stop`.
    """

    case: int
    first: int
    stop: int
    last: int


def scan_direction(plans: Plans, order: Order | None, program: Program) -> int:
    """The direction of the order; 0 if such plans cannot be scanned."""
    form = plans.form
    fits = (
        isinstance(form, Repeat)
        and form.is_fixed
        and form.batches == plans.decisions == 2
        and plans.starts == 1
    )
    if not (fits and order and plans.lengths(plans.axes) == [2]):
        return 0
    if sum(map(_linear_terms, [program.cost, *program.excesses])) > _MOST_TERMS:
        return 0
    return 1 if order.trends[0].increasing else -1


def _linear_terms(term: Expression) -> int:
    return math.prod(sum(map(_linear_terms, maximum.pieces)) for maximum, _ in term.maxima)


class TwoLooks:
    """Scans the designs with two fixed batches. Counts are taken in the direction of the order."""

    def __init__(
        self,
        pricing: SizePricing,
        floats: FloatProgram,
        duals: Floats,
        incumbent: Incumbent,
        offer: Callable[[Plans, Indices], None],
    ) -> None:
        self._pricing, self._floats, self._duals = pricing, floats, duals
        self._incumbent, self._offer = incumbent, offer
        self._plans = pricing.lattice.plans
        self._bounded = pricing.bounded(floats.losses(duals), floats.banned)
        self._chances = [
            (c * n)[:, :: pricing.direction] for c, n in zip(pricing.chances, pricing.orders, strict=True)
        ]
        self._tails = cache(self._new_tails)
        rows = floats.weights.toarray() if sparse.issparse(floats.weights) else floats.weights
        self._rows = rows.reshape(len(duals), -1, 2, len(pricing.measures)).transpose(1, 2, 0, 3)  # by tally
        self._losses = duals @ self._rows
        self._ties: list[Design] = []

    def run(self, clock: Clock) -> Activity | None:
        """Scans, and returns a bound on the cost's activity; None if no plan but the incumbent is left."""
        floats, incumbent = self._floats, self._incumbent
        bounds = floats.bounds(self._duals, self._bounded.costs)
        lowest = max(bounds.min(), 0)
        greatest = floats.totals(self._rows.max(axis=(0, 1)).sum(axis=1))[0]
        room = _FIRST_ROOM * (lowest or greatest)
        proven = lowest
        while proven <= min(incumbent.most_activity, greatest * (1 + _NEAR)):
            ceiling = lowest + room if incumbent.cost is None and room else math.inf
            for case in bounds.argsort().tolist():
                if bounds[case] > (most := min(ceiling, incumbent.most_activity)):
                    break
                if clock.expired:
                    return min(max(proven, float(bounds[case])), most) * (1 - 4 * _NEAR)
                self._scan(case, min(most, greatest))
            proven = ceiling
            room *= _MORE_ROOM
        if len(self._ties) > _MOST_TIES:
            return incumbent.activity * (1 - 4 * _NEAR)
        for design in self._ties:
            self._try(design)
        return None

    def _scan(self, case: int, most: float) -> None:
        first, total = self._bounded.table.totals[case].tolist()
        early, late = (int(self._plans.tally_at(*look)) for look in ((1, first), (2, total)))
        chances = self._chances[first]
        floats = self._floats
        needed = np.clip(np.arange(total + 2)[:, None] - np.arange(first + 1), 0, total - first + 1)
        tails = self._tails(total - first)
        ceiling = (most + self._duals @ floats.budgets) + _NEAR * (most + self._duals @ abs(floats.budgets))

        later = (self._losses[late][:, :, None] * tails).sum(axis=0)
        going = sum(later[m][needed] * chances[m] for m in np.flatnonzero(later.any(axis=1)))
        bans = BANNED * floats.banned[2 * early : 2 * early + 2, None] * chances.max(axis=0)
        opening, closing, slack = line_ends(
            self._losses[early] @ chances + bans, going + np.zeros(needed.shape)
        )
        room = ceiling + slack[:, None]
        stops = np.minimum.accumulate(opening, axis=1) + closing <= room
        if not len(lasts := np.flatnonzero(stops.any(axis=1))):
            return
        opening, closing, room = opening[lasts], closing[lasts], room[lasts]
        firsts = np.flatnonzero(
            (opening + np.minimum.accumulate(closing[:, ::-1], axis=1)[:, ::-1] <= room).any(axis=0)
        )
        ends = np.flatnonzero(stops.any(axis=0))
        is_open = (opening[:, firsts, None] + closing[:, None, ends] <= room[:, :, None]) & (
            firsts[:, None] <= ends
        )
        r, a, b = np.nonzero(is_open)
        a, b = firsts[a], ends[b]

        paths = tails[:, :, needed[lasts]] * chances[:, None]
        going = np.einsum("drm,dmls->rls", self._rows[late], paths)
        opening, closing, slack = line_ends((self._rows[early] @ chances)[:, :, None], going)
        activities = np.maximum((opening[:, r, a] + closing[:, r, b]) * (1 - _NEAR) - slack[:, r], 0)
        costs = floats.activity(activities)
        kept = np.flatnonzero(costs < self._incumbent.activity)
        # Of equally cheap plans, the one with the least errors comes first.
        for i in kept[np.lexsort([activities[:, kept].sum(axis=0), costs[kept].astype(np.float32)])].tolist():
            design = Design(case, int(a[i]), int(b[i]), int(lasts[r[i]]))
            if costs[i] < self._incumbent.activity * (1 - 3 * _NEAR):
                before = self._incumbent.activity
                self._try(design)
                if self._incumbent.activity < before * (1 - 4 * _NEAR):
                    self._ties.clear()
            elif costs[i] < self._incumbent.activity and len(self._ties) <= _MOST_TIES:
                self._ties.append(design)

    def _new_tails(self, size: int) -> Floats:
        """By decision, measure and count: the chance of a batch below that count, and of one from it on."""
        chances = np.pad(self._chances[size], [(0, 0), (1, 1)])
        return np.array([chances.cumsum(axis=1)[:, :-1], chances[:, ::-1].cumsum(axis=1)[:, :-1][:, ::-1]])

    def _try(self, design: Design) -> None:
        first, total = self._bounded.table.totals[design.case].tolist()
        move = self._plans.decisions + total - first - 1
        early = np.array([0, move, 1])[np.searchsorted(design[1:3], np.arange(first + 1), side="right")]
        late = (np.arange(total + 1) >= design.last).astype(int)
        direction = self._pricing.direction
        choice = np.concatenate([[self._plans.decisions + first - 1], early[::direction], late[::direction]])
        self._offer(self._plans.with_sizes([first, total]), choice)
