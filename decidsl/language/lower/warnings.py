"""What is legal in a spec, and seldom meant."""

from collections.abc import Iterator, Sequence

from decidsl.base.diagnostics import Diagnostic, diagnostic
from decidsl.language.lower.probability import Probabilities
from decidsl.language.resolve.names import Names, name_of, noun
from decidsl.language.syntax import tree as s
from decidsl.model.axes import positions_on


def unused(probabilities: Probabilities) -> Iterator[Diagnostic]:
    names = probabilities.network.names
    for name, line in names.defined.items():
        if name not in names.used and not isinstance(line, s.AxisLine):
            message = f"`{name}` is {noun(line)} that is never used"
            yield diagnostic(name_of(line).span, "warning", message, "use it, or remove it")
    network = probabilities.network
    ancestry = network.ancestry(network.observations)
    states = names.of_kind("states")
    is_linked = any(
        not each.axes.isdisjoint(states) and each.axes & ancestry.axes for each in network.distributions
    )
    if ancestry.seen and not is_linked and any(len(names.axes[state]) > 1 for state in states):
        message = f"no observation depends on {names.listed(states)}, so none can tell the states apart"
        yield diagnostic(
            ancestry.seen[0].span, "warning", message, f"put `{names.axes[states[0]].name}` right of the bar"
        )
    for each in network.distributions:
        if each not in probabilities.used:
            message = f"the distribution of {names.listed(sorted(each.left))} is never used"
            yield diagnostic(each.span, "warning", message, "use it, or remove it")


def likely_slips(lines: Sequence[s.Node], names: Names) -> Iterator[Diagnostic]:
    """Each gives a true answer to another task than the one that was meant."""
    states = [names.axes[number] for number in names.of_kind("states")]
    goals = [*s.of_type(lines, s.ObjectiveLine), *s.of_type(lines, s.LimitLine)]
    words = [word for line in goals for word in s.words_in(line) if word.text == "undecided"]
    is_built_in = "undecided" not in names.defined and not names.owners("undecided")
    if words and is_built_in and positions_on(states[0], names.axes[-1]).min() >= 0:
        message = "every decision names a state, so `undecided` is always 0"
        yield diagnostic(words[0].span, "warning", message, "list one more under `decisions:`")
    binomials = (line for line in s.of_type(lines, s.FamilyLine) if line.family.text == "binomial")
    chances = {line.arguments[-1].span.text for line in binomials}
    for line in s.of_type(lines, s.AxisLine):
        is_unit_range = [item.span.text for item in line.items or ()] == ["0..1"]
        if is_unit_range and line.kind != "observations" and line.name.text in chances:
            message = f"`{line.name.text}` has only the two labels 0 and 1"
            yield diagnostic(line.span, "warning", message, "for every rate, write `0..1 continuous`")
