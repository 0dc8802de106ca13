"""A rule as JSON. The file may come from anyone, so nothing in it is trusted."""

import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from decidsl import ceilings, files, numerals
from decidsl.data.labels import tidy
from decidsl.diagnostics import Source, Span, SpecError, counted, did_you_mean, error
from decidsl.model.axes import MISSING, Axis, canonical, size, spelt
from decidsl.model.expression import ZERO
from decidsl.model.rationals import Rationals, common_denominator
from decidsl.model.strategy import Lot, Strategy
from decidsl.rules.lookup import NO_DECISION, Lookup, with_edges

FORMAT, VERSION = "decidsl rule", 2

_SHORTEST_RUN = 4
_LONG_NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?)(?:/(0*[1-9][0-9]*))?")
_KINDS = {list: "a list", dict: "an object", str: "text in quotes", bool: "true or false"}


@dataclass(frozen=True, eq=False)
class SavedRule:
    lookup: Lookup
    certificate: str | None  # the digest of its proof; version 1 has none


def rule_json(rule: SavedRule) -> str:
    lookup = rule.lookup

    def lines(items: Iterator[object]) -> str:
        return "[\n" + ",\n".join(f"    {_json(item)}" for item in items) + "\n  ]"

    fields = {
        "format": _json(FORMAT),
        "version": _json(VERSION),
        "certificate": _json(rule.certificate),
        "decisions": _json(lookup.decisions),
        "otherwise": _json(_entry(lookup, lookup.fallback)),
        "observations": lines(_axis_record(lookup, axis) for axis in lookup.observations),
        "strategy": lines(_entries(lookup)),
    }
    if not lookup.reread:  # it must go on deciding as it did
        fields["version"] = _json(1)
        del fields["certificate"]
    return "{\n" + ",\n".join(f'  "{key}": {text}' for key, text in fields.items()) + "\n}\n"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _axis_record(lookup: Lookup, axis: Axis) -> dict[str, object]:
    record: dict[str, object] = {"name": axis.name, "column": axis.column}
    if axis.edges is None:
        record["labels"] = axis.labels
    else:
        record |= {"edges": spelt(axis.edges), "missing": axis.missing is not None}
    if spellings := lookup.missing_spellings.get(axis.name):
        record["missing_spellings"] = spellings
    return record


def _entries(lookup: Lookup) -> Iterator[object]:
    choice = lookup.strategy.choice
    starts = np.append(0, np.flatnonzero(np.diff(choice)) + 1)
    for own, length in zip(
        choice[starts].tolist(), np.diff(starts, append=len(choice)).tolist(), strict=True
    ):
        entry = _entry(lookup, own)
        yield from [[length, entry]] if length >= _SHORTEST_RUN else [entry] * length


def _entry(lookup: Lookup, choice: int) -> object:
    if choice < len(lookup.decisions):
        return None if choice == NO_DECISION else lookup.decisions[choice]
    chances = zip(lookup.decisions, lookup.strategy.lot(choice), strict=True)
    return {label: numerals.ratio(chance) for label, chance in chances if chance}


def read_rule(path: Path) -> SavedRule:
    return parse_rule(str(path), files.read_text(path, ceilings.SPEC_BYTES))


