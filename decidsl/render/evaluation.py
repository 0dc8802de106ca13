"""An evaluation as the terminal shows it, and as plain data for `--json`."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np

from decidsl import numerals
from decidsl.audit.evaluation import Breach, Evaluation
from decidsl.audit.intervals import LEVEL, Count, figure_count, rate_counts
from decidsl.diagnostics import counted, listed, printable
from decidsl.model.expression import evaluate, value_of
from decidsl.model.task import Figure
from decidsl.numerals import float_or_none
from decidsl.render.tables import MOST_ROWS, Table, figures_table, rates_table
from decidsl.render.text import table_text, wrapped
from decidsl.text.wording import DIGITS, FINE_DIGITS, choice_text, directed, number, points_text


class Score:
    """An evaluation as Python users see it. Figures are exact; `optimum` is None if no strategy was found."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self.objective, self.optimum, self.kept = evaluation.objective, evaluation.optimum, evaluation.kept

    def __str__(self) -> str:
        return evaluation_text(self._evaluation)

    def __repr__(self) -> str:
        return f"<{_headline(self._evaluation)}>"

    def to_dict(self) -> dict[str, Any]:
        """What `decidsl evaluate --json` prints."""
        return evaluation_data(self._evaluation)


def evaluation_text(evaluation: Evaluation) -> str:
    task, rates = evaluation.task, evaluation.rates
    tables = [rates_table(task, rates), figures_table(task, rates)]
    if evaluation.on_new_cases:
        tables.append(_intervals_table(evaluation))
    sentences = "\n".join(wrapped(printable(sentence)) for sentence in _sentences(evaluation))
    return "\n\n".join([_headline(evaluation), *(table_text(t) for t in tables if t.rows), sentences])


def evaluation_data(evaluation: Evaluation) -> dict[str, Any]:
    task, rates, labels = evaluation.task, evaluation.rates, evaluation.task.decisions.labels
    counts = rate_counts(task, evaluation.strategy) if evaluation.on_new_cases else {}

    def entry(figure: Figure) -> dict[str, Any]:
        count = figure_count(figure, evaluation.strategy) if evaluation.on_new_cases else None
        return {
            "name": figure.name,
            "at": dict(figure.at),
            "value": float_or_none(evaluate(figure.expression, rates)),
            **(
                {"count": count.hits, "cases": count.cases, "interval": list(count.interval)} if count else {}
            ),
        }

    return {
        "kept": evaluation.kept,
        "objective": float_or_none(evaluation.objective),
        "optimum": float_or_none(evaluation.optimum),
        "optimum_status": evaluation.best.status,
        "distance": float_or_none(_distance(evaluation)),
        "objectives": [entry(objective.figure) for objective in task.objectives],
        "constraints": [
            entry(limit.figure)
            | {
                "operator": limit.operator,
                "limit": float_or_none(value_of(limit.bound, rates)),
                "kept": limit.is_kept(evaluation.rates),
            }
            for limit in task.limits
        ],
        "order_kept": not evaluation.breaches,
        "reports": [entry(figure) for figure in task.reports],
        "rates": [
            {
                "given": dict(measure.given),
                "cases": measure.cases,
                "decisions": dict(zip(labels, map(float_or_none, rates[m]), strict=True)),
            }
            | (
                {"intervals": {d: list(count.interval) for d, count in zip(labels, counts[m], strict=True)}}
                if m in counts
                else {}
            )
            for m, measure in enumerate(task.measures.each)
            if measure.weighting is None
        ],
        "explanation": "\n".join(_sentences(evaluation)),
    }


def _headline(evaluation: Evaluation) -> str:
    task = evaluation.task
    broken = sum(not limit.is_kept(evaluation.rates) for limit in task.limits)
    faults = [counted(broken, "limit")] * bool(broken) + ["the order"] * bool(evaluation.breaches)
    verdict = f"breaks {listed(faults)}" if faults else "keeps the limits" if task.limits else "scores"
    values = (
        f"{each.figure.title} = {number(value_of(each.figure.expression, evaluation.rates), FINE_DIGITS)}"
        for each in task.objectives
    )
    subject = "On the new cases, the rule" if evaluation.on_new_cases else "The rule"
    return printable(f"{subject} {verdict}: {', then '.join(values)}")


