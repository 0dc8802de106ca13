"""The table of a strategy's rates in each state and intervention."""

from collections.abc import Sequence

from decidsl.base.diagnostics import counted
from decidsl.explain.plans.quantities import quantities_of
from decidsl.model.expression import Rates
from decidsl.model.plan import Plan
from decidsl.model.plans import Repeat
from decidsl.model.rates import likeliest
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.sentences.wording import FINE_DIGITS, number
from decidsl.present.tables import MOST_ROWS, Table, printable_table

Columns = tuple[list[str], list[list[str]]]  # a header, and its cells by row
_FEW_DECISIONS = 6  # each has a column
_MOST_COLUMNS = 12  # for the decisions that a rule makes; with more, only the likeliest is shown


def rates_table(task: Task, strategy: Strategy, rates: Rates, most: int = MOST_ROWS) -> Table:
    """The probability of each decision in each state and intervention, in at most so many rows."""
    if (task.sets or task.decisions.sets) and not task.plans:
        return Table((), ())  # the limits and reports say more than the chance of each set
    shown, count = plain_measures(task, most)
    if isinstance(strategy, Plan):
        header, cells = _plan_columns(task, strategy, rates, shown)
    else:
        header, cells = _rule_columns(task, rates, shown)
    rows = ([task.measures.each[m].name or "nothing", *row] for m, row in zip(shown, cells, strict=True))
    caption = f"{len(shown):,} of {counted(count, 'row')}" if len(shown) < count else ""
    return printable_table(["given", *header], rows, caption)


def _rule_columns(task: Task, rates: Rates, shown: Sequence[int]) -> Columns:
    """Each state's decisions, and its number of cases if it was counted."""
    decisions = range(len(task.decisions))
    columns = [d for d in decisions if len(decisions) <= _FEW_DECISIONS or any(rates[m][d] for m in shown)]
    header, cells = _decisions(
        task, [rates[m] for m in shown], columns if len(columns) <= _MOST_COLUMNS else None
    )
    cases = [task.measures.each[m].cases for m in shown]
    if any(count is not None for count in cases):
        header.append("cases")
        for row, count in zip(cells, cases, strict=True):
            row.append("" if count is None else f"{count:,}")
    return header, cells


def plain_measures(task: Task, most: int) -> tuple[list[int], int]:
    """Up to so many of the measures that are not reweighted, those in use first; and how many there are."""
    plain = task.measures_shown
    used = set(task.measures_in_use) if len(plain) > most else set()
    return sorted(sorted(plain, key=lambda m: m not in used)[:most]), len(plain)


def _plan_columns(task: Task, plan: Plan, rates: Rates, shown: Sequence[int]) -> Columns:
    """Each state's decisions, and its sample size or the chance of each optional observation."""
    plans = plan.plans
    quantities = [quantities_of(plan, rates[m]) for m in shown]
    columns = range(plans.decisions) if plans.decisions <= _FEW_DECISIONS else None
    header, cells = _decisions(task, [each.decisions for each in quantities], columns)
    if isinstance(plans.form, Repeat):
        header += ["expected sample", "greatest"]
        samples = [[number(each.expected[0], FINE_DIGITS), f"{each.greatest[0]:,}"] for each in quantities]
    else:
        header += [f"observe {task.observations[axis].name}" for axis in plans.axes]
        samples = [list(map(number, each.expected)) for each in quantities]
    return header, [row + sample for row, sample in zip(cells, samples, strict=True)]


def _decisions(task: Task, rows: Rates, columns: Sequence[int] | None) -> Columns:
    """A column for each of these decisions. With None, each row has its likeliest decision instead."""
    labels = task.decisions.labels
    if columns is not None:
        return [f"decide {labels[d]}" for d in columns], [[number(row[d]) for d in columns] for row in rows]
    best = zip(rows, map(likeliest, rows), strict=True)
    return ["likeliest decision", "probability"], [[labels[d], number(row[d])] for row, d in best]
