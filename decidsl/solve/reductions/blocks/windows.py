"""Intervals from windows: for each block, the observations whose intervals hold it are one run.

If both ends of the window only rise from block to block, each observation gets an interval. Dynamic
programming finds the cheapest such windows. Under `increasing` or `decreasing` there are no other rules.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.membership import ABOVE, BELOW, IN
from decidsl.model.rationals import Indices, Integers, Mask
from decidsl.model.task import Task
from decidsl.solve.reductions.blocks.gains import BlockLimits, Gains, is_on_labels, shape_of

_MOST_WINDOWS = 60_000_000  # of all blocks together
_BITS = 60  # of all costs together, so that no sum overflows
_BARRED = 2**62


@frozen(eq=False)
class Windows:
    """A window has the first observation that it holds and the one past its last, as places in `order`."""

    order: Indices
    allowed: Sequence[Mask]  # by block and the two ends: whether it keeps the block's limits
    is_on_labels: bool
    is_whole: bool  # whether every rule that the task allows has such windows

    @staticmethod
    def of(task: Task, limits: BlockLimits) -> "Windows | None":
        """The windows that keep each block's limits. None if they are too many, or might break the order."""
        blocks, size = shape_of(task)
        trends = task.order.trends[1:]
        is_line = len(task.observations) == 2 and len(trends) == 1 and task.observations[1].missing is None
        if blocks * (size + 1) ** 2 > _MOST_WINDOWS or (trends and not is_line):
            return None
        order = np.arange(size)[:: -1 if trends[0].increasing else 1] if trends else _by_need(limits, size)
        allowed = [_keeping(by_source.values(), order) for by_source in limits.limits]
        return Windows(order, allowed, is_on_labels(task), bool(trends))

    def cheapest(self, costs: Integers) -> tuple[int, Indices] | None:
        """A lower bound on the costs, exact but for their last bits, and the choice that comes that near."""
        lost = max(0, int(np.abs(costs).sum(dtype=object)).bit_length() - _BITS)
        sums = np.pad((costs >> lost).astype(np.int64)[:, self.order].cumsum(axis=1), [(0, 0), (1, 0)])
        size = len(self.order)
        before = np.zeros((size + 1, size + 1), dtype=np.int64)
        if self.is_on_labels:  # no interval is empty, so the windows leave no observation out
            before[1:] = _BARRED
        totals = []
        for allowed, prefix in zip(self.allowed, sums, strict=True):
            totals.append(np.where(allowed & (before < _BARRED), before + prefix - prefix[:, None], _BARRED))
            before = np.minimum.accumulate(totals[-1], axis=0)
            if self.is_on_labels:
                before[np.tril_indices(size + 1, -1)] = _BARRED
            before = np.minimum.accumulate(before, axis=1)
        least = int(before[-1, -1])
        return None if least >= _BARRED else (least << lost, self._choice(self._traced(totals)))

    def held(self, choice: Indices) -> Mask:
        """Whether each observation's interval holds the block, by block and observation."""
        steps = choice.reshape(-1, len(self.order))
        if not self.is_on_labels:
            return np.asarray(steps == IN)
        below, above = np.pad(steps == BELOW, [(0, 1), (0, 0)]), np.pad(steps == ABOVE, [(1, 0), (0, 0)])
        return np.asarray(~(below | above))

    def _traced(self, totals: Sequence[Integers]) -> Indices:
        windows = []
        first = stop = len(self.order)
        for total in reversed(totals):
            low = first * self.is_on_labels
            options = total[: first + 1, low : stop + 1]
            first, stop = map(int, np.unravel_index(options.argmin(), options.shape))
            stop += low
            windows.append((first, stop))
        return np.array(windows[::-1])

    def _choice(self, windows: Indices) -> Indices:
        if self.is_on_labels:  # a step is held where the labels at both its ends are
            windows = np.column_stack([windows[1:, 0], windows[:-1, 1]])
        sides = (windows[:, :, None] <= self.order.argsort()).sum(axis=1)
        return np.take(np.array([ABOVE, IN, BELOW], dtype=np.int32), np.ravel(sides))


def _by_need(limits: BlockLimits, size: int) -> Indices:
    """The observations by the mean of the blocks whose limits need them."""
    needs = np.zeros((len(limits.limits), size))
    for block, by_source in enumerate(limits.limits):
        for gains in by_source.values():
            sizes = np.abs(gains.values[0].astype(object))
            needs[block] += (sizes / sizes.sum()).astype(float)
    return np.argsort(np.arange(len(needs)) @ needs / needs.sum(axis=0), kind="stable")


def _keeping(limits: Iterable[Gains], order: Indices) -> Mask:
    """Which windows keep the limits, by their two ends. It is exact, since it compares ranks of the sums."""
    allowed = ~np.tri(len(order) + 1, k=-1, dtype=bool)
    for gains in limits:
        sums = np.append(0, gains.values[0, order].astype(object).cumsum())
        rising = np.sort(sums)
        most = rising.searchsorted(sums + -gains.constant // gains.unit, side="right")
        allowed &= rising.searchsorted(sums) < most[:, None]
    return allowed
