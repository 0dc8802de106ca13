"""How far a search for the best deterministic strategy may go, and how it ends."""

from fractions import Fraction

from decidsl.base.frozen import frozen
from decidsl.model.answer import Proof
from decidsl.model.rationals import Indices


@frozen
class SearchLimits:
    """Stop within `gap`, though only after `polish` more nodes have tried for none; or after `nodes`."""

    gap: Fraction
    polish: int = 0
    nodes: int | None = None
    # Whether a bound may be rounded up to the steps in which quantities move; later scenarios have others.
    whole_steps: bool = True
    # Whether points that these terms cannot tell apart may be sorted; the checker may have more tables.
    twins: bool = True


@frozen(eq=False)
class Outcome:
    """The best deterministic strategy found, if any, and what is proven."""

    partition: Indices | None
    cost: Fraction | None
    proof: Proof
    claimed: Fraction | None = None  # HiGHS's word for a bound, where that is better than the proof's
