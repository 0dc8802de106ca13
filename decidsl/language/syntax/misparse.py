"""Says in the user's terms why a statement does not parse."""

import re

from decidsl.base.diagnostics import Span, SpecError, did_you_mean, error, listed
from decidsl.data.families import FAMILIES
from decidsl.language.syntax.listed_probabilities import table_in_place_of

STATEMENTS = (
    *("states", "interventions", "observations", "decisions", "table", "counts", "samples", "prior"),
    *("param", "let", "minimize", "maximize", "then", "subject to", "report", "randomized", "otherwise"),
    *("never", "always", "repeat", "optional"),
)
_WORDS = {
    "SENSE": ("minimize", "maximize"),
    "DIRECTION": ("increasing", "decreasing"),
    "THEN": ("then",),
    "_FOR": ("for all",),
    "_AT": ("at most",),
    "_UP": ("up to",),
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
_FAMILY = "write it like `x | sick ~ normal(3, 1)` or `x ~ binomial(10, if k = a then 0.2 else 0.5)`"
_PRIOR = "write each label and then its probability, as in `prior: a 0.3, b 0.7`"
_QUANTIFIER = "write it like `max over k, z of error`"
_REPEAT = (
    "write `repeat x 20 times`, `repeat x up to 29 times`, `repeat x up to 29 times in 2 batches`, "
    "`repeat x up to 29 times in 2 fixed batches` or `repeat x in batches of 10, 19`"
)
_AXIS = r"^(states|interventions|observations|decisions)\b"
_COMPARED = r"^subject to.*[<>≤≥=].*"
# Lines that lack their first word, or have one from a textbook.
_OPENINGS = (
    (r"//|/\*|--|%", "start a comment with `#`"),
    (r"(?i)s\.t\.|(st|such that|constraints?)\b", "start each limit with `subject to`"),
    (r"(?i)minimax\b", "write `minimize max over k of error`"),
    (r"(?i)(hypothes[ei]s|class(es)?)\b", "list them after `states:`"),
    (r"(?i)actions?\b", "list them after `decisions:`"),
    (r"[^~]*~", _FAMILY),
    (rf"[pP]\(.*\) *= *(?i:{'|'.join(FAMILIES)}) *\(", _FAMILY),
    (r"\w+\(.*\) *\{", "start a table with `table`"),
    (r"[pP]\([^|]*\) *=", _PRIOR),
    (
        r"[pP]\(.*\|.*\) *=",
        "give all the probabilities in one `table p(x | k) { ... }`, with a row for each state",
    ),
    (r"\w+ *= *[-./0-9e]+ *(%|ppm)? *$", "name a number with `param NAME = ...`"),
    (r"\w+ *=", "name an expression with `let NAME = ...`"),
    (r"(\w+\(|error\b|undecided\b|risk\b|[0-9]).*[<>≤≥]", "start each limit with `subject to`"),
)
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
    (r"", r"//", "start a comment with `#`"),
    (r"/", r"/", "start a comment with `#`"),
    (r"", r"\[", "write round brackets"),
    (r"^repeat\b.*", r"", _REPEAT),
    (r"^optional\b.*", r"", "write it like `optional echo, xray` or `optional biopsy after scan`"),
    (r"\bstep\b[^,]*", r"continuous\b", "a range has a `step` or is `continuous`, not both"),
    (r"^prior.*", r"[=:,]|$", _PRIOR),
    (r"[0-9]", r",[0-9]", "write numbers with a decimal point and no separators, as in 1234.5"),
    (r"[0-9],[0-9]+", r"", "write numbers with a decimal point and no separators, as in 1234.5"),
    (
        r"\bfor all [\w, ]+",
        r"[<>≤≥]|!?=",
        "put the condition after `where`, as in `for all p where p <= 0.3`",
    ),
    (r"[<>≤≥].*", r"[<>≤≥]", "write one comparison at a time"),
    (r"[-+*/^] *", r"if\b", "put the `if` in brackets"),
    (r"[-+*/^] *if +", r"", "put the `if` in brackets"),
    (_AXIS + r"[^:]*=[^:]*", r",|\.\.|\{", "write it like `states: a, b` or `states NAME: a, b`"),
    (_AXIS + r"[^:]*=[^:]* ", r"bins\b", "put `:` before `bins`"),
    (r"^subject to.*\bif\b.*", r"\?", "write a cut-off as `?` and a name, as in `x < ?a`"),
    (r"^subject to +\w+ *= *if\b.*", r"$", "write it like `subject to d = if x < ?a then low else high`"),
    (_AXIS + r".*[0-9],? *(\.\.)?", r"\.|…|to +-?[0-9]", "write a range like `0..10`"),
    (_AXIS + r"[^:]*(: *)?", r"[=,{]", "write it like `states: a, b` or `states NAME: a, b`"),
    (_AXIS + r".*, *(\n\s*)+\w+ *", r"[\w:(]", "if a statement starts on this line, remove the comma above"),
    (_AXIS + r".*\.\..*", r"con\w+", "did you mean `continuous`?"),
    (_AXIS + r".*:.*\w +", r"\w", 'add a comma, or quote: "two words"'),
    (_AXIS + r".*:.*", r"[?!<>]", 'quote a label that is not a word or a number, as in "?"'),
    (r"^(minimize|maximize|subject to|report) *", r":", "leave out the colon, and go on in the same line"),
    (r"^(minimize|maximize) .*", r"subject\b|s\.t\.", "start a new line with `subject to`"),
    (r"^subject to +for +", r"all", "put `for all` at the end, as in `subject to error <= 5% for all k`"),
    (r"\bfor +", r"(each|every|any)\b", "write `for all`"),
    (r"^subject to +\w+ +has\b.*", r"", "write it like `subject to d has at most 2 cuts in x, y`"),
    (_COMPARED, r",|and\b", "give each limit its own `subject to` line"),
    (r"\b(max|min|sum)(_\w+| over [\w, ]+)? *", r"[\w:]", _QUANTIFIER),
    (r"\w *", r"not +in\b", "put `not` first, as in `not k in d`"),
    (r"\bdecide *", r"=", "write `decide LABEL`, with no `=`"),
    (r"\(.*", r"given\b", "write `|` before a condition"),
    (r"\b(error|undecided|risk) *", r"\|", "put the condition in brackets, as in `error(sick)`"),
    (r"~.*", r"(if|when|for|given)\b|\|", _FAMILY),
    (r"^(?!prior).*[-+*/(=e] *[0-9.]+ *", r"\(|(error|undecided|risk|[PE])\b", "to multiply, write `*`"),
)


