"""The task in mathematical notation, as HTML. It is read off the compiled task, not the spec's text."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import numpy as np
from markupsafe import Markup

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, printable
from decidsl.base.frozen import frozen
from decidsl.explain.spaces import space_of
from decidsl.model.axes import Axis, case_text
from decidsl.model.expression import Expression, Formula, Maximum
from decidsl.model.plans import Plans, Repeat
from decidsl.model.task import Task
from decidsl.present.sentences.plans import statements
from decidsl.present.sentences.spaces import words
from decidsl.present.sentences.wording import in_full

_MOST_LABELS = 8
_MOST_TERMS = 8
_MOST_PIECES = 6
_MOST_LIMITS = 12
_DEEPEST = 2
_LONGEST_TERM = 70
_UNBROKEN = Markup('<span class="term">{}</span>')
_SIGNS = {"<=": "≤", ">=": "≥", "=": "="}
_SUM = Markup('<span class="sum">∑</span><sub><var>{}</var></sub> ')
_Q = Markup("<var>q</var>(<var>d</var> | <var>x</var>)")


@frozen
class Line:
    lead: str
    formula: Markup
    remark: str = ""


def notation(task: Task) -> list[Line]:
    return [*_sets(task), *(_plan(task.plans) if task.plans else _strategy(task)), *_goals(task)]


def formula(task: Task, expression: Expression, depth: int = 0) -> Markup:
    """An expression as HTML. Long sums and deep parts are cut short, as `let` can make them huge."""
    constant = expression.constant
    rates = [(w, (m, d)) for m, row in expression.weights.items() for d, w in enumerate(row) if w]
    shown = [(weight, _rate(task, *which)) for weight, which in rates[:_MOST_TERMS]] if not task.plans else []
    count = len(rates)
    if task.plans:
        every = [
            term for m, row in expression.weights.items() for term in _of_outcomes(task, task.plans, m, row)
        ]
        constant += sum(weight for weight, symbol in every if not symbol)
        every = [(weight, symbol) for weight, symbol in every if weight and symbol]
        shown = every[:_MOST_TERMS]
        count = len(every)
    parts = [(coefficient, part) for part, coefficient in expression.parts.items()]
    terms = [(constant, Markup())] if constant or expression.is_constant else []
    terms += shown
    terms += [_part(task, coefficient, part, depth) for coefficient, part in parts[:_MOST_PIECES]]
    text = Markup()
    for weight, symbol in terms:
        sign = ("− " if weight < 0 else "+ ") if text else "−" * (weight < 0)
        factor = "" if symbol and abs(weight) == 1 else _number(abs(weight)) + "\u202f" * bool(symbol)
        term = Markup("{}{}{}").format(sign, factor, symbol)
        text += " " * bool(text) + (_UNBROKEN.format(term) if len(symbol) < _LONGEST_TERM else term)
    hidden = count - len(shown) + len(parts[_MOST_PIECES:])
    return text + (f" + … ({counted(hidden, 'more term')})" if hidden else "")


def _sets(task: Task) -> Iterator[Line]:
    for axis in task.provenance.axes:
        yield Line(axis.kind, Markup("<var>{}</var> ∈ {}").format(printable(axis.name), _labels(axis)))


def _strategy(task: Task) -> Iterator[Line]:
    names = _variables(axis.name for axis in task.observations)
    seen = Markup("<var>x</var> = ({})" if len(task.observations) > 1 else "<var>x</var> = {}").format(names)
    values, kind = ("[0, 1]", "randomized") if task.randomized else ("{0, 1}", "a partition")
    choice = Markup("{} ∈ {} with {}{} = 1").format(_Q, values, _SUM.format("d"), _Q)
    yield Line("choose", choice, kind)
    if [axis.name for axis in task.observations] == ["x"]:
        seen = names
    yield Line("for each", seen, "a bin" if task.continuous else counted(task.measures.points, "observation"))
    rate = Markup("<var>R</var>(<var>d</var> | ·) = {}<var>p</var>(<var>x</var> | ·) {}")
    yield Line("where", rate.format(_SUM.format("x"), _Q), "the rate of a decision")


def _plan(plans: Plans) -> Iterator[Line]:
    for keyword, text in statements(plans):
        yield Line(keyword, Markup("{}").format(printable(text)))
    choice = Markup(
        "<var>q</var>(<var>a</var> | <var>s</var>), the probability of each action after what is seen"
    )
    yield Line("choose", choice, "" if plans.is_fixed else counted(plans.size.points, "point"))


def _goals(task: Task) -> Iterator[Line]:
    for stage, objective in enumerate(task.objectives):
        lead = "then " * bool(stage) + ("minimize" if objective.sign > 0 else "maximize")
        yield Line(lead, formula(task, objective.quantity.expression), objective.quantity.title)
    for limit in task.limits[:_MOST_LIMITS]:
        sides = formula(task, limit.quantity.expression), _SIGNS[limit.operator], formula(task, limit.bound)
        yield Line("subject to", Markup(" ").join(sides), limit.quantity.title)
    if hidden := len(task.limits[_MOST_LIMITS:]):
        yield Line("subject to", Markup("… ({})").format(counted(hidden, "more limit")))
    for said in (words(task, restriction) for restriction in space_of(task).restrictions):
        yield Line("subject to", Markup(said.meaning).format(_variables(said.axes)))


def _variables(names: Iterable[str]) -> Markup:
    return Markup(", ").join(Markup("<var>{}</var>").format(printable(name)) for name in names)


def _labels(axis: Axis) -> str:
    if axis.continuous:
        return "ℝ, cut at any edges"
    if axis.ranges:
        ends = ((numerals.exact(low), numerals.exact(high)) for low, high in axis.ranges)
        return " ∪ ".join(f"{{{low}}}" if low == high else f"[{low}, {high}]" for low, high in ends)
    if len(axis) <= _MOST_LABELS:
        return printable(f"{{{', '.join(axis.labels)}}}")
    return printable(f"{{{', '.join([*axis.labels[:3], '…', axis.labels[-1]])}}}, {len(axis):,} labels")


def _of_outcomes(
    task: Task, plans: Plans, measure: int, row: Sequence[Fraction]
) -> list[tuple[Fraction, Markup]]:
    """A plan's weights by outcome, restated as a constant, rates and expected times where they can be."""
    weights = np.array(row, dtype=object).reshape(-1, plans.decisions)
    tallies = plans.tallies[:, :1] if isinstance(plans.form, Repeat) else plans.tallies
    slopes = []
    for times in tallies.T:  # the first tally with more of this axis, and the same without that
        high = int((times > times.min()).argmax())
        low = int(
            ((tallies == tallies[high]).sum(axis=1) - (times == times[high]) == tallies.shape[1] - 1).argmax()
        )
        slopes.append(
            (weights[high, 0] - weights[low, 0]) / int(times[high] - times[low]) if high else Fraction(0)
        )
    rest = weights - (tallies.astype(object) @ np.array(slopes, dtype=object))[:, None]
    given = printable(task.measures.each[measure].name)

    def mean(value: str) -> Markup:
        return Markup("<var>E</var>({})").format(" | ".join(filter(None, [printable(value), given])))

    if (rest != rest[0]).any():
        return [(Fraction(1), mean("a value of the sample and the decision"))]
    least = min(rest[0])
    return [
        (least, Markup()),
        *((weight - least, _rate(task, measure, d)) for d, weight in enumerate(rest[0])),
        *(
            (slope, mean(f"times({task.observations[a].name})"))
            for a, slope in zip(plans.axes, slopes, strict=False)
        ),
    ]


