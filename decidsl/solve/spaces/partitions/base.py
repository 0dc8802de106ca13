"""Sets of partitions of X, and their regions. Above all, each prices: it finds its cheapest member."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from fractions import Fraction
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from decidsl.base import numerals
from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model.answer import ShapeWitness
from decidsl.model.bayes import Losses, first
from decidsl.model.measures import FAINT, Measures
from decidsl.model.rationals import Floats, Indices, Integers, Mask
from decidsl.model.strategy import Mixture
from decidsl.model.task import Task
from decidsl.solve.linear.column_generation import Bound, Column, MasterSolution
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.search.outcome import Outcome, SearchLimits

NO_CHANCE = 1e-9  # a smaller chance from HiGHS is within ten of its tolerances of 0
HUGE = 1e300  # near the largest float, but still below a forbidden decision's infinite cost
_SAME_CHANCE = 1e-7  # what those tolerances may add up to along a chain of rows
_ROUNDED_UP = 1 + 1e-12  # covers the roundings of a float comparison


class Shape(ABC):
    """Narrows a space's partitions to a usable form. The space's randomized optimum still bounds them."""

    @abstractmethod
    def best_partition(
        self, root: MasterSolution, known: Sequence[Indices], limits: SearchLimits, clock: Clock
    ) -> Outcome:
        """Searches the partitions that have the shape. `known` are some that it returned before."""

    @abstractmethod
    def finished(self, partition: Indices, with_default: Indices) -> tuple[Indices, ShapeWitness | None]:
        """A partition that it returned, as it is to be used, and what shows that it has the shape."""

    def simple_partitions(self, constants: Iterator[Indices]) -> Iterator[Indices]:
        """Partitions with the shape that need no search."""
        return constants

    def alike(self, program: Program, partition: Indices, clock: Clock) -> Iterator[Indices]:
        """Partitions with the shape that may decide as this one does, though its search missed them."""
        return iter(())


@frozen(eq=False)
class Partitions(ABC):
    """The allowed partitions of X. `positions` renumbers the task's measures as rows of `measures`.

    The abstract methods give the randomized optimum. The others sharpen branch and bound, or replace it.
    """

    measures: Measures
    positions: Mapping[int, int]
    decisions: int
    shape: Shape | None = field(default=None, kw_only=True)

    # Whether each point chooses alone. Sampling, reduced-cost fixing and twins all need that.
    separable: ClassVar[bool] = False
    is_ordered: ClassVar[bool] = False  # whether its members have cut-offs, which single moves shift

    @property
    def outcomes(self) -> int:
        return self.decisions

    @abstractmethod
    def price(self, region: "Region", losses: Losses) -> Column:
        """The cheapest member within a region, exactly."""

    @abstractmethod
    def price_floats(self, costs: Floats, allowed: Mask, known: Indices) -> Indices:
        """About the cheapest member. Costs are infinite where not allowed, and `known` is some member."""

    @abstractmethod
    def nearest(self, choice: Indices, allowed: Mask) -> Indices:
        """A member that keeps to a region's decisions, with few changes from any choice."""

    @abstractmethod
    def with_default(self, mixture: Mixture, task: Task) -> Mixture:
        """Decides impossible observations: `otherwise` as far as the space allows, and never at random."""

    def best_partition(
        self, root: MasterSolution, known: Sequence[Indices], limits: SearchLimits, clock: Clock
    ) -> Outcome | None:
        """Its own search and proof for `root.bound.program`; None leaves that to branch and bound."""
        return self.shape.best_partition(root, known, limits, clock) if self.shape else None

    def skips_relaxation(self, program: Program) -> bool:
        """Whether `best_partition` needs no randomized optimum, and would be done long before one."""
        return False

    def within_label(
        self, axis: int, measures: Measures, positions: Mapping[int, int]
    ) -> "Partitions | None":
        """The space on the points with one label of that axis; None if it links them to the others."""
        return None

    @property
    def groups(self) -> Indices | None:
        """Where X is the cells that occur: each point's group, rising. Nothing in the space links them."""
        return None

    def within_group(self, points: Indices, measures: Measures, positions: Mapping[int, int]) -> "Partitions":
        """The space on one of those groups."""
        return replace(self, measures=measures, positions=positions)

    def propagate(self, region: "Region", allowed: Mask) -> "Region | None":
        """The region with only these decisions, less those that they rule out; None if that is empty."""
        return replace(region, allowed=allowed) if allowed.any(axis=0).all() else None

    def branching_scores(self, points: Indices, above: Floats, below: Floats) -> Floats:
        """How much a split at each point upsets a mixture that has these shares on its two sides."""
        mass = self.mean_mass[points] + FAINT
        return (mass * above) * (mass * below)

    def decompose(self, chances: Floats, support: Mask) -> list[tuple[float, Indices]]:
        """Partitions that mix to HiGHS's chances, the largest share first. `support` may add idle ones."""
        return threshold_partitions(chances, chances > NO_CHANCE, together=_SAME_CHANCE)

    def rounded(self, mixture: Mixture) -> Indices:
        """A member near this mixture of members."""
        return mixture[0][1]

    def first_cells(self) -> Indices | None:
        """For each point a cell, such that the randomized optimum is likely to decide each cell alike."""
        return None

    def single_chain(self, allowed: Mask) -> Indices | None:
        """The points of X in order, if the members that keep to `allowed` are all the cut-offs along them."""
        return None

    def rows(self, cell_of: Indices) -> sparse.csr_array | None:
        """Its rows · chances ≤ 0, with chances by decision and then cell. Points of cell -1 are fixed."""
        return None

    def row_names(self, places: Sequence[str], labels: Sequence[str]) -> list[str]:
        """The names of its `rows`, where each point is a cell."""
        return []

    def row_flows(self, cell_of: Indices) -> Indices | None:
        """Where each cell is one point: the flow (a, b, level) that a row's multiplier is in a proof."""
        return None

    def single_moves(self, choice: Indices, allowed: Mask) -> Mask:
        """The decisions that each point of a member could take, if all others stayed."""
        return allowed & self.separable

    @property
    def prices_in_one_pass(self) -> bool:
        """Whether a dynamic program prices it, so that column generation beats the simplex method."""
        return False

    @cached_property
    def mean_mass(self) -> Floats:
        return np.asarray(self.measures.floats.mean(axis=0))


