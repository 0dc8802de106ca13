"""Strategy spaces. `base.py` says what the solver asks of one, and `kinds.py` which one a task has."""
