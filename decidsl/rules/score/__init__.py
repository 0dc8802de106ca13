"""Scores a given strategy against a spec."""
