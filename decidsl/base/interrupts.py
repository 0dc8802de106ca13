"""Keeps Ctrl-C working.

Python raises KeyboardInterrupt only once HiGHS or FLINT has returned, so the command leaves Ctrl-C to the
system, which ends the process. So no command may import polars, which installs a handler of its own that
never passes the signal on to the system.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager


def end_at_ctrl_c() -> None:
    """For the rest of this process, unless it was started with Ctrl-C ignored."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def stop_waits_at_ctrl_c() -> None:
    """For a Python caller: a wait ends in KeyboardInterrupt, though importing polars has waits resumed."""
    if sys.platform != "win32" and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.siginterrupt(signal.SIGINT, True)


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    """Where the system deals with Ctrl-C, it does so after this block, whatever the block installs."""
    before = signal.getsignal(signal.SIGINT)
    if not isinstance(before, signal.Handlers) or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = []
    signal.signal(signal.SIGINT, lambda number, _: pressed.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
        if pressed:
            signal.raise_signal(signal.SIGINT)