def misparse(statement: Span, at: int, accepted: set[str], rule: str) -> SpecError:
    """The error at offset `at` in a statement. `accepted` are the terminals that could stand there."""
    if instead := table_in_place_of(statement):
        return instead
    text = statement.source.text[statement.start : statement.end]
    word = re.match(r"[0-9]+\.[0-9]+|\w+|\S|", text[at : at + 80])
    found = word[0] if word else ""
    span = Span(statement.source, statement.start + at, statement.start + at + len(found))
    before, after = text[max(0, at - 200) : at], text[at : at + 200].partition("\n")[0]
    habit = next(
        (hint for left, right, hint in _HABITS if re.search(f"{left}$", before) and re.match(right, after)),
        None,
    )
    if at == 0 and rule == "start":
        opening = next((hint for pattern, hint in _OPENINGS if re.match(pattern, after)), None)
        start = opening or habit or did_you_mean(found, STATEMENTS) or _starts(found)
        return error(span, f"a statement cannot start with `{found}`", start)
    words = _words(accepted)
    hint = habit or (did_you_mean(found, words) if found.isidentifier() else None)
    expected = _expected(accepted, words)
    return error(
        span, f"expected {expected}, but " + (f"found `{found}`" if found else "the line ends"), hint
    )


def _starts(found: str) -> str:
    if found in ("and", "or", "else", "+", "-", "*", "/", "{"):
        return f"to go on from the line above, end that line with `{found}`"
    return f"statements start with {listed([f'`{word}`' for word in STATEMENTS], 20, 'or')}"


def _words(accepted: set[str]) -> list[str]:
    keywords = {name: (name[1:].lower(),) for name in accepted if re.fullmatch("_[A-Z]+", name)}
    return sorted({word for name in accepted for word in (keywords | _WORDS).get(name, ())})


def _expected(accepted: set[str], words: list[str]) -> str:
    if "NUMBER" in accepted:
        return "an expression" if "LPAR" in accepted else "a label"
    if "TIMES" in accepted:  # an operand has just ended, and what could extend it is seldom what is lacking
        optional = {"(", "over", "in", "and", "or", ":", "increasing", "decreasing", "follows", "has"}
        optional |= {"of"} if "$END" in accepted else set()
        words = [word for word in words if word not in optional]
        if len(set(words) - {"=", "<=", ">="}) > 0 or "$END" in accepted:
            words = [word for word in words if word not in ("=", "<=", ">=")]
    kinds = {"WORD": "a name", "TEXT": "quoted text", "TIMES": "an operator", "$END": "the end of the line"}
    choices = [f"`{word}`" for word in words] + [kinds[k] for k in kinds if k in accepted]
    return listed(choices, 9, "or") or "something else"
