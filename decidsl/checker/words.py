"""What was proven, assumed and left out, in words."""

from collections.abc import Iterator, Sequence
from fractions import Fraction

from .formulas import formula
from .kernel import Checked, Claim
from .style import DOWN, NEAREST, UP, Style, counted, point_text
from .task import Task
from .terms import Limit, Quantity

WORDING = "words.py", "formulas.py", "style.py"


def statement(checked: Checked, style: Style, remarks: Sequence[str] = ()) -> Iterator[str]:
    """The lines that say what is proven. `remarks` has a line for each objective, or none."""
    task = checked.task
    space = task.space
    limits = (limit_text(limit, task, style) for limit in task.limits)
    conditions = [*style.first(limits, len(task.limits)), *space.conditions(style)]
    partly = ", at the listed values only" * any(not each.is_checked for each in task.sets.values())
    if task.continuous is not None:
        partly += f", for the listed bins of {list(task.model.axes)[task.continuous]} only"
    yield f"Valid. Proven, in exact arithmetic{partly}:"
    if checked.strategy is not None:
        ending = ", and keeps these limits:" if conditions else "."
        yield f"- The certificate's {space.noun} covers {space.scope()}{ending}"
    elif checked.claims[0].bound is None:
        given = task.objectives[0].given
        valued = f"has a denominator, {formula(given, task, style)}, above 0 and " if given else ""
        anyone = rivals_text(space.noun, space.randomized)
        yield f"- {anyone} for {space.scope()} {valued}keeps all of these limits:"
    else:
        ending = ", under these limits:" if conditions else "."
        yield f"- The certificate holds no {space.noun}, only a bound for {space.scope()}{ending}"
    yield from (f"    {line}" for line in conditions)
    if checked.strategy is not None:
        yield from space.strategy_lines(checked.strategy, style)
    for position, (objective, claim) in enumerate(zip(task.objectives, checked.claims, strict=False)):
        if claim.bound is not None:
            text = quantity_text(objective, task, style) + ", where that is not 0/0" * bool(objective.given)
            yield f"- The goal is to {objective.sense} {text}."
            yield from (f"  {remark}" for remark in remarks[position : position + 1])
            rivals = rivals_text(space.noun, space.randomized, "the limits" * bool(conditions), position > 0)
            is_bound = bool(task.sets and objective.term.maxima)  # a worst case counts at a bound on it
            yield "  " + bound_text(objective.sense, claim, rivals, style, or_better=is_bound)
    yield from definition_lines(task, style)


def definition_lines(task: Task, style: Style) -> Iterator[str]:
    yield from (f"- Here {text}." for text in task.model.formulas)
    for j, pieces in enumerate(task.maxima if style.full else ()):
        if any(piece.maxima for piece in pieces):
            yield f"- M{j + 1} is max({', '.join(formula(piece, task, style) for piece in pieces)})."
    blocks = dict.fromkeys(tuple(each.definitions(task, style)) for each in task.sets.values())
    yield from (line for block in blocks for line in block)


def quantity_text(quantity: Quantity, task: Task, style: Style) -> str:
    text = formula(quantity.term, task, style)
    if quantity.given:
        text = f"({text}) / ({formula(quantity.given, task, style)})"
    return text if quantity.name == text else f"{quantity.name}: {text}"


def limit_text(limit: Limit, task: Task, style: Style) -> str:
    bound = f"{limit.sense} {style.number(limit.bound, UP if limit.sense == '<=' else DOWN)}"
    if limit.given:
        sides = f"{formula(limit.term, task, style)} {bound} * ({formula(limit.given, task, style)})"
        return f"{limit.name} {bound}, multiplied out: {sides}"
    return f"{quantity_text(limit, task, style)} {bound}"


def rivals_text(noun: str, randomized: bool, kept: str = "", later: bool = False) -> str:
    """`No partition that keeps the limits`. A later objective's rivals also reach the earlier values."""
    conditions = " and ".join([f"keeps {kept}"] * bool(kept) + ["is as good on the goals above"] * later)
    anyone = f"No {noun}, even a randomized one," if randomized else f"No {noun}"
    return anyone + f" that {conditions}" * bool(conditions)


def bound_text(
    goal: str, claim: Claim, rivals: str, style: Style, name: str = "", or_better: bool = False
) -> str:
    value = claim.value
    bound = claim.bound or Fraction(0)
    digits = style.digits
    while value is not None and value != bound and digits < 40:
        if style.show(value, digits, NEAREST) != style.show(bound, digits, NEAREST):
            break
        digits += 1
    side, rounding = ("below", DOWN) if goal == "minimize" else ("above", UP)
    beyond = f"{side} {style.show(bound, digits, rounding)}"
    if value is None:
        return f"{rivals} gets {name and name + ' '}{beyond}."
    reached = f"It reaches {name and name + ' = '}{style.show(value, digits, NEAREST)}"
    if value == bound:
        return f"{reached}. {rivals} does better."
    gap = f"That leaves a gap of {style.show(abs(value - bound), 2, UP)}"
    reached += ", or better." if or_better else "."
    return f"{reached} {rivals} gets {beyond}. {gap}, so it is not proven to be the very best."


def assumed_lines(task: Task, style: Style) -> Iterator[str]:
    names = [f"p(x | {measure.name})" for measure in task.model.measures if measure.is_stated]
    tables = ", ".join(
        dict.fromkeys([*names, *(name for each in task.sets.values() for name in each.tables())])
    )
    yield f"Assumed: that these tables in the certificate are the true distributions: {tables}."
    yield "Assumed: the weights in the terms above, which stand for any prior and losses."
    yield from table_lines(task, style)


def table_lines(task: Task, style: Style) -> Iterator[str]:
    for measure in (each for each in task.model.measures if each.is_stated and style.full):
        yield f"p(x | {measure.name}) is 0, except at:"
        for x, weight in zip(measure.support, measure.weights, strict=True):
            if weight:
                yield f"    `{point_text(task.model, x)}`: {style.number(Fraction(weight, measure.total))}"


def left_out_lines(task: Task, style: Style) -> Iterator[str]:
    """The parts of the claims that need more than exact arithmetic. `decidsl verify` proves them."""
    for j, scenarios in task.sets.items():
        if not scenarios.is_checked:
            listed = counted(len(task.maxima[j]), "listed value")
            yield f"Not checked: that the {listed} stand for {scenarios.text(task, style)}."
    if task.continuous is not None:
        yield "Not checked: its claim that the same holds for all other edges."


def trust_lines(checked: Checked) -> Iterator[str]:
    yield f"The proof rests on these modules of the checker: {', '.join(checked.modules)}."
    yield f"Its wording rests on {', '.join(WORDING)}."
