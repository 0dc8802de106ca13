"""A plan in the forms that people read: an outline, stopping boundaries, and thresholds."""
