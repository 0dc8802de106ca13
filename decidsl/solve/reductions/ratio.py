"""An objective that is a ratio, by Dinkelbach's method (Management Science 13, 1967).

A strategy costs less than a level exactly if top - level * bottom is below 0. So that linear cost is
minimized, the level falls to the ratio found, and so on until the least is 0. That last proof is the
ratio's. A strategy that gives 0/0 costs 0 at every level, so it never improves on another.

Where an optimum is only approached, the least is never proven to be 0. A level just below is proven instead.
"""

import itertools
import math
from dataclasses import replace
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.base.diagnostics import SpecError, error
from decidsl.base.frozen import frozen
from decidsl.model.answer import Branch, Multipliers, Proof
from decidsl.model.expression import ONE, ZERO, Expression, value_of
from decidsl.model.task import Objective, Ratio, Task
from decidsl.solve.loop import Solver
from decidsl.solve.problem import Problem
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.spaces.base import NO_START, Member, Stage, Start

SIGN = Fraction(1, 2)  # a gap below 1 settles the sign of the least cost, which is all that a level asks
TIE_NODES = 2000  # spent on closing the gap to exactly 0, or on choosing among ties
KEEP_ABOVE_ZERO = "add a limit that keeps its denominator above 0, as in `subject to DENOMINATOR >= 1%`"
_ASIDE = 0.4  # the share of the time left for each step before the last
# Shares of the gap, where an optimum is only approached: that each level may leave open, that a later
# objective may use, and by which the proven level lies below the best.
_STEP, _SLACK, _BELOW = Fraction(1, 8), Fraction(1, 4), Fraction(1, 2)
_WIDER = 200  # times as far below the best lies the next level, if one is not proven
_SPARE = 1.0  # seconds
_MOST_LEVELS = 60  # of such a descent; its best may be no strategy's


class OutOfTime(Exception):
    """No strategy has both a value and a bound yet."""


@frozen(eq=False)
class Descent:
    """The best strategy found, its ratio, the last stage, and the proof of a level if there is one."""

    member: Member
    level: Fraction
    stage: Stage
    proof: Proof | None


@frozen(eq=False)
class RatioStage(Stage):
    """A ratio's stage. Its problem and cost are the last level's, and its proof bounds the ratio."""

    randomized: Descent | None = None


def check_divisors(solver: Solver, task: Task, clock: Clock) -> None:
    """Raises if a strategy within the limits divides anything but 0 by 0."""
    search = solver.search and replace(solver.search, gap=SIGN)
    for objective in task.objectives:
        ratio = objective.ratio
        if not ratio or ratio.conditional or task.least(ratio.bottom):
            continue
        for sign in (1, -1):
            problem = Problem.of(task, ratio.bottom, search).then(ZERO, ratio.top * sign)
            stage = solver.minimize(replace(problem, tolerance=solver.gap), clock.share(_ASIDE).scoring(None))
            if stage.cost:
                raise _divides_by_zero(objective)
            if stage.refuted:
                break


def minimize_ratio(
    solver: Solver, objective: Objective, problem: Problem, clock: Clock, start: Start
) -> Stage:
    """The best strategy for the objective, under the problem's limits."""
    return _Dinkelbach(solver, objective, replace(problem, gap=ZERO), start).best(clock)


@frozen
class _Step:
    """How each level of one descent is solved."""

    solver: Solver
    search: SearchLimits | None
    clock: Clock
    bound: Fraction | None = None  # of the ratio, for news of progress


