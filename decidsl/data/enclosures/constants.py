"""Functions that are constant only once their brackets are multiplied out.

The chances of all the outcomes of repeated draws add up to 1 in that way. Balls never see it: they would
halve boxes until their budget is spent, and still not prove a limit that the constant just meets.
"""

import math
from fractions import Fraction
from functools import cache
from typing import Any

from flint import fmpq, fmpq_mpoly_ctx

from decidsl.model.functions import BRACKET, Atom, Function

_MOST_TERMS = 100_000


def constant_of(function: Function) -> Fraction | None:
    """Its value, if it is constant as a polynomial in its innermost atoms. None too if that is very long."""
    atoms = list(_atoms(function))
    if math.comb(_degree(function) + len(atoms), len(atoms)) > _MOST_TERMS:
        return None
    ring = fmpq_mpoly_ctx.get(("atom", len(atoms)))
    variables = dict(zip(atoms, ring.gens(), strict=True))

    def number(value: Fraction) -> Any:
        return ring.constant(fmpq(value.numerator, value.denominator))

    @cache
    def power(atom: Atom, exponent: int) -> Any:
        if exponent > 1:
            return power(atom, 1) ** exponent
        return atom.operands[0].evaluated(number, power) if atom.name == BRACKET else variables[atom]

    polynomial = function.evaluated(number, power)
    if not polynomial.is_constant():
        return None
    value = sum(polynomial.coeffs(), fmpq(0))
    return Fraction(int(value.p), int(value.q))


def _atoms(function: Function) -> set[Atom]:
    each = (_atoms(atom.operands[0]) if atom.name == BRACKET else {atom} for atom in set(function.atoms()))
    return set[Atom]().union(*each)


def _degree(function: Function) -> int:
    of = {atom: _degree(atom.operands[0]) if atom.name == BRACKET else 1 for atom in set(function.atoms())}
    return max((sum(of[atom] * power for atom, power in term) for term in function.terms), default=0)
