"""The lines that narrow the strategies: trends, and the shape of a rule."""

from collections.abc import Sequence
from dataclasses import replace

from decidsl.base import numerals
from decidsl.base.diagnostics import Diagnostic, diagnostic, error
from decidsl.language.lower.comparisons import check_ordered
from decidsl.language.lower.forms import form_of
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.model.cut_offs import keeps_direction
from decidsl.model.order import Trend
from decidsl.model.spaces import AtMostCuts, CutAxis, FollowsLikelihoods, Form, OfCuts, Shape


def trends(line: s.TrendLine, names: Names, earlier: Sequence[Trend]) -> list[Trend]:
    decisions = names.axes[-1]
    observations = names.of_kind("observations")
    found = []
    for word, number in zip(line.axes, names.distinct_axes(line.axes), strict=True):
        check_ordered(names.axes[number], word.span)
        check_ordered(decisions, line.subject.span)
        trend = Trend(observations.index(number), line.increasing, line.span)
        if same := [other for other in earlier if other.axis == trend.axis]:
            message = f"the decision already has a direction along `{word.text}`, on line {same[0].span.line}"
            raise error(word.span, message, "remove one of them")
        found.append(trend)
    return found


def shape_of(line: s.ShapeLine, evaluator: Evaluator) -> Shape:
    if isinstance(line, s.FollowsLine):
        return FollowsLikelihoods(line.span)
    if isinstance(line, s.FormLine):
        return form_of(line, evaluator)
    names = evaluator.names
    most = evaluator.number(line.most)
    if most < 0 or most.denominator != 1:
        message = f"the number of cuts is a whole number from 0 up, and this is {numerals.figure(most)}"
        raise error(line.most.span, message)
    observations = names.of_kind("observations")
    axes = []
    for word, number in zip(line.axes, names.distinct_axes(line.axes), strict=True):
        check_ordered(names.axes[number], word.span)
        axes.append(CutAxis(names.axes[number], observations.index(number)))
    return AtMostCuts(int(most), tuple(axes), line.span)


def trends_to_enforce(order: Sequence[Trend], form: Form, names: Names) -> list[Trend]:
    """The trends that some rule of the form might break."""
    axes = [names.axes[number] for number in names.of_kind("observations")]
    turned = {each.along for each in form.axes if each.positions is not None}
    decisions = len(names.axes[-1])
    return [
        trend
        for trend in order
        if trend.axis in turned
        or not keeps_direction(form.rule, decisions, axes[trend.axis], increasing=trend.increasing)
    ]


def in_cells(shape: OfCuts, order: Sequence[Trend], names: Names) -> OfCuts:
    """The shape on an X whose axes are merged. Every trend is along one of those, and goes into it."""
    cells = names.cells
    assert cells
    observations = names.of_kind("observations")
    dimensions = list(names.held(observations))
    directions = {trend.axis: 1 if trend.increasing else -1 for trend in order}

    def moved(cut: CutAxis) -> CutAxis:
        number = observations[cut.along]
        [dimension] = names.held([number])
        positions = cells.positions.get(number, cut.positions)
        if number in cells.positions and cut.positions is not None:
            positions = cut.positions[positions]
        return CutAxis(cut.axis, dimensions.index(dimension), positions, directions.get(cut.along, 0))

    axes = tuple(map(moved, shape.axes))
    if isinstance(shape, AtMostCuts):
        return replace(shape, axes=axes)
    others = sorted(cells.positions.keys() - {observations[cut.along] for cut in shape.axes})
    return replace(
        shape, axes=axes, others=tuple(moved(CutAxis(names.axes[n], observations.index(n))) for n in others)
    )


def ignored_if_randomized(shape: Shape) -> Diagnostic:
    """The warning that `follows likelihoods` has no effect on a randomized strategy."""
    message = "with `randomized` this line has no effect, as the best such strategy follows the likelihoods"
    return diagnostic(shape.span, "warning", message, "remove this line, or `randomized`")
