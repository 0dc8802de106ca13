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
    """Lets the system end this process at Ctrl-C, unless it was started with Ctrl-C ignored."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)


def stop_waits_at_ctrl_c() -> None:
    """Makes Ctrl-C interrupt a system call. Once polars is imported, the call would be resumed."""
    if sys.platform != "win32" and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.siginterrupt(signal.SIGINT, True)


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    """Holds Ctrl-C back until this block ends, where the system would end the process at once."""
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
