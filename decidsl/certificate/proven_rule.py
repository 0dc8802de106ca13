"""Whether a saved rule is the strategy of a certificate, on every value that it can be given."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import accumulate, pairwise
from operator import le

import numpy as np

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.certificate.numbers import Record
from decidsl.certificate.parts import needing_decision, occurring, order_of, otherwise_of
from decidsl.certificate.proven_plan import plan_difference
from decidsl.checker.fields import Rejected, check_memory, get, require
from decidsl.checker.kernel import Checked
from decidsl.checker.spaces.cells import Cells
from decidsl.checker.spaces.cuts import Cuts
from decidsl.checker.spaces.forms import Forms, Part
from decidsl.checker.spaces.free import Rule
from decidsl.checker.spaces.lines import ranks_of
from decidsl.checker.spaces.otherwise import Otherwise
from decidsl.checker.spaces.plans import Plan, Plans
from decidsl.checker.spaces.sets import Sets
from decidsl.checker.style import point_text
from decidsl.checker.task import Space
from decidsl.data.labels import tidy
from decidsl.model.answer import Boxes
from decidsl.model.axes import MISSING, Axis
from decidsl.model.boxes import cuts_by_axis, decisions_on, sides_along
from decidsl.model.expression import ZERO
from decidsl.model.groups import runs_by_group
from decidsl.model.membership import outcomes_of
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices, Mask
from decidsl.model.sets import members_of
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.records import inputs_record


@frozen(eq=False)
class _Axis:
    record: Record
    ordered: bool
    sides: Indices  # each label's position in the grid


@frozen(eq=False)
class _Grid:
    """The strategy, over the axes that it looks at."""

    axes: dict[str, _Axis]
    choices: Indices
    needed: Mask  # whether a table or a line of the task needs a decision there


@frozen
class Departure:
    """The first point that cannot occur where a rule leaves the strategy, and its `otherwise`, if any."""

    point: str
    decision: str | None


def check_rule(rule: Policy, checked: Checked, stated: Space, record: Record) -> Departure | None:
    """Rejects a rule that is not the certificate's strategy.

    `record` is the task as written, and `stated` is its space. Columns and `otherwise` are compared if the
    task has them.
    """
    space = checked.task.space
    strategy = checked.strategy
    if strategy is None:
        raise Rejected("the certificate holds no strategy, so it proves no rule")
    if isinstance(space, Sets):
        _check_sets(rule, space, strategy, record)
        return None
    _require(list(rule.decisions) == space.model.decisions, "it has other decisions")
    _require(rule.is_plan == isinstance(space, Plans), "only one of the two is a plan")
    if isinstance(space, Plans):
        _check_plan(rule, space, strategy, record)
        return None
    otherwise = otherwise_of(stated)
    if "otherwise" in record:
        # `off_axes` is false where `never` might forbid it for a value on no axis.
        decision = (
            otherwise.decision if otherwise and record["otherwise"].get("off_axes") is not False else None
        )
        _require(rule.otherwise == decision, "it has another `otherwise`")
    if isinstance(space, Cells):
        _check_at_cells(rule, space, strategy, record)
        return None
    return _check_on_grid(rule, checked, otherwise, record)


def _check_plan(plan: Policy, space: Plans, steps: Plan, record: Record) -> None:
    fault = plan_difference(plan, space, steps, record)
    _require(fault is None, fault or "")
    for axis, proven_axis in zip(plan.observations, record["observations"], strict=True):
        _check_column(axis, plan, proven_axis)


def _check_on_grid(
    rule: Policy, checked: Checked, default: Otherwise | None, record: Record
) -> Departure | None:
    """Rejects the rule unless it decides as the strategy does, in every box that either tells apart."""
    strategy = checked.strategy
    model = checked.task.model
    spare = default.decision if default else rule.fallback
    needed = (
        needing_decision(checked.task, record) if spare == NO_DECISION else occurring(model.measures, model)
    )
    grid = _grid(checked, strategy, record, needed)
    names = [axis.name for axis in rule.observations]
    _require(sorted(names) == sorted(grid.axes), "it reads other observations")
    # Labels that lie alike on both grids are compared once.
    picks, ours, theirs = [], [], []
    for axis in rule.observations:
        proven_axis = grid.axes[axis.name]
        _check_column(axis, rule, proven_axis.record)
        positions = np.array(_positions(axis, proven_axis.record["labels"], proven_axis.ordered))
        picks.append(np.unique(proven_axis.sides * len(axis) + positions, return_index=True)[1])
        ours.append(proven_axis.sides[picks[-1]])
        theirs.append(positions[picks[-1]])
    places = [list(grid.axes).index(name) for name in names]
    proven, settled = (table.transpose(places)[np.ix_(*ours)] for table in (grid.choices, _settled(grid)))
    choices = rule.table.grid[np.ix_(*theirs)]
    same, first = _numbered(rule, strategy)
    differs = same[choices] != first[proven]

    def first_point(cells: Mask) -> str:
        by_axis = zip(names, picks, np.unravel_index(cells.argmax(), cells.shape), strict=True)
        return ", ".join(grid.axes[name].record["labels"][pick[i]] for name, pick, i in by_axis)

    wrong = differs & (settled | (choices != spare))
    _require(not wrong.any(), f"it decides differently at `{first_point(wrong)}`")
    if not differs.any():
        return None
    return Departure(first_point(differs), None if spare == NO_DECISION else rule.decisions[spare])


def _settled(grid: _Grid) -> Mask:
    """Where the rule must be the strategy. An order or cuts carry a needed decision along their axis."""
    settled = grid.needed.copy()
    for number, axis in enumerate(grid.axes.values()):
        if axis.ordered and not settled.all():
            lines = np.moveaxis(settled, number, 0)
            listed = np.unique(axis.sides[[label != MISSING for label in axis.record["labels"]]])
            lines[listed] = lines[listed].any(axis=0)
    return settled


def _check_sets(rule: Policy, space: Sets, strategy: Rule, record: Record) -> None:
    """Rejects the rule unless each part of its sets has the proven chance, wherever x can occur."""
    records = record["observations"][1:]
    is_alike = not rule.is_plan and [axis.name for axis in rule.observations] == list(space.seen.axes)
    _require(is_alike and rule.sets == space.kind and rule.otherwise is None, "it is of another kind")
    positions = []
    for axis, proven_axis in zip(rule.observations, records, strict=True):
        _check_column(axis, rule, proven_axis)
        positions.append(_positions(axis, proven_axis["labels"], False))
    choices = rule.table.grid[np.ix_(*positions)].ravel()
    places = {point: place for place, point in enumerate(space.points)}
    given = [
        tuple(places.get(m, -1) for m in members_of(rule.sets or "subsets", label) or ())
        for label in rule.decisions
    ]
    _require(all(-1 not in members for members in given), "it has other sets")
    count = len(space.model.axes[space.name])
    ours = outcomes_of(
        rule.sets or "subsets", count, given, replace(rule.table.runs, choice=np.maximum(choices, 0))
    )
    theirs = [tuple(lot.get(o, ZERO) for o in range(space.outcomes)) for lot in strategy.lots]
    numbers = {lot: number for number, lot in reversed(list(enumerate(theirs)))}
    same = np.array([numbers.get(ours.lot(c), -1) for c in range(ours.decisions + len(ours.lots))])
    differs = (same[ours.choice] != np.array([numbers[lot] for lot in theirs])[strategy.choices]).reshape(
        count, -1
    )
    possible = occurring(space.model.measures, space.model).reshape(count, -1).any(axis=0)
    for point in np.flatnonzero(np.where(choices == NO_DECISION, possible, differs.any(axis=0)))[:1].tolist():
        _require(False, f"it decides differently at `{point_text(space.seen, point)}`")


def _numbered(rule: Policy, strategy: Rule) -> tuple[Indices, Indices]:
    """A number for each choice of the rule, and for each of the strategy. Equal choices have equal ones."""
    numbers = {tuple(sorted(lot.items())): choice for choice, lot in reversed(list(enumerate(strategy.lots)))}
    runs = rule.table.runs
    lots = map(runs.lot, range(len(rule.decisions) + len(runs.lots)))
    same = np.array([numbers.get(tuple((d, p) for d, p in enumerate(lot) if p), -1) for lot in lots] + [-1])
    return same, np.array([numbers[tuple(sorted(lot.items()))] for lot in strategy.lots])


def _check_at_cells(rule: Policy, space: Cells, strategy: Rule, record: Record) -> None:
    """The rule is the strategy at the cells, keeps the order between them, and decides for no other group."""
    [(along, increasing)] = space.order
    names = [axis.name for axis in rule.observations]
    _require(
        sorted(names) == sorted(space.names) and names[-1] == space.names[along],
        "it reads other observations",
    )
    labels = []
    for axis in rule.observations:
        number = space.names.index(axis.name)
        _check_column(axis, rule, record["cells"][number])
        labels.append(np.array(_positions(axis, space.labels[number], number == along))[space.cells[number]])
    points = np.asarray(np.ravel_multi_index(labels, rule.shape))
    same, first = _numbered(rule, strategy)
    differs = same[rule.table.at(points)] != first[strategy.choices]
    for point in np.flatnonzero(differs & occurring(space.model.measures, space.model))[:1].tolist():
        _require(False, f"it decides differently at `{point_text(space.model, point)}`")
    seen = set(zip(*(each.tolist() for each in labels[:-1]), strict=True))
    for group, runs in runs_by_group(rule).items():
        _require(group in seen, "it decides for a group that has no case")
        ordered = [(run, choice) for run, choice in runs if run.start != run.axis.missing]
        covered = sum(run.stop - run.start for run, _ in ordered)
        _require(covered in (0, len(rule.observations[-1].in_order())), "it leaves a gap between two cells")
        tails = [list(accumulate(rule.table.runs.lot(choice)[::-1])) for _, choice in ordered]
        steps = pairwise(tails if increasing else tails[::-1])
        _require(
            all(all(map(le, before, after)) for before, after in steps), "it breaks the order between cells"
        )


def boxes_of(checked: Checked) -> tuple[Boxes, ...] | None:
    space = checked.task.space
    if not isinstance(space, Cuts) or checked.strategy is None:
        return None
    found = []
    for box in space.boxes(checked.strategy):
        counts = Counter(axis for axis, _ in box.cuts).items()
        sides = [count + 1 + (MISSING in space.axes[axis].labels) for axis, count in counts]
        found.append(Boxes(tuple(box.cuts), np.array(box.decisions).reshape(sides)))
    return tuple(found)


def _grid(checked: Checked, strategy: Rule, record: Record, needed: Mask) -> _Grid:
    space = checked.task.space
    model = space.model
    form = boxes_of(checked)
    lengths = list(map(len, model.axes.values()))
    ordered = {axis for axis, _ in order_of(space)}
    axes = [
        _Axis(axis_record, place in ordered, np.arange(lengths[place]))
        for place, axis_record in enumerate(record["observations"])
    ]
    if isinstance(space, Forms):
        return _form_grid(space, strategy, record)
    if form is None or not isinstance(space, Cuts):
        choices = np.array(strategy.choices).reshape(lengths)
        return _Grid(dict(zip(model.axes, axes, strict=True)), choices, needed.reshape(lengths))
    others = sorted(set(range(len(axes))) - {axis.along for axis in space.axes})
    kept = {list(model.axes)[place]: axes[place] for place in others}
    along = np.unravel_index(np.flatnonzero(needed), lengths)
    cells = [along[place] for place in others]
    ranks = {}
    for number, cuts in cuts_by_axis(form, alone=not others).items():
        cut_axis = space.axes[number]
        written = record["shape"]["axes"][number]
        ranks[number], sides = sides_along(
            Axis(cut_axis.name, "observations", cut_axis.name, cut_axis.labels), cuts
        )
        kept[cut_axis.name] = _Axis(
            written if "positions" in written else axes[cut_axis.along].record, True, sides
        )
        cells.append(sides[np.array(cut_axis.positions)[along[cut_axis.along]]])
    shape = [lengths[place] for place in others] + list(map(len, ranks.values()))
    check_memory(math.prod(shape), 0)
    seen = np.zeros(shape, dtype=bool)
    seen[tuple(cells)] = True
    return _Grid(
        kept, np.array([decisions_on(group_boxes, ranks) for group_boxes in form]).reshape(shape), seen
    )


def _form_grid(space: Forms, strategy: Rule, record: Record) -> _Grid:
    """The grid of a form, which decides everywhere. Labels that pass the same tests are one side."""
    cut_offs = space.cut_offs(strategy)
    sets = list(_label_sets(space.rule))
    axes = {}
    examples = []
    for number, (axis, written) in enumerate(zip(space.axes, record["shape"]["axes"], strict=True)):
        ranks = np.array(ranks_of(axis.labels))
        tests = [
            ranks < 0,
            *(ranks < t for along, t in zip(space.along, cut_offs, strict=True) if along == number),
        ]
        tests += [np.isin(np.arange(len(ranks)), list(labels)) for along, labels in sets if along == number]
        _, firsts, sides = np.unique(tests, axis=1, return_index=True, return_inverse=True)
        axis_record = written if "positions" in written else record["observations"][axis.along]
        axes[axis.name] = _Axis(axis_record, True, sides.ravel())
        examples.append(firsts)
    shape = list(map(len, examples))
    check_memory(math.prod(shape) * len(shape), 0)
    layout = space.layout([grid.ravel().tolist() for grid in np.meshgrid(*examples, indexing="ij")])
    choices = np.zeros(math.prod(shape), dtype=int)
    for d, points in enumerate(layout.place([(t, t) for t in cut_offs], list(range(len(choices)))).boxes):
        choices[points] = d
    return _Grid(axes, choices.reshape(shape), np.ones(shape, dtype=bool))


def _label_sets(part: Part) -> Iterator[tuple[int, frozenset[int]]]:
    if isinstance(part, tuple) and part[0] == "in":
        yield part[1:]
    elif isinstance(part, tuple):
        yield from (each for inner in part[1:] for each in _label_sets(inner))


def _check_column(axis: Axis, rule: Policy, record: Record) -> None:
    _require(
        tidy(str(record.get("column", axis.column))) == axis.column, f"it reads the column `{axis.column}`"
    )
    starts = (label.removeprefix(">=").partition("..")[0] for label in record["labels"] if axis.roundings)
    moved = {numerals.exact(Fraction(repr(value))) for value in axis.roundings}
    _require(moved.isdisjoint(starts), f"it takes an edge of `{axis.name}` for a float32 of another value")
    inputs = axis.derived and inputs_record(axis.derived)
    _require(
        record.get("inputs") == inputs, f"it takes other cells for missing in the formula of `{axis.name}`"
    )
    if "missing_spellings" in record:
        spellings = {tidy(str(text)) for text in get(record, "missing_spellings", list)}
        same = spellings == set(rule.missing_spellings.get(axis.name, ()))
        _require(same, f"it takes other cells of `{axis.column}` for missing")


def _positions(axis: Axis, labels: list[str], ordered: bool) -> list[int]:
    """Where each label of the certificate lies on the rule's axis, whose bins may be merged."""
    other = f"it has other labels or edges for `{axis.name}`"
    if axis.edges is None:
        _require(set(axis.labels) == set(labels), other)
        return [axis.positions[label] for label in labels]
    _require((axis.missing is None) == (MISSING not in labels), other)
    listed = [label for label in labels if label != MISSING]
    # A bin stands for its lower edge. Along an order, a number stands for those up to the next.
    binned = bool(listed) and (listed == ["any"] or listed[0].startswith("<"))
    starts = {
        label: numerals.parse(label.removeprefix(">=").partition("..")[0] if binned else label)
        for label in listed[binned:]
    }
    values: dict[str, Fraction] = {label: start for label, start in starts.items() if start is not None}
    edges = axis.edges.fractions()
    _require((binned or ordered) and len(values) == len(starts) and set(edges) <= set(values.values()), other)
    found = {label: bisect_right(edges, value) for label, value in values.items()}
    _require(binned or 0 in found.values(), other)
    return [len(axis) - 1 if label == MISSING else found.get(label, 0) for label in labels]


def _require(true: bool, otherwise: str) -> None:
    require(true, f"the rule is not the certificate's strategy: {otherwise}")
