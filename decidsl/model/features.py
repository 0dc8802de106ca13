"""The features of a task, and the one table of those that cannot go together. All others combine."""

from collections.abc import Iterator, Mapping
from enum import Enum

from decidsl.base.diagnostics import Span, SpecError, error
from decidsl.base.frozen import frozen
from decidsl.model.spaces import AtMostCuts, Form
from decidsl.model.task import Task


class Feature(Enum):
    RANDOMIZED = "`randomized`"
    ORDER = "`increasing` or `decreasing`"
    CUTS = "`has at most N cuts`"
    FORM = "a form"
    LIKELIHOODS = "`follows likelihoods`"
    THEN = "`then`"
    RATIO = "a ratio as the first objective"
    CONFIDENCE = "`with confidence`"
    PLAN = "a plan"
    CONTINUOUS = "a `continuous` observation"
    RANGE = "a worst case over a continuous range"
    ROUGH = "a set of distributions"
    ROUGH_OBSERVATION = "a set of distributions of an observation"
    DERIVED = "a derived observation"
    REPEAT = "`repeat`"
    FIXED_BATCHES = "`fixed batches`"
    # What may be done with a task.
    EXPORT = "`export` and `to_cvxpy`"
    VALIDATE = "`validate`"
    NEW_CASES = "`evaluate --data`"
    CLASSIFIER = "the classifier"


Features = Mapping[Feature, Span | None]  # each with the place that asks for it, if the spec does


@frozen
class Refusal:
    """The error points at the first feature. `{line}` stands for the line of the second."""

    features: tuple[Feature, ...]
    reason: str
    remedy: str


_BINS = "list the edges instead, as in `bins -5..5 step 0.1`"
_GRID = "use a grid for the range on line {line}"
_NO_PLAN = "remove this line, or the plan on line {line}"
_NO_PROGRAM = "a rule of this shape is found by a scan, so it has no linear program"
_NO_SHAPE = "remove this line to get the program for all partitions, or use `decidsl solve`"
_ONE_SHAPE = "a form is the whole shape of the rule, so it cannot have another"
_NO_PLAN_SHAPE = "a plan cannot be given this shape, which is for a rule that sees everything at once"

