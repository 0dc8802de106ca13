"""The notes on a strategy, in sentences."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from decidsl.base.diagnostics import listed
from decidsl.explain.notes import THIN
from decidsl.explain.reasons import Explanation
from decidsl.model.features import Feature, is_supported
from decidsl.model.forbidden import fallback, under_stateless
from decidsl.model.membership import idle_observations
from decidsl.model.rationals import Indices
from decidsl.model.runs import points_text
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.model.unseen import NO_DECISION, grounded
from decidsl.present.sentences.spaces import shape_text
from decidsl.present.sentences.wording import choice_text, enclosed, quoted

_FEW_COUNTS = 4


def note_sentences(task: Task, strategy: Strategy, explanation: Explanation) -> Iterator[str]:
    if task.sets and len(idle := idle_observations(task)):
        where = points_text(task.observations[1:], idle)
        yield f"No table gives any probability to {where}, so the set there holds every state."
    if (notes := explanation.notes) is None:
        return
    if notes.vacuous:
        names = listed([quoted(task.limits[position].quantity) for position in notes.vacuous], 3)
        yield f"{names}: the decision in the condition is never made, so the limit holds trivially."
    if len(notes.impossible):
        shape = shape_text(task, explanation.restrictions) if notes.by_neighbours else ""
        yield _impossible(task, strategy, notes.impossible, shape)
    if task.otherwise is not None and fallback(task) is None:
        yield "A value on no axis gets no decision, since `otherwise` might break `never` or `always` there."
    if len(notes.idle):
        where = points_text(task.observations, notes.idle)
        yield f"No objective or limit depends on the decision at {where}."
    if groups := notes.interchangeable:
        others = " So are some others." if len(groups) > 1 else ""
        yield (
            f"The observations {points_text(task.observations, groups[0])} are interchangeable: they have "
            f"the same probabilities, so their decisions could be swapped.{others}"
        )
    if notes.zigzags:
        names = listed([task.observations[place].name for place in notes.zigzags])
        yield f"The decision zigzags along {names}."
    if notes.grids:
        values = listed([f"{count:,} values of {name}" for name, count in notes.grids.items()])
        yield f"The worst case is only over a grid, of {values}. It may be worse in between."
    if len(notes.thin):
        total = int(task.possible.sum())
        cut_off = ", or a cut-off (`increasing`)" if any(axis.ordered for axis in task.observations) else ""
        yield (
            f"Of the {total:,} observations seen, {len(notes.thin):,} had fewer than {THIN} cases, so the "
            f"strategy may only have memorised them. Use fewer bins or labels{cut_off}."
        )
        has_samples = bool(task.provenance.missing_spellings)  # it has an entry for each axis that they count
        if has_samples and is_supported(task, Feature.VALIDATE):
            yield "`decidsl validate` shows how it does on cases that it has not seen."


def case_counts(task: Task, *, promised: bool) -> Iterator[str]:
    """How many cases stand behind the rates, where the tables were counted."""
    used = {task.measures.each[measure].given for measure in task.measures_in_use}
    sampled = (
        measure for measure in task.measures.each if measure.cases is not None and measure.given in used
    )
    names = {replace(measure, weighting=None).name: measure.cases or 0 for measure in sampled}
    counts = [
        f"{cases:,} for {enclosed(name)}" if name else f"{cases:,}"
        for name, cases in sorted(names.items(), key=lambda pair: pair[1])
    ]
    if counts:
        caution = "" if promised else "; new cases may do worse"
        numbers = listed(counts) if len(counts) <= _FEW_COUNTS else f"from {counts[0]} to {counts[-1]}"
        yield f"The rates are those of counted cases, {numbers}{caution}."
    yield from weighted_rows(task)


def weighted_rows(task: Task) -> Iterator[str]:
    if columns := task.provenance.weight_columns:
        names = listed([f"`{column}`" for column in columns])
        yield f"The rates come from rows weighted by {names}, so they are shares of weight, not of cases."


def _impossible(task: Task, strategy: Strategy, points: Indices, shape: str) -> str:
    where = points_text(task.observations, points)
    if task.provenance.cases_by_point is not None:
        opening = f"No case was seen at {where}"
    elif len(points) == 1:
        opening = f"The observation {where} is impossible"
    else:
        opening = f"The observations {where} are impossible"
    choices = np.unique(grounded(task, strategy)[points]).tolist()
    if choices == [task.otherwise]:
        return f"{opening}; `otherwise` decides {choice_text(task, strategy, choices[0])} there."
    if under_stateless(task)[points].any() and choices != [NO_DECISION]:
        return f"{opening}; any decision there only keeps the limits on the strategy itself."
    if choices == [NO_DECISION]:
        return f"{opening}, so the rule decides nothing there; `otherwise decide LABEL` sets a decision."
    if NO_DECISION in choices:
        return (
            f"{opening}; the decision there follows {shape} from cases seen, and without any there is none."
        )
    yields = ", to which `otherwise` yields" if task.otherwise is not None else ""
    return f"{opening}; the decision there follows {shape}{yields}."
