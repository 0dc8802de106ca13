"""The one lexer: any text to tokens and statements. It never fails, and its patterns are the grammar's.

A word is a keyword only where the grammar expects one, so the lexer steps Lark's LALR automaton as it goes.
"""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache

from lark import Token as Token
from lark import UnexpectedToken
from lark.parsers.lalr_analysis import Shift
from lark.parsers.lalr_interactive_parser import InteractiveParser

from decidsl.base.diagnostics import Source, Span
from decidsl.language.syntax.grammar import lalr_parser

BLANKS = ("SPACE", "COMMENT")
OPENING, CLOSING = ("LPAR", "LBRACE"), ("RPAR", "RBRACE")
# What the grammar has no terminal for: any other character, and a bracket or table that is never closed.
STRAY, OPEN_BRACKET, OPEN_BODY = "STRAY", "OPEN_BRACKET", "OPEN_BODY"
_GOES_ON = {*",+-−*×/^<>=≤≥≠|~", "<=", ">=", "!=", "..", "and", "or", "of"}


def normalised(name: str, text: str) -> Source:
    """The text as the parser and the error messages both see it."""
    plain = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    return Source(name, unicodedata.normalize("NFC", plain))


def uncommented(span: Span) -> str:
    """The stretch on one line, without the comments between its lines."""
    text = span.source.text[span.start : span.end]
    if "#" in text:
        text = "".join(token for token in scan(text) if token.type != "COMMENT")
    return " ".join(text.split())


def tokens(text: str) -> list[Token]:
    """Every character of the text in a token, with the keywords told from the other words."""
    found = list(scan(text))
    for statement in statements(text, found):
        parser = automaton("start")
        for token in statement:
            with suppress(UnexpectedToken):  # passing over it keeps the rest of a broken line in colour
                feed(parser, text, token)
    return found


def scan(text: str) -> Iterator[Token]:
    """The tokens, with every keyword still a WORD. A table's braces and rows are one token."""
    position = 0
    before = ""
    pattern = _scanner()
    while match := pattern.match(text, position):
        kind = match.lastgroup or STRAY
        end = match.end()
        if kind == "LBRACE" and before == "RPAR":
            body = _pattern("BODY").match(text, position)
            kind, end = ("BODY", body.end()) if body else (OPEN_BODY, next_statement(text, end, len(text)))
        yield Token(kind, text[position:end], position, end_pos=end)
        position = end
        before = before if kind == "SPACE" else kind


def statements(text: str, scanned: Sequence[Token]) -> Iterator[list[Token]]:
    """Each statement's tokens, without blanks. An open bracket reaches to where another seems to start."""
    opened: list[Token] = []
    for token in scanned:
        if token.type in OPENING:
            opened.append(token)
        elif token.type in CLOSING and opened:
            opened.pop()
    for token in opened:
        token.type = OPEN_BRACKET
    statement: list[Token] = []
    depth = reach = 0
    for token in scanned:
        start, end = extent([token])
        if token.type not in BLANKS:
            statement.append(token)
            depth = max(0, depth + (token.type in OPENING) - (token.type in CLOSING))
            if token.type == OPEN_BRACKET and start >= reach:
                reach = next_statement(text, start, len(text))
        elif "\n" in token and statement and not depth and end > reach:
            if start > reach and _goes_on(statement):
                continue
            yield statement
            statement = []
    if statement:
        yield statement


def _goes_on(statement: Sequence[Token]) -> bool:
    """Whether a statement goes on past a line end. In a list of labels, `then` and `else` do not count."""
    last = statement[-1].value
    in_rule = last in ("then", "else") and statement[0] in ("subject", "let") and "if" in statement
    return in_rule or last in _GOES_ON


def extent(run: Sequence[Token]) -> tuple[int, int]:
    return run[0].start_pos or 0, run[-1].end_pos or 0


def next_statement(text: str, start: int, end: int) -> int:
    """The first line break that is followed by a word which can start a statement; else `end`."""
    match = _opener().search(text, start, end)
    return match.start() if match else end


def automaton(rule: str) -> InteractiveParser:
    return lalr_parser().parse_interactive("", rule)


def feed(parser: InteractiveParser, text: str, token: Token) -> None:
    """Gives the parser a token, as a keyword if it is one here."""
    if token.type == "WORD":
        start = token.start_pos or 0
        expected = _keywords(parser.choices())  # type: ignore[no-untyped-call]
        keyword = next((name for name in expected if _pattern(name).match(text, start)), "WORD")
        if keyword != "WORD" and (_shifts(parser, keyword) or not _shifts(parser, "WORD")):
            token.type = keyword
    parser.feed_token(token)


def expected(text: str, start: Sequence[Token]) -> set[str]:
    """The terminals that can follow the start of a statement. A token that does not fit is passed over."""
    parser = automaton("start")
    for token in start:
        with suppress(UnexpectedToken):
            feed(parser, text, token)
    choices = parser.choices()  # type: ignore[no-untyped-call]
    return {name for name in choices if name in _terminals() and _shifts(parser, name)}


def keywords() -> dict[str, list[str]]:
    """The words that each keyword's terminal stands for."""
    found = {
        name: re.findall("[a-z_]+", re.split(r"\(\?<?[!=]", pattern)[0])
        for name, (priority, pattern) in _terminals().items()
        if priority
    }
    return {name: words for name, words in found.items() if words and all(map(_pattern(name).match, words))}


def _shifts(parser: InteractiveParser, terminal: str) -> bool:
    """Whether the terminal can stand here. An LALR state also lists those that can only elsewhere."""
    table = parser.parser_state.parse_conf.states
    stack = list(parser.parser_state.state_stack)
    while terminal in table[stack[-1]]:
        action, rule = table[stack[-1]][terminal]
        if action is Shift:
            return True
        del stack[len(stack) - len(rule.expansion) :]
        stack.append(table[stack[-1]][rule.origin.name][1])
    return False


@cache
def _terminals() -> dict[str, tuple[int, str]]:
    """The priority and pattern of each, in the order to try them."""
    ordered = sorted(lalr_parser().terminals, key=lambda each: (-each.priority, -each.pattern.max_width))
    return {each.name: (each.priority, each.pattern.to_regexp()) for each in ordered}


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(_terminals()[name][1])


def _keywords(expected: Container[str]) -> Iterable[str]:
    return (name for name, (priority, _) in _terminals().items() if priority and name in expected)


@cache
def _scanner() -> re.Pattern[str]:
    plain = (f"(?P<{name}>{pattern})" for name, (priority, pattern) in _terminals().items() if not priority)
    return re.compile("|".join([*plain, "."]))


@cache
def _opener() -> re.Pattern[str]:
    first = _keywords(automaton("start").choices())  # type: ignore[no-untyped-call]
    return re.compile(rf"\n[ \t]*+(?:{'|'.join(_terminals()[name][1] for name in first)})")
