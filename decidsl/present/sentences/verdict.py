"""What a checked certificate proves and what it assumes. The checker itself words what is proven."""

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.base.diagnostics import printable
from decidsl.certificate.matching import Matched
from decidsl.certificate.spec_text import Unchecked
from decidsl.certificate.verification import Verification
from decidsl.checker import words
from decidsl.checker.fields import Rejected
from decidsl.checker.kernel import Checked
from decidsl.checker.sets.ranges import Range
from decidsl.checker.spaces.cells import Cells
from decidsl.checker.spaces.plans import Plans
from decidsl.checker.style import Style
from decidsl.language.assumptions import assumptions_of, goals_of, least_calls
from decidsl.language.compiler import Compiled
from decidsl.language.lower.arrays import Value
from decidsl.language.syntax import tree as s
from decidsl.model.promise import HeldOut
from decidsl.present.sentences.assumptions import (
    assumption_lines,
    goal_sentence,
    least_sentences,
    notes_besides_rounding,
    rounding_sentences,
)
from decidsl.present.sentences.continuous import verdict_lines
from decidsl.present.sentences.promise import recheck_sentences


def verdict_text(verification: Verification | Rejected, *, full: bool = False) -> str:
    if isinstance(verification, Rejected):
        return printable(f"Rejected: {verification}.")
    style = Style(numerals.figure, full)
    checked = verification.checked
    spec = verification.spec
    goals = []
    if isinstance(spec, Matched):
        checked = _with_names_of(spec, checked) if spec.same_weights else checked
        goals = list(map(goal_sentence, spec.task.provenance.goals))
    lines = [
        *words.statement(checked, style, goals),
        *(verdict_lines(verification.all_edges) if verification.all_edges else ()),
        "",
        *_rule(verification),
        *(
            _matched(verification, spec, style)
            if isinstance(spec, Matched)
            else _unchecked(verification, spec, style)
        ),
        "",
        *words.trust_lines(checked),
        *_beyond_the_checker(verification),
        f"The certificate is {verification.digest}.",
    ]
    return "\n".join(map(printable, lines))


def _with_names_of(spec: Matched, checked: Checked) -> Checked:
    """The checked task with the spec's names, which prove nothing. It keeps its checked space."""
    sets = {
        j: replace(each, is_checked=True) if isinstance(each, Range) else each
        for j, each in spec.read.sets.items()
    }
    return replace(checked, task=replace(spec.read, space=checked.task.space, sets=sets))


def _matched(verification: Verification, spec: Matched, style: Style) -> Iterator[str]:
    provenance = spec.task.provenance
    conventions = verification.conventions
    whose = "the spec's" if verification.spec_given else "that of the spec's text inside the certificate"
    settings = ", ".join(f"{name} = {numerals.exact(value)}" for name, value in provenance.params.items())
    remarks = [f", with {settings}"] * bool(settings) + [", solved with --randomized"] * spec.made_randomized
    remarks += [", but for the bounds of its limits with confidence"] * bool(spec.promise)
    remarks += [", to within the rounding of its weights"] * (not spec.same_weights)
    yield f"The task is {whose}{''.join(remarks)}."
    if not verification.same_text:
        yield "The spec's text inside the certificate is worded differently. It was not checked."
    yield (
        "The proof is about these, as they were counted or stated:"
        if spec.promise
        else "Assumed to be right:"
    )
    yield from (f"- {line}" for line in assumption_lines(provenance.assumptions))
    yield from notes_besides_rounding(provenance)
    yield from least_sentences(provenance, full=style.full)
    yield from rounding_sentences(provenance, conventions.earlier_rounding)
    if spec.promise:
        yield from recheck_sentences(spec.task, spec.promise)
        if conventions.split_caveat and isinstance(spec.promise.method, HeldOut):
            yield conventions.split_caveat
    if style.full:
        yield from words.table_lines(spec.read, style)
        yield from _value_lines(spec.spec.compiled, style)
        yield from _listing("The spec:", provenance.source.text)


def _unchecked(verification: Verification, spec: Unchecked, style: Style) -> Iterator[str]:
    yield from words.assumed_lines(verification.checked.task, style)
    yield f"Not checked: that the task is what the spec's text says, since {spec.reason}."
    yield "`--spec SPEC` checks the task against a spec and its files."
    if assumptions := assumptions_of(spec.lines):
        yield "That text assumes:"
        yield from (f"- {line}" for line in assumption_lines(assumptions))
    for span in least_calls(spec.lines):
        yield f"- the value of `{span.text}` (line {span.line}), as decidsl worked it out"
    for goal in goals_of(spec.lines):
        yield f"Its goal is `{goal.text}` (line {goal.line})."
    if verification.promised:
        yield "Not checked: that the bounds above are tight enough for new cases. `--spec SPEC` tests them."
    if style.full and spec.text:
        yield from _listing("The spec's text, which was not checked:", spec.text)


def _value_lines(compiled: Compiled, style: Style) -> Iterator[str]:
    """Each table of losses or other values, cell by cell, since it may come from a file or a formula."""
    for name, line in compiled.names.defined.items():
        table = compiled.values.get(name)
        if isinstance(line, s.TableLine) and isinstance(table, Value):
            yield f"{line.head.span.text} is:"
            for cell in np.ndindex(table.numerators.shape):
                case = compiled.names.case_text({axis: cell[axis] for axis in sorted(table.axes)})
                yield f"    {case}: {style.number(Fraction(int(table.numerators[cell]), table.denominator))}"


def _listing(title: str, text: str) -> Iterator[str]:
    yield title
    yield from (
        f"{number:>4} | {line.expandtabs()}".rstrip() for number, line in enumerate(text.splitlines(), 1)
    )


def _beyond_the_checker(verification: Verification) -> Iterator[str]:
    parts = ["for the values between those listed"] * verification.used_balls
    parts += ["for all other edges"] * bool(verification.all_edges)
    if parts:
        yield f"The claims {' and '.join(parts)} rest on decidsl's ball arithmetic, outside the checker."
    parts = ["the spec"] * isinstance(verification.spec, Matched) + ["the rule"] * bool(verification.rule)
    if parts:
        yield f"The comparison with {' and '.join(parts)} rests on the rest of decidsl."


def _rule(verification: Verification) -> Iterator[str]:
    if verification.rule is None:
        return
    if isinstance(verification.checked.task.space, Cells):
        yield "The rule decides as the certificate's strategy does at the observations that occur."
        yield "Not checked: where its cut-offs lie between those. It keeps the order there."
    elif departure := verification.departure:
        instead = "nothing" if departure.decision is None else f"{departure.decision}, by `otherwise`"
        yield "The rule decides as the certificate's strategy does at the observations that can occur."
        yield f"At `{departure.point}`, which cannot, it decides {instead}."
    else:
        yield "The rule decides as the certificate's strategy does."
    if isinstance(verification.checked.task.space, Plans) and verification.rule.policy.otherwise is not None:
        yield "Not checked: its `otherwise`, which is only for what has no probability or is no label."
    if verification.rule.certificate not in (None, verification.digest):
        yield f"It was saved with another certificate: {verification.rule.certificate}."
    if not verification.conventions.records_columns and not isinstance(verification.spec, Matched):
        yield "Not checked: the columns that it reads, and its `otherwise`. `--spec SPEC` checks those."
