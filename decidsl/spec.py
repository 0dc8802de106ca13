"""A spec's way from text to task to answer."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from decidsl import arguments, ceilings, files
from decidsl.arguments import Number
from decidsl.certificate import verdict
from decidsl.diagnostics import Diagnostic
from decidsl.language.compiler import Compiled, Inputs, compile_spec, parameter_values
from decidsl.language.syntax.lexer import normalised
from decidsl.language.syntax.parser import parse
from decidsl.model.answer import Answer
from decidsl.model.task import Task
from decidsl.optimize.clock import Clock
from decidsl.optimize.settings import TIME_LIMIT, Settings
from decidsl.render.text import task_text
from decidsl.solution import Solution

if TYPE_CHECKING:
    from decidsl.audit.evaluation import Evaluation
    from decidsl.optimize.named import Model
    from decidsl.render.evaluation import Score
    from decidsl.rules.rule import Rule
    from decidsl.sweep import Sweep

PathLike = str | os.PathLike[str]


class Spec:
    """A decision task with no errors in it. `load` and `loads` make one."""

    def __init__(self, name: str, text: str, inputs: Inputs) -> None:
        self._source = normalised(name, text)
        self._lines, self._inputs = parse(self._source), inputs
        self._compiled = compile_spec(self._source, self._lines, inputs)

    def __str__(self) -> str:
        return task_text(self._compiled.task)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return self._compiled.warnings

    def solve(
        self,
        *,
        randomized: bool = False,
        time_limit: float = TIME_LIMIT,
        gap: Number | None = None,
        seed: int = 0,
    ) -> Solution:
        """The best partition, or the best strategy by lot. `seed` splits the cases for `with confidence`."""
        return self._solve(arguments.settings(time_limit, gap), seed, randomized=randomized)

    def sweep(
        self,
        values: Mapping[str, str | Iterable[Number]],
        *,
        first: bool = False,
        randomized: bool = False,
        time_limit: float = TIME_LIMIT,
        gap: Number | None = None,
        seed: int = 0,
    ) -> "Sweep":
        """Solves for each combination of values. With `first`, stops at the first that has a strategy."""
        settings = arguments.settings(time_limit, gap)
        return self._sweep(values, first, settings, seed, randomized)

    def evaluate(self, rule: "Rule | PathLike", *, data: Any = None) -> "Score":
        """Scores a rule, a file or `if ... then ... else ...` on the spec's tables, or on new cases."""
        from decidsl.render.evaluation import Score

        if isinstance(rule, os.PathLike) or (isinstance(rule, str) and not re.match(r"\s*if[ (]", rule)):
            return Score(self._evaluate(Path(rule), data, Settings()))
        return Score(self._evaluate(rule, data, Settings()))

    def to_cvxpy(self, *, randomized: bool = False) -> "Model":
        """The whole problem for the first objective, in floats, with its strategy variable."""
        from decidsl.optimize.named import to_cvxpy

        return to_cvxpy(self._compile(randomized=randomized).task)

    @property
    def _files(self) -> list[Path]:
        """The data files that were read."""
        return [source for _, source in self._inputs.sheets.values() if isinstance(source, Path)]

    def _compile(self, **changes: Any) -> Compiled:
        changes = {name: value for name, value in changes.items() if getattr(self._inputs, name) is not value}
        if not changes:
            return self._compiled
        if changes.keys() == {"randomized"} and changes["randomized"]:
            return replace(self._compiled, task=replace(self._compiled.task, randomized=True))
        return compile_spec(self._source, self._lines, replace(self._inputs, **changes))

    def _solve(self, settings: Settings, seed: int, **changes: Any) -> Solution:
        task, seed = self._compile(**changes).task, arguments.seed(seed)
        if not any(limit.confidence for limit in task.limits):
            return Solution(task, _solved(task, settings), seed)
        from decidsl.confidence.promise import solve_with_confidence

        clock = Clock(settings.time_limit)

        def solve(candidate: Task) -> Answer:
            """There may be many candidates, which share the time."""
            return _solved(candidate, replace(settings, time_limit=clock.left / 3, diagnose=False))

        task, answer = solve_with_confidence(partial(self._compile, **changes), solve, seed)
        return Solution(task, answer, seed)

    def _sweep(
        self,
        values: Mapping[str, str | Iterable[Number]],
        first: bool,
        settings: Settings,
        seed: int,
        randomized: bool,
    ) -> "Sweep":
        from decidsl.sweep import run_sweep

        def solve(params: Mapping[str, Fraction]) -> Solution:
            brief = replace(settings, watcher=None, diagnose=False)
            return self._solve(brief, seed, params={**self._inputs.params, **params}, randomized=randomized)

        numbers = {
            name: parameter_values(name, own) if isinstance(own, str) else arguments.several(name, own)
            for name, own in values.items()
        }
        return run_sweep(solve, numbers, first, settings.watcher)

    def _evaluate(self, rule: "Rule | Path | str", data: Any, settings: Settings) -> "Evaluation":
        from decidsl.audit.evaluation import evaluate

        cases = Path(data) if isinstance(data, str | os.PathLike) else data
        return evaluate(
            self._compile, rule, cases, partial(_solved, settings=replace(settings, diagnose=False))
        )


def load(
    path: PathLike, params: Mapping[str, Number] | None = None, data: Mapping[str, Any] | None = None
) -> Spec:
    """Reads a .dec file. `params` sets parameters, and `data` stands frames or arrays in for files."""
    return read_spec(Path(path), Inputs(Path(path).parent, arguments.parameters(params), data or {}))


def loads(
    text: str, params: Mapping[str, Number] | None = None, data: Mapping[str, Any] | None = None
) -> Spec:
    """As `load`, from text. Files that it names are relative to the current folder."""
    return Spec("<spec>", text, Inputs(Path(), arguments.parameters(params), data or {}))


def read_spec(path: Path, inputs: Inputs) -> Spec:
    return Spec(str(path), files.read_text(path, ceilings.SPEC_BYTES), inputs)


def verify(path: PathLike, spec: Spec | PathLike | None = None) -> verdict.Verdict:
    """Checks a certificate with no solver; with `spec`, also that it is about that spec's task."""
    if spec is None:
        return verdict.verify(Path(path), None)
    own = spec if isinstance(spec, Spec) else load(spec)

    def task(seed: int | None) -> Task:
        from decidsl.confidence.split import keyed_split

        compiled = own._compile().task
        if seed is not None:
            compiled = own._compile(held_out=keyed_split(compiled.provenance, seed).held_out).task
        if seed is not None or not any(limit.confidence for limit in compiled.limits):
            return compiled
        from decidsl.confidence.promise import loosest

        return loosest(compiled)

    return verdict.verify(Path(path), cache(task))


def _solved(task: Task, settings: Settings) -> Answer:
    from decidsl.optimize.solver import solve  # cvxpy takes a second to load, and only solving needs it

    return solve(task, settings)
