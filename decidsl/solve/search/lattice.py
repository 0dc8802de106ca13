"""Integer rounding: a partition's quantities move in fixed steps, which rounds bounds up and budgets down."""

import math
from collections.abc import Sequence
from fractions import Fraction

from decidsl.model.expression import Expression, Maximum
from decidsl.model.rationals import divisor
from decidsl.solve.linear.program import Program


class Lattice:
    def __init__(self, program: Program) -> None:
        self._program = program
        each = program.measures.each
        self._units = [Fraction(math.prod(map(divisor, measure.factors)), measure.total) for measure in each]
        self._steps: dict[Maximum, Fraction] = {}
        for maximum in reversed(program.maxima):
            numbers = [number for piece in maximum.pieces for number in (self._step(piece), piece.constant)]
            self._steps[maximum] = _common_step(numbers)
        self.step = self._step(program.cost)

    def tightened(self) -> Program:
        """The program without the last part of a step in each budget, which no partition can use."""
        program = self._program
        steps = [(excess, self._step(excess)) for excess in program.excesses]
        return Program(program, program.cost, [e + -e.constant % s if s else e for e, s in steps])

    def rounded_up(self, bound: Fraction) -> Fraction:
        """The least cost that a partition can have, from `bound` up."""
        return bound + (self._program.cost.constant - bound) % self.step if self.step else bound

    def _step(self, term: Expression) -> Fraction:
        """For every partition, the term is its constant plus an integer multiple of this."""
        positions = self._program.positions
        steps = [_common_step(row) * self._units[positions[m]] for m, row in term.weights.items()]
        return _common_step(steps + [c * self._steps[maximum] for maximum, c in term.maxima])


def _common_step(numbers: Sequence[Fraction]) -> Fraction:
    return Fraction(math.gcd(*(n.numerator for n in numbers)), math.lcm(*(n.denominator for n in numbers)))
