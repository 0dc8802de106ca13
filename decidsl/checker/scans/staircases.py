"""The scan for two decisions under two trends, where all terms rest on two rates."""

from bisect import bisect_left
from itertools import accumulate, repeat
from operator import add

from ..fields import check_memory, require
from ..spaces.ordered import Ordered, Sheet, by_cut_off
from ..task import Rivals
from .bisection import Scan


def check_staircases(space: Ordered, rivals: Rivals, sheets: list[Sheet]) -> None:
    """For each count of one rate's cases, finds the least of the other rate that a staircase has.

    Both rates only raise the terms. So if none of those pairs is a rival's, there is no rival.
    """
    scan = Scan(space, rivals)
    measures = space.model.measures
    cells = sorted({cell for weights in scan.weights for cell in weights})
    require(len(cells) == 2, "a staircase's terms must rest on two rates")
    units = [measures[m].unit for m, _ in cells]

    def is_possible(*counts: int) -> bool:
        parts = list(zip(cells, units, counts, strict=True))
        return scan.is_possible(
            tuple(sum(weight.get(c, 0) * u * n for c, u, n in parts) for weight in scan.weights)
        )

    widths = [
        bisect_left(range(min(measures[m].total // unit, 2**60) + 1), True, key=key)
        for (m, _), unit, key in zip(
            cells, units, (lambda n: not is_possible(n, 0), lambda n: not is_possible(0, n)), strict=True
        )
    ]
    if widths[1] < widths[0]:
        cells, units = cells[::-1], units[::-1]
    width = min(widths)
    unreached = measures[cells[1][0]].total + 1
    if not width:
        return
    require(cells[0][1] != cells[1][1], "a constant rule is better than the bound")
    fewest = [0, *[unreached] * (width - 1)]
    for sheet in sheets:
        end = len(sheet[0])
        cuts = [end]
        table = [fewest]
        so_far = [0] * (end + 1)
        # The sheet is turned round if need be, so that the counted errors lie below the cut-offs.
        for line in [line_points[::-1] for line_points in sheet[::-1]] if cells[0][1] else sheet:
            counts, errors = (
                by_cut_off([w // units[side] for w in map(measures[cells[side][0]].at, line)], side)
                for side in (0, 1)
            )
            # A cut-off may as well rise to the next counted case on this line or an earlier one.
            # All such cases below it are errors, since the cut-offs only fall.
            so_far = list(map(add, so_far, counts))
            earlier = cuts
            cuts = [c for c in range(bisect_left(so_far, width)) if c == end or so_far[c + 1] > so_far[c]]
            scan.spend(end + width * len(cuts))
            check_memory(width * len(cuts), unreached.bit_length())
            before = list(accumulate(reversed(table), lesser))[::-1]
            rows = (before[bisect_left(earlier, cut)] for cut in cuts)
            table = [
                [unreached] * counts[cut] + list(map(add, row[: width - counts[cut]], repeat(errors[cut])))
                for cut, row in zip(cuts, rows, strict=True)
            ]
        fewest = list(map(min, zip(*table, strict=True)))
    rival = any(error < unreached and is_possible(count, error) for count, error in enumerate(fewest))
    require(not rival, "a scan finds a staircase that beats the bound")


def lesser(first: list[int], second: list[int]) -> list[int]:
    return [a if a < b else b for a, b in zip(first, second, strict=True)]
