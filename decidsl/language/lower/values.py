"""Values and events in exact numbers."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.data import dates
from decidsl.data.families.reals import apply, binary
from decidsl.data.labels import labelled, unknown_label
from decidsl.data.numbers import why_no_number
from decidsl.language.lower import arrays
from decidsl.language.lower.arrays import Gap, Value
from decidsl.language.lower.steps import numbers_of
from decidsl.language.lower.value_walk import Arithmetic, ValueWalk
from decidsl.language.resolve.kinds import Kinds, Need
from decidsl.language.resolve.names import PLAN_FUNCTIONS, SET_FUNCTIONS, Fixing, Names
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING, Axis, positions_on, spelt
from decidsl.model.rationals import Mask, Rationals, fit, times
from decidsl.model.words import as_written

# What each parameter and table of values stands for.
Values = dict[str, Fraction | Value]


_NUMBERS = Arithmetic(
    arrays.add,
    arrays.negate,
    arrays.multiply,
    arrays.reciprocal,
    arrays.power,
    arrays.larger,
    arrays.choose,
    arrays.both,
    arrays.opposite,
)


class Evaluator(ValueWalk[Value]):
    def __init__(
        self,
        names: Names,
        values: Values,
        *,
        seen_values: bool = False,
        rounded: dict[s.Node, None] | None = None,
    ) -> None:
        """With `rounded`, an irrational number is rounded and noted there. Without, it is an error."""
        super().__init__(names, _NUMBERS)
        self.values = values
        self.rounded = rounded
        self._indexed: dict[s.Node, tuple[int, s.Node, frozenset[int]] | None] = {}
        self._pins: dict[s.Node, tuple[int, int] | None] = {}
        self._seen_values = seen_values  # whether a bin of `bins distinct` stands for the value seen in it

    @cached_property
    def unmerged(self) -> "Evaluator":
        """The evaluator that has every label of each axis, whether or not a case has it."""
        return (
            Evaluator(replace(self.names, cells=None), self.values, rounded=self.rounded)
            if self.names.cells
            else self
        )

    def number(self, node: s.Node) -> Fraction:
        value = self.value(node)
        if value.axes:
            message = f"this must be one number, but it varies with {self.names.listed(sorted(value.axes))}"
            raise error(node.span, message)
        return value.number({})

    def checked_number(self, node: s.Node) -> Fraction:
        """As `number`, for a node that the resolver has not checked as one."""
        Kinds(self.names).require(node, Need.VALUE)
        return self.number(node)

    def pin(self, node: s.Node, fixing: Fixing | None = None) -> tuple[int, int] | None:
        """The axis and position that an event fixes, if it is a bare label or `AXIS = LABEL`.

        With a `fixing`, the label may be worked out from index variables, as in `x = i + 1`.
        """
        node = self.names.plain(node)
        if node not in self._pins:
            self._pins[node] = self._spelt_pin(node)
        if self._pins[node] or not (fixing and self.names.indices and isinstance(node, s.Comparison)):
            return self._pins[node]
        return self._indexed_pin(node, fixing) if node.operator == "=" else None

    def _indexed_pin(self, node: s.Comparison, fixing: Fixing) -> tuple[int, int] | None:
        if node not in self._indexed:
            self._indexed[node] = self._indexed_sides(node)
        if not (sides := self._indexed[node]) or not fixing.keys() >= sides[2]:
            return None
        number, other, axes = sides
        if (index := self.names.as_axis(other)) is not None:
            label = self.names.axes[index].labels[fixing[index]]
        else:
            label = numerals.exact(self.unmerged.value(other).number({axis: fixing[axis] for axis in axes}))
        if (position := self.names.axes[number].find(label)) is None:
            raise self._off_axis(label, number, other, fixing)
        return number, position

    def _indexed_sides(self, node: s.Comparison) -> tuple[int, s.Node, frozenset[int]] | None:
        """The axis, the other side if that has an index variable in it, and the axes of that side."""
        names = self.names
        for side, _, other in node.both_ways:
            number = names.as_axis(side)
            if number is not None and number not in names.indices and number != names.decisions:
                index = names.as_axis(other)
                axes = self.unmerged.value(other).axes if index is None else frozenset([index])
                if axes & names.indices:
                    return number, other, axes
        return None

    def _off_axis(self, label: str, number: int, node: s.Node, fixing: Fixing) -> SpecError:
        axis = self.names.axes[number]
        case = self.names.case_text({n: p for n, p in fixing.items() if n in self.names.indices})
        hint = "shorten the range of the index variable"
        if axis.edges is not None:
            hint = f"a bin has no number; list the labels of `{axis.name}`, or write `for all {axis.name}`"
        return error(node.span, f"for {case} this is `{label}`, which is not a label of `{axis.name}`", hint)

    def _spelt_pin(self, node: s.Node) -> tuple[int, int] | None:
        if self.names.is_label(node):
            assert isinstance(node, s.Atom)
            return self.names.bare_label(node)
        return self._equation(node) if isinstance(node, s.Comparison) and node.operator == "=" else None

    def _leaf(self, node: s.Node) -> Value:
        names = self.names
        match node:
            case s.Number(value=number):
                return arrays.constant(number, names.dimensions)
            case s.Word() if names.is_name(node):
                return self._named(node)
            case s.Atom():
                return self._among(*names.bare_label(node))
            case s.Comparison() | s.Membership() if names.rows and node in names.rows.dated:
                return Value(names.rows.dated[node])
            case s.Comparison():
                return self._comparison(node)
            case s.Membership():
                return self._membership(node)
            case s.Contains():
                return self._contains(node)
            case s.Decide() if names.decisions is not None:
                return self._among(names.decisions, names.position(names.decisions, node.label))
            case s.Call():
                return self._call(node)
        raise AssertionError(node)

    def _named(self, word: s.Word) -> Value:
        names = self.names
        if word.text in names.numbers:
            return self._axis_value(names.numbers[word.text], word.span)
        if isinstance(names.defined.get(word.text), s.Amount):
            return self._amount(word)
        found = self.values[word.text]
        if isinstance(found, Value):
            return replace(found, numerators=names.in_cells(found.numerators, word.span))
        return arrays.constant(found, names.dimensions)

    def _amount(self, word: s.Word) -> Value:
        message = f"`{word.text}` differs from row to row, and the strategy cannot see it"
        raise error(word.span, message, "use it inside `E(...)` or `P(...)`")

    def _axis_value(self, number: int, span: Span) -> Value:
        axis = self.names.axes[number]
        grid = self.names.grid(number)
        values = self._values(axis, span)
        if values is None and axis.edges is not None:
            hint = "compare it with an edge, by `<` or `>=`, or give each bin a value in a table"
            if axis.continuous:
                hint = f"compare it with numbers, as in `{axis.name} < -2 or {axis.name} >= 2`"
                raise error(span, f"`{axis.name}` is continuous, so it has no value to use here", hint)
            raise error(span, f"`{axis.name}` is cut into bins, and a bin has no value", hint)
        if values is None:
            words = (
                label for label in axis.labels if numerals.label_value(numerals.truth(label) or label) is None
            )
            word = next((label for label in words if label != MISSING), MISSING)
            if self.names.rows and word != MISSING:
                hint = f'if it marks a missing value, add `missing "{word}"` to the samples line'
                if dates.moment(word):
                    hint = f'compare it with a date in quotes, as in `{axis.name} >= "{word}"`'
                at = self.names.rows.place(number, axis.positions[word])
                raise error(
                    at, f"`{word}` is not a number, and `where` needs one", why_no_number(word) or hint
                )
            hint = f"test it with `=` or `in`, as in `{axis.name} in {{{as_written(word)}}}`"
            if word == "continuous" and len(axis) == 1:
                hint = (
                    f"a continuous observation needs a named distribution, as in `{axis.name} ~ normal(0, 1)`"
                )
            if isinstance(self.values.get(word), Fraction):
                hint = f"in a list of labels, write `({word})` for the parameter's value"
            raise error(span, f"`{axis.name}` has no value, as its label `{word}` is not a number", hint)
        gaps = {} if axis.missing is None else {Gap(span, axis.name): grid == axis.missing}
        return Value(fit(values.numerators)[grid], values.denominator, frozenset([number]), gaps)

    def _values(self, axis: Axis, span: Span) -> Rationals | None:
        if self._seen_values and axis.least is not None and axis.edges is not None:
            return Rationals.of([*axis.seen(), Fraction(0)], span)
        if not axis.is_scale and any(map(numerals.truth, axis.labels)):
            plain = ["0" if label == MISSING else numerals.truth(label) or label for label in axis.labels]
            return labelled(axis, plain, span).values
        return axis.values

    def _among(self, number: int, *positions: int) -> Value:
        holds = np.zeros(len(self.names.axes[number]), dtype=bool)
        holds[list(positions)] = True
        return Value(holds[self.names.grid(number)], 1, frozenset([number]))

    def _membership(self, node: s.Membership) -> Value:
        number = self.names.as_axis(node.axis)
        assert number is not None
        if not isinstance(node, s.InRange):
            return self._among(number, *(self.names.position(number, label) for label in node.labels))
        axis = self.names.axes[number]
        labels = spelt(numbers_of(node.values, self.number, ceilings.LABELS, 0))
        positions = [position for label in labels if (position := axis.find(label)) is not None]
        if len(positions) < len(labels):
            raise unknown_label(next(each for each in labels if axis.find(each) is None), axis, node.span)
        return self._among(number, *positions)

    def _contains(self, node: s.Contains) -> Value:
        names = self.names
        sets = names.axes[-1].sets
        assert sets
        states = names.numbers[sets.axis]
        member = names.plain(node.member)
        number = names.as_axis(member)
        if number is not None:
            return in_set(names, number, node.span)
        if isinstance(member, s.Atom) and names.is_label(member):
            holds = sets.covers[:, names.position(states, member)]
        elif sets.is_continuous:
            holds = sets.holding(self.number(member))
        else:
            label = s.Text(member.span, numerals.exact(self.number(member)))
            holds = sets.covers[:, names.position(states, label)]
        return Value(holds[names.grid(len(names.axes) - 1)], 1, frozenset([len(names.axes) - 1]))

    def _of_set(self, node: s.Call) -> Value:
        """`size` or `length`."""
        last = len(self.names.axes) - 1
        sets = self.names.axes[last].sets
        assert sets
        if node.name.text == "size":
            return Value(sets.covers.sum(axis=1)[self.names.grid(last)], 1, frozenset([last]))
        if sets.values is None:
            raise error(node.span, f"the labels of `{sets.axis}` are no numbers", "write `size`")
        ends = Rationals.of(sets.values, node.span)
        widths = fit(np.diff(ends.numerators), len(ends).bit_length())
        lengths = np.array([widths[row].sum() for row in sets.spans], dtype=widths.dtype)
        return Value(lengths[self.names.grid(last)], ends.denominator, frozenset([last]))

    def _equation(self, node: s.Comparison) -> tuple[int, int] | None:
        """The axis and position, if one side is an axis and the other names one of its labels."""
        for side, _, other in node.both_ways:
            number = self.names.as_axis(side)
            other = self.names.plain(other)
            if number is None or self.names.as_axis(other) is not None:
                continue
            axis = self.names.axes[number]
            if isinstance(other, s.Atom) and (
                self.names.is_label(other) or axis.find(other.text) is not None
            ):
                return number, self.names.position(number, other)
            value = self.value(other)
            if value.axes or axis.edges is not None:
                continue
            label = numerals.exact(value.number({}))
            if (position := axis.find(label)) is not None:
                return number, position
            if axis.values is None or (isinstance(other, s.Number) and self.names.rows is None):
                raise unknown_label(label, axis, other.span)
        return None

    def _comparison(self, node: s.Comparison) -> Value:
        names = self.names
        sign = node.operator
        left, right = names.as_axis(node.left), names.as_axis(node.right)
        if sign in ("=", "!="):
            same = None
            if left is not None and right is not None:
                same = self._same_label(left, right, node.span)
            elif pin := self._equation(node):
                same = self._among(*pin)
            if same:
                return same if sign == "=" else arrays.opposite(same)
        for number, other, way in (left, node.right, sign), (right, node.left, s.FLIPPED[sign]):
            axis = None if number is None else names.axes[number]
            if number is not None and axis and axis.edges is not None and not self._values(axis, node.span):
                return self._beside_edge(number, way, other, node.span)
        sides = self.value(node.left), self.value(node.right)
        if self.rounded and self._is_rounded(node) and arrays.nearly_tie(*sides, node.span):
            message = "these sides are so near that rounding an irrational number could decide between them"
            raise error(node.span, message, "write the comparison without that number, as `x^2 >= 2`")
        return arrays.compare(sides[0], sign, sides[1], node.span)

    def _is_rounded(self, node: s.Node) -> bool:
        node = self.names.plain(node)
        return node in (self.rounded or ()) or any(map(self._is_rounded, s.children(node)))

    def _same_label(self, left: int, right: int, span: Span) -> Value:
        first, second = self.names.axes[left], self.names.axes[right]
        twins = positions_on(second, first)
        if twins.max() < 0 and (first.values is None or second.values is None) and self.names.rows is None:
            raise error(span, f"`{first.name}` and `{second.name}` have no label in common")
        grids = self.names.grid(left), self.names.grid(right)
        arrays.cells_of(grids, span)
        return Value(twins[grids[0]] == grids[1], 1, frozenset([left, right]))

    def _beside_edge(self, number: int, sign: str, other: s.Node, span: Span) -> Value:
        axis = self.names.axes[number]
        grid = self.names.grid(number)
        assert axis.edges is not None
        if axis.continuous:
            sign = {"<=": "<", ">": ">="}.get(sign, sign)
        if sign not in ("<", ">="):
            hint = f"bins are closed on the left: write `{axis.name} < EDGE` or `{axis.name} >= EDGE`"
            raise error(span, f"`{axis.name}` is cut into bins, so `{sign}` could hold for part of one", hint)
        cut = self.value(other)
        cuts = Rationals(cut.known({}), cut.denominator)
        above = axis.bins_of(cuts)
        edges = np.append(0, times(axis.edges.numerators, cut.denominator))
        stray: Mask = (above == 0) | (edges[above] != times(cuts.numerators, axis.edges.denominator))
        if stray.any():
            index = np.unravel_index(stray.argmax(), stray.shape)
            message = f"{numerals.exact(cuts[index])} is not an edge of `{axis.name}`"
            hint = f"it lies inside the bin `{axis.labels[above[index]]}`"
            if cut.axes:
                hint = "to compare two measurements, declare their ratio, as in `observations r = a / b`"
            elif self._seen_values:
                hint += "; with listed edges, or a cell such as `<3`, a rule must cut at an edge"
            raise error(other.span, message, hint)
        arrays.cells_of((grid, above), span)
        holds = (grid < above if sign == "<" else grid >= above) & (grid != axis.missing)
        return Value(holds, 1, cut.axes | {number})

    def _compute(self, node: s.Node) -> Value:
        is_power = isinstance(node, s.Operation) and node.operator == "^"
        if is_power and self.rounded is not None and self.value(s.children(node)[1]).denominator > 1:
            return self._real_function("^", node, s.children(node))
        return super()._compute(node)

    def _real_function(self, name: str, node: s.Node, operands: Sequence[s.Node]) -> Value:
        """Such as `sqrt(25)`, or `exp(1)`."""
        values = list(map(self.value, operands))
        arrays.cells_of([value.numerators for value in values], node.span)
        tops = np.broadcast_arrays(*(value.known({}) for value in values))
        columns = (
            Rationals(top.ravel(), value.denominator).fractions()
            for top, value in zip(tops, values, strict=True)
        )
        results = [apply(name, *numbers, at=node.span) for numbers in zip(*columns, strict=True)]
        if not all(isinstance(result, Fraction) for result in results):
            if self.rounded is None:
                hint = "only a distribution or a goal may round it; to name it for those, use `let`"
                raise error(node.span, f"`{node.span.text}` is irrational, and this must be exact", hint)
            self.rounded[node] = None
        exact = Rationals.of(list(map(binary, results)), node.span)
        axes = frozenset[int]().union(*(value.axes for value in values))
        return Value(fit(exact.numerators).reshape(tops[0].shape), exact.denominator, axes)

    def _call(self, node: s.Call) -> Value:
        name = node.name.text
        if name in SET_FUNCTIONS:
            return self._of_set(node)
        if name in PLAN_FUNCTIONS:  # the plan's lowering gives it a value
            found = self.values[f"{name}({node.arguments[0].span.text})"]
            assert isinstance(found, Value)
            return found
        return self._real_function(name, node, node.arguments)


def in_set(names: Names, number: int, at: Span) -> Value:
    """Whether the decision holds the label of an axis. It need not be the axis that the sets are of."""
    last = len(names.axes) - 1
    axis = names.axes[number]
    sets = names.axes[last].sets
    assert sets
    if sets.is_continuous and axis.values is not None and axis.missing is None:
        holds = np.array(list(map(sets.holding, axis.values.fractions())))
    elif (
        not sets.is_continuous
        and (points := positions_on(names.axes[names.numbers[sets.axis]], axis)).max() >= 0
    ):
        holds = sets.covers.T[points] & (points >= 0)[:, None]
    else:
        raise error(at, f"no label of `{axis.name}` is one that a set of `{sets.axis}` could hold")
    arrays.cells_of((names.grid(number), names.grid(last)), at)
    return Value(holds[names.grid(number), names.grid(last)], 1, frozenset([number, last]))
