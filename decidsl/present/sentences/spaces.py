"""The words for each restriction on a rule's shape, and for the strategies that keep them."""

from collections.abc import Sequence
from typing import NamedTuple, assert_never

from decidsl.base.diagnostics import counted, listed
from decidsl.explain.spaces.base import Restriction
from decidsl.model.order import Trend
from decidsl.model.spaces import AtMostCuts, FollowsLikelihoods, Form
from decidsl.model.task import Task


class Words(NamedTuple):
    rival: str  # "No ... does better."
    noun: str  # "The rule breaks ..."
    statement: str  # as a spec has it, after `subject to`
    meaning: str  # in the report's notation; `{}` stands for the names of the axes
    axes: tuple[str, ...]


def words(task: Task, restriction: Restriction) -> Words:
    match restriction:
        case Trend(axis, increasing):
            name = task.order.observations[axis].name
            increasing = increasing != bool(task.sets)  # as an interval rises, each step's place in it falls
            statement = f"{task.decisions.name} {'increasing' if increasing else 'decreasing'} in {name}"
            meaning = f"the decision never {'falls' if increasing else 'rises'} along {{}}"
            return Words(
                "rule in that order" if task.sets else "cut-off rule",
                "the order",
                statement,
                meaning,
                (name,),
            )
        case FollowsLikelihoods():
            statement = f"{task.decisions.name} follows likelihoods"
            meaning = "each decision has a convex cone in the space of likelihoods"
            return Words("rule on the likelihoods", "the shape", statement, meaning, ())
        case AtMostCuts(most, axes):
            names = tuple(each.axis.name for each in axes)
            cuts = f"at most {counted(most, 'cut')}"
            statement = f"{task.decisions.name} has {cuts} in {', '.join(names)}"
            meaning = f"the decision is constant in each box of a grid made by {cuts} in {{}}"
            return Words(f"rule of {cuts}", "the shape", statement, meaning, names)
        case Form() as form:
            statement = f"{task.decisions.name} = {''.join(form.written)}"
            meaning = "the decision is the stated function of {}, for some values of its cut-offs"
            return Words(
                "rule of this form", "the form", statement, meaning, tuple(e.axis.name for e in form.axes)
            )
        case unknown:
            assert_never(unknown)


def strategy_noun(task: Task, *, randomized: bool) -> str:
    if task.plans:
        return "plan" if randomized else "deterministic plan"
    return "strategy" if randomized else "rule" if task.sets else "partition"


def is_on_grid(task: Task) -> bool:
    """Whether it asks for intervals whose ends are only some of the values that a state can have."""
    sets = task.sets or task.decisions.sets
    return sets is not None and sets.is_continuous


def answer_noun(task: Task) -> str:
    """What the answer's own strategy is called."""
    return "plan" if task.plans else strategy_noun(task, randomized=task.randomized)


def rival_text(task: Task, restrictions: Sequence[Restriction] = ()) -> str:
    """What the strategy is compared with. Restrictions of several kinds have no one name."""
    if task.plans:
        return "cut-off plan" if restrictions else strategy_noun(task, randomized=task.randomized)
    if is_on_grid(task):
        return f"{'randomized ' * task.randomized}rule on this grid"
    names = {words(task, restriction).rival for restriction in restrictions}
    if len(names) == 1:
        return names.pop()
    return "rule of this shape" if names else strategy_noun(task, randomized=task.randomized)


def shape_text(task: Task, restrictions: Sequence[Restriction]) -> str:
    """`the order`; empty if there is no restriction."""
    return listed(list(dict.fromkeys(words(task, restriction).noun for restriction in restrictions)))
