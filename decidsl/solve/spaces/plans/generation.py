"""Column generation in floats. HiGHS solves the master problem, and backward induction prices."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base.clock import Clock
from decidsl.base.frozen import frozen
from decidsl.base.numerals import to_float
from decidsl.model.answer import Multipliers
from decidsl.model.plan_likelihoods import PathLikelihoods
from decidsl.model.plans import Plans
from decidsl.model.rationals import Floats, Indices, Mask
from decidsl.solve.formulation import formulate, mixture_of, restricted_terms
from decidsl.solve.linear import highs
from decidsl.solve.linear.matrices import coefficients
from decidsl.solve.linear.program import Duals, Program
from decidsl.solve.spaces.plans.induction import BANNED, Cheapest, Induction, Pricing, ScaledChances

CLOSE = 1e-11  # of the cost; HiGHS's tolerances allow a master problem no more
STIFF_PENALTY = 1 / CLOSE / 100  # for a last master problem, whose limits are known to be kept
_LARGEST = 1e9  # of a scaled coefficient; a plan that is so far out can only have a negligible share
_PENALTIES = 1e3, 1e6, 1e9  # for breaking the limits by their own size, in units of the cost
_KEPT = 1e-10  # HiGHS's tolerance: a limit that is broken by less counts as kept
_RARE = 2**24  # floats cannot weigh a limit of 0 against paths that are rarer than one in so many
_DENSE = 100_000  # entries up to which a dense product is the quicker
_ROUNDS = 200, 30  # at most so many, and so many more for each row


@frozen(eq=False)
class Candidate:
    """A deterministic plan. Its activities are the left sides of the rows, without the epigraph variables."""

    plans: Plans
    within: Indices  # the points that `actions` are for; it can reach no others
    actions: Indices
    reached: Indices  # the places among those that have any flow
    flow: Floats
    activities: Floats

    def choice(self, points: int) -> Indices:
        choice = np.zeros(points, dtype=self.actions.dtype)
        choice[self.within] = self.actions
        return choice

    def compact(self) -> "Candidate":
        """The same plan on only the points that have any flow."""
        if len(self.reached) == len(self.within):
            return self
        return Candidate(self.plans, *self.taken, np.arange(len(self.reached)), self.flow, self.activities)

    @cached_property
    def taken(self) -> tuple[Indices, Indices]:
        """The points with any flow, and the actions there."""
        return self.within[self.reached], self.actions[self.reached]


@frozen(eq=False)
class FloatMixture:
    """The master problem's solution.

    `activity` is the cost's, and means nothing while limits are `broken`.
    """

    candidates: Sequence[Candidate]
    shares: Floats
    duals: Floats
    activity: float
    broken: bool

    @cached_property
    def mixture(self) -> list[tuple[float, Candidate]]:
        """The plans in use with their shares, the largest first."""
        return [(self.shares[i], self.candidates[i]) for i in np.argsort(-self.shares) if self.shares[i] > 0]

    @property
    def used(self) -> list[Candidate]:
        return [plan for _, plan in self.mixture]


@frozen(eq=False)
class Estimate:
    """`duals` prove, despite roundings, that the cost's activity is at least `bound`, or else a conflict."""

    duals: Floats
    bound: float = -math.inf
    mixed: FloatMixture | None = None


