"""What a checked certificate proves and what it assumes. The checker itself words what is proven."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from decidsl import checker
from decidsl.base import numerals
from decidsl.base.diagnostics import listed, printable
from decidsl.certificate.compare import ROUNDING
from decidsl.certificate.verification import Matched, Verification
from decidsl.certificate.versions import Conventions
from decidsl.model.promise import HeldOut
from decidsl.model.provenance import MANTISSA, Provenance
from decidsl.present.sentences.continuous import verdict_lines
from decidsl.present.sentences.promise import recheck_sentences

_FEW_TABLES = 4
_BETWEEN = (
    "Proven too, by ball arithmetic in `verify` and not by the stand-alone checker: "
    "all of that holds at every value between those listed."
)


def verdict_text(verification: Verification | checker.Rejected) -> str:
    if isinstance(verification, checker.Rejected):
        return printable(f"Rejected: {verification}.")
    checked, spec = verification.checked, verification.spec
    # Names prove nothing, so with a spec they are taken from the spec.
    task = (
        replace(checker.read_task(spec.record), randomized=checked.task.randomized) if spec else checked.task
    )
    tables = listed([f"p(x | {name})" for name in task.measures], _FEW_TABLES)
    lines = [
        *checker.statement(task, checked.strategy, checked.claims, numerals.figure),
        *(verdict_lines(verification.all_edges) if verification.all_edges else ()),
        *[_BETWEEN] * bool(checked.task.ranges.unchecked),
        "",
        f"The certificate is {verification.digest}.",
        *_rule(verification),
        *(
            _with_spec(spec, tables, verification.conventions)
            if spec
            else _without_spec(verification, tables)
        ),
    ]
    return "\n".join(map(printable, lines))


def rounding_sentences(provenance: Provenance, earlier: str | None = None) -> Iterator[str]:
    if not provenance.rounded:
        return
    laws = listed([f"`{each.law}` for {each.axis} (line {each.line})" for each in provenance.rounded])
    if earlier:
        most = numerals.figure(ROUNDING + Fraction(1, 2**MANTISSA), 2, numerals.UP)
        error = f"{earlier}, and is off by at most {most}."
    else:
        most = numerals.figure(Fraction(1, 2**MANTISSA), 2, numerals.UP)
        error = f"In each law, the probability of a bin, or of a run of bins, is off by at most {most}."
    yield f"Rounded: {laws}. The proof is about the rounded tables. {error}"


def _with_spec(spec: Matched, tables: str, conventions: Conventions) -> Iterator[str]:
    exception = ", but for the bounds of its limits with confidence" if spec.promise else ""
    yield f"The task is the spec's{', solved with --randomized' if spec.lots_added else ''}{exception}."
    if not spec.same_text:
        yield "The spec's text inside the certificate is worded differently. It was not checked."
    if spec.task.provenance.rounded:
        yield f"Assumed: the spec's laws and tables, before rounding, give the distributions {tables}."
        yield from rounding_sentences(spec.task.provenance, conventions.earlier_rounding)
    elif spec.promise:
        yield f"The proof is about the counted cases in the tables {tables}."
    else:
        yield f"Assumed: the spec's tables are the true distributions: {tables}."
    if spec.promise:
        yield from recheck_sentences(spec.task, spec.promise)
        if conventions.split_caveat and isinstance(spec.promise.method, HeldOut):
            yield conventions.split_caveat


def _without_spec(verification: Verification, tables: str) -> Iterator[str]:
    yield f"Assumed: the certificate's tables, which may be rounded or counted, are right: {tables}."
    yield "Not checked: that the task is what the spec's text says. `--spec SPEC` checks that."
    if verification.promised:
        yield "Not checked: that the bounds above are tight enough for new cases. `--spec SPEC` tests them."


def _rule(verification: Verification) -> Iterator[str]:
    if verification.rule is None:
        return
    yield "The rule decides as the certificate's strategy does."
    if verification.checked.task.plan and verification.rule.policy.otherwise is not None:
        yield "Not checked: its `otherwise`, which is only for what has no probability or is no label."
    if verification.rule.certificate not in (None, verification.digest):
        yield f"It was saved with another certificate: {verification.rule.certificate}."
    if not verification.conventions.records_columns and not verification.spec:
        yield "Not checked: the columns that it reads, and its `otherwise`. `--spec SPEC` checks those."
