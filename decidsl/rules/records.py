"""What the files of a rule and of a plan share. A file may come from anyone, so nothing in it is trusted."""

import itertools
import json
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Source, Span, SpecError, did_you_mean, error
from decidsl.base.frozen import frozen
from decidsl.data.labels import tidy
from decidsl.model.axes import MISSING, Axis, canonical, size, spelt, with_edges
from decidsl.model.derived import DerivedColumn
from decidsl.model.float32 import is_near
from decidsl.model.rationals import Rationals, common_denominator
from decidsl.model.words import zero_twins
from decidsl.rules.versions import VERSION, upgraded

T = TypeVar("T")
FORMAT = "decidsl rule"

_LONG_NUMBER = re.compile(r"(-?[0-9]+(?:\.[0-9]+)?)(?:/(0*[1-9][0-9]*))?")
_KINDS = {list: "a list", dict: "an object", str: "text in quotes", bool: "true or false"}


@frozen(eq=False)
class Header:
    certificate: str | None  # the digest of its proof
    decisions: tuple[str, ...]
    otherwise: int | None
    observations: tuple[Axis, ...]
    missing_spellings: Mapping[str, tuple[str, ...]]


def file_json(header: Header, body: Mapping[str, str]) -> str:
    """The text of a saved rule or plan. `body` has the keys after the header, with their JSON."""
    axes = (_axis_record(axis, header.missing_spellings.get(axis.name)) for axis in header.observations)
    fields = {
        "format": in_line(FORMAT),
        "version": in_line(VERSION),
        "certificate": in_line(header.certificate),
        "decisions": in_line(header.decisions),
        "otherwise": in_line(None if header.otherwise is None else header.decisions[header.otherwise]),
        "observations": in_lines(axes),
        **body,
    }
    return "{\n" + ",\n".join(f'  "{key}": {text}' for key, text in fields.items()) + "\n}\n"


