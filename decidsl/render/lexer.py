"""Highlights .dec files, for Pygments."""

from typing import Any, ClassVar

from pygments.lexer import RegexLexer, bygroups, default, include, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

# A word of the language is free to be a label or a name elsewhere, as in `observations weight`.
AXES = ("states", "interventions", "observations", "decisions")
TABLES = ("table", "counts")
OPENERS = ("prior", "param", "let", "minimize", "maximize", "subject", "report", "randomized", "otherwise")
INNER = (
    *("all", "and", "as", "bins", "confidence", "decide", "decreasing", "else", "for", "from", "if", "in"),
    *("increasing", "not", "of", "or", "over", "step", "then", "to", "where", "with"),
)
SAMPLES = ("samples", "weight", "missing")

_WORD = r"[^\W\d][^\x00-/:-@\[\\\]^`{-\xa0×÷\u2000-\u200b\u2010-\u202f−≤≥≠\u3000]*"
_START = r"^([ \t]*)"
_groups: Any = bygroups  # which has no types


def _one_of(choices: tuple[str, ...]) -> str:
    return rf"({'|'.join(choices)})\b"


class DecLexer(RegexLexer):
    name = "decidsl"
    aliases: ClassVar[list[str]] = ["dec", "decidsl"]
    filenames: ClassVar[list[str]] = ["*.dec"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (rf"{_START}({_WORD})(?=\s*~)", _groups(Whitespace, Name)),
            (_START + _one_of(TABLES), _groups(Whitespace, Keyword.Declaration), "table"),
            (_START + _one_of(SAMPLES[:1]), _groups(Whitespace, Keyword.Declaration), "samples"),
            (_START + _one_of(AXES + OPENERS), _groups(Whitespace, Keyword.Declaration)),
            (r"(then)([ \t]+)(minimize|maximize)\b", _groups(Keyword, Whitespace, Keyword.Declaration)),
            (r"(?<=subject )to\b", Keyword.Declaration),
            include("expression"),
        ],
        "expression": [
            (words(INNER, suffix=r"\b"), Keyword),
            (rf"{_WORD}(?=\(|[ \t]+over\b)", Name.Function),
            include("plain"),
        ],
        "table": [
            (r"\{", Punctuation, ("#pop", "rows")),
            (r"from\b", Keyword, "#pop"),
            (rf"{_WORD}(?=\()", Name.Function),
            include("plain"),
        ],
        "rows": [(r"\}", Punctuation, "#pop"), include("plain"), (r".", Name)],
        "samples": [
            (r"from\b", Keyword, ("#pop", "columns")),
            (rf"{_WORD}(?=\()", Name.Function),
            include("plain"),
        ],
        "columns": [
            (r"(weight)([ \t]+)(\w*)", _groups(Keyword, Whitespace, Name)),
            (r"missing\b", Keyword),
            (r'"[^"\n]*"', String),
            (r"[ \t]+", Whitespace),
            default("#pop"),
        ],
        "plain": [
            (r"\n|[^\S\n]+", Whitespace),
            (r"#.*", Comment.Single),
            (r'"[^"\n]*"', String),
            (r"\.\.", Operator),
            (r"(\d+(\.\d+)?|\.\d+)([eE][-+]?\d+)?([^\S\n]*(%|ppm\b))?", Number),
            (_WORD, Name),
            (r"[-+*/^<>=|~−×≤≥≠]|!=", Operator),
            (r"[(){},:]", Punctuation),
        ],
    }
