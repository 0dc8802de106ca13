"""Half-typed text never raises. DECIDSL_TEST_SEEDS draws more."""

import os
import random
import re
from contextlib import suppress

import pytest
from lsprotocol.types import Position

from decidsl.apps.editor import checks, worker
from decidsl.apps.editor.completion import completions
from decidsl.apps.editor.document import analysed
from decidsl.apps.editor.highlighting import highlights
from decidsl.apps.editor.hover import hover
from decidsl.apps.editor.outline import outline
from decidsl.apps.editor.positions import Positions
from decidsl.apps.editor.rename import Refused, rename
from decidsl.apps.editor.reparse import reparse
from decidsl.apps.editor.symbols import Role, definitions, mention_at, mentions
from decidsl.base.diagnostics import SpecError
from decidsl.language.syntax import lexer
from decidsl.language.syntax.parser import parse_as_written
from tests.editor.texts import SPECS

SEEDS = int(os.environ.get("DECIDSL_TEST_SEEDS", "2"))
TEXTS = [path.read_text(encoding="utf-8") for path in sorted(SPECS.glob("*.dec"))]
PIECES = [*'(){}"#|~:,=<-.\n\r\t\0\f`', "..", "😀", "e\u0301", "\ufeff", "\u2028", "\ud800", "1e999", '""']
PIECES += [f" {word} " for words in lexer.keywords().values() for word in words]


def edited(text, draw):
    """The text after a few slips, and where the last one is."""
    for _ in range(draw.randint(1, 3)):
        at = draw.choice([match.start() for match in re.finditer(r"(?m)#.*|\b|\W|$", text)])
        line_end = (text + "\n").index("\n", at)
        piece = draw.choice([draw.choice(PIECES), "", draw.choice(re.findall(r"\w+|$", draw.choice(TEXTS)))])
        text = text[:at] + piece + text[draw.choice([at, at + 1, at + 4, line_end, line_end, len(text)]) :]
    return text, at + len(piece)


def use_every_feature(text, offset, folder=SPECS):
    document = analysed(text, folder)
    source = document.source.text
    offset = min(offset, len(source))
    problems = checks.quick_problems(document)
    spans = [problem.span for problem in problems]
    typed, _ = completions(document, offset)
    assert typed.start <= offset <= typed.end and "\n" not in source[typed.start : typed.end]
    if found := hover(document, offset):
        spans.append(found[0])
    if mention := mention_at(document, offset):
        spans += definitions(document, mention)
    with suppress(Refused):
        spans += [edit.span for edit in rename(document, offset, "new")]
    for entry in outline(document):
        assert entry.name.strip()
        assert entry.span.start <= entry.name_span.start <= entry.name_span.end <= entry.span.end
    end = 0
    for span, _ in highlights(document):
        assert end <= span.start < span.end and "\n" not in source[span.start : span.end]
        end = span.end
    assert all(0 <= span.start <= span.end <= len(source) for span in spans)
    return document


@pytest.mark.parametrize("seed", range(SEEDS))
def test_half_typed_specs(seed):
    draw = random.Random(seed)
    for text in TEXTS:
        changed, offset = edited(text, draw)
        document = use_every_feature(changed, offset)
        if (lowered := worker.diagnostics(changed)) is not None and document.errors:
            assert checks.located(document, lowered)


def tree(parser, text):
    try:
        return repr(parser(lexer.normalised("", text)))
    except SpecError as caught:
        return str(caught)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_change_is_parsed_as_the_whole_text_is(seed):
    draw = random.Random(seed)
    text = draw.choice(TEXTS)
    for changed in text, "\n" + text, *(edited(text, draw)[0] for _ in range(10)):
        assert tree(reparse, changed) == tree(parse_as_written, changed)


def test_the_shipped_specs_have_no_problem_and_each_word_has_a_meaning():
    for document in (analysed(text, SPECS) for text in TEXTS):
        assert checks.quick_problems(document) == []
        words = (each for each in mentions(document) if each.role is not Role.TITLE)
        assert [each.text for each in words if not hover(document, each.span.start)] == []


@pytest.mark.parametrize(("encoding", "codec", "size"), [("utf-8", "utf-8", 1), ("utf-16", "utf-16-le", 2)])
def test_positions_count_the_editors_own_text(encoding, codec, size):
    lines = ["\ufeffa # 😀 b", "e\u0301\u2028\f 😀 c \u1112\u1161\u11ab d", "", "f"]
    text = f"{lines[0]}\r\n{lines[1]}\r{lines[2]}\r\n{lines[3]}"
    source = analysed(text, None).source.text
    positions = Positions(text, source, encoding)
    for row, letter in (0, "a"), (0, "b"), (1, "c"), (1, "d"), (3, "f"):
        position = Position(row, len(lines[row].partition(letter)[0].encode(codec)) // size)
        assert positions.position(source.index(letter)) == position
        assert positions.offset(position) == source.index(letter)
    assert positions.offset(Position(0, 99)) == source.index("\n")
    assert positions.offset(Position(9, 0)) == len(source)
