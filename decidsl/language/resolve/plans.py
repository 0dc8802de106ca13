"""Checks the statements of a plan, `repeat` and `optional`, against each other and the rest of the spec."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from decidsl.base.diagnostics import Faults, error
from decidsl.language.resolve.names import Names, atoms_in
from decidsl.language.syntax import tree as s


def planned_in(lines: Sequence[s.Node], names: Names) -> dict[str, s.PlanLine]:
    """The observations that a plan repeats or may leave out, each with its statement."""
    plans = [line for line in lines if isinstance(line, s.PlanLine)]
    hidden = {axis.name for axis in names.axes if axis.kind != "observations"}
    return {word.text: line for line in plans[::-1] for word in line.axes if word.text not in hidden}


def check_plan(lines: Sequence[s.Node], names: Names, faults: Faults) -> None:
    plans = [line for line in lines if isinstance(line, s.PlanLine)]
    if not plans:
        return
    first, *others = plans
    for line in others:
        if isinstance(line, s.RepeatLine) or isinstance(first, s.RepeatLine):
            word = "a `repeat`" if isinstance(first, s.RepeatLine) else "an `optional`"
            hint = "a spec has one `repeat`, as in `repeat a, b 20 times`, or any number of `optional` lines"
            faults.add(error(line.span, f"there is already {word}, on line {first.span.line}", hint))
    with faults.gather(first.span):
        _check_order(s.of_type(plans, s.OptionalLine))
        for axis in first.axes if isinstance(first, s.RepeatLine) else ():
            if axis.text in planned_in(lines, names):
                _check_draws(axis.text, lines, names)


def _check_order(lines: Sequence[s.OptionalLine]) -> None:
    first_words: dict[str, s.Word] = {}
    for word in (word for line in lines for word in line.axes):
        if (first := first_words.setdefault(word.text, word)).span.line != word.span.line:
            message = f"`{word.text}` is already optional, on line {first.span.line}"
            raise error(word.span, message, "name it once, with all that it comes `after`")
    earlier = {word.text: [other.text for other in line.after] for line in lines for word in line.axes}
    try:
        TopologicalSorter(earlier).prepare()
    except CycleError as caught:
        circle = caught.args[1][::-1]
        hint = "it comes in a cycle: " + " after ".join(f"`{name}`" for name in circle[:8])
        raise error(first_words[circle[0]].span, f"`{circle[0]}` could never be observed", hint) from None


def _check_draws(name: str, lines: Sequence[s.Node], names: Names) -> None:
    """Refuses an axis that depends on a repeated observation, as it would not say on which draw."""
    for line in lines:
        words: list[s.Atom] = []
        if isinstance(line, s.DataLine) and line.head.is_distribution:
            joint = line.head.axes if len(line.head.axes) > 1 else ()
            words = [*joint, *(axis or label for axis, label in line.head.givens)]
        elif isinstance(line, s.FamilyLine) and line.axis.text != name:
            words = [atom for argument in line.arguments for atom in atoms_in(argument, names)]
            words += [axis or label for axis, label in line.givens]
        for word in words:
            if isinstance(word, s.Word) and word.text == name:
                message = f"`{name}` is repeated, so no other axis can depend on it or share its table"
                raise error(word.span, message, f"give `{name}` a distribution of its own, for one draw")
