"""A maximum over a set of distributions around a stated one. Each kind of set has a module of its own.

The certificate lists some members, and the pieces of the maximum are worked out here from those. So they
relax the task if each member is in the set. A strategy gives each cell a cost, and its worst case is the
member with the greatest mean cost.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from operator import mul
from typing import Any

from ..fields import check_memory, common_multiple, expect, get, index, number, require
from ..formulas import formula, more, rate_parts
from ..measures import Measure
from ..model import Model, read_weights
from ..products import multiplied
from ..style import Style
from ..task import Task, UncertaintySet
from ..terms import ZERO, Rates, Term

# A constant, and tables of weights by point, each with a factor for each outcome.
LinearBound = tuple[Fraction, list[tuple[list[int], list[Fraction]]]]


@dataclass(frozen=True)
class Part:
    """Σ q(cells[x]) · kernel[x] · weights[outcome] · P(outcome | x), for a member q."""

    cells: list[int]
    kernel: list[int]
    weights: list[Fraction]


class Distributions(UncertaintySet):
    """At a member q, the term is the sum of its `parts`, or for a prior Σ q(cell) · terms[cell]."""

    is_checked = True

    def __init__(self, data: Any, model: Model, position: int) -> None:
        kinds = (
            kind.__module__.rpartition(".")[2]
            for kind in type(self).__mro__
            if issubclass(kind, Distributions)
        )
        self.modules = *(f"sets/{kind}.py" for kind in kinds), "products.py"
        self.data = data
        self.name = f"Q{position + 1}"
        self.table = "p" + get(data, "of", str)
        self.size = len(get(get(data, "nominal", dict), "values", list))
        self.nominal = self.weights(data["nominal"])
        self.total = sum(self.nominal)
        self.listed = list(map(self.weights, get(data, "listed", list)))
        expect(self.total and self.listed and all(map(sum, self.listed)), "a distribution is empty")
        self.parts = [self.part(part, model) for part in get(data, "parts", list)]
        self.terms: list[Term] = []
        check_memory(len(self.listed) * len(self.parts) * model.points, self.total.bit_length())
        self.table_pieces = [self.table_piece(member, model, i) for i, member in enumerate(self.listed)]

    @abstractmethod
    def holds(self, member: list[int]) -> bool:
        """Whether these weights, divided by their sum, are in the set."""

    @abstractmethod
    def greatest_mean(self, costs: list[int]) -> Fraction:
        """The greatest mean of these costs over all its members."""

    @abstractmethod
    def words(self, style: Style) -> Iterator[str]:
        """What a member is, and then any lines of numbers that this needs."""

    def linear_bounds(self, costs: list[Fraction]) -> list[LinearBound]:
        """If each cell has one of these costs, then one of these terms is at most the greatest mean."""
        return []

    def weights(self, record: Any) -> list[int]:
        return read_weights(record, self.size, 1)

    def part(self, data: Any, model: Model) -> Part:
        sizes = list(map(len, model.axes.values()))

        def axes_of(record: Any) -> tuple[list[int], int]:
            axes = [index(axis, len(sizes)) for axis in get(record, "axes", list)]
            expect(axes == sorted(set(axes)), "the axes of a part must rise")
            return axes, math.prod(sizes[axis] for axis in axes)

        axes, count = axes_of(data)
        start = index(get(data, "start", int), self.size - count + 1)
        factors = [
            (factor_axes, read_weights(each, n, 1))
            for each in get(data, "factors", list)
            for factor_axes, n in [axes_of(each)]
        ]
        cells = multiplied([(axes, list(range(start, start + count)))], sizes)
        return Part(cells, multiplied(factors, sizes), list(map(number, get(data, "weights", list))))

    def table_piece(self, member: list[int], model: Model, position: int) -> Term:
        """The sum of the parts at that member. Its measures join the model's."""
        rates: Rates = {}
        for n, part in enumerate(self.parts):
            weights = list(map(mul, map(member.__getitem__, part.cells), part.kernel))
            if mass := sum(weights):
                share = Fraction(mass, sum(member))
                rates |= {(len(model.measures), o): share * w for o, w in enumerate(part.weights) if w}
                name = f"member {position + 1} of {self.name}, part {n + 1}"
                model.measures.append(Measure(name, range(model.points), weights))
                model.measures[-1].is_stated = False
        return Term(Fraction(0), rates)

    def pieces(self, read: Callable[[Any], Term]) -> list[Term]:
        """The maximum's pieces, one for each listed member. `read` reads a convex term."""
        self.terms = list(map(read, get(self.data, "terms", list)))
        expect(len(self.terms) == self.size * (not self.parts), "a set needs parts, or a term for each cell")
        pieces = self.table_pieces.copy()
        for i, member in enumerate(self.listed):
            for weight, term in zip(member, self.terms, strict=False):
                pieces[i] = pieces[i].plus(Fraction(weight, sum(member)), term)
        return pieces

    def check_listed(self, task: Task, pieces: list[Term]) -> None:
        fits = all(len(part.weights) == task.space.outcomes for part in self.parts)
        expect(fits and not (self.parts and task.space.repeated), "a part does not fit the strategies")
        require(
            all(map(self.holds, self.listed)),
            f"a listed distribution lies outside its set, around {self.table}",
        )

    def worst(self, task: Task, strategy: Any, data: Any, value: Callable[[Term], Fraction]) -> Fraction:
        values = list(map(value, self.terms))
        scale = common_multiple(each.denominator for each in values)
        costs = [int(each * scale) for each in values]
        if self.parts:
            costs, scale = self.costs(task, strategy)
        bound = number(get(data, "bound", str))
        require(
            self.greatest_mean(costs) <= bound * scale,
            f"the strategy does worse than claimed around {self.table}",
        )
        return bound

    def costs(self, task: Task, strategy: Any) -> tuple[list[int], int]:
        """The strategy's cost at each cell, and their denominator."""
        ends = list(task.space.ends(strategy))
        shares = common_multiple(share.denominator for _, share, _, _ in ends)
        units = common_multiple(weight.denominator for part in self.parts for weight in part.weights)
        check_memory(self.size, (shares * units).bit_length())
        costs = [0] * self.size
        for part in self.parts:
            weights = [int(weight * units) for weight in part.weights]
            for outcome, share, points, _ in ends:
                cost = weights[outcome] * share.numerator * (shares // share.denominator)
                for x in points:
                    costs[part.cells[x]] += cost * part.kernel[x]
        return costs, shares * units

    def by_outcome(self) -> list[Fraction] | None:
        """The cost of each outcome, if the cells are the points of X and nothing else bears on a cost."""
        part = self.parts[0] if len(self.parts) == 1 else None
        is_plain = part and part.cells == list(range(self.size)) and set(part.kernel) == {1}
        return part.weights if part and is_plain else None

    def text(self, task: Task, style: Style, sign: int = 1) -> str:
        shown = self.terms[: style.most(4)]
        summands = [
            f"q[{i}] * ({formula(ZERO.plus(sign, term), task, style, 4)})" for i, term in enumerate(shown, 1)
        ]
        for n, part in enumerate(self.parts, 1):
            name = "q" if self.by_outcome() else f"q, weighted by {self.name}.{n}"
            rates = {(0, outcome): sign * weight for outcome, weight in enumerate(part.weights)}
            summands.append(style.sum(*rate_parts(rates, task.space, {0: name}, bool(self.by_outcome()))))
        body = " + ".join(summands) + more(len(self.terms) - len(shown), " + ")
        return f"{'max' if sign > 0 else 'min'} over q in {self.name} of ({body})"

    def definitions(self, task: Task, style: Style) -> Iterator[str]:
        member, *lines = self.words(style)
        yield f"- {self.name} holds each distribution {member}."
        if self.parts and not self.by_outcome():
            yield f"  In {self.name}.n, a point has q at its cell, times a factor. `--full` lists both."
        if style.full:
            yield self.listing(self.table, self.nominal, self.total, style)
            yield from lines
            for n, part in enumerate(self.parts if not self.by_outcome() else (), 1):
                pairs = (
                    f"{kernel} q[{cell + 1}]" for cell, kernel in zip(part.cells, part.kernel, strict=True)
                )
                yield f"    {self.name}.{n}, by point: {', '.join(pairs)}"

    def listing(self, name: str, weights: list[int], total: int, style: Style) -> str:
        numbers = (style.number(Fraction(weight, total)) for weight in weights) if style.full else ()
        return f"    {name}, by cell: {', '.join(numbers)}"

    def tables(self) -> list[str]:
        return [self.table]
