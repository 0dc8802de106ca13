"""A rule as JSON."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import numpy as np

from decidsl.base import ceilings, files, numerals
from decidsl.base.diagnostics import Source, counted
from decidsl.base.frozen import frozen
from decidsl.model.axes import size
from decidsl.model.expression import ZERO
from decidsl.model.forms import rule_line
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices
from decidsl.model.sets import SetKind, members_of
from decidsl.model.strategy import Lot, Strategy
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.records import FORMAT as FORMAT
from decidsl.rules.records import Header, Reader, file_json, in_line, in_lines
from decidsl.rules.stored_plans import PLAN_KEYS, plan_body, read_plan

_SHORTEST_RUN = 4


@frozen(eq=False)
class SavedRule:
    policy: Policy
    certificate: str | None  # the digest of its proof


def rule_json(rule: SavedRule) -> str:
    policy = rule.policy
    if policy.form is not None:
        body = {"form": in_line(rule_line(policy.form, policy.decisions))}
    else:
        body = plan_body(policy) if policy.is_plan else {"strategy": in_lines(_entries(policy))}
    header = Header(
        rule.certificate, policy.decisions, policy.otherwise, policy.observations, policy.missing_spellings
    )
    return file_json(header, ({"sets": in_line(policy.sets)} if policy.sets else {}) | body)


def _entries(policy: Policy) -> Iterator[object]:
    table = policy.table
    for run_choice, length in zip(table.runs.choice.tolist(), table.lengths.tolist(), strict=True):
        entry = _entry(policy, run_choice)
        yield from [[length, entry]] if length >= _SHORTEST_RUN else [entry] * length


def _entry(policy: Policy, choice: int) -> object:
    if choice < len(policy.decisions):
        return None if choice == NO_DECISION else policy.decisions[choice]
    chances = zip(policy.decisions, policy.table.runs.lot(choice), strict=True)
    return {label: numerals.ratio(chance) for label, chance in chances if chance}


def read_rule(path: Path) -> SavedRule:
    return parse_rule(str(path), files.read_text(path, ceilings.SPEC_BYTES))


def parse_rule(name: str, text: str) -> SavedRule:
    reader = Reader(Source(name, re.sub(r"\r\n?", "\n", text)))
    record = reader.record()
    kind = record.pop("sets", None)
    rule = _read(reader, record)
    if kind is None:
        return rule
    if kind not in get_args(SetKind) or any(
        members_of(kind, label) is None for label in rule.policy.decisions
    ):
        raise reader.fault(
            '`sets` is "subsets" for decisions such as `{a, c}`, or "intervals" for `[0.2, 0.4]`'
        )
    return replace(rule, policy=replace(rule.policy, sets=kind))


def _read(reader: Reader, record: dict[str, Any]) -> SavedRule:
    if "plan" in record:
        header = reader.header(record, *PLAN_KEYS)
        if any(axis.derived for axis in header.observations):
            raise reader.fault("an observation of a plan cannot have a formula")
        return SavedRule(read_plan(reader, record, header), header.certificate)
    if "form" in record:
        header = reader.header(record, "form")
        return SavedRule(_read_form(reader, record, header), header.certificate)
    header = reader.header(record, "strategy")
    axes, decisions = header.observations, header.decisions
    starts, runs = _StrategyReader(reader, len(decisions)).read(
        reader.field(record, "strategy", list), size(axes)
    )
    policy = Policy.at_once(axes, header.missing_spellings, decisions, runs, header.otherwise, starts)
    return SavedRule(policy, header.certificate)


def _read_form(reader: Reader, record: dict[str, Any], header: Header) -> Policy:
    from decidsl.rules.stored_forms import read_form  # the parser is slow to load

    axes, decisions = header.observations, header.decisions
    ceilings.POINTS.check(size(axes), reader.at)
    form = reader.parsed(lambda text: read_form(text, axes, decisions), reader.field(record, "form", str))
    return Policy.in_form(axes, header.missing_spellings, decisions, form, header.otherwise)


class _StrategyReader:
    def __init__(self, reader: Reader, decisions: int) -> None:
        self._reader = reader
        self._decisions = decisions
        self._lots: dict[Lot, int] = {}

    def read(self, entries: list[Any], points: int) -> tuple[Indices, Strategy]:
        """Where each run starts, and its choice."""
        lengths, choices = [], []
        for entry in entries:
            length = 1
            if isinstance(entry, list):
                if len(entry) != 2 or type(entry[0]) is not int or entry[0] < 1:
                    raise self._reader.fault('a run is a count from 1 up and an entry, as in [12, "pass"]')
                length, entry = entry
            lengths.append(length)
            choices.append(self._choice(entry))
        if (covered := sum(lengths)) != points:
            amount = "more" if covered > points else f"only {covered:,}"
            raise self._reader.fault(
                f"the axes give {counted(points, 'observation')}, and `strategy` has {amount}"
            )
        runs = Strategy(self._decisions, np.array(choices, dtype=np.int32), tuple(self._lots))
        return np.cumsum([0, *lengths[:-1]]), runs

    def _choice(self, entry: object) -> int:
        if entry is None:
            return NO_DECISION
        if not isinstance(entry, dict):
            return self._reader.decision(entry)
        ceilings.CELLS.check((len(self._lots) + 1) * self._decisions * 50, self._reader.at)
        chances = {self._reader.decision(label): self._reader.number(text) for label, text in entry.items()}
        self._reader.check_lot(chances.values())
        if max(chances.values()) == 1:
            return max(chances, key=chances.__getitem__)
        lot = tuple(chances.get(decision, ZERO) for decision in range(self._decisions))
        return self._lots.setdefault(lot, self._decisions + len(self._lots))


def is_json(path: Path) -> bool:
    try:
        if path.suffix.lower() == ".json" or not path.is_file():  # a pipe cannot be read twice
            return path.suffix.lower() == ".json"
        with path.open("rb") as file:
            return file.read(200).lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"{")
    except (OSError, ValueError):
        return False  # the table's reader says what is wrong
