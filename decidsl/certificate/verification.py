"""Runs the checker on a file, and holds what it proves against a spec and a saved rule."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Protocol

import numpy as np

from decidsl import checker
from decidsl.base import ceilings, files, numerals
from decidsl.base.diagnostics import Place, error
from decidsl.certificate.certified_laws import AllEdges, certified_edges, check_laws
from decidsl.certificate.compare import difference
from decidsl.certificate.proven_rule import boxes_of, check_rule
from decidsl.certificate.versions import Conventions, conventions_of
from decidsl.certificate.writer import Record, task_record
from decidsl.checker import Checked, Rejected, require
from decidsl.model.expression import ZERO
from decidsl.model.promise import HeldOut, OrderStatistic, Promise
from decidsl.model.spaces import AtMostCuts
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.rules.stored import SavedRule
from decidsl.solve.reductions.confidence.claims import claims_of, risk_of, tightened
from decidsl.solve.reductions.confidence.holdout import held_out_tallies, passes, rule_strategy
from decidsl.solve.reductions.confidence.promise import (
    allowed_rates,
    check_held_out,
    within_bounds,
)
from decidsl.solve.reductions.confidence.split import Split
from decidsl.solve.spaces.edges.bins import at_edges


class SpecTask(Protocol):
    """Gives the spec's task."""

    def __call__(self, split: Split | None = None, *, in_row_order: bool = False) -> Task:
        """With a split, it is on the cases that are not held out. An engine's groups keep no row order."""


@dataclass(frozen=True, eq=False)
class Matched:
    """The spec's task, which is the certificate's."""

    task: Task
    record: Record
    promise: Promise | None
    lots_added: bool  # by `--randomized`
    same_text: bool


@dataclass(frozen=True, eq=False)
class Verification:
    checked: Checked
    conventions: Conventions
    digest: str
    promised: bool  # whether the certificate says that its limits were tightened
    spec: Matched | None
    rule: SavedRule | None
    all_edges: AllEdges | None


def verify(path: Path, spec_task: SpecTask | None, rule: SavedRule | None) -> Verification | Rejected:
    text = files.read_text(path, ceilings.CERTIFICATE_BYTES)
    try:
        certificate = checker.parse(text)
        checked = checker.check(certificate)
        conventions = conventions_of(certificate)
        spec = _matched(certificate, checked, spec_task, conventions) if spec_task else None
        all_edges = None
        if checked.task.continuous is not None:
            from decidsl.certificate.all_edges import check_all_edges

            all_edges = check_all_edges(certificate, checked)
        if checked.task.ranges.unchecked:
            from decidsl.certificate.range_bounds import check_ranges

            check_ranges(checked)
        if rule:
            check_rule(rule.policy, checked, spec.record if spec else certificate["task"])
        promised = certificate.get("promise") is not None
        return Verification(
            checked, conventions, checker.digest(certificate), promised, spec, rule, all_edges
        )
    except Rejected as rejection:
        return rejection
    except checker.TooLarge as fault:
        raise error(Place(str(path), 1, 1), f"this certificate was not checked: {fault}") from None
    except checker.Malformed as fault:
        cause = fault.__cause__
        where = (cause.lineno, cause.colno) if isinstance(cause, json.JSONDecodeError) else (1, 1)
        hint = "`decidsl solve --certificate FILE` writes one"
        raise error(Place(str(path), *where), f"this is not a certificate: {fault}", hint) from None


