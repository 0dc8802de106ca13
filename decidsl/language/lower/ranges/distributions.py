"""The factors of the network, as functions of continuous axes."""

import math
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Sequence
from fractions import Fraction
from itertools import pairwise

import numpy as np

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, error
from decidsl.data.families import Family, Values
from decidsl.language.lower.arrays import at
from decidsl.language.lower.network import Distribution, Network
from decidsl.language.lower.ranges.arguments import Arguments
from decidsl.language.lower.ranges.cells import CellEvaluator, Functions, each
from decidsl.language.resolve.families import arguments_of, family_of
from decidsl.language.resolve.statements import heading_of, prior_positions
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis
from decidsl.model.functions import NOTHING, UNIT, Function


class Factors:
    """Gives each distribution as functions. Only `~` and `prior` can use a continuous axis."""

    def __init__(self, network: Network, lines: Sequence[s.Node]) -> None:
        self._names = names = network.names
        self._families = [
            (network.of[names.axis(line.axis)], line) for line in s.of_type(lines, s.FamilyLine)
        ]
        self._priors = {
            network.of[prior_positions(line, names)[0]]: line for line in s.of_type(lines, s.PriorLine)
        }
        self._known: dict[Hashable, list[Function]] = {}
        self._arguments = Arguments()

    def of(self, distribution: Distribution, cell: CellEvaluator) -> Functions:
        """p(left | parents) at the cell's fixed labels."""
        anywhere = {**dict.fromkeys(cell.variables, 0), **cell.fixing}
        tops, totals = (
            at(array, anywhere).astype(object) for array in (distribution.numerators, distribution.totals)
        )
        table = each(lambda top, total: Function.of(Fraction(top, total)), tops, totals)
        if distribution.parents.isdisjoint(cell.variables):
            return table
        [left] = distribution.left
        on_left = {axis: position for axis, position in cell.fixing.items() if axis == left}
        if prior := self._priors.get(distribution):
            return at(self._prior(prior, left, cell), on_left)
        for line in (line for owner, line in self._families if owner is distribution):
            pinned = heading_of(line.head, self._names).pinned
            fixed = all(cell.fixing.get(axis, position) == position for axis, position in pinned.items())
            inner = CellEvaluator(cell.reals, cell.variables, {**cell.fixing, **pinned}, cell.corners)
            if fixed and any(cell.reals.axes(node) & cell.variables.keys() for node in line.arguments):
                at(table, pinned)[...] = at(self._family(line, left, inner), on_left)
        return table

    def _prior(self, line: s.PriorLine, axis: int, cell: CellEvaluator) -> Functions:
        entries = dict(zip(prior_positions(line, self._names)[1], line.entries, strict=True))
        nodes = [entries[position][1] for position in sorted(entries)]
        for node in nodes:
            for function in cell.value(node).flat:
                self._arguments.check("a probability", Values.NOT_NEGATIVE, function, cell, node.span)
        weights = np.concatenate(np.broadcast_arrays(*map(cell.value, nodes)), axis=axis)
        totals = weights.sum(axis=axis, keepdims=True)
        for total in totals.flat:
            self._arguments.check_sum(total, cell, line.span)
        return np.asarray(weights * each(Function.inverse, totals))

    def _family(self, line: s.FamilyLine, axis: int, cell: CellEvaluator) -> Functions:
        family = family_of(line)
        written = arguments_of(line)
        arguments = np.broadcast_arrays(*(cell.value(each.value) for each in written))
        for argument, values in zip(written, arguments, strict=True):
            if argument.parameter.values is Values.WHOLE and any(v.number is None for v in values.flat):
                message = f"{argument.parameter.noun} is a whole number, so it cannot be continuous"
                raise error(argument.written.span, message, "list the values of its axis instead")
            parameter = argument.parameter
            node = argument.written
            noun = f"the {parameter.reciprocal}" if argument.is_reciprocal else parameter.noun
            for function in cell.value(node).flat:
                self._arguments.check(noun, parameter.values, function, cell, node.span)
        for width in (arguments[1] - arguments[0]).flat if family.name == "uniform" else ():
            self._arguments.check("the high end less the low end", Values.POSITIVE, width, cell, line.span)
        shape = list(arguments[0].shape)
        table = np.empty([*shape[:axis], len(self._names.axes[axis]), *shape[axis + 1 :]], dtype=object)
        for index in np.ndindex(*shape):
            case_arguments = tuple(values.item(index) for values in arguments)
            table[(*index[:axis], slice(None), *index[axis + 1 :])] = self._chances(
                family, case_arguments, axis, cell, line
            )
        return table

    def _chances(
        self,
        family: Family,
        arguments: tuple[Function, ...],
        number: int,
        cell: CellEvaluator,
        line: s.FamilyLine,
    ) -> list[Function]:
        axis = self._names.axes[number]
        key = (family.name, arguments, number)
        if family.name == "uniform":  # which edges lie between its ends depends on the cell
            return _by_edges(axis, (_uniform(edge, arguments, cell, line.span) for edge in _edges(axis)))
        if key not in self._known:
            if (masses := _polynomial(family, arguments, axis, line.span)) is not None:
                self._known[key] = _by_counts(axis, masses)
            else:
                below = (
                    Function.applied(family.name, Function.of(edge), *arguments) for edge in _edges(axis)
                )
                self._known[key] = _by_edges(axis, below)
        return self._known[key]


def _polynomial(family: Family, arguments: Sequence[Function], axis: Axis, at: Span) -> list[Function] | None:
    """The mass of each count from 0 up to the last edge, for the distributions of independent trials."""
    count = arguments[0].number
    chance = arguments[-1]
    if family.name not in ("binomial", "negative_binomial") or count is None or count.denominator != 1:
        return None
    n = int(count)
    success = chance.bracketed_power
    failure = (UNIT - chance).bracketed_power
    needed = n + 1 if axis.edges is None else max(0, math.ceil(axis.edges[-1]))
    if family.name == "binomial":
        ceilings.DEGREE.check(n, at)
        return [success(j) * failure(n - j) * math.comb(n, j) for j in range(min(n + 1, needed))]
    ceilings.DEGREE.check(n + needed - 1, at)
    return [success(n) * failure(j) * math.comb(n + j - 1, j) for j in range(needed)]


def _uniform(edge: Fraction, ends: Sequence[Function], cell: CellEvaluator, at: Span) -> Function:
    low, high = ends
    here = Function.of(edge)
    if cell.compared(here, "<=", low, at):
        return NOTHING
    return UNIT if cell.compared(here, ">=", high, at) else (here - low) * (high - low).inverse()


def _edges(axis: Axis) -> list[Fraction]:
    assert axis.edges is not None
    return axis.edges.fractions()


def _by_edges(axis: Axis, below: Iterable[Function]) -> list[Function]:
    chances = [high - low for low, high in pairwise([NOTHING, *below, UNIT])]
    return chances + [NOTHING] * (len(axis) - len(chances))


def _by_counts(axis: Axis, masses: Sequence[Function]) -> list[Function]:
    if axis.edges is None:
        by_position = {axis.find(str(count)): mass for count, mass in enumerate(masses)}
        return [by_position.get(position, NOTHING) for position in range(len(axis))]
    edges = _edges(axis)
    bins: list[list[Function]] = [[] for _ in edges]
    for count, mass in enumerate(masses):
        bins[bisect_right(edges, count)].append(mass)
    chances = [*map(Function.sum, bins), UNIT - Function.sum(masses)]
    return chances + [NOTHING] * (len(axis) - len(chances))
