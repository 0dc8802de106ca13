"""A spec's cases, ready to be held out, and the quantities of the rules that were tried on them."""

from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction

import numpy as np

from decidsl.base.diagnostics import Place, SpecError, counted, error
from decidsl.data.sheet import Sheet
from decidsl.language.compiler import Compiled, Inputs
from decidsl.model.rationals import Indices, total
from decidsl.model.task import Quantity
from decidsl.studies.validation import resampling
from decidsl.studies.validation.by_case import ByCase, by_case, counted_lines, scoring_lines
from decidsl.studies.validation.cases import data_of, files_of, groups_of, uncounted
from decidsl.studies.validation.cutoffs import cutoffs
from decidsl.studies.validation.intervals import Interval, jackknife_interval, share_interval
from decidsl.studies.validation.outcomes import Outcomes, Trial
from decidsl.studies.validation.report import Design, Estimate, Fit, Report
from decidsl.studies.validation.scoring import Scored, Scorer

_USUAL_FOLDS = 10
_BLOCKS = 20  # of the jackknife; with 19 degrees of freedom, an interval is only 7% too wide

_Key = tuple[int, str]


class Study:
    def __init__(self, compiled: Compiled, inputs: Inputs, design: Design) -> None:
        self._task = compiled.task
        self._inputs = inputs
        self._design = design
        self._lines = scoring_lines(compiled)
        self.files = files_of(compiled.lines, counted_lines(compiled), inputs, design.group)
        self._size = sum(len(file.sheet) for file in self.files)
        self.data = {name: file.sheet for file in self.files for name in file.names}
        self._cases = self._by_case(self.data)
        rows, firsts = np.unique(self._cases.rows, return_index=True)
        groups = np.arange(len(rows)) if design.group is None else groups_of(self.files, rows, design.group)
        self._units = resampling.Units.of(rows, groups, self._cases.strata[firsts])
        self._uncounted = uncounted(self.files, rows, compiled.warnings)
        self.count = design.count or min(_USUAL_FOLDS, len(self._units))
        if len(self._units) < (2 if design.bootstrap else max(self.count, 2)):
            units = counted(len(self._units), "case" if design.group is None else "group")
            aim = "hold any out" if len(self._units) < 2 else f"fill {self.count:,} folds"
            raise error(Place(self.files[0].sheet.name), f"there are too few to {aim}: {units}")

    def splits(self) -> Iterator[Indices]:
        """For each fit, how many times it has each case."""
        draw = resampling.resamples if self._design.bootstrap else resampling.folds
        return draw(self._units, self.count, self._design.seed)

    def rows(self, times: Indices | int) -> Indices:
        return np.sort(np.concatenate([np.repeat(self._units.rows, times), self._uncounted]))

    def trial(self, fit: Fit, times: Indices) -> Trial:
        return Trial.of(fit.rule, self.files, self._units.rows[times == 0])

    def report(self, whole: Fit, fits: Sequence[Fit], trials: Sequence[Trial]) -> Report:
        outcomes = self._outcomes(trials)
        task = self._cases.task
        held_out = Scorer(self._cases, outcomes).quantities()
        fitted: Sequence[Scored | None] = [None] * len(held_out)
        if whole.rule is not None:
            in_sample = self._outcomes([Trial.of(whole.rule, self.files, self._units.rows)])
            fitted = Scorer(self._cases, in_sample).quantities()
        verdicts = [
            self._verdicts(trial)
            for trial in trials[: self.count]
            if trial.rule and len(trial.rows) and task.limits
        ]
        first = len(task.objectives)
        last = first + len(task.limits)
        estimates = []
        for n, each in enumerate(zip(held_out, self._intervals(held_out, outcomes), fitted, strict=True)):
            kept = [verdict[n - first] for verdict in verdicts] if first <= n < last else []
            estimates.append(Estimate(*each, kept.count(False), len(kept) - kept.count(None)))
        return Report(
            self._task,
            self._design,
            self.count,
            len(self._units.rows),
            None if self._design.group is None else len(self._units),
            Fraction(int(total(outcomes.chances[:, -1]).item()), outcomes.unit),
            whole,
            tuple(fits),
            tuple(estimates[:first]),
            tuple(estimates[first:last]),
            tuple(estimates[last:]),
            tuple(cutoffs(whole.rule, [fit.rule for fit in fits[: self.count] if fit.rule])),
        )

    def _by_case(self, data: dict[Hashable, Sheet]) -> ByCase:
        return by_case(self._task.provenance.source, self._lines, self._inputs, self.files, data)

    def _outcomes(self, trials: Sequence[Trial]) -> Outcomes:
        return Outcomes.of(trials, self._size, self._cases.task)

    def _among(self, rows: Indices, outcomes: Outcomes) -> dict[_Key, Scored]:
        """The quantities on some of the rows; none, if those lack a state."""
        try:
            cases = self._by_case(dict(data_of(self.files, rows)))
            return {_key(scored.quantity): scored for scored in Scorer(cases, outcomes).quantities()}
        except SpecError:
            return {}

    def _intervals(self, quantities: Sequence[Scored], outcomes: Outcomes) -> Iterator[Interval | None]:
        blocks = resampling.blocks(self._units, min(_BLOCKS, len(self._units)), self._design.seed)
        plain = all(scored.share for scored in quantities)
        others = [] if plain else [self._among(self.rows(times), outcomes) for times in blocks]
        for scored in quantities:
            if scored.share:
                yield share_interval(scored.share, None if self._design.group is None else self._units)
            else:
                found = (other.get(_key(scored.quantity)) for other in others)
                values = [estimate.value if estimate else None for estimate in found]
                yield jackknife_interval(scored.quantity.expression, scored.value, values)

    def _verdicts(self, trial: Trial) -> list[bool | None]:
        """Whether one rule keeps each limit on its own held-out cases, if they can tell."""
        outcomes = self._outcomes([trial])
        limits = self._cases.task.limits
        verdicts = Scorer(self._cases, outcomes).limits_kept()
        others = [
            n for n, limit in enumerate(limits) if not (limit.quantity.proportion and limit.bound.is_constant)
        ]
        quantities = self._among(np.union1d(trial.rows, self._uncounted), outcomes) if others else {}
        for n in others:
            scored = quantities.get(_key(limits[n].quantity))
            verdicts[n] = scored.kept if scored else None
        return verdicts


def _key(quantity: Quantity) -> _Key:
    """What identifies a quantity among those of fewer cases, which may have fewer labels."""
    return quantity.span.start, quantity.title
