"""Margins that make a strategy from the listed scenarios keep its limits at the others too."""

from fractions import Fraction

from decidsl.base import numerals
from decidsl.model.expression import ONE
from decidsl.solve.problem import Problem
from decidsl.solve.uncertainty.scenarios import Separation

_NEAR = Fraction(1, 10**5)  # of its budget; a randomized strategy that overruns by less is worth tightening
_LEAST_MARGIN, _MARGIN = Fraction(1, 10**10), 4  # of a budget; and times the overrun


def margins(problem: Problem, separation: Separation, *, hurried: bool) -> list[Fraction]:
    """By how much to tighten each excess; none, if more scenarios should be listed first.

    A partition keeps its limits after a few more rounds, so it needs margins only if time is short or no
    scenario is new.
    """
    sizes, overruns = [budget or ONE for budget in problem.budgets], separation.overruns
    pairs = list(zip(overruns, sizes, strict=True))
    is_near = not problem.search and all(overrun <= _NEAR * size for overrun, size in pairs)
    if not (is_near or hurried or not any(separation.scenarios.values())):
        return []
    factor = 1 if problem.search else _MARGIN
    return [over and short(max(factor * over, _LEAST_MARGIN * size)) for over, size in pairs]


def short(margin: Fraction) -> Fraction:
    """To two digits, which keeps the exact numbers of a problem short."""
    return numerals.rounded(margin, 2)
