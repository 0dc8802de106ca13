"""The syntax tree. Nodes compare by identity, so a node can key a cache."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import TypeVar

from decidsl.base.diagnostics import Span, SpecError
from decidsl.base.frozen import frozen
from decidsl.model.axes import Kind

BINS_FROM_DATA = ("distinct", "between")
FLIPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}  # if the sides change places
NOMINAL = "nominal"  # the stated distribution, in a set around it
DEFAULT_NAMES = {"states": "k", "interventions": "z", "observations": "x", "decisions": "d"}


@frozen(eq=False)
class Node:
    span: Span


@frozen(eq=False)
class Atom(Node):
    """Anything that can be a label; `text` is that label."""

    text: str


@frozen(eq=False)
class Word(Atom):
    pass


@frozen(eq=False)
class Text(Atom):
    pass


@frozen(eq=False)
class File(Text):
    """The `"FILE" sheet "NAME"` after `from`."""

    sheet: str | None = None

    @property
    def key(self) -> str | tuple[str, str]:
        """What `data=` knows it by."""
        return self.text if self.sheet is None else (self.text, self.sheet)


@frozen(eq=False)
class Number(Atom):
    value: Fraction


@frozen(eq=False)
class CutOff(Node):
    """`?name`: a number for the solver to pick."""

    name: str  # with its `?`


@frozen(eq=False)
class Brackets(Node):
    inner: Node


@frozen(eq=False)
class Sum(Node):
    terms: tuple[tuple[int, Node], ...]  # each with its sign


@frozen(eq=False)
class Operation(Node):
    operator: str  # * / ^
    left: Node
    right: Node


@frozen(eq=False)
class Call(Node):
    name: Word
    arguments: tuple[Node, ...]
    condition: Node | None


@frozen(eq=False)
class Domain(Node):
    """The `AXES where EVENT` of a quantifier or `for all`."""

    axes: tuple[Word, ...]
    where: Node | None


@frozen(eq=False)
class Quantifier(Node):
    name: Word
    domain: Domain
    term: Node


@frozen(eq=False)
class Choice(Node):
    condition: Node
    then: Node
    otherwise: Node


@frozen(eq=False)
class Logic(Node):
    operator: str  # and, or, not
    operands: tuple[Node, ...]


@frozen(eq=False)
class Comparison(Node):
    left: Node
    operator: str
    right: Node

    @property
    def both_ways(self) -> tuple[tuple[Node, str, Node], ...]:
        """Its left side, operator and right side: as written, and with the sides swapped."""
        return (self.left, self.operator, self.right), (self.right, FLIPPED[self.operator], self.left)


@frozen(eq=False)
class Membership(Node):
    axis: Node
    labels: tuple[Atom, ...]


@frozen(eq=False)
class Contains(Node):
    """`k in d`, where the decision is a set."""

    member: Node
    decision: Word


@frozen(eq=False)
class SetsOf(Node):
    """`subsets of k`, or `intervals of rate step 0.01`."""

    kind: Word
    axis: Word
    step: Node | None


@frozen(eq=False)
class Decide(Node):
    label: Atom


@frozen(eq=False)
class Range(Node):
    first: Node
    last: Node
    step: Node | None


@frozen(eq=False)
class InRange(Membership):
    """The `i in 0..9` of a quantifier. It spells out no label."""

    values: Range


@frozen(eq=False)
class Interval(Node):
    """`LOW..HIGH continuous`: every real number between the two, and both."""

    low: Node
    high: Node


@frozen(eq=False)
class AxisLine(Node):
    kind: Kind
    name: Word
    column: str
    items: tuple[Node, ...] | None
    binned: bool
    around: "Around | None" = None  # then its one label is `nominal`
    formula: Node | None = None  # that works its value out from the columns of samples
    sets: SetsOf | None = None


@frozen(eq=False)
class Head(Node):
    """`p(A, B | C, label, AXIS = LABEL)`."""

    name: Word
    axes: tuple[Word, ...]
    givens: tuple[tuple[Word | None, Atom], ...]

    @property
    def is_distribution(self) -> bool:
        return self.name.text == "p"


@frozen(eq=False)
class Around(Node):
    """`around p(x | k) by contamination(5%)`."""

    head: Head
    kind: Word
    arguments: tuple[Node, ...]


@frozen(eq=False)
class Formula(Node):
    """The `= VALUE` that fills a table."""

    value: Node


@frozen(eq=False)
class TableLine(Node):
    counts: bool
    head: Head
    body: Span | File | Formula  # a span holds the braces and what is between


@frozen(eq=False)
class Amount(Node):
    """A column that `values` names."""

    name: Word
    column: str


@frozen(eq=False)
class Spellings(Node):
    """`missing "99" in marker`. With no `in`, they hold in every column."""

    texts: tuple[str, ...]
    columns: tuple[Atom, ...]


@frozen(eq=False)
class SamplesLine(Node):
    head: Head
    file: File
    weight: Atom | None
    missing: tuple[Spellings, ...]
    where: Node | None
    columns: tuple[str, ...] = ()  # the header, if the file has none
    values: tuple[Amount, ...] = ()


@frozen(eq=False)
class PriorLine(Node):
    axis: Word | None
    entries: tuple[tuple[Atom, Node], ...]


@frozen(eq=False)
class FamilyLine(Node):
    axis: Word
    givens: tuple[tuple[Word | None, Atom], ...]
    family: Word
    names: tuple[Word | None, ...]  # of each argument
    arguments: tuple[Node, ...]

    @property
    def head(self) -> Head:
        """That of a table for the same part of the distribution."""
        return Head(self.span, Word(self.family.span, "p"), (self.axis,), self.givens)


@frozen(eq=False)
class ParamLine(Node):
    name: Word
    value: Node


@frozen(eq=False)
class LetLine(Node):
    name: Word
    value: Node


@frozen(eq=False)
class ObjectiveLine(Node):
    later: bool
    sign: int
    expression: Node


@frozen(eq=False)
class LimitLine(Node):
    name: Word | None
    comparison: Comparison
    domain: Domain | None
    confidence: Node | None


@frozen(eq=False)
class TrendLine(Node):
    subject: Word
    increasing: bool
    axes: tuple[Word, ...]


@frozen(eq=False)
class FollowsLine(Node):
    subject: Word


@frozen(eq=False)
class CutsLine(Node):
    subject: Word
    most: Node
    axes: tuple[Word, ...]


@frozen(eq=False)
class FormLine(Node):
    """`subject to d = if ... then ... else ...`"""

    subject: Word
    rule: Node


@frozen(eq=False)
class ReportLine(Node):
    name: Word | None
    expression: Node
    domain: Domain | None


@frozen(eq=False)
class RandomizedLine(Node):
    pass


@frozen(eq=False)
class OtherwiseLine(Node):
    label: Atom


@frozen(eq=False)
class NeverLine(Node):
    """`never decide`, or `always decide`, which forbids all the other decisions."""

    is_always: bool
    label: Atom
    where: Node | None


@frozen(eq=False)
class RepeatLine(Node):
    """Has either `most` or `sizes`."""

    axes: tuple[Word, ...]
    most: Node | None = None  # the number of draws, after `up to` or alone
    may_stop: bool = True  # before the last draw; only `repeat x 20 times` may not
    batches: Node | None = None  # `in 2 batches`, whose sizes the plan picks
    sizes: tuple[Node, ...] = ()  # `in batches of 10, 19`
    is_fixed: bool = False  # `in 2 fixed batches`, whose sizes are picked before anything is seen

    @property
    def counts(self) -> list[Node]:
        return [count for count in (self.most, self.batches, *self.sizes) if count]


@frozen(eq=False)
class OptionalLine(Node):
    axes: tuple[Word, ...]
    after: tuple[Word, ...]  # each of `axes` waits for all of these


@frozen(eq=False)
class Broken(Node):
    """A statement that does not parse, and what can still be told of it."""

    fault: SpecError
    first: str  # its first token; empty if it seems to run into another statement
    words: tuple[Word, ...]
    has_colon: bool


DataLine = TableLine | SamplesLine
ShapeLine = FollowsLine | CutsLine | FormLine
PlanLine = RepeatLine | OptionalLine
GoalLine = ObjectiveLine | LimitLine | ReportLine | NeverLine
Line = TypeVar("Line", bound=Node)


def of_type(lines: Sequence[Node], kind: type[Line]) -> list[Line]:
    return [line for line in lines if isinstance(line, kind)]


def children(node: Node) -> list[Node]:
    """The nodes directly inside `node`."""
    found = []
    rest = list(vars(node).values())
    while rest:
        value = rest.pop()
        if isinstance(value, Node):
            found.append(value)
        elif isinstance(value, tuple):
            rest.extend(value)
    return found[::-1]


def within(node: Node) -> Iterator[Node]:
    """The node, and every node inside it."""
    rest = [node]
    while rest:
        yield (node := rest.pop())
        rest += reversed(children(node))


def bindings(domain: Domain) -> list[Membership]:
    """The `NAME in ...` among its axes, which the parser has made a part of its `where`."""
    spans = {word.span for word in domain.axes}
    events = domain.where.operands if isinstance(domain.where, Logic) else [domain.where]
    return [event for event in events if isinstance(event, Membership) and event.axis.span in spans]


def words_in(node: Node) -> list[Word]:
    """The words of an expression that may be names."""
    nodes = list(within(node))
    taken: set[Node] = {inner.label for inner in nodes if isinstance(inner, Decide | NeverLine)}
    taken.update(inner.name for inner in nodes if isinstance(inner, Quantifier))
    taken.update(name for inner in nodes if isinstance(inner, FamilyLine) for name in inner.names if name)
    taken.update(inner.kind for inner in nodes if isinstance(inner, Around | SetsOf))
    taken.update(label for inner in nodes if isinstance(inner, Membership) for label in inner.labels)
    return [inner for inner in nodes if isinstance(inner, Word) and inner not in taken]
