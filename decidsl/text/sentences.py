"""An explanation in words. Each sentence is true as printed: bounds are rounded outward."""

import math
from collections.abc import Iterator
from fractions import Fraction

from decidsl import numerals
from decidsl.diagnostics import counted, listed, printable
from decidsl.explain.cutoffs import Step
from decidsl.explain.duals import LeastFavourable, extent
from decidsl.explain.reasons import Explanation
from decidsl.model.answer import Answer
from decidsl.model.axes import case_text
from decidsl.model.expression import ZERO, Maximum, Rates, evaluate, terms_within, value_of
from decidsl.model.task import Limit, Objective, Task
from decidsl.text.clash import clash_sentences
from decidsl.text.notes import case_counts, note_sentences
from decidsl.text.rules import no_rule, rule_sentences
from decidsl.text.wording import (
    FINE_DIGITS,
    condition_text,
    directed,
    enclosed,
    number,
    points_text,
    quoted,
    share,
    side_by_side,
)

_FEW = 3  # prices or worst cases that are spelt out
_MIXES = {
    frozenset({"states"}): "prior",
    frozenset({"interventions"}): "mix of interventions",
    frozenset({"states", "interventions"}): "mix of states and interventions",
}


def sentences(task: Task, answer: Answer, explanation: Explanation) -> list[str]:
    """The reasons, then the notes. A sentence that starts with two spaces is an item of the one before."""
    return [sentence for paragraph in paragraphs(task, answer, explanation) for sentence in paragraph]


def paragraphs(task: Task, answer: Answer, explanation: Explanation) -> list[list[str]]:
    if answer.strategy is None or answer.rates is None:
        reasons = [*_no_strategy(task, answer, explanation), *answer.promise]
        parts = [reasons, list(task.provenance.notes)]
    else:
        forced = answer.status == "optimal" and _lots_do_better(task, answer.rates, explanation)
        reasons = (
            list(rule_sentences(task, answer.strategy, explanation.rule, forced=forced))
            if explanation.rule
            else [no_rule(undetermined=explanation.undetermined)]
        )
        reasons += [
            *(_step(task, step) for step in explanation.steps),
            *_standing(task, answer, answer.rates, explanation),
        ]
        if not _tightened(task):  # lots, or looser limits, would void the promise about new cases
            reasons += _by_lot(task, answer.rates, explanation)
            reasons += _prices(task, answer.rates, explanation)
            reasons += _worst_cases(task, answer.rates, explanation)
        reasons += _later_objectives(task, answer, answer.rates)
        own = note_sentences(task, answer.strategy, explanation.notes) if explanation.notes else ()
        counts = case_counts(task, promised=bool(answer.promise))
        parts = [reasons, list(answer.promise), [*own, *counts, *task.provenance.notes]]
    return [list(map(printable, part)) for part in parts if part]


def _no_strategy(task: Task, answer: Answer, explanation: Explanation) -> Iterator[str]:
    if answer.clash:
        yield from clash_sentences(task, answer.clash, explanation.inequality)
    elif answer.status == "infeasible" and answer.proofs:
        yield f"No {_kind(task)} keeps the limits."
    elif answer.status == "unknown":
        yield f"The time ran out before a {_kind(task)} that keeps the limits was found or ruled out."
        if answer.proofs and (bound := answer.proofs[0].bound) is not None:
            objective = task.objectives[0]
            yield f"If there is one, its {quoted(objective.figure)} is {_at_best(objective, bound)}."
        enough = ", or `randomized`," if answer.relaxation and not task.randomized else ""
        yield f"A longer `--time-limit`{enough} may give an answer."


def _kind(task: Task) -> str:
    if task.order:
        return "cut-off rule"
    return "strategy" if task.randomized else "partition"


