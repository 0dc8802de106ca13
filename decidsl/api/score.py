"""What `Spec.evaluate` returns."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

from decidsl.present.evaluation import evaluation_data, evaluation_text
from decidsl.present.sentences.evaluation import evaluation_headline
from decidsl.rules.score.evaluation import Evaluation


class Score:
    """An evaluation as Python users see it. Numbers are exact; `optimum` is None if no strategy was found."""

    def __init__(self, evaluation: Evaluation, in_full: Callable[[], Evaluation] | None = None) -> None:
        """`in_full` searches for longer, where the text has not waited for the optimum."""
        self._evaluation = evaluation
        self._in_full = in_full
        self.objective = evaluation.objective
        self.kept = evaluation.kept
        self.warnings = evaluation.warnings

    @property
    def optimum(self) -> Fraction | None:
        return self._searched().optimum

    def __str__(self) -> str:
        return evaluation_text(self._evaluation)

    def __repr__(self) -> str:
        return f"<{evaluation_headline(self._evaluation)}>"

    def to_dict(self) -> dict[str, Any]:
        """What `decidsl evaluate --json` prints."""
        return evaluation_data(self._searched())

    def _searched(self) -> Evaluation:
        if self._in_full and self._evaluation.best.status in ("feasible", "unknown"):
            self._evaluation = self._in_full()
            self._in_full = None
        return self._evaluation
