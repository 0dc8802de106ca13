"""Python's collector of cycles, which would search all of cvxpy's and SciPy's objects time and again."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_NEW_OBJECTS = 200_000  # between collections; Python's own 700 cost a short task a fifth of its time


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Makes collections rare, for work whose objects nearly all live to its end."""
    first, *older = gc.get_threshold()
    if not 0 < first < _NEW_OBJECTS:  # as when calls nest or threads overlap: the first one restores it
        yield
        return
    gc.set_threshold(_NEW_OBJECTS, *older)
    try:
        yield
    finally:
        gc.set_threshold(first, *older)
