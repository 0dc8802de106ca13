"""What each version of the certificate means by a spec. No other module knows of versions.

Every version has the same layout, so the checker reads them alike. They differ only in how the task in the
file came from the spec, which `--spec` must repeat.
"""

import zlib
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from decidsl.base.frozen import frozen
from decidsl.certificate.numbers import Record
from decidsl.language.syntax import tree as s
from decidsl.model.promise import AllCases
from decidsl.model.provenance import Provenance
from decidsl.model.rationals import Integers
from decidsl.model.task import Task
from decidsl.solve.reductions.confidence import promise
from decidsl.solve.reductions.confidence.claims import claims_of
from decidsl.solve.reductions.confidence.split import Split, coins, keyed_split


@frozen
class Conventions:
    """How one version made its task from a spec. The defaults are those of the present version."""

    method: Callable[[Task], AllCases | None] = lambda task: promise.on_all_cases(task)
    tries_simpler: bool = True  # whether cut-offs on one observation take half of the risk of a richer rule
    split: Callable[[Provenance, int], Split] = keyed_split
    split_follows_row_order: bool = False
    split_caveat: str | None = None
    # How its tables were rounded, if not as today. They are then compared to within the rounding.
    earlier_rounding: str | None = None
    records_columns: bool = True  # and `otherwise`
    # Why these statements may give another task today than they did then, if they may.
    corrected_reading: Callable[[Sequence[s.Node]], str | None] = lambda lines: None


def conventions_of(certificate: Record) -> Conventions:
    """The conventions of a certificate that the checker has accepted."""
    return _EARLIER.get(certificate["version"], Conventions())


def _first_method(task: Task) -> AllCases | None:
    """Version 1 held cases out for every randomized task, and for every precision."""
    if task.randomized or any(claim.limit.is_ratio for claim in claims_of(task)):
        return None
    return _second_method(task)


def _second_method(task: Task) -> AllCases | None:
    """Version 2 held cases out but for a precision, or the first or last decisions in one state."""
    for claim in claims_of(task):
        expression = claim.limit.quantity.expression
        rows = [(task.measures.each[m], row) for m, row in expression.weights.items()]
        is_plain = len(rows) == 1 and not expression.constant and len(claim.share.across) == 1
        at_one_end = all(
            not measure.weighting and set(row) == {0, 1} and sum(a != b for a, b in pairwise(row)) == 1
            for measure, row in rows
        )
        if not claim.limit.is_ratio and not (is_plain and at_one_end):
            return None
    return promise.on_all_cases(task)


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


def _corrected_since_version_2(lines: Sequence[s.Node]) -> str | None:
    nodes = [node for line in lines for node in s.within(line)]
    samples = s.of_type(lines, s.SamplesLine)
    files = [Path(file.text) for file in s.of_type(nodes, s.File)]
    ranged = any(isinstance(node, s.Interval) for node in nodes)
    conditions = (domain.where for domain in s.of_type(nodes, s.Domain) if domain.where)
    tests = (node for condition in conditions for node in s.within(condition))
    excludes = any(
        isinstance(n, s.Comparison | s.Logic) and n.operator in ("<", ">", "!=", "not") for n in tests
    )
    corrected = {
        "`missing` spellings": any(line.missing for line in samples),
        "dates and quoted numbers after `where`": any(line.where for line in samples),
        "merged cells and numbers in workbooks": any(
            file.suffix.lower().startswith((".xls", ".ods")) for file in files
        ),
        "empty cells, `true`, `false` and rows of totals in data files": bool(files),
        "the order of a plan": bool(s.of_type(lines, s.RepeatLine) and s.of_type(lines, s.TrendLine)),
        "the ends of a range that `where` excludes": ranged and excludes,
    }
    causes = [cause for cause, applies in corrected.items() if applies]
    if not causes:
        return None
    return f"The cause may be that decidsl has since corrected how it reads {'; or '.join(causes)}"


_EARLIER = {
    1: Conventions(
        method=_first_method,
        tries_simpler=False,
        split=_first_split,
        split_follows_row_order=True,
        split_caveat=(
            "This certificate has version 1, whose coins rest on the seed alone. Its guarantee is sure "
            "only if the seed was drawn at random, which the default is not. Solve again to mend that."
        ),
        earlier_rounding="Each bin was rounded on its own, as in version 1",
        records_columns=False,
        corrected_reading=_corrected_since_version_2,
    ),
    2: Conventions(
        method=_second_method,
        tries_simpler=False,
        earlier_rounding="Each bin was rounded as in version 2",
        corrected_reading=_corrected_since_version_2,
    ),
}
