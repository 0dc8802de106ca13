"""Dantzig-Wolfe column generation, in exact numbers. A column is a deterministic strategy.

The master problem starts from HiGHS's solution. Its multipliers make a Bayesian task, and pricing that
either proves the mixture optimal or gives the next column. So any start ends at the optimum.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from fractions import Fraction
from typing import Protocol

import numpy as np

from decidsl.base.clock import Clock, Interrupted, checkpoint
from decidsl.base.frozen import frozen
from decidsl.base.numerals import logarithm
from decidsl.model.answer import Branch, Multipliers, Proof
from decidsl.model.bayes import Losses
from decidsl.model.expression import ZERO
from decidsl.model.rationals import Indices, Integers, Mask
from decidsl.solve.linear.master import Master
from decidsl.solve.linear.program import Duals, Program

_PATIENCE = 3  # a good start is made exact in so many rounds
_GRACE = 0.2  # seconds past the clock in which exact pricing may still end
_DRIFT = 0.2  # multipliers that still move by so many bits a round are far from home


@frozen(eq=False)
class WarmStart:
    """Partitions that should mix to the optimum, and rows that should bind; the likeliest first."""

    choices: list[Indices]
    rows: list[int]
    duals: Duals | None = None  # for a bound, should time run out
    shares: Sequence[float] = ()  # of the first choices, in floats


@frozen(eq=False)
class Column:
    """The pricing problem's solution: a region's cheapest member for some losses."""

    cost: Fraction
    choice: Indices
    ties: Mask | None = None  # all equally cheap decisions, if points choose alone
    flows: Mapping[tuple[int, int, int], Fraction] = field(default_factory=dict)


@frozen(eq=False)
class Bound:
    """A Lagrangian bound on a region. Without the cost's row, the multipliers are Farkas multipliers."""

    program: Program
    duals: Duals
    losses: Losses
    column: Column

    @property
    def cost(self) -> Fraction | None:
        """No strategy costs less. None where the multipliers leave the cost out."""
        return self.column.cost if 0 in self.duals else None

    @property
    def refutes(self) -> bool:
        return 0 not in self.duals and self.column.cost > 0

    @property
    def multipliers(self) -> Multipliers:
        return replace(self.program.multipliers(self.duals), flows=self.column.flows)

    @property
    def proof(self) -> Proof:
        """A proof of one node, which has these multipliers."""
        return Proof(self.cost, Branch(self.multipliers, self.cost))


class Pricer(Protocol):
    """A part of a strategy space. A member is a choice: an action at each of its points."""

    @property
    def actions(self) -> int: ...

    def sums(self, choice: Indices) -> Integers:
        """The numerators of the member's rates, by measure and outcome."""

    def bound(self, program: Program, duals: Duals) -> Bound:
        """Prices: the cheapest member under these multipliers, and a bound that it proves."""


@frozen(eq=False)
class MasterSolution:
    """With no mixture, either the bound refutes the limits or time ran out."""

    bound: Bound
    mixture: Sequence[tuple[Fraction, Indices]] = ()
    cost: Fraction | None = None
    unique: bool = False  # True only if it is known that no other strategy is as good
    rounds: int = 0
    confirmed: bool = False  # whether the warm start was the answer, with no pivot and no new column
    degenerate: bool = False  # whether other multipliers may be as good
    rounded: bool = False  # the mixture is only proven to be within the gap, and no more is to be tried

    @property
    def settled(self) -> bool:
        return self.cost is not None and self.cost == self.bound.cost


