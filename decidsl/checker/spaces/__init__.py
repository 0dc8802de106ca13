"""A module for each strategy space."""
