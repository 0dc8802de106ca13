"""Plans in the certificate's format, and back."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from decidsl.checker.spaces import plans as read
from decidsl.checker.spaces.repeat import Repeat as ReadRepeat
from decidsl.model.plan import Plan
from decidsl.model.plans import Move, Optionals, Plans, Seen


def form_record(plans: Plans) -> dict[str, Any]:
    form = plans.form
    if isinstance(form, Optionals):
        after = [list(map(form.axes.index, earlier)) for earlier in form.after]
        return {"kind": "optional", "axes": list(form.axes), "after": after}
    sizes = form.sizes and list(form.sizes)
    record = {"kind": "repeat", "axis": form.axis, "most": form.most, "batches": form.batches}
    return record | {"sizes": sizes, "forced": form.forced}


def point_record(plans: Plans, point: int) -> list[Any]:
    seen = plans.seen(point)
    start = int(plans.points.start[point])
    if isinstance(plans.form, Optionals):
        return [start, [seen.labels.get(axis) for axis in plans.axes]]
    return [start, *map(list, seen.batches if plans.remembers or not seen.moves else [seen.counts])]


def step_records(plan: Plan, decisions: Sequence[str], number: Callable[[Fraction], str]) -> list[Any]:
    plans = plan.plans
    optional = isinstance(plan.plans.form, Optionals)
    actions = [*decisions, *(move.axis if optional else move.times for move in plans.moves)]
    lots = ([[actions[a], number(p)] for a, p in step.items()] for step in plan.steps.values())
    return [
        [point_record(plans, x), lot if lot[1:] else lot[0][0]]
        for x, lot in zip(plan.steps, lots, strict=True)
    ]


def proven_steps(space: read.Plans, plan: read.Plan) -> Iterator[tuple[Seen, dict[int | Move, Fraction]]]:
    """Each point that the certificate's plan reaches, with the chance of each decision and move there."""
    model = space.model
    lengths = {axis: len(labels) for axis, labels in enumerate(model.axes.values()) if axis not in space.axes}
    moves = [Move(space.axis, n) if isinstance(space, ReadRepeat) else Move(n, 1) for n in space.move_names]
    actions: list[int | Move] = [*range(len(model.decisions)), *moves]
    for point, lot in plan.items():
        start, blocks = point
        first = np.unravel_index(start, list(lengths.values())) if lengths else ()
        labels = dict(zip(lengths, map(int, first), strict=True))
        layer = space.layer(point)
        if isinstance(space, ReadRepeat):
            counts = tuple(map(sum, zip([0] * len(space.units), *blocks, strict=True)))
            seen = Seen(labels, counts, blocks if space.remembers else (), layer)
        else:
            seen = Seen(
                labels | {a: n for a, n in zip(space.axes, blocks[0], strict=True) if n >= 0}, moves=layer
            )
        yield seen, {actions[a]: chance for a, chance in lot.items()}
