"""Quantities that depend on the strategy: sums of rates, and maxima and formulas of those."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from fractions import Fraction
from functools import partial
from operator import add, mul
from typing import Literal

from decidsl.base import ceilings
from decidsl.base.diagnostics import Span
from decidsl.base.frozen import frozen
from decidsl.model.distribution_sets import Around, WorstDistribution
from decidsl.model.ranges import Range, Worst
from decidsl.model.rates import mean, weighted_sum

ZERO, ONE = Fraction(0), Fraction(1)
_LEAST_SIZE = Fraction(1, 10**12)  # keeps a scaled row's coefficients well inside a float solver's range

_MOST_SCALED = 64
_SCALED: dict[tuple[int, int, int], tuple[object, tuple[Fraction, tuple[Fraction, ...]]]] = {}

# rates[m][d] is the probability of decision d when x is drawn from measure m.
Rates = Sequence[Sequence[Fraction]]


@frozen(eq=False)
class Expression:
    """constant + Σ weights[m][d] · rates[m][d] + Σ coefficient · part.

    A measure's rates sum to 1, so its least weight is always moved into the constant. What remains
    are sums of non-negative numbers, which floats can hold to full relative precision.
    """

    constant: Fraction = ZERO
    weights: Mapping[int, tuple[Fraction, ...]] = field(default_factory=dict)
    parts: "Mapping[Maximum | Formula, Fraction]" = field(default_factory=dict)

    @property
    def is_constant(self) -> bool:
        return not self.weights and not self.parts

    @property
    def sole_part(self) -> "Maximum | Formula | None":
        """The part, if the expression is that part and nothing else."""
        alone = not self.constant and not self.weights and list(self.parts.values()) == [ONE]
        return next(iter(self.parts)) if alone else None

    @property
    def maxima(self) -> "list[tuple[Maximum, Fraction]]":
        """The parts of a piecewise-linear expression, with their coefficients."""
        return [(part, coefficient) for part, coefficient in self.parts.items() if isinstance(part, Maximum)]

    @property
    def size(self) -> Fraction:
        """What to divide an excess by, so that a float solver's tolerance is relative to its budget."""
        return min(max(abs(self.constant), _LEAST_SIZE), ONE) if self.constant else ONE

    def __mul__(self, factor: Fraction | int) -> "Expression":
        if factor == 1:
            return self
        if self.parts or len(self.weights) != 1:
            return combine([(Fraction(factor), self)])
        [(measure, row)] = self.weights.items()
        least, scaled = _scaled(row, factor)
        return Expression(
            self.constant * factor + least if self.constant else least, {measure: scaled} if scaled else {}
        )

    def __sub__(self, other: "Expression") -> "Expression":
        if self.parts or other.parts or not self.weights.keys().isdisjoint(other.weights):
            return combine([(ONE, self), (-ONE, other)])
        negated = other * -1
        constant = self.constant + negated.constant if self.constant else negated.constant
        return Expression(constant, dict(sorted({**self.weights, **negated.weights}.items())))

    def __add__(self, constant: Fraction) -> "Expression":
        return Expression(self.constant + constant, self.weights, self.parts)


@frozen(eq=False)
class Maximum:
    """The largest of `pieces`. A minimum is the negated maximum of negated pieces."""

    pieces: tuple[Expression, ...]
    names: tuple[str, ...]
    over: frozenset[str]  # the kinds of axes that the pieces range over
    span: Span
    sign: int = 1  # -1 if it stands for a minimum
    range: Range | None = None  # if the pieces are only some scenarios of continuous axes
    # Solving appends scenarios. A maximum stays equal to itself, so multipliers and worst cases carry over.
    identity: object = field(default_factory=object)
    around: Around[Expression] | None = None  # if the pieces are only some members of a set of distributions

    @property
    def has_set(self) -> bool:
        """Whether it ranges over more cases than its pieces."""
        return self.range is not None or self.around is not None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Maximum) and self.identity is other.identity

    def __hash__(self) -> int:
        return id(self.identity)


@frozen(eq=False)
class Formula:
    """A quantity that is not piecewise linear. `|` is a quotient by the probability of a condition."""

    operator: Literal["*", "/", "|", "^"]
    pieces: tuple[Expression, Expression]
    span: Span


def linear(constant: Fraction, weights: Mapping[int, Sequence[Fraction]]) -> Expression:
    kept = {}
    for measure, row in sorted(weights.items()):
        different = distinct(row).values()
        least = min(different)
        if least:
            constant += least
            row = _mapped(partial(add, -least), row)
        if any(weight != least for weight in different):
            kept[measure] = tuple(row)
    return Expression(constant, kept)


