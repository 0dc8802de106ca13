"""Limits that hold on new cases, not only on the sample."""
