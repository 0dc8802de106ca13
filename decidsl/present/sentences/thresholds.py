"""The thresholds on a likelihood ratio that explain a plan, in words."""

from collections.abc import Iterator

from decidsl.base.diagnostics import listed
from decidsl.explain.plans.thresholds import GO_ON, Look, Threshold, Thresholds
from decidsl.model.axes import case_text
from decidsl.model.policy import Policy
from decidsl.model.task import Task
from decidsl.present.sentences.plans import draws_text, labels_text
from decidsl.present.sentences.wording import FINE_DIGITS, decimal_text, number

THRESHOLDS = (
    "A plan is found by backward induction, which is too long to work by hand. What can be checked by hand "
    "is that the likelihood ratio of what has been seen gives each step, by these thresholds. A look at "
    "which the plan has no choice is left out."
)
MORE_THRESHOLDS = "`--working` lists the thresholds."
NO_PLAN = "There is no plan, so there is nothing to work."
NO_THRESHOLDS = (
    "There is no working for this plan: no thresholds on one likelihood ratio were found to give it."
)


def ratio_text(task: Task, thresholds: Thresholds) -> str:
    over, under = (case_text(task.measures.each[m].given) for m in (thresholds.over, thresholds.under))
    return f"p(seen | {over}) / p(seen | {under})"


def threshold_sentences(task: Task, policy: Policy, thresholds: Thresholds) -> Iterator[str]:
    low, *middle, high = (policy.decisions[decision] for decision in thresholds.order)
    when = "after each set of observations" if not policy.repeated else "at each size"
    looks = thresholds.looks.values()
    yield f"The plan goes by the likelihood ratio {ratio_text(task, thresholds)}."
    if thresholds.by_draw:
        each = [
            f"{'infinity' if ratio is None else number(ratio, FINE_DIGITS)} for {label}"
            for label, ratio in zip(policy.observations[0].labels, thresholds.by_draw, strict=True)
        ]
        yield f"That starts at 1, and each draw multiplies it by about {listed(each, len(each))}."
    goes_on = any(GO_ON in kinds for kinds, _ in looks)
    if middle:
        course = f"decides {', then '.join([low, *middle, high])} as that rises past thresholds"
        course += ", and goes on only between two decisions" * goes_on
    elif goes_on and not any({*thresholds.order} <= {*kinds} for kinds, _ in looks):
        course = f"decides {low} only below a threshold and {high} only above one, and otherwise goes on"
    elif goes_on:
        course = f"decides {low} below one threshold and {high} above another, and goes on between them"
    else:
        course = f"decides {low} below a threshold and {high} above it"
    yield (
        f"It {course}."
        if len(looks) == 1 and len(policy.sizes) == 2
        else f"{when.capitalize()}, it {course}."
    )
    if any(threshold.randomized for _, borders in looks for threshold in borders):
        yield "A random choice can end in a decision only where the ratio is at a threshold."
    if thresholds.depth == "batches":
        yield "The thresholds also depend on the earlier batches."
    elif thresholds.depth == "first":
        names = [policy.observations[axis].name for axis in policy.first_axes]
        yield f"The thresholds also depend on {listed(names)}."


def look_text(policy: Policy, look: Look) -> str:
    axes = policy.observations
    if not policy.repeated:
        seen = listed([axes[a].name for a in (*policy.first_axes, *look.optional)], len(axes))
    else:
        seen = f"{look.size:,}"
    given = [labels_text(axes[axis], [label]) for axis, label in look.labels]
    if look.batches:
        given.append(draws_text(policy, look.batches))
    return f"{seen}, if {' and '.join(given)}" if given else seen


def stretch_cell(below: Threshold | None, above: Threshold | None) -> str:
    low, high = (threshold and _threshold(threshold) for threshold in (below, above))
    if low == high:
        return f"at {low}"
    return f"{low} to {high}" if low and high else f"above {low}" if low else f"below {high}"


def _threshold(threshold: Threshold) -> str:
    value = "infinity" if threshold.value is None else decimal_text(threshold.value)
    return f"{value} (random)" if threshold.randomized else value
