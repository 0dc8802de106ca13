"""An evaluation in sentences."""

from collections.abc import Iterator

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed, printable
from decidsl.model.expression import evaluate
from decidsl.model.forbidden import is_on_strategy
from decidsl.model.membership import on_sets
from decidsl.model.plan import Plan
from decidsl.model.policy import points_at
from decidsl.model.runs import points_text
from decidsl.model.task import Task
from decidsl.present.sentences.notes import weighted_rows
from decidsl.present.sentences.promise import percent
from decidsl.present.sentences.ranges import range_note, worst_sentences
from decidsl.present.sentences.spaces import is_on_grid, rival_text, shape_text, words
from decidsl.present.sentences.wording import FINE_DIGITS, choice_text, enclosed, number
from decidsl.rules.score.evaluation import Evaluation, has_undefined_goal
from decidsl.rules.score.order import Breach
from decidsl.rules.score.plans import point_text
from decidsl.rules.score.verdicts import is_testable

_FEW = 5  # quantities that are named


def evaluation_headline(evaluation: Evaluation) -> str:
    task = evaluation.task
    broken, unclear = map(evaluation.verdicts.count, ("broken", "unclear"))
    lacking = [evaluation.shape] if evaluation.shape and evaluation.shape_kept is False else []
    shape = shape_text(task, [*(breach.trend for breach in evaluation.breaches), *lacking])
    faults = [counted(broken, "limit")] * bool(broken) + [shape] * bool(shape)
    verdict = f"breaks {listed(faults)}" if faults else "keeps the limits" if task.limits else "scores"
    if unclear and not faults:
        verdict = f"may or may not keep {counted(unclear, 'limit')}"
    verdict += ", and may break the shape" * (evaluation.shape_kept is None)
    found = (
        (each.quantity.title, evaluate(each.quantity.expression, evaluation.rates))
        for each in task.objectives
    )
    values = (
        f"{name} is undefined" if v is None else f"{name} = {number(v, FINE_DIGITS)}" for name, v in found
    )
    subject = f"{'On the new cases, the' if evaluation.on_new_cases else 'The'} {_noun(evaluation)}"
    return printable(f"{subject} {verdict}: {', then '.join(values)}")


def evaluation_sentences(evaluation: Evaluation) -> Iterator[str]:
    task = evaluation.task
    for breach in evaluation.breaches:
        yield _breach(evaluation, breach)
    if (shape := evaluation.shape) and not evaluation.shape_kept:
        asked = f"`{words(task, shape).statement}`, as line {shape.span.line} asks"
        settled = evaluation.shape_kept is False
        yield f"It is not true that {asked}." if settled else f"It could not be settled whether {asked}."
    yield from worst_sentences(task, evaluation.rates)
    yield from _undefined(task)
    yield from _confidence(evaluation)
    yield from [] if has_undefined_goal(task) else [_comparison(evaluation)]
    for limit in (
        limit for limit in task.limits if limit.quantity.lacks is None and not evaluation.confidence
    ):
        if limit.is_ratio and evaluate(limit.quantity.expression, evaluation.rates) is None:
            yield f"`{limit.quantity.title}` is kept only because its condition never occurs."
    if evaluation.is_randomized:
        so = "so it is measured against strategies that may do so too"
        yield f"The {_noun(evaluation)} is randomized, {so}."
        if evaluation.has_intervals:
            yield "A share that a random choice affects is an expectation, not a count, and has no interval."
    if any(limit.confidence for limit in task.limits) and not evaluation.confidence:
        yield "Limits `with confidence` are judged on these cases alone; an evaluation guarantees nothing."
    yield from weighted_rows(task)
    yield from range_note(task)
    yield from task.provenance.notes


def _undefined(task: Task) -> Iterator[str]:
    lacking = [each for each in (*task.goal_quantities, *task.reports) if each.lacks is not None]
    for quantity in lacking[:_FEW]:
        which = f"of {enclosed(quantity.lacks)}" if quantity.lacks else "that meets its condition"
        yield f"`{quantity.title}` is undefined, as this batch has no case {which}."
    if lacking[_FEW:]:
        yield f"So {'are' if lacking[_FEW + 1 :] else 'is'} {len(lacking) - _FEW:,} more."


