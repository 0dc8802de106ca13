"""Which cases are fitted and which are held out. A unit, which is a row or a group, is never parted."""

from collections.abc import Iterator

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.rationals import Indices

_FOLDS, _RESAMPLES, _BLOCKS = 3, 4, 5  # keep these draws apart from each other, and from those of a promise


@frozen(eq=False)
class Units:
    rows: Indices  # rising
    of_row: Indices
    strata: Indices  # by unit

    @staticmethod
    def of(rows: Indices, groups: Indices, strata: Indices) -> "Units":
        """Puts each group in the rarest stratum of its cases, which most needs spreading."""
        _, which, sizes = np.unique(strata, return_inverse=True, return_counts=True)
        rarest = np.full(int(groups.max()) + 1, len(sizes))
        np.minimum.at(rarest, groups, np.argsort(np.argsort(sizes, kind="stable"))[which])
        return Units(rows, groups, rarest)

    def __len__(self) -> int:
        return len(self.strata)


def folds(units: Units, count: int, seed: int) -> Iterator[Indices]:
    """For each fit, how many times it has each row."""
    return _dealt(units, count, np.random.default_rng([seed, _FOLDS]))


def blocks(units: Units, count: int, seed: int) -> Iterator[Indices]:
    """The same for the jackknife. These are not the folds, whose cases share a rule."""
    return _dealt(units, count, np.random.default_rng([seed, _BLOCKS]))


def resamples(units: Units, count: int, seed: int) -> Iterator[Indices]:
    """The stratified bootstrap. If some units are in every resample, one more fit leaves just those out."""
    draws = np.random.default_rng([seed, _RESAMPLES])
    # A unit that is alone in its stratum would always be drawn, so all such units are drawn as one stratum.
    strata = np.where(np.bincount(units.strata)[units.strata] > 1, units.strata, -1)
    order = np.argsort(strata, kind="stable")
    starts, ends = (strata[order].searchsorted(strata[order], side) for side in ("left", "right"))
    always = np.ones(len(units), dtype=bool)
    for _ in range(count):
        times = np.bincount(order[draws.integers(starts, ends)], minlength=len(units))
        always &= times > 0
        yield times[units.of_row]
    if always.any():
        yield (~always).astype(np.int64)[units.of_row]


def _dealt(units: Units, count: int, draws: np.random.Generator) -> Iterator[Indices]:
    """Deals the units round into folds, shuffled within each stratum, so that the folds are alike."""
    fold = np.empty(len(units), dtype=np.int64)
    fold[np.lexsort([draws.permutation(len(units)), units.strata])] = np.arange(len(units)) % count
    return ((fold != number).astype(np.int64)[units.of_row] for number in range(count))
