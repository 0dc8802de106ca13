"""The table of a plan's conditional power."""

import math

from decidsl.explain.plans.power import ConditionalPower
from decidsl.model.policy import Point, Policy
from decidsl.model.task import Task
from decidsl.present.sentences.plans import count_names
from decidsl.present.tables import Table, printable_table

_MOST_STATES = 3
_MOST_COLUMNS = 20


def power_table(task: Task, policy: Policy, power: ConditionalPower, most: int) -> Table | None:
    """The conditional power at each count, or None if that takes too many rows.

    Two counts get a grid, in the state that favours the decision most.
    """
    if any(len(axis) != 2 for axis in policy.drawn) or len(policy.drawn) > 2 - policy.remembers:
        return None
    decide = f"decide {policy.decisions[power.decision]}"
    header = [*(policy.observations[axis].name for axis in policy.first_axes), "after"]

    def look(point: Point) -> tuple[str, ...]:
        seen = (policy.observations[axis].labels[point.labels[axis]] for axis in policy.first_axes)
        return *seen, " + ".join(str(sum(batch) // len(policy.drawn)) for batch in point.counts)

    if policy.has_one_count:
        states = power.states[-_MOST_STATES:]
        header += ["count", *(task.measures.each[m].name or decide for m in states)]
        rows = [
            [
                *look(point),
                " + ".join(str(batch[1]) for batch in point.counts),
                *map(_chance, row[-len(states) :]),
            ]
            for point, row in zip(power.points, power.chances.tolist(), strict=True)
        ]
        caption = f"conditional power: from each count at which it goes on, the probability to {decide}"
    else:
        columns = sorted({point.totals[3] for point in power.points})
        cells: dict[tuple[str, ...], dict[int, str]] = {}
        for point, chance in zip(power.points, power.chances[:, -1].tolist(), strict=True):
            cells.setdefault((*look(point), str(point.totals[1])), {})[point.totals[3]] = _chance(chance)
        header += ["{1} \\ {3}".format(*count_names(policy)), *map(str, columns)]
        rows = [[*lead, *(row.get(count, "") for count in columns)] for lead, row in cells.items()]
        given = task.measures.each[power.states[-1]].name
        caption = f"conditional power: from the counts at which it goes on, the probability to {decide}"
        caption += f", given {given}" * bool(given)
    return (
        printable_table(header, rows, caption) if len(rows) <= most and len(header) <= _MOST_COLUMNS else None
    )


def _chance(chance: float) -> str:
    return "" if math.isnan(chance) else f"{chance:.2f}"
