"""Strategies that decide at once: a decision, or a random choice, for each point of X."""
