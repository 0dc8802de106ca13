"""The distributions that a spec can name. Each is one entry here, and its mathematics is in `functions`."""

import math
from collections.abc import Callable, Sequence
from enum import Enum
from fractions import Fraction
from typing import Any

from decidsl.base.frozen import frozen
from decidsl.data.families import exact
from decidsl.model.continuous import Ball


class Values(Enum):
    """What an argument may be. Each completes "it must ..."."""

    REAL = "be a number"
    POSITIVE = "be above 0"
    NOT_NEGATIVE = "be 0 or more"
    CHANCE = "lie from 0 to 1"
    SOME_CHANCE = "be above 0 and at most 1"
    WHOLE = "be a whole number from 0 up"

    def rules_out(self, number: Any) -> bool:
        """For a ball, whether that is so all over it. Only a fraction is ever whole."""
        match self:
            case Values.POSITIVE:
                return bool(number <= 0)
            case Values.NOT_NEGATIVE:
                return bool(number < 0)
            case Values.CHANCE:
                return bool(number < 0 or number > 1)
            case Values.SOME_CHANCE:
                return bool(number <= 0 or number > 1)
            case Values.WHOLE:
                return not isinstance(number, Fraction) or number.denominator != 1 or number < 0
        return False


@frozen
class Parameter:
    name: str
    noun: str
    values: Values = Values.POSITIVE
    default: int | None = None
    reciprocal: str | None = None  # the name under which 1 over it may be given instead
    in_series: bool = True  # whether `tail` takes a power series for it


@frozen
class Family:
    """`tail` and `mass` take the arguments in order: fractions, balls, or power series of balls."""

    name: str
    meaning: str
    parameters: tuple[Parameter, ...]
    counts: bool = False  # whether it gives whole numbers; else it has a density
    exact: Callable[..., list[int] | None] | None = None  # from a `Site` and fractions, if they are rational
    needs_names: bool = False  # where textbooks differ in the order or the meaning of the arguments

    @property
    def rounded(self) -> bool:
        """Whether it is rounded whatever its arguments."""
        return self.exact is None

    @property
    def forms(self) -> list[str]:
        """The ways to write it."""

        def written(parameter: Parameter, name: str) -> str:
            if parameter.default is not None:
                return f"{name} = {parameter.default}"
            return f"{name} = ..." if self.needs_names else name

        usual = (written(parameter, parameter.name) for parameter in self.parameters)
        other = (written(parameter, parameter.reciprocal or parameter.name) for parameter in self.parameters)
        return list(dict.fromkeys(f"{self.name}({', '.join(each)})" for each in (usual, other)))

    def tail(self, edge: Fraction | int, upper: bool, *arguments: Any) -> Ball:
        """The probability from the edge up, or below it."""
        return self.function(arguments).tail(math.ceil(edge) if self.counts else edge, upper)

    def mass(self, count: int, *arguments: Any) -> Ball:
        """The probability of one count."""
        return self.function(arguments).mass(count)

    def function(self, arguments: Sequence[Any]) -> Any:
        """The distribution at these arguments, with balls of the present precision."""
        from decidsl.data.families.functions import FUNCTIONS  # ball arithmetic is slow to load

        return FUNCTIONS[self.name](*arguments)


_SHAPE = Parameter("shape", "the shape", in_series=False)
_DEGREES = Parameter("df", "the degrees of freedom", in_series=False)
_ALL = (
    Family(
        "binomial",
        "The number of successes in n trials, each with the probability q.",
        (
            Parameter("n", "the number of trials", Values.WHOLE, in_series=False),
            Parameter("q", "the probability", Values.CHANCE),
        ),
        counts=True,
        exact=exact.binomial,
    ),
    Family(
        "hypergeometric",
        "The number of marked items among those drawn, without replacement, from a total.",
        (
            Parameter("total", "the total", Values.WHOLE, in_series=False),
            Parameter("marked", "the number marked", Values.WHOLE, in_series=False),
            Parameter("drawn", "the number drawn", Values.WHOLE, in_series=False),
        ),
        counts=True,
        exact=exact.hypergeometric,
    ),
    Family(
        "negative_binomial",
        "The number of failures before so many successes, where each trial succeeds with probability q.",
        (
            Parameter("successes", "the number of successes", in_series=False),
            Parameter("q", "the probability", Values.SOME_CHANCE),
        ),
        counts=True,
        exact=exact.negative_binomial,
    ),
    Family(
        "poisson",
        "The number of events that come independently at a steady rate.",
        (Parameter("mean", "the mean", Values.NOT_NEGATIVE),),
        counts=True,
    ),
    Family(
        "normal",
        "The bell curve. `sd` is the standard deviation, not the variance.",
        (Parameter("mean", "the mean", Values.REAL), Parameter("sd", "the standard deviation")),
    ),
    Family(
        "student",
        "Student's t with df degrees of freedom, times the scale, plus the location.",
        (
            _DEGREES,
            Parameter("location", "the location", Values.REAL, default=0),
            Parameter("scale", "the scale", default=1),
        ),
    ),
    Family(
        "uniform",
        "The same density everywhere from low to high.",
        (Parameter("low", "the low end", Values.REAL), Parameter("high", "the high end", Values.REAL)),
        exact=exact.uniform,
    ),
    Family(
        "exponential",
        "A lifetime with a constant hazard. The rate is 1 over the mean.",
        (Parameter("mean", "the mean", reciprocal="rate"),),
        needs_names=True,
    ),
    Family(
        "gamma",
        "For a whole shape, the sum of so many exponential times. The rate is 1 over the scale.",
        (_SHAPE, Parameter("scale", "the scale", reciprocal="rate")),
        needs_names=True,
    ),
    Family(
        "weibull",
        "A lifetime that passes x with the probability exp(-(x / scale)^shape).",
        (Parameter("shape", "the shape"), Parameter("scale", "the scale")),
        needs_names=True,
    ),
    Family(
        "lognormal",
        "A positive number whose natural logarithm is normal, with that mean and standard deviation.",
        (Parameter("meanlog", "`meanlog`", Values.REAL), Parameter("sdlog", "`sdlog`")),
        needs_names=True,
    ),
    Family("chi_square", "The sum of the squares of df standard normal numbers.", (_DEGREES,)),
    Family(
        "beta",
        "A share from 0 to 1, whose mean is a / (a + b).",
        (Parameter("a", "`a`", in_series=False), Parameter("b", "`b`", in_series=False)),
    ),
)
FAMILIES = {family.name: family for family in _ALL}
