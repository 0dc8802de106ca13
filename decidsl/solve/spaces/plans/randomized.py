"""The best randomized plan: floats find the plans to mix, and the exact master problem finds their shares.

Where exact multipliers would be too long to price with, the bound rests on those of the floats, less all
that roundings could add. It is then a hair below the optimum.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.numerals import to_float
from decidsl.model.rationals import Indices, bits
from decidsl.solve.linear.column_generation import MasterSolution, WarmStart, generate_columns
from decidsl.solve.linear.program import Program
from decidsl.solve.spaces.plans.generation import CLOSE, STIFF_PENALTY, Candidate, Estimate, FloatProgram
from decidsl.solve.spaces.plans.region import PathMeasures, PlanRegion

_STEP, _PRODUCT = 5e-7, 1e-11  # seconds for each point and measure, and for each pair of bits multiplied
_QUICK, _FEW_ROUNDS = 0.08, 3  # seconds for an exact round that need not be avoided; the rounds worth a try
_TIES = 1e-10, 1e-8, 1e-6, 1e-4  # actions whose costs differ by such a share may be tied at the optimum
_FLOAT_TIME = 0.6  # the share of the time left for floats; the exact steps cannot be cut short
_OVERTIME = 0.3  # seconds for the first exact master problem, which gives a plan at all
_ROUNDS = 30  # of float pricing for the exact master problem


def best_mixture(
    measures: PathMeasures, floats: FloatProgram, known: Sequence[Indices], clock: Clock
) -> MasterSolution:
    """The best mixture of all plans. `known` plans may keep the limits."""
    induction = floats.scaled.whole
    start = Estimate(floats.cost_alone)
    region = PlanRegion(measures, floats, induction, clock, is_small(floats.program, measures.points))
    estimate = floats.generate(induction, start, list(map(floats.candidate, known)), clock.share(_FLOAT_TIME))
    if estimate.bound == math.inf:
        return MasterSolution(region.safe_bound(estimate.duals))
    choices = [*(plan.actions for plan in _mended(floats, estimate, clock)), *known]
    found = confirmed(region, estimate, choices)
    if region.exact or found.settled or found.rounded or found.bound.refutes:
        return found
    if _round_seconds(floats.program, measures.points) * _FEW_ROUNDS > clock.left:
        return found
    # The quantities are beyond the range of floats.
    choices = [choice for _, choice in found.mixture] or choices
    return confirmed(replace(region, exact=True), estimate, choices)


def is_small(program: Program, points: int) -> bool:
    """Whether to price with exact multipliers from the start."""
    return _round_seconds(program, points) <= _QUICK


def _round_seconds(program: Program, points: int) -> float:
    """How long exact pricing takes. Exact multipliers have the bits of a total for each row that binds."""
    measures = program.measures
    binding = min(len(program.rows), len(program.measures) * 2)
    return points * len(measures) * (_STEP + _PRODUCT * bits(measures.totals) ** 2 * binding)


def confirmed(region: PlanRegion, estimate: Estimate, choices: Sequence[Indices]) -> MasterSolution:
    """Runs exact column generation from these plans of the region, which the floats have proposed."""
    floats = region.floats
    rounds = itertools.count()
    rough = cache(partial(region.safe_bound, estimate.duals))

    def enough(bound: Fraction, cost: Fraction) -> bool:
        activity = to_float(cost - floats.floor)
        gap = activity - max(estimate.bound, to_float(bound - floats.floor))
        return gap <= (10 * CLOSE + 2 * floats.error) * activity or next(rounds) >= _ROUNDS

    duals = estimate.mixed.duals if estimate.mixed else estimate.duals
    start = WarmStart(list(choices) or [rough().column.choice], (np.flatnonzero(duals[1:]) + 1).tolist())
    found = generate_columns(
        floats.program, region, start, region.clock, None if region.exact else enough, _OVERTIME
    )
    if found.settled or found.bound.refutes:
        return found
    best = max(found.bound, rough(), key=lambda bound: -math.inf if bound.cost is None else bound.cost)
    cost = found.cost
    near = cost is not None and cost - best.column.cost <= Fraction(100 * CLOSE) * (cost - floats.floor)
    return replace(found, bound=best, rounded=near and cost != best.cost)


def _mended(floats: FloatProgram, estimate: Estimate, clock: Clock) -> list[Candidate]:
    """Plans that mix to the optimum, and differ only where actions are tied.

    Those of early rounds are wrong at points too rare to matter, and each such point would get a random
    choice.
    """
    if not (mixed := estimate.mixed):
        return []
    priced = floats.scaled.whole.cheapest(floats.losses(estimate.duals), floats.banned)
    used = mixed.used
    costs = [floats.scaled.whole.costs_of(priced, plan.actions) for plan in used]
    for tie in () if mixed.broken else _TIES:
        tied = (
            np.where(c * (1 - tie) <= priced.values, o.actions, priced.choice)
            for o, c in zip(used, costs, strict=True)
        )
        again = floats.master(
            list(map(floats.candidate, tied)), mixed, STIFF_PENALTY, Clock(clock.left + _OVERTIME)
        )
        if again and not again.broken and again.activity <= mixed.activity * (1 + CLOSE):
            return again.used
    return used
