"""Makes the limits `with confidence` hold on new cases. docs/confidence-theory.md has the argument."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from decidsl.base.diagnostics import error
from decidsl.base.frozen import frozen
from decidsl.model.answer import Answer
from decidsl.model.expression import value_of
from decidsl.model.promise import AllCases, Allowance, HeldOut, Margin, Passed, Promise
from decidsl.model.spaces import OfCuts
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.reductions.confidence.binomial import rules_out
from decidsl.solve.reductions.confidence.claims import Claim, between, claims_of, risk_of, tightened
from decidsl.solve.reductions.confidence.cutoffs import allowed_errors, families_of, flagging_trend, margin_of
from decidsl.solve.reductions.confidence.holdout import (
    held_out_tests,
    ladder,
    largest_p_value,
    passes,
    rule_strategy,
    without_held_out_cuts,
)
from decidsl.solve.reductions.confidence.precision import passed_cut_offs
from decidsl.solve.reductions.confidence.simpler import Direction, along, directions_within, with_order
from decidsl.solve.reductions.confidence.split import Split, keyed_split

Solve = Callable[[Task], Answer]


@frozen(eq=False)
class Training:
    """The same task on the cases that a split does not hold out."""

    task: Task
    split: Split


def split_for(task: Task, seed: int) -> Split | None:
    """The cases to hold out. None if the method needs none, or if there are too few for any promise."""
    claims = claims_of(task)
    if on_all_cases(task):
        return None
    check_held_out(claims)
    singles = (claim for claim in claims if claim.is_single)
    are_enough = all(rules_out(c.rate, 0, c.cases, c.level(held_out_risk(task))) for c in singles)
    return keyed_split(task.provenance, seed) if are_enough else None


def solve_with_confidence(
    task: Task, training: Training | None, solve: Solve, seed: int
) -> tuple[Task, Answer]:
    """The task that was really solved, and its answer with the promise. `training` is for `split_for`."""
    risk = risk_of(claims_of(task))
    if method := on_all_cases(task):
        return _by_all_cases(task, Promise(risk, method, "made"), method, solve)
    # Each family has its own share of the risk, so any of their rules may be picked.
    found = []
    for direction in simpler_directions(task):
        simple, method = simpler_task(task, direction)
        found.append(_by_all_cases(simple, Promise(risk, method, "made"), method, solve))
    if training:
        richer = _by_holdout(training.task, risk, held_out_risk(task), solve, training.split)
    else:
        too_few = Promise(risk, HeldOut(seed, held_out_risk(task)), "too few")
        richer = task, Answer("infeasible", promise=too_few)
    return min((each for each in (*found, richer) if each[1].rates is not None), key=_costs, default=richer)


def on_all_cases(task: Task, risk: Fraction | None = None) -> AllCases | None:
    """The bounds, if every limit is about cut-offs on one line. That rests on the task's form alone."""
    claims = claims_of(task)
    if (families := _families(task)) is None:
        return None
    each = (risk or risk_of(claims)) / families

    def allowed(claim: Claim) -> Allowance:
        if trend := flagging_trend(task, claim):
            return passed_cut_offs(task, claim, trend, each)
        return allowed_errors(claim, each) if claim.is_single else margin_of(task, claim, each)

    return AllCases(families, each, tuple(map(allowed, claims)), task.randomized)


def simpler_directions(task: Task) -> list[Direction]:
    """For a task that holds cases out: the families of cut-offs on one observation that are tried too."""
    return [each for each in directions_within(task) if _families(with_order(task, each))]


def simpler_task(task: Task, direction: Direction) -> tuple[Task, AllCases]:
    """The task on cut-offs in one direction, with its method. All such families share half of the risk."""
    simple = along(task, direction)
    method = on_all_cases(simple, risk_of(claims_of(task)) / (2 * len(simpler_directions(task))))
    assert method
    return simple, replace(method, instead=direction)


def held_out_risk(task: Task) -> Fraction:
    return risk_of(claims_of(task)) / (2 if simpler_directions(task) else 1)


def allowed_rates(claims: Sequence[Claim], method: AllCases) -> list[Fraction]:
    def rate(claim: Claim, allowance: Allowance) -> Fraction:
        if isinstance(allowance, int):
            return Fraction(allowance, claim.cases)
        # A precision keeps its bound, as `within_bounds` limits its cut-off instead.
        return claim.rate - allowance.size if isinstance(allowance, Margin) else claim.rate

    return list(map(rate, claims, method.allowed))


def within_bounds(task: Task, method: AllCases) -> Task:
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


def _families(task: Task) -> int | None:
    counts = [families_of(task, claim) for claim in claims_of(task)]
    # Randomizing is given up, since the bounds do not cover a mix of two cut-offs. An `=` limit needs it.
    if not all(counts) or any(limit.operator == "=" for limit in task.limits):
        return None
    return sum(filter(None, counts))


def _costs(solved: tuple[Task, Answer]) -> list[Fraction]:
    task, answer = solved
    assert answer.rates is not None
    return [value_of(objective.cost, answer.rates) for objective in task.objectives]


def _by_all_cases(task: Task, promise: Promise, method: AllCases, solve: Solve) -> tuple[Task, Answer]:
    if not method.reachable:
        few = -1 in method.allowed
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


def _by_holdout(
    task: Task, risk: Fraction, level: Fraction, solve: Solve, split: Split
) -> tuple[Task, Answer]:
    """Tests ever looser rules on the held-out cases, and returns the last before the first failure."""
    claims = claims_of(task)
    statuses = set[str]()

    def solved() -> Iterator[tuple[Task, Answer, Strategy]]:
        for rates in ladder(claims):
            answer = solve(strict := tightened(task, claims, rates))
            statuses.add(answer.status)
            if answer.strategy is not None:
                # A scan of cuts puts none at a value that only held-out cases have.
                trained = (
                    answer.strategy
                    if isinstance(task.shape, OfCuts)
                    else without_held_out_cuts(task, answer.strategy)
                )
                yield strict, replace(answer, strategy=trained), rule_strategy(task, trained, answer.form)

    candidates: Iterable[tuple[Task, Answer, Strategy]] = solved()
    if any(claim.limit.is_ratio for claim in claims):
        # The strictest candidates make the decision too seldom to pass.
        candidates = list(candidates)
        p_values = [largest_p_value(claims, strategy, split) for _, _, strategy in candidates]
        candidates = candidates[p_values.index(min(p_values)) :] if p_values else []
    last = None
    for count, (strict, answer, strategy) in enumerate(candidates, 1):
        tests = held_out_tests(claims, strategy, split, level)
        if not all(passes(claim, test, level) for claim, test in zip(claims, tests, strict=True)):
            failed = Promise(risk, HeldOut(split.seed, level, tests), "failed")
            return last or (task, Answer("infeasible", promise=failed))
        promise = Promise(risk, HeldOut(split.seed, level, tests, count), "made")
        last = strict, replace(answer, promise=promise)
    untested = HeldOut(split.seed, level)
    if "unknown" in statuses:
        return last or (task, Answer("unknown", promise=Promise(risk, untested, "no time")))
    return last or (task, Answer("infeasible", promise=Promise(risk, untested, "infeasible")))
