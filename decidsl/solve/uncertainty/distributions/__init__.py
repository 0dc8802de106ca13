"""Sets of distributions around a stated one: a module for each kind, and what they share."""
