"""Matches the arguments of a distribution's statement with its parameters."""

from fractions import Fraction

from decidsl.base.diagnostics import did_you_mean, error, listed
from decidsl.base.frozen import frozen
from decidsl.data.families import FAMILIES, Family, Parameter
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.listed_probabilities import table_in_place_of

_OTHER_NAMES = {
    "bernoulli": "write `binomial(1, q)`",
    "geometric": "write `negative_binomial(1, q)`, which counts the failures before a success",
    "cauchy": "write `student(df = 1, location = m, scale = s)`",
    "t": "write `student(df = n)`",
    "n": "write `normal(mean, sd)`, with the standard deviation and not the variance",
    "gaussian": "write `normal(mean, sd)`, with the standard deviation and not the variance",
}


@frozen(eq=False)
class Argument:
    parameter: Parameter
    written: s.Node
    is_reciprocal: bool  # as a rate is of a mean

    @property
    def value(self) -> s.Node:
        """The parameter's value, also where its reciprocal was written."""
        if not self.is_reciprocal:
            return self.written
        return s.Operation(
            self.written.span, "/", s.Number(self.written.span, "1", Fraction(1)), self.written
        )


def family_of(line: s.FamilyLine) -> Family:
    name = line.family.text
    if name not in FAMILIES:
        if instead := table_in_place_of(line.span):
            raise instead
        known = f"there are {listed([f'`{other}`' for other in FAMILIES], len(FAMILIES))}"
        hint = _OTHER_NAMES.get(name.lower()) or did_you_mean(name, FAMILIES) or known
        raise error(line.family.span, f"there is no distribution `{name}`", hint)
    return FAMILIES[name]


def arguments_of(line: s.FamilyLine) -> list[Argument]:
    """The statement's argument for each parameter, in their order."""
    family = family_of(line)
    forms = listed([f"`{form}`" for form in family.forms], joint="or")
    by_name = {
        name: parameter
        for parameter in family.parameters
        for name in (parameter.name, parameter.reciprocal)
        if name
    }
    found: dict[Parameter, Argument] = {}
    for position, (name, node) in enumerate(zip(line.names, line.arguments, strict=True)):
        if name is None and family.needs_names:
            message = f"books differ on the arguments of `{family.name}`, so each needs its name"
            raise error(node.span, message, f"write {forms}")
        if name is None and any(line.names[:position]):
            raise error(node.span, "an argument after a named one needs its name too", f"there is {forms}")
        if name is None and position >= len(family.parameters):
            raise error(line.family.span, f"this must be written {forms}")
        if name and name.text not in by_name:
            hint = f"there is {listed([f'`{other}`' for other in by_name], joint='or')}"
            raise error(name.span, f"`{family.name}` has no argument `{name.text}`", hint)
        parameter = by_name[name.text] if name else family.parameters[position]
        if name and parameter in found:
            either = (
                parameter.reciprocal
                and f"`{parameter.reciprocal}` is 1 over `{parameter.name}`: give one of them"
            )
            raise error(name.span, f"`{parameter.name}` is already given", either)
        found[parameter] = Argument(parameter, node, name is not None and name.text == parameter.reciprocal)
    for parameter in family.parameters:
        if parameter not in found:
            if parameter.default is None:
                raise error(line.family.span, f"this must be written {forms}")
            found[parameter] = Argument(
                parameter,
                s.Number(line.family.span, str(parameter.default), Fraction(parameter.default)),
                False,
            )
    return [found[parameter] for parameter in family.parameters]
