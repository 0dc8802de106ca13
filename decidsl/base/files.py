"""Files in and out: bounded reads, and writes that are whole or not at all."""

import errno
import os
import secrets
import stat
from collections.abc import Sequence
from pathlib import Path

import charset_normalizer

from decidsl.base.ceilings import Ceiling
from decidsl.base.diagnostics import Place, Span, SpecError, did_you_mean, error
from decidsl.base.interrupts import ctrl_c_deferred, stop_waits_at_ctrl_c

_CHUNK = 1 << 20


def shipped(name: str) -> Path:
    """The folder `grammar` or `specs`: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def read_text(path: Path, ceiling: Ceiling, at: Span | Place | None = None) -> str:
    """The text of a file or pipe, with its line ends as they are and no byte order mark."""
    at = at or Place(str(path))
    if "\0" in (text := decode(read_bytes(path, ceiling, at), path, at)):
        raise not_text(path, at)
    return text


def not_text(path: Path | str, at: Span | Place) -> SpecError:
    return error(at, f"`{path}` is not a text file", "if it is meant to be one, save it as UTF-8")


def read_bytes(path: Path, ceiling: Ceiling, at: Span | Place) -> bytes:
    if "\0" in str(path):
        raise error(at, f"`{path}` is not a file name")
    stop_waits_at_ctrl_c()
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            ceiling.check(size, at)
            chunks = [file.read(size)]
            # A pipe has no size to check beforehand.
            while chunk := file.read(_CHUNK):
                size += len(chunk)
                ceiling.check(size, at)
                chunks.append(chunk)
            return b"".join(chunks)
    except FileNotFoundError:
        raise error(at, f"there is no file `{path}`", _similar_file(path)) from None
    except OSError as failure:
        raise error(at, f"cannot read `{path}`: {_reason(failure, path)}") from None


def decode(content: bytes, path: Path, at: Span | Place) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252."""
    # Tables and formulas look like noise to the library's test for prose. With a sample of one
    # character and no threshold, the first encoding that fits every byte wins.
    match = charset_normalizer.from_bytes(
        content,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise not_text(path, at)
    return str(match).lstrip("\ufeff")


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that a failure or an interruption leaves what was there before."""
    try:
        if _is_stream(path):
            with path.open("ab") as stream:
                stream.write(content)
        else:
            with ctrl_c_deferred():  # or the draft would be left behind
                _replace(Path(os.path.realpath(path)), content)
    except BrokenPipeError:
        raise  # the reader has gone, which is no fault of the input
    except OSError as failure:
        raise error(Place(str(path)), f"cannot write `{path}`: {_reason(failure, path)}") from None


def _is_stream(path: Path) -> bool:
    # /dev/stdout may lead to a regular file, which the shell holds open: it must not be replaced.
    descriptor = os.path.abspath(path).startswith(("/dev/stdout", "/dev/stderr", "/dev/fd/", "/proc/self/"))
    return descriptor or (path.exists() and not path.is_file())


def _replace(target: Path, content: bytes) -> None:
    mode = _mode_to_keep(target)
    draft = target.with_name(f".decidsl-{secrets.token_hex(8)}.tmp")
    try:
        with draft.open("xb") as file:
            if mode is not None:
                draft.chmod(mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _mode_to_keep(target: Path) -> int | None:
    try:
        mode = stat.S_IMODE(target.stat().st_mode)
    except FileNotFoundError:
        return None
    if not os.access(target, os.W_OK):  # renaming would get round a read-only file
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    return mode


def _reason(failure: OSError, path: Path) -> str:
    if os.path.isdir(path):
        return "it is a folder"
    if failure.errno == errno.ENOENT:
        return f"there is no folder `{path.parent}`"
    if failure.errno == errno.ENOSPC:
        return "the disk is full"
    return (failure.strerror or "the system refused").lower()


def _similar_file(path: Path) -> str | None:
    try:
        return did_you_mean(path.name, (near.name for near in path.parent.iterdir()))
    except OSError:
        return None


def keep_apart(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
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
