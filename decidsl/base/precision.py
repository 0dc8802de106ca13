"""The precision of ball arithmetic. FLINT has one for the whole process, so threads take turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TURN = threading.RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Sets the precision, and keeps other threads from changing it. All ball arithmetic needs this."""
    from flint import ctx  # it is slow to load

    with _TURN, ctx.workprec(bits):
        yield
