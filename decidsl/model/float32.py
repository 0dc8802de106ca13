"""What a value may come back as, once a frame or a database has stored it as a float32.

0.7 comes back as 0.699999988079071, which lies below the edge 0.7. Where many cases are tied at a cut-off,
all of them would change sides. So such a rounding counts as the value that it stands for.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from decidsl.base import numerals
from decidsl.model.rationals import Floats, Indices, Rationals

_DIGITS, _ROUND_DIGITS = 9, 6  # that tell all float32s apart, and that every float32 keeps
_STEP, _LEAST_STEP = Fraction(1, 2**23), Fraction(1, 2**149)  # between float32s: relative, and near 0


def roundings(values: Floats) -> tuple[Floats, Floats]:
    """Each as a float32, widened again; and the shortest decimal of that. NaN where no float32 holds it."""
    with np.errstate(over="ignore", under="ignore"):
        single = values.astype(np.float32)
    single[np.isinf(single) | ((single == 0) & (values != 0))] = np.nan
    return single.astype(np.float64), single.astype(str).astype(np.float64)


def doubles_of(values: Iterable[float], *, labels: bool = False) -> Iterator[set[float]]:
    """The floats that stand for each value.

    A whole number's rounding is another whole number, which may well occur. It is taken only among `labels`,
    and for a round number, such as 25,000,000,000.
    """
    given = np.fromiter(values, np.float64)
    for value, *rounded in zip(given.tolist(), *(each.tolist() for each in roundings(given)), strict=True):
        is_safe = not value.is_integer() or (labels and _has_digits(value, _ROUND_DIGITS))
        yield {value, *(each for each in rounded if is_safe and not math.isnan(each))}


def widened(numbers: Sequence[Fraction]) -> dict[float, int]:
    """The position of each number that a float32 gives back changed, by what it gives.

    Only what no one would write is taken, so that 16777216 stays apart from 16777217.
    """
    exact = np.array(list(map(numerals.to_float, numbers)))
    wide, shortest = roundings(exact)
    changed = ((float(wide[i]), i) for i in np.flatnonzero((wide != exact) & (shortest == exact)).tolist())
    return {value: i for value, i in changed if not (value.is_integer() or _has_digits(value, _DIGITS))}


def _has_digits(value: float, most: int) -> bool:
    return float(f"{value:.{most}g}") == value


def is_near(value: Fraction, edge: Fraction) -> bool:
    """Whether rounding to a float32 could have taken a value that far across the edge."""
    return abs(value - edge) <= 2 * max(abs(edge) * _STEP, _LEAST_STEP)


def beside_listed(edges: Rationals, chosen: Indices) -> dict[float, int]:
    """The widened edges that fall below their edge, each with its bin among the chosen edges."""
    positions = chosen.tolist()
    return {
        value: number + 1
        for value, number in widened([edges[position] for position in positions]).items()
        if bisect_right(edges, Fraction(value)) == positions[number]
    }


def beside_sampled(edges: Rationals, chosen: Indices, sampled: Rationals) -> dict[float, int]:
    """The same for the two sampled values next to each edge, where float32 tells those apart."""
    found = {}
    for number, edge in enumerate(edges[position] for position in chosen.tolist()):
        first = bisect_left(sampled, edge)
        sides = [side for side in (0, 1) if 0 <= first - 1 + side < len(sampled)]
        values = np.array([numerals.to_float(sampled[first - 1 + side]) for side in sides])
        wide, shortest = roundings(values)
        if len(sides) == 2 and wide[0] == wide[1]:
            continue
        for side, *rounded in zip(sides, wide.tolist(), shortest.tolist(), strict=True):
            for value in (each for each in rounded if not math.isnan(each)):
                read = Fraction(repr(value))
                if read < edge if side else read > edge:
                    found[value] = number + side
    return found
