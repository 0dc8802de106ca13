"""The randomized optimum over partitions: a proposal in floats, confirmed by exact column generation."""

from collections.abc import Sequence
from dataclasses import field, replace
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.expression import ONE, ZERO
from decidsl.model.rationals import Indices
from decidsl.solve.linear.aggregation import solve_in_floats
from decidsl.solve.linear.blocks import Block, blocks_of, solve_blocks
from decidsl.solve.linear.column_generation import MasterSolution, WarmStart, generate_columns, widened
from decidsl.solve.linear.hull import hull_start
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.linear.rounding import rounded_optimum
from decidsl.solve.linear.scaling import ScaledProgram
from decidsl.solve.settings import FEW_POINTS
from decidsl.solve.spaces.partitions.base import Partitions, Region

_FEW_MOVES = 40  # a face this small, with a known start, is finished sooner than HiGHS is set up


@frozen(eq=False)
class Hints:
    face: Duals = field(default_factory=dict)  # only the decisions that these find cheapest keep the limits
    known: Sequence[Indices] = ()  # partitions that mix to a strategy within the limits
    gap: Fraction = ZERO  # what may be given up where the exact optimum is too long to work out
    is_provisional: bool = False  # whether the gap is given up for shorter numbers too
    is_rough: bool = False  # whether one exact round will do
    is_block: bool = False  # whether it is one of many small programs


def best_mixture(space: Partitions, program: Program, hints: Hints, clock: Clock) -> MasterSolution:
    """The best mixture of the space's partitions. If the time runs out, the best so far, and a bound."""
    root = Region.root(space)
    if not hints.face and (blocks := blocks_of(space, program)):

        def solve(block: Block) -> MasterSolution:
            return best_mixture(block.space, block.program, Hints(is_block=True), clock)

        return solve_blocks(root, program, blocks, solve)
    region = root
    face = _face(program, hints.face)
    if face:
        if (bound := root.bound(program, face)).refutes:
            return MasterSolution(bound)
        ties = root.price_pointwise(bound.losses).ties if bound.column.ties is None else bound.column.ties
        assert ties is not None
        region = root.within(ties) or root
    if clock.expired:  # one pass over X gives a bound, and a partition to try
        return MasterSolution(root.bound(program, program.cost_alone()))
    is_bayesian = len(program.rows) == 1 and space.separable
    if is_bayesian and (hints.is_block or root.moves > FEW_POINTS):
        return _bayes_optimum(program, root)
    start = _proposal(program, region, hints, clock)
    found = rounded_optimum(program, region, start, hints.gap, clock, sooner=hints.is_provisional)
    found = found or generate_columns(
        program, region, start, clock, (lambda *_: True) if hints.is_rough else None
    )
    if is_bayesian and found.settled:  # of tied decisions, the first is made
        return replace(found, mixture=[(ONE, found.bound.column.choice)])
    if region is root:
        return found
    mixture = [(share, region.partition(choice)) for share, choice in found.mixture]
    return replace(found, bound=widened(found.bound, face, root), mixture=mixture)


def _face(program: Program, given: Duals) -> Duals:
    """Adds the limits with no budget. They forbid decisions outright, which no tolerance can blur."""
    spent = program.balanced({r: ONE for r in program.limits if program.rows[r].budget <= 0})
    return {r: given.get(r, ZERO) + spent.get(r, ZERO) for r in sorted({*given, *spent})}


def _bayes_optimum(program: Program, region: Region) -> MasterSolution:
    """Solves a program with no limit and no maximum. It is the pricing problem, so one pass does it."""
    bound = region.bound(program, {0: ONE})
    choice, ties = bound.column.choice, bound.column.ties
    unique = ties is not None and ties.sum() == len(choice)
    return MasterSolution(bound, [(ONE, choice)], bound.cost, bool(unique), confirmed=True)


def _proposal(program: Program, region: Region, hints: Hints, clock: Clock) -> WarmStart:
    """Partitions that should mix to the optimum. HiGHS finds them, unless something is quicker."""
    known = [partition[region.points] for partition in hints.known]
    # One multiplier is found in a few rounds, sooner than HiGHS is set up, or a long axis is aggregated.
    if (hints.is_block or region.moves > FEW_POINTS) and (hull := hull_start(program, region)):
        return hull
    if hints.is_block and len(program.rows) <= 2:
        return WarmStart([region.bound(program, {0: ONE}).column.choice], [])
    if known and region.moves <= _FEW_MOVES:
        return WarmStart(known, [])
    proposed = solve_in_floats(ScaledProgram(program), region, clock)
    return replace(proposed, choices=proposed.choices + known)
