"""Each block as a task of its own, in which each observation has it out or in. That is a knapsack."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.answer import Answer, Block, Branch, Multipliers, Proof, Relaxation
from decidsl.model.axes import Axis, RangeLabels
from decidsl.model.expression import ZERO, Expression, linear
from decidsl.model.measures import Measure, Measures
from decidsl.model.membership import IN, OUTCOMES
from decidsl.model.order import Order
from decidsl.model.rationals import Mask, Rationals, divisor, fit
from decidsl.model.strategy import Strategy
from decidsl.model.task import Limit, Objective, Quantity, Task
from decidsl.solve.reductions.blocks.gains import BlockLimits, Gains, Source, shape_of
from decidsl.solve.settings import Settings

Solve = Callable[[Task, Settings], tuple[Task, Answer]]
_UNEVEN = 5  # a hard one may take so many times its share of the time


@frozen(eq=False)
class Knapsack:
    sources: tuple[Source, ...]  # of its limits
    least: Fraction  # that it could cost with no limits
    answer: Answer

    @property
    def proof(self) -> Proof:
        idle = Proof(self.least, Branch(Multipliers(1, {}, {}), self.least))
        return self.answer.proofs[0] if self.answer.proofs else idle


@frozen(eq=False)
class Knapsacks:
    task: Task
    settings: Settings
    solve: Solve

    def solved(
        self, cost: Gains, limits: BlockLimits, clock: Clock, known: Mapping[int, Knapsack]
    ) -> dict[int, Knapsack]:
        """Solves each block that is not `known` or has gained a limit, and stops after an infeasible one."""
        found = dict(known)
        new = [
            b
            for b, by_source in enumerate(limits.limits)
            if b not in found or found[b].sources != tuple(by_source)
        ]
        for done, block in enumerate(new):
            clock.tell(f"solving block {done + 1:,} of {len(new):,}")
            task = self._task(cost.of_block(block), limits.limits[block].values())
            seconds = clock.left * min(1, _UNEVEN / (len(new) - done))
            answer = self.solve(task, replace(self.settings, time_limit=seconds))[1]
            found[block] = Knapsack(tuple(limits.limits[block]), task.objectives[0].cost.constant, answer)
            if answer.status == "infeasible":
                break
        return found

    def _task(self, cost: Gains, limits: Iterable[Gains]) -> Task:
        size = shape_of(self.task)[1]
        measures: list[Measure] = []
        plain = replace(self.task.objectives[0].quantity, proportion=None, sample_means=None)

        def quantity(gains: Gains) -> Quantity:
            """The gains above 0 are one measure, and those below it another."""
            weights = {}
            for sign in (1, -1):
                if (numerators := np.maximum(gains.values * sign, 0).ravel()).any():
                    total = int(numerators.sum(dtype=object))
                    weights[len(measures)] = [ZERO, sign * gains.unit * total]
                    measures.append(Measure((fit(numerators),), total, ()))
            return replace(plain, expression=linear(gains.constant, weights))

        objective = Objective(quantity(cost), 1)
        block_limits = tuple(Limit(quantity(gains), "<=", Expression(), plain.span) for gains in limits)
        axis = Axis("x", "observations", "x", RangeLabels(Rationals(np.arange(size))))
        return replace(
            self.task,
            observations=(axis,),
            decisions=replace(self.task.decisions, labels=OUTCOMES["subsets"]),
            measures=Measures((size,), measures or [Measure((np.ones(size, dtype=np.int64),), size, ())]),
            objectives=(objective,),
            limits=block_limits,
            reports=(),
            order=Order((axis,), ()),
            possible=self.task.possible[:size],
            sets=None,
        )


def by_sorting(cost: Gains, limits: Mapping[Source, Gains], held: Mask) -> Knapsack | None:
    """Proves that holding these observations is cheapest, if one limit and whole steps of the cost do so."""
    costs = cost.values.sum(axis=0).astype(object)
    reached = costs[held].sum()
    step = divisor(costs)
    for position, limit in enumerate(limits.values()):
        gains = -limit.values[0].astype(object)
        need = limit.constant / limit.unit
        useful = sorted(np.flatnonzero(gains > 0), key=lambda x: Fraction(costs[x], gains[x]))
        if (last := gains[useful].cumsum().searchsorted(need)) < len(useful) and costs[x := useful[last]] > 0:
            least = Fraction(
                np.minimum(costs * gains[x] - gains * costs[x], 0).sum() + need * costs[x], gains[x]
            )
            if least > reached - step:
                price = Fraction(costs[x], gains[x]) * cost.unit / limit.unit
                proof = Proof(reached * cost.unit, Branch(Multipliers(1, {position: price}, {})))
                return Knapsack(tuple(limits), ZERO, Answer("optimal", proofs=(proof,)))
    return None


def proof_of(knapsacks: Mapping[int, Knapsack], cost: Gains, multipliers: Multipliers) -> Proof:
    """Joins the knapsacks' proofs: the sum of their bounds, or the refutation of one."""
    blocks = tuple(Block(label, each.sources, each.proof) for label, each in sorted(knapsacks.items()))
    bounds = [knapsacks[block.label].proof.bound for block in blocks]
    if None in bounds:
        return Proof(None, Branch(Multipliers(0, {}, {})), blocks=(blocks[bounds.index(None)],))
    bound = cost.constant + sum(filter(None, bounds))
    return Proof(bound, Branch(multipliers), blocks=blocks)


def relaxation_of(knapsacks: Sequence[Knapsack], cost: Gains) -> Relaxation | None:
    """Joins the knapsacks' randomized optima. None unless each has one, and each limit is a whole excess."""
    optima = [each.answer.relaxation for each in knapsacks if each.answer.relaxation]
    if len(optima) < len(knapsacks) or any(
        piece is not None for each in knapsacks for _, piece in each.sources
    ):
        return None
    pairs = zip(knapsacks, optima, strict=True)
    limits = {each.sources[n][0]: y for each, optimum in pairs for n, y in optimum.multipliers.limits.items()}
    return Relaxation(
        cost.constant + sum(optimum.cost for optimum in optima),
        side_by_side([optimum.strategy for optimum in optima]),
        Multipliers(1, limits, {}),
        all(optimum.settled for optimum in optima),
    )


def side_by_side(strategies: Sequence[Strategy]) -> Strategy:
    lots: list[tuple[Fraction, ...]] = []
    choices = []
    for each in strategies:
        choices.append(np.where(each.randomized, each.choice + len(lots), each.choice))
        lots += each.lots
    return Strategy(IN + 1, np.concatenate(choices).astype(np.int32), tuple(lots))
