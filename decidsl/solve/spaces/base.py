"""What the solver asks of a strategy space, and the records that it gets back.

A space holds finitely many cells or points. It solves the *restricted* problem on those, at the scenarios
listed so far. One that stands for more, as continuous edges do, also prices what it does not hold yet.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.answer import Multipliers, Proof, ShapeWitness
from decidsl.model.expression import ONE, ZERO, Expression, Rates, terms_within
from decidsl.model.measures import Measure, Measures
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Mixture, Strategy
from decidsl.model.task import Task
from decidsl.solve.finite import FiniteProgram
from decidsl.solve.formulation import Unknowns
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.linear.program import Program
from decidsl.solve.problem import Problem
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.uncertainty.scenarios import ScenariosByMaximum


@frozen(eq=False)
class Member:
    """A strategy of a space, as a mixture of deterministic ones."""

    space: "Space"
    mixture: Mixture
    is_searched: bool = False  # whether a search found it, so that it has the task's shape

    @property
    def strategy(self) -> Strategy:
        return self._finished[0]

    @property
    def witness(self) -> ShapeWitness | None:
        return self._finished[1]

    @cached_property
    def rates(self) -> Rates:
        return self.strategy.rates(self.space.task.measures)

    @cached_property
    def _finished(self) -> tuple[Strategy, ShapeWitness | None]:
        strategy = self.space.strategy(self.mixture)
        return self.space.shaped(self.mixture[0][1], strategy) if self.is_searched else (strategy, None)


@frozen(eq=False)
class Feasible:
    """A strategy that the task allows and that is proven to keep the limits, with its cost."""

    member: Member
    cost: Fraction


def cheapest(found: Iterable[Feasible | None]) -> Feasible | None:
    """The first of the cheapest strategies, if there is any."""
    return min(filter(None, found), key=lambda each: each.cost, default=None)


@frozen(eq=False)
class Farkas:
    """Weighted by these multipliers, the limits are exceeded by at least so much, even at random."""

    multipliers: Multipliers
    excess: Fraction


@frozen(eq=False)
class Stage:
    """The best strategy found for a problem, if any, and the proof of a bound."""

    space: "Space"  # that the bound was found in
    problem: Problem
    relaxed: MasterSolution  # the randomized optimum of the restricted problem
    member: Member | None
    cost: Fraction | None
    proof: Proof
    farkas: Farkas | None = None
    claimed: Fraction | None = None  # HiGHS's word for a better bound than the proof's

    @staticmethod
    def of(space: "Space", problem: Problem, relaxed: MasterSolution) -> "Stage":
        """The stage whose strategy and proof are those of the randomized optimum."""
        bound = relaxed.bound
        member = Member(space, relaxed.mixture) if relaxed.mixture else None
        farkas = Farkas(bound.multipliers, bound.column.cost) if bound.refutes else None
        return Stage(space, problem, relaxed, member, relaxed.cost, bound.proof, farkas)

    @property
    def program(self) -> Program:
        return self.relaxed.bound.program

    @property
    def mixture(self) -> Mixture:
        return self.member.mixture if self.member else ()

    @property
    def refuted(self) -> bool:
        return self.proof.bound is None

    @property
    def is_solved(self) -> bool:
        """Whether the strategy is within its problem's gap of the bound."""
        gap = self.problem.search.gap if self.problem.search else self.problem.gap
        return self.cost is not None and self.proof.within(gap, self.cost)

    def with_strategy(self, best: Feasible | None) -> "Stage":
        return (
            replace(self, member=best.member, cost=best.cost)
            if best
            else replace(self, member=None, cost=None)
        )

    def with_mixture(self, mixture: Mixture) -> "Stage":
        """The stage with another strategy that is as good."""
        assert self.member
        return (
            self if mixture is self.mixture else replace(self, member=replace(self.member, mixture=mixture))
        )

    def with_outcome(self, found: Outcome) -> "Stage":
        """The stage with what a search has found in place of the randomized optimum."""
        member = None if found.partition is None else Member(self.space, [(ONE, found.partition)], True)
        return replace(self, member=member, cost=found.cost, proof=found.proof, claimed=found.claimed)


@frozen(eq=False)
class Start:
    """What is known before a problem is solved."""

    members: Sequence[Member] = ()  # that keep its limits, the best first
    after: Stage | None = None  # whose cost the problem's last excess caps

    @property
    def known(self) -> list[Indices]:
        return [choice for member in self.members for _, choice in member.mixture]


NO_START = Start()


@frozen(eq=False)
class Priced:
    """A bound on the whole space, and the columns that it does not hold yet and that may help."""

    proof: Proof
    columns: frozenset[Hashable] = frozenset()


