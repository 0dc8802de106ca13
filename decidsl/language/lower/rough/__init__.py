"""Distributions that are known only roughly: their sets, the means under them, and their worst cases."""
