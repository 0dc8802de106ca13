"""A form with its cut-offs filled in, in sentences."""

import math
from collections.abc import Iterator
from fractions import Fraction

from decidsl.base import numerals
from decidsl.model.axes import MISSING
from decidsl.model.forms import (
    FALSE,
    TRUE,
    Condition,
    OneOf,
    Test,
    Value,
    decisions_of,
    rewritten,
    rule_line,
    value_text,
)
from decidsl.model.spaces import CutOffRange, Form
from decidsl.model.task import Task

_LONGEST = 20  # characters; a longer end is rounded inward
_DIGITS = 6


def form_sentences(task: Task, form: Form) -> Iterator[str]:
    assert form.fitted
    yield "The rule is:"
    yield f"  subject to {task.decisions.name} = {form.line()}"
    if ranges := form.fitted.ranges:
        held = "With the other cut-offs held, no" if ranges[1:] else "No"
        noun = "observation that can occur" if task.provenance.cases_by_point is None else "case"
        yield f"{held} {noun} changes its decision while:"
        yield from (f"  {each.name} is {_range_text(each)}" for each in ranges)
    for name in (axis.name for axis in task.observations if axis.missing is not None):
        yield _where_missing(task, form, name)


def _range_text(found: CutOffRange) -> str:
    if found.low == found.high:
        return f"just {value_text(found.value)}"
    low, high = _end(found.low, found.value, numerals.UP), _end(found.high, found.value, numerals.DOWN)
    ends = [f"{'above' if found.above_low else 'at least'} {low}"] * (found.low != -math.inf)
    ends += [f"at most {high}"] * (found.high != math.inf)
    return " and ".join(ends) or "anything"


def _end(end: Value, value: Value, rounding: str) -> str:
    if isinstance(end, Fraction) and len(value_text(end)) > _LONGEST:
        digits = numerals.apart(end, value, _DIGITS) + 1 if isinstance(value, Fraction) else _DIGITS
        end = numerals.rounded(end, digits, rounding)
    return value_text(end)


def _where_missing(task: Task, form: Form, name: str) -> str:
    def at_missing(test: Test) -> Condition:
        if test.axis != name:
            return test
        return TRUE if isinstance(test, OneOf) and MISSING in test.labels else FALSE

    rest = rewritten(form.rule, at_missing)
    opening = f"A missing {name} is neither below nor above a cut-off, so there"
    if len(decisions := decisions_of(rest)) == 1:
        return f"{opening} the decision is {task.decisions.labels[min(decisions)]}."
    return f"{opening} the rule is `{rule_line(rest, task.decisions.labels)}`."
