"""What a plan's rates by outcome say of its decisions and of its sample."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.plan import Plan
from decidsl.model.rates import RateRow


@frozen
class Quantities:
    """A plan's rates of decisions in one state, and its expected and greatest times for each axis."""

    decisions: tuple[Fraction, ...]
    expected: tuple[Fraction, ...]
    greatest: tuple[int, ...]


def quantities_of(plan: Plan, rates: Sequence[Fraction]) -> Quantities:
    occurs = np.array(list(map(bool, rates.tops if isinstance(rates, RateRow) else rates)))
    return Quantities(
        tuple(plan.by_decision([rates])[0]),
        tuple(plan.expected_times([rates], axis)[0] for axis in plan.plans.axes),
        tuple(int(plan.plans.times(axis)[occurs].max()) for axis in plan.plans.axes),
    )
