"""The solver for plans: column generation over backward induction, and the searches for a deterministic
one."""
