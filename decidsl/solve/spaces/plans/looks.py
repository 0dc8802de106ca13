"""`increasing` for a plan. A look is a grid of points, by the count of the second label of each repeated
axis.

Along an ordered axis the decisions rise, and the moves of a look lie between two of them. So for some
`level`, the *ranks* never fall: a decision below the level has its own number, all moves have the level, and
the other decisions have one more than their number.

A batch is *idle* if every result leads to one decision. The order must also hold with that in its place.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise, starmap

import numpy as np

from decidsl.model.order import Trend
from decidsl.model.plans import Actions, Plans
from decidsl.model.rationals import Indices, Mask

_FAR = 2**30  # beyond any rank


class Looks:
    def __init__(self, plans: Plans, trends: Sequence[Trend]) -> None:
        self.plans = plans
        self.directions = [(plans.axes.index(trend.axis), 1 if trend.increasing else -1) for trend in trends]
        points = plans.points
        firsts = points.place == 0
        if plans.remembers:
            firsts = np.arange(len(points)) < plans.starts
            firsts[points.target[points.arcs[:-1]]] = True
        self.of = np.cumsum(firsts) - 1  # by point
        self.ends = np.append(np.flatnonzero(firsts), len(points))
        self._sizes = plans.sizes_at(firsts := self.ends[:-1])
        if plans.remembers:  # a look is then the results of one batch
            self._sizes[plans.starts :] -= plans.sizes_at(points.parent[firsts[plans.starts :]])

    @cached_property
    def ranks(self) -> Indices:
        """The rank of each action, by level and action."""
        count = self.plans.decisions
        actions = np.arange(self.plans.actions)
        levels = np.arange(1, max(count, 2))[:, None]
        return np.where(actions < count, actions + (actions >= levels), levels)

    def grid(self, look: int) -> Indices:
        return np.arange(*self.ends[look : look + 2]).reshape(self.plans.counts.shape(self._sizes[look]))

    def neighbours(self) -> tuple[Indices, Indices]:
        """Pairs of points, from the first of which to the second no rank may fall."""
        grids = map(self.grid, range(len(self._sizes)))
        lines = [
            np.moveaxis(grid, axis, 0)[::direction] for grid in grids for axis, direction in self.directions
        ]
        return np.concatenate([each[:-1].ravel() for each in lines]), np.concatenate(
            [each[1:].ravel() for each in lines]
        )

    def highest_below(self, values: Indices, sign: int = 1) -> Indices:
        """The greatest value at or below each point of a look's grid; with the sign -1, at or above."""
        for axis, direction in self.directions:
            flipped = (axis,) if direction * sign < 0 else ()
            values = np.flip(np.maximum.accumulate(np.flip(values, flipped), axis=axis), flipped)
        return values

    def broken(self, choice: Indices) -> Indices:
        """The points that a plan can reach, and whose actions go against the order."""
        taken = self.plans.allowed().taking(choice)
        reached = taken.reachable()[0]
        found = [self._in_doubt(reached[at], choice)[1] for at in self._by_look(reached)]
        falling = np.concatenate(found)
        return falling if len(falling) else self._idle_ranges(taken)[0]

    def breach(self, choice: Indices) -> tuple[int, int] | None:
        """Two points between which the plan breaks a single trend, if there are any."""
        if not len(broken := self.broken(choice)):
            return None
        [(axis, direction)] = self.directions
        grid = np.moveaxis(self.grid(self.of[broken[0]]), axis, -1)[..., ::direction]
        line = grid[tuple(np.argwhere(grid == broken[0])[0, :-1])]
        line = line[np.isin(line, broken)]
        falls = np.flatnonzero(
            np.diff(self.ranks[self._in_doubt(np.sort(line), choice)[0], choice[line]]) < 0
        )
        first, second = line[[falls[0], falls[0] + 1] if len(falls) else [0, -1]].tolist()
        return first, second

    def narrow_idle(self, allowed: Actions) -> bool:
        """Where a point must count as one decision, leaves it only that. Returns whether any plan is left."""
        points = self.plans.points
        broken, forced = self._idle_ranges(allowed)
        for d, each in enumerate(forced if self.plans.remembers and not len(broken) else ()):
            moves = np.flatnonzero(np.isin(points.source, each) & allowed.moves)
            arcs, lengths = points.arcs_of(moves)
            results = points.target[arcs]
            allowed.moves[moves.repeat(lengths)[~allowed.decisions[d, results]]] = False
            allowed.moves[np.isin(points.source, results)] = False
            allowed.decisions[:, np.append(each, results)] &= (np.arange(len(forced)) == d)[:, None]
            if not allowed.counts()[each].all():
                return False
            allowed.decisions[d, results] = True  # those that lacked it are now out of reach
        return not len(broken)

    def _idle_ranges(self, allowed: Actions) -> tuple[Indices, list[Indices]]:
        """The points that an idle batch sets at odds, and by decision the open ones that must count as it.

        It judges from the points that every allowed plan reaches and acts alike at. Decision d counts as 2d,
        and any other batch as an odd number between two of those.
        """
        points, count = self.plans.points, self.plans.decisions
        if count < 2 or (count == 2 and not self.plans.remembers):  # the order of the next look then keeps it
            return np.zeros(0, dtype=int), []
        counts = allowed.counts()
        reached, moves = replace(allowed, moves=allowed.moves & (counts == 1)[points.source]).reachable()
        reached = reached[counts[reached] == 1]
        low, high = np.zeros((2, len(points)), dtype=int)
        low[reached] = high[reached] = 2 * allowed.decisions[:, reached].argmax(axis=0)
        is_proper = np.zeros(len(points), dtype=bool)
        if len(moves):
            arcs, lengths = points.arcs_of(moves)
            results = points.target[arcs]
            firsts = np.cumsum(lengths) - lengths
            going = points.source[moves]
            may_idle = np.logical_and.reduceat(allowed.decisions[:, results], firsts, axis=1)
            is_idle = may_idle.any(axis=0) & np.logical_and.reduceat(counts[results] == 1, firsts)
            evens = 2 * np.arange(count)[:, None]
            low[going] = np.minimum(np.where(may_idle, evens, _FAR).min(axis=0), np.where(is_idle, _FAR, 1))
            high[going] = np.maximum(
                np.where(may_idle, evens, 0).max(axis=0), np.where(is_idle, 0, 2 * count - 3)
            )
            is_proper[going] = ~may_idle.any(axis=0)
        broken = [reached[:0]]
        forced = [[reached[:0]] for _ in range(count)]
        # At a look with no move, the plain order says it all.
        is_going = np.isin(self.of[reached], self.of[points.source[moves]])
        for each in (reached[is_going][at] for at in self._by_look(reached[is_going]) if is_going.any()):
            broken.append(self._falling(each, low[each], high[each], is_proper[each]))
            grid = self.grid(self.of[each[0]]).ravel()
            least, most = self._ranges(each, low[each], high[each])
            for d, found in enumerate(forced):
                is_forced = (np.maximum(least, 0) == 2 * d) & (np.minimum(most, 2 * count - 2) == 2 * d)
                found.append(grid[is_forced & (counts[grid] > 1)])
        return np.concatenate(broken), list(map(np.concatenate, forced))

    def filled(self, choice: Indices, flowing: Indices) -> Indices:
        """Gives each point with no flow the action of the nearest below that has some, or of the lowest."""
        choice = choice.copy()
        is_flowing = np.bincount(flowing, minlength=len(choice)) > 0
        done = np.zeros(len(self._sizes), dtype=bool)
        while True:  # a point that now goes on reaches others
            reached = self.plans.allowed().taking(choice).reachable()[0]
            looks = np.unique(self.of[reached[~is_flowing[reached]]])
            if done[looks].all():
                return choice
            for look in looks[~done[looks]].tolist():
                done[look] = True
                grid = self.grid(look)
                if not (known := is_flowing[grid]).any():
                    choice[grid] = 0
                    continue
                ranks = self.ranks[self._in_doubt(grid[known], choice)[0], choice[grid]]
                keys = np.where(known, ranks * self.plans.actions + choice[grid], -1)
                followed = np.maximum(self.highest_below(keys), keys[known].min()) % self.plans.actions
                is_there = (followed < self.plans.decisions) | (
                    self.plans.points.move_at(grid, followed) >= 0
                )
                choice[grid] = np.where(known, choice[grid], followed * is_there)

    def narrow(self, allowed: Actions, look: int) -> None:
        """Closes, in place, each action at this look that no grid in order can have."""
        points, count = self.plans.points, self.plans.decisions
        low, high = self.ends[look : look + 2]
        moves = slice(*points.moves[[low, high]])
        going = np.bincount(points.source[moves][allowed.moves[moves]] - low, minlength=high - low) > 0
        table = np.vstack([allowed.decisions[:, low:high], going]).T.reshape(*self.grid(look).shape, -1)
        kept = np.zeros_like(table)
        for ranks in self.ranks[:, : count + 1]:
            least, most = (sign * self._lowest(table, sign * ranks, sign)[..., None] for sign in (1, -1))
            kept |= table & (least <= ranks) & (ranks <= most)
        kept = kept.reshape(high - low, -1)
        allowed.decisions[:, low:high] = kept[:, :count].T
        allowed.moves[moves] &= kept[points.source[moves] - low, count]

    def _lowest(self, table: Mask, ranks: Indices, sign: int) -> Indices:
        """The lowest rank that each point can have, among those that the table leaves open."""
        lowest = np.full(table.shape[:-1], -_FAR)
        while True:
            raised = self.highest_below(
                np.where(table & (ranks >= lowest[..., None]), ranks, _FAR).min(axis=-1), sign
            )
            if (raised == lowest).all():
                return lowest
            lowest = raised

    def _by_look(self, points: Indices) -> list[slice]:
        return list(
            starmap(slice, pairwise([0, *(np.flatnonzero(np.diff(self.of[points])) + 1), len(points)]))
        )

    def _in_doubt(self, points: Indices, choice: Indices) -> tuple[int, Indices]:
        """The level that fits some points of one look best, and those that then go against the order."""
        falling = (self._falling(points, ranks, ranks) for ranks in self.ranks[:, choice[points]])
        return min(enumerate(falling), key=lambda pair: len(pair[1]))

    def _falling(self, points: Indices, low: Indices, high: Indices, is_odd: Mask | bool = False) -> Indices:
        """The points of one look, each with a range of ranks, that the others leave no rank."""
        least, most = (
            each[points - self.ends[self.of[points[0]]]] for each in self._ranges(points, low, high)
        )
        return np.asarray(points[(least | is_odd) > most])

    def _ranges(self, points: Indices, low: Indices, high: Indices) -> Iterator[Indices]:
        """The lowest and the highest rank that those leave each point of the look."""
        grid = self.grid(self.of[points[0]])
        for sign, ranks in (1, low), (-1, high):
            laid_out = np.full(grid.size, -_FAR)
            laid_out[points - grid.flat[0]] = sign * ranks
            yield sign * self.highest_below(laid_out.reshape(grid.shape), sign).ravel()
