"""A distribution typed as a list of numbers, as on a lecture slide, and the table to write in its place."""

import re

from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.data.families import FAMILIES

_GIVEN = r"(?:\|\s*(?P<given>[^()~]+?)\s*)?"
_AS_EQUATION = re.compile(rf"(?:table |counts )?[pP]\(\s*(?P<axis>\w+)\s*{_GIVEN}\)\s*[=:]\s*(?P<list>.*)")
_AS_CALL = re.compile(
    rf"(?P<axis>\w+)\s*{_GIVEN}~\s*(?i:categorical|cat|discrete|multinomial|multinoulli|table)\s*(?P<list>\(.*)"
)
_NUMBER = re.compile(r"(?<![\w.])(?:[0-9]+/[0-9]+|[0-9]*\.?[0-9]+(?:e-?[0-9]+)?%?)(?![\w.])")
_LABEL = re.compile(r'"[^"]*"|[^,\s]+')
_MOST_LABELS = 40


def table_in_place_of(statement: Span) -> SpecError | None:
    """The error for such a list, or else None. It goes by the text, which may not parse."""
    text = statement.text
    found = _AS_CALL.fullmatch(text) or _AS_EQUATION.fullmatch(text)
    if not found or (
        found.re is _AS_EQUATION
        and not re.fullmatch(r"(?i:[a-z]*)[\[({]?[0-9.%/e\s,;-]+[\])}]?", found["list"])
    ):
        return None
    if found["list"].partition("(")[0].strip().lower() in FAMILIES:
        return None
    numbers = _NUMBER.findall(found["list"])[:_MOST_LABELS]
    if found.re is _AS_EQUATION and len(numbers) < 2:
        return None
    axis, given = found["axis"], found["given"]
    name = rf"\s+{axis}\b" + (r"|\s*:" if axis == "x" else "")
    if not given and re.search(rf"(?m)^\s*observations(?:{name})", statement.source.text):
        given = "STATE"  # or it would tell nothing of the state
    labels = _labels_of(axis, statement.source.text) or [f"LABEL{i}" for i in range(1, len(numbers) + 1)]
    hint = "write it as a table, with the labels above the numbers:"
    if len(numbers) != len(labels):
        hint = f"write it as a table, with a probability for each label of `{axis}`:"
        numbers = ["..."] * len(labels)
    widths = [max(len(label), len(number)) for label, number in zip(labels, numbers, strict=True)]
    rows = ("  " + "  ".join(map(str.ljust, cells, widths)).rstrip() for cells in (labels, numbers))
    head = f"table p({axis}{f' | {given}' if given else ''}) {{"
    return error(
        statement, "a list of probabilities does not say which label has which", hint, [head, *rows, "}"]
    )


def _labels_of(axis: str, spec: str) -> list[str]:
    """An axis's labels, as far as its line lists them, or counts them out as `1..4` does."""
    for kind, default in ("states", "k"), ("interventions", "z"), ("observations", "x"):
        name = rf"\s+{axis}\s*" + (r"|\s*" if axis == default else "")
        if line := re.search(rf"(?m)^\s*{kind}(?:{name}):([^#\n]*)", spec):
            labels: list[str] = []
            for item in _LABEL.findall(line[1]):
                ends = re.fullmatch(r"([0-9]{1,2})\.\.([0-9]{1,2})", item)
                labels += map(str, range(int(ends[1]), int(ends[2]) + 1)) if ends else [item]
            is_plain = not {"bins", "step", "continuous"}.intersection(labels)
            return labels if is_plain and len(labels) <= _MOST_LABELS else []
    return []