class Space(ABC):
    """The strategies that a task allows. `positions` renumbers the measures in use as rows of `measures`."""

    is_finite: ClassVar[bool] = True  # whether it holds all its columns

    def __init__(self, task: Task, also: Sequence[Expression] = ()) -> None:
        """Takes the measures that the task uses, and those of `also`: terms that its problems may add."""
        used = sorted({*task.measures_in_use, *(m for term in terms_within(also) for m in term.weights)})
        self.task = task
        self.measures = task.measures.only(used)
        self.outcomes = task.outcomes
        self.positions = {measure: row for row, measure in enumerate(used)}

    def solve(self, problem: Problem, clock: Clock, start: Start = NO_START) -> Stage:
        """Solves the restricted problem, and branches if a deterministic strategy is wanted."""
        relaxed = self.relax(Program(self, problem.cost, problem.excesses), problem, start, clock)
        stage = Stage.of(self, problem, relaxed)
        return (
            stage if stage.farkas or not problem.search else self.branch(stage, problem.search, start, clock)
        )

    @abstractmethod
    def unknowns(self, weights: sparse.csr_array) -> Unknowns:
        """Its part of the whole problem. `weights` are by term, and then by outcome and measure."""

    @abstractmethod
    def relax(self, program: Program, problem: Problem, start: Start, clock: Clock) -> MasterSolution:
        """The randomized optimum: HiGHS proposes it, and exact column generation confirms or mends it."""

    @abstractmethod
    def branch(self, relaxed: Stage, limits: SearchLimits, start: Start, clock: Clock) -> Stage:
        """The best deterministic strategy, from the randomized optimum."""

    @abstractmethod
    def strategy(self, mixture: Mixture) -> Strategy:
        """The mixture as one strategy, with the task's `otherwise` where nothing can be observed."""

    @abstractmethod
    def at(self, task: Task, also: Sequence[Expression] = ()) -> "Space":
        """The same strategies, for the task with more measures."""

    @abstractmethod
    def unrestricted(self) -> "Space | None":
        """The space with no order or shape, unless this is it."""

    def chance_rows(self) -> sparse.csr_array:
        """The chance of each outcome at each point of X, in terms of its unknowns."""
        shape = self.task.measures.shape
        sure = [
            Measure(
                tuple(
                    (grid == label).astype(np.int64)
                    for grid, label in zip(np.indices(shape, sparse=True), point, strict=True)
                ),
                1,
                (),
            )
            for point in np.ndindex(shape)
        ]
        every = Expression(ZERO, dict.fromkeys(range(len(sure)), ()))
        task = self.task.mapped(Measures(shape, sure), lambda _: Expression())
        return sparse.csr_array(
            self.at(task, [every])
            .unknowns(sparse.eye_array(self.outcomes * len(sure), format="csr"))
            .activities
        )

    def proposals(
        self, finite: FiniteProgram, gap: Fraction, clock: Clock
    ) -> tuple[ScenariosByMaximum, Iterator[Member]]:
        """Solves the finite program in floats, for its least favourable scenarios and strategies to try."""
        return {}, iter(())

    @property
    def can_relax(self) -> bool:
        """Whether its randomized optimum is within reach. If not, only its own search solves its problems."""
        return True

    def holding(self, member: Member) -> "Space":
        """The space with this one's task in which the member's mixture names its points."""
        return self

    def shaped(self, choice: Indices, strategy: Strategy) -> tuple[Strategy, ShapeWitness | None]:
        """A search's result as it is to be used, and what shows that it has the task's shape."""
        return strategy, None

    def simple_members(self, stage: Stage) -> Iterator[Member]:
        """Strategies that seem to keep the stage's limits and take no search, for when time is short."""
        return iter(())

    def nearest(self, stage: Stage) -> Member | None:
        """A deterministic strategy near the stage's randomized optimum, if there is a plain way to one."""
        return None

    @property
    def has_steps(self) -> bool:
        """Whether its members have cut-offs that `maximal` can move."""
        return False

    def maximal(self, member: Member, problem: Problem, clock: Clock) -> Member | None:
        """A member nearby that keeps the limits, and in which no cut-off can move a step for a gain."""
        return None

    def plainest(self, stage: Stage, gap: Fraction, clock: Clock) -> Stage:
        """Of the strategies as good as an undominated one, that which is easiest to state."""
        return stage

    def multipliers(self, stage: Stage, clock: Clock) -> Multipliers:
        """Of those that prove the randomized optimum, the ones that explain it best."""
        return stage.relaxed.bound.multipliers

    def carried(self, stage: Stage, task: Task) -> Proof:
        """The stage's proof, for the task that solving ends with."""
        return stage.proof

    # A space that is not finite has its own of these.

    def price(self, stage: Stage, gap: Fraction, open_gap: Fraction, clock: Clock) -> Priced:
        """What the restricted optimum's multipliers prove of all strategies, to within a part of the gap."""
        return Priced(stage.proof)

    def with_columns(self, columns: frozenset[Hashable]) -> "Space":
        """The space with these columns too; itself, if none is new."""
        return self

    def final_task(self, member: Member | None) -> Task:
        """The task in whose terms an answer with that member is stated."""
        return self.task

    def rounded(self, stage: Stage, gap: Fraction, start: Start, clock: Clock) -> Stage:
        """The loop's result, with a strategy that the task allows in place of the restricted optimum."""
        return stage
