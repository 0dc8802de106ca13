"""The unknowns of all plans at once: the share of the paths to each point that take each action there.

For a deterministic plan, a binary picks one action at each point, and only that one may have a share.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from decidsl.model.plan_likelihoods import logarithms
from decidsl.model.plans import Plans, Repeat
from decidsl.model.rationals import Floats, Indices
from decidsl.model.task import Task
from decidsl.solve.formulation import Constraints, Unknowns, Variables
from decidsl.solve.spaces.names import plain_names
from decidsl.solve.spaces.plans.looks import Looks
from decidsl.solve.spaces.plans.region import PathMeasures


def flow_unknowns(
    task: Task, measures: PathMeasures, looks: Looks | None, weights: sparse.csr_array
) -> Unknowns:
    """The unknowns and constraints of all plans. The shares are by point, and then by action."""
    plans, points = measures.plans, measures.plans.points
    stopping, deciding = np.nonzero(plans.allowed().decisions.T)
    order = np.argsort(np.append(stopping, points.source), kind="stable")
    point, action = np.append(stopping, points.source)[order], np.append(deciding, points.action)[order]
    places = _places(plans)
    actions = _actions(task, plans)
    count = len(point)
    titles = [f"{actions[a]}_at_{places[x]}" for x, a in zip(point.tolist(), action.tolist(), strict=True)]
    shares = Variables.of("strategy", count, lambda: titles, bounds=[np.zeros(count), np.ones(count)])

    paths = _log_paths(plans)
    stops = np.flatnonzero(action < plans.decisions)
    chances = np.exp((measures.likelihoods.logs(point[stops]) + paths[point[stops]]).astype(float))
    outcomes = points.tally[point[stops]] * plans.decisions + action[stops]
    cells = outcomes * len(chances) + np.arange(len(chances))[:, None]
    rates = _matrix(cells, stops, (weights.shape[1], count), chances)

    lengths = np.diff(points.arcs)
    goes = np.flatnonzero(action >= plans.decisions)
    carried = (
        logarithms(points.orders)[points.result] + paths[points.source].repeat(lengths) - paths[points.target]
    )
    leaving = _matrix(point, np.arange(count), (len(points), count))
    arriving = _matrix(points.target, goes.repeat(lengths), leaving.shape, np.exp(carried.astype(float)))
    entering = (np.arange(len(points)) < plans.starts).astype(float)
    constraints = [_named("flow", (leaving - arriving) @ shares.variable == entering, "flow_at", places)]
    if task.randomized:
        return Unknowns(shares, weights @ rates, constraints)

    others = [picks := _binaries("pick", titles)]
    constraints.append(_named("one action", leaving @ picks.variable == 1, "one_action_at", places))
    constraints.append(_named("picked", shares.variable <= picks.variable, "picked", titles))
    if looks:
        constraints += _order(looks, point, action, picks.variable, places, others)
    return Unknowns(shares, weights @ rates, constraints, others)


def _order(
    looks: Looks, point: Indices, action: Indices, picks: Any, places: Sequence[str], others: list[Variables]
) -> Iterator[Constraints]:
    """Yields the constraints of the order, and adds their binaries to `others`.

    Decision d has the rank 2d. Going on has an odd rank, the same throughout a look.
    """
    count = looks.plans.decisions
    each = np.arange(len(point))
    size = (len(places), len(point))
    stops = action < count
    # By rank: whether each point takes an action of that rank.
    ranked = {2 * d: _matrix(point[action == d], each[action == d], size) @ picks for d in range(count)}
    goes_on = _matrix(point[~stops], each[~stops], size) @ picks
    if count <= 2:
        ranked[1] = goes_on
    else:
        going = np.unique(point[~stops])
        firsts, look = np.unique(looks.ends[looks.of[going]], return_inverse=True)
        going_places, first_places = ([places[int(x)] for x in part] for part in (going, firsts))
        below = [_binaries(f"go_on_below_{d}_at", going_places) for d in range(1, count)]
        levels = [_binaries(f"level_{d}_from", first_places) for d in range(1, count)]
        for d, (taken, level) in enumerate(zip(below, levels, strict=True), 1):
            others += [taken, level]
            yield _named("level", taken.variable <= level.variable[look], f"level_{d}_at", going_places)
            ranked[2 * d - 1] = (
                _matrix(going, np.arange(len(going)), (len(places), len(going))) @ taken.variable
            )
        yield _named(
            "go on", goes_on[going] == sum(taken.variable for taken in below), "go_on_at", going_places
        )
        yield _named(
            "one level", sum(level.variable for level in levels) == 1, "one_level_from", first_places
        )
    low, high = looks.neighbours()
    pairs = [f"{places[a]}_to_{places[b]}" for a, b in zip(low.tolist(), high.tolist(), strict=True)]
    for rank in range(1, max(2 * count - 1, 2)) if pairs else ():
        reaches: Any = sum(taken for its_rank, taken in ranked.items() if its_rank >= rank)
        yield _named("order", reaches[low] <= reaches[high], f"order_{rank}_at", pairs)
    if count > 2 or looks.plans.remembers:
        yield from _idle_order(looks, point, action, picks, places, others)


def _idle_order(
    looks: Looks, point: Indices, action: Indices, picks: Any, places: Sequence[str], others: list[Variables]
) -> Iterator[Constraints]:
    """Yields the constraints that keep the order with each idle batch counted as its decision.

    Each point *counts as* at least each rank or not, and that never falls. Any other batch counts as a rank
    between two decisions.
    """
    points, count = looks.plans.points, looks.plans.decisions
    each = np.arange(len(point))
    going = np.flatnonzero(action >= count)
    if not len(going) or count < 2:
        return
    moves = [f"{action[i]}_at_{places[point[i]]}" for i in going.tolist()]
    lengths = np.diff(points.arcs)
    move_of = np.arange(len(going)).repeat(lengths)
    arcs = [
        f"{moves[m]}_to_{places[x]}" for m, x in zip(move_of.tolist(), points.target.tolist(), strict=True)
    ]
    at_source = _matrix(points.source, np.arange(len(going)), (len(places), len(going)))
    counted = []  # by decision: whether each point counts as it
    for d in range(count):
        decides = _matrix(point[action == d], each[action == d], (len(places), len(point))) @ picks
        others.append(idle := _binaries(f"idle_{d}", moves))
        results = _matrix(move_of, points.target, (len(going), len(places))) @ decides
        yield _named("idle", idle.variable <= picks[going], f"idle_{d}_if_taken", moves)
        yield _named("idle", idle.variable[move_of] <= decides[points.target], f"idle_{d}_only_if", arcs)
        yield _named("idle", idle.variable >= picks[going] + results - lengths, f"idle_{d}_if", moves)
        counted.append(decides + at_source @ idle.variable)
    low, high = looks.neighbours()
    pairs = [f"{places[a]}_to_{places[b]}" for a, b in zip(low.tolist(), high.tolist(), strict=True)]
    ranks = [_binaries(f"counts_as_{rank}_at", places) for rank in range(1, 2 * count - 1)]
    others += ranks
    reaches: list[Any] = [1, *(rank.variable for rank in ranks), 0]
    for rank, (this, above) in enumerate(pairwise(reaches)):
        share = this - above
        yield _named(
            "rank", share >= 0 if rank % 2 else share == counted[rank // 2], f"rank_{rank}_at", places
        )
        if rank:
            yield _named("order", this[low] <= this[high], f"idle_order_{rank}_at", pairs)


def _matrix(
    rows: Indices, columns: Indices, shape: tuple[int, ...], values: Floats | float = 1.0
) -> sparse.csr_array:
    rows, columns, entries = (part.ravel() for part in np.broadcast_arrays(rows, columns, values))
    return sparse.csr_array((entries, (rows, columns)), shape=shape)


def _binaries(prefix: str, names: Sequence[str]) -> Variables:
    return Variables.of(prefix, len(names), lambda: [f"{prefix}_{name}" for name in names], boolean=True)


def _named(label: str, constraint: Any, prefix: str, names: Sequence[str]) -> Constraints:
    return Constraints(label, constraint, lambda: [f"{prefix}_{name}" for name in names])


def _log_paths(plans: Plans) -> Floats:
    """The logarithm of the number of sequences of draws that each point stands for."""
    points = plans.points
    paths = np.zeros(len(plans.points), dtype=np.longdouble)
    if isinstance(plans.form, Repeat):
        factorials = np.append(0, np.cumsum(np.log(np.arange(1, plans.form.most + 1, dtype=np.longdouble))))
        counts = plans.counts_at(np.arange(len(points)))
        for low, high in pairwise(points.layers[1:]):
            batch: Indices = counts[low:high] - (counts[points.parent[low:high]] if plans.remembers else 0)
            paths[low:high] = len(plans.axes) * factorials[batch.sum(axis=1) // len(plans.axes)] - factorials[
                batch
            ].sum(axis=1)
            paths[low:high] += paths[points.parent[low:high]] * plans.remembers
    return np.asarray(paths)


def _actions(task: Task, plans: Plans) -> list[str]:
    axes = plain_names(axis.name for axis in plans.observations)
    several = isinstance(plans.form, Repeat)
    moves = (f"observe_{move.times}" if several else f"observe_{axes[move.axis]}" for move in plans.moves)
    return [*(f"decide_{label}" for label in plain_names(task.decisions.labels)), *moves]


def _places(plans: Plans) -> list[str]:
    """The labels seen, and then the count of each label: `3_1`, or for remembered batches `3_1_then_0_2`."""
    points = plans.points
    labels = [plain_names(axis.labels) for axis in plans.observations]
    axes = plain_names(axis.name for axis in plans.observations)

    def seen(point: int) -> Iterator[str]:
        return (f"{axes[axis]}_{labels[axis][label]}" for axis, label in plans.seen(point).labels.items())

    if not isinstance(plans.form, Repeat):
        return ["_".join(seen(point)) or "start" for point in range(len(points))]
    places = ["_".join(seen(point)) or "start" for point in range(plans.starts)]
    later = np.arange(plans.starts, len(points))
    before = points.parent[later] if plans.remembers else points.start[later]
    for earlier, counts in zip(
        before.tolist(), (plans.counts_at(later) - plans.counts_at(before)).tolist(), strict=True
    ):
        lead = "" if places[earlier] == "start" else f"{places[earlier]}_then_"
        places.append(lead + "_".join(map(str, counts)))
    return places
