"""Guards: cells that a merged X holds though they have no case, so that `never` is checked at every value.

A rule of the given shape that breaks such a line anywhere breaks it at a guard. Each array of guards has a
row for each of the merged axes. If they are too many, the result is None, or an error if merging is
`needed`.
"""

import math
from collections.abc import Sequence, Set

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, error
from decidsl.language.lower.sources import Sources
from decidsl.language.lower.values import Evaluator
from decidsl.language.syntax import tree as s
from decidsl.model.forms import directions_of
from decidsl.model.rationals import Indices, Rationals
from decidsl.model.spaces import Form

_MOST_GUARDED = 3  # cuts; see `of_boxes`


def of_lines(
    numbers: Sequence[int], lines: Sequence[s.Node], evaluator: Evaluator, sources: Sources
) -> list[Indices]:
    """For a cut-off on the last axis in each group. It obeys along a stretch if at both its ends."""
    if not s.of_type(lines, s.NeverLine):
        return []
    groups = [np.arange(len(evaluator.names.axes[number])) for number in numbers[:-1]]
    return [_product([*groups, _stretch_ends(numbers[-1], lines, evaluator, sources)], lines[0].span)]


def of_form(
    numbers: Sequence[int],
    form: Form,
    lines: Sequence[s.Node],
    evaluator: Evaluator,
    sources: Sources,
    *,
    needed: bool,
) -> list[Indices] | None:
    found = []
    for never in s.of_type(lines, s.NeverLine):
        labels = _labels_for_form(never, form, numbers, lines, evaluator, sources)
        if math.prod(map(len, labels)) > ceilings.POINTS.most // 4:
            if needed:
                message = (
                    "the form makes this decision between cut-offs on several axes, so all cells are needed"
                )
                raise error(never.span, message, "put the condition into the form itself, or list fewer bins")
            return None
        found.append(_product(labels, never.span))
    return found


def _labels_for_form(
    never: s.NeverLine,
    form: Form,
    numbers: Sequence[int],
    lines: Sequence[s.Node],
    evaluator: Evaluator,
    sources: Sources,
) -> list[Indices]:
    """Labels of each axis, such that a rule which breaks the line does so in their product.

    Where a forbidden decision can only start along an axis, or only cease, the ends of the region will do.
    """
    names = evaluator.names
    named = names.decision(never.label)
    forbidden = {*range(len(names.axes[-1]))} - {named} if never.is_always else {named}
    turned = {each.axis.name for each in form.axes if each.positions is not None}

    def guards(decisions: Sequence[Set[int]]) -> list[Indices]:
        return [
            np.arange(len(axis))
            if axis.name in turned or any(len(directions_of(form.rule, each, axis)) > 1 for each in decisions)
            else _stretch_ends(number, lines, evaluator, sources)
            for number, axis in ((number, names.axes[number]) for number in numbers)
        ]

    together, one_by_one = guards([forbidden]), guards([{decision} for decision in forbidden])
    return min(together, one_by_one, key=lambda labels: math.prod(map(len, labels)))


def of_boxes(
    numbers: Sequence[int],
    cuts: s.CutsLine,
    lines: Sequence[s.Node],
    evaluator: Evaluator,
    sources: Sources,
    *,
    needed: bool,
) -> list[Indices] | None:
    """Cells such that a box holds one in each region of `never` that it meets. None if all of X is needed.

    Up to three cuts bound a box on both sides along one axis at most. Along the others it then reaches an
    end of the region, so lines through those ends will do.
    """
    if not (never := s.of_type(lines, s.NeverLine)):
        return []
    if evaluator.number(cuts.most) > _MOST_GUARDED:
        if needed:
            message = (
                f"with more than {_MOST_GUARDED} cuts this needs every cell of X, and those are too many"
            )
            raise error(never[0].span, message, "allow fewer cuts, or list fewer bins")
        return None
    ends = [_stretch_ends(number, lines, evaluator, sources) for number in numbers]
    whole = [np.arange(len(evaluator.names.axes[number])) for number in numbers]
    return [_product([*ends[:i], whole[i], *ends[i + 1 :]], cuts.span) for i in range(len(numbers))]


def _stretch_ends(number: int, lines: Sequence[s.Node], evaluator: Evaluator, sources: Sources) -> Indices:
    """The labels of an axis at which some test of `never` or `always`, or of a rule that is scored, starts or
    stops to hold."""
    names = evaluator.names
    axis = names.axes[number]
    ends = {*axis.in_order()[[0, -1]].tolist(), *([] if axis.missing is None else [axis.missing])}
    if (rule_edges := sources.inputs.rule_edges) is not None:
        if axis.edges is None:
            return np.arange(len(axis))
        for above in axis.bins_of(Rationals.of(rule_edges.get(axis.name, ()), lines[0].span)).tolist():
            ends.update([max(above - 1, 0), above])
    pending = [line.where for line in s.of_type(lines, s.NeverLine) if line.where]
    while pending:
        if isinstance(event := names.plain(pending.pop()), s.Logic):
            pending += event.operands
            continue
        truth = np.moveaxis(evaluator.value(event).numerators, number, 0)
        changes = np.flatnonzero((truth[1:] != truth[:-1]).any(axis=tuple(range(1, truth.ndim))))
        ends.update(changes.tolist(), (changes + 1).tolist())
    return np.array(sorted(ends))


def _product(labels: Sequence[Indices], at: Span) -> Indices:
    ceilings.POINTS.check(math.prod(map(len, labels)), at)
    return np.array([grid.ravel() for grid in np.meshgrid(*labels, indexing="ij")])
