"""Multipliers for what links the blocks of intervals: a worst case in the cost, or a limit on all of them.

They come from column generation over the rules that windows give.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.answer import Multipliers
from decidsl.model.expression import ZERO, Expression, combine, length, terms_within
from decidsl.model.membership import OUTCOMES
from decidsl.model.rationals import Indices, Integers
from decidsl.model.task import Task
from decidsl.solve.linear.column_generation import Bound, Column, WarmStart, generate_columns
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.reductions.blocks.gains import Gains, gains_of, shape_of
from decidsl.solve.reductions.blocks.windows import Windows

_NEAR = Fraction(1, 10**4)  # a mixture of rules is no rule, so its optimum need not be found more nearly
_SHORT, _DIGITS = 64, 12  # bits of a multiplier that is kept as it is, and digits of the others
_SCALE = 2.0**50


@frozen(eq=False)
class LinkingBound:
    """The cheapest rule that was met and that keeps the linking limits, and a cost that bounds all rules."""

    choice: Indices | None
    multipliers: Multipliers
    cost: Gains


def linking_bound(
    task: Task,
    cost: Expression,
    excesses: Mapping[int, Expression],
    windows: Windows,
    known: Sequence[Indices],
    clock: Clock,
) -> LinkingBound | None:
    """Prices the terms that link blocks, by column generation. None if the cost is no sum over the blocks.

    A limit that is no such sum is left out. `known` are rules that keep the limits within the blocks.
    """
    excesses = {
        n: excess
        for n, excess in excesses.items()
        if all(gains_of(task, term) for term in terms_within([excess]))
    }
    terms = terms_within([cost, *excesses.values()])
    rows = [gains for term in terms if (gains := gains_of(task, term))]
    if len(rows) < len(terms):
        return None
    if len(rows) == 1:
        found = windows.cheapest(rows[0].dense(shape_of(task)[0]))
        return LinkingBound(None if found is None else found[1], Multipliers(1, {}, {}), rows[0])
    pricer = _Pricer(task, terms, rows, windows)
    program = Program(pricer, cost, list(excesses.values()))
    duals = program.cost_alone()
    if windows.cheapest(np.zeros(shape_of(task), dtype=np.int64)):
        start = WarmStart([*known, pricer.bound(program, duals).column.choice], [], duals)
        bound = generate_columns(program, pricer, start, clock, _is_near).bound
        duals = duals if bound.refutes else program.balanced(_shortened(bound.duals))
    met = [*known, *pricer.met]
    costs = ((program.cost_of(choice), n) for n, choice in enumerate(met))
    best = min(((value, n) for value, n in costs if value is not None), default=None)
    multipliers = program.multipliers(duals)
    limits = {list(excesses)[place]: y for place, y in multipliers.limits.items()}
    weighted = gains_of(
        task, combine((y, Expression(terms[r].constant, terms[r].weights)) for r, y in duals.items())
    )
    assert weighted
    return LinkingBound(None if best is None else met[best[1]], replace(multipliers, limits=limits), weighted)


def _is_near(bound: Fraction, cost: Fraction) -> bool:
    return cost - bound <= _NEAR * abs(cost)


def _shortened(duals: Duals) -> Duals:
    return {r: y if length(y) <= _SHORT else numerals.rounded(y, _DIGITS) for r, y in duals.items()}


class _Pricer:
    """Prices in floats, so its bounds only steer the search."""

    actions = outcomes = len(OUTCOMES["intervals"])

    def __init__(
        self, task: Task, terms: Sequence[Expression], rows: Sequence[Gains], windows: Windows
    ) -> None:
        used = sorted({measure for term in terms for measure in term.weights})
        self.measures = task.measures.only(used)
        self.positions = {measure: row for row, measure in enumerate(used)}
        self.met: list[Indices] = []
        self._windows = windows
        dense = [gains.dense(shape_of(task)[0]).astype(object) for gains in rows]
        tops = [max(1, np.abs(values).max()) for values in dense]
        self._sizes = [gains.unit * top for gains, top in zip(rows, tops, strict=True)]
        self._floats = [(values / top).astype(float) for values, top in zip(dense, tops, strict=True)]

    def sums(self, choice: Indices) -> Integers:
        return self.measures.sums(np.arange(len(choice)), choice, self.outcomes)

    def bound(self, program: Program, duals: Duals) -> Bound:
        greatest = max(y * self._sizes[r] for r, y in duals.items())
        costs = sum(float(y * self._sizes[r] / greatest) * self._floats[r] for r, y in duals.items())
        found = self._windows.cheapest(np.asarray(costs * _SCALE).astype(np.int64))
        assert found
        self.met.append(choice := found[1])
        values = program.values(self.sums(choice))
        cost = sum((y * Fraction(values[r], program.scales[r]) for r, y in duals.items()), ZERO)
        return Bound(program, duals, program.losses(duals), Column(cost, choice))
