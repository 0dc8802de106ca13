"""Checks decisions that are sets, and tells whether the spec needs them listed."""

from collections.abc import Sequence

from decidsl.base.diagnostics import did_you_mean, error
from decidsl.language.resolve.names import QUANTITIES, SET_FUNCTIONS, Names, Pending
from decidsl.language.syntax import tree as s

KINDS = ("subsets", "intervals")
_NOT_LINEAR = 2  # as a degree in membership


def check_declaration(line: s.AxisLine, sets: s.SetsOf, names: Names) -> None:
    if sets.kind.text not in KINDS:
        hint = did_you_mean(sets.kind.text, KINDS) or "write `subsets of` or `intervals of`"
        raise error(sets.kind.span, f"there are no `{sets.kind.text} of`", hint)
    if line.kind != "decisions":
        raise error(sets.span, "only the decisions can be sets", "write `decisions`")
    name = sets.axis.text
    if names.axis(sets.axis) not in names.of_kind("states"):
        raise error(
            sets.axis.span, f"`{name}` is no axis of states", "a decision is a set of the states' labels"
        )
    ranges = names.intervals(name)
    if ranges and (sets.kind.text == "subsets" or not sets.step):
        hint = f"write `intervals of {name} step 0.01`"
        raise error(
            sets.span, f"`{name}` is continuous, so a set of its values is an interval on a grid", hint
        )
    if sets.step and not ranges:
        raise error(
            sets.step.span, f"`{name}` lists its labels, so an interval ends at those", "remove the `step`"
        )


def check_set(decision: s.Node, at: s.Node, names: Names) -> s.SetsOf:
    """The declaration of the sets. It raises unless the node is the decision, and that is a set."""
    if names.decisions is None or names.as_axis(decision) != names.decisions:
        if decision.span.text in names.doubtful:
            raise Pending
        hint = (
            "to test labels, list them in braces, as in `x in {a, b}`" if isinstance(at, s.Contains) else None
        )
        raise error(
            decision.span, f"`{decision.span.text}` is not the decision, which alone can be a set", hint
        )
    if not (sets := names.sets_of):
        hint = "declare it like `decisions: subsets of k` or `decisions: intervals of k`"
        raise error(at.span, f"`{at.span.text}` needs a decision that is a set", hint)
    if isinstance(at, s.Call):
        if at.name.text == "size" and names.intervals(sets.axis.text):
            raise error(at.span, "an interval of a continuous axis has no count of labels", "write `length`")
        if at.name.text == "length" and sets.kind.text == "subsets":
            raise error(at.span, "a subset has no ends, and so no length", "write `size`")
    return sets


def needing_list(lines: Sequence[s.Node], names: Names) -> s.Node | None:
    """The first part of the spec that is about whole sets, and not linear in their members."""
    decisions = names.axes[-1].name
    degrees: dict[s.Node, int] = {}
    found: list[s.Node] = []

    def degree(written: s.Node) -> int:
        if (node := names.plain(written)) not in degrees:
            degrees[node] = worked_out(node)
            found.extend([node] * (degrees[node] >= _NOT_LINEAR))
        return degrees[node]

    def worked_out(node: s.Node) -> int:
        match node:
            case s.Contains(member=member):
                return 1 + degree(member)
            case s.Call(name=s.Word(text=name)) if name in SET_FUNCTIONS and name not in names.defined:
                return 1
            case s.Decide():
                return _NOT_LINEAR
            case s.Word(text="risk") if "loss" in names.defined and "risk" not in names.defined:
                return _NOT_LINEAR * (degree(s.Word(node.span, "loss")) >= _NOT_LINEAR)
            case s.Word(text=text):
                line = names.defined.get(text)
                axes = [word.text for word in line.head.axes] if isinstance(line, s.TableLine) else [text]
                return _NOT_LINEAR * (decisions in axes)
        inner = list(map(degree, s.children(node)))
        match node:
            case s.Call(name=s.Word(text="P" | "E")):  # which is a number of the whole task
                return _NOT_LINEAR * (sum(inner) >= _NOT_LINEAR)
            case s.Call(name=s.Word(text=name)) if name in QUANTITIES or name in names.defined:
                return _NOT_LINEAR * any(inner)
            case s.Sum():
                return max(inner)
            case s.Logic() | s.Operation(operator="*"):
                return sum(inner)
            case s.Operation(operator="/"):
                return inner[0] + _NOT_LINEAR * inner[1]
            case s.Choice():
                return inner[0] + max(inner[1:])
        return _NOT_LINEAR * any(inner)

    for line in lines:
        if isinstance(line, s.ShapeLine | s.PlanLine | s.NeverLine | s.OtherwiseLine):
            return line
        if isinstance(line, s.GoalLine):
            degree(line)
        if isinstance(line, s.TableLine) and decisions in (word.text for word in line.head.axes):
            return line.head
    return next(iter(found), None)
