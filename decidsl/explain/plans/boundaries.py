"""A plan on the counts of a repeated observation, as a table of stopping boundaries."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from decidsl.base.frozen import frozen
from decidsl.explain.plans.outline import Between, runs_of
from decidsl.model.plans import Move
from decidsl.model.policy import Counts, Policy, Step

_MUCH_SHORTER = 2  # the first label is counted only if that gives so many times fewer rows

_Block = tuple[range, dict[int, Step]]  # some sizes, and the step at each count


class Row(NamedTuple):
    """What the plan does by one label's count, at each of some sizes in a row."""

    labels: tuple[int, ...]  # of the observations that are seen first
    sizes: range
    others: tuple[Between, ...]  # the counts of `Boundaries.others`
    runs: list[tuple[Between, Step]]


@frozen(eq=False)
class Boundaries:
    """A table of steps by the count of one label. Labels are numbered through all the repeated axes."""

    counted: int
    others: Sequence[int]
    rows: list[Row]


def boundaries_of(policy: Policy) -> Boundaries:
    """The stopping boundaries of a plan that does not remember its batches."""
    ends = list(accumulate(map(len, policy.drawn), initial=0))
    others = [label for label in range(ends[-1] - 1) if label not in ends]
    last = _boundaries(policy, ends[-1] - 1, others)
    if not policy.has_one_count:
        return (
            last if len(policy.repeated) == 1 or policy.is_partial else replace(last, rows=_joined(last.rows))
        )
    first = _boundaries(policy, 0, others)
    return first if _MUCH_SHORTER * len(first.rows) <= len(last.rows) else last


def _boundaries(policy: Policy, counted: int, others: Sequence[int]) -> Boundaries:
    looks: dict[tuple[tuple[int, ...], Counts, int], dict[int, Step]] = {}
    for point, step in policy.steps.items():
        if not point.counts and isinstance(step[0][0], Move):
            continue  # that it starts goes without saying
        totals = point.totals or (0,) * sum(map(len, policy.drawn))
        key = point.labels, tuple(totals[label] for label in others), point.size
        looks.setdefault(key, {})[totals[counted]] = step
    is_closed = policy.is_partial  # the table then claims nothing of a count that the plan has no step for
    rows = []
    for (seen, counts), group in groupby(sorted(looks), key=lambda look: look[:2]):
        blocks = _blocks([(look[2], looks[look]) for look in group], merged=not others and not is_closed)
        blocks = blocks if is_closed or len(policy.repeated) > 1 else _with_boundaries(blocks)
        between = tuple(Between(count, count) for count in counts)
        rows += [Row(seen, sizes, between, _runs(steps, is_closed=is_closed)) for sizes, steps in blocks]
    return Boundaries(
        counted, others, sorted(rows, key=lambda row: (row.labels, row.sizes.start, row.others))
    )


def _joined(rows: Sequence[Row]) -> list[Row]:
    """Merges the rows that act alike and are neighbours in the last of the other counts."""
    joined = []
    for _, look in groupby(rows, key=lambda row: (row.labels, row.sizes, row.others[:-1])):
        alike = list(look)
        if not alike[0].others:
            return list(rows)
        runs = runs_of((row.others[-1].low or 0, row.runs) for row in alike)
        joined += [
            alike[0]._replace(others=(*alike[0].others[:-1], counts), runs=steps) for counts, steps in runs
        ]
    return joined


def _blocks(looks: list[tuple[int, dict[int, Step]]], *, merged: bool) -> list[_Block]:
    """Groups consecutive sizes that agree at each count which more than one of them can reach."""
    blocks: list[_Block] = []
    for size, steps in looks:
        if merged and blocks and blocks[-1][0].stop == size:
            sizes, known = blocks[-1]
            if all(known.get(count, step) == step for count, step in steps.items()):
                blocks[-1] = range(sizes.start, size + 1), known | steps
                continue
        blocks.append((range(size, size + 1), steps))
    return blocks


def _with_boundaries(blocks: list[_Block]) -> list[_Block]:
    """Carries each boundary into the rows in which no count can reach it, as published tables do."""
    for (_, before), (_, steps) in pairwise(blocks):
        least, lowest = min(steps), before[min(before)]
        if _only_decides(lowest) and not _only_decides(steps[least]) and lowest not in steps.values():
            steps.update({n: step for n, step in before.items() if n < least and step == lowest})
    for (_, after), (sizes, steps) in pairwise(reversed(blocks)):
        most = max(steps)
        top = max(after)
        if not _only_decides(steps[most]):
            cut = 1 + max((n for n, step in after.items() if step != after[top]), default=-1)
            if most < cut <= sizes[-1] and _only_decides(after[top]) and after[top] not in steps.values():
                steps[cut] = after[top]
    return blocks


def _only_decides(step: Step) -> bool:
    return len(step) == 1 and not isinstance(step[0][0], Move)


def _runs(steps: dict[int, Step], *, is_closed: bool) -> list[tuple[Between, Step]]:
    """The runs of counts that have one step. That of a random choice holds only the counts listed."""
    least = min(steps)
    most = max(steps)
    return [
        (
            Between(least if low is None else low, most if high is None else high)
            if len(step) > 1
            else Between(low, high),
            step,
        )
        for (low, high), step in runs_of(sorted(steps.items()), is_closed=is_closed)
    ]
