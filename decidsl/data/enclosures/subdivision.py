"""Whether a polynomial is never negative on the unit square, by its Bernstein coefficients in integers.

The checker proves the same with its own code. This one halves across the same direction, and gives up sooner,
so that the checker can follow wherever it succeeds.
"""

import math
from collections.abc import Mapping
from functools import lru_cache
from operator import add
from typing import Any

from flint import fmpz_mat

from decidsl.base.clock import checkpoint

Coefficients = Mapping[tuple[int, int], int]  # by the powers of the two variables
Matrix = Any
_MOST_HALVINGS = 120
_KEPT_BITS = 2000


def bernstein_matrix(coefficients: Coefficients) -> tuple[Matrix, int]:
    """The Bernstein coefficients, and the whole number that they are multiplied by."""
    used = [powers for powers, coefficient in coefficients.items() if coefficient]
    rows, columns = (1 + max((powers[axis] for powers in used), default=0) for axis in (0, 1))
    weights, scales = zip(*map(_basis_weights, (rows, columns)), strict=True)
    scaled = fmpz_mat(rows, columns)
    for i, j in used:
        scaled[i, j] = coefficients[i, j] * weights[0][i] * weights[1][j]
    return _pascal(rows) * scaled * _pascal(columns).transpose(), math.prod(scales)


def is_never_negative(coefficients: Coefficients, steps: int) -> bool:
    """Whether about so many additions prove the polynomial to be at least 0."""
    unit = math.gcd(*coefficients.values()) or 1
    boxes = [(bernstein_matrix({powers: c // unit for powers, c in coefficients.items()})[0], 0)]
    while boxes:
        checkpoint()
        matrix, halvings = boxes.pop()
        height, width = matrix.nrows(), matrix.ncols()
        entries = matrix.entries()
        place = min(range(len(entries)), key=entries.__getitem__)
        if entries[place] >= 0:
            continue
        if min(height, width) > 1 and (side := _lowest_side(entries, width)):
            boxes.append((fmpz_mat(len(side), 1, side), halvings))
            continue
        steps -= height * width * (height + width) // 2 + 100
        corners = entries[0], entries[width - 1], entries[-width], entries[-1]
        if min(corners) < 0 or halvings > _MOST_HALVINGS or steps < 0:
            return False
        if (surplus := max(entry.bit_length() for entry in entries) - _KEPT_BITS) > 0:
            entries = [entry >> surplus for entry in entries]  # rounded down, which is sound
            matrix = fmpz_mat(height, width, entries)
        i, j = divmod(place, width)
        if _curvature(entries[i * width : (i + 1) * width], j) > _curvature(entries[j::width], i):
            matrix = matrix.transpose()
        boxes += [(half * matrix, halvings + 1) for half in _halves(matrix.nrows())]
    return True


def _lowest_side(entries: list[Any], width: int) -> list[Any] | None:
    """The coefficients on a side where every line is least, if any. The polynomial is least there too."""
    rows = [entries[first : first + width] for first in range(0, len(entries), width)]
    for lines in rows, list(zip(*rows, strict=True)):
        for end in 0, -1:
            if all(line[end] == min(line) for line in lines):
                return [line[end] for line in lines]
    return None


def _curvature(line: list[Any], place: int) -> Any:
    inside = 0 < place < len(line) - 1
    return sum(line[place - 1 : place + 2]) - 3 * line[place] if inside else -1


@lru_cache(maxsize=4)
def _basis_weights(count: int) -> tuple[list[int], int]:
    """1 / C(degree, k) for each power k, over their common denominator."""
    ways = [int(n) for n in _pascal(count).tolist()[-1]]
    common = math.lcm(*ways)
    return [common // n for n in ways], common


@lru_cache(maxsize=4)
def _pascal(count: int) -> Matrix:
    rows = [[1] + [0] * (count - 1)]
    while len(rows) < count:
        rows.append([1, *map(add, rows[-1], rows[-1][1:])])
    return fmpz_mat(rows)


@lru_cache(maxsize=4)
def _halves(count: int) -> tuple[Matrix, Matrix]:
    """De Casteljau's rule for each half, times 2 to the degree. The upper half comes out mirrored."""
    rows = [[entry << (count - 1 - k) for entry in row] for k, row in enumerate(_pascal(count).tolist())]
    return fmpz_mat(rows), fmpz_mat([row[::-1] for row in rows])
