"""Shadow prices, and the limits that bind."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import listed
from decidsl.explain.duals import LinePrice, line_prices
from decidsl.explain.reasons import Explanation
from decidsl.model.expression import extent
from decidsl.model.task import Limit, Task
from decidsl.present.sentences.wording import directed, number, quoted

_FEW = 3  # limits that are spelt out
_NUDGE = 1e-9  # keeps the logarithm of a power of ten, in floats, from rounding down


def price_sentences(
    task: Task, explanation: Explanation, room: Fraction | None, *, randomizing_helps: bool
) -> Iterator[str]:
    """The shadow prices, and which limits bind or do not matter. No gain is said to be over `room`."""
    lines = line_prices(task, explanation.prices)
    priced = sorted((line for line in lines if line.price), key=lambda line: -abs(line.price or Fraction(0)))
    yield from _offers(task, priced, room, " at the randomized optimum" * randomizing_helps)
    vacuous = explanation.notes.vacuous if explanation.notes else ()
    binding = set(explanation.binding).difference(vacuous)
    tight = [_name(task, line) for line in lines if line.price is None and binding.intersection(line.limits)]
    if tight:
        subject = f"limit {tight[0]} binds" if len(tight) == 1 else f"limits {listed(tight, _FEW)} bind"
        yield f"The {subject}{' at the randomized optimum' * randomizing_helps}."
    free = [_name(task, line) for line in lines if line.price == 0 and not binding.intersection(line.limits)]
    if free and not randomizing_helps:
        many = "any limit" if len(free) == len(lines) else "any other limit"
        # "Any other" would take in a limit that has no price and has not been named.
        named = len(free) + len(priced) + len(tight) == len(lines)
        names = many if named and len(free) > _FEW else listed(free, _FEW, "or")
        yield f"Loosening {names} would not improve {quoted(task.objectives[0].quantity)}."


def _offers(task: Task, priced: Sequence[LinePrice], room: Fraction | None, where: str) -> Iterator[str]:
    verb = "saves" if task.objectives[0].sign > 0 else "gains"
    offers = {_offer(task, line, room) for line in priced[: _FEW + 1]}
    if len(offers) == 1 and len(priced) <= _FEW:
        [(change, gain)] = offers
        names = listed([_name(task, line) for line in priced], _FEW, "or")
        yield f"Shadow price{where}: each {change} {names} {verb} {gain}."
    elif priced:
        yield f"Shadow prices{where}: loosening a limit {verb}"
        shown = priced if len(priced) <= _FEW + 1 else priced[:_FEW]
        for line in shown:
            change, gain = _offer(task, line, room)
            yield f"  {gain} for each {change} {_name(task, line)}"
        if len(shown) < len(priced):
            yield f"  and no more for the same change in any of {len(priced) - _FEW:,} others"


def _name(task: Task, line: LinePrice) -> str:
    quantity = task.limits[line.limits[0]].quantity
    if len(line.limits) == 1:
        return quoted(quantity)
    return f"`{quantity.name}` (for all {', '.join([*(axis for axis, _ in quantity.at), *quantity.over])})"


def _offer(task: Task, line: LinePrice, room: Fraction | None) -> tuple[str, str]:
    """A small change of the bound, and the most that it brings."""
    limit = task.limits[line.limits[0]]
    price = line.price or Fraction(0)
    step = min(_step(task.limits[position]) for position in line.limits)
    way = "taken from" if limit.operator == ">=" or price < 0 else "added to"
    gain = directed(abs(price) * step if room is None else min(abs(price) * step, room), 2, numerals.UP)
    return f"{number(step)} {way} the limit", f"{'about' if limit.is_ratio else 'up to'} {gain}"


def _step(limit: Limit) -> Fraction:
    """A power of ten that is small beside the limit."""
    bound = abs(limit.bound.constant)
    if limit.is_ratio:
        budget = min(bound, abs(1 - bound))
    else:
        room = (-extent(excess)[0] for excess in limit.excesses)
        budget = min(bound or Fraction(1, 10), *room) if limit.bound.is_constant else Fraction(0)
    power = math.floor(numerals.logarithm(budget) / math.log(10) + _NUDGE) - 1 if budget > 0 else -2
    return Fraction(10) ** power
