"""A task as it was understood, for `decidsl check`."""

from collections.abc import Iterator
from itertools import groupby

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed
from decidsl.explain.spaces import space_of
from decidsl.model.axes import Axis
from decidsl.model.runs import points_text
from decidsl.model.task import Limit, Quantity, Task
from decidsl.present.sentences.notes import case_counts
from decidsl.present.sentences.plans import statements
from decidsl.present.sentences.spaces import words
from decidsl.present.sentences.wording import enclosed, in_full, number

_FEW_LABELS = 8
_FEW_CASES = 5


def task_lines(task: Task) -> list[tuple[str, str]]:
    """Each statement's keyword, and the rest of it."""
    sets = task.provenance.sets
    rows: list[tuple[str, str]] = [
        (axis.kind, f"{axis.name}: {sets[axis.name].text if axis.name in sets else _labels(axis)}")
        for axis in task.provenance.axes
        if axis.kind != "indices"
    ]
    rows += [("param", f"{name} = {numerals.exact(value)}") for name, value in task.provenance.params.items()]
    rows += statements(task.plans) if task.plans else []
    for position, objective in enumerate(task.objectives):
        verb = "minimize" if objective.sign > 0 else "maximize"
        rows.append((f"then {verb}" if position else verb, objective.quantity.span.text))
    for _, limits in groupby(task.limits, lambda limit: limit.quantity.span):
        first, *others = limits
        if first.is_never:
            keyword, _, rest = first.quantity.name.partition(" ")
            rows.append((keyword, rest))
        else:
            rows += [("subject to", text) for text in _limits([first, *others])]
    rows += [("subject to", words(task, each).statement) for each in space_of(task).restrictions]
    for _, group in groupby(task.reports, lambda quantity: quantity.span):
        named: dict[str, list[Quantity]] = {}  # over a range, a line gives a least and a greatest
        for quantity in group:
            named.setdefault(quantity.name, []).append(quantity)
        rows += [("report", _named(quantities[0]) + _cases(quantities)) for quantities in named.values()]
    if task.otherwise is not None:
        rows.append(("otherwise", f"decide {task.decisions.labels[task.otherwise]}"))
    return rows


def task_opening(task: Task) -> str:
    if task.plans:
        plan = f"a {'randomized ' * task.randomized}plan with {counted(len(task.decisions), 'decision')}"
        points = "" if task.plans.is_fixed else f", over {counted(task.points, 'point')}"
        return f"{task.provenance.source.name} asks for {plan}{points}."
    if task.sets:
        points = counted(task.points // len(task.observations[0]), "observation")
        one = "a subset of the labels" if task.sets.kind == "subsets" else "an interval"
        return f"{task.provenance.source.name} asks for {one} of {task.sets.axis} at each of {points}."
    kind = "a randomized strategy for" if task.randomized else "a partition of"
    points = "the observations" if task.continuous else counted(task.measures.points, "observation")
    sizes = f"{points} {'and' if task.randomized else 'into'}"
    return (
        f"{task.provenance.source.name} asks for {kind} {sizes} {counted(len(task.decisions), 'decision')}."
    )


def task_notes(task: Task) -> Iterator[str]:
    if len(points := (~task.possible).nonzero()[0]):
        yield f"The tables give no probability to {points_text(task.observations, points)}."
    yield from case_counts(task, promised=True)
    yield from task.provenance.notes


def _labels(axis: Axis) -> str:
    if sets := axis.sets:
        return (
            f"{sets.kind} of {sets.axis}" + f", on a grid of {len(sets.points):,} points" * sets.is_continuous
        )
    if axis.continuous:
        return "continuous"
    if axis.ranges:
        return axis.ranges_text
    if len(axis) <= _FEW_LABELS:
        return ", ".join(axis.labels)
    count = counted(len(axis), "label" if axis.edges is None else "bin")
    return f"{', '.join([*axis.labels[:3], '...', *axis.labels[-2:]])} ({count})"


def _limits(limits: list[Limit]) -> list[str]:
    """The limits of one line: together if they have the same bound, and else the first few."""
    groups: dict[str, list[Quantity]] = {}
    for limit in limits:
        bound = limit.bound.constant if limit.stated is None else limit.stated
        text = (in_full(bound) or number(bound, 10)) if limit.bound.is_constant else limit.bound_span.text
        groups.setdefault(text, []).append(limit.quantity)
    first = limits[0]
    over = [
        maximum.range.axes
        for maximum, _ in first.quantity.expression.maxima
        if maximum.range and maximum.span == first.quantity.span
    ]
    worst = (
        f", at the worst {listed(over[0])}"
        if over and not first.quantity.span.text.startswith(("max", "min"))
        else ""
    )
    promise = f" with confidence {numerals.exact(100 * first.confidence)}%" if first.confidence else ""
    texts = [
        f"{_named(first.quantity)} {first.operator} {text}{_cases(group)}{worst}{promise}"
        for text, group in groups.items()
    ]
    if len(texts) > _FEW_LABELS:
        return [*texts[:3], f"the same with {len(texts) - 3:,} other bounds"]
    return texts


def _named(quantity: Quantity) -> str:
    return quantity.name if quantity.name == quantity.span.text else f"{quantity.name}: {quantity.span.text}"


def _cases(quantities: list[Quantity]) -> str:
    if not quantities[0].at:
        return ""
    axes = enclosed(", ".join(axis for axis, _ in quantities[0].at))
    cases = [enclosed(", ".join(label for _, label in quantity.at)) for quantity in quantities]
    return f" for {axes} = {listed(cases, 3 if len(cases) > _FEW_CASES else _FEW_CASES)}"
