"""Errors, size limits, files, numbers and the clock: what every other part uses."""
