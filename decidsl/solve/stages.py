"""Lexicographic optimization: costs minimized one after another, each among the optima of those before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Branch, Proof
from decidsl.model.expression import ONE, ZERO, Expression, combine, terms_within
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Mixture
from decidsl.solve.linear.aggregation import solve_in_floats
from decidsl.solve.linear.blocks import blocks_of, solve_blocks
from decidsl.solve.linear.column_generation import (
    Bound,
    Relaxed,
    WarmStart,
    bayes_optimum,
    generate_columns,
    widened,
)
from decidsl.solve.linear.constants import with_constants
from decidsl.solve.linear.hull import hull_start
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.linear.rounding import rounded_optimum
from decidsl.solve.linear.scaling import ScaledProgram
from decidsl.solve.search.branch_and_bound import branch_and_bound
from decidsl.solve.settings import FEW_POINTS
from decidsl.solve.spaces.base import Effort, Outcome, Region, Space

_FEW_MOVES = 40  # a face this small, with a known start, is finished sooner than HiGHS is set up
_WIDER_NODES = 1000  # spent on a bound for a shape that its own search leaves open
_TIES_TIME = 0.5  # the share of the time left for choosing among tied optima by lot


@dataclass(frozen=True, eq=False)
class Stage:
    """The best strategy found for a program, as a mixture; empty if none was. `effort` is None for lots."""

    program: Program
    effort: Effort | None
    relaxed: Relaxed
    mixture: Mixture
    cost: Fraction | None
    proof: Proof
    claimed: Fraction | None = None  # HiGHS's word for a better bound than the proof's

    @property
    def refuted(self) -> bool:
        return self.proof.bound is None


def first_stage(
    space: Space,
    cost: Expression,
    excesses: Sequence[Expression],
    effort: Effort | None,
    clock: Clock,
    known: Sequence[Indices] = (),
    gap: Fraction = ZERO,
) -> Stage:
    """The optimum by lot may be off by `gap`, but only where the exact one is too long to work out."""
    program = Program(space, cost, excesses)
    return _solved(program, _relaxed(program, {}, known, clock, gap=gap), known, [], effort, clock)


def next_stage(
    before: Stage, cost: Expression, effort: Effort | None, clock: Clock, known: Sequence[Indices] = ()
) -> Stage:
    """Minimizes another cost, while the one before stays where it is."""
    assert before.cost is not None
    earlier = before.program
    program = Program(earlier.space, cost, [*earlier.excesses, earlier.cost + -before.cost])
    capping = program.capping(earlier, before.relaxed.bound.duals)
    known = [*known, *(partition for _, partition in before.mixture)]
    # At the relaxation's own optimum, only the decisions that its multipliers find cheapest are left.
    on_face = before.cost == before.relaxed.bound.cost and earlier.space.separable
    # A search of limited length proves nothing to anyone, so where pricing is slow it makes do with floats.
    rough = effort is not None and effort.nodes is not None and not earlier.space.separable
    relaxed = _relaxed(program, capping if on_face else {}, known, clock, rough=rough)
    stage = _solved(program, relaxed, known, [capping], effort, clock)
    if stage.mixture:
        return stage
    measures, decisions = program.space.measures, program.space.decisions
    parts = [(share, measures.sums(np.arange(len(own)), own, decisions)) for share, own in before.mixture]
    sums = np.sum([own.astype(object) * share for share, own in parts], axis=0)
    return replace(stage, mixture=before.mixture, cost=program.cost_at(program.values(sums)))  # time ran out


def undominated(stage: Stage, nodes: int, clock: Clock) -> Mixture:
    """Of the strategies as good as the stage's, one that no other beats on every term at once."""
    program = stage.program
    if stage.relaxed.rounded and not stage.effort:  # ties are those of the exact optimum, which is not known
        return stage.mixture
    # An optimum of a Bayesian task that gives every term some weight cannot be beaten on them all.
    weighted = all(r in stage.relaxed.bound.duals for r, row in enumerate(program.rows) if row.weights)
    alone = (stage.relaxed.unique or weighted) and stage.cost == stage.relaxed.bound.cost
    if alone or clock.expired or (stage.effort and not nodes):
        return stage.mixture
    terms = [
        Expression(ZERO, term.weights)
        for term in terms_within([program.cost, *program.excesses])
        if term.weights
    ]
    if len(terms) == 1 or (total := combine((ONE, term) for term in terms)).is_constant:
        return stage.mixture
    aside = clock.scoring(None)
    return next_stage(stage, total, stage.effort and Effort(ZERO, nodes=nodes), aside).mixture


