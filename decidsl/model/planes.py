"""The space of likelihoods that a goal can tell points apart by, where it has at most two dimensions.

Each linear piece of an objective or a limit has a cost c(x, d). The contrasts c(x, d) - c(x, d') of all
pieces span that space, so `P(decide accept and not good)` is one dimension, however many states it sums.
"""

import math
from collections.abc import Mapping, Sequence, Set
from fractions import Fraction
from itertools import combinations

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.expression import Expression, terms_within
from decidsl.model.measures import Measures
from decidsl.model.rationals import Indices, Integers, bits, divisor, fit, times
from decidsl.model.task import Task

Contrast = Mapping[int, Fraction]  # Σ weight · p(x | measure), with the task's numbers for the measures

_FLOAT_BITS = 25  # ratios of shorter numbers keep their order and their ties in floats
_ROUNDING = 2.0**-49  # relative: more than two quotients can err by, after three roundings each
_TRIAL = 64  # points that are tried first, since a third dimension mostly shows at once


@frozen(eq=False)
class Plane:
    """A group of points, by the angle of (basis[0](x), basis[1](x)). Equal ratios have equal ranks.

    Where the basis has no negative weight, the ranks rise with the ratio basis[1] / basis[0].
    """

    points: Indices  # without those at which no piece depends on the decision
    basis: tuple[Contrast, ...]  # fewer than two if the points span less
    ranks: Indices
    circular: bool  # the points surround the origin, so that the last rank is next to the first

    def by_rank(self, partition: Indices) -> Indices:
        """The decision at some point of each rank."""
        along = np.empty(self.ranks.max() + 1, dtype=np.int32)
        along[self.ranks] = partition[self.points]
        return along

    def is_followed_by(self, partition: Indices) -> bool:
        """Whether equal ratios decide alike, and each decision takes one run of the ratio."""
        along = self.by_rank(partition)
        made = along[np.append(True, along[1:] != along[:-1])].tolist()
        wraps = self.circular and len(made) > 1 and made[0] == made[-1]
        return len(set(made)) == len(made) - wraps and bool(
            (along[self.ranks] == partition[self.points]).all()
        )


@frozen(eq=False)
class Planes:
    """A plane for each labelling of the observations `axes`, which the goal conditions on. Often none are."""

    axes: tuple[int, ...]
    each: tuple[Plane, ...]

    def are_followed_by(self, partition: Indices) -> bool:
        return all(plane.is_followed_by(partition) for plane in self.each if len(plane.points))


def planes_of(task: Task) -> Planes | None:
    """The task's planes. None where there are more than two dimensions, even within groups."""
    stateless = {m for m in task.measures_in_use if task.measures.each[m].is_stateless}
    contrasts = _contrasts([*(objective.cost for objective in task.objectives), *task.excesses], stateless)
    grouping = _grouping_axes(task)
    for size in range(min(len(grouping), len(task.observations) - 1) + 1):
        for axes in combinations(grouping, size):
            each = []
            for points in groups(task.measures.shape, axes):
                if (plane := _plane(task.measures, contrasts, points)) is None:
                    break
                each.append(plane)
            else:
                return Planes(axes, tuple(each))
    return None


def groups(shape: Sequence[int], axes: Sequence[int]) -> Indices:
    """A row of points for each labelling of these axes."""
    points = np.moveaxis(np.arange(math.prod(shape)).reshape(shape), axes, range(len(axes)))
    return points.reshape(math.prod(shape[axis] for axis in axes), -1)


def _contrasts(expressions: Sequence[Expression], stateless: Set[int]) -> list[Contrast]:
    """The different contrasts, with the first weight positive. The plainest lead, to make the basis."""
    found: dict[tuple[tuple[int, Fraction], ...], Contrast] = {}
    for piece in terms_within(expressions):
        weights = {m: row for m, row in piece.weights.items() if m not in stateless}
        columns = list(dict.fromkeys(zip(*weights.values(), strict=True)))
        base = min(columns, key=sum, default=())
        for column in columns:
            contrast = {m: w - b for m, w, b in zip(weights, column, base, strict=True) if w != b}
            if contrast:
                lead = next(iter(contrast.values()))
                scale = sum(map(abs, contrast.values())) * (1 if lead > 0 else -1)
                unit = {m: weight / scale for m, weight in contrast.items()}
                found[tuple(unit.items())] = unit
    return sorted(found.values(), key=lambda vector: (min(vector.values()) < 0, len(vector), min(vector)))