def _matched(certificate: Record, checked: Checked, spec_task: SpecTask, conventions: Conventions) -> Matched:
    """Rejects the certificate unless its task is the spec's."""
    promised = certificate.get("promise")
    lots_given_up = isinstance(promised, dict) and promised.get("lots") is True
    randomized = checked.task.randomized or lots_given_up
    stated = spec_task(in_row_order=conventions.split_follows_row_order)
    if stated.continuous and (edges := certified_edges(certificate)):
        stated = at_edges(stated, edges)
    claimed = checked.task.continuous is not None or not stated.continuous
    require(
        claimed, "the spec asks for the best over all edges, and the certificate is about its own bins only"
    )
    require(not (randomized and isinstance(stated.shape, AtMostCuts)), "the spec's cuts allow no lots")
    task = _with_lots(stated, randomized)
    split = None
    method = conventions.method(task) if claims_of(task) else None
    bounds = _promised_bounds(certificate, checked, task, method)
    if bounds and not method:
        check_held_out(claims_of(task))
        seed = checker.index(checker.get(certificate["promise"], "seed", int), 2**63)
        split = conventions.split(task.provenance, seed)
        task = _with_lots(spec_task(split, in_row_order=conventions.split_follows_row_order), randomized)
    claims = claims_of(task)
    rates = [claim.flipped(bound) for claim, bound in zip(claims, bounds, strict=True)]
    task = within_bounds(task, method) if method else tightened(task, claims, rates)
    record = task_record(task)
    roughly = bool(conventions.earlier_rounding and task.provenance.rounded)
    if record != certificate["task"] and (fault := difference(checked, record, within_rounding=roughly)):
        raise Rejected(f"the task is not the spec's: {fault}{_changed(certificate, task.provenance.params)}")
    check_laws(certificate, checked, record, within_rounding=roughly)
    _check_otherwise(checked, checker.read_task(record), conventions)
    inner = certificate.get("spec")
    same_text = isinstance(inner, dict) and inner.get("lines") == task.provenance.source.text.splitlines()
    promise = _rechecked(task, checked, split) if split else None
    if method:
        promise = Promise(risk_of(claims), method, "made" if checked.strategy else "no time")
    return Matched(task, record, promise, randomized and not stated.randomized, same_text)


def _with_lots(task: Task, randomized: bool) -> Task:
    return replace(task, randomized=True, shape=None) if randomized else task


def _promised_bounds(
    certificate: Record, checked: Checked, task: Task, method: OrderStatistic | None
) -> list[Fraction]:
    """What the limits with confidence were solved at, if the spec's method allows that."""
    claims = claims_of(task)
    promise = certificate.get("promise")
    texts = [] if promise is None else checker.get(promise, "bounds", list)
    same = len(texts) == len(claims) and bool(claims) == (promise is not None)
    require(same, "the task is not the spec's: they differ in their limits `with confidence`")
    if not claims:
        return []
    clashing = checked.strategy is None and checked.claims[0].bound is None
    require(not clashing, "that tightened limits clash says nothing of the spec's limits `with confidence`")
    require(not (method and checked.task.randomized), "the spec's confidence is shown for partitions only")
    require(not method or method.reachable, "the spec's cases allow no cut-off at its confidence")
    bounds = list(map(checker.number, texts))
    rates = allowed_rates(claims, method) if method else [claim.rate for claim in claims]
    for claim, bound, rate in zip(claims, bounds, rates, strict=True):
        require(
            claim.flipped(bound) <= rate, f"`{claim.title}` is looser than the spec and its confidence allow"
        )
        require(
            not method or claim.flipped(bound) == rate, f"`{claim.title}` is not at its order-statistic bound"
        )
    return bounds


def _rechecked(task: Task, checked: Checked, split: Split) -> Promise:
    claims = claims_of(task)
    risk = risk_of(claims)
    if checked.strategy is None:
        return Promise(risk, HeldOut(split.seed), "no time")
    decisions = range(len(task.decisions))
    lots = tuple(
        tuple(lot.get(d, ZERO) for d in decisions) for lot in checked.strategy.lots[len(decisions) :]
    )
    strategy = Strategy(len(decisions), np.array(checked.strategy.choices), lots)
    tallies = held_out_tallies(claims, rule_strategy(task, strategy, boxes_of(checked)), split)
    for claim, tally in zip(claims, tallies, strict=True):
        found = f"`{claim.title}` has {tally.faults:,} faults among {tally.cases:,}"
        require(passes([claim], [tally], risk), f"the strategy fails on the held-out cases: {found}")
    return Promise(risk, HeldOut(split.seed, tallies), "made")


def _check_otherwise(checked: Checked, ours: checker.Task, conventions: Conventions) -> None:
    """Where the certificate does not record it, its strategy must follow it all the same."""
    if conventions.records_columns:
        require(
            checked.task.otherwise == ours.otherwise, "the task is not the spec's: they differ in `otherwise`"
        )
    elif ours.otherwise and checked.strategy:
        checker.check_otherwise(
            ours.otherwise, checked.tables, checker.space_of(ours, checked.tables), checked.strategy
        )


def _changed(certificate: Record, params: Mapping[str, Fraction]) -> str:
    spec = certificate.get("spec")
    stated = spec.get("params") if isinstance(spec, dict) else None
    if not isinstance(stated, dict):
        return ""
    used = {name: checker.number(value) for name, value in stated.items() if name in params}
    flags = [f"--set {name}={numerals.exact(value)}" for name, value in used.items() if value != params[name]]
    return f". It was made with other parameters; to check that task, give {' '.join(flags)}" if flags else ""
