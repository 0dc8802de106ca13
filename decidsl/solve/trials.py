"""From a restricted optimum to a strategy that keeps the limits in every case of the uncertainty sets.

The optimum at a few scenarios mostly overruns a limit between them. Listing more scenarios mends that only in
the end, so strategies with margins are tried too.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import field, replace
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.clock import Clock, Interrupted
from decidsl.base.frozen import frozen
from decidsl.model.expression import ONE, ZERO, Expression, value_of
from decidsl.solve.problem import Problem
from decidsl.solve.restricted import LAST, ROUND, Pace, Restriction
from decidsl.solve.spaces.base import Feasible, Member, Stage
from decidsl.solve.uncertainty.scenarios import ScenariosByMaximum, Separation

_NEAR = Fraction(1, 10**5)  # of its budget; a randomized strategy that overruns by less is worth tightening
_LEAST_MARGIN, _MARGIN = Fraction(1, 10**10), 4  # of a budget; and times the overrun
_DIGITS = 2  # of a margin, which keeps a problem's exact numbers short
_SLOW, _HURRIED = 0.9, 0.5  # shares of the time left, below which simple strategies and margins are tried
_OVERTIME = 0.3  # seconds past the clock in which a proof may still end
_DIVES, _WIDENINGS = 4, 4


@frozen(eq=False)
class Trial:
    feasible: Feasible | None = None
    scenarios: ScenariosByMaximum = field(default_factory=dict)  # that are worth listing
    separation: Separation | None = None


class Trials:
    """Makes and tests the candidate strategies in the rounds of one problem."""

    def __init__(self, restriction: Restriction, clock: Clock) -> None:
        self._restriction, self._scenarios, self._clock = restriction, restriction.scenarios, clock
        self._whole_time = clock.left

    def of(self, restricted: Stage, pace: Pace, *, has_incumbent: bool) -> list[Trial]:
        """The strategies that one round tries. What the time limit cuts short is left out."""
        if not self._scenarios.sets:
            member, cost = restricted.member, restricted.cost
            return [Trial(Feasible(member, cost))] if member and cost is not None else []
        trials: list[Trial] = []
        with suppress(Interrupted), self._clock.less(-_OVERTIME).interrupting():
            if not has_incumbent and self._clock.left < _SLOW * self._whole_time:
                for trial in self._fallbacks(restricted):
                    trials.append(trial)
                    if trial.feasible:
                        break
            for trial in self._near_optimum(restricted, pace):
                trials.append(trial)
            if restricted.problem.search and not restricted.is_solved:
                start = restricted.member or restricted.space.nearest(restricted)
                trials.append(Trial(self.maximal(start, restricted.problem, self._clock)))
        return trials

    def maximal(self, member: Member | None, problem: Problem, clock: Clock) -> Feasible | None:
        """Moves the member's cut-offs, at ever more scenarios, until it keeps the limits in every case."""
        while member and not clock.expired:
            problem = problem.mapped(self._scenarios.current)
            if not (member := self._restriction.space.maximal(member, problem, clock)):
                break
            if not self._scenarios.sets:
                return Feasible(member, value_of(problem.cost, member.rates))
            trial = self._tried(member, problem)
            if trial.feasible or not self._scenarios.add(trial.scenarios):
                return trial.feasible
        return None

    def first_feasible(self, members: Iterator[Member], problem: Problem) -> Feasible | None:
        """The first of these strategies that is proven to keep the limits in every case."""
        problem = problem.mapped(self._scenarios.current)
        return next(filter(None, (self._tried(member, problem).feasible for member in members)), None)

    def _fallbacks(self, restricted: Stage) -> Iterator[Trial]:
        """Tries simple strategies, in case time runs out before any optimum keeps the limits."""
        for member in restricted.space.simple_members(restricted):
            yield Trial(self._tried(member, restricted.problem).feasible)
        if not restricted.member and not restricted.space.has_steps:
            yield from self._dive(restricted)

    def _dive(self, restricted: Stage) -> Iterator[Trial]:
        """Rounds the randomized optimum under ever wider margins, for when the search finds no partition."""
        problem, stage = restricted.problem, restricted
        narrower = margins = [ZERO] * len(problem.excesses)
        for _ in range(_DIVES):
            if stage.refuted:  # the margins left no room
                margins = [(low + high) / 2 for low, high in zip(narrower, margins, strict=True)]
            else:
                trial = self._tried(stage.space.nearest(stage), problem)
                yield trial
                if not trial.separation:
                    return
                narrower = margins
                pairs = zip(narrower, trial.separation.overruns, strict=True)
                margins = [numerals.rounded(margin + 2 * overrun, _DIGITS) for margin, overrun in pairs]
            stage = stage.space.solve(
                replace(problem.tightened(margins), search=None), self._clock.share(LAST)
            )

    def _near_optimum(self, restricted: Stage, pace: Pace) -> Iterator[Trial]:
        """The restricted optimum, and one with margins if that overruns a limit."""
        problem = restricted.problem
        first = self._tried(restricted.member, problem)
        yield first
        if (
            not first.separation
            or self._clock.expired
            or (restricted.space.has_steps and problem.search and not restricted.is_solved)
        ):
            return
        is_hurried = self._clock.left < _HURRIED * self._whole_time or not restricted.is_solved
        margins = _margins(problem, first.separation, is_hurried)
        if any(margins):
            yield from self._within(margins, problem, pace, first.separation)

    def _within(
        self, margins: list[Fraction], problem: Problem, pace: Pace, separation: Separation
    ) -> Iterator[Trial]:
        """Solves with the margins. If a randomized optimum then overruns other limits, those get some too."""
        for _ in range(_WIDENINGS):
            tightened = problem.tightened(margins)
            inside = self._restriction.solve(tightened, replace(pace, share=ROUND), self._clock)
            if inside.refuted and not problem.search:
                yield from self._touching(problem, separation)
                return
            trial = self._tried(inside.member, problem)
            yield trial
            if problem.search or trial.feasible or not trial.separation:
                return
            more = _margins(problem, trial.separation, is_hurried=False)
            wider = [old or new for old, new in zip(margins, more, strict=False)]
            if not more or wider == margins:
                return
            margins = wider

    def _touching(self, problem: Problem, separation: Separation) -> Iterator[Trial]:
        """Solves again with the equations that the sets imply, where limits leave no room for a margin."""
        zeros: list[Expression] = []
        beside = {}
        for maximum, violation in separation.violations.items():
            terms, beside[maximum] = self._scenarios.sets[maximum].implied(
                violation, self._scenarios.measures
            )
            zeros += terms
        if any(beside.values()):
            yield Trial(scenarios=beside)
            yield self._tried(
                self._restriction.solve(problem, Pace(ROUND), self._clock, zeros=zeros).member, problem
            )

    def _tried(self, member: Member | None, problem: Problem) -> Trial:
        """Tests one strategy against the whole sets, and collects the scenarios in which it does worse."""
        if not member:
            return Trial()
        found = self._scenarios.separate(
            member.strategy, member.rates, problem.cost, problem.excesses, self._clock
        )
        feasible = None if found.rates is None else Feasible(member, value_of(problem.cost, found.rates))
        return Trial(feasible, found.scenarios, found)


def _margins(problem: Problem, separation: Separation, is_hurried: bool) -> list[Fraction]:
    """By how much to tighten each excess; none, if more scenarios should be listed first.

    A partition keeps its limits after a few more rounds, so it needs margins only if time is short or no
    scenario is new.
    """
    sizes = [budget or ONE for budget in problem.budgets]
    pairs = list(zip(separation.overruns, sizes, strict=True))
    is_near = not problem.search and all(overrun <= _NEAR * size for overrun, size in pairs)
    if not (is_near or is_hurried or not any(separation.scenarios.values())):
        return []
    factor = 1 if problem.search else _MARGIN
    return [
        overrun and numerals.rounded(max(factor * overrun, _LEAST_MARGIN * size), _DIGITS)
        for overrun, size in pairs
    ]
