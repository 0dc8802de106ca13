"""A distribution at given arguments, as integer weights on the labels of an axis."""

from collections.abc import Sequence
from fractions import Fraction

from decidsl.base import numerals
from decidsl.base.diagnostics import Span, did_you_mean, error
from decidsl.data.families import Family, Values, exact
from decidsl.data.families.exact import Site
from decidsl.data.families.reals import Real, approximate, varies


def check_argument(noun: str, values: Values, argument: Real, at: Span) -> None:
    if varies(argument):
        if values is Values.WHOLE:
            raise error(at, f"{noun} must {values.value}, so it cannot use the true value of a binned axis")
        return
    number = approximate(argument)
    if values.rules_out(argument if values is Values.WHOLE else number):
        shown = (
            numerals.figure(number) if isinstance(argument, Fraction) else f"about {numerals.figure(number)}"
        )
        raise error(at, f"{noun} must {values.value}, and is {shown}")


def check_together(family: Family, site: Site, arguments: Sequence[Real]) -> None:
    """What is wrong with the arguments as a whole, or with the distribution on this axis."""
    axis = site.axis
    at = site.at
    numbers = [approximate(argument) for argument in arguments if not varies(argument)]
    if family.name == "hypergeometric" and (most := max(numbers[1:])) > numbers[0]:
        raise error(at, f"{numerals.exact(most)} cannot be taken from {numerals.exact(numbers[0])}")
    if family.name == "uniform" and len(numbers) == 2 and numbers[0] >= numbers[1]:
        low, high = map(numerals.figure, numbers)
        raise error(at, f"the low end must be below the high end, and they are {low} and {high}")
    if axis.edges is not None or _only_count(family, arguments) is not None:
        return
    if not family.counts:
        hint = did_you_mean(axis.labels[0], ["continuous"]) if len(axis) == 1 else None
        hint = hint or f"cut `{axis.name}` into bins, as in `bins -5..5 step 0.1`"
        noun = (
            "a normal measurement"
            if family.name == "normal"
            else f"a measurement with the distribution `{family.name}`"
        )
        raise error(at, f"{noun} takes no single value with any probability", hint)
    if kind := {"poisson": "Poisson", "negative_binomial": "negative binomial"}.get(family.name):
        message = f"a {kind} count has no upper end, so some would fall outside `{axis.name}`"
        raise error(at, message, exact.BINS)


def exact_weights(family: Family, site: Site, arguments: Sequence[Real]) -> list[int] | None:
    """The weights of the labels. None if the probabilities are irrational, or too long to hold."""
    if (count := _only_count(family, arguments)) is not None:
        return exact.certain(site, count)
    rational = all(isinstance(argument, Fraction) for argument in arguments)
    return family.exact(site, *arguments) if family.exact and rational else None


def rounded_weights(family: Family, site: Site, arguments: Sequence[Real]) -> list[int]:
    from decidsl.data import tails  # ball arithmetic is slow to load

    if (count := _only_count(family, arguments)) is not None:
        return exact.certain(site, count)
    fractions = [argument for argument in arguments if isinstance(argument, Fraction)]
    # These two have quicker ways.
    if family.name == "normal" and len(fractions) == 2:
        return tails.normal(site, fractions[0], fractions[1])
    if family.name == "poisson" and fractions:
        return tails.poisson([max(0, cut) for cut in exact.cuts_of(site.axis)], fractions[0], site.at)
    return tails.of_family(family, site, arguments)


def _only_count(family: Family, arguments: Sequence[Real]) -> int | None:
    """The count that the distribution gives for certain, if there is one."""
    first, last = arguments[0], arguments[-1]
    if family.name == "binomial" and last in (0, 1) and isinstance(first, Fraction):
        return int(first) if last else 0
    return 0 if last == {"poisson": 0, "negative_binomial": 1}.get(family.name) else None
