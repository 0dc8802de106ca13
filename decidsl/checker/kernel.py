"""The whole proof obligation: the strategy keeps the limits, and no allowed strategy beats the bounds."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .fields import exact_sum, expect, get, index, number, one_of, require
from .model import Model, read_model
from .task import Inequality, Rivals, Space, Task, UncertaintySet
from .terms import ZERO, Quantity, Term, TermReader
from .tree import check_tree

if TYPE_CHECKING:
    from .sets.distributions import Distributions

FORMAT, VERSION = "decidsl certificate", 3
MODULES = "kernel.py", "tree.py", "task.py", "terms.py", "model.py", "measures.py", "fields.py"


@dataclass(frozen=True)
class Claim:
    """An objective's value for the strategy, and a bound that no allowed strategy beats.

    The bound is None if no allowed strategy keeps the limits and gives the objective a value.
    """

    value: Fraction | None
    bound: Fraction | None


@dataclass(frozen=True)
class Checked:
    task: Task
    strategy: Any  # as the space has read it, or None
    claims: list[Claim]
    modules: list[str]  # the files that the proof rested on


def check(certificate: Any) -> Checked:
    """Returns only if every claim of the certificate is true of its task."""
    return check_claims(task_of(certificate), certificate)


def check_claims(task: Task, certificate: Any) -> Checked:
    """Checks the strategy and every claim. There is one claim for each objective, or one with no strategy."""
    modules = [
        *MODULES,
        *(name for each in task.model.measures for name in each.modules),
        *task.space.modules,
    ]
    for j, scenarios in task.sets.items():
        scenarios.check_listed(task, task.maxima[j])
        modules += scenarios.modules
    check_denominators(task)
    written = get(certificate, "strategy", dict | None)
    strategy = None if written is None else task.space.member(task, written)
    values = [None] if strategy is None else check_strategy(task, strategy, written)
    proofs = get(certificate, "claims", list)
    expect(len(proofs) == len(values), "each objective needs one claim")
    claims = list(map(read_claim, proofs))
    excesses = [limit.excess for limit in task.limits]
    for objective, value, claim, proof in zip(task.objectives, values, claims, proofs, strict=False):
        require(claim.value == value, "a claimed value is not the strategy's")
        modules += check_no_rival(Rivals(task, excesses, to_beat(objective, claim.bound)), proof)
        if value is not None:  # a rival on a later objective may give up nothing on this one
            excesses = [*excesses, objective.beyond(value)]
    return Checked(task, strategy, claims, list(dict.fromkeys(modules)))


def check_denominators(task: Task) -> None:
    """Checks that no strategy makes a `given` negative, so that a ratio can be multiplied out."""
    for given in (limit.given for limit in task.limits if limit.given):
        require(min([given.constant, *given.rates.values()]) >= 0, "a limit's `given` could be negative")
    for given in (objective.given for objective in task.objectives if objective.given):
        negative = Inequality(*given.in_whole_numbers, strict=True)
        region = task.space.narrowed(task.space.root, negative, {})
        require(region is None, "an objective's `given` could be negative")


def check_strategy(task: Task, strategy: Any, written: Any) -> list[Fraction | None]:
    """Checks that the strategy keeps every limit. Returns the values of its objectives."""
    value = valuation(task, strategy, written)
    for position, limit in enumerate(task.limits, 1):
        require(value(limit.excess) <= 0, f"the strategy breaks limit {position}")
    values: list[Fraction | None] = []
    for objective in task.objectives:
        denominator = value(objective.given) if objective.given else 1
        require(denominator > 0, "an objective divides by zero for the strategy")
        values.append(value(objective.term) / denominator)
    return values


def valuation(task: Task, strategy: Any, written: Any) -> Callable[[Term], Fraction]:
    """Gives a term's value for the strategy. A maximum over a set counts at the bound on its worst case."""
    rates = task.space.rates(strategy)
    maxima: list[Fraction] = []

    def value(term: Term) -> Fraction:
        _, weights, bottom = term.in_whole_numbers
        sums: Counter[int] = Counter()
        for rate, weight in weights.items():
            sums[rate[0]] += weight * rates.tops[rate]
        linear = (Fraction(top, bottom * rates.totals[m]) for m, top in sums.items())
        return exact_sum([term.constant, *linear, *(c * maxima[j] for j, c in term.maxima.items())])

    for j, pieces in enumerate(task.maxima):
        values = list(map(value, pieces))
        if j in task.sets:
            values.append(
                task.sets[j].worst(task, strategy, get(get(written, "worst", dict), str(j), dict), value)
            )
        maxima.append(max(values))
    return value


