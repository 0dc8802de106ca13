"""Each distribution's mathematics, written once for the balls and series that `special` takes.

A count has `tail` and `mass`. A measurement has `tail`, and inside its `support` a `height` (its density)
and a `growth` (the derivative of its logarithm). `bulk` is a centre and a spread, which need not be exact.
"""

from fractions import Fraction
from typing import Any

from flint import arb

from decidsl.data.families import special
from decidsl.data.families.special import ball, divide, log, power, real
from decidsl.model.continuous import Ball

Support = tuple[Any, Any]  # None is no end
_LINE: Support = None, None
_POSITIVE: Support = Fraction(0), None


def _certain(holds: bool) -> Ball:
    return arb(int(holds))


def _choose(top: Ball, count: int) -> Ball:
    return ((top + 1).lgamma() - arb(count + 1).lgamma() - (top + 1 - count).lgamma()).exp()


class Binomial:
    def __init__(self, n: Fraction, q: Any) -> None:
        self._n = int(n)
        self._q = ball(q)
        self.counts = range(self._n + 1)

    def tail(self, count: int, upper: bool) -> Ball:
        if not 0 < count <= self._n:
            return _certain(upper == (count <= 0))
        return special.beta_tail(arb(count), arb(self._n - count + 1), self._q, not upper)

    def mass(self, count: int) -> Ball:
        if count not in self.counts:
            return arb(0)
        chance = power(self._q, arb(count)) * power(1 - self._q, arb(self._n - count))
        return _choose(arb(self._n), count) * chance

    def ratio(self, count: int) -> Ball:
        """Of the next count's mass to this one's."""
        return self._q * (self._n - count) / ((1 - self._q) * (count + 1))


class Hypergeometric:
    def __init__(self, *arguments: Fraction) -> None:
        self._total, self._marked, self._drawn = total, marked, drawn = tuple(map(int, arguments))
        self.counts = range(max(0, drawn + marked - total), min(marked, drawn) + 1)

    def tail(self, count: int, upper: bool) -> Ball:
        return sum((self.mass(j) for j in self.counts if (j >= count) == upper), arb(0))

    def mass(self, count: int) -> Ball:
        if count not in self.counts:
            return arb(0)
        others = _choose(arb(self._total - self._marked), self._drawn - count)
        return _choose(arb(self._marked), count) * others / _choose(arb(self._total), self._drawn)

    def ratio(self, count: int) -> Ball:
        left = self._total - self._marked - self._drawn + count + 1
        return arb((self._marked - count) * (self._drawn - count)) / ((count + 1) * left)


class NegativeBinomial:
    counts = None  # there is no end to them

    def __init__(self, successes: Any, q: Any) -> None:
        self._successes, self._q = ball(successes), ball(q)

    def tail(self, count: int, upper: bool) -> Ball:
        return (
            special.beta_tail(self._successes, arb(count), self._q, upper) if count > 0 else _certain(upper)
        )

    def mass(self, count: int) -> Ball:
        if count < 0:
            return arb(0)
        chance = power(self._q, self._successes) * power(1 - self._q, arb(count))
        return _choose(self._successes + count - 1, count) * chance


class Poisson:
    counts = None

    def __init__(self, mean: Any) -> None:
        self._mean = ball(mean)

    def tail(self, count: int, upper: bool) -> Ball:
        return special.gamma_tail(arb(count), self._mean, not upper) if count > 0 else _certain(upper)

    def mass(self, count: int) -> Ball:
        return special.gamma_height(arb(count + 1), self._mean) if count >= 0 else arb(0)


class Normal:
    support = _LINE

    def __init__(self, mean: Any, sd: Any) -> None:
        self.bulk = self._mean, self._sd = ball(mean), ball(sd)

    def tail(self, edge: Any, upper: bool) -> Ball:
        return special.normal_tail(divide(ball(edge) - self._mean, self._sd), upper)

    def height(self, x: Ball) -> Ball:
        return special.normal_height((x - self._mean) / self._sd) / self._sd

    def growth(self, x: Ball) -> Ball:
        return (self._mean - x) / (self._sd * self._sd)


class Student:
    support = _LINE

    def __init__(self, df: Any, location: Any, scale: Any) -> None:
        self._df = ball(df)
        self.bulk = self._location, self._scale = ball(location), ball(scale)

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        return special.student_tail(self._df, divide(ball(edge) - self._location, self._scale), upper)

    def height(self, x: Ball) -> Ball:
        return special.student_height(self._df, (x - self._location) / self._scale) / self._scale

    def growth(self, x: Ball) -> Ball:
        z = (x - self._location) / self._scale
        return -(self._df + 1) * z / (self._df + z * z) / self._scale