def _relaxed(
    program: Program,
    face: Duals,
    known: Sequence[Indices],
    clock: Clock,
    *,
    rough: bool = False,
    block: bool = False,
    gap: Fraction = ZERO,
) -> Relaxed:
    """A limit with no budget forbids decisions outright, which no tolerance can blur."""
    if own := program.space.best_by_lot(program, known, gap, clock):
        return own
    if not face and (blocks := blocks_of(program)):
        return solve_blocks(program, blocks, lambda own: _relaxed(own, {}, [], clock, block=True))
    spent = program.balanced({r: ONE for r in program.limits if program.rows[r].budget <= 0})
    face = {r: face.get(r, ZERO) + spent.get(r, ZERO) for r in sorted({*face, *spent})}
    region = root = Region.root(program.space)
    if face:
        if (bound := Bound.of(program, root, face)).refutes:
            return Relaxed(bound)
        ties = root.price_pointwise(bound.losses).ties if bound.column.ties is None else bound.column.ties
        assert ties is not None
        region = root.within(ties) or root
    if clock.expired:  # one pass over X gives a bound, and a partition to try
        return Relaxed(Bound.of(program, root, program.balanced({0: ONE})))
    if len(program.rows) == 1 and program.space.separable:
        return bayes_optimum(program, root)
    start = WarmStart([partition[region.points] for partition in known], [])
    # One multiplier is found in a few rounds, sooner than HiGHS is set up, or a long axis is aggregated.
    if (block or region.moves > FEW_POINTS) and (hull := hull_start(program, region)):
        start = hull
    elif block and len(program.rows) <= 2:
        start = WarmStart([Bound.of(program, region, {0: ONE}).column.choice], [])
    elif not known or region.moves > _FEW_MOVES:
        proposed = solve_in_floats(ScaledProgram(program), region, clock)
        start = replace(proposed, choices=proposed.choices + start.choices)
    relaxed = rounded_optimum(program, region, start, gap, clock) or generate_columns(
        program, region, start, clock, (lambda _: True) if rough else None
    )
    if region is root:
        return relaxed
    mixture = [(share, region.partition(choice)) for share, choice in relaxed.mixture]
    return replace(relaxed, bound=widened(relaxed.bound, face, root), mixture=mixture)


def _solved(
    program: Program,
    relaxed: Relaxed,
    known: Sequence[Indices],
    hints: Sequence[Duals],
    effort: Effort | None,
    clock: Clock,
) -> Stage:
    bound = relaxed.bound
    final = relaxed.settled or relaxed.rounded or bound.refutes or program.space.branches_itself
    if effort is None and not final:
        relaxed = with_constants(relaxed)
    proof = Proof(bound.cost, Branch(bound.multipliers, bound.cost))
    by_lot = Stage(program, None, relaxed, relaxed.mixture, relaxed.cost, proof)
    if effort is None or bound.refutes:
        return by_lot
    found = _own_search(relaxed, known, hints, effort, clock)
    if found is None:
        # Of tied optima, one that is also best on the other terms has few lots and plain tails to round from.
        # Under an order that takes long, and in a small X the partition's own ties are settled later.
        if relaxed.mixture and (program.space.separable or program.space.measures.points > FEW_POINTS):
            relaxed = replace(relaxed, mixture=undominated(by_lot, 0, clock.share(_TIES_TIME)))
        pure = not known and len(relaxed.mixture) == 1 and relaxed.cost == bound.cost
        if pure and not program.space.shape:  # the optimum by lot is a partition
            return Stage(program, effort, relaxed, relaxed.mixture, relaxed.cost, proof)
        found = branch_and_bound(relaxed, known, hints, effort, clock)
    mixture = [] if found.partition is None else [(ONE, found.partition)]
    return Stage(program, effort, relaxed, mixture, found.cost, found.proof, found.claimed)


def _own_search(
    relaxed: Relaxed, known: Sequence[Indices], hints: Sequence[Duals], effort: Effort, clock: Clock
) -> Outcome | None:
    space = relaxed.bound.program.space
    own = space.best_partition(relaxed, known, effort, clock)
    if own is None or space.branches_itself:
        return own
    if own.cost == own.proof.bound or effort.nodes is not None or clock.expired:
        return own
    # Branch and bound knows nothing of a shape, so only its bound is of use.
    start = [] if own.partition is None else [own.partition]
    wider = branch_and_bound(relaxed, start, hints, Effort(effort.gap, nodes=_WIDER_NODES), clock)
    return replace(own, proof=wider.proof)
