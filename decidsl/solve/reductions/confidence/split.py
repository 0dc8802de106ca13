"""The coins that hold cases out, and that draw the random choices of held-out cases.

A certificate's split must come out the same with every later numpy, so only raw bits and `RandomState`,
whose streams are frozen, are used.
"""

import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.model.provenance import Provenance, Sample
from decidsl.model.rationals import Floats, Indices, Integers, Mask

Draw = Callable[[Integers, Floats], Integers]  # deals each row's cases out by that row's chances
_COINS_AT_ONCE = 1 << 20


@frozen(eq=False)
class Split:
    seed: int
    held_out: Mapping[int, Integers]  # by statement: a mask on a file's rows, or a count for each cell
    lots: Callable[[], Draw]  # starts the draws for one candidate


def keyed_split(provenance: Provenance, seed: int) -> Split:
    """Draws the cases to hold out, keyed by the seed and by all the cases, whatever their order.

    The seed alone would give every sample the same coins, and the promise needs fresh ones for each.
    """
    digests = {sample: _digest(sample, provenance) for sample in provenance.samples}
    samples = sorted(digests, key=digests.__getitem__)
    key = hashlib.sha256(b"".join([seed.to_bytes(8, "big"), *map(digests.__getitem__, samples)])).digest()
    for_cases, lots = np.random.SeedSequence(int.from_bytes(key, "big")).spawn(2)
    bits = np.random.PCG64(for_cases)
    held_out = dict[int, Integers]()
    files: dict[Hashable, Integers] = {}  # a row that two statements count is on one side in both
    for sample in samples:
        if sample.rows is None:
            held_out[sample.statement] = np.random.RandomState(bits).binomial(sample.counts, 0.5)
            continue
        if sample.file not in files:
            readings = [
                other.rows for other in samples if other.rows is not None and other.file == sample.file
            ]
            repeats = sample.repeats
            files[sample.file] = (
                _by_rank(readings, bits) if repeats is None else _by_group(readings, repeats, bits)
            )
        held_out[sample.statement] = files[sample.file]
    return Split(seed, held_out, lambda: lambda cases, chances: dealt(cases, chances, np.random.PCG64(lots)))


def _digest(sample: Sample, provenance: Provenance) -> bytes:
    """Hashes the counts and the observations' labels, so that no name, comment or order of lines matters."""
    axes = zip(provenance.axes, sample.counts.shape, strict=True)
    labels = [axis.labels for axis, length in axes if axis.kind == "observations" and length > 1]
    content = sorted(sample.pinned.values()), labels, sample.counts.ravel().tolist()
    return hashlib.sha256(ascii(content).encode()).digest()


def _by_rank(readings: Sequence[Indices], bits: np.random.PCG64) -> Mask:
    """Coins for the rows as they would stand in a sorted file."""
    held_out = np.empty(len(readings[0]), dtype=bool)
    held_out[np.lexsort(readings)] = coins(bits, len(held_out))
    return held_out


def _by_group(readings: Sequence[Indices], repeats: Integers, bits: np.random.PCG64) -> Integers:
    """How many rows of each group the same coins hold out, with only a few of them in memory."""
    order = np.lexsort(readings)
    ends = np.cumsum(repeats[order])
    heads = np.zeros(len(ends), dtype=np.int64)
    so_far = 0
    for start in range(0, int(ends[-1]), _COINS_AT_ONCE):
        running = so_far + np.cumsum(coins(bits, min(_COINS_AT_ONCE, int(ends[-1]) - start)))
        ending = slice(*np.searchsorted(ends, [start, start + len(running)], side="right"))
        heads[ending] = running[ends[ending] - start - 1]
        so_far = int(running[-1])
    held_out = np.empty_like(heads)
    held_out[order] = np.diff(heads, prepend=0)
    return held_out


def coins(bits: np.random.PCG64, count: int) -> Mask:
    return np.asarray(bits.random_raw(count) >> 63 == 1)


def dealt(cases: Integers, chances: Floats, bits: np.random.PCG64) -> Integers:
    draws = np.random.RandomState(bits)
    return np.array([draws.multinomial(count, row) for count, row in zip(cases, chances, strict=True)])
