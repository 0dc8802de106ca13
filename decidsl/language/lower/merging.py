"""Observations with cut-offs, whose product is large, are held as one axis of the cells that occur."""

import math
from collections.abc import Sequence, Set
from dataclasses import replace

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import SpecError, error
from decidsl.language.lower import guards
from decidsl.language.lower.forms import form_of
from decidsl.language.lower.parts import cases_of
from decidsl.language.lower.shapes import trends, trends_to_enforce
from decidsl.language.lower.sources import Sources
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Cells, Names
from decidsl.language.resolve.resolver import Resolved
from decidsl.language.resolve.statements import heading_of, prior_positions
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis, CellLabels, size
from decidsl.model.rationals import Indices

_FEW_POINTS = 20_000  # a product up to this is quick to hold in full
_FEW_IN_LINES = 50_000  # the same for a cut-off in each group, whose answer says more if X is whole
_SPARSE = 4  # and so is one with at most so many points for each case
_KEY_BITS = 62  # a cell's key must fit in int64


def merged(spec: Resolved, evaluator: Evaluator, sources: Sources) -> Names:
    """The names, with some observations merged into cells where that pays. It checks the size of X."""
    names = evaluator.names
    sound = [line for line in spec.lines if line not in spec.faulty]
    observations = names.of_kind("observations")
    if sources.inputs.by_case:  # the caller has seen to it that one distribution counts the observations
        lefts = {line: set(names.distinct_axes(line.head.axes)) for line in s.of_type(sound, s.SamplesLine)}
        lines = [line for line, left in lefts.items() if left.intersection(observations)]
        numbers = sorted(lefts[lines[0]].intersection(observations))
        return _with_cells(numbers, lines, names, sources, needed=True)
    last = [line for line in names.axis_lines if line.kind == "observations"][-1]
    points = size([names.axes[number] for number in observations])
    too_many = points > ceilings.POINTS.most
    cuts = s.of_type(sound, s.CutsLine)
    rough = (number for around in names.sets.values() for number in names.distinct_axes(around.head.axes))
    if not set(observations).isdisjoint(rough) or (names.axes[-1].sets and not cuts):
        pass  # a set of distributions may reach any cell, and sets as decisions need an axis more
    elif forms := s.of_type(sound, s.FormLine):
        if points > _FEW_POINTS:
            names = _merged_for_form(forms[0], sound, evaluator, sources, needed=too_many)
    elif cuts and (too_many or points > _FEW_POINTS):
        names = _merged_for_cuts(cuts[0], sound, evaluator, sources, needed=too_many)
    elif (too_many or points > _FEW_IN_LINES) and not sources.inputs.whole:
        names = _merged_by_group(sound, evaluator, sources, needed=too_many)
    ceilings.POINTS.check(math.prod(names.shape(observations)), last.span)
    return names


def _merged_for_cuts(
    line: s.CutsLine, lines: Sequence[s.Node], evaluator: Evaluator, sources: Sources, *, needed: bool
) -> Names:
    """Merges the axes to cut that are counted together, unless a trend runs along another."""
    names = evaluator.names
    numbers, samples = _counted_together(set(names.distinct_axes(line.axes)), lines, names)
    words = (word for trend in s.of_type(lines, s.TrendLine) for word in trend.axes)
    beside = next((word for word in words if names.axis(word) not in numbers), None)
    if len(numbers) > 1 and not beside and (needed or size([names.axes[n] for n in numbers]) > _FEW_POINTS):
        more = guards.of_boxes(numbers, line, lines, evaluator, sources, needed=needed)
        return names if more is None else _with_cells(numbers, samples, names, sources, more, needed=needed)
    if needed and len(line.axes) > 1:
        raise _not_merged(line, beside if len(numbers) > 1 else None, names)
    return names


def _merged_for_form(
    line: s.FormLine, lines: Sequence[s.Node], evaluator: Evaluator, sources: Sources, *, needed: bool
) -> Names:
    """Merges all the observations that are counted together, unless a trend needs every cell."""
    names = evaluator.names
    numbers, samples = _counted_together({*names.of_kind("observations")}, lines, names)
    if len(numbers) < 2 or not (needed or size([names.axes[number] for number in numbers]) > _FEW_POINTS):
        return names
    form = form_of(line, evaluator)
    order = [trend for each in s.of_type(lines, s.TrendLine) for trend in trends(each, names, ())]
    if left := trends_to_enforce(order, form, names):
        if needed:
            message = (
                "the form could break this order, and to keep it needs every cell of X, which are too many"
            )
            raise error(
                left[0].span, message, "write the form so that it keeps the order, or list fewer bins"
            )
        return names
    more = guards.of_form(numbers, form, lines, evaluator, sources, needed=needed)
    return names if more is None else _with_cells(numbers, samples, names, sources, more, needed=needed)


