"""An evaluation in sentences."""

from collections.abc import Iterator

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, listed, printable
from decidsl.model.expression import evaluate, value_of
from decidsl.model.plan import Plan
from decidsl.model.policy import points_at
from decidsl.model.runs import points_text
from decidsl.model.task import Task
from decidsl.present.sentences.notes import weighted_rows
from decidsl.present.sentences.ranges import range_note, worst_sentences
from decidsl.present.sentences.spaces import rival_text, shape_text, words
from decidsl.present.sentences.wording import FINE_DIGITS, choice_text, number
from decidsl.rules.score.evaluation import Breach, Evaluation
from decidsl.rules.score.plans import point_text


def evaluation_headline(evaluation: Evaluation) -> str:
    task = evaluation.task
    broken = sum(not limit.is_kept(evaluation.rates) for limit in task.limits)
    lacking = [evaluation.shape] if evaluation.shape and evaluation.shape_kept is False else []
    shape = shape_text(task, [*(breach.trend for breach in evaluation.breaches), *lacking])
    faults = [counted(broken, "limit")] * bool(broken) + [shape] * bool(shape)
    verdict = f"breaks {listed(faults)}" if faults else "keeps the limits" if task.limits else "scores"
    verdict += ", and may break the shape" * (evaluation.shape_kept is None)
    values = (
        f"{each.quantity.title} = {number(value_of(each.quantity.expression, evaluation.rates), FINE_DIGITS)}"
        for each in task.objectives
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
    yield _comparison(evaluation)
    for limit in task.limits:
        if limit.is_ratio and evaluate(limit.quantity.expression, evaluation.rates) is None:
            yield f"`{limit.quantity.title}` is kept only because its condition never occurs."
    if evaluation.has_lots:
        so = "so it is measured against strategies that may do so too"
        yield f"The {_noun(evaluation)} is randomized, {so}."
        if evaluation.has_intervals:
            yield "A share that a random choice affects is an expectation, not a count, and has no interval."
    if any(limit.confidence for limit in task.limits):
        yield "Limits `with confidence` are judged on these cases alone; an evaluation guarantees nothing."
    yield from weighted_rows(task)
    yield from range_note(task)
    yield from task.provenance.notes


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
    way = "increasing" if breach.trend.increasing else "decreasing"
    name = task.order.observations[breach.trend.axis].name
    return f"The decision is not {way} in {name}: {first}, but {second}."


def _step(task: Task, plan: Plan, point: int) -> str:
    action = int(plan.choice[point])
    [seen] = points_at(plan.plans, np.array([point]))
    what = f"decides {task.decisions.labels[action]}" if action < plan.plans.decisions else "goes on"
    return f"it {what} when {point_text(plan.plans, seen)}"


def _comparison(evaluation: Evaluation) -> str:
    task, optimum, distance = evaluation.task, evaluation.optimum, evaluation.distance
    kind = rival_text(task, [task.shape] if task.shape else [])
    if optimum is None or distance is None:
        if evaluation.best.status == "infeasible":
            return f"No {kind} keeps all the limits, so there is no optimum to compare with."
        return f"No {kind} that keeps the limits was found in time, so there is no optimum to compare with."
    best = "The optimum" if evaluation.best.status == "optimal" else f"The best {kind} found in time"
    best += " for the spec's shape" * bool(task.shape and evaluation.best.status == "optimal")
    best += " on these cases, in hindsight," * evaluation.on_new_cases
    best += f" is {number(optimum, numerals.apart(optimum, evaluation.objective, FINE_DIGITS))}"
    if not distance:
        return f"{best}, and the {_noun(evaluation)} reaches it."
    if distance > 0:
        return f"{best}; the {_noun(evaluation)} is {number(distance)} worse."
    allowed = "" if not evaluation.broken else ", but is not allowed"
    return f"{best}; the {_noun(evaluation)} is {number(-distance)} better{allowed}."
