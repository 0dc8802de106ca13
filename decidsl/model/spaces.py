"""Strategy spaces: the sets of strategies that a spec can allow.

These only describe. The solver, the explanation and the checker each have one counterpart for each.
"""

from dataclasses import dataclass

from decidsl.model.order import Order


@dataclass(frozen=True)
class Free:
    """Any decision at any point of X."""


@dataclass(frozen=True, eq=False)
class Ordered:
    """The decision never falls along the order, which has at least one trend."""

    order: Order


StrategySpace = Free | Ordered
