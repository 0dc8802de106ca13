"""The exact task that a spec states."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.model import bayes, plan_lattice
from decidsl.model.axes import Axis, Case, case_text
from decidsl.model.continuous import Continuous
from decidsl.model.expression import (
    Expression,
    Formula,
    Maximum,
    Rates,
    combine,
    evaluate,
    sets_within,
    substituted,
    terms_within,
    value_of,
    worst_in_ranges,
)
from decidsl.model.measures import Measures
from decidsl.model.order import Order
from decidsl.model.plans import Plans
from decidsl.model.provenance import Provenance
from decidsl.model.rationals import Indices, Integers, Mask
from decidsl.model.sets import Sets
from decidsl.model.spaces import Free, Ordered, Shape, Shaped, StrategySpace


@frozen(eq=False)
class Proportion:
    """A mean over counted cases, of an event or of a value from 0 to 1. Each row is a group of like cases."""

    points: Indices
    cases: Integers
    held_out: Integers  # how many of them are kept back for testing
    event: Integers  # by row and decision: a mask, or a value in multiples of 1 / `unit`
    condition: Mask
    across: frozenset[str]  # the axes on which its cases may differ
    flagged: Mask | None = None  # by decision, if that enters only as the condition, as in a precision
    prevalence: Fraction | None = None  # of the event, if the spec states it; then this is no plain share
    unit: int = 1
    # From each decision to the next, in how many directions the value of any possible case may change.
    changes: tuple[int, ...] = ()


@frozen(eq=False)
class SampleMeans:
    """A quantity in terms of means over counted cases. In `term`, mean i stands as rate 1 of measure i."""

    term: Expression
    means: tuple[Proportion, ...]


@frozen(eq=False)
class Quantity:
    """A named quantity of the strategy: an objective, a limit's left side, or a report."""

    name: str
    at: Case
    expression: Expression
    span: Span
    proportion: Proportion | None = None
    sample_means: SampleMeans | None = None  # for a limit with confidence, or on new cases
    over: tuple[str, ...] = ()  # the sets of distributions whose worst case it is, by `for all`
    lacks: str | None = None  # if new cases leave it undefined: the labels that none of them has

    @property
    def title(self) -> str:
        return f"{self.name} for {case_text(self.at)}" if self.at else self.name

    def reading(self, rates: Rates) -> "Reading":
        """Its value at these rates, and where that lies if it is one worst case over a range."""
        value = evaluate(self.expression, rates)
        maxima = [maximum for maximum, _ in self.expression.maxima]
        if len(maxima) != 1 or not maxima[0].range or not (worst := worst_in_ranges(rates).get(maxima[0])):
            return Reading(value)
        at = maxima[0].range.case_at(worst.curve.piece, worst.point)
        return Reading(value if maxima[0].range.level is None else worst.quotient, at, worst.at_jump)


@frozen
class Reading:
    value: Fraction | None
    worst_at: Case = ()
    at_jump: bool = False


@frozen(eq=False)
class Ratio:
    """top / bottom, both linear."""

    top: Expression
    bottom: Expression
    conditional: bool = False  # a mean given a condition, whose top is 0 wherever its bottom is

    def beyond(self, level: Fraction) -> Expression:
        """Has the sign of the ratio less the level, where the bottom is above 0."""
        return self.top - self.bottom * level


@frozen(eq=False)
class Objective:
    quantity: Quantity
    sign: int  # 1 to minimize, -1 to maximize

    @cached_property
    def cost(self) -> Expression:
        return self.quantity.expression * self.sign

    @cached_property
    def ratio(self) -> Ratio | None:
        """The objective as one ratio, if it is one. In `1 - 2 * A / B`, the constants join the top."""
        whole = self.quantity.expression
        if whole.weights or len(whole.parts) != 1:
            return None
        [(part, factor)] = whole.parts.items()
        if not isinstance(part, Formula) or part.operator not in "/|" or any(p.parts for p in part.pieces):
            return None
        top, bottom = part.pieces
        return Ratio(combine([(factor, top), (whole.constant, bottom)]), bottom, part.operator == "|")

    def linear_cost(self, level: Fraction) -> Expression:
        """A cost with no quotient that has the same optima, given that the least cost is `level`."""
        return self.ratio.beyond(self.sign * level) * self.sign if self.ratio else self.cost


@frozen(eq=False)
class Limit:
    """quantity <=, >= or = bound. A side that is a constant is always the bound."""

    quantity: Quantity
    operator: str
    bound: Expression
    bound_span: Span
    confidence: Fraction | None = None
    stated: Fraction | None = None  # the spec's own bound, where confidence has tightened it
    is_never: bool = False  # for `never` and `always`, whose bound of 0 cannot be relaxed

    @property
    def signs(self) -> tuple[int, ...]:
        return {"<=": (1,), ">=": (-1,), "=": (1, -1)}[self.operator]

    @property
    def is_ratio(self) -> bool:
        return isinstance(self.quantity.expression.sole_part, Formula)

    @property
    def is_multiplied_out(self) -> bool:
        """Whether its excess has a denominator as a factor: a ratio, or the worst of one over a range."""
        ranges = (maximum.range for maximum, _ in self.quantity.expression.maxima if maximum.range)
        return self.is_ratio or any(each.level is not None for each in ranges)

    @cached_property
    def excesses(self) -> tuple[Expression, ...]:
        """The limit holds when each of these is at most 0. A ratio is multiplied out."""
        ratio = self.quantity.expression.sole_part
        if isinstance(ratio, Formula):
            excess = ratio.pieces[0] - ratio.pieces[1] * self.bound.constant
        elif self.bound.is_constant:
            excess = self.quantity.expression + -self.bound.constant
        else:
            excess = self.quantity.expression - self.bound
        return tuple(excess * sign for sign in self.signs)

    def is_kept(self, rates: Rates) -> bool:
        return all(value_of(excess, rates) <= 0 for excess in self.excesses)


