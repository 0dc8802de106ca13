"""What each version of the certificate means by a spec. No other module knows of versions.

Every version has the same layout, so the checker reads them alike. They differ only in how the task in the
file came from the spec, which `--spec` must repeat.
"""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from decidsl.certificate.writer import Record
from decidsl.model.promise import OrderStatistic
from decidsl.model.provenance import Provenance
from decidsl.model.rationals import Integers
from decidsl.model.task import Task
from decidsl.solve.reductions.confidence import promise
from decidsl.solve.reductions.confidence.claims import claims_of
from decidsl.solve.reductions.confidence.split import Split, coins, keyed_split


@dataclass(frozen=True)
class Conventions:
    """The defaults are those of the present version."""

    method: Callable[[Task], OrderStatistic | None] = lambda task: promise.order_statistic(task)
    split: Callable[[Provenance, int], Split] = keyed_split
    split_follows_row_order: bool = False
    split_caveat: str | None = None
    # How its tables were rounded, if not as today. They are then compared to within the rounding.
    earlier_rounding: str | None = None
    records_columns: bool = True  # and `otherwise`


def conventions_of(certificate: Record) -> Conventions:
    """For a certificate that the checker has accepted."""
    return _EARLIER.get(certificate["version"], Conventions())


def _first_method(task: Task) -> OrderStatistic | None:
    """Version 1 held cases out for every randomized task, and for every precision."""
    if task.randomized or any(claim.limit.is_ratio for claim in claims_of(task)):
        return None
    return promise.order_statistic(task)


def _first_split(provenance: Provenance, seed: int) -> Split:
    """Version 1 drew its coins from the seed alone."""
    held_out: dict[int, Integers] = {}
    for sample in provenance.samples:
        if sample.rows is None:
            key = zlib.crc32(repr((sample.left, sorted(sample.pinned.items()))).encode())
            draws = np.random.RandomState(np.random.PCG64([seed, key]))
            held_out[sample.statement] = draws.binomial(sample.counts, 0.5)
        else:
            held_out[sample.statement] = coins(np.random.PCG64(seed), len(sample.rows))
    return Split(seed, held_out, lambda: np.random.default_rng([seed, 2]).multinomial)


_EARLIER = {
    1: Conventions(
        method=_first_method,
        split=_first_split,
        split_follows_row_order=True,
        split_caveat=(
            "This certificate has version 1, whose coins rest on the seed alone. Its promise is sure "
            "only if the seed was drawn at random, which the default is not. Solve again to mend that."
        ),
        earlier_rounding="Each bin was rounded on its own, as in version 1",
        records_columns=False,
    ),
    2: Conventions(earlier_rounding="Each bin was rounded as in version 2"),
}
