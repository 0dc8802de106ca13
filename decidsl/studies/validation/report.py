"""What a validation finds."""

from fractions import Fraction

from decidsl.base.frozen import frozen
from decidsl.model.answer import Status
from decidsl.model.policy import Policy
from decidsl.model.task import Task
from decidsl.studies.validation.cutoffs import CutOff
from decidsl.studies.validation.intervals import Interval
from decidsl.studies.validation.scoring import Scored


@frozen
class Design:
    bootstrap: bool
    count: int | None  # of folds or resamples; None for the usual number of folds
    group: str | None
    seed: int


@frozen(eq=False)
class Fit:
    """The rule that some of the cases give. `fault` is why they do not make a task at all."""

    status: Status | None
    rule: Policy | None = None
    fault: str | None = None


@frozen(eq=False)
class Estimate:
    held_out: Scored
    interval: Interval | None
    fitted: Scored | None  # None if all the cases give no rule
    broken: int = 0  # for a limit: in how many fits it broke on their own held-out cases,
    judged: int = 0  # and in how many those cases could tell


@frozen(eq=False)
class Report:
    task: Task
    design: Design
    count: int  # of folds or resamples; the bootstrap may have one fit more
    cases: int
    groups: int | None
    undecided: Fraction  # in the bootstrap, a case may be so in only some of its trials
    whole: Fit
    fits: tuple[Fit, ...]
    objectives: tuple[Estimate, ...]
    limits: tuple[Estimate, ...]
    reports: tuple[Estimate, ...]
    cutoffs: tuple[CutOff, ...]

    @property
    def kept(self) -> bool:
        return all(limit.held_out.kept for limit in self.limits)
