"""Runs the checker on a file, and says in plain words what is proven and what is assumed."""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from decidsl import ceilings, files, numerals
from decidsl.certificate import checker
from decidsl.certificate.compare import difference
from decidsl.certificate.writer import Record, task_record
from decidsl.diagnostics import Place, counted, error, listed, printable
from decidsl.model.expression import Expression
from decidsl.model.task import Task

_MOST_PARTS, _MOST_LIMITS = 8, 12

# A spec's task; with a seed, the task on the part of its cases that is not held out.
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
        floats = {key: None if value is None else numerals.to_float(value) for key, value in figures.items()}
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
    objective, bound = (_optional(certificate["claims"][0][key]) for key in ("value", "bound"))
    # Names prove nothing, so with a spec they are taken from the spec.
    task = ours | {"randomized": checked.randomized} if ours else certificate["task"]
    lines = ["Valid. Proven, in exact arithmetic:", *_proven(certificate, task, checked.points), ""]
    lines += _assumed(certificate, task, ours)
    return Verdict(True, objective, bound, "\n".join(map(printable, lines)))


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
    if not confident:
        yield task
        return
    promise = certificate.get("promise")
    if not isinstance(promise, dict) or len(checker.get(promise, "bounds", list)) != len(confident):
        raise checker.Rejected(
            "the task is not the spec's: the certificate lacks its limits `with confidence`"
        )
    bounds = dict(zip(confident, map(checker.number, promise["bounds"]), strict=True))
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


def _proven(certificate: Record, task: Record, points: int) -> Iterable[str]:
    kind, limits = "strategy" if task["randomized"] else "partition", task["limits"]
    names = [str(axis.get("name")) for axis in task["observations"]]
    rules = [_limit_text(limit, task) for limit in limits[:_MOST_LIMITS]]
    rules += [f"and {counted(len(limits) - _MOST_LIMITS, 'more limit')}"] * (len(limits) > _MOST_LIMITS)
    rules += [
        f"the decision never {'falls' if trend['increasing'] else 'rises'} along {names[checker.index(trend['axis'], len(names))]}"
        for trend in task["order"]
    ]
    claims, scope = certificate["claims"], f"{counted(points, 'observation')} of {listed(names)}"
    lots = ", lots allowed," if task["randomized"] else ""
    if certificate["strategy"] is not None:
        yield f"- The {kind} in the certificate covers the {scope}" + (
            ", and keeps these limits:" if rules else "."
        )
    elif claims[0]["bound"] is None:
        yield f"- No {kind}{lots} for the {scope} keeps all of these limits:"
    else:
        yield (
            "- The certificate holds no strategy, only a bound. The limits are:"
            if rules
            else "- The certificate holds no strategy."
        )
    yield from (f"    {rule}" for rule in rules)
    rivals = f"No {kind}{lots}{' that keeps the limits' if rules else ''}"
    for goal, claim in zip(task["objectives"], claims, strict=False):
        value, bound, least = _optional(claim["value"]), _optional(claim["bound"]), goal["goal"] == "minimize"
        if bound is None:
            return
        yield f"- The goal is to {goal['goal']} {_named(goal, task)}."
        digits = 10 if value is None else numerals.apart(value, bound, 10)
        beyond = f"{'below' if least else 'above'} {numerals.figure(bound, digits, numerals.DOWN if least else numerals.UP)}"
        if value is None:
            yield f"  {rivals} gets {beyond}."
        elif value == bound:
            yield f"  It reaches {numerals.figure(value, digits)}. {rivals} does better."
        else:
            yield f"  It reaches {numerals.figure(value, digits)}. {rivals} gets {beyond}."
            yield f"  That leaves a gap of {numerals.figure(abs(value - bound), 2, numerals.UP)}, so it is not proven to be the very best."
        rivals = (
            f"No {kind}{lots} that {'keeps the limits and ' if rules else ''}is as good on the goals above"
        )


def _assumed(certificate: Record, task: Record, ours: Record | None) -> Iterable[str]:
    tables = listed([f"p(x | {measure['name']})" for measure in task["measures"]], 4)
    if ours:
        yield "The task is the spec's" + (
            "." if ours["randomized"] == task["randomized"] else ", solved with --randomized."
        )
    yield f"Assumed: the {'spec' if ours else 'certificate'}'s tables are the true distributions: {tables}."
    if not ours:
        yield "Not checked: that the task is what the spec's text says. `--spec SPEC` checks that."
    promise = certificate.get("promise")
    if isinstance(promise, dict) and isinstance(statements := promise.get("statements"), list):
        yield "Not checked: what is promised about new cases. Limits with confidence were solved at the bounds above."
        yield from (f"    {statement}" for statement in statements[:_MOST_LIMITS])


def _limit_text(limit: Record, task: Record) -> str:
    rounding = numerals.UP if limit["operator"] == "<=" else numerals.DOWN
    return f"{_named(limit, task)} {limit['operator']} {numerals.figure(checker.number(limit['bound']), 10, rounding)}"


def _named(figure: Record, task: Record) -> str:
    """The name, with what the numbers really say if that is short."""
    name, formula = str(figure.get("name")), _formula(figure["term"], task, [_MOST_PARTS])
    return name if formula in (None, name) else f"{name}: {formula}"


def _formula(term: Record, task: Record, budget: list[int]) -> str | None:
    budget[0] -= len(term["rates"]) + len(term["maxima"]) or 1
    if budget[0] < 0:
        return None
    parts = [(weight, f"P(decide {decision} | {measure})") for weight, measure, decision in term["rates"]]
    for weight, j in term["maxima"]:
        pieces = [
            _formula(piece, task, budget) for piece in task["maxima"][checker.whole_number(j)]["pieces"]
        ]
        if None in pieces:
            return None
        parts.append((weight, f"max({', '.join(map(str, pieces))})"))
    constant = checker.number(term["constant"])
    texts = [numerals.figure(constant, 10)] if constant or not parts else []
    for weight, part in parts:
        factor = numerals.figure(checker.number(weight), 10)
        texts.append({"1": part, "-1": f"-{part}"}.get(factor, f"{factor} * {part}"))
    return texts[0] + "".join(f" - {text[1:]}" if text[0] == "-" else f" + {text}" for text in texts[1:])


def _optional(text: str | None) -> Fraction | None:
    return None if text is None else checker.number(text)
