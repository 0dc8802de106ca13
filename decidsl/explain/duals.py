"""What the multipliers say: the Bayesian task that they make, the prices, and the worst cases."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import count

from decidsl.base import numerals
from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.explain.rough import has_rough_observations
from decidsl.model.answer import Answer, Multipliers
from decidsl.model.axes import Case
from decidsl.model.expression import (
    ONE,
    ZERO,
    Expression,
    Formula,
    Maximum,
    combine,
    extent,
    maxima_within,
    value_of,
)
from decidsl.model.ranges import BESIDE
from decidsl.model.task import Limit, Task


@frozen(eq=False)
class LeastFavourable:
    """The weights on a maximum's pieces that the best randomized strategy does worst against."""

    maximum: Maximum
    weights: Mapping[int, Fraction]  # by piece; they sum to 1


@frozen
class LinePrice:
    """The shadow price of a limit as it was written."""

    limits: tuple[int, ...]  # its cases
    price: Fraction | None


def bayesian_costs(task: Task, answer: Answer) -> Iterator[Expression]:
    """For each objective in turn, the linear cost that its best randomized strategy minimizes."""
    if has_rough_observations(task):
        return
    stages = [answer.relaxation.multipliers if answer.relaxation else None]
    stages += [proof.tree.multipliers for proof in answer.proofs[1:]]
    levels = [answer.relaxation.cost if answer.relaxation else None]
    levels += [proof.bound for proof in answer.proofs[1:]]
    costs = [each.linear_cost(level or ZERO) for each, level in zip(task.objectives, levels, strict=False)]
    likelihoods = set(task.likelihoods_in_use)
    for cost, multipliers in zip(costs, stages, strict=False):
        if multipliers and multipliers.objective:
            whole = _lagrangian(cost, task.excesses + costs, multipliers)
            # A rule is stated in likelihoods. Where the other measures matter, it has its exceptions.
            yield replace(whole, weights={m: row for m, row in whole.weights.items() if m in likelihoods})


def prices(task: Task, answer: Answer) -> tuple[Fraction | None, ...]:
    """The shadow price of each limit: the most that the randomized optimum gains for each unit that it alone
    is loosened. An `=` limit is taken as raised, so its price may be negative.

    A limit on a ratio is multiplied out, so a unit of its bound is worth the denominator at the optimum. That
    holds for small changes only. There is no price for a ratio as the objective or over a range, where the
    multiplier is arbitrary (a limit with no budget), or where the bound is not the spec's.
    """
    found: list[Fraction | None] = [None] * len(task.limits)
    is_least = most_gain(task, answer) == 0  # then the multipliers 0 prove it too
    for position, limit, multipliers in _multipliers(task, answer):
        price = ZERO if is_least else multipliers[0] - sum(multipliers[1:])
        arbitrary = any(
            y and extent(excess)[0] >= 0 for y, excess in zip(multipliers, limit.excesses, strict=True)
        )
        if (
            arbitrary
            or limit.is_never
            or limit.stated is not None
            or (task.objectives[0].ratio and any(multipliers))
        ):
            continue
        if not (limit.is_multiplied_out and price):
            found[position] = price
        elif isinstance(ratio := limit.quantity.expression.sole_part, Formula) and answer.relaxation:
            denominator = value_of(ratio.pieces[1], answer.relaxation.strategy.rates(task.measures))
            found[position] = price * denominator if denominator else None
    return tuple(found)


def line_prices(task: Task, by_limit: Sequence[Fraction | None]) -> list[LinePrice]:
    """Editing the bound of a `for all` line moves all its cases, so their shadow prices add up."""
    lines: dict[tuple[Span, Span], list[int]] = {}
    for position, limit in enumerate(task.limits):
        if not limit.is_never:
            lines.setdefault((limit.quantity.span, limit.bound_span), []).append(position)
    found = []
    for positions in lines.values():
        known = [price for position in positions if (price := by_limit[position]) is not None]
        # Over a set, `=` is two limits, and no edit loosens both.
        is_priced = len(known) == len(positions) and len({task.limits[p].operator for p in positions}) == 1
        found.append(LinePrice(tuple(positions), sum(known, ZERO) if is_priced else None))
    return found


def binding_limits(task: Task, answer: Answer) -> tuple[int, ...]:
    """The limits that leave no room to spare in any best randomized strategy."""
    return tuple(position for position, _, multipliers in _multipliers(task, answer) if any(multipliers))


def least_favourable(task: Task, answer: Answer) -> tuple[LeastFavourable, ...]:
    """The worst cases over hidden axes that the first objective's optimum rests on."""
    relaxation = answer.relaxation
    if not relaxation or not relaxation.settled or relaxation.cost == extent(task.objectives[0].cost)[0]:
        return ()  # against a flawless strategy, no case is worse than another
    return tuple(
        LeastFavourable(maximum, weights)
        for maximum, weights in relaxation.multipliers.maxima.items()
        if maximum.over & {"states", "interventions"}
    )


def touched(task: Task, answer: Answer) -> Case | None:
    """A value inside a range where a limit binds from both sides, as an unbiased test's does.

    The multipliers then stand in for a derivative: they are huge, and on values a hair from that one.
    """
    for worst in least_favourable(task, answer):
        if (covered := worst.maximum.range) and len(covered.axes) == 1:
            values = sorted({value for value, _ in covered.values})
            for value in (covered.values[piece][0] for piece in worst.weights):
                near = [other for other in values if abs(other - value) <= BESIDE * (values[-1] - values[0])]
                if len(near) > 1:
                    return ((covered.axes[0], numerals.exact(min(near, key=lambda v: v.denominator))),)
    return None


def _multipliers(task: Task, answer: Answer) -> Iterator[tuple[int, Limit, list[Fraction]]]:
    """Each limit with the multipliers of its excesses, if they are known to be optimal."""
    if answer.relaxation and answer.relaxation.settled and answer.strategy:
        known = answer.relaxation.multipliers.limits
        places = count()
        for position, limit in enumerate(task.limits):
            yield position, limit, [known.get(next(places), ZERO) for _ in limit.excesses]


def _lagrangian(cost: Expression, excesses: Sequence[Expression], multipliers: Multipliers) -> Expression:
    terms: list[tuple[Fraction, Expression]] = []
    owed: dict[Maximum, Fraction] = {}

    def add(factor: Fraction, term: Expression) -> None:
        terms.append((factor, Expression(ZERO, term.weights)))
        for maximum, coefficient in term.maxima:
            owed[maximum] = owed.get(maximum, ZERO) + factor * coefficient

    add(ONE, cost)
    for position, multiplier in multipliers.limits.items():
        add(multiplier, excesses[position])
    for maximum in maxima_within([cost, *excesses]):
        for piece, weight in multipliers.maxima.get(maximum, {}).items():
            add(owed.get(maximum, ZERO) * weight, maximum.pieces[piece])
    return combine(terms)


def most_gain(task: Task, answer: Answer) -> Fraction | None:
    """The most that loosening limits could gain: the randomized optimum less the cost's least value."""
    first = task.objectives[0]
    if not first.ratio and answer.rates and value_of(first.cost, answer.rates) == extent(first.cost)[0]:
        return ZERO
    if answer.relaxation is None or first.ratio or task.uncertain:
        return None
    return answer.relaxation.cost - extent(first.cost)[0]
