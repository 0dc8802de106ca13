"""A rule as it is given for scoring."""

from pathlib import Path

from decidsl.base.diagnostics import Place
from decidsl.model.policy import Policy

GivenRule = Policy | Path | str  # saved, in a file, or written out


def place_of_rule(rule: GivenRule) -> Place:
    return Place(str(rule) if isinstance(rule, Path) else "<rule>")
