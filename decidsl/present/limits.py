"""The table of limits and reports."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import groupby

from decidsl.base.diagnostics import counted
from decidsl.base.numerals import to_float
from decidsl.model.expression import Expression, Rates, value_of
from decidsl.model.forbidden import under_stateless
from decidsl.model.task import Limit, Task
from decidsl.present.sentences.ranges import title_at_worst
from decidsl.present.sentences.wording import digits_of, number, side_by_side
from decidsl.present.tables import MOST_ROWS, Table, printable_table

_MARGIN = Fraction(1, 10**7)
_TINY = 1e-300
_BINDS = 1e-9  # a case with less room than this share of its size


def quantities_table(task: Task, rates: Rates, most: int = MOST_ROWS, verdicts: Sequence[str] = ()) -> Table:
    """Each limit, kept or broken, and each report.

    A line with too many cases shows its worst. Of too many rows, the tightest are shown.
    """
    overruns = [max(_overrun(excess, rates) for excess in limit.excesses) for limit in task.limits]
    verdicts = verdicts or ["broken" if overrun > 0 else "kept" for overrun in overruns]

    def rank(position: int) -> tuple[bool, bool, float]:
        return verdicts[position] != "broken", verdicts[position] == "kept", -overruns[position]

    is_rounded = task.randomized and bool(task.rough or under_stateless(task).any())
    remarks: dict[int, str] = {}
    for _, group in groupby(
        range(len(overruns)), lambda n: (task.limits[n].quantity.span, task.limits[n].bound_span)
    ):
        if len(cases := list(group)) <= most:
            remarks |= {position: verdicts[position] for position in cases}
        else:
            worst = min(cases, key=rank)
            remarks[worst] = _of_many(verdicts[worst], [(verdicts[n], overruns[n]) for n in cases])
    rows = [
        _limit_row(task.limits[n], rates, remarks[n], has_margins=is_rounded and overruns[n] <= 0)
        for n in sorted(sorted(remarks, key=rank)[:most])
    ]
    for quantity in task.reports[:most]:
        value = quantity.reading(rates).value
        rows.append(
            [title_at_worst(quantity, rates), "undefined" if value is None else number(value), "", ""]
        )
    cuts = []
    if len(remarks) > most:
        counts = [f"{verdicts.count(word):,} {word}" for word in ("broken", "unclear") if word in verdicts]
        verdict = " and ".join(counts) or "all kept"
        cuts.append(f"the {most} tightest of {counted(len(task.limits), 'limit')}, {verdict}")
    if len(task.reports) > most:
        cuts.append(f"the first {most} of {counted(len(task.reports), 'report')}")
    width = 4 if task.limits else 2
    return printable_table(
        ["quantity", "value", "limit", ""][:width], (row[:width] for row in rows), "; ".join(cuts)
    )


def _overrun(excess: Expression, rates: Rates) -> float:
    """An excess as a share of its size, with its exact sign."""
    value = value_of(excess, rates)
    return (
        math.copysign(max(abs(to_float(value) / to_float(excess.size)), _TINY), value.numerator > 0 or -1)
        if value
        else 0
    )


def _of_many(verdict: str, cases: Sequence[tuple[str, float]]) -> str:
    if verdict != "kept":
        alike = sum(each == verdict for each, _ in cases)
        return f"{verdict} in {alike:,} of {len(cases):,} cases; the worst"
    binding = sum(overrun >= -_BINDS for _, overrun in cases)
    return f"kept; worst of {len(cases):,}; {binding:,} bind{'s' * (binding == 1)}"


def _limit_row(limit: Limit, rates: Rates, verdict: str, *, has_margins: bool) -> list[str]:
    if limit.is_never:
        return [limit.quantity.name, "", "", verdict]
    value = limit.quantity.reading(rates).value
    bound = value_of(limit.bound, rates)
    # Where the chances are rounded, a limit that binds is kept with a margin far below the printed digits.
    is_at_bound = has_margins and value is not None and abs(value - bound) <= _MARGIN * abs(bound)
    shown, allowed = side_by_side(bound if value is None or is_at_bound else value, bound)
    if limit.stated is not None and limit.stated != bound:
        allowed += f" (for {number(limit.stated, digits_of(limit.stated))} on new cases)"
    return [
        title_at_worst(limit.quantity, rates),
        "undefined" if value is None else shown,
        f"{limit.operator} {allowed}",
        verdict,
    ]
