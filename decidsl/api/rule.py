"""A strategy in use: saved, read back and applied, with no solver and no training data."""

import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from decidsl import files
from decidsl.diagnostics import Place, listed
from decidsl.rules.lookup import Lookup
from decidsl.rules.stored import SavedRule, read_rule, rule_json
from decidsl.text.lookup import rule_text


class Rule:
    """Decides new cases. `Solution.rule` and `load_rule` make one."""

    def __init__(self, lookup: Lookup, digest: str | Callable[[], str] | None = None) -> None:
        # Working out a digest takes the whole certificate, and only saving needs one.
        self._lookup, self._digest = lookup, digest

    def __reduce__(self) -> tuple[Any, ...]:
        return Rule, (self._lookup, self._saved.certificate)

    def __str__(self) -> str:
        return rule_text(self._lookup)

    def __repr__(self) -> str:
        names = listed([axis.name for axis in self._lookup.observations])
        return f"<rule that decides {listed(self._lookup.decisions, joint='or')} from {names}>"

    def predict(self, rows: Any, *, seed: int = 0, key: str | None = None, typed: bool = False) -> Any:
        """Each row's decision, or a null where it has none. `seed` and the column `key` fix the lots.

        A pandas or polars frame gives that library's Series, and any other table a list. With `typed`,
        numeric labels come back as numbers.
        """
        from decidsl.data.frames import frame_sheet
        from decidsl.rules.rows import by_position, decide
        from decidsl.rules.series import series_like

        columns = [axis.column for axis in self._lookup.observations]
        sheet = frame_sheet("rows", rows, columns if key in (None, *columns) else [*columns, str(key)])
        decided = decide(self._lookup, sheet, seed, key)
        if decided.by_position:
            hint = "pass `key=` to the rule's own `predict`, naming a column that identifies each case"
            warnings.warn(f"{by_position(decided)}: {hint}", stacklevel=2)
        return series_like(rows, decided, self._lookup.decisions, typed=typed)

    def to_sql(self, dialect: str = "sqlite") -> str:
        """One `CASE` expression, which is NULL where there is no decision."""
        from decidsl.rules.sql import rule_sql

        return rule_sql(self._lookup, dialect, Place("<rule>"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the rule as JSON, for `load_rule` and `decidsl apply`."""
        files.write_whole(Path(path), rule_json(self._saved).encode())

    @property
    def _saved(self) -> SavedRule:
        return SavedRule(self._lookup, self._digest() if callable(self._digest) else self._digest)


def load_rule(path: str | os.PathLike[str]) -> Rule:
    """Reads a rule that was saved."""
    saved = read_rule(Path(path))
    return Rule(saved.lookup, saved.certificate)