class FloatProgram:
    """A program's rows in floats. No weight is negative, so an activity has full relative precision."""

    def __init__(self, program: Program, scaled: ScaledChances, error: float = 0) -> None:
        """`error` is that of any pricing besides the induction's."""
        self.program, self.scaled = program, scaled
        weights, uses, owners = coefficients(program)
        self.weights = weights.toarray() if math.prod(weights.shape) <= _DENSE else weights
        self.uses, self._owners = uses.toarray(), owners.toarray()
        self.budgets = program.float_budgets()
        self.limits = slice(1, program.limits.stop)
        self.floor = -program.rows[0].budget  # the cost, at an activity of 0
        self.error = error + scaled.error + 16 * len(program.rows) * float(np.finfo(float).eps)
        self._bans = bans_of(program, scaled.likelihoods)
        self.banned: Mask = np.zeros(program.outcomes, dtype=bool)
        for r in self._bans:
            self.banned |= np.any(
                [np.array(row, dtype=bool) for row in program.rows[r].weights.values()], axis=0
            )
        self._master = highs.MasterLP()

    def candidate(self, choice: Indices, induction: Induction | None = None) -> Candidate:
        induction = induction or self.scaled.whole
        flow = induction.flow(choice)
        reached = np.flatnonzero(flow > 0)
        activities = self.weights @ induction.rates(reached, choice[reached], flow[reached])
        return Candidate(induction.plans, induction.points, choice, reached, flow[reached], activities)

    def losses(self, duals: Floats) -> Floats:
        """The Bayesian losses of these multipliers, by measure and outcome."""
        return np.asarray((duals @ self.weights).reshape(-1, len(self.scaled.chances)).T)

    def price(self, duals: Floats, pricing: Pricing) -> tuple[Cheapest, float]:
        """The cheapest plan, and a safe bound on the cost's activity; without the cost's row, on 0."""
        priced = pricing.cheapest(self.losses(duals), self.banned)
        return priced, float(self.bounds(duals, np.array(priced.cost)))

    def bounds(self, duals: Floats, costs: Floats) -> Floats:
        """The safe bounds on the cost's activity that these least Bayesian costs give."""
        bounds = costs - duals @ self.budgets - self.error * (costs + duals @ abs(self.budgets))
        return np.where(np.isfinite(bounds), bounds, -np.inf)

    def totals(self, activities: Floats) -> Floats:
        """The rows with their maxima added, for activities by row, or by row and plan."""
        totals = activities.copy()
        budgets = self.budgets.reshape(-1, *[1] * (activities.ndim - 1))
        for j, pieces in reversed(list(enumerate(self.program.pieces))):
            piece_rows = slice(pieces.start, pieces.stop)
            totals += np.multiply.outer(
                self.uses[:, j], (totals[piece_rows] - budgets[piece_rows]).max(axis=0)
            )
        return totals

    def activity(self, activities: Floats) -> Floats:
        """The cost's activity for each plan, or infinity if it surely breaks a limit."""
        totals = self.totals(activities)
        kept = (totals[self.limits].T * (1 - self.error) <= self.budgets[self.limits]).T.all(axis=0)
        return np.where(kept, totals[0], np.inf)

    def balanced(self, rough: Floats) -> Floats:
        """As `Program.balanced`, but weight that is lacking goes to a piece that cannot lower the bound."""
        duals = np.maximum(rough, 0)
        for j, pieces in enumerate(self.program.pieces):
            shares = duals[pieces.start : pieces.stop]
            owed = duals @ self.uses[:, j]
            if (given := shares.sum()) > owed:
                shares *= owed / given
            else:
                shares[self.budgets[pieces.start : pieces.stop].argmin()] += owed - given
        return duals

    def exact(self, duals: Floats) -> Duals:
        given = {r: Fraction(y) for r, y in enumerate(duals.tolist()) if y}
        return self.program.balanced(given | {r: y + given.get(r, 0) for r, y in self._bans.items()})

    def multipliers(self, duals: Floats) -> Multipliers:
        """The exact multipliers near these, in the task's own terms."""
        return self.program.multipliers(self.exact(duals))

    def farkas(self, duals: Floats) -> Floats:
        """The multipliers without the cost's, which may then refute the limits."""
        return self.balanced(np.append(0, duals[1:]))

    def floats(self, duals: Duals) -> Floats:
        rows = duals.keys() - self._bans.keys()
        return np.array([to_float(duals[r]) if r in rows else 0 for r in range(len(self.budgets))], float)

    @property
    def cost_alone(self) -> Floats:
        return self.balanced(np.eye(1, len(self.budgets))[0])

    def generate(
        self,
        pricing: Pricing,
        start: Estimate,
        known: Sequence[Candidate],
        clock: Clock,
        enough: Callable[[], float] = lambda: math.inf,
        offer: Callable[[Candidate], None] = lambda _: None,
    ) -> Estimate:
        """Generates columns, from multipliers and some allowed plans, until done or the bound is `enough`."""
        best = replace(start, mixed=None)
        duals = start.duals
        mixed = None
        penalties = list(_PENALTIES)
        candidates = {plan.activities.tobytes(): plan for plan in known}
        for _ in range(_ROUNDS[0] + _ROUNDS[1] * len(duals)):
            priced, bound = self.price(duals, pricing)
            best = Estimate(duals, bound) if bound > best.bound else best
            if best.bound >= enough():
                break
            offer(new := self.candidate(priced.choice, priced.induction))
            spent = mixed is not None and (
                new.activities.tobytes() in candidates
                or priced.cost >= (1 - CLOSE / 10) * min(duals @ plan.activities for plan in mixed.used)
            )
            candidates[new.activities.tobytes()] = new
            if mixed and mixed.broken and (spent or bound > 100 * mixed.activity):
                farkas = self.farkas(duals)
                if self.price(farkas, pricing)[1] > 0:
                    return Estimate(farkas, math.inf, mixed)
                penalties = penalties[int(spent) :]
            if not penalties or (mixed and not mixed.broken and spent) or (mixed and clock.expired):
                break
            if not (solved := self.master(list(candidates.values()), mixed, penalties[0])):
                break
            mixed, duals = solved, solved.duals
        return replace(best, mixed=mixed)

    def master(
        self,
        candidates: Sequence[Candidate],
        before: FloatMixture | None,
        penalty: float,
        clock: Clock | None = None,
    ) -> FloatMixture | None:
        """The best mixture of these plans, scaled by the one before. None if HiGHS gives up.

        With a clock it is solved through cvxpy. The search needs thousands, and goes to HiGHS directly.
        """
        activities = np.array([plan.activities for plan in candidates]).T
        sizes = self._sizes(activities, before)
        units = sizes[[pieces.start for pieces in self.program.pieces]]
        activities, uses, owners, budgets = (
            np.clip(part / sizes[:, None], -_LARGEST, _LARGEST)
            for part in (activities, self.uses * units, self._owners * units, self.budgets[:, None])
        )
        if not all(np.isfinite(part).all() for part in (activities, uses, owners, budgets)):
            return None
        if clock:
            terms = restricted_terms(-budgets[:, 0], uses, owners, len(self.program.limits))
            found = highs.best_vertex(formulate(terms, mixture_of(activities), penalty=penalty), clock)
        else:
            matrix = np.hstack([activities, uses - owners])
            found = self._master.solve(matrix, len(candidates), budgets[1:, 0], self.limits, penalty)
        if not found:
            return None
        duals = self.balanced(np.append(1, found.duals[:-1] * sizes[0] / sizes[1:]))
        activity = float(np.append(activities[0], uses[0]) @ found.solution[:-1] * sizes[0])
        shares = found.solution[: len(candidates)]
        is_broken = bool(found.solution[-1] > _KEPT)
        return (
            FloatMixture(candidates, shares, duals, activity, is_broken) if np.isfinite(duals).all() else None
        )

    def _sizes(self, activities: Floats, before: FloatMixture | None) -> Floats:
        """What each row is divided by, so that tolerances are relative to the solution so far."""
        if before and not before.broken:
            sizes = self.totals(
                np.array([candidate.activities for candidate in before.candidates]).T @ before.shares
            )
        else:
            sizes = self.totals(activities).max(axis=1)
        sizes[self.limits] = abs(self.budgets[self.limits])
        for pieces in self.program.pieces:
            sizes[pieces.start : pieces.stop] = sizes[pieces.start : pieces.stop].max()
        if not sizes.all():
            least = np.where(activities > 0, activities, np.inf).min(axis=1)
            sizes = np.where(sizes > 0, sizes, np.where(least < np.inf, least, 1))
        return sizes


def bans_of(program: Program, likelihoods: PathLikelihoods) -> dict[int, Fraction]:
    """The limits of 0 that rule outcomes out everywhere, as `never` does, each with a multiplier.

    That is so great that any path to those outcomes costs `BANNED`.
    """
    bans = {}
    for r in program.limits:
        row = program.rows[r]
        if not (row.budget or row.uses) and row.weights and likelihoods.are_positive[list(row.weights)].all():
            total = max(likelihoods.totals[m] for m in row.weights)
            least = min(weight for weights in row.weights.values() for weight in weights if weight)
            if total > _RARE:
                bans[r] = Fraction(2 ** math.ceil(Fraction(BANNED) * total / least).bit_length())
    return bans
