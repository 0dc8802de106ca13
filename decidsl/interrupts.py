"""Keeps Ctrl-C working.

Python raises KeyboardInterrupt only once HiGHS or FLINT has returned, so the command leaves Ctrl-C to the
system, which ends the process. But importing polars installs a handler of its own. That one passes the
signal on to Python's handler and never to the system, and it has waits for a pipe or a lock resumed.
"""

import importlib.util
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec
from types import ModuleType


def end_at_ctrl_c() -> None:
    """For the rest of this process, unless it was started with Ctrl-C ignored."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # Importing polars first would do too, but most commands have no use for it and start sooner without.
    sys.meta_path.insert(0, _PolarsFinder())


def stop_waits_at_ctrl_c() -> None:
    """For a Python caller, who may want to keep polars' handler: a wait ends in KeyboardInterrupt."""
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


class _PolarsFinder:
    """Finds polars as Python would, and has it loaded with Ctrl-C deferred."""

    def __init__(self) -> None:
        self._finding = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != "polars" or self._finding:
            return None
        self._finding = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._finding = False
        if spec and spec.loader:
            load = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                with ctrl_c_deferred():
                    load(module)

            spec.loader.exec_module = exec_module  # type: ignore[method-assign]
        return spec