def in_line(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def in_lines(items: Iterable[object]) -> str:
    return "[\n" + ",\n".join(f"    {in_line(item)}" for item in items) + "\n  ]"


def _axis_record(axis: Axis, missing_spellings: Sequence[str] | None) -> dict[str, object]:
    record: dict[str, object] = {"name": axis.name, "column": axis.column}
    if axis.derived:
        record = {"name": axis.name, "formula": axis.derived.text, "inputs": inputs_record(axis.derived)}
    if axis.edges is None:
        record["labels"] = axis.labels
    else:
        record |= {"edges": spelt(axis.edges), "missing": axis.missing is not None}
    if axis.roundings:
        record["float32"] = {repr(value): position for value, position in sorted(axis.roundings.items())}
    if missing_spellings:
        record["missing_spellings"] = missing_spellings
    return record


def inputs_record(derived: DerivedColumn) -> dict[str, list[str]]:
    """Each column of a formula, with what stands for `missing` in it."""
    return {
        column: sorted(map(tidy, derived.missing_spellings.get(column, ()))) for column in derived.columns
    }


class Reader:
    """Reads the file, and checks each part of it. An error points at the key that was read last."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.at = Span(source, 0, 1)
        self._decisions: dict[str, int] = {}

    def record(self) -> dict[str, Any]:
        record = self._decoded()
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise self.fault("this is not a saved rule", "`decidsl solve SPEC --save RULE.json` writes one")
        self._check_version(record)
        return upgraded(record)

    def header(self, record: dict[str, Any], *others: str) -> Header:
        """Reads the keys that all files have. `others` are those that this one may have besides."""
        keys = "format", "version", "certificate", "decisions", "otherwise", "observations"
        self.check_keys(record, *keys, *others)
        digest = (
            None if record.get("certificate") is None else self.text(self.field(record, "certificate", str))
        )
        decisions = self._labels(self.field(record, "decisions", list))
        self._decisions = {label: number for number, label in enumerate(decisions)}
        otherwise = None
        if record.get("otherwise") is not None:
            otherwise = self.decision(self.field(record, "otherwise", str))
        axes, spellings = self._observations(self.field(record, "observations", list))
        return Header(digest, decisions, otherwise, axes, spellings)

    def check_lot(self, chances: Collection[Fraction]) -> None:
        common_denominator((chance.denominator for chance in chances), len(chances), self.at)
        if sum(chances) != 1 or min(chances) < 0:
            raise self.fault(
                "the probabilities of a random choice must be at least 0, and add up to exactly 1"
            )

    def _decoded(self) -> object:
        def unique(pairs: list[tuple[str, object]]) -> dict[str, object]:
            if len(record := dict(pairs)) < len(pairs):
                key = Counter(key for key, _ in pairs).most_common(1)[0][0]
                self._go_to(key)
                raise self.fault(f"`{key}` is given twice")
            return record

        try:
            return json.loads(self._source.text, object_pairs_hook=unique)
        except json.JSONDecodeError as fault:
            message = f"this is not a saved rule, as it is not JSON: {fault.msg.lower().removesuffix(' at')}"
            raise error(Span(self._source, fault.pos, fault.pos + 1), message) from None
        except SpecError:
            raise
        except RecursionError:
            raise self.fault("this is nested too deeply to be a rule") from None
        except ValueError:
            raise self.fault(f"a number is too long: {numerals.TOO_LONG}") from None

    def _check_version(self, record: dict[str, Any]) -> None:
        self._go_to("version")
        version = record.get("version")
        if type(version) is not int or version < 1:
            raise self.fault("`version` must be a whole number from 1 up")
        if version > VERSION:
            message = f"this rule has version {version}, and this decidsl reads up to {VERSION}"
            raise self.fault(message, "upgrade decidsl")

    def _observations(self, records: list[Any]) -> tuple[tuple[Axis, ...], dict[str, tuple[str, ...]]]:
        if not records or not all(isinstance(record, dict) for record in records):
            raise self.fault("`observations` must list one object for each axis")
        ceilings.AXES.check(len(records), self.at)
        axes: list[Axis] = []
        spellings: dict[str, tuple[str, ...]] = {}
        start = self.at.start
        for record in records:
            name = self.text(self.field(record, "name", str, start))
            if name in spellings:
                raise self.fault(f"there are two axes named `{name}`")
            start = self.at.end
            axes.append(self._axis(name, record, start))
            ceilings.RULE_POINTS.check(size(axes), self.at)
            listed = self.field({"missing_spellings": [], **record}, "missing_spellings", list, start)
            spellings[name] = tuple(map(self.text, listed))
        return tuple(axes), spellings

    def _axis(self, name: str, record: dict[str, Any], start: int) -> Axis:
        kind_keys = ["edges", "missing", "float32"] if "edges" in record else ["labels"]
        source_keys = ["formula", "inputs"] if "formula" in record else ["column", "missing_spellings"]
        self.check_keys(record, "name", *source_keys, *kind_keys)
        derived = self._derived(record, start) if "formula" in record else None
        column = derived.title if derived else self.text(self.field(record, "column", str, start))
        axis = Axis(name, "observations", column, (), derived=derived)
        if "edges" not in record:
            return replace(axis, labels=self._labels(self.field(record, "labels", list, start)))
        missing = (MISSING,) * self.field(record, "missing", bool, start)
        texts = self.field(record, "edges", list, start)
        ceilings.LABELS.check(len(texts) + 1, self.at)
        edges = Rationals.of(list(map(self.number, texts)), self.at)
        if any(a >= b for a, b in itertools.pairwise(edges.numerators)):
            raise self.fault("each edge must be above the one before it")
        axis = with_edges(replace(axis, labels=missing), edges)
        if derived or record.get("float32", {}) is None:
            return axis
        roundings = self.field({"float32": {}, **record}, "float32", dict, start)
        return replace(axis, float32=dict(self._rounding(text, to, edges) for text, to in roundings.items()))

    def _derived(self, record: dict[str, Any], start: int) -> DerivedColumn:
        from decidsl.rules.stored_forms import read_formula  # the parser is slow to load

        derived = DerivedColumn(self.parsed(read_formula, self.field(record, "formula", str, start)))
        inputs = self.field(record, "inputs", dict, start)
        if not inputs or sorted(inputs) != sorted(derived.columns):
            raise self.fault("`inputs` must list the columns of the formula, and there must be some")
        spellings = {
            column: tuple(map(self.text, self.field(inputs, column, list, start))) for column in inputs
        }
        return replace(derived, missing_spellings=spellings)

    def parsed(self, read: Callable[[str], T], item: object) -> T:
        """A text in the spec's language. Its faults point at its key."""
        text = self.text(item)
        ceilings.CODE.check(len(text), self.at)
        try:
            return read(text)
        except SpecError as faults:
            raise self.fault(faults.diagnostics[0].message, faults.diagnostics[0].hint) from None
        except RecursionError:
            raise self.fault("this is nested too deeply") from None

    def _rounding(self, text: str, position: object, edges: Rationals) -> tuple[float, int]:
        """Reads an entry of `float32`. It may cross one edge, by no more than a float32 rounds."""
        if (value := numerals.parse(text)) is not None and type(position) is int:
            natural = bisect_right(range(len(edges)), value, key=edges.__getitem__)
            crossed = min(position, natural)
            if abs(position - natural) == 1 and 0 <= crossed < len(edges) and is_near(value, edges[crossed]):
                return numerals.to_float(value), position
        message = f"`{text[:80]}` is no float32 of a value across an edge"
        raise self.fault(message, "if you have changed the edges, remove `float32`")

    def decision(self, entry: object) -> int:
        if isinstance(entry, str) and entry in self._decisions:
            return self._decisions[entry]
        label = canonical(self.text(entry))
        if label not in self._decisions:
            raise self.fault(
                f"`{label[:80]}` is not one of `decisions`", did_you_mean(label, self._decisions)
            )
        return self._decisions[label]

    def _labels(self, items: list[object]) -> tuple[str, ...]:
        ceilings.LABELS.check(len(items), self.at)
        labels: dict[str, None] = {}
        room = ceilings.SPEC_BYTES.most  # `1e4000` is short to write, and long when spelt out
        texts = list(map(self.text, items))
        for label in texts if zero_twins(texts) else map(canonical, texts):
            if not label or label in labels:
                raise self.fault(f"`{label[:80]}` is listed twice" if label else "a label cannot be empty")
            if (room := room - len(label)) < 0:
                raise self.fault("these labels are too long")
            labels[label] = None
        if not labels:
            raise self.fault("this list needs at least one label")
        return tuple(labels)

    def text(self, item: object) -> str:
        if not isinstance(item, str):
            raise self.fault("names, labels and numbers must be text in quotes")
        if re.search("[\0\ud800-\udfff]", item):
            raise self.fault("this holds a character that is not text")
        return tidy(item)

    def number(self, item: object) -> Fraction:
        text = self.text(item)
        # An exact chance may have more digits than a spec may write.
        if match := _LONG_NUMBER.fullmatch(text):
            ceilings.BITS.check(3 * max(len(match[1]), len(match[2] or "")), self.at)
            return Fraction(Decimal(match[1])) / Fraction(Decimal(match[2] or 1))
        raise self.fault(f"`{text[:80]}` is not a number", 'write it like "0.25" or "1/3"')

    def field(self, record: dict[str, Any], key: str, kind: type, start: int = 0) -> Any:
        if key not in record:
            raise self.fault(f"the rule lacks `{key}`")
        self._go_to(key, start)
        if not isinstance(record[key], kind):
            raise self.fault(f"`{key}` must be {_KINDS[kind]}")
        return record[key]

    def check_keys(self, record: dict[str, Any], *known: str) -> None:
        for key in record:
            if key not in known:
                self._go_to(key)
                raise self.fault(f"`{key[:80]}` does not belong here", did_you_mean(key, known))

    def _go_to(self, key: str, start: int = 0) -> None:
        """Makes later errors point at that key. It is searched for, as `json` keeps no positions."""
        if match := re.compile(rf'"{re.escape(key[:80])}"(?=\s*:)').search(self._source.text, start):
            self.at = Span(self._source, *match.span())

    def fault(self, message: str, hint: str | None = None) -> SpecError:
        return error(self.at, message, hint)
