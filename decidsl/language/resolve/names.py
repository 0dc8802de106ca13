"""What each word of a spec stands for."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, cached_property
from graphlib import TopologicalSorter
from itertools import chain, product

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Place, Span, SpecError, did_you_mean, error, listed
from decidsl.base.frozen import frozen
from decidsl.data.labels import unknown_label
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis, Case, labelled
from decidsl.model.rationals import Indices, Integers, Mask

Fixing = Mapping[int, int]  # a label's position for each fixed axis
Definition = s.AxisLine | s.ParamLine | s.LetLine | s.TableLine | s.Amount
QUANTITIES = ("error", "undecided", "risk")
REAL_FUNCTIONS = ("sqrt", "exp", "log")
PLAN_FUNCTIONS = ("times", "batches")
SET_FUNCTIONS = ("size", "length")
# Each of these is a number for each case, if its arguments are.
VALUE_FUNCTIONS = ("max", "min", "abs", *REAL_FUNCTIONS, *PLAN_FUNCTIONS, *SET_FUNCTIONS)
FUNCTIONS = ("P", "E", "least", *VALUE_FUNCTIONS)


class Pending(SpecError):
    """A word cannot be judged yet. It has no message, so gathering it passes over the word."""

    def __init__(self) -> None:
        super().__init__(())


def name_of(line: Definition) -> s.Word:
    return line.head.name if isinstance(line, s.TableLine) else line.name


def noun(line: Definition) -> str:
    if isinstance(line, s.AxisLine):
        return "an index variable" if line.kind == "indices" else f"the {line.kind} axis"
    if isinstance(line, s.Amount):
        return "a column of `values`"
    return {s.ParamLine: "a parameter", s.LetLine: "a `let`", s.TableLine: "a table"}[type(line)]


@frozen(eq=False)
class Rows:
    """The cases in a file, whose columns stand as axes."""

    titles: Sequence[str]
    positions: Sequence[Indices]  # for each axis, the label of each row
    place: Callable[[int, int], Place]  # of the first cell with that axis and position
    dated: Mapping[s.Node, Mask] = field(default_factory=dict)  # the rows that meet each test of dates


@frozen(eq=False)
class Cells:
    """The cells that occur, of some observations. In an array they lie along the first of those axes."""

    axis: Axis
    positions: Mapping[int, Indices]  # for each of the axes, its label in each cell
    ordered: int | None = None  # if they are all the observations, and lie in lines along this one

    @property
    def along(self) -> int:
        return min(self.positions)

    def having(self, fixing: Fixing) -> Indices:
        """The cells with these labels, rising. It takes no longer than there are cells with one of them."""
        first, *others = (number for number in fixing if number in self.positions)
        by_label, labels = self._by_label(first)
        found = by_label[slice(*labels.searchsorted(np.array([0, 1], labels.dtype) + fixing[first]))]
        for number in others:
            found = found[self.positions[number][found] == fixing[number]]
        return found

    @cached_property
    def _by_label(self) -> Callable[[int], tuple[Indices, Indices]]:
        @cache
        def sorted_by(number: int) -> tuple[Indices, Indices]:
            cells = np.argsort(self.positions[number], kind="stable")
            return cells, self.positions[number][cells]

        return sorted_by


@dataclass(eq=False)
class Names:
    """The names and labels in reach. In a task, the axes run: hidden, observations, decisions."""

    defined: Mapping[str, Definition]
    used: set[str]
    axes: tuple[Axis, ...] = ()
    rows: Rows | None = None
    # Before lowering, an axis has only the labels that its statement spells out.
    computed: Set[int] = frozenset()  # the axes that will get more, from ranges or bins
    inferred: Set[int] = frozenset()  # the axes that will get any at all, from data
    doubtful: Set[str] = frozenset()  # the words that a faulty statement may have meant to declare
    cells: Cells | None = None
    built_in: Set[str] = frozenset()  # words that are values just here, as `nominal` is in `between`

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {axis.name: number for number, axis in enumerate(self.axes)}

    @property
    def dimensions(self) -> int:
        return len(self.axes) if self.axes and self.rows is None else 1

    @property
    def decisions(self) -> int | None:
        return len(self.axes) - 1 if self.axes and self.axes[-1].kind == "decisions" else None

    @property
    def axis_lines(self) -> list[s.AxisLine]:
        """The statements of the axes, in their order. The decisions may have none."""
        return [line for axis in self.axes if isinstance(line := self.defined.get(axis.name), s.AxisLine)]

    def of_kind(self, kind: str) -> list[int]:
        return [number for number, axis in enumerate(self.axes) if axis.kind == kind]

    @cached_property
    def indices(self) -> frozenset[int]:
        return frozenset(self.of_kind("indices"))

    @cached_property
    def sets(self) -> dict[int, s.Around]:
        """The interventions that are sets of distributions."""
        lines = ((number, self.defined.get(axis.name)) for number, axis in enumerate(self.axes))
        return {number: line.around for number, line in lines if isinstance(line, s.AxisLine) and line.around}

    @property
    def sets_of(self) -> s.SetsOf | None:
        """The declaration of the decisions, if they are sets."""
        line = self.defined.get(self.axes[-1].name) if self.axes else None
        return line.sets if isinstance(line, s.AxisLine) else None

    def intervals(self, name: str) -> list[s.Interval]:
        """The continuous ranges of the axis of that name. Any other name has none."""
        line = self.defined.get(name)
        if not isinstance(line, s.AxisLine) or line.kind == "observations":
            return []
        return s.of_type(line.items or (), s.Interval)

    def is_binned(self, axis: Axis) -> bool:
        return isinstance(line := self.defined.get(axis.name), s.AxisLine) and line.binned

    def is_unlisted(self, axis: Axis) -> bool:
        """Whether its statement lists no labels, so that they come from data."""
        return isinstance(line := self.defined.get(axis.name), s.AxisLine) and line.items is None

    def grid(self, number: int) -> Indices:
        """The position on that axis of each cell of an array."""
        if self.rows is not None:
            return self.rows.positions[number]
        if self.cells and number in self.merged:
            return self.cells.positions[number].reshape(self.shape([number]))
        return np.arange(len(self.axes[number])).reshape(self.shape([number]))

    @property
    def merged(self) -> Set[int]:
        return self.cells.positions.keys() if self.cells else frozenset()

    def held(self, numbers: Iterable[int]) -> dict[int, Axis]:
        """The dimensions that these axes take in an array, and what lies along each."""
        cells = self.cells
        merged = self.merged
        return dict(
            (cells.along, cells.axis) if cells and n in merged else (n, self.axes[n]) for n in numbers
        )

    def shape(self, numbers: Iterable[int]) -> list[int]:
        held = self.held(numbers)
        return [len(held[number]) if number in held else 1 for number in range(len(self.axes))]

    def labellings(self, numbers: Sequence[int]) -> Iterator[dict[int, int]]:
        """Each way to fix these axes. The last changes fastest."""
        for positions in product(*(range(len(self.axes[number])) for number in numbers)):
            yield dict(zip(numbers, positions, strict=True))

    def sliced(self, fixing: Fixing) -> Fixing:
        """The fixed axes that an array can be cut down to. Merged ones have no dimension of their own."""
        return {n: p for n, p in fixing.items() if n not in self.merged} if self.cells else fixing

    def support(self, fixing: Fixing) -> Indices | None:
        """The cells that have the fixed labels. None unless X is just the cells, and one axis is fixed."""
        is_all = self.merged and len(self.merged) == len(self.of_kind("observations"))
        return self.cells.having(fixing) if self.cells and is_all and self.merged & fixing.keys() else None

    def in_cells(self, array: Integers, at: Span) -> Integers:
        """From an array with a dimension for each axis to one that lies along the cells."""
        varying = [number for number, length in enumerate(array.shape) if length > 1]
        if self.merged.isdisjoint(varying):
            return array
        ceilings.CELLS.check(math.prod(self.shape(varying)), at)
        index = tuple(self.grid(number) if number in varying else 0 for number in range(array.ndim))
        return np.asarray(array[index])

    def owners(self, label: str) -> list[int]:
        """The axes that have the label. One that spells `true` so comes before one that has 1."""
        found = [
            n for n, axis in enumerate(self.axes) if axis.kind != "indices" and axis.find(label) is not None
        ]
        if label == s.NOMINAL:  # the spec's own label comes first
            found = [number for number in found if number not in self.sets] or found
        spelt = [number for number in found if self.axes[number].spells(label)]
        return found if spelt in ([], [self.decisions]) else spelt

    def waits(self, label: s.Atom, axis: int | None = None) -> bool:
        """Whether it may yet prove to be a label of that axis, or of any but the decisions."""
        spelt = isinstance(label, s.Word)
        unfinished = self.inferred if spelt else self.inferred | self.computed
        doubtful = label.text in self.doubtful if spelt else bool(self.doubtful)
        return doubtful or (axis in unfinished if axis is not None else bool(unfinished - {self.decisions}))

    def is_label(self, node: s.Node) -> bool:
        return isinstance(node, s.Text) or (isinstance(node, s.Word) and not self.is_name(node))

    def is_name(self, word: s.Word) -> bool:
        """Whether the word is one of the spec's own names. It may not be a label as well."""
        if word.text not in self.defined and word.text not in self.numbers:
            return word.text in self.built_in
        if word.text in self._unambiguous:
            return True
        spelling = (number for number, axis in enumerate(self.axes) if axis.spells(word.text))
        if owners := [
            number for number in spelling if number not in self.sets and number not in self.indices
        ]:
            meaning = "an axis" if word.text in self.numbers else noun(self.defined[word.text])
            message = f"`{word.text}` is both {meaning} and a label of `{self.axes[owners[0]].name}`"
            raise error(word.span, message, f'write "{word.text}" for the label, or rename the other')
        self.used.add(word.text)
        self._unambiguous.add(word.text)
        return True

    @cached_property
    def _unambiguous(self) -> set[str]:
        """The names that are known to be no labels. A long `for all` asks for each thousands of times."""
        return set()

    def plain(self, node: s.Node) -> s.Node:
        """The node without the brackets and `let`s that stand for it."""
        while True:
            if isinstance(node, s.Brackets):
                node = node.inner
            elif isinstance(node, s.Word) and isinstance(line := self.defined.get(node.text), s.LetLine):
                self.is_name(node)
                node = line.value
            elif (
                isinstance(node, s.Text)
                and self.rows
                and node.text in self.numbers
                and not self.owners(node.text)
            ):
                return s.Word(node.span, node.text)  # a column whose name is no word
            else:
                return node

    def as_axis(self, node: s.Node) -> int | None:
        node = self.plain(node)
        return self.numbers.get(node.text) if isinstance(node, s.Word) and self.is_name(node) else None

    def axis(self, word: s.Word) -> int:
        """The axis, where only an axis can stand."""
        if word.text not in self.numbers:
            if word.text in self.doubtful:
                raise Pending
            declared = [number for number in range(len(self.axes)) if number not in self.indices]
            hint = did_you_mean(word.text, self.numbers) or f"the axes are {self.listed(declared)}"
            if kin := [n for n, axis in enumerate(self.axes) if word.text in (axis.kind, axis.kind[:-1])]:
                hint = f"the {self.axes[kin[0]].kind} are named {self.listed(kin)}"
            raise error(word.span, f"there is no axis `{word.text}`", hint)
        return self.numbers[word.text]

    def distinct_axes(self, words: Sequence[s.Word]) -> list[int]:
        numbers = list(map(self.axis, words))
        for i, word in enumerate(words):
            if numbers[i] in numbers[:i]:
                raise error(word.span, f"`{word.text}` is named twice here")
        return numbers

    def position(self, number: int, label: s.Atom) -> int:
        axis = self.axes[number]
        as_spelt = isinstance(label, s.Number) and axis.tells_spellings_apart
        found = axis.find(label.span.text if as_spelt else label.text)
        if found is None:
            if self.waits(label, number):
                raise Pending
            hint = "the axis has ranges or bins" if number in self.computed else None
            raise unknown_label(label.text, self.axes[number], label.span, hint)
        return found

    def decision(self, label: s.Atom) -> int:
        """The label's position among the decisions."""
        return self.position(len(self.axes) - 1, label)

    def bare_label(self, label: s.Atom) -> tuple[int, int]:
        """The one axis besides the decisions that has this label, and its position there."""
        owners = [number for number in self.owners(label.text) if number != self.decisions]
        shown = label.span.text
        if len(owners) > 1:
            ways = listed([f"`{self.axes[number].name} = {shown}`" for number in owners], joint="or")
            raise error(label.span, f"`{label.text}` is a label of {self.listed(owners)}", f"write {ways}")
        if owners:
            return owners[0], self.position(owners[0], label)
        if self.owners(label.text) and not self.waits(label):
            hint = f"write `decide {shown}`"
            if label.text in QUANTITIES:
                hint = f"it hides the built-in `{label.text}`: write `P(decide {shown})`, or rename it"
            raise error(label.span, f"`{label.text}` is a decision", hint)
        raise Pending if self.waits(label) else self.unknown(label)

    def unknown(self, word: s.Atom) -> SpecError:
        labels = (label for axis in self.axes if not axis.is_scale for label in axis.labels)
        others = self.rows.titles if self.rows else QUANTITIES
        lists = (
            definition.items or ()
            for definition in self.defined.values()
            if isinstance(definition, s.AxisLine) and definition.binned
        )
        if any(word in items for items in lists):
            others = (*s.BINS_FROM_DATA, MISSING)
        hint = did_you_mean(word.text, chain(self.defined, self.numbers, others, labels))
        if word.text in ("times", "batches") and self.rows is None:
            hint = f"name the observation that is counted, as in `{word.text}(x)`"
        if self.rows is not None:
            return error(word.span, f"`{word.text}` is not a column, a label in one, or a parameter", hint)
        return error(word.span, f"there is no name or label `{word.text}`", hint)

    def case(self, fixing: Fixing) -> Case:
        return tuple(labelled(self.axes[n], position, self.axes) for n, position in sorted(fixing.items()))

    def case_text(self, fixing: Fixing) -> str:
        return ", ".join(f"{axis} = {label}" for axis, label in self.case(fixing))

    def for_case(self, fixing: Fixing) -> str:
        """` for k = a`, to go into a message. It is empty if nothing is fixed."""
        return f" for {self.case_text(fixing)}" if fixing else ""

    def listed(self, numbers: Sequence[int]) -> str:
        return listed([f"`{self.axes[number].name}`" for number in numbers], 12)


