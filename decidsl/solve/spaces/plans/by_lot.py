"""The best plan by lot: floats find the plans to mix, and the exact master problem finds their shares.

Where exact multipliers would be too long to price with, the bound rests on those of the floats, less all
that roundings could add. It is then a hair below the optimum.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.numerals import to_float
from decidsl.model.plans import Actions
from decidsl.model.rationals import Floats, Indices, bits
from decidsl.solve.linear.column_generation import Bound, Relaxed
from decidsl.solve.linear.master import Master
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.spaces.base import Column
from decidsl.solve.spaces.plans.generation import CLOSE, Candidate, Estimate, FloatProgram
from decidsl.solve.spaces.plans.induction import Induction

if TYPE_CHECKING:
    from decidsl.solve.spaces.plans.space import PlanSpace

_STEP, _PRODUCT = 5e-7, 1e-11  # seconds for each point and measure, and for each pair of bits multiplied
_QUICK, _FEW_ROUNDS = 0.08, 3  # seconds for an exact round that need not be avoided; the rounds worth a try
_TIES = 1e-10, 1e-8, 1e-6, 1e-4  # actions whose costs differ by such a share may be tied at the optimum
_FLOAT_TIME = 0.6  # the share of the time left for floats; the exact steps cannot be cut short
_OVERTIME = 0.3  # seconds for the first exact master problem, which gives a plan at all
_ROUNDS = 30  # of float pricing for the exact master problem


def best_by_lot(space: "PlanSpace", floats: FloatProgram, known: Sequence[Indices], clock: Clock) -> Relaxed:
    induction, start = floats.scaled.whole, Estimate(floats.cost_alone, -math.inf)
    given = list(map(floats.candidate, known))
    estimate = floats.generate(induction, start, given, clock.share(_FLOAT_TIME))
    if estimate.bound == math.inf:
        return Relaxed(_safe_bound(floats, estimate.duals, induction))
    choices = [*(own.actions for own in _mended(floats, estimate)), *known]
    small = is_small(space, floats.program)
    found = confirmed(space, floats, induction, estimate, choices, clock, exactly=small)
    if small or found.settled or found.rounded or found.bound.refutes:
        return found
    if _round_seconds(space, floats.program) * _FEW_ROUNDS > clock.left:
        return found
    choices = [choice for _, choice in found.mixture] or choices  # the figures are beyond the range of floats
    return confirmed(space, floats, induction, estimate, choices, clock, exactly=True)


def is_small(space: "PlanSpace", program: Program) -> bool:
    """Whether to price with exact multipliers from the start."""
    return _round_seconds(space, program) <= _QUICK


def _round_seconds(space: "PlanSpace", program: Program) -> float:
    """From the sizes alone. Exact multipliers have the bits of a total for each row that binds."""
    measures, binding = space.measures, min(len(program.rows), len(space.measures) * 2)
    return measures.points * len(measures) * (_STEP + _PRODUCT * bits(measures.totals) ** 2 * binding)


def _exact_bound(space: "PlanSpace", program: Program, duals: Duals, allowed: Actions) -> Bound:
    losses = program.losses(duals)
    return Bound(program, duals, losses, space.cheapest(losses, allowed))


def _safe_bound(floats: FloatProgram, rough: Floats, induction: Induction) -> Bound:
    priced, load = floats.price(rough, induction)
    if not math.isfinite(load) or (rough[0] and load < 0):  # no load is negative
        rough = floats.cost_alone
        priced, load = floats.price(rough, induction)[0], 0
    duals, cost = floats.exact(rough), Fraction(load) + floats.floor * bool(rough[0])
    column = Column(cost, induction.everywhere(priced.choice))
    return Bound(floats.program, duals, floats.program.losses(duals), column)


def confirmed(
    space: "PlanSpace",
    floats: FloatProgram,
    induction: Induction,
    estimate: Estimate,
    choices: Sequence[Indices],
    clock: Clock,
    *,
    exactly: bool,
) -> Relaxed:
    """Column generation again, with the exact master problem, from these allowed plans."""
    program, master = floats.program, Master(floats.program)
    choices = list(choices) or [induction.everywhere(floats.price(estimate.duals, induction)[0].choice)]
    master.add([program.values(space.sums(choice)) for choice in choices])
    duals = estimate.mixed.duals if estimate.mixed else estimate.duals
    master.start(range(len(choices)), (np.flatnonzero(duals[1:]) + 1).tolist())
    best, given = None, len(choices)
    while master.optimize(Clock(clock.left + _OVERTIME * (len(choices) == given))):
        if not exactly and len(choices) < given + _ROUNDS and not clock.expired:
            estimate, choice = _priced_in_floats(floats, master, estimate, induction)
            if choice is None and master.feasible:
                break
            if choice is not None:
                choices.append(choice)
                master.add([program.values(space.sums(choice))])
                continue
        if clock.expired or (master.feasible and not exactly):
            break
        bound = _exact_bound(space, program, master.duals(), induction.allowed)
        if bound.refutes:
            return Relaxed(bound)
        best = bound if bound.cost is not None and (not best or bound.cost > best.column.cost) else best
        if master.feasible and bound.cost == master.cost():
            break
        choices.append(bound.column.choice)
        master.add([program.values(space.sums(choices[-1]))])
    if not (best and master.feasible and best.cost == master.cost()):
        rough = _safe_bound(floats, estimate.duals, induction)
        best = best if best and best.column.cost > rough.column.cost else rough
    if not master.feasible:
        return Relaxed(best)
    mixture = [(share, choices[i]) for i, share in sorted(master.shares().items(), key=lambda pair: -pair[1])]
    cost, rounds = master.cost(), len(choices) - given
    near = cost != best.cost and cost - best.column.cost <= Fraction(100 * CLOSE) * (cost - floats.floor)
    return Relaxed(best, mixture, cost, rounds=rounds, rounded=near)


def _priced_in_floats(
    floats: FloatProgram, master: Master, estimate: Estimate, induction: Induction
) -> tuple[Estimate, Indices | None]:
    """The best multipliers so far, and a plan that would help the master problem, if floats see one."""
    load = to_float(master.cost() - floats.floor) if master.feasible else 0
    if master.feasible and load - estimate.bound <= 10 * CLOSE * load + 2 * floats.error * load:
        return estimate, None
    duals = floats.floats(master.duals())
    priced, bound = floats.price(duals, induction)
    if master.feasible and bound > estimate.bound:
        estimate = Estimate(duals, bound)
    gain = load + duals @ floats.budgets - priced.cost
    return estimate, induction.everywhere(priced.choice) if gain > CLOSE * priced.cost / 10 else None


def _mended(floats: FloatProgram, estimate: Estimate) -> list[Candidate]:
    """Plans that mix to the optimum, and differ only where actions are tied.

    Those of early rounds are wrong at points too rare to matter, and each such point would get a lot.
    """
    if not (mixed := estimate.mixed):
        return []
    priced, used = floats.price(estimate.duals, floats.scaled.whole)[0], mixed.used
    costs = [floats.scaled.whole.costs_of(priced, own.actions) for own in used]
    for tie in () if mixed.broken else _TIES:
        tied = (
            np.where(c * (1 - tie) <= priced.values, o.actions, priced.choice)
            for o, c in zip(used, costs, strict=True)
        )
        again = floats.master(list(map(floats.candidate, tied)), mixed, 1 / CLOSE / 100)
        if again and not again.broken and again.load <= mixed.load * (1 + CLOSE):
            return again.used
    return used
