"""The restricted problem: a task at the columns and the scenarios that are held so far."""

import copy
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import islice

from decidsl.base.clock import Clock, Interrupted
from decidsl.base.frozen import frozen
from decidsl.model.expression import ONE, ZERO, Expression, sets_within
from decidsl.model.task import Task
from decidsl.solve.finite import FiniteProgram
from decidsl.solve.problem import Problem
from decidsl.solve.settings import APPROACHED_GAP, Settings
from decidsl.solve.spaces.base import NO_START, Member, Space, Stage, Start
from decidsl.solve.spaces.kinds import space_of
from decidsl.solve.spaces.ties import plainest, tie_nodes
from decidsl.solve.uncertainty.distributions.base import Distributions
from decidsl.solve.uncertainty.scenarios import Scenarios, ScenariosByMaximum

ROUND, LAST = 0.25, 0.85  # shares of the time left: for one round of several, and for the final search
_PROPOSING = 0.6  # and for the finite program
_MOST_MIXED = 20
_FEW_CELLS = 9  # a prior with fewer has few vertices, and listing those gives the exact optimum
_INNER = 50  # a randomized optimum may take one part in so many of the gap
_LEAST_GAP, _MOST_GAP = Fraction(1, 10**13), Fraction(1, 100)  # over all edges; 64 bits allow no less
_ROUGH_GAP, _MANY_POINTS = Fraction(1, 1000), 200  # until the scenarios that matter are listed, in a large X


@frozen
class Pace:
    """How hard each restricted problem is worked on."""

    share: float  # of the time left
    is_rough: bool = False

    def harder(self, last: Stage) -> "Pace | None":
        """The next round's pace, when no column or scenario is new. None if more work would not help."""
        if not self.is_rough and (last.is_solved or self.share >= LAST):
            return None
        return Pace(ROUND if last.is_solved else LAST)


class Restriction:
    """The columns and scenarios so far. They only grow, so each problem starts from those of the last."""

    def __init__(self, task: Task, settings: Settings) -> None:
        self.scenarios = Scenarios(task)
        self.scenarios.start()
        self._space = space_of(self.scenarios.task)
        # Where the optimum is only approached, this near will do.
        self.gap = APPROACHED_GAP if settings.gap is None else settings.gap
        if not self._space.is_finite:
            self.gap = min(max(self.gap, _LEAST_GAP), _MOST_GAP)
        self.tie_nodes = tie_nodes(task.points, settings.gap_for(task)) if settings.ties else 0

    @property
    def space(self) -> Space:
        """The strategy space, at all the scenarios so far."""
        if self.scenarios.sets and self._space.task is not self.scenarios.task:
            self._space = self._space.at(self.scenarios.task)
        return self._space

    @property
    def is_whole(self) -> bool:
        """Whether it holds every column and every scenario."""
        return self._space.is_finite and not self.scenarios.sets

    def variant(self, space: Space, *, lists_more: bool) -> "Restriction":
        """The same scenarios with another space. Unless it `lists_more`, it takes them for all there are."""
        other = copy.copy(self)
        other._space = space
        if not lists_more:
            other.scenarios = copy.copy(self.scenarios)
            other.scenarios.sets = {}
        return other

    def first_pace(self, problem: Problem) -> Pace:
        if not self.scenarios.sets:
            return Pace(1)
        is_fine = problem.search is not None and problem.search.gap < _ROUGH_GAP
        return Pace(ROUND, is_rough=is_fine and self.space.task.points > _MANY_POINTS)

    def solve(
        self,
        problem: Problem,
        pace: Pace,
        clock: Clock,
        start: Start = NO_START,
        zeros: Sequence[Expression] = (),
    ) -> Stage:
        """The restricted optimum. `zeros` are terms in the scenarios' measures that must be 0 too."""
        if self.is_whole:
            return self.space.solve(problem, clock, start)
        space = self.space
        problem = replace(problem.mapped(self.scenarios.current), gap=self.gap / _INNER, is_provisional=True)
        if problem.search:
            problem = replace(problem, search=replace(problem.search, whole_steps=False))
        if problem.search and pace.is_rough:
            rough = replace(problem.search, gap=_ROUGH_GAP, polish=0)
            problem = replace(problem, search=rough, gap=_ROUGH_GAP / _INNER)
        if zeros:
            space = space.at(replace(space.task, measures=self.scenarios.measures.all()), zeros)
            problem = problem.with_zeros(zeros)
        clock = clock.share(pace.share)
        # An earlier stage's multipliers are those of another restricted problem.
        stage = space.solve(problem, clock, replace(start, after=None))
        if not stage.member:
            return stage
        # An undominated strategy does better outside the restricted problem, too.
        return plainest(stage, self.tie_nodes, problem.search.gap if problem.search else ZERO, clock)

    def proposals(self, problem: Problem, clock: Clock) -> Iterator[Member]:
        """Solves any finite program of the sets, lists their worst members, and returns strategies to try."""
        scenarios = self.scenarios
        maxima = sets_within([problem.cost, *problem.excesses]) if scenarios.sets else []
        sets = {m: cases for m in maxima if isinstance(cases := scenarios.sets[m], Distributions)}
        is_few = all(len(cases.around.terms) in range(1, _FEW_CELLS) for cases in sets.values())
        if len(sets) < len(maxima) or is_few:
            return iter(())
        finite = FiniteProgram(scenarios.task, problem.cost, problem.excesses, sets)
        found, members = self.space.proposals(finite, self.gap, clock.share(_PROPOSING))
        scenarios.add(found)
        if not problem.search:
            return (replace(member, space=self.space) for member in members)
        # The partitions that it mixes have no islands, which a search against a few scenarios would add.
        mixed = (
            []
            if self.space.task.shape
            else [part for member in islice(members, 1) for part in member.mixture]
        )
        return (
            Member(self.space, [(ONE, partition)], is_searched=True) for _, partition in mixed[:_MOST_MIXED]
        )

    def grow(
        self, columns: frozenset[Hashable], scenarios: Sequence[ScenariosByMaximum], clock: Clock
    ) -> bool:
        """Adds the columns and scenarios, as far as time allows. Returns whether any is new."""
        before = self.space
        with suppress(Interrupted), clock.interrupting():
            self._space = before.with_columns(columns)
            return self.scenarios.add(*scenarios) or self._space is not before
        return False
