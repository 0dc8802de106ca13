"""The solver for plans: column generation over backward induction, and the searches for one with no lots."""
