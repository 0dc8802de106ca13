"""The one loop. We pick a strategy from a space, and nature picks a case from each uncertainty set.

    solve the restricted problem        on the columns and the scenarios that are held so far
    ask the space for better columns    pricing, which also bounds every strategy
    ask each set for worse scenarios    separation, which also proves the strategy's worst cases

A finite space with listed labels holds everything from the start, and is done after one round.
"""

import copy
import itertools
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction

from decidsl.base.clock import Clock, Interrupted
from decidsl.model.answer import Branch, Multipliers, Proof
from decidsl.model.expression import ZERO, Expression, Rates, value_of
from decidsl.model.task import Task
from decidsl.solve.problem import Problem, Stretch
from decidsl.solve.search.outcome import SearchLimits
from decidsl.solve.settings import APPROACHED_GAP, FEW_POINTS, Settings
from decidsl.solve.spaces.base import NO_START, Farkas, Member, Space, Stage, Start
from decidsl.solve.spaces.kinds import space_of
from decidsl.solve.spaces.ties import plainest, tie_nodes
from decidsl.solve.uncertainty.margins import margins, short
from decidsl.solve.uncertainty.scenarios import Found, Scenarios, Separation

_POLISH = 100  # nodes spent on closing the gap to exactly 0, once it is small enough
_INNER = 50  # a randomized restricted problem may take one part in so many of the gap
_BEFORE_ROUNDING = 8  # and the loop itself one part in so many, if its result is still to be rounded
_LEAST_GAP, _MOST_GAP = Fraction(1, 10**13), Fraction(1, 100)  # of rounded tables: 64 bits allow no less
_ROUGH_GAP, _MANY_POINTS = (
    Fraction(1, 1000),
    200,
)  # until the scenarios that matter are listed, in so large an X
_ROUND, _LAST = 0.25, 0.85  # shares of the time left: for one round of several, and for the final search
_SLOW = 0.9  # with less of the time left and no incumbent yet, simple strategies are tried
_OVERTIME, _DIVES = 0.3, 4  # seconds past the clock in which a proof may still end; roundings that are tried
_PRICING_TIME = 0.6  # of the time left; the rest is for rounding
_MOST_PRICINGS = 30  # most gain two digits; an optimum that no rule attains would take them for ever


@dataclass(frozen=True, eq=False)
class _Incumbent:
    """A strategy that is proven to keep the limits in every case."""

    member: Member
    cost: Fraction


@dataclass(frozen=True, eq=False)
class _Trial:
    incumbent: _Incumbent | None = None
    separation: Separation | None = None
    scenarios: Found = field(default_factory=dict)


@dataclass(frozen=True)
class _Pace:
    """How hard each restricted problem is worked on."""

    share: float  # of the time left
    is_rough: bool

    @staticmethod
    def first(problem: Problem, space: Space) -> "_Pace":
        is_fine = problem.search is not None and problem.search.gap < _ROUGH_GAP
        return _Pace(_ROUND, is_rough=is_fine and space.task.points > _MANY_POINTS)

    def harder(self, *, was_solved: bool) -> "_Pace | None":
        """For when no scenario is new. None if more work would not help."""
        if not self.is_rough and (was_solved or self.share >= _LAST):
            return None
        return _Pace(_ROUND if was_solved else _LAST, is_rough=False)


