"""An evaluation as the terminal shows it, and as plain data for `--json`."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from decidsl.base import numerals
from decidsl.base.diagnostics import printable
from decidsl.base.numerals import float_or_none
from decidsl.model.expression import value_of
from decidsl.model.plan import Plan
from decidsl.model.task import Quantity
from decidsl.present.limits import quantities_table
from decidsl.present.plan_data import plan_rates_data
from decidsl.present.rates import rates_table
from decidsl.present.sentences.evaluation import evaluation_headline, evaluation_sentences
from decidsl.present.sentences.wording import DIGITS, directed
from decidsl.present.tables import MOST_ROWS, Table
from decidsl.present.text import table_text, wrapped
from decidsl.rules.score.evaluation import Evaluation
from decidsl.rules.score.intervals import LEVEL, Count, quantity_count, rate_counts


def evaluation_text(evaluation: Evaluation) -> str:
    task, rates = evaluation.task, evaluation.rates
    tables = [
        rates_table(task, evaluation.strategy, rates),
        quantities_table(task, rates, verdicts=evaluation.verdicts),
    ]
    if evaluation.has_intervals:
        tables.append(_intervals_table(evaluation))
    sentences = "\n".join(wrapped(printable(sentence)) for sentence in evaluation_sentences(evaluation))
    return "\n\n".join(
        [evaluation_headline(evaluation), *(table_text(t) for t in tables if t.rows), sentences]
    )


def evaluation_data(evaluation: Evaluation) -> dict[str, Any]:
    task = evaluation.task
    rates = evaluation.rates
    labels = evaluation.task.decisions.labels
    counts = rate_counts(task, evaluation.strategy) if evaluation.has_intervals else {}

    def entry(quantity: Quantity) -> dict[str, Any]:
        count = quantity_count(quantity, evaluation.strategy) if evaluation.has_intervals else None
        reading = quantity.reading(rates)
        cases = {"count": count.hits, "cases": count.cases, "interval": list(count.interval)} if count else {}
        return {
            "name": quantity.name,
            "at": dict(quantity.at + reading.worst_at),
            "value": float_or_none(reading.value),
            **cases,
        }

    return {
        "kept": evaluation.kept,
        "objective": float_or_none(evaluation.objective),
        "optimum": float_or_none(evaluation.optimum),
        "optimum_status": evaluation.best.status,
        "distance": float_or_none(evaluation.distance),
        "objectives": [entry(objective.quantity) for objective in task.objectives],
        "constraints": [
            entry(limit.quantity)
            | {
                "operator": limit.operator,
                "limit": float_or_none(value_of(limit.bound, rates)),
                "kept": limit.is_kept(evaluation.rates) if limit.quantity.lacks is None else None,
                "verdict": verdict,
            }
            for limit, verdict in zip(task.limits, evaluation.verdicts, strict=True)
        ],
        "order_kept": not evaluation.breaches,
        "shape_kept": evaluation.shape_kept,
        "reports": [entry(quantity) for quantity in task.reports],
        "rates": plan_rates_data(task, evaluation.strategy, rates)
        if isinstance(evaluation.strategy, Plan)
        else [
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
        "explanation": "\n".join(evaluation_sentences(evaluation)),
    }


def _intervals_table(evaluation: Evaluation) -> Table:
    task, strategy = evaluation.task, evaluation.strategy
    quantities = [
        *(o.quantity for o in task.objectives),
        *(limit.quantity for limit in task.limits),
        *task.reports,
    ]
    counts = {
        quantity.title: count for quantity in quantities if (count := quantity_count(quantity, strategy))
    }
    for m, row in ({} if task.sets else rate_counts(task, strategy)).items():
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
