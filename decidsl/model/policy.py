"""What is printed, saved, applied and scored: a strategy with all that it needs to stand without its task."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from fractions import Fraction
from functools import cached_property
from itertools import accumulate, pairwise, product
from operator import add
from typing import NamedTuple

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Place
from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis
from decidsl.model.forbidden import fallback
from decidsl.model.forms import Branch, decided_on_grid
from decidsl.model.plan import Plan
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Move, Plans, Repeat
from decidsl.model.rationals import Indices, Mask
from decidsl.model.runs import Run
from decidsl.model.sets import SetKind
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION

UNSEEN = -1

Counts = tuple[int, ...]  # of each label of each repeated axis in turn
Action = int | Move  # a decision, or what to observe
Step = tuple[tuple[Action, Fraction], ...]  # each action that has a chance: the decisions first, all rising


class Point(NamedTuple):
    """All that a plan remembers."""

    labels: tuple[int, ...]  # by observations axis; `UNSEEN` on the repeated ones
    counts: tuple[Counts, ...] = ()  # of each batch if those are remembered, and else once for all draws

    @property
    def totals(self) -> Counts:
        return self.counts[0] if len(self.counts) == 1 else tuple(map(sum, zip(*self.counts, strict=True)))

    @property
    def size(self) -> int:
        return sum(map(sum, self.counts)) // self.labels.count(UNSEEN) if self.counts else 0

    def seeing(self, axis: int, label: int) -> "Point":
        return Point((*self.labels[:axis], label, *self.labels[axis + 1 :]), self.counts)

    def after(self, batch: Counts, *, remembered: bool) -> "Point":
        if remembered or not self.counts:
            return Point(self.labels, (*self.counts, batch))
        return Point(self.labels, (tuple(map(add, self.counts[0], batch)),))


class DecisionTable(Mapping[Point, Step]):
    """The steps of a rule that sees everything and decides at once, as runs of points with one choice.

    With cut-offs of their own in many groups, X is far larger than the rule.
    """

    def __init__(self, starts: Indices, runs: Strategy, shape: Sequence[int]) -> None:
        """`runs.choice[i]` holds from point `starts[i]` on, and may be `NO_DECISION`."""
        is_new = np.diff(runs.choice, prepend=NO_DECISION - 1) != 0
        self.starts = starts[is_new]
        self.runs = replace(runs, choice=runs.choice[is_new])
        self.shape = tuple(shape)

    @property
    def lengths(self) -> Indices:
        return np.asarray(np.diff(self.starts, append=math.prod(self.shape)))

    def at(self, points: Indices) -> Indices:
        return np.asarray(self.runs.choice[self.starts.searchsorted(points, side="right") - 1])

    @cached_property
    def grid(self) -> Indices:
        """The choice at every point."""
        ceilings.POINTS.check(math.prod(self.shape), Place("<rule>"))
        return np.repeat(self.runs.choice, self.lengths).reshape(self.shape)

    def __getitem__(self, point: Point) -> Step:
        if UNSEEN in point.labels:
            raise KeyError(point)
        if (
            choice := int(self.at(np.asarray(np.ravel_multi_index(point.labels, self.shape))))
        ) == NO_DECISION:
            raise KeyError(point)
        return step_of(dict(enumerate(self.runs.lot(choice))))

    def __iter__(self) -> Iterator[Point]:
        return (Point(tuple(labels)) for labels in np.argwhere(self.grid != NO_DECISION).tolist())

    def __len__(self) -> int:
        return int(self.lengths[self.runs.choice != NO_DECISION].sum())


@frozen(eq=False)
class Policy:
    """What to do after what has been seen. A rule is a plan of one step.

    `steps` leaves out the points that it cannot reach, and those that have no probability. `otherwise` is for
    those, and for values that are on no axis.
    """

    observations: tuple[Axis, ...]
    decisions: tuple[str, ...]
    steps: Mapping[Point, Step]
    repeated: tuple[int, ...] = ()  # a move names the first of them, and draws them all
    remembers: bool = False
    optional: tuple[int, ...] = ()
    otherwise: int | None = None
    missing_spellings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    form: Branch | None = None  # if the user gave the rule one; the steps are what it decides
    sets: SetKind | None = None  # if its decisions are sets

    @staticmethod
    def at_once(
        observations: tuple[Axis, ...],
        missing_spellings: Mapping[str, tuple[str, ...]],
        decisions: tuple[str, ...],
        strategy: Strategy,
        otherwise: int | None,
        starts: Indices | None = None,
    ) -> "Policy":
        """A rule, with a choice for each point of X, or for the run from each of `starts` on."""
        starts = np.arange(len(strategy.choice)) if starts is None else starts
        table = DecisionTable(starts, strategy, [len(axis) for axis in observations])
        return Policy(
            observations, decisions, table, otherwise=otherwise, missing_spellings=missing_spellings
        )

    @staticmethod
    def in_form(
        observations: tuple[Axis, ...],
        missing_spellings: Mapping[str, tuple[str, ...]],
        decisions: tuple[str, ...],
        form: Branch,
        otherwise: int | None,
    ) -> "Policy":
        strategy = Strategy(len(decisions), decided_on_grid(form, observations))
        return replace(
            Policy.at_once(observations, missing_spellings, decisions, strategy, otherwise), form=form
        )

    @property
    def columns(self) -> list[str]:
        """Those that it reads."""
        return list(dict.fromkeys(column for axis in self.observations for column in axis.columns))

    def act(self, seen: Point) -> Step:
        """The chance of each action there; empty where it has no step."""
        return self.steps.get(seen, ())

    @property
    def is_plan(self) -> bool:
        """Whether it may choose what to observe."""
        return not isinstance(self.steps, DecisionTable)

    @property
    def table(self) -> DecisionTable:
        """A rule's steps, with which many cases are decided at a time."""
        assert isinstance(self.steps, DecisionTable)
        return self.steps

    @property
    def shape(self) -> list[int]:
        return [len(axis) for axis in self.observations]

    @property
    def fallback(self) -> int:
        return NO_DECISION if self.otherwise is None else self.otherwise

    @cached_property
    def first_axes(self) -> tuple[int, ...]:
        """The observations that are seen before the plan starts."""
        return tuple(
            a for a in range(len(self.observations)) if a not in self.repeated and a not in self.optional
        )

    @cached_property
    def sizes(self) -> dict[int, int]:
        """Each number of draws at which the plan looks, rising, with its rank."""
        return {size: rank for rank, size in enumerate(sorted({point.size for point in self.steps}))}

    def moves_to(self, point: Point) -> int:
        """How many batches or optional observations lie behind a point."""
        if not self.repeated:
            return sum(point.labels[axis] != UNSEEN for axis in self.optional)
        return len(point.counts) if self.remembers else self.sizes[point.size]

    def results(self, point: Point, move: Move) -> Iterator[Point]:
        """Every point that a move can lead to: by rising label, or count of the last label."""
        if move.axis not in self.repeated:
            return (point.seeing(move.axis, label) for label in range(len(self.observations[move.axis])))
        batches = product(*(_batches(move.times, len(axis)) for axis in self.drawn))
        return (point.after(sum(batch, ()), remembered=self.remembers) for batch in batches)

    @property
    def drawn(self) -> list[Axis]:
        return [self.observations[axis] for axis in self.repeated]

    @property
    def has_one_count(self) -> bool:
        """Whether one number tells all that its draws gave."""
        return [len(axis) for axis in self.drawn] == [2]

    def by_axis(self, counts: Counts) -> list[Counts]:
        """For each repeated axis."""
        return [counts[first:last] for first, last in pairwise(accumulate(map(len, self.drawn), initial=0))]

    def observed(self, axis: int) -> list[str]:
        """The names of what a move on that axis observes."""
        return [self.observations[each].name for each in (self.repeated if axis in self.repeated else [axis])]

    @cached_property
    def is_partial(self) -> bool:
        """Whether a plan can come to a point at which it has no step."""
        starts = math.prod(len(self.observations[axis]) for axis in self.first_axes)
        moves = ((point, a) for point, step in self.steps.items() for a, _ in step if isinstance(a, Move))
        return sum(not self.moves_to(point) for point in self.steps) < starts or any(
            result not in self.steps for point, move in moves for result in self.results(point, move)
        )


