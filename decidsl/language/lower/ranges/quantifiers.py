"""`max over`, `min over` and `for all` on continuous axes. Each becomes a maximum with its `Range`."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

from decidsl.base import ceilings, numerals
from decidsl.base.diagnostics import Span, error
from decidsl.language.lower.network import Network
from decidsl.language.lower.quantity_walk import Cases, Context
from decidsl.language.lower.ranges.cells import CellEvaluator, on_cells
from decidsl.language.lower.ranges.domains import Domain
from decidsl.language.lower.ranges.means import Means
from decidsl.language.lower.ranges.quantities import Quantities, nested, not_linear
from decidsl.language.lower.reals import Reals
from decidsl.language.lower.terms import Terms
from decidsl.language.lower.uncertain import UncertainQuantifiers
from decidsl.language.resolve.names import Fixing
from decidsl.language.syntax import tree as s
from decidsl.model import regions
from decidsl.model.axes import Case, CellLabels, case_text
from decidsl.model.expression import ONE, ZERO, Expression, Formula, Maximum, combine
from decidsl.model.functions import VARIABLES, Function
from decidsl.model.plans import Plans, Repeat
from decidsl.model.ranges import ROUNDED_DOWN, Linear, OpenEnd, Piece, Range
from decidsl.model.regions import Corners, Point
from decidsl.model.spaces import OfCuts
from decidsl.model.task import Task

CellTerms = list[tuple[Linear, Linear | None]]  # a term's pieces, each with the chance of its condition


class RangeQuantifiers(UncertainQuantifiers):
    _terms: Terms

    def __init__(
        self,
        lines: Sequence[s.Node],
        domains: Mapping[s.Domain, Domain],
        terms: Terms,
        reals: Reals,
        network: Network,
        plans: Plans | None,
    ) -> None:
        super().__init__(terms, reals.evaluator.names)
        self._lines = lines
        self._domains = domains
        self._reals = reals
        self._network = network
        self._repeat = plans.form if plans and isinstance(plans.form, Repeat) else None

    def covers(self, domain: s.Domain | None) -> bool:
        return domain in self._domains

    def quantifier(self, node: s.Quantifier, context: Context) -> Expression:
        sign = -1 if node.name.text == "min" else 1
        cases = self._cases(node.domain, context)
        return self._extreme(node.term, node.domain, cases, sign, node.span)

    def _may_vary(self, bound: s.Node) -> bool:
        return super()._may_vary(bound) or any(self._names.axes[a].ranges for a in self._reals.axes(bound))

    def _worst_case(
        self, node: s.Node, domain: s.Domain, context: Context, sign: int, bound: Fraction | None
    ) -> Expression:
        return self._extreme(node, domain, [({}, context)], sign, node.span, bound)

    def _cases(self, node: s.Domain, context: Context) -> Cases:
        """The labellings of the other axes for which some value is selected."""
        domain = self._domains[node]
        words = tuple(word for word in node.axes if not self._names.intervals(word.text))
        fixing = {axis: position for axis, position in context.fixing.items() if axis not in domain.axes}
        cases = self._terms.cases(s.Domain(node.span, words, None), replace(context, fixing=fixing))
        if loose := [axis for axis in domain.tested if axis not in cases[0][1].fixing]:
            message = f"this varies with {self._names.listed(loose)}, which is not fixed here"
            raise error((node.where or node).span, message, "`where` tests only parameters and fixed axes")
        if not (chosen := [(case, inside) for case, inside in cases if domain.sets_at(inside.fixing)]):
            raise error(
                (node.where or node).span,
                f"no value of {self._names.listed(domain.axes)} meets this condition",
            )
        return chosen

    def _extreme(
        self, node: s.Node, over: s.Domain, cases: Cases, sign: int, span: Span, bound: Fraction | None = None
    ) -> Expression:
        """The maximum (sign 1) or minimum (-1) over these cases and their ranges.

        With a `bound`, a conditional probability is multiplied out, and the bound is added back.
        """
        domain = self._domains[over]
        names = self._names
        listed: list[tuple[Expression, str, Point, Case]] = []
        level = None
        for case, context in cases:
            for point, fixing in self._listed(domain, context.fixing):
                term = self._terms.expression(node, replace(context, fixing={**context.fixing, **fixing}))
                if bound is not None and isinstance(part := term.sole_part, Formula) and part.operator == "|":
                    term = part.pieces[0] - part.pieces[1] * bound
                    level = bound
                title = case_text(names.case({**case, **fixing}))
                linear = _linear_pieces(term * sign, node.span)
                listed += [(piece, title, point, names.case(case)) for piece in linear]
            ceilings.TERMS.check(len(listed), span)
        pieces, open_ends = self._pieces(node, over, cases, sign, level)
        listed = [each for each in listed if not any(end.holds(*each[2:]) for end in open_ends)]
        terms, titles, values, _ = zip(*listed, strict=True)
        if not all(table.is_rational for piece in pieces for table, _ in piece.term.weights):
            terms = tuple(Expression(ZERO, term.weights) * ROUNDED_DOWN + term.constant for term in terms)
        axes = tuple(names.axes[axis].name for axis in domain.axes)
        kinds = frozenset(names.axes[axis].kind for axis in (*domain.axes, *cases[0][0]))
        maximum = Maximum(terms, titles, kinds, span, sign, Range(axes, pieces, values, open_ends, level))
        return Expression(level or ZERO, parts={maximum: Fraction(sign)})

    def _listed(self, domain: Domain, fixing: Fixing) -> Iterator[tuple[Point, Fixing]]:
        axes = self._names.axes
        for point in domain.listed:
            if any(regions.contains(corners, point) for corners in domain.sets_at(fixing)):
                coordinates = zip(domain.axes, point, strict=False)
                yield (
                    point,
                    {axis: axes[axis].positions[numerals.exact(value)] for axis, value in coordinates},
                )

    def _pieces(
        self, node: s.Node, over: s.Domain, cases: Cases, sign: int, level: Fraction | None
    ) -> tuple[tuple[Piece, ...], tuple[OpenEnd, ...]]:
        """The term on each cell that `where` selects. A border needs none if the cell beside it agrees."""
        domain = self._domains[over]
        pieces = list[Piece]()
        open_ends = list[OpenEnd]()
        variables = dict(zip(domain.axes, VARIABLES, strict=False))
        sets = self._names.axes[-1].sets
        on_grid = sets and not sets.is_listed  # then `membership.py` cuts the cells again, at the grid
        for case, context in cases:

            def on_cell(corners: Corners, context: Context = context) -> tuple[bool, CellTerms]:
                cell = CellEvaluator(self._reals, variables, context.fixing, corners)
                selected = over.where is None or bool(cell.value(over.where).item())
                quantities = Quantities(self._terms, self._reals, self._means, variables, corners)
                term = quantities.expression(node, context)
                if term.sign == -sign or (term.given and level is None):
                    raise not_linear(node.span)
                less = [term.given * Function.of(-(level or 0))] if term.given else []
                signed = (Linear.sum([piece, *less]) * Function.of(sign) for piece in term.pieces)
                return selected, [(piece, term.given) for piece in signed]

            cells = list(on_cells(domain.sets_at(context.fixing), on_cell, node.span))
            inside = [(corners, terms) for corners, (selected, terms) in cells if selected]
            for corners, (selected, terms) in cells:
                is_alike = terms in (beside for other, beside in inside if regions.is_border(corners, other))
                if is_alike and (selected or not on_grid):
                    continue
                if not selected:
                    open_ends.append(OpenEnd(corners, self._names.case(case)))
                    continue
                for term, given in terms:
                    self._check_degree(term, node.span)
                    pieces.append(Piece(corners, term, self._names.case(case), given))
        return tuple(pieces), tuple(open_ends)

    def _check_degree(self, term: Linear, at: Span) -> None:
        draws = self._repeat.most if self._repeat else 0
        for (table, _), weight in term.weights.items():
            first, second = (
                a + b + draws * c for a, b, c in zip(weight.degrees, *table.degrees, strict=True)
            )
            (ceilings.DEGREE_IN_TWO if first and second else ceilings.DEGREE).check(first + second, at)
        first, second = term.constant.degrees
        (ceilings.DEGREE_IN_TWO if first and second else ceilings.DEGREE).check(first + second, at)

    @cached_property
    def _means(self) -> Means:
        observations = self._names.of_kind("observations")
        repeated = [observations[axis] for axis in self._repeat.axes] if self._repeat else []
        return Means(self._network, self._lines, repeated)


def with_possible_in_ranges(task: Task) -> Task:
    """Marks as possible each observation that can occur anywhere in a range."""
    if not task.ranged:
        return task
    if isinstance(task.shape, OfCuts) and any(
        isinstance(axis.labels, CellLabels) for axis in task.observations
    ):
        hint = f"use a grid for the range on line {task.ranged[0].span.line}"
        raise error(task.shape.span, "these axes have too many cells together for a continuous range", hint)
    pieces = (piece for maximum in task.ranged if maximum.range for piece in maximum.range.pieces)
    possible = task.possible.copy()
    for table in {table for piece in pieces for table, _ in piece.term.weights}:
        draws = table.draws or table.entries
        possible |= [bool(a.terms and b.terms) for a, b in zip(table.entries, draws, strict=True)]
    return replace(task, possible=possible)


def _linear_pieces(term: Expression, at: Span) -> list[Expression]:
    """The linear terms whose greatest it is."""
    pieces = [Expression(term.constant, term.weights)]
    for part, coefficient in term.parts.items():
        if isinstance(part, Formula) or coefficient < 0:
            raise not_linear(part.span)
        if part.range:
            raise nested(part.span)
        inner = [linear_piece for piece in part.pieces for linear_piece in _linear_pieces(piece, at)]
        ceilings.TERMS.check(len(pieces) * len(inner), at)
        pieces = [combine([(ONE, a), (coefficient, b)]) for a, b in itertools.product(pieces, inner)]
    return pieces
