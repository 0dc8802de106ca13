"""The exchange method: solve at the listed values, list those where that strategy does worse, and repeat.

Each solve at listed values gives a bound. A strategy counts only once its worst cases are proven.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.model import regions
from decidsl.model.answer import Answer
from decidsl.model.expression import ZERO, Maximum, RangeRates, Rates, evaluate, ranged_within, value_of
from decidsl.model.ranges import Curve, Listed, Worst
from decidsl.model.regions import Point
from decidsl.model.task import Task
from decidsl.solve.settings import Settings
from decidsl.solve.spaces.edges.goals import budgets
from decidsl.solve.uncertainty.ranges import tangents
from decidsl.solve.uncertainty.ranges.worst import Survey

AtValues = Callable[[Listed], Task]
Goal = Callable[[Task], Task]  # one objective, and limits, made from the task's own terms
Solver = Callable[[Task, Settings], Answer]

LOT_GAP = Fraction(1, 10**6)
_INNER = 50  # a solve by lot may take one part in so many of the gap
_ROUGH_GAP, _MANY_POINTS = Fraction(1, 1000), 200  # until the values that matter are listed, in so large an X
_ROUND, _LAST = 0.25, 0.85  # shares of the time left: for one round of several, and for the final search
_NEAR = Fraction(1, 10**5)  # of its budget; by lot, a limit that is overrun by less is worth tightening
_LEAST_MARGIN, _MARGIN = Fraction(1, 10**10), 4  # of a budget; and times the overrun
_STEPS = 10, 20, 25, 50  # of the first values on a line, by how sharp its curves can be
_NUDGES = 3, 6, 9, 12  # digits of the way from a cell's border to its middle


@dataclass(frozen=True, eq=False)
class Incumbent:
    """A strategy that is proven to keep the limits at every value."""

    survey: Survey
    cost: Fraction
    task: Task  # at the values for which it was found, and its answer there
    answer: Answer


@dataclass(frozen=True, eq=False)
class Outcome:
    incumbent: Incumbent | None
    task: Task  # at the values that give the best bound, and its answer there
    answer: Answer

    @property
    def bound(self) -> Fraction | None:
        return self.answer.proofs[0].bound if self.answer.proofs else None

    def within(self, gap: Fraction) -> bool:
        return bool(
            self.incumbent and self.answer.proofs and self.answer.proofs[0].within(gap, self.incumbent.cost)
        )


@dataclass(frozen=True, eq=False)
class Trial:
    """What a strategy from the listed values does at the others."""

    incumbent: Incumbent | None
    values: Listed  # that are not listed yet, and where it does worse
    overruns: Sequence[Fraction]  # for each excess
    breaches: Sequence[tuple[Maximum, Point, Curve]] = ()  # the highest peak in each that it breaks


def gap_for(task: Task, settings: Settings) -> Fraction:
    return LOT_GAP if task.randomized and settings.gap is None else settings.gap_for(task)


class Exchange:
    def __init__(self, task: Task, at_values: AtValues, solver: Solver, settings: Settings) -> None:
        self.task, self._at_values, self._solver, self._settings = task, at_values, solver, settings
        self._listed: dict[int, set[Point]] = {}
        self._note(task)
        self._list(_first_values(task))

    def minimized(
        self, goal: Goal, clock: Clock, incumbent: Incumbent | None = None, enough: Fraction | None = None
    ) -> Outcome:
        """Stops early at a cost of at most `enough`."""
        own, outcome = goal(self.task), None
        gap, whole = gap_for(own, self._settings), clock.left
        rough = not own.randomized and own.points > _MANY_POINTS and gap < _ROUGH_GAP
        share = _ROUND
        while True:
            own = goal(self.task)
            answer = self.solved(own, clock.share(share), _ROUGH_GAP if rough else None)
            outcome = _tighter(outcome, Outcome(None, self.task, answer))
            if answer.status == "infeasible":
                return replace(outcome, incumbent=incumbent)
            trials = [self._tried(own, answer, clock)]
            margins = _margins(own, trials[0], hurried=clock.left < whole / 2 or answer.status != "optimal")
            if any(margins) and not clock.expired:
                inside = self.solved(
                    _tightened(own, margins), clock.share(_ROUND), _ROUGH_GAP if rough else None
                )
                no_room = inside.status == "infeasible" and own.randomized
                trials.append(
                    self._tangent(own, answer, trials[0], clock)
                    if no_room
                    else self._tried(own, inside, clock)
                )
            found = filter(None, [incumbent, *(trial.incumbent for trial in trials)])
            incumbent = min(found, key=lambda each: each.cost, default=None)
            outcome = replace(outcome, incumbent=incumbent)
            clock.tell("listing the worst values", incumbent.cost if incumbent else None, outcome.bound)
            if (
                outcome.within(gap)
                or clock.expired
                or (incumbent and enough is not None and incumbent.cost <= enough)
            ):
                return outcome
            if not self._list(*(trial.values for trial in trials)):
                if not rough and (answer.status == "optimal" or share == _LAST):
                    return outcome
                rough, share = False, _ROUND if answer.status == "optimal" else _LAST

    def solved(self, task: Task, clock: Clock, gap: Fraction | None = None, diagnose: bool = False) -> Answer:
        gap = gap or (gap_for(task, self._settings) / _INNER if task.randomized else self._settings.gap)
        return self._solver(task, replace(self._settings, time_limit=clock.left, gap=gap, diagnose=diagnose))

    def _tried(self, task: Task, answer: Answer, clock: Clock) -> Trial:
        if answer.strategy is None or answer.rates is None:
            return Trial(None, {}, [ZERO] * len(task.excesses))
        survey, expressions = Survey(answer.strategy, clock), [task.objectives[0].cost, *task.excesses]
        peaks = {maximum: survey.peaks(maximum, answer.rates) for maximum in ranged_within(expressions)}
        rates = _at_peaks(answer.rates, peaks)
        places = {maximum: [(point, curve) for _, point, curve in own] for maximum, own in peaks.items()}
        if all(value_of(excess, rates) <= 0 for excess in task.excesses):
            rates = survey.rates(task, expressions, task.excesses)
            for maximum, worst in rates.worst.items():
                if not places[maximum] and worst.point not in self._of(maximum):
                    places[maximum].append((worst.point, worst.curve))
        overruns = [max(ZERO, value_of(excess, rates)) for excess in task.excesses]
        broken = [excess for excess, overrun in zip(task.excesses, overruns, strict=True) if overrun]
        values: dict[int, list[Point]] = {}
        for maximum in ranged_within([expressions[0], *broken]):
            assert maximum.range
            unlisted = (_unlisted(*place, self._of(maximum)) for place in places[maximum])
            values.setdefault(maximum.range.domain, []).extend(filter(None, unlisted))
        defined = all(evaluate(own.figure.expression, rates) is not None for own in self.task.objectives)
        if broken or not defined:
            return Trial(
                None,
                values,
                overruns,
                [(own, *places[own][0]) for own in ranged_within(broken) if places[own]],
            )
        return Trial(Incumbent(survey, value_of(expressions[0], rates), self.task, answer), values, overruns)

    def _tangent(self, task: Task, answer: Answer, trial: Trial, clock: Clock) -> Trial:
        """A strategy that touches the broken limits with no slope, at the values that the spec names."""
        places, values = [], dict[int, list[Point]]()
        for maximum, peak, curve in trial.breaches:
            if maximum.range and (point := tangents.tangent(task, maximum, curve, peak)):
                places.append((curve, point))
                values.setdefault(maximum.range.domain, []).extend(tangents.beside(curve, point))
        if not places:
            return Trial(None, {}, trial.overruns)
        level = self.solved(tangents.with_no_slope(task, places), clock.share(_ROUND))
        found = self._tried(task, replace(level, relaxation=answer.relaxation), clock)
        return replace(
            found,
            values={n: [*values.get(n, ()), *found.values.get(n, ())] for n in {*values, *found.values}},
        )

    def _of(self, maximum: Maximum) -> set[Point]:
        assert maximum.range
        return self._listed[maximum.range.domain]

    def _note(self, task: Task) -> None:
        for maximum in task.ranged:
            assert maximum.range
            self._listed.setdefault(maximum.range.domain, set()).update(maximum.range.values)

    def _list(self, *values: Listed) -> bool:
        """Whether any value is new."""
        before = sum(map(len, self._listed.values()))
        for domain, points in (item for own in values for item in own.items()):
            self._listed[domain].update(points)
        if grown := sum(map(len, self._listed.values())) > before:
            self.task = self._at_values({domain: sorted(points) for domain, points in self._listed.items()})
        return grown


def _first_values(task: Task) -> Listed:
    """Round numbers along the edges of each set, where worst cases mostly lie."""
    values: dict[int, list[Point]] = {}
    for maximum in ranged_within([*(objective.cost for objective in task.objectives), *task.excesses]):
        assert maximum.range
        sets = dict.fromkeys(piece.corners for piece in maximum.range.pieces)
        edges = [own for corners in sets for own in regions.faces(corners) if len(own) == 2]
        tables = {table for piece in maximum.range.pieces for table, _ in piece.term.weights}
        sharpness = 2 * math.sqrt(
            max((sum(table.degrees[0]) for table in tables), default=0) / (len(edges) or 1)
        )
        steps = next((own for own in _STEPS if own >= sharpness), _STEPS[-1]) if len(edges) < _STEPS[0] else 1
        own = (regions.between(a, b, Fraction(i, steps)) for a, b in edges for i in range(steps + 1))
        values.setdefault(maximum.range.domain, []).extend(own)
    return values


def _tighter(before: Outcome | None, after: Outcome) -> Outcome:
    """A solve that is cut short may prove less than one at fewer values did."""
    if before is None or before.bound is None or after.answer.status == "infeasible":
        return after
    return after if after.bound is not None and after.bound >= before.bound else before


def _at_peaks(rates: Rates, peaks: Mapping[Maximum, Sequence[tuple[Fraction, Point, Curve]]]) -> RangeRates:
    """Only an estimate, which spares the proof for a strategy that plainly breaks a limit."""
    tops = {maximum: max(own, key=lambda peak: peak[0]) for maximum, own in peaks.items() if own}
    return RangeRates(
        rates, {own: Worst(top, top, point, curve, ()) for own, (top, point, curve) in tops.items()}
    )


def _unlisted(point: Point, curve: Curve, listed: set[Point]) -> Point | None:
    """Where a figure jumps, its worst value may only be approached, from inside the cell."""
    middle = regions.centre(curve.piece.corners)
    near: Iterable[Point] = (regions.between(point, middle, Fraction(1, 10**digits)) for digits in _NUDGES)
    return next((own for own in (point, *near) if own not in listed), None)


def _margins(task: Task, trial: Trial, *, hurried: bool) -> list[Fraction]:
    """By how much to tighten each excess, so that the next strategy keeps it between the listed values too.

    A partition keeps it after a few more rounds, so it needs that only if time is short or nothing is new.
    """
    sizes = [own or Fraction(1) for own in budgets(task)]
    near = task.randomized and all(
        own <= _NEAR * size for own, size in zip(trial.overruns, sizes, strict=True)
    )
    if not (near or hurried or not any(trial.values.values())):
        return []
    factor = _MARGIN if task.randomized else 1
    return [
        own and Fraction(f"{float(max(factor * own, _LEAST_MARGIN * size)):.1e}")
        for own, size in zip(trial.overruns, sizes, strict=True)
    ]


def _tightened(task: Task, margins: Sequence[Fraction]) -> Task:
    """An `=` limit holds at no range, so it is never overrun."""
    limits, rest = [], iter(margins)
    for limit in task.limits:
        margin = max(next(rest) for _ in limit.excesses)
        limits.append(replace(limit, bound=limit.bound + -limit.signs[0] * margin) if margin else limit)
    return replace(task, limits=tuple(limits))
