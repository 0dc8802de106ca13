"""Lowers specs that have no data file, for the errors of their tables and goals, and for their warnings.

A few keys can ask for millions of labels, so this is done in a process of its own, which can be ended.
"""

import asyncio
import faulthandler
import gc
import os
import pickle
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from decidsl.apps.editor.document import NAME, files_of
from decidsl.apps.editor.reparse import reparse
from decidsl.base.diagnostics import Diagnostic, SpecError
from decidsl.language.syntax.lexer import normalised
from decidsl.language.syntax.notation import plain_notation

TIME_LIMIT = 5  # seconds; one who types has moved on by then
_NEW_OBJECTS = 200_000  # between collections of garbage, as for the commands
_LENGTH = 8  # bytes that give the size of a message


def diagnostics(text: str) -> Sequence[Diagnostic] | None:
    """What `decidsl check` would report; None if it would read a file."""
    from decidsl.language.compiler import Inputs, compile_spec

    try:
        lines = plain_notation(reparse(source := normalised(NAME, text)))
        return None if files_of(lines) else compile_spec(source, lines, Inputs(Path())).warnings
    except SpecError as caught:
        return caught.diagnostics


class Worker:
    def __init__(self, time_limit: float = TIME_LIMIT) -> None:
        self._time_limit = time_limit
        self._turn = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None

    async def diagnostics(self, text: str) -> Sequence[Diagnostic] | None:
        """The text's diagnostics; None if it would read a file, or takes too long.

        Work that has begun outlives a cancellation, to keep the process.
        """
        await self._turn.acquire()
        job = asyncio.ensure_future(self._ask(text))
        job.add_done_callback(lambda _: self._turn.release())
        return await asyncio.shield(job)

    async def stop(self) -> None:
        """Ends the process. Only one task may read its pipe, so work under way sees the end first."""
        self._kill()
        async with self._turn:
            await self._end()

    def _kill(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()

    async def _end(self) -> None:
        self._kill()
        process, self._process = self._process, None
        if process:
            await process.communicate()

    async def _ask(self, text: str) -> Sequence[Diagnostic] | None:
        try:
            process = self._process or await self._start()
            assert process.stdin and process.stdout
            async with asyncio.timeout(self._time_limit):
                process.stdin.write(_message(text))
                size = int.from_bytes(await process.stdout.readexactly(_LENGTH))
                found: Sequence[Diagnostic] | None = pickle.loads(await process.stdout.readexactly(size))
                return found
        except (OSError, EOFError):  # a time-out is one of them
            await self._end()
            return None

    async def _start(self) -> asyncio.subprocess.Process:
        # -P keeps the files of the folder that is being edited from being imported.
        command = (sys.executable, "-P", "-m", __name__)
        pipe = asyncio.subprocess.PIPE
        self._process = process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)
        assert process.stdout
        await process.stdout.readexactly(1)
        return process


def _message(content: object) -> bytes:
    packed = pickle.dumps(content)
    return len(packed).to_bytes(_LENGTH) + packed


@contextmanager
def _deadline() -> Iterator[None]:
    """Ends this process if the server is no longer there to do so. It works inside compiled code too."""
    with open(os.devnull, "w") as nowhere:
        faulthandler.dump_traceback_later(TIME_LIMIT + 1, file=nowhere, exit=True)
        yield
        faulthandler.cancel_dump_traceback_later()


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    gc.set_threshold(_NEW_OBJECTS)
    diagnostics("")  # loads the compiler, which does not count against the time limit
    reply = b"."
    with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as replies:
        while True:
            replies.write(reply)
            replies.flush()
            if not (size := int.from_bytes(sys.stdin.buffer.read(_LENGTH))):
                return
            with _deadline():
                reply = _message(diagnostics(pickle.loads(sys.stdin.buffer.read(size))))


if __name__ == "__main__":
    _serve()
