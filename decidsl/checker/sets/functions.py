"""The functions of one or two continuous axes that a range's terms and tables are made of."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from typing import Any

from ..fields import check_memory, expect, get, index, number, row_of
from ..style import Style

Monomial = tuple[tuple[int, int], ...]  # atoms, each with its power
Function = dict[Monomial, Fraction]  # the coefficient of each, never 0
_FORMS = {"()": "({})", "1/": "(1 / ({}))", "^": "(({})^({}))"}
_LONG = 60  # characters; a longer atom gets a name, so that the text grows no faster than the certificate


@dataclass(frozen=True)
class Table:
    """A function for each point of X. Under `repeat`, those for one draw are apart."""

    entries: list[Function]
    draws: list[Function]
    start: int | None = None  # if it is 0 but on one stretch of X, the point of its first entry

    @property
    def points(self) -> range:
        return range(self.start or 0, (self.start or 0) + len(self.entries))


@dataclass(frozen=True)
class Functions:
    """An atom is a name and its operands, which are functions of earlier atoms."""

    atoms: list[tuple[str, list[Function]]]
    tables: list[Table]

    @cached_property
    def polynomial_atoms(self) -> set[int]:
        found: set[int] = set()
        for atom, (name, operands) in enumerate(self.atoms):
            if name in ("first", "second", "()") and atoms_in(operands) <= found:
                found.add(atom)
        return found

    def are_polynomials(self, functions: Iterable[Function]) -> bool:
        return atoms_in(functions) <= self.polynomial_atoms


def atoms_in(functions: Iterable[Function]) -> set[int]:
    return {atom for function in functions for monomial in function for atom, _ in monomial}


def read_functions(data: Any, points: int, draws: int) -> Functions:
    atoms: list[tuple[str, list[Function]]] = []
    depths: list[int] = []
    for atom in get(data, "atoms", list):
        name = get(atom, "name", str)
        operands = [read_function(operand, len(atoms)) for operand in get(atom, "of", list)]
        wanted = {"first": 0, "second": 0, "()": 1, "1/": 1, "^": 2}.get(name, len(operands) or 1)
        expect(len(operands) == wanted, "an atom has the wrong operands")
        monomials = (monomial for operand in operands for monomial in operand)
        depths.append(
            max((depths[a] + len(monomial) for monomial in monomials for a, _ in monomial), default=0)
        )
        expect(depths[-1] < 100, "an atom lies too deep")
        atoms.append((name, operands))
    tables: list[Table] = []
    for table in get(data, "tables", list):
        start = (
            index(get(table, "start", int), points) if isinstance(table, dict) and "start" in table else None
        )
        if start is not None and "like" in table:
            entries = tables[index(get(table, "like", int), len(tables))].entries
        else:
            entries = [read_function(terms, len(atoms)) for terms in get(table, "entries", list)]
        fits = len(entries) == points if start is None else start + len(entries) <= points and not draws
        expect(fits, "a table of a range does not fit X")
        rows = [] if start is not None else row_of(get(table, "draws", list), draws)
        tables.append(Table(entries, [read_function(terms, len(atoms)) for terms in rows], start))
    return Functions(atoms, tables)


def read_function(terms: Any, atoms: int) -> Function:
    """Reads a function, without the terms and factors that cannot change its value.

    Those could make a polynomial look like something else.
    """
    fits = isinstance(terms, list) and all(isinstance(t, list) and len(t) in range(1, 40, 2) for t in terms)
    expect(fits, "a function is a list of terms, each a number and up to 19 atoms with their powers")
    function: Function = {}
    for coefficient, *rest in terms:
        factors = [(index(a, atoms), index(n, 10**6)) for a, n in zip(rest[::2], rest[1::2], strict=True)]
        monomial = tuple(factor for factor in factors if factor[1])
        function[monomial] = function.get(monomial, 0) + number(coefficient)
    return {monomial: c for monomial, c in function.items() if c}


class FunctionWords:
    """Writes functions with the names of their axes."""

    def __init__(self, functions: Functions, axes: list[str], style: Style) -> None:
        self.functions = functions
        self.style = style
        self.variables = dict(zip(("first", "second"), [*axes, "0"], strict=False))
        self.texts: dict[int, str] = {}
        self.named: dict[str, str] = {}

    def function(self, function: Function) -> str:
        parts = [(c, self.monomial(monomial)) for monomial, c in function.items() if monomial]
        return self.style.sum(function.get((), Fraction(0)), parts)

    def monomial(self, monomial: Monomial) -> str:
        return " * ".join(self.atom(atom) + f"^{power}" * (power > 1) for atom, power in monomial)

    def atom(self, atom: int) -> str:
        if atom not in self.texts:
            name, operands = self.functions.atoms[atom]
            texts = list(map(self.function, operands))
            if name in self.variables:
                text = self.variables[name]
            elif name in _FORMS:
                text = _FORMS[name].format(*texts)
            elif name in ("max", "sqrt", "exp", "log"):
                text = f"{name}({', '.join(texts)})"
            else:
                text = f"P({name}({', '.join(texts[1:])}) < {texts[0]})"
            if len(text) > _LONG:
                self.named[f"f{atom}"] = text
            self.texts[atom] = text if len(text) <= _LONG else f"f{atom}"
        return self.texts[atom]

    def definitions(self) -> Iterator[str]:
        """The definitions of the long atoms in what has been written so far."""
        return (f"- {name} is {text}." for name, text in self.named.items())


def multiplied(left: Function, right: Function) -> Function:
    check_memory(len(left) * len(right), 0)
    found: dict[Monomial, Fraction] = defaultdict(Fraction)
    for (first, a), (second, b) in product(left.items(), right.items()):
        powers: Counter[int] = Counter()
        for atom, power in (*first, *second):
            powers[atom] += power
        found[tuple(sorted(powers.items()))] += a * b
    return {monomial: c for monomial, c in found.items() if c}
