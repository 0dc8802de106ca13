"""What the loop minimizes: one piecewise-linear cost, under limits. Every reduction comes down to these."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fractions import Fraction

from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.model.answer import Multipliers
from decidsl.model.expression import ONE, ZERO, Expression, extent, largest
from decidsl.model.task import Task
from decidsl.solve.search.outcome import SearchLimits


@frozen(eq=False)
class Problem:
    """Minimize `cost` while every excess is at most 0."""

    cost: Expression
    excesses: tuple[Expression, ...] = ()
    search: SearchLimits | None = None  # None allows randomized strategies
    equalities: frozenset[Expression] = frozenset()  # the excesses that are the two sides of an `=`
    gap: Fraction = ZERO  # of a randomized optimum whose exact numbers would be too long
    is_provisional: bool = False  # whether more rounds may follow, so that exact numbers are worth less
    tolerance: Fraction = ZERO  # an absolute gap that will do, where the loop only comes near the optimum
    threshold: Fraction | None = None  # if all that is asked is whether the optimum is above this, or below

    @staticmethod
    def of(task: Task, cost: Expression, search: SearchLimits | None) -> "Problem":
        """The problem of minimizing the cost under the task's limits."""
        sides = (excess for limit in task.limits if limit.operator == "=" for excess in limit.excesses)
        return Problem(cost, tuple(task.excesses), search, frozenset(sides))

    def mapped(self, function: Callable[[Expression], Expression]) -> "Problem":
        return replace(self, cost=function(self.cost), excesses=tuple(map(function, self.excesses)))

    def then(self, cap: Fraction, cost: Expression) -> "Problem":
        """The problem of minimizing another cost while this one is at most the cap."""
        return Problem(cost, (*self.excesses, self.cost + -cap), self.search, self.equalities)

    def with_zeros(self, terms: Sequence[Expression]) -> "Problem":
        """The problem in which each of these terms must also be 0."""
        sides = [term * sign for term in terms for sign in (1, -1)]
        return replace(self, excesses=(*self.excesses, *sides), equalities=self.equalities.union(sides))

    def allowance(self, gap: Fraction, cost: Fraction) -> Fraction:
        """How far a strategy with that cost may lie above the bound."""
        return max(gap * abs(cost), self.tolerance)

    @property
    def budgets(self) -> list[Fraction]:
        """For each excess, how much its quantity may use. An `=` limit has nothing to spare."""
        return [ZERO if e in self.equalities else max(ZERO, -extent(e)[0]) for e in self.excesses]

    def tightened(self, margins: Sequence[Fraction]) -> "Problem":
        """The problem in which each limit must be kept with its margin to spare."""
        pairs = zip(self.excesses, margins, strict=True)
        return replace(
            self, excesses=tuple(excess + margin if margin else excess for excess, margin in pairs)
        )


@frozen(eq=False)
class Stretch:
    """The largest of some excesses, each as a share of its budget. It is at most 0 just if they all are."""

    cost: Expression
    scales: Sequence[Fraction]

    @staticmethod
    def of(excesses: Sequence[Expression], at: Span) -> "Stretch":
        budgets = [abs(extent(excess)[0]) for excess in excesses]
        scales = [budget or min(filter(None, budgets), default=ONE) for budget in budgets]
        pieces = [excess * (1 / scale) for excess, scale in zip(excesses, scales, strict=True)]
        return Stretch(largest(pieces, at), scales)

    def weights(self, multipliers: Multipliers) -> dict[int, Fraction]:
        """Multipliers on the excesses themselves, from those that bound the stretch."""
        [(maximum, _)] = self.cost.maxima
        return {place: share / self.scales[place] for place, share in multipliers.maxima[maximum].items()}
