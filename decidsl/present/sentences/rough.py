"""Least favourable distributions, in words."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.explain.rough import Border, Rough, WorstRatio, WorstTable
from decidsl.model.task import Task
from decidsl.present.sentences.wording import enclosed, number

_FEW = 3  # priors that are spelt out


def rough_note(task: Task) -> Iterator[str]:
    names = dict.fromkeys(maximum.around.cases.row.intervention for maximum in task.rough if maximum.around)
    if names:
        sets = listed([f"`{name}`" for name in names])
        rates = " The rates above are those of the stated tables." * (
            not task.sets and not task.decisions.sets
        )
        yield f"Each worst case is proven over all of {sets}.{rates}"


def kind_text(rough: Rough) -> str:
    return "least favourable" if rough.is_saddle else "worst for this rule"


def ratio_text(ratio: WorstRatio) -> str:
    return f"q{ratio.top.row.title} / q{ratio.bottom.row.title}"


def ratio_sentences(task: Task, ratio: WorstRatio) -> Iterator[str]:
    name = ratio_text(ratio)
    if ratio.clipped:
        factor, low, high = (number(Fraction(value)) for value in ratio.clipped)
        times = "" if factor == "1" else f"{factor} times "
        yield (
            f"The least favourable distributions have the ratio {name}, which is {times}the stated "
            f"likelihood ratio, clipped to lie between {low} and {high}."
        )
        name = "that ratio"
    if not ratio.decisions:
        return
    labels = [task.decisions.labels[decision] for decision in ratio.decisions]
    levels = list(map(_threshold, ratio.borders))
    if len(set(levels)) < len(levels):  # some decision is made only where the ratio ties, as the table shows
        return
    parts = [f"{labels[0]} where {name} is below {levels[0]}"]
    parts += [f"{label} from there to {level}" for label, level in zip(labels[1:], levels[1:], strict=False)]
    yield f"Decide {', '.join(parts)}, and {labels[-1]} above that."
    if tied := [level for level, border in zip(levels, ratio.borders, strict=True) if border.is_tied]:
        yield f"Where it is {listed(tied, joint='or')}, up to rounding, the table above gives the decision."


def _threshold(border: Border) -> str:
    """The border's ratio, with as few digits as keep the points on their sides."""
    exact = Fraction(border.ratio)
    digits = next(
        n
        for n in count(3 if border.is_tied else 1)
        if border.below < numerals.rounded(exact, n) < border.above
    )
    return numerals.figure(exact, digits)


def prior_sentences(rough: Rough) -> Iterator[str]:
    for table in [table for table in rough.tables if table.is_prior][:_FEW]:
        parts = [
            f"{number(Fraction(table.worst[cell]))} on {cell_text(table, cell)}"
            for cell in np.argsort(-table.worst, kind="stable").tolist()
            if table.worst[cell]
        ]
        subject = (
            f"least favourable p{table.row.title}"
            if rough.is_saddle
            else f"worst p{table.row.title} for this rule"
        )
        yield f"The {subject} puts {listed(parts)}."


def cell_text(table: WorstTable, cell: int) -> str:
    places = np.unravel_index(cell, [len(axis) for axis in table.row.axes])
    return enclosed(
        ", ".join(axis.labels[int(place)] for axis, place in zip(table.row.axes, places, strict=True))
    )
