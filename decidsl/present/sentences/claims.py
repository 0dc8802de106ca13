"""What a reviewer may rely on: what is proven, what is assumed, and what is said of new cases."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from decidsl.base import numerals
from decidsl.base.diagnostics import listed, printable
from decidsl.base.frozen import frozen
from decidsl.checker.kernel import Claim
from decidsl.checker.style import Style
from decidsl.checker.words import bound_text, rivals_text
from decidsl.explain.spaces import space_of
from decidsl.model.answer import Answer
from decidsl.model.expression import value_of
from decidsl.model.task import Task
from decidsl.present.sentences.assumptions import (
    assumption_lines,
    goal_sentence,
    least_sentences,
    notes_besides_rounding,
    rounding_sentences,
)
from decidsl.present.sentences.continuous import all_edges_sentence
from decidsl.present.sentences.notes import case_counts
from decidsl.present.sentences.promise import is_tightened, promise_sentences
from decidsl.present.sentences.ranges import range_note
from decidsl.present.sentences.ratio import defined_ratio_clause
from decidsl.present.sentences.rough import rough_note
from decidsl.present.sentences.spaces import answer_noun, shape_text, strategy_noun
from decidsl.present.sentences.summary import task_lines
from decidsl.present.sentences.wording import quoted


@frozen
class Claims:
    proven: tuple[str, ...]
    assumed: tuple[str, ...]
    promised: tuple[str, ...]


def claims(task: Task, answer: Answer) -> Claims:
    parts = _proven(task, answer), _assumed(task), _promised(task, answer)
    return Claims(*(tuple(map(printable, part)) for part in parts))


def spec_name(task: Task) -> str:
    """The name of the spec's file, without its folder."""
    return printable(Path(task.provenance.source.name).name)


def check_against_spec(task: Task) -> str:
    name = "SPEC" if spec_name(task) == "<spec>" else spec_name(task)
    settings = (("--set", f"{key}={numerals.exact(value)}") for key, value in task.provenance.params.items())
    return shlex.join(["decidsl", "verify", "CERTIFICATE", "--spec", name, *sum(settings, ())])


def _proven(task: Task, answer: Answer) -> Iterator[str]:
    kind = answer_noun(task)
    nouns = ("deterministic plan", "plan") if task.plans else ("partition", "strategy")
    noun = nouns[task.randomized]
    count = len(task.limits)
    limits = {0: [], 1: ["the limit"], 2: ["both limits"]}.get(count, [f"all {count:,} limits"])
    kept = listed([part for part in (*limits, shape_text(task, space_of(task).restrictions)) if part])
    if not answer.proofs:
        yield "Nothing. There is no strategy and no certificate."
        return
    if task.continuous:
        yield all_edges_sentence(task)
    yield from (*range_note(task), *rough_note(task)) if answer.rates else ()
    if is_tightened(task):
        yield "Here a limit with confidence has its tightened bound, and is about the cases that were fitted."
    if answer.rates is None and answer.proofs[0].bound is None:
        rivals = rivals_text(noun, task.randomized)
        yield f"{rivals} keeps {kept or 'to the task'}{defined_ratio_clause(task, answer)}."
        return
    if answer.rates is None:
        rival = strategy_noun(task, randomized=task.randomized)
        yield f"Only a bound. It is open whether any {rival} keeps {kept or 'to the task'}."
    elif kept:
        written = [f"`{text}`" for keyword, text in task_lines(task) if keyword == "subject to"]
        written += [f"`{limit.quantity.name}`" for limit in task.limits if limit.is_never]
        yield f"This {kind} keeps {kept}: {listed(written, 6)}." if count else f"This {kind} keeps {kept}."
    for position, (objective, proof) in enumerate(zip(task.objectives, answer.proofs, strict=False)):
        if proof.bound is None:
            return
        value = None if answer.rates is None else value_of(objective.quantity.expression, answer.rates)
        goal = "minimize" if objective.sign > 0 else "maximize"
        claim = Claim(value, objective.sign * proof.bound)
        rivals = rivals_text(noun, task.randomized, kept, later=position > 0)
        yield goal_sentence(task.provenance.goals[position])
        yield bound_text(goal, claim, rivals, Style(numerals.figure), quoted(objective.quantity))


def _assumed(task: Task) -> Iterator[str]:
    yield from (f"{line[0].upper()}{line[1:]}." for line in assumption_lines(task.provenance.assumptions))
    yield from least_sentences(task.provenance)
    if hidden := [
        f"`{a.name}`"
        for a in task.provenance.axes
        if a.kind in ("states", "interventions") and not a.ranges and a.name not in task.provenance.sets
    ]:
        yield f"Only the listed labels of {listed(hidden)} occur: nothing between them, and no others."
    for axis in (axis for axis in task.provenance.axes if axis.ranges):
        yield f"`{axis.name}` lies in {axis.ranges_text.replace(' continuous', '')}."
    yield from notes_besides_rounding(task.provenance)
    yield from rounding_sentences(task.provenance)


def _promised(task: Task, answer: Answer) -> Iterator[str]:
    counts = list(case_counts(task, promised=bool(answer.promise)))
    yield from promise_sentences(task, answer.promise)
    yield from counts
    if answer.promise and answer.rates is not None:
        yield "This is a statistical guarantee. The certificate does not cover it."
    elif not answer.promise and not counts:
        yield "Nothing more is guaranteed: the answer holds for new cases as far as the assumptions do."
