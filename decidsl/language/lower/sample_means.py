"""A quantity in terms of means over counted cases, which is what `with confidence` can bound."""

from functools import cached_property

from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.language.lower.arrays import Value
from decidsl.language.lower.probability import Mean
from decidsl.language.lower.quantity_walk import Context
from decidsl.language.lower.terms import Terms
from decidsl.language.syntax import tree as s
from decidsl.model.expression import ONE, ZERO, Expression, Formula, combine, parts_within, terms_within
from decidsl.model.task import Proportion, SampleMeans

IDENTITY = Expression(ZERO, {0: (ZERO, ONE)})  # the one mean itself


def sample_means(terms: Terms, node: s.Node, context: Context) -> SampleMeans:
    walk = terms.like(_MeanTerms)
    term = walk.expression(node, context)
    if any(isinstance(part, Formula) for part in parts_within([term])):
        raise not_counted(node.span)
    if not any(each.weights for each in terms_within([term])):
        raise not_counted(node.span)
    return SampleMeans(term, tuple(walk.means))


def is_stated(terms: Terms, node: s.Node, context: Context) -> bool:
    """Whether a quantity rests on no counted case."""
    return terms.like(_MeanTerms).expression(node, context).is_constant


def not_counted(span: Span) -> SpecError:
    hint = (
        "each probability or mean in it must come from a single `samples` without weights, or from whole "
        "`counts`, with every axis right of its bar fixed by a label, by a quantifier or by a `prior`"
    )
    return error(
        span, f"`with confidence` needs means over counted cases, and `{span.text}` is not one", hint
    )


class _MeanTerms(Terms):
    """Each `P` and `E` becomes an unknown of its own."""

    @cached_property
    def means(self) -> list[Proportion]:
        return []

    def least(self, term: Expression, span: Span) -> Expression:
        raise error(span, "`least` is estimated from the cases, so it cannot be in a limit `with confidence`")

    def _mean(self, quantity: s.Node | Value, text: str, span: Span, context: Context) -> Expression:
        if self._needs_rows(quantity, *context.conditions):
            message = "`with confidence` needs known bounds on a value, and a column of `values` has none"
            raise error(
                span, message, "make it an observation with bins, and give each bin its value in a table"
            )
        estimate = super()._mean(quantity, text, span, context)
        mean = self._means[estimate]
        if self._proportions.is_stated(mean):
            return estimate
        if estimate.parts:
            hint = "give a probability that is conditioned on the decision a limit of its own"
            raise error(span, f"`{span.text}` cannot be a part of a limit `with confidence`", hint)
        if not mean.quantity.is_event:
            self._check_bounded(mean)
        if found := self._unknown(mean):
            return found
        parts = [(weight, self._unknown(part)) for weight, part in self._proportions.by_state(mean)]
        known = [(weight, unknown) for weight, unknown in parts if unknown]
        if not parts or len(known) < len(parts):
            raise not_counted(span)
        return combine(known)

    def _check_bounded(self, mean: Mean) -> None:
        """Refuses a value whose bounds come from the sample, which a new case may pass."""
        for axis in (self._names.axes[number] for number in sorted(mean.quantity.axes - mean.fixing.keys())):
            if axis.least is not None or (self._names.is_unlisted(axis) and axis.values is not None):
                message = f"`with confidence` needs known bounds on a value, and `{axis.name}` has none"
                raise error(mean.span, message, "list all its possible labels, or its edges, after a colon")

    def _unknown(self, mean: Mean) -> Expression | None:
        if (cases := self._proportions.of(mean)) is None:
            return None
        least, greatest = self._proportions.extent(mean)
        if least == greatest:
            return Expression(least)
        self.means.append(cases)
        return Expression(least, {len(self.means) - 1: (ZERO, greatest - least)})
