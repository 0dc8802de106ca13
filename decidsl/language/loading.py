"""A spec from its text to its task, and the same spec with other inputs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from decidsl.base import ceilings, files
from decidsl.base.collector import seldom_collecting
from decidsl.base.diagnostics import Source
from decidsl.base.frozen import frozen
from decidsl.language import compiler
from decidsl.language.compiler import Compiled, compile_spec
from decidsl.language.inputs import Inputs
from decidsl.language.syntax.lexer import normalised
from decidsl.language.syntax.parser import parse
from decidsl.language.syntax.tree import Node
from decidsl.model.rationals import Integers
from decidsl.model.task import Task


@frozen(eq=False)
class Loaded:
    """A spec with no errors in it."""

    source: Source
    lines: Sequence[Node]
    inputs: Inputs
    compiled: Compiled

    @property
    def task(self) -> Task:
        return self.compiled.task

    @property
    def files(self) -> list[Path]:
        """The data files that were read."""
        return [source for _, source in self.inputs.sheets.values() if isinstance(source, Path)]


def read(path: Path, inputs: Inputs) -> Loaded:
    return load(str(path), files.read_text(path, ceilings.SPEC_BYTES), inputs)


@seldom_collecting()
def load(name: str, text: str, inputs: Inputs) -> Loaded:
    source = normalised(name, text)
    lines = parse(source)
    return Loaded(source, lines, inputs, compile_spec(source, lines, inputs))


def with_inputs(spec: Loaded, inputs: Inputs) -> Loaded:
    return replace(spec, inputs=inputs, compiled=compile_spec(spec.source, spec.lines, inputs))


def with_lots(spec: Loaded) -> Loaded:
    compiled = compiler.with_lots(spec.compiled)
    return replace(spec, inputs=replace(spec.inputs, randomized=True), compiled=compiled)


def without_cases(spec: Loaded, held_out: Mapping[int, Integers]) -> Loaded:
    return with_inputs(spec, replace(spec.inputs, held_out=held_out))
