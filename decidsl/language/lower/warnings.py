"""What is legal in a spec, and seldom meant."""

import re
from collections.abc import Iterator, Sequence
from fractions import Fraction

from decidsl import numerals
from decidsl.diagnostics import Diagnostic, diagnostic
from decidsl.language.lower.probability import Probabilities
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import name_of, noun
from decidsl.language.syntax import tree as s

_PLACES = re.compile(r"[-−]?\s*[0-9]*(?:\.([0-9]+))?\s*(%?)")


def steps_of_one(lines: Sequence[s.Node], evaluator: Evaluator) -> Iterator[Diagnostic]:
    """A range counts in ones, however its ends are written. That is what `0.5..9.5` is meant to do."""
    for line in s.of_type(lines, s.AxisLine):
        for item in s.of_type(line.items or (), s.Range):
            if item.step or not (places := max(_places(item.first), _places(item.last))):
                continue
            first, last = evaluator.number(item.first), evaluator.number(item.last)
            count = int(last - first) + 1
            if count == 1 or (count > 2 and first.denominator == 2):
                continue
            low, second, high = map(numerals.exact, (first, first + 1, last))
            things = "edges" if line.binned else "labels"
            which = (
                f"two {things} {low} and {high}"
                if count == 2
                else f"{count:,} {things} {low}, {second} and so on"
            )
            text, step = item.span.text, numerals.exact(Fraction(1, 10**places))
            hint = f"write `{text} step {step}`, or `{text} step 1` if that is meant"
            yield diagnostic(item.span, "warning", f"a range counts in ones, so this is the {which}", hint)


def _places(end: s.Node) -> int:
    written = _PLACES.fullmatch(end.span.text)
    return len(written[1] or "") + 2 * bool(written[2]) if written else 0


def unused(probabilities: Probabilities) -> Iterator[Diagnostic]:
    names = probabilities.network.names
    for name, line in names.defined.items():
        if name not in names.used and not isinstance(line, s.AxisLine):
            message = f"`{name}` is {noun(line)} that is never used"
            yield diagnostic(name_of(line).span, "warning", message, "use it, or remove it")
    for each in probabilities.network.distributions:
        if each not in probabilities.used:
            message = f"the distribution of {names.listed(sorted(each.left))} is never used"
            yield diagnostic(each.span, "warning", message, "use it, or remove it")
