"""A validation in sentences."""

from collections.abc import Iterator
from fractions import Fraction

from decidsl.base.diagnostics import counted, listed, printable
from decidsl.present.sentences.wording import number, quoted
from decidsl.studies.validation.report import Estimate, Report


def fit_noun(report: Report) -> str:
    return "resample" if report.design.bootstrap else "fold"


def cases_text(count: Fraction) -> str:
    """A number of cases, which random choices and the bootstrap can make fractional."""
    if count.denominator == 1:
        return f"{int(count):,}"
    return f"{float(count):,.1f}" if count > 1 else number(count, 2)


def validation_headline(report: Report) -> str:
    broken = sum(not limit.held_out.kept for limit in report.limits)
    verdict = (
        f"breaks {counted(broken, 'limit')}" if broken else "keeps the limits" if report.limits else "scores"
    )
    values = (
        f"{score.quantity.title} = {'undefined' if score.value is None else number(score.value)}"
        for score in (objective.held_out for objective in report.objectives)
    )
    return printable(f"On held-out cases, the rule {verdict}: {', then '.join(values)}")


def validation_sentences(report: Report) -> Iterator[str]:
    yield from _method(report)
    yield from _lacking_rules(report)
    if report.undecided:
        share = f"{cases_text(report.undecided)} of the {counted(report.cases, 'case')}"
        yield f"{share} got no decision when held out, and each counts as the worst decision for it."
        if all(fit.rule for fit in report.fits):
            yield "No case fitted was like them: use fewer labels, a cut-off or `otherwise decide LABEL`."
    else:
        yield "Every held-out case got a decision."
    yield from _limits(report)
    yield from _cautions(report)


def _method(report: Report) -> Iterator[str]:
    design = report.design
    cases = counted(report.cases, "case")
    if report.groups is not None:
        cases += f", in {counted(report.groups, 'group')} by `{design.group}` that were kept whole,"
    if design.bootstrap:
        yield (
            f"The {cases} were resampled {report.count:,} times. The rule of each resample was tried on the "
            "cases that it left out, and each case counts once. A resample has only about 63% of the cases, "
            "so the estimates lean to the worse side."
        )
        if len(report.fits) > report.count:
            yield "One more fit left out the cases that were in every resample."
    else:
        yield (
            f"The {cases} were dealt into {report.count:,} folds. Each fold was decided by a rule fitted "
            "to the other folds."
        )
    if report.whole.rule:
        yield "`fitted` scores the rule of all the cases on those cases. Expect `held out` on new ones."


def _lacking_rules(report: Report) -> Iterator[str]:
    if report.whole.rule is None:
        yield f"All the cases together give no rule: the status is {report.whole.status}."
    causes: dict[str, int] = {}
    for fit in report.fits:
        if fit.rule is None:
            late = "time ran out" if fit.status == "unknown" else "no strategy kept the limits"
            causes[fit.fault or late] = causes.get(fit.fault or late, 0) + 1
    of = f"of the {counted(len(report.fits), 'fit')}"
    for cause, count in list(causes.items())[:3]:
        yield f"For {count:,} {of} there was no rule, since {cause}."
    if late_fits := sum(fit.status == "feasible" for fit in report.fits):
        yield f"For {late_fits:,} {of}, the rule was the best found in time, so another run may differ."


def _limits(report: Report) -> Iterator[str]:
    doubtful = [quoted(limit.held_out.quantity) for limit in report.limits if _is_in_doubt(limit)]
    if doubtful:
        yield f"For {listed(doubtful, 3)} the limit is inside the interval: new cases may keep or break it."
    stated = [
        limit.held_out.limit for limit in report.limits if not limit.held_out.kept or _is_in_doubt(limit)
    ]
    if any(limit and limit.confidence is None and limit.quantity.proportion for limit in stated):
        yield "To keep a limit on new cases, add `with confidence 95%` to it."
    if any(limit.broken for limit in report.limits):
        yield f"A {fit_noun(report)} holds out few cases, so a limit can break in some by chance alone."


def _is_in_doubt(limit: Estimate) -> bool:
    if limit.held_out.limit and limit.held_out.limit.confidence:  # the promise says more than the interval
        return False
    bound = limit.held_out.bound
    interval = limit.interval
    return bound is not None and interval is not None and interval[0] < bound < interval[1]


def _cautions(report: Report) -> Iterator[str]:
    if any(limit.confidence for limit in report.task.limits):
        if report.design.bootstrap:
            yield "A resample repeats cases, so no guarantee holds for it: use folds for `with confidence`."
        else:
            yield "Each fold's rule has its own guarantee, from fewer cases, so it may be more cautious."
    if any(fit.rule and fit.rule.table.runs.lots for fit in report.fits):
        yield "A case that is decided at random counts for each decision by its probability."
    if report.task.provenance.weight_columns:
        yield "A row is held out whole, with all its weight."
