import errno
import os
import random
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from decidsl.base.ceilings import Ceiling
from decidsl.base.diagnostics import Place, SpecError
from decidsl.base.files import read_text, write_whole

ROOMY = Ceiling("bytes", 10**8, "use fewer")
TIGHT = Ceiling("bytes", 10, "use fewer")
WESTERN = ["", "a", "é", "£", "€ƒ", "µg;°C\r\n±5;½\r\n", "Größe,Maß\n", "“a” – b…", "# coding: latin-1\nñ"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs pipes, links and permissions")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "file.txt"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_encodings(path, encoding):
    wider = [] if encoding == "cp1252" else ["≤", "男,女", "x ≥ ε → 😀", "žena;muž"]
    lot = random.Random(0)
    noise = ["é " + "".join(lot.choices("äßçÉñ€£°±×µ§™ ,;\n1a", k=size)) for size in range(60)]
    for text in [*WESTERN, *wider, *noise, "a,b\n" * 50_000 + "é"]:
        path.write_bytes(text.encode(encoding))
        assert read_text(path, ROOMY) == text


def test_unreadable_files_are_located_errors(tmp_path, path):
    path.write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\r")
    for bad, words in [
        (path, "is not a text file"),
        (tmp_path, "it is a folder"),
        (tmp_path / "flie.txt", "did you mean `file.txt`"),
        (tmp_path / "a\0b", "not a file name"),
        (tmp_path / ("a" * 999), "too long"),
    ]:
        with pytest.raises(SpecError, match=words) as caught:
            read_text(bad, ROOMY, Place("task.dec", 3, 7))
        assert str(caught.value).startswith("task.dec:3:7: error:")


def test_size_ceiling(path):
    path.write_text("0123456789")
    assert read_text(path, TIGHT) == "0123456789"
    path.write_text("0123456789a")
    with pytest.raises(SpecError, match="too many bytes: 11") as caught:
        read_text(path, TIGHT)
    assert caught.value.diagnostics[0].file == str(path)


@posix
def test_a_pipe_carries_text_both_ways(path):
    os.mkfifo(path)
    writer = threading.Thread(target=write_whole, args=(path, "é".encode() * 10**6))
    writer.start()
    assert read_text(path, ROOMY) == "é" * 10**6
    writer.join()
    assert path.is_fifo()


@posix
def test_an_endless_stream_is_bounded():
    with pytest.raises(SpecError, match="too many bytes"):
        read_text(Path("/dev/zero"), TIGHT)


@posix
def test_standard_streams(path):
    code = (
        "from decidsl.base.files import *; from decidsl.base.ceilings import SPEC_BYTES\n"
        "write_whole(Path('/dev/stdout'), read_text(Path('/dev/stdin'), SPEC_BYTES).encode())"
    )
    path.write_text("before\n")
    with path.open("ab") as log:
        subprocess.run([sys.executable, "-c", code], input=b"after\n", stdout=log, check=True)
    assert path.read_text() == "before\nafter\n"


@posix
def test_writing_keeps_permissions_and_links(tmp_path, path):
    (tmp_path / "usual").touch()
    write_whole(path, b"one")
    assert path.stat().st_mode == (tmp_path / "usual").stat().st_mode
    path.chmod(0o640)
    link = tmp_path / "link"
    link.symlink_to(path)
    write_whole(link, b"two")
    assert (link.is_symlink(), path.read_bytes(), path.stat().st_mode & 0o777) == (True, b"two", 0o640)


@pytest.mark.parametrize(
    ("failure", "raised", "words"),
    [(OSError(errno.ENOSPC, "x"), SpecError, "disk is full"), (KeyboardInterrupt(), KeyboardInterrupt, None)],
)
def test_a_failed_write_changes_nothing(tmp_path, path, monkeypatch, failure, raised, words):
    def fail(_):
        raise failure

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised, match=words):
        write_whole(path, b"new")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == b"old"


def test_unwritable_places(tmp_path):
    with pytest.raises(SpecError, match="there is no folder"):
        write_whole(tmp_path / "absent" / "file", b"")
    with pytest.raises(SpecError, match="it is a folder"):
        write_whole(tmp_path, b"")
