"""An objective that is a ratio, in words."""

from collections.abc import Iterator

from decidsl.base import numerals
from decidsl.model.answer import Answer
from decidsl.model.expression import value_of
from decidsl.model.task import Task
from decidsl.present.sentences.wording import quoted
from decidsl.present.sentences.working import numeral


def defined_ratio_clause(task: Task, answer: Answer) -> str:
    """The clause that "no strategy keeps the limits" needs where those with 0/0 are left out."""
    first = task.objectives[0]
    return (
        f" and gives {quoted(first.quantity)} a value other than 0/0"
        if first.ratio and not answer.conflict
        else ""
    )


def ratio_working(task: Task, answer: Answer) -> Iterator[str]:
    yield (
        "A ratio A / B is not linear, so Dinkelbach's method is used. Where B is above 0, the ratio beats a "
        "level b exactly if A - b B beats 0, and that is a linear task. Its best strategy gives the next "
        "level, until the best is 0."
    )
    for objective, proof in zip(task.objectives, answer.proofs, strict=False):
        if not (ratio := objective.ratio) or proof.bound is None:
            continue
        if answer.rates is not None:
            top, bottom = (numeral(value_of(side, answer.rates)) for side in (ratio.top, ratio.bottom))
            yield f"In {quoted(objective.quantity)}, this strategy has A: {top}, and B: {bottom}."
        level = numerals.exact(objective.sign * proof.bound)
        side = "below" if objective.sign > 0 else "above"
        among = "" if objective is task.objectives[0] else " that ties on the objectives before it"
        yield f"At b = {level}, the certificate proves that no allowed strategy{among} has A - b B {side} 0."
    yield "To see that linear task worked, write `A - b * B` as the objective, with these A, B and b."


def open_ratio_note(task: Task, answer: Answer) -> Iterator[str]:
    """A hint for closing the gap of a ratio whose denominator ever thinner intervals take near 0."""
    ratios = (objective.ratio for objective in task.objectives if objective.ratio)
    if (
        task.continuous
        and answer.status == "feasible"
        and any(not task.least(each.bottom) for each in ratios)
    ):
        yield (
            "A ratio is hard to bound where its denominator nears 0. A limit that keeps the denominator "
            "above 0, as in `subject to DENOMINATOR >= 1%`, may close the gap."
        )
