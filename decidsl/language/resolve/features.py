"""The features that a spec's statements ask for, held against the table of those that do not combine."""

from collections.abc import Sequence

from decidsl.base.diagnostics import Span, SpecError
from decidsl.language.resolve.names import Names
from decidsl.language.syntax import tree as s
from decidsl.model.features import Feature, Features, refusals

_OF_LINE = {
    s.RandomizedLine: Feature.RANDOMIZED,
    s.TrendLine: Feature.ORDER,
    s.CutsLine: Feature.CUTS,
    s.FormLine: Feature.FORM,
    s.FollowsLine: Feature.LIKELIHOODS,
    s.RepeatLine: Feature.PLAN,
    s.OptionalLine: Feature.PLAN,
}


def refused_lines(lines: Sequence[s.Node], names: Names, others: Features) -> dict[s.Node, SpecError]:
    """The statements that cannot go with the rest of the spec, or with these other features."""
    by_line = {line: _features_of(line, names) for line in lines}
    found = {**others, **{f: at for features in reversed(by_line.values()) for f, at in features.items()}}
    if Feature.RANDOMIZED in found:  # the best randomized strategy follows the likelihoods anyway
        found.pop(Feature.LIKELIHOODS, None)
    faulty: dict[s.Node, SpecError] = {}
    for line, features in by_line.items():
        for feature, fault in refusals({**found, **{f: at for f, at in features.items() if f in found}}):
            if feature in features:
                faulty.setdefault(line, fault)
    return faulty


def _features_of(line: s.Node, names: Names) -> dict[Feature, Span]:
    found = {feature: line.span for kind, feature in _OF_LINE.items() if isinstance(line, kind)}
    if isinstance(line, s.RepeatLine):
        found[Feature.REPEAT] = line.span
    if isinstance(line, s.AxisLine) and line.formula and line.kind == "observations":
        found[Feature.DERIVED] = line.formula.span
    if isinstance(line, s.AxisLine) and line.around:
        found[Feature.ROUGH] = line.around.span
        if any(
            names.numbers.get(word.text) in names.of_kind("observations") for word in line.around.head.axes
        ):
            found[Feature.ROUGH_OBSERVATION] = line.around.span
    if isinstance(line, s.LimitLine) and line.confidence:
        found[Feature.CONFIDENCE] = line.confidence.span
    if isinstance(line, s.GoalLine) or (isinstance(line, s.LetLine) and line.name.text in names.used):
        for domain in s.of_type(list(s.within(line)), s.Domain):
            if any(names.intervals(word.text) for word in domain.axes):
                found.setdefault(Feature.RANGE, domain.span)
    return found
