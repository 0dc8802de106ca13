"""A validation as the terminal shows it, and as plain data for `--json`."""

from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

from decidsl.base import numerals
from decidsl.base.diagnostics import counted, printable
from decidsl.base.numerals import float_or_none
from decidsl.model.axes import case_text
from decidsl.present.sentences.validation import (
    cases_text,
    fit_noun,
    validation_headline,
    validation_sentences,
)
from decidsl.present.sentences.wording import DIGITS, digits_of, directed, number, side_by_side
from decidsl.present.tables import MOST_ROWS, Table, printable_table
from decidsl.present.text import table_text, wrapped
from decidsl.rules.score.intervals import LEVEL
from decidsl.studies.validation.cutoffs import CutOff
from decidsl.studies.validation.report import Estimate, Report
from decidsl.studies.validation.scoring import Scored


def validation_text(report: Report) -> str:
    tables = [_quantities_table(report), _limits_table(report), _cutoffs_table(report)]
    sentences = "\n".join(wrapped(printable(sentence)) for sentence in validation_sentences(report))
    return "\n\n".join([validation_headline(report), *(table_text(t) for t in tables if t.rows), sentences])


def validation_data(report: Report) -> dict[str, Any]:
    return {
        **_quantities_data(report, _held_out_data),
        "in_sample": _quantities_data(report, lambda estimate: _scored_data(estimate.fitted))
        if report.whole.rule
        else None,
        "method": "bootstrap" if report.design.bootstrap else "folds",
        "fits": len(report.fits),
        "statuses": dict(Counter(fit.status or "error" for fit in report.fits)),
        "cases": report.cases,
        "groups": report.groups,
        "no_decision": _count(report.undecided),
        "cutoffs": [
            {"name": cutoff.axis, "at": dict(cutoff.at), "value": _edge(cutoff.value)}
            | {"values": list(map(_edge, cutoff.others))}
            for cutoff in report.cutoffs
        ],
        "explanation": "\n".join([*validation_sentences(report), "The intervals are approximate."]),
    }


def _quantities_data(report: Report, entry: Callable[[Estimate], dict[str, Any]]) -> dict[str, Any]:
    objectives, limits = list(map(entry, report.objectives)), list(map(entry, report.limits))
    return {
        "kept": all(limit["kept"] for limit in limits),
        "objective": objectives[0]["value"],
        "objectives": objectives,
        "constraints": limits,
        "reports": list(map(entry, report.reports)),
    }


def _held_out_data(estimate: Estimate) -> dict[str, Any]:
    data = _scored_data(estimate.held_out) | {"interval": estimate.interval and list(estimate.interval)}
    return data | {"broken": estimate.broken, "judged": estimate.judged} if estimate.held_out.limit else data


def _scored_data(scored: Scored | None) -> dict[str, Any]:
    assert scored is not None
    data: dict[str, Any] = {"name": scored.quantity.name, "at": dict(scored.quantity.at)}
    data["value"] = float_or_none(scored.value)
    if scored.share:
        data["count"], data["cases"] = map(_count, scored.share.totals)
    if scored.limit:
        data |= {"operator": scored.limit.operator, "limit": float_or_none(scored.bound), "kept": scored.kept}
    return data


def _count(cases: Fraction) -> int | float:
    return int(cases) if cases.denominator == 1 else float(cases)


def _quantities_table(report: Report) -> Table:
    rows = []
    for estimate in (*report.objectives, *report.limits, *report.reports):
        share = estimate.held_out.share
        ends = zip(estimate.interval or (), (numerals.DOWN, numerals.UP), strict=False)
        cases = " of ".join(map(cases_text, share.totals)) if share else ""
        interval = " to ".join(directed(Fraction(end), DIGITS, way) for end, way in ends) or "-"
        rows.append(
            (
                estimate.held_out.quantity.title,
                _value(estimate.fitted),
                _value(estimate.held_out),
                interval,
                cases,
            )
        )
    width = 5 if any(row[-1] for row in rows) else 4
    header = ("quantity", "fitted", "held out", f"{LEVEL:.0%} interval", "cases")[:width]
    return _table(header, [row[:width] for row in rows], "the intervals are approximate")


def _limits_table(report: Report) -> Table:
    rows = []
    for estimate in sorted(report.limits, key=lambda limit: limit.held_out.kept):
        scored = estimate.held_out
        assert scored.limit is not None and scored.bound is not None
        bound = number(scored.bound, digits_of(scored.bound) if scored.limit.bound.is_constant else DIGITS)
        often = (
            f"{estimate.broken:,} of {counted(estimate.judged, fit_noun(report))}" if estimate.judged else "-"
        )
        limit = f"{scored.quantity.title} {scored.limit.operator} {bound}"
        rows.append((limit, "kept" if scored.kept else "broken", often))
    return _table(("limit", "held out", "broken in"), rows)


def _edge(value: Fraction | float | None) -> float | str | None:
    """JSON has no infinities."""
    return str(value) if isinstance(value, float) else float_or_none(value)


def _cutoffs_table(report: Report) -> Table:
    def row(cutoff: CutOff) -> tuple[str, ...]:
        name = f"{cutoff.axis} for {case_text(cutoff.at)}" if cutoff.at else cutoff.axis
        others = cutoff.others or (None,)
        values = cutoff.value, others[0], others[(len(others) - 1) // 2], others[-1]
        found = f"{len(cutoff.others):,} of {counted(report.count, fit_noun(report))}"
        return (
            name,
            *(
                number(value, digits_of(value, 6)) if isinstance(value, Fraction) else str(value or "-")
                for value in values
            ),
            found,
        )

    header = "cut-off", "all cases", "lowest", "median", "highest", "found in"
    return _table(header, list(map(row, report.cutoffs)))


def _value(scored: Scored | None) -> str:
    if scored is None or scored.value is None:
        return "-" if scored is None else "undefined"
    return number(scored.value) if scored.bound is None else side_by_side(scored.value, scored.bound)[0]


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]], caption: str = "") -> Table:
    if len(rows) > MOST_ROWS:
        caption = "; ".join(filter(None, [caption, f"{MOST_ROWS} of {len(rows):,} rows, and --json has all"]))
    return printable_table(header, rows[:MOST_ROWS], caption)
