"""Works out what a spec's names stand for: its parameters, axes and value tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from decidsl.base.diagnostics import Faults, Place, Source, did_you_mean, error, listed
from decidsl.language.inputs import Inputs
from decidsl.language.lower.axes import declared_axis
from decidsl.language.lower.decision_sets import with_sets
from decidsl.language.lower.formulas import formula_table
from decidsl.language.lower.merging import merged
from decidsl.language.lower.parts import value_table
from decidsl.language.lower.sources import Sources, axes_in, with_spellings
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Names, computed_in_order, in_order_of_use
from decidsl.language.resolve.resolver import Resolved
from decidsl.language.resolve.scope import like_states
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis


def declare(spec: Resolved, inputs: Inputs, *, is_cut: bool = False) -> tuple[Evaluator, Sources]:
    """An evaluator with the complete axes and every parameter and table; and the data that were read.

    `is_cut` says that some observation is continuous.
    """
    faults = Faults()
    data_lines = [line for line in spec.lines if isinstance(line, s.DataLine)]
    _check_inputs(spec.source, spec.names, data_lines, inputs, faults)
    faults.stop_if_any()
    constants = Evaluator(Names(spec.names.defined, spec.names.used), {})
    for line in s.of_type(in_order_of_use(spec.names.defined), s.ParamLine):
        with faults.gather(line.span):
            constants.values[line.name.text] = inputs.params.get(line.name.text, constants.number(line.value))
        faults.stop_if_any()  # later ones may use this one
    axis_lines = spec.names.axis_lines
    declared: dict[str, Axis] = {}
    for axis_line in axis_lines:
        with faults.gather(axis_line.span):
            declared[axis_line.name.text] = declared_axis(axis_line, constants)
    faults.stop_if_any()

    declared = {name: with_spellings(axis, declared, spec.lines) for name, axis in declared.items()}
    sources = Sources(inputs, constants, _with_decisions(declared, axis_lines), spec.lines)
    with_data = [line for line in data_lines if not _has_formula(line)]
    names = replace(constants.names, axes=_completed(axis_lines, declared, with_data, sources))
    more = (inputs.rule_edges or {}).get(names.axes[-1].name, ())
    names = with_sets(names, spec.lines, constants, more=more, is_cut=is_cut, by_case=inputs.by_case)
    # Merging evaluates the events of these lines, which may use tables, so it then waits for those.
    has_events = any(isinstance(line, s.NeverLine | s.FormLine) for line in spec.lines)
    in_cells = None if has_events else merged(spec, Evaluator(names, constants.values), sources)
    for table in s.of_type(data_lines, s.TableLine):
        if not table.head.is_distribution and not _has_formula(table):
            with faults.gather(table.span):
                constants.values[table.head.name.text] = value_table(table, names, sources)
    faults.stop_if_any()
    for table in s.of_type(computed_in_order(spec.names.defined), s.TableLine):
        with faults.gather(table.span):
            constants.values[table.head.name.text] = formula_table(table, Evaluator(names, constants.values))
        faults.stop_if_any()  # later ones may use this one
    if in_cells is None:
        spec = spec.with_labels(names)
        in_cells = merged(spec, Evaluator(names, constants.values, rounded={}), sources)
    return Evaluator(in_cells, constants.values), sources


def _has_formula(line: s.DataLine) -> bool:
    return isinstance(line, s.TableLine) and isinstance(line.body, s.Formula)


def _with_decisions(axes: dict[str, Axis], lines: Sequence[s.AxisLine]) -> dict[str, Axis]:
    states = next(axis for axis in axes.values() if axis.kind == "states")
    return axes if lines[-1].kind == "decisions" else axes | {"d": like_states(states)}


def _completed(
    axis_lines: Sequence[s.AxisLine],
    declared: Mapping[str, Axis],
    data_lines: Sequence[s.DataLine],
    sources: Sources,
) -> tuple[Axis, ...]:
    faults = Faults()
    axes = dict(declared)
    for line in axis_lines:
        if not (axis := declared[line.name.text]).labels and not line.sets:
            with faults.gather(line.span):
                users = [user for user in data_lines if axis in axes_in(user.head, declared)]
                axes[axis.name] = sources.complete(line, users)
    faults.stop_if_any()
    return tuple(_with_decisions(axes, axis_lines).values())


def _check_inputs(
    source: Source, names: Names, lines: Sequence[s.DataLine], inputs: Inputs, faults: Faults
) -> None:
    params = [name for name, line in names.defined.items() if isinstance(line, s.ParamLine)]
    bodies = [line.file if isinstance(line, s.SamplesLine) else line.body for line in lines]
    named = [body for body in bodies if isinstance(body, s.File)]
    files = list(dict.fromkeys(file.text for file in named))
    sheets = {file.key for file in named if file.sheet is not None}
    for file in named:
        others = {other.key for other in named if other.text == file.text} - {file.key, *inputs.data.keys()}
        if file.text in inputs.data and file.sheet is not None and file.key not in inputs.data and others:
            message = f"one frame cannot stand for several sheets of `{file.text}`"
            faults.add(error(file.span, message, f"give each under a key such as `{file.key!r}`"))
    for given, known, kind in (inputs.params, params, "parameter"), (inputs.data, files, "file"):
        for name in (name for name in given if name not in sheets):
            if name not in known:
                it_has = f"it has {listed([f'`{other}`' for other in known])}" if known else "it has none"
                hint = did_you_mean(str(name), known) or it_has
                faults.add(error(Place(source.name), f"the spec has no {kind} `{name}`", hint))
