"""The optimum by lot in integers: it confirms what HiGHS found, or repairs it by column generation."""
