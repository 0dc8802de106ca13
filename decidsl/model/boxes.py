"""A rule of a few cuts, or of a form, on its own grid: only the axes that it cuts, with their bins merged."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from decidsl.base import ceilings
from decidsl.base.frozen import frozen
from decidsl.model.answer import Answer, Boxes, FormCuts, ShapeWitness
from decidsl.model.axes import MISSING, Axis, bin_labels, ranks_of
from decidsl.model.cut_offs import CutOffs
from decidsl.model.forms import decided_on_grid, edges_along, rank_of
from decidsl.model.measures import Measures
from decidsl.model.order import Order, Trend
from decidsl.model.rationals import Indices, Rationals, fit
from decidsl.model.spaces import AtMostCuts, CutAxis, Fitted, Form, OfCuts, positions_along
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import grounded


@frozen(eq=False)
class Merged:
    task: Task
    strategy: Strategy
    point_of: Indices  # for each point of the task that was solved


def other_axes(cuts: AtMostCuts, count: int) -> list[int]:
    """The observations that are not cut. Each labelling of them has cuts of its own."""
    return sorted(set(range(count)) - {axis.along for axis in cuts.axes})


def observed(task: Task) -> list[CutAxis]:
    """The observations that the spec declares, some of which may have been merged into one axis of X."""
    if cells := task.order.cells:
        return [CutAxis(axis, 0, labels) for axis, labels in zip(task.order.observations, cells, strict=True)]
    named = task.shape.axes if isinstance(task.shape, OfCuts) else ()
    named += task.shape.others if isinstance(task.shape, Form) else ()
    return [
        *named,
        *(CutAxis(a, i) for i, a in enumerate(task.observations) if all(o.along != i for o in named)),
    ]


def ranks_along(cut_axis: CutAxis, shape: Sequence[int], points: Indices) -> Indices:
    return np.asarray(ranks_of(cut_axis.axis)[positions_along(cut_axis, shape, points)])


def decisions_on(boxes: Boxes, ranks: dict[int, Indices]) -> Indices:
    """The rule on a grid with these ranks along some of the named axes, which include all that it cuts."""
    index = []
    for axis in dict.fromkeys(axis for axis, _ in boxes.cuts):
        sides = _sides(ranks[axis], [cut for other, cut in boxes.cuts if other == axis])
        index.append(sides.reshape([-1 if other == axis else 1 for other in ranks]))
    return np.broadcast_to(boxes.decisions[tuple(index)], [len(axis_ranks) for axis_ranks in ranks.values()])


def cuts_by_axis(form: Sequence[Boxes], alone: bool) -> dict[int, list[int]]:
    """The cuts of all groups. With none, and no other observation, one axis stays so that X has one."""
    found: dict[int, list[int]] = {}
    for axis, cut in sorted({cut for boxes in form for cut in boxes.cuts}):
        found.setdefault(axis, []).append(cut)
    return found or ({0: []} if alone else {})


def sides_along(axis: Axis, cuts: Sequence[int]) -> tuple[Indices, Indices]:
    """A rank on each side of these cuts, with `missing` last; and the side of each label."""
    return np.array([0, *cuts] + [-1] * (axis.missing is not None)), _sides(ranks_of(axis), cuts)


def as_shown(task: Task, answer: Answer) -> tuple[Task, Answer]:
    """The task and answer to show. For cuts and forms, they are on the merged bins, with no relaxation."""
    if not isinstance(task.shape, OfCuts):
        return task, answer
    shown = merged(task, answer.form)
    strategy = shown.strategy
    if task.otherwise is not None:  # the scan gives any decision to a `missing` or group that was never seen
        strategy = replace(strategy, choice=grounded(shown.task, strategy))
    return shown.task, replace(answer, strategy=answer.strategy and strategy, relaxation=None, form=None)


def merged(task: Task, witness: ShapeWitness | None) -> Merged:
    """The rule on the bins that it needs. With no witness, it always makes the first decision."""
    if isinstance(task.shape, Form):
        return _of_form(task, task.shape, witness if isinstance(witness, FormCuts) else None)
    shape = task.shape
    lengths = task.measures.shape
    assert isinstance(shape, AtMostCuts)
    others = other_axes(shape, len(lengths))
    points = np.arange(task.measures.points)
    constant = (Boxes((), np.array(0)),) * math.prod(lengths[axis] for axis in others)
    form = witness if isinstance(witness, tuple) else constant
    axes = [task.observations[axis] for axis in others]
    positions = [np.unravel_index(points, lengths)[axis] for axis in others]
    ranks: dict[int, Indices] = {}
    for number, cuts in cuts_by_axis(form, alone=not others).items():
        cut_axis = shape.axes[number]
        axis, ranks[number], position = _coarser(cut_axis.axis, cuts)
        axes.append(axis)
        positions.append(position[positions_along(cut_axis, lengths, points)])
    ceilings.POINTS.check(math.prod(map(len, axes)), shape.span)
    return _on_grid(task, shape, axes, positions, np.array([decisions_on(boxes, ranks) for boxes in form]))


def _of_form(task: Task, form: Form, cuts: FormCuts | None) -> Merged:
    cut_offs = CutOffs(task, form)
    rule = cut_offs.rule(cuts.ranks) if cuts else 0
    axes, positions = [], []
    for name, (fine, labels) in cut_offs.labels.items():
        axis, _, position = _coarser(fine, [rank_of(fine, edge) for edge in edges_along(rule, name)])
        axes.append(axis)
        positions.append(position[labels])
    ceilings.POINTS.check(math.prod(map(len, axes)), form.span)
    if cuts:
        form = replace(form, rule=rule, fitted=Fitted(cut_offs.ranges(cuts.ranks), form.axes, task.measures))
    return _on_grid(task, replace(form, others=()), axes, positions, decided_on_grid(rule, axes))


def _on_grid(
    task: Task, shape: OfCuts, axes: Sequence[Axis], positions: Sequence[Indices], decisions: Indices
) -> Merged:
    """The rule on the grid of these axes. `positions` has the label of each point of the task on each."""
    declared = {axis.name: place for place, axis in enumerate(task.provenance.axes)}
    places = sorted(range(len(axes)), key=lambda place: declared[axes[place].name])
    observations = tuple(axes[place] for place in places)
    point_of = np.ravel_multi_index([positions[place] for place in places], list(map(len, observations)))
    grid = decisions.reshape(list(map(len, axes)))
    strategy = Strategy(len(task.decisions), grid.transpose(places).ravel().astype(np.int32))
    return Merged(_on_merged(task, shape, observations, point_of), strategy, point_of)


def _sides(ranks: Indices, cuts: Sequence[int]) -> Indices:
    return np.where(ranks < 0, len(cuts) + 1, np.searchsorted(cuts, ranks, side="right"))


def _coarser(axis: Axis, cuts: Sequence[int]) -> tuple[Axis, Indices, Indices]:
    """The axis with only these edges, a rank in each of its bins, and the bin of each old label."""
    if axis.edges is None:
        return axis, ranks_of(axis), np.arange(len(axis))
    edges = Rationals(axis.edges.numerators[np.array(cuts, dtype=int) - 1], axis.edges.denominator)
    labels = bin_labels(edges) + (MISSING,) * (axis.missing is not None)
    return replace(axis, labels=labels, edges=edges, least=None), *sides_along(axis, cuts)


def _on_merged(task: Task, shape: OfCuts, observations: tuple[Axis, ...], point_of: Indices) -> Task:
    lengths = tuple(map(len, observations))
    places = {axis.name: i for i, axis in enumerate(observations)}
    count = math.prod(lengths)
    provenance = task.provenance
    sums = task.measures.sums(np.arange(len(point_of)), point_of, count)
    each = [
        replace(measure, factors=(fit(row).reshape(lengths),), support=None)
        for measure, row in zip(task.measures.each, sums, strict=True)
    ]
    trends = [
        (task.observations[trend.axis].name, trend.increasing, trend.span) for trend in task.order.trends
    ]
    trends += [(axis.axis.name, axis.direction > 0, shape.span) for axis in shape.axes if axis.direction]
    order = Order(
        observations, tuple(Trend(places[name], up, span) for name, up, span in trends if name in places)
    )
    cases = None
    if provenance.cases_by_point is not None:
        cases = np.zeros(count, dtype=provenance.cases_by_point.dtype)
        np.add.at(cases, point_of, provenance.cases_by_point)
    # An axis that is not cut keeps its place in the statement, but has none in X.
    named = tuple(
        CutAxis(observations[place], place)
        if (place := places.get(axis.axis.name)) is not None
        else replace(axis, along=-1)
        for axis in shape.axes
    )
    return replace(
        task,
        observations=observations,
        measures=Measures(lengths, each),
        order=order,
        possible=np.bincount(point_of[task.possible], minlength=count) > 0,
        provenance=replace(provenance, cases_by_point=cases),
        shape=replace(shape, axes=named),
    )
