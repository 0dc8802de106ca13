"""A plan as a policy, as tables of its quantities and thresholds, and as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice
from statistics import fmean
from typing import Any

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, printable
from decidsl.explain.plans.boundaries import Boundaries, Row, boundaries_of
from decidsl.explain.plans.outline import outline_of
from decidsl.explain.plans.quantities import quantities_of
from decidsl.explain.plans.thresholds import GO_ON, Thresholds
from decidsl.explain.reasons import Explanation
from decidsl.model.expression import Rates
from decidsl.model.plan import Plan
from decidsl.model.plans import Repeat
from decidsl.model.policy import UNSEEN, Counts, Point, Policy
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.sentences import plans as words
from decidsl.present.sentences.plans import Line
from decidsl.present.sentences.wording import FINE_DIGITS, number
from decidsl.present.tables import MOST_ROWS, Table, plain_measures, printable_table, rates_table
from decidsl.rules.stored_plans import step_record

MOST_LOOKS = 2_000  # rows or lines, where all are asked for

_MOST_COLUMNS = 6  # of actions; with more, each run gets a row
_FEW_BATCHES = 2  # so many read better as sentences than as a table
_FEW_LOOKS = 8
_ROWS_OF_TWO_COUNTS = 100
_BY_LOT = "at random"


@dataclass(frozen=True)
class Outline:
    """Sentences, and perhaps the table that they open. No text in it can steer a terminal."""

    lines: tuple[Line, ...]
    table: Table | None = None


def plan_outline(policy: Policy, most: int = MOST_ROWS) -> Outline:
    """In at most so many lines or rows."""
    if _has_boundaries(policy):
        boundaries = boundaries_of(policy)
        opening = words.boundaries_opening(policy, boundaries.counted)
        return Outline((Line(0, printable(opening)),), _boundaries_table(policy, boundaries, most))
    root = outline_of(policy)
    lines = [] if root is None else list(islice(words.outline_lines(policy, root), most + 1))
    if len(lines) > most:
        lines[most] = Line(0, f"(the first {most:,} lines; --json lists all {len(policy.steps):,} points)")
    return Outline(tuple(Line(depth, printable(text)) for depth, text in lines))


def _has_boundaries(policy: Policy) -> bool:
    if not policy.repeated or policy.remembers or len(policy.sizes) < 2:
        return False
    return len(policy.sizes) > _FEW_BATCHES + 1 or sum(map(len, policy.drawn)) > 2


def _boundaries_table(policy: Policy, boundaries: Boundaries, most: int) -> Table:
    names = words.count_names(policy)
    firsts = [policy.observations[a] for a in policy.first_axes]
    header = [
        *(first.name for first in firsts),
        "after",
        *(f"count of {names[label]}" for label in boundaries.others),
    ]

    def context(row: Row) -> list[str]:
        seen = (first.labels[row.labels[a]] for a, first in zip(policy.first_axes, firsts, strict=True))
        low, high = row.sizes[0], row.sizes[-1]
        return [*seen, str(low) if low == high else f"{low}..{high}", *map(words.between_cell, row.others)]

    def cells(row: Row) -> list[tuple[str, str]]:
        texts = (
            (words.between_cell(run), words.step_cell(policy, step), len(step)) for run, step in row.runs
        )
        return [(step, run) if count == 1 else (_BY_LOT, f"{run}: {step}") for run, step, count in texts]

    caption = f"each step goes by the count of {names[boundaries.counted]}" if boundaries.others else ""
    most = max(most, _ROWS_OF_TWO_COUNTS) if len(boundaries.others) == 1 < len(policy.repeated) else most
    return _by_action(header, [(context(row), cells(row)) for row in boundaries.rows], most, caption)


def thresholds_table(task: Task, policy: Policy, thresholds: Thresholds, most: int = MOST_ROWS) -> Table:
    rows = [
        (
            [words.look_text(policy, look)],
            [
                (words.kind_text(policy, kind), words.stretch_cell(below, above))
                for kind, below, above in zip(kinds, [None, *cuts], [*cuts, None], strict=True)
            ],
        )
        for look, (kinds, cuts) in thresholds.looks.items()
    ]
    low, *others = thresholds.order
    order = [words.kind_text(policy, kind) for kind in (low, GO_ON, *others)] if len(others) == 1 else []
    return _by_action(["after"], rows, most, f"the ratio {words.ratio_text(task, thresholds)}", order)


def brief_thresholds(task: Task, explanation: Explanation) -> Table | None:
    """For the terminal. Many thresholds on the count of one label would only repeat the boundaries."""
    policy, thresholds = explanation.policy, explanation.thresholds
    if not (policy and thresholds):
        return None
    is_long = policy.has_one_count and len(thresholds.looks) > _FEW_LOOKS
    return None if is_long else thresholds_table(task, policy, thresholds)


def _by_action(
    header: Sequence[str],
    rows: Sequence[tuple[list[str], list[tuple[str, str]]]],
    most: int,
    caption: str,
    order: Sequence[str] = (),
) -> Table:
    """A column for each action, in `order`, or else as they mostly come. A row has cells for some."""
    places: dict[str, list[float]] = {}
    for _, cells in rows:
        for place, (action, _) in enumerate(cells):
            places.setdefault(action, []).append((place + 0.5) / len(cells))
    actions = sorted(
        places, key=order.index if order else lambda kind: (kind == _BY_LOT, fmean(places[kind]))
    )
    if len(actions) > _MOST_COLUMNS:
        header = [*header, "with", "do"]
        lines = [[*lead, c, a] for lead, cells in rows for a, c in cells]
    else:
        header = [*header, *actions]
        lines = [
            [*lead, *(", ".join(c for a, c in cells if a == action) for action in actions)]
            for lead, cells in rows
        ]
    cut = f"the first {most:,} of {len(lines):,} rows; --report and --json have more" * (len(lines) > most)
    return printable_table(header, lines[:most], "; ".join(filter(None, [caption, cut])))


def rates_of(task: Task, strategy: Strategy, rates: Rates, most: int = MOST_ROWS) -> Table:
    """For any task."""
    return (
        _plan_rates(task, strategy, rates, most)
        if isinstance(strategy, Plan)
        else rates_table(task, rates, most)
    )


def _plan_rates(task: Task, plan: Plan, rates: Rates, most: int) -> Table:
    """Each state's decisions, and its sample or the chance of each optional observation."""
    plans = plan.plans
    shown, count = plain_measures(task, most)
    quantities = [quantities_of(plan, rates[m]) for m in shown]
    made = range(plans.decisions) if plans.decisions <= _MOST_COLUMNS else None
    header = (
        [f"decide {task.decisions.labels[d]}" for d in made]
        if made
        else ["likeliest decision", "probability"]
    )
    repeats = isinstance(plans.form, Repeat)
    header += (
        ["expected sample", "greatest"]
        if repeats
        else [f"observe {task.observations[a].name}" for a in plans.axes]
    )
    rows = []
    for m, quantity in zip(shown, quantities, strict=True):
        best = quantity.decisions.index(max(quantity.decisions))
        decided = (
            map(number, quantity.decisions)
            if made
            else [task.decisions.labels[best], number(quantity.decisions[best])]
        )
        sample = (
            [number(quantity.expected[0], FINE_DIGITS), f"{quantity.greatest[0]:,}"]
            if repeats
            else map(number, quantity.expected)
        )
        rows.append([task.measures.each[m].name or "nothing", *decided, *sample])
    caption = f"{len(shown):,} of {counted(count, 'row')}" if len(shown) < count else ""
    return printable_table(["given", *header], rows, caption)


