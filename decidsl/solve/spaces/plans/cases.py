"""The cases of a plan whose sizes are picked, each with the bound that one set of multipliers gives it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.model import plan_size
from decidsl.model.answer import Batch, Branch, Multipliers
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Plans, Repeat
from decidsl.model.rationals import Floats
from decidsl.solve.linear.program import Program
from decidsl.solve.spaces.base import Member
from decidsl.solve.spaces.plans.generation import STIFF_PENALTY, Candidate, Estimate, FloatProgram
from decidsl.solve.spaces.plans.induction import ScaledChances
from decidsl.solve.spaces.plans.size_pricing import CaseCosts, SizePricing
from decidsl.solve.spaces.plans.space import PlanSpace


@frozen(eq=False)
class Cases:
    """The cases and their bounds under `duals`. If those leave the cost out, they refute every case."""

    pricing: SizePricing
    floats: FloatProgram
    duals: Floats
    mixed: Sequence[Candidate]  # at the randomized optimum over all cases
    holding: Callable[[Plans], PlanSpace]

    @staticmethod
    def bounded(
        pricing: SizePricing, program: Program, holding: Callable[[Plans], PlanSpace], clock: Clock
    ) -> "Cases":
        stopping = ScaledChances(PathLikelihoods(replace(pricing.lattice.plans, held=()), pricing.measures))
        floats = FloatProgram(program, stopping, pricing.error)
        found = floats.generate(pricing, Estimate(floats.cost_alone), [], clock)
        duals, mixed = found.duals, found.mixed
        if mixed and not mixed.broken:  # the rounds go to HiGHS directly, and the last through cvxpy
            last = floats.master(mixed.candidates, mixed, STIFF_PENALTY, clock)
            if last and floats.price(last.duals, pricing)[1] >= found.bound:
                duals, mixed = last.duals, last
        return Cases(pricing, floats, duals, mixed.used if mixed else [], holding)

    @property
    def plans(self) -> Plans:
        return self.pricing.lattice.plans

    @cached_property
    def priced(self) -> CaseCosts:
        return self.pricing.bounded(self.floats.losses(self.duals), self.floats.banned)

    @cached_property
    def bounds(self) -> Floats:
        """A bound on the cost's activity in each case."""
        return self.floats.bounds(self.duals, self.priced.costs)

    @property
    def rising(self) -> list[int]:
        """The cases that are not refuted, the least bound first."""
        return self.bounds.argsort(kind="stable").tolist() if self.duals[0] else []

    @cached_property
    def multipliers(self) -> Multipliers:
        return self.floats.multipliers(self.duals)

    def space(self, case: int) -> PlanSpace:
        """The space of all the plans in one case."""
        return self.holding(self.pricing.plans_of(self.priced, case, self.plans.counts.most))

    def points(self, case: int) -> int:
        """About how many points the case has; 0 for fixed batches, which have few."""
        form = self.plans.form
        first = int(self.priced.table.totals[case, 0])
        assert isinstance(form, Repeat)
        later = plan_size.of_tree(self.plans.lengths(form.axes), form.most - first, form.batches - 1)
        return later.points * int(self.plans.counts.widths[first]) * self.plans.remembers

    def case_of(self, member: Member) -> int:
        """The case of a member with fixed batches."""
        assert isinstance(member.space, PlanSpace) and member.space.plans.held
        totals = np.cumsum([sizes[0] for _, sizes in member.space.plans.held])
        return int((self.priced.table.totals == totals).all(axis=1).argmax())

    def tree(self, solved: Mapping[int, Branch]) -> Branch:
        """A proof tree that splits the sizes until each solved case stands alone.

        The last batch comes first, as the cases that end alike share an induction.
        """
        totals, plans = self.priced.table.totals, self.plans
        pending = [(root := Branch(), np.arange(len(totals)), np.array(sorted(solved), dtype=int))]
        if len(totals) == 1 and solved:
            return solved[0]
        while pending:
            branch, cases, solved_cases = pending.pop()
            branch.multipliers = self.multipliers
            least = self.bounds[cases].min()
            branch.bound = (
                Fraction(least) + self.floats.floor if self.duals[0] and np.isfinite(least) else None
            )
            if not len(solved_cases):
                continue
            batch = int(np.flatnonzero(np.ptp(totals[cases], axis=0))[-1])
            sizes, solved_sizes = totals[cases, batch], totals[solved_cases, batch]
            level = int(np.sort(solved_sizes)[len(solved_cases) // 2])
            level = level if level > sizes.min() else int(sizes[sizes > level].min())
            branch.split = (
                (Batch(batch + 1), level)
                if plans.is_fixed
                else (plans.first_seen, plans.decisions + level - 1)
            )
            for is_above in (False, True):
                side, solved_side = (
                    cases[(sizes >= level) == is_above],
                    solved_cases[(solved_sizes >= level) == is_above],
                )
                if len(side) == len(solved_side) == 1:
                    branch.children += (solved[int(side[0])],)
                else:
                    branch.children += (Branch(),)
                    pending.append((branch.children[-1], side, solved_side))
        return root
