"""What wraps the solver's loop: `then`, ratios, ties, confidence and infeasibility."""