def combine(terms: Iterable[tuple[Fraction, Expression]]) -> Expression:
    """Σ coefficient · expression."""
    constant = ZERO
    weights: dict[int, Sequence[Fraction]] = {}
    parts: dict[Maximum | Formula, Fraction] = {}
    for factor, term in terms:
        constant += factor * term.constant
        for measure, term_row in term.weights.items():
            row = term_row if factor == 1 else _mapped(partial(mul, factor), term_row)
            before = weights.get(measure)
            weights[measure] = _sums(before, row) if before else row
        for part, coefficient in term.parts.items():
            parts[part] = parts.get(part, ZERO) + factor * coefficient
    plain = linear(constant, weights)
    return Expression(plain.constant, plain.weights, {part: c for part, c in parts.items() if c})


def _scaled(row: tuple[Fraction, ...], factor: Fraction | int) -> tuple[Fraction, tuple[Fraction, ...]]:
    """A row times a factor: its least weight, and the others less that. A long `for all` repeats rows."""
    key = id(row), factor.numerator, factor.denominator
    if (found := _SCALED.get(key)) is None:
        if len(_SCALED) > _MOST_SCALED:
            _SCALED.clear()
        term = linear(ZERO, {0: _mapped(partial(mul, factor), row)})
        found = _SCALED[key] = row, (term.constant, term.weights.get(0, ()))  # the row keeps its id taken
    return found[1]


def distinct(row: Sequence[Fraction]) -> dict[int, Fraction]:
    """The different objects in a row, by id. Fractions are slow, and a long row repeats a few."""
    return dict(zip(map(id, row), row, strict=True))


def _mapped(function: Callable[[Fraction], Fraction], row: Sequence[Fraction]) -> list[Fraction]:
    results = {key: function(weight) for key, weight in distinct(row).items()}
    return list(map(results.__getitem__, map(id, row)))


def _sums(left: Sequence[Fraction], right: Sequence[Fraction]) -> list[Fraction]:
    keys = list(zip(map(id, left), map(id, right), strict=True))
    pairs = dict(zip(keys, zip(left, right, strict=True), strict=True))
    return list(map({key: a + b for key, (a, b) in pairs.items()}.__getitem__, keys))


def parts_within(expressions: Iterable[Expression]) -> list[Maximum | Formula]:
    """Every part once, each before the parts that its pieces use. `let` makes parts shared."""
    done: dict[Maximum | Formula, None] = {}
    stack: list[tuple[Maximum | Formula | None, Iterator[Maximum | Formula]]] = [(None, _used(expressions))]
    while stack:
        owner, rest = stack[-1]
        part = next(rest, None)
        if part is None:
            stack.pop()
            done.update({owner: None} if owner else {})
        elif part not in done:
            stack.append((part, _used(part.pieces)))
    return list(reversed(done))


def substituted(expression: Expression, latest: Mapping[Maximum, Maximum]) -> Expression:
    """The expression with these maxima in their latest form. It is the same object if none has changed."""
    renewed: dict[Maximum | Formula, Maximum | Formula] = {}

    def with_parts(term: Expression) -> Expression:
        if all(renewed[part] is part for part in term.parts):
            return term
        return replace(term, parts={renewed[part]: coefficient for part, coefficient in term.parts.items()})

    for part in reversed(parts_within([expression])):
        current = latest.get(part, part) if isinstance(part, Maximum) else part
        if current is not part and not any(piece.parts for piece in part.pieces):
            renewed[part] = current
        elif (pieces := tuple(map(with_parts, current.pieces))) != current.pieces:
            renewed[part] = replace(current, pieces=pieces)  # type: ignore[arg-type]
        else:
            renewed[part] = current
    return with_parts(expression)


def inlined(expression: Expression, terms: Mapping[Maximum, Expression]) -> Expression:
    """The expression with these terms in the place of those maxima."""
    renewed: dict[Maximum | Formula, Expression] = {}

    def with_parts(term: Expression) -> Expression:
        if all(renewed[part].sole_part is part for part in term.parts):
            return term
        inner = ((coefficient, renewed[part]) for part, coefficient in term.parts.items())
        return combine([(ONE, Expression(term.constant, term.weights)), *inner])

    for part in reversed(parts_within([expression])):
        if isinstance(part, Maximum) and part in terms:
            renewed[part] = terms[part]
        else:
            pieces = tuple(map(with_parts, part.pieces))
            same = part if pieces == part.pieces else replace(part, pieces=pieces)  # type: ignore[arg-type]
            renewed[part] = Expression(parts={same: ONE})
    return with_parts(expression)


def largest(pieces: Sequence[Expression], span: Span) -> Expression:
    """The greatest of some terms that have no names."""
    return Expression(parts={Maximum(tuple(pieces), ("",) * len(pieces), frozenset(), span): ONE})