def _intervals_table(evaluation: Evaluation) -> Table:
    task, strategy = evaluation.task, evaluation.strategy
    figures = [*(o.figure for o in task.objectives), *(limit.figure for limit in task.limits), *task.reports]
    counts = {figure.title: count for figure in figures if (count := figure_count(figure, strategy))}
    for m, row in rate_counts(task, strategy).items():
        given = f" | {name}" if (name := task.measures.each[m].name) else ""
        for label, count in zip(task.decisions.labels, row, strict=True):
            counts.setdefault(f"P(decide {label}{given})", count)
    shown = list(counts.items())[:MOST_ROWS]
    rows = tuple((printable(title), f"{c.hits:,} of {c.cases:,}", _interval(c)) for title, c in shown)
    table = Table(("share", "cases", f"{LEVEL:.0%} interval"), rows, "Clopper-Pearson, each on its own")
    return replace(table, caption=f"{table.caption}; --json has all") if len(counts) > MOST_ROWS else table


def _interval(count: Count) -> str:
    low, high = map(Fraction, count.interval)
    return f"{directed(low, DIGITS, numerals.DOWN)} to {directed(high, DIGITS, numerals.UP)}"


def _sentences(evaluation: Evaluation) -> Iterator[str]:
    task = evaluation.task
    for breach in evaluation.breaches:
        yield _breach(evaluation, breach)
    yield _comparison(evaluation)
    for limit in task.limits:
        if limit.is_ratio and evaluate(limit.figure.expression, evaluation.rates) is None:
            yield f"`{limit.figure.title}` is kept only because its condition never occurs."
    if (evaluation.strategy.by_lot & task.possible).any():
        yield "The rule decides by lot, so it is measured against strategies that may do so too."
        if evaluation.on_new_cases:
            yield "A share that a lot enters is an expectation, not a count, and has no interval."
    if any(limit.confidence for limit in task.limits):
        yield "Limits `with confidence` are judged on these cases alone; an evaluation promises nothing."
    yield from task.provenance.notes


def _breach(evaluation: Evaluation, breach: Breach) -> str:
    task, strategy = evaluation.task, evaluation.strategy
    first, second = (
        f"{points_text(task.observations, np.array([point]))} gets "
        f"{choice_text(task, strategy, int(strategy.choice[point]))}"
        for point in breach.points
    )
    way = "increasing" if breach.trend.increasing else "decreasing"
    return f"The decision is not {way} in {task.observations[breach.trend.axis].name}: {first}, but {second}."


def _comparison(evaluation: Evaluation) -> str:
    task, optimum, distance = evaluation.task, evaluation.optimum, _distance(evaluation)
    kind = "strategy" if task.randomized else "partition"
    if optimum is None or distance is None:
        if evaluation.best.status == "infeasible":
            return f"No {kind} keeps all the limits, so there is no optimum to compare with."
        return f"No {kind} that keeps the limits was found in time, so there is no optimum to compare with."
    best = "The optimum" if evaluation.best.status == "optimal" else f"The best {kind} found in time"
    best += " on these cases, in hindsight," * evaluation.on_new_cases
    best += f" is {number(optimum, numerals.apart(optimum, evaluation.objective, FINE_DIGITS))}"
    if not distance:
        return f"{best}, and the rule reaches it."
    if distance > 0:
        return f"{best}; the rule is {number(distance)} worse."
    return (
        f"{best}; the rule is {number(-distance)} better{'' if evaluation.kept else ', but is not allowed'}."
    )


def _distance(evaluation: Evaluation) -> Fraction | None:
    """How much worse than the optimum the rule is."""
    optimum = evaluation.optimum
    return None if optimum is None else evaluation.task.objectives[0].sign * (evaluation.objective - optimum)
