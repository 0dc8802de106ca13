"""The one loop. We pick a strategy from a space, and nature picks a case from each uncertainty set.

    solve the restricted problem        cvxpy and HiGHS, confirmed exactly; branch if a partition is wanted
    ask the space for better columns    pricing, which also bounds every strategy
    ask each set for worse scenarios    separation, which also proves the strategy's worst cases

A finite space with listed labels holds everything from the start, and is done after one round.
"""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from decidsl.base.clock import Clock, Interrupted
from decidsl.base.frozen import frozen
from decidsl.model.answer import Branch, Multipliers, Proof
from decidsl.model.expression import ZERO, Expression, Rates, value_of
from decidsl.model.task import Task
from decidsl.solve.cases import by_cases
from decidsl.solve.problem import Problem, Stretch
from decidsl.solve.restricted import Pace, Restriction
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.settings import FEW_POINTS, Settings
from decidsl.solve.spaces.base import NO_START, Farkas, Feasible, Member, Space, Stage, Start, cheapest
from decidsl.solve.trials import Trials
from decidsl.solve.uncertainty.scenarios import Scenarios

_POLISH = 100  # nodes spent on closing the gap to exactly 0, once it is small enough
_BEFORE_ROUNDING = 8  # the loop may take one part in so many of the gap, if its result is yet to be rounded
_PRICING_TIME = 0.6  # and this share of the time left
_BEFORE_STEPS = 0.85  # and this, where the cut-offs of its result are yet to be moved as far as they go
_STEPS_TIME = 0.3  # seconds for that, even past the clock
_MOST_PRICINGS = 30  # most gain two digits; an optimum that no rule attains would take them for ever


