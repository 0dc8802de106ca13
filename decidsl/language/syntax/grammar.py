"""Lark's LALR parser for the grammar.

Building its tables takes longer than most solves, so they are kept in the user's cache. The cache only saves
time: where it is absent, damaged or cannot be written, the tables are built again.
"""

import hashlib
import io
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import lark
import platformdirs
from lark import Lark, Token
from lark.lexer import Lexer

from decidsl.base import files
from decidsl.base.diagnostics import SpecError

STARTS = ["start", "expression", "labels"]  # a statement, a rule, and the values of a sweep


class _NoLexer(Lexer):
    """Keeps Lark from building a lexer of its own, which takes half a second."""

    def __init__(self, *_: object) -> None: ...

    def lex(self, *_: object) -> Iterator[Token]:
        return iter(())


def grammar() -> str:
    return (files.shipped("grammar") / "decidsl.lark").read_text(encoding="utf-8")


@cache
def lalr_parser() -> Lark:
    """The parser, from the cache if that is intact. Lark's own cache has no checksum."""
    text = grammar()
    path = _cache_path(text)
    if path and (tables := _intact(path)):
        return Lark.load(io.BytesIO(tables))
    parser = Lark(text, parser="lalr", lexer=_NoLexer, start=STARTS, propagate_positions=True)
    if path:
        parser.save(saved := io.BytesIO())
        with suppress(OSError, SpecError):
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write_whole(path, _checksum(saved.getvalue()) + saved.getvalue())
    return parser


def _cache_path(text: str) -> Path | None:
    """The cache's file, or None for a user with no home: in a shared folder, others could plant one."""
    try:
        folder = platformdirs.user_cache_path("decidsl")
    except (RuntimeError, OSError):
        return None
    versions = _checksum(repr((text, STARTS, __name__, lark.__version__, sys.version)).encode())
    return folder / f"parser-{versions.hex()[:16]}" if folder.is_absolute() else None


def _intact(path: Path) -> bytes | None:
    """The file without its checksum, if that is right."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    length = len(_checksum(b""))
    return content[length:] if content[:length] == _checksum(content[length:]) else None


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
