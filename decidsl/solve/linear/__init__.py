"""The linear program: HiGHS proposes its optimum, and column generation in exact numbers confirms it."""