@frozen(eq=False)
class Solver:
    """Minimizes problems of one task. The reductions wrap it."""

    restriction: Restriction
    gap: Fraction  # within which the task's own objectives count as solved
    search: SearchLimits | None  # for those; None if the task is randomized

    @staticmethod
    def of(task: Task, settings: Settings) -> "Solver":
        gap = settings.gap_for(task)
        polish = _POLISH if task.points <= FEW_POINTS and settings.gap is None else 0
        search = None if task.randomized else SearchLimits(gap, polish, settings.nodes)
        return Solver(Restriction(task, settings), gap, search)

    def minimize(self, problem: Problem, clock: Clock, start: Start = NO_START) -> Stage:
        """The best strategy that the task allows and that keeps the limits in every case, with a bound."""
        search = problem.search
        has_steps = (
            self.space.has_steps and search is not None and search.nodes is None and problem.threshold is None
        )
        if self.space.is_finite:
            share = _BEFORE_STEPS if has_steps and self.scenarios.sets else 1
        else:
            share = _PRICING_TIME
        stage = self._converged(problem, clock.share(share), start)
        if stage.refuted:
            return stage
        if has_steps and stage.member and stage.cost != stage.proof.bound:
            stage = self._maximal(stage, clock)
        if _is_above_threshold(problem, stage):  # no strategy is wanted then
            stage = stage.with_strategy(None)
        stage = self.space.rounded(stage, self.restriction.gap, start, clock)
        if start.members and not (stage.member and self.is_finite):
            known = self._scored(start.members[0], problem, clock)
            return stage.with_strategy(known) if stage.cost is None or known.cost < stage.cost else stage
        return stage

    def _converged(self, problem: Problem, clock: Clock, start: Start) -> Stage:
        """Runs rounds until the bound meets the best strategy, which an infinite space has yet to round."""
        restriction = self.restriction
        trials = Trials(restriction, clock)
        pace: Pace | None = restriction.first_pace(problem)
        best = (
            self._scored(start.members[0], problem, clock) if start.members and self.scenarios.sets else None
        )
        best = cheapest([trials.first_feasible(restriction.proposals(problem, clock), problem), best])
        if (by_case := by_cases(restriction, problem, start, clock)) is not None:
            found = self._scored(by_case.member, problem, clock) if by_case.member else None
            return by_case.with_strategy(cheapest([found, best]))

        bounding: Stage | None = None
        rounds = itertools.count(1)
        while pace:
            restricted = restriction.solve(problem, pace, clock, start)
            if restricted.refuted:
                refutation = restricted if self.space.is_finite else self._first_columns(problem, clock)
                if refutation:
                    return refutation
                restricted = restriction.solve(problem, pace, clock)

            priced = self.space.price(restricted, restriction.gap, _open_gap(best, bounding), clock)
            bounding = _tighter(bounding, replace(restricted, proof=priced.proof, farkas=None))

            if best and not problem.search and self.space.is_finite and best.cost == bounding.proof.bound:
                break
            listed = self.scenarios.task
            tried = trials.of(restricted, pace, has_incumbent=best is not None)
            best = cheapest([*(trial.feasible for trial in tried), best])

            if self.is_finite or clock.expired or self._is_done(problem, best, bounding):
                break
            phase = "listing the worst values" if self.scenarios.sets else "picking edges"
            clock.tell(phase, best.cost if best else None, bounding.proof.bound)
            columns = priced.columns if next(rounds) <= _MOST_PRICINGS else frozenset()
            has_grown = restriction.grow(columns, [trial.scenarios for trial in tried], clock)
            if not has_grown and self.scenarios.task is listed:
                pace = None if clock.expired else pace.harder(restricted)
        assert bounding
        return replace(bounding, problem=problem.mapped(self.scenarios.current)).with_strategy(best)

    def _maximal(self, stage: Stage, clock: Clock) -> Stage:
        """Moves the cut-offs of the stage's rule for as long as a step gains, as it may within the gap."""
        assert stage.cost is not None
        clock = Clock(max(clock.left, _STEPS_TIME))
        with suppress(Interrupted), clock.interrupting():
            found = Trials(self.restriction, clock).maximal(stage.member, stage.problem, clock)
            if found and found.cost <= stage.cost:
                return stage.with_strategy(found)
        return stage

    def _first_columns(self, problem: Problem, clock: Clock) -> Stage | None:
        """Phase one: adds columns until the limits can be kept. Returns a refutation if they cannot."""
        stretch = Stretch.of(problem.excesses, self.space.task.objectives[0].quantity.span)
        phase_one = Problem(stretch.cost, threshold=ZERO, tolerance=self.restriction.gap**2)
        least = self._converged(phase_one, clock, NO_START)
        excess, multipliers = least.proof.bound, least.proof.tree.multipliers
        if excess is None or excess <= 0 or not multipliers:
            return None
        inner = {
            part: shares for part, shares in multipliers.maxima.items() if part not in stretch.cost.parts
        }
        farkas = Farkas(Multipliers(0, stretch.weights(multipliers), inner), excess)
        proof = Proof(None, Branch(farkas.multipliers))
        return replace(least.with_strategy(None), problem=problem, proof=proof, farkas=farkas)

    def _is_done(self, problem: Problem, best: Feasible | None, bounding: Stage) -> bool:
        if _is_above_threshold(problem, bounding):
            return True
        if not best:
            return False
        if problem.threshold is not None and best.cost < problem.threshold:
            return True
        if (gap := self.approach(problem)) is None:
            return problem.search is not None and bounding.proof.within(problem.search.gap, best.cost)
        allowance = problem.allowance(gap, best.cost)
        return _open_gap(best, bounding) <= (
            allowance if self.space.is_finite else allowance / _BEFORE_ROUNDING
        )

    def _scored(self, member: Member, problem: Problem, clock: Clock) -> Feasible:
        cost = self.scenarios.current(problem.cost)
        return Feasible(member, value_of(cost, self.rates(member, [cost], [], clock)))

    # What the reductions ask besides.

    @property
    def space(self) -> Space:
        return self.restriction.space

    @property
    def scenarios(self) -> Scenarios:
        return self.restriction.scenarios

    @property
    def is_finite(self) -> bool:
        """Whether the restricted problem is the whole problem."""
        return self.restriction.is_whole

    def approach(self, problem: Problem) -> Fraction | None:
        """The gap at which the loop stops, if it only comes ever nearer to the problem's optimum."""
        is_attained = self.space.is_finite and (problem.search or not self.scenarios.sets)
        return None if is_attained else self.restriction.gap

    def rates(
        self, member: Member, terms: Sequence[Expression], excesses: Sequence[Expression], clock: Clock
    ) -> Rates:
        """The member's rates, with its proven worst cases in these terms."""
        if not self.scenarios.sets:
            return member.rates
        listed = member.strategy.rates(self.scenarios.task.measures)
        return self.scenarios.proven(member.strategy, listed, terms, excesses, clock)

    def in_space(self, space: Space) -> "Solver":
        return replace(self, restriction=self.restriction.variant(space, lists_more=True))

    def at_listed_scenarios(self) -> "Solver":
        """A solver that takes the scenarios listed so far for all that there are."""
        if not self.scenarios.sets:
            return self
        return replace(self, restriction=self.restriction.variant(self.space, lists_more=False))


def _is_above_threshold(problem: Problem, stage: Stage) -> bool:
    return (
        problem.threshold is not None
        and stage.proof.bound is not None
        and stage.proof.bound > problem.threshold
    )


def _open_gap(best: Feasible | None, bounding: Stage | None) -> Fraction:
    if not best or not bounding or bounding.proof.bound is None:
        return ZERO
    return best.cost - bounding.proof.bound


def _tighter(before: Stage | None, after: Stage) -> Stage:
    """The stage with the better bound. A round that is cut short may prove less than an earlier one."""
    if before is None or before.proof.bound is None or after.proof.bound is None:
        return after
    return after if after.proof.bound >= before.proof.bound else before
