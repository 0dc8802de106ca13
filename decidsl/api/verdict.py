"""The verdict on a certificate."""

from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from decidsl.api import pipeline
from decidsl.api.rule import Rule
from decidsl.api.spec import PathLike, Spec, load
from decidsl.base import numerals
from decidsl.certificate.verification import Verification
from decidsl.checker.fields import Rejected
from decidsl.present.sentences.verdict import verdict_text
from decidsl.rules.stored import read_rule


@dataclass(frozen=True)
class Verdict:
    """If `valid`, the strategy reaches `objective` and none beats `bound`; None where there is none."""

    valid: bool
    objective: Fraction | None = None
    bound: Fraction | None = None
    _text: str = field(default="", repr=False)

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        return self._text

    def to_dict(self) -> dict[str, Any]:
        """What `decidsl verify --json` prints."""
        quantities = {"objective": self.objective, "bound": self.bound} if self.valid else {}
        floats = {key: numerals.float_or_none(value) for key, value in quantities.items()}
        return {"valid": self.valid, **floats, "explanation": self._text}


def verify(
    path: PathLike,
    spec: Spec | PathLike | None = None,
    rule: Rule | PathLike | None = None,
    *,
    full: bool = False,
) -> Verdict:
    """Checks a certificate with no solver; also that it is about `spec`, and that `rule` is its strategy.

    With `full`, the verdict's text has the whole task, with nothing cut.
    """
    opened = spec if spec is None or isinstance(spec, Spec) else load(spec)
    saved = None if rule is None else rule._saved if isinstance(rule, Rule) else read_rule(Path(rule))
    return verdict_of(pipeline.verify(Path(path), opened._loaded if opened else None, saved), full=full)


def verdict_of(verification: Verification | Rejected, *, full: bool = False) -> Verdict:
    if isinstance(verification, Rejected):
        return Verdict(False, _text=verdict_text(verification))
    claim = verification.checked.claims[0]
    return Verdict(True, claim.value, claim.bound, verdict_text(verification, full=full))
