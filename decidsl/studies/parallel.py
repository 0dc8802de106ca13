"""Solving many variants of a spec, here or on an executor, with the same results."""

import multiprocessing
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from decidsl.base import interrupts
from decidsl.base.diagnostics import Place, Source, error
from decidsl.base.frozen import frozen
from decidsl.language.compiler import Inputs, compile_spec
from decidsl.language.loading import Loaded
from decidsl.language.syntax.parser import parse
from decidsl.language.syntax.tree import Node

Item = TypeVar("Item")
Result = TypeVar("Result")

_AHEAD = 128  # jobs that are submitted before their turn: enough for a cluster, and few enough to hold
_ONE_AT_A_TIME = threading.Lock()  # a job's time limit must not run while it waits for another's turn


@frozen(eq=False)
class Portable:
    """A spec that travels with the files it has read, so that a worker needs none of them."""

    source: Source
    inputs: Inputs
    lines: Sequence[Node] | None = None

    @staticmethod
    def of(spec: Loaded) -> "Portable":
        return Portable(spec.source, spec.inputs, spec.lines)

    def __reduce__(self) -> tuple[Any, ...]:
        for name, frame in self.inputs.data.items():
            if type(frame).__name__ == "DuckDBPyRelation":
                hint = "solve without an executor, or give the rows: `.to_arrow_table()`"
                raise error(Place(str(name)), "a DuckDB relation cannot be sent to another process", hint)
        # A frame's sheet is filed under the frame's address, which means nothing in another process.
        read = {key: entry for key, entry in self.inputs.sheets.items() if isinstance(entry[1], Path)}
        return Portable, (self.source, replace(self.inputs, sheets=read))

    def loaded(self, params: Mapping[str, Fraction], data: Mapping[Any, object]) -> Loaded:
        portable = self.inputs
        lines = parse(self.source) if self.lines is None else self.lines
        inputs = replace(portable, params={**portable.params, **params}, data={**portable.data, **data})
        return Loaded(self.source, lines, inputs, compile_spec(self.source, lines, inputs))


@contextmanager
def mapped(
    job: Callable[[Item], Result], items: Iterable[Item], executor: Executor | None
) -> Iterator[Iterator[Result]]:
    """The results in order. Leaving the block cancels the jobs that have not started."""
    if executor is None:
        yield map(job, items)
        return
    if not callable(getattr(executor, "submit", None)):
        hint = "give a `concurrent.futures.Executor`, such as a `ProcessPoolExecutor`"
        raise error(Place("executor"), f"a value of type `{type(executor).__name__}` is no executor", hint)
    waiting: deque[Future[Result]] = deque()

    def results() -> Iterator[Result]:
        for item in items:
            waiting.append(executor.submit(partial(_alone, job, item)))
            if len(waiting) == _AHEAD:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

    interrupts.stop_waits_at_ctrl_c()
    try:
        yield results()
    finally:
        for future in waiting:
            future.cancel()


@contextmanager
def processes(jobs: int) -> Iterator[Executor | None]:
    """A pool for `--jobs`, or None for one job. Workers are spawned, as a fork would copy held locks."""
    if jobs == 1:
        yield None
        return
    # Ctrl-C ends the command at once, and Python's tracker would complain as it tidies up after it.
    sys.warnoptions.append("ignore:resource_tracker")
    try:
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn"), _end_with_command) as pool:
            yield pool
    except BrokenExecutor:
        hint = "it may have run out of memory: ask for fewer jobs"
        raise error(Place("--jobs"), "a worker process was ended", hint) from None
    finally:
        sys.warnoptions.pop()


def _alone(job: Callable[[Item], Result], item: Item) -> Result:
    with _ONE_AT_A_TIME:
        return job(item)


def _end_with_command() -> None:
    def wait() -> None:
        if command := multiprocessing.parent_process():
            command.join()
            os._exit(1)

    interrupts.end_at_ctrl_c()
    threading.Thread(target=wait, daemon=True).start()
