"""Cut-offs by group, from a strategy on the cells that occur to a rule for every value."""

from dataclasses import replace
from fractions import Fraction
from itertools import groupby

import numpy as np

from decidsl.model.axes import Axis, by_value, with_edges
from decidsl.model.forbidden import fallback, felt
from decidsl.model.policy import Policy, rule_runs
from decidsl.model.rationals import Indices, Rationals
from decidsl.model.runs import Run
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION


def group_policy(task: Task, strategy: Strategy, *, reads_cases: bool = False) -> Policy:
    """The rule, with the ordered axis last, and with only the edges that some group cuts at.

    One that `reads_cases` also knows the float32s beside those edges, which take a while to find.
    """
    along = task.order.trends[0].axis
    declared = task.order.observations
    axis = declared[along]
    starts, choices = _runs(task, strategy)
    lines, positions = np.divmod(starts, len(axis))
    if axis.name not in task.provenance.exact_labels and (binned := _binned(axis)) is not None:
        assert binned.edges is not None
        cuts = np.unique(positions[(positions > 0) & (positions != axis.missing)]) - 1
        edges = Rationals(binned.edges.numerators[cuts], binned.edges.denominator)
        shorter = replace(
            with_edges(binned, edges), float32=binned.roundings_beside(cuts) if reads_cases else {}
        )
        positions = np.where(positions == axis.missing, len(shorter) - 1, cuts.searchsorted(positions))
        axis = shorter
    return Policy.at_once(
        (*declared[:along], *declared[along + 1 :], axis),
        task.provenance.missing_spellings,
        tuple(task.decisions.labels),
        replace(strategy, choice=choices),
        fallback(task),
        lines * len(axis) + positions,
    )


def at_every_cell(task: Task, strategy: Strategy) -> Indices:
    """What that rule does at each cell, even at one whose cases have no weight or were held out."""
    starts, choices = _runs(task, strategy)
    return np.asarray(choices[starts.searchsorted(_numbers(task), side="right") - 1])


def _binned(axis: Axis) -> Axis | None:
    """The axis with the same labels as bins, if they are bins or rising numbers, with `missing` last."""
    rising = by_value(axis)
    if axis.values is None or rising is None or (rising != np.arange(len(rising))).any():
        return axis if axis.edges is not None else None
    values = Rationals(axis.values.numerators[rising], axis.values.denominator)
    return replace(with_edges(axis, Rationals(values.numerators[1:], values.denominator)), sampled=values)


def _numbers(task: Task) -> Indices:
    """Each cell's place among all labellings of the observations, with the ordered axis changing fastest."""
    order = task.order
    axes = sorted(range(len(order.cells)), key=lambda axis: axis == order.trends[0].axis)
    lengths = [len(order.observations[axis]) for axis in axes]
    return np.asarray(np.ravel_multi_index([order.cells[axis] for axis in axes], lengths))


def _runs(task: Task, strategy: Strategy) -> tuple[Indices, Indices]:
    """The place at which each run starts, and its choice. Cells with no probability play no part."""
    [trend] = task.order.trends
    axis = task.order.observations[trend.axis]
    known = felt(task)
    numbers = _numbers(task)[known]
    choices = strategy.choice[known]
    is_missing = numbers % len(axis) == axis.missing
    runs = _along_lines(task, strategy, numbers[~is_missing], choices[~is_missing])
    if axis.missing is not None:
        lines = np.unique(numbers // len(axis))
        at_missing = lines * len(axis) + axis.missing
        starts = np.array(sorted(runs))
        after = (
            runs[start] for start in starts[starts.searchsorted(at_missing + 1, side="right") - 1].tolist()
        )
        runs |= dict(zip((at_missing + 1).tolist(), after, strict=True))
        runs |= dict.fromkeys(at_missing.tolist(), NO_DECISION)
        runs |= dict(zip(numbers[is_missing].tolist(), choices[is_missing].tolist(), strict=True))
    end = np.prod([len(each) for each in task.order.observations], dtype=object)
    kept = sorted(start for start in runs if start < end)
    return np.array(kept), np.array([runs[start] for start in kept], dtype=np.int32)


def _along_lines(task: Task, strategy: Strategy, numbers: Indices, choices: Indices) -> dict[int, int]:
    """The choice from each place on, given those at the cells with these numbers.

    A value that its group has not seen is decided like the nearest below it, or the least. It gets
    `otherwise` instead as far as the order allows.
    """
    [trend] = task.order.trends
    otherwise = fallback(task)
    length = len(task.order.observations[trend.axis])
    ends = (0, strategy.decisions - 1)[:: 1 if trend.increasing else -1]
    lines = numbers // length
    firsts = np.flatnonzero((np.diff(lines, prepend=-1) != 0) | (np.diff(choices, prepend=-1) != 0))
    lasts = np.append(firsts[1:], len(numbers))[: len(firsts)] - 1

    def made(choice: int) -> list[int]:
        return [decision for decision, chance in enumerate(strategy.lot(choice)) if chance]

    def between(below: int, above: int, usual: int) -> int:
        if otherwise is None:
            return usual
        low, high = (below, above) if trend.increasing else (above, below)
        if otherwise < max(made(low)):
            return low
        return high if otherwise > min(made(high)) else otherwise

    # A later entry for the same place replaces an earlier one, whose run is then empty.
    runs = {0: NO_DECISION}
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        choice = int(choices[first])
        line = int(lines[first])
        if first == 0 or lines[first - 1] != line:
            runs[line * length] = between(ends[0], choice, choice)
        runs[int(numbers[first])] = choice
        is_last = last + 1 == len(numbers) or lines[last + 1] != line
        above = between(choice, ends[1] if is_last else int(choices[last + 1]), choice)
        if above != choice:
            runs[int(numbers[last]) + 1] = above
        if is_last:
            runs[(line + 1) * length] = NO_DECISION
    changes = (next(same) for _, same in groupby(sorted(runs.items()), key=lambda run: run[1]))
    return dict(changes)


def runs_by_group(policy: Policy) -> dict[tuple[int, ...], list[tuple[Run, int]]]:
    """For each group that has cases, by its labels: the runs of the ordered axis, each with its choice."""
    found: dict[tuple[int, ...], list[tuple[Run, int]]] = {}
    for labels, run, choice in rule_runs(policy):
        found.setdefault(labels, []).append((run, choice))
    return found


def cut_offs_by_decision(policy: Policy) -> dict[int, dict[tuple[int, ...], Fraction]]:
    """For each decision, and each group that turns to it for certain at some edge: that edge."""
    found: dict[int, dict[tuple[int, ...], Fraction]] = {}
    for labels, run, choice in rule_runs(policy):
        if (
            run.axis.edges is not None
            and run.start not in (0, run.axis.missing)
            and choice < len(policy.decisions)
        ):
            found.setdefault(choice, {})[labels] = run.axis.edges[run.start - 1]
    return dict(sorted(found.items()))