def atoms_in(event: s.Node, names: Names) -> list[s.Atom]:
    """The words and quoted texts of an event, and of the `let`s that it uses."""
    found: dict[str, s.Atom] = {}
    rest = [event]
    while rest:
        for node in s.within(rest.pop()):
            if isinstance(node, s.Word | s.Text) and node.text not in found:
                found[node.text] = node
                if isinstance(line := names.defined.get(node.text), s.LetLine):
                    rest.append(line.value)
    return list(found.values())


def in_order_of_use(defined: Mapping[str, Definition]) -> list[s.ParamLine | s.LetLine]:
    return [line for line in computed_in_order(defined) if isinstance(line, s.ParamLine | s.LetLine)]


def computed_in_order(defined: Mapping[str, Definition]) -> list[Definition]:
    """The parameters, `let`s and tables with a formula, each after those that it uses."""
    values = {name: line.value for name, line in defined.items() if isinstance(line, s.ParamLine | s.LetLine)}
    for name, line in defined.items():
        if isinstance(line, s.TableLine) and isinstance(line.body, s.Formula):
            values[name] = line.body.value
    uses = {name: [w.text for w in s.words_in(value) if w.text in values] for name, value in values.items()}
    return [defined[name] for name in TopologicalSorter(uses).static_order()]
