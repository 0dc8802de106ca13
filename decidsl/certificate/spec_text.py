"""The spec's text inside a certificate, which a reviewer reads in place of its numbers."""

from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from decidsl.base.diagnostics import SpecError
from decidsl.base.frozen import frozen
from decidsl.certificate.numbers import Record
from decidsl.checker.fields import number
from decidsl.language.compiler import compile_spec
from decidsl.language.inputs import Inputs
from decidsl.language.loading import Loaded
from decidsl.language.syntax import tree as s
from decidsl.language.syntax.lexer import normalised
from decidsl.language.syntax.parser import parse


@frozen
class Unchecked:
    """A text that the task was not held against."""

    reason: str
    text: str = ""
    lines: Sequence[s.Node] = ()


def text_of(certificate: Record) -> str:
    lines = _part(certificate, "lines")
    return "\n".join(lines) if isinstance(lines, list) and set(map(type, lines)) == {str} else ""


def params_of(certificate: Record) -> dict[str, Fraction]:
    params = _part(certificate, "params")
    return {name: number(value) for name, value in params.items()} if isinstance(params, dict) else {}


def spec_inside(certificate: Record) -> Loaded | Unchecked:
    """Compiles the text inside the certificate. It reads no file, since a stranger could name any."""
    text = text_of(certificate)
    if not text.strip():
        return Unchecked("the certificate holds none")
    try:
        source = normalised("the spec's text", text)
        lines = parse(source)
        if files := [node.text for line in lines for node in s.within(line) if isinstance(node, s.File)]:
            return Unchecked(f"it needs the file `{files[0]}`", text, lines)
        declared = {line.name.text for line in s.of_type(lines, s.ParamLine)}
        inputs = Inputs(
            Path(), {name: value for name, value in params_of(certificate).items() if name in declared}
        )
        return Loaded(source, lines, inputs, compile_spec(source, lines, inputs))
    except SpecError as caught:
        return not_compiled(caught, text)


def not_compiled(caught: SpecError, text: str) -> Unchecked:
    first = caught.diagnostics[0]
    return Unchecked(f"it does not compile (line {first.line}: {first.message})", text)


def _part(certificate: Record, key: str) -> Any:
    spec = certificate.get("spec")
    return spec.get(key) if isinstance(spec, dict) else None
