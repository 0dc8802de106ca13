"""Makes the limits `with confidence` hold on new cases. docs/confidence.md has the argument."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from fractions import Fraction

from decidsl.confidence import sentences
from decidsl.confidence.binomial import most_faults, rules_out
from decidsl.confidence.claims import Claim, claims_of, risk_of, tightened
from decidsl.confidence.cutoffs import nested_families
from decidsl.confidence.holdout import Tally, blind, doubt, held_out_tallies, ladder
from decidsl.confidence.split import Split, keyed_split
from decidsl.language.compiler import Compiled
from decidsl.model.answer import Answer
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task

Solve = Callable[[Task], Answer]


def solve_with_confidence(compile: Callable[..., Compiled], solve: Solve, seed: int) -> tuple[Task, Answer]:
    """The task that was really solved, and its answer with the promise."""
    task = compile().task
    claims = claims_of(task)
    risk = risk_of(claims)
    if families := _families(task, claims):
        return _by_cutoff(task, claims, risk, families, solve)
    if short := [claim for claim in claims if not rules_out(claim.rate, 0, claim.cases, risk)]:
        return task, _refused(sentences.too_few(short, risk, risk, split=True))
    split = keyed_split(task.provenance, seed)
    return _by_holdout(compile(held_out=split.held_out), risk, solve, split)


def loosest(task: Task) -> Task:
    """The task with the loosest limits that a promise could have been solved at. It needs no solver."""
    claims = claims_of(task)
    families = _families(task, claims)
    return _order_statistics(task, claims, risk_of(claims) / families)[0] if families else task


def _families(task: Task, claims: Sequence[Claim]) -> int:
    """How many families of cut-offs share the risk; 0 unless the faults of every claim are nested."""
    counts = [nested_families(task, claim) for claim in claims]
    return sum(filter(None, counts)) if all(counts) else 0


def _order_statistics(task: Task, claims: Sequence[Claim], risk: Fraction) -> tuple[Task, list[int]]:
    """The task with each limit at the most faults that it may have, and those; -1 where none will do."""
    # At a low confidence, the test alone would allow more than the spec's own bound.
    allowed = [min(most_faults(c.rate, c.cases, risk), int(c.rate * c.cases)) for c in claims]
    return tightened(
        task, claims, [Fraction(k, c.cases) for c, k in zip(claims, allowed, strict=True)]
    ), allowed


def _by_cutoff(
    task: Task, claims: Sequence[Claim], risk: Fraction, families: int, solve: Solve
) -> tuple[Task, Answer]:
    each = risk / families
    strict, allowed = _order_statistics(task, claims, each)
    if short := [claim for claim, most in zip(claims, allowed, strict=True) if most < 0]:
        return task, _refused(sentences.too_few(short, risk, each, split=False))
    answer = solve(strict)
    if answer.strategy is not None:
        return strict, replace(answer, promise=tuple(sentences.by_cutoff(claims, risk, families, allowed)))
    if answer.status == "unknown":
        return strict, replace(answer, promise=(sentences.NO_TIME,))
    if solve(task).status == "infeasible":
        return task, _refused(sentences.infeasible(risk, split=False))
    return task, _refused(sentences.too_tight(claims, risk, each, allowed))


def _by_holdout(training: Compiled, risk: Fraction, solve: Solve, split: Split) -> tuple[Task, Answer]:
    task, claims, statuses = training.task, claims_of(training.task), set[str]()

    def solved() -> Iterator[tuple[Task, Answer, Strategy]]:
        for rates in ladder(claims):
            answer = solve(strict := tightened(task, claims, rates))
            statuses.add(answer.status)
            if answer.strategy is not None:
                yield strict, answer, blind(task, answer.strategy)

    candidates: Iterable[tuple[Task, Answer, Strategy]] = solved()
    if any(claim.limit.is_ratio for claim in claims):
        # The strictest candidates make the decision too seldom to pass, and one failure ends the tests.
        candidates = list(candidates)
        doubts = [doubt(task, claims, strategy, split) for _, _, strategy in candidates]
        candidates = candidates[doubts.index(min(doubts)) :] if doubts else []
    passed: list[tuple[Task, Answer, list[Tally]]] = []
    for strict, answer, strategy in candidates:
        tallies = held_out_tallies(task, claims, strategy, split)
        if not all(rules_out(c.rate, t.faults, t.cases, risk) for c, t in zip(claims, tallies, strict=True)):
            if not passed:
                return task, _refused(sentences.failed(claims, risk, tallies, split.seed))
            break
        passed.append((strict, replace(answer, strategy=strategy), tallies))
    if passed:
        strict, answer, tallies = passed[-1]
        promise = sentences.by_holdout(claims, risk, tallies, len(passed), split.seed)
        return strict, replace(answer, promise=tuple(promise))
    if "unknown" in statuses:
        return task, Answer("unknown", promise=(sentences.NO_TIME,))
    return task, _refused(sentences.infeasible(risk, split=True))


def _refused(why: Iterable[str]) -> Answer:
    return Answer("infeasible", promise=tuple(why))
