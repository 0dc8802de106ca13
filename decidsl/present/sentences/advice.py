"""The lines that are suggested, with what each was found to give."""

from collections.abc import Iterator
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.explain.advice import Alternative
from decidsl.explain.reasons import Explanation
from decidsl.explain.rules import Constant, Scores
from decidsl.explain.spaces.base import Restriction
from decidsl.model.answer import Answer
from decidsl.model.expression import value_of
from decidsl.model.order import Trend
from decidsl.model.task import Task
from decidsl.present.sentences.rules import rule_sentences
from decidsl.present.sentences.spaces import words
from decidsl.present.sentences.wording import FINE_DIGITS, number

_MOST_DIGITS = 10  # that are spent on telling the two values apart


def advice_sentences(task: Task, answer: Answer, explanation: Explanation) -> Iterator[str]:
    advice = explanation.advice
    rule = explanation.rule
    notes = explanation.notes
    if advice.usable:
        is_ragged = not rule or len(rule.exceptions) or (notes and notes.zigzags)
        aim = "with no exception or island" if is_ragged else "that one formula states in full"
        yield from _usable(task, answer, advice.usable, aim)
    elif advice.tried:
        lines = listed([f"`{line_for(task, shape)}`" for shape in advice.tried], joint="or")
        ending = "keeps the limits" if advice.refuted else "that keeps the limits was found"
        yield f"With {lines}, which would leave no exception, no rule {ending}."
    if (other := advice.reversed) and isinstance(trend := other.restriction, Trend):
        reached = f"would reach {_values(task, answer, other)[0]}" if answer.rates else "can keep the limits"
        line = line_for(task, trend)
        yield f"The order on line {trend.span.line} may point the wrong way: `{line}` {reached}."
    if answer.promise and (advice.usable or advice.reversed):
        yield "That is on the cases fitted, within the tightened limits. It carries no guarantee."


def line_for(task: Task, restriction: Restriction) -> str:
    return f"subject to {words(task, restriction).statement}"


def value_in(other: Alternative) -> Fraction:
    assert other.answer.rates is not None
    return value_of(other.task.objectives[0].quantity.expression, other.answer.rates)


def _usable(task: Task, answer: Answer, other: Alternative, aim: str) -> Iterator[str]:
    reached, price = _values(task, answer, other)
    if other.answer.status != "optimal":
        price += ", after a short search; a full one may do better"
    if other.rule and isinstance(other.rule.form, Constant):
        label = task.decisions.labels[other.rule.form.choice]
        yield f"The best rule found with no exception always decides {label}, and reaches {reached}{price}."
        return
    line = line_for(task, other.restriction)
    yield f"For a rule {aim}, add `{line}`. It reaches {reached}{price}."
    assert other.answer.strategy is not None
    # A second table of weights would be too much to read.
    if other.rule and not isinstance(other.rule.form, Scores):
        yield from rule_sentences(other.task, other.answer.strategy, other.rule, forced=False)


def _values(task: Task, answer: Answer, other: Alternative) -> tuple[str, str]:
    """The other value, and how it compares with the answer's."""
    value = value_in(other)
    objective = task.objectives[0]
    if answer.rates is None:
        return number(value, FINE_DIGITS), ""
    solved_value = value_of(objective.quantity.expression, answer.rates)
    loss = objective.sign * (value - solved_value)
    digits = min(numerals.apart(value, solved_value, FINE_DIGITS), _MOST_DIGITS)
    price = f", which is {number(abs(loss), 2)} {'worse' if loss > 0 else 'better'}" if loss else " too"
    return number(value, digits), price
