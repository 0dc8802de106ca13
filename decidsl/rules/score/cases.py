"""Compiles a spec for new cases, so that a rule is never scored on bins that it cuts through."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from decidsl.base.diagnostics import SpecError
from decidsl.language.compiler import Compiled, Inputs
from decidsl.language.syntax.tree import SamplesLine, TableLine, Text
from decidsl.model.spaces import CutAxis, Form, OfCuts


def on_new_cases(compile: Callable[[Inputs], Compiled], inputs: Inputs, cases: object) -> Compiled:
    """The spec with its tables counted from these cases. It can still be compiled on its own cases."""
    return replace(_recounted(compile, inputs, cases), on_own_cases=partial(compile, inputs))


def _recounted(compile: Callable[[Inputs], Compiled], inputs: Inputs, cases: object) -> Compiled:
    """Compiles for the new cases. An axis keeps `least` only if each bin still has just one value."""
    compiled = compile(replace(inputs, new_cases=cases))
    task, names = compiled.task, compiled.names
    if all(axis.least is None for axis in names.axes):
        return compiled
    # New values fall between the edges of `bins distinct`, so the new cases give the edges if they can.
    # They cannot if a goal names an old edge, or if setting `data` might drop a frame given for a table.
    lines = compiled.lines
    if not any(isinstance(line.body, Text) for line in lines if isinstance(line, TableLine)):
        files = [line.file.key for line in lines if isinstance(line, SamplesLine)]
        with suppress(SpecError):
            # Labels stay, or a limit would lose the groups that the batch lacks.
            known = {axis.name: axis for axis in names.axes if axis.name in task.provenance.inferred}
            anew = compile(
                replace(inputs, new_cases=cases, data=dict.fromkeys(files, cases), known_axes=known)
            )
            pairs = zip(anew.names.axes, names.axes, strict=True)
            is_censored = any(new.least is None and old.least is not None for new, old in pairs)
            if not is_censored:
                return anew
    plain = {axis: replace(axis, least=None) for axis in names.axes}

    def without_values(axes: Sequence[CutAxis]) -> tuple[CutAxis, ...]:
        return tuple(replace(cut, axis=plain.get(cut.axis, cut.axis)) for cut in axes)

    if isinstance(shape := task.shape, OfCuts):
        shape = replace(shape, axes=without_values(shape.axes))
    if isinstance(shape, Form):
        shape = replace(shape, others=without_values(shape.others))
    observations = tuple(plain.get(axis, axis) for axis in task.observations)
    order = replace(task.order, observations=tuple(plain.get(axis, axis) for axis in task.order.observations))
    return replace(
        compiled,
        task=replace(task, observations=observations, order=order, shape=shape),
        names=replace(names, axes=tuple(plain.values())),
    )