def _confidence(evaluation: Evaluation) -> Iterator[str]:
    limits = evaluation.task.limits
    if evaluation.confidence is None:
        broken = (limit for limit, said in zip(limits, evaluation.verdicts, strict=True) if said == "broken")
        if evaluation.has_intervals and not all(is_on_strategy(evaluation.task, limit) for limit in broken):
            yield "That may be the luck of this batch. `--confidence 95%` tests whether it is."
        return
    risk = percent(1 - evaluation.confidence)
    yield (
        f"The limits are judged with confidence {percent(evaluation.confidence)}, by exact one-sided tests. "
        f"A rule that truly keeps them all is called broken in at most {risk} of batches, and a limit that "
        f"it truly breaks is called kept in at most {risk}. Unclear means that these cases show neither."
    )
    if untested := [each for each in limits if each.quantity.lacks is None and not is_testable(each)]:
        names = listed([f"`{limit.quantity.title}`" for limit in untested], _FEW)
        yield f"There is no test for {names}, since it is no plain mean over counted cases without weights."


def _noun(evaluation: Evaluation) -> str:
    return "plan" if evaluation.task.plans else "rule"


def _breach(evaluation: Evaluation, breach: Breach) -> str:
    task, strategy = evaluation.task, evaluation.strategy
    first, second = (
        _step(task, strategy, point)
        if isinstance(strategy, Plan)
        else f"{points_text(task.observations, np.array([point]))} gets "
        f"{choice_text(task, strategy, int(strategy.choice[point]))}"
        for point in breach.points
    )
    if task.sets:  # as an interval rises, each step goes from above it to below it
        seen, sets = on_sets(task, strategy)
        first, second = (
            f"{points_text(seen.observations, np.array([x]))} gets "
            f"{choice_text(seen, sets, int(sets.choice[x]))}"
            for x in (point % seen.points for point in breach.points)
        )
    way = "increasing" if breach.trend.increasing != bool(task.sets) else "decreasing"
    name = task.order.observations[breach.trend.axis].name
    return f"The decision is not {way} in {name}: {first}, but {second}."


def _step(task: Task, plan: Plan, point: int) -> str:
    action = int(plan.choice[point])
    [seen] = points_at(plan.plans, np.array([point]))
    what = f"decides {task.decisions.labels[action]}" if action < plan.plans.decisions else "goes on"
    if plan.plans.decisions <= action < plan.plans.actions:
        later = set(plan.choice[plan.plans.points.after(point, action)].tolist())
        if len(later) == 1 and (decision := later.pop()) < plan.plans.decisions:
            what += f", only to decide {task.decisions.labels[decision]} whatever comes,"
    return f"it {what} when {point_text(plan.plans, seen)}"


def _comparison(evaluation: Evaluation) -> str:
    task = evaluation.task
    optimum = evaluation.optimum
    distance = evaluation.distance
    kind = rival_text(task, [task.shape] if task.shape else [])
    if optimum is None or distance is None or evaluation.objective is None:
        if evaluation.best.status == "infeasible":
            return f"No {kind} keeps all the limits, so there is no optimum to compare with."
        return f"No {kind} that keeps the limits was found in time, so there is no optimum to compare with."
    best = "The optimum" if evaluation.best.status == "optimal" else f"The best {kind} found in time"
    best += " for the spec's shape" * bool(task.shape and evaluation.best.status == "optimal")
    best += " with ends on the grid" * (is_on_grid(task) and evaluation.best.status == "optimal")
    best += " on these cases, in hindsight," * evaluation.on_new_cases
    best += f" is {number(optimum, numerals.apart(optimum, evaluation.objective, FINE_DIGITS))}"
    if not distance:
        return f"{best}, and the {_noun(evaluation)} reaches it."
    if distance > 0:
        return f"{best}; the {_noun(evaluation)} is {number(distance)} worse."
    allowed = "" if not evaluation.broken else ", but is not allowed"
    return f"{best}; the {_noun(evaluation)} is {number(-distance)} better{allowed}."
