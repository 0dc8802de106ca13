"""Runs the checker on a file, and holds what it proves against a spec and a saved rule."""

import json
from pathlib import Path

from decidsl.base import ceilings, files
from decidsl.base.diagnostics import Place, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.certificate.certified_families import AllEdges
from decidsl.certificate.matching import Matched, matched
from decidsl.certificate.numbers import Record
from decidsl.certificate.proven_rule import Departure, check_rule
from decidsl.certificate.spec_text import Unchecked, not_compiled, spec_inside, text_of
from decidsl.certificate.versions import Conventions, conventions_of
from decidsl.checker.fields import Malformed, Rejected, TooLarge, digest, parse
from decidsl.checker.kernel import Checked, check_claims, task_of
from decidsl.language.loading import Loaded
from decidsl.rules.stored import SavedRule


@frozen(eq=False)
class Verification:
    checked: Checked
    conventions: Conventions
    digest: str
    promised: bool  # whether the certificate says that its limits were tightened
    spec: Matched | Unchecked
    spec_given: bool  # if not, `spec` is about the text inside the certificate
    same_text: bool  # whether that text is the spec's
    rule: SavedRule | None
    departure: Departure | None
    all_edges: AllEdges | None
    used_balls: bool  # for a range that is no polynomial


def verify(path: Path, spec: Loaded | None, rule: SavedRule | None) -> Verification | Rejected:
    text = files.read_text(path, ceilings.CERTIFICATE_BYTES)
    try:
        return _verified(parse(text), spec, rule)
    except Rejected as rejection:
        return rejection
    except TooLarge as fault:
        raise error(Place(str(path), 1, 1), f"this certificate was not checked: {fault}") from None
    except Malformed as fault:
        cause = fault.__cause__
        where = (cause.lineno, cause.colno) if isinstance(cause, json.JSONDecodeError) else (1, 1)
        hint = "`decidsl solve --certificate FILE` writes one"
        raise error(Place(str(path), *where), f"this is not a certificate: {fault}", hint) from None


def _verified(certificate: Record, spec: Loaded | None, rule: SavedRule | None) -> Verification:
    task = task_of(certificate)
    used_balls = not all(scenarios.is_checked for scenarios in task.sets.values())
    if used_balls:
        from decidsl.certificate.range_bounds import check_with_ranges  # ball arithmetic is slow to load

        try:
            checked = check_with_ranges(task, certificate)
        except OverflowError:  # the search for a worst case is guided by floats
            raise TooLarge("a range has numbers that are too large") from None
    else:
        checked = check_claims(task, certificate)
    all_edges = None
    if task.continuous is not None:
        from decidsl.certificate.all_edges import check_all_edges

        all_edges = check_all_edges(certificate, checked)
    conventions = conventions_of(certificate)
    same_text = spec is None or text_of(certificate).splitlines() == spec.source.text.splitlines()
    held: Matched | Unchecked
    if spec:
        held = _against_spec(certificate, checked, spec, conventions, same_text=same_text)
    else:
        held = _against_text(certificate, checked, conventions)
    departure = None
    if rule and isinstance(held, Matched):
        departure = check_rule(rule.policy, checked, held.read.space, held.record)
    elif rule:
        departure = check_rule(rule.policy, checked, task.space, certificate["task"])
    promised = certificate.get("promise") is not None
    return Verification(
        checked,
        conventions,
        digest(certificate),
        promised,
        held,
        spec is not None,
        same_text,
        rule,
        departure,
        all_edges,
        used_balls,
    )


def _against_spec(
    certificate: Record, checked: Checked, spec: Loaded, conventions: Conventions, *, same_text: bool
) -> Matched:
    try:
        return matched(certificate, checked, spec, conventions)
    except Rejected as rejection:
        if same_text and (cause := conventions.corrected_reading(spec.lines)):
            raise Rejected(f"{rejection}. {cause}. Solve again for a certificate of today's task") from None
        raise


def _against_text(certificate: Record, checked: Checked, conventions: Conventions) -> Matched | Unchecked:
    spec = spec_inside(certificate)
    if isinstance(spec, Unchecked):
        return spec
    try:
        return matched(certificate, checked, spec, conventions)
    except SpecError as caught:
        return not_compiled(caught, spec.source.text)
    except Rejected as rejection:
        if cause := conventions.corrected_reading(spec.lines):
            return Unchecked(f"{rejection}. {cause}. Solve again", spec.source.text, spec.lines)
        raise Rejected(f"by the spec's text inside the certificate, {rejection}") from None
