"""Checks what may be done with a continuous axis of states or interventions."""

from collections.abc import Iterable, Sequence

from decidsl.base import numerals
from decidsl.base.diagnostics import error
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s

MOST_IN_A_QUANTIFIER = 2  # a quantity is proven over intervals, or over boxes in a plane
_STEPS = 20  # of the grid that an error suggests


def check_declaration(line: s.AxisLine, names: Names) -> None:
    for interval in s.of_type(line.items or (), s.Interval):
        if line.kind == "observations":
            hint = f"write `observations {line.name.text}: continuous`, and a distribution with a density"
            raise error(interval.span, "a continuous observation has no range", hint)
        if line.kind == "decisions" or line.binned:
            what = "the edges of bins" if line.binned else "decisions"
            raise error(interval.span, f"{what} cannot be continuous", _grid(interval))
        lines = s.of_type(list(names.defined.values()), s.AxisLine)
        if line.kind == "states" and not names.doubtful and all(line.kind != "decisions" for line in lines):
            hint = "add a line such as `decisions: accept, reject` or `decisions: 0..1 step 0.05`"
            raise error(interval.span, "with continuous states, the decisions must be listed", hint)


def check_discrete(words: Iterable[s.Atom], what: str, names: Names) -> None:
    """Refuses a continuous axis among these words. `what` says what it rules out."""
    for word in words:
        if isinstance(word, s.Word) and (intervals := names.intervals(word.text)):
            raise error(word.span, f"`{word.text}` is continuous, so {what}", _grid(intervals[0]))


def check_count(words: Sequence[s.Word], names: Names) -> None:
    continuous = [word for word in words if names.intervals(word.text)]
    for word in continuous[MOST_IN_A_QUANTIFIER:]:
        message = f"at most {MOST_IN_A_QUANTIFIER} continuous axes can be ranged over at once"
        raise error(word.span, message, _grid(names.intervals(word.text)[0]))


def _grid(interval: s.Interval) -> str:
    low, high = interval.low, interval.high
    first, last = numerals.parse(low.span.text), numerals.parse(high.span.text)
    step = "STEP" if first is None or last is None else numerals.exact((last - first) / _STEPS)
    return f"use a grid instead, as in `{low.span.text}..{high.span.text} step {step}`"
