"""A plan written by hand as a table, such as a published design."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from pathlib import Path

from decidsl.base import numerals
from decidsl.base.diagnostics import Place, did_you_mean, error, listed
from decidsl.base.frozen import frozen
from decidsl.data.cells import place_of
from decidsl.data.columns import has_text
from decidsl.data.labels import UNKNOWN, match, tidy, unknown_label
from decidsl.data.numbers import with_points
from decidsl.data.readers import read_sheet
from decidsl.data.sheet import Sheet
from decidsl.data.spelling import loosely
from decidsl.model.expression import ONE, ZERO
from decidsl.model.plans import Move, Plans, Repeat
from decidsl.model.policy import UNSEEN, Action, Point, Step, step_of
from decidsl.model.task import Task
from decidsl.rules.rows import DECISION
from decidsl.rules.score.plans import GivenPlan, point_text
from decidsl.rules.score.written import ANY, CHANCE, chances_of, first_column, position_sets

_SIZE = "after", "n"
_ENDLESS = 2**62
_COUNTS = re.compile(r"(<=?|>=?|≤|≥)?\s*([0-9.eE+]+?)(?:\s*\.\.\s*([0-9.eE+]+))?")
_GO_ON = re.compile(
    r"(?:go on|continue|observe)(?:\s+(.+?))??(?:\s+([0-9]{1,9})(?:\s+(?:more|times))?)?", re.IGNORECASE
)

Count = tuple[int, int | None]  # a label, counted in one batch or in all


@frozen(eq=False)
class _Row:
    index: int
    labels: dict[int, set[int]]  # by axis; `UNSEEN` stands for an empty cell
    sizes: range
    counts: dict[Count, range]
    action: Action  # a move of no draws goes on to the next size that is listed
    chance: Fraction

    def fits(self, point: Point, *, later: bool = False) -> bool:
        """Whether the row applies at the point; with `later`, whether more draws could make it apply."""
        if not all(point.labels[axis] in axis_labels for axis, axis_labels in self.labels.items()):
            return False
        for (label, batch), counts in self.counts.items():
            if batch is None:
                fitting = later or sum(count[label] for count in point.counts) in counts
            else:
                fitting = point.counts[batch][label] in counts if batch < len(point.counts) else later
            if not fitting:
                return False
        return True


def written_plan(path: Path, task: Task, plans: Plans) -> GivenPlan:
    counts = _count_titles(task, plans)
    names = [name for axis in (*task.observations, task.decisions) for name in (axis.column, axis.name)]
    sheet = read_sheet(path, [DECISION, CHANCE, *_SIZE, *names, *counts], Place(str(path)))
    rows = _rows(sheet, task, plans, counts)
    repeated = plans.axes[0] if isinstance(plans.form, Repeat) else None
    allowed = plans.tallies[:, 0].tolist() if repeated is not None else [0]
    looks = [size for size in sorted({0, *allowed}) if any(size in row.sizes for row in rows)]

    @cache
    def rows_at(size: int) -> list[_Row]:
        return [row for row in rows if size in row.sizes]

    def going_on(point: Point) -> Move | None:
        ahead = (size for size in looks if size > point.size)
        size = next((n for n in ahead if any(row.fits(point, later=True) for row in rows_at(n))), None)
        return None if size is None or repeated is None else Move(repeated, size - point.size)

    def step(point: Point) -> Step:
        fitting = [row for row in rows_at(point.size) if row.fits(point)]
        if not fitting:
            return ((move, ONE),) if (move := going_on(point)) else ()
        if all(row.chance == 1 and row.action == fitting[0].action for row in fitting):
            fitting = fitting[:1]  # rows may overlap where they agree
        if (total := sum((row.chance for row in fitting), ZERO)) != 1:
            where = point_text(plans, point)
            at = place_of(sheet, fitting[-1].index, 0)
            if fitting[0].chance == 1:
                message = f"row {sheet.rows[fitting[0].index]} already says what to do when {where}"
                raise error(at, message, f"for a random choice, add a column `{CHANCE}`")
            message = f"when {where}, the probabilities add up to {numerals.figure(total, 12)}, not 1"
            raise error(at, message, "a probability may be written like 1/3")
        chances: dict[Action, Fraction] = {}
        for row in fitting:
            action = going_on(point) if isinstance(row.action, Move) and not row.action.times else row.action
            if action is None:
                raise error(place_of(sheet, row.index, 0), "this row goes on, and no row comes after it")
            chances[action] = chances.get(action, ZERO) + row.chance
        return step_of(chances)

    hint = "give it a row of the table" + "; an empty cell is for what is not yet observed" * (
        repeated is None
    )
    return GivenPlan(step, looks, hint)


def _count_titles(task: Task, plans: Plans) -> dict[str, Count]:
    """The count that each possible title stands for. An axis of two labels stands for its second."""
    if not isinstance(plans.form, Repeat):
        return {}
    batches = range(plans.form.batches if plans.remembers else 0)
    stems: dict[str, int] = {}
    first = 0
    for axis in map(task.observations.__getitem__, plans.axes):
        stems |= dict.fromkeys([axis.name, axis.column] * (len(axis) <= 2), first + len(axis) - 1)
        stems |= {f"{axis.name} = {label}": place for place, label in enumerate(axis.labels, first)}
        first += len(axis)
    titles: dict[str, Count] = {f"batch {batch + 1}": (first - 1, batch) for batch in batches if first <= 2}
    titles |= {f"{stem} in batch {b + 1}": (stems[stem], b) for stem, b in product(stems, batches)}
    return {stem: (label, None) for stem, label in stems.items()} | titles


def _rows(sheet: Sheet, task: Task, plans: Plans, titles: dict[str, Count]) -> list[_Row]:
    repeats = isinstance(plans.form, Repeat)
    axes = task.observations
    decided = first_column(sheet, task.decisions.name, task.decisions.column)
    decided = sheet.column(DECISION) if decided is None else decided
    seen = {
        a: first_column(sheet, axes[a].column, axes[a].name)
        for a in range(len(axes))
        if not repeats or a in plans.first_axes
    }
    counted = {column: count for title, count in titles.items() if (column := sheet.find(title)) is not None}
    taken = {decided, *seen.values(), *counted}
    chanced, *sized = (None if (column := sheet.find(name)) in taken else column for name in (CHANCE, *_SIZE))
    size = next((column for column in sized if column is not None), None) if repeats else None
    if repeats and size is None:
        hint = "it holds the number of draws so far, as in the row `10,<=1,drop`"
        raise error(sheet.place(sheet.header_row, 0), f"there is no column `{_SIZE[0]}`", hint)
    known = [*(axes[a].name for a in seen), *_SIZE[:repeats], *titles, DECISION, CHANCE]
    lacks = None in seen.values() or (
        repeats and len(counted) < sum(plans.lengths(plans.axes)) - len(plans.axes)
    )
    for column, title in enumerate(sheet.header):
        # A misspelt column must not pass for one that the plan does not look at.
        if column not in (*taken, chanced, size) and column >= sheet.row_names:
            near = did_you_mean(title, known)
            if near or lacks:
                hint = near or f"the columns can be {listed([f'`{name}`' for name in known], 12)}"
                raise error(
                    sheet.place(sheet.header_row, column), f"`{title}` is not a column of this plan", hint
                )
    labels = {
        a: _labels(sheet, column, task, a, optional=a in plans.axes)
        for a, column in seen.items()
        if column is not None
    }
    return [
        _Row(
            index,
            {axis: axis_labels[index] for axis, axis_labels in labels.items()},
            range(1) if size is None else _sizes(sheet, index, size, plans),
            {
                count: counts_range
                for column, count in counted.items()
                if (counts_range := _range(sheet, index, column)) != range(_ENDLESS)
            },
            _action(sheet, index, decided, task, plans),
            chance,
        )
        for index, chance in enumerate(chances_of(sheet, chanced))
    ]


def _labels(sheet: Sheet, column: int, task: Task, axis: int, *, optional: bool) -> Sequence[set[int]]:
    given = has_text(sheet.cells[column]) | (not optional)
    members, codes = position_sets(sheet.only(given), column, task.observations[axis])
    sets = [set(each.tolist()) for each in members]
    remaining = iter(codes.tolist())
    return [sets[next(remaining)] if is_given else {UNSEEN} for is_given in given.tolist()]


def _sizes(sheet: Sheet, index: int, column: int, plans: Plans) -> range:
    sizes = _range(sheet, index, column)
    at = place_of(sheet, index, column)
    if sizes == range(_ENDLESS):
        return range(1, _ENDLESS)
    if 0 not in sizes and not any(size in sizes for size in plans.tallies[:, 0].tolist()):
        message = f"the spec does not let a plan look after {sheet.text(index, column).strip()} draws"
        raise error(at, message, f"count all the draws so far; the spec has `{plans.span.text}`")
    return sizes


def _range(sheet: Sheet, index: int, column: int) -> range:
    [text] = with_points([tidy(sheet.text(index, column))], sheet.marks)
    if text.casefold() in ("", ANY):
        return range(_ENDLESS)
    found = _COUNTS.fullmatch(text)
    ends = [numerals.parse(found[2]), numerals.parse(found[3] or found[2])] if found else []
    whole = [int(end) for end in ends if end is not None and end.denominator == 1 and end < _ENDLESS]
    if not found or len(whole) < 2 or whole[0] > whole[1] or (found[1] and found[3]):
        hint = "write a whole number, a range such as `<=1`, `2..5` or `>5`, or `any`"
        raise error(place_of(sheet, index, column), f"`{text}` is not a count", hint)
    low, high = whole
    sign = (found[1] or "").replace("≤", "<=").replace("≥", ">=")
    start = 0 if "<" in sign else low + (sign == ">")
    return range(start, _ENDLESS if ">" in sign else high + (sign != "<"))


def _action(sheet: Sheet, index: int, column: int, task: Task, plans: Plans) -> Action:
    text = tidy(sheet.text(index, column))
    at = place_of(sheet, index, column)
    for decision in match([text, re.sub(r"(?i)^decide\s+", "", text)], task.decisions, sheet.marks).tolist():
        if decision != UNKNOWN:
            return int(decision)
    repeats = isinstance(plans.form, Repeat)
    names = [task.observations[axis].name for axis in plans.axes]
    hint = (
        f"write a decision, {listed([f'`observe {name}`' for name in names], joint='or')}"
        + " or `observe 19`" * repeats
    )
    if not (found := _GO_ON.fullmatch(text)):
        raise unknown_label(text, task.decisions, at, hint)
    places = {
        loosely(name): a
        for a in plans.axes
        for name in (task.observations[a].column, task.observations[a].name)
    }
    named = (
        {places.get(loosely(name)) for name in re.split(r",| and ", found[1])}
        if found[1]
        else set(plans.axes)
    )
    axis = places.get(
        loosely(found[1] or ""),
        plans.axes[0] if named == set(plans.axes) and (repeats or len(named) == 1) else None,
    )
    axis = plans.axes[0] if repeats and axis is not None else axis
    times = int(found[2]) if found[2] else None
    if axis is None or times == 0 or not (repeats or times in (None, 1)):
        raise error(at, f"`{text}` does not say what the spec lets a plan observe", hint)
    return Move(axis, times or int(not repeats))
