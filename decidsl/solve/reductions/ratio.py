"""An objective that is a ratio, by Dinkelbach's method (Management Science 13, 1967).

A strategy costs less than a level exactly if top - level * bottom is below 0. So that linear cost is
minimized, the level falls to the ratio found, and so on until the least is 0. That last proof is the
ratio's. A strategy that gives 0/0 costs 0 at every level, so it never improves on another.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction

from decidsl.base.clock import Clock
from decidsl.base.diagnostics import SpecError, error
from decidsl.model.answer import Proof
from decidsl.model.expression import ONE, ZERO, Expression, Maximum, value_of
from decidsl.model.strategy import Mixture
from decidsl.model.task import Objective, Ratio, Task
from decidsl.solve.spaces import freed
from decidsl.solve.spaces.base import Effort, Space
from decidsl.solve.stages import Stage, first_stage, next_stage, undominated

_SIGN = Fraction(1, 2)  # a gap below 1 settles the sign of the least cost, which is all that a level asks
_NODES = 2000  # spent on closing the gap to exactly 0, or on choosing among ties
_ASIDE = 0.4  # the share of the time left for each step before the last
_KEEP_ABOVE_ZERO = "add a limit that keeps its denominator above 0, as in `subject to DENOMINATOR >= 1%`"

Solve = Callable[[Expression, Mixture], Stage]  # minimizes a cost, starting from a known strategy


class OutOfTime(Exception):
    """No strategy has both a value and a bound yet."""


@dataclass(frozen=True, eq=False)
class Descent:
    """The best strategy found, its ratio, and the stage at that level."""

    mixture: Mixture
    level: Fraction
    stage: Stage

    @property
    def proof(self) -> Proof | None:
        return _proof(self.stage, self.level)


@dataclass(frozen=True, eq=False)
class RatioStage(Stage):
    """Its program and cost are those of the last level. The bound of its proof is the ratio's."""

    by_lot: Descent | None = None


def check_divisors(task: Task, space: Space, effort: Effort | None, clock: Clock) -> None:
    """Raises if a strategy within the limits divides anything but 0 by 0."""
    for objective in task.objectives:
        ratio = objective.ratio
        if ratio and not ratio.conditional and not task.least(ratio.bottom):
            for sign in (1, -1):
                excesses, own = [*task.excesses, ratio.bottom], effort and replace(effort, gap=_SIGN)
                stage = first_stage(space, ratio.top * sign, excesses, own, clock.share(_ASIDE).scoring(None))
                if stage.cost:
                    raise _divides_by_zero(objective)
                if stage.refuted:
                    break


def ratio_stage(
    task: Task, objective: Objective, space: Space, before: Stage | None, effort: Effort | None, clock: Clock
) -> Stage:
    """The best strategy for the objective, among the optima of `before` if there is one."""
    return _Search(task, objective, space, before).best(effort, clock)


def with_values(task: Task, stage: Stage, nodes: int, clock: Clock) -> Mixture:
    """Of the strategies as good as the last stage's, one at which no objective is 0/0."""
    ratios = [(objective, objective.ratio) for objective in task.objectives if objective.ratio]
    doubtful = [(own, ratio.bottom) for own, ratio in ratios if not task.least(ratio.bottom)]
    if not doubtful:
        return undominated(stage, nodes, clock)

    def valueless(mixture: Mixture) -> Objective | None:
        rates = stage.program.space.strategy(mixture).rates(task.measures)
        return next((own for own, bottom in doubtful if not value_of(bottom, rates)), None)

    # The greatest denominator is also the most useful of tied optima: the most recall at that precision.
    pieces = tuple(bottom * -1 for _, bottom in doubtful)
    least = Maximum(pieces, ("",) * len(pieces), frozenset(), doubtful[0][0].figure.span)
    cost = Expression(parts={least: ONE}) if len(pieces) > 1 else pieces[0]
    effort = stage.effort and (Effort(_SIGN) if valueless(stage.mixture) else Effort(ZERO, nodes=_NODES))
    stage = next_stage(stage, cost, effort, clock.scoring(None))
    if objective := valueless(stage.mixture):
        message = f"`{objective.figure.title}` is 0/0 where the objectives after it are best"
        raise error(objective.figure.span, message, _KEEP_ABOVE_ZERO)
    return undominated(stage, nodes, clock)


