"""A strategy in use: saved, read back and applied, with no solver and no training data."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from decidsl.base import files
from decidsl.base.diagnostics import Place, error, listed, printable
from decidsl.model.policy import Policy
from decidsl.present.sentences.policy import rule_text
from decidsl.rules.stored import SavedRule, read_rule, rule_json

if TYPE_CHECKING:
    from decidsl.api.step import Step


class Rule:
    """Decides new cases. `Solution.rule` and `load_rule` make one."""

    def __init__(self, policy: Policy, digest: str | Callable[[], str] | None = None) -> None:
        # Working out a digest takes the whole certificate, and only saving needs one.
        self._policy = policy
        self._digest = digest

    def __reduce__(self) -> tuple[Any, ...]:
        return Rule, (self._policy, self._saved.certificate)

    def __str__(self) -> str:
        if not self._policy.is_plan:
            return rule_text(self._policy)
        from decidsl.present.text import plan_text

        return plan_text(self._policy)

    def __repr__(self) -> str:
        names = listed([axis.name for axis in self._policy.observations])
        kind = "plan" if self._policy.is_plan else "rule"
        return f"<{kind} that decides {listed(self._policy.decisions, joint='or')} from {names}>"

    def predict(
        self, rows: Any, *, seed: int | None = None, key: str | None = None, typed: bool = False
    ) -> Any:
        """Each row's decision, or a null where it has none. Random choices are made afresh.

        The column `key`, or a `seed`, makes the draws repeatable. A randomized plan needs one of them.

        A pandas or polars frame gives that library's Series, and any other table a list. With `typed`,
        numeric labels come back as numbers, and `true` and `false` as booleans. A subset is then a frozenset,
        and an interval a pair. A plan reads the rows as `decidsl apply` does.
        """
        from decidsl.data.frames import frame_sheet
        from decidsl.rules.row_warnings import late_draws_text, undecided, without_key_text
        from decidsl.rules.running import run
        from decidsl.rules.series import series_like

        columns = self._policy.columns
        sheet = frame_sheet("rows", rows, columns if key in (None, *columns) else [*columns, str(key)])
        result = run(self._policy, sheet, seed, key)
        decided, left = result.decided, result.undecided
        if result.late:
            warnings.warn(late_draws_text(result.late), stacklevel=2)
        if len(left):
            found = undecided(self._policy, sheet, decided, left, len(sheet))
            warnings.warn(printable(": ".join(filter(None, [found.message, found.hint]))), stacklevel=2)
        if decided.by_position:
            hint = "pass `key=`, naming a column that identifies each case"
            warnings.warn(f"{without_key_text(self._policy, decided)}: {hint}", stacklevel=2)
        return series_like(rows, decided, result.labels, typed=typed, sets=self._policy.sets)

    def next(self, seen: Any, *, seed: int | None = None, key: object = None) -> "Step | None":
        """A plan's next step: a decision, or `observe NAME`; None where the spec gave `seen` no probability.

        `seen` has a value for each observation so far, and a list for one that is repeated. `seed` and `key`
        fix the random choices of one case.
        """
        from decidsl.api.step import next_step

        if not self._policy.is_plan:
            raise error(Place("<rule>"), "this rule is no plan, so it has no next step", "use `predict`")
        return next_step(self._policy, seen, seed, key)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each box: its labels, its ends as numbers, and its decision."""
        from decidsl.api.frames import frame_of
        from decidsl.present.boxes import box_rows

        if self._policy.is_plan:
            raise error(
                Place("<rule>"), "this rule is a plan, which has steps and no boxes", "print it instead"
            )
        return frame_of(list(box_rows(self._policy)))

    def to_sql(self, dialect: str = "sqlite") -> str:
        """One `CASE` expression, which is NULL where there is no decision."""
        from decidsl.rules.sql import rule_sql

        return rule_sql(self._policy, dialect, Place("<rule>"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the rule as JSON, for `load_rule` and `decidsl apply`."""
        files.write_whole(Path(path), rule_json(self._saved).encode())

    @property
    def _saved(self) -> SavedRule:
        return SavedRule(self._policy, self._digest() if callable(self._digest) else self._digest)


def load_rule(path: str | os.PathLike[str]) -> Rule:
    """Reads a rule that was saved."""
    saved = read_rule(Path(path))
    return Rule(saved.policy, saved.certificate)
