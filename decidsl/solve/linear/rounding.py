"""HiGHS's solution in short rationals, for a program whose exact basis would be too long to solve.

The limits and the bound are checked exactly, so the strategy is proven to be within the gap.
"""

from collections.abc import Iterator
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.base.numerals import to_float
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Mixture
from decidsl.solve.linear.aggregation import solve_in_floats
from decidsl.solve.linear.column_generation import MasterSolution, WarmStart
from decidsl.solve.linear.program import Program
from decidsl.solve.linear.scaling import ScaledProgram
from decidsl.solve.spaces.partitions.base import Region

_SMALL_BASIS = 10  # rows; such a one is solved exactly, however long its numbers
_LONGEST = 100_000  # bits of an exact share; past this, each sum of two takes about a tenth of a second
_SOONER = 5  # where a problem is one round of many, so many times fewer bits are too long
_PARTS = 10**15  # a share is a whole number of these, which is about all that a float holds
_MARGINS = 1e-12, 1e-10  # of each budget: above rounding, and below the default gap


def rounded_optimum(
    program: Program, region: Region, start: WarmStart, gap: Fraction, clock: Clock, *, sooner: bool = False
) -> MasterSolution | None:
    """Rounds HiGHS's optimum. None if the exact one is within reach, or this breaks a limit or the gap.

    Once the time is up, whatever rounding gives must do.
    """
    # A basis needs a row for each partition, and for each multiplier.
    size = max(sum(share > 0 for share in start.shares), len(start.duals or ()) - 1)
    bits = sum(program.scales[r].bit_length() for r in start.rows[:size])
    if not gap or not start.duals or size <= _SMALL_BASIS or bits * (_SOONER if sooner else 1) <= _LONGEST:
        return None
    bound = region.bound(program, start.duals)
    aim = to_float(bound.column.cost + program.rows[0].budget)
    kept: tuple[Mixture, Fraction | None] = (), None
    for proposal in _proposals(program, region, start, aim, clock):
        if proposal.duals and proposal is not start:
            bound = max(
                bound, region.bound(program, proposal.duals), key=lambda candidate: candidate.column.cost
            )
        mixture = _mixture(proposal)
        whole = [(share, region.partition(choice)) for share, choice in mixture]
        cost = program.cost_of_mixture(whole) if mixture else None
        if cost is not None and cost - bound.column.cost <= gap * abs(cost):
            return MasterSolution(bound, mixture, cost, rounded=True)
        kept = kept if cost is None else (mixture, cost)
    return MasterSolution(bound, *kept) if clock.expired else None


def _proposals(
    program: Program, region: Region, start: WarmStart, aim: float, clock: Clock
) -> Iterator[WarmStart]:
    """Yields ever more accurate optima. The later ones leave a little of each limit for rounding to use."""
    yield start
    for margin in _MARGINS:
        if clock.expired:
            return
        scaled = ScaledProgram(program)
        scaled.budgets[: program.limits.stop] *= 1 - margin
        yield solve_in_floats(scaled, region, clock, aim)


def _mixture(start: WarmStart) -> list[tuple[Fraction, Indices]]:
    """Rounds the start's shares to short fractions. The first, which is the largest, makes up the sum."""
    parts = [max(0, round(share * _PARTS)) for share in start.shares]
    if parts:
        parts[0] = _PARTS - sum(parts[1:])
    return [
        (Fraction(part, _PARTS), choice) for part, choice in zip(parts, start.choices, strict=False) if part
    ]
