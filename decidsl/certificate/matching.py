"""Holds the task that a certificate proves against the task that a spec states."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.base.frozen import frozen
from decidsl.certificate.certified_families import certified_edges, check_families
from decidsl.certificate.compare import Allowance, difference
from decidsl.certificate.numbers import Record
from decidsl.certificate.parts import otherwise_of
from decidsl.certificate.proven_rule import boxes_of
from decidsl.certificate.spec_text import params_of
from decidsl.certificate.versions import Conventions
from decidsl.certificate.writer import task_record
from decidsl.checker.fields import Rejected, get, index, number, require
from decidsl.checker.kernel import Checked, read_task
from decidsl.checker.spaces.free import Free
from decidsl.checker.spaces.repeat import Repeat
from decidsl.checker.task import Space
from decidsl.checker.task import Task as ReadTask
from decidsl.data.engines import collected, is_lazy
from decidsl.language.loading import Loaded, with_inputs, without_cases
from decidsl.model.expression import ZERO
from decidsl.model.promise import AllCases, HeldOut, Promise, Tally
from decidsl.model.provenance import Provenance
from decidsl.model.spaces import OfCuts
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.solve.reductions.confidence.claims import claims_of, risk_of, tightened
from decidsl.solve.reductions.confidence.holdout import held_out_tests, passes, rule_strategy
from decidsl.solve.reductions.confidence.promise import (
    allowed_rates,
    check_held_out,
    simpler_directions,
    simpler_task,
    within_bounds,
)
from decidsl.solve.reductions.confidence.split import Split
from decidsl.solve.spaces.edges.bins import at_edges


@frozen(eq=False)
class Matched:
    """The spec's task, which is the certificate's."""

    spec: Loaded
    task: Task
    record: Record
    read: ReadTask  # that record, as the checker reads it
    promise: Promise | None
    made_randomized: bool  # by `--randomized`
    same_weights: bool  # or else they differ by an earlier version's rounding


def _check_idle_batches(checked: Checked) -> None:
    """Rejects a plan whose idle batches break the order. A bound holds with or without that."""
    if isinstance(space := checked.task.space, Repeat) and checked.strategy:
        steps = {space.point(seen): list(step) for seen, step in checked.strategy.items()}
        require(
            space.without_idling(steps) is not None, "the plan has an idle batch that breaks the spec's order"
        )


def matched(certificate: Record, checked: Checked, spec: Loaded, conventions: Conventions) -> Matched:
    """Rejects the certificate unless its task is the spec's."""
    promised = certificate.get("promise")
    randomizing_given_up = isinstance(promised, dict) and promised.get("lots") is True
    randomized = checked.task.space.randomized or randomizing_given_up
    spec = _in_row_order(spec) if conventions.split_follows_row_order else spec
    instead = get(promised, "instead", dict) if isinstance(promised, dict) and "instead" in promised else None
    if spec.task.order.cells and "cells" not in certificate["task"] and not instead:
        # The task on all of X means the same as that on the cells that occur.
        spec = with_inputs(spec, replace(spec.inputs, whole=True))
    stated = spec.task
    if stated.continuous and (edges := certified_edges(certificate)):
        stated = at_edges(stated, edges)
    claimed = checked.task.continuous is not None or not stated.continuous
    require(
        claimed, "the spec asks for the best over all edges, and the certificate is about its own bins only"
    )
    require(not (randomized and isinstance(stated.shape, OfCuts)), "the spec's cuts cannot be randomized")
    task = _randomized_if(stated, randomized)
    split = None
    method = conventions.method(task) if claims_of(task) else None
    simpler = simpler_directions(task) if claims_of(task) and not method and conventions.tries_simpler else []
    if instead is not None:
        direction = get(instead, "axis", str), get(instead, "increasing", bool)
        require(
            direction in simpler, "the spec's confidence does not cover that cut-off in place of its rule"
        )
        task, method = simpler_task(task, direction)
    bounds = _promised_bounds(certificate, checked, task, method)
    if bounds and not method:
        check_held_out(claims_of(task))
        seed = index(get(certificate["promise"], "seed", int), 2**63)
        split = conventions.split(task.provenance, seed)
        task = _randomized_if(without_cases(spec, split.held_out).task, randomized)
    claims = claims_of(task)
    rates = [claim.rate_at(bound) for claim, bound in zip(claims, bounds, strict=True)]
    task = within_bounds(task, method) if method else tightened(task, claims, rates)
    _check_idle_batches(checked)
    record = task_record(task)
    ours = checked.task
    allowance = Allowance.NOTHING
    if record != certificate["task"]:
        ours = read_task(record)
        allowance = _check_meaning(certificate, checked, ours, record, task.provenance, conventions)
    promise = _rechecked(task, checked, split, risk_of(claims) / (2 if simpler else 1)) if split else None
    if method:
        promise = Promise(risk_of(claims), method, "made" if checked.strategy else "no time")
    return Matched(
        spec, task, record, ours, promise, randomized and not stated.randomized, allowance < Allowance.WEIGHTS
    )


