"""The primal and dual programs of the working, written out in the spec's own names."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from decidsl.base.diagnostics import counted
from decidsl.base.frozen import frozen
from decidsl.explain.working import ROWS, Working
from decidsl.explain.working.programs import Dual, Primal, Row
from decidsl.model.expression import ONE, ZERO, Expression, Maximum
from decidsl.model.task import Task
from decidsl.present.sentences.wording import measure_texts
from decidsl.present.sentences.working import numeral, summands
from decidsl.present.tables import Table

_WIDTH = 60  # of a formula, which goes on in the next row

Line = tuple[str, Sequence[str], str]  # what leads it, the pieces of its formula, and a remark
Term = tuple[Fraction, str]


@frozen
class Formulas(Table):
    """Lines of mathematics in columns, with no header."""


class Programs:
    """Writes the programs. A limit's multiplier is τ, a piece's is μ, and an epigraph variable is u."""

    def __init__(self, task: Task, working: Working) -> None:
        self._task = task
        self._program = working.program
        self._measures = measure_texts(task, task.measures_in_use)
        rows = working.program.rows
        maxima = working.program.maxima
        dual = working.dual
        self.symbols = _numbered(["μ" if isinstance(row.owner, Maximum) else "τ" for row in rows])
        self.epigraphs = dict(zip(maxima, _numbered(["u"] * len(maxima)), strict=True))
        # What is cut short keeps the rows that hold the optimum in place.
        self._rows = list(range(len(rows)))
        if len(rows) > 3 * ROWS:
            self._rows.sort(key=lambda r: not (dual and dual.multipliers[r]))
        self._shown = self._rows if len(rows) <= 3 * ROWS else sorted(self._rows[:ROWS])
        self._cost = Expression() if dual and dual.farkas else working.program.cost

    def primal(self) -> Formulas:
        cost = self._program.cost
        lines: list[Line] = [("minimize", summands([(cost.constant, ""), *self._left(cost)]), "")]
        for r in self._shown:
            row = self._program.rows[r]
            right = [(ONE, self.epigraphs[row.owner])] if isinstance(row.owner, Maximum) else []
            right.append((-row.term.constant, ""))
            formula = [*summands(self._left(row.term)), f"<= {' '.join(summands(right))}"]
            lines.append(("", formula, f"[{self.symbols[r]}] {_name(row)}"))
        if self._task.order:
            lines.append(("", ["Q(d | x) <= Q(d | y)"], "[f(x, y, d)] the order"))
        chances = summands((ONE, f"q({label} | x)") for label in self._task.decisions.labels)
        lines += [("", [*chances, "= 1"], "[t(x)] each x"), ("", ["q(d | x) >= 0"], "")]
        return _program(lines, self._caption())

    def dual(self) -> Formulas:
        rows = self._program.rows
        labels = self._task.decisions.labels
        terms = [("", self._cost), *((f"{self.symbols[r]} ", rows[r].term) for r in self._rows)]
        value = [(ONE, "Σ t(x)"), *((term.constant, symbol.strip()) for symbol, term in terms)]
        lines: list[Line] = [("maximize", summands(value), "")]
        for d, label in enumerate(labels[:ROWS]):
            cost = (
                (row_weights[d], f"{symbol}{self._measures[m]}")
                for symbol, term in terms
                for m, row_weights in term.weights.items()
            )
            lines.append(("", ["t(x) <=", *summands([*cost, *self._flow(d)])], f"[q({label} | x)] each x"))
        for maximum, name in list(self.epigraphs.items())[:ROWS]:
            pieces = summands((ONE, self.symbols[r]) for r in self._rows if rows[r].owner is maximum)
            owed = summands((term.parts.get(maximum, ZERO), symbol.strip()) for symbol, term in terms)
            lines.append(("", [*pieces, "=", *owed], f"[{name}]"))
        signed = [*dict.fromkeys(symbol[0] for symbol in self.symbols), *"f" * bool(self._task.order)]
        lines += [("", [f"every {', '.join(signed)} >= 0"], "")] * bool(signed)
        hidden = len(labels[ROWS:]) + len(self._program.maxima[ROWS:])
        return _program(lines, f"and {counted(hidden, 'more such line')}" if hidden else "")

    def costs(self, dual: Dual) -> Formulas:
        rows = []
        labels = self._task.decisions.labels
        for d, label in enumerate(labels[:ROWS]):
            cost = [(row_weights[d], self._measures[m]) for m, row_weights in dual.bayesian.weights.items()]
            first, *rest = _filled(summands([*cost, *self._flow(d)]))
            rows += [(f"c(x, {label})", f"= {first}"), *(("", line) for line in rest)]
        return Formulas((), tuple(rows), f"{ROWS} of {len(labels):,} decisions" if labels[ROWS:] else "")

    def slackness(self, primal: Primal, dual: Dual) -> Table:
        rows = []
        for r in self._shown:
            row = self._program.rows[r]
            slack = primal.slacks[r]
            multiplier = dual.multipliers[r]
            right = (primal.epigraphs[row.owner] if isinstance(row.owner, Maximum) else 0) - row.term.constant
            sides = numeral(right - slack, right), numeral(right, right - slack)
            products = map(numeral, (slack, multiplier, slack * multiplier))
            rows.append((f"[{self.symbols[r]}] {_name(row)}", *sides, *products))
        return Table(("row", "left", "right", "slack", "multiplier", "product"), tuple(rows), self._caption())

    def _left(self, term: Expression) -> Iterator[Term]:
        for m, row_weights in term.weights.items():
            for weight, label in zip(row_weights, self._task.decisions.labels, strict=True):
                yield weight, f"Σ {self._measures[m]} q({label} | x)"
        yield from ((coefficient, self.epigraphs[maximum]) for maximum, coefficient in term.maxima)

    def _flow(self, decision: int) -> list[Term]:
        """The net flow in a decision's cost. The first decision has none, as every strategy reaches it."""
        return [(ONE, f"g(x, {self._task.decisions.labels[decision]})")] * bool(self._task.order and decision)

    def _caption(self) -> str:
        cut = len(self._shown) < len(self._rows)
        return f"{len(self._shown)} of the {len(self._rows):,} rows with a τ or a μ" if cut else ""


def _name(row: Row) -> str:
    return row.owner.names[row.place] if isinstance(row.owner, Maximum) else row.owner.quantity.title


def _numbered(letters: Sequence[str]) -> list[str]:
    """Numbers the letters that are used more than once."""
    counts = Counter(letters)
    seen = Counter[str]()
    names = []
    for letter in letters:
        seen[letter] += 1
        names.append(f"{letter}{seen[letter]}" if counts[letter] > 1 else letter)
    return names


def _program(lines: Sequence[Line], caption: str) -> Formulas:
    rows = []
    for place, (lead, pieces, remark) in enumerate(lines):
        first, *rest = _filled(pieces)
        rows += [("subject to" if place == 1 else lead, first, remark), *(("", line, "") for line in rest)]
    return Formulas((), tuple(rows), caption)


def _filled(pieces: Iterable[str]) -> list[str]:
    """Lines that break only before a plus or a minus."""
    lines: list[str] = []
    for piece in pieces:
        if not lines or (piece.startswith(("+ ", "- ")) and len(lines[-1]) + len(piece) >= _WIDTH):
            lines.append(piece)
        else:
            lines[-1] += f" {piece}"
    return lines