class _Dinkelbach:
    def __init__(self, solver: Solver, objective: Objective, problem: Problem, start: Start) -> None:
        assert objective.ratio
        self._solver, self._objective, self._problem, self._start = solver, objective, problem, start
        self._ratio = Ratio(objective.ratio.top * objective.sign, objective.ratio.bottom)

    def best(self, clock: Clock) -> Stage:
        """Minimizes the ratio. The randomized optimum comes first, as a bound and a good level to try."""
        search = self._problem.search
        widest = self._ratio.bottom * -1
        step = (
            _Step(self._solver.at_listed_scenarios(), None, clock.share(_ASIDE))
            if search
            else _Step(self._solver, None, clock)
        )
        first = self._solved(step, widest)
        if not (randomized := self._descend(step, first.member)):
            return self._none_found(first, None, None, clock)
        proof = randomized.proof or self._unlimited_bound(randomized)
        if proof is None:
            raise self._unsettled(
                step.clock, "has no bound, or none that could be proven, where its denominator nears 0"
            )
        if search is None:
            return self._finished(randomized, proof, randomized)
        # A scan is exact or nothing. Branch and bound gets a few nodes for each level, and all for the gap.
        patient = replace(search, gap=SIGN, polish=0)
        is_final = self._solver.space.task.shape or not search.gap or not self._solver.space.is_finite
        brief = patient if is_final else SearchLimits(SIGN, 0, search.nodes or TIE_NODES)
        quickly, fully = (_Step(self._solver, limits, clock, proof.bound) for limits in (brief, patient))
        found = self._descend(
            quickly, self._at_level(quickly, randomized.level, like=randomized.member).member
        )
        if not (found := found or self._descend(quickly, (first := self._solved(fully, widest)).member)):
            return self._none_found(first, proof, randomized, clock)
        claimed = None
        while not (found.proof or is_final or clock.expired or proof.within(search.gap, found.level)):
            level = found.level - search.gap * abs(found.level)
            stage = self._at_level(fully, level, found.member)
            if stage.cost is None or stage.cost >= 0:
                proof = _proof(stage, level) or proof
                claimed = level if stage.claimed is not None and stage.claimed >= 0 else None
                break
            found = self._descend(quickly, stage.member) or found
        return replace(self._finished(found, found.proof or proof, randomized), claimed=claimed)

    def _descend(self, step: _Step, member: Member | None) -> Descent | None:
        """Lowers the level from the member's ratio for as long as that gains. None if the ratio is 0/0."""
        if not member or (level := self._value(member)) is None:
            return None
        gap = step.solver.approach(replace(self._problem, search=step.search))
        for count in itertools.count():
            stage = self._at_level(step, level, member)
            if not stage.member or stage.cost is None or stage.cost >= 0:
                break
            if (better := self._value(stage.member)) is None:
                break
            is_slight = gap is not None and (
                level - better <= _STEP * gap * abs(level) or count > _MOST_LEVELS
            )
            member, level = stage.member, better
            if is_slight or (gap is not None and step.clock.expired):
                break
        proof = _proof(stage, level)
        if proof or (step.search and step.solver.space.is_finite):
            return Descent(member, level, stage, proof)
        margin = _BELOW * (gap or step.solver.gap)
        while 0 < margin < 1 and (step.solver.space.is_finite or not step.clock.expired):
            below = level - margin * abs(level)
            proving = self._at_level(step, below, member, threshold=ZERO)
            if proof := _proof(proving, below):
                return Descent(member, level, proving, proof)
            margin = ONE if step.clock.expired else margin * _WIDER
        return Descent(member, level, stage, None)

    def _at_level(
        self,
        step: _Step,
        level: Fraction,
        known: Member | None = None,
        *,
        like: Member | None = None,
        threshold: Fraction | None = None,
    ) -> Stage:
        """Minimizes top - level * bottom.

        `known` keeps the limits. It, or a strategy `like` the best, tells how large the denominator is.
        """
        gap = step.solver.approach(replace(self._problem, search=step.search))
        typical = known or like
        size = value_of(self._ratio.bottom, typical.rates) * abs(level) if gap and typical else ZERO
        return self._solved(step, self._ratio.beyond(level), known, _STEP * (gap or ZERO) * size, threshold)

    def _solved(
        self,
        step: _Step,
        cost: Expression,
        known: Member | None = None,
        tolerance: Fraction = ZERO,
        threshold: Fraction | None = None,
    ) -> Stage:
        """Minimizes one linear cost. Progress shows the ratio of the `known` strategy."""
        problem = replace(
            self._problem, cost=cost, search=step.search, tolerance=tolerance, threshold=threshold
        )
        start = replace(self._start, members=[*([known] if known else []), *self._start.members])
        clock = step.clock.showing(self._value(known) if known and step.clock.watched else None, step.bound)
        return step.solver.minimize(problem, clock, start)

    def _value(self, member: Member) -> Fraction | None:
        top, bottom = value_of(self._ratio.top, member.rates), value_of(self._ratio.bottom, member.rates)
        if top and not bottom:
            raise _divides_by_zero(self._objective)
        return top / bottom if bottom else None

    def _unlimited_bound(self, found: Descent) -> Proof | None:
        """Bounds the ratio by its optimum with no limits, which takes one pass over X for each level."""
        solver = self._solver.at_listed_scenarios()
        if not solver.space.is_finite:
            return self._bound_on_any_rates(found.level)
        solver = solver.in_space(solver.space.unrestricted() or solver.space)
        unlimited = _Dinkelbach(solver, self._objective, Problem(self._problem.cost), NO_START)
        try:
            best = unlimited._descend(_Step(solver, None, Clock(math.inf)), found.member)
        except SpecError:  # outside the limits, a division by zero is no fault, but it leaves no bound
            best = None
        return best.proof if best else None

    def _bound_on_any_rates(self, level: Fraction) -> Proof | None:
        """The best ratio if each measure could have its own decision, as a precision's is 1."""
        while (cost := self._ratio.beyond(level)).constant < 0:
            outcomes = range(self._solver.space.outcomes)
            cheapest = {m: row.index(ZERO) for m, row in cost.weights.items()}
            measures = range(len(self._solver.space.task.measures))
            rates = [[Fraction(d == cheapest.get(m, 0)) for d in outcomes] for m in measures]
            if not (bottom := value_of(self._ratio.bottom, rates)):
                return None
            level = value_of(self._ratio.top, rates) / bottom
        return Proof(level, Branch(Multipliers(1, {}, {}), ZERO))

    def _none_found(
        self, widest: Stage, proof: Proof | None, randomized: Descent | None, clock: Clock
    ) -> Stage:
        """The result if no strategy gives the ratio a value. `widest` sought the greatest denominator."""
        if widest.refuted or _proof(widest, ZERO):
            if self._start.members:
                title = self._objective.quantity.title
                message = f"`{title}` is 0/0 wherever the objectives before it are best"
                raise error(self._objective.quantity.span, message, KEEP_ABOVE_ZERO)
            proof = replace(widest.proof, bound=None)
        elif self._start.members and not self._solver.space.is_finite:
            raise self._unsettled(
                clock, "is 0/0 for every rule found at which the objectives before it are best"
            )
        elif proof is None or self._start.members:
            raise OutOfTime
        return RatioStage(
            widest.space,
            widest.problem,
            widest.relaxed,
            None,
            widest.cost,
            proof,
            widest.farkas,
            None,
            randomized,
        )

    def _unsettled(self, clock: Clock, complaint: str) -> Exception:
        """The exception for an unsettled ratio. With time to spare, the cause lies in the task itself."""
        quantity = self._objective.quantity
        return (
            OutOfTime()
            if clock.left < _SPARE
            else error(quantity.span, f"`{quantity.title}` {complaint}", KEEP_ABOVE_ZERO)
        )

    def _finished(self, found: Descent, proof: Proof, randomized: Descent) -> RatioStage:
        stage, problem = found.stage, found.stage.problem
        if not self._solver.space.is_finite and (plain := self._bound_on_any_rates(found.level)):
            proof = max(plain, proof, key=lambda each: each.bound or ZERO)
        if gap := self._solver.approach(self._problem):
            problem = replace(problem, cost=self._ratio.beyond(found.level + _SLACK * gap * abs(found.level)))
        return RatioStage(
            stage.space, problem, stage.relaxed, found.member, ZERO, proof, randomized=randomized
        )


def _proof(stage: Stage, level: Fraction) -> Proof | None:
    bound = stage.proof.bound
    return replace(stage.proof, bound=level) if bound is not None and bound >= 0 else None


def _divides_by_zero(objective: Objective) -> SpecError:
    message = f"`{objective.quantity.title}` divides by zero for a strategy that keeps the limits"
    return error(objective.quantity.span, message, KEEP_ABOVE_ZERO)
