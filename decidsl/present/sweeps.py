"""The points of a sweep, and their table: as rows, CSV and text."""

import csv
import io
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any

from decidsl.base import numerals
from decidsl.base.diagnostics import printable
from decidsl.data.inert import inert
from decidsl.explain.duals import line_prices
from decidsl.explain.reasons import Explanation
from decidsl.model.answer import Answer
from decidsl.model.axes import Case, case_text
from decidsl.model.expression import evaluate
from decidsl.model.membership import on_sets
from decidsl.model.spaces import Form
from decidsl.model.task import Quantity, Task
from decidsl.present.data import solution_data
from decidsl.present.sentences.plans import short_plan
from decidsl.present.sentences.sweeps import (
    first_strategy,
    hidden_columns,
    no_strategy,
    short_rule,
    spec_errors,
)
from decidsl.present.sentences.wording import FINE_DIGITS, side_by_side
from decidsl.present.tables import Table
from decidsl.present.text import table_text
from decidsl.rules.policies import policy_of
from decidsl.studies.sweeping import OBJECTIVE, Column, Kind, Point
from decidsl.studies.validation.cutoffs import edges_of

_SHOWN_FIRST = ("objective", "then", "report", "limit", "line price", "price")
_MOST_COLUMNS = 8


def point_of(params: Mapping[str, Fraction], task: Task, answer: Answer, explanation: Explanation) -> Point:
    rates = answer.rates
    seen = Counter[tuple[Kind, str]]()
    quantities: dict[Column, Fraction | None] = {}
    bounds: dict[Column, Fraction | None] = {}

    def add(kind: Kind, title: str, quantity: Quantity) -> Column:
        column = Column(kind, title, seen[kind, title])
        seen[kind, title] += 1
        quantities[column] = None if rates is None else evaluate(quantity.expression, rates)
        return column

    first, *later = (objective.quantity for objective in task.objectives)
    add("objective", "objective", first)
    for quantity in later:
        add("then", quantity.title, quantity)
    lines = {line.limits[-1]: line for line in line_prices(task, explanation.prices) if line.limits[1:]}
    for position, (limit, price) in enumerate(zip(task.limits, explanation.prices, strict=True)):
        if limit.is_never:
            continue
        column = add("limit", limit.quantity.title, limit.quantity)
        quantities[Column("price", column.title, column.repeat)] = price
        if position in lines:
            name = limit.quantity.name
            quantities[Column("line price", name, seen["line price", name])] = lines[position].price
            seen["line price", name] += 1
        if rates is not None or limit.bound.is_constant:
            bounds[column] = evaluate(limit.bound, rates or ())
    for quantity in task.reports:
        add("report", quantity.title, quantity)
    rule = short_rule(*on_sets(task, answer.strategy)) if answer.strategy and not task.plans else None
    rule = task.shape.line() if isinstance(task.shape, Form) and task.shape.fitted else rule
    rule = short_plan(explanation.policy) if explanation.policy else rule
    data = solution_data(task, answer, explanation, strategy=False)
    edges = edges_of(policy_of(task, answer.strategy)) if answer.strategy and not task.plans else {}
    return Point(params, answer.status, first.title, quantities, bounds, rule, data, cut_offs=edges)


def goal_of(points: Sequence[Point]) -> str:
    return next(point.goal for point in points if not point.fault)


def plain_params(params: Mapping[str, Fraction]) -> dict[str, float]:
    return {name: int(v) if v.denominator == 1 else numerals.to_float(v) for name, v in params.items()}


def chosen_columns(points: Sequence[Point], most: int) -> tuple[list[Column], int]:
    """Up to `most` of the quantities that exist, and how many more there are. Prices give way first."""
    present = {column for point in points for column, value in point.quantities.items() if value is not None}
    columns = [column for column in _columns(points) if column in present or column == OBJECTIVE]
    kept = set(sorted(columns, key=lambda column: _SHOWN_FIRST.index(column.kind))[:most])
    return [column for column in columns if column in kept], len(columns) - len(kept)


