"""An explanation in words. Each sentence is true as printed: bounds are rounded outward."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed, printable
from decidsl.explain.duals import LeastFavourable, most_gain
from decidsl.explain.reasons import Explanation
from decidsl.explain.rough import has_rough_observations
from decidsl.explain.spaces.base import Step
from decidsl.model.answer import Answer
from decidsl.model.axes import case_text
from decidsl.model.expression import Maximum, Rates, evaluate, terms_within, value_of
from decidsl.model.features import Feature, is_supported
from decidsl.model.runs import points_text
from decidsl.model.strategy import Strategy
from decidsl.model.task import Objective, Task
from decidsl.present.sentences.advice import advice_sentences
from decidsl.present.sentences.conflict import conflict_sentences
from decidsl.present.sentences.continuous import interval_sentences, open_sentence
from decidsl.present.sentences.notes import case_counts, note_sentences
from decidsl.present.sentences.plans import plan_notes
from decidsl.present.sentences.prices import price_sentences
from decidsl.present.sentences.promise import is_tightened, promise_sentences
from decidsl.present.sentences.ranges import range_note, touched_sentence, undecided_sentence, worst_sentences
from decidsl.present.sentences.ratio import defined_ratio_clause, open_ratio_note
from decidsl.present.sentences.rough import prior_sentences, ratio_sentences, rough_note
from decidsl.present.sentences.rules import no_rule, rule_sentences
from decidsl.present.sentences.sets import state_sentences
from decidsl.present.sentences.spaces import answer_noun, rival_text, shape_text, strategy_noun
from decidsl.present.sentences.thresholds import threshold_sentences
from decidsl.present.sentences.wording import (
    FINE_DIGITS,
    condition_text,
    directed,
    enclosed,
    gap_text,
    number,
    quoted,
    side_by_side,
)

_FEW = 3  # worst cases that are spelt out
_UNSEEN = Fraction(1, 10**6)  # a smaller gap is stated in the explanation only
_MOST_DIGITS = 10  # that are spent on telling two quantities apart
_MIXES = {
    frozenset({"states"}): "prior",
    frozenset({"interventions"}): "mix of interventions",
    frozenset({"states", "interventions"}): "mix of states and interventions",
}


def headline(task: Task, answer: Answer) -> str:
    kind = "randomized " * task.randomized + answer_noun(task)
    if answer.rates is None:
        if answer.status == "unknown":
            may_end_early = task.shape or task.ranged or task.continuous
            return f"Unknown: no {kind} was found{'' if may_end_early else ' in time'}"
        if not answer.conflict and not answer.proofs:
            return "No rule: the confidence is not reached"
        only = answer.conflict.excess is None if answer.conflict else not task.randomized
        none = "rule of this shape" if only and task.shape else strategy_noun(task, randomized=not only)
        return printable(f"Infeasible: no {none} keeps the limits{defined_ratio_clause(task, answer)}")
    values = []
    for position, objective in enumerate(task.objectives):
        cost = value_of(objective.cost, answer.rates)
        rival = answer.relaxation.cost if answer.relaxation and not position else cost
        digits = min(numerals.apart(cost, rival, FINE_DIGITS), _MOST_DIGITS)
        values.append(f"{objective.quantity.title} = {number(objective.sign * cost, digits)}")
    opening = f"Optimal {kind}" if answer.status == "optimal" else f"Best {kind} found"
    cost = value_of(task.objectives[0].cost, answer.rates)
    bound = answer.proofs[0].bound if answer.proofs else None
    if answer.status == "optimal" and bound is not None and cost - bound > _UNSEEN * abs(cost) > 0:
        opening += f", to within {gap_text((cost - bound) / abs(cost))}"
    return printable(f"{opening}: {', then '.join(values)}")


def sentences(task: Task, answer: Answer, explanation: Explanation) -> list[str]:
    """The reasons, then the notes. A sentence that starts with two spaces is an item of the one before."""
    return [sentence for paragraph in paragraphs(task, answer, explanation) for sentence in paragraph]


def paragraphs(task: Task, answer: Answer, explanation: Explanation) -> list[list[str]]:
    if answer.strategy is None or answer.rates is None:
        reasons = [*_no_strategy(task, answer, explanation), *promise_sentences(task, answer.promise)]
        parts = [
            reasons,
            list(advice_sentences(task, answer, explanation)),
            list(task.provenance.notes),
        ]
    else:
        ratio = explanation.rough and explanation.rough.ratio
        reasons = [
            *_rule(task, answer, answer.strategy, answer.rates, explanation),
            *(ratio_sentences(task, ratio) if ratio else ()),
            *(_step(task, step) for step in explanation.steps),
            *worst_sentences(task, answer.rates),
            *_standing(task, answer, answer.rates, explanation),
        ]
        if not is_tightened(task):  # randomizing, or looser limits, would void the promise about new cases
            reasons += _randomized_optimum(task, answer.rates, explanation)
            reasons += price_sentences(
                task,
                explanation,
                most_gain(task, answer),
                randomizing_helps=_randomizing_helps(task, answer.rates, explanation),
            )
            reasons += _worst_cases(task, answer.rates, explanation)
        reasons += prior_sentences(explanation.rough) if explanation.rough else ()
        reasons += _later_objectives(task, answer, answer.rates, rival_text(task, explanation.restrictions))
        reasons += open_ratio_note(task, answer)
        plan = explanation.policy
        remarks = plan_notes(plan) if plan else note_sentences(task, answer.strategy, explanation)
        counts = case_counts(task, promised=bool(answer.promise))
        parts = [
            reasons,
            list(advice_sentences(task, answer, explanation)),
            list(promise_sentences(task, answer.promise)),
            [*remarks, *counts, *range_note(task), *rough_note(task), *task.provenance.notes],
        ]
    return [list(map(printable, part)) for part in parts if part]


def _rule(
    task: Task, answer: Answer, strategy: Strategy, rates: Rates, explanation: Explanation
) -> Iterable[str]:
    if plan := explanation.policy:
        return threshold_sentences(task, plan, explanation.thresholds) if explanation.thresholds else ()
    if task.sets:
        return state_sentences(task, explanation.states)
    if has_rough_observations(task) and not explanation.rule:
        return ()
    if explanation.touched:
        return [touched_sentence(explanation.touched)]
    if explanation.at_random:
        where = f"{explanation.at_random:,} of the {counted(task.measures.points, 'observation')}"
        return [f"The limits on the strategy's own chances make it decide at random at {where}."]
    if explanation.rule:
        forced = answer.status == "optimal" and _randomizing_helps(task, rates, explanation)
        first, *rest = rule_sentences(task, strategy, explanation.rule, forced=forced)
        if explanation.is_where_free:
            first = f"Where every decision is allowed, {first[0].lower()}{first[1:]}"
        return [first, *rest]
    if task.continuous:
        return interval_sentences(task, answer)
    return [no_rule(undetermined=explanation.undetermined)]


def _no_strategy(task: Task, answer: Answer, explanation: Explanation) -> Iterator[str]:
    kind = rival_text(task, explanation.restrictions)
    if answer.conflict:
        yield from conflict_sentences(task, answer.conflict, explanation)
    elif answer.status == "infeasible" and answer.proofs:
        yield f"No {kind} keeps the limits{defined_ratio_clause(task, answer)}."
    elif answer.status == "unknown":
        if task.continuous:
            yield open_sentence(task, kind)
        elif task.ranged:
            yield undecided_sentence(kind)
        else:
            ended = "The search ended" if task.shape else "The time ran out"
            yield f"{ended} before a {kind} that keeps the limits was found or ruled out."
        if answer.proofs and (bound := answer.proofs[0].bound) is not None:
            objective = task.objectives[0]
            yield f"If there is one, its {quoted(objective.quantity)} is {_at_best(objective, bound)}."
        would_do = answer.relaxation and not task.randomized and not task.uncertain
        enough = ", or `randomized`," if would_do and is_supported(task, Feature.RANDOMIZED) else ""
        opening = "If the time ran out, a" if task.ranged or task.continuous or task.shape else "A"
        yield f"{opening} longer `--time-limit`{enough} may give an answer."


def _step(task: Task, step: Step) -> str:
    limit = task.limits[step.limit]
    where = condition_text(step.run)
    change = f"Deciding {task.decisions.labels[step.decision]} also where {where} would break"
    if limit.is_never:
        return f"{change} line {limit.quantity.span.line}."
    value = evaluate(limit.quantity.expression, step.rates)
    assert value is not None  # a limit whose condition never comes about is not broken
    shown, bound = side_by_side(value, value_of(limit.bound, step.rates))
    sign = ">" if value > value_of(limit.bound, step.rates) else "<"
    return f"{change} the limit {quoted(limit.quantity)}: {shown} {sign} {bound}."


def _standing(task: Task, answer: Answer, rates: Rates, explanation: Explanation) -> Iterator[str]:
    """How the strategy compares with all others, as far as that is proven."""
    if not answer.proofs or (bound := answer.proofs[0].bound) is None:
        return
    first = task.objectives[0]
    optimum = explanation.randomized
    kind = rival_text(task, explanation.restrictions)
    cost = value_of(first.cost, rates)
    within = f" within the {'tightened ' * is_tightened(task)}limits" if task.limits else ""
    within += " (whatever its edges)" if task.continuous else ""
    is_approached = task.uncertain or explanation.at_random
    if is_approached and answer.status == "optimal" and 0 < cost - bound <= _UNSEEN * abs(cost):
        yield f"No {kind}{within} does better by more than {gap_text((cost - bound) / abs(cost))}."
    elif cost > bound:
        yield _gap(f"any {kind}{within}", first, cost, bound, proven=answer.status == "optimal")
        yield from _claim(answer, 0, first, cost)
    elif optimum and optimum.settled and optimum.cost == cost:
        yield f"No {kind}{within} does better, and randomizing would not help."
    else:
        yield f"No {kind}{within} does better."


def _randomized_optimum(task: Task, rates: Rates, explanation: Explanation) -> Iterator[str]:
    first = task.objectives[0]
    optimum = explanation.randomized
    cost = value_of(first.cost, rates)
    if optimum and optimum.cost < cost:
        where = "" if optimum.points is None else f" at {points_text(task.observations, optimum.points, 2)}"
        reached = number(first.sign * optimum.cost, numerals.apart(optimum.cost, cost, FINE_DIGITS))
        shape = shape_text(task, explanation.restrictions)
        if task.plans and shape:  # a randomized plan is never held to an order
            where, shape = ", with no cut-offs required,", ""
        is_best = optimum.settled and not task.rough  # against a set, that is known only to within the gap
        best = f", and nothing{shape and f' that keeps {shape}'} does better" if is_best else ""
        if not task.ranged:
            yield f"Randomizing{where} would reach {reached}{best}."
        elif optimum.settled:  # at the listed values only, so it is just a bound
            yield f"A randomized strategy might do better, but would be {_at_best(first, optimum.cost)}."


def _later_objectives(task: Task, answer: Answer, rates: Rates, kind: str) -> Iterator[str]:
    for position, (objective, proof) in enumerate(
        zip(task.objectives[1:], answer.proofs[1:], strict=False), 1
    ):
        cost = value_of(objective.cost, rates)
        proven = answer.status == "optimal"
        if proof.bound == cost:
            rivals = f"{kind} that ties on the objectives before it"
            yield f"On {quoted(objective.quantity)}, no {rivals} does better."
        elif proof.bound is not None:
            yield _gap(f"any {kind} that ties so far", objective, cost, proof.bound, proven=proven)
            yield from _claim(answer, position, objective, cost)


def _gap(rivals: str, objective: Objective, cost: Fraction, bound: Fraction, *, proven: bool) -> str:
    at_best = _at_best(objective, bound, min(numerals.apart(bound, cost, FINE_DIGITS), _MOST_DIGITS))
    gap = f", so this one is off the best by at most {gap_text((cost - bound) / abs(cost))}" if cost else ""
    opening = "For" if proven else "The search stopped with a gap still open: for"
    return f"{opening} {rivals}, {quoted(objective.quantity)} is {at_best}{gap}."


def _claim(answer: Answer, position: int, objective: Objective, cost: Fraction) -> Iterator[str]:
    """What HiGHS says of the gap that the sentence before leaves open."""
    if not answer.claimed or (claimed := answer.claimed[position]) is None or claimed > cost:
        return
    if claimed == cost:
        yield "HiGHS claims that no partition does better, but that is not proven."
    else:
        at_best = _at_best(objective, claimed, min(numerals.apart(claimed, cost, FINE_DIGITS), _MOST_DIGITS))
        yield f"HiGHS claims that it is {at_best}, but that is not proven."


def _at_best(objective: Objective, bound: Fraction, digits: int = FINE_DIGITS) -> str:
    if objective.sign > 0:
        return f"at least {directed(bound, digits, numerals.DOWN)}"
    return f"at most {directed(-bound, digits, numerals.UP)}"


def _randomizing_helps(task: Task, rates: Rates, explanation: Explanation) -> bool:
    """Whether the randomized optimum beats the answer. The multipliers then speak only of that."""
    return bool(
        explanation.randomized and explanation.randomized.cost != value_of(task.objectives[0].cost, rates)
    )


def _worst_cases(task: Task, rates: Rates, explanation: Explanation) -> Iterator[str]:
    found = explanation.least_favourable
    opening = "At the randomized optimum, the" if _randomizing_helps(task, rates, explanation) else "The"
    if task.ranged and opening != "The":
        opening = "At the randomized optimum, and among the values tried, the"
    alone = len(found) == 1 and found[0].maximum in task.objectives[0].cost.parts
    for worst in found[:_FEW]:
        where = "" if alone else f" in `{worst.maximum.span.text}`"
        if sum(other.maximum.span == worst.maximum.span for other in found) > 1:
            where += _shared_case(task, worst.maximum)
        if len({o.maximum.span.line for o in found if o.maximum.span.text == worst.maximum.span.text}) > 1:
            where += f" on line {worst.maximum.span.line}"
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
