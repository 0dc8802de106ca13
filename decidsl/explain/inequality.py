"""The inequality that every strategy obeys and conflicting limits deny, in short numbers."""

from collections.abc import Mapping
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.explain.decimals import DIGITS
from decidsl.model.answer import Conflict
from decidsl.model.expression import extent
from decidsl.model.task import Task

_LOSS = Fraction(1, 100)  # the share of the excess that rounding the weights may cost


@frozen(eq=False)
class Inequality:
    """Σ weight · (quantity - bound) >= excess > 0 for every strategy. A ratio is multiplied out."""

    weights: Mapping[int, Fraction]  # short decimals, by limit
    excess: Fraction


def inequality(task: Task, conflict: Conflict) -> Inequality | None:
    weights = {position: weight for position, weight in sorted(conflict.weights.items()) if weight}
    if conflict.excess is None or not weights:
        return None
    largest = max(map(abs, weights.values()))
    weights = {i: weight / largest for i, weight in weights.items()}
    excess = conflict.excess / largest
    extents = {i: extent(task.limits[i].excesses[0] * task.limits[i].signs[0]) for i in weights}
    digits = DIGITS
    while True:
        short = {i: numerals.rounded(weight, digits) for i, weight in weights.items()}
        # Whatever the quantities are, rounding cannot take more than this from the sum.
        worst = sum(min((short[i] - weights[i]) * end for end in extents[i]) for i in weights)
        if -worst <= _LOSS * excess:
            return Inequality(short, excess + worst)
        digits += 1 + digits // 16