@frozen(eq=False)
class Settled:
    """Points with one decision left. Regions share these lists with their ancestors."""

    points: Indices
    choice: Indices
    earlier: "Settled | None"


@frozen(eq=False)
class Region:
    """A part of a space. `allowed[d, i]` is for `points[i]`, and so is a choice; the rest are settled."""

    space: Partitions
    points: Indices
    allowed: Mask
    settled_sums: Integers
    settled: Settled | None = None

    @staticmethod
    def root(space: Partitions) -> "Region":
        count = space.measures.points
        sums = np.zeros((len(space.measures), space.decisions), dtype=object)
        return Region(space, np.arange(count), np.ones((space.decisions, count), dtype=bool), sums)

    @property
    def floats(self) -> Floats:
        table = self.space.measures.floats
        return table if self.settled is None else table[:, self.points]

    @property
    def moves(self) -> int:
        """How many ways there are to change one point's decision."""
        return int(self.allowed.sum()) - len(self.points)

    @property
    def actions(self) -> int:
        return self.space.decisions

    def bound(self, program: Program, duals: Duals) -> Bound:
        losses = program.losses(duals)
        return Bound(program, duals, losses, self.space.price(self, losses))

    def settled_rates(self) -> Floats:
        rates: Floats = (self.settled_sums / self.space.measures.totals[:, None]).astype(float)
        return rates

    def sums(self, choice: Indices) -> Integers:
        sums: Integers = self.settled_sums + self.space.measures.sums(
            self.points, choice, self.space.decisions
        )
        return sums

    def partition(self, choice: Indices) -> Indices:
        """A decision for every point of X."""
        partition = np.empty(self.space.measures.points, dtype=np.int32)
        partition[self.points] = choice
        for settled in self.settled_since(None):
            partition[settled.points] = settled.choice
        return partition

    def settled_since(self, ancestor: "Region | None") -> Iterator[Settled]:
        settled = self.settled
        while settled and settled is not (ancestor and ancestor.settled):
            yield settled
            settled = settled.earlier

    def nearest(self, choice: Indices) -> Indices:
        return self.space.nearest(choice, self.allowed)

    def single_moves(self, choice: Indices, allowed: Mask) -> tuple[Indices, Indices]:
        """The new decision and the point of each change at one point that stays in the space."""
        moves = self.space.single_moves(choice, allowed)
        moves[choice, np.arange(len(choice))] = False
        to, points = np.nonzero(moves)
        return to, points

    def price_pointwise(self, losses: Losses) -> Column:
        """Prices as if each point chose alone, which bounds the cost in any space."""
        ties = losses.cheapest(self.points, None if self.allowed.all() else self.allowed)
        choice = first(ties)
        return Column(losses.total(self.sums(choice)), choice, ties)

    def within(self, allowed: Mask) -> "Region | None":
        return self.space.propagate(self, allowed & self.allowed)

    def settling(self, allowed: Mask) -> "Region":
        """The region with these decisions, and without the points that have only one."""
        done = allowed.sum(axis=0, dtype=np.int32) == 1
        if not done.any():
            return Region(self.space, self.points, allowed, self.settled_sums, self.settled)
        settled = Settled(self.points[done], first(allowed[:, done]), self.settled)
        sums = self.settled_sums + self.space.measures.sums(
            settled.points, settled.choice, self.space.decisions
        )
        return Region(self.space, self.points[~done], allowed[:, ~done], sums, settled)

    def fix_by_reduced_cost(self, losses: Losses, room: Fraction) -> Mask:
        """Reduced-cost fixing: drops decisions that surely cost over `room` more than the cheapest."""
        costs = losses.floats(self.points)
        least = np.where(self.allowed, costs, np.inf).min(axis=0)
        most = min(numerals.to_float(room / losses.unit), HUGE) * _ROUNDED_UP
        return np.asarray(self.allowed & (costs - 2 * losses.error(costs) - least <= most))


def threshold_partitions(chances: Floats, support: Mask, together: float) -> list[tuple[float, Indices]]:
    """Threshold rounding: one draw from 0 to 1 picks, at every point, by its cumulative chances.

    Points whose thresholds are within `together` cross over in the same partition.
    """
    choice = first(support)
    to, point = np.nonzero(support & (np.arange(len(support))[:, None] > choice))
    at = np.cumsum(chances[:, point], axis=0)[to - 1, np.arange(len(to))]
    sequence = np.lexsort((to, at))
    apart = np.diff(at[sequence]) > together
    partitions = []
    reached = 0.0
    for moves in np.split(sequence, np.flatnonzero(apart) + 1) if len(to) else []:
        partitions.append((float(at[moves[0]]) - reached, choice))
        reached = float(at[moves[0]])
        choice = choice.copy()
        np.maximum.at(choice, point[moves], to[moves])
    return sorted([*partitions, (1 - reached, choice)], key=lambda pair: -pair[0])
