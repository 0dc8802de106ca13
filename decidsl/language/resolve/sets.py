"""Checks `interventions z: around p(...) by SET`, and the quantifiers over such an axis."""

from collections.abc import Mapping

from decidsl.base.diagnostics import did_you_mean, error, listed
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s

SETS: Mapping[str, tuple[str, ...]] = {
    "contamination": ("share",),
    "total_variation": ("distance",),
    "between": ("low", "high"),
    "shift": ("steps",),
}


def check_declaration(line: s.AxisLine, around: s.Around) -> None:
    kind = around.kind.text
    if line.kind != "interventions":
        raise error(around.span, "only interventions can be a set of distributions", "write `interventions`")
    if kind not in SETS:
        known = listed([f"`{name}`" for name in SETS], joint="or")
        raise error(around.kind.span, f"there is no set `{kind}`", did_you_mean(kind, SETS) or f"use {known}")
    if len(around.arguments) != len(SETS[kind]):
        message = f"`{kind}` takes {'two arguments' if len(SETS[kind]) > 1 else 'one argument'}"
        raise error(around.kind.span, message, f"write `{kind}({', '.join(SETS[kind])})`")
    if not around.head.is_distribution:
        raise error(around.head.name.span, "a set lies around a distribution", "write `p` for its name")


def check_quantifier(name: str, domain: s.Domain, names: Names) -> None:
    """`name` is `max`, `min`, `sum` or `for all`."""
    for word in domain.axes:
        if names.numbers.get(word.text) not in names.sets:
            continue
        if name == "sum":
            raise error(word.span, f"`{word.text}` is a set of distributions, so there is no `sum over` it")
        if domain.where and any(other.text == word.text for other in s.words_in(domain.where)):
            hint = f"for the stated distribution, write `{word.text} = nominal` in the condition"
            raise error(
                domain.where.span, f"`{word.text}` is a set of distributions, with no labels to test", hint
            )