def maxima_within(expressions: Iterable[Expression]) -> list[Maximum]:
    return [part for part in parts_within(expressions) if isinstance(part, Maximum)]


def ranged_within(expressions: Iterable[Expression]) -> list[Maximum]:
    return [maximum for maximum in maxima_within(expressions) if maximum.range]


def sets_within(expressions: Iterable[Expression]) -> list[Maximum]:
    return [maximum for maximum in maxima_within(expressions) if maximum.has_set]


def terms_within(expressions: Sequence[Expression]) -> list[Expression]:
    """The expressions, and the pieces of every part inside them."""
    return [*expressions, *(piece for part in parts_within(expressions) for piece in part.pieces)]


def depends_on_strategy(expression: Expression) -> bool:
    """Whether any rate has a weight in it, at the listed cases or anywhere in a set."""
    ranged = (
        piece.term
        for maximum in ranged_within([expression])
        if maximum.range
        for piece in maximum.range.pieces
    )
    rough = (maximum.around for maximum in maxima_within([expression]) if maximum.around)
    cell_terms = (term for around in rough for term in around.terms)
    terms = [*terms_within([expression]), *cell_terms]
    return any(term.weights for term in terms) or any(term.weights for term in ranged)


def _used(expressions: Iterable[Expression]) -> Iterator[Maximum | Formula]:
    return reversed([part for expression in expressions for part in expression.parts])


def evaluate(expression: Expression, rates: Rates) -> Fraction | None:
    """The exact value, or over a range a proven bound on its safe side; None where it divides by zero."""
    if not expression.parts:
        return weighted_sum(expression.constant, [(row, rates[m]) for m, row in expression.weights.items()])
    known: dict[Maximum | Formula, Fraction | None] = {}

    def value(term: Expression) -> Fraction | None:
        result = term.constant
        for part, coefficient in term.parts.items():
            if (inner := known[part]) is None:
                return None
            result += coefficient * inner
        for measure, row in term.weights.items():
            share = mean(row, rates[measure])
            result = result + share if result else share
        return result

    for part in reversed(parts_within([expression])):
        values = [found for found in map(value, part.pieces) if found is not None]
        unlisted = [rates.highs[part]] if isinstance(rates, WorstRates) and part in rates.highs else []
        known[part] = _apply(part, values + unlisted) if len(values) == len(part.pieces) else None
    return value(expression)


def value_of(expression: Expression, rates: Rates) -> Fraction:
    """The value of a piecewise-linear expression, which always has one."""
    value = evaluate(expression, rates)
    assert value is not None
    return value


def length(number: Fraction) -> int:
    """The bits of its longer part."""
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _apply(part: Maximum | Formula, values: list[Fraction]) -> Fraction | None:
    if isinstance(part, Maximum):
        return max(values)
    left, right = values
    if part.operator == "^":
        ceilings.BITS.check((length(left) - 1) * abs(int(right)) // 8, part.span)
        return left ** int(right) if left or right >= 0 else None
    ceilings.BITS.check((length(left) + length(right)) // 8, part.span)
    if part.operator == "*":
        return left * right
    return left / right if right else None


def extent(expression: Expression) -> tuple[Fraction, Fraction]:
    """Bounds on a piecewise-linear expression that hold for any rates at all."""
    known: dict[Maximum, tuple[Fraction, Fraction]] = {}

    def ends(term: Expression) -> tuple[Fraction, Fraction]:
        low = term.constant
        high = term.constant + sum(map(max, term.weights.values()))
        for maximum, coefficient in term.maxima:
            least, most = sorted(coefficient * end for end in known[maximum])
            low, high = low + least, high + most
        return low, high

    for maximum in reversed(maxima_within([expression])):
        lows, highs = zip(*map(ends, maximum.pieces), strict=True)
        known[maximum] = max(lows), max(highs)
    return ends(expression)


WorstCase = Worst | WorstDistribution


class WorstRates(list[Sequence[Fraction]]):
    """A strategy's rates at the listed cases, with its worst cases, at which maxima are evaluated."""

    def __init__(self, rates: Iterable[Sequence[Fraction]], worst: Mapping[Maximum, WorstCase]) -> None:
        super().__init__(rates)
        self.worst = worst
        # While solving, an estimate may stand here for a worst case that is not proven yet.
        self.highs: dict[Maximum | Formula, Fraction] = {
            maximum: case.high for maximum, case in worst.items()
        }


def worst_of(rates: Sequence[Sequence[Fraction]] | None) -> Mapping[Maximum, WorstCase]:
    return rates.worst if isinstance(rates, WorstRates) else {}


def worst_in_ranges(rates: Sequence[Sequence[Fraction]] | None) -> Mapping[Maximum, Worst]:
    return {maximum: worst for maximum, worst in worst_of(rates).items() if isinstance(worst, Worst)}