REFUSALS = (
    Refusal(
        (Feature.CUTS, Feature.RANDOMIZED),
        "a rule with a limit on its cuts cannot be `randomized`",
        "each box gets one decision, so leave out either this line or `randomized`",
    ),
    Refusal(
        (Feature.CUTS, Feature.LIKELIHOODS),
        "the rule already has a shape, and a few boxes seldom follow the likelihoods",
        "keep either this line or line {line}",
    ),
    Refusal(
        (Feature.FORM, Feature.RANDOMIZED),
        "a rule in a form of your own cannot be `randomized`",
        "each branch is one decision, so leave out either this line or `randomized`",
    ),
    Refusal((Feature.FORM, Feature.CUTS), _ONE_SHAPE, "keep either this line or line {line}"),
    Refusal((Feature.FORM, Feature.LIKELIHOODS), _ONE_SHAPE, "keep either this line or line {line}"),
    Refusal((Feature.FORM, Feature.PLAN), _NO_PLAN_SHAPE, _NO_PLAN),
    Refusal(
        (Feature.FORM, Feature.CONTINUOUS),
        "a cut-off of a form is one of the edges of its axis, and a `continuous` observation lists none",
        "list them on line {line}, as in `bins -5..5 step 0.01`",
    ),
    Refusal(
        (Feature.DERIVED, Feature.PLAN),
        "a plan is told one observation at a time, and a formula reads several columns",
        "work the column out in the file, or remove the plan on line {line}",
    ),
    Refusal((Feature.CUTS, Feature.PLAN), _NO_PLAN_SHAPE, _NO_PLAN),
    Refusal((Feature.LIKELIHOODS, Feature.PLAN), _NO_PLAN_SHAPE, _NO_PLAN),
    Refusal(
        (Feature.ORDER, Feature.PLAN, Feature.RANDOMIZED),
        "a plan that follows an order cannot be `randomized`, as a mixture of such plans need not follow it",
        "leave out either this line or `randomized`; the best randomized plan has thresholds anyway",
    ),
    Refusal(
        (Feature.PLAN, Feature.CONTINUOUS),
        "a plan on a measurement is not supported, since a plan acts on counts",
        "to count it as low or high, give it `bins` with one edge on line {line}; for a fixed number of "
        "draws, make their mean the observation, as in `normal(mu, sigma / sqrt(n))`",
    ),
    Refusal(
        (Feature.CONFIDENCE, Feature.PLAN),
        "a limit on a plan cannot hold `with confidence`, as it is not a proportion of the counted cases",
        "remove `with confidence`, or the plan on line {line}",
    ),
    Refusal(
        (Feature.CONFIDENCE, Feature.RANGE),
        "`with confidence` cannot go with a worst case over a continuous range, which has no counted cases",
        "leave out `with confidence`, or " + _GRID,
    ),
    Refusal(
        (Feature.CONFIDENCE, Feature.CONTINUOUS),
        "`with confidence` needs counted cases, and a `continuous` observation has a density in their place",
        "leave out `with confidence`, or count cases on `bins distinct` on line {line}",
    ),
    Refusal(
        (Feature.LIKELIHOODS, Feature.RANGE),
        "over a continuous range there are infinitely many likelihoods to follow",
        "ask for `increasing` or a few cuts instead, or " + _GRID,
    ),
    Refusal(
        (Feature.RANGE, Feature.CONTINUOUS),
        "a worst case over a continuous range needs fixed edges, as its proof has a function for each bin",
        "list them on line {line}, as in `bins -5..5 step 0.1`",
    ),
    Refusal(
        (Feature.LIKELIHOODS, Feature.ROUGH),
        "in a set of distributions there are infinitely many likelihoods to follow",
        "ask for `increasing` or a few cuts instead, or remove the set on line {line}",
    ),
    Refusal(
        (Feature.CONFIDENCE, Feature.ROUGH),
        "`with confidence` cannot go with a set of distributions, whose members have no counted cases",
        "leave out either `with confidence` or the set on line {line}",
    ),
    Refusal(
        (Feature.ROUGH, Feature.CONTINUOUS),
        "a set of distributions needs fixed cells, and a `continuous` observation has none",
        "list the edges on line {line}, as in `bins -5..5 step 0.1`",
    ),
    Refusal(
        (Feature.RANGE, Feature.ROUGH),
        "a continuous range cannot go with a set of distributions, which needs a table of numbers",
        "use a grid for the range, or remove the set on line {line}",
    ),
    Refusal(
        (Feature.ROUGH_OBSERVATION, Feature.REPEAT),
        "with repeated draws a probability is not linear in the table, so its worst case cannot be found",
        "make the count itself the observation, and remove line {line}; or list a few interventions",
    ),
    Refusal(
        (Feature.ROUGH, Feature.VALIDATE),
        "`validate` scores held-out cases as they are, and a worst case over a set is no share of them",
        "to score the saved rule on the set around other cases, use `decidsl evaluate --data`",
    ),
    Refusal(
        (Feature.FIXED_BATCHES, Feature.EXPORT),
        "fixed batches have no one program, but one for each choice of their sizes",
        "give the sizes, as in `in batches of 13, 30`",
    ),
    Refusal((Feature.CUTS, Feature.EXPORT), _NO_PROGRAM, _NO_SHAPE),
    Refusal((Feature.FORM, Feature.EXPORT), _NO_PROGRAM, _NO_SHAPE),
    Refusal((Feature.LIKELIHOODS, Feature.EXPORT), _NO_PROGRAM, _NO_SHAPE),
    Refusal(
        (Feature.CONTINUOUS, Feature.EXPORT),
        "a `continuous` observation has no one program, as its edges are picked while solving",
        _BINS,
    ),
    Refusal(
        (Feature.RATIO, Feature.EXPORT),
        "a ratio takes a series of linear programs, not one",
        "use `decidsl solve`; or, for one level b of A / B, write the objective as `A - b * B`",
    ),
    Refusal(
        (Feature.PLAN, Feature.VALIDATE),
        "`validate` scores a rule that decides at once, and this is a plan",
        "to score a saved plan on the tables of other cases, use `decidsl evaluate --data`",
    ),
    Refusal(
        (Feature.RANGE, Feature.VALIDATE),
        "`validate` counts held-out cases, and no case has a value of the continuous axis",
        "list a few of its values instead",
    ),
    Refusal(
        (Feature.RANGE, Feature.NEW_CASES),
        "a worst case over a continuous range cannot be counted on cases",
        "score the rule on the spec's own distributions, with no data",
    ),
    Refusal(
        (Feature.PLAN, Feature.CLASSIFIER),
        "a plan may ask for more observations, which a classifier cannot",
        "solve it with `decidsl.load`, and follow its rule with `next` or `predict`",
    ),
)


def refusals(features: Features) -> Iterator[tuple[Feature, SpecError]]:
    """An error for each combination that is refused, with the feature that it points at."""
    for refusal in REFUSALS:
        first, second, *_ = refusal.features
        if all(feature in features for feature in refusal.features) and (at := features[first]):
            other = features[second]
            yield first, error(at, refusal.reason, refusal.remedy.format(line=other and other.line))


def reject_unsupported(task: Task, *asked: Feature) -> None:
    """Raises if the task's features do not go with those that are asked for."""
    for _, fault in refusals({**features_of(task), **dict.fromkeys(asked)}):
        raise fault


def features_of(task: Task) -> Features:
    shape = {AtMostCuts: Feature.CUTS, Form: Feature.FORM}.get(type(task.shape), Feature.LIKELIHOODS)
    places = {
        Feature.ORDER: [trend.span for trend in task.order.trends],
        shape: [task.shape.span] if task.shape else [],
        Feature.THEN: [objective.quantity.span for objective in task.objectives[1:]],
        Feature.RATIO: [objective.quantity.span for objective in task.objectives[:1] if objective.ratio],
        Feature.CONFIDENCE: [limit.quantity.span for limit in task.limits if limit.confidence],
        Feature.PLAN: [task.plans.span] if task.plans else [],
        Feature.FIXED_BATCHES: [task.plans.span] if task.plans and task.plans.is_fixed else [],
        Feature.CONTINUOUS: [task.continuous.span] if task.continuous else [],
        Feature.RANGE: [maximum.span for maximum in task.ranged],
        Feature.ROUGH: list(task.provenance.sets.values()),
    }
    found: dict[Feature, Span | None] = {feature: spans[0] for feature, spans in places.items() if spans}
    return found | ({Feature.RANDOMIZED: None} if task.randomized else {})


def is_supported(task: Task, *asked: Feature) -> bool:
    """Whether a line or a command can be suggested."""
    return not any(refusals({**features_of(task), **dict.fromkeys(asked, task.objectives[0].quantity.span)}))
