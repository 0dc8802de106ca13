"""Whether a saved plan is the plan of a certificate, at every point that it can reach."""

from collections.abc import Sequence

import numpy as np

from decidsl.certificate.numbers import Record
from decidsl.certificate.parts import occurring
from decidsl.certificate.plans import proven_steps
from decidsl.checker.spaces.plans import Plan, Plans
from decidsl.checker.spaces.repeat import Repeat
from decidsl.model.plans import Seen
from decidsl.model.policy import UNSEEN, Point, Policy, step_of
from decidsl.model.rationals import Mask


def plan_difference(plan: Policy, space: Plans, steps: Plan, record: Record) -> str | None:
    """How the saved plan differs, if it does. It may leave out points that have no probability."""
    axes = [(axis.name, list(axis.labels)) for axis in plan.observations]
    if axes != [(axis_record["name"], list(axis_record["labels"])) for axis_record in record["observations"]]:
        return "it has other observations or labels"
    repeats = isinstance(space, Repeat)
    proven = (tuple(space.axes), space.remembers, ()) if repeats else ((), False, tuple(space.axes))
    if (plan.repeated, plan.remembers, plan.optional) != proven:
        return "it is another kind of plan"
    shape = [len(labels) for labels in space.model.axes.values()]
    occurs = [occurring([measure], space.model).reshape(shape) for measure in space.model.measures]
    for seen, chances in proven_steps(space, steps):
        labels = tuple(seen.labels.get(axis, UNSEEN) for axis in range(len(shape)))
        counts = seen.batches if plan.remembers or not any(seen.counts) else (seen.counts,)
        step = plan.steps.get(Point(labels, counts))
        if step != step_of(chances) and (step or _is_possible(occurs, seen, plan)):
            pairs = zip(plan.observations, labels, strict=True)
            known = [f"{axis.name} = {axis.labels[x]}" for axis, x in pairs if x != UNSEEN]
            known += [f"the counts {list(count)}" for count in counts]
            return f"it acts differently after `{', '.join(known)}`" if known else "it starts differently"
    return None


def _is_possible(tables: Sequence[Mask], seen: Seen, plan: Policy) -> bool:
    drawn = np.ix_(*map(np.flatnonzero, plan.by_axis(seen.counts)))
    for table in tables:
        rest = table[tuple(seen.labels.get(axis, slice(None)) for axis in range(table.ndim))]
        if rest.any() and (not plan.repeated or rest[drawn].all()):
            return True
    return False