class _Search:
    def __init__(self, task: Task, objective: Objective, space: Space, before: Stage | None) -> None:
        assert objective.ratio
        self._task, self._objective, self._space, self._before = task, objective, space, before
        self._ratio = Ratio(objective.ratio.top * objective.sign, objective.ratio.bottom)

    def best(self, effort: Effort | None, clock: Clock) -> Stage:
        widest, aside = self._ratio.bottom * -1, clock.share(_ASIDE) if effort else clock
        start = self._solver(None, aside)(widest, ())
        if not (lots := self._descend(self._solver(None, aside), start.mixture)):
            return self._none_found(start, None, None)
        proof = lots.proof or self._unlimited_bound(lots.mixture)
        if effort is None:
            return _finished(lots, proof, lots)

        # A scan is exact or nothing. Branch and bound gets a few nodes for each level, and all for the gap.
        patient = replace(effort, gap=_SIGN, polish=0)
        brief = patient if self._space.shape or not effort.gap else Effort(_SIGN, 0, effort.nodes or _NODES)
        quickly, fully = (self._solver(own, clock, proof.bound) for own in (brief, patient))
        found = self._descend(quickly, quickly(self._ratio.beyond(lots.level), ()).mixture)
        if not (found := found or self._descend(quickly, (start := fully(widest, ())).mixture)):
            return self._none_found(start, proof, lots)
        claimed = None
        while not found.proof and brief is not patient and not clock.expired:
            if proof.within(effort.gap, found.level):
                break
            level = found.level - effort.gap * abs(found.level)
            stage = fully(self._ratio.beyond(level), found.mixture)
            if not (stage.cost is not None and stage.cost < 0):
                proof = _proof(stage, level) or proof
                claimed = level if stage.claimed is not None and stage.claimed >= 0 else None
                break
            found = self._descend(quickly, stage.mixture) or found
        return replace(_finished(found, found.proof or proof, lots), claimed=claimed)

    def _solver(self, effort: Effort | None, clock: Clock, bound: Fraction | None = None) -> Solve:
        """Progress shows the ratio of the strategy that a level starts from, and its gap to `bound`."""

        def solve(cost: Expression, mixture: Mixture) -> Stage:
            known = [partition for _, partition in mixture]
            own = clock.showing(self._cost(mixture) if clock.watched else None, bound)
            if self._before:
                return next_stage(self._before, cost, effort, own, known)
            return first_stage(self._space, cost, self._task.excesses, effort, own, known)

        return solve

    def _descend(self, solve: Solve, mixture: Mixture) -> Descent | None:
        """None unless the strategy to start from has a value."""
        level = self._cost(mixture)
        while level is not None:
            stage = solve(self._ratio.beyond(level), mixture)
            if stage.cost is None or stage.cost >= 0:
                return Descent(mixture, level, stage)
            mixture, level = stage.mixture, self._cost(stage.mixture)
        return None

    def _cost(self, mixture: Mixture) -> Fraction | None:
        if not mixture:
            return None
        rates = self._space.strategy(mixture).rates(self._task.measures)
        top, bottom = value_of(self._ratio.top, rates), value_of(self._ratio.bottom, rates)
        if top and not bottom:
            raise _divides_by_zero(self._objective)
        return top / bottom if bottom else None

    def _unlimited_bound(self, mixture: Mixture) -> Proof:
        """When time has run out: the best ratio with no limits, which takes one pass over X for a level."""
        space = freed(self._space) or self._space
        try:
            found = self._descend(
                lambda cost, _: first_stage(space, cost, [], None, Clock(math.inf)), mixture
            )
        except SpecError:  # outside the limits, a division by zero is no fault, but it leaves no bound
            found = None
        if not (found and found.proof):
            raise OutOfTime
        return found.proof

    def _none_found(self, widest: Stage, proof: Proof | None, by_lot: Descent | None) -> Stage:
        """From the stage that sought the greatest denominator."""
        if widest.refuted or _proof(widest, ZERO):
            if self._before:
                message = (
                    f"`{self._objective.figure.title}` is 0/0 wherever the objectives before it are best"
                )
                raise error(self._objective.figure.span, message, _KEEP_ABOVE_ZERO)
            proof = replace(widest.proof, bound=None)
        elif proof is None or self._before:
            raise OutOfTime
        return RatioStage(
            widest.program, widest.effort, widest.relaxed, (), widest.cost, proof, by_lot=by_lot
        )


def _proof(stage: Stage, level: Fraction) -> Proof | None:
    bound = stage.proof.bound
    return replace(stage.proof, bound=level) if bound is not None and bound >= 0 else None


def _finished(found: Descent, proof: Proof, by_lot: Descent) -> RatioStage:
    stage = found.stage
    return RatioStage(stage.program, stage.effort, stage.relaxed, found.mixture, ZERO, proof, by_lot=by_lot)


def _divides_by_zero(objective: Objective) -> SpecError:
    message = f"`{objective.figure.title}` divides by zero for a strategy that keeps the limits"
    return error(objective.figure.span, message, _KEEP_ABOVE_ZERO)
