"""A plan on the counts of a repeated observation, as a table of stopping boundaries."""

from dataclasses import dataclass
from typing import NamedTuple

from decidsl.explain.plans.outline import Between, runs_of
from decidsl.explain.plans.protocol import Counts, Protocol, Step
from decidsl.model.plans import Move

_MUCH_SHORTER = 2  # the first label is counted only if that gives so many times fewer rows


class Row(NamedTuple):
    """What the plan does by one label's count, at each of some sizes in a row."""

    labels: tuple[int, ...]  # of the observations that are seen first
    sizes: range
    others: Counts  # of all labels but the first and the last
    runs: list[tuple[Between, Step]]


@dataclass(frozen=True, eq=False)
class Boundaries:
    counted: int  # a label of the repeated axis
    rows: list[Row]


def boundaries_of(protocol: Protocol) -> Boundaries:
    """For a plan that does not remember its batches."""
    assert protocol.repeated is not None
    labels = len(protocol.observations[protocol.repeated])
    last = _boundaries(protocol, labels - 1, labels)
    if labels != 2:
        return last
    first = _boundaries(protocol, 0, labels)
    return first if _MUCH_SHORTER * len(first.rows) <= len(last.rows) else last


def _boundaries(protocol: Protocol, counted: int, labels: int) -> Boundaries:
    looks: dict[tuple[tuple[int, ...], Counts, int], dict[int, Step]] = {}
    for point, step in protocol.steps.items():
        if not point.counts and isinstance(step[0][0], Move):
            continue  # that it starts goes without saying
        totals = point.totals or (0,) * labels
        looks.setdefault((point.labels, totals[1:-1], point.size), {})[totals[counted]] = step
    # Sizes share a row while they agree at each count that more than one of them can reach.
    blocks: list[tuple[tuple[int, ...], range, Counts, dict[int, Step]]] = []
    for (seen, others, size), steps in sorted(looks.items()):
        if blocks and blocks[-1][::2] == (seen, others) and blocks[-1][1].stop == size:
            _, sizes, _, known = blocks[-1]
            if all(known.get(count, step) == step for count, step in steps.items()):
                blocks[-1] = seen, range(sizes.start, size + 1), others, known | steps
                continue
        blocks.append((seen, range(size, size + 1), others, steps))
    rows = [Row(seen, sizes, others, runs_of(sorted(steps.items()))) for seen, sizes, others, steps in blocks]
    return Boundaries(counted, sorted(rows, key=lambda row: (row.labels, row.sizes.start, row.others)))