def to_beat(objective: Quantity, bound: Fraction | None) -> Term | None:
    """What is below 0 for a rival. With no bound, any strategy that gives the objective a value is one."""
    if bound is not None:
        return objective.beyond(bound)
    return objective.given and ZERO.plus(-1, objective.given)


def check_no_rival(rivals: Rivals, proof: Any) -> tuple[str, ...]:
    """Checks that there is no rival: by cases, blocks, a tree or a scan. Returns further modules used."""
    if "cases" in proof:
        from .sets.cases import cases

        return "sets/cases.py", *(name for case in cases(rivals, proof) for name in check_no_rival(*case))
    if "blocks" in proof:
        from .blocks import blocks

        inner = [name for block in blocks(rivals, proof) for name in check_no_rival(*block)]
        return "blocks.py", *["scans/intervals.py"] * (proof.get("scan") is True), *inner
    space = rivals.task.space
    if not space.randomized:
        space, rivals = space.prepared(rivals, proof)
    if space.randomized or proof.get("scan") is not True:
        check_tree(space, rivals, proof)
        return ()
    from .scans import check_scan

    return check_scan(rivals)


def task_of(certificate: Any) -> Task:
    one_of(certificate, "format", FORMAT)
    expect(1 <= get(certificate, "version", int) <= VERSION, f"this checker reads versions up to {VERSION}")
    return read_task(get(certificate, "task", dict))


def read_task(data: Any) -> Task:
    model = read_model(data)
    maxima = get(data, "maxima", list)
    records = (
        (j, each["around"]) for j, each in enumerate(maxima) if isinstance(each, dict) and "around" in each
    )
    rough = {j: read_distributions(record, model, j) for j, record in records}
    space = read_space(data, model)
    reader = TermReader(model, space.outcome)
    for j, maximum in enumerate(maxima):
        reader.add_maximum(
            rough[j].pieces(reader.piece)
            if j in rough
            else list(map(reader.piece, get(maximum, "pieces", list)))
        )
    objectives = list(map(reader.objective, get(data, "objectives", list)))
    expect(objectives, "there is no objective")
    limits = list(map(reader.limit, get(data, "limits", list)))
    edges = data.get("continuous")
    continuous = None if edges is None else index(get(edges, "axis", int), len(model.axes))
    return Task(model, space, reader.maxima, read_sets(data, space) | rough, objectives, limits, continuous)


def read_space(data: Any, model: Model) -> Space:
    """Reads the strategy space. Its module is imported only here, so that no other space's code runs."""
    if data.get("plan") is not None and one_of(data["plan"], "kind", "repeat", "optional") == "repeat":
        from .spaces.repeat import Repeat

        return Repeat(data, model)
    if data.get("plan") is not None:
        from .spaces.optional import Optionals

        return Optionals(data, model)
    shape = data.get("shape") is not None and one_of(data["shape"], "kind", "cuts", "form", "likelihoods")
    if shape == "cuts":
        from .spaces.cuts import Cuts

        return Cuts(data, model)
    if shape == "form":
        from .spaces.forms import Forms

        return Forms(data, model)
    if shape:
        from .spaces.likelihoods import Likelihoods

        return Likelihoods(data, model)
    if data.get("sets") is not None:
        from .spaces.sets import Sets

        return Sets(data, model)
    if data.get("cells") is not None:
        from .spaces.cells import Cells

        return Cells(data, model)
    if get(data, "order", list):
        from .spaces.ordered import Ordered

        return Ordered(data, model)
    from .spaces.free import Free

    return Free(data, model)


def read_sets(data: Any, space: Space) -> dict[int, UncertaintySet]:
    sets: dict[int, UncertaintySet] = {}
    if any("range" in maximum for maximum in data["maxima"]):
        from .sets.ranges import read_ranges

        sets |= read_ranges(data, space)
    return sets


def read_distributions(data: Any, model: Model, position: int) -> "Distributions":
    kind = one_of(data, "kind", "contamination", "total_variation", "between", "shift")
    module = import_module(f".sets.{kind}", __package__)
    found: Distributions = getattr(module, kind.title().replace("_", ""))(data, model, position)
    return found


def read_claim(data: Any) -> Claim:
    value, bound = (get(data, key, str | None) for key in ("value", "bound"))
    return Claim(None if value is None else number(value), None if bound is None else number(bound))
