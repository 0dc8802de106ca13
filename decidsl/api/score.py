"""What `Spec.evaluate` returns."""

from typing import Any

from decidsl.audit.evaluation import Evaluation
from decidsl.render.evaluation import evaluation_data, evaluation_text
from decidsl.text.evaluation import evaluation_headline


class Score:
    """An evaluation as Python users see it. Figures are exact; `optimum` is None if no strategy was found."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self.objective, self.optimum, self.kept = evaluation.objective, evaluation.optimum, evaluation.kept
        self.warnings = evaluation.warnings

    def __str__(self) -> str:
        return evaluation_text(self._evaluation)

    def __repr__(self) -> str:
        return f"<{evaluation_headline(self._evaluation)}>"

    def to_dict(self) -> dict[str, Any]:
        """What `decidsl evaluate --json` prints."""
        return evaluation_data(self._evaluation)
