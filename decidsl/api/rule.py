"""A strategy in use: saved, read back and applied, with no solver and no training data."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from decidsl import files
from decidsl.diagnostics import listed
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

    def predict(self, rows: Any, *, seed: int = 0) -> Any:
        """Each row's decision, or a null where it has none. `seed` fixes the lots.

        A pandas or polars frame gives that library's Series, and any other table a list.
        """
        from decidsl.data.frames import frame_sheet, is_polars
        from decidsl.rules.rows import DECISION, decide

        sheet = frame_sheet("rows", rows, [axis.column for axis in self._lookup.observations])
        decisions = decide(self._lookup, sheet, seed).labels(list(self._lookup.decisions))
        if is_polars(rows, "DataFrame", "LazyFrame", "Series"):
            import polars

            return polars.Series(DECISION, decisions)
        if hasattr(rows, "iloc"):
            return decisions.to_pandas().set_axis(rows.index).rename(DECISION)
        return decisions.to_pylist()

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