def _check_meaning(
    certificate: Record,
    checked: Checked,
    ours: ReadTask,
    record: Record,
    provenance: Provenance,
    conventions: Conventions,
) -> Allowance:
    """Rejects a task that does not mean the same as `ours`. Returns the rounding that had to be allowed."""
    roughly = conventions.earlier_rounding and provenance.rounded
    for allowance in (Allowance.TABLES, Allowance.WEIGHTS) if roughly else (Allowance.NOTHING,):
        if not (fault := difference(checked.task, ours, record, allowance=allowance)):
            break
    else:
        raise Rejected(
            f"the task is not the spec's: {fault}{_parameters_hint(certificate, provenance.params)}"
        )
    check_families((checked.task, certificate["task"]), (ours, record), allowance=allowance)
    same = _formulas(certificate["task"]) == _formulas(record)
    require(same, "the task is not the spec's: they differ in the formula of an axis")
    _check_otherwise(checked, ours.space, conventions)
    return allowance


def _formulas(record: Record) -> list[tuple[object, ...]]:
    """The name, formula and inputs of each derived axis, wherever a checked record has it."""
    axes = [
        *record["observations"],
        *(record.get("cells") or ()),
        *(record.get("shape") or {}).get("axes", ()),
    ]
    return [(axis.get("name"), axis.get("column"), axis["inputs"]) for axis in axes if "inputs" in axis]


def _randomized_if(task: Task, randomized: bool) -> Task:
    return replace(task, randomized=True, shape=None) if randomized else task


def _promised_bounds(
    certificate: Record, checked: Checked, task: Task, method: AllCases | None
) -> list[Fraction]:
    """What the limits with confidence were solved at, if the spec's method allows that."""
    claims = claims_of(task)
    promise = certificate.get("promise")
    texts = [] if promise is None else get(promise, "bounds", list)
    same = len(texts) == len(claims) and bool(claims) == (promise is not None)
    require(same, "the task is not the spec's: they differ in their limits `with confidence`")
    if not claims:
        return []
    conflicting = checked.strategy is None and checked.claims[0].bound is None
    require(
        not conflicting, "that tightened limits conflict says nothing of the spec's limits `with confidence`"
    )
    require(
        not (method and checked.task.space.randomized), "the spec's confidence is shown for partitions only"
    )
    require(not method or method.reachable, "the spec's cases allow no cut-off at its confidence")
    bounds = list(map(number, texts))
    rates = allowed_rates(claims, method) if method else [claim.rate for claim in claims]
    for claim, bound, rate in zip(claims, bounds, rates, strict=True):
        require(
            claim.rate_at(bound) <= rate, f"`{claim.title}` is looser than the spec and its confidence allow"
        )
        require(
            not method or claim.rate_at(bound) == rate,
            f"`{claim.title}` is not at the bound that its cases give",
        )
    return bounds


def _rechecked(task: Task, checked: Checked, split: Split, level: Fraction) -> Promise:
    claims = claims_of(task)
    risk = risk_of(claims)
    if checked.strategy is None:
        return Promise(risk, HeldOut(split.seed, level), "no time")
    decisions = range(len(task.decisions))
    lots = tuple(
        tuple(lot.get(d, ZERO) for d in decisions) for lot in checked.strategy.lots[len(decisions) :]
    )
    strategy = Strategy(len(decisions), np.array(checked.strategy.choices), lots)
    tests = held_out_tests(claims, rule_strategy(task, strategy, boxes_of(checked)), split, level)
    for claim, test in zip(claims, tests, strict=True):
        found = f" has {test.errors:,} errors among {test.cases:,}" if isinstance(test, Tally) else ""
        require(
            passes(claim, test, level), f"the strategy fails on the held-out cases: `{claim.title}`{found}"
        )
    return Promise(risk, HeldOut(split.seed, level, tests), "made")


def _check_otherwise(checked: Checked, ours: Space, conventions: Conventions) -> None:
    """Rejects another `otherwise`. If the certificate records none, its strategy must follow it."""
    if conventions.records_columns:
        same = otherwise_of(checked.task.space) == otherwise_of(ours)
        require(same, "the task is not the spec's: they differ in `otherwise`")
    elif isinstance(ours, Free) and ours.otherwise and (rule := checked.strategy):
        ours.otherwise.check(checked.task.model, rule.lots, rule.choices, ours.chains)


def _parameters_hint(certificate: Record, params: Mapping[str, Fraction]) -> str:
    used = {name: value for name, value in params_of(certificate).items() if name in params}
    flags = [f"--set {name}={numerals.exact(value)}" for name, value in used.items() if value != params[name]]
    return f". It was made with other parameters; to check that task, give {' '.join(flags)}" if flags else ""


def _in_row_order(spec: Loaded) -> Loaded:
    """The spec with its lazy frames collected, since an engine's groups keep no order of the rows."""
    if not any(map(is_lazy, spec.inputs.data.values())):
        return spec
    data = {name: collected(name, rows) if is_lazy(rows) else rows for name, rows in spec.inputs.data.items()}
    return with_inputs(spec, replace(spec.inputs, data=data, sheets={}))
