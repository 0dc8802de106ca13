"""Approximate intervals for held-out quantities. They take the rules as given, and resample the cases."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np
from scipy import special

from decidsl.base import numerals
from decidsl.model.expression import Expression, Maximum
from decidsl.rules.score.intervals import LEVEL, clopper_pearson
from decidsl.studies.validation.resampling import Units
from decidsl.studies.validation.scoring import Share

Interval = tuple[float, float]


def share_interval(share: Share, groups: Units | None) -> Interval | None:
    """Clopper-Pearson. With groups, on the effective number of cases (Korn and Graubard, 1998)."""
    hits, cases = map(float, share.totals)
    if not cases or groups is None:
        return clopper_pearson(hits, cases) if cases else None
    of_case = groups.of_row[groups.rows.searchsorted(share.rows)]
    group_hits, group_cases = (
        np.bincount(of_case, (counts / share.unit).astype(float)) for counts in (share.hits, share.cases)
    )
    if (count := int((entered := group_cases > 0).sum())) < 2:
        return None
    value = hits / cases
    variance = _jackknife_variance(((hits - group_hits[entered]) / (cases - group_cases[entered])).tolist())
    if not 0 < value < 1:  # nothing shows how alike a group's cases are, so they count as one
        effective = min(float(count), cases)
    else:
        effective = min(value * (1 - value) / variance, cases) if variance else cases
        effective *= min(1.0, (_t_quantile(max(cases - 1, 1)) / _t_quantile(count - 1)) ** 2)
    return clopper_pearson(value * effective, effective)


def jackknife_interval(
    expression: Expression, value: Fraction | None, others: Sequence[Fraction | None]
) -> Interval | None:
    """A t interval from `others`, the values with each block left out. None if they are alike."""
    known = [numerals.to_float(other) for other in others if other is not None]
    if value is None or len(known) < len(others) or len(set(known)) < 2:
        return None
    margin = _t_quantile(len(known) - 1) * math.sqrt(_jackknife_variance(known))
    centre = numerals.to_float(value)
    least, most = _range(expression)
    low, high = centre - margin, centre + margin
    return max(low, 0.0) if least >= 0 else low, min(high, 1.0) if least >= 0 and most <= 1 else high


def _jackknife_variance(values: Sequence[float]) -> float:
    return float(np.var(values)) * (len(values) - 1)


def _t_quantile(degrees: float) -> float:
    return float(special.stdtrit(degrees, (1 + LEVEL) / 2))


def _range(expression: Expression) -> tuple[Fraction | float, Fraction | float]:
    """Bounds for all strategies, so that an interval for a probability stays within 0 and 1."""
    low: Fraction | float = expression.constant
    high = low + sum(map(max, expression.weights.values()))
    for part, coefficient in expression.parts.items():
        lows, highs = zip(*map(_range, part.pieces), strict=True)
        if isinstance(part, Maximum):
            ends = max(lows), max(highs)
        elif part.operator in "/|" and min(lows) >= 0:
            ends = 0, 1 if _range(part.pieces[1] - part.pieces[0])[0] >= 0 else math.inf
        else:
            ends = -math.inf, math.inf
        low, high = (
            low + min(coefficient * end for end in ends),
            high + max(coefficient * end for end in ends),
        )
    return low, high
