"""The distributions over X that a task's terms are made of, and exact sums over them."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.axes import Case, case_text
from decidsl.model.rationals import Floats, Indices, Integers, Mask, bits, dot, times, total

if TYPE_CHECKING:
    from scipy import sparse

FAINT = 1e-150  # in floats, a smaller probability is raised to this, so that 0 means exactly 0
_FEW_CELLS = 3000  # up to here Python's short integers beat the set-up cost of a sparse product
_FEW_POINTS = 20  # one in so many points is sooner added up alone than with all of X
_FEW_CLASSES = 4  # up to here a pass for each beats a transposed copy
_FEW_PASSES = 3  # over long numbers take as long as cutting them into limbs
_LIMB = 32  # bits; so many leave room in int64 to add up every point
_MOST_LIMBS = 32  # Python adds longer integers as fast as numpy adds their limbs


@frozen(eq=False)
class Measure:
    """A distribution over X: the product of `factors`, divided by `total`.

    A factor has a dimension for each observations axis, of length one where it does not vary. With a
    `support`, it has one number for each of those points instead, and the measure is 0 at all others.
    """

    factors: tuple[Integers, ...]
    total: int
    given: Case
    weighting: str | None = None  # the event or value that reweights p(x | given), if any
    cases: int | None = None  # how many counted cases stand behind it
    is_scenario: bool = False  # whether solving added it, as a case of an uncertainty set
    support: Indices | None = None  # rising
    # Whether it stands for no state: it is uniform on some points, to give the strategy's own chances there.
    is_stateless: bool = False

    @property
    def name(self) -> str:
        given = case_text(self.given)
        if self.is_stateless:
            return self.weighting or given
        return given if self.weighting is None else f"{given or 'x'}, weighted by {self.weighting}"

    @cached_property
    def numerator_bits(self) -> int:
        """No numerator is longer. On a product this can be far less than the length of `total`."""
        return sum(map(bits, self.factors))


def mass(factors: Sequence[Integers]) -> int:
    """The sum of a product of factors, with no more multiplied out than shares an axis."""
    groups: list[Integers] = []
    for factor in factors:
        linked = [max(map(min, group.shape, factor.shape)) > 1 for group in groups]
        joined = reduce(times, (group for group, link in zip(groups, linked, strict=True) if link), factor)
        groups = [group for group, link in zip(groups, linked, strict=True) if not link] + [joined]
    return math.prod(int(total(group).item()) for group in groups)


class Measures:
    """A task's measures as a matrix, one row each, with a column for each point of X.

    X is cut into leading and trailing axes that no factor straddles. A row is then the outer product
    of a short head and a short tail, and the exact matrix is never built.
    """

    def __init__(self, shape: tuple[int, ...], measures: Sequence[Measure]) -> None:
        self.shape = shape
        self.points = math.prod(shape)
        self.each = tuple(measures)
        self._last: tuple[Indices, Integers] | None = None
        self._passes = 0

    def __len__(self) -> int:
        return len(self.each)

    def only(self, rows: Sequence[int]) -> "Measures":
        """These rows, in rising order, as a matrix of their own."""
        return self if len(rows) == len(self) else Measures(self.shape, [self.each[row] for row in rows])

    @property
    def size(self) -> int:
        """How many numbers a pass over all the measures reads."""
        return len(self) * self.points

    @cached_property
    def totals(self) -> Integers:
        return np.array([measure.total for measure in self.each], dtype=object)

    @cached_property
    def floats(self) -> Floats:
        """The probabilities, each within a few roundings of its value, or `FAINT`."""
        heads, tails = self._halves
        peaks = heads.max(axis=1, keepdims=True)
        left = quotients(heads, peaks)
        right = quotients(times(tails, peaks) if heads.shape[1] > 1 else tails, self.totals[:, None])
        table = (
            (left[:, :, None] * right[:, None, :]).reshape(len(self), -1) if heads.size > len(self) else right
        )
        if left.min(where=left > 0, initial=1) * right.min(where=right > 0, initial=1) < FAINT:
            np.maximum(table, FAINT, out=table, where=table > 0)
        return table

    @cached_property
    def present(self) -> Mask:
        """Where each measure is not 0."""
        heads, tails = (half != 0 for half in self._halves)
        return np.asarray(heads[:, :, None] & tails[:, None, :]).reshape(len(self), -1)

    @property
    def anywhere(self) -> Mask:
        """Where some measure is not 0."""
        return np.asarray(self.present.any(axis=0))

    def logs(self, row: int) -> Floats:
        """The logarithms of one measure's probabilities, which hold where floats underflow."""
        head, tail = (logarithms(half[row]) for half in self._halves)
        logs: Floats = np.add.outer(head, tail).ravel() - math.log(self.totals[row])
        return logs

    def columns(self, points: Indices, rows: Indices | None = None, kind: type = object) -> Integers:
        """The numerators at these points, of all measures or of some. `kind` must hold them."""
        heads, tails = self._halves
        which = slice(None) if rows is None else rows[:, None]
        if heads.shape[1] == 1:
            many = rows is not None and 2 * len(points) > self.points  # for which two steps are quicker
            picked = tails[rows].take(points, axis=1) if many else tails[which, points]
            return picked.astype(kind, copy=False)
        lead, trail = np.divmod(points, tails.shape[1])
        product: Integers = heads[which, lead].astype(kind, copy=False) * tails[which, trail].astype(
            kind, copy=False
        )
        return product

    def combined(self, weights: Integers, rows: Indices, points: Indices, kind: type) -> Integers:
        """For each column of weights on these rows, their weighted sum at the points. `kind` must hold it."""
        columns = self.columns(points, rows, kind)
        if kind is object:
            return dot(weights.T, columns)
        return np.asarray(np.einsum("md,mx->dx", weights.astype(kind), columns))

    def entries(self, row: int) -> tuple[Indices, Integers]:
        """The points at which a measure is not 0, rising, and its numerators there."""
        points = np.flatnonzero(self.present[row])
        return points, self.columns(points, np.array([row]), integer_kind(self.totals[row]))[0]

    def weighted(self, weights: Floats, rows: Indices, points: Indices) -> Floats:
        """For each column of weights on these rows, the weighted probabilities at the points, in floats."""
        if len(points) < self.points:
            return np.asarray(weights.T @ self.floats[np.ix_(rows, points)])
        every = np.zeros((len(self), weights.shape[1]))
        every[rows] = weights
        return np.asarray(every.T @ self.floats)

    def float_rows(self) -> "sparse.csr_array":
        """`floats`, as a sparse matrix."""
        from scipy import sparse

        return sparse.csr_array(self.floats)

    def mixed(self, choice: Indices, chances: Integers) -> Integers:
        """For each measure and decision, Σ numerator · chances[choice[x], decision]."""
        sums = self.sums(np.arange(self.points), choice, len(chances))
        mixed: Integers = np.zeros((len(self), chances.shape[1]), dtype=object)
        for option, decision in np.argwhere(chances != 0).tolist():
            mixed[:, decision] += sums[:, option] * chances[option, decision]
        return mixed

    def sums(self, points: Indices, classes: Indices, count: int) -> Integers:
        """For each measure and class, the sum of the numerators of the points in that class."""
        if len(points) * len(self) <= _FEW_CELLS + self.points // _FEW_POINTS:
            return _class_sums(self.columns(points), classes, count)
        everywhere = np.full(self.points, count, dtype=np.int32)
        everywhere[points] = classes
        return self._sums_everywhere(everywhere, count + 1)[:, :count]

    def _sums_everywhere(self, classes: Indices, count: int) -> Integers:
        # Successive partitions mostly differ in a few points.
        if self._last and self._last[1].shape[1] == count:
            before, sums = self._last
            moved = np.flatnonzero(before != classes)
            if len(moved) * _FEW_POINTS <= self.points:
                columns = self.columns(moved)
                gained, lost = (_class_sums(columns, side[moved], count) for side in (classes, before))
                self._last = classes, sums + gained - lost
                return self._last[1]
        heads, tails = self._halves
        by_lead = classes.reshape(heads.shape[1], -1)
        # Joining the limbs takes two steps for each limb and class, and a plain sum one for each point.
        limbs = self._longest // _LIMB
        self._passes += 1
        plain = tails.dtype == object and (
            self._passes * len(by_lead) <= _FEW_PASSES or 2 * limbs * count > tails.shape[1]
        )
        if len(by_lead) == 1 and count <= _FEW_CLASSES and self._are_short:
            partial = np.array(
                [[np.einsum("mx,x->m", tails, classes == c) for c in range(count)]], dtype=object
            )
        elif limbs > _MOST_LIMBS and len(by_lead) == 1:  # the largest class is what the others leave
            largest = np.bincount(classes).argmax()
            others = np.flatnonzero(classes != largest)
            sums = _class_sums(tails[:, others], classes[others], count)
            sums[:, largest] = self.totals // heads[:, 0] - sums.sum(axis=1)
            partial = sums.T[None]
        elif limbs > _MOST_LIMBS or plain:
            partial = np.array([_class_sums(tails, lead_classes, count).T for lead_classes in by_lead])
        else:
            partial = self._sums_by_limbs(by_lead, count)
        self._last = classes, (partial * heads.T[:, None, :]).sum(axis=0).T
        return self._last[1]

    def _sums_by_limbs(self, by_lead: Indices, count: int) -> Integers:
        """The sums of the tails, by leading point, class and measure."""
        from scipy import sparse  # slow to load, and of no use to a saved rule

        leads, trails = by_lead.shape
        rows = (by_lead + count * np.arange(leads)[:, None]).T.ravel()
        members = sparse.csc_array(
            (np.ones(self.points, dtype=np.int64), rows, np.arange(trails + 1) * leads),
            shape=(leads * count, trails),
        )
        limbs = (members @ self._limbs).reshape(leads, count, len(self), -1)
        partial = limbs[..., -1].astype(object)
        for place in reversed(range(limbs.shape[-1] - 1)):
            partial = (partial << _LIMB) + limbs[..., place]
        return np.asarray(partial)

    @cached_property
    def _longest(self) -> int:
        return bits(self._halves[1])

    @property
    def _are_short(self) -> bool:
        """Whether the tails add up in int64."""
        tails = self._halves[1]
        return tails.dtype != object and self._longest + tails.shape[1].bit_length() < 63

    @cached_property
    def _limbs(self) -> Integers:
        """The tails in pieces small enough to add up in int64, a row for each trailing point."""
        tails = self._halves[1].T
        length = self._longest
        if length + len(tails).bit_length() < 63:
            return np.ascontiguousarray(tails, dtype=np.int64)
        width = 4 * -(-length // _LIMB)
        raw = (
            tails.astype("<i8").tobytes()
            if _LIMB < length < 63
            else b"".join([number.to_bytes(width, "little") for number in tails.ravel().tolist()])
        )
        return np.frombuffer(raw, dtype="<u4").astype(np.int64).reshape(len(tails), -1)

    @cached_property
    def _halves(self) -> tuple[Integers, Integers]:
        shapes = {factor.shape for measure in self.each for factor in measure.factors}
        cuts = [
            cut
            for cut in range(len(self.shape) if self.points > 4096 else 1)
            if not any(math.prod(shape[:cut]) > 1 < math.prod(shape[cut:]) for shape in shapes)
            and (cut == 0 or math.prod(self.shape[:cut]) > 1)
        ]
        # A head costs Python integers for every class, so it is kept the shorter half.
        cut = min(cuts, key=lambda cut: 30 * math.prod(self.shape[:cut]) + math.prod(self.shape[cut:]))
        ones = (1,) * len(self.shape)
        shapes_of_halves = self.shape[:cut] + ones[cut:], ones[:cut] + self.shape[cut:]
        alike: dict[tuple[tuple[int, ...], ...], list[int]] = {}
        for row, measure in enumerate(self.each):
            alike.setdefault(tuple(factor.shape for factor in measure.factors), []).append(row)
        halves: tuple[list[Integers], list[Integers]] = [], []
        for rows in alike.values():
            factors = [
                np.array(stacked) for stacked in zip(*(self.each[row].factors for row in rows), strict=True)
            ]
            for side, shape in enumerate(shapes_of_halves):
                on_side = [
                    factor for factor in factors if (math.prod(factor.shape[1 : cut + 1]) == 1) == side
                ]
                product = reduce(times, on_side) if on_side else np.ones((), dtype=np.int64)
                halves[side].append(np.broadcast_to(product, (len(rows), *shape)).reshape(len(rows), -1))
        heads, tails = (_in_rows(half, list(alike.values())) for half in halves)
        return heads.astype(object), tails


def integer_kind(largest: int) -> type:
    """The quickest type that holds numbers up to this."""
    return np.int64 if largest.bit_length() < 63 else object


def _in_rows(parts: Sequence[Integers], rows: Sequence[list[int]]) -> Integers:
    if len(parts) == 1:
        return parts[0]
    whole = np.empty((sum(map(len, rows)), parts[0].shape[1]), dtype=np.result_type(*parts))
    for part, row in zip(parts, rows, strict=True):
        whole[row] = part
    return whole


def _class_sums(columns: Integers, classes: Indices, count: int) -> Integers:
    sums = np.zeros((count, len(columns)), dtype=object)
    np.add.at(sums, classes, columns.T)
    return sums.T


def quotients(tops: Integers, bottoms: Integers) -> Floats:
    """Quotients of at most 1, which are 0 only if they truly are."""
    if tops.dtype != object and bits(bottoms) < 400:
        return np.asarray(tops / bottoms.astype(float))
    rough = (tops.astype(object) / bottoms).astype(float)
    return np.where(tops > 0, np.maximum(rough, FAINT), 0.0)


def logarithms(integers: Integers) -> Floats:
    if bits(integers) < 1000:
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(integers.astype(float)))
    return np.array([math.log(number) if number else -math.inf for number in integers])
