"""The check itself: the strategy keeps the limits, and each claim's proof leaves no rival."""

from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import Any

from .arithmetic import ONE, ZERO, added
from .errors import expect, require
from .fields import get
from .polynomials import Work
from .ranges import check_listed, check_worst, polynomial_values
from .reading import read_claim, read_steps, read_strategy, read_tables, read_task, read_worst
from .records import (
    FORMAT,
    SIGNS,
    VERSION,
    Checked,
    Objective,
    Otherwise,
    Strategy,
    Tables,
    Task,
    Term,
    combined,
)
from .scans import counting, scanning
from .spaces import space_of
from .spaces.free import Free
from .spaces.plans import Plans, plans_of
from .trees import Rivals, bayesian_bound, check_plan_tree, check_tree, closing, whole_steps


def check(certificate: Any) -> Checked:
    """Returns only if every claim of the certificate is true of its task."""
    expect(isinstance(certificate, dict) and certificate.get("format") == FORMAT, "its `format` is another")
    expect(1 <= get(certificate, "version", int) <= VERSION, f"this checker reads versions up to {VERSION}")
    task = read_task(get(certificate, "task", dict))
    space = space_of(task, tables := read_tables(certificate["task"], task))
    found = get(certificate, "strategy", dict | None)
    strategy = read_steps(found, space) if isinstance(space, Plans) else read_strategy(found, task)
    strategy = strategy and replace(strategy, worst=read_worst(found, task.ranges))
    for j in task.ranges.maxima.keys() - task.ranges.unchecked:
        check_listed(task, tables, j, partial(polynomial_values, task.ranges, Work()))
    claims = list(map(read_claim, get(certificate, "claims", list)))
    expect(len(claims) == (len(task.objectives) if strategy else 1), "each objective needs one claim")
    for given in (objective.given for objective in task.objectives if objective.given):
        require(never_negative(task, tables, given), "an objective's `given` could be negative")
    values = check_strategy(task, tables, space, strategy) if strategy else [None]
    excesses = [limit.excess for limit in task.limits]
    for objective, value, claim, proof in zip(
        task.objectives, values, claims, certificate["claims"], strict=False
    ):
        require(claim.value == value, "a claimed value is not the strategy's")
        cost, ceiling = to_beat(objective, claim.bound)
        check_proof(Rivals(task, tables, space, cost, excesses, ceiling), proof)
        excesses = [*excesses, objective.worse_than(value or ZERO)]  # what later ones may not give up
    return Checked(task, tables, strategy, claims)


def to_beat(objective: Objective, bound: Fraction | None) -> tuple[Term, Fraction | None]:
    """A cost, and what a rival to the bound keeps it below. For a ratio, see "Ratios" in the document."""
    if objective.given is None:
        return objective.cost, None if bound is None else SIGNS[objective.goal] * bound
    return combined([(-1, objective.given)]) if bound is None else objective.worse_than(bound), ZERO


def never_negative(task: Task, tables: Tables, term: Term) -> bool:
    if task.plan:
        return (plans := plans_of(task, tables)).induction(term, plans.root) >= 0
    rivals = Rivals(task, tables, Free(task, tables), term, [], ZERO)
    bayesian = bayesian_bound(rivals, {"objective": 1, "limits": {}, "maxima": {}, "flows": []})
    return bayesian is not None and closing(rivals.space, bayesian.costs, bayesian.room)


def check_strategy(task: Task, tables: Tables, space: Free, strategy: Strategy) -> list[Fraction]:
    """The strategy is allowed and keeps every limit. Returns the values of its objectives."""
    certain = len(strategy.lots) == len(task.decisions) and all(
        len(step) == 1 for step in strategy.steps.values()
    )
    require(certain or task.randomized, "the strategy has lots, but the task asks for a partition")
    space.check_member(strategy)
    if task.otherwise:
        check_otherwise(task.otherwise, tables, space, strategy)
    value = valuation(task, space.rates(strategy), {j: case.bound for j, case in strategy.worst.items()})
    for j in sorted(task.ranges.maxima.keys() - task.ranges.unchecked):
        check_worst(task, space, strategy, j)
    for i, limit in enumerate(task.limits):
        require(value(limit.excess) <= 0, f"the strategy breaks limit {i + 1}")
    divisors = [value(objective.given) if objective.given else ONE for objective in task.objectives]
    require(all(divisors), "an objective divides by zero for the strategy")
    return [value(o.term) / divisor for o, divisor in zip(task.objectives, divisors, strict=True)]


def check_otherwise(otherwise: Otherwise, tables: Tables, space: Free, strategy: Strategy) -> None:
    """Another decision at such a point must be forced on it by a neighbour in the order."""
    never = not any(table[x] for table in tables.values for x in otherwise.points)
    require(never, "`otherwise` is given for an observation that can occur")
    lowest = [min(strategy.lots[choice]) for choice in strategy.choices]
    highest = [max(strategy.lots[choice]) for choice in strategy.choices]
    raised = {b for a, b in space.neighbours() if highest[a] == highest[b]}
    lowered = {a for a, b in space.neighbours() if lowest[a] == lowest[b]}
    for x in otherwise.points:
        above, below = highest[x] > otherwise.decision, lowest[x] < otherwise.decision
        require(
            (x in raised or not above) and (x in lowered or not below), "the strategy ignores `otherwise`"
        )


def valuation(
    task: Task, rates: dict[tuple[int, int], Fraction], worst: dict[int, Fraction]
) -> Callable[[Term], Fraction]:
    largest: list[Fraction] = []

    def value(term: Term) -> Fraction:
        parts = [c * rates.get(cell, 0) for cell, c in term.rates.items()]
        return added([term.constant, *parts, *(c * largest[j] for j, c in term.maxima.items())])

    largest.extend(
        max([*map(value, maximum), *([worst[j]] if j in worst else [])])
        for j, maximum in enumerate(task.maxima)
    )
    return value


def check_proof(rivals: Rivals, proof: Any) -> None:
    """There is no rival."""
    if isinstance(rivals.space, Plans):
        check_plan_tree(rivals, rivals.space, proof)
    elif rivals.task.randomized:
        check_tree(rivals, proof)
    elif proof.get("scan") is True and (sheets := rivals.space.sheets()) and not rivals.task.shape:
        counting(whole_steps(rivals), sheets)
    elif proof.get("scan") is True:
        scanning(whole_steps(rivals))
    else:
        check_tree(whole_steps(rivals), proof)