def step_of(chances: Mapping[Action, Fraction]) -> Step:
    actions = sorted(
        (a for a in chances if chances[a]), key=lambda a: (1, *a) if isinstance(a, Move) else (0, a)
    )
    return tuple((action, chances[action]) for action in actions)


def plan_policy(task: Task, plan: Plan) -> Policy:
    plans = plan.plans
    reached = possible_points(task, plan)
    actions: list[Action] = [*range(plans.decisions), *plans.moves]
    choices = plan.choice[reached].tolist()
    steps = {c: step_of({actions[a]: p for a, p in plan.step(c).items()}) for c in set(choices)}
    repeats = isinstance(plans.form, Repeat)
    return Policy(
        tuple(map(_with_roundings, task.observations)),
        tuple(task.decisions.labels),
        dict(zip(points_at(plans, reached), map(steps.__getitem__, choices), strict=True)),
        plans.axes if repeats else (),
        plans.remembers,
        () if repeats else plans.axes,
        fallback(task),
        task.provenance.missing_spellings,
    )


def _with_roundings(axis: Axis) -> Axis:
    if axis.edges is None or axis.sampled is None:
        return axis
    return replace(axis, float32=axis.roundings_beside(np.arange(len(axis.edges))))


def possible_points(task: Task, plan: Plan) -> Indices:
    """The points that the plan reaches in some state, rising."""
    reached = np.unique(plan.flow.points)
    return np.asarray(reached[are_possible(PathLikelihoods(plan.plans, task.measures.each), reached)])