@frozen(eq=False)
class Task:
    observations: tuple[Axis, ...]
    decisions: Axis
    measures: Measures
    objectives: tuple[Objective, ...]
    limits: tuple[Limit, ...]
    reports: tuple[Quantity, ...]
    order: Order
    randomized: bool
    otherwise: int | None
    possible: Mask  # the points that some state and intervention can produce
    provenance: Provenance
    shape: Shape | None = None  # never if randomized
    continuous: Continuous | None = None
    plans: Plans | None = None  # then a strategy is a `Plan`, and rates are by outcome
    sets: Sets | None = None  # if the decisions are sets that are not listed; see `membership.py`

    @cached_property
    def space(self) -> StrategySpace:
        within = Ordered(self.order) if self.order else Free()
        return Shaped(self.shape, within) if self.shape else within

    @property
    def points(self) -> int:
        """How many points a strategy acts at."""
        return self.plans.size.points if self.plans else self.measures.points

    @property
    def outcomes(self) -> int:
        """How many rates a measure has: one for each decision, and in a plan each number of draws."""
        return self.plans.outcomes if self.plans else len(self.decisions)

    def least(self, expression: Expression) -> Fraction:
        """A linear expression's least value with no limit, order or shape; or a bound on that."""
        if self.continuous:  # finer edges could do better than the task's, but no weight is negative
            return expression.constant
        if self.plans:
            return plan_lattice.least_cost(self.plans, self.measures.each, expression)
        return bayes.least_cost(self.measures, expression)

    @property
    def goal_quantities(self) -> list[Quantity]:
        return [*(each.quantity for each in self.objectives), *(each.quantity for each in self.limits)]

    @property
    def excesses(self) -> list[Expression]:
        return [excess for limit in self.limits for excess in limit.excesses]

    @cached_property
    def uncertain(self) -> list[Maximum]:
        """The worst cases over uncertainty sets. With any, the task stands at a few listed scenarios."""
        quantities = (*(each.quantity for each in self.objectives), *self.reports)
        return sets_within([*(quantity.expression for quantity in quantities), *self.excesses])

    @cached_property
    def ranged(self) -> list[Maximum]:
        """The worst cases over continuous axes."""
        return [maximum for maximum in self.uncertain if maximum.range]

    @cached_property
    def rough(self) -> list[Maximum]:
        """The worst cases over sets of distributions."""
        return [maximum for maximum in self.uncertain if maximum.around]

    def with_scenarios(self, measures: Measures, latest: Mapping[Maximum, Maximum]) -> "Task":
        """The task with more pieces in these maxima, and with the measures that those rest on."""
        return self.mapped(measures, lambda expression: substituted(expression, latest))

    def mapped(self, measures: Measures, function: Callable[[Expression], Expression]) -> "Task":
        """With these measures, and the function applied to every expression."""

        def quantity(old: Quantity) -> Quantity:
            expression = function(old.expression)
            return old if expression is old.expression else replace(old, expression=expression)

        def limit(old: Limit) -> Limit:
            left = quantity(old.quantity)
            right = function(old.bound)
            return (
                old
                if left is old.quantity and right is old.bound
                else replace(old, quantity=left, bound=right)
            )

        return replace(
            self,
            measures=measures,
            objectives=tuple(replace(old, quantity=quantity(old.quantity)) for old in self.objectives),
            limits=tuple(map(limit, self.limits)),
            reports=tuple(map(quantity, self.reports)),
        )

    @cached_property
    def measures_shown(self) -> list[int]:
        """The distributions p(x | labels), but for values of a range that the spec does not name."""
        named = {axis.name: axis.named for axis in self.provenance.axes if axis.ranges}
        return [
            m
            for m, measure in enumerate(self.measures.each)
            if measure.weighting is None
            and not (measure.is_scenario or measure.is_stateless)
            and all(label in named.get(axis, [label]) for axis, label in measure.given)
        ]

    @cached_property
    def likelihoods_in_use(self) -> list[int]:
        """The measures in use that stand for some state; failing those, all that are in use."""
        return [
            m for m in self.measures_in_use if not self.measures.each[m].is_stateless
        ] or self.measures_in_use

    @cached_property
    def measures_in_use(self) -> list[int]:
        """The measures that the objectives and limits rest on. The others are only shown.

        At a point of a sweep the goal may rest on none, and then the first stands in.
        """
        terms = terms_within([objective.cost for objective in self.objectives] + self.excesses)
        return sorted({measure for term in terms for measure in term.weights}) or [0]
