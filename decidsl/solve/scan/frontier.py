"""Pareto frontiers: the rules that no other is as good as on every row that still matters."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.rationals import Indices, Integers, Mask
from decidsl.solve.scan.activities import ExactActivities
from decidsl.solve.scan.layouts import Rule

MOST_RULES = 3000  # a longer frontier is thinned, and then proves nothing
_COMPARISONS = 4_000_000  # at a time, to bound the memory
_MOST_STEPS, _FEW = 300_000_000, 1000  # past those comparisons, or the time, only so few rules are sifted
_FEW_LONG = 16  # past so many rules on both sides, long integers are compared sooner by their ranks


@frozen(eq=False)
class Criteria:
    """What rules are compared by. Of two that tie, the one with the least sum of all activities wins."""

    activities: ExactActivities
    ceiling: int | None  # the most that a rule may cost
    rows: Indices | None  # None for the cost itself, once no other points are to come
    clock: Clock
    dominance: bool = True  # False if an order ties these points to others, so that any rule may be needed

    def keys(self, activities: Integers) -> tuple[Integers, Mask]:
        """A row for each rule, ending in the tie-breaker; and whether it may still keep the limits."""
        cost, kept = self.activities.judged(activities)
        compared = cost[:, None] if self.rows is None else activities[:, self.rows]
        keys = np.column_stack([compared, activities.sum(axis=1)])
        return keys, kept if self.ceiling is None else kept & (cost <= self.ceiling)

    def undominated(self, keys: Integers) -> tuple[Indices, bool]:
        """Which rules to keep, and whether those are all that are needed."""
        ranks = _ranks(keys)
        order = np.lexsort(ranks.T[::-1])
        ranks = ranks[order, :-1]
        varying = ranks[:, ranks.any(axis=0)]
        if not self.dominance:
            kept = order
        elif varying.shape[1] == 2:
            kept = order[np.append(True, varying[1:, 1] < np.minimum.accumulate(varying[:-1, 1]))]
        else:
            rest = order
            found = list[int]()
            columns = list(varying.T)
            steps = _MOST_STEPS
            while len(rest) and (len(rest) <= _FEW or (steps > 0 and not self.clock.expired)):
                found.append(rest[0])
                steps -= len(rest)
                unbeaten = reduce(
                    np.logical_or, (column < column[0] for column in columns), np.zeros(len(rest), bool)
                )
                rest = rest[unbeaten]
                columns = [column[unbeaten] for column in columns]
            kept = np.append(found, rest).astype(int)
        return thinned(kept, MOST_RULES), len(kept) <= MOST_RULES


class Frontier:
    """One group's undominated rules so far. Limits that its points add nothing to are left out."""

    def __init__(self, criteria: Criteria, has_weight: Mask) -> None:
        self._judged = has_weight | ~criteria.activities.plain_limits
        places = self._judged.cumsum() - 1
        rows = None if criteria.rows is None else places[criteria.rows]
        self._criteria = replace(criteria, activities=criteria.activities.only(self._judged), rows=rows)
        self._rows = places[has_weight]
        self.rules: list[Rule] = []
        self._activities = self._spread(np.zeros((0, len(self._rows)), dtype=criteria.activities.kind))
        self._keys = self._criteria.keys(self._activities)[0]
        self.complete = True

    @property
    def activities(self) -> Integers:
        """The activities of each rule, on every row of the program."""
        activities = np.zeros((len(self._activities), len(self._judged)), dtype=self._activities.dtype)
        activities[:, self._judged] = self._activities
        return activities

    def admits(self, activities: Integers) -> Mask:
        """Whether a rule with these activities, or greater ones, could join."""
        keys, admitted = self._criteria.keys(self._spread(activities))
        if not self.rules or not (self._criteria.dominance and self.complete):
            return admitted if self.complete else np.zeros_like(admitted)
        open_ = np.flatnonzero(admitted)
        known = self._keys
        keys = keys[open_]
        if keys.dtype == object and min(len(known), len(keys)) > _FEW_LONG:
            known, keys = np.split(_ranks(np.concatenate([known, keys])), [len(known)])
        for part in np.array_split(np.arange(len(keys)), 1 + len(keys) * known.size // _COMPARISONS):
            ours, theirs = known[None], keys[part, None]
            no_worse = (ours[..., :-1] <= theirs[..., :-1]).all(axis=2)
            wins = (ours[..., :-1] < theirs[..., :-1]).any(axis=2) | (ours[..., -1] <= theirs[..., -1])
            admitted[open_[part]] = ~(no_worse & wins).any(axis=1)
        return admitted

    def ranked(self, activities: Integers) -> Indices:
        """Ranks rules by the first of the keys that they are compared on."""
        return _ranks(self._criteria.keys(self._spread(activities))[0][:, :1])[:, 0]

    def add(self, activities: Integers, rule_at: Callable[[int], Rule]) -> None:
        """Adds rules that `admits` has let in, and drops those that they dominate."""
        known = len(self.rules)
        every = np.concatenate([self._activities, self._spread(activities)])
        keys = self._criteria.keys(every)[0]
        kept, complete = self._criteria.undominated(keys)
        self.rules = [self.rules[i] if i < known else rule_at(i - known) for i in kept.tolist()]
        self._activities = every[kept]
        self._keys = keys[kept]
        self.complete = self.complete and complete

    def _spread(self, activities: Integers) -> Integers:
        spread = np.zeros(
            (len(activities), len(self._criteria.activities.plain_limits)), dtype=activities.dtype
        )
        spread[:, self._rows] = activities
        return spread


def _ranks(keys: Integers) -> Indices:
    return np.column_stack([np.unique(column, return_inverse=True)[1] for column in keys.T])


def thinned(items: Indices, most: int) -> Indices:
    """At most so many of the items, evenly spaced and with both ends."""
    return items if len(items) <= most else items[np.linspace(0, len(items) - 1, max(most, 2)).astype(int)]
