"""The parameters, axes and value tables of a spec: all that its names stand for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from decidsl import ceilings
from decidsl.diagnostics import Faults, Place, Source, Span, did_you_mean, error, listed
from decidsl.language.inputs import Inputs
from decidsl.language.lower.axes import declared_axis
from decidsl.language.lower.names import Names, definitions, in_order_of_use, noun
from decidsl.language.lower.parts import value_table
from decidsl.language.lower.sources import DataLine, Sources, axes_in
from decidsl.language.lower.values import Evaluator
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis, size

Line = TypeVar("Line", bound=s.Node)
_RANKS = {"states": 0, "interventions": 0, "observations": 1, "decisions": 2}


def of_type(lines: Sequence[s.Node], kind: type[Line]) -> list[Line]:
    return [line for line in lines if isinstance(line, kind)]


def declare(source: Source, lines: Sequence[s.Node], inputs: Inputs) -> tuple[Names, Sources]:
    faults = Faults()
    names = Names(definitions(lines, faults), {}, set())
    _check_axis_lines(source, of_type(lines, s.AxisLine), names, faults)
    data_lines = [line for line in lines if isinstance(line, DataLine)]
    _check_inputs(source, names, data_lines, inputs, faults)
    faults.stop_if_any()

    evaluator = Evaluator(names)
    for line in of_type(in_order_of_use(names.defined), s.ParamLine):
        with faults.gather(line.span):
            names.params[line.name.text] = inputs.params.get(line.name.text, evaluator.number(line.value))
        faults.stop_if_any()  # later ones may use this one
    axis_lines = sorted(of_type(lines, s.AxisLine), key=lambda line: _RANKS[line.kind])
    declared: dict[str, Axis] = {}
    for axis_line in axis_lines:
        with faults.gather(axis_line.span):
            declared[axis_line.name.text] = declared_axis(axis_line, evaluator)
    faults.stop_if_any()

    if axis_lines[-1].kind != "decisions":
        declared["d"] = _like_states(declared[_states(axis_lines).name.text])
    for data_line in data_lines:
        with faults.gather(data_line.span):
            _check_head(data_line, replace(names, axes=tuple(declared.values())))
    faults.stop_if_any()
    sources = Sources(inputs, names, declared)
    names = replace(names, axes=_completed(axis_lines, declared, data_lines, sources))
    for table in of_type(lines, s.TableLine):
        if table.head.name.text != "p":
            with faults.gather(table.span):
                names.tables[table.head.name.text] = value_table(table, names, sources)
    faults.stop_if_any()
    return names, sources


def _states(lines: Sequence[s.AxisLine]) -> s.AxisLine:
    return next(line for line in lines if line.kind == "states")


def _like_states(states: Axis) -> Axis:
    return replace(states, name="d", kind="decisions", column="d")


def _completed(
    lines: Sequence[s.AxisLine],
    declared: Mapping[str, Axis],
    data_lines: Sequence[DataLine],
    sources: Sources,
) -> tuple[Axis, ...]:
    faults, axes = Faults(), dict(declared)
    for line in lines:
        if not (axis := declared[line.name.text]).labels:
            with faults.gather(line.span):
                users = [user for user in data_lines if axis in axes_in(user.head, declared)]
                axes[axis.name] = sources.complete(line, users)
    faults.stop_if_any()
    if lines[-1].kind != "decisions":
        axes["d"] = _like_states(axes[_states(lines).name.text])
    observations = [line for line in lines if line.kind == "observations"]
    ceilings.POINTS.check(size([axes[line.name.text] for line in observations]), observations[-1].span)
    return tuple(axes.values())


def _check_axis_lines(source: Source, lines: Sequence[s.AxisLine], names: Names, faults: Faults) -> None:
    kinds = {kind: [line for line in lines if line.kind == kind] for kind in _RANKS}
    for kind, example in ("states", "states: healthy, sick"), ("observations", "observations: low, high"):
        if not kinds[kind]:
            faults.add(
                error(Span(source, 0, 0), f"the spec has no `{kind}`", f"add a line such as `{example}`")
            )
    if lines:
        ceilings.AXES.check(len(lines) + (not kinds["decisions"]), lines[-1].span)
    for line in kinds["decisions"][1:]:
        faults.add(error(line.span, "a task has one `decisions` axis", "list every decision on one line"))
    if not kinds["decisions"] and len(kinds["states"]) > 1:
        message = "with several states axes, the decisions must be listed"
        faults.add(error(kinds["states"][1].span, message, "add a line such as `decisions: accept, reject`"))
    elif not kinds["decisions"] and (taken := names.defined.get("d")):
        hint = "rename it, or give the decisions another name with `decisions NAME: ...`"
        faults.add(
            error(taken.span, f"`d` is the name of the decisions, so it cannot be {noun(taken)}", hint)
        )


def _check_inputs(
    source: Source, names: Names, lines: Sequence[DataLine], inputs: Inputs, faults: Faults
) -> None:
    params = [name for name, line in names.defined.items() if isinstance(line, s.ParamLine)]
    bodies = [line.file if isinstance(line, s.SamplesLine) else line.body for line in lines]
    files = list(dict.fromkeys(body.text for body in bodies if isinstance(body, s.Text)))
    for given, known, kind in (inputs.params, params, "parameter"), (inputs.data, files, "file"):
        for name in given:
            if name not in known:
                others = f"it has {listed([f'`{other}`' for other in known])}" if known else "it has none"
                hint = did_you_mean(str(name), known) or others
                faults.add(error(Place(source.name), f"the spec has no {kind} `{name}`", hint))


def _check_head(line: DataLine, names: Names) -> None:
    """What must be right before the statement's data can be read."""
    head = line.head
    names.distinct_axes(head.axes)
    if head.name.text != "p" and (isinstance(line, s.SamplesLine) or line.counts or head.givens):
        hint = (
            f"write `p` for a distribution; a table of values is `table {head.name.text}(A, B)`, with no bar"
        )
        raise error(head.name.span, f"a distribution cannot be named `{head.name.text}`", hint)
    for axis, label in head.givens:
        known = axis or label.text in names.numbers or names.owners(label.text)
        if not known and (all(axis.labels for axis in names.axes) or did_you_mean(label.text, names.numbers)):
            raise names.unknown(label)
