"""The time limit, and news of progress for whoever is waiting."""

import copy
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction

from decidsl.base import numerals

Watcher = Callable[[str], None]

_DEADLINE: ContextVar[float] = ContextVar("deadline", default=math.inf)


class Interrupted(Exception):
    """The time ran out in a step that could be given up."""


def checkpoint() -> None:
    """Raises `Interrupted` if the time is up and a caller is inside `Clock.interrupting`."""
    if (deadline := _DEADLINE.get()) < math.inf and time.monotonic() > deadline:
        raise Interrupted


class Clock:
    def __init__(self, seconds: float, watcher: Watcher | None = None) -> None:
        self._end = time.monotonic() + seconds
        self._watcher = watcher
        self._sign: int | None = None
        self._shown: tuple[Fraction | None, Fraction | None] | None = None

    @property
    def left(self) -> float:
        return max(0.0, self._end - time.monotonic())

    @property
    def expired(self) -> bool:
        return not self.left

    @property
    def watched(self) -> bool:
        return self._watcher is not None

    @contextmanager
    def interrupting(self) -> Iterator[None]:
        """Within this, a checkpoint past the time limit raises `Interrupted`."""
        token = _DEADLINE.set(min(self._end, _DEADLINE.get()))
        try:
            yield
        finally:
            _DEADLINE.reset(token)

    def tell(self, work: str, cost: Fraction | None = None, bound: Fraction | None = None) -> None:
        """Reports the phase to the watcher, with the best value and the gap of a user's objective."""
        if not self._watcher:
            return
        cost, bound = self._shown or (cost, bound)
        if cost is not None and self._sign is not None:
            work += f", best {numerals.figure(self._sign * cost, 6)}"
            if cost and bound is not None:
                work += f", gap {numerals.figure((cost - bound) / abs(cost), 2)}"
        self._watcher(work)

    def share(self, part: float) -> "Clock":
        """A clock for a side task, which may use that part of the time left."""
        return self.less(self.left * (1 - part)) if part < 1 and self.left < float("inf") else self

    def less(self, seconds: float) -> "Clock":
        """A clock that ends so many seconds sooner."""
        clock = copy.copy(self)
        clock._end -= seconds
        return clock

    def scoring(self, sign: int | None) -> "Clock":
        """A clock for an objective whose value is its cost times `sign`; None is for any other cost."""
        clock = copy.copy(self)
        clock._sign = sign
        return clock

    def showing(self, cost: Fraction | None, bound: Fraction | None) -> "Clock":
        """A clock for a step towards the objective, which tells these quantities instead of its own."""
        clock = copy.copy(self)
        clock._shown = cost, bound
        return clock
