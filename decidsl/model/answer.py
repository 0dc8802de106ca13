"""What solving a task gives: a strategy, and the proof of how good it is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from decidsl.base.frozen import frozen
from decidsl.model.expression import Maximum, Rates
from decidsl.model.plan import Plan
from decidsl.model.plans import Seen
from decidsl.model.promise import Promise
from decidsl.model.rationals import Indices
from decidsl.model.strategy import Strategy

Status = Literal["optimal", "feasible", "infeasible", "unknown"]


@frozen(eq=False)
class Multipliers:
    """Turns the task into a Bayesian one, whose least cost bounds every strategy. All are at least 0.

    With `objective` 0, a least cost above 0 shows that no strategy keeps the limits.
    """

    objective: int
    limits: Mapping[int, Fraction]  # by position among the excesses, then the earlier objectives
    maxima: Mapping[Maximum, Mapping[int, Fraction]]  # by piece; each maximum's sum to 1
    flows: Mapping[tuple[int, int, int], Fraction] = field(default_factory=dict)  # by (a, b, level)


class Batch(NamedTuple):
    """In place of a point, for fixed batches: the level is then one of the draws in all after so many."""

    number: int


@dataclass(eq=False)
class Branch:
    """A node of a proof. A split sends the decisions below `level` at `point` to the first child.

    Without a split, one child carries on with the decisions that the multipliers leave open. A node
    without multipliers holds no partition at all. The search grows nodes in place.
    """

    multipliers: Multipliers | None = None
    bound: Fraction | None = None  # what its own multipliers prove of the cost
    split: tuple[int | Seen | Batch, int] | None = None
    children: tuple["Branch", ...] = ()
    scan: bool = False  # the checker tries each plan that the multipliers leave open


@frozen(eq=False)
class Cases:
    """A proof for each of the linear terms whose least is that maximum, for a deterministic strategy."""

    maximum: Maximum
    proofs: tuple["Proof", ...]


@frozen(eq=False)
class Block:
    """A state or a step that a set may hold, and a proof of the least that it adds to the cost."""

    label: int
    limits: tuple[tuple[int, int | None], ...]  # on it alone: an excess, and any piece of its one maximum
    proof: "Proof | None"  # None in a scan


@frozen(eq=False)
class Proof:
    """No allowed strategy costs less than `bound`; with None, there is no allowed strategy."""

    bound: Fraction | None
    tree: Branch
    twins: tuple[tuple[int, ...], ...] = ()  # identical points, whose decisions may be taken as sorted
    scan: bool = False  # the checker finds the bound by a scan of its own, and needs no tree

    cases: Cases | None = None  # if so, they are the proof, and `tree` only has the randomized optimum's
    blocks: tuple[Block, ...] = ()  # if any, they are the proof, for the cost that `tree` weighs

    def within(self, gap: Fraction, cost: Fraction) -> bool:
        return self.bound is not None and cost - self.bound <= gap * abs(cost)


@frozen(eq=False)
class Relaxation:
    """The best randomized strategy for the first objective, and the multipliers that prove it."""

    cost: Fraction
    strategy: Strategy
    multipliers: Multipliers
    settled: bool  # False if time ran out first


@frozen(eq=False)
class Nearest:
    """Limits that can be met: a new bound for each limit that has to give way.

    Where a bound depends on the strategy, this is its new constant term.
    """

    bounds: Mapping[int, Fraction]
    settled: bool  # whether none nearer can be


@frozen(eq=False)
class Conflict:
    """Limits that no strategy keeps together. All are named by position in the task."""

    limits: tuple[int, ...]
    smallest: bool
    needs_order: bool
    weights: Mapping[int, Fraction]  # Σ weight · (quantity - bound) is at least `excess` for every strategy
    excess: Fraction | None  # None where only partitions conflict
    randomized: Nearest | None
    deterministic: Nearest | None


@frozen(eq=False)
class Boxes:
    """The rule for one labelling of the observations that are not cut.

    A cut is a position in `AtMostCuts.axes`, and the rank among that axis's ordered labels of the first
    above it. `decisions` has a dimension for each axis that is cut; `missing` is the last side of each.
    """

    cuts: tuple[tuple[int, int], ...]
    decisions: Indices


@frozen(eq=False)
class Weights:
    """The decision with the least Σ costs[m][d] · p(x | measure m) is made; of several, the first."""

    costs: Mapping[int, tuple[Fraction, ...]]


@frozen(eq=False)
class FormCuts:
    """For each cut-off of a form, how many labels of its axis lie below it."""

    ranks: tuple[int, ...]


# What shows that a partition has its shape, where that is not plain.
ShapeWitness = tuple[Boxes, ...] | FormCuts | Weights


@frozen(eq=False)
class Answer:
    status: Status
    strategy: Strategy | None = None
    rates: Rates | None = None
    proofs: tuple[Proof, ...] = ()  # one for each objective
    relaxation: Relaxation | None = None
    conflict: Conflict | None = None
    promise: Promise | None = None
    form: ShapeWitness | None = None
    claimed: tuple[Fraction | None, ...] = ()  # HiGHS's unproven bound on each cost, if it beats the proof's

    @property
    def plan(self) -> Plan | None:
        return self.strategy if isinstance(self.strategy, Plan) else None
