"""What every command shares: output, progress, Ctrl-C and the exit status."""

import gc
import io
import json
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import IntEnum
from pathlib import Path
from typing import Any, NoReturn, TextIO

import click

from decidsl.base.diagnostics import SpecError, printable
from decidsl.base.interrupts import end_at_ctrl_c

_PATIENCE = 5.0  # seconds


class Exit(IntEnum):
    DONE = 0
    NO = 1
    BAD_INPUT = 2
    TIME_OUT = 3
    INTERNAL_ERROR = 70
    INTERRUPTED = 130
    PIPE_CLOSED = 141


EXIT_OF_STATUS = {
    "optimal": Exit.DONE,
    "feasible": Exit.DONE,
    "infeasible": Exit.NO,
    "unknown": Exit.TIME_OUT,
}


def run(group: click.Group) -> NoReturn:
    end_at_ctrl_c()
    sys.stdout, sys.stderr = _checked(sys.stdout, 1), _checked(sys.stderr, 2)
    # Most of a short command is spent making objects that live to its end, and collecting garbage is in vain.
    gc.set_threshold(200_000)
    status = status_of(group, sys.argv[1:])
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:  # Python would try again as it exits, complain, and change the status
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    gc.freeze()
    sys.exit(status)


def _checked(stream: TextIO | None, descriptor: int) -> TextIO:
    """The stream, such that a write is whole or raises OSError."""
    if stream is None:
        # It was closed from the start. Lost results are an error, and lost warnings are the user's choice.
        return open(os.open(os.devnull, os.O_RDONLY if descriptor == 1 else os.O_WRONLY), "w")
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if isinstance(stream.buffer, io.RawIOBase):
        # Unbuffered, as under `python -u`, the rest of a short write is dropped. A buffer tries it again.
        buffer = open(descriptor, "wb", closefd=False)  # noqa: SIM115
        stream = io.TextIOWrapper(buffer, stream.encoding, line_buffering=True)
    stream.reconfigure(errors="backslashreplace")
    return stream


def status_of(group: click.Group, arguments: list[str]) -> int:
    try:
        status = _invoke(group, arguments)
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except BrokenPipeError:
        status = Exit.PIPE_CLOSED
    except OSError as failure:
        status = Exit.BAD_INPUT
        with suppress(OSError):  # standard error may be on the same full disk
            warn(f"decidsl: error: cannot write the output: {(failure.strerror or str(failure)).lower()}")
    except Exception as fault:
        status = Exit.INTERNAL_ERROR
        with suppress(OSError):
            warn(_internal_error(fault))
    return status


def _internal_error(fault: Exception) -> str:
    """One line, with the place in decidsl's own code that a report needs."""
    package = Path(__file__).parents[2]
    frames = traceback.extract_tb(fault.__traceback__)
    last = [frame for frame in frames if Path(frame.filename).is_relative_to(package)][-1]
    place = f"{Path(last.filename).relative_to(package).as_posix()}:{last.lineno}"
    cause = printable(f"{type(fault).__name__}: {fault}"[:200])
    return f"decidsl: internal error at {place} ({cause}); please report it, with the command and its files"


def _invoke(group: click.Group, arguments: list[str]) -> int:
    try:
        with group.make_context("decidsl", arguments) as context:
            return int(group.invoke(context) or Exit.DONE)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as misuse:
        misuse.show()
    except SpecError as faults:
        warn(faults)
    except MemoryError:
        warn("decidsl: error: the machine ran out of memory")
    return Exit.BAD_INPUT


def warn(message: object) -> None:
    click.echo(str(message), err=True)


def show_json(data: Any) -> None:
    """Prints JSON with a line for each key or item, so that a million labels take one line."""
    if isinstance(data, dict):
        click.echo("{\n" + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in data.items()) + "\n}")
    else:
        click.echo("[\n" + ",\n".join(f"  {json.dumps(item)}" for item in data) + "\n]")


@contextmanager
def working(phase: str = "solving") -> Iterator[Callable[[str], None] | None]:
    """Shows progress on a terminal while the block runs. It yields a function that takes the news."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    with tqdm(desc=phase, bar_format="{elapsed} {desc}", delay=1.5, leave=False, miniters=0) as bar:
        done = threading.Event()

        def tick() -> None:
            while not done.wait(0.2):
                bar.update()

        ticker = threading.Thread(target=tick, daemon=True)
        ticker.start()
        try:
            yield lambda news: bar.set_description_str(news, refresh=False)
        finally:
            done.set()
            ticker.join()


@contextmanager
def patience(news: str) -> Iterator[None]:
    """Prints the news once if the block takes long, where no terminal shows progress."""
    timer = threading.Timer(_PATIENCE, click.echo, [printable(news)], {"err": True})
    timer.daemon = True
    if not sys.stderr.isatty():
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
