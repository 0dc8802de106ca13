"""The objectives, limits and reports of a task, and the proof that it is convex."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import cache

from decidsl.base import numerals
from decidsl.base.diagnostics import Diagnostic, SpecError, diagnostic, error
from decidsl.language.lower.probability import NoCases
from decidsl.language.lower.quantity_walk import Context
from decidsl.language.lower.sample_means import IDENTITY, is_stated, not_counted, sample_means
from decidsl.language.lower.terms import Terms
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Fixing
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import uncommented
from decidsl.model.axes import positions_on
from decidsl.model.expression import ONE, Expression, Formula, depends_on_strategy, terms_within
from decidsl.model.task import Limit, Objective, Quantity, SampleMeans


class Goals:
    """Lowers objectives, limits and reports.

    With `shares`, every quantity that is a plain share of cases carries those cases. A goal that ignores the
    strategy is an error, unless it is `swept`: a weight may pass through 0.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        terms: Terms,
        *,
        randomized: bool,
        may_randomize: bool,
        shares: bool,
        swept: bool,
        on_new_cases: bool,
    ) -> None:
        self._evaluator = evaluator
        self._names = evaluator.names
        self._terms = terms
        self._randomized = randomized
        self._shares = shares
        self._swept = swept
        self._may_randomize = may_randomize
        self._on_new_cases = on_new_cases
        self._title = cache(uncommented)
        self._lacking: dict[Expression, str] = {}
        self.warnings: list[Diagnostic] = []

    def objective(self, line: s.ObjectiveLine) -> Objective:
        expression = self._expression(line.expression, Context())
        if not depends_on_strategy(expression) and not self._swept and not self._on_new_cases:
            raise self._constant("objective", line.expression)
        objective = Objective(self._quantity(None, line.expression, {}, expression), line.sign)
        if not objective.ratio:
            _check_convex([objective.cost])
        elif self._terms.least_value(objective.ratio.bottom, line.expression.span) < 0:
            message = f"the denominator of `{line.expression.span.text}` is negative for some strategies"
            raise error(line.expression.span, message, "a ratio can be optimized only if it never is")
        return objective

    def reports(self, line: s.ReportLine) -> list[Quantity]:
        if (uncertain := self._terms.uncertain) and uncertain.covers(line.domain):
            return uncertain.reports(line)
        return [
            self._quantity(line.name, line.expression, case, self._expression(line.expression, context))
            for case, context in self._cases(line.domain)
        ]

    def limits(self, line: s.LimitLine) -> list[Limit]:
        self._check_equality(comparison := line.comparison)
        self._check_bound(comparison.left, comparison.right)
        self._check_bound(comparison.right, comparison.left)
        if (uncertain := self._terms.uncertain) and uncertain.covers(line.domain):
            found = self._on_the_strategy(uncertain.limits(line), comparison)
            _check_convex(excess for limit in found for excess in limit.excesses)
            return found
        if line.confidence and (each := self._for_all(line)):
            return self.limits(each)
        cases = self._cases(line.domain)
        confidence = self._confidence(line)
        node = comparison.left
        sign = comparison.operator
        quantities, bounds = (
            [self._expression(side, context) for _, context in cases] for side in (node, comparison.right)
        )
        # At a point of a sweep both sides may be constant, and the quantity is still the one written as such.
        both = all(side.is_constant for side in (*quantities, *bounds)) and self._terms.kinds.is_quantity(
            node
        )
        if all(quantity.is_constant for quantity in quantities) and not both:
            node, sign = comparison.right, s.FLIPPED[sign]
            quantities, bounds = bounds, quantities
        other = comparison.left if node is comparison.right else comparison.right
        limits = []
        for (case, context), expression, bound in zip(cases, quantities, bounds, strict=True):
            if bound in self._lacking:
                expression, bound = bound, Expression()
            elif expression in self._lacking:
                bound = Expression(bound.constant)
            quantity = self._quantity(line.name, node, case, expression)
            if self._on_new_cases:
                quantity = replace(
                    quantity, sample_means=self._if_counted(node, other, context, quantity, bound)
                )
            elif confidence is not None:
                self._check_stated(other, context, bound)
                quantity = replace(quantity, sample_means=self._sample_means(node, context, expression))
            ratio = expression.sole_part
            if isinstance(ratio, Formula) and not (ratio.operator == "|" and bound.is_constant):
                raise _not_linear(ratio)
            limits.append(Limit(quantity, sign, bound, other.span, confidence))
        _check_convex(
            [excess for limit in self._on_the_strategy(limits, comparison) for excess in limit.excesses]
        )
        return limits

    def _for_all(self, line: s.LimitLine) -> s.LimitLine | None:
        """`max over a of b <= c` as `b <= c for all a`, whose limits each get the sharpest bound."""
        comparison = line.comparison
        left = self._names.plain(comparison.left)
        if (
            line.domain
            or not isinstance(left, s.Quantifier)
            or self._terms.kinds.is_quantity(comparison.right)
        ):
            return None
        if (left.name.text, comparison.operator) not in (("max", "<="), ("min", ">=")):
            return None
        return replace(line, comparison=replace(comparison, left=left.term), domain=left.domain)

    def _on_the_strategy(self, limits: list[Limit], comparison: s.Node) -> list[Limit]:
        excesses = (excess for limit in limits for excess in limit.excesses)
        if not any(map(depends_on_strategy, excesses)) and not self._swept and not self._on_new_cases:
            raise self._constant("limit", comparison)
        return limits

    def _constant(self, what: str, node: s.Node) -> SpecError:
        names = self._names
        hint = "mention the decision, as `error` and `P(decide LABEL)` do"
        states = names.axes[names.of_kind("states")[0]]
        built_in = {word.text for word in s.words_in(node)} - names.defined.keys()
        if "undecided" in built_in and positions_on(states, names.axes[-1]).min() >= 0:
            hint = "every decision names a state, so `undecided` is 0; list one more under `decisions:`"
        return error(node.span, f"this {what} never depends on the strategy", hint)

    def _cases(self, domain: s.Domain | None) -> list[tuple[Fixing, Context]]:
        return self._terms.cases(domain, Context()) if domain else [({}, Context())]

    def _quantity(self, name: s.Word | None, node: s.Node, case: Fixing, expression: Expression) -> Quantity:
        found = self._terms.proportion(expression) if self._shares else None
        proportion = found if found and found.prevalence is None else None
        title = self._title((name or node).span)
        return Quantity(
            title,
            self._names.case(case),
            expression,
            node.span,
            proportion,
            lacks=self._lacking.get(expression),
        )

    def _expression(self, node: s.Node, context: Context) -> Expression:
        """Lowers a quantity. It is 0/0 if it needs a kind of case that a new batch lacks."""
        try:
            return self._terms.expression(node, context)
        except NoCases as lack:
            if not self._on_new_cases:
                raise
            undefined = Expression(parts={Formula("|", (Expression(), Expression()), node.span): ONE})
            self._lacking[undefined] = lack.case
            return undefined

    def _if_counted(
        self, node: s.Node, other: s.Node, context: Context, quantity: Quantity, bound: Expression
    ) -> SampleMeans | None:
        """The quantity less all of its bound but the constant, if confidence limits can be put on that."""
        if quantity.lacks is not None or self._terms.is_planned or self._names.sets:
            return None
        with suppress(SpecError):
            if bound.is_constant and is_stated(self._terms, other, context):
                return self._sample_means(node, context, quantity.expression)
            difference = sample_means(self._terms, s.Sum(node.span, ((1, node), (-1, other))), context)
            return replace(difference, term=difference.term + bound.constant)
        return None

    def _sample_means(self, node: s.Node, context: Context, expression: Expression) -> SampleMeans:
        if proportion := self._terms.proportion(expression):
            return SampleMeans(IDENTITY, (proportion,))
        if isinstance(expression.sole_part, Formula):
            raise not_counted(node.span)
        return sample_means(self._terms, node, context)

    def _check_stated(self, node: s.Node, context: Context, bound: Expression) -> None:
        """Refuses a bound that depends on the strategy or on the counted cases."""
        if not bound.is_constant or not is_stated(self._terms, node, context):
            hint = "move all that depends on the strategy or on the cases to one side"
            raise error(node.span, "`with confidence` needs a constant on the other side of the limit", hint)

    def _check_equality(self, comparison: s.Comparison) -> None:
        sign = comparison.operator
        left = comparison.left.span.text
        right = comparison.right.span.text
        if sign == "=" and not self._randomized:
            right = f"({right})" if isinstance(comparison.right, s.Sum) else right
            add = "add the line `randomized`, or " if self._may_randomize else ""
            hint = f"{add}allow a tolerance: `abs({left} - {right}) <= 0.01`"
            raise error(
                comparison.span, "an `=` limit needs `randomized`: a partition seldom meets it exactly", hint
            )

    def _check_bound(self, quantity: s.Node, bound: s.Node) -> None:
        """Flags a probability's bound above 1, which has lost its `%`. `2 * alpha` is let through."""
        written = self._names.plain(bound)
        if isinstance(written, s.Word) and self._names.defined.get(written.text):
            value = self._evaluator.values.get(written.text)
        else:
            value = written.value if isinstance(written, s.Number) else None
        if not (isinstance(value, Fraction) and value > 1 and self._is_probability(quantity)):
            return
        shown = numerals.figure(value)
        message = f"a probability is at most 1, and this bound is {shown}"
        hint = f"did you mean `{shown}%`?" if value <= 100 else "correct it, or remove the limit"
        if isinstance(written, s.Number):
            raise error(bound.span, message, hint)
        self.warnings.append(diagnostic(bound.span, "warning", message, hint))

    def _is_probability(self, node: s.Node) -> bool:
        """Whether it is a probability, or the greatest or least of some."""
        names = self._names
        match node := names.plain(node):
            case s.Quantifier(name=s.Word(text="max" | "min")):
                return self._is_probability(node.term)
            case s.Call(name=s.Word(text="max" | "min" as name)) if name not in names.defined:
                return all(map(self._is_probability, node.arguments))
            case s.Call():
                return self._is_probability(node.name)
            case s.Word(text="P" | "error" | "undecided"):
                return node.text not in names.defined
        return False

    def _confidence(self, line: s.LimitLine) -> Fraction | None:
        if line.confidence is None:
            return None
        level = self._evaluator.number(line.confidence)
        if not 0 < level < 1:
            message = f"a confidence lies between 0 and 1, and this is {numerals.figure(level)}"
            raise error(line.confidence.span, message, "write it like 95% or 0.95")
        if line.comparison.operator == "=":
            raise error(
                line.comparison.span, "no sample can show that an `=` limit holds", "write `<=` or `>=`"
            )
        return level


def _check_convex(expressions: Iterable[Expression]) -> None:
    """Refuses terms that are not convex. Each is minimized, so every maximum needs a plus sign."""
    for term in terms_within(list(expressions)):
        for part, coefficient in term.parts.items():
            if isinstance(part, Formula):
                raise _not_linear(part)
            if coefficient < 0:
                way = "smaller" if part.sign < 0 else "larger"
                message = f"the task is not convex, as it gains when `{part.span.text}` gets {way}"
                hint = (
                    "`max` and `abs` can be minimized or limited by `<=`, and `min` maximized or limited by "
                    "`>=`; the other way is a choice among cases, so solve each case on its own"
                )
                raise error(part.span, message, hint)


def _not_linear(formula: Formula) -> SpecError:
    hints = {
        "|": "a probability conditioned on the decision can be reported, optimized alone, or limited alone "
        "against a constant",
        "/": "in a limit, multiply both sides by the divisor; an objective may be one ratio of linear terms",
        "*": "only one factor may depend on the strategy; a product can be reported, but not optimized",
        "^": "a power can be reported, but not optimized",
    }
    return error(
        formula.span, f"`{formula.span.text}` is not linear in the strategy", hints[formula.operator]
    )
