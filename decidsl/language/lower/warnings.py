"""What is legal in a spec, and seldom meant."""

from collections.abc import Iterator

from decidsl.base.diagnostics import Diagnostic, diagnostic
from decidsl.language.lower.probability import Probabilities
from decidsl.language.resolve.names import name_of, noun
from decidsl.language.syntax import tree as s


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
