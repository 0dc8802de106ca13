"""What `Spec.solve` returns."""

import itertools
import math
import os
from collections.abc import Callable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

from decidsl.api import pipeline
from decidsl.api.rule import Rule
from decidsl.base import ceilings, files
from decidsl.base.clock import Clock
from decidsl.base.diagnostics import Place, error
from decidsl.explain.reasons import Explanation, explain
from decidsl.explain.suggestions import advice
from decidsl.language.loading import Loaded
from decidsl.model.answer import Answer, Status
from decidsl.model.boxes import as_shown
from decidsl.model.expression import value_of
from decidsl.model.membership import on_sets
from decidsl.model.strategy import Strategy
from decidsl.model.task import Task
from decidsl.present.data import solution_data
from decidsl.present.plan_data import plan_records
from decidsl.present.sentences.answer import headline
from decidsl.present.sentences.promise import promise_sentences
from decidsl.present.text import solution_text
from decidsl.rules.policies import policy_of
from decidsl.solve.settings import TIME_LIMIT, Settings

Observation = str | tuple[str, ...]  # a label, or one for each axis if there are several


class Certificate:
    """A task, a strategy and the proof of how good it is, which `decidsl verify` checks."""

    def __init__(self, record: dict[str, Any]) -> None:
        self._record = record

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the file whole, or not at all."""
        from decidsl.certificate.layout import certificate_json

        content = certificate_json(self._record)
        ceilings.CERTIFICATE_BYTES.check(len(content), Place(str(path)))  # or `verify` would refuse it
        files.write_whole(Path(path), content)


class Solution:
    """A task's answer. Numbers are exact, and None where they do not exist."""

    def __init__(
        self,
        task: Task,
        answer: Answer,
        seed: int,
        time_limit: float = TIME_LIMIT,
        spare: float = math.inf,
    ) -> None:
        """`spare` is the part of the time limit that solving has left."""
        self._spare = spare
        self._solved = (task, answer)
        self._seed = seed
        self._time_limit = time_limit
        self._task, self._answer = as_shown(task, answer)

    def __reduce__(self) -> tuple[Any, ...]:
        return Solution, (*self._solved, self._seed)  # without the caches, which pickling the rule would fill

    def __str__(self) -> str:
        return solution_text(self._task, self._answer, self._explanation)

    def __repr__(self) -> str:
        return f"<{headline(self._task, self._answer)}>"

    def _repr_html_(self) -> str:
        from decidsl.present.report import notebook_view

        return notebook_view(self._task, self._answer, self._explanation)

    @property
    def status(self) -> Status:
        return self._answer.status

    @property
    def objective(self) -> Fraction | None:
        """The first objective's value for the strategy."""
        rates = self._answer.rates
        return None if rates is None else value_of(self._task.objectives[0].quantity.expression, rates)

    @property
    def bound(self) -> Fraction | None:
        """No allowed strategy does better than this."""
        bound = self._answer.proofs[0].bound if self._answer.proofs else None
        return None if bound is None else self._task.objectives[0].sign * bound

    @property
    def partition(self) -> dict[str, list[Observation]]:
        """The observations that each decision is given for certain. `lots` has the others."""
        partition: dict[str, list[Observation]] = {label: [] for label in self._on_sets[0].decisions.labels}
        members = list(partition.values())
        for observation, choice in self._choices():
            if choice < len(members):
                members[choice].append(observation)
        return partition

    @property
    def lots(self) -> dict[Observation, dict[str, Fraction]]:
        """The chance of each decision, for the observations that are decided at random."""
        task, strategy = self._on_sets
        labels = task.decisions.labels
        lot = strategy.lot
        return {
            observation: {label: chance for label, chance in zip(labels, lot(choice), strict=True) if chance}
            for observation, choice in self._choices()
            if choice >= len(labels)
        }

    @property
    def plan(self) -> list[dict[str, Any]] | None:
        """Each point that a plan can reach, with what was `seen`, the `batches` used and what to `do`."""
        return plan_records(self._task, self._explanation)

    @cached_property
    def rule(self) -> Rule:
        """The strategy on its own, to save and to apply to new cases."""
        return Rule(policy_of(self._task, self._answer.plan or self._strategy), self._digest)

    def working(self) -> str:
        """The answer as a course would work it, which `decidsl solve --working` adds."""
        from decidsl.present.working import working_text

        return working_text(self._task, self._answer)

    def certificate(self) -> Certificate:
        """The proof of this answer, which `verify` checks."""
        if not self._answer.proofs:
            raise error(
                self._task.objectives[0].quantity.span,
                "there is no certificate, since the confidence was not reached",
            )
        return Certificate(self._certificate)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Writes one self-contained HTML page for a reviewer."""
        from decidsl.present.report import report_page

        digest = self._digest() if self._answer.proofs else None
        files.write_whole(
            Path(path), report_page(self._task, self._answer, self._explanation, digest).encode()
        )

    def plot(self, ax: Any = None) -> Any:
        """Draws the report's first picture on these matplotlib axes, or on new ones, and returns them."""
        from decidsl.present.plots.gallery import pictures

        if not (found := pictures(self._task, self._answer, self._explanation)):
            raise error(
                self._task.objectives[0].quantity.span, "this answer has no picture", "print it instead"
            )
        return found[0].drawn_on(ax)

    def to_dict(self) -> dict[str, Any]:
        """What `decidsl solve --json` prints."""
        return solution_data(self._task, self._answer, self._explanation)

    @cached_property
    def _certificate(self) -> dict[str, Any]:
        from decidsl.certificate.writer import certificate_of  # the checker is slow to load

        statements = list(promise_sentences(self._task, self._answer.promise))
        return certificate_of(*self._solved, self._seed, statements)

    def _digest(self) -> str:
        from decidsl.checker.fields import digest

        return digest(self._certificate)

    @cached_property
    def _explanation(self) -> Explanation:
        reasons = explain(self._task, self._answer)
        found = advice(self._task, self._answer, reasons, self._time_limit, pipeline.solve_task, self._spare)
        return replace(reasons, advice=found)

    @property
    def _strategy(self) -> Strategy:
        if self._answer.plan:
            hint = "`plan` lists its steps, and `rule.next` gives one"
            raise error(self._answer.plan.plans.span, "a plan is not a partition of the observations", hint)
        if self._answer.strategy is None:
            raise error(
                self._task.objectives[0].quantity.span, f"there is no strategy: the status is {self.status}"
            )
        return self._answer.strategy

    @cached_property
    def _on_sets(self) -> tuple[Task, Strategy]:
        return on_sets(self._task, self._strategy)

    def _choices(self) -> "zip[tuple[Observation, int]]":
        if cells := self._task.order.cells:
            declared = (tuple(axis.labels) for axis in self._task.order.observations)
            columns = (
                map(labels.__getitem__, at.tolist()) for labels, at in zip(declared, cells, strict=True)
            )
            return zip(zip(*columns, strict=True), self._strategy.choice.tolist(), strict=True)
        task, strategy = self._on_sets
        axes = [axis.labels for axis in task.observations]
        return zip(
            axes[0] if len(axes) == 1 else itertools.product(*axes),
            strategy.choice.tolist(),
            strict=True,
        )


def solution_of(spec: Loaded, settings: Settings, seed: int) -> Solution:
    clock = Clock(settings.time_limit)
    task, answer = pipeline.solve(spec, settings, seed)
    return Solution(task, answer, seed, settings.time_limit, clock.left)


def write_files(
    solution: Solution,
    certificate: Path | None,
    save: Path | None,
    report: Path | None,
    warn: Callable[[str], None],
) -> None:
    """Writes the files that were asked for, and warns of each that this answer does not have."""
    if certificate and solution._answer.proofs:
        solution.certificate().save(certificate)
    elif certificate:
        warn(f"{certificate} was not written: there is nothing to prove")
    if save and solution.objective is not None:
        solution.rule.save(save)
    elif save:
        warn(f"{save} was not written: there is no rule")
    if report:
        solution.save_report(report)
