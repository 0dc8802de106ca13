"""Quantifiers over an uncertainty set, whose cases are not listed: a range, or a set of distributions."""

from abc import ABC, abstractmethod
from fractions import Fraction

from decidsl.language.lower.probability import Mean
from decidsl.language.lower.quantity_walk import Cases, Context, QuantityWalk
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import uncommented
from decidsl.model.expression import ZERO, Expression
from decidsl.model.task import Limit, Quantity


class UncertainQuantifiers(ABC):
    """Lowers `max over`, `min over` and `for all` on one kind of set."""

    def __init__(self, terms: QuantityWalk[Expression], names: Names) -> None:
        self._terms = terms
        self._names = names

    @abstractmethod
    def covers(self, domain: s.Domain | None) -> bool:
        """Whether the domain has an axis of this kind."""

    @abstractmethod
    def quantifier(self, node: s.Quantifier, context: Context) -> Expression: ...

    def mean(self, mean: Mean, context: Context) -> Expression | None:
        """What stands for a `P` or `E` inside a quantifier. None if the listed labels settle it."""
        return None

    def limits(self, line: s.LimitLine) -> list[Limit]:
        """A limit on the worst case, for each labelling of the other axes."""
        assert line.domain
        written, swapped = line.comparison.both_ways
        node, operator, other = written if self._terms.kinds.is_quantity(line.comparison.left) else swapped
        name = uncommented((line.name or node).span)
        if varies := self._may_vary(other):
            right = uncommented(other.span)
            name += "" if line.name else f" - ({right})" if isinstance(other, s.Sum) else f" - {right}"
            node = s.Sum(line.comparison.span, ((1, node), (-1, other)))
        over = tuple(self._names.axes[axis].name for axis in self._rough_axes(line.domain))
        limits = []
        for case, context in self._cases(line.domain, Context()):
            bound = Expression() if varies else self._terms.expression(other, context)
            level = None if varies else bound.constant
            for side in ("<=", ">=") if operator == "=" else (operator,):
                worst = self._worst_case(node, line.domain, context, 1 if side == "<=" else -1, level)
                quantity = Quantity(name, self._names.case(case), worst, node.span, over=over)
                limits.append(Limit(quantity, side, bound, other.span))
        return limits

    def reports(self, line: s.ReportLine) -> list[Quantity]:
        """The least and the greatest value, for each labelling of the other axes."""
        assert line.domain
        node = line.expression
        name = uncommented((line.name or node).span)
        reports = []
        for case, context in self._cases(line.domain, Context()):
            for word, sign in ("least", -1), ("greatest", 1):
                extreme = self._worst_case(node, line.domain, context, sign, ZERO)
                reports.append(Quantity(f"{word} {name}", self._names.case(case), extreme, node.span))
        return reports

    def _may_vary(self, bound: s.Node) -> bool:
        """Whether a limit's bound may differ within the set, and so must join the quantity."""
        return self._terms.kinds.is_quantity(bound)

    def _rough_axes(self, domain: s.Domain) -> list[int]:
        """The axes that are sets of distributions."""
        return [axis for axis in self._names.distinct_axes(domain.axes) if axis in self._names.sets]

    @abstractmethod
    def _cases(self, domain: s.Domain, context: Context) -> Cases:
        """The labellings of the domain's listed axes."""

    @abstractmethod
    def _worst_case(
        self, node: s.Node, domain: s.Domain, context: Context, sign: int, bound: Fraction | None
    ) -> Expression:
        """The greatest value over the set for the sign 1, and the least for -1.

        `bound` is the constant that it will be compared with, if any.
        """
