"""Random figures in three styles, and how a spec writes them.

counts    small whole numbers, with many ties, zeros and duplicate columns
decimals  hundredths
wide      probabilities spread over twelve orders of magnitude
"""

from fractions import Fraction
from itertools import pairwise

STYLES = ("counts", "decimals", "wide")
HAIR = Fraction(1, 10**12)


def small(rng):
    return Fraction(rng.randint(1, 9), 10 ** rng.randint(1, 12))


def distribution(rng, style, size):
    """Probabilities, or whole numbers that are not all zero."""
    if style == "decimals":
        cuts = sorted(rng.randint(0, 100) for _ in range(size - 1))
        return [Fraction(high - low, 100) for low, high in pairwise([0, *cuts, 100])]
    while True:
        if style == "counts":
            row = rng.choices([0, 0, 1, 1, 1, 2, 2, 3, 4], k=size)
        else:
            row = [small(rng) if rng.random() < 0.95 else 0 for _ in range(size - 1)]
            row.insert(rng.randrange(size), 1 - sum(row))
        if min(row) >= 0 and any(row):
            return row


def distributions(rng, style, count, size):
    rows = [distribution(rng, style, size) for _ in range(count)]
    if style == "counts" and size > 2 and rng.random() < 0.5:
        source, copy = rng.sample(range(size), 2)
        for row in rows:
            row[copy] = row[source] if any(row[:copy] + row[copy + 1 :]) else row[copy]
    return rows


def positive_distribution(rng, style, size):
    while not all(row := distribution(rng, style, size)):
        pass
    return [Fraction(entry, sum(row)) for entry in row]


def rates(rng, style, count):
    """Different probabilities strictly between 0 and 1, in rising order."""
    chosen = set()
    while len(chosen) < count:
        chosen.add(positive_distribution(rng, style, 2)[0])
    return sorted(chosen)


def bound(rng, style, attained):
    """A bound for a figure that a good partition has at `attained`: on it, near it or unrelated to it."""
    choices = [attained, attained, attained / 2, 0]
    if style == "wide":
        choices += [attained * (1 + HAIR), attained * (1 - HAIR), attained + HAIR, attained - HAIR]
        choices += [small(rng), small(rng), HAIR]
    else:
        choices += [attained + Fraction(rng.randint(-10, 10), 100) for _ in range(3)]
        choices += [Fraction(rng.randint(1, 10), 20) for _ in range(2)]
    chosen = rng.choice(choices)
    return max(chosen, HAIR) if chosen > 0 else 0


def write(item):
    """A label as it is; a number exactly, as a decimal where it has one."""
    if isinstance(item, str) or item.denominator == 1:
        return str(item)
    for places in range(1, 80):
        if 10**places % item.denominator == 0:
            digits = str(int(abs(item) * 10**places))
            sign, padded = "-" * (item < 0), digits.zfill(places + 1)
            if len(digits) + 3 < places:
                return f"{sign}{digits}e-{places}"
            return f"{sign}{padded[:-places]}.{padded[-places:]}"
    return str(item)
