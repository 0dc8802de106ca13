"""Proofs by blocks, for sets. A block is a state or a step, which the set of each observation holds or not.

The multipliers give an inequality that every rival keeps, and that is a sum over the blocks. If each block
adds at least some bound, for every strategy that keeps the limits on it alone, then their sum bounds the
whole. Leaving out the other limits, and any order, loses no rival.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from .fields import common_multiple, expect, get, index, number, require, row_of
from .measures import Measure
from .model import Model
from .spaces.free import Free
from .spaces.sets import Sets
from .task import Rivals, Task
from .terms import Term
from .tree import lagrangian


@dataclass(frozen=True)
class Gains:
    """(constant + Σ by_block[b][x]) / scale, over each observation x and each block b that its set holds."""

    constant: int
    by_block: dict[int, list[int]]
    scale: int


def blocks(rivals: Rivals, proof: Any) -> Iterator[tuple[Rivals, Any]]:
    """Rivals in one block each, with the proof that there are none."""
    task, space = rivals.task, rivals.task.space
    expect(isinstance(space, Sets), "only sets can be proven by blocks")
    assert isinstance(space, Sets)
    goal = Gains(0, {}, 1)  # at most 0 for every rival, and below 0 if it is strict
    is_strict = False
    if inequality := lagrangian(rivals, get(proof, "multipliers", dict)):
        rates = {rate: Fraction(c, inequality.scale) for rate, c in inequality.rates.items()}
        goal = gains_of(Term(Fraction(inequality.constant, inequality.scale), rates), space)
        is_strict = inequality.strict
    records = get(proof, "blocks", list)
    labels = [index(get(record, "label", int), space.blocks) for record in records]
    limits = [limits_on(label, record, rivals, space) for label, record in zip(labels, records, strict=True)]
    costs = [goal.by_block.get(label, [0] * space.seen.points) for label in labels]
    least: Fraction | int | None = None  # of the goal, but for its constant; None if no rule keeps the limits
    is_whole = labels == list(range(space.blocks))
    if proof.get("scan") is True:
        from .scans.intervals import cheapest_windows

        require(is_whole, "a scan needs every block once")
        least = cheapest_windows(
            space,
            costs,
            [[(-g.constant, g.by_block[b]) for g in block_limits] for b, block_limits in enumerate(limits)],
        )
    else:
        written = [get(record, "bound", str | None) for record in records]
        bounds = [None if bound is None else number(bound) for bound in written]
        if None not in bounds:
            require(is_whole, "each block needs one bound")
            least = sum(filter(None, bounds)) * goal.scale
        for record, block_limits, cost, bound in zip(records, limits, costs, bounds, strict=True):
            yield knapsack(task, block_limits, Gains(0, {0: cost}, goal.scale), bound), record
    is_beaten = least is None or goal.constant + least > 0 or (is_strict and goal.constant + least == 0)
    require(is_beaten, "the blocks' bounds do not add up to the claim")


def limits_on(label: int, record: Any, rivals: Rivals, space: Sets) -> list[Gains]:
    found = [gains_of(limit_of(rivals, *row_of(pair, 2)), space) for pair in get(record, "limits", list)]
    require(all(gains.by_block.keys() == {label} for gains in found), "a limit of a block rests on another")
    return found


def limit_of(rivals: Rivals, position: Any, piece: Any) -> Term:
    """An excess, or the same with one piece in place of its maximum, which is no greater."""
    excess = rivals.excesses[index(position, len(rivals.excesses))]
    if piece is not None:
        expect(len(excess.maxima) == 1, "only a limit with one maximum can be taken by its pieces")
        [(j, c)] = excess.maxima.items()
        pieces = rivals.task.maxima[j]
        excess = Term(excess.constant, excess.rates).plus(c, pieces[index(piece, len(pieces))])
    expect(not excess.maxima, "a limit of a block has a maximum")
    return excess


def gains_of(term: Term, space: Sets) -> Gains:
    """The term as a sum over the blocks, if it does not matter on which side of a set a block lies.

    A part is `in`, or else has the first or the last outcome. A label is outside an interval just if the step
    after it lies below, or the step before it above.
    """
    measures, size = space.model.measures, space.seen.points
    used = {m for m, _ in term.rates}
    scale = term.in_whole_numbers[2] * common_multiple(measures[m].total for m in used)

    def side(outcome: int, shift: int) -> dict[int, list[int]]:
        is_dense = any(isinstance(measures[m].support, range) for m in used)
        sums: Any = [0] * space.model.points if is_dense else defaultdict(int)
        for m in used:
            gain = term.rates.get((m, 1), 0) - term.rates.get((m, outcome), 0)
            measures[m].add_to(sums, int(gain * scale) // measures[m].total)
        rows: dict[int, list[int]] = defaultdict(lambda: [0] * size)
        for x, gain in enumerate(sums) if is_dense else sums.items():
            rows[x // size + shift][x % size] = gain
        return {block: row for block, row in rows.items() if any(row)}

    below = side(0, 0)
    above = side(2, space.is_on_labels) if space.kind == "intervals" else below
    if space.is_on_labels:  # the first label has no step before it, and the last none after it
        above |= {block: row for block, row in below.items() if block == 0}
        below |= {block: row for block, row in above.items() if block == space.blocks - 1}
    require(below == above, "it matters on which side of an interval a block lies")
    inside = term.constant + sum(c for (_, outcome), c in term.rates.items() if outcome == 1)
    return Gains(int(inside * scale) - sum(map(sum, below.values())), below, scale)


def knapsack(task: Task, limits: list[Gains], cost: Gains, bound: Fraction | None) -> Rivals:
    """The rivals in one block, as a task of its own. Each term has a measure for each sign of its gains."""
    measures: list[Measure] = []

    def term(gains: Gains) -> Term:
        [row] = gains.by_block.values()
        rates = {}
        for sign in (1, -1):
            if total := sum(weights := [max(sign * gain, 0) for gain in row]):
                rates[len(measures), 1] = Fraction(sign * total, gains.scale)
                measures.append(Measure("", range(len(row)), weights))
        return Term(Fraction(gains.constant, gains.scale), rates)

    excesses = list(map(term, limits))
    goal = None if bound is None else replace(term(cost), constant=-bound)
    model = Model({"x": list(map(str, range(len(cost.by_block[0]))))}, ["out", "in"], measures)
    space = Free({"randomized": task.space.randomized}, model)
    return Rivals(replace(task, model=model, space=space, maxima=[], sets={}), excesses, goal)
