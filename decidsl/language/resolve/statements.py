"""Checks one statement against the spec's names."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from decidsl.base.diagnostics import Span, did_you_mean, error, listed
from decidsl.base.frozen import frozen
from decidsl.language.resolve import decision_sets, derived, intervals, sets
from decidsl.language.resolve.families import arguments_of
from decidsl.language.resolve.forms import check_form
from decidsl.language.resolve.kinds import Kinds, Need, Operands
from decidsl.language.resolve.names import Fixing, Names, Pending
from decidsl.language.syntax import tree as s
from decidsl.model.axes import MISSING


def operands(line: s.Node, kinds: Kinds, declared: Names) -> Operands:
    """The statement's expressions, each with the kind that it needs. Then it raises any fault of its own.

    `declared` has the axes, which `kinds` lacks where only constants can stand.
    """
    names = kinds.names
    match line:
        case s.ParamLine():
            yield line.value, Need.VALUE
        case s.AxisLine(sets=s.SetsOf() as decided) if not line.formula:
            yield from [(decided.step, Need.VALUE)] if decided.step else ()
            decision_sets.check_declaration(line, decided, declared)
        case s.AxisLine() if line.formula:
            yield from ((number, Need.VALUE) for number in _numbers(line, names))
            derived.check_declaration(line, names)
        case s.AxisLine(around=s.Around() as around):
            sets.check_declaration(line, around)
            for argument in around.arguments:
                Kinds(argument_names(around, names)).require(argument, Need.VALUE)
            heading_of(around.head, names)
        case s.AxisLine():
            yield from ((number, Need.VALUE) for number in _numbers(line, names))
            intervals.check_declaration(line, names)
        case s.TableLine() | s.SamplesLine():  # a `where` names columns, so it waits for its file
            if isinstance(line, s.TableLine) and isinstance(line.body, s.Formula):
                yield line.body.value, Need.VALUE
            _check_head(line, names)
        case s.PriorLine():
            yield from ((value, Need.VALUE) for _, value in line.entries)
            prior_positions(line, names)
        case s.FamilyLine():
            yield from ((argument, Need.VALUE) for argument in line.arguments)
            _check_family(line, names)
        case s.ObjectiveLine():
            yield line.expression, Need.QUANTITY
        case s.ReportLine():
            yield line.expression, Need.QUANTITY
            yield from kinds.domain(line.domain) if line.domain else ()
        case s.LimitLine():
            yield from ((line.comparison.left, Need.QUANTITY), (line.comparison.right, Need.QUANTITY))
            yield from [(line.confidence, Need.VALUE)] if line.confidence else ()
            yield from kinds.domain(line.domain) if line.domain else ()
            _check_operator(line.comparison)
        case s.TrendLine():
            direction = "increasing" if line.increasing else "decreasing"
            if names.sets_of and names.sets_of.kind.text == "subsets":
                raise error(
                    line.span, "subsets have no order", "remove this line, or decide on `intervals of`"
                )
            _check_subject(line.subject, "rise or fall", f"{direction} in ...", names)
            _check_seen(line.axes, names)
        case s.FollowsLine():
            _check_subject(line.subject, "follow the likelihoods", "follows likelihoods", names)
        case s.CutsLine():
            yield line.most, Need.VALUE
            _check_subject(line.subject, "have cuts", "has at most ...", names)
            _check_seen(line.axes, names)
        case s.FormLine():
            _check_subject(line.subject, "have a form", "= if ...", names)
            check_form(line, names)
        case s.RepeatLine():
            yield from ((count, Need.VALUE) for count in line.counts)
            _check_seen(line.axes, names)
        case s.OptionalLine():
            _check_seen(line.axes, names)
            _check_seen(line.after, names)
        case s.NeverLine():
            yield from [(line.where, Need.EVENT)] if line.where else ()
            names.decision(line.label)
        case s.OtherwiseLine():
            names.decision(line.label)


@frozen
class Heading:
    """p(left | free, pinned), by the numbers of the axes."""

    left: tuple[int, ...]
    free: tuple[int, ...]
    pinned: Fixing
    span: Span

    @property
    def axes(self) -> tuple[int, ...]:
        return self.left + self.free


def heading_of(head: s.Head, names: Names) -> Heading:
    left = names.distinct_axes(head.axes)
    free: list[int] = []
    pinned: dict[int, int] = {}
    for axis, label in head.givens:
        position = None
        if axis is not None:
            position = names.position(number := names.axis(axis), label)
        elif isinstance(label, s.Word) and names.is_name(label):
            number = names.axis(label)
        else:
            number, position = names.bare_label(label)
        if number in (*left, *free, *pinned):
            raise error((axis or label).span, f"`{names.axes[number].name}` is named twice here")
        if position is None:
            free.append(number)
        else:
            pinned[number] = position
    heading = Heading(tuple(left), tuple(free), pinned, head.span)
    if head.is_distribution:
        return without_decisions(heading, names)
    _check_declared(heading, names)
    return heading


def _check_declared(heading: Heading, names: Names) -> None:
    for number in (*heading.axes, *heading.pinned):
        name = names.axes[number].name
        if number in names.indices:
            raise error(heading.span, f"`{name}` is an index variable, so no table can depend on it")
        if number in names.sets:
            message = f"`{name}` is a set of distributions, so no table can depend on it"
            raise error(heading.span, message, "state the table without it; the set is around that")


def without_decisions(heading: Heading, names: Names) -> Heading:
    _check_declared(heading, names)
    if names.decisions in (*heading.axes, *heading.pinned):
        message = "a distribution cannot involve the decisions"
        raise error(heading.span, message, "what a decision costs belongs in a table such as `loss(k, d)`")
    return heading


def argument_names(around: s.Around, names: Names) -> Names:
    """In `between`, `nominal` is the stated cell."""
    return replace(names, built_in={s.NOMINAL}) if around.kind.text == "between" else names


def prior_positions(line: s.PriorLine, names: Names) -> tuple[int, list[int]]:
    """The prior's axis, and the position of each entry on it."""
    states = names.of_kind("states")
    if line.axis is None and len(states) > 1:
        ways = listed([f"`prior {names.axes[number].name}:`" for number in states], joint="or")
        raise error(line.span, "there are several states axes, so this prior must name one", f"write {ways}")
    if line.axis is None and (not states or not names.doubtful.isdisjoint(e.text for e, _ in line.entries)):
        raise Pending
    number = names.axis(line.axis) if line.axis else states[0]
    axis_word = s.Word((line.axis or line).span, names.axes[number].name)
    intervals.check_discrete([axis_word], "it cannot have a prior", names)
    positions: dict[int, None] = {}
    for label, _ in line.entries:
        if (position := names.position(number, label)) in positions:
            raise error(label.span, f"`{label.text}` already has its probability")
        positions[position] = None
    return number, list(positions)


