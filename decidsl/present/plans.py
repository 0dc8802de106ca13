"""A plan's steps and its thresholds, as an outline and as tables."""

from collections.abc import Sequence
from itertools import islice
from statistics import fmean

from decidsl.base.diagnostics import printable
from decidsl.base.frozen import frozen
from decidsl.explain.plans.boundaries import Boundaries, Row, boundaries_of
from decidsl.explain.plans.outline import outline_of
from decidsl.explain.plans.thresholds import GO_ON, Thresholds
from decidsl.explain.reasons import Explanation
from decidsl.model.policy import Policy
from decidsl.model.task import Task
from decidsl.present.sentences import plans as words
from decidsl.present.sentences.plans import Line
from decidsl.present.sentences.thresholds import look_text, ratio_text, stretch_cell
from decidsl.present.tables import MOST_ROWS, Table, printable_table

MOST_LOOKS = 2_000  # rows or lines, where all are asked for

_MOST_COLUMNS = 6  # of actions; with more, each run gets a row
_FEW_BATCHES = 2  # so many read better as sentences than as a table
_FEW_LOOKS = 8
_ROWS_OF_TWO_COUNTS = 100
_AT_RANDOM = "at random"


@frozen
class Outline:
    """Sentences, and perhaps the table that they open. No text in it can steer a terminal."""

    lines: tuple[Line, ...]
    table: Table | None = None


def plan_outline(policy: Policy, most: int = MOST_ROWS) -> Outline:
    """The plan as a table of boundaries or as nested sentences, in at most so many rows."""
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
        return [(step, run) if count == 1 else (_AT_RANDOM, f"{run}: {step}") for run, step, count in texts]

    caption = f"each step goes by the count of {names[boundaries.counted]}" if boundaries.others else ""
    most = max(most, _ROWS_OF_TWO_COUNTS) if len(boundaries.others) == 1 < len(policy.repeated) else most
    return _by_action(header, [(context(row), cells(row)) for row in boundaries.rows], most, caption)


def thresholds_table(task: Task, policy: Policy, thresholds: Thresholds, most: int = MOST_ROWS) -> Table:
    rows = [
        (
            [look_text(policy, look)],
            [
                (words.kind_text(policy, kind), stretch_cell(below, above))
                for kind, below, above in zip(kinds, [None, *cuts], [*cuts, None], strict=True)
            ],
        )
        for look, (kinds, cuts) in thresholds.looks.items()
    ]
    low, *others = thresholds.order
    order = [words.kind_text(policy, kind) for kind in (low, GO_ON, *others)] if len(others) == 1 else []
    return _by_action(["after"], rows, most, f"the ratio {ratio_text(task, thresholds)}", order)


def brief_thresholds(task: Task, explanation: Explanation) -> Table | None:
    """The table of thresholds for the terminal. None where it would only repeat long boundaries."""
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
    """A table with a column for each action: in `order`, or else in the order that they mostly come."""
    places: dict[str, list[float]] = {}
    for _, cells in rows:
        for place, (action, _) in enumerate(cells):
            places.setdefault(action, []).append((place + 0.5) / len(cells))
    actions = sorted(
        places, key=order.index if order else lambda kind: (kind == _AT_RANDOM, fmean(places[kind]))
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
