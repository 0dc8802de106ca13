"""A rule's test of a statistic that may be irrational, such as z."""

import math
from contextlib import suppress
from fractions import Fraction

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import SpecError
from decidsl.data.families.reals import Real, apply, approximate
from decidsl.language.lower.arrays import TESTS, Gap, Value
from decidsl.language.lower.reals import Reals
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import REAL_FUNCTIONS, Fixing, Names
from decidsl.language.syntax import tree as s

_INFINITE = Fraction(10**30)


def has_real_function(node: s.Node, names: Names) -> bool:
    """Whether either side of a comparison has `sqrt`, `exp` or `log` in it."""
    node = names.plain(node)
    is_real = isinstance(node, s.Call) and node.name.text in REAL_FUNCTIONS
    return is_real or any(has_real_function(child, names) for child in s.children(node))


def compared(node: s.Comparison, evaluator: Evaluator) -> Value:
    """The truth of a comparison in each case. Sides that ball arithmetic cannot tell apart are equal."""
    reals = _Statistics(evaluator)
    names = evaluator.names
    axes = sorted(reals.axes(node.left) | reals.axes(node.right))
    ceilings.STATISTICS.check(math.prod(len(names.axes[axis]) for axis in axes), node.span)
    signs = np.full([len(names.axes[axis]) for axis in axes], np.nan)
    for labels in np.ndindex(signs.shape):
        with suppress(SpecError):
            sides = (reals.at(side, dict(zip(axes, labels, strict=True))) for side in (node.left, node.right))
            difference = approximate(apply("-", *sides, at=node.span))
            signs[labels] = (difference > 0) - (difference < 0)
    signs = signs[tuple(map(names.grid, axes))].reshape(names.shape(axes))
    gap = Gap(node.span)
    return Value(TESTS[node.operator](signs, 0), 1, frozenset(axes), {gap: np.isnan(signs)})


class _Statistics(Reals):
    """Divides by 0 as exact tests do: the statistic is 0 if its numerator is, and else infinite."""

    def _compute(self, node: s.Node, fixing: Fixing, known: dict[s.Node, Real]) -> Real:
        if isinstance(node, s.Operation) and node.operator == "/" and self.at(node.right, fixing, known) == 0:
            top = approximate(self.at(node.left, fixing, known))
            return _INFINITE * ((top > 0) - (top < 0))
        return super()._compute(node, fixing, known)
