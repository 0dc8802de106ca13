"""Plans in the certificate's format, and back."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from decidsl.certificate.numbers import Record, spelt
from decidsl.checker.spaces import plans as read
from decidsl.checker.spaces.repeat import Repeat as ReadRepeat
from decidsl.model.plan import Plan
from decidsl.model.plans import Move, Optionals, Plans, Repeat, Seen


def plans_record(plans: Plans) -> Record:
    form = plans.form
    if isinstance(form, Optionals):
        after = [list(map(form.axes.index, earlier)) for earlier in form.after]
        return {"kind": "optional", "axes": list(form.axes), "after": after}
    sizes = form.sizes and list(form.sizes)
    record = {"kind": "repeat", "axes": list(form.axes), "most": form.most, "batches": form.batches}
    flags = {
        "forced": form.forced,
        "fixed": form.is_fixed,
        "counts_batches": form.counts_batches,
        "idle": True,
    }
    return record | {"sizes": sizes} | flags


def tally_records(plans: Plans) -> list[list[int]]:
    counts_batches = isinstance(plans.form, Repeat) and plans.form.counts_batches
    batches = plans.batches(plans.axes[0])[:: plans.decisions, None]
    return list(np.hstack([plans.tallies, batches[:, :counts_batches]]).tolist())


def point_record(plans: Plans, seen: Seen) -> list[Any]:
    first = [seen.labels[axis] for axis in plans.first_axes]
    start = int(np.ravel_multi_index(first, plans.lengths(plans.first_axes))) if first else 0
    if isinstance(plans.form, Optionals):
        return [start, [seen.labels.get(axis) for axis in plans.axes]]
    return [start, *map(list, seen.batches if plans.remembers or not seen.moves else [seen.counts])]


def step_records(plan: Plan, decisions: Sequence[str]) -> list[Any]:
    plans = plan.plans
    optional = isinstance(plans.form, Optionals)
    actions = [*decisions, *(move.axis if optional else move.times for move in plans.moves)]
    lots = ([[actions[a], spelt(p)] for a, p in step.items()] for step in plan.steps.values())
    return [
        [point_record(plans, plans.seen(x)), lot if lot[1:] else lot[0][0]]
        for x, lot in zip(plan.steps, lots, strict=True)
    ]


def proven_steps(space: read.Plans, plan: read.Plan) -> Iterator[tuple[Seen, dict[int | Move, Fraction]]]:
    """Each point that the certificate's plan reaches, with the chance of each decision and move there."""
    model = space.model
    lengths = {axis: len(labels) for axis, labels in enumerate(model.axes.values()) if axis not in space.axes}
    moves = [
        Move(space.axes[0], n) if isinstance(space, ReadRepeat) else Move(n, 1) for n in space.move_names
    ]
    actions: list[int | Move] = [*range(len(model.decisions)), *moves]
    for point, lot in plan.items():
        start, blocks = point
        first = np.unravel_index(start, list(lengths.values())) if lengths else ()
        labels = dict(zip(lengths, map(int, first), strict=True))
        if isinstance(space, ReadRepeat):
            counts = tuple(map(sum, zip([0] * len(space.units), *blocks, strict=True)))
            seen = Seen(labels, counts, blocks if space.remembers else ())
        else:
            seen = Seen(labels | {a: n for a, n in zip(space.axes, blocks[0], strict=True) if n >= 0})
        yield seen, {actions[a]: chance for a, chance in lot.items()}
