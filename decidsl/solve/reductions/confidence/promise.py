"""Makes the limits `with confidence` hold on new cases. docs/confidence-theory.md has the argument."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from decidsl.base.diagnostics import error
from decidsl.model.answer import Answer
from decidsl.model.promise import HeldOut, OrderStatistic, Passed, Promise
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.reductions.confidence.binomial import most_errors, rules_out
from decidsl.solve.reductions.confidence.claims import Claim, between, claims_of, risk_of, tightened
from decidsl.solve.reductions.confidence.cutoffs import nested_families, picking_trend
from decidsl.solve.reductions.confidence.holdout import (
    blind,
    doubt,
    held_out_tallies,
    ladder,
    passes,
    rule_strategy,
)
from decidsl.solve.reductions.confidence.precision import passed_cut_offs
from decidsl.solve.reductions.confidence.split import Split, keyed_split

Solve = Callable[[Task], Answer]


@dataclass(frozen=True, eq=False)
class Training:
    """The same task on the cases that a split does not hold out."""

    task: Task
    split: Split


def split_for(task: Task, seed: int) -> Split | None:
    """The cases to hold out. None if the method needs none, or if there are too few for any promise."""
    claims = claims_of(task)
    if order_statistic(task):
        return None
    check_held_out(claims)
    are_enough = all(rules_out(claim.rate, 0, claim.cases, risk_of(claims)) for claim in claims)
    return keyed_split(task.provenance, seed) if are_enough else None


def solve_with_confidence(
    task: Task, training: Training | None, solve: Solve, seed: int
) -> tuple[Task, Answer]:
    """The task that was really solved, and its answer with the promise. `training` is for `split_for`."""
    risk = risk_of(claims_of(task))
    if training:
        return _by_holdout(training.task, risk, solve, training.split)
    if method := order_statistic(task):
        return _by_order_statistic(task, Promise(risk, method, "made"), method, solve)
    return task, Answer("infeasible", promise=Promise(risk, HeldOut(seed), "too few"))


def order_statistic(task: Task) -> OrderStatistic | None:
    """The bounds, if the errors of every limit are nested. That rests on the task's form alone."""
    claims = claims_of(task)
    counts = [nested_families(task, claim) for claim in claims]
    # Randomizing is given up, since a mix of two cut-offs is no order statistic. An `=` limit needs it.
    if not all(counts) or any(limit.operator == "=" for limit in task.limits):
        return None
    families = sum(filter(None, counts))
    risk = risk_of(claims) / families

    def allowed(claim: Claim) -> int | Passed:
        if trend := picking_trend(task, claim):
            return passed_cut_offs(task, claim, trend, risk)
        # At a low confidence, the test alone would allow more than the spec's own bound.
        return min(most_errors(claim.rate, claim.cases, risk), int(claim.rate * claim.cases))

    return OrderStatistic(families, tuple(map(allowed, claims)), task.randomized)


def allowed_rates(claims: Sequence[Claim], method: OrderStatistic) -> list[Fraction]:
    """A precision keeps its bound, as `within_bounds` limits its cut-off instead."""
    pairs = zip(claims, method.allowed, strict=True)
    return [c.rate if isinstance(most, Passed) else Fraction(most, c.cases) for c, most in pairs]


def within_bounds(task: Task, method: OrderStatistic) -> Task:
    """The task whose strategies are the partitions that the method allows."""
    claims = claims_of(task)
    added = []
    for claim, allowance in zip(claims, method.allowed, strict=True):
        if isinstance(allowance, Passed):
            added += between(claim, *allowance.shares)
    strict = tightened(task, claims, allowed_rates(claims, method))
    return replace(strict, limits=(*strict.limits, *added), randomized=False)


def check_held_out(claims: Sequence[Claim]) -> None:
    """Raises for a limit that only the method for cut-offs can promise."""
    for claim in claims:
        if claim.share.prevalence is not None:
            message = (
                "a precision at a stated prevalence can be guaranteed only where all limits are on cut-offs"
            )
            hint = "make the decision `increasing` or `decreasing` in one observation, which has no `missing`"
            raise error(claim.limit.quantity.span, message, hint)


def _by_order_statistic(
    task: Task, promise: Promise, method: OrderStatistic, solve: Solve
) -> tuple[Task, Answer]:
    if not method.reachable:
        few = any(isinstance(most, int) and most < 0 for most in method.allowed)
        return task, Answer("infeasible", promise=replace(promise, outcome="too few" if few else "failed"))
    answer = solve(strict := within_bounds(task, method))
    if answer.status != "infeasible":
        return strict, replace(
            answer, promise=replace(promise, outcome="made" if answer.strategy else "no time")
        )
    hopeless = solve(replace(task, randomized=False)).status == "infeasible"
    return task, Answer(
        "infeasible", promise=replace(promise, outcome="infeasible" if hopeless else "too tight")
    )


def _by_holdout(task: Task, risk: Fraction, solve: Solve, split: Split) -> tuple[Task, Answer]:
    """Fixed-sequence testing: the first failure ends the tests."""
    claims = claims_of(task)
    statuses = set[str]()

    def solved() -> Iterator[tuple[Task, Answer, Strategy]]:
        for rates in ladder(claims):
            answer = solve(strict := tightened(task, claims, rates))
            statuses.add(answer.status)
            if answer.strategy is not None:
                # A scan of cuts puts none at a value that only held-out cases have.
                blinded = answer.strategy if isinstance(answer.form, tuple) else blind(task, answer.strategy)
                yield strict, replace(answer, strategy=blinded), rule_strategy(task, blinded, answer.form)

    candidates: Iterable[tuple[Task, Answer, Strategy]] = solved()
    if any(claim.limit.is_ratio for claim in claims):
        # The strictest candidates make the decision too seldom to pass.
        candidates = list(candidates)
        doubts = [doubt(claims, strategy, split) for _, _, strategy in candidates]
        candidates = candidates[doubts.index(min(doubts)) :] if doubts else []
    last = None
    for count, (strict, answer, strategy) in enumerate(candidates, 1):
        tallies = held_out_tallies(claims, strategy, split)
        if not passes(claims, tallies, risk):
            failed = Promise(risk, HeldOut(split.seed, tallies), "failed")
            return last or (task, Answer("infeasible", promise=failed))
        promise = Promise(risk, HeldOut(split.seed, tallies, count), "made")
        last = strict, replace(answer, promise=promise)
    if "unknown" in statuses:
        return last or (task, Answer("unknown", promise=Promise(risk, HeldOut(split.seed), "no time")))
    return last or (task, Answer("infeasible", promise=Promise(risk, HeldOut(split.seed), "infeasible")))
