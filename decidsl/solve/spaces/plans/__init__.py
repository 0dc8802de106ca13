"""The solver for plans: column generation over backward induction, and searches for a deterministic plan."""
