"""Sets as decisions, where the cost is a sum over their parts and each limit is about one part.

Each part is then a task of its own, on the spec's observations: a knapsack. For subsets their optima are the
optimum. For intervals they bound it, and `windows.py` looks for intervals that reach that bound.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from decidsl.base.clock import Clock
from decidsl.model.answer import Answer, Block, Branch, Multipliers, Proof, Relaxation
from decidsl.model.axes import Axis, RangeLabels
from decidsl.model.expression import ONE, ZERO, Expression, Rates, combine, linear, value_of
from decidsl.model.measures import Measure, Measures
from decidsl.model.membership import IN
from decidsl.model.order import Order
from decidsl.model.rationals import Integers, Rationals
from decidsl.model.strategy import Strategy
from decidsl.model.task import Limit, Objective, Task
from decidsl.solve.reductions.windows import best_windows
from decidsl.solve.settings import Settings
from decidsl.solve.uncertainty.scenarios import Scenarios

Solve = Callable[[Task, Settings], tuple[Task, Answer]]
Source = tuple[int, int | None]  # an excess, and any piece of its one maximum
_UNEVEN = 5
_BOUNDING = 0.8  # of the time left; the rest is for proving the worst cases


@dataclass(frozen=True, eq=False)
class _Part:
    """A part's own task, in which each observation has it out or in."""

    task: Task
    sources: tuple[Source, ...]  # of its limits


def by_blocks(task: Task, settings: Settings, clock: Clock, solve: Solve) -> tuple[Task, Answer] | None:
    """None unless the task falls apart so."""
    is_interval = bool(task.order)
    if (
        not task.sets
        or len(task.objectives) > 1
        or task.objectives[0].cost.parts
        or (is_interval and task.randomized)
    ):
        return None
    scenarios = Scenarios(task)
    scenarios.start()
    solved: dict[int, tuple[_Part, Answer]] = {}
    while (parts := _parts_of(scenarios.task)) is not None:
        task = scenarios.task
        if not is_interval:
            _solve_each(parts, solved, settings, clock, solve)
        found = [answer.strategy for _, answer in solved.values() if answer.strategy]
        strategy = best_windows(task, [part.task for part in parts]) if is_interval else _side_by_side(found)
        if strategy is None or len(strategy.choice) < task.points:
            _solve_each(parts, solved, settings, clock, solve)
            return _refuted(task, solved) or (None if is_interval else (task, Answer("unknown")))
        worse = scenarios.separate(
            strategy, strategy.rates(task.measures), Expression(), task.excesses, clock
        )
        if worse.rates is not None:
            _solve_each(parts, solved, settings, clock, solve)
            return task, _answer(task, strategy, scenarios.all_rates(strategy, task, clock), solved, settings)
        if clock.expired or not scenarios.add(worse.scenarios):
            return (task, Answer("unknown")) if clock.expired else None
    return None