class Uniform:
    def __init__(self, low: Any, high: Any) -> None:
        self.support: Support = low, high
        self._low = ball(low)
        self._width = ball(high) - ball(low)

    @property
    def bulk(self) -> tuple[Ball, Ball]:
        return self._low + self._width / 2, self._width / 4

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        low, high = self.support
        if (isinstance(low, Fraction) and edge <= low) or (isinstance(high, Fraction) and edge >= high):
            return _certain(upper == (isinstance(low, Fraction) and edge <= low))
        share = self.share(edge, upper)
        if real(share) < 0 or real(share) > 1:
            return _certain(real(share) > 1)
        return share if 0 < real(share) < 1 else -special.larger(arb(-1), -special.larger(arb(0), share))

    def share(self, edge: Fraction, upper: bool) -> Ball:
        """The tail, if the edge lies between the ends."""
        return divide(ball(self.support[1]) - ball(edge) if upper else ball(edge) - self._low, self._width)

    def height(self, x: Ball) -> Ball:
        return 1 / self._width

    def growth(self, x: Ball) -> Ball:
        return arb(0)


class Gamma:
    support = _POSITIVE

    def __init__(self, shape: Any, scale: Any) -> None:
        self._shape, self._scale = ball(shape), ball(scale)

    @property
    def bulk(self) -> tuple[Ball, Ball]:
        return self._shape * self._scale, self._shape.sqrt() * self._scale

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        if edge <= 0:
            return _certain(upper)
        return special.gamma_tail(self._shape, divide(ball(edge), self._scale), upper)

    def height(self, x: Ball) -> Ball:
        return special.gamma_height(self._shape, x / self._scale) / self._scale

    def growth(self, x: Ball) -> Ball:
        return (self._shape - 1) / x - 1 / self._scale


class Weibull:
    support = _POSITIVE

    def __init__(self, shape: Any, scale: Any) -> None:
        self._shape, self._scale = ball(shape), ball(scale)

    @property
    def bulk(self) -> tuple[Ball, Ball]:
        return self._scale, self._scale / self._shape.max(1)

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        if edge <= 0:
            return _certain(upper)
        hazard = power(divide(ball(edge), self._scale), self._shape)
        if upper:
            return (-hazard).exp()
        return -(-hazard).expm1() if isinstance(hazard, arb) else 1 - (-hazard).exp()

    def height(self, x: Ball) -> Ball:
        z = x / self._scale
        return self._shape / self._scale * power(z, self._shape - 1) * (-power(z, self._shape)).exp()

    def growth(self, x: Ball) -> Ball:
        return (self._shape - 1) / x - self._shape / self._scale * power(x / self._scale, self._shape - 1)


class Lognormal:
    support = _POSITIVE

    def __init__(self, meanlog: Any, sdlog: Any) -> None:
        self._logarithm = Normal(meanlog, sdlog)

    @property
    def bulk(self) -> tuple[Ball, Ball]:
        mean, sd = self._logarithm.bulk
        return mean.exp(), mean.exp() * sd.min(1)

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        return self._logarithm.tail(ball(edge).log(), upper) if edge > 0 else _certain(upper)

    def height(self, x: Ball) -> Ball:
        return self._logarithm.height(log(x)) / x

    def growth(self, x: Ball) -> Ball:
        return (self._logarithm.growth(log(x)) - 1) / x


class Beta:
    support: Support = Fraction(0), Fraction(1)

    def __init__(self, a: Any, b: Any) -> None:
        self._a, self._b = ball(a), ball(b)

    @property
    def bulk(self) -> tuple[Ball, Ball]:
        total = self._a + self._b
        return self._a / total, (self._a * self._b / (total + 1)).sqrt() / total

    def tail(self, edge: Fraction, upper: bool) -> Ball:
        if not 0 < edge < 1:
            return _certain(upper == (edge <= 0))
        return special.beta_tail(self._a, self._b, ball(edge), upper)

    def height(self, x: Ball) -> Ball:
        return special.beta_height(self._a, self._b, x)

    def growth(self, x: Ball) -> Ball:
        return (self._a - 1) / x - (self._b - 1) / (1 - x)


FUNCTIONS: dict[str, Any] = {
    "binomial": Binomial,
    "hypergeometric": Hypergeometric,
    "negative_binomial": NegativeBinomial,
    "poisson": Poisson,
    "normal": Normal,
    "student": Student,
    "uniform": Uniform,
    "exponential": lambda mean: Weibull(1, mean),
    "gamma": Gamma,
    "weibull": Weibull,
    "lognormal": Lognormal,
    "chi_square": lambda df: Gamma(df / 2, 2),
    "beta": Beta,
}
