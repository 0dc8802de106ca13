"""The time limit, and news of progress for whoever is waiting."""

import time
from collections.abc import Callable
from fractions import Fraction

from decidsl import numerals

Watcher = Callable[[str], None]


class Clock:
    def __init__(self, seconds: float, watcher: Watcher | None = None) -> None:
        self._end = time.monotonic() + seconds
        self._watcher = watcher

    @property
    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @property
    def expired(self) -> bool:
        return not self.left

    def tell(self, work: str, cost: Fraction | None = None, bound: Fraction | None = None) -> None:
        if self._watcher:
            gap = (
                f", gap {numerals.figure((cost - bound) / abs(cost), 2)}"
                if cost and bound is not None
                else ""
            )
            self._watcher(work + gap)

    def share(self, part: float) -> "Clock":
        """A clock for a side task, which may use that part of the time left."""
        return Clock(self.left * part, self._watcher)
