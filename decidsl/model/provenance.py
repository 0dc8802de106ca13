"""Where a task's tables come from, as far as a reader of the answer or a promise must know."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import field
from fractions import Fraction

from decidsl.base.diagnostics import Source, Span
from decidsl.base.frozen import frozen
from decidsl.model.axes import Axis
from decidsl.model.expression import Expression
from decidsl.model.rationals import Indices, Integers

MANTISSA = 64  # the bits that a distribution's irrational probabilities are rounded to


@frozen
class RoundedFamily:
    family: str
    axis: str
    line: int


@frozen
class Assumption:
    """A statement whose numbers the task takes as given."""

    kind: str  # such as "the prior"
    text: str
    line: int


@frozen
class WrittenGoal:
    text: str
    line: int
    definitions: tuple[tuple[str, str], ...]  # each name in it, and the text that it stands for


@frozen(eq=False)
class Sample:
    """The cases that one statement counts, of which a promise may hold some out."""

    statement: int  # where it starts in the spec's text
    counts: Integers  # with a dimension for each axis of the task
    left: tuple[int, ...]  # the axes left of the bar
    pinned: Mapping[int, int]  # the axes that have one label right of it
    file: Hashable = None  # for `samples`, what tells its file from others
    rows: Indices | None = None  # a number for each row of that file, the same for rows that count alike
    repeats: Integers | None = None  # how many rows each of those stands for, if an engine has grouped them


@frozen(eq=False)
class Provenance:
    source: Source
    params: Mapping[str, Fraction]
    axes: tuple[Axis, ...]
    notes: tuple[str, ...]  # if anything was rounded, the last one says so
    missing_spellings: Mapping[str, tuple[str, ...]]  # by observations axis
    cases_by_point: Integers | None  # how many sampled cases each observation has
    rounded: tuple[RoundedFamily, ...]
    inferred: frozenset[str]  # the axes whose labels come from the data
    samples: tuple[Sample, ...]  # only if a limit has confidence
    # The measures of each of these terms, in the proportions of its weights, mix to p(x | condition).
    conditions: Mapping[Expression, str] = field(default_factory=dict)
    assumptions: tuple[Assumption, ...] = ()
    goals: tuple[WrittenGoal, ...] = ()
    # The values of each `least(...)`, by its argument. They are mere constants in the task.
    least_values: Mapping[Span, Sequence[Fraction]] = field(default_factory=dict)
    sets: Mapping[str, Span] = field(default_factory=dict)  # each `around ...`, by the name of its axis
    weight_columns: tuple[str, ...] = ()  # of the `samples` whose rows are weighted
    family_arguments: frozenset[str] = frozenset()  # the axes that a distribution depends on
    gapless: frozenset[str] = frozenset()  # those of them that give it every whole number in a stretch
    exact_labels: frozenset[str] = frozenset()  # axes on which a value between labels could break `never`
