"""What every command shares: output, progress, Ctrl-C and the exit status."""

import gc
import io
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, NoReturn

import click

from decidsl.diagnostics import Place, SpecError, error


class Exit(IntEnum):
    DONE = 0
    NO = 1
    BAD_INPUT = 2
    TIME_OUT = 3
    INTERRUPTED = 130
    PIPE_CLOSED = 141


EXIT_OF_STATUS = {
    "optimal": Exit.DONE,
    "feasible": Exit.DONE,
    "infeasible": Exit.NO,
    "unknown": Exit.TIME_OUT,
}


def run(group: click.Group) -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    # Most of a short command is spent making objects that live to its end, and collecting garbage is in vain.
    gc.set_threshold(200_000)
    status = status_of(group, sys.argv[1:])
    gc.freeze()
    sys.exit(status)


def status_of(group: click.Group, arguments: list[str]) -> int:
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
    except KeyboardInterrupt:
        return Exit.INTERRUPTED
    except OSError as failure:
        # Python would try the broken stream again as it exits, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(failure, BrokenPipeError):
            return Exit.PIPE_CLOSED
        warn(f"decidsl: error: cannot write the output: {(failure.strerror or str(failure)).lower()}")
    return Exit.BAD_INPUT


def warn(message: object) -> None:
    click.echo(str(message), err=True)


def show_json(data: Any) -> None:
    """A line for each key or item: a million labels should not take a million lines."""
    if isinstance(data, dict):
        click.echo("{\n" + ",\n".join(f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in data.items()) + "\n}")
    else:
        click.echo("[\n" + ",\n".join(f"  {json.dumps(item)}" for item in data) + "\n]")


def keep_apart(outputs: list[Path | None], inputs: list[Path | None]) -> None:
    """Refuses an output that would overwrite an input, or another output."""
    taken = {os.path.realpath(path) for path in inputs if path}
    for path in filter(None, outputs):
        if os.path.realpath(path) in taken and not str(path).startswith("/dev/"):
            raise error(
                Place(str(path)),
                f"writing `{path}` would overwrite another file of this command",
                "choose another name",
            )
        taken.add(os.path.realpath(path))


@contextmanager
def working() -> Iterator[Callable[[str], None] | None]:
    """Around solving, which writes no file: Ctrl-C ends it at once, and a terminal shows progress."""
    # Python's own handler would wait for HiGHS to return.
    before = signal.getsignal(signal.SIGINT)
    if before is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        if sys.stderr.isatty():
            yield from _progress()
        else:
            yield None
    finally:
        signal.signal(signal.SIGINT, before)


def _progress() -> Iterator[Callable[[str], None]]:
    from tqdm import tqdm

    with tqdm(desc="solving", bar_format="{elapsed} {desc}", delay=1.5, leave=False, miniters=0) as bar:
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