def _parts_of(task: Task) -> list[_Part] | None:
    count = len(task.observations[0])
    size = task.points // count
    cost = task.objectives[0].cost
    limits: list[list[tuple[Source, Expression]]] = [[] for _ in range(count)]
    terms = [cost]
    for position, excess in enumerate(task.excesses):
        if len(excess.parts) > 1:
            return None
        plain = Expression(excess.constant, excess.weights)
        pieces: list[tuple[int | None, Expression]] = [
            (n, combine([(ONE, plain), (c, piece)]))
            for m, c in excess.maxima
            for n, piece in enumerate(m.pieces)
        ]
        for piece, term in pieces or [(None, plain)]:
            owners = {int(x) // size for m in term.weights for x in task.measures.entries(m)[0][[0, -1]]}
            if term.parts or len(owners) > 1 or (not owners and term.constant > 0):
                return None
            for owner in owners:
                limits[owner].append(((position, piece), term))
            terms.append(term)
    if any(row[0] != row[-1] for term in terms for row in term.weights.values() if len(row) > 2):
        return None  # it matters on which side of an interval a step lies
    return [_part(task, label, size, limits[label]) for label in range(count)]


def _part(task: Task, label: int, size: int, limits: Sequence[tuple[Source, Expression]]) -> _Part:
    measures: list[Measure] = []
    numbers: dict[int, int | None] = {}

    def within(term: Expression, constant: Fraction) -> Expression:
        """Each weight shrinks by the part's share of its measure."""
        weights = {}
        for m, row in term.weights.items():
            if m not in numbers:
                numerators = _stretch(task.measures, m, label * size, size)
                numbers[m] = len(measures) if numerators.any() else None
                measures.extend(
                    [Measure((numerators,), int(numerators.sum(dtype=object)), ())] * bool(numerators.any())
                )
            if (number := numbers[m]) is not None:
                share = Fraction(measures[number].total, task.measures.each[m].total)
                weights[number] = [weight * share for weight in row[: IN + 1]]
        return linear(constant, weights)

    [objective] = task.objectives
    quantity = replace(objective.quantity, proportion=None, sample_means=None)
    cost = Objective(replace(quantity, expression=within(objective.cost, ZERO)), 1)
    own = [replace(quantity, expression=within(term, term.constant)) for _, term in limits]
    axis = Axis("x", "observations", "x", RangeLabels(Rationals(np.arange(size))))
    part = replace(
        task,
        observations=(axis,),
        decisions=replace(task.decisions, labels=("out", "in")),
        measures=Measures((size,), measures or [Measure((np.ones(size, dtype=np.int64),), size, ())]),
        objectives=(cost,),
        limits=tuple(Limit(each, "<=", Expression(), each.span) for each in own),
        reports=(),
        order=Order((axis,), ()),
        possible=task.possible[:size],
        sets=None,
    )
    return _Part(part, tuple(source for source, _ in limits))


def _stretch(measures: Measures, row: int, start: int, size: int) -> Integers:
    points, numerators = measures.entries(row)
    first, last = points.searchsorted([start, start + size])
    found = np.zeros(size, dtype=numerators.dtype)
    found[points[first:last] - start] = numerators[first:last]
    return found


def _solve_each(
    parts: Sequence[_Part],
    solved: dict[int, tuple[_Part, Answer]],
    settings: Settings,
    clock: Clock,
    solve: Solve,
) -> None:
    """Those that are new, or have gained a limit. A hard one may take several times its share of the time."""
    new = [
        (n, part) for n, part in enumerate(parts) if n not in solved or solved[n][0].sources != part.sources
    ]
    for done, (label, part) in enumerate(new):
        clock.tell(f"solving part {done + 1:,} of {len(new):,}")
        seconds = clock.left * _BOUNDING * min(1, _UNEVEN / (len(new) - done))
        solved[label] = (
            part,
            solve(part.task, replace(settings, time_limit=seconds, watcher=None, diagnose=False))[1],
        )


def _side_by_side(strategies: Sequence[Strategy]) -> Strategy | None:
    lots: list[tuple[Fraction, ...]] = []
    choices = []
    for each in strategies:
        choices.append(np.where(each.randomized, each.choice + len(lots), each.choice))
        lots += each.lots
    return Strategy(IN + 1, np.concatenate(choices).astype(np.int32), tuple(lots)) if choices else None


def _refuted(task: Task, solved: dict[int, tuple[_Part, Answer]]) -> tuple[Task, Answer] | None:
    for label, (part, answer) in solved.items():
        if answer.status == "infeasible":
            proof = Proof(None, Branch(), blocks=(Block(label, part.sources, answer.proofs[0]),))
            return task, Answer("infeasible", proofs=(proof,))
    return None


def _answer(
    task: Task, strategy: Strategy, rates: Rates, solved: dict[int, tuple[_Part, Answer]], settings: Settings
) -> Answer:
    cost = task.objectives[0].cost
    blocks = []
    for label, (part, answer) in sorted(solved.items()):
        least = part.task.objectives[0].cost.constant  # no weight is negative
        idle = Proof(least, Branch(Multipliers(1, {}, {}), least))
        blocks.append(Block(label, part.sources, answer.proofs[0] if answer.proofs else idle))
    bound = cost.constant + sum(block.proof.bound or ZERO for block in blocks)
    proof = Proof(bound, Branch(), blocks=tuple(blocks))
    is_closed = proof.within(settings.gap_for(task), value_of(cost, rates))
    return Answer(
        "optimal" if is_closed else "feasible", strategy, rates, (proof,), _relaxation(task, solved)
    )


def _relaxation(task: Task, solved: dict[int, tuple[_Part, Answer]]) -> Relaxation | None:
    """The parts' randomized optima, side by side."""
    pairs = [(part, answer.relaxation) for _, (part, answer) in sorted(solved.items()) if answer.relaxation]
    is_plain = not task.order and not any(excess.parts for excess in task.excesses)
    strategy = _side_by_side([each.strategy for _, each in pairs])
    if not is_plain or len(pairs) < len(solved) or strategy is None:
        return None
    limits = {part.sources[n][0]: y for part, each in pairs for n, y in each.multipliers.limits.items()}
    cost = task.objectives[0].cost.constant + sum(each.cost for _, each in pairs)
    return Relaxation(cost, strategy, Multipliers(1, limits, {}), all(each.settled for _, each in pairs))
