"""Partitions of X and their mixtures, as a strategy space."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import product
from typing import assert_never

import cvxpy as cp
import numpy as np
from scipy import sparse

from decidsl.base import ceilings
from decidsl.base.clock import Clock
from decidsl.model.answer import Multipliers, Proof, ShapeWitness
from decidsl.model.expression import ONE, Expression
from decidsl.model.planes import planes_of
from decidsl.model.rationals import Indices
from decidsl.model.spaces import AtMostCuts, Form, Free, Ordered, Shaped, StrategySpace
from decidsl.model.strategy import Mixture, Strategy
from decidsl.model.task import Task
from decidsl.solve.finite import FiniteProgram
from decidsl.solve.formulation import Constraints, Unknowns, Variables
from decidsl.solve.linear.central import central_multipliers
from decidsl.solve.linear.column_generation import MasterSolution
from decidsl.solve.linear.constants import likely_decisions, with_constants
from decidsl.solve.linear.matrices import activities_at
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.linear.scaling import ScaledProgram
from decidsl.solve.problem import Problem
from decidsl.solve.search import steps
from decidsl.solve.search.outcome import Outcome, SearchLimits
from decidsl.solve.search.partitions import best_partition
from decidsl.solve.settings import FEW_POINTS
from decidsl.solve.spaces.base import Member, Space, Stage, Start
from decidsl.solve.spaces.names import plain_names
from decidsl.solve.spaces.partitions.base import Partitions, Region
from decidsl.solve.spaces.partitions.cones import Cones
from decidsl.solve.spaces.partitions.cuts import Cuts
from decidsl.solve.spaces.partitions.forms import Forms
from decidsl.solve.spaces.partitions.free import FreePartitions
from decidsl.solve.spaces.partitions.ordered import OrderedPartitions
from decidsl.solve.spaces.partitions.randomized import Hints, best_mixture
from decidsl.solve.spaces.partitions.runs import Runs
from decidsl.solve.spaces.partitions.saddle import SaddlePoint
from decidsl.solve.spaces.partitions.scanned import best_known
from decidsl.solve.spaces.partitions.sparse import is_sparse, sparse_optimum
from decidsl.solve.spaces.partitions.tails import with_plain_tails
from decidsl.solve.spaces.partitions.thresholds import with_thresholds
from decidsl.solve.spaces.ties import undominated
from decidsl.solve.uncertainty.scenarios import ScenariosByMaximum

_WIDER_NODES = 1000  # spent on a bound for a shape that its own search leaves open
_TIES_TIME = 0.5  # the share of the time left for choosing among tied randomized optima


class PartitionSpace(Space):
    def __init__(self, task: Task, like: Partitions | None = None, also: Sequence[Expression] = ()) -> None:
        """The partitions with the task's order and shape, or else with those of `like`."""
        super().__init__(task, also)
        like = like or self._partitions(task.space)
        self.partitions = replace(like, measures=self.measures, positions=self.positions)

    def at(self, task: Task, also: Sequence[Expression] = ()) -> Space:
        return PartitionSpace(task, self.partitions, also)

    def unrestricted(self) -> Space | None:
        if self.task.sets and (order := self.task.order):  # its first trend is what makes an interval
            plain = self._partitions(Ordered(replace(order, trends=order.trends[:1])))
            return PartitionSpace(self.task, plain) if order.trends[1:] else None
        is_free = self.partitions.separable and not self.partitions.shape
        return None if is_free or not self.can_relax else PartitionSpace(self.task, self._partitions(Free()))

    @property
    def can_relax(self) -> bool:
        return not self.task.order.cells or len(self.measures) * self.measures.points <= ceilings.CELLS.most

    def unknowns(self, weights: sparse.csr_array) -> Unknowns:
        """`strategy[x, d]` is the probability of decision d at point x."""
        task = self.task
        table = self.measures.float_rows()
        shape = task.points, self.outcomes
        at = task.objectives[0].quantity.span
        ceilings.CELLS.check(int(np.diff(table.indptr)[weights.indices % table.shape[0]].sum()), at)
        kind = {"bounds": [np.zeros(shape), np.ones(shape)]} if task.randomized else {"boolean": True}
        strategy = cp.Variable(shape, "strategy", **kind)
        by_decision = sparse.csc_array(activities_at(weights, table))
        activities = by_decision[:, np.arange(math.prod(shape)).reshape(shape[::-1]).T.ravel()]
        places = cache(
            lambda: list(map("_".join, product(*(plain_names(axis.labels) for axis in task.observations))))
        )
        labels = plain_names(task.decisions.labels)
        one_each = cp.sum(strategy, axis=1) == 1
        constraints = [
            Constraints("one decision", one_each, lambda: [f"one_decision_at_{x}" for x in places()])
        ]
        if (rows := self.partitions.rows(np.arange(task.points))) is not None:
            order = rows @ cp.vec(strategy, order="F") <= 0
            constraints.append(
                Constraints("order", order, lambda: self.partitions.row_names(places(), labels))
            )
        variables = Variables(strategy, lambda: [f"decide_{d}_at_{x}" for x in places() for d in labels])
        return Unknowns(variables, sparse.csr_array(activities), constraints)

    def chance_rows(self) -> sparse.csr_array:
        places = np.arange(self.task.points * self.outcomes).reshape(-1, self.outcomes).T.ravel()
        return sparse.csr_array(sparse.eye_array(len(places), format="csr")[places])

    def proposals(
        self, finite: FiniteProgram, gap: Fraction, clock: Clock
    ) -> tuple[ScenariosByMaximum, Iterator[Member]]:
        saddle = SaddlePoint(self.partitions, finite, float(gap), clock)
        return saddle.scenarios(), (Member(self, mixture) for mixture in saddle.mixtures())

    def relax(self, program: Program, problem: Problem, start: Start, clock: Clock) -> MasterSolution:
        if problem.search and self.partitions.skips_relaxation(program):
            return MasterSolution(Region.root(self.partitions).bound(program, program.cost_alone()))
        if is_sparse(program) and (quick := sparse_optimum(self.partitions, program, problem.gap, clock)):
            return quick
        if self.measures.size < (whole := len(self.measures) * self.measures.points):
            ceilings.CELLS.check(whole, self.task.objectives[0].quantity.span)  # which floats lay out
        hints = Hints(known=start.known, gap=problem.gap, is_provisional=problem.is_provisional)
        separable = self.partitions.separable
        if after := start.after:
            # At the relaxation's own optimum, only the decisions that its multipliers find cheapest are left.
            on_face = separable and after.cost == after.relaxed.bound.cost
            # A search of limited length proves nothing, so where pricing is slow it makes do with floats.
            is_rough = not separable and problem.search is not None and problem.search.nodes is not None
            hints = replace(hints, face=_capping(program, after) if on_face else {}, is_rough=is_rough)
        found = best_mixture(self.partitions, program, hints, clock)
        is_final = found.settled or found.rounded or found.bound.refutes
        return found if is_final or problem.search else with_constants(self.partitions, found)

    def branch(self, relaxed: Stage, limits: SearchLimits, start: Start, clock: Clock) -> Stage:
        partitions, root, known = self.partitions, relaxed.relaxed, start.known
        hints = [_capping(relaxed.program, start.after)] if start.after else []
        if found := partitions.best_partition(root, known, limits, clock):
            if found.cost != found.proof.bound and not (limits.nodes or found.proof.scan or clock.expired):
                # Branch and bound knows nothing of a shape: its bound holds, and its partition may have it.
                known = [] if found.partition is None else [found.partition]
                brief = replace(limits, polish=0, nodes=_WIDER_NODES)
                wider = best_partition(partitions, root, known, hints, brief, clock)
                if partitions.shape and wider.partition is not None and wider.cost != found.cost:
                    alike = partitions.shape.alike(relaxed.program, wider.partition, clock)
                    found = best_known(root, [*known, *alike])
                found = replace(found, proof=wider.proof)
            return relaxed.with_outcome(found)
        # Of tied optima, one that is also best on the other terms is mixed at few points and has plain tails.
        # Under an order that takes long, and in a small X the partition's own ties are settled later.
        is_large = self.measures.points > FEW_POINTS and not relaxed.problem.is_provisional
        if root.mixture and (partitions.separable or is_large):
            randomized = replace(relaxed, problem=replace(relaxed.problem, search=None))
            root = replace(root, mixture=undominated(randomized, 0, clock.share(_TIES_TIME)).mixture)
            relaxed = replace(relaxed, relaxed=root)
        if not known and len(root.mixture) == 1 and root.settled:  # the randomized optimum is a partition
            return relaxed.with_outcome(Outcome(root.mixture[0][1], root.cost, relaxed.proof))
        return relaxed.with_outcome(best_partition(partitions, root, known, hints, limits, clock))

    def strategy(self, mixture: Mixture) -> Strategy:
        filled = self.partitions.with_default(mixture, self.task)
        return Strategy.mixing(self.outcomes, filled)

    def shaped(self, choice: Indices, strategy: Strategy) -> tuple[Strategy, ShapeWitness | None]:
        if not self.partitions.shape:
            return strategy, None
        partition, witness = self.partitions.shape.finished(choice, strategy.choice)
        return Strategy(self.outcomes, partition), witness

    def simple_members(self, stage: Stage) -> Iterator[Member]:
        """The rules that always make one decision."""
        decisions = likely_decisions(ScaledProgram(stage.program), math.inf)
        constants = (np.full(self.task.points, decision, dtype=np.int32) for decision in decisions)
        shape = self.partitions.shape
        for partition in shape.simple_partitions(constants) if shape else constants:
            yield Member(self, [(ONE, partition)], is_searched=bool(stage.problem.search))

    def nearest(self, stage: Stage) -> Member | None:
        if self.partitions.shape or not stage.relaxed.mixture:
            return None
        return Member(self, [(ONE, self.partitions.rounded(stage.relaxed.mixture))], is_searched=True)

    @property
    def has_steps(self) -> bool:
        return self.partitions.is_ordered and not self.partitions.shape and self.can_relax

    def maximal(self, member: Member, problem: Problem, clock: Clock) -> Member | None:
        if not self.has_steps:
            return None
        program = Program(self, problem.cost, problem.excesses)
        entries = max(len(program.rows) * self.outcomes, len(self.measures)) * self.measures.points
        if entries > steps.MOST_ENTRIES:
            return None
        choice = steps.maximal(program, Region.root(self.partitions), member.mixture[0][1], clock)
        return None if choice is None else Member(self, [(ONE, choice)], is_searched=True)

    def plainest(self, stage: Stage, gap: Fraction, clock: Clock) -> Stage:
        if not self.partitions.separable:
            return stage
        if not stage.problem.search:
            return with_thresholds(stage, clock)
        return stage if self.partitions.shape else with_plain_tails(stage, gap)

    def multipliers(self, stage: Stage, clock: Clock) -> Multipliers:
        return central_multipliers(
            Region.root(self.partitions), stage.problem.equalities, stage.relaxed, clock
        )

    def carried(self, stage: Stage, task: Task) -> Proof:
        """The stage's proof; or only its root's multipliers, if later scenarios tell its twins apart."""
        proof = stage.proof
        columns = (
            task.measures.columns(np.array(group), np.array(task.measures_in_use)) for group in proof.twins
        )
        if task is self.task or all((twins == twins[:, :1]).all() for twins in columns):
            return proof
        return stage.relaxed.bound.proof

    def _partitions(self, described: StrategySpace) -> Partitions:
        task = self.task
        shared = (self.measures, self.positions, self.outcomes)
        match described:
            case Free():
                return FreePartitions(*shared)
            case Ordered(order):
                return OrderedPartitions(*shared, order)
            case Shaped(AtMostCuts() as cuts, within):
                return replace(
                    self._partitions(within), shape=Cuts(cuts, task.order, self.outcomes, task.otherwise)
                )
            case Shaped(Form() as form, within):
                return replace(self._partitions(within), shape=Forms(task, form))
            case Shaped(_, within):
                planes = planes_of(task)
                return replace(self._partitions(within), shape=Runs(planes, task) if planes else Cones(task))
            case unknown:
                assert_never(unknown)


def _capping(program: Program, after: Stage) -> Duals:
    return program.capping(after.program, after.relaxed.bound.duals)
