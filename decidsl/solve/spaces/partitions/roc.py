"""The corners of each group's ROC curve, in floats. A best randomized rule mixes cut-offs at those alone."""

import numpy as np

from decidsl.model.order import Lines
from decidsl.model.rationals import Floats, Indices, Mask

_PASSES = 100  # a few dozen are usual; what is left after more is only a larger first guess
_STRAIGHT = 1e-9  # a smaller turn is rounding


def runs_between_corners(lines: Lines, masses: Floats) -> Indices:
    """Numbers the runs of points between the corners of each line's convex hull. `missing` is a run apart.

    With two states, any two mixes of the measures give the same corners. With more, these are a first guess.
    """
    mixes = np.random.RandomState(0).uniform(size=(2, len(masses))) @ masses
    curve = np.pad(np.cumsum(mixes[:, lines.points], axis=1), ((0, 0), (1, 0)))
    is_end = np.zeros(curve.shape[1], dtype=bool)
    is_end[lines.starts] = True
    is_corner = is_end.copy()
    places = np.flatnonzero(is_end | np.append(mixes[0, lines.points] > 0, True))
    for side in 1, -1:
        is_corner[_hull(curve, places, is_end, side)] = True
    run_of = np.empty(masses.shape[1], dtype=np.int64)
    run_of[lines.points] = np.cumsum(is_corner[:-1]) - 1
    missing = lines.missing[lines.missing >= 0]
    run_of[missing] = is_corner[:-1].sum() + np.arange(len(missing))
    return run_of


def _hull(curve: Floats, places: Indices, is_end: Mask, side: int) -> Indices:
    """Drops every place at which the curve does not turn to that side, until none is left."""
    for _ in range(_PASSES):
        across, up = np.diff(curve[:, places], axis=1)
        left, right = across[:-1] * up[1:], up[:-1] * across[1:]
        turns = side * (left - right) > _STRAIGHT * (left + right)
        kept = is_end[places] | np.pad(turns, 1)
        if kept.all():
            break
        places = places[kept]
    return places
