"""A task as it was understood, for `decidsl check`."""

from itertools import groupby

from decidsl import numerals
from decidsl.diagnostics import counted, listed, printable
from decidsl.model.axes import Axis
from decidsl.model.task import Figure, Limit, Task
from decidsl.render.tables import Table
from decidsl.render.text import table_text, wrapped
from decidsl.text.notes import case_counts
from decidsl.text.wording import enclosed, in_full, number, points_text

_FEW_LABELS = 8
_FEW_CASES = 5


def task_text(task: Task) -> str:
    rows: list[tuple[str, str]] = [
        (axis.kind, f"{axis.name}: {_labels(axis)}") for axis in task.provenance.axes
    ]
    rows += [("param", f"{name} = {numerals.exact(value)}") for name, value in task.provenance.params.items()]
    for position, objective in enumerate(task.objectives):
        verb = "minimize" if objective.sign > 0 else "maximize"
        rows.append((f"then {verb}" if position else verb, objective.figure.span.text))
    for _, limits in groupby(task.limits, lambda limit: limit.figure.span):
        rows += [("subject to", text) for text in _limits(list(limits))]
    for trend in task.order.trends:
        way = "increasing" if trend.increasing else "decreasing"
        rows.append(("subject to", f"{task.decisions.name} {way} in {task.observations[trend.axis].name}"))
    for _, group in groupby(task.reports, lambda figure: figure.span):
        figures = list(group)
        rows.append(("report", _named(figures[0]) + _cases(figures)))
    if task.otherwise is not None:
        rows.append(("otherwise", f"decide {task.decisions.labels[task.otherwise]}"))

    kind = "a randomized strategy for" if task.randomized else "a partition of"
    sizes = f"{counted(task.measures.points, 'observation')} {'and' if task.randomized else 'into'}"
    opening = (
        f"{task.provenance.source.name} asks for {kind} {sizes} {counted(len(task.decisions), 'decision')}."
    )
    first, *rest = (tuple(map(printable, row)) for row in rows)
    notes = [*_impossible(task), *case_counts(task, promised=True), *task.provenance.notes]
    blocks = [printable(opening), table_text(Table(first, tuple(rest)))]
    return "\n\n".join([*blocks, "\n".join(wrapped(printable(note)) for note in notes)]).rstrip()


def _labels(axis: Axis) -> str:
    if len(axis) <= _FEW_LABELS:
        return ", ".join(axis.labels)
    count = counted(len(axis), "label" if axis.edges is None else "bin")
    return f"{', '.join([*axis.labels[:3], '...', *axis.labels[-2:]])} ({count})"


def _limits(limits: list[Limit]) -> list[str]:
    """The limits of one line: together if they have the same bound, and else the first few."""
    groups: dict[str, list[Figure]] = {}
    for limit in limits:
        bound = limit.bound.constant if limit.stated is None else limit.stated
        text = (in_full(bound) or number(bound, 10)) if limit.bound.is_constant else limit.bound_span.text
        groups.setdefault(text, []).append(limit.figure)
    first = limits[0]
    level = f" with confidence {numerals.exact(100 * first.confidence)}%" if first.confidence else ""
    texts = [
        f"{_named(first.figure)} {first.operator} {text}{_cases(own)}{level}" for text, own in groups.items()
    ]
    if len(texts) > _FEW_LABELS:
        return [*texts[:3], f"the same with {len(texts) - 3:,} other bounds"]
    return texts


def _named(figure: Figure) -> str:
    return figure.name if figure.name == figure.span.text else f"{figure.name}: {figure.span.text}"


def _cases(figures: list[Figure]) -> str:
    if not figures[0].at:
        return ""
    axes = enclosed(", ".join(axis for axis, _ in figures[0].at))
    cases = [enclosed(", ".join(label for _, label in figure.at)) for figure in figures]
    return f" for {axes} = {listed(cases, 3 if len(cases) > _FEW_CASES else _FEW_CASES)}"


def _impossible(task: Task) -> list[str]:
    points = (~task.possible).nonzero()[0]
    if not len(points):
        return []
    return [f"The tables give no probability to {points_text(task.observations, points)}."]