def are_possible(likelihoods: PathLikelihoods, points: Indices) -> Mask:
    return np.asarray(np.isfinite(likelihoods.logs(points)).any(axis=0))


def points_at(plans: Plans, points: Indices) -> list[Point]:
    axes = range(len(plans.observations))

    def labels(seen: Mapping[int, int]) -> tuple[int, ...]:
        return tuple(seen.get(axis, UNSEEN) for axis in axes)

    if plans.remembers or not isinstance(plans.form, Repeat):
        return [Point(labels(seen.labels), seen.batches) for seen in map(plans.seen, points.tolist())]
    starts = plans.points.start[points].tolist()
    first = {start: labels(plans.seen(start).labels) for start in set(starts)}
    rows: Sequence[list[int]] = plans.counts_at(points).tolist()
    return [
        Point(first[start], (tuple(row),) if any(row) else ())
        for start, row in zip(starts, rows, strict=True)
    ]


def _batches(size: int, labels: int) -> Iterator[Counts]:
    if labels == 1:
        yield (size,)
        return
    for last in range(size + 1):
        yield from ((*rest, last) for rest in _batches(size - last, labels - 1))


def rule_runs(policy: Policy) -> Iterator[tuple[tuple[int, ...], Run, int]]:
    """A rule line by line: the labels of all axes but the last, a run of that one, and its choice there.

    Runs with no decision are left out.
    """
    table = policy.table
    *leading, last = policy.observations
    breaks = [0] if last.edges is None or last.missing is None else [0, last.missing]
    is_decided = table.runs.choice != NO_DECISION
    runs = (part[is_decided].tolist() for part in (table.starts, table.lengths, table.runs.choice))
    for start, length, choice in zip(*runs, strict=True):
        for line in range(start // len(last), (start + length - 1) // len(last) + 1):
            labels = tuple(map(int, np.unravel_index(line, list(map(len, leading))))) if leading else ()
            first = max(start - line * len(last), 0)
            stop = min(start + length - line * len(last), len(last))
            ends = [first, *(place for place in breaks if first < place < stop), stop]
            yield from ((labels, Run(last, low, high), choice) for low, high in pairwise(ends))
