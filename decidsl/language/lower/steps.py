"""The numbers that `FIRST..LAST step STEP` stands for."""

import math
import re
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.base.ceilings import Ceiling
from decidsl.base.diagnostics import error
from decidsl.language.syntax import tree as s
from decidsl.model.rationals import Rationals, bits, check_size, fit

_PLACES = re.compile(r"[-−]?\s*[0-9]*(?:\.([0-9]+))?\s*(%?)")


def numbers_of(
    item: s.Node, number: Callable[[s.Node], Fraction], ceiling: Ceiling, before: int
) -> Rationals:
    """The numbers that one item of a list stands for, after `before` others."""
    if not isinstance(item, s.Range):
        return Rationals.of([number(item)], item.span)
    first, last = number(item.first), number(item.last)
    step = number(item.step) if item.step else Fraction(1)
    if not step:
        raise error(item.span, "the step of this range is 0")
    steps = (last - first) / step
    if steps < 0:
        hint = "swap its ends, or change the sign of its `step`"
        raise error(item.span, f"steps of {shown(step)} lead away from {shown(last)}", hint)
    if steps.denominator != 1:
        before_end = first + math.floor(steps) * step
        hint = f"end it at {shown(before_end)} or {shown(before_end + step)}, or change its `step`"
        raise error(item.span, f"steps of {shown(step)} from {shown(first)} miss {shown(last)}", hint)
    if not item.step:
        _check_steps_of_one(item, first, steps.numerator)
    ceiling.check(before + steps.numerator + 1, item.span)
    ends = Rationals.of([first, last, step], item.span)
    check_size(bits(ends.numerators) + ends.denominator.bit_length(), steps.numerator, item.span)
    start, _, stride = tops = fit(ends.numerators, 2)
    return Rationals(np.arange(steps.numerator + 1).astype(tops.dtype) * stride + start, ends.denominator)


def _check_steps_of_one(item: s.Range, first: Fraction, steps: int) -> None:
    """Ends such as `0.0..1.0` suggest a finer step. `0.5..9.5` is the usual way to cut between counts."""
    places = max(_places(item.first), _places(item.last))
    if places and steps and not (steps > 1 and first.denominator == 2):
        text = item.span.text
        finer = numerals.exact(Fraction(1, 10**places))
        message = f"`{text}` could count in ones, or in steps of {finer}"
        raise error(item.span, message, f"write `{text} step 1` or `{text} step {finer}`")


def _places(end: s.Node) -> int:
    written = _PLACES.fullmatch(end.span.text)
    return len(written[1] or "") + 2 * bool(written[2]) if written else 0


def shown(number: Fraction) -> str:
    exact = numerals.exact(number)
    return exact if len(exact) < 30 else numerals.figure(number)
