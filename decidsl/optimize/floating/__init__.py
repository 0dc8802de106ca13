"""HiGHS solves the linear program in floats. Its primal and dual values go to `exact` to be confirmed."""
