"""The precision of ball arithmetic. FLINT has one for the whole process, so threads take turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TURN = threading.RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """All arithmetic on balls belongs inside this. Outside, another thread may have set any precision."""
    from flint import ctx  # it is slow to load

    with _TURN, ctx.workprec(bits):
        yield