def _merged_by_group(
    lines: Sequence[s.Node], evaluator: Evaluator, sources: Sources, *, needed: bool
) -> Names:
    """Merges all the observations, if there is one trend and one distribution counts them all."""
    names = evaluator.names
    observations = names.of_kind("observations")
    trends = [names.axis(word) for trend in s.of_type(lines, s.TrendLine) for word in trend.axes]
    is_plain = not any(isinstance(line, s.FollowsLine | s.PlanLine) for line in lines)
    if len(trends) != 1 or len(observations) < 2 or not is_plain:
        return names
    if any(axis.ranges or axis.continuous for axis in names.axes):
        return names
    counting = [line for line in lines if _distributed(line, names).intersection(observations)]
    samples = s.of_type(counting, s.SamplesLine)
    headings = [heading_of(line.head, names) for line in samples]
    if len(samples) < len(counting) or len({frozenset(heading.left) for heading in headings}) != 1:
        return names
    [along] = trends
    if not all(along in each.left and {*each.left, *each.free} >= {*observations} for each in headings):
        return names
    numbers = [*(number for number in observations if number != along), along]
    more = guards.of_lines(numbers, lines, evaluator, sources)
    found = _with_cells(numbers, samples, names, sources, more, needed=needed)
    return replace(found, cells=found.cells and replace(found.cells, ordered=along))


def _distributed(line: s.Node, names: Names) -> set[int]:
    """The axes that the statement gives a distribution."""
    if isinstance(line, s.SamplesLine) or (isinstance(line, s.TableLine) and line.head.is_distribution):
        return set(names.distinct_axes(line.head.axes))
    if isinstance(line, s.PriorLine):
        return {prior_positions(line, names)[0]}
    return {names.axis(line.axis)} if isinstance(line, s.FamilyLine) else set()


def _counted_together(
    named: Set[int], lines: Sequence[s.Node], names: Names
) -> tuple[list[int], list[s.SamplesLine]]:
    """The named axes, with the largest product, that `samples` count jointly, and those statements."""
    groups: dict[frozenset[int], list[s.SamplesLine]] = {}
    for line in s.of_type(lines, s.SamplesLine):
        groups.setdefault(frozenset(names.distinct_axes(line.head.axes)), []).append(line)
    for table in s.of_type(lines, s.TableLine):
        if table.head.is_distribution:  # a part that is a table has every cell
            groups.pop(frozenset(names.distinct_axes(table.head.axes)), None)
    found = [(sorted(left & named), group) for left, group in groups.items() if len(left & named) > 1]
    return max(found, key=lambda pair: size([names.axes[number] for number in pair[0]]), default=([], []))


def _with_cells(
    numbers: Sequence[int],
    lines: Sequence[s.SamplesLine],
    names: Names,
    sources: Sources,
    more: Sequence[Indices] = (),
    *,
    needed: bool,
) -> Names:
    """Merges these axes, if that is `needed` or the cases are few for their product.

    Only the number of cases decides, so the values of those held out play no part. `more` are guards.
    """
    axes = tuple(names.axes[number] for number in numbers)
    samples = [cases_of(line, heading_of(line.head, names), names, sources) for line in lines]
    if not needed and size(axes) <= _SPARSE * sum(cases.size for cases in samples):
        return names
    columns = [
        np.concatenate([*(cases.positions(axis) for cases in samples), *(cells[place] for cells in more)])
        for place, axis in enumerate(axes)
    ]
    examples, cell_of = distinct_rows([np.arange(len(columns[0]))] if sources.inputs.by_case else columns)
    positions = tuple(column[examples] for column in columns)
    name = ", ".join(axis.name for axis in axes)
    axis = Axis(name, "observations", name, CellLabels(axes, positions), ordered=False)
    ends = np.cumsum([len(cases) for cases in samples])
    for line, cases, part_cells in zip(lines, samples, np.split(cell_of, ends)[:-1], strict=True):
        sources.in_cells[line] = replace(cases, located={axis: part_cells})
    return replace(names, cells=Cells(axis, dict(zip(numbers, positions, strict=True))))


def distinct_rows(columns: Sequence[Indices]) -> tuple[Indices, Indices]:
    """A row of each kind, sorted by the first column and then the next, and the kind of each row."""
    keys = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        length = int(column.max(initial=0)) + 1
        if (int(keys.max(initial=0)) * length).bit_length() > _KEY_BITS:
            keys = np.unique(keys, return_inverse=True)[1].astype(np.int64)
        keys = keys * length + column
    distinct, kinds = np.unique(keys, return_inverse=True)
    examples = np.empty(len(distinct), dtype=np.int64)
    examples[kinds] = np.arange(len(keys))
    return examples, kinds


def _not_merged(cuts: s.CutsLine, ordered: s.Word | None, names: Names) -> SpecError:
    named = names.listed(names.distinct_axes(cuts.axes))
    most = f"X would have more than {ceilings.POINTS.most:,} observations"
    if ordered:
        message = f"{most}, as an order along `{ordered.text}` needs every cell of {named}"
        hint = f"name `{ordered.text}` among the axes to cut and count it with them, or use fewer bins"
        return error(ordered.span, message, hint)
    message = f"{most}, as no `samples` counts {named} together"
    joint = ", ".join(word.text for word in cuts.axes)
    hint = f"with `samples p({joint} | ...)`, only the cells that occur are held; or use fewer bins"
    return error(cuts.span, message, hint)
