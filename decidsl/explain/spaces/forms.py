"""A strategy in the user's own form, which is its own explanation."""

from decidsl.explain.evidence import Evidence
from decidsl.explain.rules import FittedRule
from decidsl.explain.spaces.base import Space
from decidsl.model.answer import Answer
from decidsl.model.spaces import Form


class FormSpace(Space):
    def __init__(self, form: Form, within: Space) -> None:
        self._form = form
        self.restrictions = (form, *within.restrictions)

    def rule(self, evidence: Evidence, answer: Answer) -> FittedRule | None:
        return FittedRule(self._form)