def _step(task: Task, step: Step) -> str:
    limit, where = task.limits[step.limit], condition_text(step.run)
    value = evaluate(limit.figure.expression, step.rates)
    assert value is not None  # a limit whose condition never comes about is not broken
    shown, bound = side_by_side(value, value_of(limit.bound, step.rates))
    sign = ">" if value > value_of(limit.bound, step.rates) else "<"
    return (
        f"Deciding {task.decisions.labels[step.decision]} also where {where} would break the limit "
        f"{quoted(limit.figure)}: {shown} {sign} {bound}."
    )


def _standing(task: Task, answer: Answer, rates: Rates, explanation: Explanation) -> Iterator[str]:
    """How the strategy compares with all others, as far as that is proven."""
    if not answer.proofs or (bound := answer.proofs[0].bound) is None:
        return
    first, lot, kind = task.objectives[0], explanation.by_lot, _kind(task)
    cost = value_of(first.cost, rates)
    within = f" within the {'tightened ' * _tightened(task)}limits" if task.limits else ""
    if cost > bound:
        yield _gap(f"any {kind}{within}", first, cost, bound, proven=answer.status == "optimal")
    elif lot and lot.settled and lot.cost == cost:
        yield f"No {kind}{within} does better, and deciding by lot would not help."
    else:
        yield f"No {kind}{within} does better."


def _tightened(task: Task) -> bool:
    return any(limit.stated is not None for limit in task.limits)


def _by_lot(task: Task, rates: Rates, explanation: Explanation) -> Iterator[str]:
    first, lot = task.objectives[0], explanation.by_lot
    cost = value_of(first.cost, rates)
    if lot and lot.cost < cost:
        where = "" if lot.points is None else f" at {points_text(task.observations, lot.points, 2)}"
        reached = number(first.sign * lot.cost, numerals.apart(lot.cost, cost, FINE_DIGITS))
        best = f", and nothing{' that keeps the order' * bool(task.order)} does better" if lot.settled else ""
        yield f"Deciding by lot{where} would reach {reached}{best}."


def _later_objectives(task: Task, answer: Answer, rates: Rates) -> Iterator[str]:
    rivals = f"{_kind(task)} that ties on the objectives before it"
    for objective, proof in zip(task.objectives[1:], answer.proofs[1:], strict=False):
        cost = value_of(objective.cost, rates)
        if proof.bound == cost:
            yield f"On {quoted(objective.figure)}, no {rivals} does better."
        elif proof.bound is not None:
            yield _gap(
                f"any {_kind(task)} that ties so far",
                objective,
                cost,
                proof.bound,
                proven=answer.status == "optimal",
            )


def _gap(rivals: str, objective: Objective, cost: Fraction, bound: Fraction, *, proven: bool) -> str:
    at_best = _at_best(objective, bound, min(numerals.apart(bound, cost, FINE_DIGITS), 10))
    gap = f", so this one is off the best by at most {share((cost - bound) / abs(cost))}" if cost else ""
    opening = "For" if proven else "The search stopped with a gap still open: for"
    return f"{opening} {rivals}, {quoted(objective.figure)} is {at_best}{gap}."


def _at_best(objective: Objective, bound: Fraction, digits: int = FINE_DIGITS) -> str:
    if objective.sign > 0:
        return f"at least {directed(bound, digits, numerals.DOWN)}"
    return f"at most {directed(-bound, digits, numerals.UP)}"


def _lots_do_better(task: Task, rates: Rates, explanation: Explanation) -> bool:
    """Whether what the multipliers say holds for the randomized optimum only."""
    return bool(explanation.by_lot and explanation.by_lot.cost != value_of(task.objectives[0].cost, rates))