def plan_rates_data(task: Task, plan: Plan, rates: Rates) -> list[dict[str, Any]]:
    def floats(names: Sequence[str], values: Sequence[Fraction]) -> dict[str, float]:
        return dict(zip(names, map(numerals.to_float, values), strict=True))

    names = [task.observations[axis].name for axis in plan.plans.axes]
    return [
        {
            "given": dict(measure.given),
            "cases": measure.cases,
            "decisions": floats(task.decisions.labels, plan_quantities.decisions),
            "expected_times": floats(names, plan_quantities.expected),
            "greatest_times": dict(zip(names, plan_quantities.greatest, strict=True)),
        }
        for m, measure in enumerate(task.measures.each)
        if measure.weighting is None
        for plan_quantities in [quantities_of(plan, rates[m])]
    ]


def plan_data(policy: Policy, powers: Mapping[Point, object]) -> list[dict[str, Any]]:
    return [
        {**_seen(policy, point), "batches": policy.moves_to(point), "do": step_record(policy, step)}
        | ({"conditional_power": powers[point]} if point in powers else {})
        for point, step in policy.steps.items()
    ]


def _seen(policy: Policy, point: Point) -> dict[str, Any]:
    pairs = zip(policy.observations, point.labels, strict=True)
    seen: dict[str, Any] = {axis.name: axis.labels[label] for axis, label in pairs if label != UNSEEN}
    for axis, counts in zip(policy.drawn, policy.by_axis(point.totals), strict=True):
        seen[axis.name] = dict(zip(axis.labels, counts or (0,) * len(axis), strict=True))
    if not policy.remembers:
        return {"seen": seen}
    return {"seen": seen, "by_batch": [_batch(policy, counts) for counts in point.counts]}


def _batch(policy: Policy, counts: Counts) -> dict[str, Any]:
    """By label; for several axes, by their names first."""
    pairs = zip(policy.drawn, policy.by_axis(counts), strict=True)
    by_name = {axis.name: dict(zip(axis.labels, own, strict=True)) for axis, own in pairs}
    return by_name if len(by_name) > 1 else by_name[policy.drawn[0].name]
