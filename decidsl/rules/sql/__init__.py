"""A rule as one SQL `CASE` expression, which gives the decision that `predict` gives, or else NULL."""

from collections.abc import Sequence

import numpy as np
from sqlglot.dialects import DIALECT_MODULE_NAMES
from sqlglot.errors import UnsupportedError

from decidsl.base.ceilings import Ceiling
from decidsl.base.diagnostics import Place, did_you_mean, error
from decidsl.model.policy import Policy
from decidsl.model.rationals import Indices
from decidsl.model.unseen import NO_DECISION
from decidsl.rules.sql.branches import NULL, Branch, Case, Reader
from decidsl.rules.sql.dialects import Dialect
from decidsl.rules.sql.forms import form_branch
from decidsl.rules.sql.formulas import FormulaReader

COMPARISONS = Ceiling(
    "comparisons in a rule's SQL",
    20_000,
    "use fewer bins, or ask for a cut-off with `increasing`",
    "DECIDSL_MAX_SQL",
)
_NOT_SQL = {"dax", "prql", "solr", "tableau"}
_WIDTH = 100  # a branch that is no longer stays on one line


def rule_sql(policy: Policy, dialect: str, at: Place) -> str:
    if policy.is_plan:
        hint = "follow it with `decidsl apply`, or with `next` in Python"
        raise error(at, "this is a plan, which takes steps, and one SQL expression does not", hint)
    dialects = sorted(set(DIALECT_MODULE_NAMES) - _NOT_SQL)
    if (name := str(dialect).lower()) not in dialects:
        near = did_you_mean(name.replace("mariadb", "mysql"), dialects)
        raise error(
            at, f"there is no SQL dialect `{dialect}`", near or f"the dialects are {', '.join(dialects)}"
        )
    if policy.table.runs.randomized.any():
        hint = "solve without `randomized`, or apply it with `decidsl apply --key` or `predict`"
        raise error(at, "this rule is randomized, which SQL cannot do repeatably", hint)
    grid = np.where(policy.table.grid == NO_DECISION, policy.fallback, policy.table.grid)
    # Labels come first, so that a bound meets only the cut-offs of its own site.
    order = sorted(range(grid.ndim), key=lambda number: policy.observations[number].edges is not None)
    try:
        return "\n".join(_lines(_Writer(policy, order, Dialect(name, at)).whole(grid.transpose(order))))
    except UnsupportedError as lack:
        raise error(at, f"this rule cannot be written for `{name}`: {lack}") from None


class _Writer:
    """Nests a `CASE` for each axis. Labels that lead to the same decisions share a branch."""

    def __init__(self, policy: Policy, order: Sequence[int], dialect: Dialect) -> None:
        self._policy = policy
        self._dialect = dialect
        self._comparisons = 0
        axes = (policy.observations[number] for number in order)
        self._readers = [
            FormulaReader(axis, dialect)
            if axis.derived
            else Reader(axis, policy.missing_spellings.get(axis.name, ()), dialect)
            for axis in axes
        ]

    def whole(self, grid: Indices) -> Case:
        case = self.case(grid)
        readers = {reader.axis.name: reader for reader in self._readers}
        first = None if self._policy.form is None else form_branch(self._policy, readers, self._dialect)
        return Case([first], case) if first else case

    def case(self, grid: Indices) -> Case:
        """The `CASE` for a grid of decisions over the last of the rule's axes."""
        reader = self._readers[-grid.ndim]
        changes = (grid[1:] != grid[:-1]).any(axis=tuple(range(1, grid.ndim)))
        self._comparisons += len(grid) if reader.axis.edges is None else int(changes.sum()) + 1
        COMPARISONS.check(self._comparisons, self._dialect.at)
        slices = np.concatenate([grid, np.full_like(grid[:1], self._policy.fallback)])
        different, kinds = np.unique(slices, axis=0 if grid.ndim > 1 else None, return_inverse=True)
        results = [self._result(each) for each in different]
        if grid.ndim == 1 or reader.axis.edges is None:
            return reader.case([results[kind] for kind in kinds.ravel().tolist()], is_last=True)
        # Several branches lead to one bin, so each gives a number, and what follows is written once.
        numbers = [NULL if result == NULL else str(kind) for kind, result in enumerate(results)]
        pairs = zip(numbers, results, strict=True)
        branches = [Branch([number], result) for number, result in pairs if number != NULL]
        subject = reader.case([numbers[kind] for kind in kinds.ravel().tolist()], is_last=False)
        return Case(branches, NULL, subject) if branches else subject

    def _result(self, grid: Indices) -> Case | str:
        if grid.ndim and (grid != self._policy.fallback).any():
            return self.case(grid)
        decision = int(grid.flat[0])
        return NULL if decision == NO_DECISION else self._dialect.text(self._policy.decisions[decision])


def _lines(case: Case) -> list[str]:
    """The `CASE` as indented lines. They stay a list, since a label may hold a line end."""
    inner = [] if case.subject is None else _lines(case.subject)
    for branch in case.branches:
        inner += [f"/* {branch.note} */"] if branch.note else []
        first, *others = branch.tests
        then, *rest = _lines(branch.result) if isinstance(branch.result, Case) else [branch.result]
        if others or len(first) + len(then) > _WIDTH:
            inner += [f"WHEN {first}", *(f"  AND {test}" for test in others), f"THEN {then}", *rest]
        else:
            inner += [f"WHEN {first} THEN {then}", *rest]
    if case.otherwise != NULL:
        then, *rest = _lines(case.otherwise) if isinstance(case.otherwise, Case) else [case.otherwise]
        inner += [f"ELSE {then}", *rest]
    return ["CASE", *(f"  {line}" for line in inner), "END"]
