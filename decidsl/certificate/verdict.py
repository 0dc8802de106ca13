"""Runs the checker on a file, and holds its task against a spec's."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from decidsl import ceilings, files, numerals
from decidsl.certificate import checker
from decidsl.certificate.compare import difference
from decidsl.certificate.statement import optional, statement
from decidsl.certificate.writer import Record, task_record
from decidsl.diagnostics import Place, error, printable
from decidsl.model.expression import Expression
from decidsl.model.task import Task

# A spec's task, with the loosest bounds that its confidence allows; with a seed, on the cases not held out.
Compiler = Callable[[int | None], Task]


@dataclass(frozen=True)
class Verdict:
    """If `valid`, the strategy reaches `objective` and none beats `bound`; None where there is none."""

    valid: bool
    objective: Fraction | None = None
    bound: Fraction | None = None
    _text: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        return self._text

    def to_dict(self) -> dict[str, Any]:
        """What `decidsl verify --json` prints."""
        figures = {"objective": self.objective, "bound": self.bound} if self.valid else {}
        floats = {key: numerals.float_or_none(value) for key, value in figures.items()}
        return {"valid": self.valid, **floats, "explanation": self._text}


def verify(path: Path, compiler: Compiler | None) -> Verdict:
    text = files.read_text(path, ceilings.CERTIFICATE_BYTES)
    try:
        certificate = checker.parse(text)
        checked = checker.check(certificate)
        ours = compiler and _spec_task(certificate, checked, compiler)
    except checker.Rejected as rejection:
        return Verdict(False, _text=printable(f"Rejected: {rejection}."))
    except checker.Malformed as fault:
        cause = fault.__cause__
        at = (
            Place(str(path), cause.lineno, cause.colno)
            if isinstance(cause, json.JSONDecodeError)
            else Place(str(path))
        )
        raise error(
            at, f"this is not a certificate: {fault}", "`decidsl solve --certificate FILE` writes one"
        ) from None
    claim = certificate["claims"][0]
    lines = list(statement(certificate, ours, checked.points))
    spec = certificate.get("spec")
    if compiler and not (
        isinstance(spec, dict) and spec.get("lines") == compiler(None).provenance.source.text.splitlines()
    ):
        lines.append("The spec's text inside the certificate is worded differently. It was not checked.")
    text = "\n".join(map(printable, lines))
    return Verdict(True, optional(claim["value"]), optional(claim["bound"]), text)


def _spec_task(certificate: Record, checked: checker.Task, compiler: Compiler) -> Record:
    """The spec's task, if it is the certificate's."""
    task, faults = compiler(None), []
    for candidate in _candidates(certificate, task, compiler):
        ours = task_record(candidate)
        if not (fault := difference(certificate["task"], checked, ours)):
            return ours
        faults.append(fault)
    raise checker.Rejected(
        f"the task is not the spec's: {faults[-1]}{_changed(certificate, task.provenance.params)}"
    )


def _candidates(certificate: Record, task: Task, compiler: Compiler) -> Iterable[Task]:
    """A limit with confidence is solved at a bound of the solver's choice, perhaps on part of the cases."""
    confident = [i for i, limit in enumerate(task.limits) if limit.confidence]
    promise = certificate.get("promise")
    if not confident and promise is None:
        yield task
        return
    if (
        not confident
        or not isinstance(promise, dict)
        or len(checker.get(promise, "bounds", list)) != len(confident)
    ):
        raise checker.Rejected("the task is not the spec's: they differ in their limits `with confidence`")
    if certificate["strategy"] is None and certificate["claims"][0]["bound"] is None:
        raise checker.Rejected(
            "that tightened limits clash says nothing of the spec's limits `with confidence`"
        )
    bounds = dict(zip(confident, map(checker.number, promise["bounds"]), strict=True))
    for i, bound in bounds.items():
        if (limit := task.limits[i]).signs[0] * (bound - limit.bound.constant) > 0:
            raise checker.Rejected(f"`{limit.figure.title}` is looser than the spec and its confidence allow")
    for seed in (None, checker.index(checker.get(promise, "seed", int), 2**64)):
        own = compiler(seed)
        limits = (
            replace(limit, bound=Expression(bounds[i])) if i in bounds else limit
            for i, limit in enumerate(own.limits)
        )
        yield replace(own, limits=tuple(limits))


def _changed(certificate: Record, params: Mapping[str, Fraction]) -> str:
    spec = certificate.get("spec")
    stated = spec.get("params") if isinstance(spec, dict) else None
    if not isinstance(stated, dict):
        return ""
    used = {name: checker.number(value) for name, value in stated.items() if name in params}
    flags = [f"--set {name}={numerals.exact(value)}" for name, value in used.items() if value != params[name]]
    return f". It was made with other parameters; to check that task, give {' '.join(flags)}" if flags else ""
