"""Errors and warnings as data: a place, a cause and a fix."""

import difflib
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import field, replace
from itertools import islice

from decidsl.base.frozen import frozen

_EXCERPT_WIDTH = 120
_MOST_ERRORS = 20


@frozen
class Place:
    """Where a fault is. `offset` and `width` pick out the characters of `excerpt` to underline."""

    file: str
    line: int = 1
    column: int = 1
    excerpt: str = ""
    offset: int = 0
    width: int = 1


@frozen(eq=False)
class Source:
    """A named text, with `\\n` for every line end."""

    name: str
    text: str = field(repr=False)


@frozen
class Span:
    """A stretch of a source. Its line is worked out only when it is asked for."""

    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        """The stretch on one line."""
        return " ".join(self.source.text[self.start : self.end].split())

    @property
    def line(self) -> int:
        return self.source.text.count("\n", 0, self.start) + 1

    def to(self, last: "Span") -> "Span":
        return Span(self.source, self.start, last.end)

    def place(self) -> Place:
        text = self.source.text
        first = text.rfind("\n", 0, self.start) + 1
        last = text.find("\n", self.start)
        excerpt = text[first : len(text) if last < 0 else last]
        offset = self.start - first
        return Place(self.source.name, self.line, offset + 1, excerpt, offset, self.end - self.start)


@frozen
class Diagnostic:
    """One error or warning."""

    file: str
    line: int
    column: int
    severity: str
    message: str
    hint: str | None
    _place: Place = field(repr=False)
    example: tuple[str, ...] = ()  # lines to write, which follow the hint

    def __str__(self) -> str:
        lines = [f"{self.file}:{self.line}:{self.column}: {self.severity}: {self.message}"]
        gutter = " " * len(str(self.line))
        if self._place.excerpt.strip():
            shown, caret = _underlined(self._place)
            lines += [f" {self.line} | {shown}", f" {gutter} | {caret}"]
        if self.hint:
            lines.append(f" {gutter} = help: {self.hint}")
        lines += [f" {gutter}     {line}" for line in self.example]
        return "\n".join(map(printable, lines))


def diagnostic(at: Span | Place, severity: str, message: str, hint: str | None = None) -> Diagnostic:
    place = at.place() if isinstance(at, Span) else at
    return Diagnostic(place.file, place.line, place.column, severity, message, hint, place)


class SpecError(ValueError):
    """Bad input. `diagnostics` holds every fault that was found."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


def error(at: Span | Place, message: str, hint: str | None = None, example: Iterable[str] = ()) -> SpecError:
    return SpecError([replace(diagnostic(at, "error", message, hint), example=tuple(example))])


class Faults:
    """Gathers the errors of independent steps, so that one run shows them all."""

    def __init__(self) -> None:
        self.found: dict[Diagnostic, None] = {}

    @contextmanager
    def gather(self, at: Span | Place) -> Iterator[None]:
        try:
            yield
        except SpecError as caught:
            self.add(caught)
        except RecursionError:
            self.add(error(at, "this is nested too deeply", "use fewer levels of operators and `let`s"))

    def add(self, caught: SpecError) -> None:
        self.found.update(dict.fromkeys(caught.diagnostics))
        if len(self.found) >= _MOST_ERRORS:
            self.stop_if_any()

    def stop_if_any(self) -> None:
        if self.found:
            ordered = sorted(self.found, key=lambda fault: (fault.file, fault.line, fault.column))
            raise SpecError(ordered[:_MOST_ERRORS]) from None


def did_you_mean(word: str, known: Iterable[str]) -> str | None:
    """A hint that names the known word most like `word`, if one is near."""
    folded = {name.casefold(): name for name in islice(known, 5000)}
    typed = word.casefold()[:200]
    near = difflib.get_close_matches(typed, folded, n=1) or [
        name for name in folded if len(typed) > 2 and name.startswith(typed)
    ]
    return f"did you mean `{folded[near[0]]}`?" if near else None


def listed(items: Sequence[str], most: int = 6, joint: str = "and") -> str:
    """`a, b and c`, cut short after `most` items."""
    if len(items) > most:
        return f"{', '.join(items[:most])} {joint} {len(items) - most:,} more"
    return f" {joint} ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _steers(char) else char for char in text)


def _steers(char: str) -> bool:
    reorders = "\u202a" <= char <= "\u202e" or "\u2066" <= char <= "\u2069"
    return reorders or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")


def _underlined(place: Place) -> tuple[str, str]:
    start = max(0, place.offset - _EXCERPT_WIDTH // 2) if place.offset > _EXCERPT_WIDTH - 20 else 0
    shown = place.excerpt[start : start + _EXCERPT_WIDTH].replace("\t", " ")
    before, marked = shown[: place.offset - start], shown[place.offset - start :][: place.width]
    return shown.rstrip(), " " * _cells(before) + "^" * max(1, _cells(marked))


def _cells(text: str) -> int:
    """How many terminal cells `text` takes."""
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in printable(text)
    )
