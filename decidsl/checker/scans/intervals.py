"""The cheapest intervals whose ends follow an order.

Take the observations in the order in which the ends rise. Those whose intervals hold one block are then a
window of them, and neither end of the window falls from one block to the next.
"""

from collections.abc import Sequence
from itertools import accumulate

from ..fields import require
from ..spaces.sets import Sets

Limit = tuple[int, list[int]]  # the most that its weights may sum to over a window


def cheapest_windows(space: Sets, costs: list[list[int]], limits: list[list[Limit]]) -> int | None:
    """The least cost of windows that keep the limits, or None. Costs and limits are by block."""
    size = space.seen.points
    is_line = space.kind == "intervals" and len(space.trends) == 2 and len(space.trends[1][0]) == size
    require(
        is_line and not space.randomized, "only intervals in one order of all observations can be scanned"
    )
    order = space.trends[1][0][::-1]  # as an interval rises, a step goes from above it to below it
    barred = 2 * sum(abs(cost) for row in costs for cost in row) + 1  # with it, a total is above half of that

    def sums(weights: list[int]) -> list[int]:
        return list(accumulate((weights[x] for x in order), initial=0))

    # By a window's first observation and the one past its last: the least cost of the blocks before.
    # No interval on labels is empty, so there the windows start with the first and leave none out.
    before = [[barred * (space.is_on_labels and first > 0)] * (size + 1) for first in range(size + 1)]
    for row, block_limits in zip(map(sums, costs), limits, strict=True):
        rooms = [(room, sums(weights)) for room, weights in block_limits]
        least = [barred] * (size + 1)  # of the windows that start no later, by their other end
        for first in range(size + 1):
            stops: Sequence[int] = range(first, size + 1)
            for room, used in rooms:
                most = room + used[first]
                stops = [stop for stop in stops if used[stop] <= most]
            for stop in stops:
                least[stop] = min(least[stop], before[first][stop] + row[stop] - row[first])
            low = first * space.is_on_labels
            before[first] = [barred] * low + list(accumulate(least[low:], min))
    return None if 2 * before[size][size] > barred else before[size][size]