def _prices(task: Task, rates: Rates, explanation: Explanation) -> Iterator[str]:
    apart = _lots_do_better(task, rates, explanation)
    priced = [(limit, price) for limit, price in zip(task.limits, explanation.prices, strict=True) if price]
    priced.sort(key=lambda pair: -abs(pair[1]))
    verb = "saves" if task.objectives[0].sign > 0 else "gains"
    opening = "From there, each" if apart else "Each"
    if len(priced) == 1:
        change, gain = _offer(*priced[0])
        yield f"{opening} {change} {verb} up to {gain}."
    elif priced:
        yield f"{'From there, moving' if apart else 'Moving'} a limit {verb} up to:"
        shown = priced if len(priced) <= _FEW + 1 else priced[:_FEW]
        for change, gain in (_offer(limit, price) for limit, price in shown):
            yield f"  {gain} for each {change}"
        if len(shown) < len(priced):
            yield f"  and no more for the same change in any of {len(priced) - _FEW:,} others"

    vacuous = explanation.notes.vacuous if explanation.notes else ()
    unpriced = [i for i in explanation.binding if explanation.prices[i] is None and i not in vacuous]
    if tight := [quoted(task.limits[position].figure) for position in unpriced]:
        yield f"{'By lot, there' if apart else 'There'} is no room to spare in {listed(tight, _FEW)}."
    free = [quoted(limit.figure) for limit, p in zip(task.limits, explanation.prices, strict=True) if p == 0]
    if free and not apart:
        many = "any limit" if len(free) == len(task.limits) else "any other limit"
        # "Any other" would take in a limit that has no price and has not been named.
        named = len(free) + len(priced) + len(tight) == len(task.limits)
        names = many if named and len(free) > _FEW else listed(free, _FEW, "or")
        yield f"Loosening {names} would not improve {quoted(task.objectives[0].figure)}."


def _offer(limit: Limit, price: Fraction) -> tuple[str, str]:
    """A small change of the bound, and the most that it brings."""
    room = (-extent(excess)[0] for excess in limit.excesses)
    budget = min(abs(limit.bound.constant) or Fraction(1, 10), *room) if limit.bound.is_constant else ZERO
    step = Fraction(10) ** (
        math.floor(numerals.logarithm(budget) / math.log(10) + 1e-9) - 1 if budget > 0 else -2
    )
    way = "taken from" if limit.operator == ">=" or price < 0 else "added to"
    return f"{number(step)} {way} the limit {quoted(limit.figure)}", directed(
        abs(price) * step, 2, numerals.UP
    )


def _worst_cases(task: Task, rates: Rates, explanation: Explanation) -> Iterator[str]:
    found = explanation.least_favourable
    opening = "By lot, the" if _lots_do_better(task, rates, explanation) else "The"
    alone = len(found) == 1 and found[0].maximum in task.objectives[0].cost.parts
    for worst in found[:_FEW]:
        where = "" if alone else f" in `{worst.maximum.span.text}`"
        if sum(other.maximum.span == worst.maximum.span for other in found) > 1:
            where += _shared_case(task, worst.maximum)
        yield f"{opening} least favourable {_worst_case(worst, where)}."
    if len(found) > _FEW:
        yield f"The optimum rests on {counted(len(found) - _FEW, 'more such worst case')}."


def _shared_case(task: Task, maximum: Maximum) -> str:
    """What tells apart the copies of a maximum under a quantifier: the labels that all its pieces share."""
    cases = [task.measures.each[m].given for term in terms_within(maximum.pieces) for m in term.weights]
    shared = tuple(pair for pair in cases[0] if all(pair in case for case in cases)) if cases else ()
    return f" for {enclosed(case_text(shared))}" if shared else ""


def _worst_case(worst: LeastFavourable, where: str) -> str:
    names, over = worst.maximum.names, worst.maximum.over
    if len(worst.weights) == 1:
        noun = next(iter(over)).removesuffix("s") if len(over) == 1 else "case"
        return f"{noun}{where} is {enclosed(names[next(iter(worst.weights))])}"
    ranked = sorted(worst.weights.items(), key=lambda pair: -pair[1])
    parts = [f"{number(weight)} on {enclosed(names[piece])}" for piece, weight in ranked]
    return f"{_MIXES.get(over, 'mix of cases')}{where} puts {listed(parts)}"