def _numbers(line: s.AxisLine, names: Names) -> Iterator[s.Node]:
    """The parts of an axis's list that must be numbers."""
    for item in line.items or ():
        if isinstance(item, s.Range | s.Interval):
            yield from s.children(item)
        elif not isinstance(item, s.Atom) or (
            line.binned and (item.text in names.defined or item.text not in (MISSING, *s.BINS_FROM_DATA))
        ):
            yield item


def _check_head(line: s.DataLine, names: Names) -> None:
    head = line.head
    if not head.is_distribution and (isinstance(line, s.SamplesLine) or line.counts or head.givens):
        hint = (
            f"write `p` for a distribution; a table of values is `table {head.name.text}(A, B)`, with no bar"
        )
        raise error(head.name.span, f"a distribution cannot be named `{head.name.text}`", hint)
    for axis, label in head.givens:
        known = axis or label.text in (*names.numbers, *names.doubtful) or names.owners(label.text)
        if not known and did_you_mean(label.text, names.numbers) and names.inferred:
            raise names.unknown(label)  # the file would be read without that column
    words = [*head.axes, *(axis or label for axis, label in head.givens)]
    intervals.check_discrete(words, "no table can lie along it", names)
    heading_of(head, names)


def _check_family(line: s.FamilyLine, names: Names) -> None:
    arguments_of(line)
    names.axis(line.axis)
    intervals.check_discrete([line.axis], "it cannot have a prior", names)
    if line.givens:
        heading_of(line.head, names)


def _check_operator(comparison: s.Comparison) -> None:
    sign = comparison.operator
    if sign in ("<", ">", "!="):
        hint = "write `<=` or `>=`" if sign == "!=" else f"write `{sign}=`"
        raise error(
            comparison.span, f"a limit cannot use `{sign}`, as there may then be no best strategy", hint
        )


def _check_subject(subject: s.Word, can: str, rest: str, names: Names) -> None:
    decisions = names.axes[-1]
    if subject.text != decisions.name and subject.text not in names.doubtful:
        hint = f"write `subject to {decisions.name} {rest}`"
        raise error(subject.span, f"only the decision can {can}, not `{subject.text}`", hint)


def _check_seen(words: Sequence[s.Word], names: Names) -> None:
    observations = names.of_kind("observations")
    for word, number in zip(words, names.distinct_axes(words), strict=True):
        if number not in observations:
            hint = f"the observations are {names.listed(observations)}" if observations else ""
            raise error(word.span, f"the strategy cannot see `{word.text}`", hint)
