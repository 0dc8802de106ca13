"""A task and its answer in the certificate's format. docs/certificate-format.md defines it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path

import numpy as np

from decidsl.certificate import plans, ranges
from decidsl.certificate.distribution_sets import around_record
from decidsl.certificate.forms import form_record
from decidsl.certificate.numbers import Record, measure_record, spelt
from decidsl.checker.kernel import FORMAT, VERSION
from decidsl.model.answer import (
    Answer,
    Batch,
    Block,
    Branch,
    FormCuts,
    Multipliers,
    Proof,
    ShapeWitness,
    Weights,
)
from decidsl.model.axes import Axis
from decidsl.model.expression import (
    ZERO,
    Expression,
    Formula,
    Maximum,
    Rates,
    maxima_within,
    terms_within,
    value_of,
    worst_of,
)
from decidsl.model.forbidden import fallback, felt
from decidsl.model.plan import Plan
from decidsl.model.planes import planes_of
from decidsl.model.plans import Seen
from decidsl.model.promise import AllCases
from decidsl.model.ranges import Worst
from decidsl.model.spaces import AtMostCuts, CutAxis, FollowsLikelihoods, Form, OfCuts
from decidsl.model.strategy import Strategy
from decidsl.model.task import Limit, Objective, Task
from decidsl.rules.records import inputs_record


def certificate_of(task: Task, answer: Answer, seed: int, statements: Sequence[str]) -> Record:
    """The certificate of an answer. `statements` are the guarantee in words, which no check reads."""
    writer = _Writer(task)
    provenance = task.provenance
    claims = []
    for objective, proof in zip(task.objectives, answer.proofs, strict=False):
        value = None if answer.rates is None else value_of(objective.quantity.expression, answer.rates)
        claims.append(
            {
                "value": None if value is None else spelt(value),
                "bound": None if proof.bound is None else spelt(objective.sign * proof.bound),
            }
            | writer.proof(proof, ZERO if objective.ratio and proof.bound is not None else proof.bound)
        )
    return {
        "format": FORMAT,
        "version": VERSION,
        "spec": {
            "name": Path(provenance.source.name).name,
            "params": {name: spelt(value) for name, value in provenance.params.items()},
            "lines": provenance.source.text.splitlines(),
        },
        "promise": _promise(task, answer, seed, statements),
        "task": writer.task(),
        "strategy": answer.strategy
        and writer.strategy(answer.strategy) | writer.form(answer.form) | writer.worst(answer.rates),
        "claims": claims,
    }


def task_record(task: Task) -> Record:
    return _Writer(task).task()


def _promise(task: Task, answer: Answer, seed: int, statements: Sequence[str]) -> Record | None:
    """How the limits with confidence were tightened. None if there are none."""
    if not (bounds := [spelt(limit.bound.constant) for limit in task.limits if limit.confidence]):
        return None
    record: Record = {"statements": list(statements), "bounds": bounds, "seed": seed}
    method = answer.promise and answer.promise.method
    if isinstance(method, AllCases) and method.lots:
        record["lots"] = True
    if isinstance(method, AllCases) and method.instead:
        record["instead"] = {"axis": method.instead[0], "increasing": method.instead[1]}
    return record


def _measure_names(task: Task, maxima: Iterable[Maximum]) -> dict[int, str]:
    """A distinct name for each measure that the certificate has to list."""
    costs = [objective.cost for objective in task.objectives]
    used = set(task.measures_in_use)
    if task.rough:  # the checker works out the pieces of a set of distributions itself
        pieces = (term for each in maxima for term in (each.around.terms if each.around else each.pieces))
        quotients = terms_within([objective.cost for objective in task.objectives if objective.ratio])
        used = {m for term in (*costs, *task.excesses, *pieces, *quotients) for m in term.weights}
    # Multiplied out, a ratio may lose a measure that its two sides have.
    ratios = terms_within([limit.quantity.expression for limit in task.limits if limit.is_ratio])
    positions: dict[str, int] = {}
    for m in sorted(used | {m for term in ratios for m in term.weights}):
        name = task.measures.each[m].name or "x"
        while name in positions:
            name += f" ({m + 1})"
        positions[name] = m
    return {m: name for name, m in positions.items()}


class _Writer:
    def __init__(self, task: Task) -> None:
        self._task = task
        self._decisions = task.decisions.labels
        tallies = [[tally] for tally in plans.tally_records(task.plans)] if task.plans else [[]]
        self._outcomes = [[decision, *times] for times in tallies for decision in self._decisions]
        inner_first = reversed(
            maxima_within([objective.cost for objective in task.objectives] + task.excesses)
        )
        self._maxima: dict[Maximum, int] = {maximum: j for j, maximum in enumerate(inner_first)}
        self._functions = ranges.FunctionWriter(self._outcomes)
        self._names = _measure_names(task, self._maxima)

    def task(self) -> Record:
        task = self._task
        return (
            {
                "observations": list(map(self._axis, task.observations)),
                "decisions": list(self._decisions),
                "randomized": task.randomized,
                "order": [
                    {"axis": trend.axis, "increasing": trend.increasing} for trend in task.order.trends
                ],
                "shape": self._shape(),
                "otherwise": self._otherwise(),
                "objectives": list(map(self._objective, task.objectives)),
                "limits": [self._limit(limit, sign) for limit in task.limits for sign in limit.signs],
                "maxima": list(map(self._maximum, self._maxima)),
                "measures": [
                    {"name": name}
                    | measure_record(task.measures.each[m], task.measures.shape)
                    | self._families(m)
                    | ({"stateless": True} if task.measures.each[m].is_stateless else {})
                    for m, name in self._names.items()
                ],
            }
            | self._cells()
            | self._sets()
            | self._continuous()
            | self._functions.record()
            | ({"plan": plans.plans_record(task.plans)} if task.plans else {})
        )

    def strategy(self, strategy: Strategy) -> Record:
        if isinstance(strategy, Plan):
            return {"steps": plans.step_records(strategy, self._decisions)}
        options = np.array([*self._decisions, *range(len(strategy.lots))], dtype=object)
        lots = [
            {d: spelt(p) for d, p in zip(self._decisions, lot, strict=True) if p} for lot in strategy.lots
        ]
        return {"lots": lots, "choices": options[strategy.choice].tolist()}

    def form(self, form: ShapeWitness | None) -> Record:
        if form is None:
            return {}
        if isinstance(form, Weights):
            return {"weights": {self._names[m]: list(map(spelt, row)) for m, row in form.costs.items()}}
        if isinstance(form, FormCuts):
            return {"cut_offs": list(form.ranks)}
        labels = np.array(self._decisions, dtype=object)
        boxes = [(list(map(list, group.cuts)), labels[group.decisions.ravel()].tolist()) for group in form]
        return {"boxes": [{"cuts": cuts, "decisions": decisions} for cuts, decisions in boxes]}

    def proof(self, proof: Proof, claimed: Fraction | None) -> Record:
        """One claim's proof. `claimed` is the bound on the cost, with any ratio multiplied out."""
        if proof.blocks:
            assert proof.tree.multipliers
            head = {"multipliers": self._multipliers(proof.tree.multipliers), "scan": proof.scan}
            return head | {"blocks": list(map(self._block, proof.blocks))}
        if proof.cases:
            cases = [self.proof(each, claimed) for each in proof.cases.proofs]
            return {"maximum": self._maxima[proof.cases.maximum], "cases": cases}
        record: Record = {"twins": [list(group) for group in proof.twins]}
        return record | (
            {"proof": [], "scan": True} if proof.scan else {"proof": list(self._nodes(proof, claimed))}
        )

    def _block(self, block: Block) -> Record:
        record: Record = {"label": block.label, "limits": list(map(list, block.limits))}
        if not block.proof:
            return record
        bound = block.proof.bound
        return record | {"bound": None if bound is None else spelt(bound)} | self.proof(block.proof, bound)

    def _nodes(self, proof: Proof, claimed: Fraction | None) -> Iterator[Record]:
        """The tree in preorder, cut off wherever a node already proves the bound that is claimed."""
        pending: list[Branch] = [proof.tree]
        while pending:
            branch = pending.pop()
            enough = branch.bound is not None and claimed is not None and branch.bound >= claimed
            children = () if enough else branch.children
            node: Record = {
                "children": len(children),
                "multipliers": branch.multipliers and self._multipliers(branch.multipliers),
            }
            if children and branch.split:
                node |= self._split(*branch.split)
            elif branch.scan:
                node["scan"] = True
            yield node
            pending += reversed(children)

    def _split(self, place: int | Seen | Batch, level: int) -> Record:
        """The keys of a node that branches. In a plan's tree, only the leaves need multipliers."""
        if isinstance(place, int):
            return {"point": place, "level": level}
        if isinstance(place, Batch):
            return {"multipliers": None, "batch": place.number, "level": level}
        assert self._task.plans
        return {"multipliers": None, "point": plans.point_record(self._task.plans, place), "level": level}

    def worst(self, rates: Rates | None) -> Record:
        found = {
            str(j): case for maximum, j in self._maxima.items() if (case := worst_of(rates).get(maximum))
        }
        records = {
            j: ranges.worst_record(case) if isinstance(case, Worst) else {"bound": spelt(case.high)}
            for j, case in found.items()
        }
        return {"worst": records} if records else {}

    def _maximum(self, maximum: Maximum) -> Record:
        if maximum.around:
            return {"around": around_record(maximum.around, self._term)}
        record: Record = {"pieces": list(map(self._term, maximum.pieces))}
        return record | ({"range": self._functions.range(maximum.range)} if maximum.range else {})

    def _axis(self, axis: Axis) -> Record:
        spellings = list(self._task.provenance.missing_spellings.get(axis.name, ()))
        return {
            "name": axis.name,
            "column": axis.column,
            "missing_spellings": spellings,
            "labels": list(axis.labels),
        } | ({"inputs": inputs_record(axis.derived)} if axis.derived else {})

    def _cells(self) -> Record:
        order = self._task.order
        axes = zip(order.observations, order.cells, strict=False)
        return (
            {"cells": [self._axis(axis) | {"positions": at.tolist()} for axis, at in axes]}
            if order.cells
            else {}
        )

    def _sets(self) -> Record:
        if not (sets := self._task.sets):
            return {}
        return {"sets": {"kind": sets.kind, "points": list(sets.points), "continuous": sets.is_continuous}}

    def _continuous(self) -> Record:
        if not (continuous := self._task.continuous):
            return {}
        edges = self._task.observations[continuous.axis].edges
        assert edges
        listed, named = (list(map(spelt, numbers)) for numbers in (edges.fractions(), continuous.named))
        return {"continuous": {"axis": continuous.axis, "edges": listed, "named": named}}

    def _families(self, measure: int) -> Record:
        task = self._task
        if not task.continuous:
            return {}
        densities = task.continuous.densities_given(task.measures.each[measure].given, task.observations)
        return {"laws": [[density.family, *map(spelt, density.arguments)] for density in densities]}

    def _shape(self) -> Record | None:
        match self._task.shape:
            case AtMostCuts(most, axes):
                return {"kind": "cuts", "most": most, "axes": list(map(self._cut_axis, axes))}
            case Form(axes=axes) as form:
                rest = form_record(form, list(self._decisions))
                return {"kind": "form", "axes": list(map(self._cut_axis, axes)), **rest}
            case FollowsLikelihoods():
                planes = planes_of(self._task)
                return {"kind": "likelihoods", "groups": list(planes.axes) if planes else None}
        return None

    def _cut_axis(self, cut_axis: CutAxis) -> Record:
        if cut_axis.positions is None:
            return {"along": cut_axis.along}
        return {
            "along": cut_axis.along,
            "direction": cut_axis.direction,
            **self._axis(cut_axis.axis),
            "positions": cut_axis.positions.tolist(),
        }

    def _otherwise(self) -> Record | None:
        task = self._task
        if task.otherwise is None or task.plans:
            return None
        record: Record = {"decision": self._decisions[task.otherwise]}
        record |= {"off_axes": False} if fallback(task) is None else {}
        if task.order.cells:  # it is for the gaps between them
            return record | {"points": []}
        # Between cuts, a point that cannot occur is decided with its box.
        impossible = ~felt(task).reshape(task.measures.shape) & (not isinstance(task.shape, OfCuts))
        if any(limit.confidence for limit in task.limits):
            # On an ordered axis, a label that only held-out cases have follows its neighbour instead.
            for axis in (trend.axis for trend in task.order.trends):
                if task.observations[axis].name in task.provenance.inferred:
                    others = tuple(other for other in range(impossible.ndim) if other != axis)
                    impossible = impossible & task.possible.reshape(impossible.shape).any(
                        axis=others, keepdims=True
                    )
        ends = np.flatnonzero(np.diff(impossible.ravel(), prepend=False, append=False))
        return record | {"points": ends.reshape(-1, 2).tolist()}

    def _objective(self, objective: Objective) -> Record:
        record = {"name": objective.quantity.title, "goal": "minimize" if objective.sign > 0 else "maximize"}
        if ratio := objective.ratio:
            return {**record, "term": self._term(ratio.top), "given": self._term(ratio.bottom)}
        return {**record, "term": self._term(objective.quantity.expression)}

    def _limit(self, limit: Limit, sign: int) -> Record:
        quantity = limit.quantity
        ratio = limit.quantity.expression.sole_part
        record = {"name": quantity.title, "line": quantity.span.line, "operator": "<=" if sign > 0 else ">="}
        if not limit.bound.is_constant:
            return record | {"term": self._term(quantity.expression - limit.bound), "bound": "0"}
        record["bound"] = spelt(limit.bound.constant)
        if not isinstance(ratio, Formula):
            return record | {"term": self._term(quantity.expression)}
        written = (
            quantity.title if quantity.name == ratio.span.text else f"{quantity.title}: {ratio.span.text}"
        )
        return record | {
            "name": written,
            "term": self._term(ratio.pieces[0]),
            "given": self._term(ratio.pieces[1]),
        }

    def _term(self, term: Expression) -> Record:
        return {
            "constant": spelt(term.constant),
            "rates": [
                [spelt(weight), self._names[m], *outcome]
                for m, row in term.weights.items()
                for outcome, weight in zip(self._outcomes, row, strict=True)
                if weight
            ],
            "maxima": [[spelt(c), self._maxima[maximum]] for maximum, c in term.maxima],
        }

    def _multipliers(self, multipliers: Multipliers) -> Record:
        return {
            "objective": multipliers.objective,
            "limits": _by_position(multipliers.limits),
            "maxima": {
                str(self._maxima[maximum]): _by_position(shares)
                for maximum, shares in multipliers.maxima.items()
            },
            "flows": [[*edge, spelt(flow)] for edge, flow in multipliers.flows.items()],
        }


def _by_position(weights: Mapping[int, Fraction]) -> Record:
    return {str(position): spelt(weight) for position, weight in weights.items()}