def generate_columns(
    program: Program,
    region: Pricer,
    start: WarmStart,
    clock: Clock,
    enough: Callable[[Fraction, Fraction], bool] | None = None,
    overtime: float = 0,
) -> MasterSolution:
    """The best mixture of the region's members, or the first whose bound and cost are `enough`.

    The best mixture of the start's own members may take `overtime` seconds past the clock.
    """
    master = Master(program)
    choices: list[Indices] = []
    numbers: dict[bytes, int] = {}
    small = np.min_scalar_type(region.actions)

    def values(choice: Indices) -> Integers:
        checkpoint()
        return program.values(region.sums(choice))

    def add(new: Sequence[Indices]) -> list[int]:
        keys = [choice.astype(small).tobytes() for choice in new]
        known = len(choices)
        for key in keys:
            if numbers.setdefault(key, len(choices)) == len(choices):
                choices.append(np.frombuffer(key, dtype=small))
        master.add([values(choice) for choice in choices[known:]])
        return list(dict.fromkeys(numbers[key] for key in keys))

    try:
        with clock.less(-_GRACE - overtime).interrupting():
            master.start(add(start.choices), start.rows)
    except Interrupted:
        return MasterSolution(region.bound(program, start.duals or program.cost_alone()))
    best = None
    unique = False
    given = len(choices)
    earlier: list[Duals] = []
    while master.optimize(clock.less(-overtime) if len(choices) == given else clock):
        try:
            with clock.less(-_GRACE).interrupting():
                bound = region.bound(program, master.duals())
        except Interrupted:
            break
        if bound.refutes:
            return MasterSolution(bound, confirmed=not master.pivots and len(choices) == given)
        ties, cheapest = bound.column.ties, bound.column.choice
        if bound.cost is not None:
            cost = master.cost()
            best = best if best and best.column.cost > bound.cost else bound
            if bound.cost == cost and ties is not None:
                binding = all(row in bound.duals for row in master.tight[1:])
                unique = binding and ties.sum() - ties.shape[1] == len(master.basic) - 1
            if bound.cost == cost or (enough and enough(bound.cost, cost)):
                break
            if not enough:
                clock.tell("making the solution exact", cost, best.cost)
        if clock.expired:
            break
        known = len(choices)
        if add([cheapest])[0] < known:  # only pricing in floats can repeat itself
            break
        if bound.cost is not None:
            earlier.append(bound.duals)
            if len(earlier) > _PATIENCE:
                add([region.bound(program, y).column.choice for y in _leaps(program, *earlier[-3:])])
        if ties is not None:
            # Often the same few points are wrong in every partition of the basis. Mend them all at once.
            points = np.arange(len(cheapest))
            master.jump(add([np.where(ties[choices[i], points], choices[i], cheapest) for i in master.basic]))
    if best is None or clock.expired:
        rough = region.bound(program, start.duals or program.cost_alone())
        best = best if best and best.column.cost >= rough.column.cost else rough
    if not master.feasible:
        return MasterSolution(best)
    mixture = [(share, choices[i].astype(np.int32)) for i, share in master.shares()]
    confirmed = not master.pivots and len(choices) == given and best.cost == master.cost()
    degenerate = not clock.expired and master.degenerate
    return MasterSolution(best, mixture, master.cost(), unique, len(earlier), confirmed, degenerate)


def _leaps(program: Program, *rounds: Duals) -> Iterator[Duals]:
    """Multipliers much further along their way, if three rounds show them crossing orders of magnitude.

    Beyond the range of floats there is no good start, and each round alone would gain a bit or two.
    At a degenerate vertex they only swing to and fro.
    """
    first, earlier, logs = ({r: logarithm(y) / math.log(2) for r, y in duals.items()} for duals in rounds)
    moves = {r: logs[r] - log for r, log in earlier.items() if r in logs}
    lead = max(moves, key=lambda r: abs(moves[r]))
    steady = lead in first and (earlier[lead] - first[lead]) * moves[lead] > _DRIFT**2
    if steady and (largest := abs(moves[lead])) > _DRIFT:
        for bits in (8, 64, 512):
            powers = {r: log + moves.get(r, 0) * bits / largest for r, log in logs.items()}
            yield program.balanced(
                {r: Fraction(2 ** (p % 1)) * Fraction(2) ** math.floor(p) for r, p in powers.items()}
            )


def widened(bound: Bound, face: Duals, root: Pricer) -> Bound:
    """The same bound for all strategies, from one that holds on the cheapest decisions under `face`.

    Those multipliers cost exactly 0 there and more elsewhere, so a large enough multiple does it.
    """
    exponent, factor = 0, ZERO
    while True:
        rows = {*bound.duals, *(face if factor else ())}
        duals = {r: bound.duals.get(r, ZERO) + factor * face.get(r, ZERO) for r in sorted(rows)}
        wide = root.bound(bound.program, duals)
        if wide.column.cost >= bound.column.cost:
            return wide
        exponent, factor = 2 * exponent + 1, Fraction(10) ** exponent
