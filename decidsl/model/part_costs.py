"""A term that is linear in membership, as a sum of costs for what is decided of each part."""

from collections.abc import Hashable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.expression import ZERO, distinct
from decidsl.model.membership import ABOVE, BELOW, IN, OUTCOMES
from decidsl.model.rationals import Indices
from decidsl.model.sets import Sets

_FEW = 2  # points or steps


@frozen(eq=False)
class PartCosts:
    """Splits a row of weights into costs by part and outcome.

    A row has the term's value at each decision of `sets`: the empty set, and those of one point or step.
    """

    sets: Sets

    @property
    def count(self) -> int:
        return len(self.sets.points) - (self.sets.kind == "intervals")

    def by_part(self, empty: Any, changes: Mapping[int, Any], zero: Any) -> dict[int, list[Any]]:
        """The costs of the parts, given what some decisions add to the cost of the empty set.

        The costs may be numbers or functions.
        """
        points = len(self.sets.points)
        found: dict[int, list[Any]] = {}

        def add(part: int, outcomes: Sequence[int], amount: Any) -> None:
            costs = found.setdefault(part, [zero] * len(OUTCOMES[self.sets.kind]))
            for outcome in outcomes:
                costs[outcome] = costs[outcome] + amount

        for decision, change in changes.items():
            place = decision - 1
            if self.sets.kind == "subsets" or place >= points:
                add(place % points, [IN], change)
            elif place == points - 1:
                add(place - 1, [BELOW, IN], change)
            else:  # the step after it is not below the interval, and the one before is not above it
                add(place, [IN, ABOVE], change)
                if place:
                    add(place - 1, [ABOVE], -change)
        add(next(iter(found), 0), range(len(OUTCOMES[self.sets.kind])), empty)
        return found

    def of_few(self, row: Sequence[Fraction]) -> dict[int, list[Fraction]]:
        """The costs of the parts that a row rests on. Empty if those are many."""
        codes = _coded(row[:-1])[1]
        changed = np.flatnonzero(codes != codes[0]).tolist()
        return (
            {} if len(changed) > _FEW else self.by_part(row[0], {d: row[d] - row[0] for d in changed}, ZERO)
        )

    def of_all(self, row: Sequence[Fraction]) -> list[list[Fraction]]:
        changes = {decision: value - row[0] for decision, value in enumerate(row[:-1]) if value != row[0]}
        found = self.by_part(row[0], changes, ZERO)
        return [found.get(part, [ZERO] * len(OUTCOMES[self.sets.kind])) for part in range(self.count)]

    def direction(self, row: Sequence[Fraction]) -> tuple[Hashable, Fraction]:
        """A key that all positive multiples of a row share, and the row's greatest weight."""
        values, codes = _coded(row[:-1])
        return (tuple(value / values[-1] for value in values), codes.tobytes()), values[-1]


def _coded(row: Sequence[Fraction]) -> tuple[list[Fraction], Indices]:
    """The different weights, rising, and the place of each among them."""
    objects = distinct(row)
    values = sorted(set(objects.values()))
    places = {value: place for place, value in enumerate(values)}
    codes = {key: places[value] for key, value in objects.items()}
    return values, np.fromiter(map(codes.__getitem__, map(id, row)), np.int32, len(row))