def sweep_rows(points: Sequence[Point]) -> list[dict[str, Any]]:
    """A flat record for each point. All have the same keys, though some may lack some limits."""
    params = list(points[0].params)
    columns = _columns(points)
    whole = {name for name in params if all(point.params[name].denominator == 1 for point in points)}
    ruled = any(point.rule for point in points)
    keys = _header(params, columns, ruled)

    def cells(point: Point) -> Iterable[Any]:
        yield from (int(v) if name in whole else numerals.to_float(v) for name, v in point.params.items())
        yield point.status
        yield from map(numerals.float_or_none, map(point.quantities.get, columns))
        yield from [point.rule] * ruled

    return [dict(zip(keys, cells(point), strict=True)) for point in points]


def cut_off_rows(points: Sequence[Point]) -> list[dict[str, float]]:
    """Each point's cut-offs, by a title such as `x cut-off 2 for site = north`."""
    counts = Counter[tuple[str, Case]]()
    for point in points:
        counts |= Counter({key: len(edges) for key, edges in point.cut_offs.items()})

    def title(axis: str, case: Case, place: int) -> str:
        number = f" {place}" * (counts[axis, case] > 1)
        if axis.startswith("?"):
            return axis.partition(" ")[0]
        return f"{axis} cut-off{number}" + (f" for {case_text(case)}" if case else "")

    return [
        {
            title(*key, place): edge if isinstance(edge, float) else numerals.to_float(edge)
            for key, edges in point.cut_offs.items()
            for place, edge in enumerate(edges, 1)
        }
        for point in points
    ]


def sweep_csv(points: Sequence[Point]) -> bytes:
    rows = sweep_rows(points)
    content = io.StringIO()
    for row in [rows[0], *(row.values() for row in rows)]:
        csv.writer(content).writerow(inert(cell) if isinstance(cell, str) else cell for cell in row)
    text = content.getvalue()
    return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel takes no other hint


def sweep_text(points: Sequence[Point]) -> str:
    table, closing = sweep_table(points)
    return "\n\n".join(filter(None, [table_text(table), "\n".join(closing)]))


def sweep_table(points: Sequence[Point]) -> tuple[Table, list[str]]:
    """The table for a reader, and the lines that close it."""
    columns, hidden = chosen_columns(points, _MOST_COLUMNS)
    ruled = any(point.rule for point in points)
    rows = [
        (
            *map(numerals.exact, point.params.values()),
            point.status,
            *(_quantity_text(point, column) for column in columns),
            *[printable(point.rule or "-")] * ruled,
        )
        for point in points
    ]
    header = _header(list(points[0].params), columns, ruled)
    table = Table(tuple(map(printable, header)), tuple(rows), printable(f"objective: {goal_of(points)}"))
    return table, hidden_columns(hidden) + _closing(points)


def _columns(points: Sequence[Point]) -> list[Column]:
    every = dict.fromkeys(column for point in points for column in point.quantities)
    return sorted(every, key=lambda column: column.kind == "report")


def _header(params: list[str], columns: list[Column], ruled: bool) -> list[str]:
    """The titles of the columns. A user's name is numbered if it repeats one of the sweep's own."""
    taken = Counter(["status", "objective", "rule"])

    def distinct(name: str) -> str:
        taken[name] += 1
        return name if taken[name] == 1 else distinct(f"{name} ({taken[name]})")

    names = [*map(distinct, params), "status", "objective"]
    return names + [distinct(column.name) for column in columns[1:]] + ["rule"] * ruled


def _quantity_text(point: Point, column: Column) -> str:
    value, bound = point.quantities.get(column), point.bounds.get(column)
    if value is None:
        return "-"
    if bound is not None:
        return side_by_side(value, bound)[0]
    return numerals.figure(value, 3 if column.kind.endswith("price") else FINE_DIGITS)


def _closing(points: Sequence[Point]) -> list[str]:
    faults = [point.fault.diagnostics[0].message for point in points if point.fault]
    errors = [spec_errors(faults)] if faults else []
    place = next((i for i, point in enumerate(points) if point.solved), None)
    late = sum(point.status == "unknown" for point in points[:place])
    if place is None:
        return [*errors, no_strategy(late)]
    first = points[place]
    if all(point.solved or point.fault for point in points):
        return errors
    return [*errors, *first_strategy(first.params, first.rule, late)]
