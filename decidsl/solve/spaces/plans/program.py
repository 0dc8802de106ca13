"""The whole program of a plan: the share of the paths to each point that take each action, with a flow row.

With no lots, a binary picks one action at each point, and only that one may have a share.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from decidsl.base.numerals import to_float
from decidsl.model.plan_likelihoods import logarithms
from decidsl.model.plans import Plans, Repeat
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.model.task import Task
from decidsl.solve.linear.matrices import coefficients
from decidsl.solve.linear.program import Program
from decidsl.solve.spaces.plans.looks import Looks
from decidsl.solve.spaces.plans.space import PlanSpace

Plain = Callable[[Iterable[str]], list[str]]  # spells texts as a file's names
Entries = tuple[Indices, Indices, Floats | float]  # rows, columns and values


@dataclass(frozen=True, eq=False)
class FlowProgram:
    """lower ≤ matrix · v ≤ upper, and its first row is the objective, less its constant.

    The columns are the shares, by point and then action; the maxima; and any binaries. All but the maxima lie
    from 0 to 1.
    """

    matrix: sparse.csr_array
    lower: Floats
    upper: Floats
    shares: int
    maxima: int
    column_names: list[str]  # empty for the maxima
    row_names: list[str]  # of those after the limits and the maxima's pieces


class _Builder:
    def __init__(self) -> None:
        self.entries: list[Entries] = []
        self.sides: list[Floats] = []
        self.row_names: list[str] = []
        self.column_names: list[str] = []
        self.rows = self.columns = 0

    def add_columns(self, names: Sequence[str]) -> Indices:
        self.column_names += names
        self.columns += len(names)
        return np.arange(self.columns - len(names), self.columns)

    def add_rows(
        self, names: Sequence[str], lower: Floats | float, upper: Floats | float, *entries: Entries
    ) -> None:
        self.entries += [(rows + self.rows, columns, values) for rows, columns, values in entries]
        self.sides.append(
            np.array([np.broadcast_to(side, len(names)) for side in (lower, upper)], dtype=float)
        )
        self.row_names += names
        self.rows += len(names)

    def matrix(self) -> sparse.csr_array:
        rows, columns, values = zip(*(np.broadcast_arrays(*own) for own in self.entries), strict=True)
        places = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.concatenate(values), places), shape=(self.rows, self.columns))


def flow_program(task: Task, program: Program, plain: Plain) -> FlowProgram:
    space, built = program.space, _Builder()
    assert isinstance(space, PlanSpace)
    plans, points = space.plans, space.plans.points
    stopping, deciding = np.nonzero(plans.allowed().decisions.T)
    order = np.argsort(np.append(stopping, points.source), kind="stable")
    point, action = np.append(stopping, points.source)[order], np.append(deciding, points.action)[order]
    places, actions = _places(plans, plain), _actions(task, plans, plain)
    titles = [f"{actions[a]}_at_{places[x]}" for x, a in zip(point.tolist(), action.tolist(), strict=True)]
    shares, maxima = built.add_columns(titles), built.add_columns([""] * len(program.maxima))

    paths, stops = _log_paths(plans), action < plans.decisions
    weights, uses, owns = coefficients(program)
    chances = np.exp((space.measures.likelihoods.logs(point[stops]) + paths[point[stops]]).astype(float))
    cells = (points.tally[point] * plans.decisions + action)[stops] * len(chances) + np.arange(len(chances))[
        :, None
    ]
    columns = np.broadcast_to(shares[stops], cells.shape).ravel()
    rates = sparse.csr_array(
        (chances.ravel(), (cells.ravel(), columns)), shape=(weights.shape[1], len(shares))
    )
    terms, epigraphs = (weights @ rates).tocoo(), (uses - owns).tocoo()
    right = np.array([to_float(-row.constant) for row in program.rows])
    own = (terms.row, terms.col, terms.data), (epigraphs.row, maxima[epigraphs.col], epigraphs.data)
    built.add_rows([""] * len(right), -np.inf, right, *own)

    lengths, entering = np.diff(points.arcs), (np.arange(len(points)) < plans.starts).astype(float)
    carried = (
        logarithms(points.orders)[points.result] + paths[points.source].repeat(lengths) - paths[points.target]
    )
    inflow = points.target, shares[~stops].repeat(lengths), -np.exp(carried.astype(float))
    built.add_rows([f"flow_at_{place}" for place in places], entering, entering, (point, shares, 1.0), inflow)
    if not task.randomized:
        picks, each = built.add_columns([f"pick_{title}" for title in titles]), np.arange(len(shares))
        built.add_rows([f"one_action_at_{place}" for place in places], 1, 1, (point, picks, 1.0))
        built.add_rows(
            [f"picked_{title}" for title in titles], -np.inf, 0, (each, shares, 1.0), (each, picks, -1.0)
        )
        if space.looks:
            _add_order(built, space.looks, point, action, picks, places)
    lower, upper = np.concatenate(built.sides, axis=1)
    names = built.column_names, built.row_names[len(right) :]
    return FlowProgram(built.matrix(), lower, upper, len(shares), len(maxima), *names)


def _add_order(
    built: _Builder, looks: Looks, point: Indices, action: Indices, picks: Indices, places: Sequence[str]
) -> None:
    """Decision d has the rank 2d, and going on an odd rank, the same throughout a look."""
    count, stops = looks.plans.decisions, action < looks.plans.decisions
    ranked = [(point[stops], 2 * action[stops], picks[stops])]
    if count <= 2:
        ranked.append((point[~stops], 0 * point[~stops] + 1, picks[~stops]))
    else:
        going, at = np.unique(point[~stops], return_inverse=True)
        firsts, look = np.unique(looks.ends[looks.of[going]], return_inverse=True)
        each, sums, levels = np.arange(len(going)), list[Entries](), list[Entries]()
        for d in range(1, count):
            own = built.add_columns([f"go_on_below_{d}_at_{places[x]}" for x in going])
            level = built.add_columns([f"level_{d}_from_{places[x]}" for x in firsts])
            names = [f"level_{d}_at_{places[x]}" for x in going]
            built.add_rows(names, -np.inf, 0, (each, own, 1.0), (each, level[look], -1.0))
            ranked.append((going, 0 * going + 2 * d - 1, own))
            sums.append((each, own, -1.0))
            levels.append((np.arange(len(firsts)), level, 1.0))
        built.add_rows([f"go_on_at_{places[x]}" for x in going], 0, 0, (at, picks[~stops], 1.0), *sums)
        built.add_rows([f"one_level_from_{places[x]}" for x in firsts], 1, 1, *levels)
    points, ranks, columns = map(np.concatenate, zip(*ranked, strict=True))
    before = np.flatnonzero(looks.of[1:] == looks.of[:-1])
    low, high = (before, before + 1) if looks.increasing else (before + 1, before)
    for rank in range(1, max(2 * count - 1, 2)):
        sides = (
            _among(side, points, columns, ranks >= rank, sign) for side, sign in ((low, 1.0), (high, -1.0))
        )
        built.add_rows([f"order_{rank}_at_{places[x]}" for x in before.tolist()], -np.inf, 0, *sides)


def _among(rows: Indices, points: Indices, columns: Indices, chosen: Mask, value: float) -> Entries:
    """For a row at each of some rising points, the chosen columns at that point."""
    chosen = chosen & np.isin(points, rows)
    return np.searchsorted(rows, points[chosen]), columns[chosen], value


def _log_paths(plans: Plans) -> Floats:
    """Of how many sequences of draws a point stands for."""
    points, paths = plans.points, np.zeros(len(plans.points), dtype=np.longdouble)
    if isinstance(plans.form, Repeat):
        factorials = np.append(0, np.cumsum(np.log(np.arange(1, plans.form.most + 1, dtype=np.longdouble))))
        counts = plans.counts_at(np.arange(len(points)))
        for low, high in pairwise(points.layers[1:]):
            own: Indices = counts[low:high] - (counts[points.parent[low:high]] if plans.remembers else 0)
            paths[low:high] = factorials[own.sum(axis=1)] - factorials[own].sum(axis=1)
            paths[low:high] += paths[points.parent[low:high]] * plans.remembers
    return np.asarray(paths)


def _actions(task: Task, plans: Plans, plain: Plain) -> list[str]:
    axes, several = plain(axis.name for axis in plans.observations), isinstance(plans.form, Repeat)
    moves = (f"observe_{move.times}" if several else f"observe_{axes[move.axis]}" for move in plans.moves)
    return [*(f"decide_{label}" for label in plain(task.decisions.labels)), *moves]


def _places(plans: Plans, plain: Plain) -> list[str]:
    """The labels seen, and then the count of each label: `3_1`, or for remembered batches `3_1_then_0_2`."""
    points, labels = plans.points, [plain(axis.labels) for axis in plans.observations]
    axes = plain(axis.name for axis in plans.observations)

    def seen(point: int) -> Iterator[str]:
        return (f"{axes[axis]}_{labels[axis][own]}" for axis, own in plans.seen(point).labels.items())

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
