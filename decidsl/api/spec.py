"""A spec as Python users see it."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from decidsl.api import arguments, pipeline
from decidsl.api.arguments import Number
from decidsl.api.rule import Rule
from decidsl.api.solution import Solution, solution_of
from decidsl.base.diagnostics import Diagnostic
from decidsl.language import loading
from decidsl.language.compiler import Inputs
from decidsl.language.loading import Loaded
from decidsl.present.sentences.ranges import export_note
from decidsl.present.text import task_text
from decidsl.solve.settings import HINDSIGHT_TIME, TIME_LIMIT, Settings

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from decidsl.api.score import Score
    from decidsl.api.sweep import Sweep
    from decidsl.api.validation import Validation
    from decidsl.solve.whole import Model

PathLike = str | os.PathLike[str]


class Spec:
    """A decision task with no errors in it. `load` and `loads` make one."""

    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded

    def __str__(self) -> str:
        return task_text(self._loaded.task)

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return self._loaded.compiled.warnings

    def solve(
        self,
        *,
        randomized: bool = False,
        time_limit: float = TIME_LIMIT,
        gap: Number | None = None,
        seed: int = 0,
    ) -> Solution:
        """The best partition, or the best randomized strategy. `seed` splits the cases for `with
        confidence`."""
        settings = arguments.settings(time_limit, gap)
        seed = arguments.seed(seed)
        return solution_of(self._asked(randomized), settings, seed)

    def sweep(
        self,
        values: Mapping[str, str | Iterable[Number]],
        *,
        first: bool = False,
        randomized: bool = False,
        time_limit: float = TIME_LIMIT,
        gap: Number | None = None,
        seed: int = 0,
        executor: "Executor | None" = None,
    ) -> "Sweep":
        """Solves for each combination of values. With `first`, stops at the first that has a strategy."""
        from decidsl.api.studies import sweep
        from decidsl.api.sweep import Sweep

        settings = arguments.settings(time_limit, gap)
        seed = arguments.seed(seed)
        points = sweep(self._asked(randomized), arguments.swept(values), first, settings, seed, executor)
        if fault := next((point.fault for point in points if point.fault), None):
            warnings.warn(f"some points of the sweep have the status `error`:\n{fault}", stacklevel=2)
        return Sweep(points)

    def validate(
        self,
        folds: int | None = None,
        *,
        bootstrap: int | None = None,
        group: str | None = None,
        randomized: bool = False,
        time_limit: float = TIME_LIMIT,
        gap: Number | None = None,
        seed: int = 0,
        executor: "Executor | None" = None,
    ) -> "Validation":
        """Solves on part of the cases and scores on the rest, in 10 folds unless told otherwise."""
        from decidsl.api.studies import validate
        from decidsl.api.validation import Validation
        from decidsl.studies.validating import design_of

        design = design_of(folds, bootstrap, group, arguments.seed(seed))
        return Validation(
            validate(self._asked(randomized), design, arguments.settings(time_limit, gap), executor)
        )

    def evaluate(
        self, rule: Rule | PathLike, *, data: Any = None, confidence: Number | None = None
    ) -> "Score":
        """Scores a rule, a file or `if ... then ... else ...` on the spec's tables, or on new cases."""
        from decidsl.api.score import Score

        written = isinstance(rule, str) and re.match(r"\s*((subject\s+to\s+)?\w+\s*=\s*)?if[\s(]", rule)
        given: Any = rule._policy if isinstance(rule, Rule) else str(rule) if written else Path(rule)
        cases = Path(data) if isinstance(data, str | os.PathLike) else data
        scored = partial(
            pipeline.evaluate, self._loaded, given, cases, confidence=arguments.confidence(confidence)
        )
        if cases is None:
            return Score(scored(Settings()))
        return Score(scored(Settings(HINDSIGHT_TIME)), partial(scored, Settings()))

    def to_cvxpy(self, *, randomized: bool = False) -> "Model":
        """The whole problem for the first objective, in floats, with its strategy variable."""
        from decidsl.solve.whole import to_cvxpy

        task = pipeline.exported(self._asked(randomized))
        if task.ranged:
            warnings.warn(f"this model {export_note(task)}", stacklevel=2)
        return to_cvxpy(task)

    def _asked(self, randomized: bool) -> Loaded:
        return loading.with_lots(self._loaded) if randomized else self._loaded


def load(
    path: PathLike, params: Mapping[str, Number] | None = None, data: Mapping[Any, Any] | None = None
) -> Spec:
    """Reads a .dec file. `params` sets parameters, and `data` stands frames or arrays in for files."""
    return Spec(loading.read(Path(path), Inputs(Path(path).parent, arguments.parameters(params), data or {})))


def loads(
    text: str, params: Mapping[str, Number] | None = None, data: Mapping[Any, Any] | None = None
) -> Spec:
    """As `load`, from text. Files that it names are relative to the current folder."""
    return Spec(loading.load("<spec>", text, Inputs(Path(), arguments.parameters(params), data or {})))
