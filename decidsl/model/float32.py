"""What a value may come back as, once a frame or a database has stored it as a float32.

0.7 comes back as 0.699999988079071, which lies below the edge 0.7. Where many cases are tied at a cut-off,
all of them would change sides. So such a rounding counts as the value that it stands for.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from decidsl import numerals
from decidsl.model.rationals import Floats, Indices, Rationals

_DIGITS = 9  # tell all float32s apart
_STEP, _LEAST_STEP = Fraction(1, 2**23), Fraction(1, 2**149)  # between float32s: relative, and near 0


def roundings(values: Floats) -> tuple[Floats, Floats]:
    """Each as a float32, widened again; and the shortest decimal of that. NaN where no float32 holds it."""
    with np.errstate(over="ignore", under="ignore"):
        single = values.astype(np.float32)
    single[np.isinf(single) | ((single == 0) & (values != 0))] = np.nan
    return single.astype(np.float64), single.astype(str).astype(np.float64)


def doubles_of(values: Iterable[float]) -> Iterator[set[float]]:
    """The floats that stand for each value. A whole number's rounding would be another whole number."""
    given = np.fromiter(values, np.float64)
    for value, *rounded in zip(given.tolist(), *(each.tolist() for each in roundings(given)), strict=True):
        yield {value, *(each for each in rounded if each == each and not value.is_integer())}


def is_near(value: Fraction, edge: Fraction) -> bool:
    """Whether rounding to a float32 could have taken a value that far across the edge."""
    return abs(value - edge) <= 2 * max(abs(edge) * _STEP, _LEAST_STEP)


def beside_listed(edges: Rationals, chosen: Indices) -> dict[float, int]:
    """The widened edges that fall below their edge, each with its bin among the chosen edges.

    Only one that no one would write is taken, so that 16777216 stays below the edge 16777217.
    """
    exact = np.array([numerals.to_float(edges[position]) for position in chosen.tolist()])
    widened, shortest = roundings(exact)
    found = {}
    for number in np.flatnonzero((widened < exact) & (shortest == exact)).tolist():
        value, position = float(widened[number]), int(chosen[number])
        written = value.is_integer() or float(f"{value:.{_DIGITS}g}") == value
        if not written and (position == 0 or value > edges[position - 1]):
            found[value] = number + 1
    return found


def beside_sampled(edges: Rationals, chosen: Indices, sampled: Rationals) -> dict[float, int]:
    """The same for the two sampled values next to each edge, where float32 tells those apart."""
    found = {}
    for number, edge in enumerate(edges[position] for position in chosen.tolist()):
        first = bisect_left(range(len(sampled)), edge, key=sampled.__getitem__)
        sides = [side for side in (0, 1) if 0 <= first - 1 + side < len(sampled)]
        values = np.array([numerals.to_float(sampled[first - 1 + side]) for side in sides])
        widened, shortest = roundings(values)
        if len(sides) == 2 and widened[0] == widened[1]:
            continue
        for side, *rounded in zip(sides, widened.tolist(), shortest.tolist(), strict=True):
            for value in (each for each in rounded if each == each):
                read = Fraction(repr(value))
                if read < edge if side else read > edge:
                    found[value] = number + side
    return found
