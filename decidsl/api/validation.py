"""What `Spec.validate` returns."""

from typing import Any

from decidsl.present.sentences.validation import validation_headline
from decidsl.present.validation import validation_data, validation_text
from decidsl.studies.validation.report import Report


class Validation:
    """A spec's quantities on held-out cases. `objective` is exact; `kept` is whether all limits hold."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self.objective = report.objectives[0].held_out.value
        self.kept = report.kept

    def __str__(self) -> str:
        return validation_text(self._report)

    def __repr__(self) -> str:
        return f"<{validation_headline(self._report)}>"

    def to_dict(self) -> dict[str, Any]:
        """What `decidsl validate --json` prints."""
        return validation_data(self._report)
