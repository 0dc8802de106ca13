"""`max over`, `min over` and `for all` on a set of distributions.

The rows of a distribution vary on their own, so a linear term's worst case is a sum with a maximum for each
row. Until its quantifier ends, a mean under a set stands in the term as a placeholder.
"""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span, error
from decidsl.language.lower.probability import Mean, Probabilities
from decidsl.language.lower.quantity_walk import Cases, Context
from decidsl.language.lower.rough.means import RoughMeans, RoughTerm
from decidsl.language.lower.rough.sets import RoughDistribution
from decidsl.language.lower.terms import Terms
from decidsl.language.lower.uncertain import UncertainQuantifiers
from decidsl.language.syntax import tree as s
from decidsl.model.axes import case_text
from decidsl.model.distribution_sets import Around
from decidsl.model.expression import ONE, Expression, Formula, Maximum, combine, largest, maxima_within
from decidsl.model.rough import with_member


class RoughQuantifiers(UncertainQuantifiers):
    def __init__(
        self, terms: Terms, probabilities: Probabilities, rough: Sequence[RoughDistribution], outcomes: int
    ) -> None:
        super().__init__(terms, probabilities.network.names)
        self._likelihoods = probabilities.likelihoods
        self._outcomes = outcomes
        self._means = RoughMeans(probabilities, rough)
        self._placeholders: dict[Maximum | Formula, RoughTerm] = {}

    def covers(self, domain: s.Domain | None) -> bool:
        return domain is not None and bool(self._rough_axes(domain))

    def mean(self, mean: Mean, context: Context) -> Expression | None:
        if (term := self._means.term(mean, dict(context.varied))) is None:
            return None
        placeholder = largest([Expression()], mean.span)
        self._placeholders[next(iter(placeholder.parts))] = term
        return placeholder

    def quantifier(self, node: s.Quantifier, context: Context) -> Expression:
        sign = -1 if node.name.text == "min" else 1
        cases = self._cases(node.domain, context)
        pieces = [self._extreme(node.term, node.domain, inside, sign, node.span) for _, inside in cases]
        titles = [case_text(self._names.case(case)) for case, _ in cases]
        kinds = frozenset(self._names.axes[number].kind for number in cases[0][0])
        return self._terms.extreme(sign, pieces, titles, kinds, node.span)

    def _worst_case(
        self, node: s.Node, domain: s.Domain, context: Context, sign: int, bound: Fraction | None
    ) -> Expression:
        return self._extreme(node, domain, context, sign, node.span)

    def _cases(self, domain: s.Domain, context: Context) -> Cases:
        words = tuple(word for word in domain.axes if self._names.axis(word) not in self._names.sets)
        return self._terms.cases(replace(domain, axes=words), context)

    def _extreme(self, node: s.Node, domain: s.Domain, context: Context, sign: int, at: Span) -> Expression:
        quantifier = object()
        varied = dict(context.varied) | dict.fromkeys(self._rough_axes(domain), quantifier)
        term = self._terms.expression(node, replace(context, varied=tuple(varied.items()))) * sign
        enclosing = {outer for _, outer in context.varied}
        if self._quantifiers_in(term) & enclosing:  # the quantifier around it takes both at once
            return Expression(parts={Maximum((term,), ("",), frozenset(), at, sign): Fraction(sign)})
        linear = self._linear_pieces(term, at)
        pieces = [self._worst(piece, sign, at) * sign for _, piece in linear]
        kinds = frozenset[str]().union(
            *(maximum.over for maximum in maxima_within([term]) if not maximum.around)
        )
        return self._terms.extreme(sign, pieces, [title for title, _ in linear], kinds, at)

    def _quantifiers_in(self, term: Expression) -> set[Hashable]:
        found = (self._placeholders.get(maximum) for maximum in maxima_within([term]))
        return {quantifier for each in found if each for quantifier, _ in each.unknowns()}

    def _linear_pieces(self, term: Expression, at: Span) -> list[tuple[str, RoughTerm]]:
        """The terms, each linear in the sets and with its title, whose greatest it is."""
        varying = [part for part in term.parts if self._quantifiers_in(Expression(parts={part: ONE}))]
        plain = replace(term, parts={part: c for part, c in term.parts.items() if part not in varying})
        options: list[list[tuple[str, Fraction, RoughTerm]]] = [[("", ONE, RoughTerm(plain))]]
        count = 1
        for part in varying:
            coefficient = term.parts[part]
            if part in self._placeholders:
                options.append([("", coefficient, self._placeholders[part])])
            elif isinstance(part, Maximum) and coefficient > 0:
                inner = (
                    (name, each)
                    for name, piece in zip(part.names, part.pieces, strict=True)
                    for each in self._linear_pieces(piece, at)
                )
                options.append([(_joined([name, title]), coefficient, each) for name, (title, each) in inner])
                ceilings.TERMS.check(count := count * len(options[-1]), at)
            else:
                message = f"`{part.span.text}` is not linear in the distributions of the set"
                hint = "`max over` a set takes a linear term or a `max` of such, and `min over` a `min`"
                raise error(part.span, message, hint)
        return [
            (_joined([title for title, _, _ in choice]), RoughTerm.sum([(c, each) for _, c, each in choice]))
            for choice in itertools.product(*options)
        ]

    def _worst(self, term: RoughTerm, sign: int, at: Span) -> Expression:
        unknowns = list(term.unknowns())
        if len(set(unknowns)) < len(unknowns):
            row = next(cases.row for _, cases in unknowns if unknowns.count((_, cases)) > 1)
            message = (
                f"the worst `p{row.title}` depends on the prior here, so the two sets cannot be taken apart"
            )
            raise error(at, message, "fix one at `nominal`, or put each axis of the prior right of that bar")
        shape = self._likelihoods.shape  # no axes are merged under a set on observations
        sets: list[Around[Expression]] = []
        for (_, cases), parts in term.tables.items():
            whole = (
                replace(part, weights=part.weights * (self._outcomes // len(part.weights))) for part in parts
            )
            sets.append(Around(cases, shape, tuple(whole)))
        for (_, cases), cells in term.priors.items():
            reached = zip(cells, cases.centre, strict=True)
            terms = tuple(self._worst(cell, sign, at) if weight else Expression() for cell, weight in reached)
            sets.append(Around(cases, shape, terms=terms))
        number = partial(self._likelihoods.scenario, span=at)
        empty = (Maximum((), (), frozenset(), at, sign, around=around) for around in sets)
        maxima = (
            with_member(each, around.cases.centre, number) for each, around in zip(empty, sets, strict=True)
        )
        return combine([(ONE, term.plain), (ONE, Expression(parts=dict.fromkeys(maxima, ONE)))])


def _joined(titles: Sequence[str]) -> str:
    return ", ".join(filter(None, titles))