class Solver:
    """Minimizes problems of one task. Its columns and scenarios only grow, so each starts from the last."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.scenarios = Scenarios(task)
        self.scenarios.start()
        self.space = space_of(self.scenarios.task)
        self.gap = gap = settings.gap_for(task)
        self._approach = APPROACHED_GAP if settings.gap is None else settings.gap
        if not self.space.is_finite:
            self._approach = min(max(self._approach, _LEAST_GAP), _MOST_GAP)
        is_small = task.points <= FEW_POINTS
        polish = _POLISH if is_small and settings.gap is None else 0
        self.search = None if task.randomized else SearchLimits(gap, polish, settings.nodes)
        self.tie_nodes = (
            0 if settings.nodes is not None else tie_nodes(task.points) or 2 * task.points * (not gap)
        )

    @property
    def is_finite(self) -> bool:
        """Whether the restricted problem is the whole problem."""
        return self.space.is_finite and not self.scenarios.sets

    def approach(self, problem: Problem) -> Fraction | None:
        """The gap at which the loop stops, if it only comes ever nearer to the problem's optimum."""
        is_attained = self.space.is_finite and (problem.search or not self.scenarios.sets)
        return None if is_attained else self._approach

    def in_space(self, space: Space) -> "Solver":
        other = copy.copy(self)
        other.space = space
        return other

    def at_listed_scenarios(self) -> "Solver":
        """A solver that lists no more of them."""
        other = self.in_space(self._current_space())
        other.scenarios = copy.copy(self.scenarios)
        other.scenarios.sets = {}
        return other

    def minimize(self, problem: Problem, clock: Clock, start: Start = NO_START) -> Stage:
        """The best strategy that the task allows and that keeps the limits in every case, with a bound."""
        if not self.is_finite:
            start = replace(start, after=None)  # its multipliers are those of a restricted problem
        stage = self._converged(problem, clock if self.space.is_finite else clock.share(_PRICING_TIME), start)
        if stage.refuted:
            return stage
        is_beyond = (
            problem.threshold is not None
            and stage.proof.bound is not None
            and stage.proof.bound > problem.threshold
        )
        stage = self.space.rounded(
            replace(stage, member=None, cost=None) if is_beyond else stage, self._approach, start, clock
        )
        if start.members and not (stage.member and self.is_finite):
            known = self._scored(start.members[0], problem, clock)
            if stage.cost is None or known.cost < stage.cost:
                return replace(stage, member=known.member, cost=known.cost)
        return stage

    def rates(
        self, member: Member, terms: Sequence[Expression], excesses: Sequence[Expression], clock: Clock
    ) -> Rates:
        """The member's rates, with its proven worst cases in these terms."""
        if not self.scenarios.sets:
            return member.rates
        return self.scenarios.proven(member.strategy, self._listed_rates(member), terms, excesses, clock)

    def final_task(self, member: Member | None) -> Task:
        """The task at the edges and scenarios that an answer with that member rests on."""
        return self._current_space().final_task(member)

    def _converged(self, problem: Problem, clock: Clock, start: Start) -> Stage:
        """The loop itself. Where the space is not finite, the strategy is yet to be rounded."""
        has_sets, whole_time = bool(self.scenarios.sets), clock.left
        pace: _Pace | None = _Pace.first(problem, self.space) if has_sets else _Pace(1, is_rough=False)
        best = self._scored(start.members[0], problem, clock) if start.members and has_sets else None
        bounding: Stage | None = None
        pricings = itertools.count(1)
        while pace:
            restricted = self._restricted(problem, pace, clock, start)
            if restricted.refuted and self.space.is_finite:
                return restricted
            if restricted.refuted:  # on the columns so far
                if refutation := self._first_columns(problem, clock):
                    return refutation
                restricted = self._restricted(problem, pace, clock)

            priced = self.space.price(restricted, self._approach, _open_gap(best, bounding), clock)
            bounding = _tighter(bounding, replace(restricted, proof=priced.proof, farkas=None))

            is_slow = has_sets and not best and clock.left < _SLOW * whole_time
            trials = self._trials(
                restricted, pace, clock, is_slow=is_slow, hurried=clock.left < whole_time / 2
            )
            best = _cheapest([*(trial.incumbent for trial in trials), best])
            if self.is_finite or clock.expired or self._is_done(problem, best, bounding):
                break

            phase = "listing the worst values" if has_sets else "picking edges"
            clock.tell(phase, best.cost if best else None, bounding.proof.bound)
            columns = priced.columns if next(pricings) <= _MOST_PRICINGS else frozenset()
            if not self._grow(columns, trials, clock):
                pace = None if clock.expired else pace.harder(was_solved=_is_solved(restricted))
        assert bounding
        stage = replace(bounding, problem=problem.mapped(self.scenarios.current), member=None, cost=None)
        return replace(stage, member=best.member, cost=best.cost) if best else stage

    def _grow(self, columns: frozenset[Hashable], trials: Sequence[_Trial], clock: Clock) -> bool:
        """Adds columns and scenarios. Returns whether any is new."""
        before = self.space
        with suppress(Interrupted), clock.interrupting():
            self.space = self.space.with_columns(columns)
            return self.scenarios.add(*(trial.scenarios for trial in trials)) or self.space is not before
        return False

    def _restricted(self, problem: Problem, pace: _Pace, clock: Clock, start: Start = NO_START) -> Stage:
        """Solves at the present columns and scenarios."""
        if self.is_finite:
            return self.space.solve(problem, clock, start)
        problem = replace(
            problem.mapped(self.scenarios.current), gap=self._approach / _INNER, is_provisional=True
        )
        if problem.search and pace.is_rough:
            problem = replace(
                problem, search=replace(problem.search, gap=_ROUGH_GAP, polish=0), gap=_ROUGH_GAP / _INNER
            )
        return self._with_plain_ties(
            self._current_space().solve(problem, clock := clock.share(pace.share), start), clock
        )

    def _with_plain_ties(self, stage: Stage, clock: Clock) -> Stage:
        """An undominated strategy does better outside the restricted problem, too."""
        gap = stage.problem.search.gap if stage.problem.search else ZERO
        return plainest(stage, self.tie_nodes, gap, clock) if stage.member else stage

    def _first_columns(self, problem: Problem, clock: Clock) -> Stage | None:
        """Phase one: adds columns until the limits can be kept. Returns a refutation if they cannot."""
        stretch = Stretch.of(problem.excesses, self.space.task.objectives[0].figure.span)
        least = self._converged(
            Problem(stretch.cost, threshold=ZERO, tolerance=self._approach**2), clock, NO_START
        )
        excess, multipliers = least.proof.bound, least.proof.tree.multipliers
        if excess is None or excess <= 0 or not multipliers:
            return None
        inner = {
            maximum: shares
            for maximum, shares in multipliers.maxima.items()
            if maximum not in stretch.cost.parts
        }
        farkas = Farkas(Multipliers(0, stretch.weights(multipliers), inner), excess)
        return Stage(
            least.space, problem, least.relaxed, None, None, Proof(None, Branch(farkas.multipliers)), farkas
        )

    def _trials(
        self, restricted: Stage, pace: _Pace, clock: Clock, *, is_slow: bool, hurried: bool
    ) -> list[_Trial]:
        """The strategies that this round tries in every case. What the time limit cuts short is left out."""
        trials = []
        with suppress(Interrupted), clock.less(-_OVERTIME).interrupting():
            if (
                is_slow
                and not restricted.member
                and (trials := list(self._dive(restricted, clock)))
                and trials[-1].incumbent
            ):
                return trials
            for member in self._current_space().simple_members(restricted) if is_slow else ():
                trials.append(_Trial(self._tried(member, restricted.problem, clock).incumbent))
                if trials[-1].incumbent:
                    break
            for trial in self._near_optimum(restricted, pace, clock, hurried=hurried):
                trials.append(trial)
        return trials

    def _near_optimum(
        self, restricted: Stage, pace: _Pace, clock: Clock, *, hurried: bool
    ) -> Iterator[_Trial]:
        """The restricted optimum, and one with margins if that overruns a limit."""
        problem = restricted.problem
        if not self.scenarios.sets:
            if restricted.member and restricted.cost is not None:
                yield _Trial(_Incumbent(restricted.member, restricted.cost))
            return
        yield (first := self._tried(restricted.member, problem, clock))
        if not first.separation or clock.expired:
            return
        spare = margins(problem, first.separation, hurried=hurried or not _is_solved(restricted))
        if not any(spare):
            return
        inside = self._restricted(problem.tightened(spare), replace(pace, share=_ROUND), clock)
        if inside.refuted and not problem.search:
            yield from self._touching(problem, first.separation, clock)
        else:
            yield self._tried(inside.member, problem, clock)

    def _dive(self, restricted: Stage, clock: Clock) -> Iterator[_Trial]:
        """Where the search finds no partition: rounds the randomized optimum, under ever wider margins."""
        problem, stage = restricted.problem, restricted
        kept = spare = [ZERO] * len(problem.excesses)
        for _ in range(_DIVES):
            if stage.refuted:  # the margins left no room
                spare = [(low + high) / 2 for low, high in zip(kept, spare, strict=True)]
            else:
                yield (trial := self._tried(stage.space.nearest(stage), problem, clock))
                if trial.incumbent or not trial.separation:
                    return
                overruns = trial.separation.overruns
                kept, spare = (
                    spare,
                    [short(old + 2 * overrun) for old, overrun in zip(spare, overruns, strict=True)],
                )
            stage = stage.space.solve(replace(problem.tightened(spare), search=None), clock.share(_LAST))

    def _touching(self, problem: Problem, separation: Separation, clock: Clock) -> list[_Trial]:
        """Where the limits leave no room for a margin, the sets may know what else a strategy must meet."""
        scenarios, zeros, beside = self.scenarios, list[Expression](), {}
        for maximum, violation in separation.violations.items():
            terms, beside[maximum] = scenarios.sets[maximum].implied(violation, scenarios.measures)
            zeros += [term * sign for term in terms for sign in (1, -1)]
        if not any(beside.values()):
            return []
        space = self.space.at(replace(scenarios.task, measures=scenarios.measures.all()), zeros)
        touching = replace(
            problem, excesses=(*problem.excesses, *zeros), equalities=problem.equalities.union(zeros)
        )
        stage = self._with_plain_ties(space.solve(touching, clock.share(_ROUND)), clock)
        return [self._tried(stage.member, problem, clock), _Trial(scenarios=beside)]

    def _tried(self, member: Member | None, problem: Problem, clock: Clock) -> _Trial:
        """Separation for one strategy."""
        if not member:
            return _Trial()
        found = self.scenarios.separate(member.strategy, member.rates, problem.cost, problem.excesses, clock)
        incumbent = None if found.rates is None else _Incumbent(member, value_of(problem.cost, found.rates))
        return _Trial(incumbent, found, found.scenarios)

    def _scored(self, member: Member, problem: Problem, clock: Clock) -> _Incumbent:
        cost = self.scenarios.current(problem.cost)
        return _Incumbent(member, value_of(cost, self.rates(member, [cost], [], clock)))

    def _is_done(self, problem: Problem, best: _Incumbent | None, bounding: Stage) -> bool:
        bound, threshold = bounding.proof.bound, problem.threshold
        assert bound is not None
        if threshold is not None and (bound > threshold or (best and best.cost < threshold)):
            return True
        if not best:
            return False
        approach = self.approach(problem)
        if approach is None:
            return problem.search is not None and bounding.proof.within(problem.search.gap, best.cost)
        return best.cost - bound <= problem.allowance(approach, best.cost) / (
            1 if self.space.is_finite else _BEFORE_ROUNDING
        )

    def _current_space(self) -> Space:
        if self.scenarios.sets and self.space.task is not self.scenarios.task:
            self.space = self.space.at(self.scenarios.task)
        return self.space

    def _listed_rates(self, member: Member) -> Rates:
        task = self.scenarios.task
        return member.rates if member.space.task is task else member.strategy.rates(task.measures)


def _is_solved(stage: Stage) -> bool:
    gap = stage.problem.search.gap if stage.problem.search else stage.problem.gap
    return stage.cost is not None and stage.proof.within(gap, stage.cost)


def _cheapest(incumbents: Sequence[_Incumbent | None]) -> _Incumbent | None:
    return min(filter(None, incumbents), key=lambda incumbent: incumbent.cost, default=None)


def _open_gap(best: _Incumbent | None, bounding: Stage | None) -> Fraction:
    return (
        best.cost - bounding.proof.bound if best and bounding and bounding.proof.bound is not None else ZERO
    )


def _tighter(before: Stage | None, after: Stage) -> Stage:
    """A round that is cut short may prove less than an earlier one did."""
    if before is None or before.proof.bound is None or after.proof.bound is None:
        return after
    return after if after.proof.bound >= before.proof.bound else before