def _rate(task: Task, measure: int, decision: int) -> Markup:
    described = task.measures.each[measure]
    given = described.name if described.weighting else case_text(described.given)
    inside = " | ".join(filter(None, [task.decisions.labels[decision], given]))
    return Markup("<var>R</var>({})").format(printable(inside))


def _part(task: Task, coefficient: Fraction, part: Maximum | Formula, depth: int) -> tuple[Fraction, Markup]:
    # A minimum is held as the negated maximum of negated pieces.
    sign = part.sign if isinstance(part, Maximum) else 1
    if depth >= _DEEPEST:
        return sign * coefficient, Markup("<code>({})</code>").format(printable(part.span.text))
    pieces: Sequence[Markup] = [formula(task, p * sign, depth + 1) for p in part.pieces[:_MOST_PIECES]]
    if isinstance(part, Formula):
        operator = {"|": "/", "*": "·"}.get(part.operator, part.operator)
        return coefficient, Markup("({}) {} ({})").format(pieces[0], operator, pieces[1])
    hidden = len(part.pieces) - len(pieces)
    joint = ", <br>" if not depth and len(pieces) > 2 else ", "
    inside = Markup(joint).join([*pieces, *[f"… ({hidden:,} more)"] * bool(hidden)])
    return sign * coefficient, Markup("{} {{ {} }}").format("min" if sign < 0 else "max", inside)


def _number(value: Fraction) -> str:
    return in_full(value) or f"≈{numerals.figure(value)}"