def parse_rule(name: str, text: str) -> SavedRule:
    return _Reader(Source(name, re.sub(r"\r\n?", "\n", text))).rule()


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source, self._at = source, Span(source, 0, 1)
        self._decisions: dict[str, int] = {}
        self._lots: dict[Lot, int] = {}

    def rule(self) -> SavedRule:
        record = self._decoded()
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise self._fault("this is not a saved rule", "`decidsl solve SPEC --save RULE.json` writes one")
        self._check_version(record)
        keys = "format", "version", "certificate", "decisions", "otherwise", "observations", "strategy"
        self._check_keys(record, *keys)
        digest = (
            None if record.get("certificate") is None else self._text(self._field(record, "certificate", str))
        )
        decisions = self._labels(self._field(record, "decisions", list))
        self._decisions = {label: number for number, label in enumerate(decisions)}
        otherwise = None
        if record.get("otherwise") is not None:
            otherwise = self._decision(self._field(record, "otherwise", str))
        axes, spellings = self._observations(self._field(record, "observations", list))
        strategy = self._strategy(self._field(record, "strategy", list), size(axes))
        lookup = Lookup(axes, spellings, decisions, strategy, otherwise, reread=record["version"] > 1)
        return SavedRule(lookup, digest)

    def _decoded(self) -> object:
        def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
            if len(record := dict(pairs)) < len(pairs):
                key = Counter(key for key, _ in pairs).most_common(1)[0][0]
                self._go_to(key)
                raise self._fault(f"`{key}` is given twice")
            return record

        try:
            return json.loads(self._source.text, object_pairs_hook=unique)
        except json.JSONDecodeError as fault:
            message = f"this is not a saved rule, as it is not JSON: {fault.msg.lower().removesuffix(' at')}"
            raise error(Span(self._source, fault.pos, fault.pos + 1), message) from None
        except SpecError:
            raise
        except RecursionError:
            raise self._fault("this is nested too deeply to be a rule") from None
        except ValueError:
            raise self._fault(f"a number is too long: {numerals.TOO_LONG}") from None

    def _check_version(self, record: dict[str, Any]) -> None:
        self._go_to("version")
        version = record.get("version")
        if type(version) is not int or version < 1:
            raise self._fault("`version` must be a whole number from 1 up")
        if version > VERSION:
            message = f"this rule has version {version}, and this decidsl reads up to {VERSION}"
            raise self._fault(message, "upgrade decidsl")

    def _observations(self, records: list[Any]) -> tuple[tuple[Axis, ...], dict[str, tuple[str, ...]]]:
        if not records or not all(isinstance(record, dict) for record in records):
            raise self._fault("`observations` must list one object for each axis")
        ceilings.AXES.check(len(records), self._at)
        axes: list[Axis] = []
        spellings: dict[str, tuple[str, ...]] = {}
        start = self._at.start
        for record in records:
            name = self._text(self._field(record, "name", str, start))
            if name in spellings:
                raise self._fault(f"there are two axes named `{name}`")
            start = self._at.end
            axes.append(self._axis(name, record, start))
            ceilings.POINTS.check(size(axes), self._at)
            listed = self._field({"missing_spellings": [], **record}, "missing_spellings", list, start)
            spellings[name] = tuple(map(self._text, listed))
        return tuple(axes), spellings

    def _axis(self, name: str, record: dict[str, Any], start: int) -> Axis:
        own = ["edges", "missing"] if "edges" in record else ["labels"]
        self._check_keys(record, "name", "column", "missing_spellings", *own)
        column = self._text(self._field(record, "column", str, start))
        if "edges" not in record:
            return Axis(
                name, "observations", column, self._labels(self._field(record, "labels", list, start))
            )
        missing = (MISSING,) * self._field(record, "missing", bool, start)
        texts = self._field(record, "edges", list, start)
        ceilings.LABELS.check(len(texts) + 1, self._at)
        edges = Rationals.of(list(map(self._number, texts)), self._at)
        if any(a >= b for a, b in itertools.pairwise(edges.numerators)):
            raise self._fault("each edge must be above the one before it")
        return with_edges(Axis(name, "observations", column, missing), edges)

    def _strategy(self, entries: list[Any], points: int) -> Strategy:
        lengths, choices = [], []
        for entry in entries:
            length = 1
            if isinstance(entry, list):
                if len(entry) != 2 or type(entry[0]) is not int or entry[0] < 1:
                    raise self._fault('a run is a count from 1 up and an entry, as in [12, "pass"]')
                length, entry = entry
            lengths.append(length)
            choices.append(self._choice(entry))
        if (covered := sum(lengths)) != points:
            amount = "more" if covered > points else f"only {covered:,}"
            raise self._fault(f"the axes give {counted(points, 'observation')}, and `strategy` has {amount}")
        choice = np.repeat(np.array(choices, dtype=np.int32), lengths)
        return Strategy(len(self._decisions), choice, tuple(self._lots))

    def _choice(self, entry: object) -> int:
        if entry is None:
            return NO_DECISION
        if not isinstance(entry, dict):
            return self._decision(entry)
        ceilings.CELLS.check((len(self._lots) + 1) * len(self._decisions) * 50, self._at)
        chances = {self._decision(label): self._number(text) for label, text in entry.items()}
        common_denominator((chance.denominator for chance in chances.values()), len(chances), self._at)
        if sum(chances.values()) != 1 or min(chances.values()) < 0:
            raise self._fault("the chances of a lot must be at least 0, and add up to exactly 1")
        if max(chances.values()) == 1:
            return max(chances, key=chances.__getitem__)
        lot = tuple(chances.get(decision, ZERO) for decision in range(len(self._decisions)))
        return self._lots.setdefault(lot, len(self._decisions) + len(self._lots))

    def _decision(self, entry: object) -> int:
        if isinstance(entry, str) and entry in self._decisions:
            return self._decisions[entry]
        label = canonical(self._text(entry))
        if label not in self._decisions:
            raise self._fault(
                f"`{label[:80]}` is not one of `decisions`", did_you_mean(label, self._decisions)
            )
        return self._decisions[label]

    def _labels(self, items: list[object]) -> tuple[str, ...]:
        ceilings.LABELS.check(len(items), self._at)
        labels: dict[str, None] = {}
        room = ceilings.SPEC_BYTES.most  # `1e4000` is short to write, and long when spelt out
        for item in items:
            if not (label := canonical(self._text(item))) or label in labels:
                raise self._fault(f"`{label[:80]}` is listed twice" if label else "a label cannot be empty")
            if (room := room - len(label)) < 0:
                raise self._fault("these labels are too long")
            labels[label] = None
        if not labels:
            raise self._fault("this list needs at least one label")
        return tuple(labels)

    def _text(self, item: object) -> str:
        if not isinstance(item, str):
            raise self._fault("names, labels and numbers must be text in quotes")
        if re.search("[\0\ud800-\udfff]", item):
            raise self._fault("this holds a character that is not text")
        return tidy(item)

    def _number(self, item: object) -> Fraction:
        text = self._text(item)
        # An exact chance may have more digits than a spec may write.
        if match := _LONG_NUMBER.fullmatch(text):
            ceilings.BITS.check(3 * max(len(match[1]), len(match[2] or "")), self._at)
            return Fraction(Decimal(match[1])) / Fraction(Decimal(match[2] or 1))
        raise self._fault(f"`{text[:80]}` is not a number", 'write it like "0.25" or "1/3"')

    def _field(self, record: dict[str, Any], key: str, kind: type, start: int = 0) -> Any:
        if key not in record:
            raise self._fault(f"the rule lacks `{key}`")
        self._go_to(key, start)
        if not isinstance(record[key], kind):
            raise self._fault(f"`{key}` must be {_KINDS[kind]}")
        return record[key]

    def _check_keys(self, record: dict[str, Any], *known: str) -> None:
        for key in record:
            if key not in known:
                self._go_to(key)
                raise self._fault(f"`{key[:80]}` does not belong here", did_you_mean(key, known))

    def _go_to(self, key: str, start: int = 0) -> None:
        """Later faults point at that key: the JSON library keeps no positions."""
        if match := re.compile(rf'"{re.escape(key[:80])}"(?=\s*:)').search(self._source.text, start):
            self._at = Span(self._source, *match.span())

    def _fault(self, message: str, hint: str | None = None) -> SpecError:
        return error(self._at, message, hint)