def _grouping_axes(task: Task) -> list[int]:
    """The observations that a measure is conditioned on, or that an event ties to one label."""
    found: set[int] = set()
    for measure in (task.measures.each[m] for m in task.likelihoods_in_use):
        given = {name for name, _ in measure.given}
        found.update(place for place, axis in enumerate(task.observations) if axis.name in given)
        if measure.weighting is not None:
            labels = np.nonzero(measure.factors[-1])
            found.update(
                p for p, label in enumerate(labels) if measure.factors[-1].shape[p] > 1 and not np.ptp(label)
            )
    return sorted(found)


def _plane(measures: Measures, contrasts: Sequence[Contrast], points: Indices) -> Plane | None:
    if len(points) > 2 * _TRIAL and not _plane(measures, contrasts, points[:: len(points) // _TRIAL]):
        return None
    basis: list[Contrast] = []
    values: list[Integers] = []
    echelon: list[tuple[int, Integers]] = []  # a pivot, and a row that is 0 at the pivots before it
    for contrast in contrasts:
        rest = row = _values(measures, contrast, points)
        for pivot, other in echelon:
            rest = times(rest, int(other[pivot])) - times(other, int(rest[pivot])) if rest[pivot] else rest
        if rest.any():
            if len(basis) == 2:
                return None
            basis.append(contrast)
            values.append(row)
            echelon.append((int(np.flatnonzero(rest)[0]), rest))
    across, up = (*values, *[np.zeros(len(points), dtype=np.int64)] * 2)[:2]
    matters = (across != 0) | (up != 0)
    return Plane(points[matters], tuple(basis), *_ranked(across[matters], up[matters]))


def _values(measures: Measures, contrast: Contrast, points: Indices) -> Integers:
    """A positive multiple of the contrast at these points."""
    shares = [weight / measures.totals[m] for m, weight in contrast.items()]
    common = math.lcm(*(share.denominator for share in shares))
    weights = np.array([int(share * common) for share in shares], dtype=object)
    longest = max(measures.each[m].numerator_bits for m in contrast)
    columns = measures.columns(points, np.array(list(contrast)), np.int64 if longest < 63 else object)
    return fit(columns[0] if len(weights) == 1 else (weights // divisor(weights)) @ columns, 1)


def _ranked(across: Integers, up: Integers) -> tuple[Indices, bool]:
    """Ranks points by their angle, and tells whether they surround the origin.

    The ranks run counterclockwise, from the side of any half-plane that holds all the points.
    """
    if not len(across):
        return np.zeros(0, dtype=np.int64), False
    short = max(bits(across), bits(up)) < _FLOAT_BITS
    across, up = fit(np.stack([across, up]), 3)
    size = abs(across) + abs(up)
    turns = np.where(across >= 0, up, 2 * size - up)  # over `size`, this rises by 4 in a full turn
    rough = (turns / size).astype(float)
    order = np.argsort(rough)
    starts = np.append(True, np.diff(rough[order]) > (0 if short else _ROUNDING) * abs(rough[order[1:]]))
    if not short:  # only quotients that rounding may have swapped or merged need their exact keys
        tied = np.flatnonzero(~starts | np.append(~starts[1:], False))
        tops, bottoms = (part[order[tied]].astype(object) for part in (turns, size))
        keys = (tops << (2 * bits(size) + 1)) // bottoms
        settled = np.argsort(keys, kind="stable")
        order[tied], keys = order[tied][settled], keys[settled]
        starts[tied[1:]] = keys[1:] != keys[:-1]
    ranks = np.empty(len(order), dtype=np.int64)
    ranks[order] = np.cumsum(starts) - 1
    if (across >= 0).all():
        return ranks, False
    here = order[starts]
    there = np.roll(here, -1)
    # The gaps of half a turn or more.
    wide = np.flatnonzero(times(across[here], up[there]) <= times(up[here], across[there]))
    return ((ranks - wide[-1] - 1) % len(here), False) if len(wide) else (ranks, True)
