"""Says in the user's terms why a statement does not parse."""

import re

from lark import UnexpectedInput

from decidsl.diagnostics import Span, SpecError, did_you_mean, error, listed

STATEMENTS = (
    *("states", "interventions", "observations", "decisions", "table", "counts", "samples", "prior"),
    *("param", "let", "minimize", "maximize", "then", "subject to", "report", "randomized", "otherwise"),
)
_WORDS = {
    "SENSE": ("minimize", "maximize"),
    "DIRECTION": ("increasing", "decreasing"),
    "THEN": ("then",),
    "_FOR": ("for all",),
    "_WITH": ("with confidence",),
    "COLON": (":",),
    "COMMA": (",",),
    "LPAR": ("(",),
    "RPAR": (")",),
    "VBAR": ("|",),
    "LBRACE": ("{",),
    "RBRACE": ("}",),
    "BODY": ("{",),
    "EQUAL": ("=",),
    "TILDE": ("~",),
    "ORDER": ("<=", ">="),
}
# What people type from habit, found by the text just before the fault and the text from it on.
_HABITS = (
    (r"", r"[“”„‘’'`]", 'quote with plain double quotes: "..."'),
    (r"", r'"[^"]*$', 'close the quote with `"` on the same line'),
    (r"", r"[–—]", "write a minus as `-`"),
    (r"=", r"=", "write `=` once"),
    (r"\*", r"\*", "write a power with `^`"),
    (r"=", r"[<>]", "write `<=` or `>=`"),
    (r"", r"&", "write `and`"),
    (r"", r";", "put each statement on its own line, and part a list with commas"),
    (r"[0-9]", r",[0-9]", "write numbers with a decimal point and no separators, as in 1234.5"),
    (r"[0-9],[0-9]+", r"", "write numbers with a decimal point and no separators, as in 1234.5"),
    (r"[<>≤≥].*", r"[<>≤≥]", "write one comparison at a time"),
    (r"[-+*/^] *", r"if\b", "put the `if` in brackets"),
    (r"[-+*/^] *if +", r"", "put the `if` in brackets"),
    (r"^(states|interventions|observations|decisions).*:.*\w +", r"\w", 'add a comma, or quote: "two words"'),
    (r"^prior.*", r"[=:]", "write each label and then its probability, as in `prior: a 0.3, b 0.7`"),
)


def misparse(statement: Span, caught: UnexpectedInput, rule: str) -> SpecError:
    text = statement.source.text[statement.start : statement.end]
    token = getattr(caught, "token", None)
    at = len(text) if token is not None and token.type == "$END" else caught.pos_in_stream or 0
    word = re.match(r"[0-9]+\.[0-9]+|\w+|\S|", text[at : at + 80])
    found = word[0] if word else ""
    span = Span(statement.source, statement.start + at, statement.start + at + len(found))
    before, after = text[max(0, at - 200) : at], text[at : at + 200].partition("\n")[0]
    habit = next(
        (hint for left, right, hint in _HABITS if re.search(f"{left}$", before) and re.match(right, after)),
        None,
    )
    if at == 0 and rule == "start":
        start = habit or did_you_mean(found, STATEMENTS) or _starts(found)
        return error(span, f"a statement cannot start with `{found}`", start)
    accepted = set(caught.interactive_parser.accepts())  # type: ignore[no-untyped-call]
    words = _words(accepted)
    hint = habit or (did_you_mean(found, words) if found.isidentifier() else None)
    expected = _expected(accepted, words)
    return error(
        span, f"expected {expected}, but " + (f"found `{found}`" if found else "the line ends"), hint
    )


def _starts(found: str) -> str:
    if found in ("and", "or", "+", "-", "*", "/", "{"):
        return f"to go on from the line above, end that line with `{found}`"
    return f"statements start with {listed([f'`{word}`' for word in STATEMENTS], 20, 'or')}"


def _words(accepted: set[str]) -> list[str]:
    keywords = {name: (name[1:].lower(),) for name in accepted if re.fullmatch("_[A-Z]+", name)}
    return sorted({word for name in accepted for word in (keywords | _WORDS).get(name, ())})


def _expected(accepted: set[str], words: list[str]) -> str:
    if "NUMBER" in accepted:
        return "an expression" if "LPAR" in accepted else "a label"
    if "TIMES" in accepted:  # an operand has just ended, and what could extend it is seldom what is lacking
        optional = {"(", "over", "in", "and", "or", ":", "increasing", "decreasing"}
        words = [word for word in words if word not in optional]
        if len(set(words) - {"=", "<=", ">="}) > 0 or "$END" in accepted:
            words = [word for word in words if word not in ("=", "<=", ">=")]
    kinds = {"WORD": "a name", "TEXT": "quoted text", "TIMES": "an operator", "$END": "the end of the line"}
    choices = [f"`{word}`" for word in words] + [kinds[k] for k in kinds if k in accepted]
    return listed(choices, 9, "or") or "something else"
