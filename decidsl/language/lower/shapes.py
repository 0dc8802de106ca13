"""The lines that narrow the strategies: trends, and the shape of a rule."""

from collections.abc import Sequence

from decidsl.base import numerals
from decidsl.base.diagnostics import Diagnostic, Span, diagnostic, error
from decidsl.language.lower.values import Evaluator
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.model.axes import Axis
from decidsl.model.order import Trend
from decidsl.model.spaces import AtMostCuts, CutAxis, FollowsLikelihoods, Shape


def trends(line: s.TrendLine, names: Names, earlier: Sequence[Trend]) -> list[Trend]:
    decisions = names.axes[-1]
    observations = names.of_kind("observations")
    found = []
    for word, number in zip(line.axes, names.distinct_axes(line.axes), strict=True):
        _check_ordered(names.axes[number], word.span)
        _check_ordered(decisions, line.subject.span)
        trend = Trend(observations.index(number), line.increasing, line.span)
        if same := [other for other in earlier if other.axis == trend.axis]:
            message = f"the decision already has a direction along `{word.text}`, on line {same[0].span.line}"
            raise error(word.span, message, "remove one of them")
        found.append(trend)
    return found


def shape_of(line: s.ShapeLine, evaluator: Evaluator) -> Shape:
    if isinstance(line, s.FollowsLine):
        return FollowsLikelihoods(line.span)
    names = evaluator.names
    most = evaluator.number(line.most)
    if most < 0 or most.denominator != 1:
        message = f"the number of cuts is a whole number from 0 up, and this is {numerals.figure(most)}"
        raise error(line.most.span, message)
    observations = names.of_kind("observations")
    axes = []
    for word, number in zip(line.axes, names.distinct_axes(line.axes), strict=True):
        _check_ordered(names.axes[number], word.span)
        axes.append(CutAxis(names.axes[number], observations.index(number)))
    return AtMostCuts(int(most), tuple(axes), line.span)


def in_cells(shape: AtMostCuts, order: Sequence[Trend], names: Names) -> AtMostCuts:
    """The shape on an X whose axes are merged. Every trend is along one of those, and goes into it."""
    assert names.cells
    observations = names.of_kind("observations")
    axes = []
    dimensions = list(names.held(observations))
    directions = {trend.axis: 1 if trend.increasing else -1 for trend in order}
    for cut in shape.axes:
        number = observations[cut.along]
        [dimension] = names.held([number])
        positions, direction = names.cells.positions.get(number), directions.get(cut.along, 0)
        axes.append(CutAxis(cut.axis, dimensions.index(dimension), positions, direction))
    return AtMostCuts(shape.most, tuple(axes), shape.span)


def dropped_for_lots(shape: Shape) -> Diagnostic:
    """The warning that a randomized strategy leaves `follows likelihoods` out."""
    message = "with `randomized` this line has no effect, as the best such strategy follows the likelihoods"
    return diagnostic(shape.span, "warning", message, "remove this line, or `randomized`")


def _check_ordered(axis: Axis, at: Span) -> None:
    if not axis.ordered or not len(axis.in_order()):
        message = f"the labels of `{axis.name}` have no order, as they come from the data"
        raise error(at, message, "list them after a colon, in their order")
