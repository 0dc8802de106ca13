"""Dantzig-Wolfe column generation, in exact numbers. A column is a partition of all X.

The master problem starts from HiGHS's solution. Its multipliers make a Bayesian task, and pricing that
either proves the mixture optimal or gives the next column. So any start ends at the optimum.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.numerals import logarithm
from decidsl.model.answer import Multipliers
from decidsl.model.bayes import Losses
from decidsl.model.expression import ONE, ZERO
from decidsl.model.rationals import Indices
from decidsl.solve.linear.master import Master
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.spaces.base import Column, Region

_PATIENCE = 3  # a good start is made exact in so many rounds
_DRIFT = 0.2  # multipliers that still move by so many bits a round are far from home


@dataclass(frozen=True, eq=False)
class WarmStart:
    """Partitions that should mix to the optimum, and rows that should bind; the likeliest first."""

    choices: list[Indices]
    rows: list[int]
    duals: Duals | None = None  # for a bound, should time run out
    shares: Sequence[float] = ()  # of the first choices, in floats


@dataclass(frozen=True, eq=False)
class Bound:
    """A Lagrangian bound on a region. Without the cost's row, the multipliers are Farkas multipliers."""

    program: Program
    duals: Duals
    losses: Losses
    column: Column

    @staticmethod
    def of(program: Program, region: Region, duals: Duals) -> "Bound":
        losses = program.losses(duals)
        return Bound(program, duals, losses, region.space.price(region, losses))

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


@dataclass(frozen=True, eq=False)
class Relaxed:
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


def bayes_optimum(program: Program, region: Region) -> Relaxed:
    """With no limit and no maximum, the pricing problem is the whole program."""
    bound = Bound.of(program, region, {0: ONE})
    choice, ties = bound.column.choice, bound.column.ties
    unique = ties is not None and ties.sum() == len(choice)
    return Relaxed(bound, [(ONE, choice)], bound.cost, bool(unique), confirmed=True)


def generate_columns(
    program: Program,
    region: Region,
    start: WarmStart,
    clock: Clock,
    enough: Callable[[Fraction], bool] | None = None,
) -> Relaxed:
    """Stops early at a bound that is `enough`."""
    master = Master(program)
    choices: list[Indices] = []
    numbers: dict[bytes, int] = {}
    small = np.min_scalar_type(program.space.decisions)

    def add(new: Sequence[Indices]) -> list[int]:
        keys, known = [choice.astype(small).tobytes() for choice in new], len(choices)
        for key in keys:
            if numbers.setdefault(key, len(choices)) == len(choices):
                choices.append(np.frombuffer(key, dtype=small))
        master.add([program.values(region.sums(choice)) for choice in choices[known:]])
        return list(dict.fromkeys(numbers[key] for key in keys))

    master.start(add(start.choices), start.rows)
    best, unique, given = None, False, len(choices)
    earlier: list[Duals] = []
    while master.optimize(clock):
        bound = Bound.of(program, region, master.duals())
        if bound.refutes:
            return Relaxed(bound, confirmed=not master.pivots and len(choices) == given)
        ties, cheapest = bound.column.ties, bound.column.choice
        if bound.cost is not None:
            cost, best = master.cost(), best if best and best.column.cost > bound.cost else bound
            if bound.cost == cost and ties is not None:
                binding = all(row in bound.duals for row in master.tight[1:])
                unique = binding and ties.sum() - ties.shape[1] == len(master.basic) - 1
            if bound.cost == cost or (enough and enough(bound.cost)):
                break
            if not enough:
                clock.tell("making the solution exact", cost, best.cost)
        if clock.expired:
            break
        add([cheapest])
        if bound.cost is not None:
            earlier.append(bound.duals)
            if len(earlier) > _PATIENCE:
                add([Bound.of(program, region, y).column.choice for y in _leaps(program, *earlier[-3:])])
        if ties is not None:
            # Often the same few points are wrong in every partition of the basis. Mend them all at once.
            points = np.arange(len(cheapest))
            master.jump(add([np.where(ties[choices[i], points], choices[i], cheapest) for i in master.basic]))
    if best is None or clock.expired:
        rough = Bound.of(program, region, start.duals or program.balanced({0: ONE}))
        best = best if best and best.column.cost >= rough.column.cost else rough
    if not master.feasible:
        return Relaxed(best)
    mixture = sorted(master.shares().items(), key=lambda pair: -pair[1])
    partitions = [(share, choices[i].astype(np.int32)) for i, share in mixture]
    confirmed = not master.pivots and len(choices) == given and best.cost == master.cost()
    return Relaxed(best, partitions, master.cost(), unique, len(earlier), confirmed, master.degenerate)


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


def widened(bound: Bound, face: Duals, root: Region) -> Bound:
    """The same bound for all strategies, from one that holds on the cheapest decisions under `face`.

    Those multipliers cost exactly 0 there and more elsewhere, so a large enough multiple does it.
    """
    exponent, factor = 0, ZERO
    while True:
        rows = {*bound.duals, *(face if factor else ())}
        duals = {r: bound.duals.get(r, ZERO) + factor * face.get(r, ZERO) for r in sorted(rows)}
        wide = Bound.of(bound.program, root, duals)
        if wide.column.cost >= bound.column.cost:
            return wide
        exponent, factor = 2 * exponent + 1, Fraction(10) ** exponent
