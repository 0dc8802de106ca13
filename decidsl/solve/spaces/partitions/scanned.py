"""What the spaces that are scanned share: incumbents, the budget of steps, and the proof."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Proof
from decidsl.model.expression import ZERO
from decidsl.model.order import Order
from decidsl.model.rationals import Indices
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.scan.bisection import Consistent
from decidsl.solve.scan.layouts import Group, Rule
from decidsl.solve.scan.search import Scan
from decidsl.solve.search.outcome import Outcome, SearchLimits

_NODE_STEPS = 10_000  # a scan does so many in about the time of one node of branch and bound
# Shares of the gap to the randomized bound.
_GAPS_LEFT = [Fraction(percent, 100) for percent in (90, 75, 50, 30, 15, 7, 2)]
_SHORT_BITS, _LONG = 60, 3  # past these bits a scan leaves int64, and each row takes as long as so many steps


def best_known(root: MasterSolution, partitions: Iterable[Indices]) -> Outcome:
    """The first of the cheapest that keep the limits, with the randomized bound as its proof."""
    best = Outcome(None, None, root.bound.proof)
    for partition in partitions:
        cost = root.bound.program.cost_of(partition)
        if cost is not None and (best.cost is None or cost < best.cost):
            best = replace(best, partition=partition, cost=cost)
    return best


def constants(root: MasterSolution) -> list[Indices]:
    program = root.bound.program
    return [np.broadcast_to(np.int32(d), program.measures.points) for d in range(program.outcomes)]


def best_by_scan(
    root: MasterSolution,
    start: Outcome,
    groups: Sequence[Group],
    consistent: Consistent | None,
    partition_of: Callable[[Sequence[Rule]], Indices],
    limits: SearchLimits,
    clock: Clock,
) -> Outcome:
    """Scans for the best partition, exactly if the scan ends. One that thins its frontiers is run again."""
    program = root.bound.program
    steps = math.inf if limits.nodes is None else limits.nodes * _NODE_STEPS
    if math.lcm(*program.scales).bit_length() > _SHORT_BITS:
        steps /= _LONG * (1 + len(program.rows) / max(len(groups), 1))
    scan = Scan(program, groups, consistent, steps, clock)
    best = start
    strict = False
    while True:
        found = scan.run(best.cost, strict=strict)
        if found.rules is not None:
            best = replace(best, partition=partition_of(found.rules), cost=found.cost)
        if found.complete:
            return proven(best, best.cost)
        if best.cost == best.proof.bound or (strict and found.rules is None) or best.cost is None:
            return best
        strict = True


def by_rising_bounds(
    root: MasterSolution,
    best: Outcome,
    groups: Sequence[Group],
    consistent: Consistent | None,
    partition_of: Callable[[Sequence[Rule]], Indices],
    clock: Clock,
) -> Outcome:
    """Scans for rules below ever higher costs, so that a bound is proven even if the time runs out."""
    scan = Scan(root.bound.program, groups, consistent, math.inf, clock)
    for share in _GAPS_LEFT if best.cost is not None else ():
        assert best.cost is not None and root.bound.cost is not None
        target = best.cost - (best.cost - root.bound.cost) * share
        found = scan.run(target, strict=False)
        if found.rules is not None:
            best = replace(best, partition=partition_of(found.rules), cost=found.cost)
        if not found.complete or found.rules is not None:
            return proven(best, best.cost) if found.complete else best
        best = proven(best, target)
    return best_by_scan(root, best, groups, consistent, partition_of, SearchLimits(ZERO), clock)


def proven(outcome: Outcome, cost: Fraction | None) -> Outcome:
    """The outcome with a proof of that bound: its multipliers where they are enough, and else a scan."""
    proof = outcome.proof
    return replace(outcome, proof=proof if proof.bound == cost else Proof(cost, proof.tree, scan=True))


def assembled(groups: Sequence[Group], rules: Sequence[Rule], points: int) -> Indices:
    partition = np.zeros(points, dtype=np.int32)
    for group, rule in zip(groups, rules, strict=True):
        partition[group.points] = rule.decisions(group.ranks)
    return partition


def consistent_with(order: Order, count: int) -> Consistent:
    def consistent(points: Indices, decisions: Indices) -> bool:
        lowest = np.zeros(count, dtype=np.int32)
        lowest[points] = decisions
        return np.array_equal(order.raised(lowest)[points], decisions)

    return consistent
