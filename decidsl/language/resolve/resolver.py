"""The pass itself: every statement is checked, whatever is wrong with the others."""

from collections.abc import Mapping, Sequence

from decidsl.base.diagnostics import Diagnostic, Faults, Source, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.language.resolve.features import refused_lines
from decidsl.language.resolve.kinds import ENOUGH, Kinds
from decidsl.language.resolve.names import FUNCTIONS, QUANTITIES, Names, Pending, atoms_in
from decidsl.language.resolve.plans import check_plan, planned_in
from decidsl.language.resolve.scope import scope
from decidsl.language.resolve.statements import operands
from decidsl.language.syntax import tree as s


@frozen(eq=False)
class Resolved:
    source: Source
    lines: Sequence[s.Node]
    kinds: Kinds
    overall: tuple[Diagnostic, ...]  # what is lacking, or there twice
    faulty: Mapping[s.Node, SpecError]  # the statements that cannot be lowered

    @property
    def names(self) -> Names:
        return self.kinds.names

    @property
    def errors(self) -> list[Diagnostic]:
        return [*self.overall, *(each for fault in self.faulty.values() for each in fault.diagnostics)]

    @property
    def is_declared(self) -> bool:
        """Whether all that lowering needs first is sound: the parameters, axes and heads of tables."""
        early = s.ParamLine | s.AxisLine | s.DataLine
        return not self.names.doubtful and not any(isinstance(line, early) for line in self.faulty)

    def with_labels(self, names: Names) -> "Resolved":
        """Judges the words that waited for the labels of files, ranges and bins."""
        if not (self.names.inferred or self.names.computed):
            return self
        return _checked(self.source, self.lines, names, self.overall)


def resolve(source: Source, lines: Sequence[s.Node]) -> Resolved:
    faults = Faults()
    names = scope(source, lines, faults)
    _check_lines(lines, faults)
    check_plan(lines, names, faults)
    return _checked(source, lines, names, tuple(faults.found))


def _checked(
    source: Source, lines: Sequence[s.Node], names: Names, overall: tuple[Diagnostic, ...]
) -> Resolved:
    kinds = Kinds(names, planned_in(lines, names))
    model = Kinds(names)
    constants = Kinds(Names(names.defined, names.used, doubtful=names.doubtful))
    faulty: dict[s.Node, SpecError] = {line: line.fault for line in s.of_type(lines, s.Broken)}
    # A `let` in the `where` of samples or in the formula of an axis may name columns, so it waits for a file.
    wheres = [*faulty, *(line.where for line in s.of_type(lines, s.SamplesLine) if line.where)]
    wheres += [line.formula for line in s.of_type(lines, s.AxisLine) if line.formula]
    of_columns = {atom.text for node in wheres for atom in atoms_in(node, names)}
    for line in sorted(lines, key=lambda line: isinstance(line, s.LetLine)):
        if len(faulty) >= ENOUGH:
            faulty.setdefault(line, Pending())
            continue
        line_kinds = kinds if isinstance(line, s.GoalLine) else model
        faults = Faults()
        if isinstance(line, s.ParamLine) or (isinstance(line, s.AxisLine) and not line.around):
            line_kinds = constants
        with faults.gather(line.span):
            for operand in operands(line, line_kinds, names):
                faults.add(SpecError(line_kinds.faults(*operand)))
            if isinstance(line, s.LetLine) and not (
                line.name.text in names.used or line.name.text in of_columns
            ):
                _check_words(line.value, names, faults)
        if faults.found:
            faulty[line] = SpecError(faults.found)
    # Without the command's options, `follows likelihoods` may yet be dropped. So lowering judges that.
    unshaped = [line for line in lines if not isinstance(line, s.FollowsLine)]
    return Resolved(source, lines, kinds, overall, refused_lines(unshaped, names, {}) | faulty)


def _check_words(node: s.Node, names: Names, faults: Faults) -> None:
    """Finds the misspellings in a `let` that is never used, and so has no kind."""
    for word in s.words_in(node):
        known = word.text in names.defined or word.text in (*names.numbers, *QUANTITIES, *FUNCTIONS)
        if not (known or names.owners(word.text) or names.waits(word)):
            faults.add(names.unknown(word))


def _check_lines(lines: Sequence[s.Node], faults: Faults) -> None:
    """The statements that must be there, or may be there only once."""
    objectives = s.of_type(lines, s.ObjectiveLine)
    firsts = [line for line in objectives if not line.later]
    if lines and not firsts and not s.of_type(lines, s.Broken):
        at = objectives[0].span if objectives else lines[-1].span
        hint = "remove this `then`" if objectives else "add a line that starts with `minimize` or `maximize`"
        faults.add(error(at, f"the spec has no {'first ' if objectives else ''}objective", hint))
    for line in firsts[1:]:
        hint = "add them up, make one a limit, or put `then` before the one that only breaks ties"
        faults.add(error(line.span, f"there is already an objective, on line {firsts[0].span.line}", hint))
    for again in s.of_type(lines, s.OtherwiseLine)[1:]:
        faults.add(error(again.span, "there is already an `otherwise`", "remove one of them"))
    shapes = [line for line in lines if isinstance(line, s.ShapeLine)]
    for shape in (shape for shape in shapes[1:] if type(shape) is type(shapes[0])):
        hint = "keep one of them" + "; one line may name several axes to cut" * isinstance(shape, s.CutsLine)
        faults.add(error(shape.span, f"the rule already has a shape, on line {shapes[0].span.line}", hint))
    taken: dict[str, s.Word] = {}
    for name in (line.name for line in lines if isinstance(line, s.LimitLine | s.ReportLine) and line.name):
        if (first := taken.setdefault(name.text, name)) is not name:
            message = f"`{name.text}` already names a quantity, on line {first.span.line}"
            faults.add(error(name.span, message, "rename one of them"))
