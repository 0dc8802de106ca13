"""From a Task to an exact strategy and its proof. The only user of cvxpy and HiGHS."""
